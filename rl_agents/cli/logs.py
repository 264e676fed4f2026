"""melon improve, melon fit and melon estimate"""

import json
import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rl_agents.cli.arguments import (
    Columns,
    Encoding,
    PolicyColumns,
    PolicyEncoding,
    naming_unused_columns,
    read_policy,
    table_options,
)
from rl_agents.cli.destination import Destination, Force
from rl_agents.cli.improvement import summary
from rl_agents.cli.output import AsJson, finite

if TYPE_CHECKING:
    from rl_agents import Log

LONG = 2**21  # bytes of a log, from which the work takes long enough for a progress bar
LogFile = Annotated[Path, typer.Argument(metavar="LOG", help="A table of logged steps.")]
ExactLabels = Annotated[
    bool, typer.Option("--exact-labels", help="Labels such as Dry and dry differ, and are no typing mistake.")
]
Sheet = Annotated[str | None, typer.Option(help="The sheet of a workbook that holds the log.")]
OneStep = Annotated[
    bool, typer.Option("--one-step", help="Each row is a whole episode, as in a bandit's log.")
]
TimeFormat = Annotated[str | None, typer.Option(help="Of the time column's dates, such as %d/%m/%Y.")]
Start = Annotated[
    list[str] | None,
    typer.Option(metavar="STATE", help="Where episodes start; may repeat. Default: as in the log."),
]


def register(app: typer.Typer) -> None:
    app.command()(improve)
    app.command()(fit)
    app.command()(estimate)


def improve(
    path: LogFile,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Save the policy, as .csv, .xlsx or .parquet.")
    ] = None,
    force: Force = False,
    gamma: Annotated[float | None, typer.Option(help="The discount. Default: 0.99.")] = None,
    start: Start = None,
    column: Columns = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    exact_labels: ExactLabels = False,
    one_step: OneStep = False,
    time_format: TimeFormat = None,
    as_json: AsJson = False,
) -> None:
    """Find a policy that departs from a log only where the data supports it, and say what it gains."""
    from rl_agents import offline
    from rl_agents.problems import DEFAULT_GAMMA

    destination, gamma = _destination(output, force, path), DEFAULT_GAMMA if gamma is None else gamma
    log = _read_log(path, column, encoding, sheet, exact_labels, one_step, time_format)
    better = offline.improve(log, gamma=gamma, start=_start(start), progress=_is_long(path))
    saved = destination and destination.write(better.save)
    if as_json:
        fields = {
            "gain": better.gain,
            "interval": list(map(finite, better.interval)),
            "behaviour_value": better.behaviour_value,
            "gamma": gamma,
            "changed": better.changed,
            "policy": better.to_frame().to_dict("records"),
        }
        print(json.dumps(_sizes(log) | fields | ({"saved": str(saved)} if saved else {})))
        return
    print(_described(log), *summary(better, gamma), sep="\n")
    print("Add --output FILE to save the policy" if saved is None else f"Saved {saved}")


def fit(
    path: LogFile,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Save the model, as a table or .npz.")
    ] = None,
    force: Force = False,
    gamma: Annotated[float | None, typer.Option(help="The discount to keep with the model.")] = None,
    unseen_value: Annotated[
        float | None, typer.Option(help="The worth of a state with no logged step. Default: the worst.")
    ] = None,
    start: Start = None,
    column: Columns = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    exact_labels: ExactLabels = False,
    one_step: OneStep = False,
    time_format: TimeFormat = None,
    as_json: AsJson = False,
) -> None:
    """Count a model from a log, and report what the log never tried."""
    from rl_agents import offline
    from rl_envs.checks import listing

    destination = _destination(output, force, path)
    log = _read_log(path, column, encoding, sheet, exact_labels, one_step, time_format)
    model = offline.fit_mdp(log, gamma=gamma, unseen_value=unseen_value, start=_start(start))
    saved = destination and destination.write(model.save)
    if as_json:
        labels = {"states": model.states, "actions": model.actions}
        print(json.dumps(_sizes(log) | labels | {"untried": model.untried, "unseen": model.unseen}))
        return
    print(_described(log))
    print(f"{model.n_states:,} states, {model.n_actions:,} actions")
    untried = [f"{action!r} in state {state!r}" for state, action in model.untried]
    print(f"Never tried, and so masked: {listing(untried) or 'nothing'}")
    if model.unseen:
        worth = "the worst reward for ever" if unseen_value is None else f"{unseen_value:g}"
        print(f"Entered but never left, and so valued at {worth}: {listing(list(map(repr, model.unseen)))}")
    print(
        "A plan for this model takes luck for skill, and promises too much. To act on the log: melon improve"
    )
    print("Add --output FILE to save the model" if saved is None else f"Saved {saved}")


def estimate(
    path: LogFile,
    policy: Annotated[
        str,
        typer.Argument(
            metavar="POLICY", help="A table with state, action and optionally probability; or uniform."
        ),
    ],
    gamma: Annotated[
        float | None, typer.Option(help="The discount. Default: 1 with a horizon, or 0.99.")
    ] = None,
    method: Annotated[
        str, typer.Option(help="model, doubly_robust, weighted, per_decision or ordinary.")
    ] = "model",
    horizon: Annotated[
        float | None, typer.Option(help="The steps to cover, or inf. Default: as far as the log shows.")
    ] = None,
    start: Start = None,
    max_unsupported: Annotated[
        float | None, typer.Option(help="The highest chance allowed of doing what the log never tried.")
    ] = None,
    resamples: Annotated[int, typer.Option(help="Bootstrap resamples.")] = 2000,
    seed: Annotated[int, typer.Option(help="Seeds the bootstrap.")] = 0,
    policy_column: PolicyColumns = None,
    policy_encoding: PolicyEncoding = None,
    column: Columns = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    exact_labels: ExactLabels = False,
    one_step: OneStep = False,
    time_format: TimeFormat = None,
    as_json: AsJson = False,
) -> None:
    """Estimate from a log what a new policy would earn."""
    from rl_agents import offline
    from rl_agents.problems import DEFAULT_GAMMA

    if gamma is None:
        gamma = DEFAULT_GAMMA if horizon in (None, math.inf) else 1.0
    target = read_policy(policy, policy_column, policy_encoding, exact_labels)
    log = _read_log(path, column, encoding, sheet, exact_labels, one_step, time_format)
    found = offline.estimate(
        log,
        target,
        gamma=gamma,
        method=method,
        horizon=horizon,
        max_unsupported=max_unsupported,
        resamples=resamples,
        seed=seed,
        start=_start(start),
        progress=_is_long(path),
    )
    if as_json:
        interval = list(map(finite, found.interval))
        print(json.dumps(vars(found) | {"interval": interval, "gamma": gamma, "episodes": log.n_episodes}))
        return
    span = "whole episodes" if found.horizon is None else f"the first {found.horizon:,} steps"
    print(f"Value {found.value:.6g} over {span}, with gamma {gamma:g} and the method {method}")
    print("95% interval {:.6g} to {:.6g}".format(*found.interval))
    size = f"{found.effective_sample_size:,.1f} of {log.n_episodes:,} episodes"
    print(f"Effective sample size {size}" + (", which this method does not rely on" * (method == "model")))
    if found.unsupported:
        print(
            f"The interval allows for a chance of {found.unsupported:.2g} of doing what the log never tried"
        )
    if found.optimism:
        print(
            f"It reaches {found.optimism:.2g} lower in case the policy was chosen from this log. "
            "To choose one safely: melon improve"
        )


def _read_log(
    path: Path,
    columns: list[str] | None,
    encoding: str | None,
    sheet: str | None,
    exact_labels: bool,
    one_step: bool,
    time_format: str | None,
) -> "Log":
    from rl_agents import Log
    from rl_agents.progress import progress_bar

    options = table_options(columns, encoding)
    with naming_unused_columns(), progress_bar("Reading", _is_long(path)):
        return Log.read(
            path,
            sheet=sheet,
            exact_labels=exact_labels,
            one_step=one_step,
            time_format=time_format,
            **options,
        )


def _is_long(log: Path) -> bool:
    """Whether to show progress. Only a terminal can redraw a bar."""
    return sys.stderr.isatty() and log.expanduser().stat().st_size >= LONG


def _destination(output: Path | None, force: bool, log: Path) -> Destination | None:
    if output and output.expanduser().exists() and output.expanduser().samefile(log.expanduser()):
        raise ValueError(f"the output would replace the log {log}: choose another")
    return Destination(output, force) if output else None


def _start(states: list[str] | None) -> dict[str, float] | None:
    return {state: states.count(state) / len(states) for state in states} if states else None


def _sizes(log: "Log") -> dict[str, int]:
    return {"steps": len(log), "episodes": log.n_episodes, "truncated": int(log.truncated.sum())}


def _described(log: "Log") -> str:
    if log.loose:
        return f"{len(log):,} loose transitions, from no known episodes"
    return "{steps:,} steps in {episodes:,} episodes, {truncated:,} of them truncated".format(**_sizes(log))
