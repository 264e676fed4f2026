"""Test by sampling that an environment does what its model says."""

import math
from collections import defaultdict
from collections.abc import Iterator
from statistics import NormalDist
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rl_envs import checks
from rl_envs.envs.tabular import TabularEnv
from rl_envs.mdp import MDP
from rl_envs.model import toy_text
from rl_envs.model.lookup import Description, describe
from rl_envs.model.outcomes import pair_name

FALSE_ALARM = 1e-4
QUANTILES = 0.05, 0.25, 0.5, 0.75, 0.95  # where a Gaussian reward's distribution is compared


class Coverage(NamedTuple):
    """How much of a model `check_model` saw, in state-action pairs outside terminal states."""

    tried: int
    pairs: int


class EventCounts(NamedTuple):
    """How often some events happened in the same trials, and how likely the model makes each."""

    where: str
    event: str  # a template for an event's detail
    details: np.ndarray
    counts: np.ndarray
    trials: Any
    chances: np.ndarray


def check_model(env: gym.Env[Any, Any], steps: int = 50_000, seed: int = 0) -> Coverage:
    """Step `env`, and raise a ValueError if what it does cannot come from its `P`.

    An outcome or a start that the model lacks fails at once. Frequencies fail only when a true model would be
    that far off in fewer than one run in 10,000. Returns how many state-action pairs were tried.

    - `env`: an environment with a model. Its wrappers take part, and it needs a reset afterwards.
    - `steps`: how many to take. More steps find smaller errors.
    - `seed`: seeds the environment and the choice of actions.

    >>> import gymnasium as gym
    >>> from rl_envs import check_model
    >>> check_model(gym.make("FrozenLake-v1"), steps=2000)
    Coverage(tried=44, pairs=44)
    """
    from scipy.special import rel_entr

    steps, seed = checks.integer("steps", steps, 1), checks.integer("seed", seed, 0)
    mdp = MDP.claimed(found := describe(env))
    starts, seen = _sample(env, found, mdp, steps, seed)
    if stray := set(starts) - set(np.flatnonzero(mdp.start).tolist()):
        raise ValueError(f"reset gave state {stray.pop()!r}, where the model never starts")
    state, counts = np.arange(mdp.n_states), np.bincount(starts, minlength=mdp.n_states)
    start = counts / len(starts) if np.isnan(mdp.start[0]) else mdp.start  # an unknown one cannot be wrong
    tallies = [EventCounts("reset", "state {}", state, counts, len(starts), start)]
    acting = mdp.acting_pairs()
    for (s, a), samples in seen.items():
        where = pair_name(mdp.states, mdp.actions, s * mdp.n_actions + a)
        tallies += _tallies(mdp, int(acting[s, a]), where, np.array(samples, dtype=float))
    tallies.append(_pooled(tallies[1:]))

    # Chernoff's bound, taken over every event and over every number of trials that it might have had.
    limit = math.log(2 * sum(len(tally.counts) for tally in tallies) * steps / FALSE_ALARM)
    for where, event, details, counts, trials, chances in tallies:
        share, chance = counts / trials, np.clip(chances, 1e-300, 1 - 1e-12)
        surprise = trials * (rel_entr(share, chance) + rel_entr(1 - share, 1 - chance))
        if surprise.max() > limit:
            i = surprise.argmax()
            raise ValueError(
                f"{where}: {event.format(details[i])} came in {share[i]:.1%} of "
                f"{np.broadcast_to(trials, share.shape)[i]:,} tries, but the model says {chances[i]:.1%}"
            )
    live = ~mdp.terminal
    return Coverage(sum(1 for state, _ in seen if live[state]), int(live.sum()) * mdp.n_actions)


def _sample(
    env: Any, found: Description, mdp: MDP, steps: int, seed: int
) -> tuple[list[Any], dict[tuple[int, int], list[Any]]]:
    """The starts, and each pair's (next state, terminated, reward)."""
    inner, rng = env.unwrapped, np.random.default_rng([seed, 1])
    live = rng.permutation(np.flatnonzero(~mdp.terminal)).tolist()
    # Where it is known how, the states and their actions take turns, so that far ones are tried too.
    ours = isinstance(inner, TabularEnv) and found.layer is inner
    position = "state" if ours else "s" if toy_text.origin(found) else None
    starts, seen, visits = [env.reset(seed=seed)[0]], defaultdict(list), list(range(mdp.n_states))
    state = starts[0]
    for step in range(steps):
        if position and live:
            setattr(inner, position, state := live[step % len(live)])
        if not (isinstance(state, (int, np.integer)) and 0 <= state < mdp.n_states):
            raise ValueError(f"the observation {state!r} is not one of the model's {mdp.n_states} states")
        action = visits[state] % mdp.n_actions if position else int(rng.integers(mdp.n_actions))
        visits[state] += 1
        next_state, reward, terminated, truncated, _ = env.step(action)
        if terminated and not env.observation_space.contains(next_state):
            next_state = state  # as the model reads it
        seen[int(state), action].append((next_state, terminated, reward))
        state = next_state
        if terminated or truncated or (position and step % 10 == 0):
            starts.append(state := env.reset()[0])
    return starts, seen


def _tallies(mdp: MDP, pair: int, where: str, samples: np.ndarray) -> Iterator[EventCounts]:
    table = mdp.outcomes_of([pair])
    chance, mean = table.probability, table.reward
    spread = table.spread if len(table.spread) else np.zeros(len(mean))
    target, noisy = 2 * table.next_state.astype(float) + table.terminated, spread > 0
    reward = samples[:, 2:]

    # A sample matches the sure outcomes that it equals, to float32's precision, or else the noisy ones.
    error = np.abs(reward - mean)
    same = target == 2 * samples[:, :1] + samples[:, 1:2]
    sure = same & ~noisy & (error <= 1e-6 * np.abs(mean) + 1e-12)
    exact = sure.any(axis=1, keepdims=True)
    matches = np.where(exact, sure, same & noisy & np.isfinite(reward))
    if not (known := matches.any(axis=1)).all():
        to, ended, paid = samples[known.argmin()]
        raise ValueError(
            f"{where}: step gave next state {to:.0f}, reward {paid:g} and terminated={bool(ended)}, "
            "which the model does not list"
        )
    # Outcomes that no sample can tell apart count as one.
    kind = np.column_stack([target, noisy, np.where(noisy, 0, mean.astype(np.float32))])
    _, example, group = np.unique(kind, axis=0, return_index=True, return_inverse=True)
    group = group.ravel()
    counts = np.bincount(group[np.where(matches, error, np.inf).argmin(axis=1)], minlength=len(example))
    details = np.column_stack([table.next_state, mean])[example]
    event = "next state {0[0]:.0f} with reward {0[1]:g}"
    yield EventCounts(where, event, details, counts, len(samples), np.bincount(group, chance))

    for number in np.unique(group[noisy]):
        mine = group == number
        paid = reward[matches[:, mine].any(axis=1), 0]
        parts = [NormalDist(*normal) for normal in zip(mean[mine], spread[mine], strict=True)]
        cuts = np.array([parts[0].inv_cdf(share) for share in QUANTILES])
        below = np.average([[normal.cdf(cut) for cut in cuts] for normal in parts], 0, chance[mine])
        if len(paid):
            yield EventCounts(
                where, "a reward below {:g}", cuts, (paid < cuts[:, None]).sum(axis=1), len(paid), below
            )


def _pooled(tallies: list[EventCounts]) -> EventCounts:
    """Equally likely events of all pairs as one: it shows an error too small to see in any single pair."""
    chances, group = np.unique(np.concatenate([t.chances for t in tallies]).round(12), return_inverse=True)
    counts = np.bincount(group, np.concatenate([t.counts for t in tallies]))
    trials = np.bincount(group, np.concatenate([np.full(len(t.counts), t.trials) for t in tallies]))
    event = "outcomes of probability {:g}"
    return EventCounts("over all states", event, chances, counts, trials.astype(int), chances)
