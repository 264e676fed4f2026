"""The limits of floating point, which every error bound allows for."""

from typing import Any

import numpy as np

from rl_envs.jit import compiled

EPS = float(np.finfo(float).eps)
HUGE = 1e300  # values this large count as overflow, since a few more sums would reach inf
TINY = 1e-200  # stands in for a scale of 0, so that it can be divided by
OVERFLOW = "the values are too large for floating point: scale the rewards down, or lower gamma"


@compiled
def roundoff(terms: Any) -> float:
    """The relative error of a mean of so many terms, whose weights add up to 1 only to rounding."""
    return 2 * EPS * (terms + 2.0)


@compiled
def snapped(reward: float, error: float) -> tuple[float, float]:
    """A mean reward and its error. One that is 0 but for rounding must not look like endless gain or loss."""
    return (0.0, error + abs(reward)) if abs(reward) <= error else (reward, error)
