"""Results as Markdown and as JSON."""

import json
import os
import platform
import re
from collections.abc import Container, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from bench.rounds import Ratio, Row, Spread

FORMAT_VERSION = 2
RATES_HEAD = ["", "tier", "samples/s", "CPU µs/sample", "peak MB"]
RATIOS_HEAD = ["", "tier", "against", "by wall time", "by CPU time", "target"]


@dataclass
class Result:
    workload: str
    summary: str
    batch: int
    cores: int
    rows: list[Row]


def processor() -> str:
    """A virtual machine often has only a brand for its name, so family and model are added."""
    about = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    if "cpu family" not in about:
        return platform.machine()
    return f"{about['model name']} (family {about['cpu family']}, model {about['model']})"


def machine() -> str:
    return f"{processor()}, {len(os.sched_getaffinity(0))} cores"


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def rate_cells(row: Row) -> list[str]:
    name = f"{row.name}, baseline" if row.role == "baseline" else row.name
    tier = row.tier or ""
    if row.error is not None:
        return [name, tier, "failed", "", ""]
    return [
        name,
        tier,
        figure(row.median("samples_per_s")),
        figure(row.median("cpu_us_per_sample")),
        figure(max(reading["peak_rss_mb"] for reading in row.rounds)),
    ]


def times(spread: Spread) -> str:
    return f"**{spread.median:.2f}x** ({spread.lowest:.2f} to {spread.highest:.2f})"


def verdict(ratio: Ratio) -> str:
    if ratio.target is None:
        return ""
    return f"{ratio.target:g}x {'met' if ratio.is_met else 'MISSED'}"


def table(rows: Sequence[Sequence[str]], numbers: Container[int] = ()) -> str:
    """The first row is the head. The columns in `numbers` are aligned to the right."""
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * (w - 1) + (":" if i in numbers else "-") for i, w in enumerate(widths)]
    lines = [
        " | ".join((c.rjust if i in numbers else c.ljust)(widths[i]) for i, c in enumerate(row))
        for row in [rows[0], rule, *rows[1:]]
    ]
    return "".join(f"| {line} |\n" for line in lines)


def markdown(result: Result) -> str:
    cores = f"{result.cores} core{'s' * (result.cores > 1)}"
    parts = [
        f"### {result.workload}, {cores} of {processor()}\n",
        f"{result.summary}; batch {result.batch}.\n",
        table([RATES_HEAD, *map(rate_cells, result.rows)], numbers=(2, 3, 4)),
    ]
    ratios = [
        [row.name, row.tier or "", ratio.to, times(ratio.wall), times(ratio.cpu), verdict(ratio)]
        for row in result.rows
        for ratio in row.ratios
    ]
    if ratios:
        parts.append(table([RATIOS_HEAD, *ratios]))
    return "\n".join(parts)


def write_json(path: Path, results: Sequence[Result], rounds: int, seconds: float) -> None:
    document = {
        "version": FORMAT_VERSION,
        "machine": machine(),
        "processor": processor(),
        "rounds": rounds,
        "seconds": seconds,
        "results": [asdict(result) for result in results],
    }
    path.write_text(json.dumps(document, indent=1) + "\n")
