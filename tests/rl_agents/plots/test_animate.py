import base64
import io
import re
from functools import partial
from html.parser import HTMLParser
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageSequence

import rl_agents as rl
from rl_agents.cli.show import show
from rl_envs import MDP
from rl_envs.drawing import film

CORRIDOR = partial(gym.make, "GridWorld-v0", layout="S...G")


def pixels(frame):
    return np.asarray(frame.convert("RGB"), int)


@pytest.fixture
def frames(monkeypatch):
    """The marks and the marked place of each frame, by its caption. Nothing is drawn."""
    seen = {}

    def note(self, caption, marks, place):
        seen[caption.strip()] = marks, place
        return np.zeros((2, 2, 4), np.uint8)

    monkeypatch.setattr(film.Film, "__init__", lambda *_: None)
    monkeypatch.setattr(film.Film, "frame", note)
    return seen


@pytest.mark.parametrize("budget", [{"steps": 333}, {"episodes": 7}, {"steps": 150, "episodes": 7}], ids=str)
@pytest.mark.parametrize(
    ("kind", "name"),
    [(rl.QLearning, "CliffGrid-v0"), (rl.MonteCarlo, "Blackjack-v1"), (rl.SarsaLambda, "CartPole-v1")],
)
def test_a_learner_ends_as_after_learn(kind, name, budget, frames):
    filmed, plain = (kind(gym.make(name), seed=0).learn(10) for _ in range(2))
    captions = rl.animate(filmed, frames=4, **budget).captions
    plain.learn(**budget)
    assert captions[-1] == f"{kind.__name__}: step {plain.steps:,}, episode {plain.episodes}"
    for more in 0, 200:  # the environment and the random numbers are where they would be, too
        assert_array_equal(filmed.learn(more).weights, plain.learn(more).weights)
        assert_array_equal(filmed.history.returns, plain.history.returns)


def test_each_frame_holds_the_learner_of_its_step(frames):
    rl.animate(rl.QLearning(CORRIDOR(), seed=0), steps=60, frames=3, show="Q")
    assert len(frames) == 4
    for caption, (marks, _) in frames.items():
        steps = int(re.search(r"step (\d+)", caption)[1])
        assert_array_equal(marks.Q, rl.QLearning(CORRIDOR(), seed=0).learn(steps).Q)


def test_sweeps_and_backward_induction(frames):
    captions = rl.animate(CORRIDOR(), rl.value_iteration).captions
    assert captions[-1] == "Value iteration: converged at sweep 4"
    assert [frames[caption][0].V[0] for caption in captions] == [0, -1, -2, -3, -4]
    assert frames[captions[1]][0].chosen[2:4].sum(axis=1).tolist() == [
        4,
        1,
    ]  # only the last cell knows its way
    captions = rl.animate(CORRIDOR(), partial(rl.solve, horizon=3)).captions
    assert [frames[caption][0].V[0] for caption in captions] == [-1, -2, -3]
    assert "at step 2" in captions[0]


def test_sweeps_start_from_the_initial_values_and_keep_an_evaluated_policy(frames):
    planner = partial(rl.iterative_evaluation, policy=lambda _: "left", gamma=0.5, initial=[7, 7, 7, 7, 0])
    captions = rl.animate(CORRIDOR(), planner, frames=3).captions
    assert len(captions) == 4 and frames["Iterative evaluation: sweep 0"][0].V[0] == 7
    assert all(marks.chosen[:4].tolist() == [[0, 0, 0, 1]] * 4 for marks, _ in frames.values())


def test_melon_show_takes_a_policy_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    corridor = partial(show, "GridWorld-v0", env_arg=["layout=S...G"], agent="rule.csv", force=True)
    for horizon in 5, None:
        rl.solve(CORRIDOR(), horizon=horizon).save("rule.csv")
        corridor(Path("rule.svg"))
        drawn = Path("rule.svg").read_text(encoding="utf-8")
        assert "policy's" in drawn and "\N{MINUS SIGN}4" in drawn
    corridor(Path("rule.html"), play=True)
    assert "After 4 steps: action right" in Path("rule.html").read_text(encoding="utf-8")
    with pytest.raises(ValueError, match="add --play"):
        corridor(Path("rule.gif"))
    rl.QLearning(gym.make("Blackjack-v1"), seed=0).learn(100).to_frame().to_csv("cards.csv")
    show("Blackjack-v1", Path("cards.png"), agent="cards.csv")


def test_an_episode_follows_the_policy_in_a_copy(frames):
    env = CORRIDOR()
    env.reset(seed=0)
    captions = rl.animate(env, np.ones(5, int)).captions
    assert [frames[caption][1][0] for caption in captions] == [0, 1, 2, 3, 4]
    assert captions[-1] == "After 4 steps: action right\nreward −1, in all −4, ended"
    assert env.step(1)[0] == 1
    assert rl.animate(env, lambda _: "left", steps=2).captions[-1].endswith("cut short")


def test_an_episode_on_a_box_is_its_rendering():
    made = rl.animate(gym.make("melon/MountainCar-v0"), lambda _: 2, steps=9, seed=0)
    assert len(made.frames) == 10 and "push right" in made.captions[1]
    assert (pixels(made.frames[0])[60:] != pixels(made.frames[-1])[60:]).any()


def test_a_value_keeps_its_colour_and_the_gif_holds_the_frames(tmp_path):
    made = rl.animate(CORRIDOR(), rl.value_iteration, fps=10)
    plain = rl.plot(CORRIDOR(), rl.solve(CORRIDOR()))
    plain.canvas.draw()
    low, high = (plain.axes[0].transData.transform(corner) for corner in [(-0.5, 0.5), (4.5, -0.5)])
    row = made.frames[0].height - round(low[1] + 0.2 * (high[1] - low[1]))
    columns = (low[0] + (high[0] - low[0]) * (np.arange(4) + 0.2) / 5).astype(int)
    colours = [[tuple(colour) for colour in pixels(frame)[row, columns]] for frame in made.frames[1:]]
    assert [len(set(frame)) for frame in colours] == [1, 2, 3, 4]
    assert {frame[3] for frame in colours} == {colours[0][0]}  # -1 in each
    assert [frame[0] for frame in colours] == colours[-1][::-1]
    made.save(tmp_path / "a.gif")
    with Image.open(tmp_path / "a.gif") as gif:
        assert (gif.n_frames, gif.info["duration"], gif.info["loop"]) == (5, 100, 0)
        for read, frame in zip(ImageSequence.Iterator(gif), made.frames, strict=True):
            assert_array_equal(pixels(read), pixels(frame))


def test_the_page_stands_alone_and_labels_are_only_text(tmp_path):
    label = '"><b>$\\oops$</b>'
    made = rl.animate(MDP.from_transitions([("a", label, "b", 1, 1)], terminal=["b"]), "uniform")
    made.save(tmp_path / "a.html")
    for page in (tmp_path / "a.html").read_text(encoding="utf-8"), made._repr_html_():
        tags, parser = [], HTMLParser()
        parser.handle_starttag = lambda tag, attributes, tags=tags: tags.append((tag, dict(attributes)))
        parser.feed(page)
        names = [tag for tag, _ in tags]
        assert "b" not in names and [names.count(tag) for tag in ("script", "button", "input")] == [1, 1, 1]
        assert all(own[key].startswith("data:") for _, own in tags for key in {"src", "href"} & own.keys())
        assert not re.search(r"https?:|url\(|@import", page)
        last = [own for tag, own in tags if tag == "img"][-1]
        assert label in last["alt"]
        shown = Image.open(io.BytesIO(base64.b64decode(last["src"].partition(",")[2])))
        assert_array_equal(pixels(shown), pixels(made.frames[-1]))


def test_what_cannot_be_animated_is_refused_before_any_training():
    agent, env = rl.QLearning(CORRIDOR()), CORRIDOR()
    for arguments, options, cause in [
        ([agent], {}, "give a budget"),
        ([agent], {"steps": 9, "x": "depth"}, "x must name a variable"),
        ([agent], {"steps": 9, "frames": 10**6}, "frames must be a whole number from 1 to 1,000"),
        ([agent], {"steps": 9, "seed": 1}, "`seed` does not apply"),
        ([env], {}, "a learner alone, or a problem and then"),
        ([env, agent], {"episodes": 9}, "to train a learner, pass it alone"),
        ([env, rl.solve], {}, "no sweeps"),
        ([env, partial(rl.value_iteration, average=True)], {}, "long-run average"),
    ]:
        with pytest.raises((TypeError, ValueError), match=cause):
            rl.animate(*arguments, **options)
    assert agent.steps == 0


def test_melon_show_animates_and_slices(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    corridor = partial(show, "GridWorld-v0", env_arg=["layout=S...G"])
    corridor(Path("sweeps.gif"))
    corridor(Path("learning.html"), agent="sarsa", steps=100, frames=2)
    rl.QLearning(CORRIDOR(), seed=0).learn(2000).save("agent.npz")
    corridor(Path("episode.html"), agent="agent.npz", play=True)
    show("Blackjack-v1", Path("cards.svg"), steps=100, x="0", at=["usable ace=false", "player's sum=4,21"])
    with Image.open("sweeps.gif") as gif:
        assert gif.n_frames == 5
    assert "Sarsa: step 50," in Path("learning.html").read_text(encoding="utf-8")
    assert "After 4 steps: action right" in Path("episode.html").read_text(encoding="utf-8")
    assert "usable ace = False" in Path("cards.svg").read_text(encoding="utf-8")
    with pytest.raises(ValueError, match="--play does not go with a still picture"):
        corridor(play=True)
