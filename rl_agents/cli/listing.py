"""melon list"""

import textwrap

import typer


def register(app: typer.Typer) -> None:
    app.command("list")(list_environments)


def list_environments() -> None:
    """List the problems in the catalogue, and the agents."""
    from rl_agents.cli.agents import AGENTS, SB3
    from rl_envs.registry import CATALOGUE, SIMULATED

    problems = CATALOGUE | SIMULATED
    width = max(map(len, problems))
    for name, entry in problems.items():
        print(f"{name:{width}}  {entry.summary}")
    print("\n" + textwrap.fill(f"Agents: {', '.join(AGENTS | SB3)}", 100, break_on_hyphens=False))
