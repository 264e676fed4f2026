"""Evaluate one policy after another by solving its linear equations, in the way that suits the model."""

from functools import cached_property

import numpy as np

from rl_agents.planning.methods.elimination import ENDLESS, SOLVED, UpperFactor, eliminate
from rl_agents.planning.numerics.linear import LONGEST, LinearSolver
from rl_agents.planning.numerics.rounding import HUGE
from rl_agents.planning.operators.bellman import policy_sweep
from rl_agents.planning.operators.graphs import (
    Predecessors,
    TransitionGraph,
    breadth_first_order,
    predecessors,
    topological_order,
)
from rl_agents.planning.operators.sparse import SparseModel, select
from rl_envs.jit import Kernel

_eliminate = Kernel(eliminate)
WORK_PER_ENTRY = 60  # multiplications that an elimination may take. With more, SciPy's LU is quicker.
NARROW = 50  # in a band no wider than this, elimination in the states' own order is within that
OVERHEAD = 100_000  # nanoseconds of Python around an elimination
SHORT = 35  # steps across the whole model
ACCURACY = 1e-4  # each round of policy iteration corrects the error that the last one left


class PolicyEquations:
    """Solves V = r + gamma P V by elimination if that adds few entries, and else by a `LinearSolver`.

    It serves all models with the same moves, whatever their rewards and gamma, and remembers what worked.
    """

    def __init__(self, moves: SparseModel) -> None:
        self.moves, self.linear = moves, LinearSolver()
        self._size = moves.n_outcomes * moves.n_states / moves.n_choices + moves.n_states
        self._orders = ["numbered", "reversed", "inward", "outward", "downstream"]
        self._eliminations, self._failures, self._solved = 0, 0, 0

    def after(self, earlier: "PolicyEquations") -> None:
        """Carry on from what worked for similar moves."""
        self.linear, self._orders = earlier.linear, earlier._orders
        self._failures, self._solved = earlier._failures, earlier._solved

    @property
    def spent(self) -> float:
        """An estimate of the time so far, in nanoseconds."""
        return self.linear.spent + (10 * self._size + OVERHEAD) * self._eliminations

    @cached_property
    def banded(self) -> bool:
        """Whether a sample of the outcomes all lead to states with nearby numbers, or end."""
        moves = self.moves
        sample = np.arange(64, dtype=np.uint64) * 0x9E3779B1 % moves.n_outcomes
        state = moves.first.searchsorted(moves.offsets.searchsorted(sample, "right") - 1, "right") - 1
        after = moves.next_state[sample]
        return bool(np.abs(after - state).max(where=after < moves.n_states, initial=0) <= NARROW)

    @property
    def depth(self) -> int:
        """About the number of steps across the model."""
        return self._breadth_first[1]

    @property
    def shallow(self) -> bool:
        """Whether paths are short, which suits a Krylov method."""
        return self.depth <= SHORT

    @property
    def narrow(self) -> bool:
        """Whether few states lie abreast, which suits elimination."""
        return self.moves.n_states**2 <= 2 * self._size * self.depth

    def values(
        self, model: SparseModel, gamma: float, policy: np.ndarray, guess: np.ndarray, budget: float = LONGEST
    ) -> np.ndarray | None:
        """The policy's values, or None if they cost too much. At gamma 1 the policy is first made proper."""
        V = None
        # Elimination may suit a later policy, but each failure lengthens the wait for another try.
        if self._solved + 1 >= 16**self._failures:
            V = self._by_elimination(model, gamma, policy, len(self._orders) if budget else 2)
            self._failures = 0 if V is not None else self._failures + bool(budget)
        if V is None and budget:
            V = self._corrected(model, gamma, policy, guess, budget)
            self._solved += V is not None
        return V if V is not None and np.abs(V).max() < HUGE else None

    @cached_property
    def before(self) -> Predecessors:
        return predecessors(self.moves, states=True)

    @cached_property
    def _breadth_first(self) -> tuple[np.ndarray, int]:
        return breadth_first_order(self.before, np.arange(self.moves.n_states))

    @cached_property
    def graph(self) -> TransitionGraph:
        return TransitionGraph(self.moves)

    def _order(self, name: str, policy: np.ndarray) -> np.ndarray:
        """An order of elimination. Which one causes the least fill-in depends on the model."""
        if name == "downstream":
            return topological_order(self.moves, policy)
        order = self._breadth_first[0] if name in ("inward", "outward") else np.arange(len(policy))
        return order[::-1] if name in ("reversed", "inward") else order

    def _by_elimination(
        self, model: SparseModel, gamma: float, policy: np.ndarray, tries: int
    ) -> np.ndarray | None:
        n, budget = len(policy) + 1, WORK_PER_ENTRY * self._size
        floats, integers, room = np.empty((4, n)), np.empty((2, n), np.int64), int(6 * self._size) + 2 * n
        rows = UpperFactor(*floats, *integers, np.empty(room, np.uint32), np.empty(room))  # type: ignore[call-arg]
        numbered = np.arange(n)

        def attempt(policy: np.ndarray) -> int:
            chain, choices, places = model, policy[order], place
            if name not in ("numbered", "reversed"):  # a reordered copy is read in sequence
                chain, choices, places = select(model, choices, numbered, place), numbered[:-1], numbered
            self._eliminations += 1
            return _eliminate(chain, gamma, choices, places, rows, budget)

        for name in self._orders[:tries]:
            if name in ("numbered", "reversed") and not self.banded:
                continue
            order, place = self._order(name, policy), numbered.copy()
            place[order] = numbered[:-1]
            if (status := attempt(policy)) == ENDLESS:
                status = attempt(policy := self.graph.on(model).proper(policy))
            if status == SOLVED:
                self._orders.sort(key=lambda other: other != name)
                return rows.V[place]
        return None

    def _corrected(
        self, model: SparseModel, gamma: float, policy: np.ndarray, guess: np.ndarray, budget: float
    ) -> np.ndarray | None:
        """The guess plus its error."""
        if budget < self.linear.allowed and not self.linear.worked:
            return None
        policy = self.graph.on(model).proper(policy) if gamma == 1 else policy
        missing = policy_sweep(model, gamma, guess, policy) - guess
        moves = select(model, policy, np.arange(len(guess))).matrix()[:, :-1]
        # A policy that almost never ends has a nearly singular matrix. A slight discount keeps it solvable,
        # and later rounds correct the rest.
        moves.data *= gamma if gamma < 1 else 1 - 1e-12
        change = self.linear.solve(moves, missing[:-1], ACCURACY, budget)
        return None if change is None else guess + np.append(change, 0)
