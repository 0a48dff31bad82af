"""Seeded random functions, against the same text run by Python.

Python's integers do not wrap and NumPy's divide by zero in silence, so the reference is given lists for arrays, and
each integer that is assigned is first reduced. VPLAN_SEEDS=FIRST:END runs other seeds.
"""

import os
import random

import numpy as np
import pytest
from support import assert_same, define, outcome

import vplan

SEEDS = range(*map(int, os.environ.get("VPLAN_SEEDS", "0:100").split(":")))


class Writer:
    def __init__(self, seed):
        self.random, self.counters, self.lines, self.loops, self.may_call = random.Random(seed), [], [], 0, False

    def pick(self, *templates):
        """One of the templates, with each field written by the method of its name."""
        first, *rest = self.random.choice(templates).split("{")
        return first + "".join(getattr(self, name)() + text for name, text in (part.split("}") for part in rest))

    def small(self):
        return str(self.random.choice([0, 1, 1, 2, 3, 4, 7, -1, -2, -5]))

    def counter(self):
        return self.random.choice(self.counters or ["0", "1", "-1"])

    def index(self):
        if self.random.random() < 0.04:
            return self.pick("{integer}", "{counter} + {counter}", "{counter} * 2")
        usual = ["{counter}"] * 8 + ["{counter} - 1", "n - 1 - {counter}", "{counter} - {counter}", "-{counter}"]
        return self.pick(
            *usual, "{counter} - m", "q", "q - 1", "{counter} // 2", "({integer}) % n", "min({counter} + 1, n - 1)"
        )

    def atom(self):
        return self.pick("{small}", "{counter}", "{counter}", "n", "m", "p", "q", "k[{index}]", "len(x)")

    def integer(self):
        if self.random.random() < 0.5:
            return self.atom()
        return self.pick(
            *["({integer} + {integer})", "({integer} - {integer})", "({atom} * {atom})", "-{atom}", "~{atom}"],
            *["({integer} // 3)", "({integer} // -2)", "({integer} % 5)", "({integer} % 8)", "({integer} >> 1)"],
            *["({integer} // ({atom} | 1))", "({integer} % ({atom} | 1))", "({integer} & {atom})", "({atom} << 2)"],
            *["({integer} ^ {atom})", "min({integer}, {atom})", "max({atom}, {integer})", "abs({integer})"],
            *["({atom} if {test} else {atom})", "len(x[{atom}:{atom}])", "int({test})"],
        )

    def real(self):
        if self.random.random() < 0.55:
            return self.pick("x[{index}]", "x[{index}]", "y[{index}]", "g[{index}][{index}]", "s", "t", "0.5", "-1.25")
        return self.pick(
            *["({real} + {real})", "({real} - {real})", "({real} * 0.75)", "({real} * {atom} / 64)", "abs({real})"],
            *["min({real}, {real})", "max({real}, 0.0)", "({real} if {test} else {real})", "math.sqrt(abs({real}))"],
            *["({real} / (abs({real}) + 1))", "({integer} / 4)", "({real} / ({atom} + 9))"],
            *["helper(x, y, k, g, n, {counter})"] * self.may_call,
        )

    def test(self):
        simple = ["{atom} < {integer}", "{counter} >= {atom}", "{atom} == {atom}", "{atom} != 0", "{real} > {real}"]
        return self.pick(*simple * 2, "0 <= {integer} < n", "({test} and {test})", "({test} or {test})", "(not {test})")

    def header(self, name):
        ranges = ["n"] * 4 + ["1, n", "1, n", "1, n - 1", "n - 2, 0, -1", "n - 1, -1, -1", "0, n, 2", "m, n - m"]
        ranges += ["{counter}", "{counter}, n", "-2, 3", "-1, 2"]
        return f"for {name} in range({self.pick(*ranges, '3', '{atom} % 9, n', 'n - 1, {small}, -3', 'k[0], k[-1]')}):"

    def block(self, depth, most=3):
        for _ in range(self.random.randint(1, most)):
            self.statement(depth)

    def statement(self, depth):
        def line(text):
            self.lines.append("    " * depth + text)

        roll = self.random.random()
        if roll < (0.7, 0.25, 0.05, 0)[self.loops]:
            name = "ijl"[self.loops]
            if self.random.random() < 0.85:
                line(self.header(name))
            else:
                for text in (f"{name} = -1", f"while {name} < n - 1:", f"    {name} += 1"):
                    line(text)
            self.counters, self.loops = [*self.counters, name], self.loops + 1
            self.block(depth + 1)
            self.counters, self.loops = self.counters[:-1], self.loops - 1
        elif roll < 0.4 and self.loops:
            here, array = self.counters[-1], self.random.choice(["y", "y", "g[0]", "x"])
            line(
                self.pick(f"{array}[{here}] = {array}[{here} {self.pick('- 1', '- 1', '+ 1', '* 0')}] * 0.5 + {{real}}")
            )
        elif roll > 0.8 and depth < 5:
            line(self.pick("if {test}:", "if {test}:", "if {test} and {real} < {real}:"))
            if self.loops and self.random.random() < 0.3:
                line(self.pick("    break", "    continue", "    continue", "    return s + p"))
                return
            self.block(depth + 1, 2)
            if self.random.random() < 0.4:
                line("else:")
                self.block(depth + 1, 2)
        else:
            stores = ["y[{index}] = {real}"] * 3 + ["y[{index}] += {real}", "g[{index}][{index}] = {real}"]
            scalars = [
                "s += {real}",
                "t = {real}",
                "t = max(t, {real})",
                "s, t = t, {real}",
                "q += 1",
                "q = {counter}",
                "q = 0",
            ]
            line(self.pick(*stores, *scalars, "k[{index}] = {integer} % 19 - 9", "p = {integer} % 1000", "x, y = y, x"))

    def function(self, name):
        self.lines += [f"def {name}(x, y, k, g, n, m):", "    s, t, p, q = 0.0, 1.0, 3, 0"]
        self.block(1)
        self.lines.append("    return s + t + p + q")
        self.may_call = True


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_function(tmp_path, seed):
    writer = Writer(seed)
    for name in ["helper", "f"] if seed % 4 == 0 else ["f"]:
        writer.function(name)
    text = "\n".join(writer.lines)
    print(text)
    function, numbers = define(tmp_path, text), np.random.default_rng(seed)
    compiled, stride = vplan.jit(function), numbers.choice([1, 1, -2])
    for n, m in [(1, 0), (10, 2), (19, 0), (12, 1), (11, -1)] + [(37, 3)] * ("helper" not in text):
        x, y = (numbers.uniform(-2, 2, n * abs(stride))[::stride] for _ in range(2))
        arrays = x, y, numbers.integers(-9, 10, n).astype([np.int64, np.int8][seed % 2]), numbers.uniform(-2, 2, (n, n))
        expected, after = outcome(function, [*[each.tolist() for each in arrays], n, m])
        result, _ = outcome(compiled, [*arrays, n, m])
        assert_same(arrays, [np.array(values, own.dtype) for values, own in zip(after, arrays, strict=False)])
        assert_same(result, expected)
