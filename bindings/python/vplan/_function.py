"""The decorator, and the function that it gives. The compiler is imported only when there is something to compile."""

from __future__ import annotations

from types import FunctionType

from ._native import Dispatcher

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Set
    from typing import Any

    from ._explain import Explanation
    from ._native import Kernel

# LLVM's names, which numba's users know.
PERMISSIONS = frozenset({"reassoc", "contract", "nsz", "afn", "arcp", "nnan", "ninf"})


class Function(Dispatcher):
    """A function that is compiled for each new combination of argument types and layouts."""

    def __new__(cls, function: FunctionType, permissions: frozenset[str], checks_division: bool) -> Function:
        code = function.__code__
        return super().__new__(cls, None if code.co_kwonlyargcount else code.co_argcount)

    def __init__(self, function: FunctionType, permissions: frozenset[str], checks_division: bool) -> None:
        from functools import update_wrapper

        from ._compiler.source import Source

        update_wrapper(self, function)
        self.py_func = function
        self._source = Source(function, permissions, checks_division)

    def explain(self, /, *positional: object, **named: object) -> Explanation:
        """Says what becomes of each loop for such arguments, without running it."""
        from ._compiler.program import translate
        from ._explain import Explanation

        return Explanation(self._source, translate(self._source, *self._describe(*positional, **named)))

    def __repr__(self) -> str:
        return f"<vplan.Function {self.py_func.__qualname__}>"

    def __reduce__(self) -> str:
        return self.py_func.__qualname__

    def __class_getitem__(cls, parameters: object) -> type[Function]:
        return cls

    def _bind(self, positional: tuple[object, ...], named: dict[str, object] | None) -> tuple[object, ...]:
        return self._source.bind(positional, named or {}, lambda default: default)

    def _blame(self, place: int, error: Exception) -> Exception:
        kind = next((kind for kind in (TypeError, OverflowError) if isinstance(error, kind)), ValueError)
        return kind(f"argument `{self._source.parameters[place]}` of {self.py_func.__name__}(): {error}")

    def _compile(self, kinds: list[tuple[Any, ...]], overlaps: bool) -> Kernel:
        from ._compiler.program import translate

        return translate(self._source, kinds, overlaps).compile()


def jit(
    function: FunctionType | None = None, /, *, fastmath: bool | Set[str] = False, error_model: str = "python"
) -> Function | Callable[[FunctionType], Function]:
    """Makes `function` compile itself when it is first called.

    `fastmath` lets float results change for speed: it is True, or a set of "reassoc", "contract", "nsz", "afn", "arcp",
    "nnan" and "ninf". Under `error_model="numpy"`, a division by zero gives what NumPy's does and raises nothing.
    """
    if not isinstance(fastmath, bool | set | frozenset):
        raise TypeError(f"fastmath is True, False or a set of names, not {fastmath!r}")
    permissions = frozenset(["fast"] * fastmath if isinstance(fastmath, bool) else fastmath)
    if unknown := permissions - PERMISSIONS - {"fast"}:
        raise ValueError(f"fastmath has no flag {min(unknown, key=str)!r}; it has {', '.join(sorted(PERMISSIONS))}")
    if error_model not in ("python", "numpy"):
        raise ValueError(f"error_model is 'python' or 'numpy', not {error_model!r}")

    def decorate(function: FunctionType) -> Function:
        if not isinstance(function, FunctionType):
            raise TypeError(f"jit takes a Python function and no signature, not {function!r}")
        return Function(function, PERMISSIONS if "fast" in permissions else permissions, error_model == "python")

    return decorate if function is None else decorate(function)
