import wave

import numpy as np
import pytest


@pytest.fixture(scope="session")
def write_clips():
    """`write_clips(folder, clips, rate)` saves arrays of floats as WAV files, in their order."""

    def write(folder, clips, rate):
        folder.mkdir(exist_ok=True)
        for number, clip in enumerate(clips):
            with wave.open(str(folder / f"{number:05}.wav"), "wb") as file:
                file.setparams((clip.shape[1] if clip.ndim > 1 else 1, 2, rate, 0, "NONE", ""))
                file.writeframes(np.round(clip * 32767).astype("<i2").tobytes())
        return folder

    return write
