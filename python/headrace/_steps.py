"""Python functions as steps of a chain."""

from __future__ import annotations

import itertools
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from headrace import _native
from headrace._callbacks import Callback
from headrace._fields import Field, conform, is_bytes
from headrace._options import quoted

if TYPE_CHECKING:
    from numpy.typing import NDArray

VARIES = -1
CACHE_FILE = re.compile(r"\bcache\s*\(.*\bfile\s*=", re.DOTALL)
# A name, a type, a shape and the number of LoD levels.
Description = tuple[str, str, tuple[int, ...], int]


class Step:
    """A Python function in a chain, called for each sample, on several threads.

    It gets the fields that `inputs` names (by default the previous step's output) as NumPy arrays,
    or as `bytes`. It returns the fields of `outputs` that replace them (by default the inputs, with
    their types): one value, a tuple or a dict. None drops the sample. With `random`, it also gets
    `rng`, a NumPy generator that depends only on the seed, the epoch and the sample.

    A cache file after it is served only for the same code and values. `identity` stands in for
    those: a text that you change whenever the function's results change.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        inputs: str | Sequence[str] | None = None,
        outputs: Mapping[str, Field] | None = None,
        *,
        random: bool = False,
        identity: str | None = None,
    ) -> None:
        if not callable(function):
            raise TypeError(f"a step is a string or a function, not {type(function).__name__}")
        if not all(isinstance(field, Field) for field in (outputs or {}).values()):
            raise TypeError("outputs must give a headrace.Field for each name")
        self.function = function
        self.inputs = [inputs] if isinstance(inputs, str) else list(inputs or ())
        self.outputs = None if outputs is None else dict(outputs)
        self.random = random
        self.identity = identity

    def __repr__(self) -> str:
        return f"Step({name_of(self.function)})"


Chain = str | Step | Callable[..., Any] | Iterable[str | Step | Callable[..., Any]]


def name_of(function: Callable[..., Any]) -> str:
    return str(getattr(function, "__name__", type(function).__name__))


class BoundStep(Callback):
    """A step in one reader. native/step.c calls it."""

    def __init__(self, step: Step) -> None:
        super().__init__()
        self.step = step
        self.label = f"python:{name_of(step.function)}"
        self.identity = ""
        self.input_names: list[str | None] = [*step.inputs] or [None]
        self.input_ranks: list[int] = []
        self.inputs: dict[str, Field] = {}
        self.outputs: dict[str, Field] = {}

    def bind(self, inputs: list[Description]) -> list[Description]:
        for name, dtype, shape, levels in inputs:
            if levels > 1 or dtype == "bfloat16":
                what = "has several LoD levels" if levels > 1 else "is bfloat16"
                raise TypeError(f"'{name}' {what}, which a Python step cannot take")
            sizes = [None if size == VARIES else size for size in shape]
            self.inputs[name] = Field(dtype, sizes, ragged=bool(levels))
        self.input_ranks = [len(field.shape) for field in self.inputs.values()]
        self.outputs = self.inputs if self.step.outputs is None else self.step.outputs
        return [
            (name, field.dtype.name, tuple(size or VARIES for size in field.shape), field.ragged)
            for name, field in self.outputs.items()
        ]

    def run(
        self, inputs: list[tuple[bytearray, tuple[int, ...]]], seed: int
    ) -> list[NDArray[Any]] | None:
        import numpy as np

        values = [
            bytes(data) if is_bytes(field) else np.ndarray(shape, field.dtype, data)
            for field, (data, shape) in zip(self.inputs.values(), inputs, strict=True)
        ]
        keywords = {"rng": np.random.default_rng(seed)} if self.step.random else {}
        result = self.step.function(*values, **keywords)
        if result is None:
            return None
        return list(itertools.starmap(self.output, self.by_name(result).items()))

    def by_name(self, result: Any) -> dict[str, Any]:
        if isinstance(result, Mapping):
            if result.keys() != self.outputs.keys():
                raise ValueError(f"the step returned {list(result)}, not {list(self.outputs)}")
            return {name: result[name] for name in self.outputs}
        values = result if isinstance(result, tuple) else (result,)
        if len(values) != len(self.outputs):
            raise ValueError(f"the step returned {len(values)} values for {list(self.outputs)}")
        return dict(zip(self.outputs, values, strict=True))

    def output(self, name: str, value: Any) -> NDArray[Any]:
        try:
            return conform(value, self.outputs[name])
        except ValueError as error:
            advice = "declare it with headrace.Step(function, outputs={NAME: headrace.Field(...)})"
            raise ValueError(f"the step's '{name}' {error}: {advice}") from None


def identity_of(step: Step) -> str:
    # Few programs need these, and they are slow to import.
    import uuid

    from headrace._code_identity import code_identity

    fields = step.inputs, repr(step.outputs)
    try:
        return code_identity((fields, step.function if step.identity is None else step.identity))
    # Objects refuse to show their state with exceptions of any type.
    except Exception as error:
        warnings.warn(
            f"the cache file is started afresh, since changes to {name_of(step.function)} cannot "
            f"be told ({error}); to keep it, give headrace.Step(function, identity=TEXT), and "
            "change the text with the function",
            stacklevel=4,
        )
        return uuid.uuid4().hex


def bind_chain(chain: Chain | None) -> list[str | BoundStep]:
    if isinstance(chain, str | Step) or not isinstance(chain, Iterable):
        chain = [] if chain is None else [chain]
    steps = [
        step if isinstance(step, str) else BoundStep(step if isinstance(step, Step) else Step(step))
        for step in chain
    ]
    is_stored = False
    for step in reversed(steps):
        if isinstance(step, str):
            is_stored = is_stored or bool(CACHE_FILE.search(step))
        elif is_stored:
            step.identity = identity_of(step.step)
    return steps


def plugin_labels(steps: Iterable[str | BoundStep]) -> Iterator[str]:
    """A name for each stage that the library's statistics call "plugin"."""
    for step in steps:
        if isinstance(step, BoundStep):
            yield step.label
        else:
            yield from re.findall(r"(?:^|\|)\s*(plugin)\s*\(", step)


def register(bound: BoundStep) -> str:
    """A state holds the chain's text, so the name is the same in every process."""
    name = bound.label
    for number in itertools.count(2):
        try:
            _native.register_step(name, bound, bound.step.random)
            break
        except FileExistsError:
            name = f"{bound.label}#{number}"
    return name


@contextmanager
def chain_text(steps: Iterable[str | BoundStep]) -> Iterator[str]:
    """The chain for the library, with its functions registered as plugins while a reader opens."""
    names, words = [], []
    try:
        for step in steps:
            if isinstance(step, BoundStep):
                names.append(register(step))
            words.append(step if isinstance(step, str) else f"plugin({quoted(names[-1])})")
        yield " | ".join(filter(str.strip, words))
    finally:
        for name in names:
            _native.unregister_step(name)
