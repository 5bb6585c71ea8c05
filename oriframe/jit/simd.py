"""SIMD primitives for kernels: one instruction for the costs of many labels.

Numba does not vectorise short loops that take minima, so kernels use these primitives. Each body
below is the NumPy implementation, which runs when the primitive is called from Python or under
NUMBA_DISABLE_JIT. In a compiled kernel it is replaced by the LLVM code of `simd_codegen`.

`+`, `-` and `*` on vectors work lane by lane, also with a number as the right operand. So
does `>>` on integers. `minimum`, `maximum` and `subtract_fraction` also take a float in place of a
vector, so that one formula can serve a scalar loop and a vector loop.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .vector_spec import REGISTER_BYTES as REGISTER_BYTES
from .vector_spec import VectorSpec as VectorSpec
from .vector_spec import decode_spec_dtype
from .vector_spec import make_vector_spec as make_vector_spec

#: One or more registers in a compiled kernel, and a one-dimensional array in Python.
Vector = Any
#: The alignment of `allocate_aligned_zeros`.
_CACHE_LINE_BYTES = 64
#: The maximum lane count of a vector: `find_lane` needs one bit of a word for each.
_MAX_LANE_COUNT = 64


def allocate_aligned_zeros(row_count: int, column_count: int, dtype: DTypeLike) -> NDArray[Any]:
    """Return zeros of shape `(row_count, column_count)` that start on a cache line."""
    itemsize, size = np.dtype(dtype).itemsize, row_count * column_count
    buffer = np.zeros(size + _CACHE_LINE_BYTES // itemsize, dtype)
    start = -buffer.ctypes.data % _CACHE_LINE_BYTES // itemsize
    return buffer[start : start + size].reshape(row_count, column_count)


class Primitive:
    """A function that compiled kernels replace by the emitter of its name in `simd_codegen`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self.name, self._function = function.__name__, function

    def __call__(self, *arguments: Any) -> Any:
        return self._function(*arguments)

    @functools.cached_property
    def _numba_type_(self) -> Any:
        from . import simd_codegen

        return simd_codegen.create_function_type(self, self.name)


@Primitive
def get_lane_count(spec: VectorSpec) -> int:
    """Return the number of lanes in a vector."""
    return decode_spec_dtype(spec.dtype).lane_count


@Primitive
def get_static_label_count(spec: VectorSpec) -> int:
    """Return the label count if one vector holds a row of labels, else 0."""
    return decode_spec_dtype(spec.dtype).label_count


@Primitive
def get_static_radius(spec: VectorSpec) -> int:
    """Return the radius of the band that all edges share, or -1 if they share none."""
    return decode_spec_dtype(spec.dtype).radius


@Primitive
def increment_without_unrolling(counter: int) -> int:
    """Return `counter + 1`, opaque to LLVM so that it does not unroll a short loop."""
    return counter + 1


@Primitive
def get_scratch(spec: VectorSpec, array: NDArray[Any]) -> NDArray[Any]:
    """Return scratch space in place of `array`, with undefined contents.

    With a static label count, compiled code uses three vectors on the stack, which LLVM can keep in
    registers. Only those may be accessed.
    """
    return array


@Primitive
def broadcast(spec: VectorSpec, value: float) -> Vector:
    """Return a vector with `value` in every lane."""
    return np.full(get_lane_count(spec), value, decode_spec_dtype(spec.dtype).dtype)


@Primitive
def load(spec: VectorSpec, array: NDArray[Any], index: int) -> Vector:
    """Return the vector that starts at `array[index]`. `array` is contiguous and flat."""
    return _slice_lanes(array, index, get_lane_count(spec)).copy()


@Primitive
def load_masked(spec: VectorSpec, array: NDArray[Any], index: int, count: int) -> Vector:
    """Like `load`, but lanes from `count` on are `inf`, and their memory is not read."""
    vector = broadcast(spec, np.inf)
    if count > 0:
        vector[:count] = _slice_lanes(array, index, min(count, len(vector)))
    return vector


@Primitive
def store(array: NDArray[Any], index: int, vector: Vector) -> None:
    """Write `vector` from `array[index]` on."""
    _slice_lanes(array, index, len(vector))[:] = vector


@Primitive
def load_pairs(spec: VectorSpec, array: NDArray[Any], index: int) -> tuple[Vector, Vector]:
    """Return the first and the second members of consecutive pairs from `array[index]` on."""
    pairs = _slice_lanes(array, index, 2 * get_lane_count(spec))
    return pairs[::2].copy(), pairs[1::2].copy()


@Primitive
def store_pairs(array: NDArray[Any], index: int, first: Vector, second: Vector) -> None:
    """Write the lanes of `first` and `second` alternately, from `array[index]` on."""
    store(array, index, np.column_stack([first, second]).ravel())


@Primitive
def convert(spec: VectorSpec, vector: Vector) -> Vector:
    """Return `vector` in the dtype of `spec`. A float becomes an integer by truncation."""
    return vector.astype(decode_spec_dtype(spec.dtype).dtype)


@Primitive
def mask_lanes(vector: Vector, count: int) -> Vector:
    """Return `vector` with `inf` in the lanes from `count` on."""
    return np.where(np.arange(len(vector)) < count, vector, np.inf)


@Primitive
def minimum(vector: Vector, other: Vector | float) -> Vector:
    """Return the minimum of each lane, which is `other` where either is NaN."""
    other = np.asarray(other, np.result_type(vector))
    return np.where(vector < other, vector, other)[()]


@Primitive
def maximum(vector: Vector, other: Vector | float) -> Vector:
    """Return the maximum of each lane, which is `other` where either is NaN."""
    other = np.asarray(other, np.result_type(vector))
    return np.where(vector > other, vector, other)[()]


@Primitive
def subtract_fraction(vector: Vector, shift: int, unit: float) -> Vector:
    """Return ``vector - vector / 2**shift`` as a multiple of `unit`, which is 1 for integers.

    Floats are rounded towards 0, and integers to the nearest.
    """
    if (dtype := np.result_type(vector)).kind == "f":
        return np.trunc(vector * dtype.type((1 - 2.0**-shift) / unit)) * dtype.type(unit)
    return vector - (vector + (1 << shift - 1) >> shift)


@Primitive
def reduce_min(vector: Vector) -> float:
    """Return the smallest lane. No lane may be NaN."""
    return float(vector.min())


@Primitive
def find_lane(vector: Vector, value: float) -> int:
    """Return the index of the first lane that equals `value`, or 64 if none does."""
    return int(min(np.flatnonzero(vector == vector.dtype.type(value)), default=_MAX_LANE_COUNT))


@Primitive
def pack_negative_lanes(vector: Vector) -> int:
    """Return an integer whose bit k is set if lane k is below 0."""
    return sum(1 << lane for lane in np.flatnonzero(vector < 0).tolist())


@Primitive
def shift_up(vector: Vector, distance: int) -> Vector:
    """Move each lane up by `distance`, a power of two, and fill the first lanes with `inf`."""
    return np.pad(vector, (distance, 0), constant_values=np.inf)[:-distance]


@Primitive
def shift_down(vector: Vector, distance: int) -> Vector:
    """Move each lane down by `distance`, a power of two, and fill the last lanes with `inf`."""
    return np.pad(vector, (0, distance), constant_values=np.inf)[distance:]


def _slice_lanes(array: NDArray[Any], index: int, count: int) -> NDArray[Any]:
    if not 0 <= index <= len(array) - count:
        raise IndexError(f"{count} lanes at index {index} are out of bounds for size {len(array)}")
    return np.asarray(array)[index : index + count]
