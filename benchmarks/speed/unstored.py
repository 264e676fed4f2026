"""Models from a function: building, solving with no table of outcomes, and memory. The peer is mdpax."""

import importlib.util
import subprocess
import sys
import time
from collections.abc import Iterator

import numpy as np

import rl_agents as rl
from benchmarks.speed.timing import Row, best, one_thread
from rl_envs.catalogue.perishable import perishable

TOL = 1e-6
SWEEPS, BATCH = 10, 128  # the quickest settings for mdpax
IN_A_NEW_PROCESS = """
import resource, sys, time
import rl_agents as rl
from rl_envs.catalogue.perishable import perishable
began = time.perf_counter()
mdp = perishable({arguments})
built = time.perf_counter()
value = {solve}
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
size = sum(column.nbytes for column in mdp.outcomes) if mdp.stored else 0
print(built - began, time.perf_counter() - built, peak / 1e6, size / 1e6, value, mdp.n_states)
"""


def rows() -> Iterator[Row]:
    # These come first because a child process inherits the peak memory of its parent.
    _measured("5, 1, stored=True", "0")  # to compile it
    building, _, peak, size, _, _ = _measured("5, 1, stored=True", "0")
    yield Row(
        f"Perishable, life 5, stored: build 46 million outcomes, {size:,.0f} MB (peak memory {peak:,.0f} MB)",
        building,
    )
    yield from large(5)
    mdp = perishable(5, 1)
    truth = rl.solve(mdp, tol=TOL / 50).V
    [ours] = best(lambda: rl.solve(mdp, tol=TOL), repeats=3)
    with one_thread():
        [alone] = best(lambda: rl.solve(mdp, tol=TOL), repeats=2)
    task = "Perishable, life 5, lead 1 (161,051 states): solve"
    if not importlib.util.find_spec("mdpax"):
        yield Row(task, ours)
        return
    for method in "value iteration", "policy iteration":
        yield Row(task, ours, f"mdpax ({method})", _mdpax(method, truth), alone)


def large(life: int) -> Iterator[Row]:
    """With a lead of 2. A life of 6 takes many minutes, so `rows` leaves it out."""
    building, solving, peak, _, value, states = _measured(f"{life}, 2", "rl.solve(mdp).value")
    name = f"Perishable, life {life}, lead 2 ({states:,.0f} states)"
    yield Row(f"{name}: check the function", building)
    yield Row(f"{name}: solve (cost {-value:.3f}, peak memory {peak:,.0f} MB)", solving)


def _measured(arguments: str, solve: str) -> list[float]:
    program = IN_A_NEW_PROCESS.format(arguments=arguments, solve=solve)
    return list(map(float, subprocess.check_output([sys.executable, "-c", program], text=True).split()))


def _mdpax(method: str, truth: np.ndarray) -> float:
    """Compiled beforehand, and stopped once the best constant shift would bring its values within TOL."""
    import jax
    from mdpax.problems.perishable_inventory.de_moor_single_product import DeMoorSingleProductPerishable
    from mdpax.solvers import PolicyIteration, ValueIteration

    jax.config.update("jax_enable_x64", True)
    problem = DeMoorSingleProductPerishable(max_useful_life=5, lead_time=1, issue_policy="fifo")
    settings, by_policies = (
        {"gamma": 0.99, "epsilon": TOL, "verbose": 0, "max_batch_size": BATCH},
        "policy" in method,
    )
    solver = (
        PolicyIteration(problem, max_eval_iter=SWEEPS, **settings)
        if by_policies
        else ValueIteration(problem, **settings)
    )
    untouched = solver.values
    jax.block_until_ready(solver._iteration_step())
    solver.values, began = untouched, time.perf_counter()
    while True:
        solver.values = solver._evaluate_policy(solver.policy) if by_policies else solver._iteration_step()[0]
        if np.ptp(np.asarray(solver.values) - truth) <= 2 * TOL:
            return time.perf_counter() - began
        if by_policies:
            solver.policy = solver._extract_policy()
