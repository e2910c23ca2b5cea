import gzip
import json
import os
import shutil
import socket
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from bench import servers
from bench.inputs.store import CACHE
from tests.readers.speech import corpora

S3_PYTHON = CACHE / "s3" / "bin" / "python"
PREFIXES = ("AWS_", "HEADRACE_REMOTE_", "HF_", "HUGGING", "TRANSFORMERS_")


def is_outside_setting(name):
    return name.startswith(PREFIXES) or name.lower().endswith("_proxy")


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch, tmp_path):
    """No test sees the user's keys or proxy, and none can fall back on AWS or the Hub itself."""
    for name in filter(is_outside_setting, list(os.environ)):
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with socket.socket() as deaf:  # bound, so that nothing else is there, but not listening
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{address}")
        monkeypatch.setenv("HF_ENDPOINT", f"http://{address}")
        yield address


def write_megatron(stem, rows):
    lengths = np.array([len(row) for row in rows], np.int32)
    starts = 2 * (np.cumsum(lengths, dtype=np.int64) - lengths)
    header = b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, 8, len(rows), len(rows) + 1)
    tables = (lengths, starts, np.arange(len(rows) + 1, dtype=np.int64))
    stem.with_suffix(".idx").write_bytes(header + b"".join(table.tobytes() for table in tables))
    np.concatenate(rows).tofile(stem.with_suffix(".bin"))


def write_mxnet(stem, records):
    content, index = b"", ""
    for i, record in enumerate(records):
        index += f"{i}\t{len(content)}\n"
        payload = struct.pack("<IfQQ", 0, i % 3, i, 0) + record
        content += struct.pack("<II", 0xCED7230A, len(payload)) + payload + bytes(-len(payload) % 4)
    stem.with_suffix(".rec").write_bytes(content)
    stem.with_suffix(".idx").write_text(index)


@pytest.fixture(scope="session")
def data(tmp_path_factory, headrace):
    """A folder with something for every reader."""
    root = tmp_path_factory.mktemp("served") / "data"
    rng = np.random.default_rng(0)
    names = ["0", "a b", "c+d", "é", "50%", "x=y&z", "6"]
    for i, name in enumerate(names):
        path = root / "photos" / ("cat", "dog")[i % 2] / f"{name}.png"
        path.parent.mkdir(exist_ok=True, parents=True)
        Image.fromarray(rng.integers(0, 256, (8, 8 + i, 3), np.uint8)).save(path)
    (root / "photos/cat/.DS_Store").write_text("litter")
    (root / "list.txt").write_text("photos/cat/0.png 0\nphotos/dog/a b.png 1\nphotos/dog/é.png 1\n")
    (root / "lines").mkdir()
    lines = [rng.bytes(rng.integers(1, 3000)).hex().encode() for _ in range(900)]
    for i in range(3):
        text = b"".join(line + b"\n" for line in lines[i::3])
        (root / f"lines/{i:02}.txt").write_bytes(text)
        (root / f"gz-{i}.txt.gz").write_bytes(gzip.compress(text, 1))
    for container in ("recordio", "tfrecord", "tar"):
        stem = root / container / "p"
        headrace("pack", root / "lines", "-o", stem, container=container, shard_size="1M")
    (root / "table.csv").write_text('a,b\n1,"x\ny"\n' + "2,z\n" * 50)
    (root / "empty.txt").touch()
    np.save(root / "rows.npy", rng.random((300, 100)))
    np.save(root / "columns.npy", np.asfortranarray(rng.random((300, 3))))
    shutil.make_archive(root / "photos", "zip", root / "photos")
    np.savez(root / "stored.npz", x=rng.random((300, 100)), y=np.asfortranarray(np.eye(300, 3)))
    np.savez_compressed(root / "deflated.npz", x=rng.random((300, 100)), y=np.arange(300))
    rng.integers(0, 10, (40, 3073), np.uint8).tofile(root / "data_batch_1.bin")
    rng.integers(0, 999, 90_000, np.uint16).tofile(root / "train.bin")
    write_megatron(root / "corpus", [rng.integers(0, 99, 1 + i, np.uint16) for i in range(50)])
    write_mxnet(root / "images", lines[:60])
    for speaker in (7, 84):
        corpora.chapter(root / "speech", speaker, 12)
    return root


@pytest.fixture(scope="session")
def nginx():
    if not servers.NGINX:
        pytest.skip("needs nginx, which ./dev test python fetches")
    return servers.nginx


@pytest.fixture(scope="session")
def port(nginx, data):
    """Of nginx, where `data` is /data."""
    with nginx(data.parent) as number:
        yield number


@pytest.fixture(scope="session")
def moto(data):
    if not S3_PYTHON.exists():
        pytest.skip("needs moto, which ./dev test python installs")
    env = {name: value for name, value in os.environ.items() if not is_outside_setting(name)}
    env |= dict.fromkeys(("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"), os.devnull)
    env |= {"AWS_EC2_METADATA_DISABLED": "true", "MOTO_S3_DEFAULT_MAX_KEYS": "3"}
    command = [S3_PYTHON, Path(__file__).with_name("s3_server.py"), data]
    with subprocess.Popen(
        command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as server:
        try:
            yield json.loads(server.stdout.readline())
        finally:
            server.kill()


@pytest.fixture(scope="session")
def botocore():
    """The command that runs botocore_oracle.py."""
    if not S3_PYTHON.exists():
        pytest.skip("needs moto, which ./dev test python installs")
    return [S3_PYTHON, Path(__file__).with_name("botocore_oracle.py")]


@pytest.fixture
def s3(moto, monkeypatch):
    """Points the environment at moto, with a user's keys."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", moto["endpoint"])
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", moto["user"]["AccessKeyId"])
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", moto["user"]["SecretAccessKey"])
    return moto


@pytest.fixture
def same(dump, data):
    """`same(PREFIX, NAME, flags...)` checks that a URL gives what its local twin gives."""

    def check(prefix, name, **flags):
        local, remote = dump(f"{data}/{name}", **flags), dump(f"{prefix}/{name}", **flags)
        assert local.keys() == remote.keys()
        assert any(array.size for array in local.values())
        for field, array in local.items():
            np.testing.assert_array_equal(remote[field], array, strict=True)

    return check
