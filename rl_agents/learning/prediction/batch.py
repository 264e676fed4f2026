"""Where Monte Carlo and TD(0) settle on a fixed batch of episodes: Sutton and Barto, section 6.3."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Protocol, cast

import numpy as np

from rl_agents.learning.engine.replay import steps_of
from rl_agents.learning.parts.returns import step_return
from rl_agents.planning import evaluate
from rl_envs import MDP, checks
from rl_envs.docstrings import explaining


class Logged(Protocol):
    """A `Log`."""

    def episodes(self) -> Iterable[Iterable[Sequence[Any]]]: ...


Episodes = Logged | Iterable[Iterable[Sequence[Any]]]
documented = explaining("""
    - `episodes`: a `Log`, or lists of (state, action, reward, next_state[, terminated]) with any labels. The
      last step of an episode terminates it unless it says otherwise.
    - `gamma`: the discount, from 0 to 1.
""")


@documented
def batch_monte_carlo(
    episodes: Episodes, *, gamma: float = 1.0, first_visit: bool = False
) -> dict[Hashable, float]:
    """Each state's mean return. That of an episode cut short is completed with its last state's value.

    - `first_visit`: whether only an episode's first visit to a state counts, or every visit.

    >>> import rl_agents as rl
    >>> a_then_b = [("A", "go", 0, "B"), ("B", "go", 0, "end")]
    >>> batch = [a_then_b, *[[("B", "go", 1, "end")]] * 3]
    >>> round(rl.batch_monte_carlo(batch)["A"], 2)  # the only return seen from A
    0.0
    """
    gamma, first_visit = checks.number("gamma", gamma, 0, 1), checks.flag("first_visit", first_visit)
    samples: list[Any] = []
    for episode in steps_of(cast(Any, episodes)):
        G, discount, found = 0.0, float(not episode[-1].terminated), []
        for step in reversed(episode):
            G, discount = step_return(step.reward, gamma, G), gamma * discount
            found.append((step.state, G, discount, episode[-1].next_state))
        samples += {sample[0]: sample for sample in found}.values() if first_visit else found
    return _fixed_point(samples)


@documented
def batch_td(episodes: Episodes, *, gamma: float = 1.0) -> dict[Hashable, float]:
    """Each state's value in the maximum-likelihood model of the episodes, where batch TD(0) settles.

    >>> import rl_agents as rl
    >>> a_then_b = [("A", "go", 0, "B"), ("B", "go", 0, "end")]
    >>> batch = [a_then_b, *[[("B", "go", 1, "end")]] * 3]
    >>> round(rl.batch_td(batch)["A"], 2)  # A leads to B, which pays 1 in three visits of four
    0.75
    """
    gamma = checks.number("gamma", gamma, 0, 1)
    steps = [step for episode in steps_of(cast(Any, episodes)) for step in episode]
    return _fixed_point([(s.state, s.reward, gamma * (not s.terminated), s.next_state) for s in steps])


def _fixed_point(samples: list[tuple[Any, float, float, Any]]) -> dict[Hashable, float]:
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
    # Treat each discount as the probability that the episode goes on, and solve that model at gamma 1.
    going_on = np.array(discounts) * [label in numbers for label in laters]
    chances = np.column_stack([going_on, 1 - going_on]) / np.array(list(counts.values()))[state]
    reward = np.array(rewards)[:, None]
    model = MDP.from_outcomes(state, 0, later, chances, reward, [False, True], states=counts, actions=1)
    return dict(zip(counts, evaluate(model, "uniform", gamma=1).V.tolist(), strict=True))
