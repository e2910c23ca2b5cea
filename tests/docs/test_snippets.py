"""Every code block of the README and the docs runs, unless it is marked with a reason."""

import functools
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.docs import inputs, snippets

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
# tests/cli/test_recipes.py and tests/docs/test_extending.py run these.
RUN_ELSEWHERE = {ROOT / "docs" / "recipes.md", ROOT / "docs" / "extending.md"}
PAGES = sorted({*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")} - RUN_ELSEWHERE)
BLOCKS = [
    pytest.param(page, block.line, id=f"{page.name}:{block.line}")
    for page in PAGES
    for block in snippets.blocks_of(page)
    if block.runs
]


@pytest.fixture(scope="module")
def run_page(tmp_path_factory):
    """Runs a page once, against an installed library, and gives the outcome of each block."""
    staged = tmp_path_factory.mktemp("installed")
    install = ["meson", "install", "-C", BUILD, "--no-rebuild", "--quiet", "--destdir", staged]
    subprocess.run(install, check=True)
    (pkg_config,) = (path.parent for path in staged.rglob("headrace.pc"))
    programs = [next(staged.rglob("bin")), Path(sys.executable).parent, os.environ["PATH"]]
    env = os.environ | {
        "PATH": os.pathsep.join(map(str, programs)),
        "PKG_CONFIG_PATH": str(pkg_config),
        "PKG_CONFIG_SYSROOT_DIR": str(staged),
        "LD_LIBRARY_PATH": str(pkg_config.parent),
        "PYTHONPATH": str(BUILD / "python"),
        "XDG_CACHE_HOME": str(staged / "cache"),
    }

    @functools.cache
    def run(page):
        folder, text = tmp_path_factory.mktemp(page.stem), page.read_text("utf-8")
        for name, make in inputs.MAKERS.items():
            if name in text:
                make(folder / name)
        report = tmp_path_factory.mktemp("report") / "report.json"
        command = [sys.executable, snippets.__file__, page, report]
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, timeout=600)
        return json.loads(report.read_text()) if done.returncode == 0 else done.stderr.decode()

    return run


@pytest.mark.parametrize(("page", "line"), BLOCKS)
def test_a_block_runs(run_page, page, line):
    report = run_page(page)
    assert isinstance(report, dict), report
    verdict, words = report[str(line)]
    if verdict == "skipped":
        pytest.skip(words)
    if verdict == "failed":
        pytest.fail(words, pytrace=False)


def test_faulty_blocks_are_caught(run_page, tmp_path):
    blocks = [
        ("", "sh", "false | true", "failed"),
        ("", "c", 'low_level_reader(.source = "missing", .error = &err);', "failed"),
        ("", "python", "print(unknown)", "failed"),
        ("", "python", "import no_such_module as absent", "skipped"),
        ("", "python", "absent.call()", "skipped"),
        ("<!-- needs: no-such-program -->", "sh", "false", "skipped"),
        ("<!-- not run: it fails -->", "sh", "false", None),
        ("<!-- file: kept.txt -->", "text", "word", None),
        ("", "sh", "grep word kept.txt", "passed"),
    ]
    page = tmp_path / "page.md"
    page.write_text("".join(f"{mark}\n```{kind}\n{code}\n```\n" for mark, kind, code, _ in blocks))
    verdicts = [verdict for verdict, _ in run_page(page).values()]
    assert verdicts == [verdict for *_, verdict in blocks if verdict]
