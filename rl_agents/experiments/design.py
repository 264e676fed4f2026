"""What an experiment is: its environment, agents, budget and seeds, checked before anything runs."""

import copy
import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import gymnasium as gym

from rl_agents import problems
from rl_agents.learning.engine.lanes import INTERLEAVED
from rl_agents.learning.engine.learner import Env
from rl_envs import MDP, checks
from rl_envs.wrappers import time_limit

Maker = Callable[..., Any]  # (env, seed=) -> agent
MAX_ROWS = 50_000_000
STEPS_PER_BATCH, FEWEST_BATCHES = 10**6, 8  # enough work to pay for a task, and enough tasks to share out


@dataclass(frozen=True)
class EnvSource:
    """Makes each run's environment. It can travel to another process."""

    factory: Callable[..., Env]
    fixed: bool  # whether every environment is known to pose the same problem
    seeded: bool = False  # whether the factory takes the run's seed
    testbed: bool = False  # whether it makes Testbed-v0 with that seed
    horizon: int | None = None  # the step at which to end episodes

    @classmethod
    def of(cls, env: Any, arguments: Mapping[str, Any] | None, horizon: int | None) -> "EnvSource":
        """A horizon replaces the time limit that an id or a model would get by default."""
        limit = {"max_episode_steps": horizon} if horizon and isinstance(env, (str, MDP)) else {}
        return replace(cls._of(env, limit | dict(arguments or {})), horizon=horizon)

    @classmethod
    def _of(cls, env: Any, arguments: dict[str, Any]) -> "EnvSource":
        if isinstance(env, MDP):
            env, arguments = "Tabular-v0", arguments | {"mdp": env}
        if isinstance(env, str):
            spec = problems.make(env, **arguments).spec
            assert spec is not None
            seeded = spec.id == "Testbed-v0" and "seed" not in arguments
            ours = str(spec.entry_point).startswith("rl_envs.")
            fixed = ours and not seeded and arguments.get("seed", 0) is not None
            if str(spec.entry_point).startswith("gymnasium.envs.toy_text."):
                fixed = spec.kwargs.get("map_name", "") is not None  # with none, a lake is random
            # A spec, unlike an id, needs no registration in a worker.
            return cls(partial(gym.make, spec), fixed, seeded, seeded)
        if isinstance(env, gym.Env) and not arguments:
            return cls(partial(copy.deepcopy, env), fixed=True)
        if not callable(env):
            raise TypeError(f"env must be an id or a function that makes an environment, not {env!r}")
        factory = partial(env, **arguments)
        seed = inspect.signature(factory).parameters.get("seed")
        source = cls(factory, False, seed is not None and seed.default in (None, seed.empty))
        first, second = source.make(0), source.make(0)
        if first.unwrapped is second.unwrapped:  # as from `lambda: env`; runs must not share it
            return cls._of(first, {})
        first.close()
        second.close()
        return source

    def make(self, seed: int) -> Env:
        env = self.factory(seed=seed) if self.seeded else self.factory()
        if isinstance(env, MDP):
            env = gym.make("Tabular-v0", mdp=env, max_episode_steps=self.horizon)
        if not isinstance(env, gym.Env):
            raise TypeError(f"the function for env returned {env!r}, not a Gymnasium environment or an MDP")
        if self.horizon is None or (limit := time_limit(env)) == self.horizon:
            return env
        if limit and limit < self.horizon:
            raise ValueError(
                f"the time limit ends episodes after {limit:,} steps, before the horizon of "
                f"{self.horizon:,}: make the environment with max_episode_steps={self.horizon}"
            )
        return gym.wrappers.TimeLimit(env, self.horizon)


@dataclass(frozen=True)
class Budget:
    unit: str  # "step" or "episode"
    marks: tuple[int, ...]

    @classmethod
    def of(
        cls, steps: int | None, episodes: int | None, checkpoints: int | Iterable[int], log: bool
    ) -> "Budget":
        if (steps is None) == (episodes is None):
            raise TypeError("give a budget of either steps or episodes")
        unit = "step" if episodes is None else "episode"
        total = checks.integer(f"{unit}s", steps if episodes is None else episodes, 1, 10**15)
        if isinstance(checkpoints, Iterable):
            marks = {checks.integer("a checkpoint", mark, 1, total) for mark in checkpoints}
        else:
            count = min(total, checks.integer("checkpoints", checkpoints, 1, 10**6))
            first = min(10, total // count)
            ratios = (round(first * (total / first) ** (k / (count - 1))) for k in range(count - 1))
            marks = set(ratios if checks.flag("log", log) else (total * k // count for k in range(1, count)))
        return cls(unit, tuple(sorted(marks | {total})))

    @property
    def steps(self) -> int:
        """Of one run; for a budget in episodes, a guess."""
        return self.marks[-1] * (1 if self.unit == "step" else 100)


def seed_list(seeds: int | Iterable[int]) -> list[int]:
    if not isinstance(seeds, Iterable):
        return list(range(checks.integer("seeds", seeds, 1, 10**7)))
    listed = [checks.integer("a seed", seed, 0) for seed in seeds]
    if not listed or len(set(listed)) < len(listed):
        raise ValueError("seeds must be a count, or a list of at least one seed with none repeated")
    return listed


def named_makers(agents: Mapping[str, Maker]) -> dict[str, Maker]:
    if not isinstance(agents, Mapping) or not agents:
        raise TypeError('agents must map names to makers, such as {"Q-learning": rl.QLearning}')
    for name, maker in agents.items():
        if not isinstance(name, str):
            raise TypeError(f"an agent's name must be text, not {name!r}")
        if not callable(maker):
            raise TypeError(
                f"each run needs a new agent, so {name!r} must be a class or a function of (env, seed=), "
                f"such as functools.partial(rl.QLearning, alpha=0.1), not {maker!r}"
            )
    return dict(agents)


def accepts(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> bool:
    try:
        inspect.signature(function).bind(*arguments, **keywords)
    except TypeError:
        return False
    except ValueError:  # it is built in, and shows no signature
        pass
    return True


def with_criterion(maker: Maker, **criterion: Any) -> Maker:
    """A maker that takes a discount or a horizon, and has not been given its own, gets the experiment's."""
    given = {key: value for key, value in criterion.items() if value is not None}
    if not given:
        return maker
    wanted = inspect.signature(maker).parameters.keys() - getattr(maker, "keywords", {}).keys()
    given = {key: value for key, value in given.items() if key in wanted}
    return partial(maker, **given) if given else maker


def batches(runs: range, budget: Budget, shape: tuple[int, int]) -> list[range]:
    """Short runs go together, to spread the cost of a task. The split never depends on the workers."""
    table_size = shape[0] * -(-shape[1] // 32) + shape[1]  # of one checkpoint, in numbers
    quick = -(-STEPS_PER_BATCH // (budget.steps * INTERLEAVED)) * INTERLEAVED
    small = 2**22 // (table_size * len(budget.marks))
    size = max(1, min(quick, small, -(-len(runs) // FEWEST_BATCHES)))
    return [runs[first : first + size] for first in range(0, len(runs), size)]
