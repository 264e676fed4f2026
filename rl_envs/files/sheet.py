"""What the reader of each format gives."""

from collections.abc import Sequence
from typing import Any, NamedTuple

MAX_BYTES = 2**32
MAX_UNPACKED_BYTES = 2**30  # lower, because only unpacking that much shows that a file is past it


class Sheet(NamedTuple):
    """The wanted columns of a table, with their cells as the format holds them."""

    headings: Sequence[Any]
    positions: dict[str, list[int]]  # of our columns among the headings
    data: dict[int, Any]  # by position: an Arrow chunked array or a NumPy array
    rows: Any  # what errors call each row
    separator: str | None = None  # if it was delimited text

    @property
    def unused(self) -> list[Any]:
        """The headings of the columns that are none of ours."""
        used = {place for places in self.positions.values() for place in places}
        return [heading for place, heading in enumerate(self.headings) if place not in used]


def check_size(size: int, limit: int, what: str = "it") -> None:
    if size > limit:
        raise ValueError(f"{what} is past the limit of {limit / 2**30:g} GiB")
