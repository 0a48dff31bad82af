"""Python's operators on numbers, with numba's types."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

from . import integers
from .code import Code
from .conversion import cast, is_single, is_true
from .dtypes import BOOL, F32, F64, I64, Type, promote, real, unify
from .values import Number, as_integer

Operation = Callable[[Code, Number, Number], Number]
COMPARISONS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}
BITWISE = {"&": "and", "|": "or", "^": "xor"}
NEVER_NEGATIVE = {"abs", "exp", "exp2", "cosh", "hypot", "sqrt"}


def binary(code: Code, operator: str, x: Number, y: Number) -> Number:
    if operator in COMPARISONS:
        return compare(code, operator, x, y)
    if operator in BITWISE and x.type is y.type is BOOL:
        return logical(code, BITWISE[operator], x, y)
    if operator == "**":
        return power(code, x, y)
    type = real(x.type, y.type) if operator == "/" else promote(x.type, x.type if operator in ("<<", ">>") else y.type)
    return in_type(code, operator, x, y, type, code.checks_division)


def in_type(code: Code, operator: str, x: Number, y: Number, type: Type, checks_division: bool) -> Number:
    """`x operator y`, with both converted to `type`."""
    if operator in BITWISE or operator in ("<<", ">>"):
        x, y = as_integer(x), as_integer(y)
    divides = operator in ("/", "//", "%")
    may_be_zero = divides and not _is_never_zero(code, y)
    if may_be_zero and checks_division:
        code.require(compare(code, "!=", y, code.constant(0, y.type)), ZeroDivisionError, "division by zero")
    x, y = cast(code, x, type), cast(code, y, type)
    if type.is_float:
        return FLOAT_OPERATORS[operator](code, x, y)
    if may_be_zero and not checks_division:
        is_zero = compare(code, "==", y, code.constant(0, type))
        result = INTEGER_OPERATORS[operator](code, x, select(code, is_zero, code.constant(1, type), y))
        return select(code, is_zero, code.constant(0, type), result)
    return INTEGER_OPERATORS[operator](code, x, y)


def _is_never_zero(code: Code, x: Number) -> bool:
    if x.constant is not None:
        return x.constant != 0
    return x.low > 0 or not x.type.is_float and code.proves({**x.form, None: x.form.get(None, 0) - 1})


def _add(code: Code, x: Number, y: Number) -> Number:
    total = code.apply("add", x.type, x, y)
    if min(x.low, y.low) >= 0:
        total.low = max(x.low, y.low)
    return total


def _multiply(code: Code, x: Number, y: Number) -> Number:
    product = code.apply("mul", x.type, x, y)
    if x is y or min(x.low, y.low) >= 0:
        product.low = 0
    return product


def _divide(code: Code, x: Number, y: Number) -> Number:
    is_invariant = y.constant is not None or bool(code.counters) and y.id < code.counters[-1].id
    is_exact = y.constant is not None and abs(math.frexp(y.constant)[0]) == 0.5 and 1e-30 < abs(y.constant) < 1e30
    if is_exact or is_invariant and "arcp" in code.permissions:
        one = code.constant(1, y.type)
        return _multiply(
            code, x, code.constant(1 / y.constant, y.type) if y.constant else code.apply("div", y.type, one, y)
        )
    return code.apply("div", x.type, x, y)


def _divide_whole(code: Code, x: Number, y: Number) -> tuple[Number, Number]:
    """`divmod` of floats: C's remainder, moved to the divisor's side of zero."""
    type = x.type
    apply, zero, one = partial(_apply, code, type), code.constant(0, type), code.constant(1, type)
    remainder = apply("rem", x, y)
    sides = [compare(code, "<", each, zero) for each in (remainder, y)]
    has_remainder = is_true(code, remainder)
    crosses = logical(code, "and", has_remainder, logical(code, "xor", *sides))
    exact = apply("div", apply("sub", x, remainder), y)
    whole = apply("round_ties_even", select(code, crosses, apply("sub", exact, one), exact))
    ratio = apply("div", x, y)
    quotient = select(
        code, is_true(code, y), select(code, is_true(code, whole), whole, apply("copysign", zero, ratio)), ratio
    )
    moved = select(code, crosses, apply("add", remainder, y), remainder)
    return quotient, select(code, has_remainder, moved, apply("copysign", zero, y))


def _apply(code: Code, type: Type, name: str, *operands: Number) -> Number:
    return code.apply(name, type, *operands)


FLOAT_OPERATORS: dict[str, Operation] = {
    "+": _add,
    "-": lambda code, x, y: code.apply("sub", x.type, x, y),
    "*": _multiply,
    "/": _divide,
    "//": lambda code, x, y: _divide_whole(code, x, y)[0],
    "%": lambda code, x, y: _divide_whole(code, x, y)[1],
}

INTEGER_OPERATORS: dict[str, Operation] = {
    "+": integers.add,
    "-": integers.subtract,
    "*": integers.multiply,
    "//": integers.floor_divide,
    "%": integers.modulo,
    "<<": integers.shift_left,
    ">>": integers.shift_right,
    "&": lambda code, x, y: integers.bitwise(code, "and", x, y),
    "|": lambda code, x, y: integers.bitwise(code, "or", x, y),
    "^": lambda code, x, y: integers.bitwise(code, "xor", x, y),
}


def power(code: Code, x: Number, y: Number) -> Number:
    """An integer power is a chain of products, as in numba."""
    if y.type.is_float:
        type = F32 if x.type is y.type is F32 else promote(x.type, y.type)
        return float_power(code, cast(code, x, type), cast(code, y, type))
    x = cast(code, x, x.type if x.type.is_float else promote(x.type, y.type))
    one, times = code.constant(1, x.type), _multiply if x.type.is_float else integers.multiply
    if y.constant is None:
        product = _repeated_product(code, x, y, times)
    else:
        product, square = one, x
        for place in range(abs(y.low).bit_length()):
            square = times(code, square, square) if place else square
            if abs(y.low) >> place & 1:
                product = square if product is one else times(code, product, square)
    if y.low >= 0:
        return product
    is_negative = compare(code, "<", y, code.constant(0))
    if code.checks_division:
        is_defined = logical(code, "or", invert(code, is_negative), is_true(code, x))
        code.require(is_defined, ZeroDivisionError, "zero cannot be raised to a negative power")
    if x.type.is_float:
        return select(code, is_negative, code.apply("div", x.type, one, product), product)
    is_unit = compare(code, "==", absolute(code, x), one)
    return select(code, logical(code, "and", is_negative, invert(code, is_unit)), code.constant(0, x.type), product)


def _repeated_product(code: Code, x: Number, y: Number, times: Operation) -> Number:
    count = absolute(code, cast(code, y, promote(y.type, y.type)))
    bits = code.apply("sub", I64, code.constant(64), code.apply("leading_zeros", I64, cast(code, count, I64)))
    product = code.produce("variable", x.type, "power", code.constant(1, x.type).id)
    square = code.produce("variable", x.type, "square", x.id)
    with code.counting(code.constant(0), bits.within(0, 64)) as place:
        is_set = is_true(code, binary(code, "&", binary(code, ">>", count, place), code.constant(1)))
        so_far, factor = (code.produce("read", x.type, variable.id) for variable in (product, square))
        code.step("assign", product.id, select(code, is_set, times(code, so_far, factor), so_far).id)
        code.step("assign", square.id, times(code, factor, factor).id)
    return code.produce("read", x.type, product.id)


def float_power(code: Code, x: Number, y: Number) -> Number:
    if y.constant == 2:
        return _multiply(code, x, x)
    if y.constant != 0.5:
        return code.apply("powf", x.type, x, y)
    # The root differs from the power only at minus zero and minus infinity.
    root, infinity = function(code, "abs", function(code, "sqrt", x)), code.constant(math.inf, x.type)
    return root if x.low >= 0 else select(code, compare(code, "==", x, negate(code, infinity)), infinity, root)


def function(code: Code, name: str, *operands: Number) -> Number:
    """The builder's function of floats of one type."""
    result = code.apply(name, operands[0].type, *operands)
    if name in NEVER_NEGATIVE:
        result.low = int(name == "cosh" or name in ("sqrt", "abs") and operands[0].low > 0)
    return result


def compare(code: Code, operator: str, x: Number, y: Number) -> Number:
    name = COMPARISONS[operator]
    if not (x.type.is_float or y.type.is_float):
        return integers.compare(code, name, x, y)
    type = promote(x.type, y.type)
    x, y = cast(code, x, type), cast(code, y, type)
    if x.constant is not None and y.constant is not None:
        return code.boolean(getattr(x.constant, f"__{name}__")(y.constant))
    if type is F64 and is_single(x) and is_single(y):
        x, y = cast(code, x, F32), cast(code, y, F32)
    return code.apply(name, BOOL, x, y)


def logical(code: Code, name: str, x: Number, y: Number) -> Number:
    for one, other in ((x, y), (y, x)):
        if one.constant is not None and name != "xor":
            return other if one.constant == (name == "and") else one
    result = code.apply(name, BOOL, x, y)
    if name == "and":
        result.implies = (), x.implies[True] + y.implies[True]
    elif name == "or":
        result.implies = x.implies[False] + y.implies[False], ()
    return result


def invert(code: Code, x: Number) -> Number:
    if x.type is not BOOL:
        x = cast(code, as_integer(x), promote(x.type, x.type))
        return integers.bitwise(code, "xor", x, cast(code, code.constant(-1), x.type))
    if x.constant is not None:
        return code.boolean(not x.constant)
    result = code.apply("not", BOOL, x)
    result.implies = x.implies[True], x.implies[False]
    return result


def negate(code: Code, x: Number) -> Number:
    if x.type.is_float:
        return code.apply("neg", x.type, x) if x.constant is None else code.constant(-x.constant, x.type)
    type = promote(x.type, x.type)
    return integers.subtract(code, code.constant(0, type), cast(code, x, type))


def absolute(code: Code, x: Number) -> Number:
    if x.type.is_float:
        return function(code, "abs", x)
    if x.low >= 0 or x.constant is not None:
        return x if x.low >= 0 else cast(code, negate(code, x), x.type)
    result = code.apply("abs", x.type, x)
    return result.within(0, max(-x.low, x.high)) if x.low > x.type.low else result


def select(code: Code, condition: Number, then: Number, otherwise: Number) -> Number:
    type = unify(then.type, otherwise.type)
    then, otherwise = cast(code, then, type), cast(code, otherwise, type)
    if condition.constant is not None:
        return then if condition.constant else otherwise
    result = code.apply("select", type, condition, then, otherwise)
    result.is_natural = then.is_natural and otherwise.is_natural
    result.follows_sizes = then.follows_sizes and otherwise.follows_sizes
    return result.within(min(then.low, otherwise.low), max(then.high, otherwise.high))


def extreme(code: Code, name: str, x: Number, y: Number) -> Number:
    """Python's `min` or `max`, which keeps the first of two numbers unless the second is beyond it."""
    type = unify(x.type, y.type)
    x, y = cast(code, x, type), cast(code, y, type)
    if type is BOOL:
        return logical(code, "and" if name == "min" else "or", x, y)
    if not type.is_float:
        return (integers.minimum if name == "min" else integers.maximum)(code, x, y)
    is_beyond = code.apply("lt" if name == "min" else "gt", BOOL, y, x)
    return select(code, is_beyond, y, x)
