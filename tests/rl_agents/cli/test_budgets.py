"""From a table with the user's own headings, costs and a budget, to a table of the policy."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

import rl_agents as rl
from rl_envs import MDP

STATE = ["Condition", "Age"]
COLUMNS = {"state": STATE, "action": "Do", "next_state": ["Then", "Next age"], "cost": "Total"}
OPTIONS = "-c state=Condition,Age -c action=Do -c 'next_state=Then,Next age' -c cost=Total"


@pytest.fixture
def fleet(melon):
    rows = []
    for worn, condition in enumerate(["good", "worn"]):
        for age in range(3):
            older, running = min(age + 1, 2), age + 8 * worn
            rows += [(condition, age, "keep", condition, older, 0.6, running, 0)]
            rows += [(condition, age, "keep", "worn", older, 0.4, running, 0)]
            rows += [(condition, age, "renew", "good", 0, 1, 10, 10)]
    frame = pd.DataFrame(rows, columns=[*STATE, "Do", "Then", "Next age", "prob", "Total", "Capital"])
    frame.to_csv("fleet.csv", index=False)
    return frame


def test_the_states_headings_are_kept(fleet):
    mdp = MDP.load("fleet.csv", columns=COLUMNS, gamma=0.9)
    best = rl.solve(mdp)
    assert list(best.to_frame())[:3] == [*STATE, "action"] and mdp.layout.names == tuple(STATE)
    for name in "best.csv", "best.xlsx", "best.parquet":
        best.save(name)
        assert rl.evaluate(mdp, rl.read_policy(name)).value == pytest.approx(best.value)
    swapped = best.to_frame()[["Age", "Condition", "action"]]
    assert rl.evaluate(mdp, swapped).value == pytest.approx(best.value)


def test_each_way_to_give_a_budget_meets_the_linear_program(fleet, melon):
    mdp = MDP.load("fleet.csv", columns=COLUMNS, gamma=0.9)
    P, R = mdp.to_arrays()
    flow = (np.eye(6)[:, None] - 0.9 * P).reshape(12, 6).T
    least = linprog(-R.ravel(), [np.tile([0, 10], 6)], [12], flow, mdp.start).fun
    assert least > -rl.solve(mdp).value + 1
    by_pair = fleet.groupby([*STATE, "Do"])["Capital"].first()
    for usage in {"renew": 10}, lambda state, action: 10 * (action == "renew"), by_pair:
        assert -rl.solve(mdp, constraints={"": (usage, 12)}).value == pytest.approx(least)
    with pytest.raises(ValueError, match="did you mean 'renew'"):
        rl.solve(mdp, constraints={"": ({"renev": 10}, 12)})
    _, out, err = melon(f"solve fleet.csv {OPTIONS} --gamma 0.9 --limit Capital=12 --json")
    assert (json.loads(out)["cost"], json.loads(out)["usage"]["Capital"]) == pytest.approx((least, 12))
    assert "Capital" not in err


def test_advice_names_the_right_option(fleet, melon):
    pd.DataFrame({"Where": ["a"], "action": ["keep"]}).to_csv("rule.csv", index=False)
    assert "--policy-column state=HEADING" in melon(f"evaluate fleet.csv rule.csv {OPTIONS}")[2]
    assert "map cost and not reward" in melon(f"solve fleet.csv {OPTIONS.removesuffix('-c cost=Total')}")[2]
    with pytest.raises(TypeError, match="no option 'variables'"):
        MDP.load("fleet.csv", columns=COLUMNS, variables={})
