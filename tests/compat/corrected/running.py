"""Mixtures, lengths and launchers."""

from pathlib import Path

from tests.compat.cases import case
from tests.compat.corrections import correct
from tests.compat.inputs import write

MIXTURE = {"weights": [1, 2], "shuffle": True}


def make(data: Path) -> None:
    write(data / "blank-end.csv", "a,y\n1,2\n3,4\n\n")
    write(data / "few-ids.txt", "".join(f"{row} {row}\n" for row in range(20)))


for name, options in {
    "packed": {"pack_length": 16},
    "token budget": {"batch_tokens": 40, "batch_size": None},
}.items():
    case(
        f"mixture that runs out, {name}",
        ["few-ids.txt"] * 2,
        "ints",
        steps_per_epoch=9,
        **MIXTURE,
        **options,
    )
    correct(
        f"python: mixture that runs out, {name}",
        ["batches", "stats", "resumed", *(["state"] if name == "packed" else [])],
        "The epoch was filled up with copies. See queues/order/test_mixture.c.",
    )
# Where the first lap is enough, nothing changes, even if the epoch ends in its last bucket.
for name, options in {
    "buckets": {"bucket_by": "ids"},
    "token budget": {"batch_tokens": 40, "batch_size": None},
}.items():
    case(
        f"mixture that lasts, {name}",
        ["ids.txt", "other-ids.txt"],
        "ints",
        steps_per_epoch=5,
        **MIXTURE,
        **options,
    )

case("csv with a blank last line", "blank-end.csv", "csv(label=y)", meta=True, batch_size=1)
correct(
    "python: csv with a blank last line",
    ["len"],
    "The blank line counted as a batch. See python/test_length.py.",
)

case("shard=auto with no launcher", "rows.npy", shard="auto")
correct(
    "python: shard=auto with no launcher",
    ["notes"],
    "Every rank read everything in silence. See pipeline/options/test_launcher.c.",
)
