"""The type of a field, and conversions between Python's values and fields."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

    from headrace._native import Tensor

BYTES = bytes | bytearray | str
MOST_DIMENSIONS = 7


class Field:
    """What one sample holds under a name: `Field("float32", [3, 4])`, or `Field(bytes)`.

    None in `shape` is a size that varies. Samples of a `ragged` field are joined along their first
    dimension, with LoD offsets; others are stacked, so those of a batch must agree. In a
    generator's `schema`, `Field(str)` is bytes that are text.
    """

    _is_text = False

    def __init__(
        self, dtype: DTypeLike, shape: Sequence[int | None] | None = None, *, ragged: bool = False
    ) -> None:
        import numpy as np

        if dtype is bytes or dtype is str:
            self._is_text = dtype is str
            dtype, ragged = "uint8", True
        self.dtype = np.dtype(dtype).newbyteorder("=")
        self.ragged = ragged
        if shape is None:
            shape = [None] * ragged
        self.shape = tuple(None if size is None else operator.index(size) for size in shape)
        if self.dtype.kind not in "biuf" or self.dtype.itemsize > 8:
            raise TypeError(f"a field holds numbers or bytes, not {self.dtype}")
        if len(self.shape) > MOST_DIMENSIONS or any(n is not None and n < 1 for n in self.shape):
            raise ValueError(f"a shape is up to {MOST_DIMENSIONS} sizes from 1, not {list(shape)}")
        if ragged and self.shape[:1] != (None,):
            raise ValueError(f"a ragged field's shape starts with None, unlike {list(shape)}")

    def __repr__(self) -> str:
        if is_bytes(self):
            return "Field(bytes)"
        return f'Field("{self.dtype}", {list(self.shape)}{", ragged=True" * self.ragged})'


def is_bytes(field: Field) -> bool:
    return field.ragged and len(field.shape) == 1 and field.dtype == "uint8"


def guess_field(value: Any) -> Field:
    """A list is a sequence of any length; an array has the shape of all that follow."""
    import numpy as np

    if isinstance(value, BYTES):
        return Field(str if isinstance(value, str) else bytes)
    array = np.asarray(value)
    if not array.size:
        raise ValueError("is empty, which tells no type or shape")
    dtype = "float32" if array.dtype.kind == "f" and not hasattr(value, "dtype") else array.dtype
    if isinstance(value, list):
        return Field(dtype, [None, *array.shape[1:]], ragged=True)
    return Field(dtype, array.shape)


def conform(value: Any, field: Field) -> NDArray[Any]:
    """A contiguous array of the field's type. Floats may be rounded; nothing else may change."""
    import numpy as np

    if isinstance(value, BYTES):
        value = np.frombuffer(value.encode() if isinstance(value, str) else value, np.uint8)
    given = np.asarray(value)
    if given.shape == (0,) and field.ragged and None not in field.shape[1:]:
        return np.empty((0, *filter(None, field.shape)), field.dtype)
    fits = given.ndim == len(field.shape) and all(
        wanted in (None, size) for wanted, size in zip(field.shape, given.shape, strict=True)
    )
    if fits and given.dtype.kind in ("biuf" if field.dtype.kind == "f" else "biu"):
        array = np.asarray(given, field.dtype, order="C")
        if given.dtype == field.dtype or field.dtype.kind == "f" or (array == given).all():
            return array
    raise ValueError(f"is {given.dtype} {list(given.shape)}, and does not fit {field}")


def holds_strings(tensor: Tensor) -> bool:
    """Text, files and lists of uint8 have this one type."""
    return tensor.lod_levels > 0 and tensor.dtype == "uint8" and len(tensor.shape) == 1


def cut(items: Any, levels: Sequence[NDArray[Any]]) -> Any:
    """Nested lists, of which the innermost hold slices of `items`."""
    for offsets in reversed(levels):
        items = [items[start:end] for start, end in itertools.pairwise(offsets.tolist())]
    return items


def to_lists(tensor: Tensor) -> Any:
    array = tensor.cpu().numpy()
    return cut(array.tobytes() if holds_strings(tensor) else array.tolist(), tensor.lod)
