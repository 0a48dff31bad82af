#!/usr/bin/env python3
"""Times the package `vplan` against numba. Both must be installed, and vplan built for release.

Each loop's results are compared before it is timed. A time is the least of several rounds in which the two take turns.
"""

import argparse
import gc
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numba
import numpy as np

import vplan
from loops import LOOPS

ROUND_SECONDS = 0.002


def first_call(decorate: Callable[[], Callable[..., Any]], arguments: Sequence[Any]) -> tuple[Any, float, list[Any]]:
    """The compiled function, the time from decorating it to its first result, and all that the call produced."""
    gc.collect()
    start = time.thread_time()
    compiled = decorate()
    result = compiled(*arguments)
    return compiled, time.thread_time() - start, [0 if result is None else result, *arguments]


def race(calls: Sequence[Callable[[], object]], rounds: int) -> list[float]:
    timers = [timeit.Timer(call) for call in calls]
    counts = [max(1, int(ROUND_SECONDS * 3 / timer.timeit(3))) for timer in timers]
    times = [[timer.timeit(count) / count for timer, count in zip(timers, counts, strict=True)] for _ in range(rounds)]
    return [min(own) for own in zip(*times, strict=True)]


def compare(function: Callable[..., Any], make: Callable[[], Any], options: Any, rounds: int) -> tuple[float, float]:  # noqa: ANN401
    ours, our_wait, our_results = first_call(lambda: vplan.jit(**options)(function), make())
    theirs, their_wait, their_results = first_call(lambda: numba.njit(**options)(function), make())
    for own, other in zip(our_results, their_results, strict=True):
        is_single = any(getattr(each, "dtype", None) == np.float32 for each in our_results)
        np.testing.assert_allclose(own, other, rtol=1e-5 if is_single else 1e-9, atol=1e-12, err_msg=function.__name__)
    arguments = make()
    our_time, their_time = race([lambda: ours(*arguments), lambda: theirs(*arguments)], rounds)
    speed, sooner = their_time / our_time, their_wait / our_wait
    print(
        f"{function.__name__:22}{our_time * 1e6:10.1f}{their_time * 1e6:10.1f}{speed:7.2f}"
        f"{our_wait * 1e3:10.1f}{their_wait * 1e3:10.0f}{sooner:7.0f}"
    )
    return speed, sooner


def summarize(what: str, ratios: Sequence[float]) -> None:
    means = f"mean {statistics.mean(ratios):.2f}, geometric mean {statistics.geometric_mean(ratios):.2f}"
    print(f"{what}: {means}, median {statistics.median(ratios):.2f}, worst {min(ratios):.2f}")


def in_new_process(setup: str, statement: str) -> float:
    script = f"import time\n{setup}\nstart = time.thread_time()\n{statement}\nprint(time.thread_time() - start)"
    run = [sys.executable, "-c", script]
    return min(float(subprocess.check_output(run, cwd=Path(__file__).parent)) for _ in range(3))


def starting_up() -> None:
    for module, decorator in (("vplan", "jit"), ("numba", "njit")):
        setup = f"import {module}, loops\nfunction, make, _ = loops.LOOPS[0]\narguments = make()"
        first = in_new_process(setup, f"{module}.{decorator}(function)(*arguments)")
        print(
            f"{module}: import {in_new_process('', f'import {module}') * 1e3:.1f} ms, first result {first * 1e3:.1f} ms"
        )


def add_numbers(x: float, y: float) -> float:
    return x + y


def copy_first(x: Any, y: Any) -> None:  # noqa: ANN401
    for i in range(len(x)):
        y[i] = x[i]


def add_first(a: Any, b: Any, c: Any, d: Any, scale: float) -> Any:  # noqa: ANN401
    return (a[0, 0] + b[0] + c[0] + d[0]) * scale


def call_overhead(rounds: int) -> None:
    cases: list[tuple[str, Callable[..., Any], Sequence[Any]]] = [
        ("two floats", add_numbers, (1.0, 2.0)),
        ("two arrays", copy_first, (np.ones(1), np.ones(1))),
        ("four arrays and a float", add_first, (np.ones((8, 8)), np.ones(1), np.ones(1), np.ones(1), 2.0)),
    ]
    for name, function, arguments in cases:
        calls = [partial(each(function), *arguments) for each in (vplan.jit, numba.njit)]
        for call in calls:
            call()
        ours, theirs = race(calls, rounds * 4)
        print(f"a call with {name}: {ours * 1e9:.0f} ns, numba {theirs * 1e9:.0f} ns")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="time only these loops, or `calls`")
    parser.add_argument("--rounds", type=int, default=25)
    options = parser.parse_args()
    for decorate in (vplan.jit, numba.njit):
        decorate(add_numbers)(1, 2)

    print(
        f"{'':22}{'a call, in µs':>20}{'':7}{'first call, in ms':>20}\n{'':22}"
        + f"{'vplan':>10}{'numba':>10}{'ratio':>7}" * 2
    )
    chosen = [each for each in LOOPS if not options.names or each[0].__name__ in options.names]
    if ratios := [compare(function, make, flags, options.rounds) for function, make, flags in chosen]:
        summarize("speed", [speed for speed, _ in ratios])
        summarize("first result", [sooner for _, sooner in ratios])
    if not options.names or "calls" in options.names:
        call_overhead(options.rounds)
        starting_up()


if __name__ == "__main__":
    main()
