"""melon fit and melon estimate"""

import json
import math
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
from rl_agents.cli.output import finite

if TYPE_CHECKING:
    from rl_agents import Log

LogFile = Annotated[Path, typer.Argument(metavar="LOG", help="A table of logged steps.")]
ExactLabels = Annotated[
    bool, typer.Option("--exact-labels", help="Labels such as Dry and dry differ, and are no typing mistake.")
]
Sheet = Annotated[str | None, typer.Option(help="The sheet of a workbook that holds the log.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def register(app: typer.Typer) -> None:
    app.command()(fit)
    app.command()(estimate)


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
    column: Columns = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    exact_labels: ExactLabels = False,
    as_json: AsJson = False,
) -> None:
    """Count a model from a log, and report what the log never tried."""
    from rl_agents import offline
    from rl_envs.checks import listing

    if output and output.expanduser().exists() and output.expanduser().samefile(path.expanduser()):
        raise ValueError(f"the model would replace the log {path}: choose another output")
    destination = output and Destination(output, force)
    log = _read_log(path, column, encoding, sheet, exact_labels)
    model = offline.fit_mdp(log, gamma=gamma, unseen_value=unseen_value)
    saved = destination and destination.write(model.save)
    sizes = {"steps": len(log), "episodes": log.n_episodes, "truncated": int(log.truncated.sum())}
    if as_json:
        labels = {"states": model.states, "actions": model.actions}
        print(json.dumps(sizes | labels | {"untried": model.untried, "unseen": model.unseen}))
        return
    print("{steps:,} steps in {episodes:,} episodes, {truncated:,} of them truncated".format(**sizes))
    print(f"{model.n_states:,} states, {model.n_actions:,} actions")
    untried = [f"{action!r} in state {state!r}" for state, action in model.untried]
    print(f"Never tried, and so masked: {listing(untried) or 'nothing'}")
    if model.unseen:
        worth = "the worst reward for ever" if unseen_value is None else f"{unseen_value:g}"
        print(f"Entered but never left, and so valued at {worth}: {listing(list(map(repr, model.unseen)))}")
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
    max_unsupported: Annotated[
        float | None, typer.Option(help="The highest chance allowed of doing what the log never tried.")
    ] = None,
    resamples: Annotated[int, typer.Option(help="Bootstrap resamples.")] = 500,
    seed: Annotated[int, typer.Option(help="Seeds the bootstrap.")] = 0,
    policy_column: PolicyColumns = None,
    policy_encoding: PolicyEncoding = None,
    column: Columns = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    exact_labels: ExactLabels = False,
    as_json: AsJson = False,
) -> None:
    """Estimate from a log what a new policy would earn."""
    from rl_agents import offline
    from rl_agents.problems import DEFAULT_GAMMA

    if gamma is None:
        gamma = DEFAULT_GAMMA if horizon in (None, math.inf) else 1.0
    target = read_policy(policy, policy_column, policy_encoding, exact_labels)
    log = _read_log(path, column, encoding, sheet, exact_labels)
    found = offline.estimate(
        log,
        target,
        gamma=gamma,
        method=method,
        horizon=horizon,
        max_unsupported=max_unsupported,
        resamples=resamples,
        seed=seed,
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


def _read_log(
    path: Path, columns: list[str] | None, encoding: str | None, sheet: str | None, exact_labels: bool
) -> "Log":
    from rl_agents import Log

    with naming_unused_columns():
        return Log.read(path, sheet=sheet, exact_labels=exact_labels, **table_options(columns, encoding))
