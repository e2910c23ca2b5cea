"""A cache file is served for the same steps and the same code, and for nothing else."""

import functools
import subprocess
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
