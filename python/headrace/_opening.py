"""From the arguments of Reader to an open reader of the library."""

import os
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from contextlib import ExitStack
from typing import Any, TypeVar

from headrace import _native
from headrace._callbacks import Callback, original
from headrace._options import PATH, capsule_of, check_numbering, quoted, settings
from headrace._parquet import ParquetSource, is_parquet
from headrace._sources import ArrowSource, GeneratorSource, Source
from headrace._steps import BoundStep, bind_chain, chain_text
from headrace._warnings import Warner

T = TypeVar("T")
NO_COLUMNS = "columns is for Parquet and Arrow, and in place of format"


def interruptibly(function: Callable[[], T]) -> T:
    """Ctrl-C cannot reach into a long call, such as one that lists or indexes files, so that is
    left to finish on a thread of its own."""
    if threading.current_thread() is not threading.main_thread():
        return function()
    results: list[T] = []
    errors: list[BaseException] = []

    def run() -> None:
        try:
            results.append(function())
        except BaseException as error:
            errors.append(error)

    thread = threading.Thread(target=run, name="headrace-open", daemon=True)
    thread.start()
    thread.join()
    if errors:
        raise errors.pop()
    return results.pop()


def paths_in(source: Any) -> list[str] | None:
    if isinstance(source, PATH):
        return [os.fsdecode(source)]
    if isinstance(source, Set):
        raise TypeError("sources need an order, which a set lacks")
    if isinstance(source, list | tuple) and all(isinstance(item, PATH) for item in source):
        return [os.fsdecode(item) for item in source]
    return None


def went_through_pyarrow(source: Any, options: Mapping[str, Any]) -> bool:
    """Whether the first release read this as Parquet."""
    paths = paths_in(source)
    named = str(options.get("format") or "arrow").strip()
    return named.startswith("arrow") and bool(paths) and all(map(is_parquet, paths or ()))


def python_source(
    source: Any, options: dict[str, Any], warn: Warner, through_pyarrow: bool
) -> Source | None:
    """None for files that the library reads itself. Takes the options that it uses."""
    columns: Sequence[str] | None = options.pop("columns", None)
    schema = options.pop("schema", None)
    columns = [columns] if isinstance(columns, str) else columns
    paths = paths_in(source)
    found: Source | None = None
    as_released = through_pyarrow or str(options.get("compat_level")) == "1"
    if paths and as_released and went_through_pyarrow(source, options):
        found = ParquetSource(paths, columns)
    elif paths is not None or source is None:
        options["source" if isinstance(source, PATH) else "sources"] = source
    elif hasattr(source, "__arrow_c_stream__"):
        found = ArrowSource(source, bool(options.get("shuffle")))
    elif callable(source) or isinstance(source, Iterable):
        found = GeneratorSource(source, options.pop("names", None) or (), schema or {}, warn)
    else:
        raise TypeError(
            f"a source is a path, a list of paths, an Arrow table or a generator, not {source!r}"
        )
    if schema is not None and not isinstance(found, GeneratorSource):
        raise TypeError("schema is for a generator")
    if columns is not None:
        if options.get("format"):
            raise TypeError(NO_COLUMNS)
        options["format"] = f"arrow(columns=[{', '.join(map(quoted, columns))}])"
    elif isinstance(found, ParquetSource) and (names := found.file_names()):
        dropping = f"arrow(drop=[{', '.join(map(quoted, names))}])"
        options["format"] = options.get("format") or dropping
    return found


def take_index_array(options: dict[str, Any]) -> Any:
    """None unless `indices` is in memory. Text stays an option like any other."""
    if options.get("indices") is None or isinstance(options["indices"], PATH):
        return None
    from headrace._sampling import index_array

    return index_array(options.pop("indices"))


def take_source_chains(options: dict[str, Any]) -> list[list[str | BoundStep]]:
    """Each is given as `parser_chain` is."""
    chains = options.pop("source_chains", None)
    if isinstance(chains, Set):
        raise TypeError("source_chains needs an order, which a set lacks")
    if chains is None:
        return []
    return [bind_chain(chain) for chain in ([chains] if isinstance(chains, str) else chains)]


def open_reader(
    source: Any,
    steps: list[str | BoundStep],
    options: dict[str, Any],
    warn: Warner,
    *,
    through_pyarrow: bool = False,
) -> tuple[_native.Reader, tuple[Callback, ...]]:
    context = capsule_of(options.pop("context", None))
    stream = options.pop("stream", None) or 0
    stream = getattr(stream, "cuda_stream", stream)
    indices = take_index_array(options)
    has_columns = options.get("columns") is not None
    arrow = python_source(source, options, warn, through_pyarrow)
    check_numbering(options.get("classes"), warn)
    own_chains = take_source_chains(options)
    parts = [arrow, *(step for chain in own_chains for step in chain), *steps]
    callbacks = tuple(part for part in parts if isinstance(part, Source | BoundStep))

    def run() -> _native.Reader:
        with ExitStack() as registered:
            text, *own = (registered.enter_context(chain_text(c)) for c in [steps, *own_chains])
            given = list(settings({**options, "parser_chain": text or None, "source_chains": own}))
            # The message for an unknown option looks among those of the format.
            given.sort(key=lambda setting: setting[0] != "format")
            return _native.Reader(given, context, stream, arrow, callbacks, indices)

    # These two mean the calling thread's current GPU.
    needs_this_thread = str(options.get("device")) == "cuda" or options.get("pin_memory")
    try:
        return run() if needs_this_thread else interruptibly(run), callbacks
    except Exception as error:
        # Only the library can tell whether the files have columns.
        if has_columns and str(error).startswith("format: arrow reads"):
            raise TypeError(NO_COLUMNS) from None
        cause = original(error, callbacks)
        if cause is None:
            raise
    raise cause
