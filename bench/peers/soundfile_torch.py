"""soundfile decodes and PyTorch computes the features, on one thread. It makes no batches."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import soundfile
import torch

from bench.peers.common import MEL_BINS, Batch, each_recording

VERSION = f"soundfile {soundfile.__version__}, PyTorch {torch.__version__}"
WINDOW, HOP = 400, 160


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
