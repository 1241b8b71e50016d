"""Single machine instructions that Numba has no name for."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pipeline.kernels.jit import inline

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, pointee: Any) -> Any:
    """The address of the item that a call's first two arguments, array and index, name."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(array.data, [index]), pointee.as_pointer())


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to fetch `array.flat[index]` into the cache."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT32(0), _INT32(3), _INT32(1)])

    return types.void(array, index), emit


@intrinsic
def load8(typing: Any, data: Any, index: Any) -> Any:
    """The eight bytes from `data[index]` on, as one number. They must all exist."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, _INT64), align=1)

    return types.uint64(data, index), emit


@intrinsic
def store8(typing: Any, data: Any, index: Any, value: Any) -> Any:
    """The reverse of `load8`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, _INT64)
        builder.store(arguments[2], address, align=1)

    return types.void(data, index, types.uint64), emit


@intrinsic
def within32(typing: Any, data: Any, index: Any, low: Any, high: Any) -> Any:
    """A bit for each of the 32 bytes from `data[index]` on, set if it is from `low` to `high`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), 32)

        def everywhere(number: int) -> Any:
            byte = context.cast(builder, arguments[number], signature.args[number], types.uint8)
            first = builder.insert_element(vector(None), byte, _INT32(0))
            return builder.shuffle_vector(first, first, ir.VectorType(_INT32, 32)(None))

        block = builder.load(_address(context, builder, signature, arguments, vector), align=1)
        low, high = everywhere(2), everywhere(3)
        inside = builder.icmp_unsigned("<=", builder.sub(block, low), builder.sub(high, low))
        return builder.zext(builder.bitcast(inside, _INT32), _INT64)

    return types.int64(data, index, low, high), emit


@inline
def match32(data: Any, index: int, byte: int) -> int:
    return within32(data, index, byte, byte)


@intrinsic
def count_bits(typing: Any, bits: Any) -> Any:
    """The number of set bits."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), emit


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The position of the lowest set bit."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.int64), emit
