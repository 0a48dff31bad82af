"""Compiles plain Python loops over arrays to SIMD machine code, in milliseconds.

@vplan.jit
def logistic(x, out):
    for i in range(len(x)):
        out[i] = 1.0 / (1.0 + math.exp(-x[i]))
"""

from ._errors import CompileError
from ._function import Function, jit

__all__ = ["CompileError", "Function", "jit"]
