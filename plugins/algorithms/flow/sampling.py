"""Samples of a network's capacities and excesses, from which the algorithms choose parameters."""

import numpy as np

from oriframe.plugin_api import Reals

#: The default number of values in a sample.
_SAMPLE_SIZE = 64
#: Smaller magnitudes count as 0, so that the reciprocal of a flow unit is finite.
_MIN_MAGNITUDE = 1e-280


def sample_values(values: Reals, size: int = _SAMPLE_SIZE) -> Reals:
    """Return about `size` evenly spaced `values`."""
    return values[:: len(values) // size | 1]


def sample_magnitudes(values: Reals) -> Reals:
    """Return a sorted sample of the non-zero absolute `values`, which may be empty."""
    magnitudes = np.abs(sample_values(values))
    return np.sort(magnitudes[magnitudes > _MIN_MAGNITUDE])


def estimate_median_magnitude(values: Reals) -> float:
    """Return the median of `sample_magnitudes`, or 0 if that is empty."""
    magnitudes = sample_magnitudes(values)
    return float(magnitudes[len(magnitudes) // 2]) if len(magnitudes) else 0.0
