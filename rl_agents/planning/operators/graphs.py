"""Graph algorithms on a model's transitions, for which only possibility matters and not probability."""

import copy
from typing import NamedTuple

import numpy as np

from rl_agents.planning.operators.sparse import SparseModel
from rl_envs.jit import Kernel


class Predecessors(NamedTuple):
    """What leads to state s, or to the end, is `items[offsets[s] : offsets[s + 1]]`."""

    offsets: np.ndarray
    items: np.ndarray


def predecessors(model: SparseModel, *, states: bool = False) -> Predecessors:
    """The choices that can lead to each state, or with `states` the states that can."""
    rows = model.offsets[model.first] if states else model.offsets.copy()
    offsets, latest = np.zeros(model.n_states + 3, np.uint64), np.full(model.n_states + 1, -1, np.int32)
    _invert(rows, model.next_state, latest, offsets[2:], np.empty(0, np.uint32))
    np.cumsum(offsets, out=offsets)
    items = np.empty(offsets[-1], np.uint32)
    latest[:] = -1
    _invert(rows, model.next_state, latest, offsets[1:], items)
    return Predecessors(offsets[:-1], items)


@Kernel
def _invert(
    rows: np.ndarray, columns: np.ndarray, latest: np.ndarray, cursor: np.ndarray, items: np.ndarray
) -> None:
    """Count each column's distinct rows into `cursor`, and list them if there is room."""
    for row in range(len(rows) - 1):
        for k in range(rows[row], rows[row + 1]):
            column = columns[k]
            if latest[column] != row:
                latest[column] = row
                if len(items):
                    items[cursor[column]] = row
                cursor[column] += np.uint64(1)


def breadth_first_order(
    before: Predecessors, roots: np.ndarray, from_end: bool = False
) -> tuple[np.ndarray, int]:
    """All states, by a breadth-first search backward from each root in turn, and its greatest depth."""
    roots = np.append([len(roots)] * from_end, roots).astype(np.int64)
    order = np.empty(len(roots), np.int64)
    depth = _breadth_first(before, roots, np.zeros(len(roots), np.int64), order)
    return order[int(from_end) :], depth


@Kernel
def _breadth_first(before: Predecessors, roots: np.ndarray, depth: np.ndarray, order: np.ndarray) -> int:
    done = found = deepest = 0
    for root in roots:
        if depth[root] == 0:
            order[found], depth[root] = root, 1
            found += 1
        while done < found:
            state = order[done]
            done += 1
            deepest = max(deepest, depth[state])
            for k in range(before.offsets[state], before.offsets[state + 1]):
                source = before.items[k]
                if depth[source] == 0:
                    order[found], depth[source] = source, depth[state] + 1
                    found += 1
    return deepest


def topological_order(model: SparseModel, policy: np.ndarray) -> np.ndarray:
    """All states, each before those that the policy leads to from it, as far as cycles allow."""
    order, path, tried = np.zeros((3, len(policy)), np.int64)
    _depth_first(model, policy, order, path, tried)
    return order


@Kernel
def _depth_first(
    model: SparseModel, policy: np.ndarray, order: np.ndarray, path: np.ndarray, tried: np.ndarray
) -> None:
    """A depth-first search. `tried` is 0 for a new state, else 1 more than the outcomes followed from it."""
    left = len(policy)
    for root in range(len(policy)):
        depth = 0
        if tried[root] == 0:
            path[0], tried[root], depth = root, 1, 1
        while depth:
            state = path[depth - 1]
            k = np.int64(model.offsets[policy[state]]) + tried[state] - 1
            tried[state] += 1
            if k == model.offsets[policy[state] + 1]:
                depth, left = depth - 1, left - 1
                order[left] = state
            elif model.next_state[k] < len(policy) and tried[model.next_state[k]] == 0:
                path[depth], tried[model.next_state[k]] = model.next_state[k], 1
                depth += 1


class TransitionGraph:
    """Searches over a model's choices. Each takes the choices that it may use, as booleans."""

    def __init__(self, model: SparseModel) -> None:
        self.model, self.owners, self.before = model, model.owners(), predecessors(model)
        self.legal = model.reward > -np.inf

    def on(self, model: SparseModel) -> "TransitionGraph":
        """The graph of a model with the same moves and other rewards."""
        graph = copy.copy(self)
        graph.model, graph.legal = model, model.reward > -np.inf
        return graph

    def attractor(
        self, usable: np.ndarray, targets: np.ndarray | bool, policy: np.ndarray, end: bool = True
    ) -> np.ndarray:
        """The states that may reach a target or the `end`. Writes a choice that leads there into `policy`."""
        reached = np.full(self.model.n_states + 1, float(end))
        reached[:-1] = targets
        queue = np.zeros(len(reached), np.int64)
        roots = np.flatnonzero(reached)
        queue[: len(roots)] = roots
        _attractor(self.model, self.before, self.owners, usable, reached, policy, queue, len(roots))
        return reached[:-1] > 0

    def proper(self, policy: np.ndarray) -> np.ndarray:
        """The policy, changed where it could never reach the end."""
        policy, usable = policy.copy(), np.zeros_like(self.legal)
        usable[policy] = True
        self.attractor(self.legal, self.attractor(usable, False, policy), policy)
        return policy

    def almost_sure(self, usable: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The states that can reach a target or the end with probability 1, and the choices that stay
        among them.
        """
        loops = self._within(np.arange(self.model.n_states), usable)
        usable, unused = usable & ~loops, np.empty(len(targets), np.int64)
        alive = np.ones(len(targets), bool)
        while (alive & ~(reached := self.attractor(usable, targets, unused))).any():
            usable &= reached[self.owners]
            alive = self._prune(usable, targets)
        return alive, usable | (loops & alive[self.owners])

    def end_components(self, usable: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The maximal end components: sets of states in which a policy can stay for ever and visit them
        all.

        Returns a label for each state, the least state of its set, and the choices that stay inside.
        """
        model, n_states = self.model, self.model.n_states
        label = np.arange(n_states)
        # Without self-loops, one pruning removes a whole corridor of states instead of one of them.
        loops = self._within(label, usable)
        usable = usable & ~loops & (model.ending == 0)
        while self._prune(usable, False).any():
            from scipy.sparse import csgraph, csr_array

            counts = np.diff(model.offsets).astype(np.int64)
            edges = (
                np.repeat(self.owners[usable], counts[usable]),
                model.next_state[np.repeat(usable, counts)],
            )
            graph = csr_array((np.ones(len(edges[0]), bool), edges), shape=(n_states, n_states))
            found = csgraph.connected_components(graph, connection="strong")[1]
            inside = self._within(found, usable)
            if np.array_equal(inside, usable):
                label = np.unique(found, return_index=True)[1][found]
                break
            usable = inside
        return label, usable | loops

    def any_policy(self) -> np.ndarray:
        """Each state's first legal choice."""
        legal = np.flatnonzero(self.legal)
        return legal[np.searchsorted(legal, self.model.first[:-1])]

    def states_with(self, choices: np.ndarray) -> np.ndarray:
        """The states that have any of these choices."""
        return np.logical_or.reduceat(choices, self.model.first[:-1])

    def _within(self, label: np.ndarray, usable: np.ndarray) -> np.ndarray:
        """The choices whose next states all have the label of their own."""
        inside = usable.copy()
        _drop_leaving(self.model, self.owners, np.append(label, -1).astype(np.int64), inside)
        return inside

    def _prune(self, usable: np.ndarray, safe: np.ndarray | bool) -> np.ndarray:
        """Drop each choice that may lead to a state with none left, unless that is `safe`. Returns the
        states left.
        """
        left = np.add.reduceat(usable, self.model.first[:-1], dtype=np.int64) + safe
        _prune(self.before, self.owners, usable, left, np.empty(len(left), np.int64))
        return left > 0


@Kernel
def _attractor(
    model: SparseModel,
    before: Predecessors,
    owners: np.ndarray,
    usable: np.ndarray,
    reached: np.ndarray,
    policy: np.ndarray,
    queue: np.ndarray,
    found: int,
) -> None:
    done = 0
    while done < found:
        target = queue[done]
        for k in range(before.offsets[target], before.offsets[target + 1]):
            state = owners[before.items[k]]
            if usable[before.items[k]] and not reached[state]:
                surest = 0.0  # take the likeliest step closer, to keep the expected time short
                for choice in range(model.first[state], model.first[state + 1]):
                    chance = model.look(state, choice, reached, 0.0).mean
                    if usable[choice] and chance > surest:
                        policy[state], surest = choice, chance
                reached[state], queue[found] = 1, state
                found += 1
        done += 1


@Kernel
def _drop_leaving(model: SparseModel, owners: np.ndarray, label: np.ndarray, usable: np.ndarray) -> None:
    for choice in range(len(usable)):
        for k in range(model.offsets[choice], model.offsets[choice + 1]):
            if label[model.next_state[k]] != label[owners[choice]]:
                usable[choice] = False
                break


@Kernel
def _prune(
    before: Predecessors, owners: np.ndarray, usable: np.ndarray, left: np.ndarray, dead: np.ndarray
) -> None:
    count = 0
    for state in range(len(left)):
        if left[state] == 0:
            dead[count] = state
            count += 1
    while count:
        count -= 1
        state = dead[count]
        for k in range(before.offsets[state], before.offsets[state + 1]):
            choice = before.items[k]
            if usable[choice]:
                usable[choice] = False
                left[owners[choice]] -= 1
                if left[owners[choice]] == 0:
                    dead[count] = owners[choice]
                    count += 1
