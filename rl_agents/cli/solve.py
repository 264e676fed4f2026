"""melon solve and melon evaluate"""

import json
import math
import sys
import warnings
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rl_agents.cli.arguments import (
    Columns,
    Encoding,
    EnvArguments,
    EnvName,
    Gamma,
    PolicyColumns,
    PolicyEncoding,
    make_env,
    read_policy,
    settings,
    with_table,
)
from rl_agents.cli.destination import Destination, Force
from rl_agents.cli.output import AsJson, finite, printable

if TYPE_CHECKING:
    from rl_agents import Evaluation

LONG_TABLE, FIRST_ROWS = 1000, 20  # of a long table that is saved, only the first rows are printed

Horizon = Annotated[int | None, typer.Option(help="Count only so many steps.")]
Average = Annotated[
    bool, typer.Option("--average", help="Reward per step, over the horizon or in the long run.")
]
Tolerance = Annotated[float, typer.Option(help="The greatest error allowed in any value.")]
PolicyOutput = Annotated[
    Path | None,
    typer.Option("--output", "-o", help="Save the policy and its values, as .csv, .xlsx or .parquet."),
]


def register(app: typer.Typer) -> None:
    app.command()(solve)
    app.command()(evaluate)


def solve(
    env: EnvName,
    gamma: Gamma = None,
    horizon: Horizon = None,
    average: Average = False,
    temperature: Annotated[
        float | None, typer.Option(help="Also reward the policy's entropy, by this much for each nat.")
    ] = None,
    limit: Annotated[
        list[str] | None,
        typer.Option(
            metavar="HEADING=NUMBER", help="A budget for another column of the model's table; may repeat."
        ),
    ] = None,
    tol: Tolerance = 1e-6,
    env_arg: EnvArguments = None,
    column: Columns = None,
    encoding: Encoding = None,
    output: PolicyOutput = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Print the optimal value and action of each state. With a horizon, those of the first step."""
    import rl_agents as rl

    destination = Destination(output, force) if output else None
    arguments, limits = with_table(env_arg, column, encoding), settings(limit)
    problem = make_env(env, arguments, *limits)
    constraints = {name: (_usage(env, arguments, name), most) for name, most in limits.items()}
    planner = partial(rl.solve, temperature=temperature, constraints=constraints or None)
    _report(planner, problem, gamma, horizon, average, tol, destination, as_json)


def _usage(path: str, arguments: list[str], heading: str) -> Any:
    """(S, A) means of a column, which the model's reader gives if it takes that for the reward."""
    from rl_agents.problems import make, model_of
    from rl_envs.files.tables import is_table

    if not is_table(path):
        raise ValueError("--limit names a column, so the model must be a table")
    options: dict[str, Any] = settings(arguments) | {"costs": False}
    options["columns"] = options.get("columns", {}) | {"reward": heading, "cost": None}
    return model_of(make(path, **options)).mean_rewards


def evaluate(
    env: EnvName,
    policy: Annotated[
        str,
        typer.Argument(
            metavar="POLICY",
            help="A table with state, action and optionally probability; a saved agent; or uniform.",
        ),
    ],
    gamma: Gamma = None,
    horizon: Horizon = None,
    average: Average = False,
    tol: Tolerance = 1e-6,
    env_arg: EnvArguments = None,
    column: Columns = None,
    encoding: Encoding = None,
    policy_column: PolicyColumns = None,
    policy_encoding: PolicyEncoding = None,
    output: PolicyOutput = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Print the exact value of a policy in each state. With a horizon, that of the first step."""
    import rl_agents as rl
    from rl_envs.files.tables import is_table

    destination = Destination(output, force) if output else None
    problem = make_env(env, with_table(env_arg, column, encoding))
    if policy == "uniform" or is_table(policy):
        followed = read_policy(policy, policy_column, policy_encoding, exact_labels=True)
    else:
        followed = rl.load(policy, problem)
    horizon = len(followed) if horizon is None and isinstance(followed, list) else horizon
    _report(
        partial(rl.evaluate, policy=followed), problem, gamma, horizon, average, tol, destination, as_json
    )


def _report(
    planner: Callable[..., "Evaluation"],
    problem: Any,
    gamma: float | None,
    horizon: int | None,
    average: bool,
    tol: float,
    destination: Destination | None,
    as_json: bool,
) -> None:
    from rl_agents import PrecisionWarning
    from rl_agents.policies.variables import headings_of, parts_of
    from rl_agents.problems import discount

    gamma = discount(problem, gamma, undiscounted=average or horizon is not None)
    with warnings.catch_warnings(record=True, action="always", category=PrecisionWarning) as caught:
        found = planner(
            problem, gamma=gamma, horizon=horizon, average=average, tol=tol, progress=sys.stderr.isatty()
        )
    for warning in caught:
        typer.echo(f"melon: {warning.message}", err=True)
    saved, actions = destination and destination.write(found.save), found._decisions()
    costs = found._domain.costs
    variables = headings_of(found._domain)
    measure, sign = ("cost", -1) if costs else ("value", 1)
    temperature, prices, usage = (getattr(found, name, {}) for name in ("temperature", "prices", "usage"))

    if as_json:
        fields = {
            "states": list(found.states),
            "V": list(map(finite, found.V.tolist())),
            "policy": [{str(a): p for a, p in x.items()} if isinstance(x, dict) else x for x in actions],
            "value": finite(found.value),
            "error_bound": found.error_bound,
            "gamma": gamma,
            "method": found.method,
        }
        fields |= {"cost": finite(0.0 - found.value)} if costs else {}
        fields |= {"temperature": temperature} if temperature else {}
        fields |= {"usage": usage, "prices": prices} if usage else {}
        fields |= {"variables": variables} if variables else {}
        print(json.dumps(fields | ({"saved": str(saved)} if saved else {}), default=_plain))
        return

    digits = max(6, math.ceil(-math.log10(max(tol, found.error_bound))))
    rows = [(*(map(_text, variables) if variables else ["state"]), measure, "action")]
    count = FIRST_ROWS if saved and len(found.V) > LONG_TABLE else len(found.V)
    for state, value, action in islice(zip(found.states, found.V, actions, strict=True), count):
        idle = "(none given)" if math.isnan(value) else "(terminal)"
        shown = "unknown" if math.isnan(value) else f"{sign * value:z.{digits}f}"
        parts = parts_of(state, len(variables)) if variables else [state]
        rows.append((*map(_text, parts), shown, idle if action is None else _text(action)))
    *left, middle, _ = (max(map(len, column)) for column in zip(*rows, strict=True))
    line = "  ".join([*(f"{{:{width}}}" for width in left), f"{{:>{middle}}}", "{}"])
    print("\n".join(line.format(*row) for row in rows))
    if count < len(found.V):
        print(f"... and {len(found.V) - count:,} more states")
    criterion = [f"gamma {gamma:.15g}", *[f"horizon {horizon}"] * bool(horizon), *["per step"] * average]
    criterion += [f"with entropy at temperature {temperature:.15g}"] if temperature else []
    value = "unknown, as the start is" if math.isnan(found.value) else f"{sign * found.value:z.{digits}f}"
    print(f"\n{measure.capitalize()} from the start: {value} ({', '.join(criterion)})")
    for name, used in usage.items():
        print(f"{_text(name)}: {used:,.6g} used; each further unit would be worth {prices[name]:,.6g}")
    print(f"Solver's error at most {found.error_bound:.1e}, by {found.method}, if the model is exact")
    if problem.spec.id == "Tabular-v0":  # a model file
        print("If it was fitted to a log it is not, and can promise far too much: see melon improve")
    if saved:
        print(f"Saved: {saved}")


def _plain(label: Any) -> Any:
    return label.item() if hasattr(label, "item") else str(label)


def _text(label: Any) -> str:
    from rl_envs.checks import listing

    if isinstance(label, dict):
        shares = {action: f"{100 * p:.3g}%" if p >= 1e-4 else "<0.01%" for action, p in label.items()}
        return listing([f"{_text(action)} {share}" for action, share in shares.items()], most=6)
    return printable(label)
