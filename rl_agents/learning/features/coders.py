"""Each kind of features as compiled code, once the dimensions and bounds of the observations are known.

A coder's `write(observation, unit, index, value)` lists the features that may not be 0. `unit` is the
observation scaled from 0 to 1, and `index` starts out as 0, 1, 2, ...
"""

import math
from typing import Any, NamedTuple

import numpy as np

from rl_agents.learning.features.kinds import Bins, Fourier, TileCoding
from rl_agents.learning.parts.storage import stores
from rl_envs.jit import compiled
from rl_envs.jit.marks import methods

UNBOUNDED = 1e30  # spaces often give the largest float for a bound that they lack
CALIBRATION = 1000  # the observations that set the scale of an unbounded dimension
SCALED = TileCoding, Fourier, Bins
SPREADS = 1.5  # of an unbounded dimension, so many standard deviations each way get 70% of the cells
MAX_FEATURES, MAX_DENSE = 10**7, 10**5
# By the most dimensions: tilings and tiles. Each further dimension multiplies the cells, so they get coarser.
USUAL_TILES = {1: (8, 16), 2: (8, 8), 3: (16, 6), 4: (16, 4), 6: (16, 3), 10: (16, 2)}
BELOW_1 = 1 - 2**-30


@compiled
@stores("mean", "squares", "counted")
class Scale(NamedTuple):
    """Maps an observation into the unit cube. An unbounded dimension is squashed by its spread so far."""

    low: np.ndarray
    gain: np.ndarray  # 1 over the width, or 0 if unbounded
    mean: np.ndarray
    squares: np.ndarray  # the sum of squared deviations
    counted: np.ndarray
    unit: np.ndarray
    adapts: bool

    @classmethod
    def of(cls, features: Any, low: np.ndarray, high: np.ndarray) -> "Scale":
        if isinstance(features, SCALED):
            low = low if features.low is None else _each("low", features.low, len(low))
            high = high if features.high is None else _each("high", features.high, len(high))
            if (low > high).any():
                raise ValueError(f"low must not be above high, but they are {low} and {high}")
        bounded = np.maximum(np.abs(low), np.abs(high)) < UNBOUNDED
        low, high = np.where(bounded, low, 0.0), np.where(bounded, high, 0.0)
        gain, scaled = (high > low) / np.where(high > low, high - low, 1), isinstance(features, SCALED)
        mean, squares, counted, unit = (np.zeros(len(low)) for _ in range(4))
        return cls(low, gain, mean, squares, counted, unit, scaled and not bounded.all())

    def apply(self, observation: np.ndarray) -> None:
        for axis in range(len(observation)):
            share = 0.5
            if self.gain[axis] > 0:
                share = (observation[axis] - self.low[axis]) * self.gain[axis]
            elif self.squares[axis] > 0:
                away = observation[axis] - self.mean[axis]
                spread = SPREADS * SPREADS * self.squares[axis] / self.counted[axis]
                share += 0.5 * away / math.sqrt(away * away + spread)
            self.unit[axis] = min(max(share, 0.0), BELOW_1)

    def note(self, observation: np.ndarray) -> None:
        """Each dimension takes its first observations after the one at which it began to vary."""
        for axis in range(len(observation) * self.adapts):
            away, counted = observation[axis] - self.mean[axis], self.counted[axis]
            if counted < CALIBRATION and (counted != 1 or away != 0):
                self.counted[axis] += 1
                self.mean[axis] += away / (counted + 1)
                self.squares[axis] += away * (observation[axis] - self.mean[axis])


@compiled
class TileCoder(NamedTuple):
    size: int
    active: int
    tiles: np.ndarray  # by dimension
    strides: np.ndarray  # by dimension, and then that of a whole tiling
    offsets: np.ndarray  # (dimensions, tilings), in tiles

    def write(self, observation: np.ndarray, unit: np.ndarray, index: np.ndarray, value: np.ndarray) -> None:
        for tiling in range(self.active):
            index[tiling], value[tiling] = tiling * self.strides[-1], 1.0
        for axis in range(len(unit)):
            place, stride, offsets = unit[axis] * self.tiles[axis], self.strides[axis], self.offsets[axis]
            for tiling in range(self.active):
                index[tiling] += np.int32(place + offsets[tiling]) * stride


@compiled
class FourierCoder(NamedTuple):
    size: int
    active: int
    order: int
    sines: np.ndarray

    def write(self, observation: np.ndarray, unit: np.ndarray, index: np.ndarray, value: np.ndarray) -> None:
        # Adding one to an entry of c turns a feature's angle by pi * s, which is quicker than a cosine each.
        value[0], self.sines[0], done = 1.0, 0.0, 1
        for axis in range(len(unit) - 1, -1, -1):
            cos, sin = math.cos(math.pi * unit[axis]), math.sin(math.pi * unit[axis])
            for k in range(done * self.order):
                value[done + k] = value[k] * cos - self.sines[k] * sin
                self.sines[done + k] = value[k] * sin + self.sines[k] * cos
            done *= self.order + 1


@compiled
class RawCoder(NamedTuple):
    """A 1, and the observation as it is."""

    size: int
    active: int

    def write(self, observation: np.ndarray, unit: np.ndarray, index: np.ndarray, value: np.ndarray) -> None:
        value[0] = 1.0
        for axis in range(len(observation)):
            value[axis + 1] = observation[axis]


@compiled
class UsersCoder(NamedTuple):
    size: int
    active: int
    encoding: Any

    def write(self, observation: np.ndarray, unit: np.ndarray, index: np.ndarray, value: np.ndarray) -> None:
        for feature in range(len(value)):
            value[feature] = 0.0
        self.encoding.encode(observation, value)


RAW = "the observation itself"


def coder_of(features: Any, dimensions: int) -> Any:
    if isinstance(features, TileCoding):
        return _tile_coder(features, dimensions)
    if isinstance(features, Fourier):
        size = _limited((features.order + 1) ** dimensions, MAX_DENSE, features)
        return FourierCoder(size, size, features.order, np.zeros(size))
    if isinstance(features, type):
        raise TypeError(f"features must be made: call {features.__name__}(...)")
    if features is RAW:
        return RawCoder(dimensions + 1, dimensions + 1)
    if isinstance(features, tuple) and "encode" in methods(type(features)) and hasattr(features, "size"):
        size = _limited(getattr(features, "size", 0), MAX_DENSE, features)
        try:
            with np.errstate(all="ignore"):
                features.encode(np.zeros(dimensions), np.zeros(size))  # type: ignore[attr-defined]
        except IndexError as error:
            raise ValueError(
                f"{features} is given {dimensions} numbers and has room for {size}: {error}"
            ) from error
        return UsersCoder(size, size, features)
    raise TypeError(
        "features must be TileCoding(), Fourier(order), Bins(n) for a Box, Aggregation(groups) or an (S, d) "
        f"array for a finite space, or a compiled NamedTuple with `size` and `encode`, not {features!r:.100}"
    )


def constant_weights(coder: Any) -> np.ndarray | None:
    """Weights that make every value 1, where those are known."""
    if isinstance(coder, TileCoder):
        return np.full(coder.size, 1 / coder.active)
    return None if isinstance(coder, UsersCoder) else np.eye(1, coder.size)[0]


def bins_of(features: Bins, dimensions: int) -> np.ndarray:
    counts = _each("n", features.n, dimensions).astype(np.int64)
    _limited(math.prod(counts.tolist()), MAX_FEATURES, features)
    return counts


def _tile_coder(features: TileCoding, dimensions: int) -> TileCoder:
    usual = next((pair for most, pair in USUAL_TILES.items() if dimensions <= most), None)
    if usual is None and features.tiles is None:
        raise ValueError(
            f"an observation of {dimensions:,} numbers is too many for tile coding, which suits up to "
            f"{max(USUAL_TILES)}: give features of your own, or use a neural network from Stable-Baselines3"
        )
    tilings, tiles = usual or USUAL_TILES[max(USUAL_TILES)]
    tilings, each = features.tilings or tilings, _each("tiles", features.tiles or tiles, dimensions)
    cells = [int(count) + (tilings > 1) for count in each]
    size = _limited(tilings * math.prod(cells), MAX_FEATURES, features)
    # Offsets of 1, 3, 5, ... spread the tilings more evenly than equal ones (Miller and Glanz, 1996).
    offsets = np.outer(2 * np.arange(dimensions) + 1, np.arange(tilings)) % tilings / tilings
    return TileCoder(size, tilings, each, np.cumprod([1, *cells], dtype=np.int32), offsets)


def _each(name: str, given: Any, dimensions: int) -> np.ndarray:
    if np.ndim(given) and len(given) != dimensions:
        raise ValueError(
            f"{name} must be one number, or one for each of {dimensions} dimensions, not {given}"
        )
    return np.full(dimensions, given, float)


def _limited(size: Any, most: int, features: Any) -> int:
    if not (isinstance(size, (int, np.integer)) and 1 <= size <= most):
        raise ValueError(
            f"{features} must have from 1 to {most:,} features here: ask for fewer, or use a neural "
            "network from Stable-Baselines3"
        )
    return int(size)
