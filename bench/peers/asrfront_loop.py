"""asrfront, which decodes and computes features in C, on one thread. It makes no batches."""

from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import asrfront

from bench.peers.common import FBANK_BINS, Batch, each_recording

VERSION = f"asrfront {version('asrfront')}"


def log_mel(data: Path, threads: int, batch: int) -> Iterator[Batch]:
    """Qwen3-ASR's features are Whisper's, with 128 bins and no padding."""
    assert threads == 1
    return each_recording(
        data, ".flac", batch, lambda path: asrfront.qwen3_asr.log_mel(asrfront.load(path))
    )


def fbank(data: Path, threads: int, batch: int) -> Iterator[Batch]:
    """Its load() resamples to 16 kHz, with FFmpeg's filter."""
    assert threads == 1
    return each_recording(
        data,
        ".mp3",
        batch,
        lambda path: asrfront.sensevoice.fbank_raw(asrfront.load(path), FBANK_BINS),
    )
