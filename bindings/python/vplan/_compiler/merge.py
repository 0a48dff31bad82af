"""Values where paths meet.

A *template* is a value that covers those of all paths. Its numbers that differ among them are blanks, with no step
behind them, and a Slot gives each blank a variable of the builder.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import reduce

from .bounds import excess, not_negative
from .code import Code, Steps
from .conversion import cast
from .dtypes import BOOL, I64, POINTER, U64, Type, unify
from .source import Unsupported
from .values import SIZE_LIMIT, Array, Known, Maybe, Number, Value, as_number, describe

BLANK = -1


class Mismatch(Unsupported):
    """No one type covers two values."""


def join(x: Value | None, y: Value | None) -> Value | None:
    """A template that covers both, which is `x` itself if that does. None is a variable without a value."""
    if x is y:
        return x
    if x is not None and y is not None and not isinstance(x, Maybe) and not isinstance(y, Maybe):
        return _join(x, y)
    value = reduce(_join, [each.value if isinstance(each, Maybe) else each for each in (x, y) if each is not None])
    if isinstance(x, Maybe) and x.value is value and x.is_assigned.id == BLANK:
        return x
    return Maybe(_map_numbers(value, _blank), Number(BLANK, BOOL))


def _join(x: Value, y: Value) -> Value:
    if x is y or isinstance(x, Known) and isinstance(y, Known) and x.object is y.object:
        return x
    if isinstance(x, Number) and isinstance(y, Number):
        return _join_numbers(x, y)
    if isinstance(x, tuple) and isinstance(y, tuple) and len(x) == len(y):
        members = tuple(map(_join, x, y))
        return x if all(one is other for one, other in zip(members, x, strict=True)) else members
    if isinstance(x, Array) and isinstance(y, Array) and (x.type, len(x.shape)) == (y.type, len(y.shape)):
        if x.is_aligned != y.is_aligned:
            raise Mismatch("is an aligned array on one path and an unaligned one on another")
        parts = list(map(_join_numbers, _numbers(x), _numbers(y)))
        order, is_writable = x.order if x.order == y.order else "", x.is_writable and y.is_writable
        if (order, is_writable, parts) == (x.order, x.is_writable, list(_numbers(x))):
            return x
        rank = len(x.shape)
        return Array(
            x.type, parts[0], parts[1], parts[2 : 2 + rank], parts[2 + rank :], order, is_writable, x.is_aligned
        )
    raise Mismatch(f"is {describe(x)} on one path and {describe(y)} on another")


def _join_numbers(x: Number, y: Number) -> Number:
    if x is y:
        return x
    joined = Number(BLANK, unify(x.type, y.type))
    if not joined.type.is_float:
        joined.is_natural = all(each.is_natural or each.low >= 0 for each in (x, y))
        joined.within(min(x.low, y.low), max(x.high, y.high))
    is_same = (x.id, x.type, x.low, x.high, x.is_natural) == (
        BLANK,
        joined.type,
        joined.low,
        joined.high,
        joined.is_natural,
    )
    return x if is_same else joined


def _blank(number: Number) -> Number:
    """Stands for a number outside the branch that made it."""
    if number.constant is not None:
        return number
    blank = Number(BLANK, number.type)
    blank.is_natural = number.is_natural
    return blank if number.type.is_float else blank.within(number.low, number.high)


def widen(value: Value) -> Value:
    """A template for a variable that a loop assigns, so wide that the loop seldom needs another pass."""

    def unbounded(number: Number) -> Number:
        blank = Number(BLANK, number.type)
        blank.is_natural = number.is_natural or number.low >= 0 and not number.type.is_float
        return blank

    match value:
        case Array():
            shape = [
                each if each.constant is not None else Number(BLANK, I64).within(0, SIZE_LIMIT - 1)
                for each in value.shape
            ]
            strides = [each if each.constant is not None else unbounded(each) for each in value.strides]
            start, owner = unbounded(value.start), unbounded(value.owner)
            return Array(value.type, start, owner, shape, strides, value.order, value.is_writable, value.is_aligned)
        case Maybe():
            return Maybe(widen(value.value), Number(BLANK, BOOL))
        case tuple():
            return tuple(map(widen, value))
        case _:
            return _map_numbers(value, unbounded)


def _numbers(value: Value) -> Iterator[Number]:
    match value:
        case Number():
            yield value
        case Array():
            yield from (value.start, value.owner, *value.shape, *value.strides)
        case Maybe():
            yield value.is_assigned
            yield from _numbers(value.value)
        case tuple():
            for member in value:
                yield from _numbers(member)


def _map_numbers(value: Value, change: Callable[[Number], Number]) -> Value:
    """Goes in the order of `_numbers`."""
    match value:
        case Number():
            return change(value)
        case Array():
            start, owner = change(value.start), change(value.owner)
            shape, strides = list(map(change, value.shape)), list(map(change, value.strides))
            return Array(value.type, start, owner, shape, strides, value.order, value.is_writable, value.is_aligned)
        case Maybe():
            is_assigned = change(value.is_assigned)
            return Maybe(_map_numbers(value.value, change), is_assigned)
        case tuple():
            return tuple(_map_numbers(member, change) for member in value)
        case _:
            return value


def arrays_in(value: Value) -> list[Array]:
    if isinstance(value, tuple):
        return [array for member in value for array in arrays_in(member)]
    return arrays_in(value.value) if isinstance(value, Maybe) else [value] if isinstance(value, Array) else []


class Slot:
    """Variables for the blanks of a template, declared where the code stands."""

    def __init__(self, code: Code, name: str, template: Value) -> None:
        self.code, self.template = code, template
        self.variables = [
            code.produce("variable", number.type, name, _zero(code, number.type).id) if number.id == BLANK else None
            for number in _numbers(template)
        ]

    def store(self, value: Value | None) -> None:
        code, variables = self.code, self.variables
        if isinstance(self.template, Maybe) and not isinstance(value, Maybe):
            value = (code.boolean(False),) if value is None else Maybe(value, code.boolean(True))
        for variable, number in zip(variables, _numbers(value or ()), strict=False):
            if variable:
                code.step("assign", variable.id, cast(code, number, variable.type).id)

    def load(self) -> Value:
        variables = iter(self.variables)

        def read(blank: Number) -> Number:
            if not (variable := next(variables)):
                return blank
            number = self.code.produce("read", blank.type, variable.id)
            number.is_natural = blank.is_natural
            return number.within(blank.low, blank.high)

        return _map_numbers(self.template, read)


def _zero(code: Code, type: Type) -> Number:
    return (
        code.produce("cast", type, code.constant(0, U64).id, type.name) if type is POINTER else code.constant(0, type)
    )


def merge(
    code: Code, name: str, before: Steps, paths: Sequence[tuple[Steps, Value | None]], is_scoped: bool = False
) -> Value | None:
    """The value after some paths, each given by the place at its end. `before` is a place in front of them all.

    `is_scoped` says that even a value which they share was made where it cannot be seen from here.
    """
    try:
        template = reduce(join, [value for _, value in paths])
    except Mismatch as mismatch:
        raise Mismatch(f"{name} {mismatch}") from None
    if template is None:
        return None
    if is_scoped:
        template = _map_numbers(template, _blank)
    with code.into(before):
        slot = Slot(code, name, template)
    for steps, value in paths:
        with code.into(steps):
            slot.store(value)
    merged = slot.load()
    if isinstance(template, Number) and template.id == BLANK and template.type is I64 and code.counters:
        _bound_by_counter(code, as_number(merged), [value for _, value in paths if isinstance(value, Number)])
    return merged


def _bound_by_counter(code: Code, merged: Number, numbers: Sequence[Number]) -> None:
    """Keeps what a loop needs to know of a variable that trails its counter."""
    counter = code.counters[-1]
    if all(code.proves(excess(counter, number, 1)) for number in numbers):
        merged.facts = not_negative(excess(counter, merged, 1))
