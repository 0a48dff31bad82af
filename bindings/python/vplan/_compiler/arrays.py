"""Elements and views of arrays, and new arrays."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from . import integers
from .arithmetic import compare, select
from .bounds import combine, excess, not_negative
from .code import Code
from .conversion import cast, reinterpret
from .dtypes import BOOL, F64, I64, POINTER, U8, U64, UNSIGNED, Type
from .source import Unsupported
from .values import SIZE_LIMIT, Array, Known, Number, Value, as_integer, describe, is_none


def locate(code: Code, index: Number, length: Number, name: str) -> Number:
    """The position that `index` means on an axis, checked."""
    is_unsigned, index = index.low >= 0, cast(code, index, I64)
    is_not_negative, room = index.low >= 0 or code.proves(index.form), excess(length, index, -1)
    if is_not_negative or is_unsigned or index.is_natural:
        position = index
        holds = None if is_not_negative and code.proves(room) else is_below(code, index, length)
    else:
        from_end = integers.add(code, index, length)
        position = from_end if index.high < 0 else _from_either_end(code, index, length)
        code.doubts += [(index.form, room)] * (index.high >= 0)
        # A check of the position would depend on the choice, and so could not be made in front of the nest.
        is_proven = code.proves(room) and code.proves(combine(index.form, length.form))
        holds = None if is_proven else is_below(code, from_end, integers.add(code, length, length))
    if holds:
        code.step("require_in_bounds", holds.id, index.id, length.id, name)
        code.facts += not_negative(position.form, excess(length, position, -1))
    return position


def is_below(code: Code, position: Number, length: Number) -> Number:
    """Whether it is neither negative nor too large."""
    return code.apply("lt", BOOL, cast(code, position, U64), cast(code, length, U64))


def _from_either_end(code: Code, index: Number, length: Number) -> Number:
    return select(code, compare(code, "<", index, code.constant(0)), integers.add(code, index, length), index)


def to_signed(code: Code, value: Value) -> Number:
    return cast(code, as_integer(value), I64)


def subscript(code: Code, array: Array, indices: Sequence[Value | list[Value]], name: str) -> Array:
    """The view that some integers, slices (as lists of three), Nones and an ellipsis select. It may have no axes."""
    axes = list(enumerate(zip(array.shape, array.strides, strict=True)))
    start, shape, strides, is_contiguous = array.start, [], [], array.order == "C"
    positions = []
    for index in _with_every_axis(indices, len(axes), name):
        if not isinstance(index, list) and is_none(index):
            shape.append(code.constant(1))
            strides.append(code.constant(0))
            continue
        axis, (length, stride) = axes.pop(0)
        if isinstance(index, list):
            first, count, step = _select_range(code, index, length)
            is_contiguous &= step.constant == 1 and (not shape or count is length)
            shape.append(count)
            strides.append(integers.multiply(code, stride, step))
        elif isinstance(index, Number) and index.type.kind in "iu":
            first = locate(code, index, length, name if len(array.shape) == 1 else f"{name}.shape[{axis}]")
            is_contiguous &= not shape
            positions.append(first)
        else:
            raise Unsupported(f"an index must be an integer or a slice, not {describe(index)}")
        start = _advance(code, array, start, first, stride)
    is_contiguous |= len(strides) == 1 and strides[0].constant == 1 and array.is_aligned
    view = array.view(start, shape, strides, "C" if is_contiguous else "")
    view.place = None if shape else (array, positions)
    return view


def _with_every_axis(indices: Sequence[Value | list[Value]], rank: int, name: str) -> list[Value | list[Value]]:
    spare = rank - sum(not isinstance(index, Known) for index in indices)
    if spare < 0:
        raise Unsupported(f"`{name}` has {rank} {'axis' if rank == 1 else 'axes'}, but gets {rank - spare} indices")
    ellipses = [place for place, index in enumerate(indices) if isinstance(index, Known) and not is_none(index)]
    for place in ellipses:
        if (index := indices[place]) and isinstance(index, Known) and (index.object is not ... or place != ellipses[0]):
            raise Unsupported(f"an index must be an integer or a slice, not {describe(index)}")
    place = ellipses[0] if ellipses else len(indices)
    everything: list[Value] = [Known(None)] * 3
    return [*indices[:place], *[everything] * spare, *indices[place + 1 :]]


def _advance(code: Code, array: Array, start: Number, count: Number, stride: Number) -> Number:
    if count.constant == 0:
        return start
    offset = count if stride.constant == 1 else code.apply("mul", I64, count, stride)
    return code.produce("offset", POINTER, start.id, (array.type if array.is_aligned else U8).name, offset.id)


def _select_range(code: Code, bounds: Sequence[Value], length: Number) -> tuple[Number, Number, Number]:
    """The first position, the count and the step of a slice."""
    start, stop, step = bounds
    zero, last = code.constant(0), integers.plus(code, length, -1)
    stride = code.constant(1) if is_none(step) else to_signed(code, step)
    code.require(compare(code, "!=", stride, zero), ValueError, "slice step cannot be zero")
    is_forward = (
        code.boolean(stride.low >= 0) if stride.low >= 0 or stride.high < 0 else compare(code, ">", stride, zero)
    )
    low, high = select(code, is_forward, zero, code.constant(-1)), select(code, is_forward, length, last)

    def clamp(bound: Value, default: Number) -> Number:
        if is_none(bound):
            return default
        index = to_signed(code, bound)
        if index.high < 0:
            return integers.maximum(code, integers.add(code, index, length), low)
        if index.low < 0 and not code.proves(index.form):
            index = integers.maximum(code, _from_either_end(code, index, length), low)
        return integers.minimum(code, index, high)

    first, end = clamp(start, select(code, is_forward, low, high)), clamp(stop, select(code, is_forward, high, low))
    count = integers.maximum(code, count_steps(code, first, end, stride), zero)
    return first, as_length(code, count), stride


def as_length(code: Code, count: Number) -> Number:
    """A number that is known to be a length, with that range."""
    if count.low >= 0 and count.high < SIZE_LIMIT:
        return count
    length = Number(count.id, I64).within(0, SIZE_LIMIT - 1)
    length.form, length.follows_sizes = count.form, count.follows_sizes
    return length


def count_steps(code: Code, start: Number, stop: Number, step: Number) -> Number:
    """The length of a range, or any number below one if it is empty. The step is not zero."""
    zero = code.constant(0)
    if step.low < 0 <= step.high:
        is_forward = compare(code, ">", step, zero)
        start, stop = select(code, is_forward, start, stop), select(code, is_forward, stop, start)
        step = code.apply("abs", I64, step)
    elif step.high < 0:
        start, stop, step = stop, start, integers.subtract(code, zero, step)
    if step.low >= 0 and I64.holds(stop.low - start.high - 1, stop.high - start.low + step.high):
        distance = integers.add(code, integers.subtract(code, stop, start), integers.plus(code, step, -1))
        if step.constant != 1:
            distance = integers.maximum(code, distance, zero)
        return integers.floor_divide(code, distance, step)
    last = cast(code, code.apply("sub", I64, integers.plus(code, stop, -1), start), U64)
    steps = code.apply(
        "min", U64, code.apply("div", U64, last, cast(code, step, U64)), code.constant(I64.high - 1, U64)
    )
    count = integers.plus(code, cast(code, steps.within(0, I64.high - 1), I64), 1)
    return select(code, compare(code, "<", start, stop), count, zero)


def element(code: Code, array: Array, positions: Sequence[Number]) -> Array:
    """The view at positions, on its first axes, that are known to be in bounds."""
    start, count = array.start, len(positions)
    for position, stride in zip(positions, array.strides, strict=False):
        start = _advance(code, array, start, position, stride)
    return array.view(start, array.shape[count:], array.strides[count:], "C" if array.order == "C" else "")


def read(code: Code, view: Array) -> Number | Array:
    """A view with no axes is its element."""
    return view if view.shape else load(code, view)


def load(code: Code, cell: Array) -> Number:
    value = _load(code, cell)
    for watcher in code.watchers:
        value = watcher.loaded(cell, value)
    return value


def _load(code: Code, cell: Array) -> Number:
    if cell.is_aligned:
        return code.produce("load", cell.type, cell.start.id, cell.type.name, code.constant(0).id)
    word = UNSIGNED[cell.type.bytes.bit_length() - 1]
    total = code.constant(0, word)
    for place in range(word.bytes):
        byte = cast(code, code.produce("load", U8, cell.start.id, U8.name, code.constant(place).id), word)
        total = code.apply("or", word, total, code.apply("shl", word, byte, code.constant(8 * place, word)))
    return reinterpret(code, total, cell.type)


def store(code: Code, cell: Array, value: Number) -> None:
    value = cast(code, value, cell.type)
    for watcher in code.watchers:
        watcher.stored(cell, value)
    if cell.is_aligned:
        code.step("store", cell.start.id, cell.type.name, code.constant(0).id, value.id)
        return
    word = reinterpret(code, value, UNSIGNED[cell.type.bytes.bit_length() - 1])
    for place in range(word.type.bytes):
        byte = cast(code, code.apply("shr", word.type, word, code.constant(8 * place, word.type)), U8)
        code.step("store", cell.start.id, U8.name, code.constant(place).id, byte.id)


def size(code: Code, shape: Sequence[Number]) -> Number:
    """The number of elements of an array, which NumPy keeps within an int64."""
    product = reduce(lambda x, y: integers.multiply(code, x, y), shape, code.constant(1))
    return product.within(0, product.high) if product.low < 0 else product


def dense_strides(code: Code, shape: Sequence[Number], order: str) -> list[Number]:
    return [size(code, shape[axis + 1 :] if order == "C" else shape[:axis]) for axis in range(len(shape))]


def allocate(code: Code, type: Type, lengths: Sequence[Number], order: str = "C", is_zeroed: bool = False) -> Array:
    shape = [checked_length(code, length) for length in lengths]
    bytes = integers.multiply(code, checked_size(code, shape), code.constant(type.bytes))
    start = code.produce("call", POINTER, "allocate", code.heap.id, bytes.id, code.boolean(is_zeroed).id)
    owner = code.produce("cast", U64, start.id, U64.name)
    owner.origin = "allocate", ()
    code.require(compare(code, "!=", owner, code.constant(0, U64)), MemoryError, "there is no memory for the array")
    code.allocations += 1
    return Array(type, start, owner, shape, dense_strides(code, shape, order), order if len(shape) > 1 else "C")


def checked_length(code: Code, length: Number) -> Number:
    if length.low < 0:
        code.require(compare(code, ">=", length, code.constant(0)), ValueError, "negative dimensions are not allowed")
    if length.high >= SIZE_LIMIT:
        code.require(compare(code, "<", length, code.constant(SIZE_LIMIT)), MemoryError, "the array is too big")
    return (
        length
        if length.constant is not None and 0 <= length.low < SIZE_LIMIT
        else as_length(code, cast(code, length, I64))
    )


def checked_size(code: Code, shape: Sequence[Number]) -> Number:
    if len(shape) > 1:
        # Floats cannot wrap, and are exact up to the limit.
        parts = [cast(code, integers.maximum(code, length, code.constant(1)), F64) for length in shape]
        product = reduce(lambda x, y: code.apply("mul", F64, x, y), parts)
        code.require(compare(code, "<", product, code.constant(SIZE_LIMIT, F64)), MemoryError, "the array is too big")
    return size(code, shape)
