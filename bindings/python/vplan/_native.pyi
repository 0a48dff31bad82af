from collections.abc import Callable
from typing import Any, NoReturn, Self, TypedDict

class Report(TypedDict):
    tag: int | None
    stages: list[str]
    code: str | None
    reason: str | None
    blocker: int | None
    guards: list[str]
    schedule: str | None
    candidates: list[tuple[str, float, bool]]
    plans: list[str]

class Program:
    def __new__(cls, name: str, steps: list[Any]) -> Self: ...
    def remarks(self) -> list[Report]: ...
    def disassemble(self) -> str: ...

class Kernel:
    def __new__(
        cls,
        program: Program,
        shapes: list[object],
        result_words: int,
        short_below: int,
        fail: Callable[[int, str], NoReturn],
    ) -> Self: ...

class Dispatcher:
    def __new__(cls, arity: int | None) -> Self: ...
    def __call__(self, *positional: object, **named: object) -> object: ...
    def _describe(self, *positional: object, **named: object) -> tuple[list[tuple[Any, ...]], bool]: ...
