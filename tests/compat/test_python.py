"""Python calls give what they gave in the release, and the release's states go on."""

import json
import sys
from pathlib import Path

import pytest

from tests.compat.cases import FAILING, READERS
from tests.compat.corrections import CORRECTED
from tests.compat.observe import BATCHES_BEFORE_STATE

CASES = ["Stats", "names", *READERS]


@pytest.fixture(scope="module")
def reports(released, today, tmp_path_factory):
    old = released.observe("readers")
    path = tmp_path_factory.mktemp("report") / "released.json"
    path.write_text(json.dumps(old))
    return old, today.observe("readers", path)


@pytest.mark.parametrize("case", CASES)
def test_a_call_gives_what_it_gave(reports, assert_unchanged, case):
    old, new = reports
    assert_unchanged(f"python: {case}", old[case], new[case])


def test_the_cases_do_what_they_are_meant_to(reports):
    """A misspelt case would fail alike in both versions, and so pass."""
    old, _ = reports
    assert {name for name in READERS if old[name]["error"]} == FAILING
    for name in READERS.keys() - FAILING:
        rest_of_epoch = old[name]["batches"][1][BATCHES_BEFORE_STATE:]
        if len(old[name]["batches"][1]) >= BATCHES_BEFORE_STATE and "epochs" not in READERS[name]:
            assert old[name]["resumed"][0] == rest_of_epoch, name


def test_each_version_runs_its_own_package(released, today):
    code = "import headrace; print(open('/proc/self/maps').read())"
    for version in (released, today):
        maps = version.run(sys.executable, "-c", code).stdout.split()
        libraries = {Path(word) for word in maps if "libheadrace" in word}
        assert libraries
        assert all(path.is_relative_to(version.build.resolve()) for path in libraries)


def test_only_listed_differences_pass(assert_unchanged):
    old, new = {"batches": 1, "notes": ""}, {"batches": 2, "notes": "", "added": 3}
    assert_unchanged("a", old, new, {("a", "batches"): "wrong"})
    with pytest.raises(AssertionError, match="is not as released"):
        assert_unchanged("a", old, new, {("b", "batches"): "wrong"})
    with pytest.raises(AssertionError, match="needs no correction"):
        assert_unchanged("a", old, old, {("a", "batches"): "wrong"})


def test_corrections_name_cases_that_exist():
    named = {case.removeprefix("python: ") for case, _ in CORRECTED if case.startswith("python: ")}
    assert named <= set(CASES)
