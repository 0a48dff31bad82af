"""Loops.

A loop is compiled again until the templates of its variables at the top cover the values that come round. A `for` may
then be compiled anew in a better shape: unrolled, in two versions, or with its recurrences in variables.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from . import elementwise, iteration
from .bounds import excess, not_negative
from .code import Code, Steps
from .dtypes import BOOL, I64
from .liveness import Loop
from .merge import Mismatch, Slot, arrays_in, join, widen
from .recurrences import Recurrences
from .source import Site, Source
from .statements import Statements, conjuncts, contains
from .values import Items, Number, Value, as_number
from .versions import spares_doubts

# A name that no variable can have. It is true unless the loop was left by `break`.
FINISHED = "the end of the loop"
# A window over its neighbours is unrolled, so that the loop around it can take the lanes.
MOST_UNROLLED_TRIPS = 5
MOST_UNROLLED_STEPS = 800


class Variables:
    """What is assumed of the variables that one loop carries. Another pass over an outer loop starts from there."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self.templates: dict[str, Value] = {}
        # Those that stay from zero up to the counter, as the place of the best so far or a count of matches does.
        self.trailing = set(names)


class Pass:
    """One attempt at a loop."""

    def __init__(self, node: Loop, variables: Variables, kept: dict[str, Value]) -> None:
        self.node, self.variables, self.kept = node, variables, kept
        self.slots: dict[str, Slot] = {}
        self.counter: Number | None = None
        self.is_stale = self.is_left = self.is_unrolled = False


class Loops(Statements):
    def __init__(self, code: Code, source: Source, arguments: Sequence[Value], caller: Site | None) -> None:
        super().__init__(code, source, arguments, caller)
        self._open: list[Pass] = []
        self._variables: dict[Loop, Variables] = {}

    def loop(self, loop: Loop) -> None:
        code = self.code
        if isinstance(loop, ast.While):
            code.short_below = 0
            return self._converge(loop, partial(self._while, loop))
        iterable = elementwise.computed(code, self.lazily(loop.iter))
        self.at(loop.iter)
        items, last_id, code.doubts = iteration.items(code, iterable), code.last_id, []
        is_innermost = not contains(loop.body + loop.orelse, ast.For, ast.While)
        emit = partial(self._innermost if is_innermost else self._count, loop, items)
        steps, undo = self._tentatively(emit)

        trips = items.count.low if items.count.constant is not None else 0
        if _is_worth_unrolling(trips, steps) and not contains(loop.body, ast.Break, ast.Return, ast.While):
            undo()
            self._converge(loop, partial(self._unrolled, loop, items))
        elif is_innermost and (condition := spares_doubts(code, last_id)):
            undo()
            self._branch(loop, condition, emit, emit)
        else:
            code.steps.append(steps)

    def _innermost(self, loop: ast.For, items: Items) -> None:
        code = self.code
        start, end = items.span or (code.constant(0), items.count)
        watcher = Recurrences(code, start)
        steps, undo = self._tentatively(partial(self._count, loop, items, watcher))
        cells = watcher.found(start.follows_sizes and end.follows_sizes)
        if cells and not loop.orelse and not contains(loop.body, ast.Continue):
            undo()
            self._count(loop, items, Recurrences(code, start, cells))
        else:
            code.steps.append(steps)

    def _tentatively(self, emit: Callable[[], None]) -> tuple[Steps, Callable[[], None]]:
        """The steps of `emit`, which are not yet in the code, and a way to forget that they were made."""
        names, returns = dict(self.names), len(self.returns)

        def undo() -> None:
            self.names, self.is_reachable, self.returns[returns:] = names, True, []

        with self.code.into([]) as steps:
            emit()
        return steps, undo

    def _count(self, loop: ast.For, items: Items, watcher: Recurrences | None = None) -> None:
        code, outer, entry = self.code, self.code.watchers, self.names
        start, end = items.span or (code.constant(0), items.count)

        def run(current: Pass) -> None:
            current.variables.trailing &= {name for name in current.slots if self._is_within(entry.get(name), start)}
            before = code.reserve()
            with code.counting(start, end) as counter:
                current.counter = counter
                if watcher:
                    watcher.begin_iteration()
                    code.watchers = [*outer, watcher]
                self._iterate(
                    current, before, lambda: self._assign(loop.target, counter if items.span else items.at(counter))
                )
            code.watchers = outer

        self._converge(loop, run)

    def _unrolled(self, loop: ast.For, items: Items, current: Pass) -> None:
        """Each iteration stands in a loop of its own, which `continue` breaks out of."""
        code, current.is_unrolled = self.code, True
        for place in map(code.constant, range(items.count.low)):
            before = code.reserve()
            with code.repeating():
                self._iterate(current, before, lambda: self._assign(loop.target, items.at(place)))  # noqa: B023
                code.step("break")

    def _while(self, loop: ast.While, current: Pass) -> None:
        def leave_unless_true() -> None:
            for test in conjuncts(loop.test):
                if self.is_reachable:
                    self._branch(loop, self.test(test), lambda: None, partial(self.depart, "break", has_finished=True))

        before = self.code.reserve()
        with self.code.repeating():
            self._iterate(current, before, leave_unless_true)

    def _converge(self, node: Loop, run: Callable[[Pass], None]) -> None:
        code, liveness, returns = self.code, self.source.liveness, len(self.returns)
        variables = self._variables.setdefault(node, Variables(liveness.carried[node] + [FINISHED] * bool(node.orelse)))
        entry = self.names | {FINISHED: code.boolean(True)}
        kept = {name: value for name, value in self.names.items() if name not in liveness.assigned[node]}
        while True:
            current = Pass(node, variables, kept)
            self._open.append(current)
            self.at(node)
            with code.into([]) as steps:
                self._declare(current, entry)
                run(current)
            self._open.pop()
            if not current.is_stale:
                break
            del self.returns[returns:]
        code.step("located", self.source.filename, node.lineno, steps)
        if self._has_returned and len(self.returns) > returns:
            code.step("if", code.produce("read", BOOL, self._has_returned.id).id, [("break", 0, code.tag)], [])
        self.names = kept | {name: slot.load() for name, slot in current.slots.items()}
        self.is_reachable = current.is_left or isinstance(node, ast.For)
        if node.orelse and self.is_reachable:
            self._branch(node, as_number(self.names.pop(FINISHED)), partial(self.block, node.orelse), lambda: None)

    def _declare(self, current: Pass, entry: dict[str, Value]) -> None:
        templates = current.variables.templates
        for name in current.variables.names:
            _cover(templates, name, entry.get(name))
            if name in templates:
                current.slots[name] = Slot(self.code, name, templates[name])
                current.slots[name].store(entry.get(name))

    def _iterate(self, current: Pass, before: Steps, begin: Callable[[], None]) -> None:
        """The body, with `begin` in front of it. `before` is a place in front of the loop."""
        code, allocations = self.code, self.code.allocations
        at_top = {name: slot.load() for name, slot in current.slots.items()}
        for name, number in at_top.items():
            if (
                current.counter
                and name in current.variables.trailing
                and isinstance(number, Number)
                and number.type is I64
            ):
                number.within(0, current.counter.high).facts = not_negative(excess(current.counter, number))
        top, self.names, self.is_reachable = code.reserve(), current.kept | at_top, True
        self.names.pop(FINISHED, None)
        begin()
        self.block(current.node.body)
        if self.is_reachable:
            self.at(current.node)
            self.depart("continue")
        if code.allocations > allocations:
            with code.into(before):
                mark = code.produce("call", I64, "mark", code.heap.id)
            with code.into(top):
                for array in arrays_in(tuple(at_top.values())):
                    code.step("call", "keep", code.heap.id, array.owner.id)
                code.step("call", "sweep", code.heap.id, mark.id)

    def depart(self, step: str, has_finished: bool = False) -> None:
        current = self._open[-1]
        variables, counter = current.variables, current.counter
        values = self.names | {FINISHED: self.code.boolean(has_finished or step == "continue")}
        for name in variables.names:
            value = values.get(name)
            current.is_stale |= not _cover(variables.templates, name, value)
            if counter and step == "continue" and name in variables.trailing and not self._is_within(value, counter, 1):
                variables.trailing.remove(name)
                current.is_stale = True
            if not current.is_stale and name in current.slots:
                current.slots[name].store(value)
        self.code.step("break" if current.is_unrolled else step)
        current.is_left |= step == "break"
        self.is_reachable = False

    def _is_within(self, value: Value | None, limit: Number, beyond: int = 0) -> bool:
        if not isinstance(value, Number) or value.type is not I64:
            return False
        return self.code.proves(value.form) and self.code.proves(excess(limit, value, beyond))


def _cover(templates: dict[str, Value], name: str, value: Value | None) -> bool:
    """Widens the template of `name` to cover `value`. Returns whether it did so already."""
    old = templates.get(name)
    try:
        new = value if old is None else join(old, value)
    except Mismatch as mismatch:
        raise Mismatch(f"`{name}` {mismatch}") from None
    if new is not old and new is not None:
        templates[name] = widen(new)
    return new is old


def _flatten(steps: Steps) -> Iterator[tuple[object, ...]]:
    for step in steps:
        if isinstance(step, tuple):
            yield step
        yield from _flatten(step if isinstance(step, list) else [part for part in step if isinstance(part, list)])


def _is_worth_unrolling(trips: int, steps: Steps) -> bool:
    names = [step[0] for step in _flatten(steps)] if 0 < trips <= MOST_UNROLLED_TRIPS else []
    return names.count("for") == 1 and trips * len(names) <= MOST_UNROLLED_STEPS
