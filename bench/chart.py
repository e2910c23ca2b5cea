"""Draws a run as the README's chart: python -m bench.chart BENCH.json > docs/speed.svg"""

import json
import sys
from html import escape
from pathlib import Path
from typing import Any

# Workload, row and label.
BARS = [
    ("image-train-5k", "headrace, first epoch", "JPEG training, first epoch"),
    ("image-train-5k", "headrace, later epochs", "JPEG training, later epochs"),
    ("image-eval-5k", "headrace, later epochs", "JPEG evaluation, later epochs"),
    ("rand-augment", "headrace, later epochs", "RandAugment, later epochs"),
    ("tf-example", "headrace", "small tf.Example records"),
    ("click-log", "headrace", "click log"),
    ("dense-csv", "headrace", "dense CSV"),
    ("ragged", "headrace", "ragged ids"),
]
WIDTH, LEFT, LONGEST, TOP, PITCH = 720, 215, 380, 44, 28


def one_core_ratio(run: dict[str, Any], workload: str, name: str) -> tuple[float, str]:
    for result in run["results"]:
        for row in result["rows"]:
            if (result["workload"], result["cores"], row["name"]) == (workload, 1, name):
                return row["ratios"][0]["median"], row["ratios"][0]["to"]
    sys.exit(f"the run has no row '{name}' of {workload} on one core")


def draw(run: dict[str, Any]) -> str:
    bars = [(label, *one_core_ratio(run, workload, name)) for workload, name, label in BARS]
    unit = LONGEST / max(ratio for _, ratio, _ in bars)
    bottom = TOP + PITCH * len(bars)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 26}" '
        'font-family="sans-serif" font-size="13" fill="#222">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="12" y="24" font-weight="bold">Speed on one core, against the fastest peer</text>',
    ]
    for index, (label, ratio, peer) in enumerate(bars):
        y, length = TOP + PITCH * index, ratio * unit
        parts += [
            f'<text x="{LEFT - 8}" y="{y + 15}" text-anchor="end">{escape(label)}</text>',
            f'<rect x="{LEFT}" y="{y}" width="{length:.0f}" height="20" fill="#2a78b8"/>',
            f'<text x="{LEFT + length + 6:.0f}" y="{y + 15}">{ratio:.1f}x {escape(peer)}</text>',
        ]
    parts += [
        f'<path d="M{LEFT + unit:.0f} {TOP - 4}V{bottom}" stroke="#222" stroke-dasharray="3"/>',
        f'<text x="{LEFT + unit:.0f}" y="{bottom + 15}" text-anchor="middle">1x</text>',
        "</svg>",
    ]
    return "\n".join(parts)


if __name__ == "__main__":
    print(draw(json.loads(Path(sys.argv[1]).read_text())))
