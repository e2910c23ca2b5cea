"""Shards and states under the real torchrun, with gloo on the loopback interface."""

import importlib.util
import json
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs torch")

CORRUPT = {17, 120, 141}
VALID = sorted(set(range(142)) - CORRUPT)
STEPS = 12


def masked_crc(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def record(number):
    length, payload = struct.pack("<Q", 3), b"%03d" % number
    stored = b"999" if number in CORRUPT else payload
    return length + masked_crc(length) + stored + masked_crc(payload)


@pytest.fixture(scope="module")
def torchrun(tmp_path_factory, package_env):
    folder = tmp_path_factory.mktemp("job")
    for name, numbers in {"a": range(100), "b": range(100, 137), "c": range(137, 142)}.items():
        (folder / f"{name}.tfrecord").write_bytes(b"".join(map(record, numbers)))
    np.save(folder / "evaluation.npy", np.arange(21))
    env = {**package_env, "GLOO_SOCKET_IFNAME": "lo", "XDG_CACHE_HOME": str(folder / "cache")}

    def run(ranks, name, *flags):
        command = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}"]
        command += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
        command += [Path(__file__).with_name("distributed_job.py"), folder, name, *flags]
        with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as launcher:
            try:
                log = launcher.communicate(timeout=400)[1]
            finally:
                launcher.terminate()  # which lets it end its ranks
        if "--die" in flags:
            return log
        assert launcher.returncode == 0, log
        return json.loads((folder / f"{name}.json").read_text())

    return run


@pytest.fixture(scope="module")
def unbroken(torchrun):
    return torchrun(3, "unbroken")


def test_three_ranks_take_equal_steps_over_uneven_damaged_files(unbroken):
    assert unbroken["counts"] == [STEPS] * 3
    for steps in (unbroken["steps"], unbroken["buffer"]):
        assert len(steps) == 2 * STEPS
        assert steps[:STEPS] != steps[STEPS:]
        for epoch in (steps[:STEPS], steps[STEPS:]):
            assert sorted(row for step in epoch for row in step) == VALID


def test_a_job_killed_on_four_ranks_goes_on_with_three(torchrun, unbroken):
    assert "SIGKILL" in torchrun(4, "killed", "--die")
    resumed = torchrun(3, "resumed", "--resume")
    assert resumed["steps"] == unbroken["steps"]
    assert resumed["weights"] == pytest.approx(unbroken["weights"], rel=1e-4)


def test_evaluating_21_samples_on_two_ranks_counts_21(torchrun):
    assert torchrun(2, "pair")["evaluated"] == [21, sum(range(21))]
