"""Records steps of the builder, as `steps.rs` reads them."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from types import FunctionType
from typing import Any

from . import bounds
from .dtypes import BOOL, F32, I64, Type
from .source import Site, Source, Unsupported
from .values import Array, Facts, Form, Number

Steps = list[Any]

MOST_STEPS = 50_000
# A call of fewer iterations than this is over before another thread could make use of the GIL.
SHORT_CALL = 20_000
KEEPS_MAGNITUDE = {"add", "sub", "neg", "div", "rem", "shr", "min", "max", "cast"}


class Watcher:
    """Is told of each access to an element."""

    def loaded(self, view: Array, value: Number) -> Number:
        """What to use for the value."""
        return value

    def stored(self, view: Array, value: Number) -> None:
        pass


class Code:
    def __init__(self, source: Source, overlaps: bool) -> None:
        self.prologue: Steps = []
        self.steps: Steps = []
        self.whole: Steps = [self.prologue, self.steps]
        self.last_id = 0
        self._constants: dict[tuple[Type, str], Number] = {}
        self._sources: dict[tuple[FunctionType, bool], Source] = {}

        # A step's tag is the place of its site, and a check's message is the place of its exception.
        self.sites = [Site(source, source.tree, None)]
        self.tag = 0
        self.exceptions: list[tuple[type[BaseException], tuple[object, ...]]] = []

        self.permissions: frozenset[str] = frozenset()
        self.checks_division = source.checks_division
        self.overlaps = overlaps
        self.facts: Facts = ()
        # Each index that may count from the end for all that is known, with its distance below its length.
        self.doubts: list[tuple[Form, Form]] = []
        self.counters: list[Number] = []
        self.depth = 0
        self.watchers: list[Watcher] = []

        self.allocations = 0
        self.frozen_arrays: dict[int, tuple[object, Any]] = {}
        self.short_below = 1 << 63
        self._iterations = (1, 0)
        self.heap = Number(0, I64)

    def at(self, source: Source, node: ast.stmt | ast.expr, caller: Site | None) -> None:
        self.tag = len(self.sites)
        self.sites.append(Site(source, node, caller))
        if self.last_id > MOST_STEPS:
            raise Unsupported(f"with its calls inlined, the function has more than {MOST_STEPS} operations")

    def source_of(self, function: FunctionType) -> Source:
        """That of a function with no options of its own."""
        key = function, self.checks_division
        if key not in self._sources:
            self._sources[key] = Source(function, frozenset(), self.checks_division)
        return self._sources[key]

    def new(self, type: Type) -> Number:
        self.last_id += 1
        return Number(self.last_id, type)

    def step(self, name: str, *operands: object) -> None:
        self.steps.append((name, 0, self.tag, *operands))

    def produce(self, name: str, type: Type, *operands: object) -> Number:
        result = self.new(type)
        self.steps.append((name, result.id, self.tag, *operands))
        return result

    def apply(self, name: str, type: Type, *operands: Number) -> Number:
        """The builder's operation of this name, whose result is a `type`."""
        result = self.produce(name, type, *[operand.id for operand in operands])
        result.origin = name, operands
        result.follows_sizes = name in KEEPS_MAGNITUDE and all([operand.follows_sizes for operand in operands])
        return result

    def constant(self, value: float, type: Type = I64) -> Number:
        value = _round_to_single(value) if type is F32 else float(value) if type.is_float else int(value)
        key = type, repr(value)
        if key not in self._constants:
            number = self._constants[key] = self.new(type)
            self.prologue.append(("constant", number.id, None, type.name, value))
            number.constant, number.follows_sizes = value, abs(value) < SHORT_CALL
            if isinstance(value, int):
                number.within(value, value).form = {None: value}
            elif value >= 0:
                number.low = int(value > 0)
        return self._constants[key]

    def boolean(self, value: bool) -> Number:
        return self.constant(value, BOOL)

    def require(self, condition: Number, exception: type[BaseException], *arguments: object) -> None:
        if condition.constant != 1:
            self.step("require", condition.id, str(len(self.exceptions)))
            self.exceptions.append((exception, arguments))
            self.facts += condition.implies[True]

    def proves(self, not_negative: Form) -> bool:
        return bounds.proves(not_negative, self.facts)

    def reserve(self) -> Steps:
        """A place here for steps that are known only later."""
        reserved: Steps = []
        self.steps.append(reserved)
        return reserved

    @contextmanager
    def into(self, steps: Steps, facts: Facts = ()) -> Iterator[Steps]:
        """Records into `steps`, where these facts hold as well."""
        outer = self.steps, self.facts, self.depth
        self.steps, self.facts, self.depth = steps, self.facts + facts, self.depth + 1
        yield steps
        self.steps, self.facts, self.depth = outer

    @contextmanager
    def allowing(self, permissions: frozenset[str]) -> Iterator[None]:
        outer = self.steps, self.permissions
        for name in sorted((permissions - self.permissions) & {"reassoc", "contract", "nsz", "afn"}):
            body: Steps = []
            self.step("allow", name, body)
            self.steps = body
        self.permissions |= permissions
        yield
        self.steps, self.permissions = outer

    @contextmanager
    def counting(self, start: Number, end: Number) -> Iterator[Number]:
        """A loop from `start` up to `end`."""
        body: Steps = []
        counter = self.produce("for", I64, start.id, end.id, body).within(start.low, end.high - 1)
        counter.facts = bounds.not_negative(bounds.excess(counter, start), bounds.excess(end, counter, -1))
        counter.is_natural |= start.is_natural
        counter.follows_sizes = start.follows_sizes and end.follows_sizes
        outer = factor, degree = self._iterations
        if end.high - start.low < SHORT_CALL:
            self._iterations = factor, degree = factor * max(end.high - start.low, 1), degree
        else:
            self._iterations = factor, degree = factor if counter.follows_sizes else SHORT_CALL, degree + 1
        if degree or factor >= SHORT_CALL:
            self.short_below = min(self.short_below, int((SHORT_CALL // (factor + 1)) ** (1 / max(degree, 1))))
        self.counters.append(counter)
        with self.into(body, bounds.not_negative(bounds.excess(end, start, -1))):
            yield counter
        self.counters.pop()
        self._iterations = outer

    @contextmanager
    def repeating(self) -> Iterator[None]:
        """A loop that only a break or a return ends."""
        body: Steps = []
        self.step("repeat", body)
        with self.into(body):
            yield


def _round_to_single(value: float) -> float:
    cell = memoryview(bytearray(4)).cast("f")
    cell[0] = value
    return cell[0]
