"""The method behind `solve`. It tries three in turn, each carrying on from the values of the last.

- Modified policy iteration, for as long as it converges quickly, as it does where states mix fast.
- Policy iteration, where equations are cheap to solve: queues, stocks and other chains.
- Sweeps that spread outward from the best states, for mazes and other long journeys.

The last two take turns with a growing budget, so a wrong guess costs only a constant factor. Try a change on
`python -m benchmarks.speed shapes`.
"""

import math
from collections.abc import Iterator
from itertools import count, islice, takewhile

import numpy as np

from rl_agents.planning.methods.iteration import Iterate
from rl_agents.planning.methods.ordered_sweeps import ordered_sweeps
from rl_agents.planning.methods.textbook import policy_iteration, rough_evaluations, value_iteration
from rl_agents.planning.operators.bellman import Goal, policy_sweeps, spread
from rl_agents.planning.operators.graphs import breadth_first_order
from rl_agents.planning.operators.sparse import SparseModel, select

PATIENCE = 8  # sweeps of one policy that must halve the residual, for states to count as mixing fast
BRISK = 4  # where they divide it by less than this, an easy elimination is quicker
NEAR_ROUNDING = 16  # times the rounding of a sweep: below this, no method makes steady progress
QUICK_ROUNDS = 3  # policy iteration that needs more may need very many
FIRST_SWEEPS = 40  # the budget of the first turn, in sweeps
GROWTH = 4  # of the budget from turn to turn, so that all earlier turns cost a third of the latest
SWEEP_OVERHEAD = 20_000  # the Python around one sweep, in multiplications
MAX_SETBACK = 32  # how far the residual may rise above an earlier one, as it does when the policy changes
CACHED_OUTCOMES = 100_000  # in a larger model, many sweeps of one policy are quicker on a copy of its rows
SHORTLIST_OUTCOMES = 10**6  # in a smaller one, a sweep costs less than a copy of the best choices
SHORTLIST_SHARE = 0.4  # with more of the choices than this, a copy costs more than it saves


def automatic(now: Iterate) -> Iterator[np.ndarray]:
    model, gamma = now.model, now.gamma
    # With many actions a policy sweep is far cheaper than a greedy one, so slower mixing still pays.
    patience = max(PATIENCE, 2 * model.n_choices // model.n_states)
    if not now.stored:
        yield from _while_mixing(now, PATIENCE)
        now.method = "policy iteration"
        yield from policy_iteration(now)

    equations = now.equations
    if equations.banded:
        yield from _policies(now, FIRST_SWEEPS // 2, 0)
    yield from _while_mixing(now, PATIENCE)
    if now.residual < NEAR_ROUNDING * now.enough and now.enough > now.target:
        return  # refinement does the rest
    if model.ends and model.n_choices > model.n_states and equations.shallow:
        # Let every state learn the way to the end, before any effort goes into one policy.
        residual = now.residual
        yield from takewhile(
            lambda _: now.residual > residual / 8, islice(value_iteration(now), 2 * equations.depth)
        )
        yield from _while_mixing(now, PATIENCE)

    sweep_cost = _sweep_cost(model)
    # With one action the equations are solved only once. Otherwise, unless they look easy, sweeps go first.
    likely = model.n_choices == model.n_states or equations.shallow or equations.narrow
    converging, first = not likely, int(not likely)
    for turn in count(first):
        sweeps = FIRST_SWEEPS * GROWTH**turn
        if not (converging or likely) and gamma < 1:
            needed = math.log(now.residual / now.enough) / (1 - gamma)  # by the discount alone
            if needed * model.n_states / model.n_choices < 2 * sweeps:
                now.method = "modified policy iteration"
                yield from islice(rough_evaluations(now, 2 * PATIENCE), int(needed / PATIENCE))
        if not converging:
            yield from _policies(now, 2 * sweeps, sweeps * sweep_cost * (2 if likely else 0.5))
        if turn == 0 and patience > PATIENCE:
            yield from _while_mixing(now, patience)

        now.method = "ordered sweeps"
        threshold = now.enough / 2
        if turn == first:
            # Ordered sweeps carry a rise in value across the model in one pass, but a fall only one step a
            # pass. So start from a lower bound.
            V = now.V.copy()
            V[:-1] += (now.best - V).min() / max(1 - gamma, 0.01 / model.n_states)
            yield V
            costs_only = model.ends and not (model.reward > 0).any()  # then every way to end is a goal
            order, depth = breadth_first_order(
                equations.before, np.argsort(-now.best[:-1], kind="stable"), costs_only
            )
        else:
            order = order[np.argsort(-now.best[order], kind="stable")]
        window = max(FIRST_SWEEPS, sweeps // 2) * -(-model.n_states // depth)
        V, settled = ordered_sweeps(model, gamma, now.best, order, window, threshold, sweeps)
        converging = settled > 0.1 * 2**turn
        yield V


def _policies(now: Iterate, most: int, budget: float) -> Iterator[np.ndarray]:
    """Policy iteration, while each policy's equations take no longer than the budget."""
    now.method, equations = "policy iteration", now.equations
    limit = equations.spent + 8 * max(budget, equations.linear.allowed * equations.linear.worked)
    for done in range(most):
        spent = equations.spent
        if budget and spent > limit:
            return
        policy = _toward_progress(now) if done == QUICK_ROUNDS else now.policy
        if (V := equations.values(now.model, now.gamma, policy, now.V, budget)) is None:
            return
        yield V
        if budget and done >= QUICK_ROUNDS:  # give as much time to sweeps, which change the policy sooner
            cost = _sweep_cost(now.model) * (1 + PATIENCE * now.model.n_states / now.model.n_choices)
            yield from islice(rough_evaluations(now, PATIENCE), int((equations.spent - spent) / cost))


def _toward_progress(now: Iterate) -> np.ndarray:
    """The greedy policy, with ties broken toward the states whose values are rising.

    A tie that goes to staying put or stopping would let the rise spread by only one state a round.
    """
    policy, rising = now.policy.copy(), (now.best - now.V)[:-1] > now.enough
    tied = np.repeat(now.best[:-1] - now.enough / 2, np.diff(now.model.first)) <= now.Q
    if np.count_nonzero(tied) > len(policy):
        now.equations.graph.attractor(tied, rising, policy, end=False)
    return policy


def _sweep_cost(model: SparseModel) -> float:
    return model.n_outcomes + 2 * model.n_choices + SWEEP_OVERHEAD


def _while_mixing(now: Iterate, patience: int, shortlists: bool = True) -> Iterator[np.ndarray]:
    """Modified policy iteration, while the residual halves with each policy and each `patience` sweeps."""
    model, gamma, now.method = now.model, now.gamma, "modified policy iteration"
    # Where nothing ends, an error that all states share can be summed as a geometric series (MacQueen).
    # What remains shrinks as fast as the states mix, whatever gamma is.
    closed = gamma < 1 and not model.ends
    copies = type(model) is SparseModel and model.n_choices > 2 * model.n_states
    allowed, policy = np.inf, None
    while True:
        V, change = now.best, (now.best - now.V)[:-1]
        least, most = change.min(), change.max()
        error = spread(least, most, closed)
        allowed = min(allowed / 2, error * MAX_SETBACK)
        if error > allowed:
            return
        large = copies and shortlists and model.n_outcomes > SHORTLIST_OUTCOMES
        if large and policy is not None and (short := _shortlist(now, 0.75 * error)):
            for V in _while_mixing(short, patience, shortlists=False):
                short.move_to(V)
                if short.residual <= short.enough:
                    break
            yield short.V
            if short.residual > short.enough:
                return
            continue

        # Evaluate roughly while the policy is changing: the more states changed, the fewer sweeps.
        changed = 1.0 if policy is None else np.count_nonzero(policy != now.policy) / len(policy)
        goal, policy = Goal(float(max(now.enough / 2, error * changed * 0.8)), closed), now.policy
        chain, choices = model, policy
        if copies and model.n_outcomes > CACHED_OUTCOMES and goal.enough < error / 1000:
            chain, choices = select(model, policy, np.arange(len(V))), np.arange(len(policy))
        sweeps, earlier = 0, error
        while error > goal.enough:
            V, done, least, most = policy_sweeps(chain, gamma, V, choices, patience - sweeps % patience, goal)
            error, sweeps = spread(least, most, closed), sweeps + done
            if sweeps % patience == 0:
                slow = error > earlier / BRISK and shortlists and now.stored and patience == PATIENCE
                if error > earlier / 2 or (slow and error > 1000 * goal.enough and now.equations.narrow):
                    return
                earlier = error
        if closed:
            V = V + gamma / (1 - gamma) * (least + most) / 2
            V[-1] = 0
        yield V


def _shortlist(now: Iterate, margin: float) -> Iterate | None:
    """The model of the choices within `margin` of the best, if they are few: it may fit in the cache.

    Leaving the others out is only a guess, which the next sweep of the whole model checks.
    """
    model = now.model
    near = np.repeat(now.best[:-1] - margin, np.diff(model.first)) <= now.Q
    if np.count_nonzero(near) > SHORTLIST_SHARE * len(near):
        return None
    first = np.append(0, np.add.reduceat(near, model.first[:-1], dtype=np.int64).cumsum())
    return Iterate(select(model, np.flatnonzero(near), first), now.gamma, now.best, now.target / 2)
