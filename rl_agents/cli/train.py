"""melon train"""

import contextlib
import os
import signal
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from rl_agents.cli.arguments import Columns, Encoding, EnvArguments, EnvName, Gamma, make_env, with_table
from rl_agents.cli.destination import Destination, Force
from rl_agents.cli.first_run import compile_notice

TRAINING_STEPS = 100_000


def register(app: typer.Typer) -> None:
    app.command()(train)


def train(
    env: EnvName,
    agent: Annotated[
        str | None,
        typer.Option(
            "--agent", "-a", help='Such as "sarsa:alpha=0.1". Default: q-learning, or on a Box sarsa-lambda.'
        ),
    ] = None,
    env_arg: EnvArguments = None,
    column: Columns = None,
    encoding: Encoding = None,
    steps: Annotated[int | None, typer.Option(help="How many more steps. Default: 100,000.")] = None,
    episodes: Annotated[int | None, typer.Option(help="How many more episodes.")] = None,
    seed: Annotated[int | None, typer.Option(help="Default: 0.")] = None,
    gamma: Gamma = None,
    save: Annotated[Path | None, typer.Option(help="A new file for the agent.")] = None,
    force: Force = False,
    resume: Annotated[
        Path | None,
        typer.Option(help="Carry on from this file, and write back to it unless --save is given."),
    ] = None,
) -> None:
    """Train one agent and score it. Ctrl-C, SIGTERM or SIGHUP saves what it has learned."""
    import rl_agents as rl

    made, path = make_env(env, with_table(env_arg, column, encoding)), save or resume
    continues = bool(path and resume and path.expanduser().resolve() == resume.expanduser().resolve())
    destination = Destination(path, force or continues) if path else None
    if resume:
        if not (agent is seed is gamma is None):
            raise ValueError("--resume takes the agent, seed and gamma from its file: leave them out")
        learner = rl.load(resume, made)
    else:
        learner = new_learner(agent, made, gamma, seed or 0)

    steps = TRAINING_STEPS if steps is episodes is None else steps
    with compile_notice(), _until_interrupt() as carry_on:
        learner.learn(steps, episodes, progress=True, callback=carry_on, every=5000)
        saved = destination and destination.write(learner.save)
        _report(learner)
    if saved:
        print(f"Saved: {saved}")


def new_learner(agent: str | None, env: Any, gamma: float | None, seed: int) -> Any:
    """What --agent names, or else the default for this environment."""
    import rl_agents as rl
    from rl_agents.cli.agents import parse
    from rl_agents.spaces import is_box

    makers = list(parse(agent or ("sarsa-lambda" if is_box(env) else "q-learning"), gamma).values())
    learner = makers[0](env, seed=seed)
    if len(makers) > 1 or not isinstance(learner, rl.Learner):
        raise ValueError("this takes one of our agents: use `melon compare` for lists and deep agents")
    return learner


@contextlib.contextmanager
def _until_interrupt() -> Iterator[Callable[[Any], bool]]:
    """A callback that stops after a signal, where the run can resume exactly. A second Ctrl-C aborts."""
    heard, terminals = [], [descriptor for descriptor in (1, 2) if os.isatty(descriptor)]

    def note(number: int, _: Any) -> None:
        heard.append(number)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if signal.Signals(number).name == "SIGHUP":  # the terminal is gone, and writing to it would raise
            with open(os.devnull, "w") as nowhere:
                for descriptor in terminals:
                    os.dup2(nowhere.fileno(), descriptor)

    # Windows has no SIGHUP, and under nohup it stays ignored.
    known = (number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP"))
    heeded = [n for n in known if n == signal.SIGINT or signal.getsignal(n) != signal.SIG_IGN]
    before = {number: signal.signal(number, note) for number in heeded}
    try:
        yield lambda learner: not heard
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _report(learner: Any) -> None:
    import rl_agents as rl
    from rl_agents.experiments.scoring import Scorer
    from rl_agents.experiments.time_dependent import schedule_of
    from rl_envs.wrappers import time_limit

    print(f"{type(learner).__name__} after {learner.steps:,} steps and {learner.episodes:,} episodes")
    if len(returns := learner.history.returns[-100:]):
        print(f"Mean return of the last {len(returns)} episodes: {returns.mean():.6g}")
    schedule = schedule_of(learner, learner.shape[0])
    if (scorer := Scorer.of(learner.env, learner.gamma, None if schedule is None else len(schedule))) is None:
        if (
            learner.run.box
            and learner.gamma
            and time_limit(learner.env)
            and not isinstance(learner, rl.Predictor)
        ):
            print(f"Mean return of 100 greedy episodes: {learner.greedy_returns(seed=0).mean():.6g}")
        return
    if isinstance(learner, rl.Predictor):
        print(f"RMS error of V: {scorer.score(learner):.6g}")
    else:
        print(f"Gap to the optimal value of {scorer.optimum:.6g}: {scorer.score(learner):.6g}")
