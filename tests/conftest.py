"""Fixtures for tests that drive the `headrace` program or a new Python, or need real data."""

import json
import os
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parent.parent


class Program:
    """Runs `headrace WORD...`. Keywords become flags: `batch_size=4`, `shuffle=True`."""

    def __init__(self, path):
        self.path = path

    def command(self, *words, **flags):
        line = [self.path, *words]
        for name, value in flags.items():
            flag = "--" + name.replace("_", "-")
            if value is True:
                line.append(flag)
            elif value is not None and value is not False:
                line.append(f"{flag}={value}")
        return [str(word) for word in line]

    def __call__(self, *words, status=0, env=None, cwd=None, **flags):
        """The finished process, which must exit with `status` unless that is None."""
        done = subprocess.run(
            self.command(*words, **flags),
            capture_output=True,
            encoding="utf-8",
            env={**os.environ, **(env or {})},
            cwd=cwd,
            timeout=120,
            check=False,
        )
        assert status is None or done.returncode == status, done.stderr
        return done

    def json(self, *words, **flags):
        return json.loads(self(*words, json=True, **flags).stdout)


class Arrays(dict):
    """A dump's arrays by file name without `.npy`, such as "ids" and "ids.lod0"."""

    def rows(self, field):
        """A ragged field as a list of arrays, in nested lists where it has several levels."""
        items = self[field]
        levels = sorted(name for name in self if name.startswith(field + ".lod"))
        for level in reversed(levels):
            offsets = self[level]
            items = [items[offsets[i] : offsets[i + 1]] for i in range(len(offsets) - 1)]
        return items

    def records(self, field="data"):
        """A field of bytes as a list of `bytes`."""
        return [row.tobytes() for row in self.rows(field)]


@pytest.fixture(scope="session")
def headrace():
    path = Path(os.environ.get("HEADRACE_BIN", ROOT / "build" / "headrace")).resolve()
    assert path.is_file(), f"{path} is not built"
    return Program(path)


@pytest.fixture(scope="session")
def dump(headrace):
    """`dump(SOURCE..., parser_chain="...", env={...})` gives one epoch as `Arrays`."""

    def run(*sources, **flags):
        with tempfile.TemporaryDirectory() as folder:
            headrace("dump", *sources, "-o", folder, **flags)
            return Arrays((path.stem, np.load(path)) for path in Path(folder).glob("*.npy"))

    return run


@pytest.fixture(scope="session")
def real_data():
    """`real_data("imagenet/images")` gives that path under HEADRACE_TEST_DATA, or skips."""
    root = Path(os.environ.get("HEADRACE_TEST_DATA", ROOT.parent / "shared" / "data")).resolve()

    def find(relative=""):
        if not (root / relative).exists():
            pytest.skip("needs HEADRACE_TEST_DATA")
        return root / relative

    return find


@pytest.fixture(scope="session")
def package_env():
    """The environment in which a new Python finds the package that was built, and `tests`."""
    return {**os.environ, "PYTHONPATH": f"{ROOT}/build/python:{ROOT}"}


@pytest.fixture(scope="session")
def script(package_env):
    """`script(code, ARGUMENT...)` runs a new Python, which must end in time with `status`."""

    def run(code, *arguments, status=0, timeout=60):
        command = [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)]
        done = subprocess.run(
            command, capture_output=True, text=True, env=package_env, timeout=timeout
        )
        assert done.returncode == status, done.stderr
        return done

    return run
