"""Expressions."""

from __future__ import annotations

import ast
import sys
from collections.abc import Callable, Sequence
from functools import partial
from types import FunctionType

from .._function import Function
from . import arithmetic, arrays, elementwise, iteration, library, scalars
from .code import Code, Steps
from .conversion import is_true
from .dtypes import BOOL
from .merge import merge
from .source import Site, Source, Unsupported
from .values import NONE, Array, Elements, Items, Known, Maybe, Number, Value, as_integer, as_number, describe

OPERATORS: dict[type[ast.AST], str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**"},
    **{ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.LShift: "<<", ast.RShift: ">>", ast.MatMult: "@"},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="},
}
# The steps that may run where the source would not run them.
HARMLESS = {*"add sub mul neg not and or xor shl shr eq ne lt le gt ge abs min max cast select".split()}
SYNTAX = {
    **dict.fromkeys([ast.List, ast.ListComp], "a list is not supported; use a tuple, or an array from np.empty"),
    **dict.fromkeys([ast.Dict, ast.DictComp], "a dictionary is not supported"),
    **dict.fromkeys([ast.Set, ast.SetComp], "a set is not supported"),
    ast.GeneratorExp: "a generator is not supported; write a `for` loop",
    ast.JoinedStr: "a formatted string is not supported",
    ast.Lambda: "a lambda is not supported; define a function outside this one",
    ast.NamedExpr: "`:=` is not supported; assign in a statement",
    ast.Starred: "`*` is supported only in front of a tuple that is passed to a function",
}


class Expressions:
    """The expressions of one function, at one call of it."""

    def __init__(self, code: Code, source: Source, caller: Site | None) -> None:
        self.code, self.source, self.caller = code, source, caller
        self.names: dict[str, Value] = {}

    def inline(self, source: Source, arguments: Sequence[Value]) -> Value:
        raise NotImplementedError

    def at(self, node: ast.stmt | ast.expr) -> None:
        self.code.at(self.source, node, self.caller)

    def evaluate(self, node: ast.expr) -> Value:
        if isinstance(node, ast.List):
            self.at(node)
            raise Unsupported(SYNTAX[ast.List])
        return elementwise.computed(self.code, self.lazily(node))

    def storable(self, node: ast.expr) -> Value:
        value = self.evaluate(node)
        if isinstance(value, Items):
            raise Unsupported("a range or an iterator cannot be kept; write it in the `for` statement")
        return value

    def lazily(self, node: ast.expr) -> Value:
        """The value, for a use that is over before anything is stored: an array may not be computed, or be a list."""
        code = self.code
        match node:
            case ast.Name():
                return self._read(node)
            case ast.Constant(constant):
                return self._freeze(node, constant)
            case ast.BinOp() | ast.UnaryOp() if _is_literal(node) and (folded := _fold(node)) is not None:
                return self._freeze(node, folded)
            case ast.BinOp(left, operator, right):
                operands = self.lazily(left), self.lazily(right)
                self.at(node)
                return self.operate(OPERATORS[type(operator)], *operands)
            case ast.Subscript():
                place = self.subscript(node)
                return arrays.read(code, place) if isinstance(place, Array) else place
            case ast.Call():
                return self._call(node)
            case ast.Attribute(owner, name):
                value = self.lazily(owner)
                self.at(node)
                return library.attribute(code, value, name)
            case ast.Compare(left, operators, others):
                return self._compare(node, self.lazily(left), operators, others)
            case ast.UnaryOp():
                return self._unary(node)
            case ast.BoolOp(operator, operands):
                return self._short_circuit(node, isinstance(operator, ast.And), operands, self.evaluate)
            case ast.IfExp(test, then, otherwise):
                return self._choose(
                    node, self.test(test), partial(self.storable, then), partial(self.storable, otherwise)
                )
            case ast.Tuple(members) | ast.List(members):
                return tuple(map(self.storable, members))
        self.at(node)
        raise Unsupported(SYNTAX.get(type(node), "this kind of expression is not supported"))

    def test(self, node: ast.expr) -> Number:
        if isinstance(node, ast.BoolOp):
            return as_number(self._short_circuit(node, isinstance(node.op, ast.And), node.values, self.test))
        value = self.lazily(node)
        self.at(node)
        return self._truth(value)

    def _truth(self, value: Value) -> Number:
        match value:
            case Number():
                return is_true(self.code, value)
            case tuple():
                return self.code.boolean(bool(value))
            case Known():
                return self.code.boolean(bool(value.object))
        raise Unsupported(f"{describe(value)} is neither true nor false")

    def _freeze(self, node: ast.expr, constant: object) -> Value:
        try:
            return library.freeze(self.code, constant)
        except Unsupported:
            self.at(node)
            raise

    def _read(self, node: ast.Name) -> Value:
        value = self.names.get(node.id)
        if value is not None and not isinstance(value, Maybe):
            return value
        self.at(node)
        if value is not None:
            self.code.require(value.is_assigned, UnboundLocalError, f"`{node.id}` has not been assigned")
            return value.value
        if node.id in self.source.locals:
            raise Unsupported(f"`{node.id}` is read before it is assigned; give it a value first")
        return library.freeze(self.code, self.source.outer(node.id))

    def operate(self, operator: str, x: Value, y: Value) -> Value:
        code = self.code
        if operator == "@":
            return library.call(code, "numpy.dot", [x, y], {})
        if isinstance(x, Number) and isinstance(y, Number):
            return arithmetic.binary(code, operator, x, y)
        if isinstance(x, Array | Elements) or isinstance(y, Array | Elements):
            return elementwise.apply(code, partial(scalars.operate, operator, code), x, y)
        if isinstance(x, tuple) and isinstance(y, tuple) and operator == "+":
            return x + y
        if operator in ("==", "!="):
            equal = self._are_equal(x, y)
            return equal if operator == "==" else arithmetic.invert(code, equal)
        raise Unsupported(f"`{operator}` does not take {describe(x)} and {describe(y)}")

    def _are_equal(self, x: Value, y: Value) -> Number:
        code = self.code
        if isinstance(x, Known) and isinstance(y, Known):
            return code.boolean(bool(x.object == y.object))
        if not (isinstance(x, tuple) and isinstance(y, tuple)):
            return arithmetic.compare(code, "==", as_number(x), as_number(y))
        equal = code.boolean(len(x) == len(y))
        for pair in zip(x, y, strict=False):
            equal = arithmetic.logical(code, "and", equal, self._are_equal(*pair))
        return equal

    def _unary(self, node: ast.UnaryOp) -> Value:
        if isinstance(node.op, ast.Not):
            return arithmetic.invert(self.code, self.test(node.operand))
        value = self.lazily(node.operand)
        self.at(node)
        if isinstance(node.op, ast.UAdd):
            return (
                value
                if isinstance(value, Array | Elements)
                else self.operate("*", value, self.code.constant(1, as_number(value).type))
            )
        inverts = isinstance(node.op, ast.Invert)
        if isinstance(value, Array | Elements):
            return library.call(self.code, "numpy.invert" if inverts else "numpy.negative", [value], {})
        return (arithmetic.invert if inverts else arithmetic.negate)(self.code, as_number(value))

    def _compare(self, node: ast.expr, x: Value, operators: Sequence[ast.cmpop], others: Sequence[ast.expr]) -> Value:
        y = self.lazily(others[0])
        self.at(node)
        first = self._relate(operators[0], x, y)
        if len(others) == 1:
            return first
        return self._either(node, True, first, lambda: self._compare(node, y, operators[1:], others[1:]))

    def _relate(self, operator: ast.cmpop, x: Value, y: Value) -> Value:
        code = self.code
        if isinstance(operator, ast.Is | ast.IsNot):
            if not any(isinstance(each, Known) for each in (x, y)):
                raise Unsupported("`is` is supported only with None, functions and types")
            holds = code.boolean(isinstance(x, Known) and isinstance(y, Known) and x.object is y.object)
        elif isinstance(operator, ast.In | ast.NotIn):
            if not isinstance(y, tuple):
                raise Unsupported(f"`in` takes a tuple, not {describe(y)}")
            holds = code.boolean(False)
            for member in y:
                holds = arithmetic.logical(code, "or", holds, self._are_equal(x, member))
        else:
            return self.operate(OPERATORS[type(operator)], x, y)
        return arithmetic.invert(code, holds) if isinstance(operator, ast.IsNot | ast.NotIn) else holds

    def _short_circuit(
        self, node: ast.expr, is_and: bool, operands: Sequence[ast.expr], evaluate: Callable[[ast.expr], Value]
    ) -> Value:
        value = evaluate(operands[0])
        for operand in operands[1:]:
            value = self._either(node, is_and, value, partial(evaluate, operand))
        return value

    def _either(self, node: ast.expr, is_and: bool, first: Value, second: Callable[[], Value]) -> Value:
        """`first and second()`, or the same with `or`."""
        code, condition = self.code, self._truth(first)
        if condition.constant is not None:
            return second() if condition.constant == is_and else first
        with code.into([], condition.implies[is_and]) as steps:
            value = second()
        are_booleans = first is condition and isinstance(value, Number) and value.type is BOOL
        if are_booleans and all(isinstance(step, tuple) and step[0] in HARMLESS for step in steps):
            code.steps += steps
            return arithmetic.logical(code, "and" if is_and else "or", condition, as_number(value))
        paths: list[tuple[Steps, Value]] = [(steps, value), ([], first)]
        result = self._join(node, condition, paths if is_and else paths[::-1])
        if are_booleans and isinstance(result, Number):
            # What the second says may rest on numbers that only its own branch has.
            result.implies = ((), condition.implies[True]) if is_and else (condition.implies[False], ())
        return result

    def _choose(
        self, node: ast.expr, condition: Number, then: Callable[[], Value], otherwise: Callable[[], Value]
    ) -> Value:
        if condition.constant is not None:
            return then() if condition.constant else otherwise()
        paths = []
        for holds, arm in ((True, then), (False, otherwise)):
            with self.code.into([], condition.implies[holds]) as steps:
                paths.append((steps, arm()))
        return self._join(node, condition, paths)

    def _join(self, node: ast.expr, condition: Number, paths: Sequence[tuple[Steps, Value]]) -> Value:
        self.at(node)
        before = self.code.reserve()
        self.code.step("if", condition.id, paths[0][0], paths[1][0])
        merged = merge(self.code, "the value", before, paths)
        return NONE if merged is None else merged

    def subscript(self, node: ast.Subscript) -> Value:
        """A view, which has no axes where it is an element; or else what a tuple has there."""
        code, container = self.code, self.evaluate(node.value)
        name = node.value.id if isinstance(node.value, ast.Name) else ast.unparse(node.value)
        indices: list[Value | list[Value]] = []
        for part in node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]:
            if isinstance(part, ast.Slice):
                indices.append(
                    [NONE if bound is None else self.evaluate(bound) for bound in (part.lower, part.upper, part.step)]
                )
            else:
                index = self.evaluate(part)
                indices += index if isinstance(index, tuple) and part is node.slice else [index]
        self.at(node)
        if isinstance(container, Array):
            return arrays.subscript(code, container, indices, name)
        if not isinstance(container, tuple) or len(indices) != 1:
            raise Unsupported(f"{describe(container)} cannot be indexed{' so' * isinstance(container, tuple)}")
        return self._member(container, indices[0], name)

    def _member(self, members: tuple[Value, ...], index: Value | list[Value], name: str) -> Value:
        code = self.code
        if isinstance(index, list):
            bounds = [None if isinstance(bound, Known) else as_integer(bound) for bound in index]
            if any(bound and bound.constant is None for bound in bounds) or bounds[2] and bounds[2].constant == 0:
                raise Unsupported("a slice of a tuple must have constant bounds, and a step that is not zero")
            start, stop, step = (bound.low if bound else None for bound in bounds)
            return members[start:stop:step]
        place = as_integer(index)
        if place.constant is None and members:
            return iteration.member(code, members, arrays.locate(code, place, code.constant(len(members)), name))
        if not -len(members) <= place.low < len(members):
            raise Unsupported(f"the index is out of range, since `{name}` has {len(members)} members")
        return members[place.low]

    def _call(self, node: ast.Call) -> Value:
        code, positional = self.code, []
        if isinstance(node.func, ast.Attribute):
            owner = self.lazily(node.func.value)
            self.at(node.func)
            is_method = isinstance(owner, Array | Elements)
            callee = owner if is_method else library.attribute(code, owner, node.func.attr)
            name = f".{node.func.attr}" if is_method else None
            positional += [owner] * is_method
        else:
            callee, name = self.evaluate(node.func), None
        function = callee.object if isinstance(callee, Known) else None
        name = name or library.name_of(function)
        self.at(node)
        if not name and not isinstance(function, Function) and not _is_users(function):
            raise Unsupported(f"`{ast.unparse(node.func)}` is not supported")

        evaluate = self.lazily if name else self.storable
        for argument in node.args:
            is_spread = isinstance(argument, ast.Starred) and isinstance(spread := evaluate(argument.value), tuple)
            positional += spread if is_spread else [evaluate(argument)]  # type: ignore[arg-type]
        if any(keyword.arg is None for keyword in node.keywords):
            raise Unsupported("`**` in a call is not supported")
        named = {str(keyword.arg): evaluate(keyword.value) for keyword in node.keywords}
        self.at(node)
        if name:
            return library.call(code, name, positional, named)
        source = function._source if isinstance(function, Function) else code.source_of(function)  # type: ignore[arg-type]
        try:
            arguments = source.bind(positional, named, partial(library.freeze, code))
        except TypeError as mistake:
            raise Unsupported(str(mistake)) from None
        return self.inline(source, arguments)


def _is_literal(node: ast.expr) -> bool:
    if isinstance(node, ast.BinOp):
        return _is_literal(node.right) and _is_literal(node.left)
    return _is_literal(node.operand) if isinstance(node, ast.UnaryOp) else isinstance(node, ast.Constant)


def _fold(literal: ast.expr) -> object:
    """What Python's compiler makes of such as `10**-3`, which is all that numba sees of it. None if it leaves it be."""
    compiled = compile(ast.Expression(literal), "", "eval")
    instructions = len(compiled.co_code) // 2
    return eval(compiled) if instructions <= 3 else None


def _is_users(function: object) -> bool:
    """Whether it is a plain function, and not part of Python or NumPy."""
    package = str(getattr(function, "__module__", "")).partition(".")[0]
    return isinstance(function, FunctionType) and package != "numpy" and package not in sys.stdlib_module_names
