"""Planning with a temperature, and inverse RL. The peer is imitation's maximum causal entropy.

Install it with `pip install --no-deps imitation seals threadpoolctl`. It needs a horizon, features of states
and a dense model, so both get such a problem: a slippery grid whose reward is a weighted sum of smooth bumps.
It runs with whichever layout of its matrix and number of threads is quickest.
"""

import importlib.util
import time
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np

import rl_agents as rl
from benchmarks.speed.planning_models import grid, uneven_grid
from benchmarks.speed.timing import Row, best
from rl_agents.offline.likelihood import Likelihood
from rl_agents.offline.reward_features import feature_matrix
from rl_envs import MDP

HORIZON, EPISODES, BUMPS = 50, 2000, 16
RATE = 1.0  # of the peer's Adam: the quickest of 0.03 to 3
ACCURACY = 1e-3  # nats a step from the true policy. The peer stops there, while we run to convergence.
MOST_ITERATIONS = 300


class Demonstrations:
    def __init__(self, side: int) -> None:
        rng, cells = np.random.default_rng(0), np.indices((side, side)).reshape(2, -1, 1) / side
        self.features = np.exp(-((cells - rng.random((2, 1, BUMPS))) ** 2).sum(axis=0) / 0.05)
        self.reward = self.features @ rng.normal(size=BUMPS)
        P, _ = uneven_grid(side, 0, 1.0).to_arrays(sparse=True)
        self.mdp = mdp = MDP.from_arrays(P, self.reward, start=np.full(side**2, 1 / side**2))
        soft: Any = rl.solve(mdp, horizon=HORIZON, temperature=1)
        self.truth, self.log = soft.probabilities, rl.collect(mdp, soft, episodes=EPISODES, seed=0)

    def fit(self) -> rl.InferredReward:
        return rl.inverse_rl(self.mdp, self.log, self.features, horizon=HORIZON)

    def error(self, policy: np.ndarray) -> float:
        """The mean divergence from the true policy, over the logged steps."""
        true, found = (table[self.log.times, self.log.state] for table in (self.truth, policy))
        return float((true * np.log(true / found)).sum(axis=1).mean())

    def iteration(self) -> Any:
        """The peer's unit of work: the soft optimum for some weights, and the gradient there."""
        counts = np.zeros(self.truth.shape)
        np.add.at(counts, (self.log.times, self.log.state, self.log.action), 1)
        fit = Likelihood(self.mdp, feature_matrix(self.features, self.mdp), counts, 1.0, HORIZON, 0.01)
        return lambda: fit.slope(fit.at(np.ones(BUMPS), np.empty(0)))  # type: ignore[arg-type]


def rows() -> Iterator[Row]:
    for side in 10, 32:
        shown, name = Demonstrations(side), f"{side**2:,} states, {HORIZON} steps"
        plan = partial(rl.solve, shown.mdp, horizon=HORIZON, temperature=1)
        if importlib.util.find_spec("imitation"):
            yield from _beside_imitation(shown, name, plan)
        else:
            yield from map(Row, (f"{name}: soft solve", f"{name}: inverse RL"), best(plan, shown.fit))
    for side in 35, 110:
        yield from _without_horizon(grid(side, 0.99))


def _beside_imitation(shown: Demonstrations, name: str, plan: Any) -> Iterator[Row]:
    import torch
    from imitation.algorithms.mce_irl import mce_partition_fh
    from threadpoolctl import threadpool_limits

    P, features = shown.mdp.to_arrays()[0], torch.as_tensor(shown.features, dtype=torch.float32)
    by_action = np.ascontiguousarray(P.transpose(1, 0, 2)).transpose(1, 0, 2)

    def seconds(setting: tuple[np.ndarray, int | None]) -> float:
        with threadpool_limits(setting[1]):
            return best(partial(_peer(shown, setting[0])._train_step, features), repeats=2)[0]

    P, threads = min(product((P, by_action), (1, None)), key=seconds)
    with threadpool_limits(threads):
        peer = _peer(shown, P)
        assert np.allclose(mce_partition_fh(peer.env)[2], shown.truth)
        ours, theirs = best(plan, partial(mce_partition_fh, peer.env))
        yield Row(f"{name}: soft solve", ours, "imitation", theirs)
        ours, theirs = best(shown.iteration(), partial(peer._train_step, features))
        yield Row(f"{name}: inverse RL, a gradient", ours, "imitation", theirs)

        peer, spent, moves = _peer(shown, P), 0.0, shown.mdp.to_arrays(sparse=True)[0]
        for done in range(1, MOST_ITERATIONS + 1):  # noqa: B007
            began = time.perf_counter()
            reward, _ = peer._train_step(features)
            spent += time.perf_counter() - began
            error = shown.error(
                rl.solve(MDP.from_arrays(moves, reward), horizon=HORIZON, temperature=1).policy
            )
            if error <= ACCURACY:
                break
    found = shown.fit()
    task = f"{name}: inverse RL, whole ({found.iterations} steps, error {shown.error(found.policy):.1e})"
    yield Row(task, best(shown.fit, repeats=3)[0], f"imitation ({done} iterations, error {error:.1e})", spent)


def _peer(shown: Demonstrations, P: np.ndarray) -> Any:
    """With a linear reward from 0, the demonstrations already counted, and no logging."""
    import torch
    from imitation.algorithms.mce_irl import MCEIRL
    from imitation.rewards.reward_nets import BasicRewardNet
    from seals.base_envs import TabularModelPOMDP

    env = TabularModelPOMDP(
        transition_matrix=P,
        observation_matrix=shown.features.astype(np.float32),
        reward_matrix=shown.reward,
        horizon=HORIZON,
        initial_state_dist=shown.log.starts(),  # the log's own, so that their noise does not count against it
    )
    net = BasicRewardNet(env.observation_space, env.action_space, use_action=False, hid_sizes=[])
    for weights in net.parameters():
        torch.nn.init.zeros_(weights)
    states = np.append(shown.log.state, shown.log.next_state[shown.log.offsets[1:] - 1])
    visits = np.bincount(states, minlength=shown.mdp.n_states) / EPISODES
    return MCEIRL(
        visits, env, net, np.random.default_rng(0), optimizer_kwargs={"lr": RATE}, log_interval=None
    )


def _without_horizon(mdp: MDP) -> Iterator[Row]:
    """The peer cannot take these."""
    from scipy.sparse import eye_array

    name, soft = f"A maze of {mdp.n_states:,} states, gamma 0.99", partial(rl.solve, mdp, temperature=0.3)
    ours, plain = best(soft, partial(rl.solve, mdp))
    yield Row(f"{name}: soft solve", ours, "solve with no temperature", plain)
    log = rl.collect(mdp, soft(), episodes=200, max_steps=200, seed=0)
    few = np.random.default_rng(0).normal(size=(*mdp.mask.shape, BUMPS))
    few[..., 0] = 1
    kinds = {
        "no features": None,
        f"{BUMPS} features": few,
        "a feature for each state": eye_array(mdp.n_states),
    }
    for kind, features in kinds.items():
        yield Row(
            f"{name}: inverse RL, {kind}", best(partial(rl.inverse_rl, mdp, log, features), repeats=1)[0]
        )
