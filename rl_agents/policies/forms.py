"""The forms that a policy may take, each turned into a `Source`."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from rl_agents.policies.domain import Domain, by_number, is_flag, whole
from rl_agents.policies.files import is_policy_table, read_policy
from rl_agents.policies.functions import answers
from rl_agents.policies.labelled import Labelled, Source
from rl_agents.policies.sb3 import predicting
from rl_agents.policies.variables import by_variables
from rl_envs import checks
from rl_envs.model.labels import Finder
from rl_envs.model.rounding import TOLERANCE


class ActionWeights(NamedTuple):
    """An (S, A) policy whose weights are shared anew among whichever actions turn out to be legal."""

    table: np.ndarray


class LabelledArray(np.ndarray):
    """An (S, A) policy that is matched by label. Any array that is computed from it is bare."""

    domain: Domain | None = None

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else np.asarray(array)


class SupportsPredict(Protocol):
    """An agent with Stable-Baselines3's `predict`."""

    def predict(self, *args: Any, **kwargs: Any) -> tuple[Any, Any]: ...


class SupportsArray(Protocol):
    """A NumPy array, a Series or a DataFrame."""

    def __array__(self) -> np.ndarray: ...


PolicyLike = (
    str  # "uniform"
    | SupportsArray  # actions or probabilities
    | Sequence[Any]  # the same as lists, or a mapping for each step
    | Mapping[Any, Any]  # from state to an action, or to {action: probability}
    | Callable[[Any], Any]  # likewise
    | Labelled  # a result or a learner
    | SupportsPredict
)


def source_of(policy: PolicyLike, domain: Domain, deterministic: bool, horizon: int | None) -> Source:
    """What has no labels of its own is taken to be about `domain`."""
    if isinstance(policy, str) and policy == "uniform":
        return Source(domain, partial(_uniform, len(domain.actions)), adapts=True)
    if isinstance(policy, ActionWeights):
        return Source(domain, partial(_shared, policy.table), adapts=True)
    if isinstance(policy, Labelled):
        return policy._source(deterministic)
    if isinstance(policy, LabelledArray) and policy.domain is not None:
        return Source.fixed(policy.domain, _checked_array(policy, policy.domain, None))
    if hasattr(policy, "iloc"):
        policy = _from_pandas(policy)
    policy = by_variables(policy, domain)
    if isinstance(policy, Mapping):
        return _from_mapping(policy, domain)
    if isinstance(policy, list) and policy and all(isinstance(step, Mapping) for step in policy):
        return _from_mappings(policy, domain)
    if hasattr(policy, "predict"):
        return predicting(policy, domain, deterministic)
    if callable(policy):
        return _tabulated(domain.states, answers(policy, domain).items(), domain)
    return Source.fixed(domain._replace(terminal=None), _checked_array(policy, domain, horizon))


def is_bare(policy: Any) -> bool:
    """Whether the policy is an array with no labels."""
    if isinstance(policy, LabelledArray):
        return policy.domain is None
    if isinstance(policy, list):
        return not isinstance(policy[0], Mapping)
    return isinstance(policy, (np.ndarray, tuple)) and not isinstance(policy, ActionWeights)


def _uniform(n_actions: int, rows: np.ndarray, masks: np.ndarray | None) -> np.ndarray:
    shape = len(rows), n_actions
    return np.full(shape, 1 / n_actions) if masks is None else _shared(np.ones(shape), slice(None), masks)


def _shared(weights: np.ndarray, rows: np.ndarray | slice, masks: np.ndarray | None) -> np.ndarray:
    table = weights[rows]
    if masks is not None:
        stuck = table.any(axis=1) & ~(table * masks).any(axis=1)
        table *= masks
        table[stuck, masks[stuck].argmax(axis=1)] = 1
    totals = table.sum(axis=1, keepdims=True)
    return table / np.where(totals > 0, totals, 1)


def _from_pandas(policy: Any) -> Any:
    """A Series of actions by state, a table as in a policy file, or states by actions of probabilities."""
    if policy.ndim == 2 and is_policy_table(policy):
        return read_policy(policy)
    if not policy.index.is_unique:
        raise ValueError(f"the policy names the state {policy.index[policy.index.duplicated()][0]!r} twice")
    return policy.dropna().to_dict() if policy.ndim == 1 else policy.fillna(0).to_dict("index")


def _from_mapping(policy: Mapping[Any, Any], domain: Domain) -> Source:
    states = tuple(map(_plain, policy))
    if twice := [text for text, count in Counter(map(str, states)).items() if count > 1]:
        raise ValueError(f"the policy names the state {twice[0]!r} twice")
    return _tabulated(states, enumerate(policy.values()), domain)


def _from_mappings(steps: list[Mapping[Any, Any]], domain: Domain) -> Source:
    """One mapping for each step of a horizon."""
    states = tuple(dict.fromkeys(state for step in steps for state in step))
    choices = (step.get(state) for step in steps for state in states)
    whole_run = _tabulated(states * len(steps), enumerate(choices), domain)
    table = whole_run.answer(np.arange(len(states) * len(steps)), None)
    schedule = table.reshape(len(steps), len(states), -1)
    if np.count_nonzero(table, axis=1).max() <= 1:
        schedule = np.where(schedule.any(axis=2), schedule.argmax(axis=2), -1)
    return Source.fixed(whole_run.domain._replace(states=states), schedule)


def _tabulated(states: Any, choices: Iterable[tuple[int, Any]], domain: Domain) -> Source:
    """From rows' actions or {action: probability}. An unknown action gets a new column."""
    columns, actions, entries = Finder(domain.actions), list(domain.actions), []
    spelt = by_number(actions)
    positions: dict[int | None, int] = {} if spelt else {at: at for at in range(len(actions))}
    for row, choice in choices:
        shares = choice if isinstance(choice, Mapping) else {} if choice is None else {_plain(choice): 1}
        name = f"a probability in state {states[row]!r}"
        total = sum(checks.number(name, share, 0, 1) for share in shares.values())
        if total and abs(total - 1) > TOLERANCE:
            raise ValueError(
                f"the policy's probabilities in state {states[row]!r} add up to {total:.9g}, not 1"
            )
        for action, share in shares.items():
            if share:
                if (column := columns.find(action)) is None:
                    # If no action is a number, then a number can only be a position.
                    meant = spelt if spelt or is_flag(action) else positions
                    columns[action] = column = meant.get(whole(action), len(actions))
                    if column == len(actions):
                        actions.append(action)
                entries.append((row, column, share / total))
    table = np.zeros((len(states), len(actions)))
    for row, column, share in entries:
        table[row, column] += share
    known = domain.actions if len(actions) == len(domain.actions) else tuple(actions)
    return Source.fixed(Domain(states, known, observed=False), table)


def _plain(label: Any) -> Any:
    """A NumPy number as Python's, and an array or list as a tuple."""
    label = label.tolist() if isinstance(label, (np.ndarray, np.generic)) else label
    return tuple(map(_plain, label)) if isinstance(label, (list, tuple)) else label


def _checked_array(policy: Any, domain: Domain, horizon: int | None) -> np.ndarray:
    table, shape = np.asarray(policy), domain.shape
    n_states, n_actions = shape
    if table.shape[1:] == shape and len(table):
        return np.array([_checked_array(step, domain, None) for step in table.astype(float)])
    by_step = table.ndim == 2 and table.dtype.kind in "iu" and table.shape[1] == n_states and len(table)
    by_step = by_step and (table.shape != shape or horizon == len(table))  # else probabilities of 0 and 1
    if table.dtype.kind not in "iufb" or not (by_step or table.shape in (shape, (n_states,))):
        got = f"an array of {table.dtype} with shape {table.shape}" if table.ndim else repr(policy)
        raise ValueError(
            f'a policy must be "uniform", {n_states} action numbers, probabilities of shape {shape}, a '
            f"mapping, a function or an object with `predict`, not {got}"
        )
    if by_step or table.ndim == 1:
        if table.dtype.kind in "iu":  # as unsigned, a negative number is too large too
            unknown = table.astype(np.uint64) >= n_actions
        else:
            unknown = ~((table >= 0) & (table < n_actions) & (table % 1 == 0))
        if np.count_nonzero(unknown):
            where = np.argwhere(unknown)[0]
            raise ValueError(
                f"the policy's action in state {domain.states[int(where[-1])]!r} is {table[*where]}, "
                f"not 0 to {n_actions - 1}"
            )
        return table.astype(np.int64, copy=False)
    table = table.astype(float, order="C")
    totals = table.sum(axis=1)
    totals[totals == 0] = 1  # a row of zeros gives no action
    near_one = np.abs(totals - 1) <= TOLERANCE
    if np.count_nonzero(table < 0) or np.count_nonzero(near_one) < n_states:
        state = int((near_one & (table >= 0).all(axis=1)).argmin())
        raise ValueError(
            f"the policy's probabilities in state {domain.states[state]!r} must add up to 1, "
            f"not {table[state]}"
        )
    return table / totals[:, None]
