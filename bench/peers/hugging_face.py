"""Hugging Face's tokenizers 1.0, alone and in a streaming loop of its datasets."""

from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from bench.inputs.corpora import read_lines
from bench.peers.common import ROW_TOKENS, Pass

VERSION = f"tokenizers {version('tokenizers')}, datasets {version('datasets')}"
TEXTS_AT_ONCE, ROWS_AT_ONCE = 256, 64


def load_encoder(tokenizer: str) -> Any:
    return Tokenizer.from_file(tokenizer).compile().encode_batch


def strings(data: Path, tokenizer: str, _threads: int) -> Callable[[], Pass]:
    """From strings in memory. The ids are only counted."""
    texts = read_lines(data)

    def load() -> Pass:
        encode = load_encoder(tokenizer)
        groups = (texts[i : i + TEXTS_AT_ONCE] for i in range(0, len(texts), TEXTS_AT_ONCE))
        return lambda: sum(len(encoding) for group in groups for encoding in encode(group))

    return load


def packed_rows(data: Path, tokenizer: str, _threads: int) -> Callable[[], Pass]:
    """From Parquet to shuffled rows, with a token after each document."""
    import datasets  # here, as it would add to the memory of `strings`

    datasets.config.SLEEP_TIME_ON_THREADS_SHUTDOWN = 0  # or it ends each pass with 5 s of sleep
    splits = datasets.load_dataset("parquet", data_files=str(data), streaming=True)
    stream = splits["train"].shuffle(seed=0)

    def pack(encode: Any) -> int:
        tokens = 0
        waiting: list[int] = []
        for documents in stream.iter(ROWS_AT_ONCE):
            for encoding in encode(documents["text"]):
                waiting += encoding.ids
                waiting.append(0)
            full = len(waiting) - len(waiting) % ROW_TOKENS
            tokens += np.array(waiting[:full]).size
            del waiting[:full]
        return tokens

    def load() -> Pass:
        encode = load_encoder(tokenizer)
        return lambda: pack(encode)

    return load
