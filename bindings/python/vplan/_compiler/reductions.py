"""Functions from an array to a number."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce

from . import arithmetic, arrays, elementwise, integers, scalars
from .code import Code
from .conversion import cast
from .dtypes import BOOL, I64, promote, real, universal
from .source import Unsupported
from .values import Elements, Number, Value, as_array, as_number


def whole_array(code: Code, a: Value) -> Elements:
    return elementwise.elements(code, a if isinstance(a, Elements) else as_array(a))


def _total(operator: str, code: Code, a: Value, /) -> Number:
    source = whole_array(code, a)
    first = code.constant(int(operator == "*"), promote(source.type, source.type))
    return elementwise.reduce(code, source, first, partial(arithmetic.binary, code, operator))


def builtin_sum(code: Code, iterable: Value, /) -> Number:
    add = partial(arithmetic.binary, code, "+")
    if isinstance(iterable, tuple):
        return reduce(add, map(as_number, iterable), code.constant(0))
    source = whole_array(code, iterable)
    if len(source.shape) > 1:
        raise Unsupported("`sum` of rows is not supported; `np.sum` adds up all elements")
    return elementwise.reduce(code, source, code.constant(0, promote(source.type, I64)), add)


def _mean(code: Code, a: Value, /) -> Number:
    source = whole_array(code, a)
    type = real(source.type, source.type)
    total = elementwise.reduce(code, source, code.constant(0, type), partial(arithmetic.binary, code, "+"))
    return arithmetic.binary(code, "/", total, arrays.size(code, source.shape))


def _dot(code: Code, a: Value, b: Value, /) -> Number:
    x, y = whole_array(code, a), whole_array(code, b)
    if len(x.shape) > 1 or len(y.shape) > 1:
        raise Unsupported("only vectors have a product here; write the loops, which are vectorized as a nest")
    elementwise.require_equal(code, x.shape[0], y.shape[0])
    products = elementwise.apply(code, partial(scalars.operate, "*", code), x, y)
    return cast(code, _total("+", code, products), universal(x.type, y.type))


def from_first(code: Code, a: Value, step: Callable[[Number, Number], Number]) -> Number:
    source, zero = whole_array(code, a), code.constant(0)
    _require_elements(code, source)
    return elementwise.reduce(code, source, source.at([zero] * len(source.shape)), step)


def _require_elements(code: Code, source: Elements) -> None:
    zero = code.constant(0)
    for length in source.shape:
        code.require(
            integers.compare(code, "gt", length, zero), ValueError, "an empty array has no least or greatest element"
        )


def _array_extreme(name: str, code: Code, a: Value, /) -> Number:
    return from_first(code, a, partial(scalars.extreme, name, True, code))


def _quantify(name: str, code: Code, a: Value, /) -> Number:
    first = code.constant(name == "and", BOOL)
    return elementwise.reduce(code, whole_array(code, a), first, partial(arithmetic.logical, code, name))


def _place_of_extreme(operator: str, code: Code, a: Value, /) -> Number:
    """The first such place in C's order, or that of the first NaN."""
    source, zero = whole_array(code, a), code.constant(0)
    _require_elements(code, source)
    best = code.produce("variable", source.type, "best", source.at([zero] * len(source.shape)).id)
    place, strides = code.produce("variable", I64, "place", zero.id), arrays.dense_strides(code, source.shape, "C")
    with elementwise.each(code, source.shape) as positions:
        value, so_far = source.at(positions), code.produce("read", best.type, best.id)
        is_first_nan = arithmetic.logical(
            code, "and", scalars.is_nan(code, value), arithmetic.invert(code, scalars.is_nan(code, so_far))
        )
        wins = arithmetic.logical(code, "or", arithmetic.compare(code, operator, value, so_far), is_first_nan)
        here = reduce(partial(integers.add, code), map(partial(integers.multiply, code), positions, strides))
        code.step("assign", best.id, arithmetic.select(code, wins, value, so_far).id)
        code.step("assign", place.id, arithmetic.select(code, wins, here, code.produce("read", I64, place.id)).id)
    return code.produce("read", I64, place.id).within(0, I64.high)


OF_ARRAYS: dict[str, Callable[..., Value]] = {
    "sum": partial(_total, "+"),
    "prod": partial(_total, "*"),
    "mean": _mean,
    "dot": _dot,
    "min": partial(_array_extreme, "min"),
    "max": partial(_array_extreme, "max"),
    "all": partial(_quantify, "and"),
    "any": partial(_quantify, "or"),
    "argmin": partial(_place_of_extreme, "<"),
    "argmax": partial(_place_of_extreme, ">"),
}
