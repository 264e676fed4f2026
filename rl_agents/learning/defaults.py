"""Default step sizes and exploration. None depends on the scale of the rewards.

`python -m benchmarks.quality` scores them.
"""

from rl_agents.learning.parts.exploration import EpsilonGreedy, Greedy
from rl_agents.learning.parts.schedules import Harmonic, Polynomial, SampleAverage

AVERAGE = SampleAverage()
# The more a target rests on other estimates, the longer alpha has to stay large.
RETURN_ALPHA = Harmonic(10)
TD_ALPHA = Harmonic(20)
DYNA_ALPHA = Harmonic(50)
# These forget faster. Double Q-learning underestimates early on, and an early importance weight can be huge.
DOUBLE_ALPHA = Polynomial(0.5, per_visit=True)
WEIGHTED_ALPHA = Polynomial(0.7, per_visit=True)
ACTOR_ALPHA = 0.02  # the policy should change more slowly than the values that judge it
CRITIC_ALPHA = Harmonic(30, end=0.01)  # it stays above 0, because the policy keeps changing

GREEDY = Greedy()
ON_POLICY = EpsilonGreedy(0.1)  # small, because on-policy values include the cost of exploring
OFF_POLICY = EpsilonGreedy(0.3)
# Explore widely at first, or an action that is underestimated early may never be tried again.
DOUBLE_POLICY = EpsilonGreedy(Harmonic(100, end=0.2))
# It learns only from the steps after an episode's last exploring action, so those must be rare.
OFF_POLICY_MONTE_CARLO = EpsilonGreedy(0.02)
# With no resets, only a long spell of exploring reaches the distant states.
CONTINUING = EpsilonGreedy(Harmonic(10_000, end=0.3))
NEARLY_GREEDY = EpsilonGreedy(Harmonic(1))  # a target policy that turns greedy as a state is visited
