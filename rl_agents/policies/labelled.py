"""What results and learners share: values and a policy that can be asked for by label."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rl_agents.policies.domain import Domain
from rl_agents.policies.variables import Column, state_columns
from rl_envs import checks
from rl_envs.model.labels import Combinations, Finder, Labels

if TYPE_CHECKING:
    import pandas as pd


class Source(NamedTuple):
    """A policy in its own terms."""

    domain: Domain
    # From state numbers, and their masks or None, to an action or a row of probabilities for each.
    answer: Callable[[np.ndarray, np.ndarray | None], np.ndarray]
    adapts: bool = False  # whether it chooses among the actions that the masks allow
    predicts: bool = False  # whether a masked action that it picks acts as the first legal one
    schedule: np.ndarray | None = None  # (T, S) actions, with -1 for none, or (T, S, A) probabilities

    @classmethod
    def fixed(cls, domain: Domain, choices: np.ndarray) -> "Source":
        """From (S,) actions, (S, A) probabilities, or either for each of T steps."""
        if choices.ndim == (2 if choices.dtype.kind == "i" else 3):
            return cls(domain, partial(_rows_of, choices[0]), schedule=choices)
        return cls(domain, partial(_rows_of, choices))


def _rows_of(choices: np.ndarray, rows: np.ndarray, masks: np.ndarray | None) -> np.ndarray:
    return choices[rows]


class Labelled:
    """Carries its `states` and `actions`, and so is matched by label wherever it serves as a policy."""

    _domain: Domain

    @cached_property
    def states(self) -> Labels:
        """The labels of the rows of V and Q."""
        return self._domain.states

    @cached_property
    def actions(self) -> Labels:
        """The labels of the columns of Q."""
        return self._domain.actions

    def action(self, state: Any, step: int = 0) -> Any:
        """The label of the action taken in a state.

        It is a mapping from action to probability where the policy is random, and None where there is nothing
        to do, as in a terminal state.

        - `state`: the state's label.
        - `step`: counts from 0, and matters only under a horizon.

        >>> import gymnasium as gym, rl_agents as rl, rl_envs
        >>> env = gym.make("Watermelon-v0")
        >>> rl.solve(env).action("dry")
        'water'
        """
        if (row := self._finder.find(state)) is None:
            if isinstance(self.states, Combinations):
                raise ValueError(f"the state {self.states.why_not(self.states.as_tuple(state))}")
            raise ValueError(f"there is no state {state!r}{checks.suggestion(state, self._domain.states)}")
        return self._decisions(np.array([row]), step)[0]

    def to_frame(self) -> "pd.DataFrame":
        """A row for each state: its action and value, the best other action, and what that would lose.

        A model with variables has a column for each in place of `state`, and one with costs has `cost` in
        place of `value`.

        A random policy has a row for each action that it may take, with a `probability`. Under a horizon
        there is a row for each `step` too, and only those of step 0 have values.

        >>> import gymnasium as gym, rl_agents as rl, rl_envs
        >>> env = gym.make("Watermelon-v0")
        >>> list(rl.solve(env).to_frame().columns)
        ['state', 'action', 'value', 'runner_up', 'loss']
        """
        frame = self._frame(_objects)
        # Beside a terminal state's None, actions that are integers would turn into floats.
        kept = frame.filter(["action", "runner_up"]) if isinstance(self.actions[0], int) else {}
        return frame.infer_objects().assign(**{name: kept[name] for name in kept if kept[name].hasnans})

    def _decisions(self, rows: np.ndarray | None = None, step: int = 0) -> list[Any]:
        """`action` for these states, or for all."""
        source, (states, actions) = self._source(), self._domain[:2]
        if source.schedule is not None:
            step = checks.integer("step", step, 0, len(source.schedule) - 1)
        shares = _shares(source, np.arange(len(states)) if rows is None else rows, step)
        counts = np.count_nonzero(shares, axis=1)
        found = _objects("action", actions, np.where(counts > 0, shares.argmax(axis=1), -1)).tolist()
        for row in np.flatnonzero(counts > 1).tolist():
            found[row] = {actions[a]: float(shares[row, a]) for a in np.flatnonzero(shares[row]).tolist()}
        return found

    def _frame(self, column: Column) -> "pd.DataFrame":
        import pandas as pd

        source, (states, actions) = self._source(), self._domain[:2]
        every = np.arange(len(states))
        mixed = source.schedule is not None and source.schedule.ndim == 3  # each step has rows of its own
        steps = 1 if source.schedule is None else len(source.schedule)
        shares = np.concatenate([_shares(source, every, step) for step in range(steps if mixed else 1)])
        idle = ~shares.any(axis=1)
        row, action = np.nonzero(np.column_stack([idle, shares]))
        (step, state), action = np.divmod(row, len(states)), action - 1
        V = np.where(step == 0, self.V[state], np.nan)  # type: ignore[attr-defined]
        numbers = {"cost": 0.0 - V} if self._domain.costs else {"value": V}
        if (counts := np.count_nonzero(shares, axis=1)).max() > 1:
            numbers = {"probability": np.where(action < 0, np.nan, shares[row, action])} | numbers
        runner_up = None
        if counts.max() == 1 and not mixed and (Q := self._ranking()) is not None:
            others = np.where(shares > 0, -np.inf, Q)
            runner_up = np.where(idle | ~(others.max(axis=1) > -np.inf), -1, others.argmax(axis=1))
            with np.errstate(invalid="ignore"):
                loss = np.where(runner_up < 0, np.nan, Q[every, action] - Q[every, runner_up])

        frame = pd.DataFrame(state_columns(self._domain, state, column))
        frame = frame.assign(action=column("action", actions, action), **numbers)
        if runner_up is not None:
            frame = frame.assign(runner_up=column("action", actions, runner_up), loss=loss)
        if source.schedule is None:
            return frame
        if not mixed:
            frame, step = frame.reindex(range(steps * len(states))), np.repeat(np.arange(steps), len(states))
            for heading, cells in state_columns(self._domain, np.tile(every, steps), column).items():
                frame[heading] = cells
            frame["action"] = column("action", actions, np.where(idle, -1, source.schedule).ravel())
        frame.insert(0, "step", step)
        return frame

    def _source(self, deterministic: bool = True) -> Source:
        raise NotImplementedError

    def _ranking(self) -> np.ndarray | None:
        """(S, A) action values, with -inf for an illegal action; or None if there are none."""
        raise NotImplementedError

    @cached_property
    def _finder(self) -> Finder:
        return Finder(self._domain.states)


def as_schedule(policy: Any, n_states: int) -> np.ndarray | None:
    """The policy, if it is (T, S) actions."""
    by_step = isinstance(policy, np.ndarray) and policy.dtype.kind in "iu" and policy.shape[1:] == (n_states,)
    return np.asarray(policy) if by_step else None


def as_probabilities(choices: np.ndarray, n_actions: int) -> np.ndarray:
    """Rows of probabilities, from those or from actions."""
    return choices if choices.ndim == 2 else (choices[:, None] == np.arange(n_actions)).astype(float)


def _shares(source: Source, rows: np.ndarray, step: int) -> np.ndarray:
    choices = source.answer(rows, None) if source.schedule is None else source.schedule[step, rows]
    shares, terminal = as_probabilities(choices, len(source.domain.actions)), source.domain.terminal
    return shares if terminal is None else shares * ~terminal[rows, None]


def _objects(kind: str, labels: Labels, numbers: np.ndarray) -> np.ndarray:
    return np.fromiter([*labels, None], dtype=object, count=len(labels) + 1)[numbers]
