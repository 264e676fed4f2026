"""A Box of observations, as a run sees it from Python."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from rl_agents.learning.features.coders import Scale, bins_of, coder_of, constant_weights
from rl_agents.learning.features.finite import Basis, encoded
from rl_agents.learning.features.kinds import Aggregation, Bins
from rl_agents.learning.features.linear import FeatureRows
from rl_agents.learning.features.sensing import LARGEST, Cells, Optimism, Sensor, Slots
from rl_agents.learning.parts.experience import Experience
from rl_envs.jit import Kernel, Pinned, unpin
from rl_envs.model.labels import Coordinates, Labels

FIRST_SLOTS = 8
NO_TABLE = "a Box has no list of states: ask `values(observations)` or `predict`, or use features=Bins(n)"


class BoxNumbering:
    """Like a `Numbering`. Where observations go to slots, `size` is 0 and `basis` has their features."""

    sensor: Sensor  # once `attach` has been called

    def __init__(self, space: spaces.Box, features: Any) -> None:
        if isinstance(features, (Aggregation, np.ndarray, list)):
            raise TypeError(f"these features list states, and {space} has no list: use Bins or TileCoding")
        self.space, self.shape, dimensions = space, space.shape, math.prod(space.shape)
        self.latest: Any = None  # the observation that was numbered last
        self.basis: Basis | None = None
        if isinstance(features, Bins):
            self._states: Any = Cells(bins_of(features, dimensions))
            self.size = self.rows = int(self._states.counts.prod())
        else:
            coder, self.size, self.rows = coder_of(features, dimensions), 0, FIRST_SLOTS
            self.basis = Basis(
                FeatureRows.blank(self.rows, coder.active), coder.size, constant_weights(coder)
            )
            self._states = Slots(coder, self.basis.rows, np.zeros((self.rows, dimensions)), np.zeros(1, int))
        self._scale = Scale.of(features, space.low.astype(float).ravel(), space.high.astype(float).ravel())

    def new_sensor(self, seen: Experience) -> Sensor:
        incoming, latest = (np.zeros(len(self._scale.low)) for _ in range(2))
        return Sensor(
            self._scale, self._states, seen, incoming, latest, Optimism.of(np.empty((0, 0)), np.empty(0), 1)
        )

    def attach(self, sensor: Sensor) -> None:
        self.sensor, self._states = sensor, sensor.states
        self.basis = self.basis and self.basis._replace(rows=sensor.states.rows)
        vars(self).pop("_bound", None)

    def number(self, observation: Any) -> int:
        return self._numbered(observation, -1)

    def next_number(self, observation: Any, terminated: bool, state: int) -> int:
        return state if terminated else self._numbered(observation, state + 1)

    def query(self, observations: Any) -> tuple[np.ndarray, FeatureRows | None]:
        """For one observation or a batch: their cells, or else zeros and their features."""
        given = np.asarray(observations)
        batch = given.shape[: max(0, given.ndim - len(self.shape))]
        if (
            given.dtype.kind not in "biuf"
            or given.shape != batch + self.shape
            or not (abs(given.astype(float)) < LARGEST).all()
        ):
            raise self._outside(observations)
        flat, states = (
            np.array(given.reshape(-1, len(self._scale.low)), float, order="C"),
            np.zeros(math.prod(batch), np.int64),
        )
        if self.basis:
            return states.reshape(batch), encoded(self._states.coder, self._scale, flat)
        _cells(self.sensor, flat, states)
        return states.reshape(batch), None

    def labels(self) -> Labels:
        if self.basis:
            raise AttributeError(NO_TABLE)
        return Coordinates(tuple(self._states.counts.tolist()))

    def _numbered(self, observation: Any, slot: int) -> int:
        incoming, number, handle, _ = self._bound
        try:
            if (
                observation.shape if type(observation) is np.ndarray else np.shape(observation)
            ) != self.shape:
                raise ValueError
            incoming[...] = observation
        except (TypeError, ValueError):
            raise self._outside(observation) from None
        self.latest = observation
        return number(handle, slot)

    @cached_property
    def _bound(self) -> tuple[np.ndarray, Any, Any, Pinned]:
        pinned = Pinned(self.sensor)
        return self.sensor.incoming.reshape(self.shape), _number.bind(pinned, 0), pinned.handle, pinned

    def _outside(self, observation: Any) -> ValueError:
        return ValueError(f"the observation {observation!r:.200} is not finite numbers of shape {self.shape}")

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_bound"}


@Kernel
def _number(handle: Any, slot: int) -> int:
    sensor = unpin(handle)
    return sensor.find() if slot < 0 else sensor.number(slot)


@Kernel
def _cells(sensor: Sensor, observations: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(out)):
        sensor.scale.apply(observations[row])
        out[row] = sensor.states.state(observations[row], sensor.scale.unit, 0, sensor.seen)
