"""gpu_bundle.py BUILD FOLDER: fills FOLDER with the GPU check, its programs and their libraries."""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
GPU_SUITE = re.compile(r"\(\s*\w+_gpu\s*,")
PROGRAMS = ["headrace", "bench/overlap"]
LIBRARY = "libheadrace.so.0"
LOADED_ON_FIRST_USE = ["libopenblas.so.0"]
# Every machine that runs PyTorch has these, and the driver and PyTorch need that machine's own.
SYSTEM = re.compile(r"(ld-linux.*|lib(c|m|mvec|dl|rt|anl|resolv|util|pthread|gcc_s|stdc\+\+))\.so")


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def gpu_tests(build: Path) -> Iterator[str]:
    """The test programs that have a suite named `*_gpu`."""
    for target in json.loads((build / "meson-info" / "intro-targets.json").read_text()):
        if target["type"] != "executable" or not target["name"].startswith("test_"):
            continue
        sources = [name for group in target["target_sources"] for name in group.get("sources", [])]
        if any(GPU_SUITE.search(Path(name).read_text("utf-8")) for name in sources):
            yield f"tests/{target['name']}"


def libraries_of(*binaries: Path) -> dict[str, Path]:
    found = re.findall(r"(?m)^\s*(\S+) => (/.*) \(0x", output("ldd", *binaries))
    return {name: Path(path) for name, path in found if not SYSTEM.match(name)}


def fill(folder: Path, files: dict[str, Path]) -> None:
    folder.mkdir(parents=True)
    for name, path in files.items():
        shutil.copy(path, folder / name)


def main(build: Path, folder: Path) -> None:
    targets = [*PROGRAMS, *gpu_tests(build)]
    subprocess.run(["ninja", "--quiet", "-C", build, "all", *targets], check=True)
    programs = {Path(target).name: build / target for target in targets}
    # Python gets only `lib`, lest Criterion's many libraries take the place of its own.
    library = {LIBRARY: build / LIBRARY, **libraries_of(build / LIBRARY)}
    others = {
        name: Path(output("cc", f"-print-file-name={name}").strip()) for name in LOADED_ON_FIRST_USE
    }
    others |= libraries_of(*others.values(), *programs.values())

    fill(folder, {path.name: path for path in (ROOT / "tests/queues/device/bundle").glob("*.py")})
    fill(folder / "bin", programs)
    package = (build / "python" / "headrace").glob("*.*")
    fill(folder / "headrace", {path.name: path for path in package if path.is_file()})
    fill(folder / "lib", library)
    fill(folder / "lib" / "programs", {name: others[name] for name in others.keys() - library})


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
