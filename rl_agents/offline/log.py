"""Episodes that have already happened."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from rl_agents.offline.datasets import minari_fields
from rl_agents.offline.reading import INDICES, check_size, log_fields, log_table
from rl_agents.policies.domain import Domain
from rl_agents.spaces import Numbering
from rl_envs import checks
from rl_envs.files.atomic import FileName
from rl_envs.files.headings import Headings
from rl_envs.files.tables import frame_table, label_column, read_table, write_table
from rl_envs.model.labels import UNKNOWN, Finder, Labels

if TYPE_CHECKING:
    import pandas as pd

Order = Iterable[Hashable] | None


@dataclass(frozen=True, eq=False, repr=False)
class Log:
    """Steps grouped into episodes. Make one with `read`, `from_frame`, `from_minari` or `collect`.

    - `states`, `actions`: the labels.
    - `offsets`: episode i is steps `offsets[i]` to `offsets[i + 1]`.
    - `state`, `action`, `next_state`: by step, numbers into the labels. Where a table does not say, the next
      state is "(end)" after a terminated step and "(unknown)" after an open one.
    - `reward`, `terminated`: by step. An episode whose last step is not terminated is truncated, not ended.
      In a log without rewards, each is NaN.
    - `probability`: by step, that with which the action was chosen, if it was logged.
    - `mask`: (S, A) legal actions, where an environment said which.
    - `spaces`: that environment's, to ask a policy's `predict`.
    - `advised`: (S, A) masks that it showed without enforcing them, as Taxi does.
    - `loose`: the steps are transitions from no known episodes, so the log does not show where those start.

    >>> import rl_agents as rl
    >>> rl.collect("KArmedBandit-v0", episodes=3, max_steps=2, seed=0).lengths.tolist()
    [2, 2, 2]
    """

    states: Labels
    actions: Labels
    offsets: np.ndarray
    state: np.ndarray
    action: np.ndarray
    reward: np.ndarray
    next_state: np.ndarray
    terminated: np.ndarray
    probability: np.ndarray | None = None
    mask: np.ndarray | None = None
    spaces: tuple[Numbering, Numbering] | None = None
    advised: np.ndarray | None = None
    loose: bool = False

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
        one_step: bool = False,
        time_format: str | None = None,
    ) -> "Log":
        """From a table with the columns state, action and reward. Labels are text.

        It may also have episode, time, next_state, terminated, truncated and probability. Without next_state,
        a row leads to its episode's next row. Without episode, the rows are loose transitions. Demonstrations
        for `inverse_rl` or `fit_policy` need no reward.

        - `path`: a CSV or TSV file, which may be compressed, a .parquet file or an .xlsx workbook.
        - `columns`: {our name: the table's heading}. A list of headings makes a tuple of their cells, and
          None says that the table has no such column.
        - `encoding`: that of a text file. The default is UTF-8.
        - `sheet`: the one to read, where several sheets of a workbook have these columns.
        - `states`, `actions`: the labels in their order. Otherwise a saved log keeps its own, numbers are
          sorted, and other labels come as they first appear.
        - `exact_labels`: labels such as "Dry" and "dry" differ, and are no typing mistake.
        - `one_step`: each row is a whole episode, as in a bandit's log. Rows with a probability and neither
          episode nor next_state are taken to be.
        - `time_format`: as for `strptime`, such as "%d/%m/%Y", where the dates leave it in doubt.

        >>> import pathlib, tempfile
        >>> import rl_agents as rl
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "log.csv")
        ...     _ = path.write_text("user,state,action,reward\\nu1,new,call,0\\nu1,warm,offer,8")
        ...     rl.Log.read(path, columns={"episode": "user"})
        <Log: 2 steps in 1 episodes (1 truncated), 3 states, 2 actions>
        """
        table = log_table(read_table, path, columns, encoding, sheet)
        one_step = checks.flag("one_step", one_step)
        return cls(**log_fields(table, states, actions, exact_labels, one_step, time_format))

    @classmethod
    def from_frame(
        cls,
        frame: "pd.DataFrame",
        *,
        columns: Headings = None,
        states: Order = None,
        actions: Order = None,
        one_step: bool = False,
        time_format: str | None = None,
    ) -> "Log":
        """From a DataFrame.

        - `frame`: has the columns that `read` takes. Its labels stay as they are.
        - `columns`, `states`, `actions`, `one_step`, `time_format`: as for `read`.

        >>> import pandas as pd
        >>> import rl_agents as rl
        >>> frame = pd.DataFrame({"state": "home", "action": ["red", "blue"], "reward": [1, 0]})
        >>> rl.Log.from_frame(frame, one_step=True).n_episodes
        2
        """
        table, one_step = log_table(frame_table, frame, columns), checks.flag("one_step", one_step)
        return cls(**log_fields(table, states, actions, True, one_step, time_format))

    @classmethod
    def from_minari(cls, dataset: Any) -> "Log":
        """From a Minari dataset with discrete spaces. An `action_mask` in its infos is kept.

        - `dataset`: the dataset, or the id of one on this machine.
        """
        return cls(**minari_fields(dataset))

    def save(self, path: FileName) -> None:
        """Write a table that `read` takes. Episodes are numbered from 0.

        - `path`: its suffix gives the format.
        """
        write_table(self._frame(label_column), path)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each step, which `from_frame` reads back."""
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
        if not self.has_rewards:
            del columns["reward"]
        if self.loose:
            del columns["episode"], columns["truncated"]
        return pd.DataFrame(columns)

    def episodes(self) -> Iterator[list[tuple[Any, Any, float, Any, bool]]]:
        """Each episode as a list of (state, action, reward, next_state, terminated), with labels."""
        check_log(self)
        states, actions = _objects(self.states), _objects(self.actions)
        columns = states[self.state], actions[self.action], self.reward, states[self.next_state]
        for first, last in pairwise(self.offsets.tolist()):
            yield list(zip(*(c[first:last].tolist() for c in (*columns, self.terminated)), strict=True))

    def __len__(self) -> int:
        return len(self.reward)

    @property
    def has_rewards(self) -> bool:
        return not np.isnan(self.reward[:1]).any()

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
    def times(self) -> np.ndarray:
        """By step: how many came before it in its episode."""
        return np.arange(len(self)) - np.repeat(self.offsets[:-1], self.lengths)

    @cached_property
    def unknown(self) -> int:
        """The number of the state "(unknown)", or -1 if no step is open."""
        return self.states.index(UNKNOWN) if isinstance(self.states, tuple) and UNKNOWN in self.states else -1

    def starts(self, given: Any = None) -> np.ndarray:
        """(S,): the share of episodes that start in each state.

        - `given`: a state or {state: probability}, to take instead.
        """
        if given is None:
            return np.bincount(self.state[self.offsets[:-1]], minlength=len(self.states)) / self.n_episodes
        start, finder = np.zeros(len(self.states)), Finder(self.states)
        for label, share in given.items() if isinstance(given, Mapping) else [(given, 1)]:
            if (state := finder.find(label)) is None or not self.counts[state].any():
                close = checks.suggestion(label, self.states) if state is None else ""
                raise ValueError(f"the log has no step from the start {label!r}{close}")
            start[state] += checks.number("a start probability", share, 0, 1)
        if abs(start.sum() - 1) > 1e-6:
            raise ValueError(f"the start's probabilities add up to {start.sum():.9g}, not 1")
        return start / start.sum()

    @cached_property
    def pair(self) -> np.ndarray:
        """By step: `state * len(actions) + action`."""
        pair = self.state * np.int64(len(self.actions))
        pair += self.action
        return pair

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
        steps = "loose transitions" if self.loose else f"steps in {episodes}"
        return f"<Log: {len(self):,} {steps}, {labels}>"


def check_log(log: Any, rewards: bool = True) -> None:
    if not isinstance(log, Log):
        raise TypeError(f"expected a Log, from Log.read, Log.from_frame or collect, not {type(log).__name__}")
    if rewards and not log.has_rewards:
        raise ValueError(
            "this needs rewards, and the log has no column 'reward'. inverse_rl and fit_policy do without"
        )


def _objects(labels: Labels) -> np.ndarray:
    return np.fromiter(labels, dtype=object, count=len(labels))
