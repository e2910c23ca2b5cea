"""`indices` and `sampler`, as arrays for the library, which does the choosing."""

import base64
import itertools
import operator
import threading
from collections.abc import Iterable, Iterator, Set, Sized
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from headrace import _native
from headrace._options import is_shared_out
from headrace._warnings import Warner

Indices = NDArray[np.int64]

NONE: Indices = np.empty(0, np.int64)
# An epoch is drawn whole, so a sampler without end must be stopped somewhere.
MOST_DRAWN = 100_000_000
STATE_VERSION = "1"


def index_array(indices: Any) -> Indices:
    if isinstance(indices, Set):
        raise TypeError("indices need an order, which a set lacks")
    array = np.asarray(indices)
    if array.dtype == bool:
        raise TypeError("indices cannot be a mask; give numpy.flatnonzero(mask)")
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        found = f"{array.dtype} {list(array.shape)}" if array.ndim else type(indices).__name__
        raise TypeError(f"indices must be one row of whole numbers, or a .npy file, not {found}")
    return np.ascontiguousarray(array, np.int64)


def as_index(item: Any) -> int:
    if type(item) is int:
        return item
    # A tensor's booleans would pass for 0 and 1.
    if isinstance(item.item() if getattr(item, "ndim", None) == 0 else item, bool):
        raise TypeError("the sampler gives a mask; give numpy.flatnonzero(mask)")
    try:
        return operator.index(item)
    except TypeError:
        raise TypeError(
            f"a sampler gives one index at a time, not a {type(item).__name__}"
        ) from None


class Draw(NamedTuple):
    epoch: int
    indices: Indices


class Sampling:
    """Keeps a reader supplied with the indices of its epoch. The sampler is asked when a loop
    begins, and no sooner. Until then the reader holds whatever answers a question about it."""

    def __init__(self, sampler: Iterable[int], options: dict[str, Any], warn: Warner) -> None:
        """Changes `options` into those of a reader that can be given indices."""
        if isinstance(sampler, Set | str | bytes) or not isinstance(sampler, Iterable):
            raise TypeError(
                f"a sampler gives indices in an order, unlike a {type(sampler).__name__}"
            )
        for name in ("indices", "split", "weights"):
            if options.get(name) is not None:
                raise ValueError(f"give either sampler or {name}")
        if options.get("epochs") not in (None, 1):
            raise ValueError("a sampler is asked once a loop, so leave epochs out and loop again")
        options["indices"] = NONE
        self.sampler: Any = sampler
        self.rank = self._settle_shares(options, warn)
        limit = options.get("limit")
        self.limit = limit if isinstance(limit, int) and not options.get("shuffle") else None
        self.told_epoch = getattr(sampler, "epoch", None)
        self.was_asked = False
        self.draw: Draw | None = None
        self.restored = False  # and no loop has begun since
        self.given = NONE
        self.lock = threading.RLock()

    def _settle_shares(self, options: dict[str, Any], warn: Warner) -> str:
        """The rank whose share the sampler gives, or "all"."""
        if not is_shared_out(self.sampler):
            return "all"
        if all(options.get(name) is None for name in ("rank", "world_size", "shard")):
            options["shard"] = "none"
        elif options.get("shard") == "auto" or options.get("world_size") not in (None, 1):
            warn(
                "the sampler gives only one rank's share, which the reader shares out again; "
                "leave out rank, world_size and shard"
            )
        return str(self.sampler.rank)

    def _give(self, native: _native.Reader, indices: Indices) -> None:
        if indices is not self.given:
            native.set_indices(indices)
            self.given = indices

    def _current(self, native: _native.Reader) -> Indices | None:
        draw = self.draw
        return draw.indices if draw and draw.epoch == native.stats()["epoch"] else None

    def _tell_epoch(self, epoch: int) -> None:
        """Unless the program does that itself."""
        untouched = getattr(self.sampler, "epoch", None) == self.told_epoch
        if untouched and hasattr(self.sampler, "set_epoch"):
            self.sampler.set_epoch(epoch)
            self.told_epoch = getattr(self.sampler, "epoch", None)

    def _count(self) -> int | None:
        if not isinstance(self.sampler, Sized):
            return None
        count = min(len(self.sampler), self.limit or len(self.sampler))
        check_count(count)
        return count

    def _ask(self) -> Indices:
        self._count()
        items = itertools.islice(self.sampler, min(self.limit or MOST_DRAWN + 1, MOST_DRAWN + 1))
        indices = np.fromiter(map(as_index, items), np.int64)
        check_count(len(indices))
        if self.was_asked and not len(indices) and isinstance(self.sampler, Iterator):
            raise ValueError("the sampler is an iterator, and is used up; give it an __iter__")
        self.was_asked = True
        return indices

    def begin_loop(self, native: _native.Reader) -> None:
        with self.lock:
            indices = self._current(native) if self.restored else None
            if indices is None:
                self.draw, epoch = None, native.stats()["epoch"]
                self._tell_epoch(epoch)
                indices = self._ask()
                # First, so that a signal's handler that takes a state does not take them back.
                self.draw = Draw(epoch, indices)
            self.restored = False
            try:
                self._give(native, indices)
            except ValueError:
                self.draw = None
                raise

    def set_epoch(self, native: _native.Reader, epoch: int) -> None:
        with self.lock:
            native.set_epoch(epoch)
            if not (self.restored and self.draw and self.draw.epoch == epoch):
                self.draw, self.restored = None, False

    def knows_count(self, native: _native.Reader) -> bool:
        """If so, the reader now has as many indices as its epoch."""
        with self.lock:
            if self._current(native) is not None:
                return True
            count = self._count()
            if count is not None and count != len(self.given):
                self._give(native, np.zeros(count, np.int64))
            return count is not None

    def state(self, native: _native.Reader) -> dict[str, str]:
        """Within an epoch it holds the indices, since the sampler may never draw them again."""
        with self.lock:
            # A look ahead may have come to the epoch's end, and the state is from before that.
            draw = self.draw if native.in_transit else None
            indices = draw.indices if draw else self._current(native)
            self._give(native, NONE if indices is None else indices)
            state = {"headrace": native.state()}
            return state if indices is None else {**state, "sampler": self._encode(indices)}

    def restore(self, native: _native.Reader, state: bytes, drawn: object) -> None:
        indices = NONE if drawn is None else self._decode(drawn)
        with self.lock:
            before = self.given
            self._give(native, indices)
            try:
                native.restore(state)
            except Exception:
                self._give(native, before)
                raise
            self.draw = None if drawn is None else Draw(native.stats()["epoch"], indices)
            self.restored = True

    def _encode(self, indices: Indices) -> str:
        """Frozen: the version, the rank, the bytes of an index, and the indices in base64."""
        width = 4 if indices.max(initial=0) < 2**32 else 8
        text = base64.b64encode(indices.astype(f"<u{width}").tobytes()).decode()
        return f"{STATE_VERSION} {self.rank} {width} {text}"

    def _decode(self, drawn: object) -> Indices:
        words = drawn.split(" ") if isinstance(drawn, str) else []
        try:
            version, rank, width, text = words
            indices = np.frombuffer(base64.b64decode(text), {"4": "<u4", "8": "<u8"}[width])
        except (ValueError, KeyError):
            version = ""
        if version != STATE_VERSION:
            raise ValueError("the state's sampler is damaged, or of a later version")
        if rank != self.rank:
            raise ValueError(
                f"the state holds what the sampler drew for rank {rank}, but this one draws for "
                f"{self.rank}; save each rank's own state, or give a sampler for all ranks, "
                "whose indices the reader shares out"
            )
        return indices.astype(np.int64)


def check_count(count: int) -> None:
    if count > MOST_DRAWN:
        raise ValueError(
            f"the sampler gives more than {MOST_DRAWN:,} indices for an epoch; limit=N, without "
            "shuffle, takes only its first N"
        )
