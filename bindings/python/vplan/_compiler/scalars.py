"""The functions of numbers: Python's own, those of `math`, and NumPy's, which also take arrays."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

from . import arithmetic
from .arithmetic import absolute, binary, compare, function, logical, select
from .code import Code
from .conversion import cast, is_true
from .dtypes import BOOL, F32, F64, I64, Type, promote, real, unify, universal
from .values import Number

Function = Callable[..., Number]

# The builder's name for each function of floats, with `math`'s and NumPy's.
UNARY = [
    *[(name, name, name) for name in "sqrt exp exp2 log2 log10 cbrt sin cos tan sinh cosh tanh".split()],
    *[(name, name, f"arc{name[1:]}") for name in ("asin", "acos", "atan")],
    *[("exp_m1", "expm1", "expm1"), ("ln", "log", "log"), ("ln_1p", "log1p", "log1p"), ("abs", "fabs", "fabs")],
    *[("erf", "erf", ""), ("erfc", "erfc", ""), ("round_ties_even", "", "rint")],
]
BINARY = [("atan2", "atan2", "arctan2"), ("hypot", "hypot", "hypot"), ("copysign",) * 3, ("rem", "fmod", "")]
OPERATORS = {
    **{"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "floor_divide": "//", "remainder": "%"},
    **{"power": "**", "bitwise_and": "&", "bitwise_or": "|", "bitwise_xor": "^", "left_shift": "<<"},
    **{"right_shift": ">>", "less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">="},
    **{"equal": "==", "not_equal": "!="},
}


def _math_type(x: Number, y: Number | None = None) -> Type:
    return real(x.type, (y or x).type)


def _numpy_type(x: Number, y: Number | None = None) -> Type:
    return unify(universal(x.type, (y or x).type), F32)


def _unary(name: str, choose: Callable[..., Type]) -> Function:
    return lambda code, x, /: function(code, name, cast(code, x, choose(x)))


def _binary(name: str, choose: Callable[..., Type]) -> Function:
    return lambda code, x, y, /: function(code, name, *[cast(code, each, choose(x, y)) for each in (x, y)])


def _scaled(factor: float, choose: Callable[..., Type]) -> Function:
    return lambda code, x, /: binary(code, "*", cast(code, x, choose(x)), code.constant(factor, choose(x)))


def _rounded(name: str, code: Code, x: Number, /) -> Number:
    return function(code, name, x) if x.type.is_float else x


def _whole(name: str, code: Code, x: Number, /) -> Number:
    return cast(code, _rounded(name, code, x), I64 if x.type.is_float else promote(x.type, x.type))


def _log(code: Code, x: Number, base: Number | None = None, /) -> Number:
    natural = partial(_unary("ln", _math_type), code)
    return natural(x) if base is None else binary(code, "/", natural(x), natural(base))


def _round(code: Code, number: Number, ndigits: Number | None = None) -> Number:
    if ndigits is None:
        return _whole("round_ties_even", code, number)
    ten, zero = code.constant(10, F64), code.constant(0)
    up, down = (
        arithmetic.power(code, ten, arithmetic.extreme(code, "max", each, zero))
        for each in (ndigits, arithmetic.negate(code, ndigits))
    )
    scaled = code.apply("div", F64, code.apply("mul", F64, cast(code, number, F64), up), down)
    result = code.apply("div", F64, code.apply("mul", F64, function(code, "round_ties_even", scaled), down), up)
    return select(code, _is_finite(code, scaled), cast(code, result, number.type), number)


def is_nan(code: Code, x: Number, /) -> Number:
    return compare(code, "!=", x, x) if x.type.is_float else code.boolean(False)


def _against_infinity(operator: str, code: Code, x: Number, /) -> Number:
    x = cast(code, x, _math_type(x))
    return compare(code, operator, absolute(code, x), code.constant(math.inf, x.type))


_is_finite = partial(_against_infinity, "<")


def _sign(code: Code, x: Number, /) -> Number:
    zero, one, minus_one = (cast(code, code.constant(value), x.type) for value in (0, 1, -1))
    rest = select(code, compare(code, "<", x, zero), minus_one, select(code, is_nan(code, x), x, zero))
    return select(code, compare(code, ">", x, zero), one, rest)


def extreme(name: str, nan_wins: bool, code: Code, x: Number, y: Number, /) -> Number:
    type = universal(x.type, y.type)
    x, y = cast(code, x, type), cast(code, y, type)
    if not type.is_float or "nnan" in code.permissions:
        return arithmetic.extreme(code, name, x, y)
    return select(code, is_nan(code, y if nan_wins else x), y, arithmetic.extreme(code, name, x, y))


def _clip(code: Code, x: Number, low: Number, high: Number, /) -> Number:
    return extreme("min", True, code, extreme("max", True, code, x, low), high)


def operate(operator: str, code: Code, x: Number, y: Number, /) -> Number:
    """An operator as NumPy has it: integers are not widened, and no division raises."""
    type = universal(x.type, y.type)
    if operator in arithmetic.COMPARISONS:
        return compare(code, operator, x, y)
    if operator == "**":
        return cast(
            code, arithmetic.power(code, cast(code, x, type), cast(code, y, type) if y.type.is_float else y), type
        )
    if type is BOOL and operator in ("+", "*", *arithmetic.BITWISE):
        return logical(code, {"+": "or", "*": "and", **arithmetic.BITWISE}[operator], x, y)
    type = F64 if operator == "/" and not type.is_float else I64 if type is BOOL else type
    return arithmetic.in_type(code, operator, x, y, type, checks_division=False)


def _logical(name: str, code: Code, x: Number, y: Number, /) -> Number:
    return logical(code, name, is_true(code, x), is_true(code, y))


def _power(code: Code, x: Number, y: Number, /) -> Number:
    type = _math_type(x, y)
    x = cast(code, x, type)
    return arithmetic.float_power(code, x, cast(code, y, type)) if y.type.is_float else arithmetic.power(code, x, y)


_TESTS: dict[str, Function] = {"isnan": is_nan, "isinf": partial(_against_infinity, "=="), "isfinite": _is_finite}

OF_NUMBERS: dict[str, Function] = {
    "builtins.round": _round,
    "builtins.int": lambda code, x, /: x if x.type.kind in "iu" else cast(code, x, I64),
    "builtins.bool": lambda code, x, /: is_true(code, x),
    "builtins.pow": lambda code, x, y, /: arithmetic.power(code, x, y),
    **{f"math.{own}": _unary(name, _math_type) for name, own, _ in UNARY if own},
    **{f"math.{own}": _binary(name, _math_type) for name, own, _ in BINARY},
    **{f"math.{name}": partial(_whole, name) for name in ("floor", "ceil", "trunc")},
    **{f"math.{name}": test for name, test in _TESTS.items()},
    "math.log": _log,
    "math.pow": _power,
    "math.degrees": _scaled(180 / math.pi, _math_type),
    "math.radians": _scaled(math.pi / 180, _math_type),
}

UNIVERSAL: dict[str, Function] = {
    "builtins.abs": lambda code, x, /: absolute(code, x),
    **{f"numpy.{own}": _unary(name, _numpy_type) for name, _, own in UNARY if own},
    **{f"numpy.{own}": _binary(name, _numpy_type) for name, _, own in BINARY if own},
    **{f"numpy.{name}": partial(_rounded, name) for name in ("floor", "ceil", "trunc")},
    **{f"numpy.{name}": test for name, test in _TESTS.items()},
    **{f"numpy.{name}": partial(operate, operator) for name, operator in OPERATORS.items()},
    **{f"numpy.logical_{name}": partial(_logical, name) for name in ("and", "or", "xor")},
    **{f"numpy.{name}imum": partial(extreme, name, True) for name in ("min", "max")},
    **{f"numpy.f{name}": partial(extreme, name, False) for name in ("min", "max")},
    **dict.fromkeys(["numpy.degrees", "numpy.rad2deg"], _scaled(180 / math.pi, _numpy_type)),
    **dict.fromkeys(["numpy.radians", "numpy.deg2rad"], _scaled(math.pi / 180, _numpy_type)),
    "numpy.absolute": lambda code, x, /: absolute(code, x),
    "numpy.clip": _clip,
    "numpy.invert": lambda code, x, /: cast(code, arithmetic.invert(code, x), x.type),
    "numpy.logical_not": lambda code, x, /: arithmetic.invert(code, is_true(code, x)),
    "numpy.negative": lambda code, x, /: cast(code, arithmetic.negate(code, x), x.type),
    "numpy.round": lambda code, x, decimals=None, /: _round(code, x, decimals or code.constant(0)),
    "numpy.sign": _sign,
    "numpy.square": lambda code, x, /: operate("*", code, x, x),
    "numpy.where": lambda code, test, x, y, /: select(code, is_true(code, test), x, y),
}
