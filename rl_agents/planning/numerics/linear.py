"""Two solvers for the linear equations of a Markov chain: iterative and direct."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np


def krylov(
    apply: Callable[[np.ndarray], np.ndarray], b: np.ndarray, iterations: int, accuracy: float
) -> np.ndarray | None:
    """Solve apply(x) = b by BiCGSTAB (van der Vorst, 1992), or return None if the iterations run out.

    SciPy's takes its dot products on BLAS's threads, which are many times slower when cores are busy.
    """
    dot, size = partial(np.einsum, "i,i"), np.abs(b).max() or 1.0
    x, residual = np.zeros(len(b)), b / size
    shadow = np.random.default_rng(0).random(len(b))  # the usual choice, b, breaks down if b is sparse
    direction, rho = residual, dot(shadow, residual)
    with np.errstate(all="ignore"):
        for _ in range(iterations):
            if not np.abs(residual).max() > accuracy:
                return x * size if np.abs(apply(x) - b / size).max() <= 10 * accuracy else None
            moved = apply(direction)
            alpha = rho / dot(shadow, moved)
            residual = residual - alpha * moved
            pushed = apply(residual)
            omega = dot(pushed, residual) / (dot(pushed, pushed) or 1.0)
            x += alpha * direction + omega * residual
            residual -= omega * pushed
            rho, earlier = dot(shadow, residual), rho
            direction = residual + (rho / earlier) * (alpha / omega) * (direction - omega * moved)
    return None


def approach(
    apply: Callable[[np.ndarray], np.ndarray], b: np.ndarray, iterations: int, accuracy: float
) -> np.ndarray:
    """`krylov`, or if that fails as many plain sweeps, which come nearer slowly but surely."""
    if (x := krylov(apply, b, iterations, accuracy)) is None:
        x = b.copy()
        for _ in range(2 * iterations):
            x += b - apply(x)
    return x


def factorise(moves: Any) -> Callable[[np.ndarray], np.ndarray]:
    """A function that solves x = b + moves @ x for any b.

    SciPy frees the factors only if they are dropped on the thread that made them. So make, use and drop the
    function within one call of `interruptible`.
    """
    from scipy.sparse import eye_array
    from scipy.sparse.linalg import splu

    # The diagonal dominates, so pivoting would only spoil the ordering.
    return splu((eye_array(moves.shape[0]) - moves).tocsc(), diag_pivot_thresh=0).solve
