"""`bench` and `check`. No test here depends on how fast the machine is."""

import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def ids(tmp_path):
    (tmp_path / "ids.txt").write_text("1 2 3\n" * 1000)
    return tmp_path / "ids.txt"


def test_bench_counts_whole_epochs(headrace, ids):
    for warmup in (0, 2):
        got = headrace.json(
            "bench", ids, parser_chain="ints", batch_size=100, epochs=3, warmup_epochs=warmup
        )
        assert (got["samples"], got["batches"], got["format"]) == (3000, 30, "text")
        assert got["samples_per_s"] * got["seconds"] == pytest.approx(3000)
        assert 5 <= got["mb_per_s"] * 1e6 / got["samples_per_s"] + 1e-6 <= 6.01
        assert min(got["cpu_us_per_sample"], got["peak_rss_mb"], got["first_batch_s"]) > 0
        assert "ints" in [stage["name"] for stage in got["stages"]]
        assert sum(stage["share"] for stage in got["stages"]) == pytest.approx(1)
        assert "stall_fraction" not in got


def test_bench_tells_the_serial_share_and_the_threads_that_it_allows(headrace, ids):
    flags = {"parser_chain": "ints | pad_sequence", "batch_size": 100, "epochs": 3, "threads": 1}
    got = headrace.json("bench", ids, **flags)
    assert 0 < got["serial_share"] <= 1
    assert got["threads_allowed"] == pytest.approx(min(1 / got["serial_share"], 1024), abs=1)
    assert isinstance(got["waited_for_cores"], bool)
    text = headrace("bench", ids, **flags).stdout
    assert "of that, which allows" in text or "often waited for a core" in text


def test_bench_simulates_a_trainer(headrace, ids):
    got = headrace.json("bench", ids, batch_size=10, seconds=0.1, step_ms=20)
    assert got["seconds"] >= max(0.1, 0.02 * got["batches"])
    assert 0 <= got["stall_fraction"] <= 1 - 0.02 * got["batches"] / got["seconds"]
    assert "bottleneck" in headrace("bench", ids, seconds=0.01).stdout


@pytest.mark.parametrize("length", [{"seconds": 5}, {"epochs": 2}])
def test_bench_ends_when_there_is_nothing_to_measure(headrace, ids, length):
    ids.write_text("x\n")
    done = headrace("bench", ids, parser_chain="ints", on_error="skip", status=1, **length)
    assert done.stdout == ""
    assert "ids.txt:1" in done.stderr


def test_check_names_every_bad_line(headrace, ids):
    assert headrace("check", ids).stdout == "1000 good samples, 0 bad records\n"
    ids.write_text("1 2\n3 x\n4\n5 6 7\n99999999999999999999\n")
    got = headrace.json("check", ids, status=1)
    assert (got["good"], got["bad"], got["parser_chain"]) == (3, 2, "ints")
    assert [error.split(": ")[0] for error in got["errors"]] == [f"{ids}:2", f"{ids}:5"]
    assert headrace.json("check", ids, parser_chain="")["good"] == 5


def test_check_decodes_images_of_any_size_whole(headrace, tmp_path):
    rng = np.random.default_rng(0)
    for i in range(4):
        Image.fromarray(rng.integers(0, 256, (64 + i, 64, 3), np.uint8)).save(tmp_path / f"{i}.jpg")
    content = (tmp_path / "2.jpg").read_bytes()
    (tmp_path / "2.jpg").write_bytes(content[:-900] + content[-2:])
    for chain in (None, "decode_jpeg | center_crop(8)"):
        lines = headrace("check", tmp_path, parser_chain=chain, status=1).stdout.splitlines()
        assert lines[0].startswith(f"{tmp_path}/2.jpg: ")
        assert lines[1:] == ["3 good samples, 1 bad record"]
