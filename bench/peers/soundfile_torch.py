"""soundfile decodes and PyTorch computes the features, on one thread. It makes no batches."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import soundfile
import soxr
import torch

from bench.peers.common import FBANK_BINS, MEL_BINS, Batch, each_recording

VERSION = f"soundfile {soundfile.__version__}, PyTorch {torch.__version__}"
RATE, WINDOW, HOP, PADDED_WINDOW = 16000, 400, 160, 512


def log_mel(data: Path, threads: int, batch: int) -> Iterator[Batch]:
    assert threads == 1
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    window = torch.hann_window(WINDOW)
    # A dense product takes the same time whatever the weights are.
    weights = torch.rand(MEL_BINS, WINDOW // 2 + 1)

    def features(path: str) -> Any:
        samples, _ = soundfile.read(path, dtype="float32")
        spectra = torch.stft(
            torch.from_numpy(samples), WINDOW, HOP, window=window, return_complex=True
        )[:, :-1]
        # This is faster than the square of abs(), which takes a root first.
        power = spectra.real.square().addcmul_(spectra.imag, spectra.imag)
        logs = (weights @ power).clamp_(min=1e-10).log10_()
        return logs.clamp_(min=float(logs.max()) - 8).add_(4).div_(4)

    return each_recording(data, ".flac", batch, features)


def fbank(data: Path, threads: int, batch: int) -> Iterator[Batch]:
    """The soxr package resamples, as it does for librosa."""
    assert threads == 1
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    window = torch.hann_window(WINDOW, periodic=False) ** 0.85
    weights = torch.rand(PADDED_WINDOW // 2 + 1, FBANK_BINS)

    def features(path: str) -> Any:
        samples, rate = soundfile.read(path, dtype="float32")
        frames = torch.from_numpy(soxr.resample(samples, rate, RATE)).unfold(0, WINDOW, HOP)
        frames = frames - frames.mean(1, keepdim=True)
        padded = torch.zeros(len(frames), PADDED_WINDOW)
        # The window is 0 at a frame's first sample.
        torch.sub(frames[:, 1:], frames[:, :-1], alpha=0.97, out=padded[:, 1:WINDOW])
        padded[:, :WINDOW].mul_(window)
        spectra = torch.fft.rfft(padded)
        power = spectra.real.square().addcmul_(spectra.imag, spectra.imag)
        return (power @ weights).clamp_(min=1e-7).log_()

    return each_recording(data, ".mp3", batch, features)
