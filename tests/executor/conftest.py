import tempfile
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def run(headrace):
    """`run(PROGRAM, {name: array}, WORD...)` gives the fetches by name. A program may be bytes."""

    def run_program(program, feeds, *words):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            if isinstance(program, bytes):
                (folder / "program").write_bytes(program)
                program = folder / "program"
            flags = []
            for variable, array in feeds.items():
                np.save(folder / f"{variable}.npy", array)
                if ".lod" not in variable:
                    flags.append(f"--feed={variable}={folder / variable}.npy")
            headrace("run", program, "-o", folder / "out", *flags, *words)
            return {path.stem: np.load(path) for path in (folder / "out").iterdir()}

    return run_program
