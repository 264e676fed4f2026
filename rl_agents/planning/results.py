"""What the planners return."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from rl_agents.policies.domain import Domain
from rl_agents.policies.files import write_policy
from rl_agents.policies.labelled import Labelled, Source
from rl_agents.spaces import Numbering
from rl_envs.files.atomic import FileName


class PrecisionWarning(RuntimeWarning):
    """Rounding put `tol` out of reach. The result's `error_bound` still holds."""


@dataclass(frozen=True, eq=False)
class Evaluation(Labelled):
    """The values of a policy. With a horizon they are those of the first step."""

    V: np.ndarray  # (S,)
    Q: np.ndarray  # (S, A); -inf for a masked action
    value: float  # V averaged over the start distribution
    error_bound: float  # no finite entry of V is further than this from the truth
    method: str
    iterations: int
    _domain: Domain = field(repr=False)
    _choices: np.ndarray = field(repr=False)  # the policy: (S,) or (T, S) actions, or (S, A) probabilities

    def save(self, path: FileName) -> None:
        """Write `to_frame()` to `path`, a .csv, .xlsx or .parquet file that `read_policy` takes."""
        write_policy(self, path)

    def _source(self, deterministic: bool = True) -> Source:
        return Source.fixed(self._domain, self._choices)

    def _ranking(self) -> np.ndarray:
        return self.Q


@dataclass(frozen=True, eq=False)
class Solution(Evaluation):
    """The optimal values, and a policy that attains them."""

    optimal_actions: np.ndarray  # (S, A): as good as the best, as far as `error_bound` can tell

    @property
    def policy(self) -> np.ndarray:
        """(S,) actions, or (T, S) with a horizon."""
        return self._choices

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[np.ndarray, Any]:
        """The action for one observation or a batch, as in Stable-Baselines3. It is never random.

        With a horizon, the second result counts the steps taken: pass it back as `state`, and
        `episode_start` sets it to 0. Past the horizon, the last step's policy carries on.
        """
        number = self._observations.numbers(observation)
        if self.policy.ndim == 1:
            return np.asarray(self.policy[number]), None
        step = np.zeros_like(number) if state is None else np.reshape(state[0], number.shape)
        if episode_start is not None:
            step = np.where(np.reshape(episode_start, number.shape), 0, step)
        return np.asarray(self.policy[np.minimum(step, len(self.policy) - 1), number]), (step + 1,)

    @cached_property
    def _observations(self) -> Numbering:
        return self._domain.numberings()[0]
