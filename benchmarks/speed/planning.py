"""`solve` beside QuantEcon, mdpsolver and Storm, all to a true error of 1e-6 on two cores.

Every solve of ours is the first on its model, so it includes what we derive from a model. The peers' own
models are built beforehand. Each peer's settings are those that were fastest on that family, and a peer is
left out of a family where it was several times slower than another.
"""

import copy
import dataclasses
import math
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import rl_agents as rl
from benchmarks.speed import planning_models as models
from benchmarks.speed.planning_peers import Setup, mdpsolver, quantecon, storm, storm_constrained
from benchmarks.speed.timing import Row, best, one_thread
from rl_envs import MDP
from rl_envs.catalogue.garnet import garnet
from rl_envs.catalogue.watermelon import watermelon

TOL = 1e-6
NAMES: dict[object, str] = {quantecon: "QuantEcon", mdpsolver: "mdpsolver", storm: "Storm"}
Peers = dict[Callable[[MDP], Setup], list[tuple[Any, ...]]]

MIXING: Peers = {quantecon: [("mpi", 5), ("mpi", 10), ("mpi", 20)]}
BANDED: Peers = {quantecon: [("pi",)]}
MAZE: Peers = {storm: [("TOPOLOGICAL",), ("OPTIMISTIC_VALUE_ITERATION",)]}

FAMILIES: list[tuple[str, Callable[[], MDP], Peers]] = [
    ("Garnet, 50,000 states, 8 actions, branching 10", lambda: garnet(50_000, 8, 10, gamma=0.99), MIXING),
    ("300x300 grid, gamma .999", lambda: models.grid(300, 0.999), MAZE),
    (
        "Inventory, 1,000 states, 50 actions",
        lambda: models.inventory(1000, 50, 30, 0.995),
        BANDED | {mdpsolver: [("mpi",)]},
    ),
    ("Queue, 100,000 states, gamma .999", lambda: models.queue(100_000, 0.999), BANDED),
    ("300x300 grid, gamma 1", lambda: models.grid(300, 1), MAZE),
    (
        "Dense, 500 states, 10 actions",
        lambda: models.dense(500, 10, 0.99),
        {quantecon: [("mpi", 2), ("mpi", 5)]},
    ),
    ("The 300x300 grid, shuffled", lambda: models.shuffled(models.grid(300, 0.999)), MAZE),
    (
        "The inventory, shuffled",
        lambda: models.shuffled(models.inventory(1000, 50, 30, 0.995)),
        {quantecon: [("pi",), ("mpi", 50)]},
    ),
    ("The queue, shuffled", lambda: models.shuffled(models.queue(100_000, 0.999)), BANDED),
    *(
        (
            f"160x160 grid, uneven costs, {goals} goals, gamma {gamma}",
            partial(models.uneven_grid, 160, goals, gamma),
            MAZE,
        )
        for goals, gamma in [(5, 0.999), (5, 1), (30, 1)]
    ),
    *(
        (
            f"Garnet, {states:,} states, {actions} actions, branching {branching}",
            partial(garnet, states, actions, branching, gamma=gamma),
            MIXING,
        )
        for states, actions, branching, gamma in [
            (300, 4, 5, 0.95),
            (3000, 8, 10, 0.99),
            (10_000, 4, 5, 0.99),
            (10_000, 30, 6, 0.95),
            (200_000, 4, 5, 0.99),
        ]
    ),
]

LARGE_GRID = """
import resource, sys, time
import rl_agents as rl
from benchmarks.speed.planning_models import grid
rl.solve(grid(100, {gamma}))
began = time.perf_counter()
mdp = grid(1000, {gamma})
built = time.perf_counter()
rl.solve(mdp)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(built - began, time.perf_counter() - built, peak / 1e9)
"""


def rows() -> Iterator[Row]:
    # These come first because a child process inherits the peak memory of its parent.
    for gamma in 0.999, 1:
        printed = subprocess.check_output([sys.executable, "-c", LARGE_GRID.format(gamma=gamma)], text=True)
        building, solving, peak = map(float, printed.split())
        yield Row(f"1000x1000 grid, gamma {gamma}: build", building)
        yield Row(f"1000x1000 grid, gamma {gamma}: solve (peak memory of both {peak:.2f} GB)", solving)
    for name, build, _ in FAMILIES[:3]:
        yield Row(f"{name}: build", *best(build, repeats=2))  # type: ignore[arg-type]
    for family in FAMILIES:
        yield from _family(*family)
    yield from _dense_again()
    yield from _constrained()
    yield from _watermelon()


def _family(name: str, build: Callable[[], MDP], peers: Peers) -> Iterator[Row]:
    mdp = build()
    truth = rl.solve(mdp, tol=TOL / 50).V
    [ours] = best(lambda: rl.solve(copy.copy(mdp), tol=TOL), repeats=9)
    with one_thread():
        [alone] = best(lambda: rl.solve(copy.copy(mdp), tol=TOL), repeats=9)
    for peer, settings in peers.items():
        setup = peer(mdp)
        theirs, setting = min((_time(setup, setting, truth), setting) for setting in settings)
        label = f"{NAMES[peer]} ({', '.join(map(str, setting)).lower()})"
        yield Row(name, ours, label, theirs, alone)


def _time(setup: Setup, setting: tuple[Any, ...], truth: np.ndarray) -> float:
    """The shortest time at any tolerance that gives the true error asked for."""
    shortest = math.inf
    for tol in 100 * TOL, 10 * TOL, 2 * TOL, TOL:
        times: list[float] = []
        while len(times) < 2 or (len(times) < 9 and sum(times) < 1):
            solve, began = setup(tol, *setting), time.perf_counter()
            values = solve()
            times.append(time.perf_counter() - began)
            if np.abs(values()[: len(truth)] - truth).max() > TOL:
                break
        else:
            shortest = min(times)
            break
    return shortest


def _dense_again() -> Iterator[Row]:
    """With the mean rewards already summed, as QuantEcon's are."""
    mdp = models.dense(500, 10, 0.99)
    theirs = _time(quantecon(mdp), ("mpi", 5), rl.solve(mdp, tol=TOL / 50).V)
    [ours] = best(lambda: rl.solve(mdp, tol=TOL), repeats=9)
    yield Row("Dense, 500 states, 10 actions, solve again", ours, "QuantEcon (mpi, 5)", theirs)


def _constrained() -> Iterator[Row]:
    mdp = dataclasses.replace(garnet(10_000, 4, 5, gamma=0.95), start=np.eye(1, 10_000)[0])
    usage, limit = np.random.default_rng(0).random(mdp.mask.shape), 7.0  # the free optimum uses about 10
    truth = np.array([rl.solve(mdp, constraints={"": (usage, limit)}, tol=TOL / 50).value])
    [ours] = best(lambda: rl.solve(copy.copy(mdp), constraints={"": (usage, limit)}, tol=TOL))
    theirs = _time(storm_constrained(mdp, usage, limit), (), truth)
    yield Row("Garnet, 10,000 states, one constraint", ours, "Storm (multi-objective)", theirs)


def _watermelon(calls: int = 1000) -> Iterator[Row]:
    from quantecon.markov import DiscreteDP

    mdp, policy = watermelon(), np.array([0, 0, 1, 0])
    P, R = mdp.to_arrays()
    peer = DiscreteDP(R, P, mdp.gamma)

    def repeat(call: Callable[[], object]) -> None:
        for _ in range(calls):
            call()

    for task, *pair in [
        ("solve", partial(rl.solve, mdp), partial(peer.solve, "pi")),
        ("evaluate a policy", partial(rl.evaluate, mdp, policy), partial(peer.evaluate_policy, policy)),
    ]:
        ours, theirs = best(*(partial(repeat, call) for call in pair))  # type: ignore[arg-type]
        yield Row(f"Watermelon, {task} again", ours / calls, "QuantEcon", theirs / calls)
