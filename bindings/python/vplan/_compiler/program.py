"""A function for one signature, from its source to a kernel."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NoReturn

from .._native import Kernel, Program
from .code import Code
from .frame import Frame
from .signature import Parameters, store_results
from .source import Source, Unsupported


class Translation:
    def __init__(self, source: Source, kinds: Sequence[tuple[Any, ...]], code: Code) -> None:
        parameters = Parameters(code, kinds)
        frame = Frame(code, source, [parameters.declare(name) for name in source.parameters], None)
        with code.allowing(source.permissions):
            frame.run()
        self._shapes, self._result_words = store_results(code, parameters.results, frame.returns)
        self.program = Program(source.name, code.whole)
        self.sites, self._exceptions, self._short_below = code.sites, code.exceptions, code.short_below
        # The code has the addresses of the first, and the dispatcher has those of the objects among the second.
        self._kept_alive = code.frozen_arrays, kinds

    def compile(self) -> Kernel:
        return Kernel(self.program, self._shapes, self._result_words, self._short_below, self._fail)

    def _fail(self, tag: int, message: str) -> NoReturn:
        kind, arguments = self._exceptions[int(message)] if message.isdigit() else (IndexError, (message,))
        raise kind(*arguments).with_traceback(self.sites[tag].traceback())


def translate(source: Source, kinds: Sequence[tuple[Any, ...]], overlaps: bool) -> Translation:
    code = Code(source, overlaps)
    try:
        return Translation(source, kinds, code)
    except Unsupported as cause:
        raise code.sites[code.tag].error(str(cause)) from None
    except RecursionError:
        raise code.sites[code.tag].error("expressions, branches and calls are nested too deeply") from None
