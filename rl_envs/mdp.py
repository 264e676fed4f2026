"""The finite Markov decision process that environments sample and planners solve."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import gymnasium as gym
import numpy as np

from rl_envs import checks
from rl_envs.files.atomic import FileName
from rl_envs.model import aligning, constructors, search, toy_text
from rl_envs.model.labels import Labels, as_labels, find
from rl_envs.model.lookup import Description, NoModel, describe
from rl_envs.model.outcomes import Outcomes, tabulate
from rl_envs.model.rounding import TOLERANCE, add_up
from rl_envs.model.dynamics import NO_MASKS, ListDynamics, TableDynamics


@dataclass(frozen=True, eq=False, repr=False)
class MDP:
    """An immutable, validated, sparse model. Build one with a `from_...` method.

    All of those take these keywords:

    - `gamma`: the discount that the problem is posed with.
    - `start`: a state, one probability per state, or a mapping from state to probability. The default
      is the first state or, for rows, the first row's state.
    - `terminal`: states that end the episode. They stay put and pay 0, whatever their own rows say.
    - `mask`: (S, A) booleans, true for legal actions.
    - `states`, `actions`: labels, in the order in which to number them.

    A bare array follows the order of `mdp.states` and `mdp.actions`; a Series or a DataFrame is matched by
    label. Probabilities that miss 1 only by their rounding, such as three of 0.333, are rescaled.
    """

    states: Labels
    actions: Labels
    outcomes: Outcomes
    start: np.ndarray  # NaN if the model came from an environment that does not say
    mask: np.ndarray
    gamma: float | None
    layout: Any  # how pictures arrange the states, or None

    def __post_init__(self) -> None:
        for array in (*self.outcomes, self.start, self.mask):
            array.flags.writeable = False

    @classmethod
    def from_outcomes(
        cls,
        state: Any,
        action: Any,
        next_state: Any,
        probability: Any,
        reward: Any,
        terminated: Any = False,
        spread: Any = 0.0,
        *,
        states: int | Iterable[Hashable],
        actions: int | Iterable[Hashable],
        gamma: float | None = None,
        start: Any = None,
        terminal: Iterable[Any] = (),
        mask: Any = None,
        layout: Any = None,
    ) -> Self:
        """From arrays that broadcast to one entry per outcome, with states and actions by number.

        `spread` is the standard deviation of a Gaussian reward. This is the fastest way to build a large
        model, and every other constructor ends here.
        """
        states, actions = as_labels("state", states), as_labels("action", actions)
        constructors.table_shape(states, actions)
        gamma = None if gamma is None else checks.number("gamma", gamma, 0, 1)
        ends = constructors.as_terminal(terminal, states)
        mask = _mask(mask, ends, states, actions)
        columns = state, action, next_state, probability, reward, terminated, spread
        outcomes = tabulate(columns, states, actions, ends, mask)
        return cls(states, actions, outcomes, _start(start, states), mask, gamma, layout)

    @classmethod
    def from_arrays(
        cls, P: Any, R: Any, *, action_first: bool = False, reward_on: str | None = None, **options: Any
    ) -> Self:
        """From the textbook's arrays. DataFrames, Series and mappings supply labels and are matched by them.

        - `P`: (S, A, S), or (S * A, S), which may be SciPy sparse or a DataFrame indexed by (state, action).
        - `R`: (S,), (S, A), or shaped like P.
        - `action_first`: P is (A, S, S), such as a list of A sparse matrices or a mapping from action to
          DataFrame. Where S equals A, a forgotten `action_first` cannot be noticed.
        - `reward_on`: whether an (S,) reward is paid on "entry" to its state or on "leaving" it. The default
          is leaving, but you must choose if that would lose a reward which only terminal states have.
        """
        return cls.from_outcomes(**constructors.arrays(P, R, action_first, reward_on, options))

    @classmethod
    def from_transitions(
        cls,
        rows: Iterable[Sequence[Any]],
        *,
        columns: Mapping[str, Any] | None = None,
        sort: bool = True,
        **options: Any,
    ) -> Self:
        """From rows of (state, action, next_state, probability, reward[, terminated[, spread]]).

        - `rows`: those, or a DataFrame with the columns that `load` takes. A pair with no rows is masked. A
          state with no rows must be in `terminal`, or be entered by terminated rows only.
        - `columns`: {our name: the DataFrame's heading}, as for `load`.
        - `sort`: number the states, and the actions, from least to greatest if all are numbers. Otherwise
          they are numbered as they first appear in the state and action columns.
        """
        sort = checks.flag("sort", sort)
        if hasattr(rows, "iloc"):
            from rl_envs.files import models

            return models.from_frame(cls, rows, columns, sort, options)
        if columns:
            raise TypeError("`columns` maps the headings of a DataFrame, and these rows have none")
        return cls.from_outcomes(**constructors.transitions(rows, sort, options))

    @classmethod
    def from_function(
        cls,
        outcomes: Callable[[Any, Any], Iterable[Sequence[Any]]],
        start: Any,
        actions: int | Iterable[Hashable] | Callable[[Any], Iterable[Hashable]],
        *,
        sort: bool = True,
        max_states: int = 1_000_000,
        max_outcomes: int = 20_000_000,
        **options: Any,
    ) -> Self:
        """From the states that can be reached from `start`.

        - `outcomes(state, action)` gives (probability, next_state, reward[, terminated[, spread]]) tuples, or
          none if the action is illegal there. A state that is in `terminal`, or is entered by terminated
          outcomes only, is never asked about.
        - `start`: a state, or a mapping from state to probability.
        - `actions`: a count, the labels in their order, or a function that gives a state's legal actions.
        - `sort`: number the states, and the actions that a function gives, from least to greatest if all are
          numbers. Otherwise they are numbered as they are found.
        - `max_states`, `max_outcomes`: passing either is an error.
        """
        finder = search.Search(max_states, max_outcomes)
        return cls.from_outcomes(**finder.run(outcomes, start, actions, checks.flag("sort", sort), options))

    @classmethod
    def from_env(cls, env: gym.Env[Any, Any] | Mapping[int, Any] | list[Any], **options: Any) -> "MDP":
        """The model that describes `env`: its `mdp`, or its toy-text `P[s][a]` lists. P alone serves too.

        Under a wrapper or in a subclass that may change the dynamics there is none, unless that class has
        its own `P` or `mdp`. If the environment has no `initial_state_distrib`, the start is unknown.
        """
        if isinstance(env, (Mapping, list)):
            if isinstance(own := getattr(env, "_mdp", None), MDP):  # our own view of P
                return own.replace(**options) if options else own
            return cls.from_outcomes(**toy_text.outcomes(env) | options)
        if (found := describe(env)).doubt:
            raise NoModel(found.doubt)
        return cls.claimed(found, **options)

    @classmethod
    def claimed(cls, found: Description, **options: Any) -> "MDP":
        """The model that `lookup.describe` has `found`, whether or not it can be believed."""
        if found.layer is None:
            raise NoModel(found.doubt)
        if isinstance(own := found.model, MDP):
            return own.replace(**options) if options else own
        start = options.pop("start", toy_text.start(found.layer))
        mdp = cls.from_outcomes(**toy_text.outcomes(found.model, found.layer) | options, start=start)
        return replace(mdp, start=np.full(mdp.n_states, np.nan)) if start is None else mdp

    @staticmethod
    def load(
        path: FileName,
        *,
        columns: Mapping[str, Any] | None = None,
        encoding: str | None = None,
        sheet: str | None = None,
        exact_labels: bool = False,
        sort: bool = True,
        **options: Any,
    ) -> "MDP":
        """From a table, a grid map or an .npz file that `save` wrote.

        - `path`: a table (.csv, .tsv, either compressed, .parquet or .xlsx), a map (.txt) or an .npz file.
          A table has the columns state, action, next_state, probability and reward, and optionally
          terminated, reward_spread, start_probability and gamma. Its labels are text.
        - `columns`: {our name: the table's heading}. A list of headings makes a tuple of their cells, and
          None says that the table has no such column.
        - `encoding`: that of a text file. The default is UTF-8.
        - `sheet`: the one to read, where several sheets of a workbook have these columns.
        - `exact_labels`: labels such as "Dry" and "dry" differ, and are no typing mistake.
        - `sort`: as for `from_transitions`. A model that `save` wrote keeps its order.
        - `options`: the keywords of every constructor or, for a map, the arguments of GridWorld-v0. They win
          over what the file says.
        """
        from rl_envs.files import models

        return models.load(path, columns, encoding, sheet, exact_labels, checks.flag("sort", sort), options)

    def save(self, path: FileName) -> None:
        """Write to `path`: .npz keeps everything, and a table (see `load`) has text labels and no layout."""
        from rl_envs.files import models

        self.known_start()
        models.save(self, path)

    def replace(self, **options: Any) -> "MDP":
        """The same outcomes under another `gamma`, `start`, `terminal`, `mask` or labels."""
        names = "states", "actions", "gamma", "start", "mask", "layout"
        kept = {name: getattr(self, name) for name in names}
        if "start" not in options:
            self.known_start()
        _, probability, next_state, reward, terminated, spread = self.outcomes
        state, action = np.divmod(self.outcome_pairs(), self.n_actions)
        columns = state, action, next_state, probability, reward, terminated, spread if len(spread) else 0.0
        return MDP.from_outcomes(*columns, **kept | options)

    def to_arrays(self, sparse: bool = False, action_first: bool = False) -> tuple[Any, np.ndarray]:
        """P in a form that `from_arrays` takes, and the (S, A) mean rewards, for other solvers.

        QuantEcon takes the default form or the sparse one, and MDPtoolbox either form with `action_first`.
        A masked action acts as the state's first legal one. Arrays cannot say "terminated": where an episode
        ends in a state that is not terminal, as in Taxi, it goes to one extra last state that stays put and
        pays 0. So the first `n_states` values of any solver are the model's own.
        """
        from rl_envs.model.export import to_arrays

        return to_arrays(self, checks.flag("sparse", sparse), checks.flag("action_first", action_first))

    @property
    def n_states(self) -> int:
        return self.mask.shape[0]

    @property
    def n_actions(self) -> int:
        return self.mask.shape[1]

    @cached_property
    def masked(self) -> bool:
        """Whether any action is illegal anywhere."""
        return not self.mask.all()

    @cached_property
    def terminal(self) -> np.ndarray:
        """(S,) booleans: the states where every outcome stays put, pays 0 and is terminated."""
        table, bounds = self.outcomes, self.outcomes.offsets[:: self.n_actions]
        # Every result asks, so only the few states whose first outcome is terminated are looked into.
        terminal = table.terminated[bounds[:-1]]
        states = np.flatnonzero(terminal)
        counts = bounds[states + 1] - bounds[states]
        state = np.repeat(states, counts)
        outcome = np.arange(len(state)) + np.repeat(bounds[states + 1] - counts.cumsum(), counts)
        resting = table.terminated[outcome] & (table.next_state[outcome] == state)
        resting &= table.reward[outcome] == 0
        if len(table.spread):
            resting &= table.spread[outcome] == 0
        terminal[state[~resting]] = False
        terminal.flags.writeable = False
        return terminal

    @cached_property
    def mean_rewards(self) -> np.ndarray:
        """(S, A): the expected reward of one step. A masked action pays what it acts as."""
        paid = self.outcomes.probability * self.outcomes.reward
        means = np.bincount(self.outcome_pairs(), paid, self.mask.size)[self.acting_pairs()]
        means.flags.writeable = False
        return means

    @cached_property
    def dynamics(self) -> TableDynamics:
        """The model laid out for sampling in compiled code."""
        masks = self.mask if self.masked else NO_MASKS
        return TableDynamics.of_model(self.outcomes, self.acting_pairs(), self.known_start(), masks)

    @cached_property
    def python_dynamics(self) -> ListDynamics:
        """The same for plain Python."""
        return ListDynamics(self.dynamics)

    def known_start(self) -> np.ndarray:
        """`start`, for what cannot do without it."""
        if np.isnan(self.start[0]):
            raise NoModel(
                "this needs to know where episodes start, and the environment does not say: give it an "
                "`initial_state_distrib`, or use MDP.from_env(env, start=...)"
            )
        return self.start

    def moves(self, taken: np.ndarray, to_the_end: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """From which states to which an episode can go on, by the actions that (S, A) `taken` marks.

        With `to_the_end`, the moves that end an episode count too.
        """
        pairs = self.outcome_pairs()
        used = (taken.ravel()[pairs] > 0) & (to_the_end | ~self.outcomes.terminated)
        return pairs[used] // self.n_actions, self.outcomes.next_state[used]

    def outcome_pairs(self) -> np.ndarray:
        """For each outcome, its `state * n_actions + action`."""
        return np.repeat(np.arange(self.mask.size), np.diff(self.outcomes.offsets))

    def acting_pairs(self) -> np.ndarray:
        """(S, A): the pair whose outcomes apply. A masked action acts as the state's first legal one."""
        pairs = np.arange(self.mask.size).reshape(self.mask.shape)
        return np.where(self.mask, pairs, (pairs[:, 0] + self.mask.argmax(axis=1))[:, None])

    def __repr__(self) -> str:
        sizes = (
            f"{self.n_states:,} states, {self.n_actions:,} actions, {self.outcomes.offsets[-1]:,} outcomes"
        )
        return f"<MDP: {sizes}, gamma={self.gamma}>"

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # immutable, and Gymnasium copies an environment's arguments freely

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))


def _mask(given: Any, terminal: np.ndarray, states: Labels, actions: Labels) -> np.ndarray:
    if given is None:
        return np.ones((len(states), len(actions)), dtype=bool)
    mask = constructors.as_mask(given, states, actions)
    stuck = ~mask.any(axis=1)
    if (stuck & ~terminal).any():
        state = states[int((stuck & ~terminal).argmax())]
        raise ValueError(f"state {state!r} has no legal action: allow one, or list it in `terminal`")
    mask[stuck] = True
    return mask


def _start(given: Any, states: Labels) -> np.ndarray:
    start = np.zeros(len(states))
    if hasattr(given, "iloc") and given.ndim == 1:
        given = aligning.aligned("start", given, ["state"], {"state": states}, missing=0)
    if given is None:
        start[0] = 1
    elif isinstance(given, Mapping):
        shares = [checks.number("a start probability", share) for share in given.values()]
        np.add.at(start, constructors.positions(given, states), shares)
    elif _is_distribution(given, states):
        start = np.array(given, dtype=float)
        if start.shape != (len(states),):
            raise ValueError(f"start must be a state or {len(states)} probabilities, not shape {start.shape}")
    else:
        start[find("state", states, given)] = 1
    total = start.sum()
    if not (
        (start >= 0).all() and (abs(total - 1) <= TOLERANCE or add_up(start, np.zeros(len(start), int))[0])
    ):
        raise ValueError(f"start must be probabilities that add up to 1, not {np.array2string(start)}")
    return start if abs(total - 1) <= len(start) * np.finfo(float).eps else start / total


def _is_distribution(given: Any, states: Labels) -> bool:
    if isinstance(given, tuple):  # a label, if labels are tuples
        return not constructors.tuples(states)
    return np.ndim(given) > 0
