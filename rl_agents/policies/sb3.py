"""Ask an object with Stable-Baselines3's `predict` what it does in each state."""

import inspect
from functools import partial
from typing import Any

import numpy as np

from rl_agents.policies.domain import Domain, whole
from rl_agents.policies.labelled import Source, as_probabilities

BATCH_ENTRIES = 2**24  # SB3 expands each observation to S numbers, so all states at once would take S * S


def predicting(model: Any, wanted: Domain, deterministic: bool) -> Source:
    own = _own_domain(model, wanted)
    return Source(own, partial(_answer, model, own, deterministic), takes_masks(model), predicts=True)


def takes_masks(model: Any) -> bool:
    return "action_masks" in inspect.signature(model.predict).parameters


def steps_taken(states: np.ndarray, state: Any, episode_start: Any) -> np.ndarray:
    """For a `predict` that counts each episode's steps in its `state`."""
    step = np.zeros_like(states) if state is None else np.reshape(state[0], states.shape)
    return step if episode_start is None else np.where(np.reshape(episode_start, states.shape), 0, step)


def _own_domain(model: Any, wanted: Domain) -> Domain:
    """What the model was trained on, as far as it says."""
    if hasattr(model, "observation_space") and hasattr(model, "action_space"):
        for env in getattr(getattr(model, "env", None), "envs", [])[:1]:
            if (env.observation_space, env.action_space) == (model.observation_space, model.action_space):
                return Domain.of_env(env)
        return Domain.of_spaces(model)
    if wanted.observed:
        return wanted
    # In a log from elsewhere, numbers are the observations themselves, and some may never occur.
    labels = []
    for given in wanted.states, wanted.actions:
        numbers = [number for number in map(whole, given) if number is not None]
        numbered = len(numbers) >= max(1, len(given) - 1) and min(numbers) >= 0  # one may stand for the end
        labels.append(range(max(numbers) + 1) if numbered else given)
    return Domain(labels[0], labels[1], observed=False)


def _answer(
    model: Any, own: Domain, deterministic: bool, rows: np.ndarray, masks: np.ndarray | None
) -> np.ndarray:
    observations, actions = own.numberings()
    size, parts = max(1, BATCH_ENTRIES // observations.size), []
    for first in range(0, len(rows), size):
        batch = slice(first, first + size)
        seen = observations.elements(rows[batch])
        shown = {} if masks is None else {"action_masks": masks[batch]}
        answer, memory = model.predict(seen, deterministic=True, **shown)
        if memory is not None:
            raise ValueError(
                f"{type(model).__name__} keeps a state from step to step, and a policy with memory has no "
                "table of actions. Score it by roll-outs, as Stable-Baselines3's evaluate_policy does"
            )
        greedy = actions.numbers(answer).reshape(len(seen))
        parts.append(greedy if deterministic else _chances(model, seen, shown, greedy, actions.size))
    return np.concatenate(parts)


def _chances(model: Any, seen: np.ndarray, masks: Any, greedy: np.ndarray, n_actions: int) -> np.ndarray:
    if (epsilon := getattr(model, "exploration_rate", None)) is not None:  # DQN
        return (1 - epsilon) * as_probabilities(greedy, n_actions) + epsilon / n_actions
    network = getattr(model, "policy", model)
    if not hasattr(network, "get_distribution"):
        raise TypeError(
            f"deterministic=False needs action probabilities, which {type(model).__name__} does not give: "
            "pass them as an (S, A) array"
        )
    import torch

    network.set_training_mode(False)
    with torch.no_grad():
        found = network.get_distribution(network.obs_to_tensor(seen)[0], **masks)
    table = found.distribution.probs.cpu().numpy().astype(float)
    return table / table.sum(axis=1, keepdims=True)
