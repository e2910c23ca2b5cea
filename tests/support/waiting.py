"""The only place where Python tests sleep. waiting.h is its twin for C, and gives the rule."""

import time
from collections.abc import Callable

# Long enough for a busy machine. Only a test that fails waits it out.
PATIENCE_SECONDS = 120


def simulate_latency(seconds: float) -> None:
    """Stands in for a slow step or server. The test must pass however long this takes."""
    time.sleep(seconds)


def wait_until(condition: Callable[[], object]) -> None:
    """Polls, and fails the test if the condition never comes true."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.001)
