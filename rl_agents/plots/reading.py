"""Read what to draw from a result, an agent, an array of values or a policy, over finitely many states."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from rl_agents.learning.engine.learner import Learner
from rl_agents.planning import Evaluation, Solution, evaluate, solve
from rl_agents.plots.networks import has_network, network_values
from rl_agents.policies.domain import Domain, aligned, rearranged
from rl_agents.policies.forms import LabelledArray
from rl_agents.policies.labelled import Labelled, as_probabilities
from rl_agents.policies.reader import PolicyTable
from rl_agents.policies.sb3 import predicting
from rl_envs import MDP, checks
from rl_envs.drawing import Marks, style

NO_STEPS = "`step` is for a result or a policy that has a horizon, and this has none"
OWN = "the policy's"  # the kind of the actions of a policy that was evaluated
MOST_LIMITS = 8  # in a heading


@dataclasses.dataclass
class Followed:
    """A policy of any form, where an array would otherwise be taken for values."""

    policy: Any


def marks_of(source: Any, domain: Domain, mdp: MDP | None, show: str, step: int = 0) -> Marks:
    """In the sign of rewards. A model is needed only for the values at a later step."""
    if _is_policy(source):
        source = Followed(source)
    if show == "visits":
        return _visits(source, domain)
    posed, read = getattr(source, "_posed", None) or {}, None
    optimal = isinstance(source, Solution) and not hasattr(source, "probabilities")
    if (policy := None if optimal else _policy_of(source)) is not None:
        read = PolicyTable(policy, domain._replace(legal=None))
    horizon = posed.get("horizon") or (len(read.schedule) if read and read.schedule is not None else None)
    if step and not horizon:
        raise ValueError(NO_STEPS)
    checks.integer("step", step, 0, (horizon or 1) - 1)
    stale, terms = bool(step), _terms(source, posed)
    evaluated = isinstance(source, Evaluation) and not isinstance(source, Solution) and read is None
    if step and posed and (mdp := getattr(source, "model", mdp)):  # an inferred reward has a model of its own
        source, stale = _later(source, mdp, posed, step), False

    V, Q = _values(source, domain, wants_Q=not optimal or show == "Q" or len(domain.states) == 1)
    if Q is None and show == "Q":
        raise ValueError(
            'show="Q" needs action values, and this has none: rl.evaluate gives those of any policy'
        )
    marks = Marks(np.full(len(domain.states), np.nan), measure="") if V is None else Marks(V, Q)
    known = np.ones(domain.shape, bool) if domain.legal is None else domain.legal
    known = known if V is None else known & ~np.isnan(V)[:, None]
    if optimal:
        marks = marks._replace(chosen=known & (_table(source, "optimal_actions", domain) > 0), kind="optimal")
    elif Q is not None and not stale:
        slack = 2 * getattr(source, "error_bound", 0) + 1e-12 * np.abs(Q[np.isfinite(Q)]).max(initial=0)
        marks = marks._replace(chosen=known & (Q.max(axis=1, keepdims=True) - slack <= Q), kind="greedy")
    if read:
        marks = with_policy(marks, _shares(read, step, domain) * known)
    if evaluated and domain.shape[1] > 1:
        own = PolicyTable(source, domain._replace(legal=None))
        taken = known & (_shares(own, step * stale, domain) > 0)
        taken = taken if domain.terminal is None else taken & ~domain.terminal[:, None]
        if (taken.sum(axis=1) <= 1).all():
            marks = marks._replace(chosen=taken, kind=OWN)
        elif show == "V":
            terms.append("A random policy's values, with greedy actions.")
    if horizon:
        heading = f"Shown at step {step:,}, with {horizon - step:,} of {horizon:,} steps left."
        marks = marks._replace(
            heading=heading + " The values are those of step 0." * (stale and V is not None)
        )
    if posed.get("average"):
        marks = _averaged(marks, source, domain, bool(horizon))
    marks = marks._replace(heading="\n".join(filter(None, [marks.heading, *terms])))
    if isinstance(source, Learner):
        marks = marks._replace(unseen=_unseen(source, marks, domain))
    return marks if show == "Q" or len(domain.states) == 1 else marks._replace(Q=None)


def _is_policy(source: Any) -> bool:
    """Whether it gives only actions. A bare array is taken for values."""
    if isinstance(source, Labelled):
        return not isinstance(source, (Learner, Evaluation))
    if isinstance(source, LabelledArray):
        return source.domain is not None
    by_step = isinstance(source, list) and bool(source) and isinstance(source[0], Mapping)
    return by_step or isinstance(source, (str, Mapping)) or (callable(source) and not hasattr(source, "V"))


def _shares(policy: PolicyTable, step: int, domain: Domain) -> np.ndarray:
    """(S, A): the probabilities at a step."""
    choices = policy.table if policy.schedule is None else policy.schedule[step]
    return as_probabilities(choices, domain.shape[1])[:, : domain.shape[1]]


def _terms(result: Any, posed: dict[str, Any]) -> list[str]:
    """Lines for the heading, on the limits or the temperature that a result was solved under."""
    limits = list(getattr(result, "prices", ())) if isinstance(result, Solution) else []
    lines = [
        f"Limit on {style.name(limits, number)}: usage {style.amount(result.usage[name])}, "
        f"price {style.amount(result.prices[name])}."
        for number, name in enumerate(limits[:MOST_LIMITS])
    ]
    if len(limits) > MOST_LIMITS:
        lines[-1] = f"And {len(limits) - MOST_LIMITS + 1:,} more limits."
    if temperature := posed.get("temperature"):
        lines.append(f"The values include entropy, at temperature {style.amount(temperature)}.")
    return lines


def _policy_of(source: Any) -> Any:
    """In a form that the reader of policies takes; or None."""
    if hasattr(source, "predict") and (isinstance(source, Labelled) or not hasattr(source, "V")):
        return source
    return getattr(source, "policy", None) if hasattr(source, "V") or isinstance(source, Followed) else None


def _values(source: Any, domain: Domain, wants_Q: bool) -> tuple[np.ndarray | None, np.ndarray | None]:
    """V and Q, either of which may be missing."""
    if hasattr(source, "V"):
        V = _table(source, "V", domain)
        if isinstance(source, Learner):
            Q = source._ranking()
        else:
            Q = getattr(source, "Q", None) if wants_Q else None
        return V, None if Q is None else _masked(_table(source, "Q", domain, Q), domain)
    if has_network(source):
        own = predicting(source, domain, True).domain
        observations = own.numberings()[0].elements(np.arange(count := len(own.states)))
        table = rearranged(network_values(source, observations, count), own, domain)
    elif isinstance(source, (np.ndarray, list, tuple)) or hasattr(source, "iloc"):
        table = np.asarray(aligned("the table", source, domain))
        table = _table(None, "Q" if table.ndim == 2 else "V", domain, table)
    elif isinstance(source, Followed) or hasattr(source, "predict"):
        return None, None
    else:
        raise TypeError(
            f"expected a result, an agent, an array of values or a policy, not {type(source).__name__}"
        )
    return (table, None) if table.ndim == 1 else ((Q := _masked(table, domain)).max(axis=1), Q)


def _masked(Q: np.ndarray, domain: Domain) -> np.ndarray:
    return np.where(np.isnan(Q) if domain.legal is None else np.isnan(Q) | ~domain.legal, -np.inf, Q)


def _table(source: Any, name: str, domain: Domain, given: Any = None) -> np.ndarray:
    """A copy in the order of `domain`, since a learner's own goes on changing."""
    found = np.array(getattr(source, name) if given is None else given, dtype=float)
    found = rearranged(found, source._domain, domain) if isinstance(source, Labelled) else found
    if found.shape != (shape := domain.shape[: 1 if name in ("V", "bias") else 2]):
        raise ValueError(f"{name} must have shape {shape} to fit this problem, not {found.shape}")
    return found


def with_policy(marks: Marks, shares: np.ndarray) -> Marks:
    """With the actions that have these (S, A) probabilities."""
    taken = shares > 0
    if (taken.sum(axis=1) > 1).any():
        return marks._replace(chosen=taken, shares=shares, kind="likeliest")
    # A greedy policy has broken ties that the picture should keep.
    if marks.chosen is not None and (marks.chosen | ~taken).all():
        return marks
    return marks._replace(chosen=taken, kind="chosen")


def _later(result: Any, mdp: MDP, posed: dict[str, Any], step: int) -> Any:
    """The result for the steps that are left, since it keeps only the first step's values."""
    rest: Any = posed | {"horizon": posed["horizon"] - step, "tol": max(1e-6, 2 * result.error_bound)}
    if (final := posed["terminal_values"]) is not None:
        rest["terminal_values"] = rearranged(final, result._domain, Domain.of_model(mdp), 0.0)
    if isinstance(result, Solution) and not hasattr(result, "prices"):
        return solve(mdp, **rest)
    if (schedule := result._source().schedule) is not None:
        result = dataclasses.replace(result, _choices=schedule[step:])
    return evaluate(mdp, result, **rest)


def _averaged(marks: Marks, result: Any, domain: Domain, horizon: bool) -> Marks:
    if horizon:
        return marks._replace(measure="reward per step")
    gains = marks.V[np.isfinite(marks.V)] * (-1 if domain.costs else 1)
    low, high = style.amount(gains.min()), style.amount(gains.max())
    same = low == high or np.ptp(gains) <= 2 * result.error_bound
    amount = f"{high} per step" if same else f"{low} to {high} per step, by state"
    paid = "cost" if domain.costs else "reward"
    heading = f"The long-run {paid} is {amount}.\nBias: the extra total {paid} from starting in a state."
    return marks._replace(V=_table(result, "bias", domain), measure="bias", heading=heading)


def _visits(source: Any, domain: Domain) -> Marks:
    if not isinstance(source, Learner):
        raise ValueError('show="visits" needs one of our learners, which count their visits')
    pairs = np.nan_to_num(_table(source, "visits", domain, source.seen.visits))
    return Marks(pairs.sum(axis=1), pairs, measure="visits")


def _unseen(agent: Learner, marks: Marks, domain: Domain) -> np.ndarray | None:
    """The states never acted in; unless their values differ, and so came from somewhere."""
    unseen = _visits(agent, domain).V == 0
    unseen = unseen if domain.terminal is None else unseen & ~domain.terminal
    return unseen if unseen.any() and (marks.V[unseen] == marks.V[unseen][0]).all() else None
