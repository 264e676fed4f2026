"""Intervals by the Bayesian bootstrap over episodes, with an allowance for what no episode showed."""

import math

import numpy as np

MAX_GROUPS = 500


class Bootstrap:
    """Each resample gives every episode a random exponential weight.

    A large log's episodes are first dealt at random into groups that share a weight, which changes no
    variance and bounds the work.
    """

    def __init__(self, episodes: int, resamples: int, confidence: float, seed: int | None) -> None:
        self.rng = np.random.default_rng(seed)
        self.resamples, self.confidence, self.n_groups = resamples, confidence, min(episodes, MAX_GROUPS)
        self.group = self.rng.permutation(episodes) % self.n_groups

    def margins(self, terms: np.ndarray, unseen: np.ndarray, size: float, variance: float = 0) -> np.ndarray:
        """How far the interval reaches below and above the estimate, as a negative and a positive number.

        - `terms`: by episode, what it adds to the estimate's error.
        - `unseen`: the most that one more observation could take off and add. Resampling is blind to rare
          outcomes, so each side gets that observation too. For a proportion, this is Clopper and Pearson's
          interval.
        - `size`: the number of independent terms. Percentiles are too narrow for few, so they are stretched
          as Student's t stretches the normal. One says nothing about the spread.
        - `variance`: of any further error, which is taken to be normal.
        """
        from scipy.special import ndtri, stdtrit

        if size < 2 - 1e-9:
            return np.array([-math.inf, math.inf])
        upper, rng, n = (1 + self.confidence) / 2, self.rng, self.resamples
        stretch = math.sqrt(size / (size - 1)) * stdtrit(size - 1, upper) / ndtri(upper)
        groups = np.bincount(self.group, terms - terms.mean(), self.n_groups)
        errors = stretch * (rng.standard_exponential((n, self.n_groups)) @ groups)
        errors += math.sqrt(variance) * rng.standard_normal(n)
        weight = -np.log((np.arange(n) + 0.5) / n)  # exponential, by its quantiles
        below = np.quantile(errors + weight * min(unseen[0], 0), 1 - upper)
        above = np.quantile(errors + weight * max(unseen[1], 0), upper)
        return np.array([min(below, 0), max(above, 0)])
