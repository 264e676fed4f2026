from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import rl_agents as rl
from rl_envs import MDP

ROOT = Path(__file__).parents[3]
BEST = {"healthy": "water", "dry": "water", "overwatered": "no_water"}


def test_a_policy_may_name_states_and_actions():
    env = gym.make("rl_envs:Watermelon-v0")
    assert rl.evaluate(env, BEST).V.tolist() == pytest.approx([2, 1.636364, 2, 0], abs=1e-6)
    coin = dict.fromkeys(BEST, {"water": 0.5, "no_water": 0.5})  # noqa: RUF024
    assert rl.evaluate(env, coin).value == pytest.approx(-54.082193)
    assert rl.TD(env, BEST).policy.argmax(axis=1).tolist() == [0, 0, 1, 0]


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (BEST | {"dry": "watre"}, "did you mean 'water'"),
        ({"healthy": "water"}, "no action for state 'overwatered'"),
    ],
)
def test_a_wrong_or_missing_label_is_named(policy, message):
    with pytest.raises(ValueError, match=message):
        rl.evaluate(gym.make("rl_envs:Watermelon-v0"), policy)


def test_a_plan_from_a_log_keeps_its_meaning_on_the_true_model():
    fitted = rl.fit_mdp(rl.Log.read(ROOT / "examples/watermelon_log.csv"), gamma=0.9)
    true = MDP.load(ROOT / "examples/watermelon.csv", gamma=0.9)
    assert (fitted.states, fitted.actions) != (true.states, true.actions)
    assert rl.evaluate(true, rl.solve(fitted)).value == pytest.approx(2)


def test_a_plan_from_one_log_keeps_its_meaning_on_another():
    train, test = (rl.Log.read(ROOT / f"tests/data/tables/split_{part}.csv") for part in ("train", "test"))
    plan = rl.solve(rl.fit_mdp(train))
    assert rl.estimate(test, plan, gamma=1).value == pytest.approx(1)
    assert rl.evaluate(rl.fit_mdp(test), plan).value == pytest.approx(1)


FORK = MDP.from_transitions(
    [
        ("home", "stay", "home", 1, 1),
        ("home", "go", "road", 1, 0),
        ("road", "go", "far", 1, 0),
        ("far", "go", "end", 1, 100, True),
        ("far", "stay", "far", 1, 5),
    ],
    gamma=0.5,
)


def test_only_the_states_that_can_be_reached_need_an_action():
    policy = {"home": "stay", "road": "go", "Mars": "fly"}
    found = rl.evaluate(FORK, policy)
    np.testing.assert_allclose(found.V, [2, np.nan, np.nan, 0])
    np.testing.assert_allclose(found.Q[0], [2, np.nan])
    assert (found.value, found.action("far")) == (2, None)
    assert rl.occupancy(FORK, policy).sum() == pytest.approx(2)
    assert rl.TD(gym.make("Tabular-v0", mdp=FORK), policy, alpha=0.5).learn(200).V[0] == pytest.approx(2)
    assert len(rl.collect(FORK, policy, episodes=1, max_steps=3)) == 3

    onward = {"home": "go", "road": "go"}
    assert rl.evaluate(FORK, onward, horizon=2).value == 0
    for use in (
        lambda: rl.evaluate(FORK, onward),
        lambda: rl.evaluate(FORK, onward, horizon=3),
        lambda: rl.episode_length(FORK, onward),
        lambda: rl.collect(FORK, onward, episodes=1),
        lambda: rl.TD(gym.make("Tabular-v0", mdp=FORK), onward),
        lambda: rl.TD(gym.wrappers.TransformReward(gym.make("Tabular-v0", mdp=FORK), abs), onward).learn(5),
        lambda: rl.MonteCarloPrediction(gym.make("Tabular-v0", mdp=FORK), policy, behaviour="uniform"),
    ):
        with pytest.raises(ValueError, match="no action for state 'far'"):
            use()


def test_a_result_for_another_problem_is_refused():
    with pytest.raises(ValueError, match=r"no action for states 'healthy'.*only others, such as 'home'"):
        rl.evaluate(gym.make("Watermelon-v0"), rl.solve(FORK))


def test_a_state_that_was_terminal_has_no_action_elsewhere():
    longer = MDP.from_transitions([("far", "go", "end", 1, 0), ("end", "stay", "end", 1, 1)])
    with pytest.raises(ValueError, match="no action for state 'end'"):
        rl.evaluate(longer, rl.solve(FORK))


def test_numbers_stand_for_positions_only_where_the_other_side_has_names():
    env = gym.make("Watermelon-v0")
    bare = MDP.from_arrays(*env.unwrapped.mdp.to_arrays(), gamma=0.9)
    assert (
        rl.evaluate(env, rl.solve(bare)).value == rl.evaluate(bare, rl.solve(env)).value == pytest.approx(2)
    )
    gambler = gym.make("Gambler-v0", goal=8).unwrapped.mdp
    with pytest.raises(ValueError, match="labels or positions"):
        rl.evaluate(gambler, rl.solve(MDP.from_arrays(*gambler.to_arrays())))


def test_a_function_is_given_labels_or_observations():
    env = gym.make("Watermelon-v0")
    assert rl.evaluate(env, BEST.__getitem__).value == pytest.approx(2)
    assert rl.evaluate(env, lambda _: {"water": 0.5, "no_water": 0.5}).value == pytest.approx(-54.082193)
    assert rl.evaluate(env, lambda state: np.int64(state == "overwatered")).value == pytest.approx(2)

    def cautious(hand):
        return int(hand[0] < 20)

    learned = rl.MonteCarloPrediction(gym.make("Blackjack-v1", sab=False), cautious, gamma=1)
    assert (learned.action((19, 5, 0)), learned.action((20, 5, 0))) == (1, 0)
    exact = gym.make("ExactBlackjack-v0")
    dealt = MDP.from_env(
        exact, start=(13, 2, True)
    )  # the model tells a natural apart, and Gymnasium does not
    assert rl.evaluate(dealt, learned).value == pytest.approx(-0.27726, abs=1e-3)


def test_tuple_labels_are_served_by_action():
    mdp = MDP.from_function(
        lambda state, action: [(1, state, action == "b")], (1, 2, 0, 3), ["a", "b"], gamma=0.5
    )
    agent = rl.QLearning(gym.make("Tabular-v0", mdp=mdp), seed=0).learn(100)
    assert rl.solve(mdp).action((1, 2, 0, 3)) == agent.action((1, 2, 0, 3)) == "b"
    with pytest.raises(ValueError, match="no state"):
        agent.action(0)


def test_the_table_names_the_runner_up():
    frame = rl.solve(FORK).to_frame()
    assert list(frame) == ["state", "action", "value", "runner_up", "loss"]
    assert frame.astype(object).where(frame.notna(), "").to_numpy().tolist() == [
        ["home", "go", 25, "stay", 11.5],
        ["road", "go", 50, "", ""],
        ["far", "go", 100, "stay", 45],
        ["end", "", 0, "", ""],
    ]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
@pytest.mark.parametrize("name", ["Watermelon-v0", "NoisyGrid-v0", "Gambler-v0", "FrozenLake-v1"])
def test_what_is_saved_reads_back_as_the_same_policy(tmp_path, name, suffix):
    env = gym.make(name)
    for result, horizon in (
        (rl.solve(env), None),
        (rl.evaluate(env, "uniform"), None),
        (rl.solve(env, horizon=4), 4),
    ):
        result.save(tmp_path / f"policy{suffix}")
        for policy in result, result.to_frame(), rl.read_policy(tmp_path / f"policy{suffix}"):
            assert pytest.approx(result.V, abs=2e-6) == rl.evaluate(env, policy, horizon=horizon).V


def test_pandas_objects_are_matched_by_label():
    env, series = gym.make("Watermelon-v0"), pd.Series(BEST).iloc[::-1]
    for policy in series, pd.get_dummies(series, dtype=float):
        assert rl.evaluate(env, policy).value == pytest.approx(2)


def shuffled_model(rows, rng, start):
    rows = [rows[i] for i in rng.permutation(len(rows))]
    order = {
        kind: [labels[i] for i in rng.permutation(len(labels))]
        for kind, labels in (
            ("states", list(dict.fromkeys(label for row in rows for label in (row[0], row[2])))),
            ("actions", list(dict.fromkeys(row[1] for row in rows))),
        )
    }
    return MDP.from_transitions(rows, start=start, **order if rng.random() < 0.5 else {})


def by_label(result):
    frame = pd.DataFrame(result.Q, list(map(str, result.states)), list(map(str, result.actions)))
    return frame.assign(V=result.V).sort_index().sort_index(axis=1).to_numpy()


def optimal(best):
    return {(best.states[s], best.actions[a]) for s, a in np.argwhere(best.optimal_actions)}


@pytest.mark.parametrize("seed", range(12))
def test_no_order_of_states_actions_or_rows_changes_a_labelled_answer(seed):
    rng = np.random.default_rng(seed)
    name = [lambda i: f"s{i}", lambda i: 7 * i - 3, lambda i: (i % 2, i), lambda i: i][seed % 4]
    states, actions = [name(i) for i in range(6)], [name(i) for i in range(3)]
    rows = [
        (state, actions[a], states[to], chance, int(rng.integers(-2, 3)), to == 5)
        for state in states[:5]
        for a in rng.permutation(3)[: rng.integers(1, 4)]
        for to, chance in zip((*rng.integers(5, size=2), 5), (0.5, 0.25, 0.25), strict=True)
    ]
    first, second = (shuffled_model(rows, rng, {states[0]: 0.5, states[3]: 0.5}) for _ in range(2))
    for criterion in {"gamma": 0.9}, {"gamma": 1}, {"horizon": 3}, {"average": True}:
        one, other = rl.solve(first, **criterion), rl.solve(second, **criterion)
        np.testing.assert_allclose(by_label(one), by_label(other), atol=1e-6)
        assert optimal(one) == optimal(other)
        assert rl.evaluate(second, one, **criterion).value == pytest.approx(other.value, abs=1e-6)

    env, plan = gym.make("Tabular-v0", mdp=first), rl.solve(first, gamma=0.9)
    policies = plan, rl.evaluate(first, "uniform"), rl.QLearning(env, seed=0).learn(300), rl.TD(env, plan)
    for policy in policies:
        np.testing.assert_allclose(
            *(by_label(rl.evaluate(mdp, policy)) for mdp in (first, second)), atol=1e-6
        )
        assert rl.episode_length(first, policy) == pytest.approx(rl.episode_length(second, policy))
    assert rl.solve(second, gamma=0.9, initial=plan).value == pytest.approx(plan.value, abs=1e-6)

    frame = rl.collect(env, episodes=300, seed=seed).to_frame().filter(regex="^(?!.*_index)")
    mixed = frame.sort_values("episode", key=lambda column: rng.permutation(300)[column], kind="stable")
    log = rl.Log.from_frame(frame)
    logs = log, rl.Log.from_frame(mixed, actions=log.actions[::-1])
    for method in "model", "doubly_robust", "weighted", "per_decision", "ordinary":
        one, other = (rl.estimate(log, plan, gamma=0.9, method=method, resamples=20) for log in logs)
        assert one.value == pytest.approx(other.value, abs=1e-6)
    one, other = (rl.solve(rl.fit_mdp(log), gamma=0.9) for log in logs)
    np.testing.assert_allclose(by_label(one), by_label(other), atol=1e-6)


def test_a_picture_places_values_by_label():
    mdp = gym.make("Watermelon-v0").unwrapped.mdp
    rows = [
        (mdp.states[s], mdp.actions[a], mdp.states[to], p, r, end)
        for s in range(3)
        for a in range(2)
        for p, to, r, end in gym.make("Watermelon-v0").unwrapped.P[s][a]
    ]
    other = MDP.from_transitions(rows[::-1], gamma=0.9)
    words = [
        sorted(t.get_text() + str(t.get_position()) for t in rl.plot(mdp, rl.solve(m)).axes[0].texts)
        for m in (mdp, other)
    ]
    assert words[0] == words[1]


def test_labels_that_look_alike_or_like_formulas_are_saved_as_they_are(tmp_path):
    mdp = MDP.from_transitions([("Dry", "=1+1", "dry", 1, 1), ("dry", "007", "Dry", 1, 0)])
    rl.solve(mdp).save(tmp_path / "policy.csv")
    assert rl.read_policy(tmp_path / "policy.csv") == {"Dry": {"=1+1": 1}, "dry": {"007": 1}}
    assert ",=1+1" not in (tmp_path / "policy.csv").read_text()


@pytest.mark.parametrize("seeds", [range(40), [436, 455, 792]])  # the last have cycles whose rewards cancel
def test_ties_and_endless_cycles_give_one_set_of_optimal_actions_in_any_order(seeds):
    for seed in seeds:
        rng, rows = np.random.default_rng(seed), []
        for s, a in np.ndindex(5, 2):
            for to in (targets := rng.integers(5 + seed % 2, size=rng.integers(1, 3))):
                reward = int(rng.integers(-1, 2)) * int(rng.random() < 0.5)
                rows.append((f"s{s}", f"a{a}", f"s{to}", 1 / len(targets), reward, to == 5))
        first, second = (shuffled_model(rows, rng, "s0") for _ in range(2))
        for criterion in {"average": True}, {"horizon": 4}, {"gamma": 1}:
            try:
                one = rl.solve(first, **criterion)
            except ValueError:  # the total reward is unbounded, or does not exist
                with pytest.raises(ValueError, match="gamma below 1"):
                    rl.solve(second, **criterion)
            else:
                assert optimal(one) == optimal(rl.solve(second, **criterion))


def two_choices(tmp_path, first, second):
    """One step, in which the first action pays 1 and the second 2."""
    path = tmp_path / "model.csv"
    rows = [f"s,{action},end,1,{reward},true" for action, reward in ((first, 1), (second, 2))]
    path.write_text("\n".join(["state,action,next_state,probability,reward,terminated", *rows]))
    return MDP.load(path, gamma=0.9)


@pytest.mark.parametrize(
    ("labels", "choice"),
    [(("True", "False"), True), (("TRUE", "FALSE"), True), (("1.0", "1.5"), 1.0), (("1.0", "1.5"), 1)],
)
def test_a_flag_or_a_float_is_a_label_and_no_position(tmp_path, labels, choice):
    mdp = two_choices(tmp_path, *labels)
    assert rl.evaluate(mdp, {"s": choice}).value == rl.evaluate(mdp, lambda _: choice).value == 1


def test_true_is_not_the_second_of_yes_and_no(tmp_path):
    mdp = two_choices(tmp_path, "yes", "no")
    assert rl.evaluate(mdp, {"s": 1}).value == 2
    with pytest.raises(ValueError, match="no such action"):
        rl.evaluate(mdp, {"s": True})
    with pytest.raises(ValueError, match="no such action"):
        rl.evaluate(mdp, rl.solve(two_choices(tmp_path, "False", "True")))


def test_a_plan_over_numbers_serves_where_they_are_spelt_as_floats(tmp_path):
    plan = rl.solve(two_choices(tmp_path, "0", "1"))
    assert rl.evaluate(two_choices(tmp_path, "1.0", "0.0"), plan).value == 1


@pytest.mark.parametrize(
    "policy",
    [
        lambda stock: "order" if stock == 1 else "wait",
        lambda stock: "order" if stock > 0 else "wait",
        lambda stock: "order" if stock == "1" else "wait",
        {0: "wait", 1: "order"}.__getitem__,
    ],
)
def test_a_function_may_take_a_files_labels_as_numbers_or_as_text(tmp_path, policy):
    path = tmp_path / "model.csv"
    rows = [
        f"{stock},{action},{stock},1,{int(action == 'order')}"
        for stock in (0, 1)
        for action in ("wait", "order")
    ]
    path.write_text("\n".join(["state,action,next_state,probability,reward", *rows]))
    assert rl.evaluate(MDP.load(path, gamma=0.5), policy).V.tolist() == pytest.approx([0, 2])


def test_first_values_from_pandas_go_by_label():
    env = gym.make("rl_envs:Watermelon-v0")
    best = rl.solve(env)
    Q = pd.DataFrame(best.Q, best.states, best.actions).iloc[::-1, ::-1]
    assert (rl.QLearning(env, initial=Q).Q == best.Q).all()
    agent, V = rl.TD(env, BEST), pd.Series(best.V, best.states).iloc[[2, 0, 1]]
    agent.V = V
    assert agent.V.tolist() == best.V.tolist()
    sweeps = [rl.value_iteration(env, initial=initial).iterations for initial in (V, best.V, None)]
    assert sweeps[0] == sweeps[1] < sweeps[2]
    with pytest.raises(ValueError, match="initial is for another problem"):
        rl.TD(env, BEST, initial=pd.Series({"wet": 1.0}))


def test_integer_actions_stay_integers_in_a_frame():
    actions = rl.solve(gym.make("FrozenLake-v1"), gamma=0.9).to_frame()["action"]
    assert {type(action) for action in actions} == {int, type(None)}


def test_a_fitted_policy_keeps_its_meaning_on_the_true_model():
    log = rl.Log.read(ROOT / "examples/watermelon_log.csv")
    true, fitted = MDP.load(ROOT / "examples/watermelon.csv", gamma=0.9), rl.fit_policy(log)
    by_name = pd.DataFrame(fitted, log.states, log.actions)
    assert log.states != true.states
    assert rl.evaluate(true, fitted).value == pytest.approx(rl.evaluate(true, by_name).value)
    assert type(fitted / 2) is np.ndarray
    assert isinstance(fitted.sum(), float)
