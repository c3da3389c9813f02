"""Vectors of float32 for numba: one value a lane, with arithmetic, comparisons and a select.

They are LLVM's own vectors, which it lowers to whatever the processor has. A plain loop over lanes would
keep its running state in memory; these stay in registers from one sample to the next.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, overload, register_model

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2]
WIDTH = 16 if "+avx512f" in _FEATURES else 8 if "+avx" in _FEATURES else 4

_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_BITS = ir.VectorType(ir.IntType(1), WIDTH)
_INT = ir.IntType(32)


class _VectorType(types.Type):
    def __init__(self, name: str, llvm_type: ir.VectorType) -> None:
        super().__init__(name)
        self.llvm_type = llvm_type


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: _VectorType) -> None:
        super().__init__(manager, vector_type, vector_type.llvm_type)


_lanes = _VectorType("lanes", _FLOATS)
_mask = _VectorType("mask", _BITS)


def _shuffle(builder: ir.IRBuilder, vector: ir.Value, picks: list[int]) -> ir.Value:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INT, len(picks)), picks))


def _emit(result: types.Type, given: tuple[types.Type, ...], build: Callable[..., ir.Value]) -> Any:
    """An intrinsic's signature and code generator. A number among the operands goes to every lane."""

    def operand(context: Any, builder: ir.IRBuilder, value: ir.Value, kind: types.Type) -> ir.Value:
        if isinstance(kind, types.Number):
            number = context.cast(builder, value, kind, types.float32)
            return _shuffle(builder, builder.insert_element(_FLOATS(None), number, _INT(0)), [0] * WIDTH)
        return value

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        return build(builder, *(operand(context, builder, *pair) for pair in zip(values, given, strict=True)))

    return result(*given), generate


def _define(symbol: Callable[..., Any], result: types.Type, build: Callable[..., ir.Value]) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _emit(result, (a, b), build)

    @overload(symbol, inline="always")
    def choose(a: Any, b: Any) -> Any:
        def implementation(a: Any, b: Any) -> Any:
            return apply(a, b)

        return implementation if isinstance(a, _VectorType) or isinstance(b, _VectorType) else None


_define(operator.add, _lanes, ir.IRBuilder.fadd)
_define(operator.sub, _lanes, ir.IRBuilder.fsub)
_define(operator.mul, _lanes, ir.IRBuilder.fmul)
_define(operator.truediv, _lanes, ir.IRBuilder.fdiv)
_define(operator.gt, _mask, lambda builder, a, b: builder.fcmp_ordered(">", a, b))
_define(operator.lt, _mask, lambda builder, a, b: builder.fcmp_ordered("<", a, b))
_define(operator.and_, _mask, ir.IRBuilder.and_)
_define(operator.or_, _mask, ir.IRBuilder.or_)
_define(operator.xor, _mask, ir.IRBuilder.xor)


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """The number in every lane."""
    return _emit(_lanes, (number,), lambda builder, vector: vector)


@intrinsic
def where(_: Any, mask: Any, a: Any, b: Any) -> Any:
    """``a`` in the lanes of the mask, ``b`` in the others."""
    return _emit(_lanes, (mask, a, b), ir.IRBuilder.select)


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """``a * b + c``, in one instruction where the processor has it."""

    def build(builder: ir.IRBuilder, *operands: ir.Value) -> ir.Value:
        kind = ir.FunctionType(_FLOATS, [_FLOATS] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{WIDTH}f32")
        return builder.call(function, operands)

    return _emit(_lanes, (a, b, c), build)


@intrinsic
def any_lane(_: Any, mask: Any) -> Any:
    """Whether the mask holds any lane."""
    bits = ir.IntType(WIDTH)
    return _emit(
        types.boolean,
        (mask,),
        lambda builder, m: builder.icmp_unsigned("!=", builder.bitcast(m, bits), bits(0)),
    )


@intrinsic
def add_lanes(_: Any, total: Any, vector: Any) -> Any:
    """``total`` plus every lane, four lanes at a time, so that rounding is the same at any ``WIDTH``."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        total, fours = values
        for step in (1, 2):
            fours = builder.fadd(fours, _shuffle(builder, fours, [lane ^ step for lane in range(WIDTH)]))
        for lane in range(0, WIDTH, 4):
            total = builder.fadd(total, builder.extract_element(fours, _INT(lane)))
        return total

    return types.float32(types.float32, vector), generate


def _row_address(builder: ir.IRBuilder, rows: ir.Value, row: ir.Value) -> ir.Value:
    return builder.gep(builder.bitcast(rows, _FLOATS.as_pointer()), [row])


@intrinsic
def load(_: Any, rows: Any, row: Any) -> Any:
    """One row of the ``[row, lane]`` array that ``rows`` points to."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        return builder.load(_row_address(builder, *values), align=4)

    return _lanes(rows, types.intp), generate


@intrinsic
def store(_: Any, rows: Any, row: Any, vector: Any) -> Any:
    """Overwrite one row of the ``[row, lane]`` array that ``rows`` points to."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> None:
        builder.store(values[2], _row_address(builder, *values[:2]), align=4)

    return types.void(rows, types.intp, vector), generate
