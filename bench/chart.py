"""Draws runs as the README's chart: python -m bench.chart BENCH.json... > docs/speed.svg

Each row that the runs hold gets a bar for each tier. Where two runs hold it, the later one counts.
"""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

from bench.report import FORMAT_VERSION
from bench.workloads import FIRST_ROW, LATER_ROW

# Workload, row and label.
ROWS = [
    ("image-jpeg", FIRST_ROW, "ImageNet JPEG, first epoch"),
    ("image-jpeg", LATER_ROW, "ImageNet JPEG, later epochs"),
    ("image-420", FIRST_ROW, "4:2:0 JPEG, first epoch"),
    ("image-420", LATER_ROW, "4:2:0 JPEG, later epochs"),
    ("image-progressive", FIRST_ROW, "progressive JPEG, first epoch"),
    ("image-progressive", LATER_ROW, "progressive JPEG, later epochs"),
    ("image-png", FIRST_ROW, "PNG, first epoch"),
    ("image-png", LATER_ROW, "PNG, later epochs"),
    ("image-webp", FIRST_ROW, "WebP, first epoch"),
    ("image-webp", LATER_ROW, "WebP, later epochs"),
    ("tf-example", "headrace", "small tf.Example records"),
    ("click-log", "headrace", "click log"),
    ("dense-csv", "headrace", "dense CSV"),
    ("ragged", "headrace", "ragged ids"),
]
# Name and colour.
TIERS = {
    "avx512": ("AVX-512", "#2a78b8"),
    "avx2": ("AVX2", "#e8a33d"),
    "neon": ("NEON", "#4a9c6d"),
    "c": ("plain C", "#999"),
}
PEERS = {
    "turbo": "libjpeg-turbo loop",
    "opencv": "OpenCV loop",
    "dali": "DALI",
    "tf": "tf.data",
    "torch": "PyTorch",
}
WIDTH, LEFT, LONGEST, TOP, BAR, GAP = 760, 225, 370, 74, 14, 8
SMALL = 'font-size="11"'


@dataclass(frozen=True)
class Bar:
    ratio: float
    peer: str


def bars_of(runs: Sequence[dict[str, Any]], workload: str, name: str) -> dict[str, Bar]:
    """By tier, against the peer that took the least CPU time."""
    bars = {}
    for result in (result for run in runs for result in run["results"]):
        for row in result["rows"]:
            ratios = [r for r in row["ratios"] if r["role"] == "peer"]
            if ratios and (result["workload"], result["cores"], row["name"]) == (workload, 1, name):
                bars[row["tier"]] = Bar(*min((r["cpu"]["median"], r["to"]) for r in ratios))
    return {tier: bars[tier] for tier in TIERS if tier in bars}


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(words)}</text>'


def box(x: float, y: float, width: float, tier: str) -> str:
    size = f'width="{width:.0f}" height="{BAR - 1}"'
    return f'<rect x="{x:.0f}" y="{y:.0f}" {size} fill="{TIERS[tier][1]}"/>'


def draw(runs: Sequence[dict[str, Any]]) -> str:
    groups = {label: bars for *row, label in ROWS if (bars := bars_of(runs, *row))}
    processors = {run["processor"] for run in runs}
    if not groups or len(processors) > 1:
        sys.exit("the runs must be from one processor, and hold a row with a peer on one core")
    unit = LONGEST / max(1, *(bar.ratio for bars in groups.values() for bar in bars.values()))
    parts = [
        '<rect width="100%" height="100%" fill="white"/>',
        text(12, 22, "Speed on one core, against the fastest peer", 'font-weight="bold"'),
        text(12, 40, f"By CPU time, on {processors.pop()}"),
    ]
    drawn = [tier for tier in TIERS if any(tier in bars for bars in groups.values())]
    for index, tier in enumerate(drawn):
        x = LEFT + 100 * index
        parts += [box(x, 50, BAR, tier), text(x + BAR + 5, 61, TIERS[tier][0])]
    y = TOP
    for label, bars in groups.items():
        parts.append(text(LEFT - 8, y + BAR * len(bars) / 2 + 4, label, 'text-anchor="end"'))
        for tier, bar in bars.items():
            words = f"{bar.ratio:.1f}x {PEERS.get(bar.peer, bar.peer)}"
            after = LEFT + max(1, bar.ratio) * unit + 6
            parts += [box(LEFT, y, bar.ratio * unit, tier), text(after, y + 11, words, SMALL)]
            y += BAR
        y += GAP
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + 22}" '
            'font-family="sans-serif" font-size="13" fill="#222">',
            *parts,
            f'<path d="M{LEFT + unit:.0f} {TOP - 4}V{y}" stroke="#222" stroke-dasharray="3"/>',
            text(LEFT + unit, y + 14, "1x", 'text-anchor="middle"'),
            "</svg>",
        ]
    )


def load(path: str) -> dict[str, Any]:
    run = dict(json.loads(Path(path).read_text()))
    if run["version"] != FORMAT_VERSION:
        sys.exit(f"{path} is of version {run['version']}, not {FORMAT_VERSION}: measure again")
    return run


if __name__ == "__main__":
    print(draw([load(path) for path in sys.argv[1:]]))
