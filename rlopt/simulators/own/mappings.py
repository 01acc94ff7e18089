"""A dict in compiled code. It cannot change, so its items are part of its type."""

import operator
from typing import Any

from numba import types
from numba.core.imputils import lower_constant
from numba.extending import (
    models,
    overload,
    overload_method,
    register_jitable,
    register_model,
    typeof_impl,
)

from rlopt.simulators.own.library import INLINE


class FrozenDict(dict[Any, Any]):
    pass


class FrozenDictType(types.Dummy):
    def __init__(self, items: FrozenDict) -> None:
        self.items = items
        self.columns = (tuple(items), tuple(items.values()))
        super().__init__(f"dict{id(items)}")


register_model(FrozenDictType)(models.OpaqueModel)
typeof_impl.register(FrozenDict)(lambda items, context: FrozenDictType(items))
lower_constant(FrozenDictType)(lambda context, builder, kind, items: context.get_dummy_value())


@register_jitable(**INLINE)
def position(keys: Any, key: Any) -> int:
    for at, candidate in enumerate(keys):
        if candidate == key:
            return at
    raise KeyError("a key is not in its dict")


@overload(operator.getitem, jit_options=INLINE, strict=False, prefer_literal=True)
def _item(table: Any, key: Any) -> Any:
    if not isinstance(table, FrozenDictType):
        return None
    if isinstance(key, types.Literal) and key.literal_value in table.items:
        value = table.items[key.literal_value]  # so that the values need not be of one type
        return lambda table, key: value
    keys, values = table.columns
    return lambda table, key: values[position(keys, key)]


@overload(operator.contains, jit_options=INLINE, strict=False)
def _contains(table: Any, key: Any) -> Any:
    keys = table.columns[0] if isinstance(table, FrozenDictType) else None
    return None if keys is None else lambda table, key: key in keys


@overload(len, jit_options=INLINE, strict=False)
def _length(table: Any) -> Any:
    count = len(table.items) if isinstance(table, FrozenDictType) else None
    return None if count is None else lambda table: count


@overload_method(FrozenDictType, "get", jit_options=INLINE, strict=False)
def _get(table: Any, key: Any, default: Any = None) -> Any:
    return lambda table, key, default=None: table[key] if key in table else default  # noqa: SIM401


def _listing(name: str) -> None:
    def listed(table: Any) -> Any:
        found = tuple(getattr(table.items, name)())
        return lambda table: found

    overload_method(FrozenDictType, name, jit_options=INLINE, strict=False)(listed)


for _name in "keys", "values", "items":
    _listing(_name)
