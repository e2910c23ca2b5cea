"""Fields of strings as `str` where the library has marked them as text, and else as `bytes`."""

import bisect
import contextlib
from collections.abc import Mapping
from typing import Any

from headrace._fields import cut
from headrace._native import DataError, Tensor
from headrace._reader import Reader


def to_strings(reader: Reader, batch: Mapping[str, Any], name: str, index: int | None) -> Any:
    """`index` is that of the record, if `batch` is one that `sample()` gave."""
    tensor: Tensor = batch[name]
    *outer, innermost = tensor.lod
    strings = cut(tensor.cpu().numpy().tobytes(), [innermost])
    if not reader.field_property(name, "text"):
        return cut(strings, outer)
    texts = []
    try:
        for string in strings:
            texts.append(string.decode())
    except UnicodeDecodeError as error:
        byte = f"byte {error.start} is 0x{error.object[error.start]:02X}"
    else:
        return cut(texts, outer)
    row = len(texts)
    for offsets in reversed(outer):
        row = bisect.bisect_right(offsets, row) - 1
    place = place_of(reader, batch, row) if index is None else f"record {index}"
    raise DataError(
        f"{place}: '{name}' is text, but not UTF-8: {byte}; give the encoding of text files, or "
        f"leave such records out with decode_text(in='{name}') in the chain and on_error=\"skip\""
    )


def place_of(reader: Reader, batch: Mapping[str, Any], row: int) -> str:
    """Of the batch that a loop is about to get. It is read again if it has no keys."""
    keys = batch.get("_key")
    if keys is None and not reader._sampling:
        with contextlib.suppress(ValueError, OSError), reader._second_reader(meta=True) as second:
            keys = next(iter(second), {}).get("_key")
    if keys is not None:
        return str(keys[row])
    return f"sample {row} of a batch (meta=True names its record)"
