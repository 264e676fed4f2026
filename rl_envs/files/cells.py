"""What one cell of a table means."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

# What a spreadsheet would run: anything that starts like a formula and is not just a negative number.
# Apostrophes in front count too, so that the reader can take exactly one off.
FORMULA = re.compile(r"'*(?!-\d+(\.\d+)?\Z)(\s*[=+\-@]|[\t\r])")
FLAGS = dict.fromkeys(["true", "t", "yes", "y", "1", "1.0", "1,0", "是"], True) | dict.fromkeys(
    ["false", "f", "no", "n", "0", "0.0", "0,0", "否", ""], False
)
WORDS = {
    "true": True,
    "false": False,
    "True": True,
    "False": False,
    "TRUE": True,
    "FALSE": False,
    "None": None,
}


def guarded(cell: Any) -> Any:
    """The cell with a ' in front, if a spreadsheet would take it for a formula."""
    return f"'{cell}" if not isinstance(cell, (int, float)) and FORMULA.match(str(cell)) else cell


def label(cell: Any) -> str:
    """As text, without spaces around it, and with each accent spelled one way."""
    if type(cell) is int:
        return str(cell)
    if isinstance(cell, float) and cell.is_integer():  # a workbook keeps every number as a float
        cell = int(cell)
    return unicodedata.normalize("NFC", str(cell).strip())


def csv_labels(cells: list[str]) -> list[str]:
    """The `label` of each cell of a CSV file's column, without the ' that `guarded` put in front."""
    texts = list(map(str.strip, cells))
    if (whole := "".join(texts)).isascii() and "'" not in whole:
        return texts
    return [text[1:] if text[:1] == "'" and FORMULA.match(text, 1) else text for text in map(label, texts)]


def part(text: str) -> Any:
    """One part of a tuple: the number or constant that Python prints like this, or else the text."""
    for kind in int, float:
        with suppress(ValueError):
            if math.isfinite(value := kind(text)) and repr(value) == text:
                return value
    return WORDS.get(text, text)


def spelled(given: Iterable[Any], labels: Iterable[Any]) -> list[Any]:
    """The file's labels that these stand for: 3 is the label "3", and (3, 4) may be "(3, 4)"."""
    tuples = {key: found for found in labels if isinstance(found, tuple) for key in (found, str(found))}
    return [tuples.get(x, x if tuples and isinstance(x, tuple) else label(str(x))) for x in given]


def look(text: Any) -> Any:
    """A key that is equal for one label typed two ways: "Water", "water." and "water"; "1.0" and "1"."""
    if isinstance(text, tuple):
        return tuple(look(str(part)) for part in text)
    if len(text) == 1 and text.isascii():  # a and A are often meant to differ
        return text
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    if not text.isprintable():
        text = "".join(filter(str.isprintable, text))
    return text.removesuffix(".0").removesuffix(".") if "." in text else text


def look_as_typed(labels: Sequence[Any]) -> bool:
    """Whether `look` surely leaves each label as it is, which one call on all their text can tell."""
    if isinstance(labels[0], tuple):
        return False
    return "." not in (whole := "|".join(labels)) and look(whole) == whole


def heading(cell: Any) -> str:
    """A key that is equal for next_state, Next State and NextState. It tells s' from s."""
    return re.sub(r"[\W_]", "", re.sub(r"^(s|state)['\u2019\u2032]$", r"\1prime", plain(cell).casefold()))


def plain(cell: Any) -> str:
    text = unicodedata.normalize("NFKC", str(cell)).strip()
    return text.replace("\N{MINUS SIGN}", "-").replace(" %", "%")


def flag(cell: Any) -> bool:
    try:
        return FLAGS[plain(cell).casefold()]
    except KeyError:
        raise ValueError("is not true or false (or yes or no, or 1 or 0)") from None
