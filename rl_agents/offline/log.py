"""Episodes that have already happened."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from rl_agents.policies.domain import Domain
from rl_agents.spaces import Numbering
from rl_envs.files.atomic import FileName
from rl_envs.files.headings import Columns, Headings
from rl_envs.files.tables import frame_table, label_column, read_table, write_table
from rl_envs.labels import Labels

if TYPE_CHECKING:
    import pandas as pd

    from rl_envs.files.columns import Table

MAX_PAIRS = 100_000_000
INDICES = "state_index", "action_index", "next_state_index"  # these keep the order of labels in a saved log
COLUMNS = Columns(
    required=("episode", "state", "action", "reward", "next_state", "terminated"),
    optional=("truncated", "probability", *INDICES),
    numbers=("reward", "probability", *INDICES),
)
Order = Iterable[Hashable] | None


@dataclass(frozen=True, eq=False, repr=False)
class Log:
    """Steps grouped into episodes. Make one with `read`, `from_frame`, `from_minari` or `collect`.

    Episode i is steps `offsets[i]` to `offsets[i + 1]`. One whose last step is not `terminated` was cut
    short: it is truncated, not ended.
    """

    states: Labels
    actions: Labels
    offsets: np.ndarray
    state: np.ndarray  # by step, a number into `states`
    action: np.ndarray
    reward: np.ndarray
    next_state: np.ndarray
    terminated: np.ndarray
    probability: np.ndarray | None = None  # with which the logged action was chosen
    mask: np.ndarray | None = None  # (S, A) legal actions, where an environment said which
    spaces: tuple[Numbering, Numbering] | None = None  # that environment's, to ask a policy's `predict`
    advised: np.ndarray | None = None  # (S, A) masks that it showed without enforcing them, as Taxi does

    def __post_init__(self) -> None:
        check_size(len(self.states), len(self.actions))
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    @classmethod
    def read(
        cls,
        path: FileName,
        *,
        columns: Headings = None,
        encoding: str | None = None,
        sheet: str | None = None,
        states: Order = None,
        actions: Order = None,
        exact_labels: bool = False,
    ) -> "Log":
        """From a table with the columns episode, state, action, reward, next_state and terminated, and
        optionally truncated and probability. Labels are text.

        - `path`: a CSV or TSV file, which may be compressed, a .parquet file or an .xlsx workbook.
        - `columns`: {our name: the table's heading}. A list of headings makes a tuple of their cells, and
          None says that the table has no such column.
        - `encoding`: that of a text file. The default is UTF-8.
        - `sheet`: the one to read, where several sheets of a workbook have these columns.
        - `states`, `actions`: the labels in their order. Otherwise a saved log keeps its own, numbers are
          sorted, and other labels come as they first appear.
        - `exact_labels`: labels such as "Dry" and "dry" differ, and are no typing mistake.
        """
        return cls._from_table(
            read_table(path, COLUMNS, columns, encoding, sheet), states, actions, exact_labels
        )

    @classmethod
    def from_frame(
        cls, frame: "pd.DataFrame", *, columns: Headings = None, states: Order = None, actions: Order = None
    ) -> "Log":
        """From `frame`, whose labels stay as they are. The other parameters are those of `read`."""
        return cls._from_table(frame_table(frame, COLUMNS, columns), states, actions, True)

    @classmethod
    def from_minari(cls, dataset: Any) -> "Log":
        """From a Minari dataset with discrete spaces, or the id of one on this machine."""
        if isinstance(dataset, str):
            try:
                import minari
            except ImportError:
                raise ImportError(
                    'this needs Minari: install the extra with pip install ".[minari]"'
                ) from None
            dataset = minari.load_dataset(dataset, download=False)
        spaces = Numbering(dataset.observation_space), Numbering(dataset.action_space, "action")
        check_size(spaces[0].size, spaces[1].size)
        parts = []
        for episode in dataset.iterate_episodes():
            seen, action = spaces[0].numbers(episode.observations), spaces[1].numbers(episode.actions)
            if len(seen) != len(action) + 1 or np.any(episode.terminations[:-1]):
                raise ValueError(f"episode {episode.id} is not one run from a first observation to a last")
            if not np.isfinite(episode.rewards).all():
                raise ValueError(f"episode {episode.id} has a reward that is not finite")
            if len(action):
                parts.append((seen[:-1], action, episode.rewards, seen[1:], episode.terminations))
        if not parts:
            raise ValueError("the dataset has no steps")
        offsets = np.cumsum([0, *(len(part[0]) for part in parts)])
        state, action, reward, next_state, terminated = map(np.concatenate, zip(*parts, strict=True))
        steps = state, action, reward.astype(float), next_state, terminated.astype(bool)
        return cls(spaces[0].labels(), spaces[1].labels(), offsets, *steps, spaces=spaces)

    @classmethod
    def _from_table(cls, table: "Table", state_order: Order, action_order: Order, exact: bool) -> "Log":
        episode, terminated = table.groups("episode"), table.flags("terminated")
        states, state, next_state = table.states(terminated, exact, state_order, sort=True)
        actions, action = table.labels("action", exact, action_order, sort=True)
        reward = table.numbers("reward")
        probability = table.numbers("probability", 0, 1) if "probability" in table else None
        if probability is not None and not probability.all():
            raise table.error(probability.argmin(), "probability is 0, yet the action was taken")

        # Episodes may be interleaved, as in a log of many customers sorted by time.
        rows: Any = np.argsort(episode, kind="stable") if (episode[1:] < episode[:-1]).any() else slice(None)
        stopped = (terminated | table.flags("truncated"))[rows]
        episode, state, next_state = episode[rows], state[rows], next_state[rows]
        goes_on = episode[1:] == episode[:-1]
        if (broken := goes_on & (stopped[:-1] | (state[1:] != next_state[:-1]))).any():
            step = int(broken.argmax())
            before, here = np.arange(len(table))[rows][step : step + 2]
            if stopped[step]:
                raise table.error(here, f"this episode already stopped in row {table.rows[before]}")
            raise table.error(
                here,
                f"state is {states[state[step + 1]]!r}, but row {table.rows[before]} of the same episode led "
                f"to {states[next_state[step]]!r}. An episode's rows must be complete and in time order",
            )
        offsets = np.flatnonzero(np.concatenate([[True], ~goes_on, [True]]))
        steps = state, action[rows], reward[rows], next_state, terminated[rows]
        return cls(states, actions, offsets, *steps, None if probability is None else probability[rows])

    def save(self, path: FileName) -> None:
        """Write to `path`, in any format that `read` takes. Episodes are numbered from 0."""
        write_table(self._frame(label_column), path)

    def to_frame(self) -> "pd.DataFrame":
        return self._frame(lambda kind, labels, numbers: _objects(labels)[numbers]).infer_objects()

    def _frame(self, labelled: Any) -> "pd.DataFrame":
        import pandas as pd

        truncated = np.zeros(len(self), dtype=bool)
        truncated[self.offsets[1:] - 1] = self.truncated
        columns = {
            "episode": np.repeat(np.arange(self.n_episodes), self.lengths),
            "state": labelled("state", self.states, self.state),
            "action": labelled("action", self.actions, self.action),
            "reward": self.reward,
            "next_state": labelled("state", self.states, self.next_state),
            "terminated": self.terminated,
            "truncated": truncated,
        }
        if self.probability is not None:
            columns["probability"] = self.probability
        if not all(isinstance(labels, range) for labels in (self.states, self.actions)):
            columns |= zip(INDICES, (self.state, self.action, self.next_state), strict=True)
        return pd.DataFrame(columns)

    def episodes(self) -> Iterator[list[tuple[Any, Any, float, Any, bool]]]:
        """Each episode as a list of (state, action, reward, next_state, terminated), with labels."""
        states, actions = _objects(self.states), _objects(self.actions)
        columns = states[self.state], actions[self.action], self.reward, states[self.next_state]
        for first, last in pairwise(self.offsets.tolist()):
            yield list(zip(*(c[first:last].tolist() for c in (*columns, self.terminated)), strict=True))

    def __len__(self) -> int:
        return len(self.reward)

    @property
    def n_episodes(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def truncated(self) -> np.ndarray:
        """By episode: whether it was cut short."""
        return ~self.terminated[self.offsets[1:] - 1]

    @cached_property
    def pair(self) -> np.ndarray:
        """By step: `state * len(actions) + action`."""
        return self.state * np.int64(len(self.actions)) + self.action

    @cached_property
    def counts(self) -> np.ndarray:
        """(S, A): how often each action was taken in each state."""
        counts = np.bincount(self.pair, minlength=len(self.states) * len(self.actions))
        counts.flags.writeable = False
        return counts.reshape(len(self.states), -1)

    @cached_property
    def domain(self) -> Domain:
        """The states and actions, as policies are read against them."""
        legal = None if self.mask is None or self.mask.all() else self.mask | (self.counts > 0)
        spaces, labels = self.spaces, (self.states, self.actions)
        named = spaces is None or labels != (spaces[0].labels(), spaces[1].labels())
        return Domain(*labels, legal, None, self.advised, spaces, named, observed=spaces is not None)

    def __repr__(self) -> str:
        episodes = f"{self.n_episodes:,} episodes ({self.truncated.sum():,} truncated)"
        labels = f"{len(self.states):,} states, {len(self.actions):,} actions"
        return f"<Log: {len(self):,} steps in {episodes}, {labels}>"


def check_size(n_states: int, n_actions: int) -> None:
    if n_states * n_actions > MAX_PAIRS:
        raise ValueError(
            f"{n_states:,} states by {n_actions:,} actions is past a log's limit of {MAX_PAIRS:,} pairs"
        )


def _objects(labels: Labels) -> np.ndarray:
    return np.fromiter(labels, dtype=object, count=len(labels))
