"""Sparse LU, with its memory and time bounded before it starts."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rl_envs.jit import Kernel

# The diagonal dominates, so pivoting would only spoil the order, and the bound with it.
NO_PIVOTING = {"diag_pivot_thresh": 0, "options": {"SymmetricMode": True}}
# Nanoseconds that SuperLU takes for each state, each entry of a factor, and each multiplication.
PER_STATE, PER_ENTRY, PER_PRODUCT = 500, 80, 0.25
ORDERING_PER_ENTRY = 250
HUB = 100  # a state that more than so many lead to
MAX_FILL, FILL_PER_ENTRY = 2e7, 20  # entries of a factor: so many, and so many more for each of the matrix


def factorise(matrix: Any, order: str = "NATURAL") -> Any:
    """SuperLU's factors. SciPy frees them only if they are dropped on the thread that made them."""
    from scipy.sparse.linalg import splu

    return splu(matrix.tocsc(), permc_spec=order, **NO_PIVOTING)


class PlannedLU:
    """`fill` and `cost` are upper bounds. They are inf if the time would be past `limit`, or the memory."""

    def __init__(self, matrix: Any, order: np.ndarray, limit: float) -> None:
        self.order, self.matrix, n = order, matrix[order][:, order], len(order)
        # The factors lie within the Cholesky factor of the pattern made symmetric.
        pattern = (abs(self.matrix) + abs(self.matrix.T)).tocsr()
        most = MAX_FILL + FILL_PER_ENTRY * matrix.nnz
        rows = pattern.indptr.astype(np.int64), pattern.indices.astype(np.int64)
        self.fill, cost = _count(*rows, np.zeros((3, n), np.int64), float(most), float(limit))
        self.cost = cost + PER_STATE * n

    def solver(self, transposed: bool) -> Callable[..., np.ndarray]:
        """Make, use and drop it on one thread."""
        factors, place = factorise(self.matrix), np.argsort(self.order)

        def solve(b: np.ndarray, transposed: bool = transposed) -> np.ndarray:
            return factors.solve(b[self.order], "T" if transposed else "N")[place]

        return solve


def best_plan(matrix: Any, limit: float) -> PlannedLU:
    """COLAMD orders quickly. Minimum degree does it better, but is slow on dense factors or hubs."""
    plan = PlannedLU(matrix, _order(matrix, "COLAMD"), limit)
    if (
        2 * ORDERING_PER_ENTRY * matrix.nnz < plan.cost < math.inf
        and np.bincount(matrix.indices).max() <= HUB
    ):
        plan = min(
            plan, PlannedLU(matrix, _order(matrix, "MMD_AT_PLUS_A"), limit), key=lambda plan: plan.cost
        )
    return plan


def _order(matrix: Any, method: str) -> np.ndarray:
    from scipy.sparse import eye_array
    from scipy.sparse.linalg import spilu

    # SciPy orders only on the way to factors, so ask for ones that keep nothing.
    dominant = (matrix + eye_array(matrix.shape[0])).tocsc()
    return np.argsort(spilu(dominant, drop_tol=1e30, fill_factor=1, permc_spec=method, **NO_PIVOTING).perm_c)


@Kernel
def _count(
    offsets: np.ndarray, columns: np.ndarray, scratch: np.ndarray, most: float, limit: float
) -> tuple[float, float]:
    """A row of the factor has an entry in each column on the way up the elimination tree from its own."""
    parent, visited, height = scratch[0], scratch[1], scratch[2]
    fill = products = 0
    for row in range(len(parent)):
        for column in columns[offsets[row] : offsets[row + 1]]:
            while column < row and visited[column] != row:
                fill, products = fill + 1, products + 2 * height[column] + 1
                visited[column], height[column] = row, height[column] + 1
                parent[column] = parent[column] or row
                column = parent[column]
        if fill > most or PER_ENTRY * fill + PER_PRODUCT * products > limit:
            return math.inf, math.inf
    return fill, PER_ENTRY * fill + PER_PRODUCT * products
