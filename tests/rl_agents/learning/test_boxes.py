"""Learners on a Box of observations."""

import copy
import pickle
from functools import partial
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pytest

import rl_agents as rl

CAR, POLE = "melon/MountainCar-v0", "melon/CartPole-v1"


@rl.compiled
class Products(NamedTuple):
    size: int = 3

    def encode(self, observation, out):
        out[0], out[1], out[2] = 1.0, observation[0], 100 * observation[0] * observation[1]


@pytest.mark.parametrize(
    ("name", "maker"),
    [
        (POLE, rl.SarsaLambda),
        (CAR, partial(rl.Sarsa, n=30)),
        (CAR, rl.MonteCarlo),
        (CAR, partial(rl.TD, features=Products())),
        (POLE, partial(rl.DynaQ, features=rl.Bins(4))),
        ("ContextualBandit-v0", rl.LinearThompson),
    ],
)
def test_every_way_to_run_gives_the_same_bits(name, maker, tmp_path):
    whole = maker(gym.make(name), seed=1).learn(2500)
    plain, part = (
        maker(gym.Wrapper(gym.make(name)), seed=1),
        maker(gym.make(name), seed=1).learn(7).learn(530),
    )
    assert (whole.loop, plain.loop) == ("compiled", "plain")
    part.save(tmp_path / "agent")
    others = [part, rl.load(tmp_path / "agent", gym.make(name)), copy.deepcopy(part)]
    others += [pickle.loads(pickle.dumps(part))] * (not isinstance(part.parameters["features"], Products))
    point = whole.env.observation_space.sample()
    part.predict(point, deterministic=False), part.greedy_returns(episodes=1) if name == POLE else None
    for agent in plain, *others:
        agent.learn(2500 - agent.steps)
        assert np.array_equal(agent.weights, whole.weights)
        assert np.array_equal(agent.values(point), whole.values(point))
        assert agent.env.unwrapped.state == whole.env.unwrapped.state


def sarsa_by_hand(agent, steps, n, alpha, gamma):
    """n-step Sarsa on the agent's own tiles, read from the values of unit weights."""
    probe, size = copy.deepcopy(agent), len(agent.weights)

    def features(observation):
        found = np.zeros(size)
        for feature in range(size):
            probe.weights = np.eye(1, size, feature).T.repeat(3, axis=1)
            found[feature] = probe.values(observation)[0]
        return found

    weights, x = np.zeros((size, 3)), [features(step[0]) for step in steps]
    for t, (_, action, *_) in enumerate(steps):
        G = sum(gamma**k * step[2] for k, step in enumerate(steps[t : t + n]))
        G += gamma**n * x[t + n] @ weights[:, steps[t + n][1]] if t + n < len(steps) else 0
        weights[:, action] += alpha / x[t].sum() * (G - x[t] @ weights[:, action]) * x[t]
    return weights


@pytest.mark.parametrize("n", [1, 5, 30, 1000])
def test_slots_hold_as_many_steps_as_a_rule_looks_back_on(n):
    rng = np.random.default_rng(n)
    points = rng.uniform([-1.2, -0.07], [0.6, 0.07], (81, 2))
    steps = [(points[t], int(rng.integers(3)), rng.normal(), points[t + 1]) for t in range(80)]
    agent = rl.Sarsa(gym.make(CAR), n=n, features=rl.TileCoding(2, 2), alpha=0.5, gamma=0.9, initial=0)
    expected = sarsa_by_hand(agent, steps, n, 0.5, 0.9)
    np.testing.assert_allclose(agent.replay([steps]).weights, expected)


def test_memory_does_not_grow_with_an_endless_episode():
    agent = rl.LinUCB(gym.make("ContextualBandit-v0", max_episode_steps=-1), seed=0).learn(20_000)
    assert len(agent.seen.legal) < 20


def test_a_loop_of_ones_own_may_ask_about_other_observations_and_jump():
    env, agents = gym.make(CAR), [rl.MonteCarlo(gym.make(CAR), explore=rl.Greedy(), seed=0) for _ in range(2)]
    episodes = []
    for seed in range(3):
        observation, steps = env.reset(seed=seed)[0], []
        for action in [0, 2, 1] * 5:
            after, reward, *_ = env.step(action)
            agents[0].act(env.observation_space.sample())
            agents[0].observe(observation, action, reward, after, seed == 2 and len(steps) == 14)
            steps.append((observation, action, reward, after, seed == 2 and len(steps) == 14))
            observation = after
        episodes.append(steps)
    assert agents[0].episodes == 3
    assert np.array_equal(agents[0].weights, agents[1].replay(episodes).weights)


class Masked(gym.Wrapper):
    """To the left of the valley the car may not push right."""

    def reset(self, **options):
        self.observation, _ = self.env.reset(**options)
        return self.observation, self.info()

    def step(self, action):
        assert self.info()["action_mask"][action]
        self.observation, *rest, _ = self.env.step(action)
        return self.observation, *rest, self.info()

    def info(self):
        return {"action_mask": np.array([1, 1, self.observation[0] > -0.5], np.int8)}


@pytest.mark.parametrize("maker", [rl.QLearning, rl.Reinforce, rl.TD])
def test_masks_are_kept_to(maker):
    agent = maker(Masked(gym.make(CAR)), seed=0).learn(1000)
    for deterministic in True, False:
        actions, _ = agent.predict(np.zeros((50, 2)), None, None, deterministic, [[0, 1, 0]] * 50)
        assert (actions == 1).all()


def test_a_predictor_follows_a_function_of_the_observation():
    def pump(observation):
        return 2 if observation[1] >= 0 else 0

    def mostly(observation):
        return {pump(observation): 0.9, 1: 0.1}

    on = rl.MonteCarloPrediction(gym.make(CAR), pump, gamma=1, seed=0).learn(episodes=150)
    off = rl.LSTD(gym.make(CAR), pump, behaviour=mostly, gamma=1, seed=0).learn(episodes=300)
    start, length = np.array([-0.5, 0.0]), on.history.lengths.mean()
    assert off.history.lengths.mean() > length + 5
    assert [on.values(start), off.values(start)] == pytest.approx([-length] * 2, abs=10)


@pytest.mark.parametrize(("name", "steps"), [(CAR, 200_000), (POLE, 200_000), ("melon/Acrobot-v1", 500_000)])
def test_the_defaults_reach_gymnasiums_threshold(name, steps):
    agent = rl.SarsaLambda(gym.make(name), seed=0).learn(steps)
    theirs = gym.make(name.removeprefix("melon/"))
    assert agent.greedy_returns(theirs, 20, seed=0).mean() >= theirs.spec.reward_threshold


def test_the_defaults_ignore_the_scale_of_rewards_and_observations():
    def scaled(env, by):
        space = gym.spaces.Box(env.observation_space.low * by, env.observation_space.high * by)
        env = gym.wrappers.TransformObservation(env, lambda x: x * by, space)
        return gym.wrappers.TransformReward(env, lambda reward: reward / by)

    agents = [rl.SarsaLambda(scaled(gym.make(POLE), by), seed=0).learn(5000) for by in (1, 2**12, 2**-12)]
    assert len({agent.history.lengths.tobytes() for agent in agents}) == 1


def test_linucb_is_ridge_regression_with_a_bonus():
    env, rng = gym.make("ContextualBandit-v0", dimensions=3, arms=4), np.random.default_rng(0)
    agent, A, b = (
        rl.LinUCB(env, c=1.5, ridge=2),
        np.tile(np.diag([1e-8, 2, 2, 2]), (4, 1, 1)),
        np.zeros((4, 4)),
    )
    for step, context in enumerate(rng.normal(size=(300, 3))):
        x, reward = np.append(1, context), rng.normal()
        bounds = np.linalg.solve(A, b[..., None])[..., 0] @ x + 1.5 * np.sqrt(np.linalg.solve(A, x) @ x)
        arm = agent.act(context)
        assert bounds[arm] == pytest.approx(bounds.max()), step
        agent.observe(context, arm, reward, context)
        A[arm], b[arm] = A[arm] + np.outer(x, x), b[arm] + reward * x
    np.testing.assert_allclose(agent.weights.T, np.linalg.solve(A, b[..., None])[..., 0], atol=1e-6)


def test_thompson_pulls_each_arm_with_its_chance_of_being_best():
    from scipy.stats import norm

    agent, context = rl.LinearThompson(gym.make("ContextualBandit-v0", dimensions=1, arms=2), seed=0), [2.0]
    agent.observe(context, 0, 103.0, context)
    agent.observe(context, 1, 102.0, context)
    chance = norm.cdf(1 / np.sqrt(2))  # each mean is known to within the noise
    assert np.mean([agent.act(context) == 0 for _ in range(5000)]) == pytest.approx(chance, abs=0.02)


@rl.rule
class CautiousRule(NamedTuple):
    Q: np.ndarray
    alpha: rl.StepSize
    policy: rl.Policy
    gamma: float

    def update(self, state, action, reward, next_state, terminated):
        future = 0.0 if terminated else self.policy.best(self.Q, next_state)
        self.alpha.move(self.Q, (state, action), reward + self.gamma * future - self.Q[state, action])


@rl.rule
class TabularRule(CautiousRule):
    def update(self, state, action, reward, next_state, terminated):
        self.Q[state, action] += 0.1 * reward


class Own(rl.Learner):
    needs_table = False

    def __init__(self, env, *, rule=CautiousRule, features=None, seed=None):
        super().__init__(env, None, seed, features)
        self.use(rule(*self.parts(0.0, 0.2, rl.Greedy())))


def test_a_users_rule_takes_features():
    ours = rl.QLearning(gym.make(CAR), alpha=0.2, explore=rl.Greedy(), seed=0).learn(1000)
    assert np.array_equal(Own(gym.make(CAR), seed=0).learn(1000).weights, ours.weights)
    assert Own(gym.make(CAR), rule=TabularRule, features=rl.Bins(5), seed=0).learn(100).Q.min() < 0
    with pytest.raises(TypeError, match=r"alpha\.move"):
        Own(gym.make(CAR), rule=TabularRule).learn(100)
    rl.check_learner(partial(rl.TD, features=Products()))


class OneStep(gym.Env):
    """The sign of a number says which action pays. The first `quiet` episodes show only 0."""

    observation_space, action_space = gym.spaces.Box(-np.inf, np.inf, (1,)), gym.spaces.Discrete(2)

    def __init__(self, quiet=0, offset=0):
        self.quiet, self.offset = quiet, offset

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.quiet -= 1
        self.x = self.np_random.normal(size=1) * (self.quiet < 0)
        return self.x, {}

    def step(self, action):
        return self.x, self.offset + self.x[0] * (2 * action - 1), True, False, {}


@pytest.mark.parametrize(
    ("maker", "quiet", "offset"),
    [(rl.QLearning, 0, 0), (rl.QLearning, 1500, 0), (rl.LinUCB, 0, 50), (rl.LinearThompson, 0, 50)],
)
def test_one_step_episodes_a_quiet_start_and_high_rewards_hide_nothing(maker, quiet, offset):
    agent = maker(OneStep(quiet, offset), seed=0).learn(6000)
    assert agent.predict([[-1], [1]])[0].tolist() == [0, 1]


def test_what_would_mislead_on_a_box_is_refused():
    with pytest.raises(ValueError, match="never takes action 1"):
        rl.TD(gym.make(CAR), lambda x: x[0] < 0, behaviour=lambda x: 0).learn(1)
    with pytest.raises(ValueError, match="low and high"):
        rl.Sarsa(gym.make(POLE), initial=np.ones((10_000, 2)))


@pytest.mark.parametrize("bad", [0.5, [0.1, 0.2, 0.3], [np.nan, 0], [0, np.inf], "ab", None])
def test_a_bad_observation_is_refused_and_changes_nothing(bad):
    agent, untouched = (rl.SarsaLambda(gym.make(CAR), seed=0).learn(50) for _ in range(2))
    good = np.array(agent.env.unwrapped.state, np.float32)
    calls = agent.act, agent.predict, agent.values, lambda x: agent.observe(good, 0, 0.0, x)
    for call in *calls, lambda x: agent.observe(x, 0, 0.0, good):
        with pytest.raises(ValueError, match="observation"):
            call(bad)
    assert np.array_equal(agent.learn(300).weights, untouched.learn(300).weights)


def test_what_a_box_cannot_have_is_refused():
    agent = rl.Sarsa(gym.make(CAR))
    for name in "Q", "V", "policy", "probabilities", "states":
        with pytest.raises(AttributeError, match="values"):
            getattr(agent, name)
    with pytest.raises(ValueError, match="Bins"):
        rl.Sarsa(gym.make(CAR), explore=rl.UCB())
    picture = gym.spaces.Box(0, 255, (84, 84), np.uint8)
    with pytest.raises(ValueError, match="Stable-Baselines3"):
        rl.Sarsa(gym.wrappers.TransformObservation(gym.make(CAR), np.zeros_like, picture))


def test_a_saved_agent_keeps_the_defaults_that_it_had(tmp_path):
    rl.SarsaLambda(gym.make(POLE), seed=0).learn(100).save(tmp_path / "agent")
    with np.printoptions(precision=2):
        found = rl.load(tmp_path / "agent", gym.make("CartPole-v1")).learn(10).parameters
    assert (found["features"][:2], found["trace"]) == ((16, (4, 4, 4, 4)), "true_online")


def test_a_rare_reward_is_searched_for_at_any_scale(tmp_path):
    class AtTheGoal(gym.Wrapper):
        prize = 1.0

        def step(self, action):
            observation, _, terminated, *rest = self.env.step(action)
            return observation, self.prize * terminated, terminated, *rest

    agents = []
    for prize in 1.0, 2.0**-20:
        AtTheGoal.prize = prize
        rl.SarsaLambda(AtTheGoal(gym.make(CAR)), seed=0).learn(200).save(tmp_path / "early")
        agents.append(rl.load(tmp_path / "early", AtTheGoal(gym.make(CAR))).learn(60_000))
    np.testing.assert_allclose(agents[0].weights, agents[1].weights * 2**20, rtol=1e-9, atol=1e-12)
    assert agents[0].greedy_returns(gym.make(CAR), 10, seed=0).mean() > -150
