"""Games of chance. All are episodic, with gamma 1."""

from collections import defaultdict
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np

from rl_envs import checks
from rl_envs.layouts import Variables
from rl_envs.mdp import MDP
from rl_envs.model.constructors import check_size

Hand = tuple[int, bool]  # the sum, and whether it counts an ace as 11
CARDS = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}


def gambler(goal: int = 100, p_heads: float = 0.4) -> MDP:
    """Sutton and Barto, example 4.3. Stake part of your capital on a coin. Gamma is 1.

    - States: the capital, from 0 to `goal`. Any from 1 to `goal` - 1 starts.
    - Actions: action a stakes a + 1. Stakes past the capital, or past what the goal needs, are masked.
    - Rewards: 1 on reaching the goal, and otherwise 0.
    - Ending: at a capital of 0 or `goal`.

    Arguments:

    - `goal`: the capital that wins.
    - `p_heads`: the chance of winning a stake.

    >>> import gymnasium as gym, rl_envs
    >>> mdp = gym.make("Gambler-v0", goal=10).unwrapped.mdp
    >>> list(mdp.actions)
    [1, 2, 3, 4, 5]
    """
    goal, p_heads = checks.integer("goal", goal, 2), checks.number("p_heads", p_heads, 0, 1)
    check_size(goal * goal // 2)
    capitals, stakes = np.arange(goal + 1), range(1, goal // 2 + 1)
    most = np.minimum(capitals, goal - capitals)
    mask = np.array(stakes) <= most[:, None]
    capital, action = (index[:, None] for index in np.nonzero(mask))
    to = capital + (action + 1) * [1, -1]
    return MDP.from_outcomes(
        capital,
        action,
        to,
        [p_heads, 1 - p_heads],
        to == goal,
        states=goal + 1,
        actions=stakes,
        gamma=1,
        start=(most > 0) / (goal - 1),
        terminal=most == 0,
        mask=mask,
        layout=Variables(("capital",), (tuple(range(goal + 1)),), "stake"),
    )


def blackjack() -> MDP:
    """Sutton and Barto, example 5.1: an infinite deck, and a dealer who stands on 17. Gamma is 1.

    - States: (player's sum, dealer's card, usable ace), and end. Cards are drawn for the player below 12.
      Dealt 21, the player is in ("natural", dealer's card), where either action wins unless the dealer has a
      natural too.
    - Actions: stick and hit.
    - Rewards: 1, 0 or -1 when the game is won, drawn or lost.
    - Ending: on sticking, on passing 21, or after a natural.

    >>> import gymnasium as gym, rl_envs
    >>> mdp = gym.make("ExactBlackjack-v0").unwrapped.mdp
    >>> mdp.states[0], mdp.actions
    ((12, 1, True), ('stick', 'hit'))
    """
    variables = (True, False), tuple(range(12, 22)), tuple(CARDS)
    dealer_ends = {card: _play(_add((0, False), card), lambda total: total < 17) for card in CARDS}
    rows: list[tuple[Any, ...]] = []
    for usable, total, shown in product(*variables):
        state = total, shown, usable
        results: dict[int, float] = defaultdict(float)
        for (dealer, _), p in dealer_ends[shown].items():
            results[1 if dealer > 21 or dealer < total else -(dealer > total)] += p
        rows += [(state, "stick", "end", p, reward) for reward, p in results.items()]
        hits: dict[Any, float] = defaultdict(float)
        for card, p in CARDS.items():
            higher, ace = _add((total, usable), card)
            hits["end" if higher > 21 else (higher, shown, ace)] += p
        rows += [(state, "hit", to, p, -(to == "end")) for to, p in hits.items()]

    start: dict[Any, float] = defaultdict(float)
    natural, hands = 2 * CARDS[1] * CARDS[10], _play((0, False), lambda total: total < 12)
    hands[21, True] -= natural
    for shown, p_shown in CARDS.items():
        start["natural", shown] = natural * p_shown
        start |= {(total, shown, usable): p * p_shown for (total, usable), p in hands.items()}
        tie = CARDS[11 - shown] if shown in (1, 10) else 0
        for action in "stick", "hit":
            rows += [(("natural", shown), action, "end", p, paid) for p, paid in [(1 - tie, 1), (tie, 0)]]
    layout = Variables(("usable ace", "player's sum", "dealer's card"), variables)
    return MDP.from_transitions(rows, gamma=1, start=start, terminal=["end"], layout=layout)


def easy21() -> MDP:
    """The card game of David Silver's course. A card of 1 to 10 is added, or 1 time in 3 subtracted.

    - States: (dealer's card, player's sum), and end. Both first cards are added.
    - Actions: stick and hit. After a stick, the dealer draws until the sum is 17 or more.
    - Rewards: 1, 0 or -1 when the game is won, drawn or lost. A sum outside 1 to 21 loses. Gamma is 1.
    - Ending: on sticking, or on such a sum.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> round(rl.solve(gym.make("Easy21-v0")).value, 4)
    0.0631
    """
    cards, sums = range(1, 11), range(1, 22)
    change = np.array(sums) - np.array(sums)[:, None]
    draw = (abs(change) <= 10) * ((change > 0) * 2 + (change < 0)) / 30  # from each sum to each other
    # The dealer's sum can fall as well as rise, so where it stops takes a linear system.
    stops = np.linalg.solve(np.eye(16) - draw[:16, :16], draw[:16, 16:])
    rows: list[tuple[Any, ...]] = []
    for shown, total in product(cards, sums):
        state, dealer, hit = (shown, total), stops[shown - 1], draw[total - 1]
        tie, loss = (dealer[compare(sums[16:], total)].sum() for compare in (np.equal, np.greater))
        rows += [(state, "stick", "end", p, paid) for p, paid in [(1 - tie - loss, 1), (tie, 0), (loss, -1)]]
        rows += [(state, "hit", (shown, to), p, 0) for to, p in zip(sums, hit, strict=True)]
        rows.append((state, "hit", "end", (max(11 - total, 0) + 2 * max(total - 11, 0)) / 30, -1))
    start = dict.fromkeys(product(cards, cards), 1 / 100)
    layout = Variables(("dealer's card", "player's sum"), (tuple(cards), tuple(sums)))
    return MDP.from_transitions(rows, gamma=1, start=start, terminal=["end"], layout=layout)


def _add(hand: Hand, card: int) -> Hand:
    total, usable = hand
    if card == 1 and total <= 10:
        return total + 11, True
    return (total + card - 10, False) if usable and total + card > 21 else (total + card, usable)


def _play(hand: Hand, draws_on: Callable[[int], bool]) -> dict[Hand, float]:
    """The chance of each final hand, drawing for as long as the sum says so."""
    final: dict[Hand, float] = defaultdict(float)
    open_hands = {hand: 1.0}
    while open_hands:
        drawn: dict[Hand, float] = defaultdict(float)
        for (held, chance), (card, p) in product(open_hands.items(), CARDS.items()):
            after = _add(held, card)
            (drawn if draws_on(after[0]) else final)[after] += chance * p
        open_hands = drawn
    return final
