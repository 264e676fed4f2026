"""A log's steps in terms of a model, which must be able to have produced them."""

from collections.abc import Callable
from itertools import takewhile

import numpy as np

from rl_agents.offline.log import Log
from rl_agents.policies.domain import Domain, locate, whole
from rl_envs import MDP, checks
from rl_envs.model.labels import END, UNKNOWN


def matched_pairs(log: Log, mdp: MDP) -> np.ndarray:
    """By step: the model's `state * n_actions + action`."""
    states, actions = _numbers(log, mdp)
    state, action, after = states[log.state], actions[log.action], states[log.next_state]

    def refuse(wrong: np.ndarray, cause: Callable[[int], str]) -> None:
        if wrong.any():
            step = int(wrong.argmax())
            episode = f"episode {log.offsets.searchsorted(step, 'right'):,}"
            place = f"transition {step + 1:,}" if log.loose else f"step {log.times[step] + 1:,} of {episode}"
            raise ValueError(
                f"the model cannot have produced this log: {place} takes {log.actions[log.action[step]]!r} "
                f"in state {log.states[log.state[step]]!r}{cause(step)}"
            )

    def lacking(kind: str, label: object) -> str:
        known = getattr(mdp, f"{kind}s")
        hint = checks.suggestion(label, known)
        if whole(label) is not None and whole(known[0]) is None:
            hint = f". If the log's numbers are positions, read it with {kind}s=range({len(known)})"
        return f", but the model has no {kind} {label!r}{hint}"

    refuse(state < 0, lambda step: lacking("state", log.states[log.state[step]]))
    refuse(action < 0, lambda step: lacking("action", log.actions[log.action[step]]))
    refuse(~mdp.mask[state, action], lambda _: ", where the model masks it")
    # A model need not name the states in which episodes end.
    shown = (log.next_state != log.unknown) & ((after >= 0) | ~log.terminated)
    refuse(shown & (after < 0), lambda step: lacking("state", log.states[log.next_state[step]]))

    pair, outcomes, pairs = state * mdp.n_actions + action, mdp.outcomes, mdp.outcome_pairs()
    move, moves = pair * mdp.n_states + after, pairs * mdp.n_states + outcomes.next_state
    ends, goes_on = (_among(move, moves[kind]) for kind in (outcomes.terminated, ~outcomes.terminated))
    refuse(
        shown & ~ends & ~goes_on,
        lambda step: (
            f" and gets to {log.states[log.next_state[step]]!r}, where that never leads. "
            "If rows are missing there, give the later ones an episode of their own"
        ),
    )
    may_end = np.where(shown, ends, np.bincount(pairs, outcomes.terminated, mdp.mask.size)[pair] > 0)
    refuse(
        log.terminated & ~may_end,
        lambda _: " and terminates, which the model's episodes do not. A time limit counts as truncated",
    )
    followed = np.append(log.times[1:] > 0, False)
    refuse(
        followed & ~goes_on & ~mdp.terminal[after], lambda _: " and goes on, where the model's episodes end"
    )
    return pair


def _numbers(log: Log, mdp: MDP) -> list[np.ndarray]:
    """The model's number for each of the log's states, and each of its actions; or -1."""
    own, found = log.domain, []
    if isinstance(own.states, tuple) and own.states != mdp.states:  # reading a table may have added some
        added = sum(1 for _ in takewhile((END, UNKNOWN).__contains__, reversed(own.states)))
        own = own._replace(states=own.states[: len(own.states) - added])
    for kind, count, everything in zip(("state", "action"), own.shape, log.domain.shape, strict=True):
        places = locate(kind, own, Domain.of_model(mdp))
        numbers = np.arange(count) if places is None else places.astype(np.int64)
        found.append(np.pad(numbers, (0, everything - count), constant_values=-1))
    return found


def _among(keys: np.ndarray, known: np.ndarray) -> np.ndarray:
    """`np.isin`, which would sort the keys too, and they are the many."""
    known = np.append(np.sort(known), np.iinfo(np.int64).max)
    return known[known.searchsorted(keys)] == keys
