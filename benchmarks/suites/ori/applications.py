"""Tables 1 and 2 of the paper: object labelling and geometric labelling by alpha-expansion."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from skimage.io import imread

import oriframe as of

from ...datasets import GEOMSURF_FILE, get_data_path, get_model_path
from ...reporting import Row, print_table
from .setup import REDUCTIONS

#: The file names of each photo and its annotation.
MSRC_FILES = [
    *((f"im{k}.png", f"anno{k}.png") for k in (1, 2, 3)),
    *((f"7_{k}_s.bmp", f"7_{k}_s_GT.bmp") for k in (13, 14)),
]
SUPERPIXEL_COUNTS = range(100, 260, 20)


def _load_msrc_models() -> list[of.Model]:
    """Return a model per photo and superpixel count, over the classes of all annotations."""
    sys.path.append(str(Path(__file__).parents[3] / "examples"))
    from object_labelling import build_object_model
    from superpixels import segment_scene

    photos = [imread(get_data_path(f"msrc/{name}")) for name, _ in MSRC_FILES]
    colour_codes = [
        imread(get_data_path(f"msrc/{name}")) @ [1 << 16, 1 << 8, 1] for _, name in MSRC_FILES
    ]
    # Black marks unannotated pixels. It sorts first, so its class index is -1.
    palette = np.unique(np.concatenate(colour_codes, axis=None))
    annotations = [np.searchsorted(palette, codes) - 1 for codes in colour_codes]
    pairs = list(zip(photos, annotations, strict=True))
    training_scenes = [segment_scene(*pair, 600) for pair in pairs]
    scenes = [segment_scene(*pair, count) for pair in pairs for count in SUPERPIXEL_COUNTS]
    return [build_object_model(scene, training_scenes) for scene in scenes]


def _compare_reductions(load_models: Callable[[], list[of.Model]]) -> Iterator[Row]:
    """Yield each reduction's summary. As in the paper, TRW-S solves the moves."""
    pipeline = {"use": "expansion", "move": "trws"}
    table = of.compare(load_models(), [pipeline], sweep={"move.reduction": REDUCTIONS})
    for row in table.summarize().rows:
        yield *row.options.values(), f"{row.mean_excess:.3f}", f"{row.wins} of {row.runs}"


def report_applications() -> None:
    columns = ["reduction", "mean energy above the lowest", "lowest on"]
    for title, load_models in (
        ("Object labelling of MSRC photos", _load_msrc_models),
        ("Geometric labelling of GeomSurf-7", lambda: [of.read(get_model_path(GEOMSURF_FILE))]),
    ):
        print_table(title, columns, _compare_reductions(load_models))
