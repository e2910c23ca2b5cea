"""The benchmark's harness. Nothing here depends on how fast anything runs."""

import itertools
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
import pytest
from PIL import Image

from bench import chart, contenders, report
from bench.__main__ import entries
from bench.contenders import Failure, Headrace, Peer, ProcessPerCore, Setting
from bench.inputs import fashion, photos, store, text
from bench.peers import plain_python
from bench.peers.common import MEAN, STD, image_files, rebatch
from bench.rounds import BASELINE, Entry, Target, compete
from bench.workloads import WORKLOADS

CORE = psutil.Process().cpu_affinity()[0]


@dataclass
class Scripted:
    """Reports the given rates, one a round, and notes its turn. None fails."""

    name: str
    rates: list
    turns: list
    busy: float = 1  # the share of the time in which it uses the CPU

    @contextmanager
    def started(self, setting):
        rates = iter(self.rates)

        def timer(seconds):
            self.turns.append(self.name)
            if (rate := next(rates)) is None:
                raise Failure("broken")
            cpu = self.busy * 1e6 / rate
            return {"samples_per_s": rate, "cpu_us_per_sample": cpu, "peak_rss_mb": 7}

        yield timer


def race(*entries, rounds=3):
    turns = []
    scripted = [Entry(role, Scripted(name, rates, turns)) for role, name, rates in entries]
    return compete(scripted, Setting(None, 1, [CORE]), rounds, 1), "".join(turns)


def test_a_ratio_is_the_median_of_the_rounds_against_the_fastest_peer():
    rows, turns = race(
        ("ours", "a", [100, 300, 600]),
        ("peer", "b", [50, 300, 100]),
        ("peer", "c", [999, 10, 10]),
        ("reference", "d", [400, 400, 400]),
    )
    assert turns == "abcd" + "dcba" + "abcd"
    ratios = [(r.to, r.wall.median, r.wall.lowest, r.wall.highest) for r in rows[0].ratios]
    assert ratios == [("b", 2, 1, 6), ("d", 0.75, 0.25, 1.5)]
    assert "**2.00x** (1.00 to 6.00)" in report.markdown(report.Result("w", "", 1, 1, rows))


def steady(role, name, rate, tier=None, busy=1):
    return Entry(role, Scripted(name, [rate], [], busy), tier)


def one_round(*entries, targets=()):
    return compete(entries, Setting(None, 1, [CORE]), 1, 1, targets)


def test_each_of_ours_is_compared_with_its_own_baseline_on_its_own_tier():
    rows = one_round(
        steady("ours", "a", 6, "avx512"),
        steady("baseline", "a", 3, "avx512"),
        steady("ours", "a", 3, "avx2"),
        steady("baseline", "a", 1, "avx2"),
        steady("ours", "b", 5, "avx2"),
        steady("baseline", "b", 1, "avx2"),
        steady("reference", "c", 1, "avx512"),
    )
    ratios = [[ratio.wall.median for ratio in row.ratios] for row in rows]
    assert ratios == [[2, 6], [], [3], [], [5], [], []]


def test_each_tier_has_its_references():
    workload = next(workload for workload in WORKLOADS if workload.name == "s3")
    listed = [(e.role, e.tier) for e in entries(workload, set(), 1, ["avx2", "c"], None)]
    assert listed == [("ours", "avx2"), ("ours", "c"), ("reference", "avx2"), ("reference", "c")]


def test_a_target_is_judged_by_cpu_time_against_the_peer_that_it_names():
    rows = one_round(
        steady("ours", "a", 400, "avx2", busy=0.5),
        steady("ours", "a", 400, "avx512"),
        steady("baseline", "a", 400, "avx2"),
        steady("peer", "fast", 200),
        steady("peer", "slow", 100),
        targets=[
            Target("a", "avx2", 9, "slow"),
            Target("a", "avx2", 1.5, BASELINE),
            Target("a", None, 3, "fast", counts_waiting=True),
        ],
    )
    verdicts = [[(r.to, r.cpu.median, report.verdict(r)) for r in row.ratios] for row in rows[:2]]
    assert verdicts == [
        [(BASELINE, 2, "1.5x met"), ("fast", 4, "3x MISSED"), ("slow", 8, "9x MISSED")],
        [("fast", 2, "3x MISSED")],
    ]


def test_the_chart_gives_each_tier_against_the_peer_with_the_least_cpu_time(tmp_path):
    rows = one_round(
        steady("ours", "headrace", 1200, "avx2"),
        steady("ours", "headrace", 2000, "avx512"),
        steady("peer", "busy", 200),
        steady("peer", "thrifty", 100, busy=0.25),
    )
    report.write_json(tmp_path / "run.json", [report.Result("ragged", "", 1, 1, rows)], 1, 1)
    drawn = chart.draw([chart.load(tmp_path / "run.json")])
    assert drawn.index("AVX-512") < drawn.index("AVX2") < drawn.index("5.0x thrifty")
    assert drawn.index("5.0x thrifty") < drawn.index("3.0x thrifty")
    assert report.processor() in drawn


def test_an_entry_runs_its_own_build_on_its_own_tier(tmp_path):
    (tmp_path / "headrace").write_text('#!/bin/sh\necho "{\\"cpu\\": \\"$HEADRACE_CPU\\"}"\n')
    (tmp_path / "headrace").chmod(0o755)
    entry = Entry("baseline", Headrace(""), "c", tmp_path)
    (row,) = compete([entry], Setting(lambda: tmp_path, 1, [CORE]), 1, 1)
    assert row.rounds == [{"cpu": "c"}]


@pytest.fixture
def smooth_photos(tmp_path, monkeypatch):
    """They are smooth, so that any bilinear resize gives nearly the same pixels."""
    folder = tmp_path / "photos" / "class"
    folder.mkdir(parents=True)
    rng = np.random.default_rng(0)
    for name, size in [("L", (400, 300)), ("RGB", (300, 500)), ("CMYK", (640, 480))]:
        coarse = Image.fromarray(rng.integers(0, 256, (6, 6, 3), np.uint8))
        image = coarse.resize(size, Image.Resampling.BICUBIC).convert(name)
        image.save(folder / f"{name}.jpg", quality=95)
    monkeypatch.setenv("HEADRACE_BENCH_PHOTOS", str(folder.parent))
    monkeypatch.setattr(store, "INPUTS", tmp_path)
    return folder.parent


def test_the_c_loop_does_the_work_that_pillow_does(smooth_photos):
    command = [store.BUILD / "bench/turbo_loop", smooth_photos, "eval", "3", "--dump"]
    output = subprocess.run(command, check=True, capture_output=True).stdout
    batch = np.frombuffer(output, np.float32).reshape(3, 3, 224, 224)
    for got, path in zip(batch, image_files(smooth_photos), strict=True):
        image = Image.open(path).convert("RGB")
        side = min(image.size) * 224 / 256
        x, y = (image.width - side) / 2, (image.height - side) / 2
        want = image.resize((224, 224), Image.Resampling.BILINEAR, (x, y, x + side, y + side))
        assert np.abs(got.transpose(1, 2, 0) * STD + MEAN - np.asarray(want)).mean() < 2


@pytest.mark.parametrize("made", [photos.as_progressive, photos.as_png, photos.as_webp])
def test_copies_differ_in_their_bytes_and_not_in_their_pixels(smooth_photos, made):
    files = image_files(made())
    assert len({Path(path).read_bytes() for path in files}) == len(files) > 3
    assert Image.open(files[0]).tobytes() == Image.open(files[3]).tobytes()


def test_a_failed_peer_is_shown_and_not_compared():
    rows, _ = race(("ours", "a", [4] * 3), ("peer", "b", [9, None]), ("peer", "c", [2] * 3))
    assert rows[1].error == "broken"
    assert [ratio.to for ratio in rows[0].ratios] == ["c"]
    assert "failed" in report.markdown(report.Result("w", "", 1, 1, rows))


def test_processes_add_up():
    with ProcessPerCore(Scripted("a", [250], []), "").started(Setting(None, 1, [0, 1])) as timer:
        assert timer(1) == {"samples_per_s": 500, "cpu_us_per_sample": 4000, "peak_rss_mb": 14}


def test_a_peer_is_pinned_and_ended(tmp_path, monkeypatch):
    monkeypatch.setattr(contenders, "PEERS_PYTHON", sys.executable)
    data = tmp_path / "dense.csv"
    data.write_text(",".join(["1"] * 100) + "\n")
    others = set(psutil.Process().children())
    with Peer("", "plain_python.dense").started(Setting(lambda: data, 2, [CORE])) as timer:
        (process,) = set(psutil.Process().children()) - others
        assert process.cpu_affinity() == [CORE]
        assert timer(0.01)["samples_per_s"] > 0
        data.unlink()
        with pytest.raises(Failure, match="FileNotFoundError"):
            timer(0.01)
    assert not process.is_running()


def test_rebatch_loses_no_row():
    blocks = np.split(np.arange(40), [1, 2, 2, 11, 13, 30])
    batches = [batch[0].tolist() for batch in rebatch(([block] for block in blocks), 4)]
    assert batches == np.arange(40).reshape(-1, 4).tolist()


def test_a_failed_input_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "INPUTS", tmp_path)

    @store.generated("half")
    def half(path):
        path.write_text("half")
        raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        half()
    assert list(tmp_path.iterdir()) == []


def test_crc32c_has_the_standard_check_value():
    crc = 0xE3069283
    assert fashion.masked_crc32c([b"123456789"]) == [((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32]


@pytest.mark.parametrize(
    ("module", "library"),
    [("arrow", "pyarrow"), ("polars_scan", "polars")],
)
def test_table_peers_give_the_same_values(tmp_path, module, library):
    pytest.importorskip(library)
    peer = pytest.importorskip(f"bench.peers.{module}")
    data = tmp_path / "dense.csv"
    rows = itertools.islice(text.dense_rows(np.random.default_rng(0)), 64)
    data.write_text("".join(",".join(row) + "\n" for row in rows))
    (got,), (want,) = (next(p.dense(data, 1, 48)) for p in (peer, plain_python))
    np.testing.assert_allclose(got, want, rtol=1e-6)
