"""Generators of models with sparse label sets, label costs and robust P^n Potts cliques."""

from typing import NamedTuple

import numpy as np

# These packages load their submodules lazily, which keeps unused ones out of the peak RSS.
import scipy
import skimage

import oriframe as of

from .instances import Graph, Grid
from .pairwise_instances import make_segmentation
from .seeds import create_rng

#: Faces are generated in chunks, so that temporary arrays do not determine the peak RSS.
_CHUNK_SIZE = 2**14


class Texturing(NamedTuple):
    """A Potts model whose unary costs are (face, view, cost) triplets, sorted by face."""

    face_count: int
    view_count: int
    faces: np.ndarray
    views: np.ndarray
    costs: np.ndarray
    edges: np.ndarray
    weights: np.ndarray

    def build_model(self) -> of.Model:
        unary = of.SparseUnary(self.faces, self.views, self.costs)
        n_labels = np.full(self.face_count, self.view_count)
        return of.Model(n_labels, [unary, of.Potts(self.edges, self.weights)])


class ModelFitting(NamedTuple):
    """A Potts model on points, with a cost for each hypothesis that is used."""

    graph: Graph
    label_costs: np.ndarray

    def build_model(self) -> of.Model:
        model = self.graph.build_model()
        return of.Model(model.n_labels, [*model.factors, of.LabelCost(self.label_costs)])


class Superpixels(NamedTuple):
    """A segmentation with a robust P^n Potts clique on each superpixel."""

    grid: Grid
    cliques: list[np.ndarray]
    penalties: np.ndarray
    slopes: np.ndarray

    def build_model(self) -> of.Model:
        model = self.grid.build_model()
        consistency = of.HigherOrderPotts(self.cliques, self.penalties, self.slopes)
        return of.Model(model.n_labels, [*model.factors, consistency])


def make_texturing(
    face_count: int,
    view_count: int,
    *,
    is_coherent: bool = True,
    is_shuffled: bool = False,
    mean_weight: int = 30,
    seed: int = 0,
) -> Texturing:
    """Return a triangulated square in which each face is visible in about 15 views.

    If `is_coherent`, those are most of the nearest views, and their costs grow with the distance.
    Otherwise both the views and the costs are random.
    """
    rng = create_rng(seed)
    side_length = round((face_count / 2) ** 0.5)
    indices = np.arange(2 * side_length**2, dtype=np.int32)
    numbering = rng.permutation(indices) if is_shuffled else indices
    upper, lower = np.moveaxis(numbering.reshape(side_length, side_length, 2), -1, 0)
    pairs = (upper, lower), (lower[:, :-1], upper[:, 1:]), (lower[:-1], upper[1:])
    edges = np.concatenate([np.column_stack([a.ravel(), b.ravel()]) for a, b in pairs])
    if is_shuffled:
        edges = edges[rng.permutation(len(edges))]
    positions = np.column_stack(np.divmod(np.argsort(numbering) // 2, side_length)) / side_length
    cameras = scipy.spatial.KDTree(rng.random((view_count, 2)))
    chunks = []
    for faces in np.split(indices, range(_CHUNK_SIZE, len(indices), _CHUNK_SIZE)):
        shape = len(faces), 18
        if is_coherent:
            distances, views = cameras.query(positions[faces], shape[1])
            costs = 40 * view_count**0.5 * distances + rng.integers(60, size=shape)
        else:
            steps = rng.integers(1, view_count // shape[1] + 1, shape)
            views = (rng.integers(view_count, size=(len(faces), 1)) + steps.cumsum(1)) % view_count
            costs = rng.integers(100, size=shape)
        is_visible = rng.random(shape) < 14 / 17
        is_visible[:, 0] = True
        triplets = faces[is_visible.nonzero()[0]], views[is_visible], costs[is_visible]
        chunks.append([array.astype(np.int32) for array in triplets])
    faces, views, costs = map(np.concatenate, zip(*chunks, strict=True))
    weights = rng.integers(mean_weight // 2, 3 * mean_weight // 2, len(edges), np.int32)
    return Texturing(len(indices), view_count, faces, views, costs, edges, weights)


def make_line_fitting(point_count: int, hypothesis_count: int, seed: int = 0) -> ModelFitting:
    """Return noisy points on six segments among outliers. Label 0 is the outlier label.

    Each other label is the line through two nearby points. Each point has 6 nearest neighbours.
    """
    rng = create_rng(seed)
    starts, ends = rng.random((2, 6, 2))[:, rng.integers(6, size=point_count)]
    points = starts + rng.random((point_count, 1)) * (ends - starts)
    points += rng.normal(0, 0.01, points.shape)
    points[: point_count // 4] = rng.random((point_count // 4, 2))
    tree = scipy.spatial.KDTree(points)
    anchors = points[rng.integers(point_count, size=hypothesis_count)]
    partners = tree.query(anchors, [point_count // 20])[1][:, 0]
    normals = (points[partners] - anchors)[:, ::-1] * [1, -1]
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    residuals = points @ normals.T - (anchors * normals).sum(axis=1)
    unary = np.minimum(5 * (residuals / 0.01) ** 2, 1000).astype(np.int32)
    unary[:, 0] = 40
    neighbours = tree.query(points, range(2, 8))[1]
    pairs = np.column_stack([np.arange(point_count).repeat(6), neighbours.ravel()])
    edges = np.unique(np.sort(pairs), axis=0)
    label_costs = np.where(np.arange(hypothesis_count), point_count // 4, 0).astype(np.int32)
    return ModelFitting(Graph(unary, None, edges, np.full(len(edges), 3, np.int32)), label_costs)


def make_superpixel_consistency(image: np.ndarray, label_count: int, count: int) -> Superpixels:
    """Return about `count` cliques, whose costs saturate when a fifth of the pixels disagree."""
    segments = skimage.segmentation.slic(image, count, start_label=0).ravel()
    sizes = np.bincount(segments)
    cliques = np.split(np.argsort(segments, kind="stable"), sizes.cumsum()[:-1])
    grid = make_segmentation(image, label_count)
    return Superpixels(grid, cliques, 4.0 * sizes, np.full(len(sizes), 20.0))
