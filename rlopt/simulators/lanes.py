"""A Numba type that holds one number for each of 16 episodes, in the CPU's vector registers.

In compiled code a `Lanes` value behaves like a NumPy array of length 16: operators work lane by
lane, and a plain number is broadcast in the other operand's type. LLVM maps it to the registers
that the CPU has. Its automatic vectorizer gives up on a loop as large as a simulator's, silently,
so the vectors are spelled out.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    register_jitable,
    register_model,
    type_callable,
)
from numba.np.arrayobj import populate_array

WIDTH = 16
Value = Any  # a Lanes value, or a plain number

inline = register_jitable(forceinline=True, error_model="numpy", _nrt=False, no_cfunc_wrapper=True)


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.is_float = isinstance(dtype, types.Float)
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _Vector(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, WIDTH))


def _broadcast(context: Any, builder: Any, kinds: Any, values: Any) -> tuple[Lanes, list[Any]]:
    """The operands' common Lanes type, and each operand as a vector of it."""
    lanes = next(kind for kind in kinds if isinstance(kind, Lanes))
    vectors = []
    for kind, value in zip(kinds, values):
        if kind != lanes:
            number = context.cast(builder, value, kind, lanes.dtype)
            first = builder.insert_element(context.get_value_type(lanes)(None), number, _I32(0))
            value = builder.shuffle_vector(first, first, ir.VectorType(_I32, WIDTH)(None))
        vectors.append(value)
    return lanes, vectors


def _define(operation: Any, emit: Callable[..., Any], compares: bool = False) -> None:
    """Teach Numba a binary operator. `emit(builder, lanes, a, b)` writes its instruction."""

    def result(a: Any, b: Any) -> Lanes | None:
        vectors = {kind for kind in (a, b) if isinstance(kind, Lanes)}
        if len(vectors) != 1:
            return None
        return Lanes(types.boolean) if compares else vectors.pop()

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes, vectors = _broadcast(context, builder, signature.args, values)
        return emit(builder, lanes, *vectors)

    type_callable(operation)(lambda context: result)
    for kinds in (Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes):
        lower_builtin(operation, *kinds)(lower)


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, lanes, a, b: (
        getattr(builder, "f" + name)(a, b, flags=["contract"])  # allows fused multiply-adds
        if lanes.is_float
        else getattr(builder, name)(a, b)
    )


def _bitwise(name: str) -> Callable[..., Any]:
    return lambda builder, lanes, a, b: getattr(builder, name)(a, b)


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, lanes, a, b: (
        builder.fcmp_ordered if lanes.is_float else builder.icmp_signed
    )(sign, a, b)


_I32 = ir.IntType(32)
_define(operator.add, _arithmetic("add"))
_define(operator.iadd, _arithmetic("add"))
_define(operator.sub, _arithmetic("sub"))
_define(operator.mul, _arithmetic("mul"))
_define(operator.truediv, _arithmetic("div"))
_define(operator.and_, _bitwise("and_"))
_define(operator.or_, _bitwise("or_"))
_define(operator.xor, _bitwise("xor"))
_define(operator.lshift, _bitwise("shl"))
_define(operator.rshift, _bitwise("lshr"))  # fills with zeros, whatever the sign
_define(operator.lt, _comparison("<"), compares=True)
_define(operator.le, _comparison("<="), compares=True)
_define(operator.gt, _comparison(">"), compares=True)
_define(operator.ge, _comparison(">="), compares=True)


@intrinsic
def where(typing: Any, mask: Any, a: Any, b: Any) -> Any:
    """a in the lanes where the mask holds, b in the others. Two plain numbers give float64."""
    lanes = next((kind for kind in (a, b) if isinstance(kind, Lanes)), Lanes(types.float64))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = _broadcast(context, builder, (lanes, *signature.args[1:]), values)[1]
        return builder.select(*vectors)

    return lanes(mask, a, b), emit


@intrinsic
def anywhere(typing: Any, mask: Any) -> Any:
    """Whether the mask holds in some lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.is_not_null(builder, builder.bitcast(values[0], ir.IntType(WIDTH)))

    return types.boolean(mask), emit


def _call(builder: Any, name: str, dtype: Any, x: Any) -> Any:
    """One of LLVM's own functions, of a vector of floats."""
    shape, full = ir.FunctionType(x.type, [x.type]), f"llvm.{name}.v{WIDTH}f{dtype.bitwidth}"
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, full), [x])


def _llvm_function(name: str) -> Any:
    def function(typing: Any, x: Any) -> Any:
        return x(x), lambda context, builder, _, values: _call(builder, name, x.dtype, *values)

    return intrinsic(function)


floor, rounded, sqrt, magnitude = map(_llvm_function, ("floor", "rint", "sqrt", "fabs"))


def _converted(context: Any, builder: Any, kind: Any, value: Any, to: Lanes) -> Any:
    if kind == to or not isinstance(kind, Lanes):
        return _broadcast(context, builder, (to, kind), (None, value))[1][1]
    wider = to.dtype.bitwidth > kind.dtype.bitwidth
    if kind.is_float:
        name = ("fpext" if wider else "fptrunc") if to.is_float else "fptosi"
    else:
        name = "sitofp" if to.is_float else "sext" if wider else "trunc"
    return getattr(builder, name)(value, context.get_value_type(to))


@intrinsic
def convert(typing: Any, x: Any, dtype: Any) -> Any:
    """Lanes or a plain number, as lanes of this type: `np.float32`, say, or an array's `dtype`."""
    to = Lanes(getattr(dtype, "instance_type", None) or dtype.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _converted(context, builder, signature.args[0], values[0], to)

    return to(x, dtype), emit


@intrinsic
def view(typing: Any, x: Any, dtype: Any) -> Any:
    """The same bits as another type of the same size."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(signature.return_type))

    return Lanes(dtype.instance_type)(x, dtype), emit


@intrinsic
def count_from(typing: Any, first: Any) -> Any:
    """first, first + 1, ... as int64."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kinds = signature.return_type, first
        steps = context.get_value_type(kinds[0])(list(range(WIDTH)))
        return builder.add(*_broadcast(context, builder, kinds, (steps, values[0]))[1])

    return Lanes(types.int64)(first), emit


@intrinsic(prefer_literal=True)
def scratch(typing: Any, rows: Any, dtype: Any) -> Any:
    """An empty (rows, WIDTH) array on the stack, which LLVM keeps in registers where it can."""
    kind = types.Array(dtype.instance_type, 2, "C")

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        element, size = context.get_data_type(kind.dtype), kind.dtype.bitwidth // 8
        memory = cgutils.alloca_once(builder, ir.ArrayType(element, rows.literal_value * WIDTH))
        memory.align = 64
        array, data = context.make_array(kind)(context, builder), element.as_pointer()
        shape = [cgutils.intp_t(n) for n in (rows.literal_value, WIDTH)]
        strides = [cgutils.intp_t(n) for n in (WIDTH * size, size)]
        populate_array(array, builder.bitcast(memory, data), shape, strides, size, None)
        return array._getvalue()

    return kind(rows, dtype), emit


def _address(context: Any, builder: Any, kind: Any, array: Any, row: Any, at: Any) -> Any:
    """Of array[row, at : at + WIDTH], in a contiguous array. Nothing checks that it lies inside."""
    parts = context.make_array(kind)(context, builder, array)
    index = builder.add(builder.mul(row, builder.extract_value(parts.shape, 1)), at)
    vector = context.get_value_type(Lanes(kind.dtype))
    return builder.bitcast(builder.gep(parts.data, [index]), vector.as_pointer())


@intrinsic
def load(typing: Any, array: Any, row: Any, at: Any) -> Any:
    """array[row, at : at + WIDTH]"""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=1)

    return Lanes(array.dtype)(array, types.intp, types.intp), emit


@intrinsic(prefer_literal=True)
def load_rows(typing: Any, array: Any, rows: Any, at: Any) -> Any:
    """tuple(array[:rows, at : at + WIDTH])"""
    kind = types.UniTuple(Lanes(array.dtype), rows.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        numbers = map(cgutils.intp_t, range(len(kind)))
        places = [_address(context, builder, array, values[0], n, values[2]) for n in numbers]
        return context.make_tuple(builder, kind, [builder.load(p, align=1) for p in places])

    return kind(array, rows, types.intp), emit


@intrinsic
def store(typing: Any, array: Any, row: Any, at: Any, x: Any) -> Any:
    """array[row, at : at + WIDTH] = x"""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = _converted(context, builder, signature.args[3], values[3], Lanes(array.dtype))
        builder.store(vector, _address(context, builder, array, *values[:3]), align=1)

    return types.none(array, types.intp, types.intp, x), emit


@intrinsic
def store_rows(typing: Any, array: Any, at: Any, rows: Any, mask: Any) -> Any:
    """array[: len(rows), at : at + WIDTH] = rows, in the lanes where the mask holds."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        for n, row in enumerate(cgutils.unpack_tuple(builder, values[2])):
            place = _address(context, builder, array, values[0], cgutils.intp_t(n), values[1])
            new = _converted(context, builder, rows[n], row, Lanes(array.dtype))
            mixed = builder.select(values[3], new, builder.load(place, align=1))
            # Unfenced, this becomes a masked store, which the next step's load has to wait for.
            builder.store(_call(builder, "arithmetic.fence", array.dtype, mixed), place, 1)

    return types.none(array, types.intp, rows, mask), emit


@intrinsic
def gather(typing: Any, array: Any, indices: Any) -> Any:
    """array.flat[indices]"""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = context.get_value_type(signature.return_type)(None)
        data = context.make_array(array)(context, builder, values[0]).data
        for lane in map(_I32, range(WIDTH)):
            number = builder.load(builder.gep(data, [builder.extract_element(values[1], lane)]))
            result = builder.insert_element(result, number, lane)
        return result

    return Lanes(array.dtype)(array, indices), emit
