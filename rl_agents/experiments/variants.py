"""One agent under several settings, for a parameter study."""

import inspect
import itertools
from functools import partial
from typing import Any

import numpy as np

from rl_agents import notation
from rl_agents.experiments.describing import described
from rl_agents.experiments.design import Maker
from rl_agents.learning.features.kinds import Aggregation, Bins, Fourier, TileCoding
from rl_agents.learning.parts.exploration import UCB, EpsilonGreedy, Greedy, RoundRobin, Softmax
from rl_agents.learning.parts.schedules import (
    Constant,
    Exponential,
    Harmonic,
    Linear,
    Polynomial,
    SampleAverage,
)

SHORTHAND = {"epsilon": EpsilonGreedy, "tau": Softmax, "c": UCB}
EXPLORERS = EpsilonGreedy, Softmax, Greedy, RoundRobin, UCB
SCHEDULES = SampleAverage, Harmonic, Polynomial, Linear, Exponential
PARTS: dict[str, Any] = {
    kind.__name__: kind for kind in (*EXPLORERS, *SCHEDULES, TileCoding, Fourier, Aggregation, Bins)
}
Variants = dict[str, tuple[str, dict[str, Any]]]  # for each agent of a grid, the grid's name and its values


class Variant(partial[Any]):
    """A maker that knows its place in a grid: `family` is the grid's name, and `varied` its own values."""

    family: str
    varied: dict[str, Any]


def grid(maker: Maker, name: str | None = None, /, **parameters: Any) -> dict[str, Maker]:
    """Agents for `compare`: every combination of the parameters given as lists, with the others fixed.

    - `maker`: a learner's class, or any function `(env, seed=, ...) -> agent`.
    - `name`: what each agent's label starts with; by default the maker's name.
    - `parameters`: the maker's keywords. A list or range is varied. `epsilon`, `tau` and `c` stand for
      `explore=EpsilonGreedy(epsilon)`, `Softmax(tau)` and `UCB(c)`.

    >>> import rl_agents as rl
    >>> list(rl.grid(rl.Sarsa, alpha=[0.1, 0.5], epsilon=0.05))
    ['Sarsa alpha=0.1', 'Sarsa alpha=0.5']
    """
    family = name or getattr(getattr(maker, "func", maker), "__name__", "agent")
    lists = {key: list(values) for key, values in parameters.items() if isinstance(values, (list, range))}
    for key, values in lists.items():
        if not values:
            raise ValueError(f"{key} lists no values")
    agents: dict[str, Maker] = {}
    for combination in itertools.product(*lists.values()):
        plain = (value.item() if isinstance(value, np.generic) else value for value in combination)
        varied = dict(zip(lists, plain, strict=True))
        label = " ".join([family, *(setting(key, value) for key, value in varied.items())])
        if label in agents:
            raise ValueError(f"the grid has {label!r} twice")
        agents[label] = variant = Variant(maker, **_expanded(maker, parameters | varied))
        variant.family, variant.varied = family, varied
    return agents


def setting(key: str, value: Any) -> str:
    """A short label. An explorer or schedule shows only the fields that differ from its defaults."""
    if isinstance(value, np.ndarray) and value.size > 10:
        return f"{key}={described(value)[:-12]}"  # its shape, and a few digits of its digest
    if hasattr(value, "_field_defaults") and not isinstance(value, Constant):
        defaults = value._field_defaults.items()
        given = [setting(*item) for item in value._asdict().items() if item not in defaults]
        return f"{key}={type(value).__name__}({', '.join(given)})"
    return f"{key}={value:.8g}" if isinstance(value, float) else f"{key}={value}"


def from_text(text: str) -> Any:
    """The value that prints as `text`, or else the text itself."""
    value = float(text) if text in ("inf", "-inf") else notation.value(text, PARTS)
    return value if str(value) == text else text


def _expanded(maker: Maker, parameters: dict[str, Any]) -> dict[str, Any]:
    own = inspect.signature(maker).parameters
    for key, kind in SHORTHAND.items():
        if key in parameters and key not in own and "explore" in own:
            if "explore" in parameters:
                raise ValueError(f"give only one of explore, {', '.join(SHORTHAND)}")
            parameters["explore"] = kind(parameters.pop(key))
    return parameters
