import json
import os
import subprocess
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from tests.compat import corrected, inputs, release
from tests.compat.corrections import CORRECTED

CORRECTED_AREAS = corrected.modules()


@dataclass
class Version:
    """A build of headrace. Its programs run in the folder of inputs, with a cache of their own."""

    build: Path
    data: Path
    cache: Path

    def run(self, *command: object, status: int | None = 0) -> subprocess.CompletedProcess[str]:
        """Whichever build made the program, it gets this version's library and Python package."""
        env = os.environ | {
            "LD_LIBRARY_PATH": str(self.build),
            "PYTHONPATH": f"{self.build}/python:{release.ROOT}",
            "XDG_CACHE_HOME": str(self.cache),
        }
        done = subprocess.run(
            [str(word) for word in command],
            cwd=self.data,
            env=env,
            capture_output=True,
            encoding="utf-8",
            errors="backslashreplace",
            timeout=600,
        )
        assert status is None or done.returncode == status, done.stderr
        return done

    def headrace(self, *words: object, status: int | None = 0) -> subprocess.CompletedProcess[str]:
        return self.run(self.build / "headrace", *words, status=status)

    def observe(self, *words: object) -> Any:
        return json.loads(self.run(sys.executable, "-m", "tests.compat.observe", *words).stdout)


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    if not release.is_in_history():
        pytest.skip(f"needs the repository's history, with commit {release.COMMIT[:7]}")
    version = Version(release.built(), *map(tmp_path_factory.mktemp, ["data", "cache"]))
    inputs.make(version.data, version.build, version.headrace)
    for area in CORRECTED_AREAS:
        area.make(version.data)
    return version


@pytest.fixture(scope="session")
def today(released, headrace, tmp_path_factory):
    return Version(headrace.path.parent, released.data, tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def assert_unchanged() -> Callable[..., None]:
    """Compares each aspect that the release has, but for those that corrected/ lists."""

    def check(
        case: str,
        old: Mapping[str, Any],
        new: Mapping[str, Any],
        corrections: Mapping[tuple[str, str], str] = CORRECTED,
    ) -> None:
        listed = {aspect for name, aspect in corrections if name == case}
        for aspect in sorted(old.keys() | listed):
            if aspect in listed:
                assert new.get(aspect) != old.get(aspect), f"{(case, aspect)} needs no correction"
            else:
                assert new.get(aspect) == old[aspect], f"{(case, aspect)} is not as released"

    return check
