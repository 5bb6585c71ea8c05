"""The compiled SIMD primitives agree with their NumPy implementations."""

import numpy as np
import pytest

import oriframe as of
from oriframe.jit import simd

SPECS = [("float64", 2, 2, 0), ("float32", 24, 0, -1), ("float64", 12, 11, 3)]


@of.kernel
def apply_primitives(spec, values, count, number, vectors, pairs, scalars):
    lane_count, distance = simd.get_lane_count(spec), 1 << count % 7
    first, second = simd.load(spec, values, 1), simd.load(spec, values, lane_count + 1)
    scratch = simd.get_scratch(spec, values[2 * lane_count + 1 :])
    simd.store(scratch, 2 * lane_count, second)
    simd.store(vectors[0], 0, simd.load(spec, scratch, 2 * lane_count))
    simd.store(vectors[1], 0, simd.broadcast(spec, number))
    simd.store(vectors[2], 0, simd.load_masked(spec, values[: max(count, 0) + 1], 1, count))
    simd.store(vectors[3], 0, simd.mask_lanes(first, count))
    simd.store(vectors[4], 0, simd.minimum(first, second) + simd.maximum(first, second) * 2)
    simd.store(vectors[5], 0, simd.minimum(first - second, number))  # inf - inf is NaN
    simd.store(vectors[6], 0, simd.shift_up(first, distance) + second)
    shifted = simd.shift_down(first, distance)
    simd.store(vectors[7], 0, simd.subtract_fraction(shifted * 99, 3, 0.25) * number)
    even, odd = simd.load_pairs(spec, values, 1)
    simd.store_pairs(pairs, 0, odd * 7, simd.convert(spec, even))
    scalars[0] = simd.reduce_min(first) + simd.pack_negative_lanes(second)
    scalars[0] += simd.maximum(simd.minimum(simd.subtract_fraction(number * -99, 2, 2), 0), -8)
    scalars[1] = simd.find_lane(first, simd.reduce_min(first))
    scalars[2] = simd.find_lane(first, number)
    scalars[3] = simd.get_static_label_count(spec)
    scalars[4] = simd.get_static_radius(spec)
    scalars[5] = simd.increment_without_unrolling(count)


def test_kernel_covers_every_primitive():
    names = {name for name, value in vars(simd).items() if isinstance(value, simd.Primitive)}
    assert names <= set(apply_primitives.function.__code__.co_names)


@pytest.mark.parametrize("parameters", SPECS, ids=str)
@pytest.mark.parametrize("seed", range(4))
def test_compiled_primitives_match_numpy(parameters, seed):
    dtype, lane_count, label_count, radius = parameters
    spec, rng = simd.make_vector_spec(*parameters), np.random.default_rng(seed)
    for count in range(-1, lane_count + 2):
        values = rng.choice([np.inf, *rng.normal(size=3)], 5 * lane_count + 1).astype(dtype)
        outputs = []
        for function in apply_primitives, apply_primitives.function:
            outputs.append(
                (np.zeros((8, lane_count), dtype), np.zeros(2 * lane_count, dtype), np.zeros(6))
            )
            with np.errstate(invalid="ignore"):
                function(spec, values.copy(), count, 0.1, *outputs[-1])
        np.testing.assert_equal(*outputs)
        assert outputs[0][2][2:].tolist() == [64, label_count, radius, count + 1]


@of.kernel
def clamp_differences(spec, single_spec, double_spec, values):
    first, second = simd.load(spec, values, 1), simd.load(spec, values, 17)
    thirds = simd.convert(double_spec, simd.convert(single_spec, first)) * (1 / 3)
    first = simd.convert(spec, simd.convert(single_spec, thirds))
    second = simd.subtract_fraction(second, 3, 1)
    simd.store(values, 0, simd.minimum(simd.maximum((first - second + 4) >> 3, -9), first * second))


def test_integer_lanes_match_numpy():
    specs = [simd.make_vector_spec(dtype, 16) for dtype in ("int16", "float32", "float64")]
    values = np.random.default_rng(0).integers(-99, 99, 33, np.int16)
    clamp_differences.function(*specs, expected := values.copy())
    clamp_differences(*specs, values)
    np.testing.assert_array_equal(values, expected)


def test_out_of_bounds_vector_raises_index_error():
    spec = simd.make_vector_spec(*SPECS[0])
    for function in apply_primitives, apply_primitives.function:
        with of.jit.override_bounds_checks(True), pytest.raises(IndexError):
            function(spec, np.zeros(4), 0, 0.1, np.zeros((8, 2)), np.zeros(4), np.zeros(6))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_aligned_zeros_start_on_cache_line(dtype):
    zeros = simd.allocate_aligned_zeros(3, 5, dtype)
    assert zeros.ctypes.data % 64 == 0
    np.testing.assert_array_equal(zeros, np.zeros((3, 5), dtype), strict=True)
