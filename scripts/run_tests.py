"""Builds and runs the tests of configured build folders, and adds up the results."""

import argparse
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parent.parent
TIMEOUT_S = 900
THREADED_SUITE = re.compile(r"\(\s*\w+_threads\s*,")
# For each build, the faults of tests/support/canary.c that it must catch, and the report's words.
CANARIES = {
    "asan": {
        "leak": "LeakSanitizer",
        "overrun": "heap-buffer-overflow",
        "overflow": "signed integer overflow",
    },
    "tsan": {"race": "data race"},
}

Tally = Counter[str]


@dataclass
class Program:
    name: str
    command: list[str]
    env: dict[str, str]
    targets: list[str]
    threaded: bool


def summary(tally: Tally) -> str:
    return ", ".join(f"{tally[word]} {word}" for word in ("passed", "failed", "skipped"))


def run(command: list[str], cwd: Path, env: dict[str, str] | None = None) -> tuple[bool, str]:
    """Whether it succeeded, and its output. A hung program is ended with its children."""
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
        try:
            process.wait(TIMEOUT_S)
        except subprocess.TimeoutExpired:
            print(f"still running after {TIMEOUT_S} s", file=output)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
        output.seek(0)
        return process.wait() == 0, output.read()


def build(folder: Path, targets: list[str]) -> bool:
    ok, output = run(["ninja", *targets], folder)
    if not ok:
        print(re.sub(r"(?m)^\[\d+/\d+\] .*\n", "", output))
    return ok


def programs(folder: Path) -> list[Program]:
    def introspect(name: str) -> Any:
        return json.loads((folder / "meson-info" / f"intro-{name}.json").read_text())

    targets = {target["id"]: target for target in introspect("targets")}
    found = []
    for test in introspect("tests"):
        needed = [targets[name] for name in test["depends"]]
        sources = [
            Path(source)
            for target in needed
            if test["cmd"][0] in target["filename"]
            for group in target["target_sources"]
            for source in group.get("sources", [])
        ]
        outputs = [os.path.relpath(target["filename"][0], folder) for target in needed]
        threaded = any(THREADED_SUITE.search(source.read_text("utf-8")) for source in sources)
        found.append(Program(test["name"], test["cmd"], test["env"], outputs, threaded))
    return found


def run_criterion(program: Program, folder: Path, suffix: str) -> Tally:
    """Runs the suites whose names end in `suffix`."""
    with tempfile.NamedTemporaryFile("r", errors="replace") as report:
        command = [*program.command, f"--filter=*{suffix}/*", f"--tap={report.name}"]
        ok, output = run(command, folder, program.env)
        results = re.findall(rf"(?m)^(ok|not ok) - (\w*{suffix}::\w+)(.*)", report.read())
    tally = Tally()
    for verdict, name, rest in results:
        if "# SKIP" in rest:
            print(f"  skipped {name}:{rest.partition('# SKIP')[2]}")
            tally["skipped"] += 1
        else:
            tally["passed" if verdict == "ok" else "failed"] += 1
    if not ok or not results:
        print(output)
        # A leak is found after its test has passed, and shows only in the exit status.
        tally["failed"] = max(tally["failed"], 1)
    return tally


def run_canaries(stage: str, folder: Path) -> Tally:
    """A sanitizer that cannot turn the run red would make every other result meaningless."""
    tally = Tally()
    for fault, words in CANARIES.get(stage, {}).items():
        ok, output = run(["tests/canary", f"--filter=canary/{fault}"], folder)
        caught = not ok and words in output
        if not caught:
            print(f"{output}\n{stage} did not catch the canary's {fault}")
        tally["passed" if caught else "failed"] += 1
    return tally


def c_stage(stage: str, only: str) -> Tally:
    folder = ROOT / ("build" if stage == "release" else f"build-{stage}")
    chosen = [
        program
        for program in programs(folder)
        if re.search(only, program.name) and (program.threaded or stage != "tsan")
    ]
    targets = [target for program in chosen for target in program.targets]
    if stage in CANARIES:
        targets.append("tests/canary")
    if targets and not build(folder, targets):
        return Tally(failed=1)
    total = run_canaries(stage, folder)
    for program in chosen:
        start = time.monotonic()
        tally = run_criterion(program, folder, "_threads" if stage == "tsan" else "")
        print(f"  {program.name} ({summary(tally)}) {time.monotonic() - start:.1f} s")
        total += tally
    return total


def python_stage(only: str) -> Tally:
    files = [str(path.relative_to(ROOT)) for path in sorted(ROOT.glob("tests/**/test_*.py"))]
    files = [name for name in files if re.search(only, name)]
    if not files:
        return Tally()
    if not build(ROOT / "build", ["all"]):
        return Tally(failed=1)
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch) / "report.xml"
        command = [sys.executable, "-m", "pytest", "-q", f"--junitxml={report}", *files]
        status = subprocess.run(command, cwd=ROOT).returncode
        cases = list(ElementTree.parse(report).iter("testcase")) if report.exists() else []
    tally = Tally()
    for case in cases:
        tags = {child.tag for child in case}
        failed = tags & {"failure", "error"}
        tally["failed" if failed else "skipped" if "skipped" in tags else "passed"] += 1
    # Status 5 says that nothing ran, as when every module skipped itself.
    if status and not (status == 5 and tally["skipped"]):
        tally["failed"] = max(tally["failed"], 1)
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "stages", nargs="+", choices=["release", "asan", "tsan", "coverage", "python"]
    )
    parser.add_argument("--only", default="")
    args = parser.parse_args()

    total = Tally()
    for stage in args.stages:
        print(f"== {stage}", flush=True)
        total += python_stage(args.only) if stage == "python" else c_stage(stage, args.only)
    print(summary(total))
    return 1 if total["failed"] or not total else 0


if __name__ == "__main__":
    sys.exit(main())
