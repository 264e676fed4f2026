"""Run one agent over a batch of seeds. This is the unit of work that a thread, process or machine gets."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from rl_agents.experiments import external_agents, pairwise
from rl_agents.experiments.design import Budget, EnvSource, Maker
from rl_agents.experiments.probes import Measures, Probe
from rl_agents.experiments.regret import CountRegret
from rl_agents.experiments.scoring import Columns, Scorer, bandit_measures, counted, rms
from rl_agents.experiments.time_dependent import first_step
from rl_agents.learning.engine import many_seeds, training
from rl_agents.learning.engine.checkpoints import NO_SHORTFALLS, Checkpoints, Watched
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
    name: str
    source: EnvSource
    maker: Maker
    budget: Budget
    scorer: Scorer | None  # of the first seed's environment
    rollouts: int
    measures: Measures
    normalised: bool  # whether to add a `score`
    shape: tuple[int, int]  # with no states for a Box
    external: bool  # not one of our learners
    target: np.ndarray | None  # a predictor's policy, under the first seed
    by_step: bool  # one of ours whose policy is time-dependent
    compiled: bool
    copyable: bool  # whether copies of one agent can serve for all seeds on one problem
    testbeds: bool  # whether they can serve on all of the testbeds too
    seeds: list[int]
    first: int = 0  # the place of its first seed among the experiment's

    def run(self, stop: Event | None = None) -> Columns:
        """(seeds, checkpoints) measures. A predictor adds `error_sum`, the sums of its `Blocks` of errors.

        An external agent adds `trained_steps`, which ends past the budget if it had a rollout to finish.
        """
        parts, errors = [], pairwise.Blocks(self.first)
        for group in self._groups():
            parts.append(self._run_group(group, partial(_check, stop)))
            for error in parts[-1].pop("errors", ()):
                errors.add(error)
            if not self.compiled:
                group.env.close()
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return columns | errors.columns()

    def _run_group(self, group: Group, report: Callable[[], Any]) -> Columns:
        scorer, predicts = self.scorer, self.target is not None
        if scorer and not self.source.fixed and group.means is None:
            scorer = scorer.on(group.env)
        shortfalls = scorer.shortfalls if scorer and not predicts else NO_SHORTFALLS
        # Only our learners count their visits, and only the compiled loop sums regret by the step.
        if len(shortfalls) and (self.external or (len(shortfalls) > 1 and not self.compiled)):
            group = group._replace(env=CountRegret(group.env, shortfalls))
        marks, shape = np.tile(self.budget.marks, len(group.seeds)), self.shape if scorer else (0, 0)
        rows = Checkpoints.blank(marks, self.budget.unit == "episode", shape, predicts, shortfalls)
        probe = Probe(self.name, self.source, group.env, self.rollouts, self.measures, scorer)
        if self.external:
            steps = external_agents.record(self.maker, group.env, group.seeds[0], rows, probe)
            columns = self._measures(group, rows, None, scorer)
            columns["trained_steps"] = np.append(columns["step"][0, :-1], steps)[None]
        else:
            columns = self._measures(group, rows, self._train(group, rows, report, probe), scorer)
        probe.close()
        probed = probe.columns(len(group.seeds))
        if "gap" in probed:
            probed["gap"] = np.where(np.isnan(probed["gap"]), columns["gap"], probed["gap"])
        columns |= probed
        if self.normalised and scorer:
            means = group.means
            span = scorer.span if means is None else (means.max(axis=1) - means.mean(axis=1))[:, None]
            columns["score"] = 1 - columns["gap"] / np.where(np.greater(span, 0), span, np.nan)
        return columns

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
            watched: Callable[[], Watched] = agent.watched if self.scorer else Watched
            if self.by_step:
                watched = partial(first_step, agent)
            after = partial(self._probe, probe, agent, seed) if probe or self.by_step else None
            training.record(agent.run, rows, own, watched, report, after)
        return agent

    def _probe(self, probe: Probe, agent: Learner, seed: int, row: int) -> None:
        probe.take(row, agent, seed)
        if self.by_step:
            probe.note_schedule(row, probe.schedule(agent))

    def _measures(
        self, group: Group, rows: Checkpoints, agent: Learner | None, scorer: Scorer | None
    ) -> Columns:
        totals, greedy, estimates, pulls = (
            table.reshape(len(group.seeds), len(self.budget.marks), *table.shape[1:])
            for table in (rows.totals, rows.greedy, rows.estimates, rows.pulls)
        )
        if scorer is None:
            return counted(totals)
        if group.means is not None:
            return counted(totals) | bandit_measures(group.means[:, None], greedy, pulls)
        if not isinstance(agent, Predictor):
            return counted(totals) | {"regret": totals["regret"]} | scorer.control(greedy, pulls)
        errors = scorer.errors(policy := agent.policy, estimates)
        # Bias is a mean over runs, which makes sense only where all estimate the same values.
        same = scorer is self.scorer and np.array_equal(policy, self.target)  # type: ignore[arg-type]
        summed = errors if same else np.full((*errors.shape[:2], 1), np.nan)
        return counted(totals) | {"rms_error": rms(errors), "errors": summed}

    def _agent(self, env: Env, seed: int) -> Learner:
        agent = self.maker(env, seed=seed)
        new = isinstance(agent, Learner) and agent.steps == 0
        if not (new and agent.env is env and (agent.shape == self.shape or not self.shape[0])):
            raise ValueError(
                f"each run of {self.name!r} needs a new agent, of shape {self.shape}, on its own "
                f"environment: {agent!r}"
            )
        if isinstance(agent, Predictor) != (self.target is not None):
            raise ValueError(f"{self.name!r} must be a predictor for every seed or for none")
        return agent


def _problem(env: Env) -> tuple[int, int | None] | None:
    """Equal for environments that sample one and the same model, so long as the first is kept."""
    found = stand_in(env, steps=0)
    return None if found is None else (id(found.dynamics), found.limit)


def _check(stop: Event | None) -> None:
    if stop and stop.is_set():  # Ctrl-C reaches only the main thread
        raise InterruptedError
