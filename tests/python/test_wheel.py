"""The package as users install it. All of this compiles the library once."""

import functools
import os
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support import commands

ROOT = Path(__file__).resolve().parents[2]
CLEAN_ENV = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "LD_LIBRARY_PATH")}
SYSTEM = ("ld-linux", "libc.so", "libm.so", "libz.so", "libstdc++", "libgcc_s", "linux-vdso")

IMAGE_JOB = """
import sys, headrace, headrace.executor, numpy as np
assert headrace.__file__.startswith(sys.prefix)
chain = "decode_image | random_resized_crop(224) | random_flip | normalize(imagenet)"
batches = list(headrace.Reader(sys.argv[1], parser_chain=chain, batch_size=8, shuffle=True))
shapes = [np.from_dlpack(batch["image"]).shape for batch in batches]
assert shapes == [(8, 3, 224, 224), (4, 3, 224, 224)]
"""


run = functools.partial(commands.run, environment=CLEAN_ENV)


def fresh_environment(folder, *pip_arguments):
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin" / "python"]
    run(*pip, "install", "--no-compile", *pip_arguments, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    """Installed from a repository of the working tree. pip keeps the wheel that it builds."""
    if not (ROOT / ".git").exists():
        pytest.skip("needs the repository's history, as a git checkout")
    folder = tmp_path_factory.mktemp("git")
    source = folder / "source"
    for name in run("git", "ls-files", "-zco", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name)
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--no-verify", "-m", "all"]):
        run(*git, *words)
    address = f"git+file://{source}@{run(*git, 'rev-parse', 'HEAD').strip()}"
    installed = fresh_environment(folder / "venv", "--cache-dir", folder / "cache", address)
    shutil.rmtree(source)
    return installed


@pytest.fixture(scope="module")
def wheel(from_git, tmp_path_factory):
    (built,) = (from_git.parent / "cache").rglob("headrace-*.whl")
    folder = tmp_path_factory.mktemp("dist")
    run(ROOT / "dev", "wheel", "--out", folder, built)
    (repaired,) = folder.iterdir()
    return repaired


@pytest.fixture(scope="module")
def from_wheel(wheel, tmp_path_factory):
    return fresh_environment(tmp_path_factory.mktemp("venv"), wheel)


@pytest.fixture(params=["from_git", "from_wheel"])
def installed(request):
    return request.getfixturevalue(request.param)


def test_the_image_job_runs(installed, photos, tmp_path):
    run(installed / "bin" / "python", "-c", IMAGE_JOB, photos, cwd=tmp_path)
    assert "decode_image" in run(installed / "bin" / "headrace", "peek", photos, cwd=tmp_path)
    listed = {path.name.split("-")[0] for path in installed.glob("lib/*/*/*.dist-info")}
    assert listed == {"headrace", "numpy"}


def test_a_plugin_builds_against_its_headers(installed, tmp_path):
    python = installed / "bin" / "python"
    include = run(python, "-c", "import headrace; print(headrace.get_include())", cwd=tmp_path)
    source = ROOT / "plugins" / "examples" / "digits.c"
    run("cc", "-shared", "-fPIC", "-I", include.strip(), source, "-o", "digits.so", cwd=tmp_path)
    (tmp_path / "digits.bin").write_bytes(bytes(3 * 785))
    reader = "headrace.Reader('digits.bin', format='mmap(record_bytes=785)', parser='digits.so')"
    assert run(python, "-c", f"import headrace; print(len(list({reader})))", cwd=tmp_path) == "3\n"


def test_the_wheel_is_complete_and_stands_alone(wheel, from_wheel):
    assert "-abi3-manylinux" in wheel.name
    sources = [
        path for path in (ROOT / "python" / "headrace").glob("*.*") if path.suffix != ".build"
    ]
    wanted = {f"headrace/{path.name}" for path in sources}
    wanted |= {f"headrace/{path.relative_to(ROOT)}" for path in ROOT.glob("include/headrace/*.h")}
    assert wanted <= set(zipfile.ZipFile(wheel).namelist())
    assert not [name for name in zipfile.ZipFile(wheel).namelist() if "libjbig" in name]  # GPL
    (package,) = from_wheel.glob("lib/*/*/headrace")
    for binary in ("_native.abi3.so", "headrace"):
        for line in run("ldd", package / binary).splitlines():
            assert str(from_wheel) in line or any(name in line for name in SYSTEM), line
