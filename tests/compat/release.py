"""Builds the released commit from the repository's history, once, in the cache folder."""

import fcntl
import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COMMIT = "1992202fcd99e4eadce362f80dc04da6519ddec4"
# Results do not depend on the level of optimisation, and this one builds sooner.
OPTIONS = ["-Doptimization=1", "-Dcuda=disabled", "-Dtests=disabled", "-Dpython=enabled"]


def is_in_history() -> bool:
    command = ["git", "-C", str(ROOT), "cat-file", "-e", COMMIT + "^{commit}"]
    if not shutil.which("git"):
        return False
    return subprocess.run(command, capture_output=True).returncode == 0


def run(*command: str | Path, stdin: bytes | None = None) -> bytes:
    done = subprocess.run(command, input=stdin, capture_output=True)
    assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")
    return done.stdout


def built() -> Path:
    """The release's build folder, whose parent holds its sources."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "headrace"
    sources = cache / f"release-{COMMIT[:7]}"
    build, finished = sources / "build", sources / "finished"
    cache.mkdir(parents=True, exist_ok=True)
    with sources.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not finished.exists():
            shutil.rmtree(sources, ignore_errors=True)
            sources.mkdir()
            run("tar", "-x", "-C", sources, stdin=run("git", "-C", ROOT, "archive", COMMIT))
            run("meson", "setup", build, sources, *OPTIONS)
            run("ninja", "-C", build)
            finished.touch()
    return build
