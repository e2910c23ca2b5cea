"""The limits of docs/limits.md at which a reader waits, gives up or does without, each under a cap.

Those that end in a bad record or a refusal are in test_limits.py.
"""

import gzip
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from tests.cli import test_limits
from tests.cli.test_limits import cap, lines, read, sparse, write
from tests.io.remote.proxy import Proxy
from tests.plugins.test_plugins import build_text

MIB = 1 << 20
ROWS = set()
PRELUDE = """
import itertools, os, threading, warnings
from pathlib import Path
from headrace import Reader
from tests.support.waiting import wait_until

def status(task, name):
    return Path(task, "status").read_text().partition(name + ":")[2].split()[0]

def peak_mib():
    return int(status("/proc/self", "VmHWM")) >> 10

def others_rest():
    own = str(threading.get_native_id())
    others = [task for task in Path("/proc/self/task").iterdir() if task.name != own]
    try:
        return all(status(task, "State") == "S" for task in others * 3)
    except OSError:  # one has ended
        return False

def take(reader, count):
    assert sum(1 for _ in itertools.islice(reader, count)) == count
"""


def row(start):
    """Marks a test as that of the row which starts so."""
    ROWS.add(start)
    return lambda test: test


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "*")
    # A slow disk starts more threads, whose heaps would each reserve 64 MiB of the cap.
    monkeypatch.setenv("MALLOC_ARENA_MAX", "1")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def failure(headrace):
    """The message of a command that must fail."""

    def run(arguments):
        command = headrace.command(*arguments)
        done = subprocess.run(command, preexec_fn=cap, capture_output=True, text=True, timeout=300)
        assert done.returncode in (1, 2), done.stderr
        return done.stderr

    return run


@pytest.fixture
def capped(package_env):
    """Runs Python code, which has PRELUDE's names."""

    def run(code):
        command = [sys.executable, "-c", PRELUDE + textwrap.dedent(code)]
        env = os.environ | {"PYTHONPATH": package_env["PYTHONPATH"], "OPENBLAS_NUM_THREADS": "1"}
        done = subprocess.run(
            command, preexec_fn=cap, capture_output=True, text=True, env=env, timeout=300
        )
        assert done.returncode == 0, done.stderr

    return run


def from_server(proxy, *flags):
    return read(f"{proxy.url}/a.bin", "", "--format=mmap(4096)", "--memory-limit=16M", *flags)


@row("seconds of waiting for a batch")
def test_a_server_that_stops_after_the_start_of_a_terabyte(failure):
    def rule(exchange):
        last = int(exchange.headers["Range"].partition("-")[2])
        if exchange.first > 4 * MIB:
            return exchange.hang()
        span = {"Content-Range": f"bytes {exchange.first}-{last}/{1 << 40}"}
        return exchange.reply(206, span, bytes(last + 1 - exchange.first))

    with Proxy(None, rule) as proxy:
        assert "no batch" in failure(from_server(proxy, "--timeout=0.2"))


@row("an object on a server without ranges")
@pytest.mark.parametrize("length", [1 << 40, None])
def test_an_object_without_end(failure, length):
    def rule(exchange):
        exchange.reply(200, {"Content-Length": length})
        while True:  # until the reader hangs up
            exchange.wfile.write(bytes(MIB))

    with Proxy(None, rule) as proxy:
        assert re.search("range requests.* 64 MiB", failure(from_server(proxy)))


@row("attempts at a request")
def test_a_server_that_is_always_busy(failure, monkeypatch):
    monkeypatch.setenv("HEADRACE_REMOTE_ATTEMPTS", "3")
    with Proxy(None, lambda exchange: exchange.reply(503)) as proxy:
        assert "(HTTP 503); tried 3 times" in failure(from_server(proxy))
        assert len(proxy.log) == 3


@row("seconds without a byte from a server")
def test_a_server_that_never_answers(failure, monkeypatch):
    monkeypatch.setenv("HEADRACE_REMOTE_ATTEMPTS", "2")
    monkeypatch.setenv("HEADRACE_REMOTE_TIMEOUT", "0.1")
    with Proxy(None, lambda exchange: exchange.hang()) as proxy:
        assert "tried 2 times" in failure(from_server(proxy))


GREEDY_PLUGIN = """
#include <stdio.h>
static hr_status parse(hr_plugin_sample *sample) { return sample ? HR_OK : HR_DROP; }
static hr_status setup(hr_plugin_setup *setup) {
    static char names[1000][16];
    for (int i = 0; i < 1000; i++) { sprintf(names[i], "c%%d", i); %s; }
    return HR_OK;
}
static const hr_plugin_option options[] = {%s {0}};
static const hr_plugin_parser parser = {
    .parse = parse, .setup = setup, .options = options, .state_size = 8};
HR_PLUGIN(&parser, NULL)
"""
GREED = {
    "options": ("", "".join(f'{{"o{i}", HR_PLUGIN_INT, 0, "0"}},' for i in range(65))),
    "inputs": ("setup->take(setup, names[i])", ""),
    "outputs": ("setup->declare(setup, &(hr_plugin_field){names[i], HR_INT64})", ""),
}


@row("options, inputs or outputs of a plugin")
@pytest.mark.parametrize("what", GREED)
def test_a_greedy_plugin(failure, tmp_path, what):
    plugin = build_text(tmp_path, GREEDY_PLUGIN % GREED[what])
    table = write("a.csv", ",".join(f"c{i}" for i in range(1000)) + "\n" + "1," * 999 + "1\n")
    assert f"more than 64 {what}" in failure(read(table, f'csv(ints="c*") | plugin("{plugin}")'))


@row("indices that a Python sampler gives")
def test_a_sampler_of_a_trillion(capped):
    lines()
    capped("""
        try:
            take(Reader("lines.txt", sampler=range(10**12), threads=1), 1)
        except ValueError as error:
            assert "more than 100,000,000" in str(error), error
        else:
            raise AssertionError("it was taken")
    """)


@row("read-ahead, and batches not yet handed over")
def test_a_program_that_takes_no_more_batches(capped):
    sparse("raw", 8 << 30)
    capped("""
        options = {"buffer_type": "read", "prefetch": 65536, "memory_limit": "16M", "threads": 2}
        batches = iter(Reader("raw", "cast(int16)", format="mmap(1048576)", **options))
        next(batches)
        wait_until(others_rest)
        assert peak_mib() < 100, peak_mib()
        take(batches, 40)
    """)


@row("work ahead while one thread falls behind")
def test_a_thread_that_is_stuck_in_its_first_record(capped):
    sparse("raw", 8 << 30)
    capped("""
        calls = itertools.count()
        def step(sample):
            if next(calls) == 3:
                wait_until(others_rest)
            return sample
        take(Reader("raw", [step], format="mmap(1048576)", buffer_type="read", threads=2), 20)
        assert peak_mib() < 250, peak_mib()
    """)


@row("one Parquet page")
def test_a_page_beyond_the_memory_limit(capped):
    pq.write_table(pa.table({"text": ["a" * 20 * MIB]}), "a.parquet", compression="zstd")
    capped("""
        reader = Reader("a.parquet", memory_limit="8M", threads=1)
        assert [batch["text"].shape for batch in reader] == [(20 << 20,)]
        assert "memory_limit" in reader.stats().notes
        assert peak_mib() < 200, peak_mib()
    """)


def repeated(name, content, times, first=b""):
    return write(name, gzip.compress(first + content, 1) + gzip.compress(content) * (times - 1))


@row("the shuffle buffer |")
@pytest.mark.parametrize(("size", "window"), [(2, 8192), (MIB, 17)])
def test_a_shuffle_of_8_gib_in_one_stream(capped, size, window):
    """The first window has lines of a, and then of b. Those of c come after it."""
    line = b"%c" + b"." * (size - 2) + b"\n"
    first = line % b"a" * (window // 2) + line % b"b" * (window - window // 2)
    repeated("a.txt.gz", line % b"c" * (4 * MIB // size), 2048, first)
    capped("""
        batches = iter(Reader("a.txt.gz", "truncate(1)", shuffle=True, batch_size=16, threads=2))
        assert set(bytes(next(batches)["data"])) == set(b"ab")
        assert peak_mib() < 300, peak_mib()
    """)


@row("the shuffle buffer of a [manifest]")
def test_a_shuffle_of_a_billion_paths(capped):
    for name in "abc":
        write(name, name)
    repeated("a.txt.gz", b"c\n" * MIB, 1024, b"a\n" * 2 * MIB + b"b\n" * 2 * MIB)
    capped("""
        batches = iter(Reader("a.txt.gz", "read_file", shuffle=True, batch_size=99, threads=1))
        assert set(bytes(next(batches)["data"])) == set(b"ab")
    """)


@row("inflated blocks that wait")
def test_virtual_ranks_that_drift_apart(capped):
    """The filter leaves one rank a line in every 64 MiB, and the other all its lines."""
    pairs = (b"a" * 65535 + b"\nb\n") * 64
    write("a.txt.gz", (gzip.compress(pairs) * 16 + gzip.compress(b"aa\nbb\n")) * 128)
    capped("""
        options = {"virtual_ranks": 2, "batch_size": 2, "epochs": "forever", "memory_limit": "64M"}
        reader = Reader("a.txt.gz", "filter(min_length=2) | truncate(2)", threads=2, **options)
        assert [bytes(batch["data"]) for batch in itertools.islice(reader, 5)] == [b"bbaa"] * 5
        assert peak_mib() < 200, peak_mib()
    """)


@row("`cache` |")
@pytest.mark.parametrize(("step", "limit"), [("cache(16M)", None), ("cache", "32M")])
def test_results_beyond_the_cache(capped, step, limit):
    sparse("raw", 32 * MIB)
    capped(f"""
        options = dict(format="mmap(65536)", buffer_type="read", memory_limit={limit!r}, threads=2)
        take(Reader("raw", "cast(int64) | {step}", epochs=2, **options), 1024)
        assert peak_mib() < 100, peak_mib()
    """)


@row("JPEG indexes in memory")
def test_more_photos_than_indexes_fit(capped):
    Image.effect_noise((512, 512), 9).save("a.jpg")
    write("list.txt", "a.jpg 0\n" * 200)
    capped("""
        def index_bytes(**options):
            chain = "decode_jpeg | random_crop(16)"
            reader = Reader("list.txt", chain, format="list", epochs=2, threads=1, **options)
            take(reader, 400)
            return reader.stats().jpeg_index_bytes
        assert 0 < index_bytes(memory_limit="400K") <= 100 << 10 < index_bytes()
    """)


@row("files kept open")
def test_more_shards_than_descriptors(capped):
    for number in range(1500):
        write(f"shards/{number}.txt", "1\n2\n")
    capped("""
        import resource
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        for limit in (min(most, 8192), 64):
            resource.setrlimit(resource.RLIMIT_NOFILE, (limit, most))
            before = len(os.listdir("/proc/self/fd"))
            with Reader("shards/*.txt", shuffle=True, batch_size=100, threads=1) as reader:
                take(reader, 30)
                # Reads that are under way hold descriptors too, for a moment.
                kept = before + min(1024, limit // 4) + 2
                wait_until(lambda: len(os.listdir("/proc/self/fd")) <= kept)
    """)


@row("spans of a trace")
def test_a_trace_of_a_long_run(headrace):
    chain = "ints" + " | scale(2) | log1p" * 10
    flags = {"parser_chain": chain, "trace": "trace.json", "threads": 1}
    command = headrace.command("dump", write("a.txt", "1\n" * 60_000), "-o", "out", **flags)
    subprocess.run(command, preexec_fn=cap, check=True, capture_output=True, timeout=300)
    trace = Path("trace.json").read_bytes()
    Path("trace.json").unlink()
    assert trace.count(b'"ph":"X"') == 1_000_000
    assert b"the trace is full" in trace[-10_000:]


def test_each_other_row_has_a_test():
    rows = re.findall(r"(?m)^\| (.*? \|)", test_limits.PAGE.read_text())[1:]
    others = [text for text in rows if text.removesuffix(" |") not in test_limits.ROWS]
    assert [text for text in others if not text.startswith(tuple(ROWS))] == []
    assert len(others) == len(ROWS)
