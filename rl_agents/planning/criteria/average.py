"""The long-run reward per step, or gain, of any model: periodic or multichain.

Every policy comes to stay in an end component, or ends and earns 0 from then on. So first find each
component's best gain, and then the best way to choose among components.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rl_agents.planning.criteria.quotient import EndComponents, solve_quotient
from rl_agents.planning.methods.automatic import automatic
from rl_agents.planning.methods.iteration import Answer, Iterate, Solver
from rl_agents.planning.numerics.rounding import EPS
from rl_agents.planning.operators.graphs import TransitionGraph
from rl_agents.planning.operators.shaping import shaped
from rl_agents.planning.operators.sparse import select

MAX_EFFECTIVE_HORIZON = 1e14  # beyond this, the discount 1 - 1 / horizon is too near 1 for floating point
# In an optimal class the mean regret is within the gain's error. A choice that is taken once in n steps can
# have n times as much, and this is the n that is allowed for.
REGRET_PER_ERROR = 100


class Gains(NamedTuple):
    """What staying in each end component can earn. Other states have a gain of -inf."""

    gain: np.ndarray  # per state
    error: np.ndarray  # per state
    bias: np.ndarray  # per state and the end: relative values
    policy: np.ndarray  # per state
    regret: np.ndarray  # per choice: how much worse than the best it is, by the relative values

    def tight(self, graph: TransitionGraph, inside: np.ndarray, accuracy: float) -> np.ndarray:
        """The choices inside that have no regret, as far as gains of this accuracy can tell."""
        return inside & (self.regret <= REGRET_PER_ERROR * (accuracy + self.error[graph.owners]))


def gains(solver: Solver, graph: TransitionGraph, label: np.ndarray, inside: np.ndarray) -> Gains:
    """For any relative values, a component's gain lies between its states' least and greatest advantage.

    Its greedy policy earns at least the least. Solving a discounted model of those advantages gives better
    relative values, and the more so the longer its horizon. Discounting also damps any period.
    """
    n_states, choices = graph.model.n_states, np.flatnonzero(inside)
    gain, error, bias = np.full(n_states, -np.inf), np.zeros(n_states), np.zeros(n_states + 1)
    found = Gains(gain, error, bias, graph.any_policy(), np.zeros(len(inside)))
    if len(choices) == 0:
        return found
    states, first = np.unique(graph.owners[choices], return_index=True)
    number = np.zeros(n_states + 1, np.int64)
    number[states] = np.arange(len(states))
    model = select(graph.model, choices, np.append(first, len(choices)), number)
    component, owners = np.unique(label[states], return_inverse=True)[1], model.owners()
    zeros = np.zeros(len(states) + 1)

    def greatest(values: np.ndarray) -> np.ndarray:
        most = np.full(len(states), -np.inf)
        np.maximum.at(most, component, values)
        return most[component]

    horizon, earlier, widest = 10.0, np.inf, 0.0
    silent = replace(solver, progress=None)  # a round's own progress says little about the whole
    while True:
        now = Iterate(model, 0.0, zeros, 0)
        policy, best = now.policy, now.best
        high = greatest(np.maximum.reduceat(model.reward + model.reward_error, first))
        low = -greatest(model.reward_error[policy] - best[:-1])
        gain[states], error[states] = (high + low) / 2, (high - low) * (1 + EPS)
        unsettled = error[states] > np.maximum(
            solver.aim(model) / 2, 8 * greatest(model.reward_error[policy])
        )
        width = error[states].max(where=unsettled, initial=0)
        if width == 0 or horizon > MAX_EFFECTIVE_HORIZON:
            break
        solver.report(widest := max(widest, width), width, solver.aim(model) / 2)
        # Look further ahead if the last round did not narrow the bounds fourfold.
        horizon, earlier = horizon * 8 if width > earlier / 4 else horizon, width
        centred = model.with_rewards(np.where(unsettled[owners], model.reward - gain[states][owners], 0))
        now = Iterate(centred, 1 - 1 / horizon, zeros, width / 20)
        silent.iterate(now, lambda _: np.append(np.where(gain > -np.inf, gain, 0), 0))
        model = shaped(model, 1.0, now.V)
        bias[states] += now.V[:-1] - greatest(now.V[:-1])
    solver.iterations = silent.iterations
    found.policy[states], found.regret[choices] = choices[policy], best[owners] - model.reward
    return found


def exact_gains(graph: TransitionGraph, label: np.ndarray, inside: np.ndarray, accuracy: float) -> Gains:
    """`gains` by the quickest method, for another criterion's own use."""
    return gains(Solver(automatic, "", accuracy), graph, label, inside)


def best_gains(
    solver: Solver, graph: TransitionGraph, label: np.ndarray, inside: np.ndarray
) -> tuple[Answer, Gains]:
    """Each state's optimal gain, and the components' own."""
    found = gains(solver, graph, label, inside)
    zero_reward = graph.model.with_rewards(np.where(graph.legal, 0, -np.inf))
    components, zeros = EndComponents(label, inside, found.gain, found.policy), np.zeros(len(label) + 1)
    solver.tol, solver.progress = solver.tol / 2, None  # the other half went to the gains
    V, policy, bound, _ = solve_quotient(solver, graph, zero_reward, components, zeros)
    return Answer(V, policy, bound + float(found.error.max())), found
