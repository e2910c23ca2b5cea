"""Python's values as the text that the library's options take."""

import numbers
import os
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any, Protocol, SupportsIndex

from headrace import _native
from headrace._warnings import Warner

PATH = (str, bytes, os.PathLike)
LISTS = {"sources", "names", "classes", "weights", "pad_values", "source_chains", "source_formats"}


class Device(Protocol):
    """Such as a `torch.device`."""

    @property
    def type(self) -> str: ...


class Stream(Protocol):
    """Such as a `torch.cuda.Stream`."""

    @property
    def cuda_stream(self) -> int: ...


class Array(Protocol):
    def __array__(self) -> Any: ...


Indices = Iterable[SupportsIndex] | Array


class Context:
    """A pool of threads for readers and executors to share, as their `context`.

    By default it has a thread for each core that this process may use.
    """

    def __init__(self, threads: int = 0) -> None:
        self._capsule = _native.create_context(threads)


def capsule_of(context: Context | None) -> object:
    if context is not None and not isinstance(context, Context):
        raise TypeError(f"context must be a headrace.Context, not {type(context).__name__}")
    return context and context._capsule


def quoted(text: str) -> str:
    """As a string of the chain's grammar."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def encoded(name: str, value: Any) -> bytes:
    if isinstance(value, PATH):
        return os.fsencode(value)
    # A device is the one object, of any framework, that stands for its text.
    if isinstance(value, numbers.Number) or hasattr(value, "item") or name == "device":
        return str(value).lower().encode()
    raise TypeError(f"{name} cannot be a {type(value).__name__}")


def check_numbering(classes: Any, warn: Warner) -> None:
    """A label is its name's place in `classes`, whatever number a dict gives that name."""
    if isinstance(classes, Mapping) and list(classes.values()) != list(range(len(classes))):
        warn(
            "classes is a dict, of which only the order of the keys counts; give a list of the "
            "names in the order of their labels, such as sorted(classes, key=classes.get)"
        )


def is_shared_out(sampler: Any) -> bool:
    """Whether it gives only one rank's share, as torch's DistributedSampler does."""
    return hasattr(sampler, "rank") and getattr(sampler, "num_replicas", 1) > 1


def settings(options: Mapping[str, Any]) -> Iterator[tuple[str, bytes]]:
    """None leaves an option at its default."""
    for name, value in options.items():
        if name in LISTS and isinstance(value, Set):
            raise TypeError(f"{name} needs an order, which a set lacks")
        if name == "pad_values" and isinstance(value, Mapping):
            for field, number in value.items():
                yield name, encoded(name, field) + b"=" + encoded(name, number)
        elif name in LISTS and isinstance(value, Iterable) and not isinstance(value, PATH):
            for item in value:
                detected = item is None and name == "source_formats"
                yield name, b"" if detected else encoded(name, item)
        elif value is not None:
            yield name, encoded(name, value)
