import os
import resource
import signal
import subprocess
import tarfile

import numpy as np
import pytest

from tests.support.waiting import wait_until

LINES = [f"line {i} ".encode() * 20 for i in range(2000)]


@pytest.fixture
def lines(tmp_path):
    (tmp_path / "lines.txt").write_bytes(b"\n".join(LINES))
    return tmp_path / "lines.txt"


@pytest.fixture
def classes(tmp_path):
    for name in ("cat/a.jpg", "cat/b.jpg", "dog/c.jpg"):
        (tmp_path / "pets" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "pets" / name).write_bytes(b"\xff\xd8\xff" + name.encode())
    return tmp_path / "pets"


@pytest.mark.parametrize(
    ("container", "compression", "suffix"),
    [
        (None, None, ".recordio"),
        ("recordio(chunk_records=7)", "snappy", ".recordio"),
        ("tfrecord", None, ".tfrecord"),
        ("tfrecord", "gzip", ".tfrecord.gz"),
        ("tfrecord(zlib)", None, ".tfrecord.zlib"),
        ("tar", "zstd", ".tar.zst"),
    ],
)
def test_plain_records_stay_as_they_are(
    headrace, dump, lines, tmp_path, container, compression, suffix
):
    flags = {"container": container, "compression": compression}
    got = headrace.json("pack", lines, "-o", tmp_path / "new/folder/p", **flags)
    assert got["shards"] == [f"{tmp_path}/new/folder/p-00000{suffix}"]
    assert dump(*got["shards"], parser_chain=got["parser_chain"]).records() == LINES


@pytest.mark.parametrize("container", ["recordio", "tfrecord"])
def test_the_printed_chain_reads_the_fields_back(headrace, dump, tmp_path, container):
    rng = np.random.default_rng(0)
    np.save(tmp_path / "x.npy", rng.random((50, 2, 3), np.float32))
    np.save(tmp_path / "u.npy", rng.integers(0, 256, (50, 4, 2), np.uint8))
    np.save(tmp_path / "y.npy", rng.integers(0, 9, 50, np.int32))
    (tmp_path / "z.txt").write_text("".join("7 " * (1 + i // 49) + "\n" for i in range(50)))
    sources = [tmp_path / name for name in ("x.npy", "u.npy", "y.npy", "z.txt")]
    flags = {"names": "a b,u,y,z", "parser_chain": "ints(in=z)", "batch_size": 8}
    got = headrace.json("pack", *sources, "-o", tmp_path / "p", container=container, **flags)
    expected, back = dump(*sources, **flags), dump(*got["shards"], parser_chain=got["parser_chain"])
    assert back.keys() == expected.keys()
    for name, array in expected.items():
        np.testing.assert_array_equal(back[name], array, strict=True)


def test_a_folder_keeps_its_files_labels_and_class_names(headrace, dump, classes, tmp_path):
    got = headrace.json("pack", classes, "-o", tmp_path / "out/p")
    assert got["parser_chain"] == "lod_tensors(data, label)"
    assert (tmp_path / "out/p.classes").read_text() == "cat\ndog\n"
    back = dump(tmp_path / "out", parser_chain=got["parser_chain"])
    assert back["label"].tolist() == [0, 0, 1]
    assert back.records()[2] == (classes / "dog/c.jpg").read_bytes()

    (shard,) = headrace.json("pack", classes, "-o", tmp_path / "t", container="tar")["shards"]
    with tarfile.open(shard) as archive:
        members = [archive.extractfile(member).read() for member in archive]
    assert members[-2:] == [(classes / "dog/c.jpg").read_bytes(), b"1"]


def test_the_printed_command_runs(headrace, classes, tmp_path):
    text = headrace("pack", classes, "-o", "it's $HOME/p", cwd=tmp_path).stdout
    command = text.partition("read back")[2].strip()
    path = f"{headrace.path.parent}:{os.environ['PATH']}"
    shown = subprocess.check_output(
        ["sh", "-c", command], cwd=tmp_path, env={"PATH": path}, text=True
    )
    assert "label: int64" in shown


def test_shards_are_replaced_only_when_asked_and_then_all(headrace, dump, lines, tmp_path):
    out = tmp_path / "out"
    shards = headrace.json("pack", lines, "-o", out / "p", shard_size="64K")["shards"]
    assert len(shards) == 6
    assert dump(out / "p-*.recordio").records() == LINES
    os.remove(shards[0])
    (out / "p-other-00000.recordio").touch()
    assert "--overwrite" in headrace("pack", lines, "-o", out / "p", limit=1, status=2).stderr
    headrace("pack", lines, "-o", out / "p", limit=1, overwrite=True)
    assert sorted(os.listdir(out)) == [".headrace", "p-00000.recordio", "p-other-00000.recordio"]
    assert os.listdir(out / ".headrace") == ["p-00000.recordio.record-index"]


def test_bad_data_leaves_no_shard(headrace, lines, tmp_path):
    lines.write_text("1\n" * 5000 + "x\n")
    flags = {"parser_chain": "ints", "shard_size": "64K"}
    assert (
        "lines.txt:5001"
        in headrace("pack", lines, "-o", tmp_path / "out/p", status=1, **flags).stderr
    )
    assert os.listdir(tmp_path) == [lines.name]
    got = headrace.json("pack", lines, "-o", tmp_path / "out/p", on_error="skip", **flags)
    assert (got["samples"], got["skipped"]) == (5000, 1)


def test_a_failed_write_leaves_no_shard(headrace, lines, tmp_path):
    done = subprocess.run(
        headrace.command("pack", lines, "-o", tmp_path / "p"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert f"{tmp_path}/p-00000.recordio: cannot write" in done.stderr
    assert os.listdir(tmp_path) == [lines.name]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_shard_and_the_next_run_works(headrace, dump, lines, tmp_path, number):
    out = tmp_path / "out"
    out.mkdir()
    command = headrace.command("pack", lines, "-o", out / "p", epochs=2000, shard_size="64K")
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        wait_until(lambda: process.poll() is not None or list(out.glob(".*/p-00001.recordio")))
        process.send_signal(number)
    assert process.returncode == -number
    assert not list(out.glob("p*"))
    assert number == signal.SIGKILL or not os.listdir(out)
    headrace("pack", lines, "-o", out / "p")
    assert dump(out).records() == LINES
    assert sorted(os.listdir(out)) == [".headrace", "p-00000.recordio"]
