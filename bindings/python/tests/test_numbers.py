"""Types, wrapping, division and the functions of numbers."""

import itertools
import math

import numpy as np
import pytest
from support import assert_same, check, define, floats

import vplan

EDGES = [-(2**63), -(2**63) + 1, -(2**31), -7, -2, -1, 0, 1, 2, 3, 7, 2**31, 2**48, 2**63 - 1]
SPECIAL = [-math.inf, -7.5, -2.0, -0.0, 0.0, 0.1, 1.0, 2.5, 1e300, math.inf, math.nan]


def wrapped(integer):
    return (integer + 2**63) % 2**64 - 2**63


@pytest.mark.parametrize("operator", "+ - * // % & | ^ < <= == != >= >".split())
def test_int64_wraps_and_divides_as_python_does(tmp_path, operator):
    constants = [-(2**63), -7, -1, 1, 3, 8, 2**40]
    results = ", ".join(f"x {operator} {y}" for y in [*constants, "y"])
    function = define(tmp_path, f"def f(x, y): return {results}")
    compiled = vplan.jit(function)
    for x, y in itertools.product(EDGES, EDGES):
        if y == 0 and operator in ("//", "%"):
            with pytest.raises(ZeroDivisionError):
                compiled(x, y)
        else:
            assert compiled(x, y) == tuple(map(wrapped, function(x, y))), (x, y)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, np.int32, np.uint32])
def test_narrow_integers_are_widened_first(dtype):
    def operate(x, y):
        return x + y, x * 1 - y, x // y, x % y, x // 3, x % 10, x << 9, x >> 2, x / y, min(x, y), ~x & 255, x & y | 5

    limits, compiled = np.iinfo(dtype), vplan.jit(operate)
    for x, y in itertools.product(
        [limits.min, limits.max, 5, 0], [limits.min or 2, limits.max, -1 if limits.min else 1]
    ):
        assert compiled(dtype(x), dtype(y)) == operate(x, y), (x, y)


@pytest.mark.parametrize("operator", "+ - * / // % < ==".split())
def test_floats_equal_pythons_to_the_sign_of_zero(tmp_path, operator):
    function = define(tmp_path, f"def f(x, y): return x {operator} y, min(x, y), max(x, y), x {operator} 4.0")
    compiled = vplan.jit(function)
    for x, y in itertools.product(SPECIAL, SPECIAL):
        if y == 0 and operator in ("/", "//", "%"):
            with pytest.raises(ZeroDivisionError):
                compiled(x, y)
        else:
            assert repr(compiled(x, y)) == repr(function(x, y)), (x, y)


# What numba 0.68 gives.
@pytest.mark.parametrize(
    "expression, x, y, expected",
    [
        ("x + y", "bool", "bool", "int64"),
        ("x + y", "uint8", "uint8", "uint64"),
        ("x + y", "uint64", "int64", "int64"),
        ("x * y", "int32", "int32", "int64"),
        ("x * y", "float32", "int16", "float32"),
        ("x * y", "float32", "int32", "float64"),
        ("x * 2.0", "float32", "bool", "float64"),
        ("x / y", "int8", "int8", "float64"),
        ("x ** y", "float32", "int64", "float32"),
        ("x >> y", "uint8", "int64", "uint64"),
        ("x & y", "bool", "bool", "bool"),
        ("-x", "uint8", "bool", "uint64"),
        ("abs(x)", "int8", "bool", "int8"),
        ("min(x, y)", "int8", "uint8", "int16"),
        ("x if x else y", "int64", "uint64", "float64"),
        ("math.floor(x)", "float32", "bool", "int64"),
        ("math.exp(x)", "float32", "bool", "float32"),
        ("math.exp(x)", "int8", "bool", "float64"),
        ("np.exp(x)", "int8", "bool", "float32"),
        ("np.maximum(x, y)", "float32", "int64", "float32"),
    ],
)
def test_types_are_numbas(tmp_path, expression, x, y, expected):
    compiled = vplan.jit(define(tmp_path, f"def f(x, y): return np.full(1, {expression})"))
    assert compiled(np.dtype(x).type(1), np.dtype(y).type(1)).dtype == expected


def test_stores_wrap_and_cut():
    @vplan.jit
    def store(out, value):
        out[0] = value

    for dtype, value, expected in [
        ("u1", 300, 44),
        ("i1", -129, 127),
        ("i4", -2.9, -2),
        ("u1", 257.5, 1),
        ("?", 0.5, 1),
    ]:
        store(out := np.zeros(1, dtype), value)
        assert out[0] == expected


def test_signed_and_unsigned_compare_exactly():
    def compare(x, y):
        return x < y, x == y, y <= x, y != x

    for x, y in itertools.product([-1, 2**63 - 1], [2**63, 2**64 - 1]):
        check(compare, x, y)


def test_float32_with_a_python_float_is_computed_in_float64():
    @vplan.jit
    def scale(x, out):
        for i in range(len(x)):
            out[0, i], out[1, i], out[2, i] = x[i] * 0.1, x[i] / 3.0, max(x[i], 0.0) * 3.0 + x[i]

    x, out = floats(999).astype(np.float32), np.empty((3, 999), np.float32)
    scale(x, out)
    wide = x.astype(np.float64)
    assert_same(out, np.array([wide * 0.1, wide / 3, np.maximum(wide, 0) * 3 + wide], np.float32))


def test_powers():
    def powers(x, n):
        return (
            x**n,
            x**0,
            x**5,
            2 ** abs(n),
            x**2.0,
            abs(x) ** 0.5,
            abs(x) ** 1.7,
            (x + 0.0) ** -2,
            math.pow(x, 3),
            10**-3,
        )

    for x, n in [(3, 4), (-2, 5), (1.5, -3), (-0.25, 0), (0.0, 2), (0.0, -1)]:
        check(powers, x, n, tolerance=1e-15)
    assert [vplan.jit(powers)(x, -3)[0] for x in (2, 1, -1)] == [0, 1, -1]


def test_the_error_model_of_numpy_raises_nothing():
    @vplan.jit(error_model="numpy")
    def divide(x, y):
        return x / y, x // y, x % y

    assert repr((divide(3, 0), divide(-3.0, 0.0))) == "((inf, 0, 0), (-inf, -inf, nan))"


ONE = "sqrt exp exp2 expm1 log log2 log10 log1p cbrt sin cos tan sinh cosh tanh fabs floor ceil trunc degrees radians"
CALLS = [
    *[f"{module}.{name}(x)" for module in ("math", "np") for name in f"{ONE} isnan isinf isfinite".split()],
    *[f"math.{name}(x)" for name in "asin acos atan erf erfc".split()],
    *[f"math.{name}(x, y)" for name in "atan2 hypot copysign fmod pow".split()],
    *[f"np.{name}(y)" for name in "arctan rint round sign square negative abs logical_not".split()],
    *[f"np.{name}(x, y)" for name in "arctan2 hypot copysign power minimum maximum fmin fmax mod less".split()],
    *["np.arcsin(x)", "np.arccos(x)", "np.clip(y, -x, x)", "math.log(x, 3)", "round(y)", "round(y, 2)", "int(y)"],
    *["divmod(y, x)[0]", "np.int8(y)", "np.float32(y)", "bool(y)", "+y"],
]


@pytest.mark.parametrize("call", CALLS)
def test_functions_of_floats(tmp_path, call):
    text = f"def f(xs, ys, out):\n for i, (x, y) in enumerate(zip(xs, ys)): out[i] = {call}"
    check(define(tmp_path, text), abs(floats(37)) / 4, floats(37, seed=1), np.zeros(37), tolerance=1e-15)


def test_numpys_extremes_treat_nan_as_numpy_does():
    def extremes(x, y):
        pair = np.array((x, y))
        return np.minimum(x, y), np.maximum(x, y), np.fmin(x, y), np.fmax(x, y), np.sign(x), pair.max(), pair.argmin()

    for x, y in itertools.product([1.0, math.nan], [2.0, math.nan]):
        check(extremes, x, y)


def test_fastmath_lets_a_sum_be_reordered():
    def total(x):
        result = 0.0
        for value in x:
            result += value / 3
        return result

    x = abs(floats(1000))
    assert [remark.code for remark in check(total, x).explain(x).remarks] in (["float-order"], [None])
    assert check(total, x, tolerance=1e-13, fastmath=True).explain(x).remarks[0].stages
    assert vplan.jit(total, fastmath={"reassoc"})(x) != total(x)
