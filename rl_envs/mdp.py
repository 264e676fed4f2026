"""The finite Markov decision process that environments sample and planners solve."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import gymnasium as gym
import numpy as np

from rl_envs import checks
from rl_envs.docstrings import explaining
from rl_envs.files.atomic import FileName
from rl_envs.model import arrays, constructors, search, toy_text, transitions
from rl_envs.model.dynamics import NO_MASKS, FunctionDynamics, ListDynamics, TableDynamics
from rl_envs.model.function import ModelFunction, NotStored
from rl_envs.model.labels import Labels, as_labels
from rl_envs.model.lookup import Description, NoModel, describe
from rl_envs.model.outcomes import Outcomes, mean_rewards, pairs_of, resting_states, rows_of, tabulate

SAMPLED_OUTCOMES = 1_000_000  # about the most that `sample` lists of a model that is not stored
_constructor = explaining("""
    - `options`: any of these keywords.
      - `gamma`: the discount that the problem is posed with.
      - `start`: a state, one probability per state, or a mapping from state to probability. The default is
        the first state or, for rows, the first row's state.
      - `costs`: the amounts given are costs, to be made small. The model pays minus the cost.
      - `terminal`: states that end the episode. They stay put and pay 0, whatever their own rows say.
      - `mask`: (S, A) booleans, true for legal actions.
      - `states`, `actions`: labels, in the order in which to number them.
      - `layout`: how pictures arrange the states: a Grid, Graph or Variables from `rl_envs.layouts`.
""")


@dataclass(frozen=True, eq=False, repr=False)
class MDP:
    """An immutable, validated, sparse model. Build one with a `from_...` method or with `load`.

    Those match a Series or a DataFrame by label, and take a bare array in the order of `states` and
    `actions`. Probabilities that miss 1 only by their rounding, such as three of 0.333, are rescaled.

    - `states`: the states' labels, in the order of their numbers.
    - `actions`: the actions' labels, likewise.
    - `storage`: what each action can lead to: the table `outcomes` or, unless `stored`, the `function`.
    - `start`: (S,) probabilities; NaN if the model came from an environment that does not say.
    - `mask`: (S, A) booleans, true for legal actions.
    - `gamma`: the discount that the problem is posed with, or None.
    - `layout`: how pictures arrange the states, or None.
    - `costs`: whether it was written in costs. It holds rewards, but tables and pictures show costs.

    >>> from rl_envs import MDP
    >>> mdp = MDP.from_transitions([("a", "go", "b", 1, 5), ("b", "go", "a", 1, 0)])
    >>> mdp
    <MDP: 2 states, 1 actions, 2 outcomes, gamma=None>
    """

    states: Labels
    actions: Labels
    storage: Outcomes | ModelFunction
    start: np.ndarray
    mask: np.ndarray
    gamma: float | None
    layout: Any
    costs: bool

    def __post_init__(self) -> None:
        if isinstance(self.mask, tuple):  # only its shape, from `__reduce__`
            object.__setattr__(self, "mask", np.broadcast_to(True, self.mask))
        for array in (*self.storage, self.start, self.mask):
            if isinstance(array, np.ndarray):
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
        costs: bool = False,
    ) -> Self:
        """From arrays that broadcast to one entry per outcome, with states and actions by number.

        This is the fastest way to build a large model, and every other constructor ends here.

        - `state`: the number of the state that the outcome leaves.
        - `action`: the number of the action taken.
        - `next_state`: the number of the state entered.
        - `probability`: the outcome's chance, given the state and the action.
        - `reward`: what it pays, or the mean of that.
        - `terminated`: whether it ends the episode.
        - `spread`: the standard deviation of a Gaussian reward.
        - `states`: a count, or the labels in their order.
        - `actions`: likewise.
        - `gamma`: the discount that the problem is posed with.
        - `start`: a state, one probability per state, or a mapping from state to probability. The default is
          the first state.
        - `terminal`: states that end the episode. They stay put and pay 0, whatever their own rows say.
        - `mask`: (S, A) booleans, true for legal actions.
        - `layout`: how pictures arrange the states: a Grid, Graph or Variables from `rl_envs.layouts`.
        - `costs`: the amounts in `reward` are costs, to be made small. The model pays minus the cost.

        >>> from rl_envs import MDP
        >>> MDP.from_outcomes(0, 0, [0, 1], 0.5, [0, 1], states=2, actions=1, terminal=[1])
        <MDP: 2 states, 1 actions, 3 outcomes, gamma=None>
        """
        states, actions = as_labels("state", states), as_labels("action", actions)
        constructors.table_shape(states, actions)
        gamma, costs = constructors.as_gamma(gamma), checks.flag("costs", costs)
        ends = constructors.as_terminal(terminal, states)
        mask = constructors.legal_actions(mask, ends, states, actions)
        columns = state, action, next_state, probability, reward, terminated, spread
        outcomes = constructors.as_rewards(tabulate(columns, states, actions, ends, mask), costs)
        start = constructors.as_start(start, states)
        return cls(states, actions, outcomes, start, mask, gamma, layout, costs)

    @classmethod
    @_constructor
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

        >>> from rl_envs import MDP
        >>> P = [[[1, 0], [0, 1]], [[0, 1], [1, 0]]]  # action 0 stays, and action 1 moves
        >>> MDP.from_arrays(P, [[0, 0], [1, 0]], gamma=0.9)
        <MDP: 2 states, 2 actions, 4 outcomes, gamma=0.9>
        """
        return cls.from_outcomes(**arrays.arguments(P, R, action_first, reward_on, options))

    @classmethod
    @_constructor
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

        >>> from rl_envs import MDP
        >>> rows = [("dry", "water", "wet", 1, -1), ("wet", "wait", "dry", 1, 2)]
        >>> MDP.from_transitions(rows).mask.tolist()
        [[True, False], [False, True]]
        """
        sort = checks.flag("sort", sort)
        if hasattr(rows, "iloc"):
            from rl_envs.files import model_tables

            return model_tables.from_frame(cls.from_outcomes, rows, columns, sort, options)
        if columns:
            raise TypeError("`columns` maps the headings of a DataFrame, and these rows have none")
        return cls.from_outcomes(**transitions.arguments(rows, sort, options))

    @classmethod
    @_constructor
    def from_function(
        cls,
        outcomes: Callable[[Any, Any], Iterable[Sequence[Any]]],
        start: Any,
        actions: int | Iterable[Hashable] | Callable[[Any], Iterable[Hashable]],
        *,
        variables: Mapping[str, int | Iterable[Hashable]] | None = None,
        stored: bool = True,
        sort: bool = True,
        max_states: int = 1_000_000,
        max_outcomes: int = 20_000_000,
        **options: Any,
    ) -> Self:
        """From the states that can be reached from `start`, or from every combination of some `variables`.

        - `outcomes`: a function of (state, action). It gives (probability, next_state, reward[, terminated[,
          spread]]) tuples, or none if the action is illegal there. A state that is in `terminal` is never
          asked about. Nor, without `variables`, is one that is entered by terminated outcomes only.
        - `start`: a state, or a mapping from state to probability.
        - `actions`: a count, the labels in their order, or a function that gives a state's legal actions.
        - `variables`: {name: its values in order, or their count}. A state is then a tuple with one value of
          each, and the last counts fastest. If all are numbers, a `numba.njit` generator is machine code.
        - `stored`: keep a table of the outcomes. Without one, planners and environments call the generator,
          which is compiled and must give the same each time. That needs `variables`, and only memory limits
          their size.
        - `sort`: number the states, and the actions that a function gives, from least to greatest if all are
          numbers. Otherwise they are numbered as they are found.
        - `max_states`: more states than this in a stored model are an error.
        - `max_outcomes`: the same for outcomes.

        >>> from rl_envs import MDP
        >>> def outcomes(stock, order):
        ...     yield 0.5, min(stock + order, 2), -order
        ...     yield 0.5, max(stock + order - 1, 0), 3 * (stock + order > 0) - order
        >>> MDP.from_function(outcomes, start=0, actions=2).states
        (0, 1, 2)
        >>> def wear(state, renew):
        ...     age, faults = (0, 0) if renew else state
        ...     yield 0.7, (min(age + 1, 9), faults), 20 * renew + faults
        ...     yield 0.3, (min(age + 1, 9), min(faults + 1, 4)), 20 * renew + faults + 5
        >>> MDP.from_function(wear, (0, 0), 2, variables={"age": range(10), "faults": range(5)}, costs=True)
        <MDP: 50 states, 2 actions, 200 outcomes, gamma=None, costs>
        """
        stored, sort = checks.flag("stored", stored), checks.flag("sort", sort)
        limits = checks.integer("max_states", max_states, 1), checks.integer("max_outcomes", max_outcomes, 1)
        if variables is not None:
            from rl_envs.model.enumeration import build

            return cls(*build(outcomes, start, actions, variables, stored, sort, *limits, **options))
        if not stored:
            raise ValueError("stored=False needs `variables`, which number the states without a table")
        return cls.from_outcomes(**search.Search(*limits).run(outcomes, start, actions, sort, options))

    @classmethod
    @_constructor
    def from_env(cls, env: gym.Env[Any, Any] | Mapping[int, Any] | list[Any], **options: Any) -> "MDP":
        """The model that describes `env`: its `mdp`, or its toy-text `P[s][a]` lists. P alone serves too.

        Under a wrapper or in a subclass that may change the dynamics there is none, unless that class has
        its own `P` or `mdp`. If the environment has no `initial_state_distrib`, the start is unknown.

        - `env`: a Gymnasium environment, or a toy-text P.

        >>> from rl_envs import MDP
        >>> import gymnasium as gym
        >>> MDP.from_env(gym.make("FrozenLake-v1"), gamma=0.95).n_states
        16
        """
        if isinstance(env, (Mapping, list)):
            if isinstance(own := getattr(env, "_mdp", None), MDP):  # our own view of P
                return own.replace(**options)
            return cls.from_outcomes(**toy_text.outcomes(env) | options)
        if (found := describe(env)).doubt:
            raise NoModel(found.doubt)
        return cls.claimed(found, **options)

    @classmethod
    def claimed(cls, found: Description, **options: Any) -> "MDP":
        """The model that an environment has, whether or not it describes that environment.

        - `found`: what `rl_envs.model.lookup.describe` says of the environment.
        - `options`: the keywords of `from_env`.

        >>> from rl_envs import MDP
        >>> import gymnasium as gym
        >>> from rl_envs.model.lookup import describe
        >>> MDP.claimed(describe(gym.wrappers.ClipReward(gym.make("FrozenLake-v1"), 0, 0.5))).n_states
        16
        """
        if found.layer is None:
            raise NoModel(found.doubt)
        if isinstance(own := found.model, MDP):
            return own.replace(**options)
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
          A table has the columns state, action, next_state, probability and either reward or cost, and
          optionally terminated, reward_spread, start_probability and gamma. Its labels are text.
        - `columns`: {our name: the table's heading}. A list of headings makes a tuple of their cells, and
          None says that the table has no such column.
        - `encoding`: that of a text file. The default is UTF-8.
        - `sheet`: the one to read, where several sheets of a workbook have these columns.
        - `exact_labels`: labels such as "Dry" and "dry" differ, and are no typing mistake.
        - `sort`: as for `from_transitions`. A model that `save` wrote keeps its order.
        - `options`: the keywords of `from_transitions` or, for a map, the arguments of GridWorld-v0. They win
          over what the file says.

        >>> from rl_envs import MDP
        >>> mdp = MDP.from_transitions([("a", "go", "b", 1, 5), ("b", "go", "a", 1, 0)])
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     mdp.save(f"{folder}/model.csv")
        ...     MDP.load(f"{folder}/model.csv").states
        ('a', 'b')
        """
        from rl_envs.files import model_archives, model_maps, model_tables
        from rl_envs.files.tables import FORMATS, is_table

        build, sort = MDP.from_outcomes, checks.flag("sort", sort)
        if is_table(path):
            return model_tables.read(build, path, columns, encoding, sheet, exact_labels, sort, options)
        if (suffix := Path(path).suffix.lower()) not in (".npz", ".txt"):
            raise ValueError(
                f"cannot load {path}: a model is a table ({FORMATS}), a .txt map or an .npz file"
            )
        if columns or sheet is not None:
            raise ValueError(f"{path} is not a table ({FORMATS}), so it has no columns or sheets")
        if suffix == ".txt":
            return model_maps.read(build, path, encoding, options)
        return model_archives.read(build, path).replace(**options)

    def save(self, path: FileName) -> None:
        """Write the model to a file that `load` takes.

        - `path`: an .npz file keeps everything. A table (see `load`) has text labels and no layout.

        >>> from rl_envs import MDP
        >>> mdp = MDP.from_transitions([("a", "go", "b", 1, 5), ("b", "go", "a", 1, 0)])
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     mdp.save(f"{folder}/model.csv")
        ...     MDP.load(f"{folder}/model.csv").states
        ('a', 'b')
        """
        from rl_envs.files import model_archives, model_tables
        from rl_envs.files.tables import FORMATS, is_table

        if not self.stored:
            raise NotStored("saving a model")
        parts = self.states, self.actions, self.outcomes, self.known_start()
        if is_table(path):
            model_tables.write(path, *parts, self.gamma, self.costs)
        elif Path(path).suffix.lower() == ".npz":
            model_archives.write(path, *parts, self.mask, self.gamma, self.layout, self.costs)
        else:
            raise ValueError(f"cannot save {path}: the name must end in .npz, {FORMATS}")

    @_constructor
    def replace(self, **options: Any) -> "MDP":
        """The same outcomes under another `gamma`, `start`, `terminal`, `mask` or labels.

        Changing `costs` reads the same amounts the other way. A model that is not stored can change only its
        `gamma`, `start`, `terminal` and `layout`.

        >>> from rl_envs import MDP
        >>> mdp = MDP.from_transitions([("a", "go", "b", 1, 5), ("b", "go", "a", 1, 0)])
        >>> mdp.replace(start="b").start.tolist()
        [0.0, 1.0]
        """
        if not options:
            return self
        if not self.stored:
            from rl_envs.model import unstored

            return replace(self, **unstored.changes(self.function, self.states, options))
        names = "states", "actions", "gamma", "start", "mask", "layout", "costs"
        kept = {name: getattr(self, name) for name in names}
        if "start" not in options:
            self.known_start()
        _, probability, next_state, reward, terminated, spread = self.outcomes
        reward = 0.0 - reward if self.costs else reward
        state, action = np.divmod(self.outcome_pairs(), self.n_actions)
        columns = state, action, next_state, probability, reward, terminated, spread if len(spread) else 0.0
        return MDP.from_outcomes(*columns, **kept | options)

    def to_arrays(self, sparse: bool = False, action_first: bool = False) -> tuple[Any, np.ndarray]:
        """P in a form that `from_arrays` takes, and the (S, A) mean rewards, for other solvers.

        QuantEcon takes the default form or the sparse one, and MDPtoolbox either form with `action_first`.
        A masked action acts as the state's first legal one. Arrays cannot say "terminated": where an episode
        ends in a state that is not terminal, as in Taxi, it goes to one extra last state that stays put and
        pays 0. So the first `n_states` values of any solver are the model's own.

        - `sparse`: give P as a SciPy matrix of shape (S * A, S), and not as an (S, A, S) array.
        - `action_first`: give P as (A, S, S) or, if sparse, as a list of A matrices.

        >>> from rl_envs import MDP
        >>> mdp = MDP.from_transitions([("a", "go", "b", 1, 5), ("b", "go", "a", 1, 0)])
        >>> P, R = mdp.to_arrays()
        >>> P.shape, R.tolist()
        ((2, 1, 2), [[5.0], [0.0]])
        """
        from rl_envs.model.export import to_arrays

        if not self.stored:
            raise NotStored("to_arrays")
        form = checks.flag("sparse", sparse), checks.flag("action_first", action_first)
        return to_arrays(self.outcomes, self.terminal, self.acting_pairs(), self.mean_rewards, *form)

    @property
    def stored(self) -> bool:
        """Whether the model keeps a table of its outcomes. If not, it has a `function`."""
        return isinstance(self.storage, Outcomes)

    @property
    def outcomes(self) -> Outcomes:
        """What each action can lead to, in compressed sparse rows. Only a stored model has them."""
        if not isinstance(self.storage, Outcomes):
            raise NotStored
        return self.storage

    @property
    def function(self) -> ModelFunction:
        """What compiled code calls for the outcomes of a model that is not stored."""
        if isinstance(self.storage, Outcomes):
            raise ValueError("a stored model has a table of `outcomes`, and no function")
        return self.storage

    @property
    def n_outcomes(self) -> int:
        """The number of outcomes of all states and actions."""
        return len(self.outcomes.probability) if self.stored else self.function.n_outcomes

    @property
    def n_states(self) -> int:
        """S, the number of states."""
        return self.mask.shape[0]

    @property
    def n_actions(self) -> int:
        """A, the number of actions."""
        return self.mask.shape[1]

    @cached_property
    def masked(self) -> bool:
        """Whether any action is illegal anywhere."""
        if not self.stored:
            return len(self.function.mask) > 0
        return bool(np.count_nonzero(self.mask) < self.mask.size)

    @cached_property
    def terminal(self) -> np.ndarray:
        """(S,) booleans: the states where every outcome stays put, pays 0 and is terminated."""
        return resting_states(self.outcomes, self.n_actions) if self.stored else self.function.terminal

    @cached_property
    def largest_reward(self) -> float:
        """The greatest magnitude of any outcome's mean reward."""
        return float(np.abs(self.outcomes.reward).max()) if self.stored else self.function.largest_reward

    @cached_property
    def mean_rewards(self) -> np.ndarray:
        """(S, A): the expected reward of one step. A masked action pays what it acts as."""
        if self.stored:
            means = mean_rewards(self.outcomes)
        else:
            from rl_envs.model import unstored

            means = unstored.mean_rewards(self.function)
        means = means[self.acting_pairs()] if self.masked else means.reshape(self.mask.shape)
        means.flags.writeable = False
        return means

    @cached_property
    def dynamics(self) -> Any:
        """The model laid out for sampling in compiled code: a `TableDynamics` or a `FunctionDynamics`."""
        if not self.stored:
            return FunctionDynamics.of_model(self.function, self.start)
        masks = self.mask if self.masked else NO_MASKS
        return TableDynamics.of_model(self.outcomes, self.acting_pairs(), self.known_start(), masks)

    @cached_property
    def python_dynamics(self) -> ListDynamics:
        """The same for plain Python."""
        if isinstance(self.dynamics, TableDynamics):
            return ListDynamics(self.dynamics)
        from rl_envs.model.unstored import PinnedDynamics

        return PinnedDynamics(self.dynamics)

    def outcomes_of(self, pairs: Any) -> Outcomes:
        """A table with a row for each of some pairs, whether or not the model is stored.

        - `pairs`: each is `state * n_actions + action`. A masked one has no outcomes.

        >>> from rl_envs import MDP
        >>> mdp = MDP.from_transitions([("a", "go", "b", 1, 5), ("b", "go", "a", 1, 0)])
        >>> mdp.outcomes_of([1, 0]).reward.tolist()
        [0.0, 5.0]
        """
        pairs = np.array(pairs, np.int64).ravel()
        if ((pairs < 0) | (pairs >= self.mask.size)).any():
            raise IndexError(f"pairs must be from 0 to {self.mask.size - 1:,}")
        if self.stored:
            return rows_of(self.outcomes, pairs)
        from rl_envs.model.unstored import outcomes_of

        return outcomes_of(self.function, pairs)

    def sample(self) -> tuple[np.ndarray, ...]:
        """Arrays by which to recognise the model: its outcomes, start and mask.

        Of a large model that is not stored they cover only some evenly spaced states.

        >>> from rl_envs import MDP
        >>> mdp = MDP.from_transitions([("a", "go", "b", 1, 5), ("b", "go", "a", 1, 0)])
        >>> len(mdp.sample())
        8
        """
        if self.stored:
            return *self.outcomes, self.known_start(), self.mask
        states = np.arange(0, self.n_states, 1 + self.mask.size * self.function.widest // SAMPLED_OUTCOMES)
        pairs = states[:, None] * self.n_actions + np.arange(self.n_actions)
        return *self.outcomes_of(pairs), self.start[states], self.mask[states]

    def known_start(self) -> np.ndarray:
        """`start`, for what cannot do without it.

        >>> from rl_envs import MDP
        >>> mdp = MDP.from_transitions([("a", "go", "b", 1, 5), ("b", "rest", "a", 1, 0)])
        >>> mdp.known_start().tolist()
        [1.0, 0.0]
        """
        if np.isnan(self.start[0]):
            raise NoModel(
                "this needs to know where episodes start, and the environment does not say: give it an "
                "`initial_state_distrib`, or use MDP.from_env(env, start=...)"
            )
        return self.start

    def moves(self, taken: np.ndarray, to_the_end: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """From which states to which an episode can go on, as two arrays of state numbers.

        - `taken`: (S, A), above 0 for the actions that may be taken.
        - `to_the_end`: count the moves that end an episode too.

        >>> from rl_envs import MDP
        >>> mdp = MDP.from_transitions([("a", "go", "b", 1, 5), ("b", "go", "a", 1, 0)])
        >>> [states.tolist() for states in mdp.moves(mdp.mask)]
        [[0, 1], [1, 0]]
        """
        if not self.stored:
            from rl_envs.model import unstored

            return unstored.moves(self.function, taken, to_the_end)
        pairs = self.outcome_pairs()
        used = (taken.ravel()[pairs] > 0) & (to_the_end | ~self.outcomes.terminated)
        return pairs[used] // self.n_actions, self.outcomes.next_state[used]

    def outcome_pairs(self) -> np.ndarray:
        """For each outcome, its `state * n_actions + action`.

        >>> from rl_envs import MDP
        >>> mdp = MDP.from_transitions([("a", "go", "b", 1, 5), ("b", "rest", "a", 1, 0)])
        >>> mdp.outcome_pairs().tolist()
        [0, 3]
        """
        return pairs_of(self.outcomes)

    def acting_pairs(self, states: int | slice = slice(None)) -> np.ndarray:
        """(S, A): the pair whose outcomes apply. A masked action acts as the state's first legal one.

        - `states`: the row or rows to give, if not all.

        >>> from rl_envs import MDP
        >>> mdp = MDP.from_transitions([("a", "go", "b", 1, 5), ("b", "rest", "a", 1, 0)])
        >>> mdp.acting_pairs().tolist()
        [[0, 0], [3, 3]]
        """
        mask, rows = self.mask[states], range(0, self.mask.size, self.n_actions)[states]
        firsts = np.arange(rows.start, rows.stop, rows.step)[:, None] if isinstance(rows, range) else rows
        return firsts + np.where(mask, np.arange(self.n_actions), mask.argmax(axis=-1, keepdims=True))

    def __repr__(self) -> str:
        sizes = f"{self.n_states:,} states, {self.n_actions:,} actions, {self.n_outcomes:,} outcomes"
        form = ", costs" * self.costs + ", not stored" * (not self.stored)
        return f"<MDP: {sizes}, gamma={self.gamma}{form}>"

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # immutable, and Gymnasium copies an environment's arguments freely

    def __reduce__(self) -> tuple[Any, ...]:
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        if not (self.stored or self.masked):  # pickling would spell out the mask
            parts["mask"] = self.mask.shape
        return type(self), tuple(parts.values())
