"""Results as Markdown and as JSON."""

import json
import os
import platform
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from bench.rounds import Row

FORMAT_VERSION = 1


@dataclass
class Result:
    workload: str
    summary: str
    batch: int
    cores: int
    rows: list[Row]


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores"


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def cells(row: Row) -> list[str]:
    if row.error is not None:
        return [row.name, "failed", "", "", ""]
    return [
        row.name,
        figure(row.median("samples_per_s")),
        figure(row.median("cpu_us_per_sample")),
        figure(max(reading["peak_rss_mb"] for reading in row.rounds)),
        "; ".join(
            f"**{r.median:.2f}x** {r.to} ({r.lowest:.2f} to {r.highest:.2f})" for r in row.ratios
        ),
    ]


def markdown(result: Result) -> str:
    table = [["", "samples/s", "CPU µs/sample", "peak MB", "speed ratio"]]
    table += [cells(row) for row in result.rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    table.insert(1, ["-" * (w - 1) + (":" if 0 < i < 4 else "-") for i, w in enumerate(widths)])
    lines = [
        " | ".join(c.rjust(widths[i]) if 0 < i < 4 else c.ljust(widths[i]) for i, c in enumerate(r))
        for r in table
    ]
    cores = f"{result.cores} core{'s' * (result.cores > 1)}"
    heading = f"### {result.workload}, {cores}\n\n{result.summary}; batch {result.batch}.\n\n"
    return heading + "".join(f"| {line} |\n" for line in lines)


def write_json(path: Path, results: Sequence[Result], rounds: int, seconds: float) -> None:
    document = {
        "version": FORMAT_VERSION,
        "machine": machine(),
        "rounds": rounds,
        "seconds": seconds,
        "results": [asdict(result) for result in results],
    }
    path.write_text(json.dumps(document, indent=1) + "\n")
