"""Energies on ordered labels: wrapped phases, image restoration, surfaces and optical flow."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

import oriframe as of

from .datasets import read_grey_image, read_image
from .instances import Grid
from .seeds import create_rng


class WrappedPhase(NamedTuple):
    """An edge costs (2 pi (a - b) + its phase difference)^2, where a and b count wraps."""

    phases: np.ndarray
    edges: np.ndarray
    wrap_count: int
    tables: np.ndarray | None = None

    def tabulate_costs(self) -> WrappedPhase:
        """Return the same instance, whose model has a table per edge."""
        first, second = self.phases.reshape(-1)[self.edges.T]
        steps = 2 * np.pi * _compute_differences(self.wrap_count)
        return self._replace(tables=(steps + (first - second)[:, None, None]) ** 2)

    def build_model(self) -> of.Model:
        factors: of.Factors
        if self.tables is not None:
            factors = of.Table(self.edges, self.tables)
        else:
            first, second = self.phases.reshape(-1)[self.edges.T]
            factors = of.Difference(self.edges, (2 * np.pi) ** 2, 2, (first - second) / (2 * np.pi))
        label_counts = np.full(self.phases.size, self.wrap_count)
        return of.Model(label_counts, [factors], shape=self.phases.shape)


def make_wrapped_phase(
    side: int, noise: float = 0.1, wrap_count: int = 24, seed: int = 0
) -> WrappedPhase:
    """Wrap a smooth surface, after adding noise with a deviation of `noise` turns."""
    rng = create_rng(seed)
    surface = _make_surface(side, side / 8, rng) * 0.75 * wrap_count + 2
    turns = (surface + rng.normal(0, noise, surface.shape)) % 1
    edges = of.Model.grid(np.zeros((side, side, 2))).factors[1].scopes
    return WrappedPhase(2 * np.pi * turns, edges, wrap_count)


def load_restoration(name: str) -> Grid:
    """Return the Middlebury denoising and inpainting energy "house" or "penguin"."""
    truncation, weight = {"house": (np.inf, 5), "penguin": (200, 25)}[name]
    image, mask = (read_grey_image(f"middlebury/{name}-{part}.png") for part in ("input", "mask"))
    unary = (image[..., None] - np.arange(256, dtype=np.int32)) ** 2 * (mask[..., None] > 0)
    return Grid(unary, np.minimum(_compute_differences(256) ** 2, truncation), weight)


def make_surface_detection(side: int = 100, depth: int = 60, max_slope: int = 2) -> Grid:
    """Find the height of a dark sheet in each column of a noisy volume."""
    rng = create_rng(0)
    heights = (0.2 + 0.6 * _make_surface(side, side / 10, rng)) * depth
    sheet = np.exp(-((np.arange(depth) - heights[..., None]) ** 2) / 4)
    is_steep = np.abs(_compute_differences(depth)) > max_slope
    return Grid(rng.normal(0, 0.7, sheet.shape) - sheet, np.where(is_steep, np.inf, 0), 1)


def make_optical_flow(window: int = 15, step: int = 4) -> Grid:
    """Match two video frames by `window`^2 vectors, with a truncated L1 distance between them."""
    first, second = (read_image(f"video/{k:05}.jpg")[::step, ::step] for k in (0, 2))
    height, width, _ = first.shape
    padded = np.pad(second, [(window // 2,) * 2] * 2 + [(0, 0)], mode="edge")
    vectors = np.indices((window, window)).reshape(2, -1).T
    costs = [np.abs(first - padded[y : y + height, x : x + width]).sum(axis=2) for y, x in vectors]
    distances = np.abs(vectors[:, None] - vectors).sum(axis=2)
    return Grid(np.stack(costs, axis=2, dtype=np.int32).clip(max=60), np.minimum(distances, 4), 10)


def _make_surface(side: int, smoothness: float, rng: np.random.Generator) -> np.ndarray:
    """Return a smooth random surface with values from 0 to 1."""
    surface = ndimage.gaussian_filter(rng.normal(size=(side, side)), smoothness)
    return (surface - surface.min()) / np.ptp(surface)


def _compute_differences(label_count: int) -> np.ndarray:
    return np.subtract.outer(*[np.arange(label_count)] * 2)
