"""Compile-time constants of SIMD kernels, encoded in the type of an argument."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

#: An empty array whose type holds compile-time constants; see `make_vector_spec`.
VectorSpec = NDArray[Any]
#: The width of an AVX2 register. LLVM maps it to narrower or wider hardware.
REGISTER_BYTES = 32


class VectorConstants(NamedTuple):
    """The arguments of `make_vector_spec`."""

    dtype: np.dtype[Any]
    lane_count: int
    label_count: int
    radius: int


@functools.cache
def make_vector_spec(
    dtype: str, lane_count: int, label_count: int = 0, radius: int = -1
) -> VectorSpec:
    """Return a kernel argument that makes its parameters compile-time constants.

    Numba specialises a kernel by the types of its arguments. So the constants are encoded in a
    structured dtype, `label_count` and `radius` as the name of its one field. Each distinct spec
    costs a compilation.

    Parameters
    ----------
    dtype : {"float32", "float64", "int16"}
        The type of a lane. Integers have only loads, stores, operators, `minimum` and `maximum`.
    lane_count : int
        The lanes in a vector, up to 64: a power of two, or a multiple of the lanes in a register.
    label_count : int
        The value of `get_static_label_count`.
    radius : int
        The value of `get_static_radius`.

    Returns
    -------
    VectorSpec
    """
    return np.empty(0, [(f"{label_count} {radius}", dtype, (lane_count,))])


def decode_spec_dtype(spec_dtype: Any) -> VectorConstants:
    """Return the constants that `make_vector_spec` encoded in the dtype of its result."""
    (name,), field = spec_dtype.names, spec_dtype[0]
    return VectorConstants(field.base, field.shape[0], *map(int, name.split()))
