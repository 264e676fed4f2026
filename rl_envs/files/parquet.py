"""Parquet files."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from rl_envs.files.headings import Columns
from rl_envs.files.sheet import MAX_BYTES, Sheet, check_size

MAX_ROWS = 200_000_000  # repeated cells take almost no room, so a small file can hold any number of rows


def read(file: Path, columns: Columns) -> Sheet:
    with file.open("rb"):  # so that a file which cannot be opened is not called damaged
        pass
    try:
        about = pq.read_metadata(file)
        if about.num_rows > MAX_ROWS:
            raise ValueError(f"it has {about.num_rows:,} rows, past the limit of {MAX_ROWS:,}")
        groups = map(about.row_group, range(about.num_row_groups))
        check_size(sum(group.total_byte_size for group in groups), MAX_BYTES, "unpacked, it")
        schema = about.schema.to_arrow_schema()
        headings, texts = schema.names, [x.name for x in schema if x.type in (pa.string(), pa.large_string())]
        positions = columns.positions(headings)
        wanted = {place: headings[place] for places in positions.values() for place in places}
        with pq.ParquetFile(file, read_dictionary=texts) as parquet:
            table = parquet.read(list(wanted.values()))
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"it is damaged, or is not a Parquet file: {error}") from None
    data = {place: _column(table[heading]) for place, heading in wanted.items()}
    return Sheet(headings, positions, data, range(1, len(table) + 1))


def write(frame: pd.DataFrame, file: Path) -> None:
    frame = frame.infer_objects().rename(columns=str)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufcmM":  # a column holds one type, and labels may be of several
            frame.isetitem(position, frame.iloc[:, position].map(str, na_action="ignore"))
    pq.write_table(pa.Table.from_pandas(frame, preserve_index=False), file)


def _column(column: Any) -> Any:
    if pa.types.is_nested(column.type):  # pandas writes a tuple as a list
        cells = (tuple(cell) if isinstance(cell, list) else cell for cell in column.to_pylist())
        return np.fromiter(cells, object, len(column))
    if pa.types.is_binary(column.type):  # older writers do not mark text as text
        return column.cast(pa.string())
    if pa.types.is_float32(column.type):  # by its text, or the label 0.1 would be 0.10000000149
        return column.cast(pa.string()).cast(pa.float64())
    return column
