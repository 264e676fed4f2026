"""Run one agent over a batch of seeds. This is the unit of work that a thread, process or machine gets."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from rl_agents.experiments import external_agents
from rl_agents.experiments.design import Budget, EnvSource, Maker
from rl_agents.experiments.probes import Probe
from rl_agents.experiments.scoring import Columns, Scorer, bandit_measures, counted, rms
from rl_agents.learning.engine import many_seeds, training
from rl_agents.learning.engine.checkpoints import Checkpoints, Watched
from rl_agents.learning.engine.learner import Env, Learner
from rl_agents.learning.engine.predictor import Predictor
from rl_envs.catalogue.bandits import means_of_testbeds
from rl_envs.envs.stand_ins import stand_in


class Group(NamedTuple):
    """Runs in a row that face one problem, or testbeds that differ only in their `means`."""

    seeds: list[int]
    env: Env
    means: np.ndarray | None = None


@dataclass(frozen=True)
class Task:
    source: EnvSource
    maker: Maker
    seeds: list[int]
    budget: Budget
    scorer: Scorer | None  # of the first seed's environment
    rollouts: int
    shape: tuple[int, int]  # with no states for a Box
    external: bool  # not one of our learners
    target: np.ndarray | None  # a predictor's policy, under the first seed
    compiled: bool
    copyable: bool  # whether copies of one agent can serve for all seeds on one problem
    testbeds: bool  # whether they can serve on all of the testbeds too

    def run(self, stop: Event | None = None) -> Columns:
        """(seeds, checkpoints) measures. A predictor adds `error_sum`, by checkpoint and state.

        An external agent adds `trained_steps`, which ends past the budget if it had a rollout to finish.
        """
        parts, report = [], partial(_check, stop)
        shape, predicts = self.shape if self.scorer else (0, 0), self.target is not None
        for group in self._groups():
            marks = np.tile(self.budget.marks, len(group.seeds))
            rows = Checkpoints.blank(marks, self.budget.unit == "episode", shape, predicts)
            probe = Probe(self.source, group.env, self.rollouts)
            if self.external:
                steps = external_agents.record(self.maker, group.env, group.seeds[0], rows, probe)
                parts.append(self._measures(group, rows, None))
                parts[-1]["trained_steps"] = np.append(parts[-1]["step"][0, :-1], steps)[None]
            else:
                parts.append(self._measures(group, rows, self._train(group, rows, report, probe)))
            parts[-1] |= probe.columns(len(group.seeds))
            probe.close()
            if not self.compiled:
                group.env.close()
        error_sums = [part.pop("error_sum") for part in parts if "error_sum" in part]
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return columns | ({"error_sum": reduce(np.add, error_sums)} if error_sums else {})

    def _groups(self) -> Iterator[Group]:
        source, seeds = self.source, self.seeds
        # A seeded reset makes an environment of the compiled loop as good as new. Others may remember things.
        if source.fixed and self.compiled and (self.copyable or self.target is None):
            yield Group(seeds, source.make(seeds[0]))
        elif self.testbeds:
            yield Group(seeds, source.make(seeds[0]), means_of_testbeds(self.shape[1], seeds))
        elif not self.copyable:
            yield from (Group([seed], source.make(seed)) for seed in seeds)
        else:
            first, env = 0, source.make(seeds[0])
            problem = _problem(env)
            for run in range(1, len(seeds)):
                if (found := _problem(other := source.make(seeds[run]))) != problem or not found:
                    yield Group(seeds[first:run], env)
                    first, env, problem = run, other, found
            yield Group(seeds[first:], env)

    def _train(self, group: Group, rows: Checkpoints, report: Callable[[], Any], probe: Probe) -> Learner:
        """Fill the rows. Gives the last agent made."""
        seeds, env, means = group
        if self.copyable and (len(seeds) > 1 or means is not None):
            agent = self._agent(env, seeds[0])
            many_seeds.record(agent.run, agent.watched(), seeds, rows, report, means)
            return agent
        count = len(self.budget.marks)
        for number, seed in enumerate(seeds):
            agent, own = self._agent(env, seed), range(number * count, (number + 1) * count)
            after = partial(probe.take, agent=agent, seed=seed) if probe else None
            training.record(agent.run, rows, own, agent.watched if self.scorer else Watched, report, after)
        return agent

    def _measures(self, group: Group, rows: Checkpoints, agent: Learner | None) -> Columns:
        totals, greedy, estimates, pulls = (
            table.reshape(len(group.seeds), len(self.budget.marks), *table.shape[1:])
            for table in (rows.totals, rows.greedy, rows.estimates, rows.pulls)
        )
        if self.scorer is None:
            return counted(totals)
        if group.means is not None:
            return counted(totals) | bandit_measures(group.means[:, None], greedy, pulls)
        scorer = self.scorer if self.source.fixed else self.scorer.on(group.env)
        if not isinstance(agent, Predictor):
            return counted(totals) | scorer.control(greedy, pulls)
        errors = scorer.errors(policy := agent.policy, estimates)
        # Bias is a mean over runs, which makes sense only where all estimate the same values.
        same = scorer is self.scorer and np.array_equal(policy, self.target)  # type: ignore[arg-type]
        error_sum = errors.sum(axis=0) if same else np.full((errors.shape[1], 1), np.nan)
        return counted(totals) | {"rms_error": rms(errors), "error_sum": error_sum}

    def _agent(self, env: Env, seed: int) -> Learner:
        agent = self.maker(env, seed=seed)
        new = isinstance(agent, Learner) and agent.steps == 0
        if not (new and agent.env is env and (agent.shape == self.shape or not self.shape[0])):
            raise ValueError(
                f"each run needs a new agent, of shape {self.shape}, on its own environment: {agent!r}"
            )
        if isinstance(agent, Predictor) != (self.target is not None):
            raise ValueError("an agent must be a predictor for every seed or for none")
        return agent


def _problem(env: Env) -> tuple[int, int | None] | None:
    """Equal for environments that sample one and the same model, so long as the first is kept."""
    found = stand_in(env, steps=0)
    return None if found is None else (id(found.dynamics), found.limit)


def _check(stop: Event | None) -> None:
    if stop and stop.is_set():  # Ctrl-C reaches only the main thread
        raise InterruptedError
