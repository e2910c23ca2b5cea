"""Tests wait for events and not for time, so only tests/support/waiting.h and .py may sleep."""

import re
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parents[1]
EXEMPT = {"support/waiting.h", "support/waiting.py", "tooling/test_sleeping.py"}
SLEEP = re.compile(
    r"\b(u|nano|clock_nano|thrd_)?sleep\s*\("
    r"|\bimport\b.*\bsleep\b"
    r"|\b(poll\(NULL|select\(0,|Timer\()"
)


def test_no_test_sleeps():
    found = [
        f"{path.relative_to(TESTS)}:{number}"
        for path in sorted(TESTS.rglob("*"))
        if path.suffix in (".c", ".h", ".cu", ".py") and str(path.relative_to(TESTS)) not in EXEMPT
        for number, line in enumerate(path.read_text("utf-8").splitlines(), 1)
        if SLEEP.search(line)
    ]
    assert not found, "use wait_until() or simulate_latency()"


@pytest.mark.parametrize(
    "line", ["usleep(100);", "if (x) sleep(2);", "time.sleep(0.1)", "from time import sleep as nap"]
)
def test_a_sleep_would_be_found(line):
    assert SLEEP.search(line)
