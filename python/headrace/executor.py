"""Building, loading and running programs, as headrace/executor.h describes them."""

import os
import signal
import threading
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from headrace import _native
from headrace._native import Tensor
from headrace._options import Context, capsule_of
from headrace._program import Names, Path, Program, name_list
from headrace._warnings import warn

__all__ = ["Executor", "LoDArray", "Program", "Scope"]


class LoDArray(NamedTuple):
    """A ragged value to feed: its joined elements, and the offsets of each level."""

    values: ArrayLike
    lod: Sequence[ArrayLike]


Value = ArrayLike | Tensor | LoDArray


def _feed(name: str | None, value: Value) -> tuple[str | None, Any, list[Any]]:
    if isinstance(value, Tensor):
        return name, value, []
    values, lod = value if isinstance(value, LoDArray) else (value, ())
    array = np.asarray(values, order="C")
    # Python's floats have no width of their own.
    if array.dtype == np.float64 and not hasattr(values, "dtype"):
        array = array.astype(np.float32)
    levels = [np.asarray(level).astype(np.int64, "C", "same_kind") for level in lod]
    return name, array if array.flags.aligned else array.copy(), levels


def _warn_of_notes() -> None:
    """Threads may share the list, so only pop() tells whether a note is left."""
    while True:
        try:
            note = _native.program_notes.pop(0)
        except IndexError:
            return
        warn(note)


class Scope:
    """Holds parameters, readers and queues. It also sees those of its `parent`.

    Threads may share one, as long as none writes a variable that another uses.
    """

    def __init__(self, parent: "Scope | None" = None) -> None:
        self._capsule: object = _native.scope_create(parent and parent._capsule)

    def __getitem__(self, name: str) -> NDArray[Any]:
        """A copy of a variable's elements."""
        try:
            return np.ndarray(*_native.scope_get(self._capsule, name))
        except FileNotFoundError as error:
            raise KeyError(str(error)) from None

    def __setitem__(self, name: str, value: Value) -> None:
        _native.scope_set(self._capsule, _feed(name, value))

    def reset_reader(self, name: str) -> None:
        """Restarts a reader with its next epoch, or empties and reopens a queue."""
        _native.scope_reset_reader(self._capsule, name)

    def push(self, queue: str, *values: Value) -> None:
        """Waits for room. EOFError if the queue is closed."""
        _native.scope_push(self._capsule, queue, [_feed(None, value) for value in values])

    def close_queue(self, queue: str) -> None:
        _native.scope_close_queue(self._capsule, queue)

    def save_parameters(self, program: Program, path: Path, *, combined: bool = False) -> None:
        """Saves the program's persistable tensors, as a folder or one `combined` file."""
        _native.parameters_save(program._capsule, self._capsule, os.fsencode(path), combined)

    def load_parameters(self, program: Program, path: Path) -> None:
        _native.parameters_load(program._capsule, self._capsule, os.fsencode(path))

    def save_model(self, program: Program, folder: Path, inputs: Names, targets: Names) -> None:
        """Saves what computes `targets` from `inputs`, with its parameters, for inference."""
        lists = name_list(inputs), name_list(targets)
        _native.model_save(program._capsule, self._capsule, os.fsencode(folder), *lists)

    def load_model(self, folder: Path) -> Program:
        """Gives a saved model's program, and loads its parameters into this scope."""
        return Program._around(_native.model_load(os.fsencode(folder), self._capsule))


class Executor:
    """Runs programs, by default in its own `scope`.

    A loaded program may use only the files and folders that `readable`, `writable` and `plugins`
    name. With `seed` 0, random ops that have no seed of their own differ from run to run.
    """

    def __init__(
        self,
        places: Names | None = None,
        *,
        context: Context | None = None,
        threads: int = 0,
        seed: int = 0,
        profile: bool = False,
        readable: Names | None = None,
        writable: Names | None = None,
        plugins: Names | None = None,
    ) -> None:
        allowed = name_list(readable), name_list(writable), name_list(plugins)
        self._capsule = _native.executor_create(
            name_list(places), capsule_of(context), threads, seed, profile, *allowed
        )
        self.scope = Scope()

    def run(
        self,
        program: Program,
        feed: Mapping[str, Value] | Sequence[Value] = (),
        fetch: Names | None = None,
        *,
        scope: Scope | None = None,
        place: int = 0,
    ) -> dict[str, Tensor]:
        """Runs every op once, and gives the fetched tensors by name.

        A list feeds a saved model's inputs in order, and by default its outputs are fetched.
        EOFError says that a reader or a queue has no more data. Readers' notes are warnings.
        Ctrl-C ends a wait or a loop. The ops that have run keep their effects.
        """
        if isinstance(feed, Mapping):
            feeds = [_feed(name, value) for name, value in feed.items()]
        elif isinstance(feed, list | tuple):
            feeds = [_feed(None, value) for value in feed]
        else:
            raise TypeError(f"feed is a dict or a list of arrays, not {type(feed).__name__}")
        within = (scope or self.scope)._capsule
        names = name_list(fetch)
        takes_ctrl_c = (
            threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        )
        try:
            fetched = _native.executor_run(
                self._capsule, program._capsule, within, feeds, names, place, takes_ctrl_c
            )
        finally:
            if _native.program_notes:
                _warn_of_notes()
        return fetched or {}

    def save_checkpoint(self, program: Program, path: Path, *, scope: Scope | None = None) -> None:
        """Writes one file, between runs: the parameters, the random state and the position of each
        reader that the program reads."""
        within = (scope or self.scope)._capsule
        _native.checkpoint_save(self._capsule, program._capsule, within, os.fsencode(path))

    def load_checkpoint(self, program: Program, path: Path, *, scope: Scope | None = None) -> None:
        """Goes on from there, once the startup program has run. ValueError for a file that is
        damaged, or of another program, other data or other reader options."""
        within = (scope or self.scope)._capsule
        _native.checkpoint_load(self._capsule, program._capsule, within, os.fsencode(path))

    def profile(self) -> dict[str, tuple[int, float]]:
        """With `profile=True`: the calls and seconds of each type of op and of transfer."""
        entries = _native.executor_profile(self._capsule)
        return {name: (calls, seconds) for name, calls, seconds in entries}
