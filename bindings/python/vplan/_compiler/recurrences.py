"""Keeps in a register the element that one iteration stores and the next loads.

In `out[i] = a * out[i - 1] + x[i]`, the way through memory is most of an iteration's time. The vectorizer does
without it only in a nest that it can rewrite. Elsewhere an innermost loop is compiled once to watch its accesses, and
again with a variable for such an element. Every store and check stays, so memory and errors are as they were.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from . import arrays
from .arithmetic import logical
from .bounds import combine, newest
from .code import Code, Watcher
from .elementwise import may_overlap
from .values import Array, Form, Number
from .versions import compute


class Cell(NamedTuple):
    """The element of `array` whose index on each axis is a base plus a step for each iteration."""

    array: Array
    bases: list[Form]
    steps: list[int]

    def next(self) -> Cell:
        return self._replace(
            bases=[combine(base, {}, 1, step) for base, step in zip(self.bases, self.steps, strict=True)]
        )

    def is_apart_from(self, other: Cell) -> bool:
        gaps = [combine(one, another, -1) for one, another in zip(self.bases, other.bases, strict=False)]
        is_alike = (self.array, self.steps) == (other.array, other.steps) and bool(self.array.order)
        return is_alike and any(gap.keys() == {None} for gap in gaps)


class Recurrences(Watcher):
    """Watches one pass over a loop, in front of which the numbers up to `last_id` exist."""

    def __init__(self, code: Code, start: Number, carried: Sequence[Cell] = ()) -> None:
        self.code, self._last_id, self._depth, self._outer = code, code.last_id, 0, len(code.counters)
        self._loads: list[Cell] = []
        self._stores: list[tuple[Array, Cell | None]] = []
        # What every iteration reaches, and whether to write it.
        self._always: list[tuple[Cell, bool]] = []
        # For each cell, the variables that hold it in this iteration and in the next.
        self._variables = [(cell, self._declare(cell), self._preload(cell, start)) for cell in carried]

    def found(self, is_counted: bool) -> list[Cell]:
        """The cells that a variable can hold, and should. `is_counted` says that the bounds follow from sizes."""
        cells = [cell for place, cell in enumerate(self._loads) if cell not in self._loads[:place]]
        return [cell for cell in cells if self._is_carried(cell) and not (is_counted and self._is_promoted(cell))]

    def _is_carried(self, cell: Cell) -> bool:
        """Whether the loop writes its next place, always reaches that, and stores to neither unseen."""
        both = cell, cell.next()
        for view, stored in self._stores:
            is_told_apart = stored and (stored in both or all(map(stored.is_apart_from, both)))
            if not is_told_apart and may_overlap(self.code, view, cell.array):
                return False
        is_written = any(stored == both[1] for _, stored in self._stores)
        is_reached = (both[1], True) in self._always or (both[1], False) in self._always
        return is_written and is_reached and cell.is_apart_from(both[1]) == any(cell.steps)

    def _is_promoted(self, cell: Cell) -> bool:
        """Whether the vectorizer will hold it. A variable would then only keep it from jamming or transposing."""
        around, owner = self.code.counters, cell.array.owner
        is_in_nest = bool(around) and (owner.constant is not None or owner.id < around[0].id)
        return not any(cell.steps) or is_in_nest and (cell.next(), True) in self._always

    def begin_iteration(self) -> None:
        code = self.code
        self._loads, self._stores, self._always, self._depth = [], [], [], code.depth
        for _, now, next in self._variables:
            code.step("assign", now.id, code.produce("read", next.type, next.id).id)

    def loaded(self, view: Array, value: Number) -> Number:
        if not (cell := self._cell(view)):
            return value
        self._loads.append(cell)
        for own, now, _ in self._variables:
            if own == cell:
                value = self.code.produce("read", now.type, now.id)
                value.origin = "recurrence", ()
        self._holds(cell, value, is_store=False)
        return value

    def stored(self, view: Array, value: Number) -> None:
        self._stores.append((view, cell := self._cell(view)))
        if cell:
            self._holds(cell, value, is_store=True)

    def _holds(self, cell: Cell, value: Number, is_store: bool) -> None:
        self._always += [(cell, is_store)] * (self.code.depth == self._depth)
        for own, now, next in self._variables:
            for variable in [now] * (own == cell) + [next] * (own.next() == cell):
                self.code.step("assign", variable.id, value.id)

    def _cell(self, view: Array) -> Cell | None:
        if view.place is None or len(self.code.counters) <= self._outer:
            return None
        (array, positions), counter = view.place, self.code.counters[self._outer]
        steps = [position.form.get(counter, 0) for position in positions]
        bases = [combine(position.form, {counter: step}, -1) for position, step in zip(positions, steps, strict=True)]
        parts = array.start, *array.shape, *array.strides, *filter(None, map(newest, bases))
        is_invariant = all(part.id <= self._last_id or part.constant is not None for part in parts)
        return Cell(array, bases, steps) if is_invariant else None

    def _declare(self, cell: Cell) -> Number:
        return self.code.produce("variable", cell.array.type, "element", self.code.constant(0, cell.array.type).id)

    def _preload(self, cell: Cell, start: Number) -> Number:
        """Out of bounds it is not loaded, and the loop's own check stops the first iteration before it is used."""
        code, variable, is_there, positions = self.code, self._declare(cell), self.code.boolean(True), []
        for base, step, length in zip(cell.bases, cell.steps, cell.array.shape, strict=True):
            positions.append(compute(code, combine(base, start.form, step)))
            is_there = logical(code, "and", is_there, arrays.is_below(code, positions[-1], length))
        with code.into([]) as steps:
            code.step("assign", variable.id, arrays.load(code, arrays.element(code, cell.array, positions)).id)
        code.step("if", is_there.id, steps, [])
        return variable
