"""examples/pretrain.py under the real torchrun, with gloo on the loopback interface."""

import contextlib
import gzip
import importlib.util
import json
import os
import random
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.docs.inputs import MAKERS

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")
pytestmark = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs torch")

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "pretrain.py"
LINE = re.compile(r"step (\d+): loss (\S+), batch (\w+)")


def texts(count, words):
    rng = random.Random(count)
    return [" ".join(rng.choices(words.split(), k=rng.randint(1, 60))) for _ in range(count)]


@pytest.fixture
def launch(tmp_path, package_env):
    books = pa.table({"text": texts(100, "once upon a time there was")})
    pq.write_table(books, tmp_path / "books.parquet", row_group_size=40)
    pages = (json.dumps({"text": text}) + "\n" for text in texts(900, "click here to read more"))
    (tmp_path / "web.jsonl.gz").write_bytes(gzip.compress("".join(pages).encode()))
    MAKERS["tokenizer.json"](tmp_path / "tokenizer.json")
    env = {**package_env, "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}

    @contextlib.contextmanager
    def start(ranks, folder, steps):
        command = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}"]
        command += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
        command += [EXAMPLE, "books.parquet", "web.jsonl.gz", "tokenizer.json", folder]
        command += [f"--steps={steps}", "--save-every=5"]
        with subprocess.Popen(
            command, cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True
        ) as launcher:
            try:
                yield launcher
            finally:
                launcher.terminate()  # which lets it end its ranks

    return start


def steps_in(output):
    return [(int(step), float(loss), batch) for step, loss, batch in LINE.findall(output)]


def finish(launcher):
    output = launcher.communicate(timeout=400)[0]
    assert launcher.returncode == 0
    return steps_in(output)


def ranks_of(launcher):
    lists = Path(f"/proc/{launcher.pid}/task").glob("*/children")
    return [int(pid) for children in lists for pid in children.read_text().split()]


def test_a_run_killed_on_four_ranks_goes_on_with_two_as_if_unbroken(launch):
    with launch(4, "run", steps=1_000_000) as launcher:
        output = "".join(launcher.stdout.readline() for _ in range(12))
        ranks = ranks_of(launcher)
        assert len(ranks) == 4
        for pid in ranks:
            # The launcher ends the others as soon as one has died.
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        killed = steps_in(output + launcher.stdout.read())
        assert launcher.wait(timeout=400) != 0
    last = len(killed) + 10
    with launch(2, "run", last) as launcher:
        resumed = finish(launcher)
    with launch(1, "unbroken", last) as launcher:
        unbroken = finish(launcher)

    saved = resumed[0][0] - 1
    assert saved >= 10
    for seen, expected in ((killed, unbroken[: len(killed)]), (resumed, unbroken[saved:])):
        assert [(step, batch) for step, _, batch in seen] == [(s, b) for s, _, b in expected]
        assert [step[1] for step in seen] == pytest.approx([s[1] for s in expected], abs=0.01)
    assert len({batch for _, _, batch in unbroken}) == last
    assert unbroken[-1][1] < unbroken[0][1] - 0.5
