"""The differences from the release that the modules of corrected/ declare."""

from collections.abc import Iterable

# The reason, by case and aspect.
CORRECTED: dict[tuple[str, str], str] = {}


def correct(case: str, aspects: Iterable[str], reason: str) -> None:
    for aspect in aspects:
        CORRECTED[case, aspect] = reason
