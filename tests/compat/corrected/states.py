"""States of data whose files could swap places unnoticed, or whose result is corrected."""

from pathlib import Path

from tests.compat.cases import case
from tests.compat.corrections import correct
from tests.compat.inputs import write


def make(data: Path) -> None:
    for shard in range(12):
        write(data / "equal-shards" / f"{shard:02}.txt", f"{shard:02} 1\n{shard:02} 2\n")


case("shards of one size", "equal-shards", "ints", shuffle=True)
# All have eight files or more, and two of one size.
for name in [
    "shards of one size",
    "numbered classes",
    "folders of unrelated names",
    "masks with a suffix",
    "a resized mask",
    "a mask resized as asked",
]:
    correct(
        f"python: {name}",
        ["state"],
        "It was accepted after files had swapped places. See pipeline/test_state.c.",
    )

for name in [
    "a list with totals",
    "numbered header",
    "one column of R",
    "backslashes between tabs",
    "stray quotes between tabs",
    "stray return",
    "tar: a lone link",
    "tar: linked",
    "tar: links to originals",
    "tar: sparse",
    "tokens with a header",
]:
    correct(
        f"python: {name}",
        ["state"],
        "It names its corrections, which tell it from the release's. See test_upgrading.py.",
    )
