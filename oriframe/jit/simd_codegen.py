"""The code of the primitives in `simd`, in LLVM's portable vector operations.

A long vector is an array of registers, because LLVM splits some vector lengths badly.
"""

import operator
from collections.abc import Callable, Iterable
from itertools import batched, pairwise
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.core.typing import templates
from numba.np.numpy_support import as_dtype, from_dtype

from .vector_spec import REGISTER_BYTES, VectorConstants, decode_spec_dtype

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)
#: The alignment in bytes that loads and stores assume: that of an int16.
_ALIGNMENT = 2
#: The size of `simd.get_scratch` on the stack.
_SCRATCH_VECTOR_COUNT = 3


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lane_count: int) -> None:
        self.dtype, self.lane_count = dtype, lane_count
        self.register_lane_count = min(lane_count, 8 * REGISTER_BYTES // dtype.bitwidth)
        self.register_count = lane_count // self.register_lane_count
        super().__init__(f"Vector({dtype}, {lane_count})")


@extending.register_model(_VectorType)
class _VectorModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector_type: _VectorType) -> None:
        lane_type = manager.lookup(vector_type.dtype).get_value_type()
        register_type = ir.VectorType(lane_type, vector_type.register_lane_count)
        super().__init__(
            manager, vector_type, ir.ArrayType(register_type, vector_type.register_count)
        )


class _Operand(NamedTuple):
    """An argument of a primitive: its Numba type and its LLVM value."""

    type: Any
    value: Any


def _get_constants(spec_type: Any) -> VectorConstants:
    return decode_spec_dtype(as_dtype(spec_type.dtype))


def _get_vector_type(spec_type: Any) -> _VectorType:
    constants = _get_constants(spec_type)
    return _VectorType(from_dtype(constants.dtype), constants.lane_count)


def _make_index_vector(indices: Iterable[int]) -> Any:
    values = list(indices)
    return ir.Constant(ir.VectorType(_INT32, len(values)), values)


def _make_infinite_register(register_type: Any) -> Any:
    return ir.Constant(register_type, [np.inf] * register_type.count)


class _Emitter:
    """Emits one call. Each public method is the primitive of the same name in `simd`."""

    def __init__(self, context: Any, builder: Any) -> None:
        self._context, self._builder = context, builder

    def get_lane_count(self, spec: _Operand) -> Any:
        return _INT64(_get_constants(spec.type).lane_count)

    def get_static_label_count(self, spec: _Operand) -> Any:
        return _INT64(_get_constants(spec.type).label_count)

    def get_static_radius(self, spec: _Operand) -> Any:
        return _INT64(_get_constants(spec.type).radius)

    def increment_without_unrolling(self, counter: _Operand) -> Any:
        # Empty inline assembly hides the trip count from LLVM and emits no instruction.
        integer_type = counter.value.type
        incremented = self._builder.add(counter.value, integer_type(1))
        signature = ir.FunctionType(integer_type, [integer_type])
        return self._builder.asm(signature, "", "=r,0", [incremented], False)

    def get_scratch(self, spec: _Operand, array: _Operand) -> Any:
        if not _get_constants(spec.type).label_count:
            return array.value
        context, builder = self._context, self._builder
        vector = context.get_value_type(_get_vector_type(spec.type))
        stack_space = cgutils.alloca_once(builder, ir.ArrayType(vector, _SCRATCH_VECTOR_COUNT))
        # The space outlives the kernel that requests it. LLVM's inliner would end its lifetime at
        # that kernel's return, and overlay other variables on it, unless it has a marker already.
        marker_type = ir.FunctionType(ir.VoidType(), [stack_space.type])
        marker = cgutils.get_or_insert_function(
            builder.module, marker_type, "llvm.lifetime.start.p0"
        )
        builder.call(marker, [stack_space])
        scratch = context.make_array(array.type)(context, builder, array.value)
        scratch.data = builder.bitcast(stack_space, scratch.data.type)
        return scratch._getvalue()

    def broadcast(self, spec: _Operand, value: _Operand) -> Any:
        return self._pack(self._unpack(value, _get_vector_type(spec.type)))

    def load(self, spec: _Operand, array: _Operand, index: _Operand) -> Any:
        pointers = self._get_pointers(_get_vector_type(spec.type), array, index)
        return self._pack(self._builder.load(pointer, align=_ALIGNMENT) for pointer in pointers)

    def load_masked(self, spec: _Operand, array: _Operand, index: _Operand, count: _Operand) -> Any:
        vector_type = _get_vector_type(spec.type)
        register_type = self._context.get_value_type(vector_type).element
        pointers = self._get_pointers(vector_type, array, index, checks_bounds=False)
        calls = [
            [pointer, _INT32(_ALIGNMENT), mask, _make_infinite_register(register_type)]
            for pointer, mask in zip(pointers, self._make_masks(vector_type, count), strict=True)
        ]
        name = f"llvm.masked.load.v{register_type.count}f{vector_type.dtype.bitwidth}.p0"
        signature = ir.FunctionType(register_type, [argument.type for argument in calls[0]])
        function = cgutils.get_or_insert_function(self._builder.module, signature, name)
        return self._pack(self._builder.call(function, arguments) for arguments in calls)

    def store(self, array: _Operand, index: _Operand, vector: _Operand) -> Any:
        pointers = self._get_pointers(vector.type, array, index)
        for register, pointer in zip(self._unpack(vector), pointers, strict=True):
            self._builder.store(register, pointer, align=_ALIGNMENT)
        return self._context.get_dummy_value()

    def load_pairs(self, spec: _Operand, array: _Operand, index: _Operand) -> Any:
        vector_type = _get_vector_type(spec.type)
        pointers = self._get_pair_pointers(vector_type, array, index)
        halves = [[self._builder.load(p, align=_ALIGNMENT) for p in pair] for pair in pointers]
        lanes = range(2 * vector_type.register_lane_count)
        return self._pack(
            self._pack(self._shuffle(low, high, lanes[member::2]) for low, high in halves)
            for member in range(2)
        )

    def store_pairs(
        self, array: _Operand, index: _Operand, first: _Operand, second: _Operand
    ) -> Any:
        width = first.type.register_lane_count
        lanes = [lane // 2 + lane % 2 * width for lane in range(2 * width)]
        pointers = self._get_pair_pointers(first.type, array, index)
        for a, b, pair in zip(self._unpack(first), self._unpack(second), pointers, strict=True):
            for half, pointer in zip(batched(lanes, width, strict=True), pair, strict=True):
                self._builder.store(self._shuffle(a, b, half), pointer, align=_ALIGNMENT)
        return self._context.get_dummy_value()

    def convert(self, spec: _Operand, vector: _Operand) -> Any:
        builder, target = self._builder, _get_vector_type(spec.type)
        width, lanes, joined = vector.type.register_lane_count, range(target.lane_count), None
        for k, register in enumerate(self._unpack(vector)):
            widened = self._shuffle(register, register, [lane % width for lane in lanes])
            blend = [lane + len(lanes) * (lane // width == k) for lane in lanes]
            joined = self._shuffle(joined or widened, widened, blend)
        if isinstance(target.dtype, types.Integer):
            cast = builder.fptosi
        elif isinstance(vector.type.dtype, types.Integer):
            cast = builder.sitofp
        else:
            cast = builder.fpext if target.dtype > vector.type.dtype else builder.fptrunc
        joined = cast(joined, ir.VectorType(self._context.get_value_type(target.dtype), len(lanes)))
        groups = batched(lanes, target.register_lane_count, strict=True)
        return self._pack(self._shuffle(joined, joined, group) for group in groups)

    def mask_lanes(self, vector: _Operand, count: _Operand) -> Any:
        return self._pack(
            self._builder.select(mask, register, _make_infinite_register(register.type))
            for register, mask in zip(
                self._unpack(vector), self._make_masks(vector.type, count), strict=True
            )
        )

    def minimum(self, vector: _Operand, other: _Operand) -> Any:
        return self.apply_lanewise(self._select_minimum, vector, other)

    def maximum(self, vector: _Operand, other: _Operand) -> Any:
        return self.apply_lanewise(self._select_maximum, vector, other)

    def subtract_fraction(self, vector: _Operand, shift: _Operand, unit: _Operand) -> Any:
        builder, divisor = self._builder, self._builder.shl(_INT64(1), shift.value)
        if isinstance(getattr(vector.type, "dtype", vector.type), types.Integer):
            half = _Operand(types.int64, builder.lshr(divisor, _INT64(1)))
            biased = _Operand(vector.type, self.apply_lanewise(builder.add, vector, half))
            fraction = _Operand(vector.type, self.apply_lanewise(builder.ashr, biased, shift))
            return self.apply_lanewise(builder.sub, vector, fraction)
        real_divisor = builder.sitofp(divisor, ir.DoubleType())
        factor = builder.fdiv(builder.fsub(real_divisor, real_divisor.type(1)), real_divisor)
        real_unit = self._context.cast(builder, unit.value, unit.type, types.float64)
        scale = _Operand(types.float64, builder.fdiv(factor, real_unit))
        units = _Operand(vector.type, self.apply_lanewise(self._truncate_product, vector, scale))
        return self.apply_lanewise(builder.fmul, units, unit)

    def reduce_min(self, vector: _Operand) -> Any:
        registers = self._unpack(vector)
        while len(registers) > 1:
            registers = [*registers[2:], self._select_minimum(*registers[:2])]
        (minima,), lanes = registers, range(vector.type.register_lane_count)
        for bit in range(len(lanes).bit_length() - 1):
            swapped = self._shuffle(minima, minima, [lane ^ 1 << bit for lane in lanes])
            minima = self._select_minimum(minima, swapped)
        return self._builder.extract_element(minima, _INT32(0))

    def find_lane(self, vector: _Operand, value: _Operand) -> Any:
        target = self._unpack(value, vector.type)[0]
        masks = [self._builder.fcmp_ordered("==", r, target) for r in self._unpack(vector)]
        return self._builder.cttz(self._pack_bits(masks), ir.IntType(1)(0))

    def pack_negative_lanes(self, vector: _Operand) -> Any:
        return self._pack_bits([self._is_less(r, r.type(None)) for r in self._unpack(vector)])

    def shift_up(self, vector: _Operand, distance: _Operand) -> Any:
        return self._shift_lanes(vector, distance, direction=1)

    def shift_down(self, vector: _Operand, distance: _Operand) -> Any:
        return self._shift_lanes(vector, distance, direction=-1)

    def apply_lanewise(self, emit: Callable[..., Any], vector: _Operand, other: _Operand) -> Any:
        """Combine `vector` with a vector or a number. Also emits the arithmetic operators."""
        if not isinstance(vector.type, _VectorType):
            number = self._context.cast(self._builder, other.value, other.type, vector.type)
            return emit(vector.value, number)
        right = self._unpack(other, vector.type)
        return self._pack(map(emit, self._unpack(vector), right, strict=True))

    def _unpack(self, operand: _Operand, vector_type: _VectorType | None = None) -> list[Any]:
        """Return the registers of a vector, or those of `vector_type` filled with a number."""
        if vector_type is None or operand.type == vector_type:
            indices = range(operand.type.register_count)
            return [self._builder.extract_value(operand.value, k) for k in indices]
        return [self._splat(operand, vector_type.dtype, vector_type)] * vector_type.register_count

    def _pack(self, registers: Iterable[Any]) -> Any:
        return cgutils.pack_array(self._builder, list(registers))

    def _pack_bits(self, masks: list[Any]) -> Any:
        """Return an int64 with one bit for each lane of the registers `masks`."""
        builder, width, bits = self._builder, masks[0].type.count, _INT64(0)
        for k, mask in enumerate(masks):
            word = builder.zext(builder.bitcast(mask, ir.IntType(width)), _INT64)
            bits = builder.or_(bits, builder.shl(word, _INT64(k * width)))
        return bits

    def _splat(self, number: _Operand, lane_type: Any, vector_type: _VectorType) -> Any:
        """Return one register with `number`, cast to `lane_type`, in every lane."""
        lane = self._context.cast(self._builder, number.value, number.type, lane_type)
        empty = ir.Constant(ir.VectorType(lane.type, vector_type.register_lane_count), None)
        register = self._builder.insert_element(empty, lane, _INT32(0))
        return self._shuffle(register, empty, [0] * vector_type.register_lane_count)

    def _shuffle(self, first: Any, second: Any, lanes: Iterable[int]) -> Any:
        return self._builder.shuffle_vector(first, second, _make_index_vector(lanes))

    def _truncate_product(self, first: Any, second: Any) -> Any:
        kind, module = first.type, self._builder.module
        is_vector = isinstance(kind, ir.VectorType)
        name = f"v{kind.count}{kind.element.intrinsic_name}" if is_vector else kind.intrinsic_name
        signature = ir.FunctionType(kind, [kind])
        truncate = cgutils.get_or_insert_function(module, signature, f"llvm.trunc.{name}")
        return self._builder.call(truncate, [self._builder.fmul(first, second)])

    def _select_minimum(self, first: Any, second: Any) -> Any:
        return self._builder.select(self._is_less(first, second), first, second)

    def _select_maximum(self, first: Any, second: Any) -> Any:
        return self._builder.select(self._is_less(second, first), first, second)

    def _is_less(self, first: Any, second: Any) -> Any:
        is_integer = isinstance(getattr(first.type, "element", first.type), ir.IntType)
        compare = self._builder.icmp_signed if is_integer else self._builder.fcmp_ordered
        return compare("<", first, second)

    def _make_masks(self, vector_type: _VectorType, count: _Operand) -> list[Any]:
        """Return, for each register, the mask of the lanes before `count`."""
        limit, width = self._splat(count, types.int32, vector_type), vector_type.register_lane_count
        return [
            self._builder.icmp_signed("<", _make_index_vector(range(start, start + width)), limit)
            for start in range(0, vector_type.lane_count, width)
        ]

    def _get_pointers(
        self, vector_type: _VectorType, array: _Operand, index: _Operand, checks_bounds: bool = True
    ) -> list[Any]:
        """Return the address of each register of the vector at `array[index]`."""
        context, builder = self._context, self._builder
        if (array.type.dtype, array.type.ndim, array.type.layout) != (vector_type.dtype, 1, "C"):
            raise TypeError(f"a {vector_type} needs a flat array of its dtype, not {array.type}")
        struct = context.make_array(array.type)(context, builder, array.value)
        first = context.cast(builder, index.value, index.type, types.int64)
        if checks_bounds and context.enable_boundscheck:
            for position in first, builder.add(first, _INT64(vector_type.lane_count - 1)):
                cgutils.do_boundscheck(context, builder, position, struct.nitems)
        pointer_type = context.get_value_type(vector_type).element.as_pointer()
        start = builder.bitcast(builder.gep(struct.data, [first]), pointer_type)
        return [builder.gep(start, [_INT64(k)]) for k in range(vector_type.register_count)]

    def _get_pair_pointers(
        self, vector_type: _VectorType, array: _Operand, index: _Operand
    ) -> list[tuple[Any, ...]]:
        """Return the addresses of the two registers of pairs for each register of a vector."""
        width, count = vector_type.register_lane_count, vector_type.register_count
        pointers = []
        for k in range(2):
            offset = index.value.type(k * width * count)
            start = _Operand(index.type, self._builder.add(index.value, offset))
            pointers += self._get_pointers(vector_type, array, start)
        return list(batched(pointers, 2, strict=True))

    def _shift_lanes(self, vector: _Operand, distance: _Operand, direction: int) -> Any:
        """The lanes of a shuffle are constants, so each power of two has its own branch."""
        builder, width = self._builder, vector.type.register_lane_count
        registers = self._unpack(vector)
        padding = [_make_infinite_register(registers[0].type)] * len(registers)
        pairs = list(pairwise(padding + registers + padding))
        shifted = cgutils.alloca_once_value(builder, self._pack(padding))
        for exponent in range((vector.type.lane_count - 1).bit_length()):
            index, lane = divmod(vector.type.lane_count - direction * 2**exponent, width)
            is_selected = builder.icmp_signed(
                "==", distance.value, distance.value.type(2**exponent)
            )
            with builder.if_then(is_selected):
                lanes, inputs = range(lane, lane + width), pairs[index:][: len(registers)]
                builder.store(self._pack(self._shuffle(*pair, lanes) for pair in inputs), shifted)
        return builder.load(shifted)


def _infer_return_type(name: str, argument_types: Any) -> Any:
    match name:
        case "get_lane_count" | "get_static_label_count" | "get_static_radius":
            return types.int64
        case "find_lane" | "pack_negative_lanes":
            return types.int64
        case "broadcast" | "convert" | "load" | "load_masked":
            return _get_vector_type(argument_types[0])
        case "get_scratch":
            return argument_types[1]
        case "reduce_min":
            return argument_types[0].dtype
        case "load_pairs":
            return types.UniTuple(_get_vector_type(argument_types[0]), 2)
        case "store" | "store_pairs":
            return types.none
    return argument_types[0]


def create_function_type(primitive: object, name: str) -> Any:
    """Register the typing and the lowering of `primitive`, and return its Numba type."""

    class Template(templates.AbstractTemplate):  # type: ignore[misc]
        key = primitive

        def generic(self, argument_types: Any, _keywords: Any) -> Any:
            return _infer_return_type(name, argument_types)(*argument_types)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        emit = getattr(_Emitter(context, builder), name)
        return emit(*map(_Operand, signature.args, values, strict=True))

    extending.lower_builtin(primitive, types.VarArg(types.Any))(lower)
    return types.Function(Template)


def _register_operator(function: Callable[..., Any], instruction: str) -> None:
    """Register an operator by its integer instruction. That for floats has the prefix "f"."""

    def infer_type(left: Any, right: Any) -> Any:
        return left if isinstance(left, _VectorType) else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = map(_Operand, signature.args, values, strict=True)
        prefix = "f" * isinstance(signature.args[0].dtype, types.Float)
        emit = getattr(builder, prefix + instruction)
        return _Emitter(context, builder).apply_lanewise(emit, *operands)

    extending.type_callable(function)(lambda _context: infer_type)
    extending.lower_builtin(function, _VectorType, types.Any)(lower)


_register_operator(operator.add, "add")
_register_operator(operator.sub, "sub")
_register_operator(operator.mul, "mul")
_register_operator(operator.rshift, "ashr")
# This module is imported during type inference, after Numba has read its registries.
cpu_target.typing_context.refresh()
