from collections.abc import Callable, Set
from typing import Generic, Literal, ParamSpec, TypeVar, overload

from ._errors import CompileError
from ._explain import Explanation

__all__ = ["CompileError", "Function", "jit"]

_P = ParamSpec("_P")
_R = TypeVar("_R", covariant=True)

class Function(Generic[_P, _R]):
    @property
    def py_func(self) -> Callable[_P, _R]: ...
    def __call__(self, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...
    def explain(self, *args: _P.args, **kwargs: _P.kwargs) -> Explanation: ...

@overload
def jit(
    function: Callable[_P, _R], /, *, fastmath: bool | Set[str] = ..., error_model: Literal["python", "numpy"] = ...
) -> Function[_P, _R]: ...
@overload
def jit(
    *, fastmath: bool | Set[str] = ..., error_model: Literal["python", "numpy"] = ...
) -> Callable[[Callable[_P, _R]], Function[_P, _R]]: ...
