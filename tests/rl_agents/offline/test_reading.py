"""Logs as people have them."""

import datetime
import warnings
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import rl_agents as rl

TABLES = Path(__file__).parents[2] / "data" / "tables"
CUSTOMERS = {"episode": "customer", "time": "week", "state": ["plan", "activity"], "action": "offer"}
CUSTOMERS |= {"reward": "revenue", "terminated": "left"}
LOW, HIGH, PLUS = ("basic", "low"), ("basic", "high"), ("plus", "high")
EPISODES = [
    [(LOW, "none", 1, LOW, False), (LOW, "mail", 0, "(end)", True)],
    [(LOW, "call", 1, HIGH, False), (HIGH, "call", 2, PLUS, False), (PLUS, "none", 6, "(unknown)", False)],
]


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "log.csv").write_text(text, encoding="utf-8")
        return rl.Log.read(tmp_path / "log.csv", **options)

    return read


@pytest.mark.parametrize(
    ("name", "V", "start"),
    [("tuples_short_names.csv", [2, 4], "1"), ("tuples_no_episode.csv", [8 / 3, 16 / 3], "low")],
)
def test_loose_transitions_are_fitted_and_estimate_asks_for_a_start(name, V, start, tmp_path):
    log = rl.Log.read(TABLES / name)
    assert repr(log) == "<Log: 4 loose transitions, 2 states, 2 actions>"
    plan = rl.solve(rl.fit_mdp(log), gamma=0.5)
    assert pytest.approx(V) == plan.V
    with pytest.raises(ValueError, match="start=STATE"):
        rl.estimate(log, plan, gamma=0.5)
    with pytest.raises(ValueError, match="follows whole episodes"):
        rl.estimate(log, plan, gamma=0.5, start=start, method="weighted")
    found = rl.estimate(log, plan, gamma=0.5, start=start)
    assert (found.value, found.horizon) == (pytest.approx(V[0]), None)
    assert rl.solve(rl.fit_mdp(log, start=start), gamma=0.5).value == pytest.approx(V[0])
    log.save(tmp_path / "log.csv")
    assert rl.Log.read(tmp_path / "log.csv").loose


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_customers_are_sorted_by_time_and_lead_to_their_next_row(suffix, tmp_path):
    frame, path = pd.read_csv(TABLES / "customers.csv", parse_dates=["week"]), tmp_path / f"log.{suffix}"
    {"csv": frame.to_csv, "xlsx": frame.to_excel, "parquet": frame.to_parquet}[suffix](path, index=False)
    log = rl.Log.read(path, columns=CUSTOMERS)
    assert list(log.episodes()) == list(rl.Log.from_frame(frame, columns=CUSTOMERS).episodes()) == EPISODES
    assert log.truncated.tolist() == [False, True]
    log.save(path)
    again = rl.Log.read(path)
    assert (again.unknown, again.next_state.tolist()) == (log.unknown, log.next_state.tolist())


def test_a_log_with_no_next_state_keeps_its_open_last_rows():
    log = rl.Log.read(TABLES / "log_no_next_state.csv", columns={"episode": "customer"})
    assert list(log.episodes()) == [
        [("new", "call", 0, "warm", False), ("warm", "offer", 8, "(unknown)", False)],
        [("new", "mail", 0, "cold", False), ("cold", "call", 0, "(unknown)", False)],
    ]
    assert log.truncated.all()
    assert rl.solve(rl.fit_mdp(log), gamma=0.5).value == pytest.approx(4)
    assert rl.evaluate(rl.fit_mdp(log), rl.improve(log, gamma=0.5), gamma=0.5).value == pytest.approx(2)
    assert rl.batch_td(log) == {"new": 0}  # an open step has no target
    found = rl.estimate(log, {"new": "call", "warm": "offer"}, gamma=1)
    assert (found.value, found.horizon, found.unsupported) == (8, 2, 0)


@pytest.mark.parametrize("logged", [False, True])
def test_an_open_row_counts_as_going_on_where_the_others_went(read, logged):
    # Of four steps one ends, and the three that go on pay 1, 1 and 4. So V = 6 / 4 + 3 / 4 * V.
    rows = [("1,s,x,1,0", "s"), ("1,s,x,0,1", ""), ("2,s,x,1,0", "s"), ("2,s,x,4,0", "")]
    lines = [f"{row},{onward}" if logged else row for row, onward in rows]
    log = read("\n".join(["episode,state,action,reward,terminated" + ",next_state" * logged, *lines]))
    assert rl.solve(rl.fit_mdp(log), gamma=0.999999).value == pytest.approx(6, abs=1e-3)
    assert rl.estimate(log, "uniform", gamma=1, horizon=np.inf).value == pytest.approx(6)
    assert rl.improve(log, gamma=1).behaviour_value == pytest.approx(6)
    assert rl.fit_mdp(log, gamma=1).unseen == ()


def test_bandit_rows_are_one_step_episodes():
    columns = {"state": "segment", "action": "banner", "reward": "click"}
    log = rl.Log.read(TABLES / "bandit_log.csv", columns=columns)
    assert (log.lengths.tolist(), log.terminated.all(), log.loose) == ([1] * 4, True, False)
    assert log.probability.tolist() == [0.8, 0.2, 0.5, 0.5]
    with pytest.raises(ValueError, match=r"neither an episode nor a next_state.*one_step=True"):
        rl.Log.read(TABLES / "bandit_log.csv", columns=columns | {"probability": None})
    told = rl.Log.read(TABLES / "bandit_log.csv", columns=columns | {"probability": None}, one_step=True)
    assert list(told.episodes()) == list(log.episodes())


def test_a_propensity_score_is_used():
    found = rl.estimate(rl.Log.read(TABLES / "propensity.csv"), "uniform", gamma=1, method="ordinary")
    assert found.value == pytest.approx(0.277778, abs=1e-6)


@pytest.mark.parametrize(
    "header",
    [
        "traj,t,s,a,r,s',terminal",
        "episode_id,step,obs,act,rew,next_obs,terminals",
        "Trajectory,Timestamp,observations,actions,rewards,next_observations,terminations",
        "ep,date,s_t,a_t,r_t,s_{t+1},is_terminal",
    ],
)
def test_the_fields_usual_headings_need_no_mapping(read, header):
    log = read(f"My log\n{header}\n7,10,b,y,2,c,1\n7,9,a,x,1,b,0\n")
    assert list(log.episodes()) == [[("a", "x", 1, "b", False), ("b", "y", 2, "c", True)]]


DAYS = [
    datetime.datetime(2025, 12, 30, 9),
    datetime.datetime(2026, 1, 2, 9),
    datetime.datetime(2026, 2, 1, 9),
]


def dated(times):
    rows = [f'1,"{time}",{state},x,0' for time, state in zip(times, "abc", strict=False)]
    return "\n".join(["episode,time,state,action,reward", *reversed(rows)])


@pytest.mark.parametrize(
    "times",
    [
        *(
            [day.strftime(spelling) for day in DAYS]
            for spelling in [
                *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y %H:%M", "%m/%d/%y"),
                *("%d %b %Y", "%B %d, %Y", "%d-%b-%y", "%Y-%m", "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p"),
                "%a %d/%m/%Y",
            ]
        ),
        ["2", "10", "10.5"],
        ["2025年12月30日", "2026年1月5日", "2026年1月12日"],
        ["2026-01-01T12:00+05:00", "2026-01-01T09:00Z", "2026-01-01T05:00-05:00"],
        ["30/12/2025", "2026-01-02", "01/02/2026"],
        ["30/12/2025", "2026-01-03", "2026-02-01"],
        ["9:05", "10:00", "13:30"],
        ["1767225600000000001", "1767225600000000002", "1767225600000000003"],
    ],
    ids=lambda times: times[1],
)
def test_the_usual_spellings_of_time(read, times):
    assert [step[0] for step in next(read(dated(times)).episodes())] == ["a", "b", "c"]


@pytest.mark.parametrize(
    "times",
    [
        pd.to_timedelta([2, 10, 30], "D"),
        pd.period_range("2025-12-22", periods=3, freq="W"),
        pd.date_range("2025-12-31", periods=3, tz="Asia/Tokyo"),
    ],
)
def test_a_dataframes_own_times(times):
    frame = pd.DataFrame({"episode": 1, "time": times, "state": list("abc"), "action": "x", "reward": 0})
    assert [step[0] for step in next(rl.Log.from_frame(frame[::-1]).episodes())] == ["a", "b", "c"]


def test_a_date_that_could_be_either_way_round_needs_its_format(read):
    text = dated(["02/01/2026", "01/02/2026"])
    with pytest.raises(ValueError, match=r"row 2: time '01/02/2026' may have its day.*time_format"):
        read(text)
    assert next(read(text, time_format="%d/%m/%Y").episodes())[0][0] == "a"
    assert next(read(text, time_format="%m/%d/%Y").episodes())[0][0] == "b"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (dated(["13/01/2026", "01/14/2026"]), "month first, but other dates"),
        (dated(["2026-01-01", "soon"]), "row 2: time 'soon' is not"),
        (dated(["Dec-25", "Jan-26"]), "time_format"),
        (dated(["1", "2026-01-01"]), "row 2: .* not a number, as other times are"),
        (dated(["1", ""]), "row 2: time is empty"),
        (dated(["1", "1.0"]), "row 3: row 2 has the same episode and time"),
        ("episode,week,state,action,reward\n1,2,a,x,0\n", "if 'week' is the time"),
        ("episode,t,date,state,action,reward\n1,2,3,a,x,0\n", "two columns .* columns={'time': HEADING}"),
        ("episode,s,a,r,terminated\n1,a,x,0,1\n1,b,x,0,0\n", "already stopped.*'time': HEADING"),
        ("s,a,r,propensity,terminated\na,x,0,1,0\n", "row 2: this row is not terminated"),
        ("s,a,r,sp\na,x,0,\n", "row 2: next_state is empty"),
        ("episode,s,a,r,sp\n1,a,x,0,\n1,b,x,0,a\n", "row 2: next_state is empty"),
    ],
)
def test_what_is_in_doubt_names_its_cause(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_rows_changes_no_result(seed):
    log = rl.collect("Watermelon-v0", episodes=60, seed=seed, max_steps=6)
    frame = log.to_frame().assign(step=log.times).sample(frac=1, random_state=seed)
    shuffled = rl.Log.from_frame(frame)
    assert sorted(shuffled.episodes()) == sorted(log.episodes())
    assert rl.improve(shuffled, gamma=0.9).interval == pytest.approx(rl.improve(log, gamma=0.9).interval)


@pytest.mark.parametrize("kept", [True, False])
def test_minari_masks_are_kept(tmp_path, monkeypatch, kept):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env, shown, buffers = gym.make("Taxi-v4"), {}, []
    env.action_space.seed(0)
    for seed in range(3):
        steps = [(*env.reset(seed=seed), None, None)]
        for _ in range(20):
            action = env.action_space.sample(steps[-1][1]["action_mask"] if kept else None)
            state, reward, _, _, info = env.step(action)
            steps.append((state, info, action, reward))
        states, infos, actions, rewards = map(list, zip(*steps, strict=True))
        masks = np.array([info["action_mask"] for info in infos])
        shown |= zip(states, masks, strict=True)
        columns = {"actions": actions[1:], "rewards": rewards[1:], "infos": {"action_mask": masks}}
        columns |= {"terminations": [False] * 20, "truncations": [False] * 19 + [True]}
        buffers.append(minari.data_collector.EpisodeBuffer(observations=states, **columns))
    with warnings.catch_warnings(action="ignore"):  # Minari asks for an author and a link
        log = rl.Log.from_minari(minari.create_dataset_from_buffers("tests/taxi-v0", buffers, env))
    masks = log.mask if kept else log.advised
    assert np.array_equal(masks[list(shown)], list(shown.values()))
    assert (log.mask is not None) == kept
    if kept:
        assert rl.estimate(log, "uniform", gamma=1).value == pytest.approx(-20)
