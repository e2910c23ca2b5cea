"""gigatoken, on strings in memory."""

from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import awkward
import gigatoken

from bench.inputs.corpora import read_lines
from bench.peers.common import Pass

VERSION = f"gigatoken {version('gigatoken')}"


def strings(data: Path, tokenizer: str, _threads: int) -> Callable[[], Pass]:
    texts = read_lines(data)

    def load() -> Pass:
        encoder = gigatoken.Tokenizer(tokenizer)
        return lambda: int(awkward.count(encoder.encode_batch(texts)))

    return load
