"""Indices, views, layouts, overlap and memory."""

import array
import gc
import itertools
import subprocess
import sys
import weakref

import numpy as np
import pytest
from support import check, floats, integers

import vplan


def unaligned(values):
    memory = np.zeros(values.nbytes + 1, np.uint8)[1:].view(values.dtype).reshape(values.shape)
    memory[...] = values
    return memory


def field(values):
    records = np.zeros(values.shape, [("flag", "u1"), ("value", values.dtype)])
    records["value"] = values
    return records["value"]


LAYOUTS = {
    "C": lambda a: a,
    "Fortran": np.asfortranarray,
    "rows": lambda a: a[1:, :-1],
    "strided": lambda a: a[::2, ::3],
    "backwards": lambda a: a[::-1, ::-1],
    "one column": lambda a: a[:, 2:3],
    "short rows": lambda a: a[:, :3].copy(),
    "empty": lambda a: a[:, :0],
    "all in one place": lambda a: np.lib.stride_tricks.as_strided(a, strides=(0, 0)),
    "rows that overlap": lambda a: np.lib.stride_tricks.as_strided(a, strides=(a.itemsize, a.itemsize)),
    "unaligned": unaligned,
    "field of records": field,
}


def mix_rows(a):
    total = 0
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            a[i, j] += a[i - 1][j] + j
    for row in a.T:
        for value in row[::-1]:
            total += np.int64(value)
    return total, a[1:, ::2], a.size, a.ndim, a.copy()


@pytest.mark.parametrize("dtype", [np.float64, np.int64])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout(layout, dtype):
    check(mix_rows, lambda: (LAYOUTS[layout](integers(5, 9 if "place" not in layout else 2, dtype=dtype)),))


@pytest.mark.parametrize("axes", list(itertools.permutations(range(3))))
def test_three_axes_in_any_order(axes):
    def smooth(a):
        out = np.zeros_like(a)
        for i in range(len(a)):
            for j in range(1, a.shape[1]):
                for k in range(a.shape[-1] - 1):
                    out[i, j, k] = a[i, j - 1, k] - a[i][j, k + 1] + a[..., k][i, j]
        return out

    check(smooth, lambda: (floats(5, 11, 18).transpose(axes),))


def shifted_sum(x, y, out):
    for i in range(len(out)):
        out[i] = x[i] + y[i]


def slice_copy(x, _, out):
    out[:] = x


def running_sum(x, y, out):
    for i in range(1, len(out)):
        out[i] = out[i - 1] + y[i]
        x[i] = 0


@pytest.mark.parametrize("function", [shifted_sum, slice_copy, running_sum])
@pytest.mark.parametrize("shift", [0, 1, 3, 8, 40, 99, 100, -1, -9])
def test_arguments_that_overlap(function, shift):
    def arguments():
        memory = floats(400)
        return memory[150:250], memory[249:149:-1], memory[150 + shift : 250 + shift]

    check(function, arguments)


def test_every_index_counts_from_the_end_or_raises():
    def read(x, i, j):
        return x[i, j]

    def walk(x, start, stop, lag):
        for i in range(start, stop):
            x[i] = x[i - lag] + 1

    for i, j in itertools.product([-(2**63), -4, -3, -1, 0, 2, 3, 2**63 - 1], [-6, -5, 4, 5]):
        check(read, floats(3, 5), i, j)
    for arguments in itertools.product([-70, -9, 0, 5], [-2, 60, 61], [-3, 0, 2, 61]):
        check(walk, floats(60), *arguments)


def test_indices_from_memory():
    def scatter(places, x):
        out = np.zeros(20)
        for i in range(len(x)):
            out[places[i]] += x[places[i] + 1]
        return out

    for dtype in (np.int8, np.int64, np.uint16):
        check(scatter, integers(50, dtype=dtype), floats(50))
    with pytest.raises(IndexError):
        vplan.jit(scatter)(np.array([2**64 - 1], np.uint64), floats(1))


def test_every_slice():
    def slices(x, a, b, step):
        return x[a:b], x[a:], x[:b], x[a:b:step], x[::step], x[a::-1], x[:b:-2], x[-2:], x[1:-1], x[7:2]

    for length, a, b, step in itertools.product([0, 6], *[[-9, -6, -1, 0, 2, 6, 9]] * 2, [1, 4, -1, -3, 0]):
        check(slices, floats(length), a, b, step)


def test_an_index_error_names_the_line_the_array_and_the_index():
    @vplan.jit
    def corner(grid, column):
        return grid[0, column]

    with pytest.raises(IndexError, match=r"`grid.shape\[1\]`: the index is -7, and the length 5") as caught:
        corner(np.zeros((2, 5)), -7)
    assert "return grid[0, column]" in str(caught.traceback[-1].statement)


def test_read_only_arrays_are_read_and_never_written():
    frozen = np.broadcast_to(floats(40), (3, 40))
    check(shifted_sum, lambda: (frozen[0], frozen[:, 1], np.zeros(3)))
    with pytest.raises(vplan.CompileError, match="`out` is read-only"):
        vplan.jit(shifted_sum)(frozen[0], frozen[1], frozen[2])


def test_buffers_of_other_kinds():
    out = array.array("i", [0, 0, 0])
    vplan.jit(shifted_sum)(b"abc", memoryview(bytearray([1, 0, 2, 0, 3]))[::2], out)
    assert list(out) == [98, 100, 102]


@pytest.mark.parametrize("code", "?bBhHiIlLqQfd")
def test_an_array_is_the_same_read_directly_and_as_a_buffer(code):
    @vplan.jit
    def second(x):
        return x[1], x.dtype

    values = np.array([0, -3, 0]).astype(code)
    assert second(values) == second(values) == second(memoryview(values)) == (values[1], values.dtype)


def test_new_arrays():
    def make(n, like):
        ones = np.ones((2, n), dtype=np.int16)
        return ones, np.zeros(n, like.dtype), np.full((n,), 1.5), np.full_like(like, 7), np.array([n, 2.5]), ones[1]

    for n in (3, 0, -1):
        check(make, n, integers(2, 3, dtype=np.uint8))
    results = vplan.jit(make)(3, floats(1))
    assert np.shares_memory(results[0], results[-1]) and results[0].flags.writeable


@pytest.mark.parametrize("shape", [(2**47, 1), (2**32, 2**32), (2**62, 4)])
def test_an_array_that_is_too_big(shape):
    @vplan.jit
    def make(shape):
        return np.zeros(shape)

    with pytest.raises(MemoryError):
        make(shape)


def test_a_returned_view_keeps_its_argument_alive():
    @vplan.jit
    def tail(x):
        return x, x[1:]

    x = np.arange(4.0)
    alive, (same, view) = weakref.ref(x), tail(x)
    assert same is x
    view[0] = 9
    del x, same
    gc.collect()
    assert alive()[1] == 9
    del view
    assert alive() is None


CHURN = """
import resource, numpy as np, vplan

@vplan.jit
def churn(rounds):
    state = np.ones(1 << 17)
    for _ in range(rounds):
        scratch = np.ones(1 << 17)
        state = state + scratch
    return state

churn(1)
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(churn(300)[5], min(churn(1)[0] for _ in range(300)), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
"""


def test_arrays_are_freed_within_a_loop_and_after_a_call(tmp_path):
    (tmp_path / "churn.py").write_text(CHURN)
    first, second, kilobytes = map(float, subprocess.check_output([sys.executable, tmp_path / "churn.py"]).split())
    assert (first, second) == (301, 2) and kilobytes < 50_000
