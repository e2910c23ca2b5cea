"""Runs one loader, and times a window of it for each number of seconds read from stdin.

usage: python -m bench.peers MODULE.FUNCTION DATA THREADS OPTIONS_AS_JSON
"""

import importlib
import json
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from bench.peers.common import Batch

WARM_UP_S = 0.5
SETTLE_S = 0.15


def cpu_seconds() -> float:
    workers = (child.cpu_times() for child in psutil.Process().children(recursive=True))
    return time.process_time() + float(sum(times.user + times.system for times in workers))


def peak_megabytes() -> float:
    """This process's peak, plus what its workers now hold and do not share with it."""
    status = Path("/proc/self/status").read_text()
    peak = 1024 * int(status.partition("VmHWM:")[2].split()[0])
    workers = psutil.Process().children(recursive=True)
    return float(peak + sum(worker.memory_full_info().uss for worker in workers)) / 1e6


def drain(batches: Iterator[Batch], seconds: float, group: int) -> int:
    """Counts samples for at least `seconds`, in whole groups: workers deliver in bursts."""
    samples = 0
    deadline = time.perf_counter() + seconds
    while time.perf_counter() < deadline:
        samples += sum(len(next(batches)[0]) for _ in range(group))
    return samples


def window(batches: Iterator[Batch], seconds: float, group: int) -> dict[str, float]:
    # Batches made ahead during the pause arrive at once, and must not count.
    drain(batches, SETTLE_S, group)
    cpu, start = cpu_seconds(), time.perf_counter()
    samples = drain(batches, seconds, group)
    wall = time.perf_counter() - start
    return {
        "samples_per_s": samples / wall,
        "cpu_us_per_sample": (cpu_seconds() - cpu) / samples * 1e6,
        "peak_rss_mb": peak_megabytes(),
    }


def main(loader: str, data: str, threads: int, options: str) -> None:
    # Libraries that chatter on stdout must not mix with the answers.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    name, function = loader.split(".")
    module = importlib.import_module(f"bench.peers.{name}")
    batches = iter(getattr(module, function)(Path(data), threads, **json.loads(options)))
    next(batches)
    drain(batches, WARM_UP_S, 1)
    print(json.dumps({"version": module.VERSION}), file=answers, flush=True)
    for seconds in sys.stdin:
        print(json.dumps(window(batches, float(seconds), threads)), file=answers, flush=True)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]), sys.argv[4])
