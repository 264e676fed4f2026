"""The soft backup: the log-sum-exp of a state's Bellman backups, and the softmax policy that attains it."""

import math
from typing import NamedTuple

import numpy as np

from rl_agents.planning.numerics.rounding import EPS, roundoff
from rl_agents.planning.numerics.threads import in_parallel
from rl_agents.planning.operators.bellman import advantage
from rl_agents.planning.operators.operator import Operator
from rl_envs.jit import Kernel, compiled

# Temperatures below the best choice. A lower one would have a chance under 1e-100, and gets none, since
# products of such chances become subnormal numbers, which are slow.
OUT_OF_PLAY = 230


class Softness(NamedTuple):
    gamma: float
    temperature: float
    terminal: np.ndarray  # (S,): nothing is chosen in these states, so they earn no entropy


@compiled
def soft_advantage(
    model: Operator, state: int, soft: Softness, V: np.ndarray, chances: np.ndarray
) -> tuple[float, float]:
    """The soft backup less V[state], and its rounding error. The state's row of `chances` gets the policy.

    The backup is no further off than the worst of the choices in play, and the policy's own is as near.
    """
    first, n_actions, temperature = model.first_choice(state), chances.shape[1], soft.temperature
    best, error, reach = -np.inf, 0.0, OUT_OF_PLAY * temperature
    for action in range(n_actions):
        gain, uncertainty = advantage(model, state, first + action, soft.gamma, V)
        chances[state, action] = gain
        if gain > -np.inf:
            if gain - reach > best + error:  # it puts all earlier choices out of play
                error = 0.0
            if gain + uncertainty >= best - reach:
                error = max(error, uncertainty)
            best = max(best, gain)
    total = 0.0
    for action in range(n_actions):
        below = (best - chances[state, action]) / temperature
        chances[state, action] = weight = math.exp(-below) if below < OUT_OF_PLAY else 0.0
        total += weight
    for action in range(n_actions):
        chances[state, action] /= total
    if soft.terminal[state]:
        return best, error
    entropy = temperature * math.log(total)
    return best + entropy, error + roundoff(float(n_actions)) * (temperature + entropy) + EPS * abs(best)


def soft_sweep(
    model: Operator, soft: Softness, V: np.ndarray, chances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`soft_advantage` for each state, and 0 for the end. It fills the (S, A) `chances`."""
    gain, error = np.zeros((2, len(V)))
    in_parallel(_soft_sweep, model, soft, V, chances, gain, error)
    return gain, error


@Kernel
def _soft_sweep(
    model: Operator,
    low: int,
    high: int,
    soft: Softness,
    V: np.ndarray,
    chances: np.ndarray,
    gain: np.ndarray,
    error: np.ndarray,
) -> None:
    for state in range(low, high):
        gain[state], error[state] = soft_advantage(model, state, soft, V, chances)
