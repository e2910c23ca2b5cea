"""Pictures of waveforms and of features: time runs to the right, and pitch upwards."""

import io
import json

import numpy as np
import pytest
import soundfile
from headrace import Reader
from PIL import Image

GAP, HEIGHT, PITCH = 2, 128, 302
READ = "json | read_file(in=path) | decode_audio(in=data"


@pytest.fixture
def table(tmp_path):
    """A second and half a second. Each starts with a low tone, and ends with a high one."""
    rows = []
    for number, count in enumerate([16000, 8000]):
        time = np.arange(count) / 16000
        wave = 0.5 * np.sin(2 * np.pi * time * np.repeat([500, 3000], count // 2))
        wave += np.random.default_rng(0).normal(0, 0.001, count)
        soundfile.write(tmp_path / f"{number}.wav", np.stack([wave, wave], 1), 16000)
        rows.append({"path": f"{number}.wav", "text": "é" + 40 * number * " words", "label": 7})
    (tmp_path / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return tmp_path / "rows.jsonl"


def draw(table, chain, batch_size=2, **options):
    picture = Reader(table, READ + chain, batch_size=batch_size).show(**options)
    return np.asarray(Image.open(io.BytesIO(picture.png))).astype(int)


def strip(pixels, number):
    cell = pixels[GAP : GAP + HEIGHT, GAP + number * PITCH :][:, : PITCH - GAP]
    return cell[:, (cell != 255).any(axis=(0, 2))].sum(axis=2)


def row_of(hertz, top=7600):
    return HEIGHT * (1 - np.log1p(hertz / 700) / np.log1p(top / 700))


@pytest.mark.parametrize(
    "chain",
    [
        ")",
        ", channels=keep)",
        ") | cast(float16)",
        ") | fbank(80)",
        ") | fbank(40, frame_shift_ms=20) | cast(bfloat16)",
    ],
)
def test_tones_lie_at_their_pitch_and_clips_at_one_scale(table, chain):
    pixels = draw(table, chain)
    for number, width in enumerate([300, 150]):
        levels = strip(pixels, number)
        assert levels.shape == (HEIGHT, width)
        assert levels[:, width // 4].argmax() == pytest.approx(row_of(500), abs=5)
        assert levels[:, 3 * width // 4].argmax() == pytest.approx(row_of(3000), abs=5)


def test_whispers_fixed_layout_looks_like_the_ragged_one(table):
    fixed, ragged = draw(table, ") | log_mel(80, seconds=30)"), draw(table, ") | log_mel(80)")
    assert fixed.shape == ragged.shape
    assert np.abs(fixed - ragged).mean() < 1


def test_padding_is_drawn_but_is_no_part_of_the_duration(table):
    padded, ragged = draw(table, ") | fbank | pad_sequence"), draw(table, ") | fbank")
    levels = strip(padded, 1)
    assert levels.shape[1] == 300
    assert len(np.unique(levels[:, 152:])) == 1
    np.testing.assert_array_equal(padded[GAP + HEIGHT :], ragged[GAP + HEIGHT :])


def test_titles_have_the_class_and_the_transcript(table):
    def ink(chain, **options):
        below = draw(table, chain, **options)[GAP + HEIGHT :, PITCH:]
        return int((below != 255).any(axis=2).sum())

    durations = ink(")", titles=False)
    assert 0 < durations == ink(") | select(audio)")
    assert durations < ink(") | select(audio, label)") < ink(")")
    assert ink(") | rename(text=sentence)") == ink(")")


@pytest.mark.parametrize("rate", [200, 192000])
def test_any_rate_and_any_values_give_a_picture(tmp_path, rate):
    for name, wave in {"a": [], "b": [0.5], "c": [99.0, -99.0, 1.0] * 99}.items():
        soundfile.write(tmp_path / f"{name}.wav", np.array(wave), rate, subtype="FLOAT")
    picture = Reader(tmp_path, "decode_audio | scale(1e38)").show()
    assert Image.open(io.BytesIO(picture.png)).width == GAP + 2 * PITCH
