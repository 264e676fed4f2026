"""The results of an experiment: their statistics, pictures and files."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rl_agents.experiments import captions, loading
from rl_agents.experiments.folder import Folder, env_folder
from rl_agents.experiments.statistics import Statistics
from rl_envs.files.atomic import replacing
from rl_envs.files.tables import write_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class Results(Statistics):
    """What `compare` measured. The measures are these, where they apply:

    score          over several environments: 0 for the uniform policy, and 1 for an optimal one
    gap            the optimal value less that of the greedy policy
    greedy_return  the greedy policy's mean return over the `rollouts`
    rms_error      of a predictor's V
    mean_reward    per step since the start
    return         the mean over the episodes finished since the last checkpoint
    regret         the sum of how far each action so far fell short of the best
    optimal_share  the share of all pulls that went to a best arm

    - `frame`: a row for each agent, seed and checkpoint.
    - `settings`: what was asked for, with every default resolved.
    - `optimum`: the optimal value, averaged over the runs, if it is known.
    - `bias_variance`: of predictors, for each agent and checkpoint.
    - `variants`: for each agent from a `grid`, the grid's name and the agent's own values.
    - `by_env`: if several environments were compared, the results on each, by its name.

    >>> import rl_agents as rl
    >>> results = rl.compare("Watermelon-v0", {"Q": rl.QLearning}, steps=5000, seeds=3, workers=1)
    >>> results.measures
    ['gap', 'mean_reward', 'return', 'regret']
    >>> results.scores("gap")["Q"].round(6).tolist()  # every seed has found an optimal policy
    [0.0, 0.0, 0.0]
    """

    by_env: dict[str, "Results"] = field(default_factory=dict)

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> "Results":
        """Read stored results.

        - `folder`: one that `compare(out=)` or `save` wrote, in any release.
        """
        fields = loading.load(folder)
        envs = fields[1].get("envs", ())
        return cls(*fields, {name: cls.load(env_folder(Path(folder), name)) for name in envs})

    def plot(self, *measures: str, statistic: str = "mean", ax: Any = None) -> "Figure":
        """Learning curves with 95% bands, a panel for each measure.

        Over several environments, any measure but `score` has a panel for each of them.

        - `measures`: their names; by default those of `headline`, or only the first in a single `ax`.
        - `statistic`: as in `summary`.
        - `ax`: Matplotlib axes to draw in, one for each panel. The first gets the legend.
        """
        from rl_agents.experiments.figures import learning_curves

        usual = self.headline[: 1 if np.size(ax) == 1 and ax is not None else None]
        return learning_curves(self, self._panels(*measures or usual), statistic, ax)

    def plot_profile(self, *, average: bool = False, ax: Any = None) -> "Figure":
        """For each normalised score, the share of an agent's runs that reach it, with 95% bands.

        - `average`: whether to take each run's mean over all checkpoints, or else its last value.
        - `ax`: Matplotlib axes to draw in.

        >>> import rl_agents as rl
        >>> results = rl.compare(["Watermelon-v0", "Forest-v0"], {"Q": rl.QLearning}, steps=100, seeds=5)
        >>> results.plot_profile().savefig("profile.png")
        """
        from rl_agents.experiments.figures import performance_profiles

        if not self.by_env:
            raise ValueError("a profile needs normalised scores: give compare a list of environments")
        return performance_profiles(self, average, ax)

    def plot_study(self, measure: str | None = None, *, average: bool = False, ax: Any = None) -> "Figure":
        """A measure against the parameter that each `grid` lists last, a line for each other setting.

        An agent from no grid is a horizontal line. The panels are as in `plot`.

        - `measure`: one of `measures`; by default the first.
        - `average`: whether to take each run's mean over all checkpoints, or else its last value.
        - `ax`: Matplotlib axes to draw in, one for each panel. The first gets the legend.
        """
        from rl_agents.experiments.figures import parameter_study

        if not self.variants:
            raise ValueError("a parameter study needs agents from `grid`, with a list of values")
        return parameter_study(self, self._panels(measure), average, ax)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the results.

        - `path`: a .csv file, which gets `frame`. Any other path becomes a folder that `load` opens.
        """
        if Path(path).suffix.lower() == ".csv":
            write_table(self.frame, path)
        else:
            folder = Folder(path, self.settings)
            parts = [
                (Folder(env_folder(folder.path, name), own.settings), own)
                for name, own in self.by_env.items()
            ]
            for place, results in [*parts, (folder, self)]:
                results._fill(place)

    def _panels(self, *measures: str | None) -> list[tuple[Statistics, str, str]]:
        """The results, measure and title of each. Only scores can be averaged over environments."""
        panels: list[tuple[Statistics, str, str]] = []
        for measure in map(self._measure, measures):
            if self.by_env and measure != "score":
                panels += [(own, measure, name) for name, own in self.by_env.items() if measure in own.frame]
            else:
                panels.append((self, measure, ""))
        return panels

    def _fill(self, folder: Folder) -> None:
        where = folder.path
        folder.store_results(self.frame, self.optimum, self.bias_variance, self.variants)
        write_table(self.frame, where / "results.csv")
        write_table(self.summary().reset_index(), where / "summary.csv")
        write_table(pd.concat(map(self.differences, self.measures)).reset_index(), where / "differences.csv")
        figures = {"curves": self.plot(), "study": self.variants and self.plot_study()}
        for name, figure in (figures | {"profile": self.by_env and self.plot_profile()}).items():
            if figure:
                with replacing(where / f"{name}.png") as temporary:
                    figure.savefig(temporary, format="png")

    def __repr__(self) -> str:
        means = self.summary()[self.measures]
        budget = f"{self.settings['checkpoints'][-1]:,} {self.unit}s"
        where = f" on {len(self.by_env)} environments" if self.by_env else ""
        heading = f"<Results of {len(self.settings['seeds'])} seeds{where} after {budget}>"
        return "\n".join([heading, str(means), *captions.overruns(self.frame)])
