"""Leads from a Loader's torch tensors back to the library's batch, which show() draws."""

import weakref
from collections.abc import Iterator, Mapping
from typing import Any

import torch

from headrace._native import Tensor

NOT_DRAWN = (
    "show() takes a batch just as the loader gave it; leave out the tensors that were moved or "
    "made anew, or give no batch, to draw the samples that come next"
)

# By id, for as long as the torch tensor lives, which holds the batch anyway. An attribute on the
# tensor would be pickled with it.
_origins: dict[int, tuple[weakref.ref[torch.Tensor], Tensor]] = {}


def view_of(field: Tensor) -> torch.Tensor:
    view = torch.from_dlpack(field)
    key, forget = id(view), _origins.pop
    _origins[key] = weakref.ref(view, lambda _: forget(key)), field
    return view


def fields_behind(value: Any, in_list: bool = False) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, torch.Tensor):
        # A list has a slice for each sample.
        whole = value._base if in_list and value._base is not None else value
        if id(whole) in _origins:
            yield _origins[id(whole)][1]
        elif value.dtype != torch.bool or value.ndim > 1:  # the loader may have made up `_valid`
            raise TypeError(NOT_DRAWN)
    elif isinstance(value, Mapping | list | tuple):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from fields_behind(each, in_list or isinstance(value, list))


def batch_behind(batch: Any) -> dict[str, Tensor]:
    """Any one field stands for the whole."""
    fields = list(fields_behind(batch))
    if not fields:
        raise TypeError(NOT_DRAWN)
    return {"": fields[0]}
