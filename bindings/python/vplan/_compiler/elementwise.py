"""Expressions on whole arrays, as loops. One expression is one nest, with no array in between."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from . import arrays
from .arithmetic import compare
from .code import Code
from .conversion import cast
from .dtypes import Type
from .source import Unsupported
from .values import Array, Elements, Number, Value, as_number, describe


def apply(code: Code, operation: Callable[..., Number], *operands: Value) -> Number | Elements:
    """`operation` of numbers, or of each element of arrays that are broadcast against one another."""
    if not any(isinstance(operand, Array | Elements) for operand in operands):
        return operation(*map(as_number, operands))
    parts = [elements(code, operand) for operand in operands]
    shape: tuple[Number, ...] = ()
    for part in parts:
        shape = _broadcast(code, shape, part.shape)
    with code.into([]):
        type = operation(*[code.new(part.type) if part.shape else part.at([]) for part in parts]).type

    def at(positions: Sequence[Number]) -> Number:
        return operation(*[_at(code, part, positions) for part in parts])

    return Elements(type, shape, at, [source for part in parts for source in part.sources])


def elements(code: Code, value: Value) -> Elements:
    match value:
        case Elements():
            return value
        case Array():
            return Elements(
                value.type, value.shape, lambda at: arrays.load(code, arrays.element(code, value, at)), [value]
            )
        case Number():
            return Elements(value.type, (), lambda _: value, [])
    raise Unsupported(f"expected a number or an array, found {describe(value)}")


def _broadcast(code: Code, x: tuple[Number, ...], y: tuple[Number, ...]) -> tuple[Number, ...]:
    longer, shorter = (x, y) if len(x) >= len(y) else (y, x)
    lead = len(longer) - len(shorter)
    pairs = list(zip(longer[lead:], shorter, strict=True))
    for one, other in pairs:
        if 1 not in (one.constant, other.constant):
            require_equal(code, one, other)
    return longer[:lead] + tuple(other if one.constant == 1 else one for one, other in pairs)


def require_equal(code: Code, x: Number, y: Number) -> None:
    if x is not y:
        message = "the arrays differ in shape; only a missing axis, or one made by None, is broadcast"
        code.require(compare(code, "==", x, y), ValueError, message)


def _at(code: Code, part: Elements, positions: Sequence[Number]) -> Number:
    own = zip(positions[len(positions) - len(part.shape) :], part.shape, strict=True)
    return part.at([code.constant(0) if length.constant == 1 else position for position, length in own])


@contextmanager
def each(code: Code, shape: Sequence[Number]) -> Iterator[list[Number]]:
    with ExitStack() as nest:
        yield [nest.enter_context(code.counting(code.constant(0), length)) for length in shape]


def computed(code: Code, value: Value) -> Value:
    """The same value, in memory if it is an expression on arrays."""
    return copy(code, value, value.type) if isinstance(value, Elements) else value


def copy(code: Code, source: Elements, type: Type) -> Array:
    result = arrays.allocate(code, type, source.shape)
    fill(code, result, source)
    return result


def fill(code: Code, target: Array, source: Elements) -> None:
    with each(code, target.shape) as positions:
        arrays.store(code, arrays.element(code, target, positions), _at(code, source, positions))


def assign(code: Code, target: Array, value: Value) -> None:
    """`target[...] = value`, which reads all before it writes any."""
    source = elements(code, value)
    if len(source.shape) > len(target.shape):
        raise Unsupported(f"cannot assign {describe(source)} to {describe(target) if target.shape else 'an element'}")
    for own, given in zip(reversed(target.shape), reversed(source.shape), strict=False):
        if given.constant != 1:
            require_equal(code, own, given)
    others = [
        each
        for each in source.sources
        if (each.start, each.shape, each.strides) != (target.start, target.shape, target.strides)
    ]
    if any(may_overlap(code, target, other) for other in others):
        source = elements(code, copy(code, source, target.type))
    fill(code, target, source)


def may_overlap(code: Code, x: Array, y: Array) -> bool:
    owners = x.owner, y.owner
    if x.owner is y.owner or not all(owner.constant is not None or owner.origin[0] == "allocate" for owner in owners):
        return True
    return code.overlaps and all(owner.constant is not None for owner in owners)


def reduce(code: Code, source: Elements, first: Number, step: Callable[[Number, Number], Number]) -> Number:
    """Folds the elements in C's order, in the type of `first`."""
    total = code.produce("variable", first.type, "total", first.id)
    with each(code, source.shape) as positions:
        next = step(code.produce("read", first.type, total.id), cast(code, source.at(positions), first.type))
        code.step("assign", total.id, cast(code, next, first.type).id)
    return code.produce("read", first.type, total.id)
