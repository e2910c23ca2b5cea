"""The package as users install it. All of this compiles the library once."""

import functools
import hashlib
import os
import re
import shlex
import shutil
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import soundfile

from scripts import wheel_licenses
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

AUDIO_JOB = """
import sys, headrace, numpy as np
from pathlib import Path

def mapped():
    return {word for word in Path("/proc/self/maps").read_text().split() if ".so" in word}

def read(chain):
    return [batch["audio"].numpy() for batch in headrace.Reader(sys.argv[1], chain)]

before = mapped()
decoded = read("decode_audio")
assert [len(audio) for audio in read("decode_audio(rate=8000)")] == [4000] * 5
print(*mapped() - before)
np.savez("decoded.npz", *decoded)
"""

# soundfile's own copy answers to libsndfile.so.1. PyTorch makes its libgomp global.
NEIGHBOURS = """
import ctypes, soundfile, soxr
for name in ("libgomp.so.1", "libsoxr.so.0"):
    ctypes.CDLL(name, ctypes.RTLD_GLOBAL)
    assert [line for line in open("/proc/self/maps") if "/" + name in line]
soundfile.write("written.mp3", soxr.resample([0.0] * 8000, 8000, 16000), 16000)
assert soundfile.info("written.mp3").frames == 16000
"""

C_JOB = """
#include <headrace/headrace.h>

int main(int argc, char **argv)
{
    hr_reader *reader = low_level_reader(.source = argv[argc - 1], .batch_size = 5,
                                         .parser_chain = "decode_audio(rate=8000)");
    hr_batch *batch;
    if (!reader || hr_reader_next(reader, &batch, NULL)) return 1;
    return hr_tensor_count(hr_batch_get(batch, "audio")) != 5 * 4000;
}
"""

CMAKE_PROJECT = """
cmake_minimum_required(VERSION 3.16)
project(job C)
find_package(headrace 0.1 REQUIRED)
add_executable(job job.c)
target_link_libraries(job headrace::headrace)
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


@pytest.fixture(scope="module")
def package(from_wheel):
    (folder,) = from_wheel.glob("lib/*/*/headrace")
    return folder


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    """Half a second in each format."""
    folder = tmp_path_factory.mktemp("recordings")
    (folder / "tone").mkdir()
    subtypes = {"a.wav": None, "b.flac": None, "c.mp3": None, "d.ogg": "VORBIS", "e.ogg": "OPUS"}
    for name, subtype in subtypes.items():
        soundfile.write(folder / "tone" / name, 0.5 * np.sin(np.arange(8000) / 7), 16000, subtype)
    return folder


def read_recordings(python, recordings, folder, code=AUDIO_JOB, **variables):
    """Checks the samples, and gives the libraries that reading them has loaded."""
    loaded = run(python, "-c", code, recordings, cwd=folder, **variables).split()
    decoded = np.load(folder / "decoded.npz").values()
    for samples, path in zip(decoded, sorted(recordings.glob("*/*")), strict=True):
        np.testing.assert_allclose(samples, soundfile.read(path)[0], atol=1e-4, err_msg=path.name)
    return loaded


def assert_own_audio_libraries(loaded, from_wheel):
    """So the system's were not needed, and these had not been loaded before."""
    own = [Path(path).name for path in loaded if path.startswith(str(from_wheel))]
    assert {"libsndfile", "libsoxr", "libmpg123"} <= {name.split("-")[0] for name in own}
    others = [path for path in loaded if not path.startswith(str(from_wheel))]
    assert [path for path in others if not Path(path).name.startswith(SYSTEM)] == []


def libraries_started_by(folder, *command):
    run(*command, cwd=folder, LD_DEBUG="libs", LD_DEBUG_OUTPUT=folder / "loader")
    (log,) = folder.glob("loader.*")
    return re.findall(r"calling init: (\S+)", log.read_text())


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


def test_the_wheel_is_complete_and_stands_alone(wheel, from_wheel, package):
    assert "-abi3-manylinux" in wheel.name
    sources = [
        path for path in (ROOT / "python" / "headrace").glob("*.*") if path.suffix != ".build"
    ]
    wanted = {f"headrace/{path.name}" for path in sources}
    wanted |= {f"headrace/{path.relative_to(ROOT)}" for path in ROOT.glob("include/headrace/*.h")}
    assert wanted <= set(zipfile.ZipFile(wheel).namelist())
    assert not re.search("libjbig|libmp3lame", " ".join(zipfile.ZipFile(wheel).namelist()))  # GPL
    for binary in ("_native.abi3.so", "headrace"):
        for line in run("ldd", package / binary).splitlines():
            assert str(from_wheel) in line or any(name in line for name in SYSTEM), line


def test_a_build_from_source_reads_audio(from_git, recordings, tmp_path):
    loaded = read_recordings(from_git / "bin" / "python", recordings, tmp_path)
    assert [path for path in loaded if "/libsndfile.so" in path]


def test_the_wheel_loads_its_own_audio_libraries_on_first_use(from_wheel, recordings, tmp_path):
    loaded = read_recordings(from_wheel / "bin" / "python", recordings, tmp_path)
    assert_own_audio_libraries(loaded, from_wheel)


@pytest.mark.parametrize(
    "code", [NEIGHBOURS + AUDIO_JOB, AUDIO_JOB + NEIGHBOURS], ids=["before", "after"]
)
def test_other_copies_share_the_process(from_wheel, package, recordings, tmp_path, code):
    loaded = read_recordings(sys.executable, recordings, tmp_path, code, PYTHONPATH=package.parent)
    assert_own_audio_libraries(loaded, from_wheel)


def test_the_command_loads_the_same(from_wheel, package, recordings, tmp_path):
    command = [package / "headrace", "check", recordings, "--parser-chain=decode_audio(rate=8000)"]
    assert_own_audio_libraries(libraries_started_by(tmp_path, *command), from_wheel)


@pytest.mark.parametrize("tool", ["cmake", "pkg-config"])
def test_a_c_program_links_with_the_wheel(from_wheel, package, recordings, tmp_path, tool):
    (tmp_path / "job.c").write_text(C_JOB)
    if tool == "cmake":
        (tmp_path / "CMakeLists.txt").write_text(CMAKE_PROJECT)
        run("cmake", "-GNinja", f"-DCMAKE_PREFIX_PATH={package}", ".", cwd=tmp_path)
        run("ninja", cwd=tmp_path)
    else:
        flags = run(tool, "--cflags", "--libs", "headrace", PKG_CONFIG_PATH=package / "pkgconfig")
        run("cc", "job.c", "-o", "job", *shlex.split(flags), cwd=tmp_path)
    assert_own_audio_libraries(libraries_started_by(tmp_path, "./job", recordings), from_wheel)


def test_every_library_has_its_licence(package):
    (licences,) = package.parent.glob("headrace-*.dist-info/licenses/bundled")
    table = re.findall(
        r"(?m)^\| (lib\S+) \| .+? \| (\S*) ?\|", (licences / "README.md").read_text()
    )
    assert [file for file, _ in table] == sorted(os.listdir(package.parent / "headrace.libs"))
    for file, owner in table:
        if not file.startswith("libheadrace-"):
            original = Path("/usr/share/doc", owner, "copyright").read_bytes()
            assert (licences / owner / "copyright").read_bytes() == original
    assert "LESSER GENERAL PUBLIC LICENSE" in (licences / "libsndfile1" / "LGPL-2.1").read_text()
    assert "RUNTIME LIBRARY EXCEPTION" in (licences / "libgomp1" / "copyright").read_text()


def test_libraries_without_a_fit_licence_are_refused(tmp_path, monkeypatch):
    real = Path(run("cc", "-print-file-name=libsoxr.so").strip()).resolve()
    digest = hashlib.sha256(real.read_bytes()).hexdigest()[:8]
    reasons = {
        "libjbig-01234567.so.0": "plain GPL",
        "libmp3lame-01234567.so.0": "plain GPL",
        "libnew-01234567.so.1": "read its copyright file",
        "libogg-01234567.so.0": "no installed package",
        real.name.replace(".so", f"-{digest}.so"): "has no licence",
    }
    for folder in ("headrace.libs", "headrace-0.dist-info"):
        (tmp_path / folder).mkdir()
    for name in reasons:
        (tmp_path / "headrace.libs" / name).touch()
    monkeypatch.setattr(wheel_licenses, "DOCS", tmp_path / "no-docs")
    refusals = wheel_licenses.add_licences(tmp_path, [])
    for refusal, (name, reason) in zip(refusals, reasons.items(), strict=True):
        assert refusal.startswith(name) and reason in refusal
