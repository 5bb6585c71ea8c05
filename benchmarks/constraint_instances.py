"""Constraint satisfaction problems, written as plain tables."""

import numpy as np

import oriframe as of

from .seeds import create_rng

#: The rows of a sudoku with the least possible number of clues; 0 is an empty cell.
SUDOKU_17 = (
    "000000010 400000000 020000000 000050407 008000300 001090000 300400200 050100000 000806000"
)
#: The truth tables of AND, OR, XOR, NAND and NOR.
_GATES = np.array([[0, 0, 0, 1], [0, 1, 1, 1], [0, 1, 1, 0], [1, 1, 1, 0], [1, 0, 0, 0]])
#: A gate reads two of this many preceding signals.
_CIRCUIT_WINDOW = 300


def _build_not_equal_tables(edges: np.ndarray, label_count: int) -> of.Table:
    return of.Table(edges, np.tile(np.diag(np.full(label_count, np.inf)), (len(edges), 1, 1)))


def make_sudoku(rows: str = SUDOKU_17) -> of.Model:
    clues = np.array(list(rows.replace(" ", "")), int)[:, None]
    unary = np.where((clues == 0) | (clues == np.arange(1, 10)), 0, np.inf)
    row, column = np.divmod(np.arange(81), 9)
    units = np.array([row, column, row // 3 * 3 + column // 3])
    edges = np.argwhere(np.triu((units[:, :, None] == units[:, None]).any(axis=0), 1))
    return of.Model(np.full(81, 9), [of.Unary(unary), _build_not_equal_tables(edges, 9)])


def make_queens(size: int) -> of.Model:
    edges = np.column_stack(np.triu_indices(size, 1))
    distances = abs(np.arange(size)[:, None] - np.arange(size))
    is_attacked = (distances == 0) | (distances == np.diff(edges)[:, None])
    return of.Model(np.full(size, size), [of.Table(edges, np.where(is_attacked, np.inf, 0))])


def make_assignment(size: int, seed: int = 0) -> of.Model:
    unary = of.Unary(create_rng(seed).random((size, size)))
    edges = np.column_stack(np.triu_indices(size, 1))
    return of.Model(np.full(size, size), [unary, _build_not_equal_tables(edges, size)])


def make_circuit(input_count: int, gate_count: int, output_count: int, seed: int = 0) -> of.Model:
    """Find inputs of a random circuit that give the same last signals as hidden inputs do."""
    rng = create_rng(seed)
    signals, scopes = rng.integers(2, size=input_count).tolist(), []
    gates = rng.choice(_GATES, gate_count).reshape(-1, 2, 2)
    for gate in gates:
        a, b = len(signals) - 1 - rng.choice(min(len(signals), _CIRCUIT_WINDOW), 2, replace=False)
        scopes.append([a, b, len(signals)])
        signals.append(gate[signals[a], signals[b]])
    outputs = np.arange(len(signals) - output_count, len(signals))
    unary = np.where(np.array(signals)[outputs, None] == np.arange(2), 0, np.inf)
    tables = np.where(gates[..., None] == np.arange(2), 0, np.inf)
    return of.Model(np.full(len(signals), 2), [of.Unary(unary, outputs), of.Table(scopes, tables)])
