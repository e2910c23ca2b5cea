"""A reader's statistics."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self


class StatsTuple(NamedTuple):
    """Frozen: programs unpack this tuple, so no field may be added, removed or moved."""

    format: str
    shuffle_mode: str
    cpu: str
    notes: str
    threads: int
    files: int
    epoch: int
    batches: int
    samples: int
    skipped: int
    bytes: int
    wait_seconds: float
    stages: list[tuple[str, float]]
    jpegs_indexed: int
    jpegs_scanned: int
    jpegs_other: int
    jpeg_index_bytes: int
    cache_hits: int
    cache_bytes: int


@dataclass(frozen=True, kw_only=True)
class SourceStats:
    """What one source has given to a mixture, as `hr_source_stats` of headrace/reader.h has it."""

    source: str
    format: str
    shuffle_mode: str
    samples: int
    tokens: int
    passes: int


class Stats(StatsTuple):
    """Totals since the reader was opened, as `hr_reader_stats` of headrace/reader.h has them.

    Like `os.stat_result`, it is a tuple of fixed length with further attributes, which take no part
    in unpacking, comparing or `_asdict()`.
    """

    @property
    def counters(self) -> dict[str, int]:
        """What the chain's steps have counted, by name."""
        return dict(vars(self).get("counters", {}))

    @property
    def sources(self) -> list[SourceStats]:
        """One for each source, with `source_chains`, `source_formats` or `weights_by`."""
        return [SourceStats(**each) for each in vars(self).get("sources", ())]

    @property
    def serial_seconds(self) -> float:
        """The time of work that only one thread at a time can do."""
        return float(vars(self).get("serial_seconds", 0))

    @classmethod
    def _of(cls, values: Mapping[str, Any]) -> Self:
        """What is no field of the tuple goes into `__dict__`, which copies and pickles keep."""
        stats = cls._make(values[name] for name in cls._fields)
        vars(stats).update({name: values[name] for name in values if name not in cls._fields})
        return stats

    def _replace(self, /, **changes: Any) -> Self:
        stats = super()._replace(**changes)
        vars(stats).update(vars(self))
        return stats

    # For copy.replace(), from Python 3.13 on.
    __replace__ = _replace
