"""A model shaped by a potential: it pays advantages, and any policy's values fall by the potential."""

from typing import Any, NamedTuple, TypeVar

import numpy as np

from rl_agents.planning.numerics.threads import in_parallel
from rl_agents.planning.operators.bellman import advantage
from rl_agents.planning.operators.function import Unstored
from rl_agents.planning.operators.operator import Lookahead, Operator
from rl_agents.planning.operators.sparse import SparseModel
from rl_envs.jit import Kernel, compiled

Form = TypeVar("Form", bound=Operator)


def shaped(model: Form, gamma: float, potential: np.ndarray) -> Form:
    if not isinstance(model, SparseModel):
        return Shaped(model, gamma, potential)  # type: ignore[return-value]
    reward, reward_error = np.full(model.n_choices, -np.inf), np.zeros(model.n_choices)
    in_parallel(_shape, model, gamma, potential, reward, reward_error)
    return model.with_rewards(reward, reward_error)  # type: ignore[return-value]


@Kernel
def _shape(
    model: SparseModel,
    low: int,
    high: int,
    gamma: float,
    V: np.ndarray,
    reward: np.ndarray,
    reward_error: np.ndarray,
) -> None:
    for state in range(low, high):
        for choice in range(model.first[state], model.first[state + 1]):
            if model.reward[choice] > -np.inf:
                reward[choice], reward_error[choice] = advantage(model, state, choice, gamma, V)


class _ShapedFields(NamedTuple):
    inner: Any
    gamma: float
    potential: np.ndarray


@compiled
class Shaped(Unstored, _ShapedFields):
    """It works out each advantage anew."""

    def look(self, state: int, choice: int, V: np.ndarray, base: float) -> Lookahead:
        ahead = self.inner.look(state, choice, V, base)
        reward, error = advantage(self.inner, state, choice, self.gamma, self.potential)
        return Lookahead(reward, error, ahead.ending, ahead.terms, ahead.mean, ahead.size)
