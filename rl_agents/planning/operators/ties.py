"""Which choices are as good as the best, and whether it matters which of them is taken."""

import numpy as np

from rl_agents.planning.operators.sparse import SparseModel
from rl_envs.jit import Kernel, compiled

# What a step is charged, as a share of the largest value. It is far above rounding, which would otherwise
# decide between equals, and far below any difference that a model is meant to have.
STEP_PRICE = 1e-10
# A choice is no candidate if it has to save more steps than this to make up for what it loses.
MOST_STEPS_SAVED = 1e4
# Expected numbers of steps that are this close count as equal.
EQUALLY_QUICK = 1e-6


@compiled
def tie_margin(size: float, bound: float, tol: float) -> float:
    """How far below the best a candidate can be, if values are up to `size` and known to within `bound`."""
    return 2 * bound + min(tol, MOST_STEPS_SAVED * STEP_PRICE * size)


def flat_rate(model: SparseModel, usable: np.ndarray) -> tuple[float, float]:
    """The reward that every usable choice pays, and the extra that each pays for ending; zeros if they
    differ.

    With such rewards, values count steps, so an optimal policy is already among the quickest.
    """
    return _flat_rate(model, usable, np.zeros(model.n_states + 1, bool))


@Kernel
def _flat_rate(model: SparseModel, usable: np.ndarray, on_the_way: np.ndarray) -> tuple[float, float]:
    """Ignores a state that nothing leads to and that always ends, such as a terminal one."""
    rate = 0.0
    for state in range(len(on_the_way) - 1):
        for choice in range(model.first[state], model.first[state + 1]):
            if usable[choice] and model.ending[choice] < 1:
                rate = model.reward[choice] if model.ending[choice] == 0 else rate
                on_the_way[state] = True
                for k in range(model.offsets[choice], model.offsets[choice + 1]):
                    on_the_way[model.next_state[k]] = True
    extra, uncertainty = 0.0, np.inf
    for state in range(len(on_the_way) - 1):
        for choice in range(model.first[state], model.first[state + 1]):
            if usable[choice] and on_the_way[state]:
                ending, rest, error = (
                    model.ending[choice],
                    model.reward[choice] - rate,
                    4 * model.reward_error[choice],
                )
                if ending > 0 and uncertainty == np.inf:
                    extra, uncertainty = rest / ending if abs(rest) > error else 0.0, error / ending
                if abs(rest - extra * ending) > error + (uncertainty * ending if ending > 0 else 0.0):
                    return 0.0, 0.0
    return rate, extra
