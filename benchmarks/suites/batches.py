"""Many small models: `solve_batch` against a loop over a peer or over `solve`."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

import oriframe as of

from ..instances import Graph, Grid
from ..measurement import time_best_of_three
from ..peers import bkgco, pymaxflow
from ..reporting import Row, print_table
from ..seeds import create_rng

#: A loop over a peer or over `solve` is timed on this many items.
_LOOP_ITEM_COUNT = 500


class Family(NamedTuple):
    """An instance whose own unary costs are 0, and the unary costs of each item."""

    instance: Grid | Graph
    unaries: np.ndarray


class _PaddedGrid(Grid):
    """A grid whose weights are padded already, so that a peer's loop does not repeat that."""

    def pad_weights(self) -> list[np.ndarray]:
        return self.weights


def make_grids(item_count, side, label_count, weight, *, is_linear=False, is_float=False) -> Family:
    """Grids with uniform unary costs below 100, and Potts or truncated linear edges."""
    rng, labels = create_rng(0), np.arange(label_count)
    unaries = rng.uniform(0, 100, (item_count, side, side, label_count))
    unaries = unaries if is_float else unaries.astype(np.int32)
    table = np.minimum(abs(labels[:, None] - labels), 2).astype(unaries.dtype)
    weights = [
        np.full(shape, weight, unaries.dtype) for shape in [(side - 1, side), (side, side - 1)]
    ]
    return Family(Grid(np.zeros_like(unaries[0]), table if is_linear else None, weights), unaries)


def make_graphs(item_count, variable_count, label_count, extra_edge_count) -> Family:
    """A Potts chain with further random edges."""
    rng, variables = create_rng(0), np.arange(variable_count)
    extra_edges = np.sort(rng.integers(0, variable_count, (extra_edge_count, 2)))
    edges = np.concatenate([np.column_stack([variables[:-1], variables[1:]]), extra_edges])
    edges = np.unique(edges[edges[:, 0] != edges[:, 1]], axis=0)
    unaries = rng.integers(0, 100, (item_count, variable_count, label_count), np.int32)
    weights = rng.integers(5, 40, len(edges), np.int32)
    return Family(Graph(np.zeros_like(unaries[0]), None, edges, weights), unaries)


def make_network(variable_count: int) -> of.Model:
    """A Bayesian network in which each variable has up to 3 of the 6 previous ones as parents."""
    rng = create_rng(0)
    n_labels, factors = rng.integers(2, 5, variable_count), []
    for v in range(variable_count):
        scope = [*rng.permutation(np.arange(max(v - 6, 0), v))[: rng.integers(1, 4)], v]
        probabilities = rng.dirichlet(np.ones(n_labels[v]), n_labels[scope[:-1]])
        factors.append(of.Table([scope], -np.log(probabilities)))
    return of.Model(n_labels, factors)


def _iter_families() -> Iterator[tuple[str, Family, Callable]]:
    expand, cut = bkgco.solve_instance, pymaxflow.solve_instance
    yield "10x10, 5 labels, Potts 20", make_grids(10_000, 10, 5, 20), expand
    yield "the same, float costs", make_grids(10_000, 10, 5, 20, is_float=True), expand
    yield "10x10, 5 labels, Potts 5", make_grids(2000, 10, 5, 5), expand
    yield "10x10, 5 labels, Potts 40", make_grids(2000, 10, 5, 40), expand
    yield "10x10, 5 labels, Potts 100", make_grids(2000, 10, 5, 100), expand
    yield "10x10, 5 labels, truncated linear", make_grids(2000, 10, 5, 15, is_linear=True), expand
    yield "30x30, 5 labels, Potts 20", make_grids(200, 30, 5, 20), expand
    yield "chains of 50, 10 labels", make_graphs(2000, 50, 10, 0), expand
    yield "graphs of 60, degree 6, 4 labels", make_graphs(2000, 60, 4, 120), expand
    yield "10x10, binary, against PyMaxflow", make_grids(10_000, 10, 2, 20), cut


def _solve_family(family: Family, pipeline: str) -> list[of.Result]:
    return of.solve_batch(family.instance.build_model(), family.unaries, pipeline, threads=1)


def _solve_each(peer: Callable, instance: Grid | Graph, unaries: np.ndarray) -> list[np.ndarray]:
    if instance.pairwise is None:
        instance = instance._replace(pairwise=1 - np.eye(unaries.shape[-1], dtype=unaries.dtype))
    if isinstance(instance, Grid):
        instance = _PaddedGrid(instance.unary, instance.pairwise, instance.pad_weights())
    return [peer(type(instance)(unary, *instance[1:])) for unary in unaries]


def _measure_families() -> Iterator[Row]:
    for name, family, peer in _iter_families():
        sample = family.unaries[:_LOOP_ITEM_COUNT]
        peer_seconds, peer_labels = time_best_of_three(_solve_each, peer, family.instance, sample)
        peer_seconds /= len(sample)
        models = (family.instance._replace(unary=unary).build_model() for unary in sample)
        peer_energy = sum(map(of.Model.energy, models, peer_labels, strict=True))
        row = [name, 1e3 * peer_seconds]
        for pipeline in "auto", "rrr":
            seconds, results = time_best_of_three(_solve_family, family, pipeline)
            energy = sum(result.energy for result in results[: len(sample)])
            proved = np.mean([result.status == "optimal" for result in results])
            row += [peer_seconds * len(results) / seconds, f"{energy / peer_energy - 1:+.2%}"]
            row += [f"{proved:.0%}"]
        yield row


def _measure_evidence() -> Iterator[Row]:
    rng = create_rng(0)
    for variable_count in 40, 400:
        model = make_network(variable_count)
        rows = [
            {v: int(rng.integers(2)) for v in rng.permutation(variable_count)[:10].tolist()}
            for _ in range(2000)
        ]
        sample = rows[: _LOOP_ITEM_COUNT // 10]
        loop_seconds, _ = time_best_of_three(
            lambda m, rows: [of.solve(of.observe(m, row), threads=1) for row in rows], model, sample
        )
        seconds, _ = time_best_of_three(
            lambda m, rows: of.solve_batch(m, of.observe_rows(m, rows), threads=1), model, rows
        )
        yield variable_count, 1e3 * loop_seconds / len(sample), 1e3 * seconds / len(rows)


def run_suite() -> None:
    figures = [f"`{p}` {name}" for p in ("auto", "rrr") for name in ("ratio", "energy", "proved")]
    print_table("Batches", ["items", "peer ms per item", *figures], _measure_families())
    columns = ["variables", "`solve` ms per row", "`solve_batch` ms per row"]
    print_table("Rows of evidence for a Bayesian network", columns, _measure_evidence())
