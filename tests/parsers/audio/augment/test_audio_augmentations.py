"""speed_perturb, random_gain and spec_augment."""

import collections
import hashlib

import numpy as np
import pytest
from headrace import Reader

RATE = 16000


def rows(folder, chain, field="audio", epochs=1, **options):
    with Reader(folder, f"decode_audio{chain}", epochs=epochs, **options) as reader:
        return [batch[field].numpy().copy() for batch in reader]


def tone(hertz, frames):
    return 0.5 * np.sin(2 * np.pi * hertz * np.arange(frames) / RATE)


def noise(frames):
    return np.random.default_rng(frames).uniform(-0.5, 0.5, frames)


def test_a_faster_tone_is_shorter_and_higher(tmp_path, write_clips):
    write_clips(tmp_path, [tone(1000, 3960)], RATE)
    made = rows(tmp_path, " | speed_perturb", epochs=150)
    counts = collections.Counter(map(len, made))
    assert sorted(counts) == [3600, 3960, 4400] and min(counts.values()) > 30
    for clip in made[:12]:
        expected = tone(1000 * 3960 / len(clip), len(clip))
        np.testing.assert_allclose(clip[300:-300], expected[300:-300], atol=2e-4)
    assert np.array_equal(rows(tmp_path, " | speed_perturb(1)")[0], rows(tmp_path, "")[0])


def test_speeding_up_removes_what_would_pass_half_of_the_rate(tmp_path, write_clips):
    write_clips(tmp_path, [np.stack([tone(7600, 4400), tone(500, 4400)], axis=1)], RATE)
    (clip,) = rows(tmp_path, "(channels=keep) | speed_perturb(1.1)")
    assert np.abs(clip[300:-300, 0]).max() < 2e-4
    np.testing.assert_allclose(clip[300:-300, 1], tone(550, 4000)[300:-300], atol=2e-4)


@pytest.mark.parametrize(
    ("arguments", "least", "greatest"), [("", -10, 10), ("3", -3, 3), ("-30, -20", -30, -20)]
)
def test_gains_are_uniform_in_decibels(tmp_path, write_clips, arguments, least, greatest):
    write_clips(tmp_path, [noise(37)], RATE)
    (plain,) = rows(tmp_path, "")
    ratios = np.array(rows(tmp_path, f" | random_gain({arguments})", epochs=400)) / plain
    np.testing.assert_allclose(ratios, ratios[:, :1].repeat(37, axis=1), rtol=1e-6)
    shares = np.sort((20 * np.log10(ratios[:, 0]) - least) / (greatest - least))
    assert shares[0] >= 0 and shares[-1] <= 1
    np.testing.assert_allclose(shares, np.linspace(0, 1, 400), atol=0.08)


@pytest.mark.parametrize("decibels", [-120, -6, 0, 0.01, 120])
def test_a_gain_is_exact(tmp_path, write_clips, decibels):
    write_clips(tmp_path, [noise(9)], RATE)
    (made,) = rows(tmp_path, f" | random_gain([{decibels}, {decibels}])")
    assert np.array_equal(made, rows(tmp_path, "")[0] * np.float32(10 ** (decibels / 20)))


def masks_of(made, plain):
    """The bins and the frames that hold the mean. All else must be as it was."""
    is_mean = np.isclose(made, plain.mean(dtype=np.float64), rtol=1e-6) & (made != plain)
    bins, frames = is_mean.all(axis=0), is_mean.all(axis=1)
    assert np.array_equal(made != plain, bins[None, :] | frames[:, None])
    return bins, frames


def stretches(mask):
    return np.count_nonzero(np.diff(mask.astype(int), prepend=0) == 1)


@pytest.mark.parametrize("features", ["fbank", "log_mel(80, seconds=3)"])
def test_masks_have_lhotses_sizes_and_spare_the_padding(tmp_path, write_clips, features):
    write_clips(tmp_path, [noise(2 * RATE)], RATE)
    (plain,) = rows(tmp_path, f" | {features}", "features")
    made = rows(tmp_path, f" | {features} | cache | spec_augment", "features", epochs=300)
    if "seconds" in features:
        assert all(np.array_equal(each[..., 200:], plain[..., 200:]) for each in made)
        plain, made = plain[0, :, :200].T, [each[0, :, :200].T for each in made]
    bins, frames = map(np.array, zip(*(masks_of(each, plain) for each in made), strict=True))
    assert 0.83 < (bins.any(axis=1) | frames.any(axis=1)).mean() < 0.96
    assert max(map(stretches, bins)) == 2 and 45 < bins.sum(axis=1).max() <= 54
    assert max(map(stretches, frames)) == 1 and frames.sum(axis=1).max() == 30
    assert bins.any(axis=0).all() and frames[:, 5:-5].any(axis=0).all()


@pytest.mark.parametrize(("seconds", "most_masks", "widest"), [(20, 3, 100), (100, 10, 100)])
def test_a_longer_clip_gets_more_masks(tmp_path, write_clips, seconds, most_masks, widest):
    write_clips(tmp_path, [noise(seconds * 2000)], 2000)
    (plain,) = rows(tmp_path, " | fbank(4)", "features")
    made = rows(tmp_path, " | fbank(4) | cache | spec_augment(freq_masks=0)", "features", 40)
    frames = [masks_of(each, plain)[1] for each in made]
    assert max(map(stretches, frames)) == most_masks
    assert 0.6 * most_masks * widest < max(map(np.sum, frames)) <= most_masks * widest


CHAIN = " | speed_perturb | random_gain | fbank | spec_augment"


def test_empty_and_tiny_clips_pass(tmp_path, write_clips):
    write_clips(tmp_path, [noise(0), noise(1), noise(160)], RATE)
    assert [len(each) for each in rows(tmp_path, CHAIN, "features", epochs=5)] == [0, 0, 1] * 5


def test_draws_depend_on_the_seed_and_not_on_threads(tmp_path, write_clips):
    write_clips(tmp_path, [noise(3000 + i) for i in range(12)], RATE)
    made = [
        np.concatenate(rows(tmp_path, CHAIN, "features", seed=seed, threads=threads)).tobytes()
        for seed, threads in [(0, 1), (0, 3), (1, 1)]
    ]
    assert made[0] == made[1] != made[2]


def test_the_stream_of_a_seed_is_frozen(tmp_path, write_clips):
    """Of speed_perturb only the lengths, since the values are soxr's."""
    write_clips(tmp_path, [np.arange(8000) * 37 % 101 / 101], RATE)
    lengths = [len(each) for each in rows(tmp_path, " | speed_perturb", epochs=6)]
    assert lengths == [8000, 8000, 8000, 8000, 7273, 8889]
    made = rows(tmp_path, " | random_gain | fbank | spec_augment", "features", epochs=6)
    assert hashlib.sha256(np.concatenate(made)).hexdigest()[:16] == "a6629ce72fc1206d"


@pytest.mark.parametrize(
    ("chain", "message"),
    [
        (" | speed_perturb([])", "at least one number"),
        (" | speed_perturb(3)", "0.5"),
        (" | fbank | speed_perturb", "no sample rate|waveform"),
        (" | fbank | random_gain", "before fbank"),
        (" | random_gain(5, 1)", r"\[least, greatest\]"),
        (" | random_gain(-3)", "a number from 0 on"),
        (" | spec_augment", "fbank and log_mel"),
        ("(channels=keep) | spec_augment", "put fbank or log_mel before"),
        (" | fbank | pad_sequence(50) | spec_augment(in=features)", "before pad_sequence"),
        (" | log_mel(seconds=1) | select(features) | spec_augment", "needs 'features_length'"),
    ],
)
def test_refusals(tmp_path, write_clips, chain, message):
    write_clips(tmp_path, [noise(800)], RATE)
    with pytest.raises(ValueError, match=message):
        rows(tmp_path, chain)
