"""What the Python package itself costs: per batch, and to import. Medians of several rounds."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

import headrace
import numpy as np

ROUNDS, BATCHES = 7, 50_000
IMPORT = "import time; t = time.process_time(); import headrace; print(time.process_time() - t)"


def loop_microseconds(reader: headrace.Reader, convert: Callable[..., object] | None) -> float:
    """All threads' CPU time, so the library's own work on these tiny batches is included."""
    start = time.process_time()
    for batch in reader:
        if convert:
            convert(batch["x"])
            convert(batch["y"])
    return (time.process_time() - start) / BATCHES * 1e6


def import_milliseconds() -> float:
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    return float(subprocess.check_output([sys.executable, "-c", IMPORT], env=env)) * 1e3


def main() -> None:
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, np.arange(BATCHES))
        reader = headrace.Reader([file.name] * 2, names=["x", "y"], threads=1)
        measures: dict[str, Callable[[], float]] = {
            "us per batch of two fields": lambda: loop_microseconds(reader, None),
            "us with both as NumPy arrays": lambda: loop_microseconds(reader, np.from_dlpack),
            "ms to import, which must stay under 50": import_milliseconds,
        }
        for words, measure in measures.items():
            print(f"{statistics.median(measure() for _ in range(ROUNDS)):.2f} {words}")


if __name__ == "__main__":
    main()
