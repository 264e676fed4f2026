"""The tables of an experiment, with means and intervals over the seeds."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rl_agents.experiments import bootstrap
from rl_agents.experiments.frames import MEASURES
from rl_agents.experiments.variants import Variants
from rl_envs import checks

RANGES: dict[str, tuple[int | None, int | None]] = {
    "gap": (0, None),
    "rms_error": (0, None),
    "regret": (0, None),
    "optimal_share": (0, 1),
}
RANGES["score"] = None, 1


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
    def is_bandit(self) -> bool:
        """Whether the problem is one, which has its own measures."""
        return "optimal_share" in self.frame and "envs" not in self.settings

    @property
    def measures(self) -> list[str]:
        """Those that this experiment has, the most telling first."""
        if "envs" in self.settings:
            names = ["score"]
        elif self.is_bandit:
            names = ["mean_reward", "regret", "optimal_share", "gap", "greedy_return", "rms_error", "return"]
        else:
            # Where every step costs the same, only the return can tell agents apart.
            by_return = self.settings["gamma"] == 1 or self.frame["mean_reward"].nunique() == 1
            by_return |= "greedy_return" in self.frame
            by_return &= not self.settings.get("average")
            names = [
                "gap",
                "greedy_return",
                "rms_error",
                *["mean_reward", "return"][:: -1 if by_return else 1],
                "regret",
            ]
        names += [*(["score"] if "score" not in names else []), *self.settings.get("measures", [])]
        return [name for name in names if name in self.frame and self.frame[name].notna().any()]

    @property
    def headline(self) -> list[str]:
        """The measures that the default plot and the command's table show."""
        first = self.measures[: 1 if self.measures[0] == "rms_error" else 2]
        first[1:] = [name for name in first[1:] if self.frame[name].nunique() > 1]  # a constant tells nothing
        return [name for name in self.measures if name in (*first, *self.settings.get("measures", ()))]

    def curves(self, measure: str | None = None, *, statistic: str = "mean") -> pd.DataFrame:
        """A measure's `mean` (or `iqm`) over the runs and its 95% interval, by agent and checkpoint.

        - `measure`: one of `measures`; by default the first.
        - `statistic`: as in `summary`.
        """
        measure = self._measure(measure)
        if self._by_students_t(statistic):
            return _interval(self.frame.groupby(["agent", self.unit], sort=False)[measure], measure)
        agents, marks = list(self.settings["agents"]), self.settings["checkpoints"]
        values = self.frame[measure].to_numpy().reshape(len(agents), -1, len(marks))
        columns = pd.MultiIndex.from_product([agents, marks], names=["agent", self.unit])
        return self._estimate(pd.DataFrame(np.hstack(list(values)), columns=columns), measure, statistic)

    def scores(self, measure: str | None = None, *, average: bool = False) -> pd.DataFrame:
        """Each run's value of a measure, as a table of seeds (or environments and seeds) by agents.

        - `measure`: one of `measures`; by default the first.
        - `average`: whether to take each run's mean over all checkpoints, or else its last value.
        """
        seeds = pd.Index(self.settings["seeds"], name="seed")
        if "envs" in self.settings:
            seeds = pd.MultiIndex.from_product([self.settings["envs"], seeds], names=["env", "seed"])
        agents = pd.Index(self.settings["agents"], name="agent")
        column = self.frame[self._measure(measure)]
        runs = pd.DataFrame(column.to_numpy().reshape(agents.size * seeds.size, -1))
        values = runs.mean(axis=1) if average else runs.iloc[:, -1]
        return pd.DataFrame(values.to_numpy().reshape(agents.size, -1).T, seeds, agents)

    def summary(self, *, average: bool = False, statistic: str = "mean") -> pd.DataFrame:
        """A row for each agent: every measure's mean with `_low` and `_high` ends of its 95% interval.

        - `average`: whether to take each run's mean over all checkpoints, or else its last value.
        - `statistic`: "mean", or "iqm" for the mean of the middle half of the runs. That, and any statistic
          over several environments, gets a bootstrap interval that resamples each environment's seeds.

        >>> import rl_agents as rl
        >>> envs, agents = ["Watermelon-v0", "Forest-v0"], {"planner": rl.ValueIteration}
        >>> rl.compare(envs, agents, steps=10, seeds=3).summary(statistic="iqm").loc["planner"].tolist()
        [1.0, 1.0, 1.0]
        """
        parts = []
        for name in self.measures:
            interval = self._estimate(self.scores(name, average=average), name, statistic)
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
        table = self._estimate(scores.drop(columns=baseline).sub(scores[baseline], axis=0), None, "mean")
        return table.assign(baseline=baseline, measure=self._measure(measure))

    def _measure(self, name: str | None) -> str:
        if name is None:
            return self.measures[0]
        known = dict.fromkeys([*MEASURES, *self.settings.get("measures", ())])
        return checks.choice("measure", name, [measure for measure in known if measure in self.frame])

    def _by_students_t(self, statistic: str) -> bool:
        checks.choice("statistic", statistic, list(bootstrap.STATISTICS))
        return statistic == "mean" and "envs" not in self.settings

    def _estimate(self, runs: pd.DataFrame, measure: str | None, statistic: str) -> pd.DataFrame:
        """The statistic of each column, with its interval."""
        if self._by_students_t(statistic):
            return _interval(runs, measure)
        seeds = len(self.settings["seeds"])
        rows = [bootstrap.estimate(column.reshape(-1, seeds), statistic) for column in runs.to_numpy().T]
        return pd.DataFrame(rows, runs.columns, [statistic, "low", "high"], float)


def _interval(samples: Any, measure: str | None) -> pd.DataFrame:
    """Student's t interval for the mean of each column or group, kept within the measure's range."""
    from scipy.special import stdtrit

    with np.errstate(invalid="ignore"):  # an infinite gap has no interval
        mean, count = samples.mean(), samples.count()
        half = samples.std() * stdtrit(np.maximum(count - 1, 1), 0.975) / np.sqrt(count)
    table = pd.DataFrame({"mean": mean, "low": mean - half, "high": mean + half})
    return table.clip(*RANGES[measure]) if measure in RANGES else table
