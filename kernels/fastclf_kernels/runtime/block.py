"""A small matrix held in vector registers, as a Numba type, and its arithmetic.

A block has `rows` x `lanes` floats, both fixed at compile time. Operators broadcast as NumPy's do:
a column times a row is an outer product, and a number fits any shape. LLVM maps each row onto as
many registers as the CPU needs, so the same source serves AVX-512, AVX2, SSE and NEON.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

type Block = Any
"""In annotations, a block inside compiled code."""

type Emitter = Callable[..., Any]
INT32 = ir.IntType(32)


class BlockType(types.Type):
    def __init__(self, dtype: Any, rows: int, lanes: int) -> None:
        self.dtype, self.rows, self.lanes = dtype, rows, lanes
        super().__init__(name=f"{dtype}x{rows}x{lanes}")

    @property
    def row_type(self) -> Any:
        element = ir.FloatType() if self.dtype == types.float32 else ir.DoubleType()
        return ir.VectorType(element, self.lanes)


class _BlockModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: BlockType) -> None:
        super().__init__(manager, kind, ir.ArrayType(kind.row_type, kind.rows))


extending.register_model(BlockType)(_BlockModel)


def common_type(*kinds: Any) -> BlockType | None:
    """The type that operands broadcast to, if they do. Numbers take the blocks' precision."""
    blocks = [kind for kind in kinds if isinstance(kind, BlockType)]
    if not blocks or not all(
        isinstance(kind, BlockType | types.Number | types.Boolean) for kind in kinds
    ):
        return None
    rows = max(kind.rows for kind in blocks)
    lanes = max(kind.lanes for kind in blocks)
    if any(kind.rows not in (1, rows) or kind.lanes not in (1, lanes) for kind in blocks):
        return None
    return BlockType(max(kind.dtype for kind in blocks), rows, lanes)


def broadcast(context: Any, builder: Any, value: Any, kind: Any, target: BlockType) -> list[Any]:
    """The rows of a block or a number, in the target's shape and precision."""
    if isinstance(kind, BlockType):
        rows = [builder.extract_value(value, i) for i in range(kind.rows)]
        if kind.dtype != target.dtype:
            convert = builder.fpext if target.dtype == types.float64 else builder.fptrunc
            rows = [
                convert(row, ir.VectorType(target.row_type.element, kind.lanes)) for row in rows
            ]
    else:
        rows = [one_lane(builder, context.cast(builder, value, kind, target.dtype))]
    if rows[0].type.count != target.lanes:
        rows = [pick_lanes(builder, row, [0] * target.lanes) for row in rows]
    return rows * (target.rows // len(rows))


def one_lane(builder: Any, scalar: Any) -> Any:
    return builder.insert_element(ir.VectorType(scalar.type, 1)(None), scalar, INT32(0))


def pick_lanes(builder: Any, row: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(row, row, ir.VectorType(INT32, len(lanes))(list(lanes)))


def constant(row_type: Any, value: float) -> Any:
    return row_type([value] * row_type.count)


def call_llvm(builder: Any, name: str, result_type: Any, *args: Any) -> Any:
    """Call the LLVM intrinsic `name`, in its variant for the vector type `result_type`."""
    suffix = f"v{result_type.count}{result_type.element.intrinsic_name}"
    signature = ir.FunctionType(result_type, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, args)


def lanewise(emit_row: Emitter) -> Emitter:
    """A Numba lowering that applies `emit_row(builder, *rows)` to broadcast operands."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = signature.return_type
        operands = zip(args, signature.args, strict=True)
        rows = [broadcast(context, builder, value, kind, result) for value, kind in operands]
        return cgutils.pack_array(builder, [emit_row(builder, *r) for r in zip(*rows, strict=True)])

    return lower


def _define_binary(emit_row: Emitter, *functions: Any) -> None:
    for function in functions:
        extending.type_callable(function)(lambda _: lambda a, b: common_type(a, b))
        for kinds in (BlockType, BlockType), (BlockType, types.Number), (types.Number, BlockType):
            extending.lower_builtin(function, *kinds)(lanewise(emit_row))


def _define_unary(emit_row: Emitter, function: Any) -> None:
    extending.type_callable(function)(lambda _: lambda a: common_type(a))
    extending.lower_builtin(function, BlockType)(lanewise(emit_row))


def _emit_differs(builder: Any, a: Any, b: Any) -> Any:
    differs = builder.fcmp_ordered("!=", a, b)
    return builder.select(differs, constant(a.type, 1.0), constant(a.type, 0.0))


def emit_max(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", b, a), b, a)


def emit_min(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", b, a), b, a)


_define_binary(ir.IRBuilder.fadd, operator.add, operator.iadd)
_define_binary(ir.IRBuilder.fsub, operator.sub, operator.isub)
_define_binary(ir.IRBuilder.fmul, operator.mul, operator.imul)
_define_binary(ir.IRBuilder.fdiv, operator.truediv)
_define_binary(lambda builder, a, b: call_llvm(builder, "pow", a.type, a, b), operator.pow)
_define_binary(_emit_differs, operator.ne)
_define_binary(emit_max, max)
_define_binary(emit_min, min)
_define_unary(ir.IRBuilder.fneg, operator.neg)
_define_unary(lambda builder, a: call_llvm(builder, "fabs", a.type, a), abs)
_define_unary(lambda builder, a: call_llvm(builder, "sqrt", a.type, a), math.sqrt)
