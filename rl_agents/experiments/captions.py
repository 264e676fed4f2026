"""The words and numbers that tables and plots put beside the results."""

import math
import re
from typing import Any

import pandas as pd

import rl_agents
from rl_agents.experiments.variants import PARTS, SHORTHAND, setting

# These always show. Any other setting shows where two agents differ in it.
TELLING = "explore", "alpha", "lam", "planning_steps", "optimism", "learning_rate"


def agent_settings(settings: dict[str, Any]) -> tuple[list[str], dict[str, list[str]]]:
    """The settings that all learners share, and each agent's others, less those that its name gives."""
    agents = settings["agents"]
    own: dict[str, list[str]] = {}
    for name, about in agents.items():
        ours = "rule" in about  # our learners are compared with each other, and others within their class
        peers = [p for p in agents.values() if p["class"] == about["class"] or (ours and "rule" in p)]
        custom, own[name] = ours and about["class"] not in dir(rl_agents), []
        for key, value in about.items():
            if key == "gamma":
                own[name] += [_setting(key, value)] * (settings["gamma"] not in (value, None))
            elif key == "features" and ours and value is not None:
                own[name].append(_features(value, peers))
            elif _tells(key, value, peers) or (custom and _is_plain(key, value)):
                own[name].append(_setting(key, value))
    planners = [name for name, about in agents.items() if about["class"] == "ValueIteration"]
    learners = [
        texts for name, texts in own.items() if name not in planners and "optimism" not in agents[name]
    ]
    shared = [text for text in learners[0] if all(text in texts for texts in learners)] if learners else []
    for name, texts in own.items():
        own[name] = ["given the model, never explores"] * (name in planners)
        own[name] += [text for text in texts if text not in shared and not _gives(name, text)]
    return shared, own


def shared_line(shared: list[str]) -> str:
    return f"Shared settings: {', '.join(shared)}"


def _gives(name: str, text: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(text)}(?![\w.])", name))


def _tells(key: str, value: Any, peers: list[dict[str, Any]]) -> bool:
    if key == "n" and value != 1:  # one step goes without saying
        return True
    return key in TELLING or (key not in ("class", "rule") and any(p.get(key, value) != value for p in peers))


def _is_plain(key: str, value: Any) -> bool:
    word = isinstance(value, str) and re.fullmatch(r"[\w-]+", value)
    return key not in ("class", "rule") and bool(word or isinstance(value, (int, float)))


def _features(about: Any, peers: list[dict[str, Any]]) -> str:
    """By their kind or an array's shape, unless more is needed to tell them from another agent's."""

    def brief(features: Any) -> str:
        if isinstance(features, list):
            return "features=array"
        kind = features["class"] if isinstance(features, dict) else str(features)
        return "features=" + re.sub(r"(?<=\)) \w+$", "", kind)

    others = [peer.get("features") for peer in peers]
    alike = any(other != about and brief(other) == brief(about) for other in others)
    return _setting("features", about) if alike else brief(about)


def _setting(key: str, about: Any) -> str:
    value = _rebuilt(about)
    for short, kind in SHORTHAND.items():
        if key == "explore" and isinstance(value, kind):
            key, value = short, value[0]
    return setting(key, value)


def _rebuilt(about: Any) -> Any:
    """One of our explorers or schedules from its description. Other objects go by their class's name."""
    if not (isinstance(about, dict) and "class" in about):
        return about
    kind, fields = about["class"], {key: _rebuilt(part) for key, part in about.items() if key != "class"}
    if kind == "Constant":
        return fields.get("value")
    if kind in PARTS and tuple(fields) == PARTS[kind]._fields:
        return PARTS[kind]._make(fields.values())
    return f"{kind.split()[0]}({', '.join(setting(*item) for item in fields.items())})"


def overruns(frame: pd.DataFrame) -> list[str]:
    """A line for each agent that trained past the budget."""
    if "trained_steps" not in frame or not {"gap", "greedy_return"} & set(frame):
        return []
    most = frame.groupby("agent", sort=False)["trained_steps"].max().dropna()
    score = "gap" if "gap" in frame else "score"
    return [
        f"{name} finished its rollout, so its last {score} is after {steps:,.0f} steps."
        for name, steps in most.items()
    ]


def with_interval(mean: float, low: float, high: float) -> str:
    """Such as "49.46 [49.21, 49.71]". All three have the decimals that give the margin two digits."""
    if not math.isfinite(mean):
        return "" if math.isnan(mean) else str(mean)
    margin = max(high - mean, mean - low)
    if not math.isfinite(margin):  # one seed
        return f"{mean:z.4g}"
    if margin <= 1e-9 * abs(mean):  # all agree
        return f"{mean:z.4g} [{mean:z.4g}, {mean:z.4g}]"
    form = f"z.{max(0, 1 - math.floor(math.log10(margin)))}f"
    return f"{mean:{form}} [{low:{form}}, {high:{form}}]"
