"""Which states lead to which."""

import numpy as np


def distances(source: np.ndarray, target: np.ndarray, roots: np.ndarray) -> np.ndarray:
    """The fewest moves from any state in `roots`, (S,) booleans, to each state; inf where there is no way.

    Move i leads from `source[i]` to `target[i]`. Swap the two to search backward.
    """
    from scipy.sparse import csgraph, csr_matrix

    graph = csr_matrix((np.ones(len(source)), (source, target)), shape=(len(roots), len(roots)))
    return csgraph.dijkstra(graph, indices=np.flatnonzero(roots), unweighted=True, min_only=True)
