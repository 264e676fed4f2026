"""What Python asks of a model that keeps no table: one step, the outcomes of some pairs, or a change."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from rl_envs.jit import Kernel, Pinned, unpin
from rl_envs.model import constructors, outcomes
from rl_envs.model.dynamics import FunctionDynamics, ListDynamics
from rl_envs.model.function import IMPURE, ModelFunction, NotStored
from rl_envs.model.labels import Labels
from rl_envs.model.outcomes import Outcomes, pairs_of, rescaled
from rl_envs.model.rows import Rows

PART = 2**18  # outcomes listed at a time
MAX_MOVES = 50_000_000  # searching so many takes about 2 GB


class PinnedDynamics(ListDynamics):
    """`reset` as plain Python, and `step` by the very machine code that the compiled loop runs."""

    def __init__(self, dynamics: FunctionDynamics) -> None:
        super().__init__(dynamics)
        self.pinned = Pinned(dynamics)
        self.step = partial(_step.bind(self.pinned, 0, 0, 0.0, 0.0), self.pinned.handle)


@Kernel
def _step(handle: Any, state: int, action: int, uniform: float, normal: float) -> tuple[int, float, bool]:
    dynamics = unpin(handle)
    if not 0 <= state < dynamics.model.n_states:
        raise IndexError("the environment's state is not one of its model's")
    return dynamics.step(state, action, uniform, normal)


def changes(model: ModelFunction, states: Labels, options: dict[str, Any]) -> dict[str, Any]:
    """The fields of an MDP that the options of its `replace` change."""
    if fixed := sorted(options.keys() - {"gamma", "start", "terminal", "layout"}):
        raise NotStored(f"replacing `{fixed[0]}`, which from_function can be given instead,")
    fields = dict(options)
    if "gamma" in fields:
        fields["gamma"] = constructors.as_gamma(fields["gamma"])
    if "start" in fields:
        fields["start"] = constructors.as_start(fields["start"], states)
    if (more := constructors.as_terminal(fields.pop("terminal", ()), states)).any():
        ending = more | model.ending if len(model.ending) else more
        # Its counts of outcomes and its largest reward become upper bounds.
        fields["storage"] = model._replace(terminal=model.terminal | more, ending=ending, ends=True)
    return fields


def outcomes_of(model: ModelFunction, pairs: np.ndarray) -> Outcomes:
    """The rows that a table would have for these pairs."""
    offsets, rows = np.zeros(len(pairs) + 1, np.int64), Rows.blank(len(pairs) * model.widest)
    _list(model, pairs, offsets, rows)
    _, probability, *others, spread = rows.take(slice(offsets[-1]))
    return Outcomes._make(
        [offsets, rescaled(probability, offsets), *others, spread[: None if model.gaussian else 0]]
    )


def mean_rewards(model: ModelFunction) -> np.ndarray:
    """The expected reward of each pair."""
    means = np.empty(model.n_states * model.n_actions)
    for pairs in _parts(model):
        means[pairs] = outcomes.mean_rewards(outcomes_of(model, pairs))
    return means


def moves(model: ModelFunction, taken: np.ndarray, to_the_end: bool) -> tuple[np.ndarray, np.ndarray]:
    """As `MDP.moves`, if they are few enough to list."""
    found, count = [], 0
    for pairs in _parts(model):
        pairs = pairs[taken.flat[pairs] > 0]
        table = outcomes_of(model, pairs)
        used = to_the_end | ~table.terminated
        found.append(
            ((pairs[pairs_of(table)[used]] // model.n_actions).astype(np.int32), table.next_state[used])
        )
        if (count := count + int(used.sum())) > MAX_MOVES:
            raise NotStored(f"following more than {MAX_MOVES:,} moves between states")
    source, target = map(np.concatenate, zip(*found, strict=True))
    return source, target


def _parts(model: ModelFunction) -> Iterator[np.ndarray]:
    """All pairs, some at a time."""
    n_pairs, size = model.n_states * model.n_actions, max(1, PART // model.widest)
    return (np.arange(low, min(low + size, n_pairs)) for low in range(0, n_pairs, size))


@Kernel
def _list(model: ModelFunction, pairs: np.ndarray, offsets: np.ndarray, rows: Rows) -> None:
    used = 0
    for index, pair in enumerate(pairs):
        state, action = divmod(pair, model.n_actions)
        if model.legal(state, action) and model.is_terminal(state):
            rows.put(used, pair, (1.0, state, 0.0, True, 0.0))
            used += 1
        elif model.legal(state, action):
            for given in model.outcomes(state, action):
                outcome = model.read_from(state, given)
                if outcome[0] > 0:
                    if used - offsets[index] == model.widest:
                        raise ValueError(IMPURE)
                    rows.put(used, pair, outcome)
                    used += 1
        offsets[index + 1] = used
