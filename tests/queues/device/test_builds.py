"""What the build promises about CUDA, and that the GPU check can fail."""

import importlib.util
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
LIBRARY = ROOT / "build" / "libheadrace.so"


def test_the_library_holds_the_cuda_backend():
    if not (shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc") or os.getenv("CI")):
        pytest.skip("needs the CUDA Toolkit")
    assert b"libcuda.so.1" in LIBRARY.read_bytes(), "this build has no CUDA support"


def test_the_library_links_no_cuda_library():
    needed = subprocess.check_output(["ldd", LIBRARY], text=True)
    assert "libc.so" in needed
    assert not re.search(r"lib(cuda|cublas|nv)", needed)
    undefined = subprocess.check_output(["nm", "-D", "--undefined-only", LIBRARY], text=True)
    assert not re.search(r" (cu[A-Z]|cuda|cublas|nvtx)", undefined)


@pytest.fixture
def check():
    spec = importlib.util.spec_from_file_location(
        "check", ROOT / "tests/queues/device/bundle/check.py"
    )
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def suite(folder, line, status=0):
    return script(folder / "suite", f'echo "{line}" > "${{3#--tap=}}"; exit {status}')


@pytest.mark.parametrize(
    ("line", "status"), [("ok - a_gpu::b", 1), ("ok - a_gpu::b # SKIP no GPU", 0), ("", 0)]
)
def test_the_check_fails_unless_gpu_tests_ran_and_passed(check, tmp_path, line, status):
    assert check.gpu_suites(suite(tmp_path, "ok - a_gpu::b"), "cuda:0") == "1 tests"
    with pytest.raises(check.Failure):
        check.gpu_suites(suite(tmp_path, line, status), "cuda:0")


@pytest.mark.parametrize("finding", ["ERROR SUMMARY: 2 errors", "Device not supported"])
def test_the_check_fails_unless_the_sanitizer_is_content(check, tmp_path, monkeypatch, finding):
    def under_sanitizer_that_says(words):
        text = f'echo "{words}" > "${{4#--log-file=}}"; shift 4; exec "$@"'
        script(tmp_path / "compute-sanitizer", text)
        return check.sanitized_suites(suite(tmp_path, "ok - a_gpu::b"), "cuda:0")

    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert under_sanitizer_that_says("ERROR SUMMARY: 0 errors") == "1 tests"
    with pytest.raises(check.Failure, match=finding):
        under_sanitizer_that_says(finding)


def test_the_check_skips_what_the_machine_lacks(check, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda *names, **options: None)
    with pytest.raises(check.Skip, match="needs compute-sanitizer"):
        check.sanitized_suites(suite(tmp_path, "ok - a_gpu::b"), "cuda:0")
    monkeypatch.setitem(check.CONTRACTS, "jax_steps", "absent_module")
    with pytest.raises(check.Skip, match="needs absent_module"):
        check.contract("jax_steps", "cuda:0")


def test_the_check_ends_a_step_that_hangs(check, monkeypatch):
    monkeypatch.setattr(check, "STEP_LIMIT_S", 0.05)
    with pytest.raises(check.Failure, match="out of time"):
        check.run("sleep", "60")
