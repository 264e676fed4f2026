"""Relative values, which make a long-run average the solution of ordinary Bellman equations."""

from typing import Any, NamedTuple

import numpy as np

from rl_agents.planning.operators.function import Unstored
from rl_agents.planning.operators.operator import Lookahead
from rl_envs.jit import compiled

MOVING = 0.9  # staying put otherwise breaks any period, and slows mixing little


class _RelativeFields(NamedTuple):
    inner: Any
    reference: int  # a state, or the end


@compiled
class Relative(Unstored, _RelativeFields):
    """Each step moves with chance MOVING, and gives up the reference's value (White, 1963).

    At the fixed point for gamma 1, that value is the gain, and MOVING times the values is a bias.
    """

    def look(self, state: int, choice: int, V: np.ndarray, base: float) -> Lookahead:
        ahead = self.inner.look(state, choice, V, base)
        mean = MOVING * ahead.mean + (1 - MOVING) * (V[state] - base) - V[self.reference]
        return Lookahead(ahead.reward, ahead.reward_error, ahead.ending, ahead.terms, mean, ahead.size)
