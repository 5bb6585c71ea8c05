"""Generators of pairwise instances: segmentations, volumes, random grids, meshes and hubs."""

import numpy as np

# These packages load their submodules lazily, which keeps unused ones out of the peak RSS.
import scipy
import skimage

from .instances import Graph, Grid
from .seeds import create_rng


def make_segmentation(
    image: np.ndarray, label_count: int, palette: np.ndarray | None = None
) -> Grid:
    """Return a contrast-sensitive Potts model whose unaries are distances to `palette`."""
    image = image[..., :3].astype(np.float64)
    palette = compute_palette(image, label_count) if palette is None else palette
    unary = np.linalg.norm(image[..., None, :] - palette, axis=-1).round().astype(np.int32)
    contrasts = [(np.diff(image, axis=axis) ** 2).sum(axis=-1) for axis in (0, 1)]
    scale = 2 * np.mean([contrast.mean() for contrast in contrasts])
    weights = [(5 + 25 * np.exp(-contrast / scale)).astype(np.int32) for contrast in contrasts]
    return Grid(unary, None, weights)


def compute_palette(image: np.ndarray, colour_count: int) -> np.ndarray:
    """Return the k-means centres of a subsample of the pixels of `image`."""
    pixels = image[::4, ::4, :3].reshape(-1, 3).astype(float)
    return scipy.cluster.vq.kmeans2(pixels, colour_count, minit="++", rng=0)[0]


def make_volume(
    side_length: int, seed: int = 0, mean_weight: int = 25, dimension_count: int = 3
) -> Grid:
    """Return a binary segmentation of a cubic volume of smooth blobs with Gaussian noise."""
    rng = create_rng(seed)
    shape = (side_length,) * dimension_count
    foreground = scipy.ndimage.gaussian_filter(rng.normal(size=shape), side_length / 16) > 0
    observed = foreground + rng.normal(0, 0.8, shape)
    unary = (50 * np.stack([observed**2, (observed - 1) ** 2], axis=-1)).astype(np.int32)
    edge_shapes = [np.diff(foreground, axis=axis).shape for axis in range(dimension_count)]
    weights = [rng.integers(1, 2 * mean_weight, size, np.int32) for size in edge_shapes]
    return Grid(unary, None, weights)


def make_scribble_segmentation(side_length: int) -> Grid:
    """Return a binary grid with unaries on two scribbles only, so augmenting paths are long."""
    unary = np.zeros((side_length, side_length, 2), np.int32)
    centre = side_length // 2
    unary[centre : centre + 10, side_length // 4 : centre, 0] = unary[:10, :, 1] = 10**4
    image = skimage.data.astronaut()[:side_length, :side_length]
    return Grid(unary, None, make_segmentation(image, 2).weights)


def make_frustrated_grid(side_length: int, repulsive_fraction: float = 0.1, seed: int = 0) -> Grid:
    """Return a binary grid in which `repulsive_fraction` of the Potts weights are negative."""
    rng = create_rng(seed)
    signs = [
        np.where(rng.random(shape) < repulsive_fraction, -1, 1).astype(np.int32)
        for shape in ((side_length - 1, side_length), (side_length, side_length - 1))
    ]
    weights = [sign * rng.integers(1, 50, sign.shape, np.int32) for sign in signs]
    return Grid(rng.integers(0, 100, (side_length, side_length, 2), np.int32), None, weights)


def make_mesh(point_count: int, label_count: int, seed: int = 0) -> Graph:
    """Return a Potts model of noisy Voronoi regions on a randomly ordered Delaunay mesh."""
    rng = create_rng(seed)
    points = rng.random((point_count, 2))
    offsets, neighbours = scipy.spatial.Delaunay(points).vertex_neighbor_vertices
    edges = np.column_stack([np.repeat(np.arange(point_count), np.diff(offsets)), neighbours])
    edges = edges[edges[:, 0] < edges[:, 1]]
    region_centres = scipy.spatial.KDTree(rng.random((20 * label_count, 2)))
    true_labels = np.asarray(region_centres.query(points)[1]) % label_count
    is_wrong_label = np.arange(label_count) != true_labels[:, None]
    unary = rng.integers(0, 100, (point_count, label_count)) + 40 * is_wrong_label
    return Graph(unary.astype(np.int32), None, edges, rng.integers(5, 25, len(edges), np.int32))


def make_hub_graph(leaf_count: int, label_count: int, repulsive_fraction: float = 0) -> Graph:
    """Return a Potts model in which variables 0 and 1 are adjacent to `leaf_count` others."""
    rng = create_rng(0)
    hubs, leaves = np.repeat([0, 1], leaf_count), np.tile(np.arange(2, leaf_count + 2), 2)
    weights = rng.uniform(0.5, 1.5, 2 * leaf_count)
    weights[rng.random(2 * leaf_count) < repulsive_fraction] *= -1
    unary = rng.normal(scale=0.1, size=(leaf_count + 2, label_count))
    return Graph(unary, None, np.column_stack([hubs, leaves]), weights)
