"""What would hold a reader back on many cores, measured on two: `serial`, `stall` or `memory`."""

import itertools
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bench.inputs import corpora, photos, text
from bench.inputs.store import BUILD, generated
from bench.report import table

ROUNDS = 3
SHUFFLED = ["--shuffle", "--batch-size=128"]
RAGGED = ["--parser-chain=ints", *SHUFFLED]
PACKED = [*RAGGED, "--pack-length=2048"]
MIXUP = (
    "decode_image | random_resized_crop(224) | normalize(imagenet)"
    " | one_hot(1000, in=label) | mixup"
)

MOST_SERIAL_SHARE = 0.03
LEAST_KEPT_RATE = 0.9
LIMIT_MIB = 64
SLACK_MB = 100

# With so many, a thread that shares their core is off it for three time slices, some 10 ms.
BUSY_LOOPS = 3
STALL_ROUNDS = 7
STALL_SECONDS = 1.0
# `headrace bench` warms up for a fifth of its time, and has its threads by then.
WARM_UP_SECONDS = STALL_SECONDS / 5


def start(source: Path, *flags: str) -> subprocess.Popen[bytes]:
    command = [str(BUILD / "headrace"), "bench", "--json", str(source), *flags]
    return subprocess.Popen(command, stdout=subprocess.PIPE)


def result_of(process: subprocess.Popen[bytes]) -> Any:
    printed, _ = process.communicate()
    if process.returncode:
        sys.exit("headrace bench failed")
    return json.loads(printed)


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def serial() -> list[list[str]]:
    """On two threads it also costs the passing of data between cores."""
    tokens = text.tokens()
    source = corpora.kernel_source()
    chain = f'json(text) | tokenize("{corpora.gpt2()}") | select(ids)'
    tokenized = [f"--parser-chain={chain}", "--shuffle", "--pack-length=2048", "--batch-size=64"]
    virtual = [*tokenized, "--virtual-ranks=64", "--epochs=forever"]
    cases = {
        "ragged": (tokens, RAGGED),
        "ragged, batches of 4096": (tokens, [*RAGGED, "--batch-size=4096"]),
        "padded": (tokens, ["--parser-chain=ints | pad_sequence", *SHUFFLED]),
        "bucketed": (tokens, [*RAGGED, "--bucket-by=ids"]),
        "packed": (tokens, PACKED),
        "packed, cut": (tokens, [*PACKED, "--pack=cut"]),
        "packed, whole": (tokens, [*PACKED, "--pack=whole"]),
        "packed, whole, batches of 8": (tokens, [*PACKED, "--pack=whole", "--batch-size=8"]),
        "tokenized, cut": (source, [*tokenized, "--pack=cut"]),
        "tokenized, whole": (source, [*tokenized, "--pack=whole"]),
        "tokenized, cut, 64 virtual ranks": (source, [*virtual, "--pack=cut"]),
        "tokenized, whole, 64 virtual ranks": (source, [*virtual, "--pack=whole"]),
        "mixup": (photos.samples(), [f"--parser-chain={MIXUP}", *SHUFFLED]),
    }
    target = f"under {MOST_SERIAL_SHARE:.0%}"
    rows = [["batches", "threads", "serial share", "threads allowed", target]]
    for (name, (source, flags)), threads in itertools.product(cases.items(), (1, 2)):
        timed = [*flags, f"--threads={threads}", "--seconds=0.5"]
        runs = [result_of(start(source, *timed)) for _ in range(ROUNDS)]
        share = statistics.median(run["serial_share"] for run in runs)
        allowed = statistics.median(run["threads_allowed"] for run in runs)
        met = share < MOST_SERIAL_SHARE
        busy = not met and any(run["waited_for_cores"] for run in runs)
        outcome = "UNKNOWN: the cores were busy" if busy else verdict(met)
        rows.append([name, str(threads), f"{share:.2%}", str(allowed), outcome])
    return rows


@contextmanager
def crowded(core: int) -> Iterator[None]:
    loops = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(BUSY_LOOPS)]
    try:
        for loop in loops:
            os.sched_setaffinity(loop.pid, {core})
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def cpu_times(process: int) -> dict[int, int]:
    """Nanoseconds on a core, by thread."""
    threads = Path(f"/proc/{process}/task").iterdir()
    return {int(each.name): int((each / "schedstat").read_text().split()[0]) for each in threads}


def consumers_rate(threads: int, own_core: int, other_core: int) -> float:
    """The consumer takes one of the seats, and gets the samples of its share of the CPU time."""
    process = start(text.tokens(), *RAGGED, f"--threads={threads}", f"--seconds={STALL_SECONDS}")
    time.sleep(WARM_UP_SECONDS / 2)
    for thread in cpu_times(process.pid):
        is_other = threads > 1 and thread != process.pid
        os.sched_setaffinity(thread, {other_core if is_other else own_core})
    time.sleep(WARM_UP_SECONDS / 2)
    before = cpu_times(process.pid)
    time.sleep(0.9 * STALL_SECONDS)
    used = {thread: now - before.get(thread, 0) for thread, now in cpu_times(process.pid).items()}
    share = used[process.pid] / sum(used.values()) if threads > 1 else 1
    return float(result_of(process)["samples_per_s"]) * share


def stall() -> list[list[str]]:
    """A thread's own rate is what it does while the other has a core to itself.

    It is faster still on a reader of one thread, where no data passes between cores.
    """
    text.tokens()
    if len(os.sched_getaffinity(0)) < 2:
        sys.exit("this needs two cores")
    own_core, other_core, *_ = sorted(os.sched_getaffinity(0))
    rounds = []
    for _ in range(STALL_ROUNDS):
        alone, calm = (consumers_rate(threads, own_core, other_core) for threads in (1, 2))
        with crowded(other_core):
            rounds.append((consumers_rate(2, own_core, other_core), calm, alone))
    stalled, calm, alone = (statistics.median(rates) for rates in zip(*rounds, strict=True))
    kept = statistics.median(each[0] / each[1] for each in rounds)
    target = f"{LEAST_KEPT_RATE:.0%} or more"
    return [
        ["one thread's samples/s", "alone", "of two", "the other stalls", "kept", target],
        [
            "ragged",
            *(f"{rate:,.0f}" for rate in (alone, calm, stalled)),
            f"{kept:.0%}",
            verdict(kept >= LEAST_KEPT_RATE),
        ],
    ]


@generated("few-huge-lines.txt")
def few_huge_lines(path: Path) -> None:
    """Four lines of 4.5 MB among 200,000 of 45 bytes."""
    counts = (500_000 if line % 50_000 == 777 else 5 for line in range(200_000))
    path.write_text("".join("12345678 " * count + "\n" for count in counts))


@generated("few-huge-objects.jsonl")
def few_huge_objects(path: Path) -> None:
    """The same numbers, as a list in each object."""
    lines = few_huge_lines().read_text().splitlines()
    path.write_text("".join(f'{{"a":[{",".join(line.split())}]}}\n' for line in lines))


def memory() -> list[list[str]]:
    """The peak is that of the whole process."""
    most = LIMIT_MIB * 2**20 / 1e6 + SLACK_MB
    common = ["--threads=64", f"--memory-limit={LIMIT_MIB}M", "--epochs=40"]
    ints = [str(few_huge_lines()), "--parser-chain=ints"]
    cases = {
        "shuffled": [*ints, "--batch-size=64", "--shuffle"],
        "in order": [*ints, "--batch-size=64"],
        "batches of 4096": [*ints, "--batch-size=4096", "--shuffle"],
        "bucketed": [*ints, "--batch-size=64", "--shuffle", "--bucket-by=ids"],
        "packed": [*ints, "--batch-size=8", "--shuffle", "--pack-length=2048"],
        "whole": [*ints, "--batch-size=8", "--shuffle", "--pack-length=2048", "--pack=whole"],
        "JSON": [str(few_huge_objects()), "--parser-chain=json", "--batch-size=64", "--shuffle"],
    }
    # glibc has eight heaps for each core, so on 64 cores every thread gets its own.
    os.environ["MALLOC_ARENA_MAX"] = "512"
    rows = [[f"64 threads, {LIMIT_MIB} MiB", "peak, MB", f"{most:.0f} MB at most"]]
    for name, (source, *flags) in cases.items():
        peak = result_of(start(Path(source), *common, *flags))["peak_rss_mb"]
        rows.append([name, f"{peak:.0f}", verdict(peak <= most)])
    return rows


def main() -> int:
    measurements: dict[str, Callable[[], list[list[str]]]] = {
        "serial": serial,
        "stall": stall,
        "memory": memory,
    }
    rows = measurements[sys.argv[1]]()
    print(table(rows, numbers=range(1, len(rows[0]) - 1)), end="")
    return int(any(row[-1] != "met" for row in rows[1:]))


if __name__ == "__main__":
    sys.exit(main())
