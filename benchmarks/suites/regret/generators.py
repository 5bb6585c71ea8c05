"""Generators of the families on which `auto` was tuned. Each takes one size."""

import itertools

import numpy as np
from scipy import ndimage, spatial
from skimage import data

import oriframe as of

from ...datasets import read_image
from ...pairwise_instances import make_segmentation
from ...polynomials import make_coefficient_model, make_patch_scopes
from ...qubo_instances import make_beasley, make_max_cut, make_random_edges
from ...seeds import create_rng


def compute_distances(label_count: int) -> np.ndarray:
    labels = np.arange(label_count)
    return np.abs(labels[:, None] - labels)


def list_grid_edges(*shape: int) -> np.ndarray:
    return of.Model.grid(np.zeros((*shape, 2))).factors[1].scopes


def list_pairs(count: int) -> np.ndarray:
    return np.column_stack(np.triu_indices(count, 1))


def list_nearest_pairs(points: np.ndarray, count: int) -> np.ndarray:
    neighbours = spatial.KDTree(points).query(points, range(2, count + 2))[1]
    pairs = np.column_stack([np.arange(len(points)).repeat(count), neighbours.ravel()])
    return np.unique(np.sort(pairs), axis=0)


def forbid_equal_labels(edges: np.ndarray, label_count: int) -> of.Factors:
    return of.Pairwise(edges, np.where(np.eye(label_count), np.inf, 0))


def make_surface_detection(side: int, height: int = 60) -> of.Model:
    """One height per column of a noisy volume, with a slope of at most 2."""
    rng = create_rng(0)
    surface = ndimage.gaussian_filter(rng.normal(size=(side, side)), side / 8)
    surface = height * (0.2 + 0.6 * (surface - surface.min()) / np.ptp(surface))
    response = np.exp(-((np.arange(height) - surface[..., None]) ** 2) / 8)
    unary = (100 - 30 * response + rng.normal(0, 25, response.shape)).astype(np.int32)
    return of.Model.grid(unary, np.where(compute_distances(height) > 2, np.inf, 0))


def make_convex_denoising(side: int, label_count: int = 64) -> of.Model:
    """Quadratic data and smoothness terms, as in Middlebury's house."""
    image = data.camera()[200 : 200 + side, 200 : 200 + side] * (label_count / 256)
    noisy = (image + create_rng(0).normal(0, 5, image.shape)).round()
    unary = (np.arange(label_count) - noisy[..., None]) ** 2
    return of.Model.grid(unary, compute_distances(label_count) ** 2, 5)


def make_optical_flow(step: int, radius: int = 7) -> of.Model:
    """A displacement vector per pixel, with a truncated L1 distance between neighbours."""
    first, second = (read_image(f"video/{k:05}.jpg")[::step, ::step] for k in (0, 3))
    vectors = np.array(list(itertools.product(range(-radius, radius + 1), repeat=2)))
    differences = (np.abs(first - np.roll(second, vector, (0, 1))).sum(-1) for vector in vectors)
    unary = np.stack([difference.clip(max=60) for difference in differences], axis=-1)
    return of.Model.grid(unary, np.abs(vectors[:, None] - vectors).sum(-1).clip(max=4), 8)


def make_dense_qubo(n: int) -> of.Model:
    return make_beasley(n, 0.1, create_rng(0)).build_model()


def make_unit_max_cut(n: int) -> of.Model:
    rng = create_rng(0)
    return make_max_cut(make_random_edges(n, 20 / n, rng), "1", rng).build_model()


def make_small_components(count: int) -> of.Model:
    """Separate 4-cliques with 3 labels and signed Potts weights."""
    rng = create_rng(0)
    edges = (4 * np.arange(count)[:, None, None] + list_pairs(4)).reshape(-1, 2)
    unary = of.Unary(rng.normal(size=(4 * count, 3)))
    return of.Model([3] * (4 * count), [unary, of.Potts(edges, rng.normal(size=len(edges)))])


def make_hubs(leaf_count: int) -> of.Model:
    """Two variables that are joined to all the others, with a table per edge."""
    edges = np.column_stack([np.repeat([0, 1], leaf_count), np.tile(np.arange(leaf_count) + 2, 2)])
    tables = create_rng(0).normal(size=(len(edges), 4, 4))
    return of.Model([4] * (leaf_count + 2), [of.Table(edges, tables)])


def make_large_domain_ring(n: int) -> of.Model:
    """A ring of binary variables, one of which has `n` labels instead."""
    rng, chain = create_rng(0), np.arange(1, n - 1)[:, None] + [0, 1]
    binary = of.Table(chain, rng.normal(size=(len(chain), 2, 2)))
    return of.Model(
        [n] + [2] * (n - 1), [binary, of.Table([[0, 1], [0, n - 1]], rng.normal(size=(2, n, 2)))]
    )


def make_grid_colouring(side: int) -> of.Model:
    unary = create_rng(0).random((side, side, 3))
    return of.Model.grid(unary, np.where(np.eye(3), np.inf, 0))


def make_planted_sat(n: int) -> of.Model:
    """3.5 clauses per variable, as hard tables that a hidden assignment satisfies."""
    rng = create_rng(0)
    scopes = rng.integers(n, size=(int(3.5 * n), 3))
    satisfying = rng.integers(2, size=n)[scopes] @ [4, 2, 1]
    tables = np.where(
        np.arange(8) == (satisfying ^ rng.integers(1, 8, len(scopes)))[:, None], np.inf, 0
    )
    return of.Model([2] * n, [of.Table(scopes, tables.reshape(-1, 2, 2, 2))])


def make_long_clause(length: int) -> of.Model:
    """One clause as a table, where each true literal costs 1."""
    table = np.zeros((1, *[2] * length), np.float32)
    table.flat[0] = 5
    unary = of.Unary(np.tile([0, 1], (length, 1)))
    return of.Model([2] * length, [unary, of.Table([range(length)], table)])


def make_multicut(side: int) -> of.Model:
    """Signed Potts weights on a grid, with a label per node."""
    edges = list_grid_edges(side, side)
    return of.Model([side**2] * side**2, [of.Potts(edges, create_rng(0).normal(size=len(edges)))])


def make_sudoku(index: int) -> of.Model:
    """Puzzles with 30, 21 and 17 clues, as pairwise not-equal constraints."""
    puzzle = (
        "530070000600195000098000060800060003400803001700020006060000280000419005000080079",
        "800000000003600000070090200050007000000045700000100030001000068008500010090000400",
        "000000010400000000020000000000050407008000300001090000300400200050100000000806000",
    )[index]
    clues = np.array(list(puzzle), int)[:, None]
    unary = of.Unary(np.where((clues == 0) | (clues == np.arange(1, 10)), 0, np.inf))
    rows, columns = np.divmod(pairs := list_pairs(81), 9)
    groups = np.array([rows, columns, rows // 3 * 3 + columns // 3])
    edges = pairs[(groups[..., 0] == groups[..., 1]).any(axis=0)]
    return of.Model([9] * 81, [unary, forbid_equal_labels(edges, 9)])


def make_pairwise_assignment(n: int) -> of.Model:
    unary = of.Unary(create_rng(0).random((n, n)))
    return of.Model([n] * n, [unary, forbid_equal_labels(list_pairs(n), n)])


def make_colour_segmentation(step: int) -> of.Model:
    return make_segmentation(data.coffee()[::step, ::step], 8).build_model()


def make_spin_glass(side: int) -> of.Model:
    """A cubic lattice with Gaussian couplings and no field."""
    edges = list_grid_edges(side, side, side)
    return of.Model([2] * side**3, [of.Potts(edges, create_rng(0).normal(size=len(edges)))])


def make_random_table_grid(side: int) -> of.Model:
    edges = list_grid_edges(side, side)
    return of.Model([5] * side**2, [of.Table(edges, create_rng(0).normal(size=(len(edges), 5, 5)))])


def make_second_order_chain(n: int) -> of.Model:
    """A second-order hidden Markov model with 6 states."""
    rng, scopes = create_rng(0), np.arange(n - 2)[:, None] + np.arange(3)
    transitions = of.Table(scopes, rng.exponential(size=(6, 6, 6)))
    return of.Model([6] * n, [of.Unary(rng.exponential(size=(n, 6))), transitions])


def make_inpainting(side: int) -> of.Model:
    """Truncated quadratic smoothness on 32 grey levels, with no data in a band of rows."""
    image = data.camera()[100 : 100 + side, 150 : 150 + side] / 8
    unary = (np.arange(32) - image[..., None] - create_rng(0).normal(0, 2, (side, side, 1))) ** 2
    unary[side // 3 : side // 2] = 0
    return of.Model.grid(unary.round(), np.minimum(compute_distances(32) ** 2, 30), 4)


def make_independent_set(n: int) -> of.Model:
    """Maximum-weight independent set in a random graph of mean degree 6."""
    rng = create_rng(0)
    edges = rng.integers(n, size=(3 * n, 2))
    rewards = of.Unary(np.outer(rng.integers(1, 100, n), [0, -1]))
    conflicts = of.Pairwise(edges[edges[:, 0] != edges[:, 1]], [[0, 0], [0, np.inf]])
    return of.Model([2] * n, [rewards, conflicts])


def make_frequency_assignment(n: int) -> of.Model:
    """Nearby transmitters pay if their channels, of 12, are less than 3 apart."""
    rng = create_rng(0)
    edges = list_nearest_pairs(rng.random((n, 2)), 8)
    interference = np.maximum(3 - compute_distances(12), 0)
    return of.Model([12] * n, [of.Pairwise(edges, interference, rng.integers(1, 10, len(edges)))])


def make_weighted_max_sat(n: int) -> of.Model:
    """Six random clauses of three literals per variable."""
    rng = create_rng(0)
    scopes = rng.integers(n, size=(6 * n, 3))
    is_violated = np.arange(8) == rng.integers(8, size=(len(scopes), 1))
    tables = is_violated * rng.integers(1, 10, (len(scopes), 1))
    return of.Model([2] * n, [of.Table(scopes, tables.reshape(-1, 2, 2, 2))])


def make_parity_decoding(n: int) -> of.Model:
    """A (3, 6) LDPC code, and the zero word after a Gaussian channel."""
    rng = create_rng(0)
    checks = rng.permutation(np.arange(n).repeat(3)).reshape(-1, 6)
    parity = np.indices([2] * 6).sum(axis=0) % 2
    unary = np.column_stack([np.zeros(n), 1 + rng.normal(0, 0.7, n)])
    return of.Model([2] * n, [of.Unary(unary), of.Table(checks, np.where(parity, np.inf, 0))])


def make_dense_crf(n: int) -> of.Model:
    """Potts weights to the 40 nearest points of a cloud, with 6 classes."""
    rng = create_rng(0)
    points = rng.random((n, 3))
    classes = spatial.KDTree(rng.random((6, 3))).query(points)[1]
    unary = rng.exponential(size=(n, 6)) + 0.5 * (np.arange(6) != classes[:, None])
    edges = list_nearest_pairs(points, 40)
    return of.Model([6] * n, [of.Unary(unary), of.Potts(edges, rng.uniform(0, 0.06, len(edges)))])


def make_side_chains(n: int) -> of.Model:
    """Up to 20 rotamers per residue, with heavy-tailed clash energies between near residues."""
    rng = create_rng(0)
    edges, n_labels = list_nearest_pairs(rng.random((n, 3)), 6), rng.choice([3, 9, 20], n)
    unary = np.where(np.arange(20) < n_labels[:, None], rng.exponential(2, (n, 20)), np.inf)
    shapes, factors = n_labels[edges], [of.Unary(unary)]
    for shape in np.unique(shapes, axis=0):
        scopes = edges[(shapes == shape).all(axis=1)]
        factors.append(of.Table(scopes, rng.lognormal(-1, 1.5, (len(scopes), *shape))))
    return of.Model(n_labels, factors)


def make_graph_matching(n: int) -> of.Model:
    """Match points to a noisy copy so that the distances between neighbours are kept."""
    rng = create_rng(0)
    points = rng.random((n, 2))
    targets = points + rng.normal(0, 0.3 / n**0.5, points.shape)
    edges, distances = list_nearest_pairs(points, 5), spatial.distance_matrix(targets, targets)
    lengths = np.linalg.norm(points[edges[:, 0]] - points[edges[:, 1]], axis=1)
    tables = np.minimum(np.abs(distances - lengths[:, None, None]) * n**0.5, 1) + 2 * np.eye(n)
    return of.Model([n] * n, [of.Unary(rng.random((n, n))), of.Table(edges, tables)])


def make_pattern_prior(side: int) -> of.Model:
    """Binary denoising with a random polynomial on each 2x2 patch."""
    return make_coefficient_model(make_patch_scopes(side), create_rng(0), unary_scale=3)


def make_ladder(length: int) -> of.Model:
    """A strip of width 4 with a random table per edge, and shuffled variables."""
    rng = create_rng(0)
    edges = rng.permutation(4 * length)[list_grid_edges(length, 4)]
    return of.Model([4] * (4 * length), [of.Table(edges, rng.normal(size=(len(edges), 4, 4)))])


def make_community_detection(n: int) -> of.Model:
    """Eight planted groups, from noisy signed edges."""
    rng = create_rng(0)
    groups, edges = rng.integers(8, size=n), make_random_edges(n, 30 / n, rng)
    signs = np.where(groups[edges[:, 0]] == groups[edges[:, 1]], 1, -0.3)
    return of.Model([8] * n, [of.Potts(edges, signs + rng.normal(0, 0.5, len(edges)))])


def make_volume_labelling(side: int) -> of.Model:
    """Four nested tissues in a noisy volume, of which only adjacent ones may touch."""
    rng = create_rng(0)
    field = ndimage.gaussian_filter(rng.normal(size=(side,) * 3), side / 8)
    tissues = np.digitize(field, np.quantile(field, [0.25, 0.5, 0.75]))
    unary = np.minimum(
        (np.arange(4) - (tissues + rng.normal(0, 0.8, field.shape))[..., None]) ** 2, 2
    )
    return of.Model.grid(unary, np.array([0, 0.4, 3, 3])[compute_distances(4)])


def make_complete_tables(n: int) -> of.Model:
    """A complete graph with 10 labels and a random table per edge."""
    edges = list_pairs(n)
    return of.Model([10] * n, [of.Table(edges, create_rng(0).random((len(edges), 10, 10)))])


def make_scale_free_ising(n: int) -> of.Model:
    """Signed couplings on a graph with hubs and many leaves."""
    rng = create_rng(0)
    children = np.concatenate([np.arange(1, n), rng.integers(1, n, n // 2)])
    edges = np.column_stack([children, (children * rng.random(len(children)) ** 3).astype(int)])
    fields = of.Unary(rng.normal(0, 0.2, (n, 2)))
    return of.Model([2] * n, [fields, of.Potts(edges, rng.normal(size=len(edges)))])
