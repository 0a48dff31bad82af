"""What `for` can go through: ranges, arrays and tuples, and `enumerate`, `zip` and `reversed` of those."""

from __future__ import annotations

from functools import reduce

from . import arrays, integers
from .arithmetic import compare, select
from .bounds import excess, not_negative
from .code import Code
from .dtypes import I64
from .source import Unsupported
from .values import Array, Items, Number, Value, describe


def items(code: Code, value: Value) -> Items:
    match value:
        case Items():
            return value
        case Array():
            return Items(value.shape[0], lambda place: arrays.read(code, arrays.element(code, value, [place])))
        case (_, *_):
            return Items(code.constant(len(value)), lambda place: member(code, value, place))
    raise Unsupported(f"cannot go through {describe(value)}")


def member(code: Code, members: tuple[Value, ...], place: Number) -> Value:
    """The member at a place that is in bounds, but may be known only at run time."""
    if place.constant is not None:
        return members[place.low]
    if len(numbers := [each for each in members if isinstance(each, Number)]) == len(members):
        chosen = numbers[0]
        for own, number in enumerate(numbers[1:], 1):
            chosen = select(code, compare(code, "==", place, code.constant(own)), number, chosen)
        return chosen
    rows = [each for each in members if isinstance(each, tuple)]
    if len(rows) < len(members) or len(set(map(len, rows))) > 1:
        raise Unsupported("to choose among them at run time, a tuple's members must be numbers or tuples of one length")
    return tuple(member(code, column, place) for column in zip(*rows, strict=True))


def range_items(code: Code, first: Value, second: Value | None = None, third: Value | None = None, /) -> Items:
    zero = code.constant(0)
    start, stop = (zero, first) if second is None else (first, second)
    start, stop = arrays.to_signed(code, start), arrays.to_signed(code, stop)
    step = code.constant(1) if third is None else arrays.to_signed(code, third)
    code.require(compare(code, "!=", step, zero), ValueError, "range() arg 3 must not be zero")

    def at(place: Number) -> Number:
        item = integers.add(code, start, integers.multiply(code, place, step))
        if step.constant in (1, -1) and item.form.keys() - {item} or step.low < 0 <= step.high:
            return item
        # The ends of the range say more than the steps that were counted.
        rises = step.low >= 0
        bounded = code.apply("add", I64, item, zero)
        bounded.within(*((start.low, stop.high - 1) if rises else (stop.low + 1, start.high)))
        before, after = (start, stop) if rises else (stop, start)
        bounded.facts = not_negative(excess(bounded, before, -(not rises)), excess(after, bounded, -rises))
        bounded.is_natural |= rises and start.is_natural
        bounded.follows_sizes = start.follows_sizes and stop.follows_sizes
        return bounded

    return Items(arrays.count_steps(code, start, stop, step), at, (start, stop) if step.constant == 1 else None)


def enumerate_items(code: Code, iterable: Value, start: Value | None = None) -> Items:
    inner, first = items(code, iterable), code.constant(0) if start is None else arrays.to_signed(code, start)
    return Items(inner.count, lambda place: (integers.add(code, place, first), inner.at(place)))


def zip_items(code: Code, first: Value, /, *others: Value, strict: Value | None = None) -> Items:
    all = [items(code, each) for each in (first, *others)]
    if strict is not None:
        if not isinstance(strict, Number) or strict.constant is None:
            raise Unsupported("`strict` must be a constant")
        for other in all[1:] if strict.constant else []:
            lengths = length(code, all[0]), length(code, other)
            code.require(compare(code, "==", *lengths), ValueError, "the arguments of zip() differ in length")
    count = reduce(lambda x, y: integers.minimum(code, x, y), [each.count for each in all])
    return Items(count, lambda place: tuple(each.at(place) for each in all))


def reversed_items(code: Code, iterable: Value, /) -> Items:
    inner = items(code, iterable)
    last = integers.plus(code, inner.count, -1)
    return Items(inner.count, lambda place: inner.at(integers.subtract(code, last, place)))


def length(code: Code, iterable: Items) -> Number:
    return integers.maximum(code, iterable.count, code.constant(0))
