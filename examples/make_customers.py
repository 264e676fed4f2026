"""python examples/make_customers.py: simulate customers.xlsx, and save the model behind it.

Each week a customer gets no offer, a mail or a call. Contact costs money, but may wake a customer up or keep
one from leaving. The staff choose by habit.
"""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import rl_agents as rl
from rl_envs import MDP

CUSTOMERS, WEEKS = 400, 12
FEE, COST = {"basic": 4, "plus": 9}, {"none": 0, "mail": 0.5, "call": 3}
HABIT = {"none": 0.5, "mail": 0.3, "call": 0.2}
# By activity and offer: the chances of leaving, and of being active next week.
EFFECT = {
    "low": {"none": (0.2, 0.1), "mail": (0.17, 0.25), "call": (0.05, 0.6)},
    "high": {"none": (0.03, 0.8), "mail": (0.03, 0.8), "call": (0.03, 0.85)},
}
UPGRADE = 0.05  # the chance that an active customer moves to plus
State = tuple[str, str]


def week(state: State, offer: str) -> Iterator[tuple[float, State, float, bool]]:
    plan, activity = state
    (leaves, active), paid = EFFECT[activity][offer], FEE[plan] - COST[offer]
    plus = 1 if plan == "plus" else UPGRADE * (activity == "high")
    yield leaves, state, paid - FEE[plan], True
    plans, activities = {"basic": 1 - plus, "plus": plus}, {"low": 1 - active, "high": active}
    for after in itertools.product(plans, activities):
        yield (1 - leaves) * plans[after[0]] * activities[after[1]], after, paid, False


def main(folder: Path) -> None:
    start = {("basic", "low"): 0.4, ("basic", "high"): 0.4, ("plus", "low"): 0.1, ("plus", "high"): 0.1}
    model = MDP.from_function(week, start, list(COST), gamma=0.95)
    model.save(folder / "customers_model.csv")
    steps = rl.collect(model, lambda state: HABIT, episodes=CUSTOMERS, max_steps=WEEKS, seed=0).to_frame()
    weeks = pd.to_timedelta(7 * steps.groupby("episode").cumcount(), unit="D")
    table = pd.DataFrame(
        {
            "week": (pd.Timestamp("2026-01-05") + weeks).dt.date,
            "customer": [f"C{number:03}" for number in steps["episode"]],
            "plan": steps["state"].str[0],
            "activity": steps["state"].str[1],
            "offer": steps["action"],
            "revenue": steps["reward"],
            "left": np.where(steps["terminated"], "yes", "no"),
        }
    )
    table.sample(frac=1, random_state=0).to_excel(folder / "customers.xlsx", index=False)


if __name__ == "__main__":
    main(Path(__file__).parent)
