"""Errors, remarks, threads, and the package as it is installed."""

import html
import importlib.metadata
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support import define, floats

import vplan


@pytest.mark.parametrize(
    "statement, culprit, cause",
    [
        ("y = [1, 2]", "[1, 2]", "a list is not supported"),
        ("print(x)", "print(x)", "`print` is not supported"),
        ("y = 1 + np.linalg.norm(x)", "np.linalg.norm(x)", "`np.linalg.norm` is not supported"),
        ("y = x.sum(axis=0)", "x.sum(axis=0)", "unexpected keyword argument 'axis'"),
        ("y = math.sqrt(1, 2)", "math.sqrt(1, 2)", "too many positional arguments"),
        ("y = math.sqrt(x)", "math.sqrt(x)", "expected a number, found a 1-dimensional array of float64"),
        ("y = 'é' and x[0.5]", "x[0.5]", "an index must be an integer or a slice, not a float64"),
        ("y = x[0, 1]", "x[0, 1]", "`x` has 1 axis, but gets 2 indices"),
        ("y = x[x > 0]", "x[x > 0]", "not a 1-dimensional array of bool"),
        ("y = x.shape[1]", "x.shape[1]", "out of range"),
        ("y = x[0] & 1", "x[0] & 1", "expected an integer, found a float64"),
        ("y = 2j", "2j", "complex numbers"),
        ("y = missing", "missing", "`missing` is not defined"),
        ("y = y + 1", "y", "`y` is read before it is assigned"),
        ("y = x if x[0] else 0", "x if x[0] else 0", "array of float64 on one path and an int64 on another"),
        ("y = f(x)", "f(x)", "`f` calls itself"),
        ("y = np.zeros(3, complex)", "np.zeros(3, complex)", "not complex128"),
        ("y = zip(x, x)", "zip(x, x)", "cannot be kept"),
        ("a, b = x.shape", "a, b", "cannot unpack a tuple of 1 into 2"),
        ("del x", "del x", "`del` is not supported"),
    ],
)
def test_what_cannot_be_compiled_is_shown_with_its_cause(tmp_path, statement, culprit, cause):
    function = vplan.jit(define(tmp_path, f"def f(x):\n    {statement}\n"))
    with pytest.raises(vplan.CompileError) as caught:
        function(np.zeros(3))
    first, *_, place, line, carets = str(caught.value).splitlines()
    assert cause in first and place.endswith('.py", line 5, in f') and caught.value.lineno == 5
    assert line[carets.index("^") : len(carets)] == culprit


def test_an_error_in_an_inlined_function_shows_the_call_too(tmp_path):
    function = vplan.jit(define(tmp_path, "def g(x):\n    return x[1]\ndef f(x):\n    return 1 + g(x)"))
    with pytest.raises(vplan.CompileError, match=r"(?s)line 7, in f.*line 5, in g"):
        function(2)
    with pytest.raises(IndexError) as caught:
        function(np.zeros(1))
    assert [(entry.name, entry.lineno + 1) for entry in caught.traceback[-2:]] == [("f", 7), ("g", 5)]


def test_functions_without_usable_source(tmp_path):
    scope = {}
    exec("def typed_in(): return 1", scope)
    for function, cause in [(scope["typed_in"], "source is not kept"), (lambda: 1, "lambda")]:
        with pytest.raises(vplan.CompileError, match=cause):
            vplan.jit(function)()
    for text in ("def f(): yield 1", "def f(*x): pass"):
        with pytest.raises(vplan.CompileError):
            vplan.jit(define(tmp_path, text))


def test_a_file_that_is_edited_before_the_first_call(tmp_path):
    function = vplan.jit(define(tmp_path, "def f(): return 1"))
    path = Path(function.py_func.__code__.co_filename)
    path.write_text(path.read_text().replace("1", "22"))
    assert function() == 1


def test_calls_that_multiply_are_refused(tmp_path):
    levels = [f"def f{level}(x): return f{level + 1}(x) + f{level + 1}(x + 1)" for level in range(40)]
    with pytest.raises(vplan.CompileError, match="more than"):
        vplan.jit(define(tmp_path, "\n".join([*levels, "def f40(x): return x * x"]), "f0"))(1.0)


@vplan.jit
def first(values):
    """The first element."""
    return values[0]


@pytest.mark.parametrize(
    "argument, error, cause",
    [
        ([1, 2], TypeError, "not list"),
        ("text", TypeError, "not str"),
        (np.zeros(2, complex), TypeError, "not complex128"),
        (np.zeros(2, ">f8"), TypeError, "byte order"),
        (np.zeros(2, object), TypeError, "not object"),
        (np.zeros(2, "M8[s]"), ValueError, "dtype"),
        (2**64, OverflowError, "64 bits"),
    ],
)
def test_a_bad_argument_is_named(argument, error, cause):
    with pytest.raises(error, match=f"argument `values` of first.*{cause}"):
        first(argument)


@pytest.mark.parametrize(
    "options", [{"fastmath": {"fats"}}, {"fastmath": "yes"}, {"error_model": "c"}, {"parallel": 1}]
)
def test_a_bad_option_is_named(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        vplan.jit(**options)


def test_it_passes_for_the_function():
    assert (first.__name__, first.__doc__, first.py_func([4])) == ("first", "The first element.", 4)
    assert pickle.loads(pickle.dumps(first)) is first


def test_code_is_kept_for_each_signature():
    scale = 2

    @vplan.jit
    def scaled(x):
        return x[0] * scale

    assert scaled(np.ones(3)) == 2
    scale = 5
    assert (scaled(np.ones(9)), scaled(np.ones(3, np.int32)), scaled(np.ones(9)[::2])) == (2, 5, 5)


def test_a_long_call_lets_other_threads_run():
    @vplan.jit
    def wait(flags, limit):
        flags[0] = 1
        for i in range(limit):
            if flags[1 + (i & 1)]:
                return True
        return False

    def answer():
        while not flags[0]:
            pass
        flags[1:] = 1

    flags = np.zeros(3, np.int64)
    thread = threading.Thread(target=answer)
    thread.start()
    assert wait(flags, 10**10)
    thread.join()


def test_threads_compile_and_call_at_once():
    @vplan.jit
    def doubled(x):
        return x + x

    inputs = [np.arange(50_000, dtype=dtype) for dtype in ("i4", "i8", "f4", "f8")] * 4
    with ThreadPoolExecutor(8) as pool:
        assert all((result == 2 * x).all() for result, x in zip(pool.map(doubled, inputs), inputs, strict=True))


def test_explain_gives_each_loop_its_line_and_runs_nothing(tmp_path):
    text = """
    def f(x, c):
        for i in range(len(x)):  # <script>
            x[i] = math.exp(x[i])
        for i in range(1, len(x)):
            x[i] = math.sqrt(x[i - 1])
        for i in range(len(c)):
            for j in range(len(c)):
                for k in range(len(x)):
                    c[i, j] += x[k]
    """
    x = floats(9)
    explanation = vplan.jit(define(tmp_path, text)).explain(x, np.zeros((9, 9)))
    vector, scalar, nest = explanation.remarks
    assert (x == floats(9)).all()
    assert (vector.line, vector.code, scalar.line, scalar.stages) == (6, None, 8, [])
    assert ".py:6: vectorized: VF=" in str(explanation) and scalar.reason in str(explanation)
    assert any(note.startswith("schedule") and f"lanes on line {nest.line}" in note for note in nest.notes)
    page = explanation._repr_html_()
    assert "<script>" not in page and "&lt;script&gt;" in page and html.escape(vector.plans[0]) in page


def test_it_imports_no_compiler_and_needs_no_numpy(tmp_path):
    script = """
import sys, vplan
assert not {"ast", "typing", "vplan._compiler"} & sys.modules.keys() - before
@vplan.jit
def count(text):
    spaces = 0
    for byte in text:
        spaces += byte == 32
    return spaces
print(count(b"a b c"), "numpy" in sys.modules)
"""
    (tmp_path / "script.py").write_text("import sys\nbefore = set(sys.modules)" + script)
    assert subprocess.check_output([sys.executable, tmp_path / "script.py"], text=True) == "2 False\n"


def test_the_wheel_is_abi3_and_typed():
    wheel = importlib.metadata.distribution("vplan")
    assert "cp311-abi3" in wheel.read_text("WHEEL") and not wheel.requires
    assert {"py.typed", "__init__.pyi"} <= {file.name for file in wheel.files}


def test_the_manual(tmp_path):
    manual = (Path(__file__).parents[3] / "docs/python.md").read_text()
    examples = [block.partition("```")[0] for block in manual.split("```python\n")[1:]]
    assert examples
    (tmp_path / "manual.py").write_text("\n".join(examples))
    subprocess.run([sys.executable, tmp_path / "manual.py"], check=True)
