"""Other solvers, each as a function from a model to one that sets up a solve. Only the solve is timed."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rl_envs import MDP

Solve = Callable[[], Callable[[], Any]]  # solves, and returns a way to read the values
Setup = Callable[..., Solve]  # from a tolerance and the solver's own settings


def quantecon(mdp: MDP) -> Setup:
    from quantecon.markov import DiscreteDP

    if mdp.outcomes.offsets[-1] > mdp.mask.size * mdp.n_states / 4:
        P, R = mdp.to_arrays()
        model = DiscreteDP(R, P, mdp.gamma)
    else:
        P, R = mdp.to_arrays(sparse=True)
        model = DiscreteDP(R.ravel(), P, mdp.gamma, *np.divmod(np.arange(R.size), mdp.n_actions))

    def setup(tol: float, method: str, k: int = 20) -> Solve:
        def solve() -> Callable[[], Any]:
            found = model.solve(method, epsilon=tol, max_iter=10**6, k=k)
            return lambda: found.v

        return solve

    return setup


def mdpsolver(mdp: MDP) -> Setup:
    import mdpsolver

    P, R = mdp.to_arrays(sparse=True)
    pairs: Any = np.arange(R.size).reshape(R.shape).tolist()
    chances, columns = (
        [[flat[P.indptr[pair] : P.indptr[pair + 1]] for pair in row] for row in pairs]
        for flat in (P.data.tolist(), P.indices.tolist())
    )

    def setup(
        tol: float, method: str, update: str = "standard", k: int = 100, parallel: bool = True
    ) -> Solve:
        model = mdpsolver.model()  # a used one would start from its last answer
        model.mdp(discount=mdp.gamma, rewards=R.tolist(), tranMatProbs=chances, tranMatColumns=columns)

        def solve() -> Callable[[], Any]:
            model.solve(method, tol, update, parIterLim=k, makeFinalCheck=False, parallel=parallel)
            return model.getValueVector

        return solve

    return setup


def storm(mdp: MDP) -> Setup:
    """Storm's sound mode takes costs of at least 0 until a goal. Discounting is a chance of reaching it."""
    import stormpy
    from stormpy import environments

    R = mdp.to_arrays(sparse=True)[1]
    gamma, top = mdp.gamma or 1.0, max(R.max(), 0)
    model = _storm_model(mdp, top > 0, {"": top - R})
    question = stormpy.parse_properties('Rmin=? [F "goal"]')[0]

    def setup(tol: float, method: str) -> Solve:
        environment = environments.sound()
        solver = environment.solver().min_max()
        solver.method = environments.MinMaxMethod[method]
        solver.precision, solver.relative_termination_criterion = stormpy.Rational(tol), False

        def solve() -> Callable[[], Any]:
            found = stormpy.model_checking(model, question, environment=environment)
            return lambda: (top and top / (1 - gamma)) - np.array([found.get_value(s) for s in range(len(R))])

        return solve

    return setup


def storm_constrained(mdp: MDP, usage: np.ndarray, limit: float) -> Setup:
    """The best value from state 0."""
    import stormpy
    from stormpy import developer, environments

    developer.set_log_level(developer.LogLevel.ERR)  # it warns of its inner precision; we check the answer
    model = _storm_model(mdp, True, {"reward": mdp.to_arrays(sparse=True)[1], "usage": usage})
    question = stormpy.parse_properties(f'multi(R{{"reward"}}max=? [C], R{{"usage"}}<={limit} [C])')[0]

    def setup(tol: float) -> Solve:
        environment = environments.Environment()
        environment.modelchecker().multi().precision = stormpy.Rational(tol)
        environment.solver().min_max().precision = stormpy.Rational(tol / 100)

        def solve() -> Callable[[], Any]:
            found = stormpy.model_checking(model, question, only_initial_states=True, environment=environment)
            return lambda: np.array([found.get_value(0)])

        return solve

    return setup


def _storm_model(mdp: MDP, never_ends: bool, rewards: dict[str, np.ndarray]) -> Any:
    import stormpy
    from scipy.sparse import csr_matrix, hstack, vstack
    from stormpy import models

    P, R = mdp.to_arrays(sparse=True)
    going = (mdp.gamma or 1.0) * np.repeat(~mdp.terminal | never_ends, mdp.n_actions)[:, None]
    rows = vstack([hstack([P.multiply(going), csr_matrix(1 - going)]), np.eye(1, len(R) + 1, len(R))]).tocsr()
    rows.eliminate_zeros()
    rows.sort_indices()
    entries = rows.tocoo()
    builder = stormpy.datastructures.SparseMatrixBuilder[float](0, 0, 0, False, True, 0)
    groups = list(range(0, R.size + 1, mdp.n_actions))
    builder.add_next_values(entries.row.tolist(), entries.col.tolist(), entries.data.tolist(), groups)
    labels = models.StateLabeling(len(R) + 1)
    for label, state in ("init", 0), ("goal", len(R)):
        labels.add_label(label)
        labels.add_label_to_state(label, state)
    paid = {
        name: models.SparseRewardModel[float](None, [*each.ravel().tolist(), 0.0])
        for name, each in rewards.items()
    }
    return models.SparseMdp[float](models.SparseModelComponents[float](builder.build(), labels, paid))
