"""melon improve, melon fit and melon estimate"""

import functools
import inspect
import json
import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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
ExactLabels = Annotated[
    bool, typer.Option("--exact-labels", help="Labels such as Dry and dry differ, and are no typing mistake.")
]
OneStep = Annotated[
    bool, typer.Option("--one-step", help="Each row is a whole episode, as in a bandit's log.")
]
TimeFormat = Annotated[str | None, typer.Option(help="Of the time column's dates, such as %d/%m/%Y.")]
Start = Annotated[
    list[str] | None,
    typer.Option(metavar="STATE", help="Where episodes start; may repeat. Default: as in the log."),
]


@dataclass(frozen=True)
class LogFile:
    """A log and how to read it. Each of these commands takes its fields as options."""

    path: Annotated[Path, typer.Argument(metavar="LOG", help="A table of logged steps.")]
    column: Columns = None
    encoding: Encoding = None
    sheet: Annotated[str | None, typer.Option(help="The sheet of a workbook that holds the log.")] = None
    exact_labels: ExactLabels = False
    one_step: OneStep = False
    time_format: TimeFormat = None

    def read(self) -> "Log":
        from rl_agents import Log
        from rl_agents.progress import progress_bar

        options = table_options(self.column, self.encoding)
        options |= {"sheet": self.sheet, "time_format": self.time_format}
        with naming_unused_columns(), progress_bar("Reading", self.is_long()):
            return Log.read(self.path, exact_labels=self.exact_labels, one_step=self.one_step, **options)

    def is_long(self) -> bool:
        """Whether to show progress. Only a terminal can redraw a bar."""
        return sys.stderr.isatty() and self.path.expanduser().stat().st_size >= LONG

    def destination(self, output: Path | None, force: bool) -> Destination | None:
        if output and output.expanduser().exists() and output.expanduser().samefile(self.path.expanduser()):
            raise ValueError(f"the output would replace the log {self.path}: choose another")
        return Destination(output, force) if output else None


def register(app: typer.Typer) -> None:
    for command in improve, fit, estimate:
        app.command()(_with_log_options(command))


def _with_log_options(command: Callable[..., None]) -> Callable[..., None]:
    """Typer reads a signature, so show it the fields of `LogFile` in place of the first parameter."""
    path, *shared = inspect.signature(LogFile).parameters.values()
    _, *own = inspect.signature(command).parameters.values()

    @functools.wraps(command)
    def run(**given: Any) -> None:
        command(LogFile(*[given.pop(field.name) for field in (path, *shared)]), **given)

    run.__signature__ = inspect.Signature([path, *own, *shared])  # type: ignore[attr-defined]
    return run


def improve(
    file: LogFile,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Save the policy, as .csv, .xlsx or .parquet.")
    ] = None,
    force: Force = False,
    gamma: Annotated[float | None, typer.Option(help="The discount. Default: 0.99.")] = None,
    start: Start = None,
    as_json: AsJson = False,
) -> None:
    """Find a policy that departs from a log only where the data supports it, and say what it gains."""
    from rl_agents import offline
    from rl_agents.problems import DEFAULT_GAMMA

    destination, gamma = file.destination(output, force), DEFAULT_GAMMA if gamma is None else gamma
    log = file.read()
    better = offline.improve(log, gamma=gamma, start=_start(start), progress=file.is_long())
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
    file: LogFile,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Save the model, as a table or .npz.")
    ] = None,
    force: Force = False,
    gamma: Annotated[float | None, typer.Option(help="The discount to keep with the model.")] = None,
    unseen_value: Annotated[
        float | None, typer.Option(help="The worth of a state with no logged step. Default: the worst.")
    ] = None,
    start: Start = None,
    as_json: AsJson = False,
) -> None:
    """Count a model from a log, and report what the log never tried."""
    from rl_agents import offline
    from rl_envs.checks import listing

    destination = file.destination(output, force)
    log = file.read()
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
    file: LogFile,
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
    as_json: AsJson = False,
) -> None:
    """Estimate from a log what a new policy would earn."""
    from rl_agents import offline
    from rl_agents.problems import DEFAULT_GAMMA

    if gamma is None:
        gamma = DEFAULT_GAMMA if horizon in (None, math.inf) else 1.0
    target = read_policy(policy, policy_column, policy_encoding, file.exact_labels)
    log = file.read()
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
        progress=file.is_long(),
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


def _start(states: list[str] | None) -> dict[str, float] | None:
    return {state: states.count(state) / len(states) for state in states} if states else None


def _sizes(log: "Log") -> dict[str, int]:
    return {"steps": len(log), "episodes": log.n_episodes, "truncated": int(log.truncated.sum())}


def _described(log: "Log") -> str:
    if log.loose:
        return f"{len(log):,} loose transitions, from no known episodes"
    return "{steps:,} steps in {episodes:,} episodes, {truncated:,} of them truncated".format(**_sizes(log))
