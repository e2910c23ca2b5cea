"""Sources that live in Python: Arrow streams and generators. native/source.c calls them."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from typing import Any

from headrace._callbacks import Callback
from headrace._fields import Field

UNKNOWN = -1
LEAST_SLICE_ROWS, MOST_SLICES = 256, 4096


class Source(Callback):
    parts: list[tuple[bytes, int]]  # the name and the rows of each
    identity: str | None = None  # changes whenever the data does
    once = False  # it cannot be read again

    def open(self, part: int) -> object:
        """The capsule of an Arrow stream, or Chunks."""
        raise NotImplementedError


class ArrowSource(Source):
    """What has a length is a table, which can be read again. One that can be sliced is shuffled
    across its slices."""

    def __init__(self, table: Any, shuffled: bool) -> None:
        super().__init__()
        self.table = table
        self.once = not isinstance(table, Sized)
        rows = UNKNOWN if self.once else len(table)
        self.parts = [(b"arrow", rows)]
        self.step = max(LEAST_SLICE_ROWS, math.ceil(rows / MOST_SLICES))
        if shuffled and rows > self.step and callable(getattr(type(table), "slice", None)):
            self.parts = [
                (b"arrow[%d:]" % start, min(self.step, rows - start))
                for start in range(0, rows, self.step)
            ]

    def open(self, part: int) -> object:
        whole = len(self.parts) == 1
        table = self.table if whole else self.table.slice(part * self.step, self.parts[part][1])
        return table.__arrow_c_stream__()


class GeneratorSource(Source):
    """A function is called, and an iterable iterated, for each epoch. An iterator has only one."""

    def __init__(
        self,
        samples: Callable[[], Any] | Iterable[Any],
        names: Sequence[str],
        schema: Mapping[str, Field],
    ) -> None:
        from headrace._columns import Layout

        super().__init__()
        self.samples = samples
        self.layout = Layout(names, schema)
        self.once = isinstance(samples, Iterator)
        self.parts = [(b"generator", len(samples) if isinstance(samples, Sequence) else UNKNOWN)]

    def open(self, part: int) -> object:
        from headrace._columns import Chunks

        samples: Any = self.samples if isinstance(self.samples, Iterable) else self.samples()
        if hasattr(samples, "__arrow_c_stream__"):
            return samples.__arrow_c_stream__()
        return Chunks(iter(samples), self.layout)
