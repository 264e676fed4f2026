"""Running a business: cars, servers and stock. None of these problems ends."""

import math
from collections.abc import Sequence

import numpy as np

from rl_envs import checks
from rl_envs.catalogue.common import listed
from rl_envs.layouts import Variables
from rl_envs.mdp import MDP
from rl_envs.model.constructors import check_size
from rl_envs.model.labels import Coordinates


def car_rental(
    cars: int = 20,
    max_move: int = 5,
    requests: Sequence[float] = (3, 4),
    returns: Sequence[float] = (3, 2),
    rental_reward: float = 10.0,
    move_cost: float = 2.0,
    gamma: float = 0.9,
) -> MDP:
    """Sutton and Barto, example 4.2. Move rental cars overnight between two sites.

    - States: (cars at the first site, cars at the second). Both start half full.
    - Actions: action a moves a - `max_move` cars from the first site to the second. Moving cars that are not
      there is masked.
    - Rewards: the mean income of the days that lead to the next state, less the cost of the move.
    - Ending: none.

    Arguments:

    - `cars`: the most that a site can hold.
    - `max_move`: the most that can be moved in a night.
    - `requests`: each site's Poisson mean of requests in a day.
    - `returns`: the same for returns.
    - `rental_reward`: the income from one rental.
    - `move_cost`: the cost of moving one car.
    - `gamma`: the discount.

    >>> import gymnasium as gym, rl_envs
    >>> mdp = gym.make("CarRental-v0", cars=4, max_move=2).unwrapped.mdp
    >>> list(mdp.actions)
    [-2, -1, 0, 1, 2]
    """
    cars, max_move = checks.integer("cars", cars, 1), checks.integer("max_move", max_move, 0)
    price, cost = checks.number("rental_reward", rental_reward), checks.number("move_cost", move_cost)
    size, moves = cars + 1, range(-max_move, max_move + 1)
    check_size(size**4 * (2 * max_move + 1))
    sites = zip(listed("requests", requests, 0, count=2), listed("returns", returns, 0, count=2), strict=True)
    (chance1, rented1), (chance2, rented2) = (_rental_day(cars, *means) for means in sites)

    first, second = np.divmod(np.arange(size * size)[:, None], size)
    mask = (np.array(moves) <= first) & (-second <= np.array(moves))
    state, action = np.nonzero(mask)
    moved = action - max_move
    first, second = np.minimum(state // size - moved, cars), np.minimum(state % size + moved, cars)
    income = price * (rented1[first, :, None] + rented2[second, None, :])
    return MDP.from_outcomes(
        state[:, None, None],
        action[:, None, None],
        np.arange(size * size).reshape(size, size),
        chance1[first, :, None] * chance2[second, None, :],
        income - cost * np.abs(moved)[:, None, None],
        states=Coordinates((size, size)),
        actions=moves,
        gamma=gamma,
        start=cars // 2 * (size + 1),
        mask=mask,
        layout=Variables(
            ("cars at the first site", "cars at the second site"), (tuple(range(size)),) * 2, "cars moved"
        ),
    )


def _rental_day(cars: int, requests: float, returns: float) -> tuple[np.ndarray, np.ndarray]:
    """[morning, evening] at one site: the chance of that evening's count, and the mean rentals given it."""
    counts = np.arange(cars + 1)
    gone = counts[:, None] - counts
    to_left = np.tril(np.take_along_axis(_capped_poisson(requests, cars), gone, axis=1))
    to_evening = np.triu(np.take_along_axis(_capped_poisson(returns, cars)[::-1], -gone, axis=1))
    chance = to_left @ to_evening
    return chance, (to_left * gone) @ to_evening / np.where(chance > 0, chance, 1)


def access_control(servers: int = 10, payments: Sequence[float] = (1, 2, 4, 8), p_free: float = 0.06) -> MDP:
    """Sutton and Barto, example 10.2. It has no gamma, since it is posed for the average reward.

    - States: (payment offered, free servers). All servers start free.
    - Actions: reject and accept. Accepting takes a server, and is masked when none is free.
    - Rewards: the payment, if it is accepted.
    - Ending: none.

    Arguments:

    - `servers`: how many there are.
    - `payments`: what a customer may offer, each as likely as the others.
    - `p_free`: the chance that each busy server is freed after a step.

    >>> import gymnasium as gym, rl_envs
    >>> mdp = gym.make("AccessControl-v0", servers=2).unwrapped.mdp
    >>> mdp.states[:4]
    ((1, 0), (1, 1), (1, 2), (2, 0))
    """
    servers, p_free = checks.integer("servers", servers, 1), checks.number("p_free", p_free, 0, 1)
    offers, size = listed("payments", payments), servers + 1
    if len(set(offers)) < len(offers):
        raise ValueError(f"payments must all differ, not {payments!r}")
    offers = [int(offer) if offer.is_integer() else offer for offer in offers]
    n_states = len(offers) * size
    check_size(2 * n_states**2)
    freed = np.eye(size)  # [free now, free at the next step], built up one busy server at a time
    for free in reversed(range(servers)):
        freed[free] = p_free * freed[free + 1] + (1 - p_free) * np.roll(freed[free + 1], -1)

    state, accept = np.arange(n_states)[:, None], np.arange(2)
    left = state % size - accept
    return MDP.from_outcomes(
        state[..., None],
        accept[:, None],
        np.arange(n_states),
        np.tile(freed / len(offers), len(offers))[left],
        (np.array(offers, dtype=float)[state // size] * accept)[..., None],
        states=[(offer, free) for offer in offers for free in range(size)],
        actions=["reject", "accept"],
        start=(left[:, 0] == servers) / len(offers),
        mask=left >= 0,
        layout=Variables(("payment", "free servers"), (tuple(offers), tuple(range(size)))),
    )


def inventory(
    capacity: int = 20,
    max_order: int = 10,
    demand: float = 4.0,
    price: float = 5.0,
    unit_cost: float = 2.0,
    order_cost: float = 4.0,
    holding_cost: float = 0.25,
    gamma: float = 0.95,
) -> MDP:
    """Stock control with lost sales. An order arrives at once, and then customers buy while stock lasts.

    - States: the stock, from 0, which starts, to `capacity`.
    - Actions: the order, from 0 to `max_order`. One that would pass `capacity` is masked.
    - Rewards: the income from sales, less the costs of ordering and of holding.
    - Ending: none.

    Arguments:

    - `capacity`: the most items that can be in stock.
    - `max_order`: the most that can be ordered at once.
    - `demand`: the Poisson mean of customers in a step. Each wants one item.
    - `price`: the income from an item sold.
    - `unit_cost`: the cost of an item ordered.
    - `order_cost`: the fixed cost of any order above 0.
    - `holding_cost`: the cost of an item left at the end of a step.
    - `gamma`: the discount.

    >>> import gymnasium as gym, rl_envs
    >>> mdp = gym.make("Inventory-v0", capacity=5, max_order=3).unwrapped.mdp
    >>> mdp.n_states, mdp.n_actions
    (6, 4)
    """
    capacity, max_order = checks.integer("capacity", capacity, 1), checks.integer("max_order", max_order, 1)
    demand = checks.number("demand", demand, 0)
    # Greater demands than this are rarer than rounding error, and count as this one.
    most = min(capacity, math.ceil(demand + 9 * math.sqrt(demand) + 10))
    check_size((capacity + 1) * (max_order + 1) * (most + 1))
    mask = np.arange(capacity + 1)[:, None] + np.arange(max_order + 1) <= capacity
    stock, order = (index[:, None] for index in np.nonzero(mask))
    sold = np.arange(most + 1)
    left = np.maximum(stock + order - sold, 0)
    cost = (
        checks.number("order_cost", order_cost) * (order > 0) + checks.number("unit_cost", unit_cost) * order
    )
    return MDP.from_outcomes(
        stock,
        order,
        left,
        _capped_poisson(demand, most)[np.minimum(stock + order, most)[:, 0]],
        checks.number("price", price) * sold - cost - checks.number("holding_cost", holding_cost) * left,
        states=capacity + 1,
        actions=max_order + 1,
        gamma=gamma,
        mask=mask,
        layout=Variables(("stock",), (tuple(range(capacity + 1)),), "order"),
    )


def _capped_poisson(mean: float, cap: int) -> np.ndarray:
    """[n, k]: the chance that min(X, n) is k, for a Poisson X and n up to `cap`. No tail is cut off."""
    counts = np.arange(cap + 1)
    if mean == 0:
        chance = (counts == 0).astype(float)
    else:
        chance = np.exp([k * math.log(mean) - mean - math.lgamma(k + 1) for k in range(cap + 1)])
    at_least = np.maximum(1 - np.cumsum(chance) + chance, 0)
    return np.where(counts < counts[:, None], chance, np.diag(at_least))
