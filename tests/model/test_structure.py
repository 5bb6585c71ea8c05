import numpy as np
import pytest

import oriframe as of
from oriframe.model.structure import _SAMPLE_SIZE

EDGES = np.array([[0, 1], [1, 2], [0, 2], [3, 4]])
DISTANCES = np.abs(np.subtract.outer(np.arange(9), np.arange(9)))


def test_structure_counts_links_labels_and_components():
    structure = of.Structure(of.Model([2, 3, 3, 4, 4, 2], [of.Potts(EDGES)]))
    assert (structure.factor_count, structure.link_count, structure.label_count) == (4, 8, 18)
    assert structure.degrees.tolist() == [2, 2, 2, 1, 1, 0]
    assert structure.component_sizes.tolist() == [3, 2, 1]
    assert (structure.link_label_count, structure.table_entry_count) == (24, 37)


@pytest.mark.parametrize(
    ("factors", "expected"),
    [
        (of.Potts(EDGES), 0),
        (of.Potts(EDGES, -1), 1),
        (of.Potts(EDGES, [1, 1, -1, -1]), 0.5),
        (of.Table(EDGES, [np.minimum(DISTANCES, k) / 7 for k in range(1, 5)]), 0),
        (of.Pairwise(EDGES, np.where(DISTANCES, 0, np.inf)), 1),
        (of.Function(EDGES, lambda rows, labels: np.ptp(labels, axis=1) * rows), 0),
    ],
)
def test_frustration_is_fraction_of_non_submodular_moves(factors, expected):
    frustration = of.Structure(of.Model([9] * 5, [factors])).frustration
    standard_error = np.sqrt(expected * (1 - expected) / _SAMPLE_SIZE)
    assert frustration == pytest.approx(expected, abs=3 * standard_error)


def test_analysis_is_computed_once():
    structure, calls = of.Structure(of.Model([2], [])), []
    structure.analyse(analysis := calls.append)
    structure.analyse(analysis)
    assert calls == [structure]
