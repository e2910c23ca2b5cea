"""The time and the memory that it takes to open a COCO file of the size of train2017's."""

import os
from pathlib import Path

from bench import report
from bench.contenders import Headrace, Setting
from bench.inputs.annotations import large_coco

ROUNDS = 3


def annotations() -> Path:
    return large_coco() / "instances.json"


def measure(reader: str) -> list[str]:
    setting = Setting(annotations, 1, sorted(os.sched_getaffinity(0))[:1])
    with Headrace("decode_jpeg", ["--format", reader, "--shuffle"]).started(setting) as timer:
        readings = [timer(0.01) for _ in range(ROUNDS)]
    seconds = sorted(each["first_batch_s"] for each in readings)[ROUNDS // 2]
    return [reader, f"{seconds:.1f}", f"{max(each['peak_rss_mb'] for each in readings):.0f}"]


if __name__ == "__main__":
    print(f"{annotations().stat().st_size / 1e6:.0f} MB, on one core\n")
    rows = [["", "seconds to the first batch", "peak MB"]]
    rows += [measure(reader) for reader in ("coco", "coco(masks=true)")]
    print(report.table(rows, numbers=(1, 2)))
