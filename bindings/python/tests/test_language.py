"""Statements and expressions, against the same function run by Python."""

import math

import numpy as np
import pytest
from support import check, floats, integers

import vplan

LENGTHS = [0, 1, 2, 7, 33, 130]
SCALE, OFFSETS, TABLE = 2.5, ((0, 1), (-1, 0), (1, -1)), np.arange(8.0) ** 2
OF_A_VECTOR = []


def of_a_vector(function):
    OF_A_VECTOR.append(function)
    return function


@of_a_vector
def a_total_that_starts_as_an_integer(x):
    total = 0
    for value in x:
        total += value
    return total


@of_a_vector
def enumerate_zip_and_reversed(x):
    for i, (a, b, k) in enumerate(zip(x[1:], reversed(x), range(5, 99, 3), strict=False), start=-1):
        x[i] = a - b * k


@of_a_vector
def break_continue_and_else(x):
    count = 0
    for i, value in enumerate(x):
        if value < 0:
            continue
        elif value > 3.9:
            break
        count += i
    else:
        count = -count
    return count


@of_a_vector
def while_with_else(x):
    i = len(x) - 1
    while i >= 0 and x[i] < 3:
        if x[i] < -3.9:
            break
        i -= 2
    else:
        return i, True
    return i, False


@of_a_vector
def return_from_a_nest(x):
    for i in range(len(x)):
        for j in range(i):
            if 0 < x[i] + x[j] < 0.1:
                return i, j
    return None


@of_a_vector
def counter_after_its_loop(x):
    for i in range(len(x)):
        if x[i] > 3:
            break
    return i


@of_a_vector
def assigned_on_one_path(x):
    if len(x) > 2:
        view, number = x[2:], x[1]
    return view[0] + number


@of_a_vector
def short_circuits(x):
    hits = 0
    for i in range(-3, len(x) + 3):
        hits += 0 <= i < len(x) and x[i] > 0 or not (i < 0 or i >= len(x) or x[i] > -3)
    return hits, len(x) and x[0], len(x) > 5 or 7, x[-1] if len(x) else math.inf


@of_a_vector
def tuples(x):
    state = 0.0, (1, -1)
    for value in x:
        total, (a, b) = state
        state = total + value * a, (b, (a + b) % 11)
    shape = x.shape + (3, 4)
    return state, shape[::-1], shape[len(x) % 3], len(x) in (1, 7), shape == (2, 3, 4), max(shape), sum(shape)


@of_a_vector
def constants_from_outside(x):
    for i in range(len(x)):
        for a, b in OFFSETS:
            x[i] += SCALE * a + TABLE[i % 8] * b + math.pi
    return TABLE, np.finfo(x.dtype).eps, float("-inf")


@vplan.jit
def first_above(x, limit=1.0, *, default=-1):
    for i in range(len(x)):
        for _ in range(2):
            if x[i] > limit:
                return i
    return default


def halves(x):
    if len(x) < 2:
        return x, x
    return x[: len(x) // 2], x[len(x) // 2 :]


@of_a_vector
def calls(x):
    total = 0
    for limit in (-5, 2.0, 3.5, 9):
        left, right = halves(x)
        total += first_above(left, limit) * first_above(right, default=100) + first_above(*(x, 0))
    return total


@of_a_vector
def arrays_that_change_places(x):
    old, new = x, np.zeros_like(x)
    for _ in range(5):
        for i in range(len(x)):
            new[i] = old[i - 1] + old[(i + 1) % len(x)]
        old, new = new, old
    return old


@of_a_vector
def a_view_that_shrinks(x):
    total = 0.0
    while len(x) > 1:
        total += x[0] - x[-1]
        x = x[1::2]
    return total, x


@of_a_vector
def compress(x):
    out, count = np.empty(len(x)), 0
    for value in x:
        if value > 0:
            out[count] = value
            count += 1
    return out[:count]


@of_a_vector
def insertion_sort(x):
    for i in range(1, len(x)):
        value, j = x[i], i
        while j > 0 and x[j - 1] > value:
            x[j] = x[j - 1]
            j -= 1
        x[j] = value


@of_a_vector
def recurrences(x):
    y = x.copy()
    for i in range(1, len(x)):
        x[i] = x[i - 1] * 0.5 + x[i]
        if x[i] > 1:
            x[i - 1] = 0
        y[i] += x[i - 1]
    for i in range(len(x) - 2, -1, -1):
        if y[i] > y[i + 1]:
            y[i], y[i + 1] = y[i + 1], y[i]
    for i in range(1, len(x)):
        y[i] = y[i - 1] + 1
        y[i // 2 * 2] = x[i]
    for i in range(1, len(x)):
        if y[i] > 0:
            x[i] = x[i - 1]
    for i in range(int(abs(x[0])), len(x)):
        y[2] += y[i]
        x[3] -= y[i]
    return y


@of_a_vector
def raises_after_some_stores(x):
    assert len(x) != 2, "two"
    for i in range(len(x)):
        if x[i] > 3.5:
            raise ValueError("too large")
        x[i] = 0


@of_a_vector
def whole_arrays(x):
    y = np.where(x > 0, -x, x * 2) + 1
    y[1:] = y[:-1]
    y[::2] += np.abs(x[::2])
    x[:] = x[::-1]
    x *= 3
    return y, (x > 1).sum(), (x < 9).all(), x.astype(np.int32), np.arange(len(x)) % 3, x[:, None] - y[None, :3]


@of_a_vector
def reshaped(x):
    pairs = x.reshape(-1, 2)
    pairs[:, 0] = 1
    return pairs.reshape((2, len(pairs))), np.reshape(x + 1, -1)


@of_a_vector
def extremes(x):
    return x.min(), np.max(x * x), min(x), max(x[0], 0, x[-1]), x.argmin(), np.argmax(x[:, None] > x[None, :2])


@pytest.mark.parametrize("function", OF_A_VECTOR)
def test_on_vectors_of_many_lengths(function):
    for length in LENGTHS:
        check(function, floats(length))


def test_sums_and_products_of_arrays():
    def reductions(a, x):
        return a.sum(), np.mean(a), a[0] @ x, np.dot(a[:, 1], a[:, 2]), sum(x), x.prod(), a.T.ravel(), a + x

    check(reductions, floats(9, 5), floats(5), tolerance=1e-12)


@pytest.mark.parametrize("step", [1, 2, 3, -1, -2, -7, 0])
def test_ranges_with_a_step_that_is_an_argument_or_a_constant(step):
    def walk(start, stop, stride):
        trail = 0
        for i in range(start, stop, stride):
            trail = trail * 3 + i
        for i in range(start, stop, step):
            trail = trail * 2 - i
        return trail, len(range(start, stop, stride))

    for start in (-5, 0, 6):
        for stop in (-6, 0, 1, 7):
            check(walk, start, stop, step)


def test_ranges_at_the_ends_of_int64():
    def count(start, stop, step):
        trips = 0
        for _ in range(start, stop, step):
            trips += 1
        return trips

    for arguments in [(2**63 - 9, 2**63 - 1, 5), (-(2**63), 2**63 - 1, 2**62), (2**63 - 1, -(2**63), -(2**63))]:
        check(count, *arguments)


def test_a_function_and_none_as_arguments():
    def apply(x, function, weights=None):
        for i in range(len(x)):
            x[i] = function(x[i]) * (1 if weights is None else weights[i])

    check(apply, floats(9), abs)
    check(apply, floats(9), math.floor, floats(9, seed=1))


def test_tuples_and_numpy_scalars_as_arguments():
    def blend(pair, weights, flag):
        x, y = pair
        return x[0] * weights[0] + y[-1] * weights[1] + flag

    check(blend, (floats(3), integers(4)), (np.float64(0.5), np.int16(3)), np.True_)


def test_keywords_and_defaults():
    x = np.array([0.0, 2.0, 5.0])
    assert [first_above(x), first_above(limit=3, x=x), first_above(x, 9, default=7)] == [1, 2, 7]
    for arguments, keywords in [((), {}), ((x, 1, 2), {}), ((x,), {"x": x}), ((x,), {"limits": 1})]:
        with pytest.raises(TypeError, match=r"first_above\(\)"):
            first_above(*arguments, **keywords)


def test_the_types_of_the_paths_to_a_return_are_unified():
    @vplan.jit
    def half(n):
        if n < 0:
            return 0
        return n / 2

    assert repr((half(-1), half(3))) == "(0.0, 1.5)"
