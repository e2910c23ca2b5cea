"""What outlives what: arrays, readers, interpreters and forks."""

import gc
import signal
import subprocess
import sys
import textwrap

import numpy as np
import psutil
import pytest
from headrace import Reader

from tests.support.waiting import wait_until

PRELUDE = """
import os, sys, threading
import headrace
from tests.support.waiting import simulate_latency

def stuck():
    yield from range(3000)
    print("stuck", flush=True)
    threading.Event().wait()

def slow(value):
    simulate_latency(0.001)
    return value

def read_on_a_daemon(loop):
    started = threading.Event()
    def read():
        for _ in loop:
            started.set()
    threading.Thread(target=read, daemon=True).start()
    started.wait()

READERS = {
    "native": lambda: headrace.Reader(sys.argv[1], epochs="forever", threads=2),
    "step": lambda: headrace.Reader(sys.argv[1], [slow], epochs="forever", threads=2),
    "generator": lambda: headrace.Reader(lambda: iter(int, 1), threads=2),
}
"""


def test_arrays_stay_intact_past_their_reader(numbers):
    reader = Reader(numbers, batch_size=10)
    ways = [np.asarray, np.from_dlpack, memoryview, lambda tensor: tensor]
    kept = [ways[step % 4](batch["data"]) for step, batch in enumerate(reader)]
    for _ in Reader(numbers, "scale(-1)", batch_size=10):
        reader.set_epoch(0)
        list(reader)
    del reader
    gc.collect()
    list(Reader(numbers, batch_size=10, shuffle=True))
    assert np.concatenate(kept).tolist() == list(range(100))


@pytest.mark.parametrize("kind", ["native", "step", "generator"])
@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("", 0),
        ("sys.exit(3)", 3),
        ("raise KeyError", 1),
        ("read_on_a_daemon(loop)", 0),
    ],
)
def test_exiting_with_a_live_reader(script, numbers, kind, ending, status):
    code = f"loop = iter(READERS[{kind!r}]()); kept = next(loop)['data'].__dlpack__()\n{ending}"
    done = script(PRELUDE + code, numbers, status=status)
    assert done.stderr == "" or done.stderr.endswith("KeyError\n")


def test_exiting_closes_a_reader(script, numbers, tmp_path):
    script(
        PRELUDE + "r = headrace.Reader(sys.argv[1], trace=sys.argv[2]); r.cycle = r; list(r)",
        numbers,
        tmp_path / "trace.json",
    )
    assert (tmp_path / "trace.json").exists()


@pytest.mark.parametrize(
    "code",
    [
        "with headrace.Reader(stuck, batch_size=4000) as reader: list(reader)",
        """
        def once_stuck(value):
            os.write(1, b"stuck\\n")
            simulate_latency(0.05)
            return value
        list(headrace.Reader(sys.argv[1], [once_stuck], epochs="forever"))
        """,
        """
        def never():
            print("stuck", flush=True)
            yield threading.Event().wait()
        headrace.Reader(never)
        """,
        """
        reader = READERS["native"]()
        print("stuck", flush=True)
        all(reader)
        """,
    ],
    ids=["waiting", "in a step", "opening", "busy"],
)
def test_ctrl_c_ends_any_wait(package_env, numbers, code):
    guarded = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    command = [sys.executable, "-c", PRELUDE + guarded + textwrap.dedent(code), numbers]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=package_env, text=True, **pipes) as process:
        try:
            assert process.stdout.readline() == "stuck\n"
            if "READERS" not in code:  # Only the busy reader need never wait.
                wait_until(lambda: psutil.Process(process.pid).status() == psutil.STATUS_SLEEPING)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=30)[1].endswith("KeyboardInterrupt\n")
        finally:
            process.kill()


def test_other_threads_run_while_one_waits(script):
    script(
        """
        import threading, headrace
        waiting, freed = threading.Event(), threading.Event()
        def samples():
            yield 1
            waiting.set()
            freed.wait()
            yield 2
        threading.Thread(target=lambda: waiting.wait() and freed.set()).start()
        assert [b["data"].tolist() for b in headrace.Reader(samples, batch_size=2)] == [[1, 2]]
        """
    )


def test_2000_abandoned_iterators_leave_nothing(script, photos, numbers):
    script(
        """
        import ctypes, gc, os, sys, headrace
        from tests.support.waiting import wait_until
        class Heap(ctypes.Structure):
            _fields_ = [("fields", ctypes.c_size_t * 10)]
        mallinfo = ctypes.CDLL(None).mallinfo2
        mallinfo.restype = Heap

        def count(name):
            return len(os.listdir(f"/proc/self/{name}"))

        def memory():
            heap = mallinfo().fields
            sys._clear_type_cache()
            gc.collect()
            return heap[4] + heap[7], sys.getallocatedblocks()

        shared = headrace.Reader(sys.argv[2], batch_size=4)
        readers = [
            lambda: headrace.Reader(sys.argv[1], "decode_jpeg | center_crop(8)", threads=2),
            lambda: headrace.Reader(sys.argv[2], [abs], threads=2),
            lambda: headrace.Reader(lambda: range(9), threads=2),
            lambda: shared,
        ]
        def abandon(turns):
            for turn in range(turns):
                tensor, *_ = next(iter(readers[turn % 4]())).values()
                tensor.__dlpack__(), tensor.__dlpack__(copy=True), tensor.numpy(), tensor.lod

        abandon(100)
        threads, files, before = count("task"), count("fd"), memory()
        abandon(2000)
        # A joined thread stays listed for a moment.
        wait_until(lambda: count("task") <= threads and count("fd") <= files)
        after = memory()
        assert after[0] - before[0] < 100_000 and after[1] - before[1] < 400, (before, after)
        """,
        photos,
        numbers,
        timeout=300,
    )


def test_a_reader_in_a_cycle_is_collected_on_any_thread(script, numbers):
    script(
        """
        import contextlib, gc, os, sys, threading, weakref, headrace
        from tests.support.waiting import wait_until
        gc.disable()
        held, dropped = threading.Event(), threading.Event()

        class Owner:
            def __init__(self):
                self.reader = headrace.Reader(sys.argv[1], [self.step], epochs="forever")
                next(iter(self.reader))
            def step(self, value):
                return value

        import numpy
        threads = len(os.listdir("/proc/self/task"))
        Owner()
        def step(value):
            if threading.current_thread() is not threading.main_thread():
                held.set()
                dropped.wait()
                gc.collect()
            return value
        reader = headrace.Reader(sys.argv[1], [step], epochs="forever", threads=2, timeout=0.05)
        reader.cycle = reader
        with contextlib.suppress(TimeoutError):
            any(held.is_set() for _ in reader)
        held.wait()
        watched = weakref.ref(reader)
        del reader
        dropped.set()
        wait_until(lambda: watched() is None)

        def threads_are_gone():
            gc.collect()
            return len(os.listdir("/proc/self/task")) <= threads
        wait_until(threads_are_gone)
        """,
        numbers,
    )


def test_a_fork_needs_a_reader_of_its_own(script, numbers):
    script(
        """
        import os, sys, warnings, headrace
        warnings.simplefilter("ignore", DeprecationWarning)
        context = headrace.Context(2)
        reader = headrace.Reader(sys.argv[1], batch_size=10, context=context)
        loop = iter(reader)
        for step in range(10):
            held = next(loop)["data"]
            assert held.tolist() == list(range(10 * step, 10 * step + 10))
            if os.fork():
                assert os.wait()[1] == 0
                continue
            uses = [lambda: next(loop), lambda: list(reader), reader.state_dict]
            for use in [*uses, lambda: headrace.Reader(sys.argv[1], context=context)]:
                try:
                    use()
                    sys.exit("it did not raise")
                except RuntimeError as error:
                    assert "fork" in str(error)
            assert held.tolist()[0] == 10 * step
            del held
            reader.close()
            assert sum(len(batch["data"]) for batch in headrace.Reader(sys.argv[1])) == 100
            sys.exit()
        """,
        numbers,
    )


def test_importing_loads_nothing_heavy(script):
    script("import sys, headrace; assert not {'numpy', 'torch', 'pyarrow'} & set(sys.modules)")
