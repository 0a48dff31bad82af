"""Runs a function both compiled and as Python runs it, and compares all that it does."""

import copy
import functools
import importlib.util
import inspect
import textwrap

import numpy as np

import vplan


def outcome(function, arguments):
    """What a call returns or raises, and its arguments after it."""
    try:
        with np.errstate(all="ignore"):
            return function(*arguments), arguments
    except (ArithmeticError, IndexError, ValueError, AssertionError, UnboundLocalError) as error:
        return type(error), arguments


def assert_same(ours, theirs, tolerance=0.0):
    if isinstance(theirs, tuple | list):
        assert isinstance(ours, tuple | list) and len(ours) == len(theirs)
        for one, other in zip(ours, theirs, strict=True):
            assert_same(one, other, tolerance)
    elif isinstance(theirs, np.ndarray):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        assert_close(ours, theirs, tolerance)
    elif isinstance(theirs, int | float | np.generic):
        assert isinstance(ours, int | float | np.generic)
        assert_close(ours, theirs, tolerance)
    else:
        assert ours == theirs


def assert_close(ours, theirs, tolerance):
    if tolerance:
        np.testing.assert_allclose(ours, theirs, rtol=tolerance)
    else:
        np.testing.assert_array_equal(ours, theirs)


def check(function, *arguments, tolerance=0.0, **options):
    """`arguments` may be one function that makes them, where a copy would lose their strides or overlap."""
    make = arguments[0] if arguments and inspect.isfunction(arguments[0]) else lambda: copy.deepcopy(arguments)
    compiled = compile_once(function, **options)
    assert_same(outcome(compiled, make()), outcome(function, make()), tolerance)
    return compiled


@functools.cache
def compile_once(function, **options):
    return vplan.jit(function, **options)


def define(folder, text, name="f"):
    """The function `name` of a new module."""
    path = folder / f"module{len(list(folder.iterdir()))}.py"
    path.write_text("import math\nimport numpy as np\nimport vplan\n" + textwrap.dedent(text))
    specification = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return getattr(module, name)


def floats(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(-4, 4, shape)


def integers(*shape, seed=0, dtype=np.int64):
    return np.random.default_rng([seed, *shape]).integers(-20, 20, shape).astype(dtype)
