"""Sum over runs in one fixed order, so that the rounding does not depend on how they were batched.

Runs are added in pairs, those in pairs, and so on. A batch keeps the sum of each block that it completes.
"""

from collections.abc import Iterable

import numpy as np

COLUMNS = "error_sum", "error_runs"  # each block's sum, and how many runs it covers


class Blocks:
    def __init__(self, first: int = 0) -> None:
        """`first` is the number of the first run to be added."""
        self.stop = first
        self.sums: list[np.ndarray] = []
        self.sizes: list[int] = []

    def add(self, total: np.ndarray, size: int = 1) -> None:
        self.stop += size
        while self.sizes and self.sizes[-1] == size and self.stop % (2 * size) == 0:
            total, size = self.sums.pop() + total, self.sizes.pop() + size
        self.sums.append(total)
        self.sizes.append(size)

    def columns(self) -> dict[str, np.ndarray]:
        if not self.sums:
            return {}
        return {"error_sum": np.stack(np.broadcast_arrays(*self.sums)), "error_runs": np.array(self.sizes)}


def total(batches: Iterable[dict[str, np.ndarray]]) -> np.ndarray:
    blocks = Blocks()
    for batch in batches:
        if "error_runs" not in batch:  # format 1 has one sum for a batch
            blocks.sums.append(batch["error_sum"])
            continue
        for part, size in zip(batch["error_sum"], batch["error_runs"].tolist(), strict=True):
            blocks.add(part, size)
    return sum(blocks.sums[1:], blocks.sums[0])
