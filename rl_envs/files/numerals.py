"""Numbers written as text, with a decimal point or a decimal comma."""

import math
import re
from collections.abc import Sequence
from numbers import Number
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rl_envs.files import cells

SLICE = 2**12  # rows
# Python and Arrow both read these patterns. MARK stands for a point or a comma.
DECIMAL = r"^[(+−-]?[\d.,]*[MARK]\d+([eE][+-]?\d+)?\s?%?[)-]?$"  # noqa: RUF001
GROUPED = r"^[(+−-]?[1-9]\d{0,2}[MARK]\d{3}\s?%?[)-]?$"  # noqa: RUF001
AMBIGUOUS = re.compile(GROUPED.replace("MARK", ".,"))  # 1,250 and 1.250 may be thousands or decimals
# These can only be thousands: 1,250.5 and 1.250,5 by their second mark, and 1 250 and 1'250.
THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(?:(?:,\d{3})+\.\d+|(?:\.\d{3})+,\d+|(?:[ ']\d{3})+(?:[.,]\d+)?)")
ACCOUNTING = re.compile(r"\((\d.*)\)|(\d.*)-")  # negative, as (12) or 12-


def decimal_marks(texts: Sequence[Any], semicolons: bool) -> str:
    """The decimal marks that these Arrow columns surely use: ".", ",", both or neither.

    A point is taken on trust, except beside commas and in a file separated by semicolons. Those come from
    countries where a point may group thousands.
    """

    def shown(mark: str) -> bool:
        # The first rows mostly settle it, so look at a slice at a time.
        holding = (text for text in texts if _holds(text, mark))
        slices = (text[at : at + SLICE] for text in holding for at in range(0, len(text), SLICE))
        sure = (pc.and_not(_matches(part, DECIMAL, mark), _matches(part, GROUPED, mark)) for part in slices)
        return any(pc.any(found).as_py() for found in sure)

    if not semicolons and not any(_holds(text, ",") for text in texts):
        return "."
    return "".join(filter(shown, ".,"))


def at_once(text: Any, marks: str) -> np.ndarray | None:
    """An Arrow column as floats, if `number` would only have to call `float` on each cell."""
    if marks != "." and _holds(text, "."):
        return None
    if marks == ",":
        text = pa.chunked_array(map(_with_points, text.chunks), pa.string())
    try:
        return text.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None


def number(cell: Any, marks: str) -> float:
    """0.4, 40%, 2/5, 1,250.5 or (12), and 0,4 where the table has decimal commas. An empty cell is NaN."""
    if isinstance(cell, Number):
        return float(cell)  # type: ignore[arg-type]
    text = cells.plain(cell)
    if AMBIGUOUS.match(text) and not (len(marks) == 1 and marks in text):
        raise ValueError(
            "may be thousands or decimals: write it without a thousands separator, or add a 0 to its decimals"
        )
    if negative := ACCOUNTING.fullmatch(text):
        text = f"-{negative[1] or negative[2]}"
    if THOUSANDS.fullmatch(text):
        text = re.sub(r"[ ']|[.,](?=.*[.,])", "", text).replace(",", ".")
    top, slash, bottom = (text.replace(",", ".") if "," in marks else text).partition("/")
    try:
        if slash:
            return float(top) / float(bottom)
        return float(f"{top[:-1]}e-2") if top.endswith("%") else float(top or math.nan)
    except (ValueError, ZeroDivisionError):
        raise ValueError("is not a number") from None


def _matches(text: Any, pattern: str, mark: str) -> Any:
    return pc.match_substring_regex(pc.utf8_trim_whitespace(text), pattern.replace("MARK", mark))


# Arrow keeps a chunk's text in one buffer. To work on that is ten times as fast as going cell by cell.


def _holds(text: Any, mark: str) -> bool:
    return any(mark.encode() in bytes(chunk.buffers()[2] or b"") for chunk in text.chunks)


def _with_points(chunk: Any) -> Any:
    valid, offsets, characters = chunk.buffers()
    pointed = pa.py_buffer(bytes(characters or b"").replace(b",", b"."))
    return pa.Array.from_buffers(pa.string(), len(chunk), [valid, offsets, pointed], offset=chunk.offset)
