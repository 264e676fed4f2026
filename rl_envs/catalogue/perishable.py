"""Stock that spoils: a problem that grows elevenfold with each day of life or of lead time."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from rl_envs import checks
from rl_envs.jit import compiled
from rl_envs.jit.marks import replaced
from rl_envs.layouts import Variables
from rl_envs.mdp import MDP
from rl_envs.model.constructors import MAX_OUTCOMES, check_size

MAX_ORDER, MAX_DEMAND = 10, 100
ORDER_COST, SHORTAGE_COST, WASTE_COST, HOLDING_COST = 3, 5, 7, 1  # for each unit
MOST_STORED = 20_000  # states, by default: the next size has 46 million outcomes, which take 1 GB


def perishable(
    life: int = 2, lead: int = 1, issue: str = "fifo", stored: bool | None = None, gamma: float = 0.99
) -> MDP:
    """De Moor, Gijsbrechts and Boute (2022). Order stock that is discarded when it has reached its `life`.

    A day: order, meet demand while stock lasts, discard the oldest stock, age the rest, and receive. Demand
    is gamma with mean 4 and standard deviation 2, rounded to a whole number and capped at 100.

    - States: the `lead` - 1 orders in transit, the latest first, then the stock of each age from 0 days to
      `life` - 1. Each is from 0 to 10, and all start at 0.
    - Actions: the order, from 0 to 10.
    - Rewards: minus the costs, for each unit: 3 ordered, 5 short, 7 discarded, and 1 kept overnight. A day
      that ends sold out pays the mean cost of the shortage on such days.
    - Ending: none.

    Arguments:

    - `life`: the days for which a unit can be sold.
    - `lead`: the days from an order to the first on which it can be sold.
    - `issue`: "fifo" sells the oldest stock first, and "lifo" the newest.
    - `stored`: whether to keep a table of outcomes. The default is to keep one up to 14,641 states.
    - `gamma`: the discount.

    >>> import gymnasium as gym, rl_envs
    >>> gym.make("Perishable-v0").unwrapped.mdp.states
    <121 combinations of age_0, age_1>
    """
    life, lead = checks.integer("life", life, 1, MAX_DEMAND // MAX_ORDER), checks.integer("lead", lead, 1, 10)
    shop = Shop(lead - 1, checks.choice("issue", issue, ["fifo", "lifo"]) == "fifo", *_demand())
    names = [f"due_{days}" for days in range(lead - 1, 0, -1)] + [f"age_{days}" for days in range(life)]
    amounts = range(MAX_ORDER + 1)
    n_states = len(amounts) ** len(names)
    stored = n_states <= MOST_STORED if stored is None else checks.flag("stored", stored)
    if stored:
        check_size(n_states * len(amounts) * (life * MAX_ORDER // 2 + 1))
    return MDP.from_function(
        shop.outcomes,
        start=(0,) * len(names),
        actions=amounts,
        variables=dict.fromkeys(names, amounts),
        stored=stored,
        costs=True,
        gamma=gamma,
        max_states=n_states,
        max_outcomes=MAX_OUTCOMES,
        layout=Variables(tuple(names), (tuple(amounts),) * len(names), "order"),
    )


@compiled
class Shop(NamedTuple):
    """Its `outcomes` run as plain Python for a small model, and as cached machine code for a large one."""

    in_transit: int  # how many of a state's values are orders
    oldest_first: bool
    exactly: np.ndarray  # by n: the chance of a demand of n
    at_least: np.ndarray  # that of n or more
    shortage: np.ndarray  # the mean demand beyond n, if it is n or more

    def outcomes(self, state: Any, order: int) -> Iterator[tuple[float, Any, float]]:
        stock, demand = 0, 0
        for place in range(self.in_transit, len(state)):
            stock += state[place]
        while demand <= stock:  # quicker in a generator than `range`, as is an unsigned index
            left = self.after_sales(state, demand)
            waste = left[-1]
            cost = float(ORDER_COST * order + WASTE_COST * waste + HOLDING_COST * (stock - demand - waste))
            chance = self.exactly[np.uint64(demand)]
            if demand == stock:  # every greater demand leads to the same state
                chance, cost = self.at_least[stock], cost + SHORTAGE_COST * self.shortage[stock]
            # Everything moves on a day, and the oldest stock drops off the end.
            yield chance, (order,) + left[:-1], cost  # noqa: RUF005
            demand += 1

    def after_sales(self, state: Any, demand: int) -> Any:
        if self.oldest_first:
            for place in range(len(state) - 1, -1, -1):  # the demand is met before any order is reached
                sold = min(demand, state[place])
                state, demand = replaced(state, place, state[place] - sold), demand - sold
        else:
            for place in range(len(state)):
                sold = min(demand, state[place] if place >= self.in_transit else 0)
                state, demand = replaced(state, place, state[place] - sold), demand - sold
        return state


def _demand() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The last three fields of a `Shop`."""
    x = np.maximum(np.arange(MAX_DEMAND + 1) - 0.5, 0)
    at_least = np.exp(-x) * (1 + x + x**2 / 2 + x**3 / 6)  # the gamma distribution of shape 4 and scale 1
    above = np.append(at_least[1:], 0)
    return at_least - above, at_least, above[::-1].cumsum()[::-1] / at_least
