"""The rule that closes a gap, and exact integer arithmetic."""

import math

import numpy as np
import pytest

import oriframe as of
from oriframe.numerics import Tolerance, sum_rounding_down


@pytest.mark.parametrize("magnitude", [0, 1e3, 1e14, 2.0**53 - 1])
def test_gap_of_one_stays_open_while_sums_are_exact(magnitude):
    tolerance = Tolerance(magnitude, is_integral=True)
    assert tolerance.tighten_bound(magnitude - 1, magnitude) == magnitude - 1
    assert tolerance.closes_gap(magnitude - 0.25, magnitude)
    assert tolerance.value == 0


def test_integer_tables_are_factorized_into_integers():
    table = np.minimum(2 * np.abs(np.subtract.outer(range(4), range(4))), 5)
    model = of.Model([4] * 3, [of.Table([[0, 1], [1, 2]], [3 * table, 7 * table])])
    (batch,) = model.canonical.interactions
    assert (batch.table.tolist(), batch.weights.tolist()) == (table.tolist(), [3, 7])


def test_sum_is_rounded_down():
    assert sum_rounding_down([1e20, -1]) == math.nextafter(1e20, 0)
    assert sum_rounding_down([1e20, 1]) == 1e20
    assert sum_rounding_down([1e20, -math.inf]) == -math.inf


def test_factorized_repulsive_tables_do_not_cancel():
    edges, tables = [[0, 1], [1, 2], [0, 2]], np.eye(3) * np.log([[[9]], [[8]], [[7]]]) * 1e3
    model = of.Model([3] * 3, [of.Table(edges, tables), of.Unary(np.eye(3) / 3)])
    assert model.canonical.constant == 0
    assert of.solve(model, "elimination").status == "optimal"


def test_gap_that_only_rounds_to_the_tolerance_stays_open():
    energy = -2e12  # its spacing is 2.4e-4, so the exact gap may exceed the tolerance of 2
    assert not Tolerance(2e12, is_integral=False).closes_gap(energy - 2, energy)
    assert Tolerance(2e12, is_integral=False).closes_gap(energy - 1.99, energy)
