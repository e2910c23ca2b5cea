"""log_mel, fbank and normalize_utterance, held to `transformers` and `kaldi-native-fbank`."""

import itertools

import kaldi_native_fbank as kaldi
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.io import wavfile
from transformers import Wav2Vec2FeatureExtractor, WhisperFeatureExtractor

WHISPER_TOLERANCE, KALDI_TOLERANCE = 1e-4, 2e-3
FAINT = -10  # the logarithm of an energy that is 84 dB below the peak of a tone at full scale


def noise(count, level=0.1, seed=0):
    return (level * np.random.default_rng([seed, count]).standard_normal(count)).astype("f4")


def tone(count, hertz, level=1.0, rate=16000):
    return (level * np.sin(2 * np.pi * hertz / rate * np.arange(count))).astype("f4")


def voice(count, rate=16000):
    """Harmonics that swell and fade, over a noisy room and a small offset."""
    harmonics = sum(tone(count, 137 * n, 0.2 / n, rate) for n in range(1, 20))
    return harmonics * tone(count, 3, rate=rate) ** 2 + noise(count, 0.01) + np.float32(0.01)


def pure_tones():
    return [
        *(np.pad(tone(8000, hertz), 3000) for hertz in (50, 440, 1000, 3333.3, 7000)),
        np.r_[tone(4000, 440), noise(4000, 1e-4)],
        np.sin(np.pi * np.arange(16000) ** 2 / 32000).astype("f4"),
    ]


def extremes():
    return [
        np.sign(tone(5000, 100.1)),
        np.ones(2000, "f4"),
        np.pad(np.ones(1, "f4"), 1234),
        *(noise(4000, level) for level in (0, 1e-40, 1e-20, 1e-8, 1e-5, 30000)),
    ]


@pytest.fixture
def recordings(tmp_path):
    """`recordings(waveforms, rate)` gives a folder of float WAV files, in that order."""
    numbers = itertools.count()

    def write(waveforms, rate=16000):
        folder = tmp_path / f"recordings{next(numbers)}"
        folder.mkdir()
        for i, waveform in enumerate(waveforms):
            wavfile.write(folder / f"{i:03}.wav", rate, np.asarray(waveform, "f4"))
        return folder

    return write


@pytest.fixture
def run(recordings, dump):
    def arrays(waveforms, steps, rate=16000, **flags):
        chain = f"decode_audio | {steps}"
        return dump(recordings(waveforms, rate), format="folder", parser_chain=chain, **flags)

    return arrays


@pytest.fixture
def complaint(recordings, headrace, tmp_path):
    def message(waveforms, chain, rate=16000):
        folder = recordings(waveforms, rate)
        done = headrace(
            "dump", folder, "-o", tmp_path / "out", format="folder", parser_chain=chain, status=None
        )
        assert done.returncode in (1, 2), done.stderr
        return done.stderr

    return message


@pytest.fixture(scope="module")
def speech(real_data, dump):
    files = sorted(real_data("audio/librispeech").rglob("*.flac"))
    return dump(*files, format="folder", parser_chain="decode_audio").rows("audio")


def assert_close(ours, theirs, tolerance):
    assert len(ours) == len(theirs) > 0
    for i, (one, other) in enumerate(zip(ours, theirs, strict=True)):
        assert one.dtype == np.float32
        np.testing.assert_allclose(one, other, rtol=0, atol=tolerance, err_msg=f"clip {i}")


def whisper(waveforms, bins, **options):
    extractor = WhisperFeatureExtractor(feature_size=bins)
    return [extractor(one, sampling_rate=16000, **options) for one in waveforms]


def whisper_in_doubles(waveform):
    """What the extractor gives where PyTorch is not installed."""
    return WhisperFeatureExtractor()._np_extract_fbank_features(waveform[None], "cpu")[0].T


def check_ragged_log_mel(run, waveforms, bins):
    theirs = whisper(waveforms, bins, padding="longest", truncation=False)
    ours = run(waveforms, f"log_mel({bins})").rows("features")
    assert_close(ours, [one.input_features[0].T for one in theirs], WHISPER_TOLERANCE)


def check_padded_log_mel(run, waveforms, bins, seconds, more=""):
    theirs = whisper(waveforms, bins, max_length=16000 * seconds, return_attention_mask=True)
    ours = run(waveforms, f"log_mel({bins}, seconds={seconds}{more})")
    assert ours["features"].shape == (len(waveforms), bins, 100 * seconds)
    assert_close(ours["features"], [one.input_features[0] for one in theirs], WHISPER_TOLERANCE)
    assert ours["features_length"].tolist() == [one.attention_mask.sum() for one in theirs]


@pytest.mark.parametrize("bins", [80, 128])
def test_log_mel_is_whispers_on_hard_signals(run, bins):
    check_ragged_log_mel(run, pure_tones() + extremes(), bins)
    check_padded_log_mel(run, pure_tones() + extremes(), bins, 1)


@pytest.mark.parametrize("bins", [80, 128])
def test_log_mel_is_whispers_on_speech(run, speech, bins):
    check_ragged_log_mel(run, speech, bins)
    check_padded_log_mel(run, speech[:2], bins, 30)


def test_log_mel_is_nearer_to_whisper_in_doubles_where_pytorch_rounds_too_much(run):
    """A loud tone at the end of the last bin: PyTorch's floats are up to 2e-4 off."""
    clips = [np.pad(tone(8000, hertz), 3000) for hertz in (7760, 7950)]
    theirs = [whisper_in_doubles(one) for one in clips]
    assert_close(run(clips, "log_mel").rows("features"), theirs, WHISPER_TOLERANCE)


def test_log_mel_at_any_length(run):
    check_ragged_log_mel(run, [noise(n) for n in (201, 319, 320, 321, *range(1000, 6000, 239))], 80)
    lengths = (1, 2, 119, 120, 121, 159, 160, 161, 15639, 15641, 15800, 15959, 15999, 16000)
    check_padded_log_mel(run, [noise(n) for n in lengths], 80, 1)
    check_padded_log_mel(run, [voice(20000)], 80, 30)


def test_log_mel_of_clips_that_are_too_short_for_pytorch_to_mirror(run):
    short = [noise(n) for n in (160, 161, 200)]
    ours = run([*short, noise(159), noise(0)], "log_mel").rows("features")
    assert_close(ours[:3], [whisper_in_doubles(one) for one in short], WHISPER_TOLERANCE)
    assert ours[3].shape == ours[4].shape == (0, 80)


def test_padding_is_the_same_as_silence(run):
    clips = [noise(5000), noise(5000, 1e-5), noise(0)]
    ours = run([*clips, *(np.pad(c, (0, 16000 - len(c))) for c in clips)], "log_mel(seconds=1)")
    assert ours["features"][:3].tobytes() == ours["features"][3:].tobytes()
    assert ours["features_length"].tolist() == [32, 32, 0, 100, 100, 100]


def test_a_long_clip_is_cut_only_on_request(run, complaint):
    clips = [noise(16000), noise(16001)]
    message = complaint(clips, "decode_audio | log_mel(seconds=1)")
    for part in ("001.wav", "lasts 1.00006", "truncate=true", "on_error=skip"):
        assert part in message
    assert len(run(clips, "log_mel(seconds=1)", on_error="skip")["features"]) == 1
    check_padded_log_mel(run, [*clips, voice(40000)], 80, 1, ", truncate=true")


def test_the_length_is_named_after_the_features(run):
    ours = run([noise(800)], "log_mel(seconds=1, out=input_features)")
    assert ours["input_features"].shape == (1, 80, 100)
    assert ours["input_features_length"].tolist() == [5]


KALDI_NAMES = {
    "frame_length_ms": "frame_length_ms",
    "frame_shift_ms": "frame_shift_ms",
    "snip_edges": "snip_edges",
    "window": "window_type",
    "preemphasis": "preemph_coeff",
    "remove_dc": "remove_dc_offset",
    "dither": "dither",
}


def kaldi_fbank(waveform, rate, bins=80, scale=1, low_freq=20, high_freq=-400, **framing):
    options = kaldi.FbankOptions()
    options.frame_opts.samp_freq = rate
    for name, value in {"dither": 0, "snip_edges": False, **framing}.items():
        setattr(options.frame_opts, KALDI_NAMES[name], value)
    options.mel_opts.num_bins = bins
    options.mel_opts.low_freq, options.mel_opts.high_freq = low_freq, high_freq
    bank = kaldi.OnlineFbank(options)
    bank.accept_waveform(rate, (waveform * scale).tolist())
    bank.input_finished()
    return np.array([bank.get_frame(i) for i in range(bank.num_frames_ready)]).reshape(-1, bins)


def check_fbank(run, waveforms, rate=16000, **options):
    written = ", ".join(f"{name}={str(value).lower()}" for name, value in options.items())
    ours = run(waveforms, f"fbank({written})", rate).rows("features")
    assert_close(ours, [kaldi_fbank(one, rate, **options) for one in waveforms], KALDI_TOLERANCE)


def test_fbank_is_kaldis_on_speech(run, speech):
    check_fbank(run, speech)
    check_fbank(run, speech[:3], snip_edges=True, high_freq=0, scale=32768)


def test_fbank_is_kaldis_on_hard_signals(run):
    check_fbank(run, extremes())
    for ours, clip in zip(run(pure_tones(), "fbank").rows("features"), pure_tones(), strict=True):
        theirs = kaldi_fbank(clip, 16000)
        assert ours.shape == theirs.shape
        assert abs(ours - theirs)[theirs > FAINT].max() <= KALDI_TOLERANCE


def fbank_in_doubles(waveform):
    """Lhotse's defaults at 16 kHz."""
    mirrored = np.pad(waveform.astype("f8"), (120, 400), "symmetric")
    frames = sliding_window_view(mirrored, 400)[::160][: (len(waveform) + 80) // 160]
    frames = frames - frames.mean(1, keepdims=True)
    frames = (frames - 0.97 * np.c_[frames[:, 0], frames[:, :-1]]) * np.hanning(400) ** 0.85
    powers = abs(np.fft.rfft(frames, 512)) ** 2
    mels = np.log1p(np.fft.rfftfreq(512, 1 / 16000) / 700)
    corners, step = np.linspace(np.log1p(20 / 700), np.log1p(7600 / 700), 82, retstep=True)
    filters = np.maximum(0, 1 - abs(mels[:, None] - corners[1:-1]) / step)
    return np.log(np.maximum(powers @ filters, np.finfo("f4").eps))


@pytest.mark.parametrize("scale", [1, 32768])
def test_far_below_a_loud_tone_fbank_rounds_no_worse_than_kaldi(run, scale):
    """There both show their floats' rounding, which `scale` lifts above the least energy."""
    # The frames of these tones all differ, so that their errors are a fair sample.
    clips = [np.pad(tone(8000, hertz), 3000) for hertz in (50.3, 443.7, 3333.3, 7001.3)]
    ours = np.concatenate(run(clips, f"fbank(scale={scale})").rows("features"))
    theirs = np.concatenate([kaldi_fbank(one, 16000, scale=scale) for one in clips])
    exact = np.concatenate([fbank_in_doubles(one * scale) for one in clips])
    faint = exact < FAINT + np.log(scale**2)
    assert abs(ours - theirs)[~faint].max() <= KALDI_TOLERANCE
    assert abs(theirs - exact)[~faint].max() <= KALDI_TOLERANCE
    our_errors, their_errors = abs(ours - exact)[faint], abs(theirs - exact)[faint]
    assert our_errors.mean() <= 1.25 * their_errors.mean()
    assert our_errors.max() <= 2 * their_errors.max()


@pytest.mark.parametrize("rate", [8000, 11025, 16000, 22050, 24000, 32000, 44100, 48000, 96000])
def test_fbank_at_any_rate(run, rate):
    check_fbank(run, [voice(rate // 2, rate), voice(rate // 50, rate)], rate)


@pytest.mark.parametrize("snip_edges", [False, True])
def test_fbank_at_any_length(run, snip_edges):
    lengths = (0, 1, 79, 80, 81, 239, 240, 399, 400, 401, 559, 560, *range(1000, 6000, 239))
    check_fbank(run, [noise(n) for n in lengths], snip_edges=snip_edges)


@pytest.mark.parametrize(
    "options",
    [
        *({"window": w} for w in ("hanning", "hamming", "blackman", "sine", "rectangular")),
        {"bins": 23, "snip_edges": True, "high_freq": 0, "scale": 32768},
        {"bins": 40, "low_freq": 300, "high_freq": 3400},
        {"low_freq": 0, "high_freq": 8000},
        {"preemphasis": 0},
        {"remove_dc": False, "window": "hamming"},
        {"preemphasis": 0, "remove_dc": False, "frame_length_ms": 24.9},
        {"frame_length_ms": 32, "frame_shift_ms": 12.5},
        {"frame_length_ms": 300, "frame_shift_ms": 7.1},
        *({"bins": 3, "frame_length_ms": length} for length in (1, 2, 3, 8)),
    ],
    ids=str,
)
def test_the_options_of_fbank_are_kaldis(run, options):
    check_fbank(run, [voice(8000), noise(777)], **options)


def test_dither_is_seeded_and_as_strong_as_kaldis(run):
    silence, steps = [np.zeros(160000)] * 2, "fbank(23, dither=1, scale=32768)"
    ours = run(silence, steps, seed=1).rows("features")
    again = run(silence, steps, seed=1, threads=3).rows("features")
    other = run(silence, steps, seed=2).rows("features")
    assert np.array_equal(ours, again)
    assert not np.array_equal(ours[0], ours[1])
    assert not np.array_equal(ours[0], other[0])
    # Kaldi's own dither has no seed, so it gets seeded normal noise instead.
    theirs = kaldi_fbank(noise(160000, 1), 16000, 23)
    np.testing.assert_allclose(ours[0].mean(0), theirs.mean(0), rtol=0, atol=0.15)


def test_a_waveform_is_normalised_as_for_wav2vec2(run):
    clips = [voice(16000), noise(63), noise(65, 1e-4), noise(1), np.zeros(100, "f4")]
    theirs = [Wav2Vec2FeatureExtractor()(c, sampling_rate=16000).input_values[0] for c in clips]
    assert_close(run([*clips, []], "normalize_utterance").rows("audio"), [*theirs, []], 1e-5)
    assert run(clips, "normalize_utterance | log_mel").rows("features")[0].shape == (100, 80)


@pytest.mark.parametrize("bins", [1, 23, 80])
def test_features_are_normalised_bin_by_bin(run, bins):
    clips = [voice(16000), noise(1700), noise(160), np.zeros(800)]
    plain = [one.astype("f8") for one in run(clips, f"fbank({bins})").rows("features")]
    centred = [one - one.mean(0) for one in plain]
    for options, expected in {
        "": [one / np.sqrt(one.var(0) + 1e-7) for one in centred],
        "epsilon=0.5": [one / np.sqrt(one.var(0) + 0.5) for one in centred],
        "variance=false": centred,
    }.items():
        ours = run(clips, f"fbank({bins}) | normalize_utterance({options})").rows("features")
        assert_close(ours, expected, 1e-6)


def test_a_column_of_numbers_needs_its_rate(parse, refuse, run):
    clip = noise(800)
    line = " ".join(map(repr, clip.tolist())) + "\n"
    refuse(line, "floats | fbank", "has no sample rate", "rate=")
    for step in ("fbank(rate=16000)", "log_mel(rate=16000)"):
        ours = parse(line, f"floats | {step}")["features"]
        assert np.array_equal(ours, run([clip], step)["features"])


@pytest.mark.parametrize(
    ("steps", "rate", "words"),
    [
        ("log_mel", 8000, "use decode_audio(rate=16000)"),
        ("log_mel(rate=16000)", 8000, "use decode_audio(rate=16000)"),
        ("fbank(rate=16000)", 8000, "rate=16000 does not resample"),
        ("fbank(high_freq=7600)", 8000, "raise the rate= of decode_audio"),
        ("fbank(low_freq=3700)", 8000, "makes 3600 Hz at rate=8000"),
        ("fbank(frame_length_ms=1)", 4000, "is 4 samples at 4000 Hz"),
        ("log_mel(truncate=true)", 16000, "needs seconds="),
        ("log_mel(seconds=1) | normalize_utterance", 16000, "put it before log_mel"),
    ],
)
def test_what_does_not_fit_is_refused(complaint, steps, rate, words):
    assert words in complaint([noise(800)], f"decode_audio | {steps}", rate)


def test_two_channels_are_refused(complaint):
    stereo = noise(1600).reshape(-1, 2)
    assert "channels=1" in complaint([stereo], "decode_audio(channels=keep) | fbank")


@pytest.mark.parametrize("value", ["nan", "-inf"])
@pytest.mark.parametrize(
    "step",
    [
        "log_mel(rate=16000)",
        "log_mel(rate=16000, seconds=1)",
        "fbank(rate=16000)",
        "normalize_utterance",
    ],
)
def test_a_sample_that_is_no_number_makes_a_bad_record(refuse, step, value):
    """From a column, since decode_audio would refuse such a file itself."""
    lines = "0.5 " * 800 + "\n" + "0.5 " * 5000 + value + " 0.5" * 3000 + "\n"
    refuse(lines, f"floats | {step}", f":2: {step.split('(')[0]}: ", "NaN")


def test_bins_that_hold_nothing_get_a_note(recordings, headrace):
    folder = recordings([noise(800)])
    for bins, is_noted in [(80, False), (128, True)]:
        done = headrace(
            "check", folder, format="folder", parser_chain=f"decode_audio|fbank({bins})"
        )
        assert ("1 of the 128 mel bins" in done.stdout + done.stderr) == is_noted
