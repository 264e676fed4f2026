"""Default step sizes and exploration. None depends on the scale of the rewards.

`python -m benchmarks.quality` scores them.
"""

from typing import Any, NamedTuple

from rl_agents.learning.parts.exploration import EpsilonGreedy, Greedy
from rl_agents.learning.parts.schedules import Harmonic, Polynomial, SampleAverage

AVERAGE = SampleAverage()
# The more a target rests on other estimates, the longer alpha has to stay large.
RETURN_ALPHA = Harmonic(10)
TD_ALPHA = Harmonic(20)
DYNA_ALPHA = Harmonic(50)
WEIGHTED_ALPHA = Harmonic(30)  # its returns are those of a greedy policy that keeps changing
DOUBLE_ALPHA = Polynomial(0.5, per_visit=True)  # it underestimates early on, so it must forget faster
ACTOR_ALPHA = 0.02  # the policy should change more slowly than the values that judge it
CRITIC_ALPHA = Harmonic(30, end=0.01)  # it stays above 0, because the policy keeps changing

GREEDY = Greedy()
ON_POLICY = EpsilonGreedy(0.1)  # small, because on-policy values include the cost of exploring
OFF_POLICY = EpsilonGreedy(0.3)
# Explore widely at first, or an action that is underestimated early may never be tried again.
DOUBLE_POLICY = EpsilonGreedy(Harmonic(100, end=0.2))
# A nearly greedy policy that is still wrong walks in circles, and its few long episodes teach little.
# Epsilon falls by steps, since by visits it would stay high in rare states and spoil their returns.
MONTE_CARLO = EpsilonGreedy(Harmonic(50_000, end=0.15, per_visit=False))
# It learns only from the steps after an episode's last exploring action, so those must become rare.
OFF_POLICY_MONTE_CARLO = EpsilonGreedy(Harmonic(1000, start=0.4, end=0.01))
# A shorter time limit cuts off many episodes, and their tails correct the optimism of a start at 0.
LONG_LIMIT = 1000
# With no resets, only a long spell of exploring reaches the distant states.
CONTINUING = EpsilonGreedy(Harmonic(10_000, end=0.3))
NEARLY_GREEDY = EpsilonGreedy(Harmonic(1))  # a target policy that turns greedy as a state is visited
GRADIENT_ALPHA = Harmonic(1000, start=0.2)
GRADIENT_BETA = Harmonic(10_000, start=0.03)  # small at first, since the correction slows learning


class Traits(NamedTuple):
    """Of a learner's features. A table has none."""

    overlapping: bool = False  # unlike one-hot features
    on_box: bool = False
    graded: bool = False  # some are neither 0 nor 1


class Usual(NamedTuple):
    """A default for tables and one-hot features, and another for features that overlap."""

    table: Any
    linear: Any
    when: str = "overlapping"  # which of the features' `Traits` calls for the second

    def __repr__(self) -> str:
        where = "on a Box" if self.when == "on_box" else f"with {self.when} features"
        return f"<{self.table!r}, or {where} {self.linear!r}>"


LINEAR_ALPHA = Harmonic(300, start=0.4)  # counted for each weight, so rare features keep learning
LINEAR_POLICY = EpsilonGreedy(0.01)  # optimism does most of the exploring
AVERAGES: Any = Usual(AVERAGE, LINEAR_ALPHA)
RETURN_ALPHAS: Any = Usual(RETURN_ALPHA, LINEAR_ALPHA)
TD_ALPHAS: Any = Usual(TD_ALPHA, LINEAR_ALPHA)
ACTOR_ALPHAS: Any = Usual(ACTOR_ALPHA, 0.05)
CRITIC_ALPHAS: Any = Usual(CRITIC_ALPHA, LINEAR_ALPHA)
ON_POLICIES: Any = Usual(ON_POLICY, LINEAR_POLICY, "on_box")
MONTE_CARLO_POLICIES: Any = Usual(MONTE_CARLO, LINEAR_POLICY, "on_box")
OFF_POLICIES: Any = Usual(OFF_POLICY, LINEAR_POLICY, "on_box")
INITIALS: Any = Usual(0.0, "optimistic", "on_box")
SARSA_TRACES: Any = Usual("replacing", "true_online")
Q_TRACES: Any = Usual("replacing", "accumulating", "graded")
TD_TRACES: Any = Usual("accumulating", "true_online")


LEAST_START = 0.005  # for a trace that never fades: 1 / the visits that one episode might pay to a state
OFFLINE_SHARE = 0.25  # offline, no visit sees the corrections made by those before it, so they all add up


def accumulating_alpha(decay: float, offline: bool) -> Harmonic:
    """For visits that add up, to as much as 1 / (1 - decay). Alpha times that should not pass 1.

    It starts lower than `RETURN_ALPHA` and ends alike. `decay` is gamma * lambda.
    """
    start = max(1 - decay, LEAST_START) * (OFFLINE_SHARE if offline else 1)
    return Harmonic(round(RETURN_ALPHA.delay / start), round(start, 6))
