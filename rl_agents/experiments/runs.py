"""Run one agent over a batch of seeds. This is the unit of work that a thread, process or machine gets."""

from dataclasses import dataclass
from threading import Event

import numpy as np

from rl_agents.experiments import external_agents
from rl_agents.experiments.design import Budget, Maker, Source
from rl_agents.experiments.scoring import Columns, Scorer, counted, rms
from rl_agents.learning.engine.checkpoints import Checkpoints
from rl_agents.learning.engine.learner import Env, Learner
from rl_agents.learning.engine.predictor import Predictor
from rl_agents.learning.engine.training import Run


@dataclass(frozen=True)
class Task:
    source: Source
    maker: Maker
    seeds: list[int]
    budget: Budget
    scorer: Scorer | None  # of the first seed's environment
    shape: tuple[int, int]
    guest: bool  # not one of our learners
    target: np.ndarray | None  # a predictor's policy, under the first seed
    compiled: bool

    def run(self, stop: Event | None = None) -> Columns:
        """(seeds, checkpoints) measures. A predictor adds `error_sum`, by checkpoint and state.

        A guest adds `trained_steps`, which ends past the budget if it had a rollout to finish.
        """
        marks, source, shared = list(self.budget.marks), self.source, self.scorer
        predicts, by_episode = self.target is not None, self.budget.unit == "episode"
        rows = Checkpoints.blank(
            np.tile(marks, len(self.seeds)), by_episode, self.shape if shared else (0, 0), predicts
        )
        totals, greedy, estimates, pulls = (
            table.reshape(len(self.seeds), len(marks), *table.shape[1:])
            for table in (rows.totals, rows.greedy, rows.estimates, rows.pulls)
        )
        scores, error_sum, env, trained = [], np.zeros(()), None, []
        for number, seed in enumerate(self.seeds):
            # A seeded reset makes a bare TabularEnv as good as new. Others may remember things.
            if env is None or not (source.fixed and self.compiled):
                env = source.make(seed)
            if self.guest:
                trained.append(external_agents.record(self.maker, env, seed, rows, marks))
            else:
                Run(agent := self._agent(env, seed)).record(rows, marks, stop)
            if shared and (predicts or not source.fixed):
                scorer, one = shared if source.fixed else shared.on(env), slice(number, number + 1)
                if predicts:
                    errors = scorer.errors(policy := agent.policy, estimates[number])
                    scores.append({"rms_error": rms(errors)[None]})
                    # Bias is a mean over runs, which makes sense only where all estimate the same values.
                    same = scorer is shared and np.array_equal(policy, self.target)  # type: ignore[arg-type]
                    error_sum = error_sum + errors if same else np.full((len(marks), 1), np.nan)
                else:
                    scores.append(scorer.control(greedy[one], pulls[one]))
            if not self.compiled:
                env.close()

        if shared and not scores:
            scores = [shared.control(greedy, pulls)]  # all runs at once
        scored = {name: np.concatenate([part[name] for part in scores]) for name in (scores or [{}])[0]}
        if trained:
            scored["trained_steps"] = np.column_stack([totals["steps"][:, :-1], trained])
        return counted(totals) | scored | ({"error_sum": error_sum} if error_sum.ndim else {})

    def _agent(self, env: Env, seed: int) -> Learner:
        agent = self.maker(env, seed=seed)
        if not (
            isinstance(agent, Learner) and agent.env is env and agent.shape == self.shape and agent.steps == 0
        ):
            raise ValueError(
                f"each run needs a new agent, of shape {self.shape}, on its own environment: {agent!r}"
            )
        if isinstance(agent, Predictor) != (self.target is not None):
            raise ValueError("an agent must be a predictor for every seed or for none")
        return agent
