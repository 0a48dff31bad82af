"""Which names are still needed where paths meet. Only those must have one type, and a place in the compiled code."""

from __future__ import annotations

import ast
from collections.abc import Sequence

Names = frozenset[str]
Loop = ast.For | ast.While
NOTHING: Names = frozenset()


class Liveness:
    def __init__(self, function: ast.FunctionDef) -> None:
        self.after: dict[ast.If, Names] = {}
        self.carried: dict[Loop, list[str]] = {}
        self.assigned: dict[Loop, Names] = {}
        self._exposed: dict[Loop, Names] = {}
        self._names: dict[ast.AST, tuple[Names, Names]] = {}
        self._before(function.body, NOTHING, NOTHING, NOTHING)

    def _before(self, block: Sequence[ast.stmt], live: Names, on_break: Names, on_continue: Names) -> Names:
        for statement in reversed(block):
            match statement:
                case ast.If(test, then, otherwise):
                    self.after[statement] = live
                    arms = [self._before(arm, live, on_break, on_continue) for arm in (then, otherwise)]
                    live = self._used_and_assigned(test)[0].union(*arms)
                case ast.For() | ast.While():
                    live = self._before_loop(
                        statement, live, self._before(statement.orelse, live, on_break, on_continue)
                    )
                case ast.Break():
                    live = on_break
                case ast.Continue():
                    live = on_continue
                case _:
                    used, assigned = self._used_and_assigned(statement)
                    live = used if isinstance(statement, ast.Return | ast.Raise) else used | (live - assigned)
        return live

    def _before_loop(self, loop: Loop, on_break: Names, on_end: Names) -> Names:
        used, targets = self._used_and_assigned(loop.target if isinstance(loop, ast.For) else loop.test)
        if loop not in self._exposed:
            self._exposed[loop] = self._before(loop.body, NOTHING, NOTHING, NOTHING) - targets
            self.assigned[loop] = targets | self._assigned_in(loop.body)
        top = used | self._exposed[loop] | on_end | on_break
        self._before(loop.body, top, on_break, top)
        self.carried[loop] = sorted(top & self.assigned[loop])
        return top | self._used_and_assigned(loop.iter)[0] if isinstance(loop, ast.For) else top

    def _assigned_in(self, block: Sequence[ast.stmt]) -> Names:
        names = NOTHING
        for statement in block:
            if isinstance(statement, ast.If):
                names |= self._assigned_in(statement.body + statement.orelse)
            elif isinstance(statement, Loop):
                names |= self.assigned[statement] | self._assigned_in(statement.orelse)
            else:
                names |= self._used_and_assigned(statement)[1]
        return names

    def _used_and_assigned(self, tree: ast.AST) -> tuple[Names, Names]:
        if tree not in self._names:
            names = _names_in(tree)
            assigned = frozenset(name.id for name in names if isinstance(name.ctx, ast.Store))
            is_declaration = isinstance(tree, ast.AnnAssign) and tree.value is None
            used = frozenset(
                each.id for each in names if isinstance(each.ctx, ast.Load) or isinstance(tree, ast.AugAssign)
            )
            self._names[tree] = used, NOTHING if is_declaration else assigned
        return self._names[tree]


def _names_in(tree: ast.AST) -> list[ast.Name]:
    """As by `ast.walk`, which would take a tenth of the whole compile time."""
    names: list[ast.Name] = []
    pending: list[object] = [tree]
    for node in pending:
        if type(node) is ast.Name:
            names.append(node)
        elif type(node) is list:
            pending += node
        elif isinstance(node, ast.AST):
            pending += vars(node).values()
    return names
