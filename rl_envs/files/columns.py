"""The columns of a table as checked labels, numbers and flags. Every error names its row."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rl_envs.files import cells, dates, numerals
from rl_envs.files.coded import Coded
from rl_envs.files.headings import Columns
from rl_envs.files.sheet import Sheet
from rl_envs.model.labels import END, Labels, as_labels
from rl_envs.model.transitions import reordered


class Table:
    """Our columns of a sheet, without its empty rows. With `text`, as in a file, labels are text."""

    def __init__(self, source: str, sheet: Sheet, columns: Columns, text: bool) -> None:
        self.source, self.rows, self.text = source, sheet.rows, text
        self._parts = {name: [sheet.data[at] for at in places] for name, places in sheet.positions.items()}
        self._separator, self._numeric = sheet.separator, [name for name in columns.numbers if name in self]
        self._given, self._unused = columns.given, sheet.unused
        self.headings = {name: [sheet.headings[at] for at in ats] for name, ats in sheet.positions.items()}
        self._kept: Any = slice(None)  # of the sheet's rows
        self._codings: dict[str, Coded] = {}
        empty = np.ones(len(self), dtype=bool)
        for name in sorted(self._parts, key=lambda name: name in self._numeric):
            if empty.any():
                empty &= self.blank(name)
        self.drop(empty)

    def __contains__(self, name: str) -> bool:
        return name in self._parts

    def __len__(self) -> int:
        return len(self.rows)

    def error(self, position: Any, message: str) -> ValueError:
        return ValueError(f"{self.source}, row {self.rows[int(position)]}: {message}")

    def drop(self, unwanted: np.ndarray) -> None:
        """Leave out the rows where `unwanted` is true."""
        if unwanted.all():
            raise ValueError(f"{self.source} has no rows of data")
        if unwanted.any():
            kept = np.flatnonzero(~unwanted)
            self._kept = kept if isinstance(self._kept, slice) else self._kept[kept]
            self.rows = kept + self.rows.start if isinstance(self.rows, range) else self.rows[kept]

    def blank(self, name: str) -> np.ndarray:
        """By row: whether the cell is empty."""
        if name in self._numeric and (values := self._plain(name)) is not None:
            return np.isnan(values)
        return self._coded(name).blank()

    def numbers(
        self, name: str, low: float = -math.inf, high: float = math.inf, blank: float | None = None
    ) -> np.ndarray:
        """Finite floats. An empty cell is an error, unless `blank` says what it stands for."""
        if (values := self._plain(name)) is None:
            values = self._converted(name, lambda cell: numerals.number(cell, self._marks))
        good = np.isfinite(values) & (values >= low) & (values <= high)
        if blank is not None:
            missing = np.isnan(values)
            values, good = np.where(missing, blank, values), good | missing
        if not good.all():
            value = values[good.argmin()]
            wanted = "a finite number" if low == -math.inf else f"from {low:g} to {high:g}"
            found = "empty or NaN" if np.isnan(value) else f"{value:.9g}"
            raise self.error(good.argmin(), f"{name} must be {wanted}, but is {found}")
        return values

    def flags(self, name: str) -> np.ndarray:
        """Booleans. An empty cell or a missing column is false."""
        return self._converted(name, cells.flag) if name in self else np.zeros(len(self), dtype=bool)

    def groups(self, name: str) -> np.ndarray:
        """A number for each row, shared by equal cells and counted from 0 in order of first appearance."""
        column, *others = self._parts[name]
        if others:
            return self._filled(name).codes
        # Ids are many. Integers, and text of only letters and digits, need no tidying by Python.
        if self._separator:
            tidy = pc.all(pc.ascii_is_alnum(column), skip_nulls=False).as_py()
        else:
            tidy = (
                isinstance(column, pa.ChunkedArray)
                and pa.types.is_integer(column.type)
                and not column.null_count
            )
        if tidy:
            return column.dictionary_encode().combine_chunks().indices.to_numpy()[self._kept]
        return self._filled(name).codes

    def times(self, name: str, time_format: str | None) -> np.ndarray:
        """A whole number for each row, in the order of the column's numbers or dates."""
        column = self._filled(name)
        try:
            return dates.ranks(column.cells, time_format)[column.codes]
        except dates.BadTime as error:
            row, cell = (column.codes == error.position).argmax(), column.cells[error.position]
            raise self.error(row, f"{name} {cell!r:.60} {error}") from None

    def check_unused(self, name: str, likely: Sequence[str]) -> None:
        """Refuse to go without a column while one of these headings is unused, unless the user said to."""
        for heading in self._unused:
            if cells.heading(heading) in likely and name not in self._given:
                raise ValueError(
                    f"{self.source}: if {heading!r} is the {name}, pass columns={{{name!r}: {heading!r}}}. "
                    f"If it is not, pass columns={{{name!r}: None}}"
                )

    def labels(
        self, name: str, exact: bool, order: Any = None, sort: bool = False
    ) -> tuple[Labels, np.ndarray]:
        """A column's labels, and each row's number into them.

        They come in the given `order`; else in that of the column `<name>_index`, which we save; else, with
        `sort`, by size if they are numbers; else as they first appear. Unless `exact`, labels in a file that
        look like one label typed two ways are an error.
        """
        column = self._filled(name)
        labels, (codes,) = self._ordered(column.cells, {name: column.codes}, exact, order, sort)
        return labels, codes

    def states(
        self, terminated: np.ndarray, exact: bool, order: Any = None, sort: bool = False
    ) -> tuple[Labels, np.ndarray, np.ndarray]:
        """The same for state and next_state together. A terminated row may leave next_state empty."""
        if len(self._parts["state"]) != len(self._parts["next_state"]):
            raise ValueError("columns must give next_state as many headings as state, in the same order")
        state, onward = self._filled("state"), self._filled("next_state", unless=terminated)
        numbers = {label: number for number, label in enumerate(state.cells)}
        merged = [numbers.setdefault(label, len(numbers)) for label in onward.cells]
        columns = {"state": state.codes, "next_state": np.array(merged, dtype=np.int32)[onward.codes]}
        labels, (here, there) = self._ordered(list(numbers), columns, exact, order, sort)
        return labels, here, there

    def _ordered(
        self, labels: Labels, columns: dict[str, np.ndarray], exact: bool, order: Any, sort: bool
    ) -> tuple[Labels, list[np.ndarray]]:
        kind, index = next(iter(columns)), np.full(len(labels), math.inf)
        for name in (name for name in columns if f"{name}_index" in self):
            np.minimum.at(index, columns[name], self.numbers(f"{name}_index", blank=math.inf))
        if self.text and not exact and not cells.look_as_typed(labels):
            self._check_spelling(kind, labels, columns, index)
        if order is not None and self.text:
            order = cells.spelled(as_labels(kind, order), labels)
        elif order is None and np.isfinite(index).any():
            order = [labels[number] for number in np.argsort(index, kind="stable").tolist()]
        labels, renumbered = reordered(kind, labels, order, sort, *columns.values())
        return (labels if order is not None else tuple(labels)), renumbered

    def _check_spelling(
        self, kind: str, labels: Labels, columns: dict[str, np.ndarray], index: np.ndarray
    ) -> None:
        def position(number: int) -> int:
            return next(int(found.argmax()) for codes in columns.values() if (found := codes == number).any())

        seen: dict[Any, int] = {}
        for second, label in enumerate(labels):
            first = seen.setdefault(cells.look(label), second)
            # Labels that we saved with different numbers do differ.
            if first != second and not 0 < abs(float(index[first]) - float(index[second])) < math.inf:
                raise self.error(
                    position(second),
                    f"the {kind} {label!r} looks like {labels[first]!r} in row {self.rows[position(first)]}. "
                    "Spell them alike or, if they do differ, set exact_labels",
                )

    def _filled(self, name: str, unless: np.ndarray | None = None) -> Coded:
        """A column of labels. It may be empty only in the rows `unless`, where it holds `END`."""
        column = self._coded(name).compact()
        blank = column.blank()
        if (wrong := blank if unless is None else blank & ~unless).any():
            raise self.error(wrong.argmax(), f"{name} is empty")
        if len(self._parts[name]) > 1:
            gaps = np.array([cell != "" and "" in cell for cell in column.cells])
            if (wrong := gaps[column.codes]).any():
                raise self.error(wrong.argmax(), f"a part of {name} is empty")
        if blank.any():
            return column.renamed([END if cell == "" else cell for cell in column.cells])
        return column

    def _coded(self, name: str) -> Coded:
        if name not in self._codings:
            try:
                parts = list(map(Coded.of, self._parts[name]))
            except TypeError as error:
                raise TypeError(f"each {name} must be hashable, such as text or a tuple: {error}") from None
            parts = [part.renamed(self._tidied(name, part.cells)) for part in parts]
            if len(parts) > 1 and self.text:
                parts = [Coded(part.codes, list(map(cells.part, part.cells))) for part in parts]
            self._codings[name] = Coded.tuples(parts) if len(parts) > 1 else parts[0]
        codes, found = self._codings[name]
        return Coded(codes[self._kept], found)

    def _tidied(self, name: str, found: list[Any]) -> list[Any]:
        if name in self._numeric:
            return [cell.strip() if isinstance(cell, str) else cell for cell in found]
        if self._separator:
            return cells.csv_labels(found)
        return list(map(cells.label, found)) if self.text else found

    def _plain(self, name: str) -> np.ndarray | None:
        """A column as floats, if that takes no look at single cells."""
        (column,) = self._parts[name]
        if not isinstance(column, pa.ChunkedArray):
            numeric = column.dtype.kind in "biuf"
            values = column.to_numpy(float, copy=True, na_value=np.nan) if numeric else None
        elif column.type == pa.string():
            values = numerals.at_once(column, self._marks)
        else:
            numeric = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
            values = column.to_numpy().astype(float) if numeric else None
        return None if values is None else values[self._kept]

    @cached_property
    def _marks(self) -> str:
        def text(name: str) -> Any:
            (column,) = self._parts[name]
            if isinstance(column, pa.ChunkedArray) and column.type == pa.string():
                return column
            found = self._coded(name).cells if self._plain(name) is None else []
            return pa.chunked_array([[cell for cell in found if isinstance(cell, str)]], pa.string())

        return numerals.decimal_marks(list(map(text, self._numeric)), self._separator == ";")

    def _converted(self, name: str, convert: Callable[[Any], Any]) -> np.ndarray:
        column, values = self._coded(name).compact(), []
        for code, cell in enumerate(column.cells):
            try:
                values.append(convert(cell))
            except ValueError as error:
                raise self.error((column.codes == code).argmax(), f"{name} {cell!r:.60} {error}") from None
        return np.array(values)[column.codes]
