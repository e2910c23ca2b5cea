"""Parquet files, as pyarrow and Hugging Face write them."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bench.inputs import photos
from bench.inputs.store import generated
from bench.peers.common import COUNTS, IDS, jpegs

CLICK_ROWS, CLICK_GROUP_ROWS = 1_000_000, 131_072
PHOTO_GROUP_BYTES = 100_000_000


@generated("clicks.parquet")
def clicks(path: Path) -> None:
    """A label, 13 floats and 26 Zipf-distributed ids, with pyarrow's snappy and dictionaries."""
    rng = np.random.default_rng(0)
    columns = {"label": pa.array(rng.integers(0, 2, CLICK_ROWS, np.int32))}
    for i in range(COUNTS):
        columns[f"d{i}"] = pa.array(rng.standard_normal(CLICK_ROWS, np.float32))
    for i in range(IDS):
        columns[f"c{i}"] = pa.array(rng.zipf(1.2, CLICK_ROWS) % 10 ** (2 + i % 5))
    pq.write_table(pa.table(columns), path, row_group_size=CLICK_GROUP_ROWS)


def photo_table(paths: list[str]) -> pa.Table:
    classes = sorted({Path(path).parent.name for path in paths})
    images = [{"bytes": Path(path).read_bytes(), "path": Path(path).name} for path in paths]
    labels = [classes.index(Path(path).parent.name) for path in paths]
    return pa.table({"image": images, "label": labels})


@photos.from_samples("photos-parquet")
def uncompressed_photos(folder: Path) -> None:
    """Those of `photos.as_they_are` as `datasets` stores media: plain, with a page index."""
    table = photo_table(jpegs(photos.as_they_are()))
    folder.mkdir()
    pq.write_table(
        table,
        folder / "train.parquet",
        row_group_size=max(PHOTO_GROUP_BYTES * len(table) // table.nbytes, 1),
        compression={"image.bytes": "none", "image.path": "snappy", "label": "snappy"},
        use_dictionary=["image.path", "label"],
        write_page_index=True,
        write_batch_size=1,
    )
