"""What `peek` says of data for which there are now steps."""

from pathlib import Path

from tests.compat.corrections import correct


def make(data: Path) -> None:
    """The cases read the common inputs."""


for source in ("homes.csv", "encoded/utf16be-mark-plain.txt"):
    correct(
        f"command: peek --json {source}",
        ["note"],
        "Gaps, and classes that differ between files, got no note. See cli/test_stats_command.py.",
    )
UNNAMED = "Arrays were binary data. See parsers/tensor/test_decode_npy.py."
correct("command: peek --json tar-ids", ["content", "fields", "suggested_chain"], UNNAMED)
