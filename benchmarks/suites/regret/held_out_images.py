"""Generators of the held-out families from imaging. Each takes one size."""

import itertools

import numpy as np
from scipy import ndimage
from skimage import data

import oriframe as of

from ...compact_instances import make_superpixel_consistency
from ...seeds import create_rng
from .generators import compute_distances, list_grid_edges, list_pairs


def _resize_camera(side: int) -> np.ndarray:
    """Return a square photo with values from 0 to 1."""
    return ndimage.zoom(data.camera() / 255, side / 512, order=1)


def _list_directed_edges(side: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the edges of a square grid that point right, and those that point down."""
    edges = np.sort(list_grid_edges(side, side))
    is_horizontal = edges[:, 1] == edges[:, 0] + 1
    return edges[is_horizontal], edges[~is_horizontal]


def _build_blur_factors(target: np.ndarray, kernel: np.ndarray) -> list[of.Factors]:
    """Return the squared error between `target` and a binary image blurred on a torus."""
    taps, radius = np.outer(kernel, kernel), len(kernel) - 1
    overlaps = np.outer(*[np.correlate(kernel, kernel, "full")] * 2)
    linear = overlaps[radius, radius] - 2 * ndimage.correlate(target, taps, mode="wrap")
    pixels = np.arange(target.size).reshape(target.shape)
    factors: list[of.Factors] = [of.Unary(np.outer(linear, [0, 1]))]
    for shift in itertools.product(range(-radius, radius + 1), repeat=2):
        if shift > (0, 0):
            edges = np.column_stack([pixels.ravel(), np.roll(pixels, shift, (0, 1)).ravel()])
            overlap = overlaps[radius + shift[0], radius + shift[1]]
            factors.append(of.Monomials(edges, np.full(len(edges), 2 * overlap)))
    return factors


def make_deconvolution(side: int) -> of.Model:
    """A binary image after a 3x3 box blur and noise, with a smoothness prior."""
    blurred = ndimage.uniform_filter((_resize_camera(side) > 0.55) * 1.0, 3, mode="wrap")
    observed = blurred + create_rng(0).normal(0, 0.15, blurred.shape)
    prior = of.Potts(list_grid_edges(side, side), 0.03)
    return of.Model([2] * side**2, [*_build_blur_factors(observed, np.ones(3) / 3), prior])


def make_halftoning(side: int) -> of.Model:
    """The black and white image that looks most like a photo through a Gaussian filter."""
    factors = _build_blur_factors(_resize_camera(side), np.array([1, 4, 6, 4, 1]) / 16)
    return of.Model([2] * side**2, factors)


def _measure_overlaps(patches: np.ndarray, width: int) -> np.ndarray:
    """Return the squared difference of each patch's right border from each patch's left one."""
    return ((patches[:, None, :, -width:] - patches[None, :, :, :width]) ** 2).sum(axis=(2, 3))


def _build_patch_factors(side: int, patches: np.ndarray, width: int) -> list[of.Factors]:
    tables = (_measure_overlaps(p, width) for p in (patches, patches.transpose(0, 2, 1)))
    return list(map(of.Pairwise, _list_directed_edges(side), tables, strict=True))


def make_texture_synthesis(side: int, patch_count: int = 64) -> of.Model:
    """Patches of gravel whose borders agree, and whose brightness follows a photo."""
    corners, image = create_rng(0).integers(480, size=(patch_count, 2)), data.gravel() / 255
    patches = np.array([image[y : y + 12, x : x + 12] for y, x in corners])
    guide = 0.35 + 0.3 * _resize_camera(side).reshape(-1, 1)
    unary = of.Unary(100 * (patches.mean(axis=(1, 2)) - guide) ** 2)
    return of.Model([patch_count] * side**2, [unary, *_build_patch_factors(side, patches, 2)])


def make_jigsaw(side: int) -> of.Model:
    """Each tile of a photo is used once, beside tiles whose borders match."""
    tiles = _resize_camera(16 * side).reshape(side, 16, side, 16).transpose(0, 2, 1, 3)
    tiles = create_rng(0).permutation(tiles.reshape(-1, 16, 16))
    factors = [of.AllDifferent([range(side**2)]), *_build_patch_factors(side, tiles, 1)]
    return of.Model([side**2] * side**2, factors)


def make_hue_denoising(side: int, label_count: int = 24) -> of.Model:
    """Noisy angles, with the distance on the circle in both terms."""
    noise = create_rng(0).vonmises(0, 2, (side, side)) / (2 * np.pi)
    hues = ((1.5 * _resize_camera(side) + noise) % 1 * label_count).astype(int)
    distances = np.minimum(d := compute_distances(label_count), label_count - d)
    return of.Model.grid(5 * distances[hues], distances, 4)


def make_tiered_scene(side: int) -> of.Model:
    """Five layers, from sky to road, of which none may lie above an earlier one."""
    rng, labels = create_rng(0), np.arange(5)
    horizons = np.sort(ndimage.gaussian_filter1d(rng.normal(size=(4, side)), side / 16), axis=0)
    horizons = side * (np.arange(1, 5)[:, None] / 5 + horizons / 4)
    layers = (np.arange(side)[:, None, None] > horizons.T).sum(axis=2)
    unary = rng.exponential(size=(side**2, 5)) + 0.4 * (layers.reshape(-1, 1) != labels)
    horizontal, vertical = _list_directed_edges(side)
    ordering = of.Pairwise(vertical, np.where(labels[:, None] > labels, np.inf, 1 - np.eye(5)))
    return of.Model([5] * side**2, [of.Unary(unary), of.Potts(horizontal, 0.7), ordering])


def make_tomography(side: int) -> of.Model:
    """A smooth binary image from its row sums and column sums, which are soft constraints."""
    image = ndimage.gaussian_filter(create_rng(0).normal(size=(side, side)), side / 10) > 0
    pixels = np.arange(side**2).reshape(side, side)
    rays = np.concatenate([pixels, pixels.T])
    sums = image.ravel()[rays].sum(axis=1)
    projections = of.Linear(rays, np.ones(rays.shape), sums, sums, penalty=3)
    return of.Model([2] * side**2, [projections, of.Potts(list_grid_edges(side, side), 1)])


def make_superpixel_labelling(step: int) -> of.Model:
    """Colour segmentation with a robust Potts cost on each superpixel."""
    image = data.chelsea()[::step, ::step]
    return make_superpixel_consistency(image, 6, image.size // 900).build_model()


def make_articulated_pose(label_count: int, part_count: int = 14) -> of.Model:
    """A position for each body part, with springs along the limbs and repulsion between others."""
    rng, pairs = create_rng(0), list_pairs(part_count)
    positions = rng.random((part_count, label_count, 2))
    offsets = positions[pairs[:, 0], :, None] - positions[pairs[:, 1], None]
    distances = np.linalg.norm(offsets, axis=3)
    is_limb = (pairs[:, 0] == (pairs[:, 1] - 1) // 2)[:, None, None]
    tables = np.where(is_limb, 80 * (distances - 0.15) ** 2, 2 * np.exp(-100 * distances**2))
    unary = of.Unary(rng.gamma(3, size=(part_count, label_count)))
    return of.Model([label_count] * part_count, [unary, of.Table(pairs, tables)])
