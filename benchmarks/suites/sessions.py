"""Dynamic MRFs: video frames against cold starts of bkgco, and strokes against PyMaxflow."""

import functools
import itertools
from collections.abc import Callable, Iterator

import numpy as np
from skimage import data

import oriframe as of

from ..datasets import read_image
from ..instances import Graph, Grid
from ..measurement import time_best_of_three, time_call
from ..middlebury import load_stereo
from ..pairwise_instances import compute_palette, make_segmentation
from ..peers import bkgco, pymaxflow
from ..reporting import Row, print_table
from ..seeds import create_rng

#: The arguments of `Session.update_unary`.
type Update = tuple[np.ndarray, np.ndarray]


def _make_perturbed_frames(grid: Grid, frame_count: int = 6) -> list[Grid]:
    """Return frames that each overwrite the unaries of 1% of the pixels with those of others."""
    rng, frames = create_rng(0), [grid]
    for _ in range(frame_count - 1):
        unary = frames[-1].unary.copy()
        rows = unary.reshape(-1, unary.shape[-1])
        targets, sources = rng.choice(len(rows), (2, len(rows) // 100), replace=False)
        rows[targets] = rows[sources]
        frames.append(grid._replace(unary=unary))
    return frames


def _iter_sequences() -> Iterator[tuple[str, list[Grid]]]:
    yield "colours, 1% of unaries", _make_perturbed_frames(make_segmentation(data.astronaut(), 5))
    yield "Tsukuba, 1% of unaries", _make_perturbed_frames(load_stereo("tsukuba"))
    images = [read_image(f"video/{index:05}.jpg") for index in range(10)]
    palette = compute_palette(images[0], 5)
    yield "real video, 5 colours", [make_segmentation(image, 5, palette) for image in images]


def _time_session(frames: list[Grid]) -> list[tuple[float, of.Result]]:
    """Solve `frames` in one session; return the seconds and the result of each frame."""
    session = of.Pipeline.from_config("rrr").session()

    def solve_frame(frame: Grid) -> of.Result:
        return session.solve(frame.build_model(), threads=1)

    return [time_call(solve_frame, frame) for frame in frames]


def _list_updates(frames: list[Grid]) -> list[Update]:
    """Return the rows in which each frame differs from the one before."""
    unaries = [frame.unary.reshape(-1, frame.unary.shape[-1]) for frame in frames]
    changes = [np.flatnonzero((old != new).any(axis=1)) for old, new in itertools.pairwise(unaries)]
    return [(rows, unary[rows]) for rows, unary in zip(changes, unaries[1:], strict=True)]


def _start_session(model: of.Model, pipeline: str) -> Callable[..., of.Result]:
    session = of.Pipeline.from_config(pipeline).session()
    session.solve(model, threads=1)
    return functools.partial(session.update_unary, threads=1)


def _time_updates[T](
    start_session: Callable[[], Callable[..., T]], updates: list[Update]
) -> tuple[np.ndarray, T]:
    """Return each update's least seconds in three sessions, and the last update's answer."""
    seconds = np.full(len(updates), np.inf)
    for _ in range(3):
        update_unary = start_session()
        for index, update in enumerate(updates):
            duration, answer = time_call(update_unary, *update)
            seconds[index] = min(seconds[index], duration)
    return seconds, answer


def _measure_sessions() -> Iterator[Row]:
    for name, frames in _iter_sequences():
        runs = [_time_session(frames) for _ in range(3)]
        frame_seconds = np.min([[seconds for seconds, _ in run] for run in runs], axis=0)
        peer_seconds, peer_labels = time_best_of_three(bkgco.solve_instance, frames[-1])
        peer_energy = frames[-1].build_model().energy(peer_labels)
        timings = [(frame_seconds[1:], runs[0][-1][1])]
        if frames[0].weights is frames[-1].weights:  # only unary costs change
            start_session = functools.partial(_start_session, frames[0].build_model(), "rrr")
            timings.append(_time_updates(start_session, _list_updates(frames)))
        row = [name, frame_seconds[0], peer_seconds]
        for seconds, result in timings:
            row += [peer_seconds / seconds[0], peer_seconds / seconds[1:].mean()]
            row.append(f"{result.energy / peer_energy - 1:+.2%}")
        yield row + ["-"] * 3 * (2 - len(timings))


def _make_strokes(image: np.ndarray, is_integral: bool) -> tuple[Graph, list[Update]]:
    """Return an 8-connected segmentation, and strokes that each set 240 pixels to one label."""
    grid, rng = make_segmentation(image, 2), create_rng(0)
    edges = of.Model.grid(grid.unary, connectivity=8).factors[1].scopes
    pixels = image.reshape(-1, 3).astype(np.float32)
    contrast = ((pixels[edges[:, 0]] - pixels[edges[:, 1]]) ** 2).sum(axis=1, dtype=float)
    weights = 5 + 45 * np.exp(-contrast / (2 * contrast.mean()))
    unary, updates = grid.unary.reshape(-1, 2), []
    if is_integral:
        weights = weights.astype(np.int32)
    else:
        unary = unary + rng.random(unary.shape)
    indices = np.arange(len(unary)).reshape(image.shape[:2])
    for top, left in rng.integers(np.subtract(indices.shape, (4, 60)), size=(20, 2)):
        variables = indices[top : top + 4, left : left + 60].ravel()
        costs = np.zeros((len(variables), 2), unary.dtype)
        costs[:, unary[variables].sum(axis=0).argmin()] = 10**4  # against the colours
        updates.append((variables, costs))
    return Graph(unary, None, edges, weights), updates


def _measure_strokes() -> Iterator[Row]:
    for is_integral in True, False:
        graph, updates = _make_strokes(data.retina()[:960, :1280], is_integral)
        start_peer = functools.partial(pymaxflow.start_session, graph)
        peer_seconds, peer_labels = _time_updates(start_peer, updates)
        start_session = functools.partial(_start_session, graph.build_model(), "auto")
        seconds, result = _time_updates(start_session, updates)
        own_ms, peer_ms = 1000 * seconds[1:].mean(), 1000 * peer_seconds[1:].mean()
        timings = 1000 * seconds[0], own_ms, peer_ms, peer_ms / own_ms
        difference_count = np.count_nonzero(result.labels != peer_labels)
        yield "integer" if is_integral else "float", *timings, difference_count


def run_suite() -> None:
    columns = ["sequence", "first frame s", "bkgco s"]
    for method in "`solve`", "`update_unary`":
        columns += [f"{method} ratio, second frame", "later frames", "last frame's energy"]
    print_table("Sessions of `rrr`", columns, _measure_sessions())
    columns = ["costs", "first stroke ms", "later strokes ms", "PyMaxflow ms", "ratio"]
    print_table("Strokes on 960x1280 pixels", [*columns, "differing labels"], _measure_strokes())
