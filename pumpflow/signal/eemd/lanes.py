"""Vectors of float32 for numba: one value a lane, with arithmetic, comparisons and a select.

They are LLVM's own vectors, which it lowers to whatever the processor has. A plain loop over lanes would
keep its running state in memory; these stay in registers from one sample to the next.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from pumpflow.signal.eemd.processor import WIDTH

# These exist in compiled code alone, so to a type checker they are only names.
Lanes: TypeAlias = Any  # WIDTH float32 values
Mask: TypeAlias = Any  # WIDTH truth values
Pointer: TypeAlias = Any  # the first element of a C array; indexing it checks no bounds

inlined = extending.register_jitable(forceinline=True, error_model="numpy")
"""Decorates a part of the kernel. Inlined, its vectors stay in registers."""

# An intrinsic's first parameter is numba's typing context. Callers leave it out, which mypy cannot follow.
intrinsic: Callable[..., Any] = extending.intrinsic

_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_TRUTHS = ir.VectorType(ir.IntType(1), WIDTH)
_BITS = ir.IntType(WIDTH)
_INT = ir.IntType(32)
# LLVM may fuse a * b + c and ignore the sign of zero. It may not reorder, nor assume finite values.
_FUSED = ("contract", "nsz")


class _VectorType(types.Type):
    def __init__(self, name: str, llvm_type: ir.VectorType) -> None:
        super().__init__(name)
        self.llvm_type = llvm_type


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: _VectorType) -> None:
        super().__init__(manager, vector_type, vector_type.llvm_type)


_lanes = _VectorType("lanes", _FLOATS)
_mask = _VectorType("mask", _TRUTHS)


def _emit(signature: Any, build: Callable[..., Any]) -> Any:
    """What numba asks of an intrinsic, from a function of LLVM's builder and the operands."""
    return signature, lambda context, builder, signature, operands: build(builder, *operands)


def _shuffle(builder: ir.IRBuilder, vector: ir.Value, picks: list[int]) -> ir.Value:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT, WIDTH)(picks))


def _spread(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    if value.type != _FLOATS.element:
        return value
    return _shuffle(builder, builder.insert_element(_FLOATS(None), value, _INT(0)), [0] * WIDTH)


def _operand(kind: types.Type) -> types.Type:
    """Numba converts a number to float32 for us, and `_spread` then puts it in every lane."""
    return types.float32 if isinstance(kind, types.Number) else kind


def _define(symbol: Callable[..., Any], result: types.Type, build: Callable[..., ir.Value]) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        signature = result(_operand(a), _operand(b))
        return _emit(
            signature, lambda builder, a, b: build(builder, _spread(builder, a), _spread(builder, b))
        )

    @overload(symbol, jit_options={"forceinline": True})
    def choose(a, b):  # type: ignore[no-untyped-def]  # numba wants it to match the lambda's signature
        if isinstance(a, _VectorType) or isinstance(b, _VectorType):
            return lambda a, b: apply(a, b)
        return None


_define(operator.add, _lanes, partial(ir.IRBuilder.fadd, flags=_FUSED))
_define(operator.sub, _lanes, partial(ir.IRBuilder.fsub, flags=_FUSED))
_define(operator.mul, _lanes, partial(ir.IRBuilder.fmul, flags=_FUSED))
_define(operator.truediv, _lanes, ir.IRBuilder.fdiv)
_define(operator.gt, _mask, lambda builder, a, b: builder.fcmp_ordered(">", a, b))
_define(operator.lt, _mask, lambda builder, a, b: builder.fcmp_ordered("<", a, b))
_define(operator.and_, _mask, ir.IRBuilder.and_)


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """The number in every lane."""
    return _emit(_lanes(types.float32), _spread)


@intrinsic
def where(_: Any, mask: Any, a: Any, b: Any) -> Any:
    """``a`` in the mask's lanes and ``b`` in the others; for named tuples of vectors, field by field."""

    def select(builder: ir.IRBuilder, mask: ir.Value, a: ir.Value, b: ir.Value) -> ir.Value:
        return builder.select(mask, _spread(builder, a), _spread(builder, b))

    def select_fields(builder: ir.IRBuilder, mask: ir.Value, a: ir.Value, b: ir.Value) -> ir.Value:
        fields = zip(cgutils.unpack_tuple(builder, a), cgutils.unpack_tuple(builder, b), strict=True)
        return cgutils.pack_array(builder, [select(builder, mask, *pair) for pair in fields])

    if isinstance(a, types.BaseTuple):
        return _emit(a(mask, a, b), select_fields)
    return _emit(_lanes(mask, _operand(a), _operand(b)), select)


@intrinsic
def to_bits(_: Any, mask: Any) -> Any:
    """The mask as an integer, a bit a lane."""
    return _emit(
        types.int64(mask), lambda builder, m: builder.zext(builder.bitcast(m, _BITS), ir.IntType(64))
    )


@intrinsic
def to_mask(_: Any, bits: Any) -> Any:
    """The inverse of `to_bits`."""
    return _emit(
        _mask(types.int64), lambda builder, bits: builder.bitcast(builder.trunc(bits, _BITS), _TRUTHS)
    )


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def build(builder: ir.IRBuilder, sums: ir.Value) -> ir.Value:
        step = WIDTH
        while step := step // 2:
            sums = builder.fadd(sums, _shuffle(builder, sums, [lane ^ step for lane in range(WIDTH)]))
        return builder.extract_element(sums, _INT(0))

    return _emit(types.float32(vector), build)


def _address(builder: ir.IRBuilder, rows: ir.Value, row: ir.Value) -> ir.Value:
    return builder.gep(builder.bitcast(rows, _FLOATS.as_pointer()), [row])


@intrinsic
def load(_: Any, rows: Any, row: Any) -> Any:
    """One row of a ``[row, lane]`` array."""
    return _emit(_lanes(rows, types.intp), lambda builder, *at: builder.load(_address(builder, *at), align=4))


@intrinsic
def store(_: Any, rows: Any, row: Any, vector: Any) -> Any:
    """Overwrite one row of a ``[row, lane]`` array."""

    def build(builder: ir.IRBuilder, rows: ir.Value, row: ir.Value, vector: ir.Value) -> None:
        builder.store(vector, _address(builder, rows, row), align=4)

    return _emit(types.void(rows, types.intp, vector), build)
