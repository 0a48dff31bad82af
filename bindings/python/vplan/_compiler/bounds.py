"""Proves that sums of integers are not negative, so that an index need not count from the end, or be checked."""

from __future__ import annotations

from .values import Facts, Form, Number

# A proof that is not found soon costs more than the check that it would save.
MOST_STEPS = 64


def combine(x: Form, y: Form, factor: int = 1, constant: int = 0) -> Form:
    """x + y * factor + constant."""
    total = dict(x)
    total[None] = total.get(None, 0) + constant
    for term, coefficient in y.items():
        total[term] = total.get(term, 0) + coefficient * factor
    return {term: coefficient for term, coefficient in total.items() if coefficient}


def excess(x: Number, y: Number, constant: int = 0) -> Form:
    """x - y + constant."""
    return combine(x.form, y.form, -1, constant)


def newest(form: Form) -> Number | None:
    latest = None
    for term in form:
        if term is not None and (latest is None or term.id > latest.id):
            latest = term
    return latest


def not_negative(*forms: Form) -> Facts:
    return tuple((term, form) for form in forms if (term := newest(form)))


def least(form: Form) -> int:
    return sum(factor * (1 if term is None else term.low if factor > 0 else term.high) for term, factor in form.items())


def without_newest(form: Form, facts: Facts) -> list[Form]:
    """Forms that lack the newest integer of `form`. If any of them is not negative, neither is it."""
    term = newest(form)
    if term is None:
        return []
    factor = form[term]
    bounds = [fact for owner, fact in term.facts + facts if owner is term and fact[term] * factor > 0]
    return [combine(combine({}, form, abs(fact[term])), fact, -abs(factor)) for fact in bounds]


def proves(form: Form, facts: Facts) -> bool:
    """Eliminates the integers from the newest on, each by a fact that bounds it or else by its range."""
    pending = [form]
    for _ in range(MOST_STEPS):
        if not pending:
            break
        form = pending.pop()
        if least(form) >= 0:
            return True
        if term := newest(form):
            factor = form[term]
            pending.append(combine(form, {term: factor}, -1, factor * (term.low if factor > 0 else term.high)))
            pending += without_newest(form, facts)
    return False
