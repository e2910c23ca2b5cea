"""What `meson install` gives to an outside program."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.support.commands import run

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
HEADERS = sorted(path.name for path in (ROOT / "include" / "headrace").glob("*.h"))
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]

PROGRAM = r"""
#include <headrace/headrace.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    hr_error err;
    hr_reader_options options;
    memset(&options, 0, sizeof options);
    options.struct_size = sizeof options;
    options.source = argv[argc - 1];
    options.batch_size = 2;
    options.error = &err;
    hr_reader *reader = hr_reader_open(&options);
    if (!reader) return puts(err.message), 1;
    hr_batch *batch;
    while (hr_reader_next(reader, &batch, &err) == HR_OK) {
        printf("%d ", (int)hr_batch_size(batch));
        hr_batch_release(batch);
    }
    hr_reader_close(reader);
    return 0;
}
"""


def only(folder, pattern):
    (path,) = folder.rglob(pattern)
    return path


@pytest.fixture(scope="module")
def staged(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", folder)
    return folder


@pytest.fixture(scope="module")
def exported(staged):
    listing = run("nm", "--dynamic", "--defined-only", only(staged, "libheadrace.so"))
    return {line.split()[-1] for line in listing.splitlines()}


def pkg_config(staged, *options):
    folder = only(staged, "headrace.pc").parent
    env = {"PKG_CONFIG_LIBDIR": str(folder), "PKG_CONFIG_SYSROOT_DIR": str(staged)}
    return shlex.split(run("pkg-config", *options, "headrace", **env))


def test_the_library_is_versioned(staged):
    version = json.loads(run("meson", "introspect", "--projectinfo", BUILD))["version"]
    library = only(staged, "libheadrace.so").resolve()
    assert library.name == f"libheadrace.so.{version}"
    assert pkg_config(staged, "--modversion") == [version]
    soname = re.search(r"SONAME\s+(libheadrace\.so\.\d+)\n", run("objdump", "-p", library))[1]
    assert library.with_name(soname).resolve() == library


def test_exports_are_the_functions_of_the_public_headers(staged, exported):
    text = "".join(path.read_text() for path in staged.rglob("*.h"))
    declared = set(re.findall(r"(?m)^HR_API\s[^;(]*?(\w+)\(", text))
    assert "hr_reader_open" in exported
    assert [name for name in exported if not name.startswith("hr_")] == []
    assert exported == declared


@pytest.mark.parametrize("header", HEADERS)
@pytest.mark.parametrize(
    ("compiler", "standard"),
    [("cc", "c11"), ("c++", "c++11"), ("g++", "c++17"), ("clang++", "c++17")],
)
def test_a_header_compiles_alone(staged, header, compiler, standard):
    include = only(staged, header).parent.parent
    source = f"#include <headrace/{header}>\n" * 2
    flags = [f"-std={standard}", *STRICT, "-fsyntax-only", f"-I{include}"]
    run(compiler, *flags, "-x", standard[:-2], "-", stdin=source)


@pytest.mark.parametrize(("compiler", "name"), [("cc", "main.c"), ("c++", "main.cc")])
def test_pkg_config_builds_an_outside_program(staged, tmp_path, compiler, name):
    (tmp_path / name).write_text(PROGRAM)
    (tmp_path / "lines.txt").write_text("a\nb\nc\n")
    flags = pkg_config(staged, "--cflags", "--libs")
    run(compiler, *STRICT, tmp_path / name, "-o", tmp_path / "main", *flags)
    libraries = str(only(staged, "libheadrace.so").parent)
    assert run(tmp_path / "main", tmp_path / "lines.txt", LD_LIBRARY_PATH=libraries) == "2 1 "


def test_cmake_builds_the_example_that_feeds_dlpack(staged, tmp_path):
    build, photos = tmp_path / "build", tmp_path / "photos"
    prefix = only(staged, "include").parent
    settings = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_CXX_FLAGS={' '.join(STRICT)}"]
    run("cmake", "-GNinja", "-S", ROOT / "examples", "-B", build, *settings)
    run("cmake", "--build", build)

    colours = np.random.default_rng(0).integers(256, size=(10, 3))
    (photos / "plain").mkdir(parents=True)
    for number, colour in enumerate(colours.tolist()):
        Image.new("RGB", (40, 30), tuple(colour)).save(photos / "plain" / f"{number}.png")
    values = (colours / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    lines = [line.split() for line in run(build / "feed_dlpack", photos).splitlines()]
    assert [line[0] for line in lines] == ["8x3x224x224", "2x3x224x224"]
    means = [values[:8].mean(), values[8:].mean()]
    assert [float(line[-1]) for line in lines] == pytest.approx(means, abs=1e-5)


def test_cmake_compares_versions(staged, tmp_path):
    (version,) = pkg_config(staged, "--modversion")
    served = ["", "0.1", f"{version} EXACT", f"0.1...{version}", "0.1...<999"]
    refused = ["999", "0.0.1 EXACT", f"0.0.1...<{version}", "0.0.1...0.0.2"]
    folder = only(staged, "headraceConfig.cmake").parent
    lines = ["cmake_minimum_required(VERSION 3.19)", "project(versions NONE)"]
    for wanted in served + refused:
        lines += [
            f'find_package(headrace {wanted} QUIET PATHS "{folder}" NO_DEFAULT_PATH)',
            'message(STATUS "found ${headrace_FOUND}")',
        ]
    (tmp_path / "CMakeLists.txt").write_text("\n".join(lines))
    found = re.findall(r"found (\d)", run("cmake", "-GNinja", "-S", tmp_path, "-B", tmp_path / "b"))
    assert found == ["1"] * len(served) + ["0"] * len(refused)


def test_the_installed_command_runs(staged):
    libraries = str(only(staged, "libheadrace.so").parent)
    assert "recordio" in run(only(staged, "bin/headrace"), "list", LD_LIBRARY_PATH=libraries)
