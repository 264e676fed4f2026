"""The best policy under limits on its expected usage, by column generation (Dantzig and Wolfe, 1960).

Charge a price for usage and solve: that gives a policy, and an upper bound on the optimum. The best mixture
of the policies so far gives a lower bound, and the next prices. When the two meet, one random policy is made
that takes each action as often as the mixture does (Altman, 1999).
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rl_agents.planning.criteria.optimising import Objective, Optimum, optimise
from rl_agents.planning.criteria.visits import (
    expected_visits,
    long_run_shares,
    transient_visits,
    visits_by_step,
)
from rl_agents.planning.methods.iteration import Solver
from rl_agents.planning.numerics.rounding import EPS
from rl_agents.planning.numerics.simplex import BestMixture
from rl_agents.planning.operators.sparse import select
from rl_agents.planning.results import Tables
from rl_agents.policies.domain import Domain, aligned
from rl_agents.policies.labelled import as_probabilities
from rl_envs import MDP, checks
from rl_envs.model import aligning
from rl_envs.model.function import NotStored

INNER_SHARE = 1e-3  # of `tol`, for each solve along the way
PENALTY, MAX_RAISES = 1e3, 3  # an overrun costs this many times what usage typically earns, then as many more
BEYOND_DOUBT = 1e3  # times an error
FOR_EVER = 1e100  # visits to a recurrent state, beside those on the way there


class Constraints(NamedTuple):
    names: list[Any]
    usage: np.ndarray  # (K, choices)
    limits: np.ndarray  # (K,)

    @classmethod
    def of(cls, given: Any, mdp: MDP) -> "Constraints":
        if not mdp.stored:
            raise NotStored("solving with constraints")
        if not isinstance(given, Mapping) or not all(
            isinstance(x, (tuple, list)) and len(x) == 2 for x in given.values()
        ):
            raise TypeError(f"constraints must map each name to (usage, limit), not {given!r:.100}")
        usage, acting = np.zeros((len(given), *mdp.mask.shape)), mdp.mask & ~mdp.terminal[:, None]
        for row, (name, (table, _)) in zip(usage, given.items(), strict=True):
            what = f"the usage of {name!r}"
            table = np.asarray(_by_pair(what, table, mdp, acting))
            if table.shape != row.shape or table.dtype.kind not in "biuf":
                raise ValueError(
                    f"{what} must be numbers of shape {row.shape}, states by actions, "
                    f"not {table.dtype} of shape {table.shape}"
                )
            row[acting] = table[acting]
            for state, action in np.argwhere(~np.isfinite(row))[:1].tolist():
                raise ValueError(
                    f"{what} is not finite in state {mdp.states[state]!r}, action {mdp.actions[action]!r}"
                )
        limits = [checks.number(f"the limit of {name!r}", limit) for name, (_, limit) in given.items()]
        return cls(list(given), usage.reshape(len(given), mdp.mask.size), np.array(limits, float))


def _by_pair(what: str, usage: Any, mdp: MDP, acting: np.ndarray) -> Any:
    """From a function of labels, a mapping by action, or a pandas object. An array stays as it is."""
    if isinstance(usage, Mapping):
        by_action = aligning.aligned(
            what, dict.fromkeys(mdp.actions, 0) | dict(usage), ["action"], {"action": mdp.actions}
        )
        return np.tile(by_action, (mdp.n_states, 1))
    if callable(usage):
        table = np.zeros(acting.shape)
        table[acting] = [usage(mdp.states[s], mdp.actions[a]) for s, a in np.argwhere(acting).tolist()]
        return table
    if hasattr(usage, "iloc") and usage.ndim == 1 and usage.index.nlevels > 1:
        usage = usage.unstack(fill_value=0)
    return aligned(what, usage, Domain.of_model(mdp))


class ConstrainedOptimum(NamedTuple):
    found: Optimum  # its policy is (S, A) or (T, S, A) probabilities
    prices: np.ndarray
    usage: np.ndarray

    @property
    def bound(self) -> float:
        return self.found.bound


class PricedProblem:
    """Solves at given prices, and measures policies. Each solve starts from the last of its kind."""

    def __init__(self, solver: Solver, objective: Objective, constraints: Constraints, V: np.ndarray) -> None:
        self.solver, self.objective, self.constraints = solver, objective, constraints
        self.accuracy, self.ceiling = solver.tol * INNER_SHARE, math.inf  # the least upper bound so far
        self.sizes = np.abs(constraints.usage).max(axis=1, initial=0)
        self.sizes[self.sizes == 0] = 1
        self.rates = (objective.model.extremes.reward or 1.0) / self.sizes  # what usage typically earns
        self.precision = self.accuracy / np.maximum(self.rates, 1)  # of each usage
        self.starts = [V, V, *np.zeros((len(self.sizes), len(V)))]  # priced, the reward, each usage

    def option(self, prices: np.ndarray) -> tuple[Optimum, float, np.ndarray, float]:
        """The optimum at these prices; its policy's value and `excess`; and the error of what that earns."""
        mdp, limits = self.objective.mdp, self.constraints.limits
        best = self._best(prices)
        if best.value(mdp) == -math.inf:
            raise ValueError(
                "at gamma 1 every policy loses or uses without end: use a lower gamma or a horizon"
            )
        self.ceiling = min(self.ceiling, best.value(mdp) + best.bound + prices @ limits)
        values, used, errors = self.measured(best.policy)
        if (endless := np.isinf(used)).any():  # the slightest price stops that
            return self.option(
                prices + endless * np.maximum(prices, self.accuracy / (self.sizes + np.abs(limits)))
            )
        return best, values.value(mdp), self.excess(used, errors), values.bound + prices @ errors

    def excess(self, used: np.ndarray, errors: np.ndarray) -> np.ndarray:
        """Usage past the limits. A little room gives a finite price to a limit that can only just be met."""
        limits = self.constraints.limits
        return used - limits - np.maximum(4 * self.precision + 16 * EPS * np.abs(limits), 2 * errors)

    def _best(self, prices: np.ndarray) -> Optimum:
        model, usage = self.objective.model, self.constraints.usage
        charge = sum(map(np.multiply, prices, usage), np.zeros(model.n_choices))
        error = model.reward_error + 2 * EPS * len(prices) * (prices @ self.sizes) * (charge != 0)
        priced = model.with_rewards(model.reward - charge, error)
        return self._solved(0, self.objective._replace(model=priced), self.accuracy)

    def measured(self, policy: np.ndarray) -> tuple[Optimum, np.ndarray, np.ndarray]:
        """A policy's values, its usage, and the errors of that."""
        objective, usages = self.objective, self.constraints.usage
        model = objective.model
        if objective.criterion.horizon:
            objective = objective._replace(schedule=policy)
        elif policy.ndim == 2:
            objective = objective._replace(table=policy)
        else:
            choices = model.first[:-1] + policy
            model, usages = select(model, choices, np.arange(len(model.first))), usages[:, choices]
        values = self._solved(1, objective._replace(model=model), self.accuracy)
        legal = model.reward > -np.inf
        # As a cost, since usage without end is then -inf and no error.
        paid = (
            objective._replace(model=model.with_rewards(np.where(legal, -usage, -np.inf))) for usage in usages
        )
        found = [self._solved(2 + k, each, self.precision[k]) for k, each in enumerate(paid)]
        return (
            values,
            np.array([0.0 - each.value(objective.mdp) for each in found]),
            np.array([each.bound for each in found]),
        )

    def _solved(self, kind: int, objective: Objective, tol: float) -> Optimum:
        solver = replace(self.solver, tol=tol, progress=None, used={})
        found = optimise(solver, objective, self.starts[kind])
        if not objective.criterion.horizon:
            self.starts[kind] = np.append(np.where(np.isfinite(found.V), found.V, 0), 0)
        return found


def solve_constrained(
    constraints: Constraints, solver: Solver, objective: Objective, V: np.ndarray
) -> ConstrainedOptimum:
    objective.mdp.known_start()
    problem = PricedProblem(solver, objective, constraints, V)
    mixture, policies, best = _generate(problem)
    policy = _one_policy(objective, policies, mixture.weights, best.policy)
    values, used, errors = problem.measured(policy)
    value = values.value(objective.mdp)
    overrun = problem.excess(used, errors) / np.maximum(problem.precision, errors)
    loss = mixture.value - value
    if (overrun > BEYOND_DOUBT).any() or loss > BEYOND_DOUBT * max(problem.accuracy, values.bound):
        raise ValueError(
            "the best way to meet the constraints is to draw lots once among policies that stay in different "
            "states for ever, and no single policy does the same. Use a gamma below 1 or a horizon"
        )
    solver.name, solver.iterations = "column generation", len(policies)

    def tables() -> Tables:
        taken = (policy[0] if policy.ndim == 3 else policy) > 0
        return values.tables()._replace(optimal=best.tables().optimal | taken)

    bound = float(abs(problem.ceiling - value) + values.bound)
    return ConstrainedOptimum(Optimum(values.V, bound, policy, tables), mixture.prices, used)


def _generate(problem: PricedProblem) -> tuple[BestMixture, list[np.ndarray], Optimum]:
    """The best mixture, the policies that it weighs, and the optimum at its prices."""
    best, value, excess, _ = problem.option(np.zeros(len(problem.rates)))
    mixture, policies = BestMixture(value, excess, PENALTY * problem.rates), [best.policy]
    raises, widest = 0, 0.0
    while mixture.prices.any():
        best, value, excess, error = problem.option(mixture.prices)
        gap = value - mixture.prices @ excess - mixture.value
        if gap > 10 * max(problem.accuracy, error) and not any(
            np.array_equal(best.policy, old) for old in policies
        ):
            problem.solver.report(widest := max(widest, gap), gap, problem.accuracy)
            mixture.add(value, excess)
            policies.append(best.policy)
        elif not mixture.overrun.any():
            break
        elif (raises := raises + 1) <= MAX_RAISES:
            mixture.raise_penalties(PENALTY)
        else:
            raise _unmet(problem.constraints, mixture.overrun)
    return mixture, policies, best


def _unmet(constraints: Constraints, overrun: np.ndarray) -> ValueError:
    over = zip(constraints.names, constraints.limits, overrun, strict=True)
    nearest = " and ".join(
        f"{limit + more:.6g} of {name!r} (limit {limit:.6g})" for name, limit, more in over if more
    )
    return ValueError(f"the constraints cannot be met: the nearest policy still uses {nearest}")


def _one_policy(
    objective: Objective, policies: list[np.ndarray], weights: np.ndarray, elsewhere: np.ndarray
) -> np.ndarray:
    """Probabilities that take each action as often as the mixture. Other states act as in `elsewhere`."""
    mdp, model, (gamma, horizon, _), *_ = objective
    taken, parts = np.zeros((*elsewhere.shape, mdp.n_actions)), np.flatnonzero(weights)
    for part in parts:
        policy = policies[part]
        if horizon:
            taken += weights[part] * np.array(list(visits_by_step(model, 1.0, mdp.start, policy)))
            continue
        chain = select(model, model.first[:-1] + policy, np.arange(len(model.first)))
        moves = gamma * chain.matrix()[:, :-1]
        if gamma < 1:
            visits = expected_visits(moves, mdp.start)
        else:
            visits, absorption, label = transient_visits(chain, moves, mdp.start)
            visits += FOR_EVER * long_run_shares(moves, absorption, label)
        taken += weights[part] * visits[:, None] * as_probabilities(policy, mdp.n_actions)
    total = taken.sum(axis=-1, keepdims=True)
    taken = np.where(
        total > 0, taken / np.where(total > 0, total, 1), elsewhere[..., None] == np.arange(mdp.n_actions)
    )
    taken[taken < 1 / math.sqrt(FOR_EVER)] = 0
    return taken
