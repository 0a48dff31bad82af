"""A function's text and parameters, and places in it."""

from __future__ import annotations

import ast
import linecache
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from inspect import CO_ASYNC_GENERATOR, CO_COROUTINE, CO_GENERATOR, CO_VARARGS, CO_VARKEYWORDS
from types import FunctionType, TracebackType
from typing import TypeVar

from .._errors import CompileError
from .liveness import Liveness

T = TypeVar("T")


class Unsupported(Exception):
    """Why the code at hand cannot be compiled. It becomes a CompileError that shows the place."""


class Source:
    def __init__(self, function: FunctionType, permissions: frozenset[str], checks_division: bool) -> None:
        code = function.__code__
        self.function, self.permissions, self.checks_division = function, permissions, checks_division
        self.name, self.filename = code.co_name, code.co_filename
        self.parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        self.locals = {*code.co_varnames, *code.co_cellvars}
        # The file is read now, since it may be edited before the first call.
        linecache.checkcache(self.filename)
        self.lines = linecache.getlines(self.filename, function.__globals__)
        if code.co_flags & (CO_VARARGS | CO_VARKEYWORDS):
            raise self._refusal("it takes *args or **kwargs; name each parameter")
        if code.co_flags & (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR):
            raise self._refusal("it is a generator or a coroutine; write its results to an array")

    @cached_property
    def tree(self) -> ast.FunctionDef:
        code = self.function.__code__
        if self.name == "<lambda>":
            raise self._refusal("it is a lambda; write it with `def`")
        if not self.lines:
            raise self._refusal("its source is not kept; define it in a file or a notebook")
        first = code.co_firstlineno
        last = max(end or first for _, end, _, _ in code.co_positions())
        # Its own lines parse far sooner than a long file, and nearly always do.
        opening = "\n" * (first - 2) + "if 1:\n" if "".join(self.lines[first - 1 : first])[:1].isspace() else ""
        for text in ((opening or "\n" * (first - 1)) + "".join(self.lines[first - 1 : last]), "".join(self.lines)):
            try:
                nodes = ast.walk(ast.parse(text))
            except SyntaxError:
                continue
            for node in nodes:
                if isinstance(node, ast.FunctionDef) and self._is_defined_by(node):
                    return node
        raise self._refusal("its file has changed since it was loaded")

    @cached_property
    def liveness(self) -> Liveness:
        return Liveness(self.tree)

    def _is_defined_by(self, node: ast.FunctionDef) -> bool:
        line = (node.decorator_list[0] if node.decorator_list else node).lineno
        return (node.name, line) == (self.name, self.function.__code__.co_firstlineno)

    def _refusal(self, cause: str) -> CompileError:
        line = self.function.__code__.co_firstlineno
        message = f'`{self.name}` cannot be compiled: {cause}\n\n  File "{self.filename}", line {line}'
        return CompileError(message, self.filename, line)

    def outer(self, name: str) -> object:
        """What a name that is not local means now."""
        function = self.function
        for free, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            if free == name:
                try:
                    return cell.cell_contents
                except ValueError:
                    raise Unsupported(f"`{name}` has no value yet") from None
        for scope in (function.__globals__, function.__builtins__):
            if name in scope:
                return scope[name]
        raise Unsupported(f"`{name}` is not defined")

    def bind(self, positional: Sequence[T], named: Mapping[str, T], convert: Callable[[object], T]) -> tuple[T, ...]:
        """An argument for each parameter, with `convert` applied to the defaults that are used."""
        function, code = self.function, self.function.__code__
        if len(positional) > code.co_argcount:
            raise TypeError(f"{self.name}() takes {code.co_argcount} positional arguments, not {len(positional)}")
        for name in named:
            if name not in self.parameters[max(len(positional), code.co_posonlyargcount) :]:
                raise TypeError(f"{self.name}() got an unexpected or repeated keyword argument '{name}'")
        last_first = reversed(self.parameters[: code.co_argcount]), reversed(function.__defaults__ or ())
        defaults = dict(zip(*last_first, strict=False)) | (function.__kwdefaults__ or {})
        rest = self.parameters[len(positional) :]
        for name in rest:
            if name not in named and name not in defaults:
                raise TypeError(f"{self.name}() is missing the argument '{name}'")
        return (*positional, *(named[name] if name in named else convert(defaults[name]) for name in rest))


class Site:
    """A place in a function, with the call that it was inlined at."""

    __slots__ = ("caller", "node", "source")

    def __init__(self, source: Source, node: ast.stmt | ast.expr, caller: Site | None) -> None:
        self.source, self.node, self.caller = source, node, caller

    def error(self, cause: str) -> CompileError:
        return CompileError(f"{cause}\n\n{self._quote()}", self.source.filename, self.node.lineno)

    def _quote(self) -> str:
        node, source = self.node, self.source
        line = source.lines[node.lineno - 1].rstrip()
        columns = node.col_offset, node.end_col_offset if node.end_lineno == node.lineno else None
        start, end = (len(line.encode()[:column].decode().lstrip()) for column in columns)
        callers = f"{self.caller._quote()}\n" if self.caller else ""
        heading = f'  File "{source.filename}", line {node.lineno}, in {source.name}'
        return f"{callers}{heading}\n    {line.lstrip()}\n    {' ' * start}{'^' * (end - start)}"

    def traceback(self, inner: TracebackType | None = None) -> TracebackType | None:
        """What Python would show of an exception here, made by raising one from code that claims this place."""
        statement = ast.copy_location(ast.Raise(ast.Name("Exception", ast.Load()), None), self.node)
        module = ast.fix_missing_locations(ast.Module([statement], []))
        try:
            exec(compile(module, self.source.filename, "exec").replace(co_name=self.source.name), {})
        except Exception as raised:
            own = raised.__traceback__ and raised.__traceback__.tb_next
            inner = own and TracebackType(inner, own.tb_frame, own.tb_lasti, own.tb_lineno)
        return self.caller.traceback(inner) if self.caller else inner
