"""The test in front of a loop under which none of its indices counts from the end.

Such an index is a choice between two sums, which no vector loads at once. Most are proven not to be negative. For one
like `k` in `range(starts[i], starts[i + 1])`, the loop is compiled twice, and once with the facts of this test.
"""

from __future__ import annotations

from functools import partial, reduce

from . import integers
from .arithmetic import logical
from .bounds import combine, least, newest, without_newest
from .code import Code
from .conversion import cast
from .dtypes import I64
from .values import Form, Number


def spares_doubts(code: Code, last_id: int) -> Number | None:
    """A test of the numbers up to `last_id` that puts doubted indices in bounds, if there is any for their sign."""
    wishes: list[Form] = []
    for doubt in code.doubts:
        sign, room = (_least_before(form, last_id) for form in doubt)
        wishes += [wish for wish in (sign, room) if sign and wish and wish not in wishes]
    tests = [integers.compare(code, "ge", *[compute(code, side) for side in _sides(wish)]) for wish in wishes]
    return reduce(partial(logical, code, "and"), tests) if tests else None


def _least_before(form: Form, last_id: int) -> Form | None:
    """Its least value in the loop, if that is no constant and can be worked out in front without wrapping."""
    while (term := newest(form)) and term.id > last_id:
        form = next(iter(without_newest(form, ())), {})
    is_exact = all(I64.holds(least(side), -least(combine({}, side, -1))) for side in _sides(form))
    return form if term and is_exact else None


def _sides(form: Form) -> tuple[Form, Form]:
    """Two forms whose difference it is."""
    subtracted: Form = {term: -factor for term, factor in form.items() if term and factor < 0}
    return combine(form, subtracted), subtracted


def compute(code: Code, form: Form) -> Number:
    total = code.constant(0)
    for term, factor in form.items():
        number = code.constant(1) if term is None else cast(code, term, I64)
        total = integers.add(code, total, integers.multiply(code, number, code.constant(factor)))
    return total
