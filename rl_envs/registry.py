"""The environment ids, and what builds each."""

from typing import NamedTuple

import gymnasium as gym


class Entry(NamedTuple):
    builder: str  # "module:function" in rl_envs.catalogue, imported on first use
    time_limit: int
    summary: str


CATALOGUE = {
    "Watermelon-v0": Entry("watermelon:watermelon", 200, "Keep a melon healthy by watering it or not"),
    "KArmedBandit-v0": Entry("bandits:k_armed_bandit", 1000, "Find the arm that pays most"),
    "GridWorld-v0": Entry("grids:grid_world", 500, "Reach a goal on a map of your own"),
    "ABChain-v0": Entry("chains:ab_chain", 100, "Two states on which Monte Carlo and TD disagree"),
    "JumpGrid-v0": Entry("grids:jump_grid", 200, "A grid without end, where two cells jump for a reward"),
    "NoisyGrid-v0": Entry("grids:noisy_grid", 500, "The slippery 4x3 world with a good and a bad exit"),
    "WindyGrid-v0": Entry("grids:windy_grid", 10_000, "Cross a grid against an upward wind"),
    "CliffGrid-v0": Entry("grids:cliff_grid", 10_000, "Walk along a cliff: Sarsa and Q-learning part ways"),
    "DynaMaze-v0": Entry("grids:dyna_maze", 10_000, "A small maze where planning speeds up learning"),
    "Maze-v0": Entry("grids:maze", 10_000, "A seeded random maze of any size"),
    "Testbed-v0": Entry("bandits:gaussian_testbed", 1000, "A bandit with seeded Gaussian arms"),
    "StudentChain-v0": Entry("chains:student_chain", 1000, "Predict how a student drifts through classes"),
    "RandomWalk-v0": Entry("chains:random_walk", 10_000, "Predict at which end a random walk stops"),
    "Student-v0": Entry("decisions:student", 200, "Study, or give in to the phone and the pub"),
    "MaximizationBias-v0": Entry("decisions:maximization_bias", 100, "Noisy rewards that fool Q-learning"),
    "RiverSwim-v0": Entry("decisions:river_swim", 1000, "Explore upstream, past a small sure reward"),
    "Forest-v0": Entry("decisions:forest", 200, "Cut a forest, or let it grow and risk a fire"),
    "Gambler-v0": Entry("games:gambler", 1000, "Stake your capital on a coin to reach a goal"),
    "ExactBlackjack-v0": Entry("games:blackjack", 100, "Blackjack with its exact model"),
    "CarRental-v0": Entry("operations:car_rental", 200, "Move rental cars between two sites"),
    "AccessControl-v0": Entry("operations:access_control", 1000, "Keep servers for customers who pay more"),
    "Inventory-v0": Entry("operations:inventory", 200, "Order stock against random demand"),
    "Perishable-v0": Entry("perishable:perishable", 200, "Order stock that spoils, at any size"),
    "Garnet-v0": Entry("garnet:garnet", 200, "A seeded random model of any size"),
}


def register() -> None:
    # TabularEnv checks the order of calls itself and the tests run Gymnasium's checker on it, so the
    # two wrappers for those jobs would only double the time of a step.
    def add(name: str, entry_point: str, time_limit: int, **kwargs: str) -> None:
        gym.register(
            name,
            entry_point,
            vector_entry_point="rl_envs.catalogue.vector:make",
            max_episode_steps=time_limit,
            order_enforce=False,
            disable_env_checker=True,
            kwargs=kwargs,
        )

    add("Tabular-v0", "rl_envs.envs.tabular:TabularEnv", 1000)
    for name, entry in CATALOGUE.items():
        add(name, "rl_envs.catalogue:CatalogueEnv", entry.time_limit, problem=name)
