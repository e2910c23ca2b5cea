"""`--device`, `--pin-memory` and `--trace`. The driver is a stand-in: no GPU results."""

import json
from pathlib import Path

import numpy as np
import pytest

MOCKS = Path(__file__).resolve().parents[3] / "build" / "tests" / "queues" / "device"
IMAGES = {
    "format": "mmap(record_bytes=192)",
    "parser_chain": "reshape([8,8,3]) | subtract_mean([124,116,104])",
    "batch_size": 16,
}


@pytest.fixture
def mock_driver():
    if not (MOCKS / "libcuda.so.1").exists():
        pytest.skip("needs a build with CUDA")
    return {"LD_LIBRARY_PATH": str(MOCKS)}


@pytest.fixture
def pixels(tmp_path):
    np.random.default_rng(0).integers(256, size=(100, 192), dtype=np.uint8).tofile(tmp_path / "x")
    return tmp_path / "x"


def spans_of(path):
    return [event for event in json.loads(path.read_text())["traceEvents"] if event["ph"] == "X"]


def test_a_dump_from_pinned_memory_is_what_numpy_computes(dump, pixels, mock_driver):
    wanted = np.fromfile(pixels, np.uint8).reshape(-1, 8, 8, 3) - np.float32([124, 116, 104])
    found = dump(pixels, **IMAGES, pin_memory=True, env=mock_driver)["data"]
    np.testing.assert_array_equal(found, wanted.transpose(0, 3, 1, 2), strict=True)


def test_a_missing_gpu_is_an_error(headrace, pixels, mock_driver):
    done = headrace("bench", pixels, **IMAGES, device="cuda:2", env=mock_driver, status=None)
    assert done.returncode and "cuda:2: no such device" in done.stderr


def test_a_trace_on_the_cpu_has_every_stage_and_its_spans_nest(dump, tmp_path):
    (tmp_path / "ids.txt").write_text("1 2 3\n" * 5000)
    path = tmp_path / "trace.json"
    chain = "ints | truncate(2)"
    dump(tmp_path / "ids.txt", parser_chain=chain, batch_size=64, shuffle=True, trace=path)
    spans = spans_of(path)
    stages = {"read", "shuffle", "parse", "ints", "truncate", "batch", "collate", "wait for batch"}
    assert {span["name"] for span in spans} == stages
    open_ends = {}
    for span in sorted(spans, key=lambda span: (span["ts"], -span["dur"])):
        start, end = round(span["ts"] * 1000), round((span["ts"] + span["dur"]) * 1000)
        around = [other for other in open_ends.get(span["tid"], []) if other > start]
        assert start >= 0 and all(end <= other for other in around)
        open_ends[span["tid"]] = [*around, end]


def test_a_trace_has_each_copy_on_a_row_of_its_own(headrace, pixels, mock_driver, tmp_path):
    path = tmp_path / "trace.json"
    headrace("bench", pixels, **IMAGES, device="cuda:0", seconds=0.05, trace=path, env=mock_driver)
    spans = spans_of(path)
    (row,) = {span["tid"] for span in spans if span["name"] == "copy"}
    names = [span["name"] for span in spans if span["tid"] == row]
    assert names == ["copy", "expand"] * sum(span["name"] == "queue upload" for span in spans)
