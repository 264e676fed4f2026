"""Passing a value to machine code as the address of its native form."""

from typing import Any

from numba import typeof, types
from numba.extending import NativeValue, intrinsic, models, register_model, unbox


class ByAddress:
    """An argument that a kernel receives as an address, from which it can `load` the value."""

    value: Any

    @property
    def _numba_type_(self) -> Any:
        return _Address(typeof(self.value))


class _Address(types.Type):
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"Address({target})")

    @property
    def key(self) -> Any:
        return self.target


register_model(_Address)(models.OpaqueModel)
unbox(_Address)(lambda kind, value, c: NativeValue(c.pyapi.long_as_voidptr(value)))


@intrinsic
def load(typing: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(builder.bitcast(args[0], context.get_value_type(address.target).as_pointer()))

    return address.target(address), generate


@intrinsic
def store(typing: Any, value: Any, memory: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(memory)(context, builder, args[1]).data
        builder.store(args[0], builder.bitcast(data, args[0].type.as_pointer()))

    return types.void(value, memory), generate
