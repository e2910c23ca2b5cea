"""Building programs. Variables are known by their names."""

import numbers
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, TypedDict, Unpack

import numpy as np
from numpy.typing import DTypeLike

from headrace import _native
from headrace._options import PATH

Path = str | os.PathLike[str]
Names = Path | Iterable[Path]
# hr_arg_kind
INPUT, OUTPUT, INT, FLOAT, STRING = range(1, 6)


def name_list(names: Names | None) -> list[bytes] | None:
    if names is None:
        return None
    return [os.fsencode(name) for name in ([names] if isinstance(names, PATH) else names)]


def dtype_name(dtype: DTypeLike) -> str:
    return dtype if isinstance(dtype, str) else np.dtype(dtype).name


def attribute(name: str, value: Any) -> tuple[int, str, list[Any]]:
    values = list(value) if isinstance(value, list | tuple | np.ndarray) else [value]
    if name.endswith(("dtype", "dtypes")):
        return INT, name, [_native.dtype_code(dtype_name(item)) for item in values]
    if all(isinstance(item, numbers.Integral | np.bool_) for item in values):
        return INT, name, [int(item) for item in values]
    if all(isinstance(item, PATH) for item in values):
        return STRING, name, [os.fsencode(item) for item in values]
    if isinstance(value, numbers.Real):
        return FLOAT, name, [float(value)]
    raise TypeError(f"{name} takes a number, whole numbers or strings, not {value!r}")


class LayerOptions(TypedDict, total=False):
    """The fields of `hr_layer_options` that are not arguments of their layers."""

    name: str | None
    act: str | None
    stride: int
    padding: int
    groups: int
    init: float
    no_bias: bool
    sparse: bool
    is_test: bool


class Program:
    """Blocks of variables and ops, as headrace/program.h and headrace/layers.h describe them.

    The first edit that the library refuses spoils the program.
    """

    def __init__(self) -> None:
        self._capsule = _native.program_create()

    @classmethod
    def _around(cls, capsule: object) -> Self:
        program = cls.__new__(cls)
        program._capsule = capsule
        return program

    @classmethod
    def load(cls, path: Path) -> Self:
        """Reads a ProgramDesc."""
        return cls._around(_native.program_create(os.fsencode(path)))

    def save(self, path: Path) -> None:
        _native.program_save(self._capsule, os.fsencode(path))

    @property
    def startup(self) -> Self:
        """Initialises this program's parameters, readers and queues: run it once."""
        return self._around(_native.program_startup(self._capsule))

    def var(
        self,
        name: str | None,
        shape: Sequence[int | None],
        dtype: DTypeLike = "float32",
        *,
        lod_levels: int = 0,
        persistable: bool = False,
        stop_gradient: bool = False,
        nhwc: bool = False,
    ) -> str:
        """Declares a variable. None or -1 is a size that varies."""
        sizes = [-1 if size is None else size for size in shape]
        flags = persistable, stop_gradient, nhwc
        return _native.program_add_var(
            self._capsule, name, sizes, dtype_name(dtype), lod_levels, *flags
        )

    def op(
        self,
        type: str,
        inputs: Mapping[str, Names] | None = None,
        outputs: Mapping[str, Names] | None = None,
        /,
        **attributes: Any,
    ) -> str:
        """Appends an op, with its variables by slot, and gives its first output."""
        arguments = [
            (kind, slot, name_list(names) or [])
            for kind, slots in ((INPUT, inputs), (OUTPUT, outputs))
            for slot, names in (slots or {}).items()
        ]
        arguments += [attribute(name, value) for name, value in attributes.items()]
        return _native.program_add_op(self._capsule, type, arguments)

    def fc(self, input: str, size: int, **options: Unpack[LayerOptions]) -> str:
        """The options of all layers are the fields of `hr_layer_options`."""
        return _native.program_add_layer(self._capsule, "fc", input, size=size, **options)

    def embedding(self, ids: str, rows: int, size: int, **options: Unpack[LayerOptions]) -> str:
        return _native.program_add_layer(
            self._capsule, "embedding", ids, rows=rows, size=size, **options
        )

    def conv2d(self, input: str, size: int, kernel: int, **options: Unpack[LayerOptions]) -> str:
        return _native.program_add_layer(
            self._capsule, "conv2d", input, size=size, kernel=kernel, **options
        )

    def batch_norm(self, input: str, **options: Unpack[LayerOptions]) -> str:
        return _native.program_add_layer(self._capsule, "batch_norm", input, **options)

    def minimize(
        self,
        loss: str,
        optimizer: str = "sgd",
        *,
        learning_rate: float = 0.001,
        momentum: float = 0.9,
        lazy: bool = False,
        parameters: Names | None = None,
    ) -> str:
        """Appends the backward pass and the updates. Gives the variable of the learning rate."""
        if learning_rate == 0 or momentum == 0:
            raise ValueError("learning_rate and momentum cannot be 0")
        return _native.program_minimize(
            self._capsule, loss, optimizer, name_list(parameters), learning_rate, momentum, lazy
        )

    def append_backward(self, loss: str, variables: Names | None = None) -> None:
        _native.program_append_backward(self._capsule, loss, name_list(variables))

    def gradient(self, variable: str) -> str | None:
        """The variable's gradient from the last backward pass, if it got one."""
        return _native.program_gradient(self._capsule, variable)

    def begin_block(self) -> None:
        _native.program_begin_block(self._capsule)

    def end_block(self) -> int:
        """Gives the block's number, for the `sub_block` of an op."""
        return _native.program_end_block(self._capsule)

    def prune(self, targets: Names, inputs: Names | None = None, *, for_test: bool = False) -> Self:
        """A new program with only what computes `targets` from `inputs`."""
        lists = name_list(inputs), name_list(targets)
        return self._around(_native.program_prune(self._capsule, *lists, for_test))

    def graphviz(self) -> str:
        return _native.program_dump(self._capsule, True)

    def __str__(self) -> str:
        return _native.program_dump(self._capsule, False)
