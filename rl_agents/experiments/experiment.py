"""The experiment on one environment: set it up, run what is not yet done, and gather the results."""

import contextlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rl_agents.experiments import contract, external_agents
from rl_agents.experiments.describing import described, described_external
from rl_agents.experiments.design import Budget, EnvSource, Maker, batches, with_criterion
from rl_agents.experiments.fingerprints import fingerprint
from rl_agents.experiments.folder import Folder
from rl_agents.experiments.frames import gathered
from rl_agents.experiments.probes import Measures
from rl_agents.experiments.results import Results
from rl_agents.experiments.runs import Task
from rl_agents.experiments.scoring import Scorer
from rl_agents.experiments.time_dependent import checked_schedule, schedule_of
from rl_agents.experiments.variants import Variant
from rl_agents.experiments.workers import finished
from rl_agents.learning.control.model_based import ModelBased
from rl_agents.learning.control.value_iteration import ValueIteration
from rl_agents.learning.engine import many_seeds
from rl_agents.learning.engine.learner import Env, Learner
from rl_agents.learning.engine.predictor import Predictor
from rl_agents.learning.parts.experience import Experience
from rl_agents.problems import discount
from rl_agents.progress import progress_bar
from rl_agents.spaces import shape_of
from rl_envs.catalogue.changing_mazes import ChangingMazeEnv


class StudyPlan(NamedTuple):
    """The arguments of `compare` that hold on every environment."""

    makers: dict[str, Maker]
    budget: Budget
    seeds: list[int]
    gamma: float | None
    horizon: int | None
    average: bool
    measures: Measures
    rollouts: int
    env_arguments: Mapping[str, Any] | None


class Experiment:
    """One of each agent is made at once, so that a bad argument stops everything before any work is done."""

    def __init__(self, env: Any, plan: StudyPlan, normalised: bool = False) -> None:
        self.plan, self.normalised = plan, normalised
        self.source = source = EnvSource.of(env, plan.env_arguments, plan.horizon)
        first = source.make(plan.seeds[0])
        gamma = discount(first, plan.gamma, undiscounted=plan.average or bool(plan.horizon))
        if plan.average and not plan.horizon and gamma < 1:
            raise ValueError(f"the long-run average has no discount: leave out gamma={gamma}")
        self.scorer = scorer = Scorer.of(first, gamma, plan.horizon, plan.average)
        if plan.rollouts and isinstance(first.unwrapped, ChangingMazeEnv):
            raise ValueError(
                "roll-outs would meet this maze as it was before it changed: compare mean_reward"
            )
        if scorer and plan.average and not plan.horizon and _always_ends(scorer):
            raise ValueError(
                "the optimal and the uniform policy both have a long-run average of 0, since episodes end"
                ": leave out average"
            )
        optional = {
            "rollouts": plan.rollouts,
            "horizon": plan.horizon,
            "average": plan.average,
            "measures": list(plan.measures),
            "normalised": normalised,
        }
        self.settings: dict[str, Any] = {
            "env": described(first),
            "model": described(scorer and scorer.mdp),
            "env_per_seed": source.seeded,
            "gamma": gamma,
            "unit": plan.budget.unit,
            "checkpoints": list(plan.budget.marks),
            "seeds": plan.seeds,
            "ties": "shared",  # results without this, from format 1, scored the first of equal actions
            "agents": {},
            "fingerprints": {"env": fingerprint(source.factory, first), "agents": {}},
        } | {name: value for name, value in optional.items() if value}
        if plan.measures:
            self.settings["fingerprints"]["measures"] = fingerprint(plan.measures)
        self.tasks = {name: self._task(name, maker, first) for name, maker in plan.makers.items()}
        first.close()

    def _task(self, name: str, maker: Maker, env: Env) -> Task:
        """All of an agent's runs."""
        plan, scorer = self.plan, self.scorer
        average = True if plan.average and plan.horizon else None  # as a learner's own, it needs a horizon
        kind, gamma = getattr(maker, "func", maker), plan.gamma
        if isinstance(kind, type) and (plan.average or plan.horizon):
            if issubclass(kind, ValueIteration):
                raise ValueError(f"{name!r} plans for neither a horizon nor an average: see results.optimum")
            # Others keep their discount, since with none their values could grow without limit.
            gamma = self.settings["gamma"] if issubclass(kind, ModelBased) else gamma
        maker = with_criterion(maker, gamma=gamma, horizon=plan.horizon, average=average)
        contract.check_call(name, "maker", maker, "env", seed="seed")
        with external_agents.TURN:
            agent = maker(env, seed=plan.seeds[0])
        ours, predicts = isinstance(agent, Learner), isinstance(agent, Predictor)
        if not ours:
            contract.check(name, agent, env, plan.budget.unit == "episode")
        elif agent.env is not env:
            raise ValueError(f"{name!r} must be made on the environment that it is given, to be scored on it")
        if predicts and (self.normalised or (plan.average and not plan.horizon)):
            lacking = "normalised score" if self.normalised else "long-run average"
            raise ValueError(f"{name!r} only predicts values, so it has no {lacking}")
        self.settings["agents"][name] = described(agent) if ours else described_external(agent)
        self.settings["fingerprints"]["agents"][name] = fingerprint(maker, type(agent), _as_made(agent))
        by_step = False
        if ours and scorer and (schedule := schedule_of(agent, scorer.mdp.n_states)) is not None:
            checked_schedule(name, schedule, scorer.horizon, scorer.mdp.n_actions)
            by_step = True
        probed = plan.rollouts or plan.measures or by_step
        copyable = ours and not probed and many_seeds.can_copy(maker, agent, plan.seeds)
        testbeds = self.source.testbed and bool(scorer and scorer.myopic)
        return Task(
            name,
            self.source,
            maker,
            plan.budget,
            scorer,
            plan.rollouts,
            plan.measures,
            self.normalised,
            shape_of(env),
            external=not ours,
            target=(agent.policy if scorer else np.empty(0)) if predicts else None,
            by_step=by_step,
            compiled=ours and agent.loop == "compiled",
            copyable=copyable,
            testbeds=copyable and testbeds and not isinstance(agent, (Predictor, ValueIteration)),
            seeds=plan.seeds,
        )

    def run(
        self, folder: Folder | None, workers: int | None, scheduler: str | None, title: str | None
    ) -> Results:
        """With a `title`, it shows a progress bar."""
        done = {name: dict(folder.batches(name)) if folder else {} for name in self.tasks}
        waiting = {
            (name, runs): replace(task, seeds=task.seeds[runs.start : runs.stop], first=runs.start)
            for name, task in self.tasks.items()
            for stretch in _gaps(list(done[name]), len(task.seeds))
            for runs in batches(stretch, task.budget, task.shape)
        }
        with (
            progress_bar(title or "", bool(title)) as show,
            contextlib.closing(finished(waiting, workers, scheduler)) as results,
        ):
            for count, ((name, runs), columns) in enumerate(results, 1):
                done[name][runs] = columns
                if folder:
                    folder.store(name, runs, columns)
                show(count / len(waiting))

        by_agent = [[own[runs] for runs in sorted(own, key=lambda runs: runs.start)] for own in done.values()]
        makers = self.plan.makers.items()
        grids = {name: maker for name, maker in makers if isinstance(maker, Variant) and maker.varied}
        variants = {name: (maker.family, maker.varied) for name, maker in grids.items()}
        whole = Results(*gathered(by_agent, self.settings, variants))
        if folder:
            whole._fill(folder)
        return whole


def _gaps(done: list[range], count: int) -> list[range]:
    """The stretches of `range(count)` before, between and after these."""
    starts, stops = [0, *(runs.stop for runs in done)], [*(runs.start for runs in done), count]
    return list(map(range, starts, stops))


def _always_ends(scorer: Scorer) -> bool:
    """Whether episodes can end, and nothing is to be gained by going on for ever."""
    mdp = scorer.mdp
    ends = mdp.stored and mdp.outcomes.terminated.any()
    return bool(ends) and max(abs(scorer.optimum), scorer.span) < 1e-9 * (mdp.largest_reward or 1)


def _as_made(agent: Any) -> Any:
    """What a new agent holds, which shows settings that its maker read from a file or the like."""
    if isinstance(agent, Learner):
        return _without_experience(agent.rule), agent.parameters
    if contract.trains_itself(agent):  # its vector environment notes the time
        return {name: part for name, part in vars(agent).items() if not name.endswith("env")}
    return agent


def _without_experience(part: Any) -> Any:
    """A rule or a part of one, less its random numbers and counts."""
    if not isinstance(part, tuple):
        return part
    return type(part), [_without_experience(inner) for inner in part if not isinstance(inner, Experience)]
