"""What `improve` found, in plain words."""

import math
from typing import TYPE_CHECKING, Any

from rl_agents.cli.output import printable

if TYPE_CHECKING:
    from rl_agents import Improvement

MOST_STATES, MOST_ACTIONS = 20, 6  # that are spelled out; the saved table has all
SHOWN = ["action", "behaviour", "probability", "count"]


def summary(better: "Improvement", gamma: float) -> list[str]:
    from rl_envs.checks import listing

    low, high = better.interval
    digits = max(0, 1 - math.floor(math.log10((high - low) / 2))) if 0 < high - low < math.inf else 6
    value, gain, *ends = (
        f"{x:z,.{min(digits, 12)}f}" for x in (better.behaviour_value, better.gain, low, high)
    )
    interval = "95% interval {} to {}".format(*ends)
    lines = [f"The logged behaviour earns about {value} from the start, with gamma {gamma:g}."]
    if not better.changed:
        return [
            *lines,
            "The log supports no change: no action that it tried is clearly better than the usual mix.",
            f"The policy is the logged frequencies, which gain 0 ({interval}).",
        ]
    lines.append(f"The new policy earns about {gain} more ({interval}).")
    if low <= 0:
        lines.append("A gain is likely, but this log is too small to rule out a loss.")
    lines.append(f"It changes {len(better.changed):,} of {len(better.policy):,} states:")

    # The states come in the order of how much they add: their visits times their advantage.
    frame = better.to_frame().query("changed")
    frame["number"] = frame["state"].factorize()[0]
    states = frame.assign(lead=frame["probability"] * frame["advantage"]).groupby("number")
    for number in (states["lead"].sum() * states["count"].sum()).nlargest(MOST_STATES).index:
        rows = states.get_group(number).sort_values(["probability", "count"], ascending=False)
        moves = [
            f"{_text(action)} {before:.0%} -> {after:.0%} ({count:,} {'try' if count == 1 else 'tries'})"
            for action, before, after, count in rows[SHOWN].to_numpy()
        ]
        lines.append(f"  {_text(rows['state'].iloc[0])}: {listing(moves, MOST_ACTIONS)}")
    if len(better.changed) > MOST_STATES:
        lines.append(f"  and {len(better.changed) - MOST_STATES:,} more that matter less")
    return lines


def _text(label: Any) -> str:
    return printable(", ".join(map(str, label)) if isinstance(label, tuple) else str(label))
