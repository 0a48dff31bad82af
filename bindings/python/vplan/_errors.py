"""The error that the compiler reports."""


class CompileError(Exception):
    """A function cannot be compiled. The message shows the line and says why."""

    __module__ = "vplan"

    def __init__(self, message: str, filename: str = "", lineno: int = 0) -> None:
        super().__init__(message)
        self.filename = filename
        self.lineno = lineno
