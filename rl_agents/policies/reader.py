"""The one reader of policies."""

import math
from typing import Any

import numpy as np

from rl_agents.policies.domain import Domain, locate, whole
from rl_agents.policies.forms import PolicyLike, is_bare, source_of
from rl_agents.policies.labelled import Labelled, as_probabilities
from rl_envs import MDP, checks
from rl_envs.model.labels import UNKNOWN
from rl_envs.model.reach import distances


class PolicyTable:
    """A policy of any form, as probabilities over the states and actions of `domain`.

    `table` has a row of zeros where the policy says nothing, and after the domain's own columns one for each
    further action in `actions`. If the policy changes from step to step, `schedule` has its (T, S) actions
    or (T, S, A) probabilities, and `table` marks each that it ever takes.
    """

    def __init__(
        self, policy: PolicyLike, domain: Domain, *, deterministic: bool = True, horizon: int | None = None
    ) -> None:
        self.domain, self._typed = domain, not (isinstance(policy, Labelled) or hasattr(policy, "predict"))
        self.source = source = source_of(policy, domain, checks.flag("deterministic", deterministic), horizon)
        self._rows = locate("state", domain, source.domain)
        self._columns = locate("action", source.domain, domain)
        self.actions = domain.actions
        if self._columns is not None and len(unknown := np.flatnonzero(self._columns < 0)):
            self._columns[unknown] = len(domain.actions) + np.arange(len(unknown))
            self.actions = [*domain.actions, *(source.domain.actions[action] for action in unknown.tolist())]

        states = np.arange(len(domain.states))
        self.schedule: Any = None
        if source.schedule is not None:
            self.schedule, self.table = self._read_schedule(source.schedule, states)
        elif self._rows is None and self._columns is None and not source.predicts:
            self.table = self._read_in_order(states)
        else:
            # Masks that only advise, as Taxi's do, are shown to a `predict`. "uniform" ignores them.
            self.table = self._read(states, domain.legal, domain.masks if source.predicts else domain.legal)
        if isinstance(domain.states, tuple) and domain.states[-1] == UNKNOWN and not self.table[-1].any():
            self.table = self.table.copy()
            self.table[-1, 0] = 1  # where a log's open steps lead, every action is the same
        # A bare array is meant for this very problem, so a masked action is wrong even if never reached.
        legal = domain.legal
        if legal is not None and is_bare(policy) and np.count_nonzero(self.table * ~legal):
            self.refuse(self.faults() & self.table.any(axis=1))

    def stationary(self) -> "PolicyTable":
        if self.schedule is not None:
            raise ValueError("this policy changes from step to step; pass one that is solved with no horizon")
        return self

    def faults(self) -> np.ndarray:
        """(S,): the states that need an action, where the policy has none, or an unknown or masked one."""
        domain, n_actions = self.domain, len(self.domain.actions)
        faults: Any = ~self.table.any(axis=1)
        if len(self.actions) > n_actions:
            faults |= self.table[:, n_actions:].any(axis=1)
        if domain.legal is not None and np.count_nonzero(masked := self.table[:, :n_actions] * ~domain.legal):
            faults |= masked.any(axis=1)
        return faults if domain.terminal is None else faults & ~domain.terminal

    def row(self, state: int, legal: np.ndarray, step: int = 0) -> np.ndarray:
        """The probabilities in a state that has been reached, and whose `legal` actions are now known."""
        shares, source = self.table[state], self.source
        if self.schedule is not None:
            shares = as_probabilities(self.schedule[step, [state]], len(shares))[0] * shares.any()
        elif self.domain.advised is None and (source.adapts or source.predicts) and not legal.all():
            shares = self._read(np.array([state]), legal[None], legal[None])[0]
        if not shares.any() or shares[len(legal) :].any() or shares[: len(legal)][~legal].any():
            raise self._error([state], shares, legal)
        return shares[: len(legal)]

    def steps_to_fault(self, mdp: MDP, horizon: float = math.inf, taken: Any = None) -> np.ndarray:
        """(S,): how soon the policy may get to one of its `faults`. It is an error if an episode can.

        `taken` marks the actions that episodes take, if another policy chooses them.
        """
        faults, unknown = self.faults(), self.table[:, mdp.n_actions :].any(axis=1)
        if self._typed:  # a misspelt action is a mistake wherever it stands
            self.refuse(faults & unknown)
        taken = self.table[:, : mdp.n_actions] if taken is None else taken
        # Search past a gap by every action, so that the error names all the states that may need one.
        reached = distances(*mdp.moves(taken + faults[:, None]), mdp.start != 0) < horizon
        self.refuse(faults & reached)
        source, target = mdp.moves(taken)
        return distances(target, source, faults)

    def refuse(self, faults: np.ndarray) -> None:
        if states := np.flatnonzero(faults).tolist():
            legal = self.domain.legal
            raise self._error(states, self.table[states[0]], None if legal is None else legal[states[0]])

    def _error(self, states: list[int], shares: np.ndarray, legal: np.ndarray | None) -> ValueError:
        """`shares` and `legal` are those of the first state."""
        labels, actions = self.domain.states, self.domain.actions
        for action in np.flatnonzero(shares).tolist():
            taken = f"the policy takes action {self.actions[action]!r} in state {labels[states[0]]!r}"
            if action >= len(actions):
                close = checks.suggestion(self.actions[action], actions)
                return ValueError(f"{taken}, but there is no such action{close}")
            if legal is not None and not legal[action]:
                return ValueError(f"{taken}, where it is masked")
        missing = [repr(labels[state]) for state in states if not self.table[state].any()]
        which = f"state{'s' * (len(missing) > 1)} {checks.listing(missing)}"
        message = f"the policy gives no action for {which}, which it can reach"
        own = self.source.domain.states
        if self._rows is not None and (self._rows < 0).all() and len(own):
            message += f"; it names only others, such as {own[0]!r}"
            if not self.domain.observed and whole(labels[states[0]]) is not None and whole(own[0]) is None:
                message += f". If a log's numbers are positions, read it with states=range({len(own)})"
        return ValueError(message)

    def _own_rows(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The source's numbers for these states, and whether it has an action in each."""
        rows = states if self._rows is None else self._rows[states]
        given, own = rows >= 0, self.source.domain
        if own.terminal is not None and len(own.states):
            given &= ~own.terminal[rows]
        return rows, given

    def _read_schedule(self, own: np.ndarray, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`schedule` and `table`, from the source's `own` schedule."""
        rows, given = self._own_rows(states)
        steps = own[:, rows]
        if own.ndim == 3:
            schedule = np.zeros((len(own), len(states), len(self.actions)))
            columns = slice(own.shape[2]) if self._columns is None else self._columns
            schedule[..., columns] = steps * given[:, None]
            return schedule, schedule.mean(axis=0) * schedule.sum(axis=2, keepdims=True).all(axis=0)
        given = given & (steps >= 0)
        actions = np.where(given, steps if self._columns is None else self._columns[steps], 0)
        table = np.zeros((len(states), len(self.actions)))
        table[states, actions] = given.all(axis=0)
        return actions, table

    def _read_in_order(self, states: np.ndarray) -> np.ndarray:
        """What `_read` gives for all states if the source numbers them as we do, in far fewer NumPy calls."""
        source, legal = self.source, self.domain.legal
        table = as_probabilities(source.answer(states, legal if source.adapts else None), len(self.actions))
        if source.domain.terminal is not None:
            table[source.domain.terminal] = 0
        return table

    def _read(self, states: np.ndarray, legal: np.ndarray | None, shown: np.ndarray | None) -> np.ndarray:
        source, n_actions = self.source, len(self.domain.actions)
        rows, given = self._own_rows(states)
        table = np.zeros((len(states), len(self.actions)))
        if given.any():
            masks = None if shown is None else shown[given]
            masks = self._own_masks(rows[given], masks) if source.adapts else None
            shares = as_probabilities(source.answer(rows[given], masks), len(source.domain.actions))
            if source.predicts and source.domain.legal is not None:
                _redirect(shares, source.domain.legal[rows[given]])
            table[given if self._columns is None else np.ix_(given, self._columns)] = shares
        if source.predicts and legal is not None:
            _redirect(table[:, :n_actions], legal)
        return table

    def _own_masks(self, rows: np.ndarray, masks: np.ndarray | None) -> np.ndarray | None:
        """The masks over the source's own actions. If there are none, those that it was trained under."""
        if masks is None:
            own = self.source.domain.masks if self.source.predicts else None
            return None if own is None else own[rows]
        if self._columns is None:
            return masks
        masks = np.pad(masks, ((0, 0), (0, len(self.actions) - masks.shape[1])))[:, self._columns]
        return masks | ~masks.any(axis=1, keepdims=True)


def _redirect(shares: np.ndarray, legal: np.ndarray) -> None:
    """Move the weight of masked actions to each row's first legal one, as `step` does."""
    masked = shares * ~legal
    shares -= masked
    shares[np.arange(len(shares)), legal.argmax(axis=1)] += masked.sum(axis=1)
