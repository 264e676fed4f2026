"""The operators of a model that is not stored. They call its function whenever they look ahead."""

from typing import Any, NamedTuple

import numpy as np

from rl_agents.planning.numerics.rounding import roundoff, snapped
from rl_agents.planning.operators.operator import Extremes, Lookahead
from rl_envs.jit import compiled


class Unstored:
    """A named tuple that takes its sizes and its numbering of choices from its field `inner`."""

    inner: Any

    @property
    def n_states(self) -> int:
        return self.inner.n_states

    @property
    def n_choices(self) -> int:
        return self.inner.n_choices

    @property
    def n_outcomes(self) -> int:
        return self.inner.n_outcomes

    @property
    def ends(self) -> bool:
        return self.inner.ends

    @property
    def extremes(self) -> Extremes:
        return self.inner.extremes

    def first_choice(self, state: int) -> int:
        return self.inner.first_choice(state)


class _FunctionFields(NamedTuple):
    inner: Any  # a ModelFunction


@compiled
class FunctionModel(Unstored, _FunctionFields):
    """Choice `s * n_actions + a` is action a in state s."""

    @property
    def n_choices(self) -> int:
        return self.inner.n_states * self.inner.n_actions

    @property
    def extremes(self) -> Extremes:
        reward, terms = self.inner.largest_reward, float(self.inner.widest)
        return Extremes(reward, 2 * roundoff(terms) * reward, float(self.ends), terms)

    def first_choice(self, state: int) -> int:
        return state * self.inner.n_actions

    def look(self, state: int, choice: int, V: np.ndarray, base: float) -> Lookahead:
        action = choice - state * self.inner.n_actions
        if not self.inner.legal(state, action):
            return Lookahead(-np.inf, 0.0, 0.0, 0.0, 0.0, 0.0)
        if self.inner.is_terminal(state):
            return Lookahead(0.0, 0.0, 1.0, 1.0, -base, abs(base))
        total = reward = paid = ending = terms = mean = size = 0.0
        for outcome in self.inner.outcomes(state, action):
            chance, next_state, pays, terminated, _ = self.inner.read(outcome)
            part = chance * ((0.0 if terminated else V[next_state]) - base)
            total, terms, ending = total + chance, terms + 1, ending + (chance if terminated else 0.0)
            reward, paid = reward + chance * pays, paid + abs(chance * pays)
            mean, size = mean + part, size + abs(part)
        reward, error = snapped(reward / total, roundoff(terms) * paid / total)
        return Lookahead(reward, error, ending / total, terms, mean / total, size / total)
