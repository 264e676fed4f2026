"""Every other public function, on a slippery maze of about a thousand states and one ten times the size.

Where there is no peer, a row stands beside the plain operation that sets its limit.
"""

import io
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd
from gymnasium.envs.toy_text.frozen_lake import generate_random_map

import rl_agents as rl
from benchmarks.speed.timing import Row, best
from rl_envs import MDP, check_model
from rl_envs.catalogue.grids import maze

Timed = tuple[Callable[[], object]] | tuple[Callable[[], object], str, Callable[[], object]]


def models(mdp: MDP, side: int, folder: Path) -> dict[str, Timed]:
    env = gym.make("Tabular-v0", mdp=mdp)
    P, R = mdp.to_arrays(sparse=True)
    view: Any = env.unwrapped.P  # type: ignore[attr-defined]
    listed = [[view[s][a] for a in range(4)] for s in range(mdp.n_states)]
    table = [
        (s, a, to, p, r, end) for s, row in enumerate(listed) for a in range(4) for p, to, r, end in row[a]
    ]
    make_lake = partial(gym.make, "FrozenLake-v1", desc=generate_random_map(side, seed=0))
    lake, npz, csv = make_lake(), folder / "model.npz", folder / "model.csv"
    mdp.save(csv)
    frame = pd.read_csv(csv)
    raw = partial(np.savez, folder / "raw.npz", *mdp.outcomes)
    return {
        "build a maze": (partial(maze, side, side, slip=0.1), "making a lake of that size", make_lake),
        "`MDP.from_arrays`, sparse": (partial(MDP.from_arrays, P, R),),
        "`MDP.from_transitions`": (
            partial(MDP.from_transitions, table),
            "a DataFrame of the rows",
            partial(pd.DataFrame, table),
        ),
        "`MDP.from_function`": (partial(MDP.from_function, lambda s, a: listed[s][a], 0, range(4)),),
        "`MDP.from_env`, toy-text": (partial(MDP.from_env, lake), "making the lake", make_lake),
        "`to_arrays`, sparse": (partial(mdp.to_arrays, sparse=True),),
        "read every `P[s][a]`": (lambda: [view[s][a] for s in view for a in range(4)],),
        "save a model, .npz": (partial(mdp.save, npz), "`np.savez`", raw),
        "load it": (partial(MDP.load, npz), "`np.load`", lambda: dict(np.load(folder / "raw.npz"))),
        "save a model, .csv": (partial(mdp.save, csv), "`to_csv`", partial(frame.to_csv, folder / "raw.csv")),
        "load that": (partial(MDP.load, csv), "`read_csv`", partial(pd.read_csv, csv)),
        "`check_model`, 50,000 steps": (partial(check_model, env),),
    }


def planning(mdp: MDP, side: int, folder: Path) -> dict[str, Timed]:
    planners = rl.solve, rl.value_iteration, rl.policy_iteration, rl.modified_policy_iteration
    analyses = (
        rl.evaluate,
        rl.iterative_evaluation,
        rl.occupancy,
        rl.stationary_distribution,
        rl.episode_length,
    )
    policy = rl.solve(mdp).policy
    found: dict[str, Timed] = {f"`{f.__name__}`": (partial(f, mdp),) for f in (*planners, rl.linear_program)}
    found |= {f"`{f.__name__}`": (partial(f, mdp, policy),) for f in analyses}
    return found | {"`solve`, horizon 500": (partial(rl.solve, mdp, horizon=500),)}


def agents(mdp: MDP, side: int, folder: Path) -> dict[str, Timed]:
    env, path = gym.make("Tabular-v0", mdp=mdp), folder / "agent.npz"
    agent, plan = rl.QLearning(env, seed=0).learn(100_000), rl.solve(mdp)
    batch = np.random.default_rng(0).integers(mdp.n_states, size=10 * mdp.n_states)
    gambler = gym.make("Gambler-v0", goal=mdp.n_states // 10)
    collect = partial(rl.collect, env, "uniform", episodes=mdp.n_states // 50, seed=0)
    log = collect()
    return {
        "`predict`, one state": (
            partial(agent.predict, 0),
            "`Q[s].argmax()`",
            lambda: agent.Q[0].argmax(),
        ),
        "`predict`, 10 per state": (
            partial(agent.predict, batch),
            "`Q[s].argmax(1)`",
            lambda: agent.Q[batch].argmax(1),
        ),
        "a solution's `predict`": (partial(plan.predict, batch), "`policy[s]`", lambda: plan.policy[batch]),
        "100,000 steps of Gambler, masked": (partial(rl.QLearning(gambler, seed=0).learn, 100_000),),
        "`OptimisticPlanning`, 2,000 steps": (lambda: rl.OptimisticPlanning(env, seed=0).learn(2000),),
        "save an agent": (partial(agent.save, path),),
        "load the agent": (partial(rl.load, path, env),),
        "`collect`, 20 steps per state": (collect,),
        "`replay` that log": (partial(rl.QLearning(env).replay, log),),
        "`batch_td`": (partial(rl.batch_td, log, gamma=0.9),),
        "`batch_monte_carlo`": (partial(rl.batch_monte_carlo, log, gamma=0.9),),
        "`fit_mdp`": (partial(rl.fit_mdp, log),),
        "`fit_policy` with features": (partial(rl.fit_policy, log, features=list(mdp.states)),),
        "`estimate`": (partial(rl.estimate, log, "uniform", gamma=0.9, max_unsupported=1),),
        "save the log": (partial(log.save, folder / "log.csv"),),
    }


def png(*arguments: Any, **options: Any) -> None:
    rl.plot(*arguments, **options).savefig(io.BytesIO())


def lessons(folder: Path) -> Iterator[Row]:
    """Pictures of the usual small problems."""

    def film(env: gym.Env[Any, Any], suffix: str) -> None:
        rl.animate(rl.QLearning(env, seed=0), steps=5000, frames=50).save(folder / f"learning.{suffix}")

    for name, suffix in product(["NoisyGrid-v0", "CliffGrid-v0"], ["gif", "html"]):
        env = gym.make(name)
        ours, still = best(partial(film, env, suffix), partial(png, rl.QLearning(env, seed=0).learn(5000)))
        yield Row(f"`animate` {name}, 50 frames to .{suffix}", ours, "one `plot` to PNG", still)
    cards = rl.MonteCarlo(gym.make("Blackjack-v1"), seed=0).learn(10_000)
    car = rl.SarsaLambda(gym.make("melon/MountainCar-v0"), seed=0).learn(50_000)
    yield Row("`plot` Blackjack-v1 to PNG", best(partial(png, cards))[0])
    surface, flat = best(partial(png, car, surface=True), partial(png, car))
    yield Row("`plot` MountainCar's surface to PNG", surface, "its heat map", flat)


def pictures(mdp: MDP, side: int, folder: Path) -> dict[str, Timed]:
    found: dict[str, Timed] = {}
    for mode in "ansi", "rgb_array":
        lake = gym.make("FrozenLake-v1", desc=generate_random_map(side, seed=0), render_mode=mode)
        env = gym.make("Tabular-v0", mdp=mdp, render_mode=mode)
        env.reset(seed=0), lake.reset(seed=0)
        found[f"render, {mode}"] = env.render, "FrozenLake", lake.render
    plan = rl.solve(mdp)
    results = rl.compare(mdp, {"Q": rl.QLearning}, steps=1000, seeds=mdp.n_states // 100)
    agent, late = rl.QLearning(env, seed=0).learn(100_000), rl.solve(mdp, horizon=100)
    plain = "`plot`", partial(png, mdp, plan)
    return found | {
        "`plot` to PNG": (plain[1],),
        "`plot`, Q": (partial(png, mdp, plan, show="Q"), *plain),
        "`plot`, visits": (partial(png, agent, show="visits"), *plain),
        "`plot`, step 50 of 100": (partial(png, mdp, late, step=50), *plain),
        "`plot`, a slice": (partial(png, mdp, plan, x="column", at={"row": 1}), *plain),
        "`animate` 50 sweeps to GIF": (
            lambda: rl.animate(mdp, rl.value_iteration).save(folder / "a.gif"),
            *plain,
        ),
        "`Results.summary`": (results.summary,),
        "`Results.plot` to PNG": (lambda: results.plot().savefig(io.BytesIO()),),
    }


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        for group in models, planning, agents, pictures:
            sides = 31, 99
            both = [
                group(
                    maze(side, side, slip=0.1, loops=0.1, gamma=0.99),
                    side,
                    Path(tempfile.mkdtemp(dir=folder)),
                )
                for side in sides
            ]
            for name in both[0]:
                for size, tasks in zip(("small", "large"), both, strict=True):
                    ours, *beside = tasks[name]
                    times = best(ours, *beside[1:], repeats=3)  # type: ignore[arg-type]
                    yield Row(f"{name}, {size}", times[0], *beside[:1], *times[1:])  # type: ignore[arg-type]
        yield from lessons(Path(folder))
