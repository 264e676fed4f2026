"""The same agents on several environments, with scores that can be pooled."""

import math
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import pandas as pd

from rl_agents.experiments.experiment import Experiment, StudyPlan
from rl_agents.experiments.folder import Folder, env_folder
from rl_agents.experiments.results import Results

SHARED = "unit", "checkpoints", "seeds", "ties", "rollouts", "horizon", "average", "measures"


def named_envs(given: Any) -> dict[str, Any]:
    """The environments of a list or mapping, by name. Empty if only one is `given`, by itself."""
    if not isinstance(given, (Mapping, list, tuple)):
        return {}
    names = list(given) if isinstance(given, Mapping) else [_name(*item) for item in enumerate(given)]
    if not names or not all(isinstance(name, str) for name in names):
        raise TypeError("env must list at least one environment, or map names to environments")
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"{twice[0]!r} is listed twice: give env as a mapping, with a name for each")
    return dict(given) if isinstance(given, Mapping) else dict(zip(names, given, strict=True))


def _name(number: int, env: Any) -> str:
    if isinstance(env, str):
        return env
    if isinstance(env, gym.Env) and env.spec and env.spec.id != "Tabular-v0":
        return env.spec.id
    name = getattr(env, "__name__", "")
    return name if name.isidentifier() else f"env {number}"


def run(
    envs: dict[str, Any],
    plan: StudyPlan,
    out: Any,
    command: str | None,
    workers: int | None,
    scheduler: str | None,
    progress: bool,
) -> Results:
    """Every environment and its folder are checked before any is run."""
    experiments = {name: _experiment(name, env, plan) for name, env in envs.items()}
    settings = _shared_settings({name: each.settings for name, each in experiments.items()})
    folder = None if out is None else Folder(out, settings, command)
    folders = {
        name: folder and Folder(env_folder(folder.path, name), each.settings, command)
        for name, each in experiments.items()
    }
    by_env = {
        name: each.run(folders[name], workers, scheduler, name if progress else None)
        for name, each in experiments.items()
    }
    frame = pd.concat([own.frame.assign(env=name) for name, own in by_env.items()], ignore_index=True)
    frame.insert(1, "env", frame.pop("env"))
    order = frame["agent"].map({name: number for number, name in enumerate(plan.makers)})
    frame = frame.iloc[order.argsort(kind="stable")].reset_index(drop=True)
    whole = Results(frame, settings, None, pd.DataFrame(), next(iter(by_env.values())).variants, by_env)
    if folder:
        whole._fill(folder)
    return whole


def _experiment(name: str, env: Any, plan: StudyPlan) -> Experiment:
    experiment = Experiment(env, plan, normalised=True)
    if experiment.scorer is None:
        raise ValueError(f"{name} has no model, so its scores cannot be normalised: compare on it by itself")
    if not 0 < experiment.scorer.span < math.inf:
        raise ValueError(
            f"on {name} the uniform policy is {experiment.scorer.span:g} below the optimum, so scores cannot "
            "be normalised from one to the other"
        )
    return experiment


def _shared_settings(by_env: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Each environment's own folder has its discount, its agents' defaults and its fingerprints."""
    first, *others = by_env.values()
    agents = {
        name: {
            key: value
            for key, value in about.items()
            if key == "class" or all(other["agents"][name].get(key) == value for other in others)
        }
        for name, about in first["agents"].items()
    }
    shared = {key: first[key] for key in SHARED if key in first}
    return {"envs": list(by_env), "gamma": None, **shared, "agents": agents}
