"""The arguments that many learners take: their types, and what `help()` says of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rl_envs.docstrings import explaining

Initial = float | str | Sequence[Any] | np.ndarray

GLOSSARY = """
    - `env`: a Gymnasium environment with discrete actions.
    - `features`: `Bins(n)`, to make a table of a Box of observations.
    - `policy`: the policy to evaluate, in any form that `evaluate` takes: "uniform", (S,) actions, (S, A)
      probabilities, a mapping or function of the state, a solution or another agent.
    - `n`: how many rewards a target adds up before an estimate stands in for the rest.
    - `lam`: lambda, from 0 for one-step targets to 1 for whole returns.
    - `trace`: "replacing" resets an entry's trace at each visit, and "accumulating" adds to it.
    - `first_visit`: whether only an episode's first visit to an entry counts, or every visit.
    - `sampling`: the kind of importance sampling: "weighted", "ordinary" or "per_decision".
    - `horizon`: end episodes after this many steps, T, and learn T-step totals. Gamma then defaults to 1.
    - `average`: with a horizon, learn the rewards after step t divided by T - t.
    - `normalise`: whether to divide each advantage by the size of recent ones, so that one alpha suits
      rewards of any scale. False gives the textbook's step.
    - `gamma`: the discount, from 0 to 1. By default it is the model's own, or else 0.99.
    - `alpha`: the step size: a number above 0 and up to 1, or a schedule such as `Harmonic(20)`.
    - `beta`: the step size of the values: a number up to 1, or a schedule.
    - `explore`: how to choose actions while learning, such as `EpsilonGreedy(0.1)`, `Softmax(1)` or `UCB()`.
    - `initial`: the values to start from: one number, or a whole table.
    - `seed`: settles the agent's random numbers and the environment's first reset. With None, runs differ.
"""
documented = explaining(GLOSSARY)
documented_linear = explaining(f"""{GLOSSARY}
    - `features`: learn weights on these and not a table: `TileCoding()`, `Fourier(order)`,
      `Aggregation(groups)`, an (S, d) array or an `Encoding`. A Box gets tile coding by default, or a
      table with `Bins(n)`.
    - `initial`: the values to start from: one number, or a whole table or array of weights. On a Box,
      "optimistic" gives control what the first reward other than 0 would add up to, and at least 0.
    - `alpha`: the step size: a number above 0 and up to 1, or a schedule such as `Harmonic(20)`. With
      features it is divided by their greatest squared length: for a book's 0.01 with 4 active, give 0.04.
    - `behaviour`: a policy to follow instead, whose steps are corrected by importance sampling. It must
      take every action that `policy` takes.
""")
documented_bandit = explaining(f"""{GLOSSARY}
    - `gamma`: plays no part in learning. It is accepted so that all learners can be made alike.
""")
