"""Grouping by key, against NumPy."""

import numpy as np
import pytest

from oriframe.plugin_api import (
    count_masked_variables,
    freeze,
    group_by_key,
    group_rows,
    partition_rows,
)


@pytest.fixture(params=[0, 1, 200])
def rows(request):
    return freeze(np.random.default_rng(0).integers(5, size=(request.param, 3), dtype=np.uint32))


def test_group_by_key_matches_stable_argsort(rows):
    first, indices = group_by_key(rows[:, 0], 7)
    assert indices.tolist() == np.argsort(rows[:, 0], kind="stable").tolist()
    assert first.tolist() == [np.count_nonzero(rows[:, 0] < key) for key in range(8)]


def test_group_rows_orders_by_first_occurrence(rows):
    distinct, group = group_rows(rows)
    assert list(map(tuple, distinct)) == list(dict.fromkeys(map(tuple, rows)))
    assert np.array_equal(distinct[group], rows)


@pytest.mark.parametrize(("column_count", "value_count"), [(0, 1), (1, 9), (3, 20), (3, 2**32 - 1)])
def test_group_rows_with_and_without_a_slot_for_every_row(column_count, value_count):
    rows = np.random.default_rng(0).integers(value_count, size=(5000, column_count), dtype="u4")
    test_group_rows_orders_by_first_occurrence(rows)


def test_partition_rows_lists_indices_of_each_row(rows):
    expected = {}
    for index, row in enumerate(rows.tolist()):
        expected.setdefault(tuple(row), []).append(index)
    assert [(key, part.tolist()) for key, part in partition_rows(rows)] == list(expected.items())


def test_count_masked_variables_matches_indexing(rows):
    mask = np.arange(5) % 2 == 0
    assert count_masked_variables(mask, rows).tolist() == mask[rows].sum(axis=1).tolist()
