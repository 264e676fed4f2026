"""What `features=` takes."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from rl_agents.learning.parts.schedules import checked
from rl_envs import checks
from rl_envs.docstrings import explaining
from rl_envs.jit import compiled

Bound = float | Sequence[float] | np.ndarray | None
Counts = int | Sequence[int] | np.ndarray
documented = explaining("""
    - `low`: the least value to tell apart, for all dimensions or for each. By default the space's own.
    - `high`: likewise the greatest. Where either is infinite, the first 1,000 steps set the scale.
""")


def _counts(name: str, given: Any) -> Any:
    each = partial(checks.integer, name, low=1, high=10**8)
    return None if given is None else tuple(map(each, given)) if np.ndim(given) else each(given)


def _bound(name: str, given: Any) -> Any:
    if given is None:
        return None
    if (array := np.asarray(given)).dtype.kind not in "iuf" or np.isnan(array).any():
        raise ValueError(f"{name} must be a number, or one for each dimension, not {given!r}")
    return tuple(array.astype(float).ravel().tolist()) if array.ndim else float(array)


def _tilings(name: str, given: Any) -> int | None:
    return None if given is None else checks.integer(name, given, 1, 4096)


def _groups(name: str, given: Any) -> Any:
    return np.unique(given, return_inverse=True)[1] if np.ndim(given) else checks.integer(name, given, 1)


@documented
@compiled
@checked(tilings=_tilings, tiles=_counts, low=_bound, high=_bound)
class TileCoding(NamedTuple):
    """Grids that are offset from each other, with a feature for each cell (Sutton and Barto, section 9.5.4).

    - `tilings`: the number of grids. By default it suits the number of dimensions.
    - `tiles`: how many cells span a dimension, for all or for each. The default is fewer for more dimensions.

    >>> import gymnasium as gym, rl_agents as rl
    >>> agent = rl.Sarsa(gym.make("MountainCar-v0"), features=rl.TileCoding(tilings=8, tiles=8))
    >>> agent.weights.shape  # an offset grid needs 9 by 9 cells, and there are 3 actions
    (648, 3)
    """

    tilings: int | None = None
    tiles: Counts | None = None
    low: Bound = None
    high: Bound = None


@documented
@compiled
@checked(order=partial(checks.integer, low=0), low=_bound, high=_bound)
class Fourier(NamedTuple):
    """cos(pi * c . s), where s is the observation scaled from 0 to 1 (Sutton and Barto, section 9.5.2).

    - `order`: there is a feature for each vector c of integers from 0 to this.

    >>> import gymnasium as gym, rl_agents as rl
    >>> rl.Sarsa(gym.make("MountainCar-v0"), features=rl.Fourier(3)).weights.shape
    (16, 3)
    """

    order: int
    low: Bound = None
    high: Bound = None


@compiled
@checked(groups=_groups)
class Aggregation(NamedTuple):
    """The states of a finite problem share their values in groups (Sutton and Barto, section 9.3).

    - `groups`: how many equal runs of consecutive states to make, or (S,) labels: each state's group.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> rl.TD(gym.make("LongWalk-v0"), features=rl.Aggregation(10)).weights.shape
    (10,)
    """

    groups: int | Sequence[Any] | np.ndarray


@documented
@compiled
@checked(n=_counts, low=_bound, high=_bound)
class Bins(NamedTuple):
    """Cut a Box into cells, each of which is a state of an ordinary table. It serves every learner.

    - `n`: how many cells span a dimension, for all or for each.

    >>> import gymnasium as gym, rl_agents as rl
    >>> rl.DynaQ(gym.make("MountainCar-v0"), features=rl.Bins(20)).Q.shape
    (400, 3)
    """

    n: Counts
    low: Bound = None
    high: Bound = None


class Encoding(Protocol):
    """The type of features of your own: a NamedTuple under `@compiled` that has `size` and `encode`.

    >>> import gymnasium as gym, rl_agents as rl
    >>> from typing import NamedTuple
    >>> @rl.compiled
    ... class Quadratic(NamedTuple):
    ...     size: int = 3
    ...     def encode(self, observation, out):
    ...         out[0], out[1], out[2] = 1.0, observation[0], observation[0] ** 2
    >>> rl.TD(gym.make("MountainCar-v0"), features=Quadratic()).learn(100).weights.shape
    (3,)
    """

    @property
    def size(self) -> int:
        """The number of features."""

    def encode(self, observation: np.ndarray, out: np.ndarray) -> None:
        """Write the features to `out`, which holds zeros.

        - `observation`: as a flat array of floats.
        - `out`: (size,).
        """


Features = TileCoding | Fourier | Aggregation | Bins | Encoding | np.ndarray | Sequence[Sequence[float]]
