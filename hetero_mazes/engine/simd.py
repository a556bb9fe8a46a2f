"""Testing `WIDTH` numbers at once, and reading the answer as a bit mask.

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
from hetero_mazes.floor import Cells

WIDTH = 32


def in_range_mask(numbers: Cells, start: int, least: int, count: int) -> int:
    """Bit i says whether `numbers[start + i]` is in `range(least, least + count)`."""
    mask = 0
    for i in range(WIDTH):
        mask |= (unsigned(numbers[unsigned(start + i)] - least) < unsigned(count)) << i
    return mask


def lowest_set_bit(mask: int) -> int:
    return (mask & -mask).bit_length() - 1


@overload(lowest_set_bit)
def _lowest_set_bit(mask):  # type: ignore[no-untyped-def]
    return lambda mask: trailing_zeros(mask)


@overload(in_range_mask, jit_options={"forceinline": True, "_nrt": False})
def _in_range_mask(numbers, start, least, count):  # type: ignore[no-untyped-def]
    return lambda numbers, start, least, count: _compare(numbers, start, least, count)


@intrinsic  # type: ignore[untyped-decorator]
def _compare(_: Any, numbers: Any, start: Any, least: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, first = context.make_array(numbers)(context, builder, values[0]), values[1]
        if context.enable_boundscheck:
            for index in (first, builder.add(first, first.type(WIDTH - 1))):
                cgutils.do_boundscheck(context, builder, index, array.nitems)
        vector = ir.VectorType(cgutils.int32_t, WIDTH)
        address = builder.bitcast(builder.gep(array.data, [first]), vector.as_pointer())

        def broadcast(number: Any) -> Any:
            alone = builder.insert_element(vector(None), number, cgutils.int32_t(0))
            return builder.shuffle_vector(alone, alone, vector(None))

        excess = builder.sub(builder.load(address, align=1), broadcast(values[2]))
        is_in_range = builder.icmp_unsigned("<", excess, broadcast(values[3]))
        return builder.zext(builder.bitcast(is_in_range, ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(numbers, types.int64, types.int32, types.int32), generate
