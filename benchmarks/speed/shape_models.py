"""Seeded models of many shapes, under every criterion, so that no choice of method is tuned to a few."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rl_envs import MDP

Moves = tuple[
    str, np.ndarray, np.ndarray
]  # a name, (S, A, K) next states, and weights that broadcast to them
Rng = np.random.Generator


class Shape(NamedTuple):
    name: str
    mdp: MDP
    criterion: dict[str, Any]


def lattice(rng: Rng, size: int) -> Moves:
    """A step along any axis, which may slip in any direction."""
    dimensions, slip = int(rng.integers(1, 5)), rng.choice([0, 0.1, 0.3, 0.6, 1])
    sides = (round(size ** (1 / dimensions)),) * dimensions
    cells = np.indices(sides).reshape(dimensions, -1, 1)
    steps = np.hstack([np.eye(dimensions, dtype=int), -np.eye(dimensions, dtype=int)])[:, None]
    after = np.ravel_multi_index(tuple(cells + steps), sides, mode="clip")
    weights = (1 - slip) * np.eye(2 * dimensions) + slip / (2 * dimensions)
    return f"{dimensions}-D lattice, slip {slip:g}", np.repeat(after[:, None], len(weights), axis=1), weights


def tree(rng: Rng, size: int) -> Moves:
    """A step to the parent or to a child, which may slip."""
    children, slip, state = int(rng.integers(2, 5)), rng.choice([0.1, 0.5]), np.arange(size)[:, None]
    after = np.hstack([np.maximum(state - 1, 0) // children, state * children + np.arange(1, children + 1)])
    weights = (1 - slip) * np.eye(children + 1) + slip / (children + 1)
    after = np.where(after < size, after, state)
    return f"tree of {children}, slip {slip:g}", np.repeat(after[:, None], len(weights), axis=1), weights


def clusters(rng: Rng, size: int) -> Moves:
    """Random moves within a cluster, and rare ones to any state or to the next cluster."""
    width, leak, ring = rng.choice([10, 100, 1000]), rng.choice([1e-2, 1e-3, 1e-5]), rng.random() < 0.5
    size = max(size // width, 2) * width
    first = np.arange(size)[:, None, None] // width * width
    after = first + rng.integers(width, size=(size, 3, 5))
    after[..., 0] = (after[..., 0] + width) % size if ring else rng.integers(size, size=(size, 3))
    return f"{'ring of ' * ring}clusters of {width}, leak {leak:g}", after, np.array([4 * leak, 1, 1, 1, 1])


def hubs(rng: Rng, size: int) -> Moves:
    """A walk along a line, with a chance of falling back to one of a few hubs."""
    count, fall = rng.choice([1, 10, 100]), rng.choice([1e-1, 1e-3, 1e-5])
    after = np.clip(np.arange(size)[:, None, None] + np.array([[-1, 0, 1]] * 3), 0, size - 1)
    after[..., 1] = rng.choice(rng.choice(size, count), (size, 3))
    return (
        f"{count} hubs, fall {fall:g}",
        after,
        np.array([[0.7, fall, 0.3], [0.5, fall, 0.5], [0.2, fall, 0.8]]),
    )


def band(rng: Rng, size: int) -> Moves:
    """A stock: the action adds to it, and a random demand takes from it."""
    actions, demands = rng.choice([2, 5, 20]), rng.choice([2, 5, 20])
    size = min(size, 10**6 // (actions * demands))
    state, action, demand = np.ogrid[:size, :actions, :demands]
    after = np.clip(state + action * demands // (actions - 1) - demand, 0, size - 1)
    return f"band, {actions} actions, {demands} demands", after, rng.random(demands) + 0.1


def random_graph(rng: Rng, size: int) -> Moves:
    actions, branching = rng.choice([2, 4, 12]), rng.choice([1, 2, 3, 8])
    shape = size, actions, branching
    return (
        f"random, {actions} actions, branching {branching}",
        rng.integers(size, size=shape),
        rng.random(shape),
    )


FAMILIES: list[Callable[[Rng, int], Moves]] = [lattice, lattice, tree, clusters, hubs, band, random_graph]
CRITERIA: dict[str, dict[str, Any]] = {
    "gamma .9": {"gamma": 0.9},
    "gamma .99": {"gamma": 0.99},
    "gamma .999": {"gamma": 0.999},
    "gamma .99999": {"gamma": 0.99999},
    "cost to a goal": {"gamma": 1},
    "chance of a goal": {"gamma": 1},
    "average": {"average": True},
    "horizon": {"horizon": 100},
}


def shape(seed: int, sizes: tuple[int, int] = (1000, 30_000)) -> Shape:
    """Consecutive seeds go through every family under every criterion."""
    rng, aim = np.random.default_rng(seed), list(CRITERIA)[seed % len(CRITERIA)]
    name, after, weights = FAMILIES[seed % len(FAMILIES)](rng, int(np.exp(rng.uniform(*np.log(sizes)))))
    n_states, chance = len(after), np.broadcast_to(weights / weights.sum(axis=-1, keepdims=True), after.shape)
    state, notes = np.arange(n_states)[:, None, None], [f"{n_states:,} states", aim]
    if rng.random() < 0.25:
        after = np.hstack([after, np.broadcast_to(state, after[:, :1].shape)])
        chance = np.hstack([chance, chance[:, :1]])
        notes.append("may stay")

    episodic = "goal" in aim or (aim != "average" and rng.random() < 0.4)
    ends = rng.choice(n_states, rng.choice([2, 6, 20]) * episodic, replace=False)
    costs = {
        "even": np.ones(1),
        "uneven": rng.random((*after.shape[:2], 1)),
        "rising": state / n_states + 0.01,
    }
    kind = str(rng.choice(list(costs)[not episodic :]))
    reward = np.isin(after, ends[::2]) if aim == "chance of a goal" else -costs[kind]
    notes += [f"{kind} costs"] * (aim != "chance of a goal") + [f"{len(ends)} ends"] * episodic

    number = np.arange(n_states)
    if rng.random() < 0.3:
        number, notes = rng.permutation(n_states), [*notes, "shuffled"]
    columns = number[state], np.arange(after.shape[1])[:, None], number[after], chance, reward
    mdp = MDP.from_outcomes(*columns, states=n_states, actions=after.shape[1], terminal=number[ends])
    return Shape(f"{name}; {', '.join(notes)}", mdp, CRITERIA[aim])
