"""melon show"""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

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
from rl_agents.cli.destination import Destination, Force, picture_name, write_new
from rl_agents.cli.solve import Average, Horizon
from rl_agents.cli.train import TRAINING_STEPS, new_learner

PICTURES, ANIMATIONS = (".png", ".svg", ".pdf", ".jpg", ".jpeg"), (".gif", ".html")


def register(app: typer.Typer) -> None:
    app.command()(show)


def show(
    name: EnvName,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            "-o",
            help="A .png, .svg or .pdf picture, or a .gif or .html animation. Default: a new ENV.png.",
        ),
    ] = None,
    force: Force = False,
    env_arg: EnvArguments = None,
    column: Columns = None,
    encoding: Encoding = None,
    gamma: Gamma = None,
    bare: Annotated[bool, typer.Option("--bare", help="Draw the problem without solving it.")] = False,
    horizon: Horizon = None,
    step: Annotated[int | None, typer.Option(help="Under a horizon, the step to draw. Default: 0.")] = None,
    average: Average = False,
    agent: Annotated[
        str | None,
        typer.Option(
            "--agent",
            "-a",
            help='Draw a learner to train, such as "sarsa:alpha=0.1", a saved .npz, or a policy table.',
        ),
    ] = None,
    policy_column: PolicyColumns = None,
    policy_encoding: PolicyEncoding = None,
    steps: Annotated[
        int | None, typer.Option(help="Of training. Default: 100,000, or none if it is saved.")
    ] = None,
    episodes: Annotated[int | None, typer.Option(help="Of training.")] = None,
    seed: Annotated[int, typer.Option(help="Of a new learner, and of the episode that --play shows.")] = 0,
    shown: Annotated[str, typer.Option("--show", help="V, Q, or a learner's visits.")] = "V",
    x: Annotated[
        str | None, typer.Option("--x", help="The variable to put across, by name or number.")
    ] = None,
    y: Annotated[str | None, typer.Option("--y", help="The variable to put upwards.")] = None,
    at: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE", help="Hold a variable there, or show only LOW,HIGH of it; may repeat."
        ),
    ] = None,
    surface: Annotated[bool, typer.Option("--surface", help="Draw values in three dimensions.")] = False,
    play: Annotated[
        bool, typer.Option("--play", help="Animate an episode, and not the sweeps or training.")
    ] = False,
    frames: Annotated[
        int | None, typer.Option(help="The most that follow an animation's first. Default: 50.")
    ] = None,
    fps: Annotated[float | None, typer.Option(help="An animation's frames a second.")] = None,
) -> None:
    """Save a picture of a problem with its optimal values or a learner's, or an animation of finding them."""
    import rl_agents as rl
    from rl_envs import checks
    from rl_envs.files.atomic import replacing
    from rl_envs.files.tables import is_table

    def save(path: Path) -> None:
        with replacing(path) as temporary:
            made.save(temporary) if moving else made.savefig(temporary, dpi=150)

    suffix = (
        checks.choice("the picture's suffix", out.suffix.lower(), PICTURES + ANIMATIONS) if out else ".png"
    )
    moving, trains = suffix in ANIMATIONS, steps is not None or episodes is not None
    if moving:
        _refuse("an animation", bare=bare, step=step)
    else:
        _refuse("a still picture: give -o a .gif or .html file", play=play, frames=frames, fps=fps)
    if bare:
        _refuse("--bare", agent=agent, steps=steps, episodes=episodes, horizon=horizon, average=average)
    destination = Destination(out, force) if out else None
    env = make_env(name, with_table(env_arg, column, encoding))
    held = {_variable(key): value for key, value in settings(at).items()}
    view: Any = {"show": checks.choice("--show", shown, ["V", "Q", "visits"]), "surface": surface}
    view |= {"x": _variable(x), "y": _variable(y), "at": held}
    film: Any = partial(rl.animate, frames=50 if frames is None else frames, fps=fps, **view)

    made: Any = None
    source: Any = None
    table = agent if agent and is_table(agent) else None
    if not table:
        _refuse("anything but a policy table", policy_column=policy_column, policy_encoding=policy_encoding)
    if table:
        _refuse("a policy table", steps=steps, episodes=episodes)
        if moving and not play:
            raise ValueError("a policy table has no training to animate: add --play for an episode")
        source = read_policy(table, policy_column, policy_encoding, exact_labels=True)
        if _has_model(env):
            horizon = len(source) if horizon is None and isinstance(source, list) else horizon
            source = rl.evaluate(env, source, gamma=gamma, horizon=horizon, average=average)
        else:
            _refuse("a policy table where there is no model", gamma=gamma, horizon=horizon, average=average)
    elif not bare and (agent or trains or shown == "visits" or not _has_model(env)):
        _refuse("a learner", horizon=horizon, average=average)
        source = _learner(agent, env, gamma, seed)
        steps = steps if trains else 0 if source.steps and (play or not moving) else TRAINING_STEPS
        if moving and not play:
            made = film(source, steps=steps, episodes=episodes)
        elif steps != 0:
            source.learn(steps, episodes, progress=True)
    elif moving and not play:
        made = film(env, partial(rl.value_iteration, gamma=gamma, horizon=horizon, average=average))
    elif not bare:
        source = rl.solve(env, gamma=gamma, horizon=horizon, average=average)
    made = made or (film(env, source, seed=seed) if play else rl.plot(env, source, step=step or 0, **view))
    print(destination.write(save) if destination else write_new(picture_name(name), save))


def _refuse(case: str, **options: Any) -> None:
    for name, given in options.items():
        if given is not None and given is not False:
            raise ValueError(f"--{name.replace('_', '-')} does not go with {case}")


def _variable(text: str | None) -> str | int | None:
    return int(text) if text and text.isdecimal() else text


def _has_model(env: Any) -> bool:
    from rl_agents.problems import find_model

    return find_model(env) is not None


def _learner(agent: str | None, env: Any, gamma: float | None, seed: int) -> Any:
    import rl_agents as rl

    if agent and agent.lower().endswith(".npz"):
        _refuse("a saved agent, which has its own", gamma=gamma)
        return rl.load(agent, env)
    return new_learner(agent, env, gamma, seed)
