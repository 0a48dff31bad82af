"""Operations on integers of one type, which keep track of ranges and forms. They wrap, and divide as Python does."""

from __future__ import annotations

from collections.abc import Sequence

from .bounds import combine, excess, not_negative
from .code import Code
from .conversion import cast
from .dtypes import BOOL, I32, SIGNED, U64, Type
from .values import Form, Number


def _compute(code: Code, name: str, x: Number, y: Number, ends: Sequence[int], form: Form | None = None) -> Number:
    """`ends` holds the least and the greatest result, were it not to wrap."""
    type, low, high = x.type, min(ends), max(ends)
    if x.constant is not None and y.constant is not None:
        return code.constant((low - type.low) % (1 << type.bits) + type.low, type)
    # The tests on the way here may rule out wrapping, as `i < n` does for `i + 1`.
    if form and low < type.low and code.proves(combine(form, {}, 1, -type.low)):
        low = type.low
    if form and high > type.high and code.proves(combine({}, form, -1, type.high)):
        high = type.high
    if not type.holds(low, high):
        return code.apply(name, type, x, y)
    if form is not None and form.keys() <= {None}:
        return code.constant(form.get(None, 0), type)
    result = code.apply(name, type, x, y).within(low, high)
    result.form = form or result.form
    return result


def _inherit(result: Number, x: Number, y: Number) -> Number:
    if result.constant is None:
        result.is_natural |= x.is_natural and y.is_natural
    return result


def add(code: Code, x: Number, y: Number) -> Number:
    if x.constant == 0 or y.constant == 0:
        return y if x.constant == 0 else x
    return _inherit(_compute(code, "add", x, y, (x.low + y.low, x.high + y.high), combine(x.form, y.form)), x, y)


def subtract(code: Code, x: Number, y: Number) -> Number:
    return x if y.constant == 0 else _compute(code, "sub", x, y, (x.low - y.high, x.high - y.low), excess(x, y))


def plus(code: Code, x: Number, constant: int) -> Number:
    return add(code, x, code.constant(constant, x.type))


def multiply(code: Code, x: Number, y: Number) -> Number:
    x, y = (y, x) if x.constant is not None else (x, y)
    if y.constant == 1:
        return x
    form = None if y.constant is None else combine({}, x.form, y.low)
    ends = [one * other for one in (x.low, x.high) for other in (y.low, y.high)]
    return _inherit(_compute(code, "mul", x, y, ends, form), x, y)


def _is_power_of_two(x: Number) -> bool:
    return x.constant is not None and x.low > 0 and x.low.bit_count() == 1


def floor_divide(code: Code, x: Number, y: Number) -> Number:
    """The divisor is not zero."""
    if x.constant is not None and y.constant:
        return _compute(code, "div", x, y, [x.low // y.low])
    if _is_power_of_two(y):
        return shift_right(code, x, code.constant(y.low.bit_length() - 1, x.type))
    quotient, remainder = _divide(code, x, y)
    if remainder:
        quotient = code.apply("sub", x.type, quotient, cast(code, _is_rounded_up(code, remainder, y), x.type))
    return _as_quotient(quotient, x, y) if y.low >= 0 else quotient


def _as_quotient(quotient: Number, x: Number, y: Number, divisor: int = 0) -> Number:
    low, high = (divisor, divisor) if divisor else (max(y.low, 1), max(y.high, 1))
    ends = [one // other for one in (x.low, x.high) for other in (low, high)]
    quotient.within(min(ends), max(ends))
    # Divided by much, a number that has wrapped is a small negative one.
    quotient.is_natural |= x.is_natural and high <= 1 << 8
    if low == high:
        rest = combine(x.form, quotient.form, -low)
        quotient.facts = not_negative(rest, combine({}, rest, -1, low - 1))
    return quotient


def modulo(code: Code, x: Number, y: Number) -> Number:
    """The divisor is not zero."""
    if x.constant is not None and y.constant:
        return code.constant(x.low % y.low, x.type)
    if _is_power_of_two(y):
        return bitwise(code, "and", x, code.constant(y.low - 1, x.type))
    if _are_natural(code, x, y):
        result = _narrowly(code, "rem", x, y)
    else:
        remainder = _narrowly(code, "rem", x, _safe_divisor(code, x, y)[0])
        adjusted = code.apply("add", x.type, remainder, y)
        result = code.apply("select", x.type, _is_rounded_up(code, remainder, y), adjusted, remainder)
    if y.low >= 0:
        result.within(0, y.high - 1).facts = not_negative(excess(y, result, -1))
    return result


def _are_natural(code: Code, x: Number, y: Number) -> bool:
    return all(each.low >= 0 or code.proves(each.form) for each in (x, y))


def _divide(code: Code, x: Number, y: Number) -> tuple[Number, Number | None]:
    """The quotient towards zero, and the remainder unless that is known to be the floor."""
    if _are_natural(code, x, y):
        return _narrowly(code, "div", x, y), None
    divisor, is_minus_one = _safe_divisor(code, x, y)
    quotient = _narrowly(code, "div", x, divisor)
    remainder = code.apply("sub", x.type, x, code.apply("mul", x.type, quotient, divisor))
    if is_minus_one:
        quotient = code.apply("select", x.type, is_minus_one, code.apply("neg", x.type, x), quotient)
    return quotient, remainder


def _safe_divisor(code: Code, x: Number, y: Number) -> tuple[Number, Number | None]:
    """One in place of minus one, by which the builder would not divide the least integer."""
    if x.low > x.type.low or not y.low <= -1 <= y.high:
        return y, None
    is_minus_one = code.apply("eq", BOOL, y, code.constant(-1, y.type))
    return code.apply("select", y.type, is_minus_one, code.constant(1, y.type), y), is_minus_one


def _narrowly(code: Code, name: str, x: Number, y: Number) -> Number:
    """Divides in 32 bits where those suffice, since only they have a vector form."""
    fits = I32.holds(x.low - (y.low < 0), x.high) and I32.holds(y.low, y.high)
    type = I32 if fits else x.type
    result = code.apply(name, type, cast(code, x, type), cast(code, y, type))
    return result if type is x.type else code.produce("cast", x.type, result.id, x.type.name)


def _is_rounded_up(code: Code, remainder: Number, y: Number) -> Number:
    zero = code.constant(0, y.type)
    if y.low >= 0:
        return code.apply("lt", BOOL, remainder, zero)
    signs_differ = code.apply("lt", BOOL, code.apply("xor", y.type, remainder, y), zero)
    return code.apply("and", BOOL, code.apply("ne", BOOL, remainder, zero), signs_differ)


def shift_left(code: Code, x: Number, y: Number) -> Number:
    if not 0 <= y.low <= y.high < x.type.bits:
        return code.apply("shl", x.type, x, y)
    form = None if y.constant is None else combine({}, x.form, 1 << y.low)
    return _inherit(
        _compute(code, "shl", x, y, [end << by for end in (x.low, x.high) for by in (y.low, y.high)], form), x, y
    )


def shift_right(code: Code, x: Number, y: Number) -> Number:
    if y.constant is None or not 0 <= y.low < x.type.bits:
        return code.apply("shr", x.type, x, y).within(min(x.low, 0), max(x.high, 0))
    if x.constant is not None or y.low == 0:
        return code.constant(x.low >> y.low, x.type) if y.low else x
    return _as_quotient(code.apply("shr", x.type, x, y), x, y, 1 << y.low)


def bitwise(code: Code, name: str, x: Number, y: Number) -> Number:
    if x.constant is not None and y.constant is not None:
        return code.constant({"and": x.low & y.low, "or": x.low | y.low, "xor": x.low ^ y.low}[name], x.type)
    result = code.apply(name, x.type, x, y)
    if masks := [each.high for each in (x, y) if each.low >= 0 and name == "and"]:
        return result.within(0, min(masks))
    span = 1 << max(x.high, y.high, ~x.low, ~y.low, 0).bit_length()
    return result.within(max(-span if min(x.low, y.low) < 0 else 0, x.type.low), min(span - 1, x.type.high))


def minimum(code: Code, x: Number, y: Number) -> Number:
    for one, other in ((x, y), (y, x)):
        if one.high <= other.low or code.proves(excess(other, one)):
            return one
    result = code.apply("min", x.type, x, y).within(min(x.low, y.low), min(x.high, y.high))
    result.facts = not_negative(excess(x, result), excess(y, result))
    result.is_natural |= all(each.is_natural or code.proves(each.form) for each in (x, y))
    return result


def maximum(code: Code, x: Number, y: Number) -> Number:
    for one, other in ((x, y), (y, x)):
        if one.low >= other.high or code.proves(excess(one, other)):
            return one
    result = code.apply("max", x.type, x, y).within(max(x.low, y.low), max(x.high, y.high))
    result.facts = not_negative(excess(result, x), excess(result, y))
    return result


def compare(code: Code, name: str, x: Number, y: Number) -> Number:
    """Integers of any types, exactly."""
    if x.constant is not None and y.constant is not None:
        return code.boolean(getattr(x.low, f"__{name}__")(y.low))
    low, high = min(x.low, y.low), max(x.high, y.high)
    type = _common_type(x.type, y.type, low, high)
    result = code.apply(name, BOOL, cast(code, x, type or U64), cast(code, y, type or U64))
    if type is None:
        signed, if_negative = (x, name in ("lt", "le", "ne")) if x.low < 0 else (y, name in ("gt", "ge", "ne"))
        is_negative = code.apply("lt", BOOL, signed, code.constant(0, signed.type))
        result = code.apply("select", BOOL, is_negative, code.boolean(if_negative), result)
    if name in ("eq", "ne"):
        equal = not_negative(excess(x, y), excess(y, x))
        differs = not_negative(excess(x, y, -1)) if y.constant == x.low else ()
        result.implies = (differs, equal) if name == "eq" else (equal, differs)
    else:
        lesser, greater = (x, y) if name in ("lt", "le") else (y, x)
        gap = int(name in ("lt", "gt"))
        result.implies = not_negative(excess(lesser, greater, gap - 1)), not_negative(excess(greater, lesser, -gap))
    return result


def _common_type(x: Type, y: Type, low: int, high: int) -> Type | None:
    candidates = *sorted((x, y), key=lambda type: type.bits), *SIGNED
    return next((type for type in candidates if type is not BOOL and type.holds(low, high)), None)
