"""melon train"""

import contextlib
import signal
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from rl_agents.cli.arguments import EnvArguments, EnvName, Gamma, make_env
from rl_agents.cli.first_run import compile_notice


def register(app: typer.Typer) -> None:
    app.command()(train)


def train(
    env: EnvName,
    agent: Annotated[
        str | None, typer.Option("--agent", "-a", help='Such as "sarsa:alpha=0.1". Default: q-learning.')
    ] = None,
    env_arg: EnvArguments = None,
    steps: Annotated[int | None, typer.Option(help="How many more steps. Default: 100,000.")] = None,
    episodes: Annotated[int | None, typer.Option(help="How many more episodes.")] = None,
    seed: Annotated[int | None, typer.Option(help="Default: 0.")] = None,
    gamma: Gamma = None,
    save: Annotated[Path | None, typer.Option(help="A new file for the agent.")] = None,
    resume: Annotated[
        Path | None,
        typer.Option(help="Carry on from this file, and write back to it unless --save is given."),
    ] = None,
) -> None:
    """Train one agent and score it. Ctrl-C saves what it has learned."""
    import rl_agents as rl
    from rl_agents.cli.agents import parse

    made, path = make_env(env, env_arg), save or resume
    if save and save != resume and save.exists():
        raise FileExistsError(f"{save} exists: carry on from it with --resume, or choose another name")
    if path and not path.parent.is_dir():
        raise FileNotFoundError(f"there is no folder {path.parent} to save in")
    if resume:
        if not (agent is seed is gamma is None):
            raise ValueError("--resume takes the agent, seed and gamma from its file: leave them out")
        learner = rl.load(resume, made)
    else:
        makers = list(parse(agent or "q-learning", gamma).values())
        learner = makers[0](made, seed=seed or 0)
        if len(makers) > 1 or not isinstance(learner, rl.Learner):
            raise ValueError("train takes one tabular agent: use `melon compare` for lists and deep agents")

    with compile_notice(), _until_interrupt() as carry_on:
        learner.learn(
            100_000 if steps is episodes is None else steps,
            episodes,
            progress=True,
            callback=carry_on,
            every=5000,
        )
        if path:
            learner.save(path)
        _report(learner)
    if path:
        print(f"Saved: {path}")


@contextlib.contextmanager
def _until_interrupt() -> Iterator[Callable[[Any], bool]]:
    """A callback that stops after Ctrl-C, where the run can resume exactly. A second one aborts."""
    pressed = []

    def note(*_: Any) -> None:
        pressed.append(True)
        signal.signal(signal.SIGINT, signal.default_int_handler)

    before = signal.signal(signal.SIGINT, note)
    try:
        yield lambda learner: not pressed
    finally:
        signal.signal(signal.SIGINT, before)


def _report(learner: Any) -> None:
    import rl_agents as rl
    from rl_agents.experiments.scoring import Scorer

    print(f"{type(learner).__name__} after {learner.steps:,} steps and {learner.episodes:,} episodes")
    if len(returns := learner.history.returns[-100:]):
        print(f"Mean return of the last {len(returns)} episodes: {returns.mean():.6g}")
    if (scorer := Scorer.of(learner.env, learner.gamma)) is None:
        return
    if isinstance(learner, rl.Predictor):
        print(f"RMS error of V: {scorer.score(learner):.6g}")
    else:
        print(f"Gap to the optimal value of {scorer.optimum:.6g}: {scorer.score(learner):.6g}")
