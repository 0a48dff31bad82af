"""The types of numbers, and numba's rules for mixing them."""

from __future__ import annotations


class Type:
    """`kind` is NumPy's letter: b, i, u or f. The `name` is the builder's."""

    __slots__ = ("bits", "bytes", "high", "is_float", "kind", "low", "name", "numpy_name")

    def __init__(self, kind: str, bits: int) -> None:
        self.kind, self.bits, self.bytes, self.is_float = kind, bits, max(bits // 8, 1), kind == "f"
        self.name = {"b": "bool", "p": "pointer"}.get(kind, f"{kind}{bits}")
        self.numpy_name = {"i": f"int{bits}", "u": f"uint{bits}", "f": f"float{bits}"}.get(kind, self.name)
        self.low = -(1 << bits - 1) if kind in "if" else 0
        self.high = self.low + (1 << bits) - 1

    def __str__(self) -> str:
        return self.numpy_name

    def holds(self, low: int, high: int) -> bool:
        return self.low <= low and high <= self.high


BOOL, POINTER = Type("b", 1), Type("p", 64)
I8, I16, I32, I64 = SIGNED = [Type("i", bits) for bits in (8, 16, 32, 64)]
U8, U16, U32, U64 = UNSIGNED = [Type("u", bits) for bits in (8, 16, 32, 64)]
F32, F64 = Type("f", 32), Type("f", 64)
BY_NAME = {name: each for each in (BOOL, *SIGNED, *UNSIGNED, F32, F64) for name in (each.name, each.numpy_name)}


def unify(x: Type, y: Type) -> Type:
    """The narrowest type that holds both, or else float64: that of a variable which is assigned either."""
    if x is y:
        return x
    if x.is_float or y.is_float:
        return F32 if all(each is F32 or each.bits <= 16 for each in (x, y)) else F64
    low, high = min(x.low, y.low), max(x.high, y.high)
    return next((each for each in (SIGNED if low else UNSIGNED) if each.holds(low, high)), F64)


def promote(x: Type, y: Type) -> Type:
    """The type in which an operator works on numbers. Integers are always widened to 64 bits."""
    if x.is_float or y.is_float:
        return F32 if all(each in (F32, BOOL, I8, I16, U8) for each in (x, y)) else F64
    return U64 if x.kind == y.kind == "u" else I64


def real(x: Type, y: Type) -> Type:
    """The type in which `/` and the functions of `math` work."""
    return F32 if promote(x, y) is F32 else F64


def universal(x: Type, y: Type) -> Type:
    """The type in which NumPy's functions work, and operators on whole arrays."""
    return (x if x.is_float else y) if x.is_float != y.is_float else unify(x, y)
