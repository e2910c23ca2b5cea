"""The runner behind ./dev test can fail, and CI lets no skip pass that is not declared."""

import json
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import pytest

from scripts import run_tests
from scripts.run_tests import Job, Result
from tests.support.waiting import PATIENCE_SECONDS

ROOT = Path(__file__).resolve().parents[2]
ABSENT = 'sys.modules["{0}"] = None; pytest.importorskip("{0}")'


def python_job(folder, code):
    file = folder / "test_made.py"
    file.write_text(f"import sys, pytest\n{code}\n")
    return Job("python", file.name, partial(run_tests.run_pytest, str(file)))


def c_job(folder, body):
    source, program = folder / "made.c", folder / "made"
    source.write_text(f"#include <criterion/criterion.h>\nTest(made, one) {{ {body} }}\n")
    subprocess.run(["cc", source, "-o", program, "-lcriterion"], check=True)
    return Job("release", "made", partial(run_tests.run_criterion, [str(program)], folder, {}))


@pytest.mark.parametrize(
    ("make", "code", "is_declared"),
    [
        (python_job, 'def test(): pytest.skip("needs HEADRACE_TEST_DATA")', True),
        (python_job, ABSENT.format("tensorflow"), True),
        (python_job, "def test(): " + ABSENT.format("tensorflow"), True),
        (python_job, ABSENT.format("torch"), False),
        (python_job, 'def test(): pytest.skip("needs tensorflow, torch")', False),
        (python_job, "@pytest.mark.xfail\ndef test(): assert False", False),
        (c_job, 'cr_skip_test("needs an NVIDIA GPU");', True),
        (c_job, 'cr_skip_test("needs a faster machine");', False),
    ],
)
def test_a_skip_fails_in_ci_unless_declared(tmp_path, monkeypatch, capsys, make, code, is_declared):
    job = make(tmp_path, code)
    monkeypatch.setenv("CI", "true")
    assert run_tests.run_side_by_side([job]) == (0 if is_declared else 1)
    closing = "0 failed, 1 skipped" if is_declared else "1 failed, 0 skipped"
    assert capsys.readouterr().out.endswith(f"\n0 passed, {closing}\n")


def test_any_skip_passes_outside_ci(monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    assert run_tests.run_side_by_side([Job("", "", lambda: Result(skip_reasons=["any"]))]) == 0


@pytest.mark.parametrize(
    ("make", "code", "status"),
    [
        (python_job, "def test(): pass", 0),
        (python_job, "def test(): assert False", 1),
        (python_job, "def test(): import os; os.abort()", 1),
        (python_job, "", 1),
        (c_job, "cr_assert(1);", 0),
        (c_job, "cr_assert(0);", 1),
        (c_job, "__builtin_trap();", 1),
    ],
)
def test_a_failure_among_passes_fails_the_run(tmp_path, make, code, status):
    passing = Job("", "", lambda: Result(passed=1))
    assert run_tests.run_side_by_side([passing, make(tmp_path, code), passing]) == status


@pytest.mark.parametrize(
    ("make", "code", "name"),
    [
        (python_job, "def test_one(): assert 0, 'the cause'", "test_one"),
        (c_job, 'cr_assert(0, "the cause");', "made::one"),
    ],
)
def test_the_end_of_a_run_names_each_failure_and_its_cause(tmp_path, capsys, make, code, name):
    run_tests.run_side_by_side([make(tmp_path, code)])
    summary = capsys.readouterr().out.partition("FAILED: ./dev test")[2]
    assert name in summary
    assert "the cause" in summary


def test_a_run_without_tests_fails():
    assert run_tests.run_side_by_side([]) == 1


def test_jobs_run_side_by_side(monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0, 1})
    both = threading.Barrier(2, timeout=PATIENCE_SECONDS)

    def meet():
        both.wait()
        return Result(passed=1)

    assert run_tests.run_side_by_side([Job("", "a", meet), Job("", "b", meet)]) == 0


def test_a_hung_program_is_ended(tmp_path, monkeypatch):
    monkeypatch.setattr(run_tests, "TIMEOUT_S", 0.1)
    status, output = run_tests.run(
        [sys.executable, "-c", "import signal; signal.pause()"], tmp_path
    )
    assert status
    assert "still running" in output


def test_the_slow_files_exist():
    assert [name for name in run_tests.SLOW if "/" in name and not (ROOT / name).exists()] == []


def test_every_file_of_c_tests_is_built():
    """One that no meson.build names would never run, and never fail."""
    commands = json.loads((ROOT / "build" / "compile_commands.json").read_text())
    built = {Path(entry["directory"], entry["file"]).resolve() for entry in commands}
    if not any(path.name == "mock_cuda.c" for path in built):
        built |= set(ROOT.glob("tests/**/test_mock_cuda.c"))
    assert set(ROOT.glob("tests/**/test_*.c")) - built == set()
