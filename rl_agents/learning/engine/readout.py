"""Reading values and actions from a learner's tables."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rl_agents.learning.engine.building import RuleBuilder, fill
from rl_agents.learning.engine.checkpoints import Watched
from rl_agents.learning.engine.run import as_masks
from rl_agents.learning.parts.experience import Experience, Policy, first_best
from rl_agents.learning.parts.exploration import Follow
from rl_agents.learning.parts.randomness import seeded
from rl_agents.policies.labelled import Labelled, Source
from rl_envs.jit import Kernel


class Readout(RuleBuilder, Labelled):  # type: ignore[override]
    """Nothing here changes what has been learned, apart from assigning to `Q` or `V`."""

    @property
    def Q(self) -> np.ndarray:
        """(S, A) action values. This is the live table, so copy it to keep it."""
        if not hasattr(self.rule, "Q"):
            raise AttributeError(f"{type(self).__name__} learns V only; MonteCarloPrediction learns Q too")
        return self.rule.Q.view()

    @Q.setter
    def Q(self, values: ArrayLike) -> None:
        fill("Q", self.Q, values)

    @property
    def V(self) -> np.ndarray:
        """(S,) state values: the rule's own live table, or else the largest legal Q."""
        if hasattr(self.rule, "V"):
            return self.rule.V.view()
        best = np.where(self.seen.legal, self.Q, -np.inf).max(axis=1)
        best.flags.writeable = False
        return best

    @V.setter
    def V(self, values: ArrayLike) -> None:
        if not hasattr(self.rule, "V"):
            raise AttributeError(f"V follows from Q in {type(self).__name__}: set Q")
        fill("V", self.rule.V, values)

    @property
    def policy(self) -> np.ndarray:
        """(S,) greedy legal actions; of equal ones, the first."""
        return self._greedy(np.arange(self.shape[0]), None)

    @property
    def probabilities(self) -> np.ndarray:
        """(S, A) probabilities with which `act` would choose now."""
        return self._weigh(np.arange(self.shape[0]), None)

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[np.ndarray, Any]:
        """Stable-Baselines3's `predict`: the actions, and `state` as it was given.

        - `observation`: one, or a batch.
        - `state`, `episode_start`: ignored, since a table has no memory.
        - `deterministic`: greedy if true, and otherwise drawn as `act` would draw.
        - `action_masks`: the legal actions for each observation. By default, those last seen there.
        """
        states = self.run.observations.numbers(observation)
        rows = states.ravel()
        legal = None if action_masks is None else as_masks(action_masks, (*states.shape, self.shape[1]))
        if deterministic:
            actions = self._greedy(rows, legal)
        else:
            chances = self._weigh(rows, legal).cumsum(axis=1)
            actions = (chances > self._spare_random.random((len(rows), 1)) * chances[:, -1:]).argmax(axis=1)
        return self.run.actions.elements(actions.reshape(states.shape)), state

    def _scores(self) -> np.ndarray:
        """The table whose largest entry in each row is the greedy action."""
        return self.Q

    def _greedy(self, rows: np.ndarray, legal: np.ndarray | None) -> np.ndarray:
        actions = np.empty(len(rows), np.int64)
        _best_of_rows(self._scores(), rows, self._legal(rows) if legal is None else legal, actions)
        return actions

    def _legal(self, rows: Any) -> np.ndarray:
        # In a state never met we have seen no mask. Naming a legal action there changes nothing learned,
        # and keeps `policy` valid for `evaluate`.
        if (known := self._known_masks()) is None:
            return self.seen.legal[rows]
        return np.where(self.seen.state_visits[rows, None] > 0, self.seen.legal[rows], known[rows])

    def _known_masks(self) -> np.ndarray | None:
        return self._domain.masks

    def watched(self) -> Watched:
        """The tables that a checkpoint of an experiment notes."""
        masks = self._known_masks() if self.shape[0] > 1 else None  # a bandit sees its only mask at once
        tables = Watched(self._scores())
        return tables if masks is None else tables._replace(masks=masks.copy())  # writable, like `legal`

    def _source(self, deterministic: bool = True) -> Source:
        own = self._domain._replace(legal=None, advised=None)  # it knows its masks itself
        return Source(own, self._greedy if deterministic else self._weigh, adapts=True, predicts=True)

    def _ranking(self) -> np.ndarray | None:
        return np.where(self._legal(slice(None)), self.Q, -np.inf) if hasattr(self, "Q") else None

    def _weigh(self, rows: np.ndarray, legal: np.ndarray | None, policy: Policy | None = None) -> np.ndarray:
        # A copy of the experience, with one row per query, so that no mask or random number is disturbed.
        seen = self.seen._replace(
            legal=np.ascontiguousarray(self._legal(rows) if legal is None else legal),
            visits=self.seen.visits[rows],
            state_visits=self.seen.state_visits[rows],
            random=seeded(self.run.predict_seed)[0],
        )
        behaviour, values = self._behaviour()
        explorer, out = (policy or behaviour).explorer, np.empty((len(rows), self.shape[1]))
        if isinstance(explorer, Follow):
            explorer = Follow(explorer.table[rows])
        _weigh_rows(explorer, values[rows], seen, out)
        return out

    def _behaviour(self) -> tuple[Policy, np.ndarray]:
        """How the rule explores, and the table that it explores by."""
        return self.rule.policy, self._scores()

    @cached_property
    def _spare_random(self) -> np.random.Generator:
        return np.random.default_rng(self.run.predict_seed)


@Kernel
def _best_of_rows(scores: np.ndarray, rows: np.ndarray, legal: np.ndarray, out: np.ndarray) -> None:
    for index in range(len(rows)):
        out[index] = first_best(scores[rows[index]], legal[index])


@Kernel
def _weigh_rows(explorer: Any, values: np.ndarray, seen: Experience, out: np.ndarray) -> None:
    for row in range(len(values)):
        explorer.weigh(values[row], row, seen, out[row])
