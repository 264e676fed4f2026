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
TWIN_ALPHA = Polynomial(0.5, per_visit=True)
WEIGHTED_ALPHA = Polynomial(0.7, per_visit=True)
ACTOR_ALPHA = 0.02
CRITIC_ALPHA = Harmonic(30, end=0.01)

GREEDY = Greedy()
ON_POLICY = EpsilonGreedy(0.1)  # these rules pay for exploring in what they learn
OFF_POLICY = EpsilonGreedy(0.3)
TWIN_POLICY = EpsilonGreedy(Harmonic(100, end=0.2))  # or an early underestimate can shut a route for good
# Off-policy Monte Carlo learns only from the greedy tails of episodes, which must be long.
LONG_TAILS = EpsilonGreedy(0.02)
# A task that never restarts has to be crossed by exploring alone.
ROAMING = EpsilonGreedy(Harmonic(10_000, end=0.3))
NEARLY_GREEDY = EpsilonGreedy(Harmonic(1))
