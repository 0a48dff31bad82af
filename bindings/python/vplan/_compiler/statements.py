"""Statements: assignments, branches, loops, returns, and the bodies of calls."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import TypeVar

from . import arrays, elementwise, integers, iteration, library
from .code import Code, Steps
from .dtypes import BOOL, I64
from .expressions import OPERATORS, Expressions
from .liveness import Loop
from .merge import Mismatch, Slot, arrays_in, join, merge, widen
from .recurrences import Recurrences
from .source import Site, Source, Unsupported
from .values import NONE, Array, Elements, Facts, Items, Known, Number, Value, as_number, describe
from .versions import spares_doubts

T = TypeVar("T")

# A name that no variable can have. It is true unless the loop was left by `break`.
FINISHED = "the end of the loop"
KEYWORDS = {
    **{ast.Try: "try", ast.TryStar: "try", ast.With: "with", ast.Match: "match", ast.Delete: "del"},
    **{ast.Global: "global", ast.Nonlocal: "nonlocal", ast.Import: "import", ast.ImportFrom: "import"},
    **{ast.FunctionDef: "def", ast.ClassDef: "class"},
}


class OpenLoop:
    def __init__(self, carried: Sequence[str], templates: dict[str, Value]) -> None:
        self.carried, self.templates = carried, templates
        self.slots: dict[str, Slot] = {}
        self.is_stale = self.is_left = False


class Frame(Expressions):
    """One function, at one call of it."""

    def __init__(self, code: Code, source: Source, arguments: Sequence[Value], caller: Site | None) -> None:
        super().__init__(code, source, caller)
        self.names = dict(zip(source.parameters, arguments, strict=True))
        self.is_reachable = True
        # The place at each `return`, and its value.
        self.returns: list[tuple[Steps, Value]] = []
        self._liveness = source.liveness
        self._loops: list[OpenLoop] = []
        # What the variables of each loop have been seen to need, so that another pass over an outer loop starts there.
        self._templates: dict[Loop, dict[str, Value]] = {}
        self._has_returned: Number | None = None

    def run(self) -> None:
        """Compiles the body, of which each way out is then in `returns`."""
        self.block(self.source.tree.body)
        if self.is_reachable:
            self._return(NONE)

    def inline(self, source: Source, arguments: Sequence[Value]) -> Value:
        code, tag = self.code, self.code.tag
        site: Site | None = code.sites[tag]
        while site:
            if site.source.function is source.function:
                raise Unsupported(f"`{source.name}` calls itself, but every call is inlined")
            site = site.caller
        outer, code.checks_division = code.checks_division, source.checks_division
        with code.allowing(source.permissions):
            result = Frame(code, source, arguments, code.sites[tag])._run_inline()
        code.checks_division, code.tag = outer, tag
        return result

    def _run_inline(self) -> Value:
        code, (*body, last) = self.code, self.source.tree.body
        if not any(map(_has_return, body if isinstance(last, ast.Return) else [*body, last])):
            self.block(body if isinstance(last, ast.Return) else [*body, last])
            is_value = self.is_reachable and isinstance(last, ast.Return) and last.value
            return self.storable(is_value) if is_value else NONE
        # The builder has no jumps, so the body stands in a loop that each return breaks out of.
        before = code.reserve()
        self._has_returned = code.produce("variable", BOOL, "returned", code.boolean(False).id)
        with code.repeating():
            self.run()
            code.step("break")
        self.at(self.source.tree)
        result = merge(code, "the result", before, self.returns, is_scoped=True) if self.returns else None
        return NONE if result is None else result

    def _return(self, value: Value) -> None:
        code = self.code
        self.returns.append((code.reserve(), value))
        if self._has_returned:
            code.step("assign", self._has_returned.id, code.boolean(True).id)
        code.step("break" if self._has_returned else "return")
        self.is_reachable = False

    def block(self, statements: Sequence[ast.stmt]) -> None:
        for statement in statements:
            if self.is_reachable:
                self.at(statement)
                self._statement(statement)

    def _statement(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Assign([ast.Subscript() as target], node):
                self._assign(target, self.lazily(node))
            case ast.Assign(targets, node):
                value = self.storable(node)
                for each in targets:
                    self._assign(each, value)
            case ast.AugAssign():
                self._update(statement)
            case ast.AnnAssign(target, _, initial):
                if initial:
                    self._assign(target, self.storable(initial))
            case ast.For():
                self._for(statement)
            case ast.While():
                self.code.short_below = 0
                self._loop(statement, self.code.repeating, partial(self._leave_unless, statement.test))
            case ast.If(test, then, otherwise):
                arms = partial(self.block, then), partial(self.block, otherwise)
                self._branch(statement, self.test(test), *arms, self._liveness.after[statement])
            case ast.Return(result):
                self._return(self.storable(result) if result else NONE)
            case ast.Break() | ast.Continue():
                self._depart("break" if isinstance(statement, ast.Break) else "continue")
            case ast.Expr(node):
                self.lazily(node)
            case ast.Assert(test, message):
                condition, arguments = self.test(test), self._constants([message] if message else [])
                self.at(statement)
                self.code.require(condition, AssertionError, *arguments)
            case ast.Raise(ast.expr() as exception, None):
                self._raise(statement, exception)
            case ast.Pass():
                pass
            case _:
                keyword = KEYWORDS.get(type(statement))
                raise Unsupported(f"`{keyword}` is not supported" if keyword else "this statement is not supported")

    def _assign(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(name):
                self.names[name] = value
            case ast.Subscript():
                self._store(self._place(target), value)
            case ast.Tuple(targets) | ast.List(targets):
                self.at(target)
                for each, member in zip(targets, self._unpack(value, len(targets)), strict=True):
                    self._assign(each, member)
            case _:
                self.at(target)
                raise Unsupported("only names, elements and slices can be assigned")

    def _unpack(self, value: Value, count: int) -> Sequence[Value]:
        code = self.code
        if isinstance(value, tuple) and len(value) == count:
            return value
        if not isinstance(value, Array):
            raise Unsupported(f"cannot unpack {describe(value)} into {count} targets")
        is_that_long = integers.compare(code, "eq", value.shape[0], code.constant(count))
        code.require(is_that_long, ValueError, f"the array does not have {count} values to unpack")
        return [iteration.items(code, value).at(code.constant(place)) for place in range(count)]

    def _place(self, target: ast.Subscript) -> Array:
        if isinstance(target.value, ast.Name) and isinstance(self.names.get(target.value.id), tuple):
            self.at(target)
            raise Unsupported("a tuple cannot be changed")
        place = self.subscript(target)
        if not isinstance(place, Array):
            raise Unsupported("a tuple cannot be changed")
        return place if place.is_writable else library.writable(place, f"`{ast.unparse(target.value)}`")

    def _store(self, place: Array, value: Value) -> None:
        if not place.shape:
            arrays.store(self.code, place, as_number(value))
        elif isinstance(value, tuple):
            for position, member in enumerate(value):
                if not position:
                    elementwise.require_equal(self.code, place.shape[0], self.code.constant(len(value)))
                self._store(arrays.element(self.code, place, [self.code.constant(position)]), as_number(member))
        else:
            elementwise.assign(self.code, place, value)

    def _update(self, statement: ast.AugAssign) -> None:
        target, place = statement.target, None
        if isinstance(target, ast.Subscript):
            place = self._place(target)
            old: Value = arrays.read(self.code, place)
        else:
            old = self.evaluate(target)
        operand = self.lazily(statement.value)
        self.at(statement)
        new = self.operate(OPERATORS[type(statement.op)], old, operand)
        if isinstance(old, Array):
            if isinstance(new, Elements) and new.type.is_float and not old.type.is_float:
                raise Unsupported(f"the result is of {new.type}, and cannot be stored in an array of {old.type}")
            place = library.writable(old, "the array")
        if place:
            self._store(place, new)
        else:
            self._assign(target, elementwise.computed(self.code, new))

    def _constants(self, nodes: Sequence[ast.expr]) -> list[object]:
        values = list(map(self.evaluate, nodes))
        if not all(
            isinstance(each, Known) or isinstance(each, Number) and each.constant is not None for each in values
        ):
            raise Unsupported("the arguments of an exception must be constants")
        return [each.object if isinstance(each, Known) else as_number(each).constant for each in values]

    def _raise(self, statement: ast.Raise, exception: ast.expr) -> None:
        is_call = isinstance(exception, ast.Call) and not exception.keywords
        kind, *arguments = self._constants([exception.func, *exception.args] if is_call else [exception])  # type: ignore[attr-defined]
        self.at(statement)
        if not (isinstance(kind, type) and issubclass(kind, BaseException)):
            raise Unsupported("`raise` takes a class of exceptions, with constant arguments or none")
        self.code.require(self.code.boolean(False), kind, *arguments)
        self.is_reachable = False

    def _branch(
        self,
        node: ast.stmt,
        condition: Number,
        then: Callable[[], None],
        otherwise: Callable[[], None],
        live: frozenset[str] | None = None,
    ) -> None:
        code, names = self.code, self.names
        if condition.constant is not None:
            return then() if condition.constant else otherwise()
        arms: list[Steps] = []
        ends: list[tuple[Steps, dict[str, Value], Facts]] = []
        for holds, arm in ((True, then), (False, otherwise)):
            self.names, self.is_reachable = dict(names), True
            with code.into([], condition.implies[holds]) as steps:
                arm()
                ends += [(steps, self.names, code.facts)] * self.is_reachable
            arms.append(steps)
        self.at(node)
        self.is_reachable, before = bool(ends), code.reserve()
        if len(ends) == 1:
            # The arm that goes on stands after the branch, where the code that follows can see its values.
            steps, self.names, code.facts = ends[0]
            code.step("if", condition.id, *[[] if arm is steps else arm for arm in arms])
            code.steps.append(steps)
            return
        code.step("if", condition.id, *arms)
        self.names = {}
        for name in sorted({name for _, own, _ in ends for name in own}):
            values = [own.get(name) for _, own, _ in ends]
            if values[0] is values[1] is not None:
                self.names[name] = ends[0][1][name]
            elif live is None or name in live:
                merged = merge(code, f"`{name}`", before, list(zip(arms, values, strict=True)))
                self.names |= {} if merged is None else {name: merged}

    def _for(self, loop: ast.For) -> None:
        """An innermost loop in which an index may be negative gets a second version, in which it is not."""
        code, iterable = self.code, elementwise.computed(self.code, self.lazily(loop.iter))
        self.at(loop.iter)
        items = iteration.items(code, iterable)
        if any(map(_has_loop, loop.body + loop.orelse)):
            return self._count(loop, items)
        last_id, code.doubts, emit = code.last_id, [], partial(self._innermost, loop, items)
        steps, undo = self._tentatively(emit)
        if condition := spares_doubts(code, last_id):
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
        if cells and not loop.orelse and not any(_contains(each, (ast.Continue,)) for each in loop.body):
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
        code, outer = self.code, self.code.watchers

        def begin(counter: Number) -> None:
            if watcher:
                watcher.begin_iteration()
                code.watchers = [*outer, watcher]
            self._assign(loop.target, counter if items.span else items.at(counter))

        self._loop(loop, partial(code.counting, *(items.span or (code.constant(0), items.count))), begin)
        code.watchers = outer

    def _leave_unless(self, test: ast.expr, _: None) -> None:
        def leave() -> None:
            self._depart("break", has_finished=True)

        self._branch(ast.copy_location(ast.Pass(), test), self.test(test), lambda: None, leave)

    def _loop(self, node: Loop, opening: Callable[[], AbstractContextManager[T]], begin: Callable[[T], None]) -> None:
        """Compiles the loop again until the types of its variables at the top cover those that come round."""
        code, returns = self.code, len(self.returns)
        carried = self._liveness.carried[node] + [FINISHED] * bool(node.orelse)
        entry = self.names | {FINISHED: code.boolean(True)}
        kept = {name: value for name, value in self.names.items() if name not in self._liveness.assigned[node]}
        templates = self._templates.setdefault(node, {})
        for name in carried:
            if name in entry:
                self._cover(name, templates, entry[name], node)
        while True:
            loop = OpenLoop(carried, templates)
            self._loops.append(loop)
            with code.into([]) as steps:
                self._pass_over(node, loop, entry, kept, opening, begin)
            self._loops.pop()
            if not loop.is_stale:
                break
            del self.returns[returns:]
        code.step("located", self.source.filename, node.lineno, steps)
        if self._has_returned and len(self.returns) > returns:
            code.step("if", code.produce("read", BOOL, self._has_returned.id).id, [("break", 0, code.tag)], [])
        self.names = kept | {name: slot.load() for name, slot in loop.slots.items()}
        self.is_reachable = loop.is_left or isinstance(node, ast.For)
        if node.orelse and self.is_reachable:
            self._branch(node, as_number(self.names.pop(FINISHED)), partial(self.block, node.orelse), lambda: None)

    def _pass_over(
        self,
        node: Loop,
        loop: OpenLoop,
        entry: dict[str, Value],
        kept: dict[str, Value],
        opening: Callable[[], AbstractContextManager[T]],
        begin: Callable[[T], None],
    ) -> None:
        code, allocations = self.code, self.code.allocations
        self.at(node)
        for name in loop.carried:
            if name in loop.templates:
                self._cover(name, loop.templates, entry.get(name), node)
                loop.slots[name] = Slot(code, name, loop.templates[name])
                loop.slots[name].store(entry.get(name))
        before = code.reserve()
        with opening() as counter:
            at_top = {name: slot.load() for name, slot in loop.slots.items()}
            top, self.names, self.is_reachable = code.reserve(), kept | at_top, True
            self.names.pop(FINISHED, None)
            begin(counter)
            self.block(node.body)
            if self.is_reachable:
                self.at(node)
                self._depart("continue")
        if code.allocations > allocations:
            with code.into(before):
                mark = code.produce("call", I64, "mark", code.heap.id)
            with code.into(top):
                for array in arrays_in(tuple(at_top.values())):
                    code.step("call", "keep", code.heap.id, array.owner.id)
                code.step("call", "sweep", code.heap.id, mark.id)

    def _cover(self, name: str, templates: dict[str, Value], value: Value | None, node: Loop | None = None) -> bool:
        """Widens the template of `name` to cover `value`. Returns whether it did so already."""
        old = templates.get(name)
        try:
            new = value if old is None else join(old, value)
        except Mismatch as mismatch:
            if node:
                self.at(node)
            raise Mismatch(f"`{name}` {mismatch}") from None
        if new is not old and new is not None:
            templates[name] = widen(new)
        return new is old

    def _depart(self, step: str, has_finished: bool = False) -> None:
        loop = self._loops[-1]
        values = self.names | {FINISHED: self.code.boolean(has_finished or step == "continue")}
        for name in loop.carried:
            loop.is_stale |= not self._cover(name, loop.templates, values.get(name))
            if not loop.is_stale and name in loop.slots:
                loop.slots[name].store(values.get(name))
        self.code.step(step)
        loop.is_left |= step == "break"
        self.is_reachable = False


def _contains(statement: ast.stmt, kinds: tuple[type, ...]) -> bool:
    inner = statement.body + statement.orelse if isinstance(statement, ast.If | ast.For | ast.While) else []
    return isinstance(statement, kinds) or any(_contains(each, kinds) for each in inner)


_has_return = partial(_contains, kinds=(ast.Return,))
_has_loop = partial(_contains, kinds=(ast.For, ast.While))
