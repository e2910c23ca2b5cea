"""Runs the GPU tests, again under compute-sanitizer, then the benchmarks. It needs torchvision."""

import argparse
import importlib.util
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

HERE = Path(__file__).resolve().parent
DEADLINE = time.monotonic() + 570
STEP_LIMIT_S = 200
IMAGE_BYTES = 224 * 224 * 3
# The checks of contracts.py, and the module that each needs.
CONTRACTS = {
    "jax_steps": "jax",
    "cupy_streams": "cupy",
    "pinned_prefetcher": "torch",
    "graph_capture": "torch",
    "captured_batch": "torch",
    "fork_after_loader": "torch",
    "one_field": "numpy",
}


class Failure(Exception):
    pass


class Skip(Exception):
    pass


def run(*command, folders=("lib", "lib/programs"), **variables):
    """The output of a command that succeeds in time, with the bundle's libraries."""
    paths = [*(str(HERE / name) for name in folders), os.getenv("LD_LIBRARY_PATH")]
    libraries = os.pathsep.join(filter(None, paths))
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        process = subprocess.Popen(
            command,
            env={**os.environ, "LD_LIBRARY_PATH": libraries, **variables},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            ending = f"exit status {process.wait(min(STEP_LIMIT_S, DEADLINE - time.monotonic()))}"
        except subprocess.TimeoutExpired:
            ending = "out of time"
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
        log.seek(0)
        if process.wait():
            raise Failure(f"{log.read()[-6000:]}\n{ending}")
        return log.read()


def gpu_suites(program, device, wrapper=()):
    with tempfile.NamedTemporaryFile("r") as report:
        flags = ["--filter=*_gpu/*", "--jobs=1", f"--tap={report.name}"]
        run(*wrapper, program, *flags, HEADRACE_TEST_GPU=device)
        results = re.findall(r"(?m)^ok - \w+_gpu::.*", report.read())
    if not results or any("# SKIP" in line for line in results):
        raise Failure("some tests did not run")
    return f"{len(results)} tests"


def contract(name, device):
    if device == "cpu":
        raise Skip("needs a GPU")
    if not importlib.util.find_spec(CONTRACTS[name]):
        raise Skip(f"needs {CONTRACTS[name]}")
    return run(sys.executable, HERE / "contracts.py", name, device, folders=["lib"])


def sanitized_suites(program, device):
    if device == "cpu":
        raise Skip("needs a GPU")
    toolkit = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve().parent
    sanitizer = shutil.which("compute-sanitizer") or shutil.which("compute-sanitizer", path=toolkit)
    if not sanitizer:
        raise Skip("needs compute-sanitizer")
    with tempfile.TemporaryDirectory() as logs:
        # Criterion tests in child processes. Some tests make calls fail on purpose.
        flags = ["--target-processes=all", "--require-cuda-init=no", "--report-api-errors=no"]
        try:
            summary = gpu_suites(program, device, [sanitizer, *flags, f"--log-file={logs}/%p"])
        except Failure as failure:
            summary = failure
        findings = "".join(path.read_text(errors="replace") for path in Path(logs).iterdir())
    counts = re.findall(r"ERROR SUMMARY: (\d+)", findings)
    if isinstance(summary, Failure) or set(counts) != {"0"}:
        raise Failure(f"{summary}\n{findings[:6000]}")
    return summary


def slow_trainer(device):
    """A whole reader, through the command, before a trainer that is slower than it."""
    with tempfile.NamedTemporaryFile() as images:
        images.write(os.urandom(256 * IMAGE_BYTES))
        images.flush()
        report = run(
            HERE / "bin" / "headrace",
            *("bench", images.name, f"--format=mmap(record_bytes={IMAGE_BYTES})"),
            "--parser-chain=reshape([224,224,3]) | random_flip | normalize(imagenet)",
            *("--batch-size=32", "--shuffle", "--epochs=forever", f"--device={device}"),
            *("--step-ms=50", "--seconds=5", "--json"),
        )
    stalled = json.JSONDecoder().raw_decode(report[report.index("{") :])[0]["stall_fraction"]
    if stalled >= 0.01:
        raise Failure(f"the trainer waited {stalled:.2%} of its time, and the target is under 1%")
    return f"it waited {stalled:.3%} of its time"


def steps(device):
    """Each has a name and a function."""
    inner = "test:0" if device == "cpu" else device
    programs = sorted((HERE / "bin").glob("test_*"))
    for program in programs:
        yield program.name, partial(gpu_suites, program, inner)
    yield "PyTorch", partial(run, sys.executable, HERE / "with_pytorch.py", device, folders=["lib"])
    for name in CONTRACTS:
        yield name, partial(contract, name, device)
    yield "ResNet-50", partial(run, sys.executable, HERE / "resnet50.py", device, folders=["lib"])
    yield "overlap", partial(run, HERE / "bin" / "overlap", inner)
    yield "slow trainer", partial(slow_trainer, device)
    for program in programs:
        yield f"{program.name} under compute-sanitizer", partial(sanitized_suites, program, device)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda:0", help="cuda:N, or cpu to try the bundle")
    device = parser.parse_args().device
    tally = {"passed": 0, "failed": 0, "skipped": 0}
    for name, step in steps(device):
        start = time.monotonic()
        try:
            verdict, words = "passed", step()
        except Skip as skip:
            verdict, words = "skipped", str(skip)
        except Failure as failure:
            verdict, words = "failed", str(failure)
        tally[verdict] += 1
        print(f"{verdict} {name} ({time.monotonic() - start:.0f} s): {words.strip()}", flush=True)
    if device == "cpu":
        print("This was a trial on the CPU. It is no GPU result.")
    print(", ".join(f"{count} {verdict}" for verdict, count in tally.items()))
    return 1 if tally["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
