"""What the planners return."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rl_agents.policies.domain import Domain
from rl_agents.policies.files import write_policy
from rl_agents.policies.labelled import Labelled, Source
from rl_agents.policies.sb3 import steps_taken
from rl_agents.spaces import Numbering
from rl_envs.files.atomic import FileName


class PrecisionWarning(RuntimeWarning):
    """Rounding put `tol` out of reach. The result's `error_bound` still holds.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> env = gym.make("Watermelon-v0")
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=rl.PrecisionWarning):
    ...     rl.solve(env, tol=1e-30).error_bound > 1e-30
    True
    """


class Tables(NamedTuple):
    """The parts of a result that take another sweep, and A times the memory of V."""

    Q: np.ndarray
    optimal: np.ndarray
    bias: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Evaluation(Labelled):
    """The values of a policy, as `evaluate` returns them. With a horizon they are those of the first step.

    - `V`: (S,) values, in the order of `states`.
    - `value`: V averaged over the start distribution.
    - `error_bound`: no finite entry of V is further than this from the truth.
    - `method`: the methods that were used.
    - `iterations`: how many iterations they took.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> env = gym.make("RandomWalk-v0")
    >>> found = rl.evaluate(env, "uniform")
    >>> round(found.value, 6), found.error_bound < 1e-6
    (0.5, True)
    """

    V: np.ndarray
    value: float
    error_bound: float
    method: str
    iterations: int
    _domain: Domain = field(repr=False)
    _choices: np.ndarray = field(repr=False)  # the policy: (S,) or (T, S) actions, or probabilities for those
    _tables: Tables | Callable[[], Tables] = field(repr=False)
    # The planner's keywords that say what the values are, by which a picture finds those of a later step.
    _posed: dict[str, Any] | None = field(default=None, repr=False, kw_only=True)

    @property
    def Q(self) -> np.ndarray:
        """(S, A) action values, in the order of `states` and `actions`; -inf for a masked action.

        Under the long-run average they are the bias of taking the action first, which is infinite if that
        changes the average itself. For a model that is not stored, they are computed when first asked for.
        """
        return self._computed().Q

    @property
    def bias(self) -> np.ndarray | None:
        """(S,) under the long-run average, the expected sum of all rewards less the average; else None."""
        return self._computed().bias

    def __getstate__(self) -> dict[str, Any]:
        self._computed()  # a pickle holds numbers, and not the model
        return vars(self)

    def save(self, path: FileName) -> None:
        """Write `to_frame()` to a file that `read_policy` takes.

        - `path`: a .csv, .xlsx or .parquet file.

        >>> import gymnasium as gym, rl_agents as rl, rl_envs
        >>> env = gym.make("Watermelon-v0")
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     rl.solve(env).save(f"{folder}/policy.csv")
        ...     rl.read_policy(f"{folder}/policy.csv")["dry"]
        {'water': 1.0}
        """
        write_policy(self, path)

    def _source(self, deterministic: bool = True) -> Source:
        return Source.fixed(self._domain, self._choices)

    def _ranking(self) -> np.ndarray:
        return self.Q

    def _computed(self) -> Tables:
        if not isinstance(tables := self._tables, Tables):
            object.__setattr__(self, "_tables", tables := tables())
        return tables


@dataclass(frozen=True, eq=False)
class Solution(Evaluation):
    """The optimal values and a policy that attains them, as `solve` returns them.

    - `V`: (S,) values, in the order of `states`.
    - `value`: V averaged over the start distribution.
    - `error_bound`: no finite entry of V is further than this from the truth.
    - `method`: the methods that were used.
    - `iterations`: how many iterations they took.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> env = gym.make("Watermelon-v0")
    >>> best = rl.solve(env)
    >>> best.actions, best.policy[:3].tolist()
    (('water', 'no_water'), [0, 0, 1])
    """

    @property
    def optimal_actions(self) -> np.ndarray:
        """(S, A) booleans: as good as the best, as far as `error_bound` can tell."""
        return self._computed().optimal

    @property
    def policy(self) -> np.ndarray:
        """(S,) actions, or (T, S) with a horizon."""
        return self._choices

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[np.ndarray, Any]:
        """The action for one observation or a batch, and the next `state`, as in Stable-Baselines3.

        - `observation`: one of the environment's, or an array of them.
        - `state`: with a horizon, the second result of the last call, which counts the steps taken. Past the
          horizon, the last step's policy carries on.
        - `episode_start`: true where an episode begins, which sets that count to 0.
        - `deterministic`: ignored. A random policy, as constraints or a temperature give, is sampled.

        >>> import gymnasium as gym, rl_agents as rl, rl_envs
        >>> env = gym.make("Watermelon-v0")
        >>> rl.solve(env).predict([1, 2])[0].tolist()
        [0, 1]
        """
        number = self._observations.numbers(observation)
        if not self._by_step:
            return self._pick(self.policy[number]), None
        step = steps_taken(number, state, episode_start)
        return self._pick(self.policy[np.minimum(step, len(self.policy) - 1), number]), (step + 1,)

    def _pick(self, chosen: np.ndarray) -> np.ndarray:
        return np.asarray(chosen)

    @cached_property
    def _by_step(self) -> bool:
        return self._source().schedule is not None

    @cached_property
    def _observations(self) -> Numbering:
        return self._domain.numberings()[0]


class RandomSolution(Solution):
    """A solution whose policy draws its actions."""

    @property
    def policy(self) -> np.ndarray:
        """The same as `probabilities`, since no single action in each state would do as well."""
        return self._choices

    @property
    def probabilities(self) -> np.ndarray:
        """(S, A), or (T, S, A) with a horizon."""
        return self._choices

    def _pick(self, chosen: np.ndarray) -> np.ndarray:
        totals = chosen.cumsum(axis=-1)
        return np.asarray(
            (totals <= self._random.random(totals.shape[:-1])[..., None] * totals[..., -1:]).sum(axis=-1)
        )

    @cached_property
    def _random(self) -> np.random.Generator:
        return np.random.default_rng()


@dataclass(frozen=True, eq=False)
class ConstrainedSolution(RandomSolution):
    """The best policy from the start that meets the `constraints` of `solve`. It may be random.

    - `V`: (S,) that policy's values, in the order of `states`.
    - `value`: V averaged over the start distribution.
    - `error_bound`: V is this near to the policy's true values, and `value` to the constrained optimum.
    - `method`: the methods that were used.
    - `iterations`: how many policies they tried.
    - `prices`: by constraint, the value gained per unit of its limit; 0 if that does not bind.
    - `usage`: by constraint, what the policy is expected to use.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> env = gym.make("Watermelon-v0")
    >>> best = rl.solve(env, constraints={"water": ([[1, 0]] * 4, 3)})
    >>> round(best.usage["water"], 6), best.prices["water"] > 0
    (3.0, True)
    """

    prices: dict[Any, float]
    usage: dict[Any, float]


@dataclass(frozen=True, eq=False)
class SoftSolution(RandomSolution):
    """The best policy when entropy is rewarded too, as `solve` returns it for a `temperature`.

    Its `probabilities` are the softmax of Q / temperature, and `optimal_actions` are the likeliest.

    - `V`: (S,) the rewards to come, plus the temperature times the entropy of each choice on the way.
    - `value`: V averaged over the start distribution.
    - `error_bound`: V is this near to the optimum, and to the policy's own values, entropy included.
    - `method`: the methods that were used.
    - `iterations`: how many iterations they took.
    - `temperature`: the reward for each nat of entropy.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> env = gym.make("Watermelon-v0")
    >>> rl.solve(env, temperature=0.5).probabilities.shape
    (4, 2)
    """

    temperature: float
