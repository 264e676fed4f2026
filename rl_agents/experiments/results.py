"""The results of an experiment, and their statistics."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rl_agents.experiments import captions, loading
from rl_agents.experiments.folder import Folder
from rl_agents.experiments.frames import MEASURES
from rl_agents.experiments.variants import Variants
from rl_envs import checks

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RANGES = {"gap": (0, None), "rms_error": (0, None), "regret": (0, None), "optimal_share": (0, 1)}


@dataclass(frozen=True, repr=False)
class Results:
    """What `compare` measured. The measures are these, where they apply:

    gap            the optimal value less that of the greedy policy
    rms_error      of a predictor's V
    mean_reward    per step since the start
    return         the mean over the episodes finished since the last checkpoint
    regret         the expected reward lost so far against a bandit's best arm
    optimal_share  the share of all pulls that went to a best arm

    - `frame`: a row for each agent, seed and checkpoint.
    - `settings`: what was asked for, with every default resolved.
    - `optimum`: the optimal value, averaged over the runs, if it is known.
    - `bias_variance`: of predictors, for each agent and checkpoint.
    - `variants`: for each agent from a `grid`, the grid's name and the agent's own values.

    >>> import rl_agents as rl
    >>> results = rl.compare("Watermelon-v0", {"Q": rl.QLearning}, steps=5000, seeds=3, workers=1)
    >>> results.measures
    ['gap', 'mean_reward', 'return']
    >>> results.scores("gap")["Q"].round(6).tolist()  # every seed has found an optimal policy
    [0.0, 0.0, 0.0]
    """

    frame: pd.DataFrame
    settings: dict[str, Any]
    optimum: float | None
    bias_variance: pd.DataFrame
    variants: Variants = field(default_factory=dict)

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> "Results":
        """Read stored results.

        - `folder`: one that `compare(out=)` or `save` wrote, in any release.
        """
        return cls(*loading.load(folder))

    @property
    def unit(self) -> str:
        """What the budget counts: "step" or "episode"."""
        return self.settings["unit"]

    @property
    def measures(self) -> list[str]:
        """Those that this experiment has, the most telling first."""
        if "regret" in self.frame:
            names = ["mean_reward", "regret", "optimal_share", "gap", "rms_error", "return"]
        else:
            # Where every step costs the same, only the return can tell agents apart.
            by_return = self.settings["gamma"] == 1 or self.frame["mean_reward"].nunique() == 1
            names = ["gap", "rms_error", *["mean_reward", "return"][:: -1 if by_return else 1]]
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
        measure, shape = self._measure(measure), (len(self.settings["agents"]), len(self.settings["seeds"]))
        runs = pd.DataFrame(self.frame[measure].to_numpy().reshape(shape[0] * shape[1], -1))
        values = runs.mean(axis=1) if average else runs.iloc[:, -1]
        seeds, agents = (
            pd.Index(self.settings["seeds"], name="seed"),
            pd.Index(self.settings["agents"], name="agent"),
        )
        return pd.DataFrame(values.to_numpy().reshape(shape).T, seeds, agents)

    def summary(self, *, average: bool = False) -> pd.DataFrame:
        """A row for each agent: every measure's mean with `_low` and `_high` ends of its 95% interval.

        - `average`: whether to take each run's mean over all checkpoints, or else its last value.
        """
        parts = [
            _interval(self.scores(name, average=average), name).set_axis(
                [name, f"{name}_low", f"{name}_high"], axis=1
            )
            for name in self.measures
        ]
        if len(self.bias_variance):
            by_agent = self.bias_variance.groupby("agent", sort=False)[["bias", "variance"]]
            parts.append(
                by_agent.agg(lambda values: values.mean(skipna=False)) if average else by_agent.last()
            )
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

    def plot(self, *measures: str) -> "Figure":
        """Learning curves with 95% bands, a panel for each measure.

        - `measures`: their names; by default those of `headline`.
        """
        from rl_agents.experiments.figures import learning_curves

        return learning_curves(self, [self._measure(name) for name in measures or self.headline])

    def plot_study(self, measure: str | None = None, *, average: bool = False) -> "Figure":
        """A measure against the parameter that each `grid` lists last, a line for each other setting.

        - `measure`: one of `measures`; by default the first.
        - `average`: whether to take each run's mean over all checkpoints, or else its last value.
        """
        from rl_agents.experiments.figures import parameter_study

        if not self.variants:
            raise ValueError("a parameter study needs agents from `grid`, with a list of values")
        return parameter_study(self, self._measure(measure), average)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the results.

        - `path`: a .csv file, which gets `frame`. Any other path becomes a folder that `load` opens.
        """
        from rl_envs.files.tables import write_table

        if Path(path).suffix.lower() == ".csv":
            write_table(self.frame, path)
        else:
            self._fill(Folder(path, self.settings))

    def _fill(self, folder: Folder) -> None:
        from rl_envs.files.atomic import replacing
        from rl_envs.files.tables import write_table

        where = folder.path
        folder.store_results(self.frame, self.optimum, self.bias_variance, self.variants)
        write_table(self.frame, where / "results.csv")
        write_table(self.summary().reset_index(), where / "summary.csv")
        write_table(pd.concat(map(self.differences, self.measures)).reset_index(), where / "differences.csv")
        for name, figure in {"curves": self.plot(), "study": self.variants and self.plot_study()}.items():
            if figure:
                with replacing(where / f"{name}.png") as temporary:
                    figure.savefig(temporary, format="png")

    def __repr__(self) -> str:
        means = self.summary()[self.measures]
        budget = f"{self.settings['checkpoints'][-1]:,} {self.unit}s"
        heading = f"<Results of {len(self.settings['seeds'])} seeds after {budget}>"
        return "\n".join([heading, str(means), *captions.overruns(self.frame)])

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
    return pd.DataFrame({"mean": mean, "low": mean - half, "high": mean + half}).clip(
        *RANGES.get(measure or "", ())
    )
