"""From a table's rows to episodes, whatever their order and whichever columns they lack."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from rl_envs.checks import listing
from rl_envs.files.headings import ALIASES, Columns, Headings
from rl_envs.files.tables import unused_columns
from rl_envs.model.labels import END, UNKNOWN, Labels

if TYPE_CHECKING:
    from rl_envs.files.columns import Table

MAX_PAIRS = 100_000_000
INDICES = "state_index", "action_index", "next_state_index"  # these keep the order of labels in a saved log
USUAL_HEADINGS = {
    "episode": "episodeid episodes ep trajectory trajectoryid traj trajid",
    "time": "t step timestep timestamp date datetime",
    "state": "s st states obs observation observations context",
    "action": "a at actions act arm",
    "reward": "r rt rewards rew",
    "next_state": "sp sprime s2 st1 snext nexts stateprime statenext newstate nextstates nextobs "
    "nextobservation nextobservations",
    "terminated": "terminals termination terminations",
    "truncated": "istruncated truncation truncations timeout timeouts",
    "probability": "propensityscore pscore actionprob actionprobability behaviourprob behaviorprob "
    "behaviourprobability behaviorprobability loggingprob loggingprobability",
}
COLUMNS = Columns(
    required=("state", "action"),
    optional=("reward", "episode", "time", "next_state", "terminated", "truncated", "probability", *INDICES),
    numbers=("reward", "probability", *INDICES),
    aliases={name: (*ALIASES.get(name, ()), *usual.split()) for name, usual in USUAL_HEADINGS.items()},
)
PERIODS = "day", "week", "month", "quarter", "year", "period", "round", "turn"  # a time, or part of the state
ORDER_HINT = "If the rows are not in time order, name the time with columns={'time': HEADING}"


def log_table(read: Callable[..., "Table"], source: Any, headings: Headings, *options: Any) -> "Table":
    """What `read` makes of a log's columns. It may lack rewards, but not while a column might hold them."""
    with unused_columns() as unused:
        table = read(source, COLUMNS, headings, *options)
    if "reward" not in table and "reward" not in (headings or ()) and (spare := unused[0][1]):
        raise ValueError(
            f"{table.source}: there is no column 'reward'. If it is among {listing(list(map(repr, spare)))}, "
            "pass columns={'reward': HEADING}. If the log has no rewards, pass columns={'reward': None}"
        )
    return table


def log_fields(
    table: "Table", state_order: Any, action_order: Any, exact: bool, one_step: bool, time_format: str | None
) -> dict[str, Any]:
    """The fields of a `Log`."""
    terminated = table.flags("terminated")
    probability = table.numbers("probability", 0, 1) if "probability" in table else None
    if probability is not None and not probability.all():
        raise table.error(probability.argmin(), "probability is 0, yet the action was taken")
    if one_step or not ("episode" in table or "next_state" in table):
        _check_one_step(table, terminated, one_step)
        terminated, one_step = np.ones(len(table), dtype=bool), True

    # `rows` puts the table in the order of the log, and `last` marks the ends of episodes in that order.
    rows: Any = slice(None)
    last = np.ones(len(table), dtype=bool)
    if "episode" in table and not one_step:
        rows, last = _episodes(table, time_format)

    def error(step: Any, message: str) -> ValueError:
        before, here = np.arange(len(table))[rows][step : step + 2]
        hint = "" if "time" in table else f". {ORDER_HINT}"
        return table.error(here, message.replace("{before}", str(table.rows[before])) + hint)

    if (early := (terminated | table.flags("truncated"))[rows] & ~last).any():
        raise error(early.argmax(), "this episode already stopped in row {before}")
    if "next_state" in table:
        states, state, next_state = _logged_states(table, terminated, rows, last, exact, state_order)
        if (broken := ~last[:-1] & (state[1:] != next_state[:-1])).any():
            step = broken.argmax()
            raise error(
                step,
                f"state is {states[state[step + 1]]!r}, but row {{before}} of the same episode led to "
                f"{states[next_state[step]]!r}. An episode's rows must be complete",
            )
    else:
        states, state = table.labels("state", exact, state_order, sort=True)
        state = state[rows]
        next_state = np.roll(state, -1)
        states = _lead_to(END, terminated[rows], states, next_state)
        states = _lead_to(UNKNOWN, last & ~terminated[rows], states, next_state)

    actions, action = table.labels("action", exact, action_order, sort=True)
    return {
        "states": states,
        "actions": actions,
        "offsets": np.append(0, np.flatnonzero(last) + 1),
        "state": state,
        "action": action[rows],
        "reward": table.numbers("reward")[rows] if "reward" in table else np.full(len(table), np.nan),
        "next_state": next_state,
        "terminated": terminated[rows],
        "probability": None if probability is None else probability[rows],
        "loose": "episode" not in table and not terminated.all(),
    }


def check_size(n_states: int, n_actions: int) -> None:
    if n_states * n_actions > MAX_PAIRS:
        raise ValueError(
            f"{n_states:,} states by {n_actions:,} actions is past a log's limit of {MAX_PAIRS:,} pairs"
        )


def _check_one_step(table: "Table", terminated: np.ndarray, asked: bool) -> None:
    if not asked and "probability" not in table and not terminated.all():
        raise ValueError(
            f"{table.source} has neither an episode nor a next_state column, so nothing says what follows a "
            "row. Name who or what the rows follow with columns={'episode': HEADING} or, if each row is a "
            "decision on its own, pass one_step=True"
        )
    if not asked and "terminated" in table and not terminated.all():
        raise table.error(
            terminated.argmin(),
            "this row is not terminated, but nothing says what follows it. Pass "
            "columns={'episode': HEADING} or, if each row is a decision on its own, one_step=True",
        )


def _episodes(table: "Table", time_format: str | None) -> tuple[Any, np.ndarray]:
    episode = table.groups("episode")
    rows: Any = slice(None)
    if "time" in table:
        time = table.times("time", time_format)
        key = episode * np.int64(time.max() + 1) + time
    else:
        key = episode
        if "next_state" not in table:
            table.check_unused("time", PERIODS)
    if (key[1:] < key[:-1]).any():
        rows = np.argsort(key, kind="stable")
    # Next states would show a wrong order. Without them, the times must settle it.
    if "time" in table and "next_state" not in table and (tied := np.diff(key[rows]) == 0).any():
        first, second = np.arange(len(table))[rows][tied.argmax() :][:2]
        raise table.error(
            second,
            f"row {table.rows[first]} has the same episode and time, so their order is unknown. Remove a "
            "repeated row or, if the file is in time order, pass columns={'time': None}",
        )
    episode = episode[rows]
    return rows, np.append(episode[1:] != episode[:-1], True)


def _logged_states(
    table: "Table", terminated: np.ndarray, rows: Any, last: np.ndarray, exact: bool, order: Any
) -> tuple[Labels, np.ndarray, np.ndarray]:
    """With a next_state column, which an episode's last row may leave empty."""
    is_open = np.zeros(len(table), dtype=bool)
    is_open[rows] = last & ("episode" in table)
    is_open &= ~terminated
    if is_open.any():
        is_open &= table.blank("next_state")
    states, state, next_state = table.states(terminated | is_open, exact, order, sort=True)
    if is_open.any():
        end = states.index(END)
        if order is None and not ((next_state == end) & ~is_open).any() and not (state == end).any():
            states = (*states[:end], UNKNOWN, *states[end + 1 :])
        states = _lead_to(UNKNOWN, is_open, states, next_state := next_state.copy())
    return states, state[rows], next_state[rows]


def _lead_to(label: str, steps: np.ndarray, states: Labels, next_state: np.ndarray) -> Labels:
    """Set the next state of these steps, and return the states with it among them."""
    if steps.any():
        states = states if label in states else (*states, label)
        next_state[steps] = states.index(label)
    return states
