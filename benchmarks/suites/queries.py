"""Min-marginals against PyMaxflow's dynamic cuts, and the time of the k best labellings."""

import numpy as np
import skimage

import oriframe as of

from ..instances import Graph, Grid
from ..measurement import time_best_of_three, time_call
from ..pairwise_instances import make_scribble_segmentation, make_segmentation, make_volume
from ..peers import pymaxflow
from ..reporting import Row, print_table
from ..seeds import create_rng


def _to_graph(grid: Grid, connectivity: int = 4) -> Graph:
    """Return an image's edge list. A diagonal weighs 0.7 times the lesser of two adjacent edges."""
    edges, weights = grid.build_model().factors[1].scopes, grid.flatten_weights()
    if connectivity == 8:
        index = np.arange(grid.unary.size // 2).reshape(grid.unary.shape[:2])
        ends = [index[:-1, :-1], index[1:, 1:]], [index[:-1, 1:], index[1:, :-1]]
        edges = np.concatenate([edges, *(np.stack(pair, -1).reshape(-1, 2) for pair in ends)])
        diagonal = 0.7 * np.minimum(grid.weights[0][:, :-1], grid.weights[1][:-1]).ravel()
        weights = np.concatenate([weights, diagonal, diagonal]).astype(weights.dtype)
    return Graph(grid.unary.reshape(-1, 2), None, edges.astype(np.int64), weights)


def _compute_min_marginals(graph: Graph, threads: int) -> np.ndarray:
    return of.compute_min_marginals(graph.build_model(), threads=threads)


def _compare_with_peer(name: str, grid: Grid, connectivity: int) -> Row:
    graph = _to_graph(grid, connectivity)
    seconds, energies = time_best_of_three(_compute_min_marginals, graph, 1)
    parallel_seconds, _ = time_call(_compute_min_marginals, graph, 2)
    peer_seconds, expected = time_call(pymaxflow.compute_min_marginals, graph)
    timings = seconds, parallel_seconds, peer_seconds, peer_seconds / seconds
    return name, connectivity, *timings, f"{abs(energies - expected).max():.1g}"


def _make_hidden_markov_model(step_count: int, state_count: int) -> of.Model:
    rng = create_rng(0)
    transitions = -np.log(rng.dirichlet(np.ones(state_count), state_count))
    return of.Model.grid(rng.exponential(2, (step_count, state_count)), transitions)


def _make_bayesian_network(variable_count: int) -> of.Model:
    """Return a network of ternary variables, each with two parents among the previous eight."""
    rng = create_rng(0)
    children = np.arange(8, variable_count)[:, None]
    parents = children - 1 - rng.random((len(children), 8)).argsort()[:, :2]
    tables = -np.log(rng.dirichlet(np.ones(3), (len(children), 3, 3)))
    return of.Model([3] * variable_count, of.Table(np.hstack([parents, children]), tables))


def _time_k_best(name: str, model: of.Model, k: int) -> Row:
    seconds, results = time_best_of_three(of.solve_k_best, model, k, threads=1)
    solve_seconds, _ = time_best_of_three(of.solve, model, threads=1)
    return name, k, seconds, solve_seconds, results.proved_count


def run_suite() -> None:
    noisy = make_volume(512, dimension_count=2)
    smooth = make_volume(512, seed=1, mean_weight=300, dimension_count=2)
    images = [
        ("512^2, noisy", noisy, 4),
        ("512^2, noisy", noisy, 8),
        ("512^2, noisy, float costs", noisy.to_float_costs(), 4),
        ("512^2, 12x the weights", smooth, 4),
        ("512^2, 12x the weights", smooth, 8),
        ("256^2, two scribbles", make_scribble_segmentation(256), 4),
        ("128^2, two scribbles", make_scribble_segmentation(128), 8),
    ]
    columns = [
        "image",
        "neighbours",
        "s",
        "2 threads",
        "pymaxflow s",
        "ratio",
        "largest difference",
    ]
    print_table("Binary min-marginals", columns, (_compare_with_peer(*case) for case in images))
    photo = skimage.data.astronaut()[:128, :128]
    cases = [
        ("HMM, 10,000 steps, 20 states", _make_hidden_markov_model(10_000, 20), 1000),
        ("Bayesian network, 500 variables", _make_bayesian_network(500), 1000),
        ("512^2, noisy", noisy.build_model(), 100),
        ("128^2 photo, 6 labels", make_segmentation(photo, 6).to_float_costs().build_model(), 20),
    ]
    columns = ["model", "k", "s", "one solve s", "proved"]
    print_table("The k best labellings", columns, (_time_k_best(*case) for case in cases))
