"""Loads, stores and reductions of register blocks, and the shape of the host's registers.

Offsets count elements from the start of a C-contiguous array, whatever its dimensions. `rows` and
`lanes` must be constants. With `NUMBA_BOUNDSCHECK=1` every access here is checked too.
"""

import functools
import platform
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from fastclf_kernels.runtime.block import (
    INT32,
    BlockType,
    Emitter,
    broadcast,
    call_llvm,
    common_type,
    constant,
    emit_max,
    emit_min,
    lanewise,
    one_lane,
    pick_lanes,
)
from fastclf_kernels.runtime.compiler import allow_vector_width, cpu_features

_FEATURES = cpu_features()
VECTOR_BYTES = 64 if "avx512f" in _FEATURES else 32 if "avx" in _FEATURES else 16
REGISTERS = 32 if "avx512f" in _FEATURES or platform.machine() in ("aarch64", "arm64") else 16
FLOATS, DOUBLES = VECTOR_BYTES // 4, VECTOR_BYTES // 8
STRIP_BYTES = VECTOR_BYTES * REGISTERS // 8  # of one row of a register tile


def _instruction(typer: Callable[..., Any]) -> Callable[..., Any]:
    instruction: Callable[..., Any] = extending.intrinsic(prefer_literal=True)(typer)
    return instruction


def _pointer(context: Any, builder: Any, kind: Any, array: Any, at: Any, count: Any) -> Any:
    """The address of `count` elements from offset `at`."""
    if kind.layout != "C":
        raise TypeError(f"Vector access needs a C-contiguous array, not {kind}.")
    if VECTOR_BYTES == 64:
        allow_vector_width(builder.function, 512)
    fields = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        outside = builder.icmp_signed(">", builder.add(at, count), fields.nitems)
        with builder.if_then(builder.or_(outside, builder.icmp_signed("<", at, at.type(0)))):
            context.call_conv.return_user_exc(builder, IndexError, ("vector is out of bounds",))
    return builder.gep(fields.data, [at], inbounds=True)


def _row_pointers(context: Any, builder: Any, kind: Any, block: BlockType, args: Any) -> list[Any]:
    """Where each row lies. `args` start with an array, an offset and, for two rows up, a stride."""
    array, at, stride = args[:3]
    starts = [at] + [builder.add(at, builder.mul(stride, at.type(i))) for i in range(1, block.rows)]
    pointers = [_pointer(context, builder, kind, array, i, at.type(block.lanes)) for i in starts]
    return [builder.bitcast(pointer, block.row_type.as_pointer()) for pointer in pointers]


def _emit_load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    block = signature.return_type
    pointers = _row_pointers(context, builder, signature.args[0], block, args)
    return cgutils.pack_array(builder, [builder.load(pointer, align=4) for pointer in pointers])


def _emit_store(context: Any, builder: Any, signature: Any, args: Any) -> None:
    kind, given = signature.args[0], signature.args[-1]
    block = BlockType(kind.dtype, given.rows, given.lanes)
    pointers = _row_pointers(context, builder, kind, block, args)
    rows = broadcast(context, builder, args[-1], given, block)
    for pointer, row in zip(pointers, rows, strict=True):
        builder.store(row, pointer, align=4)


def _known(value: int) -> Emitter:
    return lambda context, _, signature, __: context.get_constant(types.intp, value)


@_instruction
def strip(_: Any, array: Any) -> Any:
    """How many of this array's values lie in a row of a register tile. It counts as a constant."""
    lanes = 8 * STRIP_BYTES // array.dtype.bitwidth
    return types.IntegerLiteral(lanes)(array), _known(lanes)


@_instruction
def vector(_: Any, array: Any) -> Any:
    """How many of this array's values fill a register. It counts as a constant."""
    lanes = 8 * VECTOR_BYTES // array.dtype.bitwidth
    return types.IntegerLiteral(lanes)(array), _known(lanes)


@_instruction
def lanes(_: Any, block: Any) -> Any:
    """The width of a block. It counts as a constant."""
    return types.IntegerLiteral(block.lanes)(block), _known(block.lanes)


@_instruction
def precision(_: Any, block: Any) -> Any:
    """32 or 64. A branch on it costs nothing."""
    return types.intp(block), _known(block.dtype.bitwidth)


@_instruction
def load(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    """One row of `lanes` consecutive values."""
    return BlockType(array.dtype, 1, lanes.literal_value)(array, types.intp, lanes), _emit_load


@_instruction
def load_rows(_: Any, array: Any, at: Any, stride: Any, rows: Any, lanes: Any) -> Any:
    """A block whose rows start `stride` values apart. With one lane, it is a column."""
    block = BlockType(array.dtype, rows.literal_value, lanes.literal_value)
    return block(array, types.intp, types.intp, rows, lanes), _emit_load


@_instruction
def load_first(_: Any, array: Any, at: Any, count: Any, lanes: Any) -> Any:
    """One row of `count` <= `lanes` values, then zeros. Memory past them is not touched."""
    block = BlockType(array.dtype, 1, lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = _pointer(context, builder, array, *args[:3])
        counts = pick_lanes(builder, one_lane(builder, builder.trunc(args[2], INT32)), [0] * n)
        wanted = builder.icmp_signed("<", counts.type(list(range(n))), counts)
        zeros = constant(block.row_type, 0.0)
        row = call_llvm(builder, "masked.load", block.row_type, pointer, INT32(4), wanted, zeros)
        return cgutils.pack_array(builder, [row])

    n = block.lanes
    return block(array, types.intp, types.intp, lanes), emit


@_instruction
def store(_: Any, array: Any, at: Any, row: Any) -> Any:
    """Write one row, rounded to the array's precision."""
    return (types.void(array, types.intp, row), _emit_store) if row.rows == 1 else None


@_instruction
def store_rows(_: Any, array: Any, at: Any, stride: Any, block: Any) -> Any:
    """Write a block's rows `stride` values apart."""
    return types.void(array, types.intp, types.intp, block), _emit_store


@_instruction
def store_integers(_: Any, array: Any, at: Any, row: Any) -> Any:
    """Write one row of whole numbers to an int32 array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        words = builder.fptosi(builder.extract_value(args[2], 0), ir.VectorType(INT32, row.lanes))
        pointer = _pointer(context, builder, array, args[0], args[1], args[1].type(row.lanes))
        builder.store(words, builder.bitcast(pointer, words.type.as_pointer()), align=4)

    return (types.void(array, types.intp, row), emit) if array.dtype == types.int32 else None


@_instruction
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start fetching a cache line. An offset past the end is harmless."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        pointer = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, INT32, INT32, INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [pointer, INT32(0), INT32(3), INT32(1)])  # read, keep, data

    return types.void(array, types.intp), emit


@_instruction
def spread(_: Any, value: Any, rows: Any, lanes: Any) -> Any:
    """A float, a row or a column, repeated to fill a block."""
    dtype = value.dtype if isinstance(value, BlockType) else value
    block = BlockType(dtype, rows.literal_value, lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.pack_array(builder, broadcast(context, builder, args[0], value, block))

    return block(value, rows, lanes), emit


@_instruction
def widen(_: Any, block: Any) -> Any:
    """The block in float64."""
    return BlockType(types.float64, block.rows, block.lanes)(block), lanewise(lambda _, row: row)


@_instruction
def narrow(_: Any, block: Any) -> Any:
    """The block in float32."""
    return BlockType(types.float32, block.rows, block.lanes)(block), lanewise(lambda _, row: row)


@_instruction
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, in one instruction where the CPU has it."""
    emit = lanewise(lambda builder, *rows: call_llvm(builder, "fmuladd", rows[0].type, *rows))
    block = common_type(a, b, c)
    return block and (block(a, b, c), emit)


@_instruction
def polynomial(_: Any, coefficients: Any, x: Any) -> Any:
    """Horner's rule, for a tuple of coefficients with the highest power first."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result, *others = [
            broadcast(context, builder, value, coefficients.dtype, x)[0]
            for value in cgutils.unpack_tuple(builder, args[0])
        ]
        row = builder.extract_value(args[1], 0)
        for coefficient in others:
            result = call_llvm(builder, "fmuladd", row.type, result, row, coefficient)
        return cgutils.pack_array(builder, [result])

    return (x(coefficients, x), emit) if x.rows == 1 else None


@_instruction
def where(_: Any, condition: Any, a: Any, b: Any) -> Any:
    """`a` in the lanes where `condition` is above 0, and `b` elsewhere."""

    def emit_row(builder: Any, test: Any, first: Any, second: Any) -> Any:
        holds = builder.fcmp_ordered(">", test, constant(test.type, 0.0))
        return builder.select(holds, first, second)

    block = common_type(condition, a, b)
    return block and (block(condition, a, b), lanewise(emit_row))


def _reduce_rows(builder: Any, block: BlockType, value: Any, combine: Emitter) -> list[Any]:
    """Each row folded to one lane, by halves."""
    rows = [builder.extract_value(value, i) for i in range(block.rows)]
    while (half := rows[0].type.count // 2) >= 1:
        low, high = range(half), range(half, 2 * half)
        rows = [
            combine(builder, pick_lanes(builder, row, low), pick_lanes(builder, row, high))
            for row in rows
        ]
    return rows


def _to_scalar(row: BlockType, combine: Emitter) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (folded,) = _reduce_rows(builder, row, args[0], combine)
        return builder.extract_element(folded, INT32(0))

    return row.dtype(row), emit


@_instruction
def total(_: Any, row: Any) -> Any:
    """The sum of one row, whose length is a power of two."""
    return _to_scalar(row, ir.IRBuilder.fadd)


@_instruction
def largest(_: Any, row: Any) -> Any:
    """The maximum of one row, whose length is a power of two."""
    return _to_scalar(row, emit_max)


@_instruction
def smallest(_: Any, row: Any) -> Any:
    """The minimum of one row, whose length is a power of two."""
    return _to_scalar(row, emit_min)


@_instruction
def row_totals(_: Any, block: Any) -> Any:
    """The sums of a square block's rows, as one row. Its side is a power of two."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rows = cgutils.unpack_tuple(builder, args[0])
        n = block.lanes
        run = 1
        while len(rows) > 1:  # interleave two rows in runs, and add neighbouring runs
            first = [i + (n - run) * (i // run % 2) for i in range(n)]
            picks = [ir.VectorType(INT32, n)([i + by for i in first]) for by in (0, run)]
            rows = [
                builder.fadd(*(builder.shuffle_vector(a, b, pick) for pick in picks))
                for a, b in zip(rows[::2], rows[1::2], strict=True)
            ]
            run *= 2
        return cgutils.pack_array(builder, rows)

    return BlockType(block.dtype, 1, block.lanes)(block), emit


@_instruction
def add_weighted_rows(_: Any, row: Any, weights: Any, block: Any) -> Any:
    """`row + weights.T @ block`, for a column of weights."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = builder.extract_value(args[0], 0)
        for i, weight in enumerate(broadcast(context, builder, args[1], weights, block)):
            term = builder.extract_value(args[2], i)
            result = call_llvm(builder, "fmuladd", result.type, weight, term, result)
        return cgutils.pack_array(builder, [result])

    return row(row, weights, block), emit


@_instruction
def lanes_not_above(_: Any, a: Any, b: Any) -> Any:
    """A bit for each lane in which some row has a <= b, or a NaN. At most 64 lanes."""
    block = common_type(a, b)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        assert block is not None
        left = broadcast(context, builder, args[0], a, block)
        right = broadcast(context, builder, args[1], b, block)
        tests = [builder.fcmp_unordered("<=", *pair) for pair in zip(left, right, strict=True)]
        bits = builder.bitcast(functools.reduce(builder.or_, tests), ir.IntType(block.lanes))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(a, b), emit


@_instruction
def unequal_bits(_: Any, array: Any, at: Any, value: Any) -> Any:
    """A bit for each of 64 consecutive integers that differs from a value."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words = ir.VectorType(context.get_value_type(array.dtype), 64)
        pointer = _pointer(context, builder, array, args[0], args[1], args[1].type(64))
        row = builder.load(builder.bitcast(pointer, words.as_pointer()), align=1)
        others = pick_lanes(builder, one_lane(builder, args[2]), [0] * 64)
        return builder.bitcast(builder.icmp_signed("!=", row, others), ir.IntType(64))

    return types.int64(array, types.intp, array.dtype), emit


@_instruction
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest set bit of a non-zero integer."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.true_bit)

    return types.int64(types.int64), emit


@_instruction
def bit_length(_: Any, bits: Any) -> Any:
    """One more than the position of the highest set bit of a 64-bit word, or 0."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sub(args[0].type(64), builder.ctlz(args[0], cgutils.false_bit))

    return types.int64(types.int64), emit


def _top_word(row_type: Any) -> tuple[bool, int, int]:
    """Whether a float has 64 bits, its exponent's bias, and that field's unit in its top word."""
    wide = isinstance(row_type.element, ir.DoubleType)
    return (wide, 1023, 1 << 20) if wide else (wide, 127, 1 << 23)


@_instruction
def rough_log2(_: Any, block: Any) -> Any:
    """A float's bits, read as its logarithm: exact at powers of two, up to 0.087 low between."""

    def emit_row(builder: Any, row: Any) -> Any:
        wide, bias, unit = _top_word(row.type)
        words = ir.VectorType(INT32, block.lanes)
        if wide:
            bits = builder.bitcast(row, ir.VectorType(ir.IntType(64), block.lanes))
            top = builder.trunc(builder.lshr(bits, constant(bits.type, 32)), words)
        else:
            top = builder.bitcast(row, words)
        unbiased = builder.sitofp(builder.sub(top, constant(words, bias * unit)), row.type)
        return builder.fmul(unbiased, constant(row.type, 1 / unit))

    return block(block), lanewise(emit_row)


@_instruction
def rough_exp2(_: Any, block: Any) -> Any:
    """The inverse of `rough_log2`: exact at integers, and up to 6.2% high between.

    The argument must lie within the exponent's range; at its lower end the result is 0.
    """

    def emit_row(builder: Any, row: Any) -> Any:
        wide, bias, unit = _top_word(row.type)
        words = ir.VectorType(INT32, block.lanes)
        unbiased = builder.fptosi(builder.fmul(row, constant(row.type, unit)), words)
        bits = builder.add(unbiased, constant(words, bias * unit))
        if wide:
            bits = builder.zext(bits, ir.VectorType(ir.IntType(64), block.lanes))
            bits = builder.shl(bits, constant(bits.type, 32))
        return builder.bitcast(bits, row.type)

    return block(block), lanewise(emit_row)
