"""Build a model by calling a function on every combination of some variables."""

import inspect
import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rl_envs import checks
from rl_envs.jit.marks import is_marked
from rl_envs.model import constructors
from rl_envs.model.dynamics import NO_MASKS
from rl_envs.model.function import ModelFunction
from rl_envs.model.labels import Combinations, Labels, as_labels
from rl_envs.model.outcomes import Outcomes
from rl_envs.model.rows import KINDS, Findings, Listing, Rows
from rl_envs.model.state_numbers import as_numbers, numbering
from rl_envs.model.transitions import Numbers, reordered

BYTES_PER_STATE = 40  # the least that solving takes: a few vectors of values, and a policy
PAIRS_PER_TASK = 2**15
MIN_TASKS = 64  # so that the tasks under way hold only a small part of the model's rows
MAX_THREADS = 8
WORTH_COMPILING = 10_000  # pairs: Python lists fewer in less time than Numba takes to load
WAY_OUT = "Raise the limit, or keep no table with stored=False"


def build(
    outcomes: Any,
    start: Any,
    actions: Any,
    variables: Any,
    stored: bool,
    sort: bool,
    max_states: int,
    max_outcomes: int,
    *,
    gamma: float | None = None,
    terminal: Any = (),
    mask: Any = None,
    layout: Any = None,
    costs: bool = False,
    **others: Any,
) -> tuple[Any, ...]:
    """The fields of an MDP."""
    for name in others:
        hint = checks.suggestion(name, ["gamma", "terminal", "mask", "layout", "costs"])
        raise TypeError(f"with `variables`, from_function takes no `{name}`{hint}")
    states = Combinations.of(variables)
    _check_size(math.prod(states.shape), stored, max_states)
    gamma, costs = constructors.as_gamma(gamma), checks.flag("costs", costs)
    start, terminal = constructors.as_start(start, states), constructors.as_terminal(terminal, states)
    actions, mask = _legal(actions, mask, states, terminal, sort)
    if stored:
        constructors.table_shape(states, actions)
    survey = Survey(Listing(outcomes, states, actions, mask, terminal), stored, max_outcomes)
    storage = survey.run(start, costs)
    return states, actions, storage, start, survey.mask, gamma, layout, costs


def _check_size(n_states: int, stored: bool, max_states: int) -> None:
    if stored and n_states > max_states:
        raise ValueError(f"the variables make {n_states:,} states, past max_states={max_states:,}. {WAY_OUT}")
    known = hasattr(os, "sysconf")  # Windows does not say
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if known else 2**38
    if n_states * BYTES_PER_STATE > memory:
        raise MemoryError(
            f"the variables make {n_states:,} states, whose values and policy alone need "
            f"{n_states * BYTES_PER_STATE >> 30:,} GiB, more than this machine has: use fewer values"
        )


def _legal(
    actions: Any, mask: Any, states: Labels, terminal: np.ndarray, sort: bool
) -> tuple[Labels, np.ndarray]:
    """The actions, and the pairs to ask about. Where that is all of them, the mask takes no memory."""
    allowed: Any = True
    if callable(actions):
        numbers, taken = Numbers(), {}  # by action: a flag for each state
        for state, label in enumerate(states):
            for action in () if terminal[state] else actions(label):
                if (number := numbers[action]) not in taken:
                    taken[number] = bytearray(len(states))
                taken[number][state] = True
        actions, (place,) = reordered("action", as_labels("action", numbers), None, sort, list(taken))
        allowed = np.column_stack([np.frombuffer(taken[i], bool) for i in np.argsort(place)])
    actions = as_labels("action", actions)
    if mask is not None:
        allowed = allowed & constructors.as_mask(mask, states, actions)
    return actions, np.broadcast_to(allowed, (len(states), len(actions)))


class Survey:
    """One pass over all pairs, which checks their outcomes and, if `stored`, keeps them."""

    def __init__(self, listing: Listing, stored: bool, max_outcomes: int) -> None:
        self.listing, self.stored, self.max_outcomes = listing, stored, max_outcomes if stored else math.inf
        shape = listing.mask.shape
        self.mask = np.ones(shape, bool) if stored else np.broadcast_to(True, shape)
        self.idle = np.zeros(shape[0], bool)  # the states that have no outcomes
        self.found = Findings(np.zeros(shape[0], bool), np.zeros(shape[0], bool), [])
        self.n_outcomes = 0
        # These grow in place, where joining parts at the end would hold the model twice.
        self.columns: Any = Outcomes._make(bytearray() for _ in KINDS)
        self.stopped = threading.Event()
        self.function = _compiled(listing, stored)
        self.rows: Callable[..., Iterator[Rows]] = listing.rows
        if self.function is not None:
            from rl_envs.model.scan import scan

            self.rows = partial(scan, self.function, stored, listing)

    def run(self, start: np.ndarray, costs: bool) -> Outcomes | ModelFunction:
        for states, counts, parts in self._results():
            self._add(states, counts, parts)
        stuck = self.idle & ~self.listing.terminal & (self.found.continued | (start > 0))
        if stuck.any():
            raise ValueError(
                f"state {self.listing.states[int(stuck.argmax())]!r} has no actions and is not terminal, "
                "but an episode can be there: give it outcomes, or list it in `terminal`"
            )
        return self._table(costs) if self.stored else self._function(costs)

    def _results(self) -> Iterator[Any]:
        """Those of `_task`, in the order of the states."""
        n_states, n_actions = self.mask.shape
        size = max(1, min(PAIRS_PER_TASK // n_actions, n_states // MIN_TASKS))
        tasks = (range(low, min(low + size, n_states)) for low in range(0, n_states, size))
        if self.function is None:
            yield from map(self._task, tasks)
            return
        from concurrent.futures import ThreadPoolExecutor

        from numba import config

        yield self._task(next(tasks))  # this one compiles, which Ctrl-C can stop only on the main thread
        threads = min(config.NUMBA_NUM_THREADS, MAX_THREADS)
        with ThreadPoolExecutor(threads) as pool:
            waiting: deque[Any] = deque()
            try:
                for task in tasks:
                    waiting.append(pool.submit(self._task, task))
                    if len(waiting) > threads:
                        yield waiting.popleft().result()
                while waiting:
                    yield waiting.popleft().result()
            finally:
                self.stopped.set()

    def _task(self, states: range) -> tuple[range, np.ndarray, list[Rows]]:
        """The number of outcomes of each pair of these states and, if they are to be kept, their rows."""
        counts, parts, listed = np.zeros((len(states), self.mask.shape[1]), np.int64), [], 0
        for rows in self.rows(self.found, states, counts.ravel()):
            if len(rows.pair):
                rows = self.listing.checked(rows)
                if self.stored:
                    parts.append(rows)
                listed += len(rows.pair)
            if self.stopped.is_set() or listed > self.max_outcomes:
                break
        return states, counts, parts

    def _add(self, states: range, counts: np.ndarray, parts: list[Rows]) -> None:
        here = slice(states.start, states.stop)
        if not counts.all():
            self.idle[here] = ~counts.any(axis=1)
            counts[self.idle[here]] = 1  # every action stays put and pays nothing
        if not counts.all():
            self.mask = self.mask if self.mask.flags.writeable else np.ones(self.mask.shape, bool)
            self.mask[here] = counts > 0
        offsets = self.n_outcomes + counts.cumsum() - counts.ravel()
        self.n_outcomes += int(counts.sum())
        if self.n_outcomes > self.max_outcomes:
            raise ValueError(
                f"the first {states.stop:,} of {len(self.idle):,} states have at least {self.n_outcomes:,} "
                f"outcomes, past max_outcomes={self.max_outcomes:,}. {WAY_OUT}"
            )
        if self.stored:
            self.columns.offsets.extend(offsets.data)
            idle = states.start + np.flatnonzero(self.idle[here])
            for rows in [_with_resting(parts, idle, counts.shape[1])] if len(idle) else parts:
                self._store(rows)

    def _store(self, rows: Rows) -> None:
        _, *others, spread = self.columns
        if spread or rows.spread.any():  # this column stays empty until some reward has a spread
            spread.extend(bytes(len(self.columns.reward) - len(spread)))
            spread.extend(rows.spread.data)
        for column, part in zip(others, rows[1:], strict=False):
            column.extend(part.data)

    def _table(self, costs: bool) -> Outcomes:
        self.columns.offsets.extend(np.int64(self.n_outcomes).tobytes())
        table = Outcomes._make(map(np.frombuffer, self.columns, KINDS))
        return constructors.as_rewards(table, costs)

    def _function(self, costs: bool) -> ModelFunction:
        assert self.function is not None
        widest, largest, ends, gaussian = map(max, zip(*self.found.summaries, strict=True))
        return self.function._replace(
            mask=_fixed(self.mask if self.mask.flags.writeable else NO_MASKS),
            terminal=_fixed(~self.found.moving),
            sign=-1.0 if costs else 1.0,
            n_outcomes=self.n_outcomes,
            widest=max(int(widest), 1),
            ends=bool(ends or self.idle.any()),
            largest_reward=float(largest),
            gaussian=bool(gaussian),
        )


def _with_resting(parts: list[Rows], idle: np.ndarray, n_actions: int) -> Rows:
    """All the rows, and among them one for each action of the `idle` states."""
    pairs = (idle[:, None] * n_actions + np.arange(n_actions)).ravel()
    rows = Rows(*map(np.concatenate, zip(Rows.blank(0), *parts, strict=True)))
    places, resting = rows.pair.searchsorted(pairs), (pairs, 1.0, pairs // n_actions, 0.0, True, 0.0)
    return Rows(*(np.insert(column, places, value) for column, value in zip(rows, resting, strict=True)))


class UserFunction(NamedTuple):
    """A user's generator, held as a `@compiled` class would hold a method of that name."""

    outcomes: Any


def _compiled(listing: Listing, stored: bool) -> ModelFunction | None:
    """The function as compiled code calls it, or None if Python is to call it."""
    outcomes, states, actions, mask, terminal = listing
    plain = getattr(outcomes, "py_func", outcomes)
    source: Any = getattr(outcomes, "__self__", None)
    method = is_marked(source) and plain.__name__ == "outcomes"  # of a `@compiled` class, such as `Shop`
    if stored and plain is outcomes and not (method and mask.size > WORTH_COMPILING):
        return None
    variables, numbers = numbering(states), as_numbers(actions)
    generator = inspect.isgeneratorfunction(plain) and (method or inspect.isfunction(plain))
    if variables is None or not generator:
        if stored:
            return None
        need = (
            "every value of the variables must be a number"
            if generator
            else "it must be a plain function that yields its outcomes"
        )
        raise TypeError(f"with stored=False the function is compiled, so {need}; or use stored=True")
    if not method:
        from rl_envs.jit.generators import jitted

        source = UserFunction(jitted(outcomes, tuple(actions) if numbers is None else None))
    return ModelFunction(
        source,
        variables,
        actions=_fixed(np.arange(len(actions)) if numbers is None else numbers),
        mask=_fixed(NO_MASKS if mask.strides == (0, 0) else mask),
        terminal=_fixed(terminal),
        ending=_fixed(terminal if terminal.any() else terminal[:0]),
        sign=1.0,
        n_states=len(states),
        n_actions=len(actions),
    )


def _fixed(array: np.ndarray) -> np.ndarray:
    """Contiguous and read-only, so that one compilation serves every use of a function."""
    array = np.ascontiguousarray(array).view()
    array.flags.writeable = False
    return array
