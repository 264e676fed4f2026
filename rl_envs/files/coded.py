"""A column as its distinct cells and a number for each row, so that Python sees each cell only once."""

from collections.abc import Sequence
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
            cells = found.to_pylist()
            if found.null_count or pa.types.is_floating(found.type):
                cells = ["" if cell is None or cell != cell else cell for cell in cells]
        else:
            codes, found = pd.factorize(column)
            cells = found.tolist()
            # One empty cell turns a column of whole numbers into floats.
            if found.dtype.kind == "f" and (codes < 0).any() and all(cell.is_integer() for cell in cells):
                cells = list(map(int, cells))
        return cls.merged(codes, [*cells, ""]) if codes.min(initial=0) < 0 else cls(codes, cells)

    @classmethod
    def merged(cls, codes: np.ndarray, cells: list[Any]) -> "Coded":
        """From cells that may repeat. The code -1 stands for the last."""
        numbers, distinct = pd.factorize(np.fromiter(cells, object, len(cells)))
        return cls(numbers[codes], distinct.tolist())

    @classmethod
    def tuples(cls, parts: Sequence["Coded"]) -> "Coded":
        """The tuple of each row's cells, which is empty if they all are."""
        codes = np.zeros(len(parts[0].codes), np.int64)
        for part in parts:
            codes = pd.factorize(codes * len(part.cells) + part.codes)[0]
        # Codes count up as they appear, so this finds the first row with each.
        first = np.searchsorted(np.maximum.accumulate(codes), np.arange(codes.max(initial=-1) + 1))
        columns = ([part.cells[code] for code in part.codes[first].tolist()] for part in parts)
        return cls.merged(codes, ["" if set(cell) == {""} else cell for cell in zip(*columns, strict=True)])

    def renamed(self, cells: list[Any]) -> "Coded":
        """With these in place of its cells. Those that have become equal are merged."""
        return Coded(self.codes, cells) if cells == self.cells else self.merged(self.codes, cells)

    def blank(self) -> np.ndarray:
        return self.codes == (self.cells.index("") if "" in self.cells else -1)

    def compact(self) -> "Coded":
        """With only the cells that some row has, in order of first appearance."""
        codes, top = self.codes, len(self.cells) - 1
        # Arrow's codes mostly count up from 0 already, and to check that is quicker than to number them anew.
        highest = np.maximum.accumulate(codes[: (codes == top).argmax() + 1])
        if codes[0] == 0 and np.count_nonzero(np.diff(highest)) == top:
            return Coded(codes.astype(np.int32, copy=False), self.cells)
        codes, used = pd.factorize(codes, size_hint=len(self.cells))
        return Coded(codes.astype(np.int32), [self.cells[code] for code in used.tolist()])
