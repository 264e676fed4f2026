"""Find a table's header, and the heading under which each of our columns stands."""

import difflib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from rl_envs.checks import suggestion
from rl_envs.files import cells

TOP_ROWS = 100  # the header is looked for among these
MAX_COLUMNS = 1000
LABELS = "episode", "state", "action", "next_state"  # these may be spread over several columns
ALIASES = {
    "probability": ("prob", "propensity"),
    "terminated": ("terminal", "isterminal", "isterminated"),
    "reward_spread": ("spread",),
    "gamma": ("discount", "discountfactor"),
}
DOUBTFUL = {"terminated": ("done", "isdone", "dones")}  # "done" is often true at a time limit too
# {our name: a heading, a list of them, or None if there is no such column}
Headings = Mapping[str, Any] | None


class Header(NamedTuple):
    known: int  # how many of the required columns it has
    filled: int  # how many of its cells are not empty
    row: int  # counted from 1, as in a spreadsheet
    headings: Sequence[Any]


@dataclass(frozen=True)
class Columns:
    """What a kind of table holds, and the headings that the user gave for any of it."""

    required: tuple[str, ...]
    optional: tuple[str, ...]
    numbers: tuple[str, ...]
    given: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    aliases: Mapping[str, Sequence[str]] = field(default_factory=ALIASES.copy)
    # For a table that comes in several forms: the columns to look for, in view of a row of headings.
    form: Callable[["Columns", Sequence[Any]], "Columns"] = lambda columns, headings: columns

    def under(self, headings: Headings) -> "Columns":
        """The same columns, under the user's headings."""
        if not isinstance(headings, Mapping | None):
            raise TypeError(f"columns must be a mapping such as {{'state': 'from'}}, not {headings!r}")
        given, names = {}, self.required + self.optional
        for name, theirs in (headings or {}).items():
            if name not in names:
                raise ValueError(
                    f"columns maps our names to your headings, and {name!r} is not one of {', '.join(names)}"
                )
            theirs = [] if theirs is None else theirs
            given[name] = list(theirs) if isinstance(theirs, list | tuple) else [theirs]
            if len(given[name]) > 1 and name not in LABELS:
                raise ValueError(f"{name} takes one heading, not {theirs!r}")
            if not given[name] and name in self.required:
                raise ValueError(f"the table needs a column for {name}")
        widths = [len(given.get(name, [name])) for name in ("state", "next_state") if name in names]
        if len(set(widths)) > 1 and ("next_state" in self.required or given.get("next_state")):
            raise ValueError("columns must give next_state as many headings as state, in the same order")
        return replace(self, given=given)

    def header(self, rows: Iterable[Sequence[Any]]) -> Header:
        """The first of the top rows that has most of the required columns or, if none has any, most cells."""
        usual = {alias: cells.heading(name) for name, known in self.aliases.items() for alias in known}
        best = Header(0, 0, 0, [])
        for number, row in zip(range(1, TOP_ROWS + 1), rows, strict=False):
            form = self.form(self, row[:MAX_COLUMNS])
            wanted = [{cells.heading(x) for x in form.given.get(name, [name])} for name in form.required]
            found = [heading for heading in map(cells.heading, row[:MAX_COLUMNS]) if heading]
            meant = {*found, *(usual[heading] for heading in found if heading in usual)}
            header = Header(sum(parts <= meant for parts in wanted), len(found), number, row)
            if header.known > best.known or (not best.known and header.filled > best.filled):
                best = header
            if best.known == len(wanted):
                break
        return best

    def positions(self, headings: Sequence[Any]) -> dict[str, list[int]]:
        """Where each of our columns is among the headings. A missing optional column is left out."""
        if len(headings) > MAX_COLUMNS:
            raise ValueError(f"there are more than {MAX_COLUMNS:,} columns, which is the limit")
        return self.form(self, headings)._positions(headings)

    def _positions(self, headings: Sequence[Any]) -> dict[str, list[int]]:
        found = {name: [_place(x, headings) for x in theirs] for name, theirs in self.given.items() if theirs}
        taken = {place for places in found.values() for place in places}
        others = {place: cells.heading(cell) for place, cell in enumerate(headings) if place not in taken}
        names = [name for name in self.required + self.optional if name not in self.given]
        for name in names:
            places = [place for place, heading in others.items() if heading == cells.heading(name)]
            places = places or [
                place for place, heading in others.items() if heading in self.aliases.get(name, ())
            ]
            if len(places) > 1:
                both = " and ".join(repr(headings[place]) for place in places[:2])
                raise ValueError(
                    f"there are two columns named {name!r}: {both}. Choose with columns={{{name!r}: HEADING}}"
                )
            if places:
                found[name] = places
                del others[places[0]]
        unused = {heading: headings[place] for place, heading in others.items()}
        for name in names:
            if name not in found:
                self._check_missing(name, unused, headings)
        return found

    def _check_missing(self, name: str, others: Mapping[str, Any], headings: Sequence[Any]) -> None:
        # To ignore a misspelt optional column would change the answer in silence.
        close = difflib.get_close_matches(cells.heading(name), others, 1, 0.85)
        close += [heading for heading in DOUBTFUL.get(name, ()) if heading in others]
        if close:
            theirs = others[close[0]]
            otherwise = f". If it is not, pass columns={{{name!r}: None}}" if name in self.optional else ""
            raise ValueError(
                f"there is no column {name!r}: rename {theirs!r} if it is that, or pass "
                f"columns={{{name!r}: {theirs!r}}}{otherwise}"
            )
        if name == "reward" and (costs := {"cost", "costs"} & set(others)):
            raise ValueError(
                f"there is a column {others[costs.pop()]!r} but no 'reward'. Rewards are maximised, so add a "
                "column 'reward' that holds minus the cost"
            )
        if name in self.required:
            raise ValueError(
                f"there is no column {name!r}. {_listing(headings)}, and the table needs "
                f"{', '.join(self.required)}. Map ours to yours with columns={{{name!r}: HEADING, ...}}"
                + ". If the amounts are costs, map cost and not reward"
                * (name == "reward")
            )


def _place(wanted: Any, headings: Sequence[Any]) -> int:
    """The heading as it was typed, which tells s from s', or else in any case and spacing."""
    for spelling in cells.plain, cells.heading:
        places = [place for place, cell in enumerate(headings) if spelling(cell) == spelling(wanted) != ""]
        if len(places) > 1:
            raise ValueError(f"there are two columns named {wanted!r}")
        if places:
            return places[0]
    raise ValueError(f"there is no column {wanted!r}. {_listing(headings)}{suggestion(wanted, headings)}")


def _listing(headings: Sequence[Any]) -> str:
    named = [repr(str(cell)[:60]) for cell in headings if cells.plain(cell)]
    return f"The headings are {', '.join(named[:30]) or 'empty'}{', ...' * (len(named) > 30)}"
