"""The samples of a generator, laid out as Arrow's columns for native/columns.c."""

import itertools
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from headrace._fields import Field, conform, guess_field, is_bytes

# A chunk ends at the first of these, and never by the clock: a shuffle depends on the cuts.
MOST_ROWS, MOST_BYTES = 64, 1 << 20
DEFAULT_NAMES = ("data", "label")
FORMATS = {"b1": "b", "i1": "c", "u1": "C", "i2": "s", "u2": "S", "i4": "i", "u4": "I"}
FORMATS |= {"i8": "l", "u8": "L", "f2": "e", "f4": "f", "f8": "g"}


class Column(NamedTuple):
    name: str
    format: str
    length: int
    buffers: list[Any]  # those after the bitmap of nulls
    children: list["Column"]


def column(name: str, field: Field, rows: Sequence[bytes]) -> Column:
    data = b"".join(rows)
    sizes = [size for size in field.shape if size is not None]
    step = math.prod(sizes) * field.dtype.itemsize
    offsets = np.cumsum([0, *map(len, rows)], dtype=np.int64) // step
    if is_bytes(field):
        return Column(name, "U" if field._is_text else "Z", len(rows), [offsets, data], [])
    count = len(data) // field.dtype.itemsize
    values = (
        np.packbits(np.frombuffer(data, bool), bitorder="little") if field.dtype == bool else data
    )
    made = Column("item", FORMATS[field.dtype.str[1:]], count, [values], [])
    for size in reversed(sizes):
        made = Column("item", f"+w:{size}", made.length // size, [], [made])
    if field.ragged:
        made = Column("item", "+L", len(rows), [offsets], [made])
    return made._replace(name=name)


class Layout:
    """The fields of a generator's samples: as declared, else as its first sample shows them."""

    def __init__(self, names: Sequence[str], schema: Mapping[str, Field]) -> None:
        self.names = list(names)
        self.schema = schema
        self.fields: dict[str, Field] = {}
        for name, field in schema.items():
            if not isinstance(field, Field):
                raise TypeError("schema must give a headrace.Field for each name")
            if None in field.shape[field.ragged :]:
                raise ValueError(f"of a generator's '{name}', only a ragged first size can vary")

    def by_name(self, sample: Any) -> Mapping[str, Any]:
        if isinstance(sample, Mapping):
            return sample
        values = sample if isinstance(sample, tuple) else (sample,)
        own: Sequence[str] = getattr(sample, "_fields", ())
        names = self.names or own or list(self.schema)
        names = names or DEFAULT_NAMES[: len(values)]
        if len(values) != len(names):
            raise ValueError(f"{len(values)} values for {list(names)}: give `names`, one for each")
        return dict(zip(names, values, strict=True))

    def learn(self, sample: Any) -> None:
        if isinstance(sample, os.PathLike):
            raise TypeError("files come as a list, in a fixed order: give sorted(...) of them")
        values = self.by_name(sample)
        fields = {}
        for name in {**values, **self.schema}:
            try:
                fields[name] = self.schema.get(name) or guess_field(values[name])
            except (TypeError, ValueError) as error:
                raise type(error)(f"sample 0: '{name}': {error}; declare it in `schema`") from None
        self.fields = fields

    def row(self, sample: Any, number: int) -> list[bytes]:
        """Copies, since a generator may fill the same array again."""
        values = self.by_name(sample)
        if values.keys() != self.fields.keys():
            raise ValueError(f"sample {number} has {list(values)}, not {list(self.fields)}")
        row = []
        for name, field in self.fields.items():
            try:
                row.append(conform(values[name], field).tobytes())
            except ValueError as error:
                raise ValueError(
                    f"sample {number}: '{name}' {error}: declare its type in `schema`"
                ) from None
        return row

    def table(self, rows: Sequence[Sequence[bytes]]) -> Column:
        columns = [
            column(name, field, [row[i] for row in rows])
            for i, (name, field) in enumerate(self.fields.items())
        ]
        return Column("", "+s", len(rows), [], columns)


class Chunks:
    """One pass over a generator. native/source.c calls it."""

    def __init__(self, samples: Iterator[Any], layout: Layout) -> None:
        self.layout = layout
        self.failure: BaseException | None = None
        if not layout.fields:
            first = list(itertools.islice(samples, 1))
            if not first:
                raise ValueError("the generator gave no sample")
            layout.learn(first[0])
            samples = itertools.chain(first, samples)
        self.samples = enumerate(samples)

    def schema(self) -> Column:
        return self.layout.table([])

    def read(self) -> Column | None:
        """The samples before an exception come first."""
        if self.failure:
            raise self.failure
        rows, size = [], 0
        try:
            for number, sample in self.samples:
                rows.append(self.layout.row(sample, number))
                size += sum(map(len, rows[-1]))
                if len(rows) == MOST_ROWS or size >= MOST_BYTES:
                    break
        except Exception as error:
            if not rows:
                raise
            self.failure = error
        return self.layout.table(rows) if rows else None
