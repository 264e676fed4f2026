"""Solve linear equations with nothing but products by their matrix."""

from collections.abc import Callable
from functools import partial

import numpy as np

Product = Callable[[np.ndarray], np.ndarray]
STRIDE = 23  # a prime, so that few periods divide it
FEWEST_STRIDED = 8 * STRIDE  # with fewer iterations it is not worth a try
FEWEST_CONJUGATE = 8  # fewer iterations may stall before they find the flat directions
LITTLE = 0.1  # conjugate gradients stop once the later half of them adds less than this share
LEAST_COSINE = 0.7  # a shorter second half-step loses digits, and stalls (Sleijpen and van der Vorst, 1995)


def krylov(apply: Product, b: np.ndarray, iterations: int, accuracy: float) -> tuple[np.ndarray | None, int]:
    """Solve apply(x) = b by BiCGSTAB (van der Vorst, 1992). Gives x, or None if it fails, and the iterations.

    SciPy's takes its dot products on BLAS's threads, which are many times slower when cores are busy.
    """
    dot, size = partial(np.einsum, "i,i"), np.abs(b).max() or 1.0
    x, residual = np.zeros(len(b)), b / size
    shadow = np.random.default_rng(0).random(len(b))  # the usual choice, b, breaks down if b is sparse
    direction, rho = residual.copy(), dot(shadow, residual)
    with np.errstate(all="ignore"):
        for done in range(1, iterations + 1):
            moved = apply(direction)
            alpha = rho / dot(shadow, moved)
            x += alpha * direction
            residual -= alpha * moved
            if np.abs(residual).max() > accuracy:
                pushed = apply(residual)
                along, length = dot(pushed, residual), dot(pushed, pushed)
                omega = np.copysign(
                    max(abs(along) / length, LEAST_COSINE * (dot(residual, residual) / length) ** 0.5), along
                )
                x += omega * residual
                residual -= omega * pushed
            if not np.abs(residual).max() > accuracy:
                return x * size if np.abs(apply(x) - b / size).max() <= 10 * accuracy else None, done
            rho, earlier = dot(shadow, residual), rho
            direction -= omega * moved
            direction *= (rho / earlier) * (alpha / omega)
            direction += residual
    return None, iterations


def strided(apply: Product, b: np.ndarray, iterations: int, accuracy: float) -> tuple[np.ndarray | None, int]:
    """The same where apply(x) = x - P x, by taking STRIDE steps of the chain P at a time.

    That leaves only its slow modes, such as the moves among weakly joined clusters. Next to the fast ones,
    `krylov` would lose them to rounding. `iterations` still counts pairs of products.
    """

    def summed(y: np.ndarray) -> np.ndarray:
        x = y.copy()
        for _ in range(STRIDE - 1):
            x += y - apply(x)
        return x

    y, done = krylov(lambda y: apply(summed(y)), b, iterations // STRIDE, accuracy)
    return None if y is None else summed(y), done * STRIDE


def approach(apply: Product, b: np.ndarray, iterations: int, accuracy: float) -> tuple[np.ndarray, int]:
    """One of those, or if both fail as many plain sweeps, which come nearer slowly but surely.

    Also gives the iterations to allow next time.
    """
    for method in (krylov, strided) if iterations >= FEWEST_STRIDED else (krylov,):
        if (x := method(apply, b, iterations, accuracy)[0]) is not None:
            return x, iterations
    x = b.copy()
    for _ in range(iterations):
        x += b - apply(x)
    return x, 3 * iterations


def conjugate_gradients(apply: Product, b: np.ndarray, precondition: Product = np.copy) -> np.ndarray | None:
    """Roughly solve apply(x) = b, for a symmetric matrix. `precondition` gives a cheap guess at x.

    It stops once the later half of its iterations has added little to b @ x, which is what a Newton step
    needs. Gives None if the matrix turns out not to be positive definite.
    """
    dot, x, residual = partial(np.einsum, "i,i"), np.zeros(len(b)), b.copy()
    direction, totals = precondition(b), [0.0]
    first = size = dot(b, direction)
    while size > 1e-12 * first:
        moved = apply(direction)
        if not (curvature := dot(direction, moved)) > 0:
            return None
        x += size / curvature * direction
        residual -= size / curvature * moved
        totals.append(totals[-1] + size**2 / curvature)
        if len(totals) > FEWEST_CONJUGATE and totals[len(totals) // 2] > (1 - LITTLE) * totals[-1]:
            break
        size, earlier = dot(residual, guess := precondition(residual)), size
        direction = guess + size / earlier * direction
    return x
