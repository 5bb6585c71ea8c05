"""The parities of a binary model as linear equations over GF(2).

An equation with a variable that no other has can be satisfied last, so such equations are removed
one after another (leaf removal). Gaussian elimination on rows of bits solves the remaining core.
"""

from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, Indices, Mask, Reals, extract_parities, tabulate_batch


class _Rows(NamedTuple):
    """The labels of ``variables[start[e] : start[e + 1]]`` should have the parity `is_odd[e]`."""

    start: Array
    variables: Array
    is_odd: Mask


class ParityEquations:
    """An equation for each parity and each unary cost of a binary model, for its cheaper side.

    Attributes
    ----------
    weights : ndarray, shape (m,)
        The cost of violating each equation.
    is_complete : bool
        Whether the model has no other costs.
    core, core_variables : ndarray
        The equations that leaf removal retains, and their variables.
    """

    weights: Reals

    def __init__(self, model: of.Model) -> None:
        n, parts = model.n_variables, _list_batches(model)
        parities = [part for part in parts if isinstance(part, of.Parities)]
        batches = [p.select(np.flatnonzero(p.costs[:, 0] != p.costs[:, 1])) for p in parities]
        sizes = np.concatenate([np.full(len(batch), batch.order) for batch in batches])
        even, odd = np.concatenate([batch.costs for batch in batches]).T
        self.weights, self.is_complete = abs(odd - even), len(parities) == len(parts)
        variables = np.concatenate([batch.scopes.ravel() for batch in batches]).astype(np.int64)
        self._rows = _Rows(np.cumulative_sum(sizes, include_initial=True), variables, odd < even)

        degrees, self._owners = np.bincount(variables, minlength=n), np.zeros(n, np.int64)
        np.bitwise_xor.at(self._owners, variables, np.repeat(np.arange(len(sizes)), sizes))
        leaves = np.empty(n, np.int64)
        self._leaves = leaves[: _remove_leaves(self._rows, degrees, self._owners, leaves)]
        self.core = np.delete(np.arange(len(sizes)), self._owners[self._leaves])
        self.core_variables = np.flatnonzero(degrees)
        self._core_rows = self._rows._replace(variables=(np.cumsum(degrees > 0) - 1)[variables])

    def solve(self, order: Array, start: Indices, run: of.Run) -> Indices:
        """Satisfy all but the core's equations, and those that are independent of earlier ones.

        `order` is a permutation of `core`. A variable that is not determined keeps its `start`.
        """
        labels, count = start.astype(np.uint32), len(self.core_variables)
        matrix, has_pivot = np.empty((count + 1, count // 64 + 1), np.uint64), np.zeros(count, bool)
        _eliminate(self._core_rows, order, matrix, has_pivot, run.create_token())
        _substitute_back(matrix, has_pivot, core_labels := labels[self.core_variables])
        labels[self.core_variables] = core_labels
        _assign_leaves(self._rows, self._leaves, self._owners, labels)
        return labels

    def find_violations(self, labels: Indices) -> Mask:
        """Return whether `labels` violate each equation."""
        start, variables, is_odd = self._rows
        return np.asarray(np.add.reduceat(labels[variables], start[:-1]) % 2 != is_odd)


def _list_batches(model: of.Model) -> list[of.Factors]:
    """Return the factors of `model`, as `Parities` where they are."""
    form = model.canonical
    parts: list[of.Factors] = [of.Parities(np.arange(model.n_variables)[:, None], form.unary)]
    for batch in form.interactions:
        has_shared_table = isinstance(batch, of.Potts | of.Pairwise)
        for part in tabulate_batch(batch, model.n_labels) if has_shared_table else [batch]:
            parts += extract_parities(part)
    return parts


@of.kernel
def _remove_leaves(rows: _Rows, degrees: Array, owners: Array, leaves: Array) -> int:
    """List the variables by which equations are removed, and return their count.

    `owners[v]` is the XOR of the indices of v's remaining equations, and for a leaf stays its own.
    """
    end = count = 0
    for v in range(len(degrees)):
        leaves[end] = v
        end += degrees[v] == 1
    # `leaves` is also the queue, which a variable enters at most once.
    for index in range(len(leaves)):
        if index == end:
            break
        leaf = leaves[index]
        if degrees[leaf] == 1:
            equation, leaves[count] = owners[leaf], leaf
            count += 1
            for slot in range(rows.start[equation], rows.start[equation + 1]):
                u = rows.variables[slot]
                degrees[u] -= 1
                owners[u] ^= equation * (u != leaf)
                if degrees[u] == 1:
                    leaves[end] = u
                    end += 1
    return count


@of.kernel
def _assign_leaves(rows: _Rows, leaves: Array, owners: Array, labels: Indices) -> None:
    for index in range(len(leaves) - 1, -1, -1):
        equation = owners[leaves[index]]
        error = np.int64(rows.is_odd[equation])
        for slot in range(rows.start[equation], rows.start[equation + 1]):
            error ^= labels[rows.variables[slot]]
        labels[leaves[index]] ^= error


@of.kernel
def _eliminate(
    rows: _Rows,
    order: Array,
    matrix: Array,
    has_pivot: Mask,
    token: of.CancellationToken,
) -> None:
    """Store in row v of `matrix` the equation whose first variable is v; bit n is its parity."""
    n, width, rank, one = len(has_pivot), matrix.shape[1], 0, np.uint64(1)
    (start, variables, is_odd), row = rows, matrix[n]
    for e in order:
        of.check_cancelled(token, width)
        for word in range(width):
            row[word] = 0
        for slot in range(start[e], start[e + 1]):
            row[variables[slot] >> 6] ^= one << np.uint64(variables[slot] & 63)
        row[n >> 6] ^= np.uint64(is_odd[e]) << np.uint64(n & 63)
        rank += _insert_last_row(matrix, has_pivot, token)
        if rank == n:
            return


@of.kernel
def _insert_last_row(matrix: Array, has_pivot: Mask, token: of.CancellationToken) -> bool:
    """Reduce the last row by the stored ones, and store it unless it depends on them."""
    n, width, row = len(has_pivot), matrix.shape[1], matrix[len(has_pivot)]
    for word in range(width):
        for v in range(64 * word, min(64 * word + 64, n) if row[word] else 0):
            if row[word] >> np.uint64(v & 63) & np.uint64(1):
                of.check_cancelled(token, width)
                pivot = matrix[v]
                if not has_pivot[v]:
                    for k in range(width):
                        pivot[k] = row[k]
                    has_pivot[v] = True
                    return True
                for index in range(np.uint64(word), np.uint64(width)):
                    row[index] ^= pivot[index]
    return False


@of.kernel
def _substitute_back(matrix: Array, has_pivot: Mask, labels: Array) -> None:
    """Solve the stored equations. A variable without a pivot keeps its label."""
    n, values = len(labels), matrix[len(labels)]
    for word in range(len(values)):
        values[word] = 0
    values[n >> 6] = np.uint64(1) << np.uint64(n & 63)
    for v in range(n - 1, -1, -1):
        if has_pivot[v]:
            bits = np.uint64(0)
            for k in range(np.uint64(v >> 6), np.uint64(len(values))):
                bits ^= matrix[v, k] & values[k]
            for level in range(6):
                bits ^= bits >> np.uint64(1 << level)
            labels[v] = bits & np.uint64(1)
        values[v >> 6] |= np.uint64(labels[v]) << np.uint64(v & 63)
