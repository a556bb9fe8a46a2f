"""Operations on `WIDTH` numbers at once.

Each function is defined in plain Python. Compiled code runs its `@overload`, which is a few machine
instructions. LLVM does not find those by itself: `python -m benchmarks batches` shows the gain.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic, overload

from hetero_mazes.compiling import unsigned
from hetero_mazes.floor import Bytes, Cells

WIDTH = 32
_INLINED = {"forceinline": True, "_nrt": False}


def in_range_mask(numbers: Cells, start: int, least: int, count: int) -> int:
    """Bit i says whether `numbers[start + i]` is in `range(least, least + count)`."""
    mask = 0
    for i in range(WIDTH):
        mask |= (unsigned(numbers[unsigned(start + i)] - least) < unsigned(count)) << i
    return mask


def copy_bit(target: Any, to: int, source: Bytes, start: int, mask: int) -> None:
    """Write, from `to` on, whether each number from `start` on has the bit in `mask`."""
    for i in range(WIDTH):
        target[unsigned(to + i)] = source[unsigned(start + i)] & mask != 0


def lowest_set_bit(mask: int) -> int:
    return (mask & -mask).bit_length() - 1


@overload(lowest_set_bit)
def _lowest_set_bit(mask):  # type: ignore[no-untyped-def]
    return lambda mask: trailing_zeros(mask)


@overload(copy_bit, jit_options=_INLINED)
def _copy_bit(target, to, source, start, mask):  # type: ignore[no-untyped-def]
    return lambda target, to, source, start, mask: _copy(target, to, source, start, mask)


@overload(in_range_mask, jit_options=_INLINED)
def _in_range_mask(numbers, start, least, count):  # type: ignore[no-untyped-def]
    return lambda numbers, start, least, count: _compare(numbers, start, least, count)


@intrinsic  # type: ignore[untyped-decorator]
def _copy(_: Any, target: Any, to: Any, source: Any, start: Any, mask: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        output = _vector_at(context, builder, target, *values[0:2])
        given = builder.load(_vector_at(context, builder, source, *values[2:4]), align=1)
        bits = builder.and_(given, _broadcast(builder, values[4]))
        is_set = builder.icmp_unsigned("!=", bits, given.type(None))
        convert = builder.uitofp if isinstance(target.dtype, types.Float) else builder.zext
        builder.store(convert(is_set, output.type.pointee), output, align=1)

    return types.void(target, types.int64, source, types.int64, source.dtype), generate


@intrinsic  # type: ignore[untyped-decorator]
def _compare(_: Any, numbers: Any, start: Any, least: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = builder.load(_vector_at(context, builder, numbers, *values[0:2]), align=1)
        excess = builder.sub(given, _broadcast(builder, values[2]))
        is_in_range = builder.icmp_unsigned("<", excess, _broadcast(builder, values[3]))
        return builder.zext(builder.bitcast(is_in_range, ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(numbers, types.int64, types.int32, types.int32), generate


def _vector_at(context: Any, builder: Any, kind: Any, value: Any, start: Any) -> Any:
    """A pointer to `WIDTH` items of a contiguous array."""
    array = context.make_array(kind)(context, builder, value)
    if context.enable_boundscheck:
        for index in (start, builder.add(start, start.type(WIDTH - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    vector = ir.VectorType(context.get_data_type(kind.dtype), WIDTH)
    return builder.bitcast(builder.gep(array.data, [start]), vector.as_pointer())


def _broadcast(builder: Any, number: Any) -> Any:
    alone = builder.insert_element(
        ir.VectorType(number.type, WIDTH)(None), number, cgutils.int32_t(0)
    )
    return builder.shuffle_vector(alone, alone, ir.VectorType(cgutils.int32_t, WIDTH)(None))
