#!/usr/bin/env python3
"""Prints coefficients.rs: the polynomials and constants of the math functions. Needs mpmath.

Each polynomial is the shortest whose weighted error, with its coefficients rounded, is within a tolerance.
"""

import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, groupby

from mpmath import (  # type: ignore
    asin,
    atan,
    atanh,
    cos,
    cosh,
    erf,
    erfc,
    exp,
    expm1,
    log,
    lu_solve,
    mp,
    mpf,
    pi,
    sin,
    sinh,
    sqrt,
)

mp.prec = 256
SINGLE, DOUBLE = 24, 53
GRID_POINTS = 400
# Rounding later coefficients changes too little for another fit to be worth its time.
REFITS = 4

Curve = Callable[[mpf], mpf]
Sample = tuple[mpf, mpf, mpf]


@dataclass
class Problem:
    """A function to approximate. `weight` turns its error into the relative error of the final result."""

    name: str
    meaning: str
    interval: tuple[float, float]
    function: Curve
    weight: Curve
    # For the precise and the approximate expansion, in units of 2 ** -precision.
    tolerances: tuple[float, float]


def of_root(function: Curve) -> Curve:
    """`function` of x, given the square of x."""
    return lambda z: function(sqrt(z))


def problems(precision: int) -> Iterator[Problem]:
    """What the expansions for floats of this precision need."""
    unit, is_single = mpf(2) ** -precision, precision == SINGLE
    octave, eighth = 0.3468, 0.7885**2
    yield Problem(
        "EXP",
        "`(e^x - 1 - x) / x^2`",
        (-octave, octave),
        lambda x: (expm1(x) - x) / x**2,
        lambda x: x**2 / exp(x),
        (0.12, 2.2),
    )
    yield Problem("EXP2", "`(2^x - 1) / x`", (-0.5, 0.5), lambda x: (2**x - 1) / x, lambda x: x / 2**x, (0.12, 2.2))
    yield Problem(
        "EXP_M1",
        "`(e^x - 1 - x - x^2/2) / x^3`",
        (-octave, octave),
        lambda x: (expm1(x) - x - x**2 / 2) / x**3,
        lambda x: x**3 / expm1(x),
        (0.1, 0.5),
    )
    in_squares: list[tuple[str, str, float, Curve, Curve, tuple[float, float]]] = [
        ("SINH", "`(sinh x - x) / x^3`", octave**2, lambda x: (sinh(x) - x) / x**3, lambda x: x**2, (0.08, 0.8)),
        ("COSH", "`(cosh x - 1) / x^2`", octave**2, lambda x: (cosh(x) - 1) / x**2, lambda x: 2 * x**2, (0.08, 0.8)),
        ("LOG", "`2 (atanh x - x) / x^3`", 0.02944, lambda x: 2 * (atanh(x) - x) / x**3, lambda x: x**2 / 2, (0.1, 1)),
        ("LOG_1P", "`2 (atanh x - x) / x^3`", 0.04, lambda x: 2 * (atanh(x) - x) / x**3, lambda x: x**2 / 2, (0.1, 1)),
        (
            "POWER_LOG",
            "`2 (atanh x - x - x^3/3) / x^5`",
            0.02944,
            lambda x: 2 * (atanh(x) - x - x**3 / 3) / x**5,
            lambda x: x**4 / 2 * (104 if is_single else 745),
            (0.1, 1),
        ),
        ("SIN", "`(sin x - x) / x^3`", eighth, lambda x: (sin(x) - x) / x**3, lambda x: x**3 / sin(x), (0.1, 0.6)),
        (
            "COS",
            "`(cos x - 1 + x^2/2) / x^4`",
            eighth,
            lambda x: (cos(x) - 1 + x**2 / 2) / x**4,
            lambda x: x**4 / cos(x),
            (0.1, 1.6),
        ),
        ("ASIN", "`(asin x - x) / x^3`", 0.25, lambda x: (asin(x) - x) / x**3, lambda x: x**3 / asin(x), (0.1, 1)),
        ("ATAN", "`(atan x - x) / x^3`", 0.25, lambda x: (atan(x) - x) / x**3, lambda x: x**3 / atan(x), (0.1, 1.5)),
        ("ERF_NEAR", "`erf(x) / x - 1`", 0.875**2, lambda x: erf(x) / x - 1, lambda x: x / erf(x), (0.1, 2)),
    ]
    for name, meaning, end, function, weight, tolerances in in_squares:
        yield Problem(name, f"{meaning} by `x^2`", (0, end), of_root(function), of_root(weight), tolerances)
    yield Problem(
        "CUBE_ROOT",
        "`((1 - x)^(-1/3) - 1) / x`",
        (-0.112, 0.112),
        lambda x: ((1 - x) ** (mpf(-1) / 3) - 1) / x,
        # Newton's steps follow, which need about 15 bits.
        lambda x: x * unit / 2e-4,
        (0.1, 0.6 if is_single else 0.1),
    )
    yield Problem(
        "ERF_FAR",
        "`log2 erfc(x + 7/8) + 2`",
        (0, (4 if is_single else 6) - 0.875),
        lambda x: log(erfc(x + 0.875), 2) + 2,
        # The floor keeps the result at the far end exactly 1.
        lambda x: max(erfc(x + 0.875) * log(2), 20 * unit),
        (0.1, 1.5),
    )
    center, end = (2, 10.25) if is_single else (4, 27.5)

    def excess(q: mpf) -> mpf:
        x = center * (1 + q) / (1 - q)
        return ((1 + 2 * x) * exp(x**2) * erfc(x) - 1) / (q + 1)

    yield Problem(
        "ERFC",
        "`((1 + 2x) e^(x^2) erfc x - 1) / (q + 1)` by `q = (x - c) / (x + c)`, where `c` is 2 for `f32` and else 4",
        (-1, (end - center) / (end + center)),
        excess,
        lambda q: (q + 1) / 1.1,
        (0.3, 0.6),
    )


def evaluate(coefficients: list[mpf], x: mpf) -> mpf:
    """The polynomial, whose constant term comes first."""
    total = mpf(0)
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def errors(samples: list[Sample], coefficients: list[mpf]) -> list[mpf]:
    """The weighted error at each point."""
    return [(y - evaluate(coefficients, x)) * weight for x, y, weight in samples]


def remez(samples: list[Sample], terms: int) -> list[mpf]:
    """The polynomial with the least greatest error on `samples`, by Remez's exchange."""
    nodes = [(2 * place + 1) * len(samples) // (2 * terms + 2) for place in range(terms + 1)]
    while True:
        chosen = [samples[node] for node in nodes]
        rows = [[x**k for k in range(terms)] + [(-1) ** row / weight] for row, (x, _, weight) in enumerate(chosen)]
        *coefficients, level = lu_solve(rows, [y for _, y, _ in chosen])
        signed = errors(samples, coefficients)
        sizes = [abs(error) for error in signed]
        if max(sizes) < abs(level) * 1.01:
            return list(coefficients)
        large = [(signed[place] > 0, size, place) for place, size in enumerate(sizes) if size > abs(level) * 0.999]
        nodes = [max(run)[2] for _, run in groupby(large, lambda point: point[0])]
        while len(nodes) > terms + 1:
            nodes.pop(0 if sizes[nodes[0]] < sizes[nodes[-1]] else -1)


def rounded(value: mpf, precision: int) -> mpf:
    """The nearest float."""
    with mp.workprec(precision):
        return +value


def fit(samples: list[Sample], terms: int, precision: int) -> list[mpf]:
    """Rounds the first coefficients one by one, so that the later ones make up for it."""
    fixed: list[mpf] = []
    while True:
        free = [rounded(coefficient, precision) for coefficient in remez(samples, terms - len(fixed))]
        if len(fixed) == REFITS or len(free) == 1:
            return fixed + free
        fixed.append(free[0])
        samples = [(x, (y - free[0]) / x, weight * abs(x)) for x, y, weight in samples]


def solve(problem: Problem, precision: int) -> list[list[mpf]]:
    """The precise polynomial and the approximate one."""
    low, high = problem.interval
    points = (low + (high - low) * (1 - cos(pi * (place + 0.5) / GRID_POINTS)) / 2 for place in range(GRID_POINTS))
    samples = [(x, problem.function(x), abs(problem.weight(x)) * 2**precision) for x in points]

    def is_within(coefficients: list[mpf], tolerance: float) -> bool:
        return bool(max(map(abs, errors(samples, coefficients))) <= tolerance)

    found, terms = [], 1
    for tolerance in reversed(problem.tolerances):
        terms = next(each for each in count(terms) if is_within(remez(samples, each), tolerance))
        fits = (fit(samples, each, precision) for each in range(terms, terms + 3))
        found.append(next(each for each in fits if is_within(each, tolerance)))
    return found[::-1]


def wrapped(text: str, indent: str) -> str:
    """`text` in lines of at most 120 characters."""
    return textwrap.fill(text, 120, initial_indent=indent, subsequent_indent=indent + " " * 4, break_on_hyphens=False)


def main() -> None:
    """Prints the file."""
    print("//! Printed by `coefficients.py`; change that instead.")
    print('#![expect(clippy::approx_constant, reason = "some are the first parts of longer constants")]\n')
    print("use super::sketch::{Constant, Polynomial};")
    for single, double in zip(problems(SINGLE), problems(DOUBLE), strict=True):
        print(f"\n/// {single.meaning}.\n#[rustfmt::skip]\npub const {single.name}: Polynomial = [")
        for coefficients in solve(single, SINGLE) + solve(double, DOUBLE):
            print(wrapped(f"&{[float(each) for each in coefficients]},", " " * 4))
        print("];")
    print()
    constants = {
        "LN_2": log(2),
        "LOG2_E": 1 / log(2),
        "LOG10_2": log(2, 10),
        "LOG10_E": 1 / log(10),
        "HALF_PI": pi / 2,
        "TWO_THIRDS": mpf(2) / 3,
    }
    for name, value in constants.items():
        parts: list[float] = []
        for _ in range(3):
            parts.append(float(value - sum(map(mpf, parts))))
        print(f"pub const {name}: Constant = {parts};")
    with mp.workprec(1400):
        digits = f"{int(2 / pi * 2**1280):x}"
    words = ", ".join(f"0x{digits[start : start + 16]}" for start in range(0, len(digits), 16))
    print("\n/// The bits of `2 / pi`, from the point on.\n#[rustfmt::skip]\npub const TWO_OVER_PI: [u64; 20] = [")
    print(textwrap.fill(words + ",", 120, initial_indent=" " * 4, subsequent_indent=" " * 4) + "\n];")


if __name__ == "__main__":
    main()
