"""Reading a log and fitting its model, beside pyarrow and pandas; and estimating and improving."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

import rl_agents as rl
from benchmarks.speed.timing import Row, best

LABELS = "episode", "state", "action", "next_state"
OUTCOME = ["state", "action", "next_state", "terminated"]


def simulated(rows: int, states: int, length: int, named: bool, noisy: bool) -> pd.DataFrame:
    """Episodes of one length on a ring, where each of four actions has three outcomes."""
    rng = np.random.default_rng(0)
    action = rng.integers(4, size=rows)
    moves = (1 + action * rng.integers(1, 4, size=rows)).reshape(-1, length)
    after = rng.integers(states, size=(len(moves), 1)) + moves.cumsum(axis=1)
    state, next_state = (after - moves).ravel() % states, after.ravel() % states
    names = (
        np.array([f"stock level {n}" for n in range(states)], dtype=object) if named else np.arange(states)
    )
    return pd.DataFrame(
        {
            "episode": np.arange(rows) // length,
            "state": names[state],
            "action": np.array(["wait", "order", "discount", "return"], dtype=object)[action]
            if named
            else action,
            "reward": rng.normal(size=rows).round(4) if noisy else state % 3 - 1,
            "next_state": names[next_state],
            "terminated": np.arange(rows) % length == length - 1,
            "probability": 0.25,
        }
    )


def read_and_fit(path: Path) -> None:
    rl.fit_mdp(rl.Log.read(path))


def arrow_table(path: Path) -> pa.Table:
    """Labels are read as text, as we read them, so that 007 stays 007."""
    if path.suffix == ".parquet":
        return pa.parquet.read_table(path, read_dictionary=LABELS)
    types = dict.fromkeys(LABELS, pa.dictionary(pa.int32(), pa.string()))
    return pa.csv.read_csv(path, convert_options=pa.csv.ConvertOptions(column_types=types))


def count_with_arrow(path: Path) -> None:
    outcomes = arrow_table(path).select([*OUTCOME, "reward"]).unify_dictionaries().group_by(OUTCOME)
    outcomes.aggregate([("reward", "count"), ("reward", "mean")])


def count_with_pandas(path: Path) -> None:
    arrow_table(path).to_pandas().groupby(OUTCOME, observed=True, sort=False)["reward"].agg(["count", "mean"])


def rows() -> Iterator[Row]:
    yield from reading()
    yield from deciding()


def deciding() -> Iterator[Row]:
    for length in 4, 50:
        frame = simulated(10**6, 50_000, length, False, True)
        frame["reward"] += (frame["state"] + frame["action"]) % 3  # so that there is something to improve
        log = rl.Log.from_frame(frame)
        estimate = partial(rl.estimate, log, "uniform", gamma=0.95, max_unsupported=1)
        estimating, improving = best(estimate, partial(rl.improve, log, gamma=0.95), repeats=3)
        size = f"1,000,000 rows, 50,000 states, episodes of {length} steps"
        yield Row(f"`estimate`: {size}", estimating)
        yield Row(f"`improve`: {size}", improving, "`estimate`", estimating)


def reading() -> Iterator[Row]:
    """The peers count each outcome and average its reward. They check no episode and build no model."""
    peers = {"pyarrow, read and group_by": count_with_arrow, "pyarrow and pandas' groupby": count_with_pandas}
    logs = {
        "1,000,000 rows, 500 named states": (10**6, 500, 50, True, True),
        "1,000,000 rows, 500 numbered states": (10**6, 500, 50, False, False),
        "1,000,000 rows, 50,000 numbered states, short episodes": (10**6, 50_000, 4, False, True),
        "10,000,000 rows, 500 named states": (10**7, 500, 50, True, True),
    }
    with tempfile.TemporaryDirectory() as folder:
        text, parquet = Path(folder, "log.csv"), Path(folder, "log.parquet")
        for name, shape in logs.items():
            frame, large = simulated(*shape), shape[0] >= 10**7
            frame.to_csv(text, index=False)
            if large:
                frame.to_parquet(parquet)
            for path in [text, parquet] if large else [text]:
                read = pa.parquet.read_table if path == parquet else pa.csv.read_csv
                tasks = (partial(task, path) for task in (read_and_fit, read, *peers.values()))
                ours, alone, *others = best(*tasks, repeats=2 if large else 5)
                theirs, peer = min(zip(others, peers, strict=True))
                task = f"Read and fit a {path.suffix} log: {name}"
                yield Row(task, ours, peer, theirs)
                if large:
                    yield Row(task, ours, "pyarrow's read alone", alone)
