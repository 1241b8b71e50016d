"""A row of weights as one value in kernels, so that sums stay in the CPU's vector registers.

A `Matrix` carries its width in its type, so kernels are compiled once per width with every loop
over a row unrolled. The code is plain LLVM vector arithmetic, which LLVM lowers to whatever the
machine has: AVX-512, AVX2, SSE or NEON.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

_LANES = 16  # Floats in a cache line.
_FLOAT, _INT32 = ir.FloatType(), ir.IntType(32)
_LINE = ir.VectorType(_FLOAT, _LANES)
_FUSE = ("contract",)


class Matrix(NamedTuple):
    """Rows padded with zeros to whole cache lines. `lines` has an entry for each line of a row."""

    padded: np.ndarray
    lines: tuple[int, ...]

    @classmethod
    def zeros(cls, rows: int, dimension: int) -> "Matrix":
        lines = -(-dimension // _LANES)
        memory = np.zeros((rows * lines + 1) * _LANES, np.float32)
        aligned = memory[-memory.ctypes.data // 4 % _LANES :][: rows * lines * _LANES]
        return cls(aligned.reshape(rows, lines * _LANES), (0,) * lines)


class _Row(types.Type):
    def __init__(self, lines: int) -> None:
        self.lines = lines
        super().__init__(f"Row{lines}")


@register_model(_Row)
class _RowModel(models.PrimitiveModel):
    def __init__(self, manager: Any, row: _Row) -> None:
        super().__init__(manager, row, ir.ArrayType(_LINE, row.lines))


@intrinsic
def load(typing: Any, matrix: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        addresses = _addresses(context, builder, signature, arguments)
        return cgutils.pack_array(builder, [builder.load(each, align=4) for each in addresses])

    return _Row(matrix[1].count)(matrix, index), emit


@intrinsic
def store(typing: Any, matrix: Any, index: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        addresses = _addresses(context, builder, signature, arguments)
        for line, address in zip(_lines(builder, arguments[2]), addresses, strict=True):
            builder.store(line, address, align=4)

    return types.void(matrix, index, row), emit


@intrinsic
def prefetch_row(typing: Any, matrix: Any, index: Any) -> Any:
    """Start to fetch a row for writing, which also takes it from other cores' caches."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        for address in _addresses(context, builder, signature, arguments):
            byte = builder.bitcast(address, cgutils.voidptr_t)
            _call(builder, "llvm.prefetch.p0", ir.VoidType(), byte, *map(_INT32, (1, 3, 1)))

    return types.void(matrix, index), emit


@intrinsic
def zero_row(typing: Any, matrix: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return ir.ArrayType(_LINE, matrix[1].count)(None)

    return _Row(matrix[1].count)(matrix), emit


@intrinsic
def stack_floats(typing: Any, count: Any) -> Any:
    """Room for a constant number of floats, until the calling kernel returns."""
    if not isinstance(count, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once(builder, _FLOAT, count.literal_value)

    return types.CPointer(types.float32)(count), emit


@intrinsic
def dot(typing: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        products = _lines(builder, _combine(builder, builder.fmul, *arguments))
        sums = products[:2]  # Two chains of additions finish sooner than one.
        for index, product in enumerate(products[2:]):
            sums[index % 2] = builder.fadd(sums[index % 2], product, flags=_FUSE)
        total = builder.fadd(*sums) if len(sums) == 2 else sums[0]
        name = f"llvm.vector.reduce.fadd.v{_LANES}f32"
        return _call(builder, name, _FLOAT, _FLOAT(-0.0), total, fastmath=("reassoc",))

    return types.float32(left, right), emit


@intrinsic
def add(typing: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _combine(builder, builder.fadd, *arguments)

    return left(left, right), emit


@intrinsic
def scale(typing: Any, row: Any, factor: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_LINE(None), arguments[1], _INT32(0))
        line = builder.shuffle_vector(first, first, ir.VectorType(_INT32, _LANES)(None))
        factors = cgutils.pack_array(builder, [line] * row.lines)
        return _combine(builder, builder.fmul, arguments[0], factors)

    return row(row, types.float32), emit


def _addresses(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """Where each line is of the row that a call's first two arguments, matrix and index, name."""
    array_type, lines = signature.args[0]
    array = context.make_array(array_type)(context, builder, builder.extract_value(arguments[0], 0))
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    first = builder.bitcast(array.data, _LINE.as_pointer())
    row = builder.gep(first, [builder.mul(index, index.type(lines.count))])
    return [builder.gep(row, [_INT32(line)]) for line in range(lines.count)]


def _lines(builder: Any, row: Any) -> list[Any]:
    return cgutils.unpack_tuple(builder, row)


def _combine(builder: Any, operation: Callable[..., Any], left: Any, right: Any) -> Any:
    pairs = zip(_lines(builder, left), _lines(builder, right), strict=True)
    return cgutils.pack_array(builder, [operation(*pair, flags=_FUSE) for pair in pairs])


def _call(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, arguments, **options)
