"""Written by `./dev reference` from the library's table of options."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, SupportsFloat, SupportsIndex, TypedDict

from headrace._fields import Field
from headrace._options import Context, Device, Indices, Stream
from headrace._steps import Chain

Path = str | bytes | os.PathLike[Any]


class ReaderOptions(TypedDict, total=False):
    """The keywords of `Reader` and `Loader`. None leaves one at its default."""

    sources: Path | Sequence[Path] | None
    """Several sources, read one after the other."""
    names: Iterable[str] | None
    """One name per source: zips the sources into fields of these names."""
    weights: Iterable[SupportsFloat] | None
    """One weight per source: mixes the sources in these proportions."""
    weights_by: str | None
    """A field: weights are shares of its elements, such as tokens."""
    source_chains: Iterable[Chain | None] | None
    """One chain per source, whose samples weights mix; parser_chain runs on the mixture."""
    source_formats: Iterable[str | None] | None
    """One format per source of a mixture."""
    format: str | None
    """A reader and its options; found by magic bytes, then extension."""
    encoding: str | None
    """Of text files, by a name that iconv knows; default: UTF-8."""
    parser: Path | None
    """A parser plugin that runs before the chain."""
    batch_size: SupportsIndex | None
    """Samples per batch and rank; default: 1."""
    last_batch: Literal["keep", "drop", "pad", "short"] | None
    """What becomes of a short last batch; pad adds _valid; short pads no row, even on ranks;
    default: keep."""
    bucket_by: str | None
    """A ragged field, a number field, aspect or duration: a batch's samples are alike in it."""
    bucket_size: SupportsIndex | None
    """Samples that are sorted together, rounded up to whole batches; default: 4096."""
    batch_tokens: SupportsIndex | None
    """Most elements or frames per batch, counted as if padded to its longest sample."""
    batch_seconds: SupportsFloat | None
    """Most seconds per batch, counted as if padded to its longest; implies bucket_by=duration."""
    pack_length: SupportsIndex | None
    """Joins sequences into rows this long; without pack, of one field only."""
    pack: Literal["cut", "whole"] | None
    """Packs all ragged fields alike, cutting documents or fitting whole ones."""
    pad_values: Mapping[str, float] | Iterable[float | str] | float | None
    """What fills up packed rows: one number per ragged field, or NAME=NUMBER; default: 0, but -100
    for labels."""
    pack_window: SupportsIndex | None
    """pack=whole fits so many rows' worth of documents at a time; default: 512."""
    pack_overlong: Literal["split", "truncate", "drop", "fail"] | None
    """What pack=whole does with a document longer than a row; default: split."""
    shuffle: bool | None
    """A new order in every epoch; default: false."""
    seed: SupportsIndex | None
    """Seed of the order and of random parsers; default: 0."""
    shuffle_mode: Literal["global", "buffer"] | None
    """Default: global where any record can be read directly, else buffer."""
    buffer_size: SupportsIndex | None
    """Most records in the shuffle buffer; default: 8192."""
    buffer_bytes: SupportsIndex | str | None
    """Most bytes in the shuffle buffer; default: 16M."""
    split: str | None
    """Random parts of the records, such as 0:0.9, 0.9:1 or 0:0.2,0.4:1."""
    split_seed: SupportsIndex | None
    """Seed of the split, which does not depend on seed; default: 0."""
    stratify: bool | None
    """The split takes the same share of every value of the field label; default: false."""
    indices: Path | Indices | None
    """The records to take, by _index: a .npy file, or numbers such as 3,1,3."""
    limit: SupportsIndex | None
    """An epoch ends after so many records."""
    classes: Path | Iterable[str | int] | None
    """Label names in order, or a file of them; default: sorted names."""
    meta: bool | None
    """Adds the fields _index and _key; default: false."""
    epochs: SupportsIndex | Literal["forever"] | None
    """Passes before the end of data, or forever; default: 1."""
    steps_per_epoch: SupportsIndex | None
    """Cuts or fills up every epoch to so many batches; adds _valid."""
    refill: bool | None
    """With steps_per_epoch or epochs=forever: ranks refill a batch after a skip or a filter;
    default: false."""
    buffer_type: Literal["read", "mmap"] | None
    """How files are read; default: read, but the mmap reader maps."""
    threads: SupportsIndex | None
    """Default: the cores that this process may use."""
    prefetch: SupportsIndex | None
    """Batches made ahead; default: 2."""
    memory_limit: SupportsIndex | str | None
    """Bytes of read-ahead and of batches not yet handed over."""
    on_error: Literal["fail", "skip"] | None
    """What bad content does; default: fail."""
    max_errors: SupportsIndex | None
    """More skipped records in one epoch are a failure."""
    compat_level: SupportsIndex | None
    """1 reads the data as the first release did, wrong results included; default: 0."""
    timeout: SupportsFloat | None
    """Most seconds of waiting for a batch."""
    max_record_bytes: SupportsIndex | str | None
    """A longer record is bad content; default: 256M."""
    max_pixels: SupportsIndex | None
    """A larger image is bad content; default: 180000000."""
    verify: bool | None
    """Decode images whole and refuse any damage in them; default: false."""
    device: str | Device | None
    """Where batches go: cpu or cuda:N; default: cpu."""
    lazy_device: bool | None
    """The first batch chooses and starts the GPU; default: false."""
    pin_memory: bool | None
    """Batches in page-locked memory; default: false."""
    rank: SupportsIndex | None
    """This reader's share, from 0; default: 0."""
    world_size: SupportsIndex | None
    """The number of shares; adds _valid."""
    virtual_ranks: SupportsIndex | None
    """The stream is that of so many ranks, at any world_size that divides it; adds _valid."""
    shard: Literal["auto", "none"] | None
    """auto asks the launcher for rank and world_size; none reads everything."""
    trace: Path | None
    """A file for a Chrome trace of all stages."""
    jpeg_index: Path | None
    """A file of JPEG seek indexes, or none; default: those stored for the source."""
    columns: Sequence[str] | None
    """The columns to read, of Parquet and Arrow."""
    schema: Mapping[str, Field] | None
    """The fields of a generator's samples."""
    context: Context | None
    """A pool of threads to share."""
    stream: int | Stream | None
    """The CUDA stream that uses the batches."""
