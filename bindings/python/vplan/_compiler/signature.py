"""The parameters of a kernel as `arguments.rs` passes them, and its results as `results.rs` reads them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any

from . import arrays, elementwise, integers, library
from .code import Code, Steps
from .conversion import cast, reinterpret
from .dtypes import BY_NAME, F64, I64, POINTER, U8, U64, Type
from .merge import Mismatch, join
from .source import Unsupported
from .values import SIZE_LIMIT, Array, Known, Number, Value, describe

# The codes of the module `struct`, by NumPy's kinds.
WORD_CODES = {"b": "?", "i": "q", "u": "Q", "f": "d"}


class Parameters:
    def __init__(self, code: Code, kinds: Sequence[tuple[Any, ...]]) -> None:
        self.code, self._kinds, self._arrays = code, iter(kinds), 0
        self.results = self._scalar("results", POINTER)
        code.heap = self._scalar("heap", POINTER)

    def declare(self, name: str) -> Value:
        """The next argument."""
        kind, *details = next(self._kinds)
        match kind:
            case "number":
                return self._scalar(name, BY_NAME[details[0]])
            case "size":
                return self._size(name)
            case "array":
                return self._array(name, *details)
            case "tuple":
                return tuple(self.declare(f"{name}[{place}]") for place in range(details[0]))
            case _:
                return Known(details[0])

    def _scalar(self, name: str, type: Type) -> Number:
        number = self.code.produce("parameter", type, name, type.name)
        number.follows_sizes = type is I64
        return number

    def _size(self, name: str) -> Number:
        return self._scalar(name, I64).within(0, SIZE_LIMIT - 1)

    def _array(self, name: str, element: str, rank: int, layout: str, is_writable: bool, row: int | None) -> Array:
        code, type, is_aligned = self.code, BY_NAME[element], layout != "unaligned"
        if code.overlaps:
            start = self._scalar(name, POINTER)
        else:
            start = code.produce(
                "as_pointer", POINTER, code.produce("slice_mut" if is_writable else "slice", U8, name).id
            )
        shape = [self._size(f"{name}.shape[{axis}]") for axis in range(rank)]
        if row:
            shape[-1] = code.constant(row)
        order = layout if layout in ("C", "F") else ""
        if order:
            strides = arrays.dense_strides(code, shape, order)
        else:
            first = self._scalar(f"{name}.first", I64)
            start = code.produce("offset", POINTER, start.id, (type if is_aligned else U8).name, first.id)
            strides = [self._scalar(f"{name}.strides[{axis}]", I64) for axis in range(rank)]
            if layout == "rows":
                strides[-1] = code.constant(1)
        self._arrays += 1
        return Array(type, start, code.constant(self._arrays - 1, U64), shape, strides, order, is_writable, is_aligned)


def store_results(code: Code, results: Number, returns: Sequence[tuple[Steps, Value]]) -> tuple[list[object], int]:
    """Has each return store its value. Gives the shapes that a result can have, and the most words that it takes.

    Values that one type covers share a shape, so that 0 beside 0.5 comes back as 0.0.
    """
    templates: list[Value] = []
    choices = [_choose(templates, value) for _, value in returns]
    most = 1
    for (steps, value), choice in zip(returns, choices, strict=True):
        with code.into(steps):
            words = [code.constant(choice, U64), *_words(code, value, templates[choice])]
            # The words start as zeros.
            for place, word in enumerate(words):
                if word.constant != 0:
                    code.step("store", results.id, word.type.name, code.constant(place).id, word.id)
        most = max(most, len(words))
    return list(map(_shape, templates)), most


def _choose(templates: list[Value], value: Value) -> int:
    for place, template in enumerate(templates):
        try:
            joined = join(template, value)
        except Mismatch:
            continue
        templates[place] = template if joined is None else joined
        return place
    templates.append(value)
    return len(templates) - 1


def _words(code: Code, value: Value, template: Value) -> Iterator[Number]:
    match value, template:
        case Number() as number, Number(type=type):
            number = cast(code, number, type)
            yield reinterpret(code, cast(code, number, F64), U64) if type.is_float else cast(code, number, U64)
        case Array() as array, _:
            if code.frozen_arrays and not array.is_writable:
                array = elementwise.copy(code, elementwise.elements(code, array), array.type)
            unit = code.constant(array.type.bytes if array.is_aligned else 1)
            yield from (array.owner, code.produce("cast", U64, array.start.id, U64.name), *array.shape)
            yield from (integers.multiply(code, stride, unit) for stride in array.strides)
        case tuple() as members, tuple() as templates:
            for member, own in zip(members, templates, strict=True):
                yield from _words(code, member, own)


def _shape(template: Value) -> object:
    match template:
        case Number():
            return WORD_CODES[template.type.kind]
        case tuple():
            return list(map(_shape, template))
        case Known():
            return SimpleNamespace(constant=template.object)
        case Array() if numpy := library.numpy():
            dtype = numpy.dtype(template.type.numpy_name)
            return SimpleNamespace(rank=len(template.shape), dtype=dtype, ndarray=numpy.ndarray)
    raise Unsupported(f"{describe(template)} cannot be returned unless NumPy has been imported")
