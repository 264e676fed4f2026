"""The linear equations of a Markov chain, x = b + moves @ x, solved in the cheapest of four ways.

- A Krylov method, where states mix fast.
- The same on many steps at a time, where they mix fast within clusters.
- Sparse LU, where the factors stay sparse.
- A Krylov method after LU of the likely moves alone, where rare ones join parts that are easy on their own.

Each is allowed the same time, which grows until one succeeds. Times are estimates in nanoseconds, and never
read from a clock, so that results repeat.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from rl_agents.planning.numerics.factorisation import ORDERING_PER_ENTRY, PlannedLU, best_plan, factorise
from rl_agents.planning.numerics.krylov import FEWEST_STRIDED, Product, krylov, strided
from rl_agents.planning.numerics.threads import interruptible

RARE = 0.05  # a move is rare below this share of the state's likeliest
FIRST_ITERATIONS, MAX_ITERATIONS = 25, 20_000
GROWTH = 3  # of the time allowed
LONGEST = 1e13  # about three hours
REUSES = 50  # about how many solutions a reusable factorisation gives
SMALL = 1000  # states: even dense factors take only a moment
UNSOLVABLE = (
    "the policy's equations are too large to factorise, and iterations do not converge: use a lower gamma"
)


class LinearSolver:
    """It remembers which way worked, and in what time, since the next equations are usually alike."""

    def __init__(self) -> None:
        self.ways: list[Callable[..., np.ndarray | None]] = [
            _by_krylov,
            _by_lu,
            _by_strides,
            _by_likely_moves,
        ]
        self.allowed = 0.0
        self.worked = False  # whether the latest equations were solved in that time
        self.spent = 0.0
        self.orders: dict[bool, tuple[np.ndarray, float]] = {}  # and the cost that each first gave

    def solve(
        self, moves: Any, b: np.ndarray, accuracy: float, budget: float = LONGEST, transposed: bool = False
    ) -> np.ndarray | None:
        """x with a residual of `accuracy` times b, or None if no way works within the `budget`."""
        system = Equations(moves, b, accuracy, transposed)
        self.allowed = max(self.allowed, FIRST_ITERATIONS * system.per_iteration)
        while self.allowed <= budget or self.worked:
            for way in self.ways:
                if (x := way(self, system)) is not None:
                    self.ways.sort(key=lambda other: other is not way)
                    self.worked = True
                    return x
            self.allowed, self.worked = self.allowed * GROWTH, False
        return None

    def exactly(self, moves: Any, b: np.ndarray, transposed: bool = False) -> np.ndarray:
        """x to rounding."""
        system = Equations(moves, b, 1e-7, transposed)
        if len(b) <= SMALL:
            return factorise(system.matrix, "COLAMD").solve(b, "T" if transposed else "N")
        if (x := self.solve(moves, b, system.accuracy, transposed=transposed)) is None:
            raise ValueError(UNSOLVABLE)
        if self.ways[0] is _by_lu:
            return x
        rest = self.solve(moves, b - system.apply(x), system.accuracy, self.allowed, transposed)
        return x if rest is None else x + rest

    def reusable(self, moves: Any) -> tuple[Product, Product]:
        """For many b: functions that give x, and x for the transpose. They share factors if those pay."""
        system, allowed = Equations(moves, np.empty(moves.shape[0]), 0, False), self.allowed
        self.allowed = REUSES * FIRST_ITERATIONS * system.per_iteration
        plan, self.allowed = self.planned(system.matrix, True), allowed
        solve = plan.solver(False) if plan else partial(self.exactly, moves)
        return solve, partial(solve, transposed=True)

    def planned(self, matrix: Any, whole: bool) -> PlannedLU | None:
        """The factorisation of the `whole` matrix or its likely part, if it fits the time allowed."""
        order, cost = self.orders.get(whole, (None, ORDERING_PER_ENTRY * matrix.nnz))
        if cost > self.allowed:
            return None
        if order is not None and (plan := PlannedLU(matrix, order, 2 * cost)).cost < math.inf:
            return plan
        self.spent, limit = self.spent + ORDERING_PER_ENTRY * matrix.nnz, self.allowed * GROWTH**2
        plan = interruptible(best_plan, matrix, limit)
        self.orders[whole] = plan.order, min(plan.cost, limit * GROWTH)
        return plan if plan.cost <= self.allowed else None


class Equations:
    def __init__(self, moves: Any, b: np.ndarray, accuracy: float, transposed: bool) -> None:
        self.moves, self.b, self.accuracy, self.transposed = moves, b, accuracy, transposed
        self.product = moves.T if transposed else moves
        self.per_iteration = 2.5 * moves.nnz + 12 * len(b) + 50_000

    def apply(self, x: np.ndarray) -> np.ndarray:
        return x - self.product @ x

    @property
    def matrix(self) -> Any:
        return _less(self.moves)


def _less(moves: Any) -> Any:
    from scipy.sparse import eye_array

    return eye_array(moves.shape[0], format="csr") - moves


def _iterated(
    solver: LinearSolver, system: Equations, apply: Product, per_iteration: float, method: Any = krylov
) -> np.ndarray | None:
    iterations = int(solver.allowed / per_iteration)
    if not (FEWEST_STRIDED if method is strided else 1) <= iterations <= MAX_ITERATIONS:
        return None
    x, done = method(apply, system.b, iterations, system.accuracy)
    solver.spent += done * per_iteration
    return x


def _by_krylov(solver: LinearSolver, system: Equations) -> np.ndarray | None:
    return _iterated(solver, system, system.apply, system.per_iteration)


def _by_strides(solver: LinearSolver, system: Equations) -> np.ndarray | None:
    return _iterated(solver, system, system.apply, system.per_iteration / 2, strided)  # it has few other sums


def _by_lu(solver: LinearSolver, system: Equations) -> np.ndarray | None:
    return _with_factors(
        solver, system, solver.planned(system.matrix, True), lambda solve, _: solve(system.b)
    )


def _by_likely_moves(solver: LinearSolver, system: Equations) -> np.ndarray | None:
    likely = system.moves.tocsr(copy=True)
    rows = np.repeat(np.arange(len(system.b)), np.diff(likely.indptr))
    leaving, likeliest = np.where(rows == likely.indices, np.inf, likely.data), np.zeros(len(system.b))
    np.maximum.at(likeliest, rows, np.where(leaving < np.inf, leaving, 0))
    if not (rare := leaving < RARE * likeliest[rows]).any():
        return None
    likely.data[rare] = 0
    likely.eliminate_zeros()

    def iterate(solve: Product, plan: PlannedLU) -> np.ndarray | None:
        per_iteration = system.per_iteration + 6 * plan.fill + 80 * len(system.b)
        y = _iterated(solver, system, lambda y: system.apply(solve(y)), per_iteration)
        return None if y is None else solve(y)

    return _with_factors(solver, system, solver.planned(_less(likely), False), iterate)


def _with_factors(
    solver: LinearSolver, system: Equations, plan: PlannedLU | None, use: Any
) -> np.ndarray | None:
    if plan is None:
        return None
    solver.spent += plan.cost
    try:
        return interruptible(lambda: use(plan.solver(system.transposed), plan))
    except RuntimeError:  # singular, to rounding
        return None
