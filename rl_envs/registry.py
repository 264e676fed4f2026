"""The environment ids, and what builds each."""

from functools import partial
from typing import NamedTuple

import gymnasium as gym


class Entry(NamedTuple):
    builder: str  # "module:name" in rl_envs.catalogue, imported on first use
    time_limit: int
    summary: str
    reward_threshold: float | None = None


# Each of these is a function that builds an MDP.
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
    "FourRooms-v0": Entry("grids:four_rooms", 10_000, "Slip through four rooms to a goal in a hallway"),
    "Racetrack-v0": Entry("racetrack:racetrack", 1000, "Drive round a turn fast, without crashing"),
    "Testbed-v0": Entry("bandits:gaussian_testbed", 1000, "A bandit with seeded Gaussian arms"),
    "StudentChain-v0": Entry("chains:student_chain", 1000, "Predict how a student drifts through classes"),
    "RandomWalk-v0": Entry("chains:random_walk", 10_000, "Predict at which end a random walk stops"),
    "LongWalk-v0": Entry("chains:long_walk", 10_000, "A walk over 1,000 states, to predict with features"),
    "Baird-v0": Entry("baird:baird", 1000, "Seven states on which off-policy TD with features diverges"),
    "Student-v0": Entry("decisions:student", 200, "Study, or give in to the phone and the pub"),
    "MaximizationBias-v0": Entry("decisions:maximization_bias", 100, "Noisy rewards that fool Q-learning"),
    "RiverSwim-v0": Entry("decisions:river_swim", 1000, "Explore upstream, past a small sure reward"),
    "DeepSea-v0": Entry("deep_sea:deep_sea", 10_000, "Find the one dive in 2 ** size that pays"),
    "Forest-v0": Entry("decisions:forest", 200, "Cut a forest, or let it grow and risk a fire"),
    "Gambler-v0": Entry("games:gambler", 1000, "Stake your capital on a coin to reach a goal"),
    "ExactBlackjack-v0": Entry("games:blackjack", 100, "Blackjack with its exact model"),
    "Easy21-v0": Entry("games:easy21", 1000, "A card game like blackjack, where cards may subtract"),
    "CarRental-v0": Entry("operations:car_rental", 200, "Move rental cars between two sites"),
    "AccessControl-v0": Entry("operations:access_control", 1000, "Keep servers for customers who pay more"),
    "Inventory-v0": Entry("operations:inventory", 200, "Order stock against random demand"),
    "Perishable-v0": Entry("perishable:perishable", 200, "Order stock that spoils, at any size"),
    "Garnet-v0": Entry("garnet:garnet", 200, "A seeded random model of any size"),
}
# These have no table: each is a SimulatedEnv. The namespace keeps Gymnasium's own ids as they are.
SIMULATED = {
    "DriftingBandit-v0": Entry("changing_bandits:DriftingBanditEnv", 10_000, "Track arms whose means wander"),
    "ContextualBandit-v0": Entry(
        "changing_bandits:ContextualBanditEnv", 1000, "Choose the arm that suits each context"
    ),
    "BlockingMaze-v0": Entry("changing_mazes:BlockingMazeEnv", 10_000, "A maze whose short way closes"),
    "ShortcutMaze-v0": Entry("changing_mazes:ShortcutMazeEnv", 10_000, "A maze in which a shortcut opens"),
    "melon/MountainCar-v0": Entry("control:MountainCarEnv", 200, "Rock a weak car up a hill", -110.0),
    "melon/CartPole-v1": Entry("control:CartPoleEnv", 500, "Balance a pole on a cart", 475.0),
    "melon/Acrobot-v1": Entry("control:AcrobotEnv", 500, "Swing two links up above a line", -100.0),
}


def register() -> None:
    # Our environments check the order of calls themselves and the tests run Gymnasium's checker on them, so
    # the two wrappers for those jobs would only double the time of a step.
    add = partial(gym.register, order_enforce=False, disable_env_checker=True)
    add_table = partial(add, vector_entry_point="rl_envs.catalogue.vector:make")
    add_table("Tabular-v0", "rl_envs.envs.tabular:TabularEnv", max_episode_steps=1000)
    for name, (_, limit, *_) in CATALOGUE.items():
        add_table(name, "rl_envs.catalogue:CatalogueEnv", max_episode_steps=limit, kwargs={"problem": name})
    for name, (builder, limit, _, threshold) in SIMULATED.items():
        add(name, f"rl_envs.catalogue.{builder}", max_episode_steps=limit, reward_threshold=threshold)
