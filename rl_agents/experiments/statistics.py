"""The tables of an experiment, with means and intervals over the seeds."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rl_agents.experiments.frames import MEASURES
from rl_agents.experiments.variants import Variants
from rl_envs import checks

RANGES = {"gap": (0, None), "rms_error": (0, None), "regret": (0, None), "optimal_share": (0, 1)}


@dataclass(frozen=True, repr=False)
class Statistics:
    """All of `Results` but its pictures and files."""

    frame: pd.DataFrame
    settings: dict[str, Any]
    optimum: float | None
    bias_variance: pd.DataFrame
    variants: Variants = field(default_factory=dict)

    @property
    def unit(self) -> str:
        """What the budget counts: "step" or "episode"."""
        return self.settings["unit"]

    @property
    def measures(self) -> list[str]:
        """Those that this experiment has, the most telling first."""
        if "regret" in self.frame:
            names = ["mean_reward", "regret", "optimal_share", "gap", "greedy_return", "rms_error", "return"]
        else:
            # Where every step costs the same, only the return can tell agents apart.
            by_return = self.settings["gamma"] == 1 or self.frame["mean_reward"].nunique() == 1
            by_return |= "greedy_return" in self.frame
            names = [
                "gap",
                "greedy_return",
                "rms_error",
                *["mean_reward", "return"][:: -1 if by_return else 1],
            ]
        return [name for name in names if name in self.frame and self.frame[name].notna().any()]

    @property
    def headline(self) -> list[str]:
        """The measures that the default plot and the command's table show."""
        return self.measures[: 1 if self.measures[0] == "rms_error" else 2]

    def curves(self, measure: str | None = None) -> pd.DataFrame:
        """A measure's `mean` over the seeds and its 95% interval, by agent and checkpoint.

        - `measure`: one of `measures`; by default the first.
        """
        measure = self._measure(measure)
        return _interval(self.frame.groupby(["agent", self.unit], sort=False)[measure], measure)

    def scores(self, measure: str | None = None, *, average: bool = False) -> pd.DataFrame:
        """Each run's value of a measure, as a table of seeds by agents.

        - `measure`: one of `measures`; by default the first.
        - `average`: whether to take each run's mean over all checkpoints, or else its last value.
        """
        seeds = pd.Index(self.settings["seeds"], name="seed")
        agents = pd.Index(self.settings["agents"], name="agent")
        column = self.frame[self._measure(measure)]
        runs = pd.DataFrame(column.to_numpy().reshape(agents.size * seeds.size, -1))
        values = runs.mean(axis=1) if average else runs.iloc[:, -1]
        return pd.DataFrame(values.to_numpy().reshape(agents.size, -1).T, seeds, agents)

    def summary(self, *, average: bool = False) -> pd.DataFrame:
        """A row for each agent: every measure's mean with `_low` and `_high` ends of its 95% interval.

        - `average`: whether to take each run's mean over all checkpoints, or else its last value.
        """
        parts = []
        for name in self.measures:
            interval = _interval(self.scores(name, average=average), name)
            parts.append(interval.set_axis([name, f"{name}_low", f"{name}_high"], axis=1))
        if len(self.bias_variance):
            by_agent = self.bias_variance.groupby("agent", sort=False)[["bias", "variance"]]
            parts.append(by_agent.agg(pd.Series.mean, skipna=False) if average else by_agent.last())
        return pd.concat(parts, axis=1)

    def differences(
        self, measure: str | None = None, *, baseline: str | None = None, average: bool = False
    ) -> pd.DataFrame:
        """Each agent less the baseline, paired by seed, with 95% intervals.

        - `measure`: one of `measures`; by default the first.
        - `baseline`: the name of an agent; by default the first.
        - `average`: whether to take each run's mean over all checkpoints, or else its last value.
        """
        scores = self.scores(measure, average=average)
        baseline = checks.choice("baseline", baseline or scores.columns[0], scores.columns)
        table = _interval(scores.drop(columns=baseline).sub(scores[baseline], axis=0), None)
        return table.assign(baseline=baseline, measure=self._measure(measure))

    def _measure(self, name: str | None) -> str:
        if name is None:
            return self.measures[0]
        return checks.choice("measure", name, [known for known in MEASURES if known in self.frame])


def _interval(samples: Any, measure: str | None) -> pd.DataFrame:
    """Student's t interval for the mean of each column or group, kept within the measure's range."""
    from scipy.special import stdtrit

    with np.errstate(invalid="ignore"):  # an infinite gap has no interval
        mean, count = samples.mean(), samples.count()
        half = samples.std() * stdtrit(np.maximum(count - 1, 1), 0.975) / np.sqrt(count)
    table = pd.DataFrame({"mean": mean, "low": mean - half, "high": mean + half})
    return table.clip(*RANGES[measure]) if measure in RANGES else table
