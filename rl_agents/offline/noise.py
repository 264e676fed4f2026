"""How noisy the logged mean of each action is, where most have too few tries to show it themselves."""

from typing import Any

import numpy as np

from rl_agents.offline.counting import CountedModel

NORMAL_KURTOSIS = 3.0


class MeanNoise:
    """From the TD `errors` by step and their pairs' `means`, for values from a chain with these `shares`.

    `of_try` is the variance of one try. Those of a pair's mean, which include the noise in the values that
    it leads to, come in four kinds:

    - `pooled`: drawn toward its state's and the whole log's, as far as they look alike. To shrink by.
    - `cautious`: at least that, and more if the pair's own tries vary more. To doubt a result by.
    - `unbiased`: from the pair's own tries alone, if it has several.
    - `of_state`: the same per try for a whole state. To weigh by, since it hardly moves with the mean.
    """

    def __init__(
        self, model: CountedModel, means: np.ndarray, errors: np.ndarray, gamma: float, shares: Any
    ) -> None:
        self.resolution = 1e-9 * (np.abs(means).max() or 1.0)  # smaller differences are rounding
        squares = errors**2
        own, freedom = np.bincount(model.pair_of_step, squares), model.tries - 1
        self.freedom = freedom.sum() + 1
        overall = (own.sum() + np.var(means)) / self.freedom
        scale = overall + self.resolution**2
        squares /= scale

        # The rarer the large errors, the more tries it takes before a pair's own variance means anything. If
        # they are skewed it also moves with the pair's mean, and to weigh by it would bias the prior.
        kurtosis, skew = squares @ squares / self.freedom, squares @ errors / self.freedom
        prior_tries = max(kurtosis, NORMAL_KURTOSIS) * (1 + skew**2 / scale)
        # Nor does it mean anything if the variances differ no more than normal samples make them.
        dispersion = (np.sum((own / scale - freedom) ** 2) - 2 * freedom.sum()) / (freedom @ freedom + 1)
        prior_tries = max(prior_tries, 2 / max(dispersion, 1e-6))
        self.unevenness = float(np.clip(2 * dispersion, 0, 1))

        in_state = (model.by_state(own) + prior_tries * overall) / (model.by_state(freedom) + prior_tries)
        in_state = in_state[model.state]
        self.of_try = (own + prior_tries * in_state) / (freedom + prior_tries)
        as_shown = (own + in_state) / model.tries
        passed_on = gamma**2 * (model.exposure @ model.by_state(shares**2 * as_shown / model.tries))

        def of_mean(of_try: np.ndarray) -> np.ndarray:
            return of_try / model.tries + passed_on + self.resolution**2

        self.pooled, self.cautious = of_mean(self.of_try), of_mean(np.maximum(as_shown, self.of_try))
        self.unbiased = of_mean(np.where(freedom > 0, own / np.maximum(freedom, 1), in_state))
        self.of_state = of_mean(in_state)
