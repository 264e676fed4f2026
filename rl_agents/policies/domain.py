"""The states and actions that a policy is about, and how two sets of them correspond."""

import re
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rl_agents.spaces import Numbering
from rl_envs import MDP
from rl_envs.model import toy_text
from rl_envs.model.labels import Combinations, Finder, Labels
from rl_envs.model.lookup import describe

WHOLE = re.compile(r"(0|-?[1-9]\d{0,17})(?:\.0+)?")
FLAGS = {"false": 0, "true": 1}


class Domain(NamedTuple):
    states: Labels
    actions: Labels
    legal: np.ndarray | None = None  # (S, A), if any action is known to be forbidden
    terminal: np.ndarray | None = None  # (S,), where it is known that no action is needed
    advised: np.ndarray | None = None  # (S, A): masks that a policy may ignore, as Taxi's
    spaces: tuple[Numbering, Numbering] | None = None  # if they are not plain Discrete ones
    named: bool = True  # false if the labels are only the elements of the spaces
    observed: bool = True  # whether the states' positions are an environment's observations
    costs: bool = False  # whether tables show values as costs
    layout: Any = None  # it may name the parts of the states

    @classmethod
    def of_model(cls, mdp: MDP, env: Any = None) -> "Domain":
        """`env` is the environment that the model came from, if any."""
        advised = toy_text.advised_masks(describe(env)) if isinstance(env, gym.Env) else None
        legal = mdp.mask if mdp.masked else None
        return cls(mdp.states, mdp.actions, legal, mdp.terminal, advised, costs=mdp.costs, layout=mdp.layout)

    @classmethod
    def of_env(cls, env: gym.Env[Any, Any]) -> "Domain":
        found, plain = describe(env), cls.of_spaces(env)
        if (mdp := found.labelled) is not None and mdp.mask.shape == plain.shape:
            return cls.of_model(mdp)._replace(spaces=plain.spaces)
        return plain._replace(advised=toy_text.advised_masks(found))

    @classmethod
    def of_spaces(cls, owner: Any) -> "Domain":
        """From anything with an `observation_space` and an `action_space`."""
        spaces = Numbering(owner.observation_space), Numbering(owner.action_space, "action")
        return cls(spaces[0].labels(), spaces[1].labels(), spaces=spaces, named=False)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.states), len(self.actions)

    @property
    def masks(self) -> np.ndarray | None:
        """What the environment would put in `info["action_mask"]`."""
        return self.advised if self.legal is None else self.legal

    def numberings(self) -> tuple[Numbering, Numbering]:
        if self.spaces:
            return self.spaces
        observations, actions = map(gym.spaces.Discrete, self.shape)
        return Numbering(observations), Numbering(actions, "action")


def locate(kind: str, wanted: Domain, among: Domain) -> np.ndarray | None:
    """Where each "state" or "action" of `wanted` is in `among`, or -1. None if all keep their positions."""
    ours, theirs = getattr(wanted, f"{kind}s"), getattr(among, f"{kind}s")
    if ours is theirs or ours == theirs:
        return None
    same_count, sides = len(ours) == len(theirs), ((ours, wanted), (theirs, among))
    numbered = [domain for labels, domain in sides if labels == range(len(labels))]
    if same_count and wanted.observed and among.observed and not all(domain.named for domain in numbered):
        return None  # an agent that never saw the labels knows its observations only

    if isinstance(ours, Combinations) and (found := ours.among(theirs)).max() >= 0:
        return found
    numbers = [whole(label) for label in ours]
    if isinstance(theirs, range):  # it may be far too long to list
        found = np.array([-1 if n is None or n not in theirs else theirs.index(n) for n in numbers])
    else:
        finder = Finder(theirs)
        found = np.array([-1 if (at := finder.find(label)) is None else at for label in ours])
        if (found < 0).any():  # one table's 1 may be another's "1.0" or "True"
            spelt = by_number(theirs)
            found = np.where(found < 0, [spelt.get(number, -1) for number in numbers], found)
    if not same_count or (found >= 0).all():
        return found

    # Where one side has names and the other just 0, 1, 2, ..., those numbers are the names' positions.
    others, positions = [whole(label) for label in theirs], set(range(len(ours)))
    if set(numbers) == positions and set(others) == {None} and not is_flag(ours[0]):
        return np.array(numbers)
    if set(others) == positions and set(numbers) == {None} and not is_flag(theirs[0]):
        return np.argsort(np.array(others))
    if numbered and None not in numbers + others:
        raise ValueError(
            f"the {kind}s are 0 to {len(ours) - 1} on one side and other numbers on the other, so they may "
            "be labels or positions: pass `.action` to match by label, or `.policy` to match by position"
        )
    return found


def whole(label: Any) -> int | None:
    """The integer that a label is, or spells. True is 1 and false is 0."""
    if isinstance(label, str):
        return int(spelt[1]) if (spelt := WHOLE.fullmatch(label)) else FLAGS.get(label.lower())
    integral = isinstance(label, (int, np.integer)) or (isinstance(label, float) and label.is_integer())
    return int(label) if integral else None


def is_flag(label: Any) -> bool:
    """True and false are never positions: the second of "yes" and "no" is not true."""
    return str(label).lower() in FLAGS


def by_number(labels: Labels) -> dict[int | None, int]:
    """The positions of the labels that are integers or spell them, by those integers."""
    return {number: at for at, label in enumerate(labels) if (number := whole(label)) is not None}


def rearranged(
    table: np.ndarray, own: Domain, wanted: Domain, blank: Any = np.nan, name: str = "this result"
) -> np.ndarray:
    """An (S,) or (S, A) table over `own`, in the order of `wanted`. What it lacks is `blank`."""
    for axis, kind in zip(range(table.ndim), ("state", "action"), strict=False):
        if (found := locate(kind, wanted, own)) is not None:
            if (found < 0).all():
                sample = getattr(own, f"{kind}s")[0]
                raise ValueError(
                    f"{name} is for another problem: none of its {kind}s, such as {sample!r}, is here"
                )
            present = (found >= 0).reshape(-1, *[1] * (table.ndim - axis - 1))
            table = np.where(present, table.take(found, axis), blank)
    return table


def aligned(name: str, values: Any, domain: Domain) -> Any:
    """A Series by state, or a DataFrame of states by actions, as an array in the order of `domain`.

    What it lacks is 0. Anything else is returned as it is.
    """
    if not hasattr(values, "iloc"):
        return values
    if not all(axis.is_unique for axis in values.axes):
        raise ValueError(f"{name} has the same label twice")
    actions = tuple(values.columns) if values.ndim == 2 else domain.actions
    own = Domain(tuple(values.index), actions, observed=False)
    return rearranged(values.to_numpy(), own, domain, 0, name)
