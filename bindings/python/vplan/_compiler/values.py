"""What an expression stands for while it is compiled."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

from .dtypes import Type
from .source import Unsupported

SIZE_LIMIT = 1 << 48
"""Every length is below this, so that sums of a few cannot wrap. `arguments.rs` sees to it."""

Form: TypeAlias = "dict[Number | None, int]"
"""A sum of multiples of integers, with the constant term under None."""
Facts: TypeAlias = "tuple[tuple[Number, Form], ...]"
"""Forms that are not negative, each with its newest integer."""


class Number:
    """A scalar that the step `id` computes, with what is known of it.

    An integer is from `low` to `high`, and equals its `form` without wrapping. Of a float, `low` is 1 if it is positive
    or NaN, and 0 if it may also be zero.
    """

    __slots__ = (
        *("id", "type", "low", "high", "constant", "form", "facts", "implies", "origin"),
        *("is_natural", "follows_sizes"),
    )

    def __init__(self, id: int, type: Type) -> None:
        self.id, self.type, self.low, self.high = id, type, type.low, type.high
        self.constant: float | None = None
        self.form: Form = {self: 1}
        # What holds wherever it exists; and of a boolean, what holds if it is false, and if it is true.
        self.facts: Facts = ()
        self.implies: tuple[Facts, Facts] = ((), ())
        self.origin: tuple[str, Sequence[Number]] = ("", ())
        # Python's own integers, which never wrap, would not be negative here. So as an index, it does not count from
        # the end: where it has wrapped, Python too raises an IndexError.
        self.is_natural = False
        # It is about as large as a length or an integer argument, at most.
        self.follows_sizes = False

    def within(self, low: int, high: int) -> Number:
        self.low, self.high = low, max(low, high)
        self.is_natural |= low >= 0 and self.type.kind == "i"
        return self


class Array:
    """A view of memory. Its strides count elements, or bytes if it is not aligned.

    `owner` is the place of an argument among the arrays, or the address of a block of the heap. `order` is "C" or "F"
    if it is known to be contiguous. An element that was subscripted has a `place`: its array and its positions.
    """

    __slots__ = ("is_aligned", "is_writable", "order", "owner", "place", "shape", "start", "strides", "type")

    def __init__(
        self,
        type: Type,
        start: Number,
        owner: Number,
        shape: Sequence[Number],
        strides: Sequence[Number],
        order: str,
        is_writable: bool = True,
        is_aligned: bool = True,
    ) -> None:
        self.type, self.start, self.owner, self.shape, self.strides = type, start, owner, tuple(shape), tuple(strides)
        self.order, self.is_writable, self.is_aligned = order, is_writable, is_aligned
        self.place: tuple[Array, Sequence[Number]] | None = None

    def view(self, start: Number, shape: Sequence[Number], strides: Sequence[Number], order: str) -> Array:
        return Array(self.type, start, self.owner, shape, strides, order, self.is_writable, self.is_aligned)


class Elements:
    """An expression on whole arrays, of which no element has been computed yet."""

    __slots__ = ("at", "shape", "sources", "type")

    def __init__(
        self, type: Type, shape: Sequence[Number], at: Callable[[Sequence[Number]], Number], sources: Sequence[Array]
    ) -> None:
        self.type, self.shape, self.at, self.sources = type, tuple(shape), at, sources


class Items:
    """What a `for` goes through. A `count` below zero means none. `span` is set if the items just count up by one."""

    __slots__ = ("at", "count", "span")

    def __init__(self, count: Number, at: Callable[[Number], Value], span: tuple[Number, Number] | None = None) -> None:
        self.count, self.at, self.span = count, at, span


class Known:
    """An object that is used only while compiling, such as None, a module, a function or a dtype."""

    __slots__ = ("object",)

    def __init__(self, object: object) -> None:
        self.object = object


class Maybe:
    """A variable that only some paths have assigned."""

    __slots__ = ("is_assigned", "value")

    def __init__(self, value: Value, is_assigned: Number) -> None:
        self.value, self.is_assigned = value, is_assigned


Value: TypeAlias = "Number | Array | Elements | Items | Known | Maybe | tuple[Value, ...]"
NONE = Known(None)


def is_none(value: Value) -> bool:
    return isinstance(value, Known) and value.object is None


def describe(value: Value) -> str:
    match value:
        case Number():
            return f"{'an' if value.type.kind == 'i' else 'a'} {value.type}"
        case Array() | Elements():
            return f"a {len(value.shape)}-dimensional array of {value.type}"
        case Items():
            return "an iterator"
        case Known():
            return "None" if value.object is None else f"an object of type {type(value.object).__name__}"
        case Maybe():
            return describe(value.value)
        case _:
            return f"a tuple of {len(value)}"


def as_number(value: Value) -> Number:
    if not isinstance(value, Number):
        raise Unsupported(f"expected a number, found {describe(value)}")
    return value


def as_integer(value: Value) -> Number:
    if not isinstance(value, Number) or value.type.is_float:
        raise Unsupported(f"expected an integer, found {describe(value)}")
    return value


def as_array(value: Value) -> Array:
    if not isinstance(value, Array):
        raise Unsupported(f"expected an array, found {describe(value)}")
    return value
