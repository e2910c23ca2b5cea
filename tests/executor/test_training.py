"""The examples learn what they claim to, and channels work under a real mpirun."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

needs_fashion = pytest.mark.skipif(
    not Path("/usr/share/datasets/fashion-mnist").is_dir(), reason="needs dataset-fashion-mnist"
)
needs_mpi = pytest.mark.skipif(not shutil.which("mpirun"), reason="needs Open MPI")
MPIRUN = ["mpirun", "-n", "3", "--allow-run-as-root", "--oversubscribe"]
# The ranks talk through shared memory.
MPIRUN += ["--mca", "btl", "self,vader"]
# Open MPI 4.1's mpirun may hang if a rank fails while another waits in MPI_Finalize's barrier.
MPIRUN += ["--mca", "async_mpi_finalize", "1"]


@pytest.fixture
def start(headrace):
    """Runs a program of the build, and gives all that it printed."""

    def run(path, *words, launcher=(), fails=False):
        command = [*launcher, headrace.path.parent / path, *words]
        done = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
        assert bool(done.returncode) == fails, done.stderr
        return done.stdout + done.stderr

    return run


def last(label, text):
    return float(re.findall(label + r" (-?[\d.]+)", text)[-1])


@needs_fashion
@pytest.mark.parametrize(("network", "epochs", "least"), [("mlp", "5", 0.855), ("conv", "2", 0.88)])
def test_fashion(start, network, epochs, least):
    assert last("test accuracy", start("examples/train_fashion", network, epochs)) >= least


@needs_fashion
def test_queue(start):
    text = start("examples/train_from_queue")
    assert text.count("60000 samples") == 2
    assert last("loss", text) < 0.5


def test_gan(start):
    found = re.findall(r"mean (\S+) (\S+), deviation (\S+) (\S+)", start("examples/train_gan"))
    np.testing.assert_allclose(np.float64(found[-1]), [2, -1, 0.5, 0.5], atol=0.1)


def test_housing(start, real_data):
    path = real_data("formats/csv/housing.data")
    variance = np.loadtxt(path)[:, -1].var()
    assert last("squared error", start("examples/train_housing", path)) < variance / 2


def test_spam(start, real_data):
    text = start("examples/train_spam", real_data("formats/text/sms_spam.tsv"))
    assert last("held-out accuracy", text) >= 0.97


def test_spoken_digits(start, real_data):
    assert last("test accuracy", start("examples/train_digits", real_data("audio/digits"))) >= 0.9


def test_clicks_that_depend_on_an_id(start, tmp_path):
    rng = np.random.default_rng(0)
    ids = rng.integers(50, size=(8000, 26))
    clicks = rng.random(len(ids)) < np.where(ids[:, 3] % 2, 0.9, 0.1)  # 0.33 is the best loss
    rows = (
        "\t".join([str(int(click)), *["1"] * 13, *(f"{each:08x}" for each in row)])
        for click, row in zip(clicks, ids, strict=True)
    )
    (tmp_path / "clicks.tsv").write_text("\n".join(rows))
    assert last("log loss", start("examples/train_clicks", tmp_path / "clicks.tsv", "2")) < 0.42


def test_images_from_a_read_op_are_those_of_the_c_api(start, tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(5, 60, 80, 3), dtype=np.uint8)
    for number, image in enumerate(pixels):
        Image.fromarray(image).save(tmp_path / f"{number}.jpg")
    texts = [start(f"examples/{name}", tmp_path) for name in ("read_images", "read_images_op")]
    assert texts[1].count(" 5 images") == 2
    assert last("mean value", texts[1]) == pytest.approx(last("mean value", texts[0]), abs=2e-6)


@pytest.fixture
def ranks(start, headrace, tmp_path):
    """Two loaders and a trainer, on 203 ragged rows of up to 8 KB."""
    lines = (" ".join(map(str, range(row, row + 1 + row * 37 % 1000))) for row in range(203))
    (tmp_path / "ids.txt").write_text("\n".join(lines))
    program, path = "tests/executor/mpi_ranks", tmp_path / "ids.txt"
    headrace("index", path)
    return lambda mode, fails=False: start(program, mode, path, launcher=MPIRUN, fails=fails)


@needs_mpi
@pytest.mark.parametrize(
    ("mode", "steps"), [("joined", [13] * 3), ("in-turn", [26] * 3), ("buffered", [3, 13, 13])]
)
def test_two_loaders_give_the_batches_of_a_local_reader(ranks, mode, steps):
    assert ranks(mode).splitlines() == [f"{count} of {count} equal" for count in steps]


@needs_mpi
def test_loaders_wait_for_the_trainer_and_stop_with_it(ranks):
    assert sorted(ranks("stopping").splitlines()) == ["3 of 3 equal"] * 3 + ["sent 3"] * 6


@needs_mpi
@pytest.mark.parametrize(
    ("mode", "message"),
    [
        ("leaving", "rank 2 left without closing the channel"),
        ("silent", "rank 1 has not answered"),
        ("hosted", "MPI was started for its main thread alone"),
    ],
)
def test_a_lost_loader_ends_the_job(ranks, mode, message):
    assert message in ranks(mode, fails=True)


@needs_mpi
def test_the_offsets_of_packed_rows_are_joined_behind_a_channel(start, tmp_path):
    (tmp_path / "a.txt").write_text("1 1\n2 2 2 2\n" * 5)

    def run(mode, fails):
        program = "tests/executor/mpi_ranks"
        return start(program, mode, tmp_path / "a.txt", launcher=MPIRUN, fails=fails)

    # The first row of each loader, and the second of one.
    assert run("packed", False).split() == ["0", "2", "5", "7", "10", "11", "13", "15"]
    assert "_cu_seqlens cannot follow rows that are taken in turn" in run("packed-joined", True)


def test_the_launcher_of_another_mpi_is_named(start, tmp_path):
    hydra = ["env", "PMI_RANK=1", "PMI_SIZE=2", "MPI_LOCALNRANKS=2", "OMPI_COMM_WORLD_RANK=0"]
    text = start("tests/executor/mpi_ranks", "joined", tmp_path, launcher=hydra, fails=True)
    assert "use Open MPI's mpirun" in text


@needs_mpi
@needs_fashion
def test_mpi_example(start):
    text = start("examples/train_over_mpi", launcher=MPIRUN)
    assert text.count("60000 samples") == 2
    assert last("loss", text) < 0.5
