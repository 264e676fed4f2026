"""What the learners of a fixed policy's value share."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from rl_agents.learning.engine.checkpoints import Watched
from rl_agents.learning.engine.core import rule
from rl_agents.learning.engine.learner import Env, Learner
from rl_agents.learning.engine.run import Run
from rl_agents.learning.parts.experience import Policy
from rl_agents.learning.parts.schedules import Schedule, StepSize
from rl_agents.policies.forms import PolicyLike
from rl_agents.policies.labelled import Source
from rl_agents.policies.reader import PolicyTable
from rl_agents.problems import find_model, masks_bind
from rl_envs.model.lookup import describe

T = TypeVar("T")


class FixedPolicyRun(Run):
    """Where no model vouches for the states to come, or their masks, it checks the policy as they come."""

    def __init__(self, env: Env, seed: int | None) -> None:
        super().__init__(env, seed)
        self.masks_bind = masks_bind(env)
        self.unchecked: list[tuple[PolicyTable, np.ndarray]] = []  # with the tables that the rule follows
        self._checked = np.zeros(self.shape[0], bool)

    def choose(self, state: int) -> int:
        if self.unchecked and not self._checked[state]:
            self._check(state)
        return self._act(self._handle, state)

    def note_mask(self, state: int, mask: Any) -> None:
        if self.masks_bind:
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

    - `env`, `gamma`, `seed`: as for `Learner`.
    - `policy`: in any form that `evaluate` takes, and with the same meaning.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> agent = rl.TD(gym.make("Watermelon-v0"), "uniform")
    >>> isinstance(agent, rl.Predictor), agent.action("dry")
    (True, {'water': 0.5, 'no_water': 0.5})
    """

    _kind_of_run = FixedPolicyRun
    run: FixedPolicyRun

    def __init__(
        self, env: Env, policy: PolicyLike, gamma: float | None = None, seed: int | None = None
    ) -> None:
        super().__init__(env, gamma, seed)
        self.target = self.following(policy)

    def state_parts(self, initial: ArrayLike, alpha: Schedule) -> tuple[np.ndarray, StepSize, Policy, float]:
        """The fields that a prediction rule starts with: V, alpha, policy and gamma.

        - `initial`: as for `table`.
        - `alpha`: as for `step_size`.
        """
        states = self.shape[:1]
        return self.table(initial, states), self.step_size(alpha, states), self.target, self.gamma

    @property
    def policy(self) -> np.ndarray:
        """(S, A) probabilities of the policy being evaluated."""
        return self._weigh(np.arange(self.shape[0]), None, self.target)

    @property
    def parameters(self) -> dict[str, Any]:
        found = super().parameters
        for name, policy in ("policy", self.target), ("behaviour", self.rule.policy):
            if not isinstance(found.get(name), (str, type(None))):
                found[name] = policy.explorer.table
        return found

    def _scores(self) -> np.ndarray:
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
        return Watched(values=self.V)

    def _known_masks(self) -> np.ndarray | None:
        return self._domain.legal


def _follow(self: Any, state: int) -> int:
    return self.policy.choose(self.policy.explorer.table, state)


def following_rule(cls: T) -> T:
    """Like `rule`, for one whose `policy` is fixed and so needs no Q to act."""
    cls.act = _follow  # type: ignore[attr-defined]
    return rule(cls)
