"""The benchmark's harness. Nothing here depends on how fast anything runs."""

import itertools
import sys
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import psutil
import pytest

from bench import contenders, report
from bench.contenders import Baseline, Failure, Headrace, Peer, ProcessPerCore, Setting
from bench.inputs import fashion, store, text
from bench.peers import plain_python
from bench.peers.common import rebatch
from bench.rounds import compete

CORE = psutil.Process().cpu_affinity()[0]


@dataclass
class Scripted:
    """Reports the given rates, one a round, and notes its turn. None fails."""

    name: str
    rates: list
    turns: list

    @contextmanager
    def started(self, setting):
        rates = iter(self.rates)

        def timer(seconds):
            self.turns.append(self.name)
            if (rate := next(rates)) is None:
                raise Failure("broken")
            return {"samples_per_s": rate, "cpu_us_per_sample": 1e6 / rate, "peak_rss_mb": 7}

        yield timer


def race(*entries, rounds=3):
    turns = []
    scripted = [(role, Scripted(name, rates, turns)) for role, name, rates in entries]
    return compete(scripted, Setting(None, 1, [CORE]), rounds, 1), "".join(turns)


def test_a_ratio_is_the_median_of_the_rounds_against_the_fastest_peer():
    rows, turns = race(
        ("ours", "a", [100, 300, 600]),
        ("peer", "b", [50, 300, 100]),
        ("peer", "c", [999, 10, 10]),
        ("reference", "d", [400, 400, 400]),
    )
    assert turns == "abcd" + "dcba" + "abcd"
    ratios = [(r.to, r.median, r.lowest, r.highest) for r in rows[0].ratios]
    assert ratios == [("b", 2, 1, 6), ("d", 0.75, 0.25, 1.5)]
    assert "**2.00x** b (1.00 to 6.00)" in report.markdown(report.Result("w", "", 1, 1, rows))


def test_each_of_ours_is_compared_with_its_own_baseline():
    rows, _ = race(
        ("ours", "a", [6] * 3),
        ("baseline", "a, baseline", [3] * 3),
        ("ours", "b", [5] * 3),
        ("baseline", "b, baseline", [1] * 3),
    )
    assert [[ratio.median for ratio in row.ratios] for row in rows] == [[2], [], [5], []]


def test_a_baseline_runs_the_other_build(tmp_path):
    (tmp_path / "headrace").write_text("#!/bin/sh\necho '{\"samples_per_s\": 42}'\n")
    (tmp_path / "headrace").chmod(0o755)
    with Baseline(Headrace(""), tmp_path).started(Setting(lambda: tmp_path, 1, [CORE])) as timer:
        assert timer(1) == {"samples_per_s": 42}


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
