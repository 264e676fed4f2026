"""The agents, budget and seeds of `melon compare` where none are given. Each takes a few seconds."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from rl_agents.experiments.probes import counts_regret
from rl_agents.problems import find_model
from rl_agents.spaces import shape_of
from rl_envs.catalogue import baird
from rl_envs.envs.stand_ins import stand_in
from rl_envs.wrappers import time_limit

# In a line-up, learners share every setting but the one compared: the rule, lambda, or the explorer.
# Off-policy Monte Carlo is left out, since it learns next to nothing at an epsilon that suits the others.
ALPHA = "alpha=Harmonic(10)"
LEARNERS = [f"{rule}:epsilon=0.1,{ALPHA}" for rule in ("monte-carlo", "sarsa", "sarsa-lambda", "q-learning")]
CONTROL = ["value-iteration", *LEARNERS, "optimistic-planning"]
PREDICTION = [f"monte-carlo-prediction:{ALPHA}", f"td-lambda:lam=[0,0.5,0.9],trace=true_online,{ALPHA}"]
BANDITS = ["bandit:epsilon=[0.1,0.01]", "bandit:tau=[0.1,0.01]", "bandit:explore=UCB(1.4)"]
DRIFTING = ["bandit:epsilon=0.1", "bandit:epsilon=0.1,alpha=0.1"]
CONTEXTUAL = ["lin-ucb", "lin-ucb:c=0", "linear-thompson"]
CHANGING = [
    "q-learning:epsilon=0.1,alpha=1",
    "dyna-q:epsilon=0.1,alpha=1,model=last,planning_steps=50,bonus=[0,0.001]",
]
LINEAR = ["sarsa-lambda", "sarsa", "q-lambda", "q-learning"]
# The book's step sizes, times the squared length of the features.
OFF_POLICY = ["td:alpha=0.05", "tdc:alpha=0.025,beta=0.25", "lstd"]
BAIRD = {
    "policy": baird.TARGET,
    "behaviour": baird.BEHAVIOUR,
    "features": baird.FEATURES,
    "initial": baird.FIRST_WEIGHTS,
}


class LineUp(NamedTuple):
    agents: list[str]
    steps: int
    seeds: int
    log: bool = True  # how its checkpoints are spaced
    brief: bool = True  # whether the agents' names can do without their settings
    rollouts: int | None = None
    task: Mapping[str, Any] = {}  # arguments of every predictor that are part of the problem


def line_up(env: Any) -> LineUp:
    n_states, n_actions = shape_of(env)
    if env.spec and env.spec.id == "Baird-v0":  # its rewards are all 0, so there is nothing to control
        return LineUp(OFF_POLICY, 1000, 100, log=False, task=BAIRD)
    if counts_regret(env):
        agents, seeds = (DRIFTING, 200) if n_states else (CONTEXTUAL, 40)
        return LineUp(agents, 10_000, seeds, log=False, brief=False)
    if not n_states:
        steps, seeds, rollouts = (200_000, 10, 10) if stand_in(env) else (30_000, 8, 1)
        return LineUp(LINEAR, steps, seeds, log=False, rollouts=rollouts if time_limit(env) else None)
    if n_states == 1:
        return LineUp(BANDITS, 3000, 200, log=False, brief=False)
    if stand_in(env) is None:  # its own `step` is a hundred times slower
        return LineUp(CONTROL[find_model(env) is None :], 30_000, 5)
    if (mdp := find_model(env)) is None:
        return LineUp(CHANGING, 10_000, 50, log=False)
    if n_actions == 1:
        return LineUp(PREDICTION, min(500 * n_states, 100_000), 100)
    if (pairs := n_states * n_actions) <= 10:  # a seed's wrong action is a large gap, so a mean takes many
        return LineUp(CONTROL[:-1], 20_000, 200)  # the planner is not needed here, and would double the time
    sweeps = (time_limit(env) or 1) if mdp.gamma == 1 else 1000
    if mdp.n_outcomes * sweeps > 5 * 10**7:  # scoring then takes most of the time
        return LineUp(CONTROL, 300_000, 4)
    return LineUp(CONTROL, min(5000 * pairs, 1_000_000), 20 if pairs < 400 else 10 if pairs < 4000 else 6)
