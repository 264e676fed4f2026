"""Whether a log has tried enough of what a policy does."""

import numpy as np

from rl_agents.offline.log import Log
from rl_agents.policies.reader import PolicyTable
from rl_envs import checks

NEGLIGIBLE = 1e-6
RARE_GAPS = 0.05  # the chance of leaving the log that passes by default
OFTEN = 10  # visits to a state per action, after which an untried action is no accident
IMPLAUSIBLE = 5  # standard deviations of Pearson's statistic, whose tail is long when counts are small


def check_support(
    log: Log, policy: PolicyTable, gaps: np.ndarray, chance: float, most: float | None, rare_gaps_pass: bool
) -> None:
    """Refuse a policy whose `chance` of doing something untried, in the states `gaps`, is above `most`."""
    visits = log.counts.sum(axis=1)
    if most is None:
        if chance <= NEGLIGIBLE or could_have_made(log, policy.table):
            return
        often = (visits[gaps] >= OFTEN * len(log.actions)).any()
        most = NEGLIGIBLE if often else 1.0 if rare_gaps_pass else RARE_GAPS
    if chance <= checks.number("max_unsupported", most, 0, 1):
        return
    found = []
    for state in gaps[np.argsort(-visits[gaps], kind="stable")].tolist():
        missing = np.setdiff1d(np.flatnonzero(policy.table[state]), np.flatnonzero(log.counts[state]))
        found += [f"{policy.actions[action]!r} in state {log.states[state]!r}" for action in missing.tolist()]
        found += [] if len(missing) else [f"any action in state {log.states[state]!r}"]
    raise ValueError(
        f"the log cannot support this policy: it never tried {checks.listing(found)}. The policy gets there "
        f"with a chance of {chance:.2g}; to accept that, set max_unsupported above it"
    )


def could_have_made(log: Log, policy: np.ndarray) -> bool:
    """Whether the log's actions look drawn from the policy, by Pearson's test with its exact moments."""
    acted = log.counts.any(axis=1)
    counts, policy = log.counts[acted], policy[acted]
    counts = np.pad(counts, ((0, 0), (0, policy.shape[1] - counts.shape[1])))
    if counts[policy == 0].any():
        return False
    visits, choices = counts.sum(axis=1), np.count_nonzero(policy, axis=1)
    odds = (policy > 0) / np.maximum(policy, 1e-100)
    excess = (counts**2 * odds).sum(axis=1) / visits - visits - (choices - 1)
    variance = 2 * (choices - 1) + (odds.sum(axis=1) - choices**2 - 2 * choices + 2) / visits
    return bool(excess.sum() <= IMPLAUSIBLE * np.sqrt(max(variance.sum(), 0)) + 1e-6)
