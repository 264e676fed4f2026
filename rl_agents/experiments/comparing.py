"""`compare`: check the arguments, and run an experiment on each environment."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

from rl_agents.experiments import suites
from rl_agents.experiments.design import MAX_ROWS, Budget, Maker, named_makers, seed_list
from rl_agents.experiments.experiment import Experiment, StudyPlan
from rl_agents.experiments.folder import Folder
from rl_agents.experiments.frames import own_measures
from rl_agents.experiments.probes import Measures
from rl_agents.experiments.results import Results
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
    horizon: int | None = None,
    average: bool = False,
    measures: Measures | None = None,
    rollouts: int = 0,
    env_arguments: Mapping[str, Any] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    out: str | PathLike[str] | None = None,
    progress: bool = False,
    command: str | None = None,
) -> Results:
    """Train each agent once for each seed, and measure it at the checkpoints.

    - `env`: an id, a model file, an `MDP`, an environment to copy, or a function that makes an environment
      or an `MDP`. A function with a `seed` parameter gets each run's seed, so runs can face different
      problems. A list of these, or a mapping from names to them, gives normalised scores over all.
    - `agents`: names mapped to makers `(env, seed=) -> agent`, such as classes, partials or a `grid`.
    - `steps`: the budget of one run, in steps.
    - `episodes`: the budget in episodes instead.
    - `seeds`: how many runs each agent gets, or their seeds.
    - `checkpoints`: how many times to measure a run, or the steps (or episodes) at which to.
    - `log`: whether to space a number of checkpoints evenly on a logarithmic axis.
    - `gamma`: the discount that all are scored with; by default the problem's own. If given, it also goes
      to each maker that takes one and has none.
    - `horizon`: end episodes after this many steps, and score the total over them, at gamma 1 by default.
      Policies may then depend on the step. It goes to the makers as `gamma` does.
    - `average`: whether to score the reward per step: in the long run, or over the horizon.
    - `measures`: names mapped to functions of the agent, each giving a number at every checkpoint.
    - `rollouts`: how many greedy episodes to try at each checkpoint, which scores a problem with no model.
    - `env_arguments`: keywords for making the environment, or each of them.
    - `workers`: how many cores to use; by default all. It does not change the results.
    - `scheduler`: the address of a Dask cluster to use instead, with the same results.
    - `out`: a folder that keeps finished runs, and gets the results. The same call resumes, and with
      more agents, seeds or environments it runs only what is new.
    - `progress`: whether to show a progress bar.
    - `command`: a command line that repeats this call, for the folder's record.

    >>> import rl_agents as rl
    >>> agents = {"Q-learning": rl.QLearning, "Sarsa": rl.Sarsa}
    >>> results = rl.compare("CliffGrid-v0", agents, episodes=200, seeds=5, workers=1)
    >>> results.summary()["return"].idxmax()  # while exploring, Q-learning falls off the cliff
    'Sarsa'
    >>> visited = {"visited": lambda agent: (agent.Q != 0).any(axis=1).mean()}
    >>> rl.compare("RiverSwim-v0", agents, horizon=20, episodes=50, seeds=2, measures=visited).measures
    ['gap', 'return', 'mean_reward', 'regret', 'visited']
    """
    makers = named_makers(agents)
    varied = [key for maker in makers.values() for key in getattr(maker, "varied", ())]
    plan = StudyPlan(
        makers,
        Budget.of(steps, episodes, checkpoints, log),
        seed_list(seeds),
        gamma,
        None if horizon is None else checks.integer("horizon", horizon, 1),
        checks.flag("average", average),
        own_measures({} if measures is None else measures, varied),
        checks.integer("rollouts", rollouts, 0),
        env_arguments,
    )
    workers = None if workers is None else checks.integer("workers", workers, 1, 4096)
    envs = suites.named_envs(env)
    if (size := len(envs or [env]) * len(makers) * len(plan.seeds) * len(plan.budget.marks)) > MAX_ROWS:
        raise ValueError(f"agents x seeds x checkpoints is {size:,} rows, past the limit of {MAX_ROWS:,}")
    if envs:
        return suites.run(envs, plan, out, command, workers, scheduler, progress)
    experiment = Experiment(env, plan)
    folder = None if out is None else Folder(out, experiment.settings, command)
    return experiment.run(folder, workers, scheduler, "Running" if progress else None)
