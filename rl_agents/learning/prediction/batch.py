"""Where Monte Carlo and TD(0) settle on a fixed batch of episodes: Sutton and Barto, section 6.3.

An episode lists (state, action, reward, next_state[, terminated]) with any labels, as for `replay`.
"""

from collections import Counter
from collections.abc import Hashable
from typing import Any

import numpy as np

from rl_agents.learning.engine.replay import Step, steps_of
from rl_agents.learning.parts.returns import step_return
from rl_agents.planning import evaluate
from rl_envs import MDP, checks

Episodes = Any  # a Log, or lists of steps


def batch_monte_carlo(
    episodes: Episodes, *, gamma: float = 1.0, first_visit: bool = False
) -> dict[Hashable, float]:
    """Each state's mean return. That of an episode cut short is completed with its last state's value."""
    gamma, first_visit = checks.number("gamma", gamma, 0, 1), checks.flag("first_visit", first_visit)
    samples: list[Any] = []
    for episode in steps_of(episodes):
        G, discount, found = 0.0, float(not episode[-1].terminated), []
        for step in reversed(episode):
            G, discount = step_return(step.reward, gamma, G), gamma * discount
            found.append((step.state, G, discount, episode[-1].next_state))
        samples += {sample[0]: sample for sample in found}.values() if first_visit else found
    return _settled(samples)


def batch_td(episodes: Episodes, *, gamma: float = 1.0) -> dict[Hashable, float]:
    """The values of the maximum-likelihood model of the episodes."""
    gamma = checks.number("gamma", gamma, 0, 1)
    steps: list[Step] = [step for episode in steps_of(episodes) for step in episode]
    return _settled(
        [(step.state, step.reward, gamma * (not step.terminated), step.next_state) for step in steps]
    )


def _settled(samples: list[tuple[Any, float, float, Any]]) -> dict[Hashable, float]:
    """Solve V(s) = the mean of `reward + discount * V(later)` over the samples of s.

    A state that was never left has no samples, and keeps the value 0 that the updates would start from.
    """
    if not samples:
        raise ValueError("the batch has no steps")
    states, rewards, discounts, laters = zip(*samples, strict=True)
    counts: Counter[Any] = Counter(states)
    numbers = {state: number for number, state in enumerate(counts)}
    state = np.array([[numbers[label]] for label in states])
    later = np.array([[numbers.get(label, 0)] for label in laters])
    # A discount is a chance of going on.
    going_on = np.array(discounts) * [label in numbers for label in laters]
    chances = np.column_stack([going_on, 1 - going_on]) / np.array(list(counts.values()))[state]
    reward = np.array(rewards)[:, None]
    model = MDP.from_outcomes(state, 0, later, chances, reward, [False, True], states=counts, actions=1)
    return dict(zip(counts, evaluate(model, "uniform", gamma=1).V.tolist(), strict=True))
