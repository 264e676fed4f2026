"""Empirical Bayes for the chances of outcomes.

In many problems one coin or one chance of a slip serves many pairs. The counts of all pairs then show which
chances are common, and each pair's noisy frequencies are drawn toward those. Where chances really differ, the
fitted prior is broad and moves little.
"""

import numpy as np

# The candidates, evenly spaced on the scale where a frequency's noise is the same everywhere.
CHANCES = np.sin((np.arange(100) + 0.5) * np.pi / 200) ** 2
FINER_TRIES = 12_000  # a frequency from so many is as precise as that spacing, and so counts for half
FEWEST_OUTCOMES, MOST_OUTCOMES = 50, 1000  # to fit a prior on
NEGLIGIBLE = -50  # a log-likelihood; `exp` is slow where it underflows
ROUNDS = 20  # of expectation-maximisation; more would fit the noise


def pooled_chances(pair: np.ndarray, times: np.ndarray, tries: np.ndarray) -> np.ndarray:
    """Each outcome's chance, from the number of its `pair`, its count, and its pair's count."""
    chances = times / tries
    # An outcome seen once hints at others not yet seen, whose absence would bias the prior.
    pooled = (times < tries) & (np.bincount(pair, times == 1)[pair] == 0)
    if np.count_nonzero(pooled) < FEWEST_OUTCOMES:
        return chances
    counts, which = np.unique(times[pooled] + 1j * tries[pooled], return_inverse=True)
    hits, misses = counts.real[:, None], (counts.imag - counts.real)[:, None]
    likelihood = hits * np.log(CHANCES) + misses * np.log1p(-CHANCES)
    likelihood = np.exp(np.maximum(likelihood - likelihood.max(axis=1, keepdims=True), NEGLIGIBLE))
    prior = _fitted_prior(likelihood[which[:: 1 + len(which) // MOST_OUTCOMES]])
    means = np.einsum("ij,j", likelihood, prior * CHANCES) / np.einsum("ij,j", likelihood, prior)
    chances[pooled] = (times[pooled] + FINER_TRIES * means[which]) / (tries[pooled] + FINER_TRIES)
    return chances / np.bincount(pair, chances)[pair]


def _fitted_prior(likelihood: np.ndarray) -> np.ndarray:
    """Weights of the candidates. Not `@`, whose last bits depend on the number of threads."""
    prior = np.ones(len(CHANCES))
    for _ in range(ROUNDS):
        prior = prior * np.einsum("ij,i", likelihood, 1 / np.einsum("ij,j", likelihood, prior))
    return prior + 1 / len(CHANCES)  # as if one more outcome could have had any chance
