"""Maximum likelihood: the model and the policy that explain a log best."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from rl_agents.offline.log import Log
from rl_envs import MDP, checks
from rl_envs.checks import listing
from rl_envs.labels import Finder


class Tally(NamedTuple):
    """The distinct outcomes in a log, sorted by pair."""

    pair: np.ndarray
    next_state: np.ndarray
    terminated: np.ndarray
    of_step: np.ndarray  # each step's outcome

    @classmethod
    def of(cls, log: Log) -> "Tally":
        import pandas as pd

        width = 2 * len(log.states)
        key = log.pair * width + (2 * log.next_state + log.terminated)
        of_step, keys = pd.factorize(key, sort=True, size_hint=min(len(key), 2**17))
        pair, rest = np.divmod(keys, width)
        return cls(pair, rest >> 1, (rest & 1) > 0, of_step)


@dataclass(frozen=True, eq=False, repr=False)
class FittedMDP(MDP):
    """A model counted from a log, which also says what the log does not show."""

    counts: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))  # (S, A): tries of each action
    unseen: tuple[Any, ...] = ()  # states that an episode entered and went on from, with no step logged

    @property
    def untried(self) -> list[tuple[Any, Any]]:
        """The (state, action) pairs that are masked because they were never tried."""
        return [(self.states[s], self.actions[a]) for s, a in np.argwhere(~self.mask).tolist()]

    def __repr__(self) -> str:
        gaps = f"{np.count_nonzero(~self.mask):,} untried pairs, {len(self.unseen):,} unseen states"
        return f"{super().__repr__()[:-1]}; fitted, with {gaps}>"


def fit_mdp(log: Log, *, gamma: float | None = None, unseen_value: float | None = None) -> FittedMDP:
    """The model whose probabilities are the log's frequencies and whose rewards are its means.

    An action that was never tried in a state is masked there. A state with no logged step is terminal if
    episodes only ever ended in it. Otherwise it is worth `unseen_value`; by default it pays the worst logged
    reward, or 0 if that is lower, for ever, so that no plan is drawn into the unknown.
    """
    check_log(log)
    tally, (n_states, n_actions) = Tally.of(log), log.counts.shape
    times = np.bincount(tally.of_step)
    entered, continued = np.zeros((2, n_states), dtype=bool)
    entered[tally.next_state] = continued[tally.next_state[~tally.terminated]] = True
    idle = log.counts.sum(axis=1) == 0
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
    logged = (
        tally.pair,
        tally.next_state,
        times / log.counts.ravel()[tally.pair],
        np.bincount(tally.of_step, log.reward) / times,
        tally.terminated,
    )
    assumed = np.broadcast_arrays(unknown, unknown // n_actions, 1.0, paid, ends)
    pair, *columns = map(np.concatenate, zip(logged, assumed, strict=True))
    model = FittedMDP.from_outcomes(
        *np.divmod(pair, n_actions),
        *columns,
        states=log.states,
        actions=log.actions,
        gamma=gamma,
        start=np.bincount(log.state[log.offsets[:-1]], minlength=n_states) / log.n_episodes,
        terminal=terminal,
        mask=(log.counts > 0) | idle[:, None],
    )
    return replace(model, counts=log.counts, unseen=unseen)


def fit_policy(log: Log, *, features: Any = None, penalty: float = 0.0) -> np.ndarray:
    """(S, A) probabilities of the policy that made the log, in the order of `log.states` and `log.actions`.

    They are each state's frequencies, and uniform where there are none. With `features` they come from
    logistic regression, which carries over to rare states. Features are an (S, d) array, or a mapping or
    function from state to d numbers; `penalty` is the weight of an L2 term on the standardised weights.
    """
    check_log(log)
    legal = np.ones(log.counts.shape, bool) if log.domain.legal is None else log.domain.legal
    if features is None:
        counts = np.where(log.counts.any(axis=1, keepdims=True), log.counts, legal)
        return counts / counts.sum(axis=1, keepdims=True)
    return _regression(_features(log, features), log.counts, legal, checks.number("penalty", penalty, 0))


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
        features = list(map(features, log.states))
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


def check_log(log: Any) -> None:
    if not isinstance(log, Log):
        raise TypeError(f"expected a Log, from Log.read, Log.from_frame or collect, not {type(log).__name__}")
