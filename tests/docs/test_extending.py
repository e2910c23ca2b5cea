"""Follows docs/extending.md in a copy of the tree."""

import json
import re
import shutil
import sys
from pathlib import Path

from tests.docs import snippets
from tests.support.commands import run

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs" / "extending.md"
LINE_TO_ADD = re.compile(r"(?m)^\| `(.+)` \| `(.+)` \| `(.+)` \|$")


def follow_page(tree):
    for block in snippets.blocks_of(PAGE):
        if "file" in block.markers:
            (tree / block.markers["file"]).write_text(block.code)
    for path, after, added in LINE_TO_ADD.findall(PAGE.read_text()):
        text = (tree / path).read_text()
        assert text.count(after + "\n") == 1, f"{path} must have one line `{after}`"
        (tree / path).write_text(text.replace(after + "\n", f"{after}\n{added}\n"))


def test_the_examples_build_and_work_everywhere(tmp_path):
    tree = tmp_path / "tree"
    shutil.copytree(ROOT, tree, ignore=shutil.ignore_patterns(".*", "build", "build-*", "dist"))
    follow_page(tree)
    options = ["-Doptimization=0", "-Dwerror=true", "-Dcuda=disabled", "-Dtests=disabled"]
    run("meson", "setup", "build", *options, cwd=tree)
    run("ninja", "-C", "build", cwd=tree, CCACHE_NOHASHDIR="1")

    report = tmp_path / "report.json"
    run(
        sys.executable,
        snippets.__file__,
        PAGE,
        report,
        cwd=tree,
        PYTHONPATH=str(tree / "build" / "python"),
        XDG_CACHE_HOME=str(tmp_path / "cache"),
    )
    outcomes = list(json.loads(report.read_text()).values())
    assert outcomes == 3 * [["passed", ""]]
