"""What the learners of a fixed policy's value share."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from rl_agents.learning.engine.checkpoints import Watched
from rl_agents.learning.engine.core import rule
from rl_agents.learning.engine.learner import Env, Learner
from rl_agents.learning.engine.run import Run
from rl_agents.learning.features.kinds import Features
from rl_agents.learning.parts.experience import Policy
from rl_agents.learning.parts.exploration import Follow
from rl_agents.learning.parts.schedules import Schedule, StepSize
from rl_agents.learning.parts.storage import swapped
from rl_agents.policies.forms import PolicyLike
from rl_agents.policies.functions import of_observation
from rl_agents.policies.labelled import Source
from rl_agents.policies.reader import PolicyTable
from rl_agents.problems import find_model, masks_bind
from rl_envs.model.lookup import describe

T = TypeVar("T")


class FixedPolicyRun(Run):
    """Where no model vouches for the states to come, or their masks, it checks the policy as they come."""

    def __init__(self, env: Env, seed: int | None, features: Any = None) -> None:
        super().__init__(env, seed, features)
        self.on_box: list[tuple[Callable[[Any], Any] | None, np.ndarray]] = []  # a policy, and its table
        self.masks_bind = masks_bind(env)
        self.unchecked: list[tuple[PolicyTable, np.ndarray]] = []  # with the tables that the rule follows
        self._checked = np.zeros(self.shape[0], bool)

    def choose(self, state: int) -> int:
        if self.unchecked and not self._checked[state]:
            self._check(state)
        if self.asks_python:
            self._ask(state)
        return self._act(self._handle, state)

    def state_of(self, observation: Any) -> int:
        state = self.observations.number(observation)
        if self.asks_python:
            self._ask(state)
        return state

    def make_room(self, slots: int) -> None:
        larger = {id(table): np.resize(table, (slots, table.shape[1])) for _, table in self.on_box}
        self.on_box = [(policy, larger[id(table)]) for policy, table in self.on_box]
        self.core = swapped(self.core, larger)
        super().make_room(slots)

    def _ask(self, state: int) -> None:
        for policy, table in self.on_box:
            if policy:
                table[state] = policy(self.observations.latest)
        target, behaviour = (self.on_box[end][1][state] for end in (0, -1))
        if (
            len(self.on_box) > 1
            and (uncovered := (target > 0) & (behaviour == 0) & self.seen.legal[state]).any()
        ):
            raise ValueError(
                f"the behaviour never takes action {self.actions.element(int(uncovered.argmax()))} at "
                f"{self.observations.latest}, but the policy does"
            )

    def note_mask(self, state: int, mask: Any) -> None:
        if self.box:
            super().note_mask(state, mask)
        elif self.masks_bind:
            before = self.seen.legal[state].tobytes()
            super().note_mask(state, mask)
            if self.seen.legal[state].tobytes() != before:
                self._check(state)

    def _check(self, state: int) -> None:
        for read, table in self.unchecked:
            shares = read.row(state, self.seen.legal[state])
            if read.source.predicts:
                table[state] = shares
        self._checked[state] = True


class Predictor(Learner):
    """Learns the value of a policy that it is given, and does not change that policy.

    - `env`, `gamma`, `seed`, `features`: as for `Learner`.
    - `policy`: in any form that `evaluate` takes, and with the same meaning. On a Box it is "uniform", a
      function of the observation, or an agent.
    - `behaviour`: another policy to follow, for a rule that learns off-policy.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> agent = rl.TD(gym.make("Watermelon-v0"), "uniform")
    >>> isinstance(agent, rl.Predictor), agent.action("dry")
    (True, {'water': 0.5, 'no_water': 0.5})
    """

    _kind_of_run = FixedPolicyRun
    run: FixedPolicyRun

    def __init__(
        self,
        env: Env,
        policy: PolicyLike,
        gamma: float | None = None,
        seed: int | None = None,
        features: Features | None = None,
        behaviour: PolicyLike | None = None,
    ) -> None:
        super().__init__(env, gamma, seed, features)
        self.target = self.following(policy)
        self.behaviour = self.target if behaviour is None else self.following(behaviour)
        if behaviour is not None and not self.run.box:
            self._refuse_uncovered()

    def following(self, policy: PolicyLike) -> Policy:
        """A fixed policy.

        - `policy`: as for the constructor.
        """
        if not self.run.box:
            return super().following(policy)
        table, asked = (
            np.full(self.seen.legal.shape, 1 / self.shape[1]),
            of_observation(policy, self.run.actions),
        )
        self.run.on_box.append((asked, table))
        self.run.asks_python |= asked is not None
        return Policy(Follow(table), self.seen)

    def _refuse_uncovered(self) -> None:
        taken = self.behaviour.explorer.table > 0
        uncovered = (self.target.explorer.table > 0) & ~taken & taken.any(axis=1, keepdims=True)
        if self._domain.terminal is not None:
            uncovered[self._domain.terminal] = False
        for state, action in np.argwhere(uncovered).tolist():
            raise ValueError(
                f"the behaviour never takes action {self.actions[action]!r} in state {self.states[state]!r}, "
                "but the policy does"
            )

    def state_parts(self, initial: Any, alpha: Schedule) -> tuple[np.ndarray, StepSize, Policy, float]:
        """The fields that a prediction rule starts with: V, alpha, policy and gamma.

        - `initial`: as for `table`.
        - `alpha`: as for `step_size`.
        """
        states = self.shape[:1]
        return self.table(initial, states), self.step_size(alpha, states), self.behaviour, self.gamma

    @property
    def policy(self) -> np.ndarray:
        """(S, A) probabilities of the policy being evaluated."""
        return self._weigh(self._every_state(), None, self.target)

    @property
    def parameters(self) -> dict[str, Any]:
        found = super().parameters
        for name, policy in ("policy", self.target), ("behaviour", self.rule.policy):
            if not isinstance(found.get(name), (str, type(None))) and not self.run.box:
                found[name] = policy.explorer.table
        return found

    def _schedule(self) -> None:
        return None

    def _learned(self) -> Any:
        return self._state_values()

    def _scores(self) -> np.ndarray:
        if self.run.asks_python:
            raise TypeError("on a Box a predictor keeps no table of its policy: ask the policy itself")
        return self.target.explorer.table

    def _source(self, deterministic: bool = True) -> Source:
        return Source(self._domain, self._followed)

    def _followed(self, rows: np.ndarray, masks: np.ndarray | None) -> np.ndarray:
        given = self.target.explorer.table[rows].any(axis=1, keepdims=True)
        return self._weigh(rows, None, self.target) * given

    def _following(self, read: PolicyTable) -> Policy:
        policy = super()._following(read)
        for earlier, _ in self.run.unchecked:  # the target needs an action wherever the behaviour goes
            if (mdp := find_model(self.env)) is not None:
                earlier.steps_to_fault(mdp, taken=policy.explorer.table)
        if describe(self.env).doubt or read.faults().any():
            self.run.unchecked.append((read, policy.explorer.table))
        return policy

    def watched(self) -> Watched:
        """The tables that a checkpoint of an experiment notes."""
        return Watched() if self.run.slotted else Watched(values=self.V)

    def _known_masks(self) -> np.ndarray | None:
        return self._domain.legal


def _follow(self: Any, state: int) -> int:
    return self.policy.choose(self.policy.explorer.table, state)


def following_rule(cls: T) -> T:
    """Like `rule`, for one whose `policy` is fixed and so needs no Q to act."""
    cls.act = _follow  # type: ignore[attr-defined]
    return rule(cls)
