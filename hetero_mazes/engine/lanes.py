"""Operations on `LANES` numbers at once, each of which is a few machine instructions.

LLVM vectorises plain loops too, but surrounds each with tests for overlap and for every size of
remainder. A view's loops are so short that those tests cost more than the work.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 32


@intrinsic  # type: ignore[untyped-decorator]
def copy_bit(_: Any, target: Any, to: Any, source: Any, start: Any, mask: Any) -> Any:
    """`target[to : to + LANES] = source[start : start + LANES] & mask != 0`"""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        output = _lanes_at(context, builder, target, *values[0:2])
        given = builder.load(_lanes_at(context, builder, source, *values[2:4]), align=1)
        bits = builder.and_(given, _in_each_lane(builder, values[4]))
        is_set = builder.icmp_unsigned("!=", bits, given.type(None))
        convert = builder.uitofp if isinstance(target.dtype, types.Float) else builder.zext
        builder.store(convert(is_set, output.type.pointee), output, align=1)

    return types.void(target, types.int64, source, types.int64, source.dtype), generate


@intrinsic  # type: ignore[untyped-decorator]
def which_within(_: Any, numbers: Any, start: Any, least: Any, count: Any) -> Any:
    """A mask in which bit i says whether `least <= numbers[start + i] < least + count`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = builder.load(_lanes_at(context, builder, numbers, *values[0:2]), align=1)
        excess = builder.sub(given, _in_each_lane(builder, values[2]))
        is_within = builder.icmp_unsigned("<", excess, _in_each_lane(builder, values[3]))
        return builder.zext(builder.bitcast(is_within, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(numbers, types.int64, numbers.dtype, numbers.dtype), generate


def _lanes_at(context: Any, builder: Any, kind: Any, value: Any, start: Any) -> Any:
    """A pointer to `LANES` items of a contiguous array."""
    array = context.make_array(kind)(context, builder, value)
    if context.enable_boundscheck:
        for index in (start, builder.add(start, start.type(LANES - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    vector = ir.VectorType(context.get_data_type(kind.dtype), LANES)
    return builder.bitcast(builder.gep(array.data, [start]), vector.as_pointer())


def _in_each_lane(builder: Any, number: Any) -> Any:
    vector = builder.insert_element(
        ir.VectorType(number.type, LANES)(None), number, cgutils.int32_t(0)
    )
    return builder.shuffle_vector(vector, vector, ir.VectorType(cgutils.int32_t, LANES)(None))
