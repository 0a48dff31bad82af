"""A whole function at one call of it: the outermost, or one that is inlined."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from .dtypes import BOOL
from .loops import Loops
from .merge import merge
from .source import Site, Source, Unsupported
from .statements import contains
from .values import NONE, Value


class Frame(Loops):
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
        body, final = (body, last.value) if isinstance(last, ast.Return) else ([*body, last], None)
        if not contains(body, ast.Return):
            self.block(body)
            return self.storable(final) if final and self.is_reachable else NONE
        # The builder has no jumps, so the body stands in a loop that each return breaks out of.
        before = code.reserve()
        self._has_returned = code.produce("variable", BOOL, "returned", code.boolean(False).id)
        with code.repeating():
            self.run()
            code.step("break")
        self.at(self.source.tree)
        result = merge(code, "the result", before, self.returns, is_scoped=True) if self.returns else None
        return NONE if result is None else result
