"""Clips that are padded with silence before their features are made."""

import numpy as np
import pytest
from headrace import Reader

RATE = 16000
LENGTHS = [0, 700, 1598, 1600, 2500]
PAD = "random_segment(0.1, pad=true)"


@pytest.fixture(scope="module")
def clips(tmp_path_factory, write_clips):
    rng = np.random.default_rng(0)
    made = [rng.uniform(0.1, 0.5, (frames, 2)) for frames in LENGTHS]
    return write_clips(tmp_path_factory.mktemp("clips"), made, RATE)


def batches(source, chain, field="audio", **options):
    with Reader(source, f"decode_audio{chain}", **options) as reader:
        return [batch[field].numpy().copy() for batch in reader]


@pytest.mark.parametrize("decode", ["", "(channels=keep)", "(rate=8000)"])
def test_a_short_clip_lies_somewhere_in_silence(clips, monkeypatch, decode):
    whole = batches(clips, decode)
    cut = batches(clips, f"{decode} | random_segment(0.1)")
    padded = batches(clips, f"{decode} | {PAD}", batch_size=5, epochs=30)
    monkeypatch.setenv("HEADRACE_FUSE", "0")
    assert np.array_equal(padded, batches(clips, f"{decode} | {PAD}", batch_size=5, epochs=30))
    assert np.array_equal(padded[0][4], cut[4]) and np.array_equal(padded[0][3], whole[3])
    assert not np.any([batch[0] for batch in padded])
    for number in (1, 2):
        clip, places = whole[number], set()
        for row in (batch[number] for batch in padded):
            first = np.nonzero(row)[0][0]
            expected = np.zeros_like(row)
            expected[first : first + len(clip)] = clip
            assert np.array_equal(row, expected)
            places.add(first)
        assert len(places) > 20 if number == 1 else places == set(range(len(row) - len(clip) + 1))


@pytest.mark.parametrize("pad", [PAD, "truncate(1600) | pad_sequence(1600)"])
@pytest.mark.parametrize(
    ("features", "frames"),
    [
        ("fbank(40)", 10),
        ("fbank(40, snip_edges=true)", 8),
        ("log_mel(40)", 10),
        ("random_gain(0) | fbank(40) | normalize_utterance | spec_augment(p=0)", 10),
    ],
)
def test_features_have_one_shape_and_are_those_of_the_padded_clip(
    clips, tmp_path, write_clips, pad, features, frames
):
    (waves,) = batches(clips, f" | {pad}", batch_size=5)
    pairs = np.round(waves * 65536).astype(int)  # the sum of both channels
    stereo = np.stack([pairs // 2, pairs - pairs // 2], axis=-1) / 32767
    expected = batches(write_clips(tmp_path, stereo, RATE), f" | {features}", "features")
    (made,) = batches(clips, f" | {pad} | {features}", "features", batch_size=5)
    assert made.shape == (5, frames, 40)
    assert np.array_equal(made, expected)


@pytest.mark.parametrize(
    ("chain", "field"), [(PAD, "audio"), ("truncate(9) | pad_sequence(1600) | fbank", "features")]
)
def test_the_silence_counts_in_a_budget(clips, chain, field):
    made = batches(clips, f" | {chain}", field, batch_seconds=0.2)
    assert sorted(map(len, made)) == [1, 2, 2]


def test_steps_that_change_the_length_make_it_ragged_again(clips):
    assert {len(row) for row in batches(clips, f" | {PAD} | speed_perturb(2)")} == {800}
    assert {len(row) for row in batches(clips, f" | {PAD} | random_segment(1)")} == {1600}


def test_another_field_of_floats_is_not_taken_for_the_waveform(clips, tmp_path):
    (tmp_path / "m.jsonl").write_text(f'{{"path": "{clips}/00003.wav", "v": [1.5, 2], "t": "a"}}')
    chain = "json | pad_sequence(2, in=v) | read_file(in=path) | decode_audio(in=data)"
    (batch,) = Reader(tmp_path / "m.jsonl", f"{chain} | tokenize(in=t) | fbank(40)")
    assert batch["features"].shape == (10, 40)


@pytest.mark.parametrize("features", ["fbank", "log_mel(80, seconds=1)"])
@pytest.mark.parametrize("step", ["speed_perturb", "random_gain", "random_segment(1)"])
def test_a_step_for_waveforms_says_that_it_goes_before_the_features(clips, features, step):
    with pytest.raises(ValueError, match="put it before fbank or log_mel"):
        batches(clips, f" | {features} | {step}")


def test_samples_in_the_place_of_seconds_are_refused(clips):
    with pytest.raises(ValueError, match=r"16000 seconds take .* max_record_bytes"):
        batches(clips, " | random_segment(16000, pad=true)")


@pytest.mark.parametrize(
    "steps",
    [
        "speed_perturb | pad_sequence(3200) | normalize_utterance",
        "fbank(40) | reshape([40, 10]) | spec_augment",
    ],
)
def test_a_clip_that_is_padded_again_or_reshaped_is_no_longer_taken_for_whole(clips, steps):
    with pytest.raises(ValueError, match="padding"):
        batches(clips, f" | {PAD} | {steps}")
