"""Interleaved rounds, and the ratios that they give."""

import sys
from collections.abc import Container, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median

from bench.contenders import Contender, Failure, Reading, Setting, Timer

BASELINE = "baseline"


@dataclass(frozen=True)
class Entry:
    role: str  # "ours", "baseline", "peer" or "reference"
    contender: Contender
    tier: str | None = None
    build: Path | None = None  # another commit's


@dataclass(frozen=True)
class Target:
    """The least ratio that a row should reach on one core."""

    row: str
    tier: str | None  # None for each
    least: float
    to: str  # a peer, a reference, or BASELINE
    counts_waiting: bool = False  # so it is judged by wall time, and not by CPU time


@dataclass
class Spread:
    median: float
    lowest: float
    highest: float


@dataclass
class Ratio:
    to: str
    role: str
    wall: Spread
    cpu: Spread
    target: float | None = None
    is_met: bool | None = None


@dataclass
class Row:
    name: str
    role: str
    tier: str | None = None
    rounds: list[Reading] = field(default_factory=list)
    ratios: list[Ratio] = field(default_factory=list)
    error: str | None = None

    def median(self, key: str) -> float:
        return median(float(reading[key]) for reading in self.rounds)

    def fail(self, failure: Failure) -> None:
        self.error = str(failure)
        print(f"{self.name} failed: {failure}", file=sys.stderr)


def spread(above: Row, below: Row, key: str) -> Spread:
    """Taken round by round, so that a slow spell of the machine hits both sides."""
    values = [a[key] / b[key] for a, b in zip(above.rounds, below.rounds, strict=True)]
    return Spread(median(values), min(values), max(values))


def rivals(row: Row, rows: Sequence[Row], named: Container[str]) -> Iterator[tuple[str, Row]]:
    """Its baseline, the fastest peer by either clock, the named peers, and the references."""
    peers = [other for other in rows if other.role == "peer"]
    fastest = [
        max(peers, key=lambda peer: peer.median("samples_per_s"), default=None),
        min(peers, key=lambda peer: peer.median("cpu_us_per_sample"), default=None),
    ]
    for other in rows:
        if other.role == "baseline":
            if (other.name, other.tier) == (row.name, row.tier):
                yield BASELINE, other
        elif other.role == "peer":
            if other in fastest or other.name in named:
                yield other.name, other
        elif other.role == "reference" and other.tier in (None, row.tier):
            yield other.name, other


def add_ratios(rows: Sequence[Row], targets: Sequence[Target]) -> None:
    finished = [row for row in rows if row.error is None]
    for row in (row for row in finished if row.role == "ours"):
        own = {t.to: t for t in targets if t.row == row.name and t.tier in (None, row.tier)}
        for name, other in rivals(row, finished, own):
            wall, cpu = spread(row, other, "samples_per_s"), spread(other, row, "cpu_us_per_sample")
            ratio = Ratio(name, other.role, wall, cpu)
            if target := own.get(name):
                ratio.target = target.least
                ratio.is_met = (wall if target.counts_waiting else cpu).median >= target.least
            row.ratios.append(ratio)


def compete(
    entries: Sequence[Entry],
    setting: Setting,
    rounds: int,
    seconds: float,
    targets: Sequence[Target] = (),
) -> list[Row]:
    """A contender that fails drops out, and the others go on."""
    rows = [Row(entry.contender.name, entry.role, entry.tier) for entry in entries]
    with ExitStack() as stack:
        running: list[tuple[Row, Timer]] = []
        for row, entry in zip(rows, entries, strict=True):
            own = replace(setting, tier=entry.tier, build=entry.build or setting.build)
            try:
                running.append((row, stack.enter_context(entry.contender.started(own))))
            except Failure as failure:
                row.fail(failure)
        for _ in range(rounds):
            for row, timer in running:
                try:
                    if row.error is None:
                        row.rounds.append(timer(seconds))
                except Failure as failure:
                    row.fail(failure)
            running.reverse()
    add_ratios(rows, targets)
    return rows
