"""An editor and mypy know the options."""

import subprocess
import sys
import typing
from pathlib import Path

import headrace
import pytest

from scripts import option_types

ROOT = Path(__file__).parents[2]
HEAD = """\
from pathlib import Path
from headrace import Context, Field, Reader, ReaderOptions, low_level_reader
from headrace.executor import Program
from headrace.torch import Loader
shared: ReaderOptions = {"batch_size": 8, "shuffle": True}
"""
GOOD = [
    'Reader("a", "ints", batch_size=8, last_batch="drop", limit=None, timeout=2, epochs="forever")',
    'Reader("a", memory_limit="1G", trace=Path("t"), indices=[3, 1], context=Context(2))',
    'Reader(["a", "b"], weights=[1, 0.5], source_chains=["ints", ["ints", abs]], pad_values=[0])',
    'Reader(lambda: [1], schema={"data": Field("int32")}, sampler=range(3), on_skip=print)',
    'Loader("a", fields=["x"], ragged="list", sampler=[1], device="cuda:0", columns=["x"])',
    'Loader("a", model_inputs={"x": "image", "y": {"boxes": "boxes"}}, **shared)',
    'Program().conv2d("x", 8, 3, act="relu", stride=2)',
]
BAD = {
    'Reader("a", bach_size=8)': 'did you mean "batch_size"',
    'low_level_reader("a", shufle=True)': 'did you mean "shuffle"',
    'Loader("a", num_workers=4)': 'Unexpected keyword argument "num_workers"',
    'Reader("a", batch_size="8")': 'Argument "batch_size"',
    'Loader("a", batch_size=8.0)': 'Argument "batch_size"',
    'Loader("a", shuffle="yes")': 'Argument "shuffle"',
    'Loader("a", last_batch="dropped")': 'Argument "last_batch"',
    'Reader("a", epochs="always")': 'Argument "epochs"',
    'Program().fc("x", 8, activation="relu")': 'Unexpected keyword argument "activation"',
}


def test_the_types_are_current():
    written = (ROOT / "python/headrace/_option_types.py").read_text("utf-8")
    current = written == option_types.module(Path(headrace.__file__).with_name("headrace"))
    assert current, "python/headrace/_option_types.py is stale: run ./dev reference"


def test_tools_that_read_signatures_can_resolve_them():
    assert typing.get_type_hints(headrace.Reader.__init__)
    assert "batch_size" in typing.get_type_hints(headrace.ReaderOptions)


def test_mypy_takes_a_good_program_and_finds_each_mistake(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "good.py").write_text(HEAD + "\n".join(GOOD))
    (tmp_path / "bad.py").write_text(HEAD + "\n".join(BAD))
    (tmp_path / "mypy.ini").write_text(f"[mypy]\nmypy_path = {ROOT / 'python'}\n")
    # Checking PyTorch itself would take a minute.
    quick = ["--no-site-packages", "--ignore-missing-imports", "--follow-imports=silent"]
    command = [sys.executable, "-m", "mypy", "--python-version=3.11", *quick, "good.py", "bad.py"]
    lines = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout.split("\n")
    assert not [line for line in lines if line.startswith("good.py")]
    for number, (call, part) in enumerate(BAD.items(), HEAD.count("\n") + 1):
        assert part in "".join(x for x in lines if x.startswith(f"bad.py:{number}: error")), call
