"""`compare`: set an experiment up, run what is not yet done, and gather the results."""

import contextlib
from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

import numpy as np

from rl_agents.experiments import external_agents, folder
from rl_agents.experiments.describing import described, described_external
from rl_agents.experiments.design import (
    MAX_ROWS,
    Budget,
    EnvSource,
    Maker,
    batches,
    named_makers,
    seed_list,
    with_gamma,
)
from rl_agents.experiments.fingerprints import fingerprint
from rl_agents.experiments.frames import gathered
from rl_agents.experiments.results import Results
from rl_agents.experiments.runs import Task
from rl_agents.experiments.scoring import Scorer
from rl_agents.experiments.variants import Variant
from rl_agents.experiments.workers import finished
from rl_agents.learning.control.value_iteration import ValueIteration
from rl_agents.learning.engine import many_seeds
from rl_agents.learning.engine.learner import Learner
from rl_agents.learning.engine.predictor import Predictor
from rl_agents.learning.parts.experience import Experience
from rl_agents.problems import discount
from rl_agents.progress import progress_bar
from rl_agents.spaces import shape_of
from rl_envs import checks


def compare(
    env: Any,
    agents: Mapping[str, Maker],
    *,
    steps: int | None = None,
    episodes: int | None = None,
    seeds: int | Iterable[int] = 20,
    checkpoints: int | Iterable[int] = 20,
    log: bool = False,
    gamma: float | None = None,
    rollouts: int = 0,
    env_arguments: Mapping[str, Any] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    out: str | PathLike[str] | None = None,
    progress: bool = False,
    command: str | None = None,
) -> Results:
    """Train each agent once for each seed, and measure it at the checkpoints.

    - `env`: an id, a model file, an `MDP`, an environment to copy, or a function that makes one. A function
      with a `seed` parameter gets each run's seed, so runs can face different problems.
    - `agents`: names mapped to makers `(env, seed=) -> agent`, such as classes, partials or a `grid`.
    - `steps`: the budget of one run, in steps.
    - `episodes`: the budget in episodes instead.
    - `seeds`: how many runs each agent gets, or their seeds.
    - `checkpoints`: how many times to measure a run, or the steps (or episodes) at which to.
    - `log`: whether to space a number of checkpoints evenly on a logarithmic axis.
    - `gamma`: the discount that all are scored with; by default the problem's own. If given, it also goes
      to each maker that takes one and has none.
    - `rollouts`: how many greedy episodes to try at each checkpoint, which scores a problem with no model.
    - `env_arguments`: keywords for making the environment.
    - `workers`: how many cores to use; by default all. It does not change the results.
    - `scheduler`: the address of a Dask cluster to use instead, with the same results.
    - `out`: a folder that keeps finished runs, so that the same call resumes, and gets the results.
    - `progress`: whether to show a progress bar.
    - `command`: a command line that repeats this call, for the folder's record.

    >>> import rl_agents as rl
    >>> agents = {"Q-learning": rl.QLearning, "Sarsa": rl.Sarsa}
    >>> results = rl.compare("CliffGrid-v0", agents, episodes=200, seeds=5, workers=1)
    >>> results.summary()["return"].idxmax()  # while exploring, Q-learning falls off the cliff
    'Sarsa'
    """
    source, makers = EnvSource.of(env, env_arguments), named_makers(agents)
    budget, seeds = Budget.of(steps, episodes, checkpoints, log), seed_list(seeds)
    workers = None if workers is None else checks.integer("workers", workers, 1, 4096)
    if (size := len(makers) * len(seeds) * len(budget.marks)) > MAX_ROWS:
        raise ValueError(f"agents x seeds x checkpoints is {size:,} rows, past the limit of {MAX_ROWS:,}")
    first = source.make(seeds[0])
    shape = shape_of(first)
    rollouts = checks.integer("rollouts", rollouts, 0)
    given, gamma = gamma, discount(first, gamma)
    scorer = Scorer.of(first, gamma)
    settings: dict[str, Any] = {
        "env": described(first),
        "model": described(scorer and scorer.mdp),
        "env_per_seed": source.seeded,
        "gamma": gamma,
        "unit": budget.unit,
        "checkpoints": list(budget.marks),
        "seeds": seeds,
        "ties": "shared",  # results without this, from format 1, scored the first of equal actions
        "agents": {},
        "fingerprints": {"env": fingerprint(source.factory, first), "agents": {}},
    } | ({"rollouts": rollouts} if rollouts else {})

    # One of each agent is made now, so that a bad argument stops everything before any work is done.
    tasks: dict[tuple[int, int], Task] = {}
    for number, (name, maker) in enumerate(makers.items()):
        maker = with_gamma(maker, given)
        with external_agents.TURN:
            agent = maker(first, seed=seeds[0])
        ours = isinstance(agent, Learner)
        if not ours:
            external_agents.check(name, agent, first, budget.unit == "episode")
        elif agent.env is not first:
            raise ValueError(f"{name!r} must be made on the environment that it is given, to be scored on it")
        settings["agents"][name] = described(agent) if ours else described_external(agent)
        settings["fingerprints"]["agents"][name] = fingerprint(maker, type(agent), _as_made(agent))
        target = (agent.policy if scorer else np.empty(0)) if isinstance(agent, Predictor) else None
        compiled = ours and agent.loop == "compiled"
        copyable = ours and not rollouts and many_seeds.can_copy(maker, agent, seeds)
        testbeds = source.testbed and gamma == 0 and not isinstance(agent, (Predictor, ValueIteration))
        kind = not ours, target, compiled, copyable, copyable and testbeds
        for batch, some in enumerate(batches(seeds, budget, shape)):
            tasks[number, batch] = Task(source, maker, some, budget, scorer, rollouts, shape, *kind)
    first.close()

    store = None if out is None else folder.Folder(out, settings, command)
    done = {key: found for key in tasks if store and (found := store.load(key))}
    waiting = {key: task for key, task in tasks.items() if key not in done}
    with (
        progress_bar("Running", progress) as show,
        contextlib.closing(finished(waiting, workers, scheduler)) as results,
    ):
        for key, columns in results:
            done[key] = columns
            if store:
                store.store(key, columns)
            show(len(done) / len(tasks))

    by_agent = [[done[key] for key in tasks if key[0] == number] for number in range(len(makers))]
    grids = {name: maker for name, maker in makers.items() if isinstance(maker, Variant) and maker.varied}
    variants = {name: (maker.family, maker.varied) for name, maker in grids.items()}
    whole = Results(*gathered(by_agent, settings, variants))
    if store:
        whole._fill(store)
    return whole


def _as_made(agent: Any) -> Any:
    """What a new agent holds, which shows settings that its maker read from a file or the like."""
    if isinstance(agent, Learner):
        return _without_experience(agent.rule), agent.parameters
    if external_agents.trains_itself(agent):  # its vector environment notes the time
        return {name: part for name, part in vars(agent).items() if not name.endswith("env")}
    return agent


def _without_experience(part: Any) -> Any:
    """A rule or a part of one, less its random numbers and counts."""
    if not isinstance(part, tuple):
        return part
    return type(part), [_without_experience(inner) for inner in part if not isinstance(inner, Experience)]
