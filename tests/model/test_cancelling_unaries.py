"""Sums of costs that cancel."""

import numpy as np
import pytest

import oriframe as of


def test_cancelling_unaries_are_added_exactly():
    unaries = [of.Unary([[0, cost]]) for cost in (1e20, -1, -1e20)]
    result = of.solve(of.Model([2], unaries))
    assert (result.status, result.energy, result.tolerance) == ("optimal", -1, 0)


@pytest.mark.parametrize("count", [1, 1000])
def test_energy_is_exact_under_cancellation(count):
    costs = np.tile([[0, 1e20], [0, -1], [0, -1e20]], (count, 1))
    assert of.Model([2], [of.Unary(costs, np.zeros(3 * count, int))]).energy([1]) == -count
