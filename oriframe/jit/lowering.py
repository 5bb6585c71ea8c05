"""Translation of a typed kernel to LLVM IR, with fewer instructions than Numba emits.

The time of every later stage is proportional to the instruction count. Numba copies an array's
descriptor to the stack at each access, and gives each bounds check two exception paths. LLVM
removes all of that again, so the machine code is equivalent.
"""

import copy
import functools
from collections import Counter
from typing import Any

from llvmlite import ir as llvm_ir
from numba import types
from numba.core import cgutils, ir, lowering, pythonapi
from numba.core.analysis import compute_cfg_from_blocks, compute_use_defs, must_use_alloca

from .typing_context import resolve_operator

#: With bounds checks, a kernel of more instructions is called instead of inlined. Optimising one
#: huge function takes longer than the calls.
_MAX_CHECKED_INLINED_SIZE = 2000


class KernelLower(lowering.Lower):  # type: ignore[misc]
    """Numba's lowering, specialised for code without reference counts."""

    def _find_singly_assigned_variable(self) -> None:
        """Find the variables that need no stack slot: one assignment dominates all their uses."""
        self._singly_assigned_vars: set[str] = set()
        self._blk_local_varmap: dict[str, Any] = {}
        if self.generator_info:
            return
        blocks = self.func_ir.blocks
        assignments = [
            (assignment.target.name, label)
            for label, block in blocks.items()
            for assignment in block.find_insts(ir.Assign)
        ]
        counts, defining_blocks = Counter(name for name, _ in assignments), dict(assignments)
        names = {name for name, count in counts.items() if count == 1} - must_use_alloca(blocks)
        dominators = compute_cfg_from_blocks(blocks).dominators()
        for label, used_names in compute_use_defs(blocks).usemap.items():
            for name in used_names & names:
                source = defining_blocks[name]
                # Blocks are lowered in the order of their labels.
                if source >= label or source not in dominators.get(label, ()):
                    names.remove(name)
        self._singly_assigned_vars = names

    def post_lower(self) -> None:
        super().post_lower()
        library = self.library
        library.inlined_size += sum(len(block.instructions) for block in self.function.blocks)
        # A returned array may point into the stack frame, so its kernel has to be inlined.
        is_scalar = isinstance(self.fndesc.restype, types.Number | types.Boolean | types.NoneType)
        is_large = library.inlined_size > _MAX_CHECKED_INLINED_SIZE
        if self.context.enable_boundscheck and is_scalar and is_large:
            self.function.attributes.discard("alwaysinline")
            self.function.attributes.add("noinline")
            library.inlined_size = 0

    def storevar(self, value: Any, name: str, argidx: int | None = None) -> None:
        if name in self._singly_assigned_vars:
            self._blk_local_varmap[name] = value
        else:
            self.builder.store(value, self.getvar(name))

    def lower_binop(self, resty: Any, expr: Any, op: Any) -> Any:
        signature = self.fndesc.calltypes[expr]
        has_constant = expr.static_lhs is not ir.UNDEFINED or expr.static_rhs is not ir.UNDEFINED
        if has_constant or not all(isinstance(t, types.Number) for t in signature.args):
            return super().lower_binop(resty, expr, op)
        typing_context = self.context.typing_context
        function_type = typing_context.resolve_value_type(op)
        overload = resolve_operator(typing_context, function_type, signature.args)
        operands = [*map(self._cast_var, (expr.lhs, expr.rhs), signature.args, strict=True)]
        result = self.context.get_function(function_type, overload)(self.builder, operands)
        return self.context.cast(self.builder, result, signature.return_type, resty)

    def _lower_call_RecursiveCall(self, fnty: Any, expr: Any, signature: Any) -> Any:
        """Call by name. Numba would look up the address, which an inlined kernel lacks."""

        def call_by_name(builder: Any, name: str, signature: Any, values: Any) -> Any:
            descriptor = copy.copy(self.fndesc)
            descriptor.mangled_name = name
            descriptor.restype, descriptor.argtypes = signature.return_type, signature.args
            descriptor.args = [f"argument{index}" for index in range(len(values))]
            return self.context.call_internal(builder, descriptor, signature, values)

        self.context.call_unresolved = call_by_name
        return super()._lower_call_RecursiveCall(fnty, expr, signature)

    def create_cpython_wrapper(self, release_gil: bool = False) -> None:
        self.context.get_python_api = functools.partial(_KernelPythonApi, self.context)
        super().create_cpython_wrapper(release_gil)

    def lower_getitem(self, resty: Any, expr: Any, value: Any, index: Any, signature: Any) -> Any:
        if not self._is_element_access(value, signature):
            return super().lower_getitem(resty, expr, value, index, signature)
        array_type, pointer = signature.args[0], self._get_element_pointer(value, index, signature)
        element = self.context.unpack_value(
            self.builder, array_type.dtype, pointer, _get_alignment(array_type)
        )
        return self.context.cast(self.builder, element, array_type.dtype, resty)

    def lower_setitem(self, target_var: Any, index_var: Any, value_var: Any, signature: Any) -> Any:
        if not self._is_element_access(target_var, signature):
            return super().lower_setitem(target_var, index_var, value_var, signature)
        array_type, _, value_type = signature.args
        value = self._cast_var(value_var, value_type)
        pointer = self._get_element_pointer(target_var, index_var, signature)
        element = self.context.cast(self.builder, value, value_type, array_type.dtype)
        return self.context.pack_value(
            self.builder, array_type.dtype, element, pointer, _get_alignment(array_type)
        )

    def _is_element_access(self, array: Any, signature: Any) -> bool:
        """Return whether `signature` indexes one element of `array`, outside a `try` block."""
        array_type, index_types = self.typeof(array.name), _list_members(signature.args[1])
        return (
            type(array_type) is types.Array
            and isinstance(array_type.dtype, types.Number | types.Boolean | types.Record)
            and len(index_types) == array_type.ndim > 0
            and all(isinstance(index_type, types.Integer) for index_type in index_types)
            and not hasattr(self.builder, "_in_try_block")
        )

    def _get_element_pointer(self, array_var: Any, index_var: Any, signature: Any) -> Any:
        """Return the address of `array[index]`. A negative index counts from the end."""
        builder, array_type, index_type = self.builder, signature.args[0], signature.args[1]
        array, index = self._cast_var(array_var, array_type), self._cast_var(index_var, index_type)
        model = self.context.data_model_manager[array_type]
        shape = cgutils.unpack_tuple(builder, model.get(builder, array, "shape"))
        strides = []
        if array_type.layout == "A":
            strides = cgutils.unpack_tuple(builder, model.get(builder, array, "strides"))
        is_tuple = isinstance(index_type, types.BaseTuple)
        indices = cgutils.unpack_tuple(builder, index) if is_tuple else [index]
        positions = [
            *map(self._normalize_index, indices, _list_members(index_type), shape, strict=True)
        ]
        data = model.get(builder, array, "data")
        if array_type.ndim == 1 and not strides:
            return builder.gep(data, positions)
        return cgutils.get_item_pointer2(
            self.context, builder, data, shape, strides, array_type.layout, positions
        )

    def _normalize_index(self, index: Any, index_type: Any, size: Any) -> Any:
        builder = self.builder
        word_type = types.intp if index_type.signed else types.uintp
        index = self.context.cast(builder, index, index_type, word_type)
        if index_type.signed:
            is_negative = builder.icmp_signed("<", index, index.type(0))
            index = builder.select(is_negative, builder.add(index, size), index)
        if self.context.enable_boundscheck:
            next_block = builder.append_basic_block()
            is_valid = builder.icmp_unsigned("<", index, size)
            builder.cbranch(is_valid, next_block, self._index_error_block)
            builder.position_at_end(next_block)
        return index

    @functools.cached_property
    def _index_error_block(self) -> Any:
        block = self.builder.append_basic_block("index_error")
        with self.builder.goto_block(block):
            self.call_conv.return_user_exc(self.builder, IndexError, ("index is out of bounds",))
        return block


class _KernelPythonApi(pythonapi.PythonAPI):  # type: ignore[misc]
    def to_native_value(self, typ: Any, obj: Any) -> Any:
        """Read an array from its `PyArrayObject`. The dispatcher has checked its type."""
        if type(typ) is not types.Array or typ.ndim == 0:
            return super().to_native_value(typ, obj)
        builder, context = self.builder, self.context
        model = context.data_model_manager[typ]
        data_type = context.get_data_type(typ.dtype)
        sizes_type = context.get_value_type(model.get_type("shape")).as_pointer()
        # The fields after the object header: data, nd, dimensions, strides.
        header = llvm_ir.LiteralStructType(
            [data_type.as_pointer(), llvm_ir.IntType(32), sizes_type, sizes_type]
        )
        address = cgutils.pointer_add(builder, obj, object.__basicsize__, header.as_pointer())
        data, _, shape, strides = cgutils.unpack_tuple(builder, builder.load(address), 4)
        shape, strides = builder.load(shape), builder.load(strides)
        members = {
            "parent": obj,
            "nitems": functools.reduce(builder.mul, cgutils.unpack_tuple(builder, shape)),
            "itemsize": cgutils.intp_t(context.get_abi_sizeof(data_type)),
            "data": data,
            "shape": shape,
            "strides": strides,
        }
        array = context.get_constant_null(typ)
        for name, member in members.items():
            array = model.set(builder, array, member, name)
        return pythonapi.NativeValue(array)


def _list_members(numba_type: Any) -> Any:
    return numba_type.types if isinstance(numba_type, types.BaseTuple) else [numba_type]


def _get_alignment(array_type: Any) -> int | None:
    return None if array_type.aligned else 1
