"""Binary problems with long augmenting paths or large neighbourhoods."""

import numpy as np
import scipy.ndimage

from .convex_instances import make_surface_detection
from .instances import Graph, Grid, list_directions
from .seeds import create_rng

#: The cost of giving a seed the other label.
SEED_COST = 10**4


def compute_contrast_weights(
    image: np.ndarray, connectivity: int, scale: float = 100
) -> list[np.ndarray]:
    """Return the weights of Boykov and Jolly for `image`, whose last axis holds the channels."""
    steps = list_directions(image.ndim - 1, connectivity)
    ends = {-1: slice(1, None), 0: slice(None), 1: slice(-1)}
    squares = [
        np.square(image[*(ends[d] for d in step)] - image[*(ends[-d] for d in step)]).sum(axis=-1)
        for step in steps
    ]
    mean = np.mean([square.mean() for square in squares])
    return [
        (1 + scale * np.exp(-square / (2 * mean)) / np.linalg.norm(step)).astype(np.int32)
        for step, square in zip(steps, squares, strict=True)
    ]


def make_seeded_volume(side_length: int, seed: int = 0, connectivity: int = 6) -> Grid:
    """Return a noisy volume of one blob, with unary costs only in its core and on the faces."""
    rng, shape = create_rng(seed), (side_length,) * 3
    radius = np.linalg.norm(np.indices(shape) / (side_length - 1) - 0.5, axis=0)
    bumps = scipy.ndimage.gaussian_filter(rng.normal(size=shape), side_length / 12)
    volume = (radius + 0.03 * bumps / bumps.std() < 0.33) + rng.normal(0, 0.2, shape)
    unary = np.zeros((*shape, 2), np.int32)
    unary[..., 1] = SEED_COST
    unary[1:-1, 1:-1, 1:-1, 1] = 0
    unary[radius < 0.12, 0] = SEED_COST
    return Grid(unary, None, compute_contrast_weights(volume[..., None], connectivity))


def make_scribbles(image: np.ndarray) -> Grid:
    """Return a grid with unary costs only on a stroke in the middle and on the top rows."""
    height, width, _ = image.shape
    unary = np.zeros((height, width, 2), np.int32)
    unary[height // 2 : height // 2 + 6, width // 3 : width // 2, 0] = unary[:6, :, 1] = SEED_COST
    return Grid(unary, None, compute_contrast_weights(1.0 * image, 4))


def make_grabcut(image: np.ndarray) -> Grid:
    """Return the first cut of GrabCut: 8 neighbours, and colour histograms in and around a box."""
    height, width, _ = image.shape
    is_inside = np.zeros((height, width), bool)
    is_inside[height // 8 : -height // 8, width // 6 : -width // 6] = True
    bins = (image // 32) @ np.array([64, 8, 1])
    counts = np.stack([np.bincount(bins[mask], minlength=512) for mask in (~is_inside, is_inside)])
    unary = (-10 * np.log((counts + 1) / counts.sum(axis=1, keepdims=True))).T[bins]
    unary[~is_inside, 1] = SEED_COST
    return Grid(unary.astype(np.int32), None, compute_contrast_weights(1.0 * image, 8, 500))


def make_surface_closure(side: int = 100, depth: int = 64, max_slope: int = 2) -> Graph:
    """Write surface detection as a minimum closure: label 1 is on or below the surface."""
    costs = np.rint(100 * make_surface_detection(side, depth).unary)
    differences = np.diff(costs, prepend=0)
    differences[..., 0] = -(10**7)  # puts the lowest layer in the closure
    nodes = np.arange(costs.size).reshape(costs.shape)
    arcs = [(nodes[..., 1:], nodes[..., :-1])]
    for pair in (nodes[1:], nodes[:-1]), (nodes[:, 1:], nodes[:, :-1]):
        arcs += [(a[..., max_slope:], b[..., :-max_slope]) for a, b in (pair, pair[::-1])]
    edges = np.concatenate([np.stack(ends, axis=-1).reshape(-1, 2) for ends in arcs])
    unary = np.column_stack([np.zeros(costs.size), differences.ravel()])
    return Graph(unary, np.array([[0, 0], [np.inf, 0]]), edges, np.ones(len(edges)))


def divide_costs(grid: Grid) -> Grid:
    """Return a copy with float costs, in which nodes without unary costs still have none."""
    rng = create_rng(0)
    weights = [(weights + rng.random(weights.shape)) / 7 for weights in grid.weights]
    return Grid(grid.unary / 7, None, weights)
