"""Runs clang-tidy on all cores, and not again on a file that passed with the same inputs."""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Seen from the build folder, only the project's own headers start with "../".
TIDY = ["clang-tidy", "--quiet", r"--header-filter=^\.\./"]
FLAGS_WITH_OUTPUTS = {"-o", "-MF", "-MQ"}


def compile_commands(build: Path) -> dict[Path, list[str]]:
    """Each file's compiler call, less the flags that make it write files."""
    commands = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = [word for word in shlex.split(entry["command"]) if word not in ("-MD", "-c")]
        commands[(build / entry["file"]).resolve()] = [
            word
            for before, word in zip(["", *words], words, strict=False)
            if not {before, word} & FLAGS_WITH_OUTPUTS and Path(word).name != "ccache"
        ]
    return commands


def fingerprint(build: Path, path: Path, command: list[str], tool: bytes) -> str | None:
    """Of all that decides the findings: the tool, its settings, the flags and every header."""
    listing = subprocess.run([*command, "-M"], cwd=build, capture_output=True, text=True)
    if listing.returncode:
        return None
    inputs = [build / name for name in shlex.split(listing.stdout.replace("\\\n", " "))[1:]]
    settings = [folder / ".clang-tidy" for folder in path.parents if folder.is_relative_to(ROOT)]
    digest = hashlib.sha256(tool + " ".join(TIDY + command).replace(str(ROOT), "").encode())
    for file in inputs + [file for file in settings if file.exists()]:
        digest.update(hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("files", type=Path, nargs="*")
    args = parser.parse_args()
    args.cache.mkdir(parents=True, exist_ok=True)
    commands = compile_commands(args.build)
    tool = subprocess.check_output(["clang-tidy", "--version"])

    def passes(path: Path) -> bool:
        if path not in commands:
            print(f"{path.relative_to(ROOT)}: not in this build, so not checked by clang-tidy")
            return True
        key = fingerprint(args.build, path, commands[path], tool)
        if key and (args.cache / key).exists():
            return True
        result = subprocess.run([*TIDY, "-p", args.build, path], capture_output=True, text=True)
        if result.returncode:
            print(result.stdout or result.stderr, end="", flush=True)
        elif key:
            (args.cache / key).touch()
        return result.returncode == 0

    # The largest go first, so that no core is left alone with one at the end.
    files = [path.resolve() for path in args.files if path.suffix == ".c"]
    files.sort(key=lambda path: -path.stat().st_size)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(passes, files))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
