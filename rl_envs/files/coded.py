"""A column as its distinct cells and a number for each row, so that Python sees each cell only once."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa


class Coded(NamedTuple):
    codes: np.ndarray  # by row, a number into `cells`
    cells: list[Any]  # an empty cell is ""

    @classmethod
    def of(cls, column: Any) -> "Coded":
        """From an Arrow chunked array, a Series or a NumPy array."""
        if isinstance(column, pa.ChunkedArray):
            encoded = column.dictionary_encode().combine_chunks()
            codes, found = encoded.indices.cast(pa.int32()).fill_null(-1).to_numpy(), encoded.dictionary
            cells = ["" if cell is None or cell != cell else cell for cell in found.to_pylist()]
        else:
            codes, found = pd.factorize(column)
            cells = found.tolist()
            # One empty cell turns a column of whole numbers into floats.
            if found.dtype.kind == "f" and (codes < 0).any() and all(cell.is_integer() for cell in cells):
                cells = list(map(int, cells))
        return cls(codes, [*cells, ""])  # the code of an empty cell is -1

    @classmethod
    def tuples(cls, parts: Sequence["Coded"]) -> "Coded":
        """The tuple of each row's cells, which is empty if they all are."""
        codes = np.zeros(len(parts[0].codes), np.int64)
        for part in parts:
            codes = pd.factorize(codes * len(part.cells) + part.codes % len(part.cells))[0]
        first = _first_rows(codes)
        cells = zip(
            *([part.cells[code] for code in part.codes[first].tolist()] for part in parts), strict=True
        )
        return cls(codes, ["" if set(cell) == {""} else cell for cell in cells])

    def map(self, change: Callable[[Any], Any]) -> "Coded":
        return Coded(self.codes, list(map(change, self.cells)))

    def take(self, rows: np.ndarray | slice) -> "Coded":
        return Coded(self.codes[rows], self.cells)

    def blank(self) -> np.ndarray:
        empty = np.fromiter(self.cells, object, len(self.cells)) == ""
        if empty.any() and (empty[:-1].any() or not self._avoids_last()):
            return empty[self.codes]
        return np.zeros(len(self.codes), dtype=bool)

    def _avoids_last(self) -> bool:
        return bool(self.codes.min(initial=0) >= 0 and self.codes.max(initial=0) < len(self.cells) - 1)

    def compact(self) -> "Coded":
        """With only the cells that some row has, each once, in order of first appearance."""
        codes = self.codes
        # Arrow's codes mostly count up from 0 already, and to check that is quicker than to number them anew.
        if len(codes) and codes[0] == codes.min() == 0 and _counts_up(codes, top := codes.max()):
            used = np.arange(top + 1)
        else:
            codes, used = pd.factorize(codes, size_hint=len(self.cells))
        merged, cells = pd.factorize(np.fromiter(self.cells, object, len(self.cells))[used])
        codes = codes if len(cells) == len(used) else merged[codes]
        return Coded(codes.astype(np.int32, copy=False), cells.tolist())


def _counts_up(codes: np.ndarray, top: int) -> bool:
    """Whether 0 to `top` first appear in that order. Once `top` has appeared, that is settled."""
    highest = np.maximum.accumulate(codes[: (codes == top).argmax() + 1])
    return bool(np.count_nonzero(highest[1:] != highest[:-1]) == top)


def _first_rows(codes: np.ndarray) -> np.ndarray:
    """The first row with each code, where codes count up in order of first appearance."""
    highest = np.maximum.accumulate(codes)
    return np.searchsorted(highest, np.arange(codes.max(initial=-1) + 1))
