"""The order in time of a column's cells, which are numbers or dates."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

DAY_AND_MONTH = r"^(?:[A-Za-z]+,? )?(\d{1,2})[-/. ]+(\d{1,2})[-/. ]+(\d{2})"  # 05/01/2026, in either order
EARLIEST_YEAR = 1000  # a date with no year is parsed as in year 1
HINT = "Give the format, such as time_format='%d/%m/%Y'"


class BadTime(ValueError):
    def __init__(self, position: int, cause: str) -> None:
        super().__init__(f"{cause}. {HINT}")
        self.position = int(position)


def ranks(cells: list[Any], time_format: str | None) -> np.ndarray:
    """A whole number for each cell, in the order of time. Equal times share one."""
    if time_format is None and len(set(map(type, cells))) == 1 and not isinstance(cells[0], str):
        return pd.factorize(pd.Series(cells), sort=True)[0]  # a DataFrame's own numbers, dates or durations
    text = pd.Series(list(map(str, cells)), dtype=str)
    times = pd.to_numeric(text, errors="coerce")
    if time_format is not None or times.isna().all():
        text = text if time_format else _month_first(text.replace({"[年月]": "-", "日": " "}, regex=True))
        with warnings.catch_warnings(action="ignore"):  # a cell that cannot be read gets our own error
            times = pd.to_datetime(text, format=time_format or "mixed", utc=True, errors="coerce")
        times = times.where(times.dt.year >= EARLIEST_YEAR)
        if times.isna().any():
            raise BadTime(times.isna().argmax(), f"is not a {time_format or 'number or a whole'} date")
    elif times.isna().any():
        raise BadTime(times.isna().argmax(), "is not a number, as other times are")
    return pd.factorize(times, sort=True)[0]


def _month_first(text: pd.Series) -> pd.Series:
    """Only a number above 12 shows which is the day. pandas would guess for each cell by itself."""
    parts = text.str.extract(DAY_AND_MONTH).astype(float)[[0, 1]]
    first, second = (parts > 12).any()
    if first and second:
        raise BadTime((parts[1] > 12).argmax(), "has its month first, but other dates have their day first")
    if not first and not second and (unclear := (parts[0] - parts[1]).abs() > 0).any():
        raise BadTime(unclear.argmax(), "may have its day or its month first")
    return text.str.replace(DAY_AND_MONTH, r"\2/\1/\3", regex=True) if first else text
