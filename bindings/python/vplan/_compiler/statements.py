"""Assignments, branches and returns."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from functools import partial

from . import arrays, elementwise, integers, iteration, library
from .code import Code, Steps
from .expressions import OPERATORS, Expressions
from .liveness import Loop
from .merge import merge
from .source import Site, Source, Unsupported
from .values import NONE, Array, Elements, Facts, Known, Number, Value, as_number, describe

KEYWORDS = {
    **{ast.Try: "try", ast.TryStar: "try", ast.With: "with", ast.Match: "match", ast.Delete: "del"},
    **{ast.Global: "global", ast.Nonlocal: "nonlocal", ast.Import: "import", ast.ImportFrom: "import"},
    **{ast.FunctionDef: "def", ast.ClassDef: "class"},
}


class Statements(Expressions):
    def __init__(self, code: Code, source: Source, arguments: Sequence[Value], caller: Site | None) -> None:
        super().__init__(code, source, caller)
        self.names = dict(zip(source.parameters, arguments, strict=True))
        self.is_reachable = True
        # The place at each `return`, and its value.
        self.returns: list[tuple[Steps, Value]] = []
        # An inlined function that has several ways out sets this variable.
        self._has_returned: Number | None = None

    def loop(self, loop: Loop) -> None:
        raise NotImplementedError

    def depart(self, step: str) -> None:
        raise NotImplementedError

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
            case ast.For() | ast.While():
                self.loop(statement)
            case ast.If():
                self._if(statement, statement.test)
            case ast.Return(result):
                self._return(self.storable(result) if result else NONE)
            case ast.Break() | ast.Continue():
                self.depart("break" if isinstance(statement, ast.Break) else "continue")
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

    def _if(self, statement: ast.If, test: ast.expr) -> None:
        """`if a and x[i]:` becomes two branches, since the builder does not thread jumps through a boolean."""
        then, live = partial(self.block, statement.body), self.source.liveness.after[statement]
        first, *rest = [test] if statement.orelse else conjuncts(test)
        if rest:
            then = partial(self._if, statement, ast.copy_location(ast.BoolOp(ast.And(), rest), test))
        self._branch(statement, self.test(first), then, partial(self.block, statement.orelse), live)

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


def conjuncts(test: ast.expr) -> list[ast.expr]:
    """The parts of an `and`, if any but the first reads memory; else just the test."""
    parts = test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) else [test]
    reads = any(isinstance(node, ast.Subscript) for part in parts[1:] for node in ast.walk(part))
    return parts if reads else [test]


def contains(block: Sequence[ast.stmt], *kinds: type[ast.stmt]) -> bool:
    inner = [each.body + each.orelse for each in block if isinstance(each, ast.If | ast.For | ast.While)]
    return any(isinstance(each, kinds) for each in block) or any(contains(each, *kinds) for each in inner)
