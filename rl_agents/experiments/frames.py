"""Join finished runs into the tables that `Results` holds."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from rl_agents.experiments import pairwise
from rl_agents.experiments.scoring import Columns
from rl_agents.experiments.variants import Variants

MEASURES = {
    "score": "normalised score",
    "gap": "gap to the optimal value",
    "greedy_return": "return of the greedy policy",
    "rms_error": "RMS error of V",
    "mean_reward": "mean reward per step",
    "regret": "regret",
    "optimal_share": "share of optimal pulls",
    "return": "return per episode",
}
COUNTS = "step", "episode"
OTHER_COLUMNS = (
    "agent",
    "env",
    "seed",
    "trained_steps",
    "optimum",
    "bias",
    "variance",
    "errors",
    *pairwise.COLUMNS,
)
Fields = tuple[pd.DataFrame, dict[str, Any], float | None, pd.DataFrame, Variants]  # those of `Results`


def own_measures(measures: Any, parameters: Iterable[str]) -> dict[str, Callable[[Any], float]]:
    """The user's measures, checked. Each becomes a column, as do the `parameters` that grids vary."""
    if not isinstance(measures, Mapping) or not all(map(callable, measures.values())):
        raise TypeError('measures must map names to functions, such as {"top": lambda agent: agent.Q.max()}')
    taken = {*MEASURES, *COUNTS, *OTHER_COLUMNS, *parameters}
    for name in measures:
        if not isinstance(name, str) or not name:
            raise TypeError(f"a measure's name must be text, not {name!r}")
        if name in taken or name.endswith(("_low", "_high")):
            raise ValueError(f"the results use the name {name!r} themselves: give your measure another")
    return dict(measures)


def gathered(by_agent: list[list[Columns]], settings: dict[str, Any], variants: Variants) -> Fields:
    """Join each agent's batches, in order."""
    seeds, marks = settings["seeds"], settings["checkpoints"]
    frames, spreads, optimum = [], [], None
    for name, parts in zip(settings["agents"], by_agent, strict=True):
        known = *COUNTS, *MEASURES, *settings.get("measures", ()), "trained_steps"
        names = [column for column in dict.fromkeys(known) if column in parts[0]]
        columns = {column: np.concatenate([part[column] for part in parts]) for column in names}
        if np.array_equal(columns.get("trained_steps", ()), columns["step"]):
            del columns["trained_steps"]
        if "regret" in columns and np.isnan(columns["regret"]).all():
            del columns["regret"]
        labels = {"agent": name, "seed": np.repeat(seeds, len(marks))}
        _, varied = variants.get(name, ("", {}))
        varied = {k: v if isinstance(v, (int, float)) else str(v) for k, v in varied.items()}
        frame = pd.DataFrame(varied | labels | {k: v.ravel() for k, v in columns.items()})
        frames.append(frame[list(labels | varied | columns)])
        if "optimum" in parts[0]:
            optimum = float(np.concatenate([part["optimum"] for part in parts]).mean())
        if len(seeds) > 1 and all(np.isfinite(part.get("error_sum", np.nan)).all() for part in parts):
            # The mean square error is bias squared plus variance, each averaged over the states.
            bias_squared = np.mean((pairwise.total(parts) / len(seeds)) ** 2, axis=1)
            variance = np.maximum(0, np.mean(columns["rms_error"] ** 2, axis=0) - bias_squared)
            rows = pd.DataFrame({"agent": name, settings["unit"]: marks})
            spreads.append(rows.assign(bias=np.sqrt(bias_squared), variance=variance))
    bias_variance = pd.concat(spreads, ignore_index=True) if spreads else pd.DataFrame()
    return pd.concat(frames, ignore_index=True), settings, optimum, bias_variance, variants
