"""Learning curves and parameter studies."""

import textwrap
from collections import defaultdict
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from rl_agents.experiments import captions
from rl_agents.experiments.frames import MEASURES
from rl_agents.experiments.statistics import Statistics
from rl_agents.experiments.variants import setting
from rl_envs.drawing.style import COLOURS, Canvas, font
from rl_envs.drawing.style import name as shown

LINE_COLOURS = *COLOURS, "#555555"
# Dashes keep lines apart where they coincide, or where the colours come round again.
DASHES = "-", "--", "-.", (0, (4, 1)), (0, (3, 1, 1, 1, 1, 1))
QUALIFIERS = {"mean_reward": " while learning"}
ENOUGH_RUNS = 0.9  # the share of the runs that a point must rest on


def learning_curves(results: Statistics, measures: list[str]) -> Figure:
    figure, panels = _figure(results, len(measures))
    lines: dict[Any, Any] = {}
    for axes, measure in zip(panels, measures, strict=True):
        curves = results.curves(measure)
        counts = results.frame.groupby(["agent", results.unit], sort=False)[measure].count()
        for number, name in enumerate(results.settings["agents"]):
            # While few runs have finished an episode, their mean return is that of the lucky ones.
            runs = counts.loc[name]
            curve = curves.loc[name][runs >= ENOUGH_RUNS * runs.max()].dropna(subset="mean")
            if len(curve):
                lines[name] = _band(axes, number, curve.index, curve)
        if (best := _optimum(results, measure)) is not None:
            lines[None] = axes.axhline(best, color="black", linestyle=":", linewidth=1.2, zorder=1)
        if measure in ("gap", "rms_error"):
            _spread_small_errors(axes, curves["mean"].to_numpy())
        axes.set(xlabel=f"{results.unit}s", ylabel=MEASURES[measure] + QUALIFIERS.get(measure, ""))
        marks = results.settings["checkpoints"]
        if np.median(marks) < marks[-1] / 5:  # crowded towards the start
            axes.set_xscale("log")
        else:
            axes.set_xlim(0, None)
        axes.xaxis.set_major_formatter(EngFormatter(sep="") if axes.get_xlim()[1] > 9999 else "{x:g}")
    shared, own = captions.agent_settings(results.settings)
    notes = [captions.shared_line(shared)] * bool(shared) + captions.overruns(results.frame)
    if notes:
        note = "\n".join(shown(notes, number, 160) for number in range(len(notes)))
        figure.supxlabel(note, fontsize="medium", **font(note))
    return _with_legend(figure, lines, own)


def parameter_study(results: Statistics, measure: str, average: bool) -> Figure:
    figure, (axes,) = _figure(results, 1)
    summary = results.summary(average=average)[[measure, f"{measure}_low", f"{measure}_high"]]
    summary.columns = ["mean", "low", "high"]
    points: dict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
    for name, (family, varied) in results.variants.items():
        *others, (parameter, value) = varied.items()
        points[" ".join([family, *(setting(*other) for other in others)]), parameter][name] = value
    parameters = dict.fromkeys(parameter for _, parameter in points)
    values = [value for line in points.values() for value in line.values()]
    numeric = all(isinstance(value, (int, float)) for value in values)
    lines = {}
    for number, ((label, parameter), line) in enumerate(points.items()):
        names = sorted(line, key=line.__getitem__) if numeric else list(line)
        x = [line[name] if numeric else str(line[name]) for name in names]
        label += f" ({parameter})" if len(parameters) > 1 else ""
        lines[label] = _band(axes, number, x, summary.loc[names], marker="o")
    if numeric and min(values) > 0 and max(values) > 30 * min(values):
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlabel(", ".join(parameters))
    axes.set_ylabel(MEASURES[measure] + (", averaged over the run" if average else ""))
    return _with_legend(figure, lines, {})


def _figure(results: Statistics, panels: int) -> tuple[Figure, list[Axes]]:
    figure = Canvas(figsize=(3 + 4.4 * panels, 4.2), dpi=110, layout="constrained")
    name, seeds = results.settings["env"]["id"].split()[0], len(results.settings["seeds"])
    title = f"{name}: mean of {seeds:,} seeds with 95% intervals" if seeds > 1 else name
    figure.suptitle(title, **font(name))
    row = list(figure.subplots(1, panels, squeeze=False)[0])
    for axes in row:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    return figure, row


def _band(axes: Axes, number: int, x: Any, table: Any, marker: str = "") -> Any:
    colour, dashes = LINE_COLOURS[number % len(LINE_COLOURS)], DASHES[number % len(DASHES)]
    axes.fill_between(x, table["low"], table["high"], color=colour, alpha=0.15, linewidth=0)
    marker = "o" if len(x) == 1 else marker  # a lone point makes no line
    return axes.plot(x, table["mean"], color=colour, linestyle=dashes, marker=marker, markersize=4)[0]


def _optimum(results: Statistics, measure: str) -> float | None:
    """The best that a measure can be in expectation, where the optimal value tells."""
    gamma = results.settings["gamma"]
    if measure == "mean_reward" and "regret" in results.frame and gamma < 1 and results.optimum is not None:
        return results.optimum * (1 - gamma)
    if measure == "return" and gamma == 1:
        return results.optimum
    return {"gap": 0.0, "rms_error": 0.0, "regret": 0.0, "optimal_share": 1.0}.get(measure)


def _spread_small_errors(axes: Axes, errors: np.ndarray) -> None:
    """Early errors can be a thousand times the late ones that matter, and 0 has to show too."""
    positive = errors[np.isfinite(errors) & (errors > 0)]
    if len(positive) and positive.max() > 30 * positive.min():
        linear = 10 ** np.ceil(np.log10(max(positive.min(), positive.max() / 1e3)))
        axes.set_yscale("symlog", linthresh=linear)
        axes.yaxis.set_major_formatter("{x:g}")
        axes.set_ylim(-0.1 * linear, 1.5 * positive.max())


def _with_legend(figure: Figure, lines: dict[Any, Any], settings: dict[str, list[str]]) -> Figure:
    """Names the lines, each above its settings. That of the optimum has the key None, and comes last."""
    keys, names = sorted(lines, key=lambda key: key is None), []
    for number, key in enumerate(keys):
        # Lines break between settings, not within one.
        own = [shown([text], 0, 60).replace(" ", "\N{NO-BREAK SPACE}") for text in settings.get(key, [])]
        below = textwrap.wrap(", ".join(own), 36, break_long_words=False)
        name = "optimum" if key is None else shown(keys, number, 100)
        names.append("\n  ".join([name, *below]).replace("\N{NO-BREAK SPACE}", " "))
    rows = "\n".join(names).splitlines()
    columns = 1 + len(rows) // 18
    legend = figure.legend(
        [lines[key] for key in keys],
        [" "] * len(names),
        loc="outside right center",
        frameon=False,
        ncols=columns,
        handlelength=2.8,
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, **font(name))
    figure.set_figwidth(figure.get_figwidth() - 2 + columns * (0.7 + 0.08 * max(map(len, rows), default=0)))
    return figure
