"""Stratified bootstrap intervals for (environments, seeds) scores (Agarwal and others, 2021)."""

from collections.abc import Callable

import numpy as np
import pandas as pd

RESAMPLES = 2000
MOST_ENTRIES = 2**22  # of the resamples that are in memory together
ROUNDING = 1e-9  # a score this near a threshold reaches it


def _trimmed_mean(runs: np.ndarray, share: float) -> np.ndarray:
    """Along the last axis, without NaNs, and without this share of the others at each end."""
    runs, count = np.sort(runs) if share else runs, (~np.isnan(runs)).sum(axis=-1, keepdims=True)
    cut, rank = (share * count).astype(int), np.arange(runs.shape[-1])
    kept = (rank >= cut) & (rank < count - cut) if share else ~np.isnan(runs)
    return np.where(kept, runs, 0).sum(axis=-1) / kept.sum(axis=-1)


STATISTICS = {"mean": 0.0, "iqm": 0.25}  # the share that each trims


def estimate(scores: np.ndarray, statistic: str) -> tuple[float, ...]:
    """The statistic of all runs, and the ends of its 95% interval."""
    return tuple(map(float, _with_interval(scores, lambda runs: _trimmed_mean(runs, STATISTICS[statistic]))))


def profile(scores: np.ndarray, thresholds: np.ndarray) -> pd.DataFrame:
    """The share of the runs that reach each threshold, as `mean`, `low` and `high`."""

    def shares(runs: np.ndarray) -> np.ndarray:
        return np.stack([(runs >= threshold - ROUNDING).mean(axis=-1) for threshold in thresholds], axis=-1)

    return pd.DataFrame(dict(zip(["mean", "low", "high"], _with_interval(scores, shares), strict=True)))


def _with_interval(scores: np.ndarray, statistic: Callable[[np.ndarray], np.ndarray]) -> list[np.ndarray]:
    """Each environment keeps its number of runs. The seed is fixed, so an interval never changes."""
    (envs, seeds), random, found = scores.shape, np.random.default_rng(0), []
    at_a_time = max(1, MOST_ENTRIES // scores.size)
    with np.errstate(invalid="ignore"):  # there may be no runs with a value, or infinite ones
        whole = statistic(scores.ravel())
        if seeds == 1:
            return [whole, whole * np.nan, whole * np.nan]
        for done in range(0, RESAMPLES, at_a_time):
            drawn = random.integers(seeds, size=(min(at_a_time, RESAMPLES - done), envs, seeds))
            found.append(statistic(scores[np.arange(envs)[:, None], drawn].reshape(len(drawn), -1)))
        return [whole, *np.quantile(np.concatenate(found), [0.025, 0.975], axis=0)]
