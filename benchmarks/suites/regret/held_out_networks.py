"""Generators of the held-out families from planning and inference. Each takes one size."""

import numpy as np
from scipy import spatial

import oriframe as of

from ...seeds import create_rng
from .generators import compute_distances, list_nearest_pairs, list_pairs


def make_map_labelling(n: int) -> of.Model:
    """A text box at one of four corners of each point, or none, and no two boxes may overlap."""
    rng = create_rng(0)
    points = rng.random((n, 2)) * (2 * n) ** 0.5  # a box is a unit square
    edges = spatial.KDTree(points).query_pairs(2, p=np.inf, output_type="ndarray")
    boxes = points[:, None] + [[0, 0], [0, 1], [1, 0], [1, 1]]
    overlaps = np.abs(boxes[edges[:, 0], :, None] - boxes[edges[:, 1], None]).max(axis=3) < 1
    tables = np.pad(np.where(overlaps, np.inf, 0), [(0, 0), (0, 1), (0, 1)])
    unary = np.column_stack([np.tile(np.arange(4), (n, 1)), rng.integers(10, 50, n)])
    return of.Model([5] * n, [of.Unary(unary), of.Table(edges, tables)])


def make_exam_timetable(n: int, period_count: int = 18) -> of.Model:
    """No student has two exams at once, and each pays for exams in nearby periods."""
    rng = create_rng(0)
    exams = (rng.integers(n, size=(4 * n, 1)) + rng.normal(0, 9, (4 * n, 4)).astype(int)) % n
    pairs = np.sort(exams[:, list_pairs(4)].reshape(-1, 2))
    edges, counts = np.unique(pairs[pairs[:, 0] < pairs[:, 1]], axis=0, return_counts=True)
    costs = np.array([np.inf, 16, 8, 4, 2, 1, 0])[compute_distances(period_count).clip(max=6)]
    return of.Model([period_count] * n, [of.Pairwise(edges, costs, counts)])


def make_facility_layout(n: int) -> of.Model:
    """Quadratic assignment: flows between departments times the distances between their sites."""
    rng, pairs = create_rng(0), list_pairs(n)
    sites = np.column_stack(np.divmod(np.arange(n), int(n**0.5)))
    distances = np.abs(sites[:, None] - sites).sum(axis=2)
    pairs = pairs[rng.random(len(pairs)) < 0.6]
    transport = of.Pairwise(pairs, distances, rng.integers(1, 10, len(pairs)))
    return of.Model([n] * n, [transport, of.AllDifferent([range(n)])])


def make_set_cover(n: int) -> of.Model:
    """The cheapest sensor sites such that each target has one among its six nearest."""
    rng = create_rng(0)
    scopes = spatial.KDTree(rng.random((n, 2))).query(rng.random((2 * n, 2)), 6)[1]
    prices = of.Unary(np.outer(rng.integers(10, 30, n), [0, 1]))
    return of.Model([2] * n, [prices, of.Linear(scopes, np.ones(scopes.shape), lower=1)])


def make_graph_bisection(n: int) -> of.Model:
    """The least cut of a geometric graph into two parts whose sizes are within 2% of a half."""
    edges = list_nearest_pairs(create_rng(0).random((n, 2)), 6)
    balance = of.Linear([range(n)], np.ones((1, n)), 0.49 * n, 0.51 * n)
    return of.Model([2] * n, [of.Potts(edges, 1), balance])


def make_asset_selection(n: int) -> of.Model:
    """Risk minus return under a five-factor model, with a quadratic penalty on the asset count."""
    rng, pairs = create_rng(0), list_pairs(n)
    loadings, count = rng.normal(0.2, 0.4, (n, 5)), n // 5
    matrix = loadings @ loadings.T / count + 1
    linear = matrix.diagonal() - 2 * count - rng.normal(1, 0.5, n)
    constant, unary = of.Table([[]], count**2), of.Unary(np.outer(linear, [0, 1]))
    return of.Model([2] * n, [constant, unary, of.Monomials(pairs, 2 * matrix[*pairs.T])])


def make_diagnosis(n: int) -> of.Model:
    """The likeliest faults behind alarms, each a noisy OR of five of them."""
    rng = create_rng(0)
    scopes = rng.permuted(np.tile(np.arange(n), (10, 1)), axis=1).reshape(-1, 5)
    survivals = rng.uniform(0.1, 0.7, scopes.shape)
    states = np.indices([2] * 5).reshape(5, -1)
    silence = 0.98 * np.exp(np.log(survivals) @ states)
    true_rows = (rng.random(n) < 0.1)[scopes] @ 2 ** np.arange(4, -1, -1)
    is_silent = rng.random(len(scopes)) < silence[np.arange(len(scopes)), true_rows]
    costs = -np.log(np.where(is_silent[:, None], silence, 1 - silence)).reshape(-1, *[2] * 5)
    return of.Model([2] * n, [of.Unary(np.tile([0, 2.2], (n, 1))), of.Table(scopes, costs)])


def make_factorial_hmm(length: int, chain_count: int = 6) -> of.Model:
    """The three power levels of each appliance over time, from their noisy sum."""
    rng, pairs = create_rng(0), list_pairs(chain_count)
    powers = np.sort(rng.uniform(0, 5, (chain_count, 3))) * [0, 1, 1]
    states = np.cumsum(rng.random((length, chain_count)) < 0.05, axis=0) % 3
    totals = powers[np.arange(chain_count), states].sum(axis=1) + rng.normal(0, 0.5, length)
    variables = np.arange(states.size).reshape(states.shape)
    unary = (powers**2 - 2 * totals[:, None, None] * powers).reshape(-1, 3)
    switches = of.Potts(np.stack([variables[:-1], variables[1:]], -1).reshape(-1, 2), 2)
    products = [of.Pairwise(variables[:, p], 2 * np.outer(*powers[p])) for p in pairs]
    constant = of.Table([[]], totals @ totals)
    return of.Model([3] * states.size, [constant, of.Unary(unary), switches, *products])


def make_skip_chain(n: int) -> of.Model:
    """Nine tags in a text, with learned transitions, and links between repeats of a word."""
    rng = create_rng(0)
    words = rng.zipf(1.2, n)
    order = np.argsort(words, kind="stable")
    repeats = np.column_stack([order[:-1], order[1:]])[np.diff(words[order]) == 0]
    chain = of.Pairwise(np.arange(n - 1)[:, None] + [0, 1], rng.exponential(size=(9, 9)))
    return of.Model([9] * n, [of.Unary(rng.gamma(2, size=(n, 9))), chain, of.Potts(repeats, 0.8)])


def make_haplotype_assembly(n: int) -> of.Model:
    """The phase of each variant, from reads of two nearby ones of which 15% are wrong."""
    rng = create_rng(0)
    edges = rng.integers(n, size=(4 * n, 1)) + [0, 1] * rng.geometric(0.06, (4 * n, 1))
    edges = edges[edges[:, 1] < n]
    is_opposite = (rng.integers(2, size=n)[edges].sum(axis=1) + (rng.random(len(edges)) < 0.15)) % 2
    tables = (np.eye(2) == is_opposite[:, None, None]) * rng.integers(10, 40, (len(edges), 1, 1))
    return of.Model([2] * n, [of.Table(edges, tables)])


def make_tracking(frame_count: int, target_count: int = 10) -> of.Model:
    """Each target takes its own one of the detections in each frame, and moves little."""
    rng, label_count = create_rng(0), target_count + 4
    paths = np.cumsum(rng.normal(0, 0.15, (frame_count, label_count, 2)), axis=0)
    detections = paths + rng.random((label_count, 2))
    steps = ((detections[:-1, :, None] - detections[1:, None]) ** 2).sum(axis=3)
    variables = np.arange(frame_count * target_count).reshape(frame_count, -1)
    links = np.stack([variables[:-1], variables[1:]], axis=2).reshape(-1, 2)
    motion = of.Table(links, 10 * steps.repeat(target_count, axis=0))
    appearance = rng.exponential(size=(frame_count, target_count, label_count))
    appearance += 0.5 * (1 - np.eye(target_count, label_count))
    rivals = variables[:, list_pairs(target_count)].reshape(-1, 2)
    exclusion = of.Pairwise(rivals, np.where(np.eye(label_count), np.inf, 0))
    unary = of.Unary(appearance.reshape(-1, label_count))
    return of.Model([label_count] * variables.size, [unary, motion, exclusion])


def make_nurse_roster(nurse_count: int, day_count: int = 28) -> of.Model:
    """Who works on which day, under demand, contracts, a limit on runs, and preferences."""
    rng, shifts = create_rng(0), np.arange(nurse_count * day_count).reshape(nurse_count, -1)
    windows = np.lib.stride_tricks.sliding_window_view(shifts, 6, axis=1).reshape(-1, 6)
    demand = (nurse_count * rng.uniform(0.55, 0.75, day_count)).round()
    factors = [
        of.Unary(np.outer(rng.integers(10, size=shifts.size), [0, 1])),
        of.Linear(shifts.T, np.ones(shifts.T.shape), lower=demand),
        of.Linear(shifts, np.ones(shifts.shape), 17, 20),
        of.Linear(windows, np.ones(windows.shape), upper=5),
        of.Potts(np.stack([shifts[:, :-1], shifts[:, 1:]], axis=2).reshape(-1, 2), 3),
    ]
    return of.Model([2] * shifts.size, factors)
