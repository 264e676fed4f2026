"""Let compiled code index a marked class as it would a table, if the class has a `_read_only` message.

`table[key]` calls `at(key)`. If the class has `fill`, `table[state]` calls that and gives the field `row`.
"""

import operator
from typing import Any

from numba import types
from numba.core.imputils import lower_builtin
from numba.core.typing.templates import AbstractTemplate, infer_global

from rl_envs.jit.dispatch import callee
from rl_envs.jit.marks import methods


def _is_table(kind: Any) -> bool:
    return isinstance(kind, types.BaseNamedTuple) and hasattr(kind.instance_class, "_read_only")


def _reader(table: Any, key: Any) -> tuple[Any, int | None]:
    """The compiled method, and the place of the field that it fills, if it does."""
    found = methods(table.instance_class)
    if "fill" in found and isinstance(key, types.Integer):
        return callee(found["fill"], table, key), table.fields.index("row")
    return callee(found["at"], table, key), None


@infer_global(operator.getitem)
class _Reading(AbstractTemplate):
    def generic(self, args: Any, keywords: Any) -> Any:
        if not _is_table(args[0]):
            return None
        method, row = _reader(*args)
        return (method.signature.return_type if row is None else args[0][row])(*args)


@infer_global(operator.setitem)
class _Writing(AbstractTemplate):
    def generic(self, args: Any, keywords: Any) -> None:
        if _is_table(args[0]):
            raise TypeError(args[0].instance_class._read_only)  # Numba would bury one of its own errors


@lower_builtin(operator.getitem, types.NamedTuple, types.Any)
def _read(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    method, row = _reader(*signature.args)
    value = method.lower(context, builder, method.signature, args)
    return value if row is None else builder.extract_value(args[0], row)
