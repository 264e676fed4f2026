"""Evaluate one policy after another by solving its linear equations, in the way that suits the model."""

import math
from functools import cached_property

import numpy as np

from rl_agents.planning.methods.elimination import ENDLESS, SOLVED, UpperFactor, eliminate
from rl_agents.planning.numerics.linear import factorise, krylov
from rl_agents.planning.numerics.threads import interruptible
from rl_agents.planning.operators.bellman import policy_sweep
from rl_agents.planning.operators.graphs import (
    Predecessors,
    TransitionGraph,
    breadth_first_order,
    predecessors,
    topological_order,
)
from rl_agents.planning.operators.sparse import SparseModel, select
from rl_envs.jit import Kernel

_eliminate = Kernel(eliminate)
LONGEST_CALL = 2e8  # multiplications in one compiled call, which Ctrl-C cannot interrupt
MAX_FILL = 4e7  # entries that an elimination may add, at 12 bytes each
LU_COST_PER_STATE, LU_COST_DENSE = (
    2000,
    50,
)  # SuperLU's time for each state, and for the last block's width cubed
MAX_KRYLOV_ITERATIONS = 2000  # a method that needs more is unlikely to converge at all
KRYLOV_ACCURACY = 1e-4  # each round of policy iteration corrects the error that the last one left


class PolicyEquations:
    """Solves V = r + gamma P V by elimination, else by a Krylov method, else by sparse LU.

    Budgets count multiplications, which take about a nanosecond each.
    """

    def __init__(self, model: SparseModel, gamma: float) -> None:
        self.model, self.gamma = model, gamma
        self._size = len(model.probability) * model.n_states / len(model.reward) + model.n_states
        self._orders = ["numbered", "reversed", "inward", "outward", "downstream"]
        self._krylov_failed = 0  # the most iterations with which the Krylov method has failed
        self._failed_work = 0.0  # the largest budget on which elimination failed and another way worked
        self.spent = 0.0  # an estimate of the work so far

    def values(self, policy: np.ndarray, guess: np.ndarray, budget: float = math.inf) -> np.ndarray | None:
        """The policy's values, or None if they cost too much. At gamma 1 the policy is first made proper."""
        V, work = None, min(budget / 5, 1e7 + 100 * self._size, LONGEST_CALL)
        if work > self._failed_work:
            V = self._by_elimination(policy, work)
            self.spent += 5 * self._size
        if V is None:
            V = self._by_krylov_or_lu(policy, guess, budget)
            self._failed_work = 0 if V is None else max(work, self._failed_work)
        return V if V is not None and np.isfinite(V).all() else None

    @cached_property
    def before(self) -> Predecessors:
        return predecessors(self.model, states=True)

    @cached_property
    def _breadth_first(self) -> tuple[np.ndarray, int]:
        return breadth_first_order(self.before, np.arange(self.model.n_states))

    @cached_property
    def _graph(self) -> TransitionGraph:
        return TransitionGraph(self.model)

    def _order(self, name: str, policy: np.ndarray) -> np.ndarray:
        """An order of elimination. Which one causes the least fill-in depends on the model."""
        if name == "downstream":
            return topological_order(self.model, policy)
        order = self._breadth_first[0] if name in ("inward", "outward") else np.arange(len(policy))
        return order[::-1] if name in ("reversed", "inward") else order

    def _by_elimination(self, policy: np.ndarray, budget: float) -> np.ndarray | None:
        n, room = len(policy) + 1, int(min(budget / 4, MAX_FILL) + 2 * self._size)
        floats, integers = np.empty((4, n)), np.empty((2, n), np.int64)
        rows = UpperFactor(*floats, *integers, np.empty(room + n, np.uint32), np.empty(room + n))  # type: ignore[call-arg]
        numbered = np.arange(n)

        def attempt(policy: np.ndarray) -> int:
            model, choices, places = self.model, policy[order], place
            if name not in ("numbered", "reversed"):  # a reordered copy is read in sequence
                model, choices, places = select(model, choices, numbered, place), numbered[:-1], numbered
            return _eliminate(model, self.gamma, choices, places, rows, float(budget))

        for name in self._orders:
            order, place = self._order(name, policy), numbered.copy()
            place[order] = numbered[:-1]
            if (status := attempt(policy)) == ENDLESS:
                status = attempt(policy := self._graph.proper(policy))
            if status == SOLVED:
                self._orders.sort(key=lambda other: other != name)
                return rows.V[place]
        return None

    def _by_krylov_or_lu(self, policy: np.ndarray, guess: np.ndarray, budget: float) -> np.ndarray | None:
        # LU ends in a dense block as wide as a level of the breadth-first search, n_states / depth. Where
        # that is wide, paths are short, and a Krylov method needs few iterations.
        n_states, depth = self.model.n_states, self._breadth_first[1]
        direct = LU_COST_PER_STATE * n_states + LU_COST_DENSE * (n_states / depth) ** 3
        iterations = int(min(min(budget, direct / 2) / (3 * self._size), MAX_KRYLOV_ITERATIONS))
        iterations = max(iterations, 100 if depth < 30 and n_states > 1000 else 0)
        if iterations > max(min(depth, 100), self._krylov_failed):
            if (V := self._corrected(policy, guess, iterations)) is not None:
                self.spent += min(depth, iterations) * self._size
                return V
            self._krylov_failed = iterations
        if budget < direct:
            return None
        self.spent += direct
        return self._corrected(policy, guess, None)

    def _corrected(self, policy: np.ndarray, guess: np.ndarray, iterations: int | None) -> np.ndarray | None:
        """The guess plus its error, found by Krylov `iterations` or, if that is None, by factorising."""
        policy = self._graph.proper(policy) if self.gamma == 1 else policy
        chain, only = select(self.model, policy, np.arange(len(guess))), np.arange(len(policy))
        missing = policy_sweep(chain, self.gamma, guess, only)[0] - guess
        if iterations:
            zero_reward = chain.with_rewards(np.zeros(len(policy)))
            change = krylov(
                lambda V: V - policy_sweep(zero_reward, self.gamma, V, only)[0],
                missing,
                iterations,
                KRYLOV_ACCURACY,
            )
            return None if change is None else guess + change
        # A policy that almost never ends has a nearly singular matrix. A slight discount keeps it solvable,
        # and later rounds correct the rest.
        gamma = self.gamma if self.gamma < 1 else 1 - 1e-12
        moves = gamma * chain.matrix()[:, :-1]
        try:
            return guess + np.append(interruptible(lambda: factorise(moves)(missing[:-1])), 0)
        except RuntimeError:  # singular, to rounding
            return None
