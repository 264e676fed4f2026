"""The one reader and the one writer of tables, whatever their format."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rl_envs.files import cells
from rl_envs.files.atomic import FileName, replacing
from rl_envs.files.headings import Columns, Headings
from rl_envs.files.sheet import MAX_BYTES, Sheet, check_size

if TYPE_CHECKING:
    import pandas as pd

    from rl_envs.files.columns import Table

TEXT = tuple(text + packing for text in (".csv", ".tsv") for packing in ("", ".gz", ".bz2", ".xz"))
FORMATS = ".csv, .tsv, .csv.gz, .parquet or .xlsx"
OTHER_FORMATS = ".xls", ".xlsb", ".xlsm", ".ods", ".numbers", ".zip", ".zst", ".feather", ".json", ".npz"
Unused = list[tuple[str, list[str]]]
_listeners: ContextVar[tuple[Unused, ...]] = ContextVar("listeners", default=())


def is_table(path: FileName) -> bool:
    """Whether `path` ends in .csv or .tsv, perhaps with .gz, .bz2 or .xz, or in .parquet or .xlsx."""
    return Path(path).name.lower().endswith((*TEXT, ".parquet", ".xlsx"))


@contextmanager
def unused_columns() -> Iterator[Unused]:
    """A list that receives (source, the headings that were not used) for each table read in the block."""
    unused: Unused = []
    token = _listeners.set((*_listeners.get(), unused))
    try:
        yield unused
    finally:
        _listeners.reset(token)


def read_table(
    path: FileName,
    columns: Columns,
    headings: Headings = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> "Table":
    """The `columns` of a file, under the user's `headings`. A name with any other suffix is read as text."""
    file, columns = Path(path).expanduser(), columns.under(headings)
    try:
        check_size(file.stat().st_size, MAX_BYTES)
        found = _read(file, columns, encoding, sheet)
    except ValueError as error:
        raise ValueError(f"{path}{',' if str(error).startswith('row ') else ':'} {error}") from None
    return _table(str(path), found, columns, text=True)


def frame_table(frame: "pd.DataFrame", columns: Columns, headings: Headings = None) -> "Table":
    """The same for a DataFrame, whose labels stay as they are."""
    if not hasattr(frame, "iloc") or frame.ndim != 2:
        raise TypeError(f"expected a pandas DataFrame, not {type(frame).__name__}")
    columns = columns.under(headings)
    try:
        positions = columns.positions(list(frame.columns))
    except ValueError as error:
        raise ValueError(f"the DataFrame: {error}") from None
    data = {place: frame.iloc[:, place] for places in positions.values() for place in places}
    return _table("the DataFrame", Sheet(list(frame.columns), positions, data, frame.index), columns, False)


def write_table(frame: "pd.DataFrame", path: FileName) -> None:
    """Save `frame` without its index, in the format that `path` ends in, or else as CSV. Text stays text."""
    suffixes = [suffix.lower() for suffix in Path(path).suffixes[-2:]] or [""]
    if suffixes[-1] in OTHER_FORMATS:
        raise ValueError(f"cannot save {path}: a table's name ends in {FORMATS}")
    with replacing(path) as temporary:
        if suffixes[-1] == ".parquet":
            from rl_envs.files import parquet

            parquet.write(frame, temporary)
        elif suffixes[-1] == ".xlsx":
            from rl_envs.files import workbooks

            workbooks.write(frame, temporary)
        else:
            from rl_envs.files import delimited

            delimited.write(frame, temporary, suffixes)


def label_column(kind: str, labels: Iterable[Any], numbers: np.ndarray) -> "pd.Categorical":
    """The labels with these numbers as text, provided that reading it would tell them all apart."""
    import pandas as pd

    seen: dict[str, Any] = {}
    for label in labels:
        text = cells.label(str(label))
        if not text or text in seen:
            clash = f"the same as {seen[text]!r}" if text else "an empty cell"
            raise ValueError(f"the {kind} {label!r} cannot go in a table, where it would be {clash}")
        seen[text] = label
    return pd.Categorical.from_codes(numbers, list(seen))


def _read(file: Path, columns: Columns, encoding: str | None, sheet: str | None) -> Sheet:
    suffix = file.suffix.lower()
    if suffix in OTHER_FORMATS:
        raise ValueError(f"save the table as {FORMATS}")
    if suffix == ".xlsx":
        from rl_envs.files import workbooks

        return workbooks.read(file, columns, sheet)
    if sheet is not None:
        raise ValueError("only a workbook has sheets")
    if suffix == ".parquet":
        from rl_envs.files import parquet

        return parquet.read(file, columns)
    from rl_envs.files import delimited

    return delimited.read(file, columns, encoding or "UTF-8")


def _table(source: str, sheet: Sheet, columns: Columns, text: bool) -> "Table":
    from rl_envs.files.columns import Table

    unused = (str(heading).strip() for heading in sheet.unused)
    report = source, list(filter(None, unused))
    for listener in _listeners.get():
        listener.append(report)
    return Table(source, sheet, columns, text)
