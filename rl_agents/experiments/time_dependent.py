"""Read a policy that depends on the step of the episode, as (T, S) actions."""

import copy
from typing import Any

import numpy as np

from rl_agents.experiments.contract import CheckedPredictor
from rl_agents.learning.engine.checkpoints import Watched
from rl_agents.learning.engine.learner import Learner
from rl_agents.policies.domain import Domain
from rl_agents.policies.labelled import as_schedule
from rl_agents.policies.sb3 import takes_masks


def schedule_of(agent: Any, n_states: int, horizon: int | None = None) -> np.ndarray | None:
    """The agent's `policy`, if it is one. In an agent from elsewhere that name may mean anything."""
    if isinstance(agent, Learner):
        return as_schedule(agent._schedule(), n_states)
    return as_schedule(getattr(agent, "policy", None), n_states) if horizon else None


def checked_schedule(name: str, schedule: np.ndarray, horizon: int | None, n_actions: int) -> np.ndarray:
    if len(schedule) != horizon:
        raise ValueError(
            f"{name!r} has a policy for {len(schedule):,} steps: to score it, give compare "
            f"horizon={len(schedule)}"
        )
    if schedule.min() < 0 or schedule.max() >= n_actions:
        raise ValueError(f"the policy of {name!r} must hold action numbers from 0 to {n_actions - 1}")
    return schedule


def first_step(learner: Learner) -> Watched:
    """What a checkpoint notes of a time-dependent policy."""
    return Watched(1.0 * (np.asarray(learner.policy)[0, :, None] == np.arange(learner.shape[1])))


def predicted_schedule(agent: CheckedPredictor, domain: Domain, horizon: int | None) -> np.ndarray:
    """From a `predict` whose state only counts steps, and so is the same whatever it observes."""
    observations, actions = domain.numberings()
    masks = domain.masks if takes_masks(agent) else None

    def ask(states: np.ndarray, memory: Any) -> tuple[Any, Any]:
        given = {} if masks is None else {"action_masks": masks[states]}
        return agent.predict(observations.elements(states), state=memory, deterministic=True, **given)

    states, memory, rows = np.arange(observations.size), None, []
    for _ in range(horizon or 0):
        other = ask(np.roll(states, 1), copy.deepcopy(memory))[1]
        chosen, memory = ask(states, memory)
        if not _equal(memory, other):
            break
        rows.append(actions.numbers(chosen).reshape(-1))
    if len(rows) != horizon:
        raise ValueError(
            f"{agent.name!r} keeps a state from step to step, and a policy with memory has no table of "
            "actions to score. A state that only counts steps is scored if compare is given a horizon"
        )
    return np.array(rows)


def _equal(one: Any, other: Any) -> bool:
    if isinstance(one, (tuple, list)) and isinstance(other, (tuple, list)):
        return len(one) == len(other) and all(map(_equal, one, other))
    return np.array_equal(one, other)
