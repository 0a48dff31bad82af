"""The functions, methods and constants from outside that compiled code can use."""

from __future__ import annotations

import builtins
import math
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce, wraps
from inspect import signature
from types import ModuleType
from typing import Any

from . import arithmetic, arrays, elementwise, integers, iteration, reductions, scalars
from .code import Code
from .conversion import cast
from .dtypes import BY_NAME, F64, I64, POINTER, U64, Type, unify
from .source import Unsupported
from .values import (
    NONE,
    Array,
    Elements,
    Items,
    Known,
    Number,
    Value,
    as_array,
    as_integer,
    as_number,
    describe,
    is_none,
)

FROZEN_OWNER = U64.high


def numpy() -> Any:  # noqa: ANN401
    """It is no dependency: code that names it has imported it."""
    return sys.modules.get("numpy")


def freeze(code: Code, constant: object) -> Value:
    """A Python object as it is now."""
    match constant:
        case bool():
            return code.boolean(constant)
        case int():
            if not I64.low <= constant <= U64.high:
                raise Unsupported("the integer does not fit 64 bits")
            return code.constant(constant, I64 if constant <= I64.high else U64)
        case float():
            return code.constant(constant, F64)
        case complex():
            raise Unsupported("complex numbers are not supported; keep the two parts in floats")
        case tuple():
            return tuple(freeze(code, member) for member in constant)
    if numpy() and isinstance(constant, numpy().ndarray | numpy().number | numpy().bool_):
        if id(constant) not in code.frozen_arrays:
            code.frozen_arrays[id(constant)] = constant, numpy().array(constant, order="C")
        copy = code.frozen_arrays[id(constant)][1]
        type = element_type(Known(copy.dtype))
        if not copy.ndim:
            return code.constant(copy.item(), type)
        address = code.constant(copy.__array_interface__["data"][0], U64)
        start, shape = code.produce("cast", POINTER, address.id, POINTER.name), list(map(code.constant, copy.shape))
        owner, strides = code.constant(FROZEN_OWNER, U64), arrays.dense_strides(code, shape, "C")
        return Array(type, start, owner, shape, strides, "C", is_writable=False)
    return Known(constant)


def element_type(dtype: Value) -> Type:
    try:
        found = numpy().dtype(dtype.object) if isinstance(dtype, Known) else None
    except TypeError:
        found = None
    if found is None or not found.isnative or found.name not in BY_NAME:
        raise Unsupported(f"the type must be bool, an integer, float32 or float64, not {found or describe(dtype)}")
    return BY_NAME[found.name]


def name_of(function: object) -> str | None:
    """The name by which Python, `math` or NumPy has it, however it was imported."""
    name = getattr(function, "__name__", "")
    modules = (module for module in (builtins, math, numpy()) if module)
    return next((f"{module.__name__}.{name}" for module in modules if vars(module).get(name) is function), None)


def call(code: Code, name: str, positional: Sequence[Value], named: Mapping[str, Value]) -> Value:
    """Calls a function by its full name, or a method by a dot and its name. Arrays may not yet be computed."""
    short = name.removeprefix("builtins.")
    if name.removeprefix("numpy.") in BY_NAME:
        function: Any = partial(_convert, BY_NAME[name.removeprefix("numpy.")])
    elif not (function := FUNCTIONS.get(name) or scalars.UNIVERSAL.get(name) or scalars.OF_NUMBERS.get(name)):
        raise Unsupported(f"`{short}` is not supported")
    try:
        if name in scalars.UNIVERSAL and not named:
            return elementwise.apply(code, partial(function, code), *positional)
        if name in scalars.OF_NUMBERS:
            return function(code, *map(as_number, positional), **{key: as_number(named[key]) for key in named})  # type: ignore[no-any-return]
        return function(code, *positional, **named)  # type: ignore[no-any-return]
    except TypeError:
        # Binding takes longer than most calls, so it waits until something is amiss.
        try:
            signature(function).bind(code, *positional, **named)
        except TypeError as mistake:
            raise Unsupported(f"`{short}` is not supported with these arguments: {mistake}") from None
        raise


def attribute(code: Code, value: Value, name: str) -> Value:
    match value, name:
        case Array() | Elements() as array, "shape":
            return array.shape
        case Array() | Elements() as array, "size":
            return arrays.size(code, array.shape)
        case Array() | Elements() as array, "ndim":
            return code.constant(len(array.shape))
        case Array() | Elements() as array, "itemsize":
            return code.constant(array.type.bytes)
        case Array() | Elements() | Number() as typed, "dtype" if numpy():
            return Known(numpy().dtype(typed.type.numpy_name))
        case Array() | Elements(), "T":
            array = as_array(elementwise.computed(code, value))
            order = array.order if len(array.shape) == 1 else {"C": "F", "F": "C"}.get(array.order, "")
            return array.view(array.start, array.shape[::-1], array.strides[::-1], order)
        case Known(object=owner), _ if isinstance(owner, ModuleType | type) or type(owner).__module__.startswith(
            "numpy"
        ):
            if not hasattr(owner, name):
                raise Unsupported(f"`{getattr(owner, '__name__', owner)}` has no attribute `{name}`")
            return freeze(code, getattr(owner, name))
    raise Unsupported(f"`.{name}` of {describe(value)} is not supported")


def _convert(type: Type, code: Code, x: Value, /) -> Value:
    return cast(code, as_number(x), type)


def _float(code: Code, x: Value, /) -> Number:
    if isinstance(x, Known) and isinstance(x.object, str):
        try:
            return code.constant(float(x.object), F64)
        except ValueError as mistake:
            raise Unsupported(str(mistake)) from None
    x = as_number(x)
    return x if x.type.is_float else cast(code, x, F64)


def _length(code: Code, x: Value, /) -> Number:
    if isinstance(x, Array | Elements):
        return x.shape[0]
    if isinstance(x, tuple | Items):
        return code.constant(len(x)) if isinstance(x, tuple) else iteration.length(code, x)
    raise Unsupported(f"{describe(x)} has no length")


def _extreme(name: str, code: Code, first: Value, /, *others: Value) -> Number:
    step = partial(arithmetic.extreme, code, name)
    if isinstance(first, Array | Elements) and len(first.shape) == 1 and not others:
        return reductions.from_first(code, first, step)
    members = (first, *others) if others else first
    if not isinstance(members, tuple) or not members:
        raise Unsupported(f"`{name}` takes numbers, a tuple of them or a vector, not {describe(first)}")
    numbers = list(map(as_number, members))
    if all(number.type is I64 for number in numbers):
        # Any order gives the same, and this one leaves the next iteration the least to wait for.
        numbers.sort(key=_awaits_last_iteration)
    return reduce(step, numbers)


def _awaits_last_iteration(x: Number, depth: int = 3) -> bool:
    name, operands = x.origin
    return name == "recurrence" or depth > 0 and any(_awaits_last_iteration(each, depth - 1) for each in operands)


def _divmod(code: Code, x: Value, y: Value, /) -> Value:
    return tuple(arithmetic.binary(code, operator, as_number(x), as_number(y)) for operator in ("//", "%"))


def _shape(value: Value) -> list[Number]:
    if value == ():
        raise Unsupported("an array must have an axis")
    return [as_integer(length) for length in (value if isinstance(value, tuple) else [value])]


def _filled(code: Code, type: Type, shape: Sequence[Number], order: str, value: Value | int | None) -> Array:
    array = arrays.allocate(code, type, shape, order, is_zeroed=value == 0)
    if value is not None and value != 0:
        elementwise.assign(code, array, code.constant(value) if isinstance(value, int) else value)
    return array


def _new(value: int | None, code: Code, shape: Value, dtype: Value = NONE) -> Array:
    return _filled(code, F64 if is_none(dtype) else element_type(dtype), _shape(shape), "C", value)


def _new_like(value: Value | int | None, code: Code, a: Value, dtype: Value = NONE) -> Array:
    if not isinstance(a, Array | Elements):
        raise Unsupported(f"expected an array, found {describe(a)}")
    order = "F" if isinstance(a, Array) and a.order == "F" else "C"
    return _filled(code, a.type if is_none(dtype) else element_type(dtype), a.shape, order, value)


def _full(code: Code, shape: Value, fill_value: Value, dtype: Value = NONE) -> Array:
    type = as_number(fill_value).type if is_none(dtype) else element_type(dtype)
    return _filled(code, type, _shape(shape), "C", fill_value)


def _array(code: Code, object: Value, dtype: Value = NONE) -> Array:
    if not isinstance(object, tuple):
        return _astype(code, object, dtype)
    numbers = list(map(as_number, object))
    type = reduce(unify, [each.type for each in numbers] or [F64]) if is_none(dtype) else element_type(dtype)
    array = arrays.allocate(code, type, [code.constant(len(numbers))])
    for place, number in enumerate(numbers):
        arrays.store(code, arrays.element(code, array, [code.constant(place)]), number)
    return array


def _arange(code: Code, first: Value, second: Value | None = None, third: Value | None = None, /) -> Elements:
    items = iteration.range_items(code, first, second, third)
    length = arrays.checked_length(code, iteration.length(code, items))
    return Elements(I64, [length], lambda positions: as_number(items.at(positions[0])), [])


def _astype(code: Code, a: Value, dtype: Value = NONE) -> Array:
    source = reductions.whole_array(code, a)
    return elementwise.copy(code, source, source.type if is_none(dtype) else element_type(dtype))


def _fill(code: Code, a: Value, value: Value, /) -> Value:
    elementwise.assign(code, writable(as_array(a), "the array"), as_number(value))
    return NONE


def writable(array: Array, name: str) -> Array:
    if not array.is_writable:
        raise Unsupported(f"{name} is read-only")
    return array


def _ravel(code: Code, a: Value, /) -> Array:
    """A view where the array is known to be contiguous, and else a copy."""
    array = a if isinstance(a, Array) and a.order == "C" else _astype(code, a)
    length = arrays.as_length(code, arrays.size(code, array.shape))
    return array.view(array.start, [length], [code.constant(1)], "C")


def _reshape(code: Code, a: Value, first: Value, /, *others: Value) -> Array:
    if isinstance(a, Array) and a.order != "C":
        raise Unsupported("only an array that is contiguous in C's order can be reshaped; copy it first")
    flat, lengths = _ravel(code, a), _shape((first, *others) if others else first)
    size, known = flat.shape[0], [arrays.checked_length(code, each) for each in lengths if each.constant != -1]
    if len(lengths) - len(known) > 1:
        raise Unsupported("only one length can be -1")
    product = arrays.checked_size(code, known)
    rest = arrays.as_length(code, integers.floor_divide(code, size, integers.maximum(code, product, code.constant(1))))
    shape = [rest if each.constant == -1 else known.pop(0) for each in lengths]
    fits = integers.compare(code, "eq", arrays.size(code, shape), size)
    code.require(fits, ValueError, "the new shape has another number of elements")
    return flat.view(flat.start, shape, arrays.dense_strides(code, shape, "C"), "C")


def _evaluate_now(name: str, code: Code, dtype: Value, /) -> Value:
    try:
        return Known(getattr(numpy(), name)(element_type(dtype).numpy_name))
    except ValueError as mistake:
        raise Unsupported(str(mistake)) from None


def _in_memory(function: Callable[..., Value]) -> Callable[..., Value]:
    """For functions that keep their arguments beyond the expression."""

    def wrapper(code: Code, *positional: Value, **named: Value) -> Value:
        return function(code, *[elementwise.computed(code, value) for value in positional], **named)

    return wraps(function)(wrapper)


_METHODS_TOO: dict[str, Callable[..., Value]] = {
    **reductions.OF_ARRAYS,
    "copy": lambda code, a, /: _astype(code, a),
    "ravel": _ravel,
    "reshape": _reshape,
}
_STARTS = {"empty": None, "zeros": 0, "ones": 1}

FUNCTIONS: dict[str, Callable[..., Value]] = {
    "builtins.range": iteration.range_items,
    "builtins.enumerate": _in_memory(iteration.enumerate_items),
    "builtins.zip": _in_memory(iteration.zip_items),
    "builtins.reversed": _in_memory(iteration.reversed_items),
    "builtins.len": _length,
    "builtins.float": _float,
    "builtins.min": partial(_extreme, "min"),
    "builtins.max": partial(_extreme, "max"),
    "builtins.sum": reductions.builtin_sum,
    "builtins.divmod": _divmod,
    **{f"numpy.{name}": partial(_new, value) for name, value in _STARTS.items()},
    **{f"numpy.{name}_like": partial(_new_like, value) for name, value in _STARTS.items()},
    **{f"numpy.{name}": partial(_evaluate_now, name) for name in ("dtype", "finfo", "iinfo")},
    **{f"{prefix}.{name}": function for name, function in _METHODS_TOO.items() for prefix in ("numpy", "")},
    "numpy.full": _full,
    "numpy.full_like": lambda code, a, fill_value, dtype=NONE: _new_like(as_number(fill_value), code, a, dtype),
    "numpy.array": _array,
    "numpy.arange": _arange,
    ".astype": _astype,
    ".fill": _fill,
}
