"""Maximum likelihood: the model and the policy that explain a log best."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rl_agents.offline.counting import CountedModel
from rl_agents.offline.log import Log, check_log
from rl_agents.policies.forms import LabelledArray
from rl_agents.policies.functions import answers
from rl_envs import MDP, checks
from rl_envs.checks import listing
from rl_envs.model.labels import Finder


@dataclass(frozen=True, eq=False, repr=False)
class FittedMDP(MDP):
    """A model counted from a log, which also says what the log does not show.

    - `counts`: (S, A), the tries of each action.
    - `unseen`: the states that an episode entered and went on from, with no step logged.

    >>> import rl_agents as rl
    >>> rl.fit_mdp(rl.collect("Watermelon-v0", episodes=50, seed=0)).untried
    []
    """

    counts: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    unseen: tuple[Any, ...] = ()

    @property
    def untried(self) -> list[tuple[Any, Any]]:
        """The (state, action) pairs that are masked because they were never tried."""
        return [(self.states[s], self.actions[a]) for s, a in np.argwhere(~self.mask).tolist()]

    def __repr__(self) -> str:
        gaps = f"{np.count_nonzero(~self.mask):,} untried pairs, {len(self.unseen):,} unseen states"
        return f"{super().__repr__()[:-1]}; fitted, with {gaps}>"


def fit_mdp(
    log: Log, *, gamma: float | None = None, unseen_value: float | None = None, start: Any = None
) -> FittedMDP:
    """The model whose probabilities are the log's frequencies and whose rewards are its means.

    A plan for this model takes its luck for skill, and promises too much: to act on a log, use `improve`.

    - `log`: an action that it never tried in a state is masked there. A state with no logged step is terminal
      if episodes only ever ended in it.
    - `gamma`: the discount to keep with the model.
    - `unseen_value`: the worth of any other state with no logged step. By default it pays the worst logged
      reward, or 0 if that is lower, for ever, so that no plan is drawn into the unknown.
    - `start`: a state, or {state: probability}. By default, where the log's episodes start or, for loose
      transitions, where they are.

    >>> import rl_agents as rl
    >>> model = rl.fit_mdp(rl.collect("Watermelon-v0", episodes=50, seed=0), gamma=0.9)
    >>> rl.solve(model).action("dry")
    'water'
    """
    check_log(log)
    counted, (n_states, n_actions) = CountedModel(log), log.counts.shape
    continues = (counted.probability > 0) & ~counted.terminated
    entered, continued = np.zeros((2, n_states), dtype=bool)
    entered[counted.next_state] = continued[counted.next_state[continues]] = True
    idle = counted.visits == 0
    unseen = tuple(log.states[state] for state in np.flatnonzero(idle & continued).tolist())
    if gamma == 1 and unseen and unseen_value is None:
        raise ValueError(
            f"the log enters {listing(list(map(repr, unseen)))} but shows no step from there, and at gamma 1 "
            "the worst reward for ever has no value: say what such a state is worth with unseen_value"
        )

    # An environment may have states that its log never enters. They get the same caution.
    terminal = idle & entered & ~continued
    unknown = np.flatnonzero(np.repeat(idle & ~terminal, n_actions))
    ends = unseen_value is not None
    paid = checks.number("unseen_value", unseen_value) if ends else min(log.reward.min(), 0)
    reward = counted.paid / counted.times
    if log.unknown >= 0:  # the outcomes that stand in for open steps take on their rewards too
        goes_on = ~counted.terminated
        times = np.maximum(counted.by_pair(counted.times * goes_on), 1)
        mean = (counted.by_pair(counted.paid * goes_on) / times)[counted.pair]
        reward += goes_on * (mean - counted.continuing_mean(reward))
    pairs = (counted.state * n_actions + counted.action)[counted.pair]
    logged = pairs, counted.next_state, counted.probability, reward, counted.terminated
    assumed = np.broadcast_arrays(unknown, unknown // n_actions, 1.0, paid, ends)
    pair, *columns = map(np.concatenate, zip(logged, assumed, strict=True))
    model = FittedMDP.from_outcomes(
        *np.divmod(pair, n_actions),
        *columns,
        states=log.states,
        actions=log.actions,
        gamma=gamma,
        start=log.starts(start),
        terminal=terminal,
        mask=(log.counts > 0) | idle[:, None],
    )
    return replace(model, counts=log.counts, unseen=unseen)


def fit_policy(log: Log, *, features: Any = None, penalty: float = 0.0) -> np.ndarray:
    """(S, A) probabilities of the policy that made the log, in the order of `log.states` and `log.actions`.

    The array knows those labels, so as a policy it also serves on a model whose order is another.

    - `log`: without features, the result is each state's frequencies, and uniform where there are none.
    - `features`: an (S, d) array, or a mapping or function from state to d numbers. The result then comes
      from logistic regression, which carries over to rare states.
    - `penalty`: the weight of an L2 term on the standardised weights of that regression.

    >>> import rl_agents as rl
    >>> rl.fit_policy(rl.collect("KArmedBandit-v0", [1], episodes=5, max_steps=1)).tolist()
    [[0.0, 1.0]]
    """
    check_log(log, rewards=False)
    legal = np.ones(log.counts.shape, bool) if log.domain.legal is None else log.domain.legal
    if features is None:
        counts = np.where(log.counts.any(axis=1, keepdims=True), log.counts, legal)
        table = counts / counts.sum(axis=1, keepdims=True)
    else:
        table = _regression(_features(log, features), log.counts, legal, checks.number("penalty", penalty, 0))
    labelled = table.view(LabelledArray)
    labelled.domain = log.domain
    return labelled


def _regression(X: np.ndarray, counts: np.ndarray, legal: np.ndarray, penalty: float) -> np.ndarray:
    """Softmax regression, which for two actions is the sigmoid, by minimising the cross-entropy."""
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    share, penalty = counts / counts.sum(), penalty / counts.sum()
    visits = share.sum(axis=1)
    varies = np.ptp(X[visits > 0], axis=0) > 0
    X = X[:, varies] - visits @ X[:, varies]
    X = np.column_stack([np.ones(len(X)), X / np.sqrt(visits @ X**2)])

    def log_policy(weights: np.ndarray) -> np.ndarray:
        return log_softmax(np.where(legal, X @ weights.reshape(X.shape[1], -1), -np.inf), axis=1)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs, slopes = log_policy(weights), weights * (np.arange(len(weights)) >= counts.shape[1])
        gradient = X.T @ (visits[:, None] * np.exp(logs) - share)
        return penalty * slopes @ slopes / 2 - share[legal] @ logs[legal], gradient.ravel() + penalty * slopes

    first = np.zeros(X.shape[1] * counts.shape[1])
    found = minimize(loss, first, jac=True, method="L-BFGS-B", options={"ftol": 1e-15, "gtol": 1e-9})
    if not np.abs(found.jac).max() < 1e-5:
        raise ValueError(f"the regression did not converge ({found.message}): try a penalty above 0")
    return np.exp(log_policy(found.x))


def _features(log: Log, features: Any) -> np.ndarray:
    if isinstance(features, Mapping):
        keys, values = Finder(list(features)), list(features.values())
        rows = [keys.find(state) for state in log.states]
        acted = log.counts.sum(axis=1)
        if missing := [repr(log.states[s]) for s, row in enumerate(rows) if row is None and acted[s]]:
            raise ValueError(f"features has no entry for {listing(missing)}")
        features = [np.zeros(np.shape(values[0])) if row is None else values[row] for row in rows]
    elif callable(features):
        given = answers(features, log.domain._replace(named=True))
        blank = np.zeros(np.shape(next(iter(given.values()))))
        features = [given.get(state, blank) for state in range(len(log.states))]
    try:
        X = np.array(features, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"features must be as many numbers for one state as for any other: {error}"
        ) from None
    if X.ndim not in (1, 2) or len(X) != len(log.states):
        raise ValueError(
            f"features must have a row for each of {len(log.states)} states, not shape {X.shape}"
        )
    X = X.reshape(len(X), -1)
    if not (finite := np.isfinite(X).all(axis=1)).all():
        raise ValueError(f"the features of state {log.states[int(finite.argmin())]!r} are not all finite")
    return X
