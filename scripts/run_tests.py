"""Builds the tests of configured build folders, runs them side by side, and adds up the results."""

import argparse
import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parent.parent
# For one program or file. It is there to end a hang, so it allows for a busy machine.
TIMEOUT_S = 1800

# With CI=true, a skip for any other reason fails the run.
LARGE_PEER = r"(tensorflow|nvidia\.dali|jax|paddle)"
DECLARED_SKIPS = [
    "needs (an NVIDIA GPU|the CUDA Toolkit|a build with CUDA)",
    f"needs {LARGE_PEER}(, {LARGE_PEER})*",
    f"could not import '{LARGE_PEER}': .*",
    "needs HEADRACE_TEST_DATA",
    "needs a pretrained model: .*",
    "needs the repository's history.*",
]

# These start first, so that none ends a run alone on one core. --quick leaves them out.
SLOW = [
    "tests/python/test_wheel.py",
    "tests/python/test_torchrun.py",
    "tests/executor/test_training.py",
    "tests/compat/test_binaries.py",
    "tests/docs/test_snippets.py",
    "tests/python/test_pretrained.py",
    "tests/python/test_detection_examples.py",
    "tests/python/test_fine_tune_chats.py",
    "tests/python/test_speech_models.py",
    "tests/parsers/tokenizer/test_whole_tokenizers.py",
    "tests/compat/test_python.py",
    "tests/docs/test_extending.py",
    "tests/compat/test_stored.py",
    "tests/python/test_loader.py",
    "tests/tooling/test_gate.py",
]

# For each build, the faults of tests/support/canary.c that it must catch, and the report's words.
CANARIES = {
    "asan": {
        "leak": "LeakSanitizer",
        "overrun": "heap-buffer-overflow",
        "overflow": "signed integer overflow",
        "invariant": "broken invariant: !is_queued",
    },
    "tsan": {
        "race": "data race",
        "invariant": "broken invariant: !is_queued",
        "lock": "broken invariant: hr_lock_is_mine",
    },
}


@dataclass
class Result:
    passed: int = 0
    failed: int = 0
    skip_reasons: list[str] = field(default_factory=list)
    failed_names: list[str] = field(default_factory=list)
    output: str = ""

    def __str__(self) -> str:
        return f"{self.passed} passed, {self.failed} failed, {len(self.skip_reasons)} skipped"


@dataclass
class Job:
    stage: str
    name: str
    run: Callable[[], Result]


# The process groups of the commands that are under way.
running: set[int] = set()


def end_group(group: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)


def run(command: list[str], cwd: Path, env: dict[str, str] | None = None) -> tuple[int, str]:
    """Its exit status and its output. A hung program is ended with its children."""
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        process = subprocess.Popen(
            command,
            cwd=cwd,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        running.add(process.pid)
        try:
            process.wait(TIMEOUT_S)
        except subprocess.TimeoutExpired:
            print(f"still running after {TIMEOUT_S} s", file=output)
        finally:
            if process.poll() is None:
                end_group(process.pid)
            running.discard(process.pid)
        output.seek(0)
        return process.wait(), output.read()


def build(folder: Path, targets: list[str]) -> None:
    status, output = run(["ninja", *targets], folder)
    if status:
        print(re.sub(r"(?m)^\[\d+/\d+\] .*\n", "", output))
        sys.exit(f"the build in {folder} failed")


def run_criterion(command: list[str], folder: Path, env: dict[str, str]) -> Result:
    with tempfile.NamedTemporaryFile("r", errors="replace") as report:
        # Each core has a program of its own. A second job only keeps the last ones from idling.
        status, output = run([*command, "--jobs=2", f"--tap={report.name}"], folder, env)
        verdicts = re.findall(r"(?m)^(ok|not ok) - (\w+::\w+)(.*)", report.read())
    result = Result(output=output)
    for verdict, name, rest in verdicts:
        if "# SKIP" in rest:
            result.skip_reasons.append(rest.partition("# SKIP")[2].strip())
        elif verdict == "ok":
            result.passed += 1
        else:
            result.failed += 1
            result.failed_names.append(name + rest)
    # A leak is found after its test has passed, and shows only in the exit status.
    if status or not verdicts:
        result.failed = max(result.failed, 1)
    return result


def run_canary(folder: Path, fault: str, words: str) -> Result:
    """A sanitizer that cannot turn the run red would make every other result meaningless."""
    status, output = run(["tests/canary", f"--filter=canary/{fault}"], folder)
    if status and words in output:
        return Result(passed=1)
    return Result(failed=1, output=f"{output}\nthe sanitizer did not catch this fault")


def skip_reason(skipped: ElementTree.Element) -> str:
    """Of a module that skipped itself, pytest gives it only inside the text of a tuple."""
    inside = re.search(r"""['"]Skipped: (.*)['"]\)$""", skipped.text or "")
    return inside[1] if inside else skipped.get("message", "")


def run_pytest(file: str) -> Result:
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch) / "report.xml"
        flags = ["-q", f"--junitxml={report}", f"--basetemp={scratch}/tmp"]
        status, output = run([sys.executable, "-m", "pytest", *flags, file], ROOT)
        cases = list(ElementTree.parse(report).iter("testcase")) if report.exists() else []
    result = Result(output=output)
    for case in cases:
        skipped = case.find("skipped")
        if {child.tag for child in case} & {"failure", "error"}:
            result.failed += 1
            result.failed_names.append(case.get("name", ""))
        elif skipped is not None:
            result.skip_reasons.append(skip_reason(skipped))
        else:
            result.passed += 1
    # Status 5 says that nothing ran, as when the module skipped itself.
    if status and not (status == 5 and result.skip_reasons):
        result.failed = max(result.failed, 1)
    return result


def c_jobs(stage: str, is_wanted: Callable[[str], bool]) -> list[Job]:
    """Every stage runs every test, so none can escape a sanitizer."""
    folder = ROOT / ("build" if stage == "release" else f"build-{stage}")

    def introspect(name: str) -> Any:
        return json.loads((folder / "meson-info" / f"intro-{name}.json").read_text())

    files = {target["id"]: target["filename"][0] for target in introspect("targets")}
    jobs, targets = [], []
    for test in introspect("tests"):
        if is_wanted(test["name"]):
            targets += [os.path.relpath(files[name], folder) for name in test["depends"]]
            call = partial(run_criterion, test["cmd"], folder, test["env"])
            jobs.append(Job(stage, test["name"], call))
    if not jobs:
        return []
    for fault, words in CANARIES.get(stage, {}).items():
        targets.append("tests/canary")
        jobs.append(Job(stage, f"canary/{fault}", partial(run_canary, folder, fault, words)))
    build(folder, targets)
    return jobs


def python_jobs(is_wanted: Callable[[str], bool]) -> list[Job]:
    """A process for each file, so that files cannot depend on one another."""
    files = [str(path.relative_to(ROOT)) for path in sorted(ROOT.glob("tests/**/test_*.py"))]
    jobs = [Job("python", file, partial(run_pytest, file)) for file in files if is_wanted(file)]
    if jobs:
        build(ROOT / "build", ["all"])
    return jobs


def fail_undeclared_skips(result: Result) -> None:
    for reason in list(result.skip_reasons):
        if not any(re.fullmatch(pattern, reason) for pattern in DECLARED_SKIPS):
            result.skip_reasons.remove(reason)
            result.failed += 1
            result.output += f"\nCI allows no skip for this reason: {reason}"


def run_job(job: Job) -> tuple[Result, str]:
    """The result, and the lines that report it."""
    start = time.monotonic()
    result = job.run()
    if os.environ.get("CI") == "true":
        fail_undeclared_skips(result)
    lines = [result.output] if result.failed else []
    lines.append(f"{job.stage:8}{job.name} ({result}) {time.monotonic() - start:.1f} s")
    for reason, count in Counter(result.skip_reasons).items():
        lines.append(f"{'':10}{count} skipped: {reason}")
    return result, "\n".join(lines)


def failure_summary(job: Job, result: Result) -> str:
    """Enough to find a rare failure again, where only the end of a log is kept."""
    reasons = re.findall(r"(?m)^(?:\[----\]|E  |waited in vain|SUMMARY:).*", result.output)
    details = [f"    {line[:300]}" for line in result.failed_names[:5] + reasons[:5]]
    return "\n".join([f"FAILED: ./dev test {job.stage} --only {job.name}", *details])


def run_side_by_side(jobs: Iterable[Job]) -> int:
    """Prints each result as it comes, and gives the exit status."""
    total, failures = Result(), []
    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
    try:
        futures = {pool.submit(run_job, job): job for job in jobs}
        for future in as_completed(futures):
            result, report = future.result()
            print(report, flush=True)
            total.passed += result.passed
            total.failed += result.failed
            total.skip_reasons += result.skip_reasons
            if result.failed:
                failures.append((futures[future], result))
    finally:
        # Ctrl-C does not reach the commands, since each has a session of its own.
        pool.shutdown(wait=False, cancel_futures=True)
        for group in list(running):
            end_group(group)
    for job, result in failures:
        print(failure_summary(job, result))
    print(total)
    return 1 if total.failed or not (total.passed or total.skip_reasons) else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "stages", nargs="+", choices=["release", "asan", "tsan", "coverage", "python"]
    )
    parser.add_argument("--only", default="")
    parser.add_argument("--quick", action="store_true")
    args = parser.parse_args()

    def is_wanted(name: str) -> bool:
        return bool(re.search(args.only, name)) and not (args.quick and name in SLOW)

    # ninja keeps every core busy by itself, so the builds come one after the other.
    jobs = []
    for stage in args.stages:
        print(f"building for {stage}", flush=True)
        jobs += python_jobs(is_wanted) if stage == "python" else c_jobs(stage, is_wanted)
    jobs.sort(key=lambda job: (job.name not in SLOW, job.stage not in CANARIES))
    return run_side_by_side(jobs)


if __name__ == "__main__":
    sys.exit(main())
