"""Text separated by commas, semicolons or tabs, which may be compressed."""

import bz2
import codecs
import csv
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from rl_envs.files import cells
from rl_envs.files.headings import MAX_COLUMNS, TOP_ROWS, Columns, Header
from rl_envs.files.sheet import MAX_UNPACKED_BYTES, Sheet, check_size

COMPRESSED: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
TOP_CHARACTERS = 2**17  # the header is within these. It is also the most that `csv` takes in one cell.
BLOCK_BYTES = 2**22  # what a thread parses at a time, and so the longest row
LABELS = pa.dictionary(pa.int32(), pa.string())  # each distinct text is kept once


def read(file: Path, columns: Columns, encoding: str) -> Sheet:
    try:
        return _read(_as_utf8(_unpacked(file), encoding), columns)
    except UnicodeError:
        raise ValueError(
            f"it is not {encoding} text. Give its encoding, such as encoding='cp1252', 'gbk' or 'utf-16', or "
            'save it as "CSV UTF-8"'
        ) from None
    except csv.Error as error:
        raise ValueError(f"it is not a table of text: {error}") from None


def write(frame: pd.DataFrame, file: Path, suffixes: list[str]) -> None:
    """Tab-separated for .tsv. Text that looks like a formula gets a ' in front."""
    frame = frame.rename(columns=cells.guarded)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufcmM":
            frame.isetitem(position, frame.iloc[:, position].map(cells.guarded, na_action="ignore"))
    tabs = suffixes[0 if suffixes[-1] in COMPRESSED else -1] == ".tsv"
    with COMPRESSED.get(suffixes[-1], open)(file, "wt", encoding="utf-8", newline="") as text:
        # With CRLF as the line ending, text that holds either character is quoted.
        frame.to_csv(text, sep="\t" if tabs else ",", index=False, lineterminator="\r\n")


def _unpacked(file: Path) -> bytes:
    if (unpack := COMPRESSED.get(file.suffix.lower())) is None:
        return file.read_bytes()
    with file.open("rb") as packed:
        try:
            data = unpack(packed).read(MAX_UNPACKED_BYTES + 1)
        except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
            raise ValueError(f"it is damaged, or is not a {file.suffix} file: {error}") from None
    check_size(len(data), MAX_UNPACKED_BYTES, "unpacked, it")
    return data


def _as_utf8(data: bytes, encoding: str) -> bytes:
    try:
        return data if codecs.lookup(encoding).name == "utf-8" else data.decode(encoding).encode()
    except LookupError:
        raise ValueError(f"there is no text encoding {encoding!r}") from None


def _read(data: bytes, columns: Columns) -> Sheet:
    top = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", newline="").read(TOP_CHARACTERS)
    if not top.strip():
        raise ValueError(f"the file is empty; it needs the columns {', '.join(columns.required)}")
    lines = io.StringIO(top, newline="").readlines()
    separators = [separator for separator in ",;\t" if separator in top] or [","]
    headers = {separator: columns.header(_rows(lines, separator)) for separator in separators}
    separator = max(headers, key=lambda separator: headers[separator][:2])
    header = headers[separator]
    positions = columns.positions(header.headings)

    rows = _rows(lines, separator)
    list(islice(rows, header.row))
    skipped = len("".join(lines[: rows.line_num]).encode()) + 3 * data.startswith(codecs.BOM_UTF8)
    width = min(MAX_COLUMNS, max(map(len, [header.headings, *islice(rows, 2 * TOP_ROWS)])))
    varied = *columns.numbers, "episode"  # too few of their cells repeat for a dictionary to pay
    types = {at: pa.string() if name in varied else LABELS for name in positions for at in positions[name]}
    types |= dict.fromkeys(range(len(header.headings), width), pa.string())
    table = _parsed(data, skipped, separator, header, width, types)

    # An unquoted comma shifts the rest of its row, and the last cell lands under no heading.
    for spare in range(len(header.headings), width):
        filled = pa.compute.not_equal(pa.compute.utf8_trim_whitespace(table[str(spare)]), "")
        if (row := pa.compute.index(filled, True).as_py()) >= 0:
            raise _too_many_cells(header.row + 1 + row, separator)
    found = {place: table[str(place)] for place in types}
    numbers = range(header.row + 1, header.row + 1 + len(table))
    return Sheet(header.headings, positions, found, numbers, separator)


def _parsed(
    data: bytes, skipped: int, separator: str, header: Header, width: int, types: dict[int, Any]
) -> Any:
    """The Arrow table of what follows the header. Empty rows stay, so that rows keep their numbers."""
    body, quoted = memoryview(data)[skipped:], data.find(b'"', skipped) >= 0
    if quoted:
        # Arrow lets an open quote swallow the rest of the file. If it does, it swallows this last row too.
        last_row = (b"" if data.endswith(b"\n") else b"\n") + separator.encode() * (width - 1) + b"\n"
        body = memoryview(b"".join([body, last_row]))
        types = {0: LABELS} | types
        if data.find(b' "', skipped) >= 0:
            body = memoryview(_without_spaces_before_quotes(body, separator))

    def parse(threads: bool) -> Any:
        return pa.csv.read_csv(
            pa.py_buffer(body or b"\n"),
            pa.csv.ReadOptions(
                use_threads=threads, block_size=BLOCK_BYTES, column_names=list(map(str, range(width)))
            ),
            pa.csv.ParseOptions(
                delimiter=separator, newlines_in_values=quoted, ignore_empty_lines=False, pad_short_rows=True
            ),
            pa.csv.ConvertOptions(
                column_types={str(place): kind for place, kind in types.items()},
                include_columns=list(map(str, types)),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )

    try:
        try:
            table = parse(threads=True)
        except pa.ArrowInvalid:
            table = parse(threads=False)  # fails too, but only a single thread knows in which row
    except pa.ArrowInvalid as error:
        if found := re.search(r"Row #(\d+): Expected", str(error)):
            raise _too_many_cells(header.row + int(found[1]), separator) from None
        if "UTF8" in str(error):
            raise UnicodeError from None
        raise ValueError(
            f"a quote is never closed, or a row is longer than {BLOCK_BYTES >> 20} MiB"
        ) from None
    if quoted and any(column[-1].is_valid for column in table.columns):
        raise ValueError(f"row {header.row + len(table)}: a quote is never closed")
    return table[:-1] if quoted else table


def _without_spaces_before_quotes(body: memoryview, separator: str) -> bytes:
    """People type `a, "b, c"`, but to Arrow a quote counts only at the very start of a cell."""
    cell = rb'(?:^|(?<=[%b\r\n])) *("[^"]*(?:""[^"]*)*")' % separator.encode()
    return re.sub(cell, lambda found: found[1], body)


def _rows(lines: list[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _too_many_cells(row: int, separator: str) -> ValueError:
    return ValueError(
        f"row {row}: there are more cells than the header has. Put quotes around any cell that holds "
        f"a {separator!r}"
    )
