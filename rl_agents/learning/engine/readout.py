"""Reading values and actions from a learner's tables."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rl_agents.learning.engine.box import NO_TABLE
from rl_agents.learning.engine.building import RuleBuilder
from rl_agents.learning.engine.checkpoints import Watched
from rl_agents.learning.engine.run import as_masks
from rl_agents.learning.features.linear import FeatureRows, LinearValues, selected, tabulated, weights_of
from rl_agents.learning.parts.experience import Experience, Policy, first_best
from rl_agents.learning.parts.exploration import Follow
from rl_agents.learning.parts.randomness import seeded
from rl_agents.learning.parts.storage import swapped
from rl_agents.policies.labelled import Labelled, Source, as_schedule
from rl_agents.policies.sb3 import steps_taken
from rl_envs.jit import Kernel


class Readout(RuleBuilder, Labelled):  # type: ignore[override]
    """Nothing here changes what has been learned, apart from assigning to `Q` or `V`."""

    @property
    def Q(self) -> np.ndarray:
        """(S, A) action values; where they depend on the step, those of the first.

        This is the live table, so copy it to keep it. With features it is a copy.
        """
        return self._whole(self._action_values())

    @Q.setter
    def Q(self, values: ArrayLike) -> None:
        self._fill("Q", self._as_table(self._action_values()), values)

    @property
    def V(self) -> np.ndarray:
        """(S,) state values: the rule's own live table, or else the largest legal Q."""
        if (own := self._state_values()) is not None:
            return self._whole(own)
        best = np.where(self.seen.legal, self.Q, -np.inf).max(axis=1)
        best.flags.writeable = False
        return best

    @V.setter
    def V(self, values: ArrayLike) -> None:
        if (own := self._state_values()) is None:
            raise AttributeError(f"V follows from Q in {type(self).__name__}: set Q")
        self._fill("V", self._as_table(own), values)

    @property
    def weights(self) -> np.ndarray:
        """The live weights of `values`: (d, A), or (d,) for a predictor. A table is its own weights."""
        return weights_of(self._learned())

    @weights.setter
    def weights(self, values: ArrayLike) -> None:
        self._fill("weights", self.weights, values)

    def values(self, observations: Any) -> np.ndarray:
        """(..., A) action values, or a predictor's (...) state values.

        - `observations`: one, or a batch.
        """
        states, features = self._asked(observations)
        found = tabulated(self._learned(), states.ravel(), features)
        return found.reshape(states.shape + found.shape[1:])

    @property
    def policy(self) -> np.ndarray:
        """(S,) greedy legal actions; of equal ones, the first. Where they depend on the step, (T, S)."""
        return self._greedy_by_step() if self._horizon else self._greedy(self._every_state(), None)

    @property
    def probabilities(self) -> np.ndarray:
        """(S, A) probabilities with which the explorer, and so the usual `act`, would choose now."""
        return self._weigh(self._every_state(), None)

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[np.ndarray, Any]:
        """Stable-Baselines3's `predict`: the actions, and `state`.

        - `observation`: one, or a batch.
        - `state`, `episode_start`: where `policy` is (T, S) they count the steps, as for a `Solution`.
        - `deterministic`: greedy if true, and otherwise drawn as `act` would draw.
        - `action_masks`: the legal actions for each observation. By default, those last seen there.
        """
        states, features = self._asked(observation)
        rows = states.ravel()
        legal = None if action_masks is None else as_masks(action_masks, (*states.shape, self.shape[1]))
        if deterministic and (schedule := self._schedule()) is not None:
            step = steps_taken(states, state, episode_start)
            actions, state = schedule[np.minimum(step, len(schedule) - 1), states].ravel(), (step + 1,)
            if legal is not None:  # where that action is masked, take the best legal first action
                actions = np.where(legal[np.arange(len(rows)), actions], actions, self._greedy(rows, legal))
        elif deterministic:
            actions = self._greedy(rows, legal, features)
        else:
            chances = self._weigh(rows, legal, features=features).cumsum(axis=1)
            actions = (chances > self._spare_random.random((len(rows), 1)) * chances[:, -1:]).argmax(axis=1)
        return self.run.actions.elements(actions.reshape(states.shape)), state

    def _schedule(self) -> np.ndarray | None:
        """`policy`, if it is (T, S) actions. A subclass may have made it so."""
        if not self._horizon and type(self).policy is Readout.policy:
            return None
        return as_schedule(getattr(self, "policy", None), self.shape[0])  # on a Box there may be none

    def _greedy_by_step(self) -> np.ndarray:
        return np.where(self._legal(slice(None)), self.rule.Q, -np.inf).argmax(axis=2)

    def _asked(self, observations: Any) -> tuple[np.ndarray, FeatureRows | None]:
        """Their states, and on a Box with no table their features instead."""
        box = self.run.box
        return box.query(observations) if box else (self.run.observations.numbers(observations), None)

    def _every_state(self) -> np.ndarray:
        if self.run.slotted:
            raise AttributeError(NO_TABLE)
        return np.arange(self.shape[0])

    def _whole(self, values: Any) -> np.ndarray:
        if not isinstance(values, LinearValues):
            return values.view()
        table = tabulated(values, self._every_state())
        table.flags.writeable = False
        return table

    def _as_table(self, values: Any) -> np.ndarray:
        if isinstance(values, LinearValues):
            raise AttributeError("with features the values follow from the weights: set `weights`")
        return values

    def _action_values(self) -> Any:
        if not hasattr(self.rule, "Q"):
            cause = (
                "learns V only; MonteCarloPrediction learns Q too" if hasattr(self.rule, "V") else "has no Q"
            )
            raise AttributeError(f"the rule of {type(self).__name__} {cause}")
        return self.rule.Q[0] if self._horizon else self.rule.Q

    def _state_values(self) -> Any:
        return getattr(self.rule, "V", None)

    def _learned(self) -> Any:
        """Q as the rule keeps it, or as a subclass works it out."""
        return self.Q if self.needs_table else self._action_values()

    def _scores(self) -> Any:
        """The values whose largest in each state is the greedy action."""
        return self._learned()

    def _greedy(self, rows: np.ndarray, legal: np.ndarray | None, features: Any = None) -> np.ndarray:
        actions, scores, places = np.empty(len(rows), np.int64), self._scores(), rows
        if isinstance(scores, LinearValues):
            scores, places = tabulated(scores, rows, features), np.arange(len(rows))
        _best_of_rows(scores, places, self._legal(rows) if legal is None else legal, actions)
        return actions

    def _legal(self, rows: Any) -> np.ndarray:
        # In a state never met we have seen no mask. Naming a legal action there changes nothing learned,
        # and keeps `policy` valid for `evaluate`.
        if self.run.slotted:
            return np.ones((len(rows), self.shape[1]), bool)
        if (known := self._known_masks()) is None:
            return self.seen.legal[rows]
        return np.where(self.seen.state_visits[rows, None] > 0, self.seen.legal[rows], known[rows])

    def _known_masks(self) -> np.ndarray | None:
        return self._domain.masks

    def watched(self) -> Watched:
        """The tables that a checkpoint of an experiment notes."""
        if self.run.slotted:
            return Watched()
        masks = self._known_masks() if self.shape[0] > 1 else None  # a bandit sees its only mask at once
        tables = Watched(tabulated(self._scores()))
        return tables if masks is None else tables._replace(masks=masks.copy())  # writable, like `legal`

    def _source(self, deterministic: bool = True) -> Source:
        if deterministic and (schedule := self._schedule()) is not None:
            return Source.fixed(self._domain, schedule)
        own = self._domain._replace(legal=None, advised=None)  # it knows its masks itself
        return Source(own, self._greedy if deterministic else self._weigh, adapts=True, predicts=True)

    def _ranking(self) -> np.ndarray | None:
        return np.where(self._legal(slice(None)), self.Q, -np.inf) if hasattr(self, "Q") else None

    def _weigh(
        self, rows: np.ndarray, legal: np.ndarray | None, policy: Policy | None = None, features: Any = None
    ) -> np.ndarray:
        # A copy of the experience, with one row per query, so that no mask or random number is disturbed.
        seen = self.seen._replace(
            legal=np.ascontiguousarray(self._legal(rows) if legal is None else legal),
            visits=self.seen.visits[rows],
            state_visits=np.full(len(rows), self.seen.clock["steps"])
            if self.run.slotted
            else self.seen.state_visits[rows],
            random=seeded(self.run.predict_seed)[0],
        )
        behaviour, values = self._behaviour()
        explorer, out = (policy or behaviour).explorer, np.empty((len(rows), self.shape[1]))
        if isinstance(explorer, Follow):
            explorer = Follow(explorer.table[rows])
        elif isinstance(values, LinearValues):  # an explorer may read the features too
            features = features or selected(values.rows, rows)
            explorer = swapped(
                explorer, {id(values.rows.numbers): features.numbers, id(values.rows.value): features.value}
            )
        _weigh_rows(explorer, tabulated(values, rows, features), seen, out)
        return out

    def _behaviour(self) -> tuple[Policy, Any]:
        """How the rule explores, and the table that it explores by."""
        return self.rule.policy, self.rule.Q[self.seen.clock["length"]] if self._horizon else self._scores()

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
