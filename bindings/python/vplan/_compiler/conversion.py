"""Converts numbers from type to type."""

from __future__ import annotations

import math

from .code import Code
from .dtypes import BOOL, F32, F64, I32, I64, Type
from .values import Number

# Rounding these to float64 and then to float32 gives what rounding them once does.
ROUNDS_ALIKE = {"add", "sub", "mul", "div", "sqrt"}
DEEPEST_SINGLE = 4


def cast(code: Code, x: Number, to: Type) -> Number:
    """Integers wrap, and a float is cut towards zero."""
    if x.type is to:
        return x
    if to is BOOL:
        return is_true(code, x)
    if to.is_float:
        return _to_float(code, x, to)
    if x.type.is_float:
        if x.constant is not None and math.isfinite(x.constant) and I64.holds(int(x.constant), int(x.constant)):
            return cast(code, code.constant(x.constant), to)
        # The builder saturates, where NumPy cuts a wider integer.
        wide = I32 if to.bits < 32 else I64 if to.kind == "u" and to.bits == 32 else to
        return cast(code, _convert(code, x, wide), to)
    if x.constant is not None:
        return code.constant((int(x.constant) - to.low) % (1 << to.bits) + to.low, to)
    result = _convert(code, x, to)
    if to.holds(x.low, x.high):
        result.within(x.low, x.high).form = x.form
    return result


def _convert(code: Code, x: Number, to: Type) -> Number:
    result = code.produce("cast", to, x.id, to.name)
    result.origin, result.follows_sizes = ("cast", [x]), x.follows_sizes and not x.type.is_float
    return result


def _to_float(code: Code, x: Number, to: Type) -> Number:
    if x.constant is not None and (x.type.is_float or to is F64 or abs(x.constant) < 1 << 53):
        return code.constant(x.constant, to)
    if x.type is F64:
        name, operands = x.origin
        if is_single(x):
            return _as_single(code, x)
        if name in ROUNDS_ALIKE and all(map(is_single, operands)):
            return code.apply(name, F32, *[_as_single(code, operand) for operand in operands])
        return _convert(code, x, to)
    # Only 32-bit integers convert in one instruction on every machine.
    narrow = x if x.type is F32 or not I32.holds(x.low, x.high) else cast(code, x, I32)
    result = _convert(code, narrow, to)
    result.low = 1 if x.low > 0 else 0 if x.low == 0 else to.low
    return result


def is_single(x: Number, depth: int = DEEPEST_SINGLE) -> bool:
    """Whether a float64 is known to be exactly a float32."""
    name, operands = x.origin
    if x.constant is not None:
        return x.constant == 0 or 1e-30 < abs(x.constant) < 1e30 and (math.frexp(x.constant)[0] * 2**24).is_integer()
    if name == "cast":
        return operands[0].type is F32
    parts = [operand for operand in operands if operand.type is F64]
    return name in ("neg", "abs", "select") and depth > 0 and all(is_single(part, depth - 1) for part in parts)


def _as_single(code: Code, x: Number) -> Number:
    name, operands = x.origin
    if x.type is not F64:
        compares_singles = name in ("lt", "gt") and all(each.type is F64 and is_single(each) for each in operands)
        return code.apply(name, BOOL, *[_as_single(code, each) for each in operands]) if compares_singles else x
    if x.constant is not None:
        return code.constant(x.constant, F32)
    return operands[0] if name == "cast" else code.apply(name, F32, *[_as_single(code, each) for each in operands])


def is_true(code: Code, x: Number) -> Number:
    if x.type is BOOL:
        return x
    if x.constant is not None:
        return code.boolean(x.constant != 0)
    return code.apply("ne", BOOL, x, code.constant(0, x.type))


def reinterpret(code: Code, x: Number, to: Type) -> Number:
    return code.produce("reinterpret", to, x.id, to.name)
