"""A cache file is served for the same steps and the same code, and for nothing else."""

import functools
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from headrace import Reader, Step

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def cached(tmp_path):
    """`cached(STEP...)` gives the values after those steps, and the number of hits."""
    (tmp_path / "numbers.txt").write_text("0\n1\n2\n3\n")

    def read(*steps):
        chain = [*steps, f'cache(file="{tmp_path}/results")']
        with Reader(tmp_path / "numbers.txt", chain, batch_size=4) as reader:
            values = next(iter(reader))["ids"].numpy().tolist()
            return values, reader.stats().cache_hits

    return read


def defined(text):
    """The function `step` of that source text."""
    names = {"__name__": "user", "functools": functools, "np": np}
    exec(text, names)
    return names["step"]


WAYS_TO_ADD = {
    "code": "def step(v): return v + {n}",
    "nested code": "def step(v): return (lambda: v + {n})()",
    "closure": "step = (lambda n: lambda v: v + n)({n})",
    "default": "def step(v, n={n}): return v + n",
    "keyword default": "def step(v, *, n={n}): return v + n",
    "global": "N = {n}\ndef step(v): return v + N",
    "helper": "def amount(): return {n}\ndef step(v): return v + amount()",
    "globals()": "N = {n}\ndef step(v): return v + globals()['N']",
    "eval": "N = {n}\ndef step(v): return eval('v + N')",
    "recursion": "def step(v, left=1): return step(v, 0) if left else v + {n}",
    "attribute": "def step(v): return v + step.n\nstep.n = {n}",
    "partial": "step = functools.partial(np.add, {n})",
    "array": "A = np.zeros(5000, int)\nA[2500] = {n}\ndef step(v): return v + A[2500]",
    "set": "S = {{{n}, 0}}\ndef step(v): return v + max(S)",
    "bound builtin": "get = {{0: {n}}}.get\ndef step(v): return v + get(0)",
    "decorated": "@functools.cache\ndef amount(): return {n}\ndef step(v): return v + amount()",
    "object": "class A:\n def __call__(s, v): return v + s.n\nstep = A()\nstep.n = {n}",
    "slots": "class A:\n __slots__ = ['n']\n def __call__(s, v): return v + s.n\n"
    "step = A()\nstep.n = {n}",
    "base class": "class A:\n n = property(lambda s: {n})\n"
    "class B(A):\n def add(s, v): return v + s.n\nstep = B().add",
    "dataclass": "import dataclasses\n@dataclasses.dataclass\nclass A:\n n: int\n"
    " def __call__(s, v): return v + s.n\nstep = A({n})",
    "enum": "import enum\nclass E(enum.Enum):\n N = {n}\ndef step(v): return v + E.N.value",
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("way", WAYS_TO_ADD)
def test_other_python_code_is_computed_again_and_the_same_is_served(cached, way):
    first, second = (WAYS_TO_ADD[way].format(n=n) for n in (1, 2))
    assert cached("ints", defined(first))[0] == [1, 2, 3, 4]
    assert cached("ints", defined(second))[0] == [2, 3, 4, 5]
    values, hits = cached("ints", defined("\n\n" + second))
    assert values == [2, 3, 4, 5]
    assert hits >= 4


SCRIPT = """
    import sys
    from headrace import Reader
    folder = sys.argv[1]
    sys.path.insert(0, folder)
    sys.dont_write_bytecode = True
    import settings
    WORDS = {"one", "two", "three", "four", "five"}
    def step(v):
        import late
        sys.stderr.write("computed")
        return v + settings.AMOUNT + late.AMOUNT + len(WORDS) + ("a" in {"b", "c", "d"})
    chain = ["ints", step, f'cache(file="{folder}/results")']
    print(next(iter(Reader(f"{folder}/numbers.txt", chain)))["ids"].numpy().tolist())
"""


def test_another_process_is_served_until_a_module_of_the_users_changes(script, tmp_path):
    (tmp_path / "numbers.txt").write_text("0\n")

    def run(early, late, unrelated=0):
        (tmp_path / "settings.py").write_text(f"AMOUNT = {early}\nOTHER = {unrelated}\n")
        (tmp_path / "late.py").write_text(f"AMOUNT = {late}\n")
        done = script(SCRIPT, tmp_path)
        return "computed" in done.stderr, done.stdout.strip()

    assert run(10, 100) == (True, "[115]")
    assert run(10, 100, unrelated=1) == (False, "[115]")
    assert run(20, 100) == (True, "[125]")
    assert run(20, 200) == (True, "[225]")


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """`edit(n)` writes a package whose `AMOUNT`s are n, to be imported anew."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "own" / "deep").mkdir(parents=True)
    (tmp_path / "own" / "deep" / "__init__.py").touch()

    def forget():
        for name in [name for name in sys.modules if name.partition(".")[0] == "own"]:
            del sys.modules[name]

    def write(top, inner):
        forget()
        (tmp_path / "own" / "__init__.py").write_text(f"AMOUNT = {top}\n")
        (tmp_path / "own" / "inner.py").write_text(f"def add(v): return v + {inner}\n")
        (tmp_path / "own" / "lazy.py").write_text(f"def __getattr__(name): return {inner}\n")

    yield write
    forget()


WAYS_TO_REACH = {
    "getattr": "from own import inner\ndef step(v): return getattr(inner, 'add')(v)",
    "vars": "from own import inner\ndef step(v): return vars(inner)['add'](v)",
    "__dict__": "from own import inner\ndef step(v): return inner.__dict__['add'](v)",
    "argument": "from own import inner\ndef run(m, v): return m.add(v)\n"
    "def step(v): return run(inner, v)",
    "closure": "from own import inner\nstep = (lambda m: lambda v: getattr(m, 'add')(v))(inner)",
    "sub-module": "import own.inner\ndef step(v): return getattr(own.inner, 'add')(v)",
    "module's __getattr__": "from own import lazy\ndef step(v): return v + lazy.anything",
    "inner import": "def step(v):\n import own.inner as m\n return getattr(m, 'add')(v)",
    "inner from": "def step(v):\n from own import inner\n return getattr(inner, 'add')(v)",
    "inner name": "def step(v):\n from own.inner import add\n return add(v)",
    "inner relative": "__package__ = 'own.deep'\n"
    "def step(v):\n from ..inner import add\n return add(v)",
    "top of an inner import": "def step(v):\n import own.deep\n return v + own.AMOUNT",
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("way", WAYS_TO_REACH)
def test_a_module_is_seen_however_it_is_reached(cached, edit, way):
    for amount, is_served in [(1, False), (2, False), (2, True)]:
        edit(*((amount, 0) if way.startswith("top") else (0, amount)))
        values, hits = cached("ints", defined(WAYS_TO_REACH[way]))
        assert values == [amount + n for n in range(4)]
        assert hits >= 4 or not is_served


@pytest.mark.parametrize(
    "module",
    ["importlib.import_module('own')", "__import__('own')", "sys.modules['own']"],
)
def test_a_module_that_is_looked_up_by_text_is_never_served(cached, edit, module):
    text = f"import importlib, sys, own\ndef step(v): return v + {module}.AMOUNT"
    for amount in (1, 2):
        edit(amount, 0)
        with pytest.warns(UserWarning, match="looks a module up.*identity=TEXT"):
            assert cached("ints", defined(text))[0] == [amount + n for n in range(4)]


def test_code_that_cannot_be_told_apart_is_never_served_unless_it_has_an_identity(cached, recwarn):
    lock, calls = threading.Lock(), []

    def add(v):
        with lock:
            calls.append(v)
            return v + 1

    for _ in range(2):
        calls.clear()
        with pytest.warns(UserWarning, match=r"started afresh.*identity=TEXT"):
            cached("ints", add)
        assert calls
    for identity, is_served in [("1", False), ("1", True), ("2", False)]:
        calls.clear()
        assert cached("ints", Step(add, identity=identity))[0] == [1, 2, 3, 4]
        assert (not calls) == is_served
    assert not recwarn.list


def test_a_changed_vocabulary_is_not_served(cached, tmp_path):
    for words, ids in [("0 1 2 3", [0, 1, 2, 3]), ("3 2 1 0", [3, 2, 1, 0])]:
        (tmp_path / "words").write_text(words.replace(" ", "\n"))
        assert cached(f'tokenize("{tmp_path}/words")')[0] == ids


PLUGIN = """#include <headrace/plugin.h>
static const hr_plugin_field fields[] = {{"ids", HR_INT64, 0, {0}, 0}, {0}};
static hr_status parse(hr_plugin_sample *sample) {
    *(int64_t *)sample->output(sample, 0, NULL) = VALUE;
    return HR_OK;
}
static const hr_plugin_parser parser = {.fields = fields, .parse = parse};
HR_PLUGIN(&parser, NULL)
"""


def test_a_rebuilt_plugin_is_not_served_what_its_old_code_gave(cached, tmp_path):
    library = tmp_path / "constant.so"

    def build(value):
        library.unlink(missing_ok=True)
        flags = ["-shared", "-fPIC", f"-DVALUE={value}", f"-I{ROOT}/include"]
        subprocess.run(["cc", *flags, "-xc", "-", "-o", library], input=PLUGIN.encode(), check=True)

    step = f'plugin("{library}")'
    build(1)
    assert cached(step)[0] == [1] * 4
    # This reader keeps the old code loaded, so the next one runs that too.
    with Reader(tmp_path / "numbers.txt", step):
        build(2)
        assert cached(step)[0] == [1] * 4
    assert cached(step)[0] == [2] * 4
