"""Interleaved rounds, and the ratios that they give."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from statistics import median

from bench.contenders import Contender, Failure, Reading, Setting, Timer, baseline_name


@dataclass
class Ratio:
    to: str
    median: float
    lowest: float
    highest: float


@dataclass
class Row:
    name: str
    role: str  # "ours", "baseline", "peer" or "reference"
    rounds: list[Reading] = field(default_factory=list)
    ratios: list[Ratio] = field(default_factory=list)
    error: str | None = None

    def median(self, key: str) -> float:
        return median(float(reading[key]) for reading in self.rounds)

    def fail(self, failure: Failure) -> None:
        self.error = str(failure)
        print(f"{self.name} failed: {failure}", file=sys.stderr)


def ratio(row: Row, other: Row) -> Ratio:
    """Taken round by round, so that a slow spell of the machine hits both sides."""
    pairs = zip(row.rounds, other.rounds, strict=True)
    values = [a["samples_per_s"] / b["samples_per_s"] for a, b in pairs]
    return Ratio(other.name, median(values), min(values), max(values))


def add_ratios(rows: Sequence[Row]) -> None:
    finished = [row for row in rows if row.error is None]
    peers = sorted(
        (r for r in finished if r.role == "peer"), key=lambda r: r.median("samples_per_s")
    )
    others = peers[-1:] + [row for row in finished if row.role == "reference"]
    for row in finished:
        if row.role == "ours":
            baselines = [other for other in finished if other.name == baseline_name(row.name)]
            row.ratios = [ratio(row, other) for other in [*baselines, *others]]


def compete(
    entries: Sequence[tuple[str, Contender]], setting: Setting, rounds: int, seconds: float
) -> list[Row]:
    """Takes (role, contender) pairs. One that fails drops out, and the others go on."""
    rows = [Row(contender.name, role) for role, contender in entries]
    with ExitStack() as stack:
        running: list[tuple[Row, Timer]] = []
        for row, (_, contender) in zip(rows, entries, strict=True):
            try:
                running.append((row, stack.enter_context(contender.started(setting))))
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
    add_ratios(rows)
    return rows
