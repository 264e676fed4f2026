"""melon compare"""

import json
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rl_agents.cli.arguments import (
    Columns,
    Encoding,
    EnvArguments,
    Gamma,
    make_env,
    settings,
    with_table,
)
from rl_agents.cli.destination import picture_name, write_new
from rl_agents.cli.first_run import compile_notice
from rl_agents.cli.output import finite

if TYPE_CHECKING:
    from rl_agents import Results


def register(app: typer.Typer) -> None:
    app.command()(compare)


def compare(
    envs: Annotated[
        list[str],
        typer.Argument(
            metavar="ENV...",
            help="An id from `melon list` or Gymnasium, or a model file. Several give normalised scores.",
        ),
    ],
    agent: Annotated[
        list[str] | None,
        typer.Option(
            "--agent",
            "-a",
            metavar="AGENT",
            help='Such as "q-learning:alpha=[0.1,0.5],epsilon=0.05"; may repeat.',
        ),
    ] = None,
    env_arg: EnvArguments = None,
    column: Columns = None,
    encoding: Encoding = None,
    steps: Annotated[int | None, typer.Option(help="The budget of each run.")] = None,
    episodes: Annotated[int | None, typer.Option(help="A budget in episodes instead.")] = None,
    seeds: Annotated[int | None, typer.Option(help="Runs for each agent.")] = None,
    checkpoints: Annotated[int, typer.Option(help="Measurements in each run.")] = 40,
    log: Annotated[
        bool | None,
        typer.Option("--log/--linear", help="How to space them. Default: log for tables, by steps."),
    ] = None,
    gamma: Gamma = None,
    horizon: Annotated[
        int | None, typer.Option(help="End episodes after so many steps, and score their total.")
    ] = None,
    average: Annotated[bool, typer.Option("--average", help="Score the reward per step.")] = False,
    rollouts: Annotated[
        int | None, typer.Option(help="Greedy episodes at each checkpoint. Default: a few on a Box.")
    ] = None,
    workers: Annotated[int | None, typer.Option(help="Default: all cores.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="A folder for the results; a later command resumes or adds to it.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False,
) -> None:
    """Compare agents over many seeds, in a table and a plot."""
    import rl_agents as rl
    from rl_agents.cli.agents import parse
    from rl_agents.cli.line_ups import line_up
    from rl_agents.problems import discount

    env_arg = with_table(env_arg, column, encoding)
    samples = [make_env(name, env_arg) for name in envs]
    # Of several, the one that needs the most steps sets the defaults.
    usual, env, sample = max(
        zip(map(line_up, samples), envs, samples, strict=True), key=lambda at: at[0].steps
    )
    several = len(envs) > 1
    texts, seeds = agent or usual.agents, usual.seeds if seeds is None else seeds
    if not agent and (horizon or average):
        texts = [text for text in texts if text != "value-iteration"]
    rollouts = usual.rollouts if rollouts is None else rollouts
    steps = usual.steps if steps is None and episodes is None else steps
    makers: dict[str, Any] = {}
    shared_gamma = gamma if several or horizon or average else discount(sample, gamma)
    for text in texts:
        for name, maker in parse(text, shared_gamma, not agent and usual.brief, usual.task).items():
            if makers.setdefault(name, maker) is not maker:
                raise ValueError(f"the agent {name!r} is listed twice")
    sizes: dict[str, Any] = {
        "steps": steps,
        "episodes": episodes,
        "seeds": seeds,
        "checkpoints": checkpoints,
        "gamma": gamma,
        "horizon": horizon,
    } | ({} if rollouts is None else {"rollouts": rollouts})
    command = ["melon", "compare", *envs, *(f"--agent={text}" for text in agent or [])]
    command += [f"--env-arg={pair}" for pair in env_arg]
    command += [f"--{name}={value}" for name, value in sizes.items() if value is not None]
    if log is None:
        log = episodes is None and usual.log
    command += ["--average"] * average + ["--log" if log else "--linear"]

    with compile_notice((env, env_arg, texts[1:]) if texts[1:] and workers != 1 else None):
        results = rl.compare(
            envs if several else env,
            makers,
            **sizes,
            log=log,
            average=average,
            env_arguments=settings(env_arg),
            workers=workers,
            scheduler=scheduler,
            out=out,
            progress=True,
            command=shlex.join(command),
        )
    if not as_json:
        print_table(", ".join(envs), results)
    if out:
        plot = out.expanduser() / ("profile.png" if several else "curves.png")
    elif several:
        plot = write_new(picture_name("profile"), results.plot_profile().savefig)
    else:
        plot = write_new(picture_name(f"{env}-compare"), results.plot().savefig)
    if as_json:
        print(json.dumps(_as_json(results) | {"plot": str(plot)}, indent=2))
    else:
        print(f"Plot: {plot}" + (f"\nTables and settings: {out}" if out else ""))


def print_table(env: str, results: "Results") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    from rl_agents.experiments import captions
    from rl_agents.experiments.frames import MEASURES

    about = results.settings
    measures = results.measures[:3] if results.is_bandit else results.headline
    if "regret" in results.measures and "regret" not in measures:
        measures = [*measures, "regret"]
    shared, own = captions.agent_settings(about)
    if results.by_env:
        columns = [("interquartile mean", "score", results.summary(statistic="iqm"))]
        columns += [(name, "score", part.summary()) for name, part in results.by_env.items()]
    else:
        summary = results.summary()
        columns = [(MEASURES.get(name, name), name, summary) for name in measures]
    table = Table("agent", *(heading for heading, *_ in columns), box=box.SIMPLE_HEAD, pad_edge=False)
    if differ := any(own.values()):
        table.add_column("settings")
    for name in about["agents"]:
        cells = [
            captions.with_interval(*rows.loc[name, [m, f"{m}_low", f"{m}_high"]]) for _, m, rows in columns
        ]
        table.add_row(name, *cells, *[", ".join(own[name])] * differ)
    facts = [
        "scores from 0, the uniform policy, to 1, the optimum"
        if results.by_env
        else f"gamma {about['gamma']:g}"
    ]
    facts += [f"horizon {about['horizon']:,}"] if "horizon" in about else []
    facts += ["reward per step"] if "average" in about else []
    facts += [] if results.optimum is None else [f"optimal value {results.optimum:.6g}"]
    budget = f"{about['checkpoints'][-1]:,} {results.unit}s"
    print(f"{env}: {', '.join(facts)}")
    print(f"Means of {len(about['seeds']):,} seeds after {budget}, with 95% intervals")
    if shared:
        print(captions.shared_line(shared))
    width = None if sys.stdout.isatty() else 1000  # a pipe gets each row on one line
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)
    for line in captions.overruns(results.frame):
        print(line)


def _as_json(results: "Results") -> dict[str, Any]:
    def records(table: Any) -> list[dict[str, Any]]:
        rows = table.reset_index().to_dict("records")
        return [{name: finite(value) for name, value in row.items()} for row in rows]

    tables = {"summary": records(results.summary()), "differences": records(results.differences())}
    if results.by_env:
        tables["iqm"] = records(results.summary(statistic="iqm"))
    return {"settings": results.settings, "optimum": finite(results.optimum)} | tables
