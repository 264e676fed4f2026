"""Learning curves and parameter studies."""

import math
import textwrap
from collections import defaultdict
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from rl_agents.experiments import bootstrap, captions
from rl_agents.experiments.frames import MEASURES
from rl_agents.experiments.statistics import Statistics
from rl_agents.experiments.variants import setting
from rl_envs.drawing.style import COLOURS, Canvas, axes_of, font
from rl_envs.drawing.style import name as shown

LINE_COLOURS = *COLOURS, "#555555"
# Dashes keep lines apart where they coincide, or where the colours come round again.
DASHES = "-", "--", "-.", (0, (4, 1)), (0, (3, 1, 1, 1, 1, 1))
QUALIFIERS = {"mean_reward": " while learning"}
ENOUGH_RUNS = 0.9  # the share of the runs that a point must rest on
RUNAWAY = 20  # so many times the typical result would press the other curves flat
MAX_COLUMNS = 3

Panel = tuple[Statistics, str, str]  # the results to draw, their measure, and a title


def learning_curves(whole: Statistics, panels: list[Panel], statistic: str, ax: Any) -> Figure:
    every = _axes(whole, panels, ax, "interquartile mean" if statistic == "iqm" else "mean")
    lines: dict[Any, Any] = {}
    for axes, (results, measure, _) in zip(every, panels, strict=True):
        curves, drawn = results.curves(measure, statistic=statistic).rename(columns={statistic: "mean"}), []
        counts = results.frame.groupby(["agent", results.unit], sort=False)[measure].count()
        for number, name in enumerate(results.settings["agents"]):
            # While few runs have finished an episode, their mean return is that of the lucky ones.
            runs = counts.loc[name]
            curve = curves.loc[name][runs >= ENOUGH_RUNS * runs.max()].dropna(subset="mean")
            if len(curve):
                lines[name] = _band(axes, number, curve.index, curve)
                drawn.append(curve["mean"].to_numpy())
        if (best := _optimum(results, measure)) is not None:
            lines[None] = axes.axhline(best, color="black", linestyle=":", linewidth=1.2, zorder=1)
        _fit_scale(axes, drawn, best, errors=measure in ("gap", "rms_error"))
        axes.set_xlabel(f"{results.unit}s")
        _label(axes, measure, QUALIFIERS.get(measure, ""))
        marks = results.settings["checkpoints"]
        if np.median(marks) < marks[-1] / 5:  # crowded towards the start
            axes.set_xscale("log")
        else:
            axes.set_xlim(0, None)
        axes.xaxis.set_major_formatter(EngFormatter(sep="") if axes.get_xlim()[1] > 9999 else "{x:g}")
    shared, own = captions.agent_settings(whole.settings)
    notes = [captions.shared_line(shared)] * bool(shared) + captions.overruns(whole.frame)
    if notes and ax is None:
        note = "\n".join(shown(notes, number, 160) for number in range(len(notes)))
        every[0].figure.supxlabel(note, fontsize="medium", **font(note))
    return _with_legend(every[0], lines, own, inside=ax is not None)


def performance_profiles(results: Statistics, average: bool, ax: Any) -> Figure:
    (axes,) = _axes(results, [(results, "score", "")], ax, "profiles")
    scores, lines = results.scores("score", average=average), {}
    # A run can be any distance below the uniform policy, so the axis need not show the worst tenth.
    thresholds = np.linspace(np.clip(scores.quantile(0.1).min() - 0.05, -1, 0), 1, 201)
    for number, (name, runs) in enumerate(scores.items()):
        table = bootstrap.profile(runs.to_numpy().reshape(-1, len(results.settings["seeds"])), thresholds)
        lines[name] = _band(axes, number, thresholds, table)
    axes.set(xlim=thresholds[[0, -1]], ylim=(-0.02, 1.02), ylabel="share of runs with at least this score")
    axes.set_xlabel("normalised score" + ", averaged over the run" * average + " (0 uniform, 1 optimal)")
    return _with_legend(axes, lines, captions.agent_settings(results.settings)[1], inside=ax is not None)


def parameter_study(whole: Statistics, panels: list[Panel], average: bool, ax: Any) -> Figure:
    every = _axes(whole, panels, ax)
    points: dict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
    for name, (family, varied) in whole.variants.items():
        *others, (parameter, value) = varied.items()
        points[" ".join([family, *(setting(*other) for other in others)]), parameter][name] = value
    parameters = dict.fromkeys(parameter for _, parameter in points)
    values = [value for line in points.values() for value in line.values()]
    numeric = all(isinstance(value, (int, float)) for value in values)
    fixed = [name for name in whole.settings["agents"] if name not in whole.variants]
    lines = {}
    for axes, (results, measure, _) in zip(every, panels, strict=True):
        summary = results._estimate(results.scores(measure, average=average), measure, "mean")
        for number, ((label, parameter), line) in enumerate(points.items()):
            names = sorted(line, key=line.__getitem__) if numeric else list(line)
            x = [line[name] if numeric else str(line[name]) for name in names]
            label += f" ({parameter})" if len(parameters) > 1 or label in fixed else ""
            lines[label] = _band(axes, number, x, summary.loc[names], marker="o")
        for number, name in enumerate(fixed, len(points)):
            (mean, low, high), looks = summary.loc[name, ["mean", "low", "high"]], _looks(number)
            lines[name] = axes.axhline(mean, **looks)
            if np.isfinite([low, high]).all():
                axes.axhspan(low, high, color=looks["color"], alpha=0.15, linewidth=0)
        if numeric:
            _fit_values(axes, np.unique(values))
        axes.set_xlabel(", ".join(parameters))
        _label(axes, measure, ", averaged over the run" if average else "")
    own = captions.agent_settings(whole.settings)[1]
    return _with_legend(every[0], lines, {name: own[name] for name in fixed}, inside=ax is not None)


def _fit_values(axes: Axes, values: np.ndarray) -> None:
    """A logarithmic axis, if the values are far apart or it spreads them more evenly."""
    if values[0] <= 0 or not 8 * values[0] <= values[-1] < np.inf:
        return
    plain, logarithmic = (gaps.std() / gaps.mean() for gaps in np.diff([values, np.log(values)]))
    if logarithmic < plain or values[-1] > 30 * values[0]:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.tick_params(axis="x", which="minor", labelbottom=False)
        if logarithmic < min(plain, 0.5) and len(values) <= 7:
            axes.set_xticks(values, [f"{value:.3g}" if value < 100 else f"{value:g}" for value in values])


def _label(axes: Axes, measure: str, ending: str) -> None:
    text = shown([MEASURES.get(measure, measure)], 0, 60) + ending
    axes.set_ylabel(text, **font(text))


def _axes(results: Statistics, panels: list[Panel], ax: Any, what: str = "mean") -> list[Axes]:
    """The user's, or else those of a new figure."""
    every = list(axes_of(ax)) or _new_axes(results, len(panels), what)
    if len(every) != len(panels) or any(axes.name == "3d" for axes in every):
        listed = "; ".join(" on ".join(filter(None, panel[1:])) for panel in panels)
        raise ValueError(f"ax must have {len(panels)} flat axes, one for each panel: {listed}")
    for number, (axes, (_, _, title)) in enumerate(zip(every, panels, strict=True)):
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
        if title and not axes.get_title():
            axes.set_title(title := shown([panel[2] for panel in panels], number), **font(title))
    return every


def _new_axes(results: Statistics, count: int, what: str) -> list[Axes]:
    rows = math.ceil(count / MAX_COLUMNS)
    columns = math.ceil(count / rows)
    figure = Canvas(figsize=(3 + 4.4 * columns, 0.8 + 3.4 * rows), dpi=110, layout="constrained")
    envs, seeds = results.settings.get("envs"), len(results.settings["seeds"])
    name = (
        f"{len(envs)} environment{'s' * (len(envs) > 1)}"
        if envs
        else results.settings["env"]["id"].split()[0]
    )
    title = f"{name}: {what} of {seeds:,} seeds with 95% intervals" if seeds > 1 else name
    figure.suptitle(title, **font(name))
    return [figure.add_subplot(rows, columns, number + 1) for number in range(count)]


def _looks(number: int) -> dict[str, Any]:
    return {"color": LINE_COLOURS[number % len(LINE_COLOURS)], "linestyle": DASHES[number % len(DASHES)]}


def _band(axes: Axes, number: int, x: Any, table: Any, marker: str = "") -> Any:
    looks = _looks(number)
    axes.fill_between(x, table["low"], table["high"], color=looks["color"], alpha=0.15, linewidth=0)
    marker = "o" if len(x) == 1 else marker  # a lone point makes no line
    return axes.plot(x, table["mean"], marker=marker, markersize=4, **looks)[0]


def _optimum(results: Statistics, measure: str) -> float | None:
    """The best that a measure can be in expectation, where the optimal value tells."""
    gamma, horizon, optimum = results.settings["gamma"], results.settings.get("horizon"), results.optimum
    if results.settings.get("average"):
        if measure == "mean_reward" and not horizon:
            return optimum
    elif measure == "mean_reward" and results.is_bandit and gamma < 1 and optimum is not None:
        return optimum * (1 - gamma) / (1 - gamma**horizon if horizon else 1)
    elif measure == "return" and gamma == 1:
        return optimum
    return {"gap": 0.0, "rms_error": 0.0, "regret": 0.0, "optimal_share": 1.0, "score": 1.0}.get(measure)


def _fit_scale(axes: Axes, curves: list[np.ndarray], best: float | None, errors: bool) -> None:
    """Keep the axis linear over the typical results, and make it logarithmic beyond if a curve goes far.

    Early `errors` can also be a thousand times the late ones that matter, and 0 has to show too.
    """
    curves = [finite for curve in curves if len(finite := curve[np.isfinite(curve)])]
    values = np.concatenate([*curves, [best or 0.0]])
    if not len(sizes := np.abs(values[values != 0])):
        return
    ends = sorted(abs(curve[-1]) for curve in curves if curve[-1])
    typical = max(ends[(len(ends) - 1) // 2] if ends else sizes.max(), abs(best or 0.0))
    if errors and sizes.max() > 30 * sizes.min():
        # Where most have converged, a tiny error is no reason to spend the axis on tinier ones.
        linear, share = 10 ** np.ceil(np.log10(max(sizes.min(), min(sizes.max() / 1e3, typical)))), 0.2
    elif sizes.max() > RUNAWAY * typical:
        power = 10 ** np.floor(np.log10(2 * typical))
        linear, share = next(power * step for step in (1, 2, 5, 10) if power * step >= 2 * typical), 1.0
    else:
        return
    decades = np.log10(sizes.max() / linear)
    axes.set_yscale("symlog", linthresh=linear, linscale=max(1, share * decades))
    lowest = int(np.ceil(np.log10(linear * 3)))
    far = 10.0 ** np.arange(lowest, min(np.log10(sizes.max()) + 1, 308), max(1, np.ceil(decades / 6)))
    ticks = np.concatenate([[linear] if errors else linear * np.arange(1, 6) / 5, far])
    axes.set_yticks([*-ticks[::-1], 0, *ticks])
    axes.yaxis.set_major_formatter("{x:g}")
    low, high = values.min(), values.max()
    axes.set_ylim(
        min(low - 0.1 * linear, 1.5 * low * (low < -linear)),
        max(high + 0.1 * linear, 1.5 * high * (high > linear)),
    )


def _with_legend(axes: Axes, lines: dict[Any, Any], settings: dict[str, list[str]], inside: bool) -> Figure:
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
    figure: Any = axes.figure.figure  # the whole, if the axes are in a subfigure
    place = {"fontsize": "small"} if inside else {"loc": "outside right center", "frameon": False}
    legend = (axes if inside else figure).legend(
        [lines[key] for key in keys], [" "] * len(names), ncols=columns, handlelength=2.8, **place
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, **font(name))
    if not inside:
        room = columns * (0.7 + 0.08 * max(map(len, rows), default=0))
        figure.set_figwidth(figure.get_figwidth() - 2 + room)
    return figure
