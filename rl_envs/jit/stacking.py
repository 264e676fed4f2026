"""Many copies of a nest of named tuples in one block of memory, for a kernel to work on side by side."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic

LINE = 64  # bytes in a cache line


@intrinsic
def _copy_at(typing: Any, stacked: Any, index: Any) -> Any:
    """In compiled code: one of the copies. It is no method, since Numba cannot return a record from one."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        offset = builder.mul(builder.extract_value(args[0], 1), args[1])

        def further(pointer: Any) -> Any:
            return builder.bitcast(
                builder.gep(builder.bitcast(pointer, cgutils.voidptr_t), [offset]), pointer.type
            )

        def shifted(kind: Any, native: Any) -> Any:
            if isinstance(kind, types.Array):
                array = context.make_array(kind)(context, builder, native)
                array.data = further(array.data)
                return array._getvalue()
            for index, part in enumerate(kind if isinstance(kind, types.BaseTuple) else ()):
                native = builder.insert_value(
                    native, shifted(part, builder.extract_value(native, index)), index
                )
            return further(native) if isinstance(kind, types.Record) else native

        return shifted(stacked[0], builder.extract_value(args[0], 0))

    return stacked[0](stacked, types.intp), generate


CAN_STACK = not config.DISABLE_JIT
copy_at: Callable[[Any, int], Any] = _copy_at if CAN_STACK else lambda stacked, index: stacked.first


class Stacked(NamedTuple):
    """Copy i is `first`, with every array and record `i * stride` bytes further on. Numbers are shared.

    With a stride of 0 it is any one value, for all.
    """

    first: Any
    stride: int = 0

    @classmethod
    def copies(cls, value: Any, count: int) -> "Stacked":
        """Parts of `value` that are the same memory stay so within each copy."""
        offsets, size = {}, 0
        for array in arrays(value):
            if _identity(array) not in offsets:
                offsets[_identity(array)], size = size, size + -(-array.nbytes // 8) * 8
        # An odd number of cache lines keeps the copies from competing for the same places in the cache.
        stride = (-(-size // LINE) | 1) * LINE
        memory = np.zeros((count, stride), np.uint8)

        def copied(part: Any) -> Any:
            if isinstance(part, tuple):
                return tuple.__new__(type(part), map(copied, part))
            if not isinstance(part, (np.ndarray, np.void)):
                return part
            array = np.ndarray(part.shape, part.dtype, memory, offsets[_identity(np.asarray(part))])
            array[...] = part
            array.flags.writeable = isinstance(part, np.void) or part.flags.writeable
            return array[()] if isinstance(part, np.void) else array

        first = copied(value)
        memory[1:] = memory[0]
        return cls(first, stride)


def across(stacked: Stacked, part: Any) -> np.ndarray:
    """An array or record of `stacked.first` in every copy, as a view with one more axis in front."""
    memory, array = memory_of(part), np.asarray(part)
    offset = array.ctypes.data - memory.ctypes.data if array.size else 0
    shape, strides = (len(memory), *array.shape), (stacked.stride, *array.strides)
    return np.ndarray(shape, array.dtype, memory, offset, strides)


def memory_of(part: Any) -> np.ndarray:
    """The bytes of all copies, a row for each, from any array or record of the first."""
    while part.base is not None:
        part = part.base
    return part


def arrays(value: Any) -> list[np.ndarray]:
    """Every array and record in a nest of tuples, the records as views."""
    if isinstance(value, tuple):
        return [array for part in value for array in arrays(part)]
    return [np.asarray(value)] if isinstance(value, (np.ndarray, np.void)) else []


def _identity(array: np.ndarray) -> tuple[int, int]:
    return array.ctypes.data, array.nbytes
