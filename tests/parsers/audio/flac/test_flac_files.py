"""FLAC files from the `flac` program and from the format's test bench, through decode_audio."""

import io
import subprocess

import numpy as np
import pytest
import soundfile

KEEP = "decode_audio(channels=keep)"


def flac(*arguments, stdin=b""):
    command = ["flac", "--silent", "--stdout", *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout


def wav_of(samples, bits, rate):
    """WAVE_FORMAT_EXTENSIBLE, which can hold any number of bits."""
    channels, width = samples.shape[1], -(-bits // 8)
    stored = (samples << (8 * width - bits)) + (128 if width == 1 else 0)
    data = stored.astype("<i8").view("u1").reshape(-1, 8)[:, :width].tobytes()
    size = channels * width
    fields = [(0xFFFE, 2), (channels, 2), (rate, 4), (rate * size, 4), (size, 2), (8 * width, 2)]
    fields += [(22, 2), (bits, 2), (0, 4)]
    form = b"".join(value.to_bytes(length, "little") for value, length in fields)
    form += bytes.fromhex("0100000000001000800000aa00389b71")
    body = b"WAVE" + chunk(b"fmt ", form) + chunk(b"data", data)
    return chunk(b"RIFF", body)


def chunk(name, body):
    return name + len(body).to_bytes(4, "little") + body + bytes(len(body) % 2)


def tones(seed, frames, channels, bits):
    """Chords with a little noise, alike in all channels, so that prediction and pairing pay."""
    rng = np.random.default_rng(seed)
    phases = np.outer(np.arange(frames), rng.uniform(0.01, 1.5, 12))
    wave = np.sin(phases).mean(1, keepdims=True) + rng.normal(0, 0.002, (frames, channels))
    return (np.clip(3 * wave, -1, 1) * (2 ** (bits - 1) - 1)).astype(np.int64)


def encode(samples, bits, *options, rate=16000):
    return flac("--lax", "--channel-map=none", *options, "-", stdin=wav_of(samples, bits, rate))


def scaled(samples, bits):
    return samples.astype(np.float32) / np.float32(2 ** (bits - 1))


def without_length(file):
    return file[:21] + bytes([file[21] & 0xF0, 0, 0, 0, 0]) + file[26:]


def id3(size):
    return b"ID3\4\0\0" + bytes([0, 0, size >> 7, size & 127]) + bytes(size)


@pytest.fixture
def decode(save, dump):
    def run(*files, **flags):
        paths = [save(file, ".flac") for file in files]
        return dump(*paths, format="folder", parser_chain=KEEP, batch_size=1, **flags).rows("audio")

    return run


@pytest.mark.parametrize(
    ("bits", "channels"), [(8, 1), (12, 2), (16, 1), (16, 2), (20, 3), (24, 2), (24, 8), (32, 2)]
)
def test_what_the_flac_program_writes_reads_as_it_was_given(decode, save, bits, channels):
    settings = [["-0"], ["-5"], ["-8"], ["-l", 32, "-b", 1000, "-r", 3], ["-b", 65535], ["-b", 16]]
    given = [tones(seed, 9000 + 777 * seed, channels, bits) for seed in range(len(settings))]
    files = [encode(one, bits, *options) for one, options in zip(given, settings, strict=True)]
    for tier in ("c", ""):
        for got, samples in zip(decode(*files, env={"HEADRACE_CPU": tier}), given, strict=True):
            assert np.array_equal(got, scaled(samples, bits))
    if bits in (8, 16, 24):
        theirs, _ = soundfile.read(save(files[1], ".flac"), dtype="float32", always_2d=True)
        assert np.array_equal(theirs, scaled(given[1], bits))


def test_tags_containers_and_a_missing_length_change_nothing(decode):
    samples = tones(0, 40000, 1, 16)
    plain = encode(samples, 16)
    last_tag = b"TAG" + b"\xff\xf8" * 62 + b"\xff"
    files = [
        without_length(plain),
        id3(300) + plain,
        id3(0) + id3(20) + without_length(plain) + last_tag,
        plain + last_tag,
        plain + b"anything",
        encode(samples, 16, "--ogg"),
        encode(samples, 16, "--no-padding", "--no-seektable"),
    ]
    got = decode(*files)
    assert len(got) == len(files)
    assert all(np.array_equal(one, scaled(samples, 16)) for one in got)


def test_a_stream_with_no_samples_is_empty(decode):
    stream_info = without_length(encode(tones(0, 10, 1, 16), 16))[5:42]
    assert [one.shape for one in decode(b"fLaC\x80" + stream_info)] == [(0, 1)]


def test_the_test_bench_and_librispeech_read_as_flac_reads_them(decode, real_data):
    paths = sorted(real_data("audio/flac").glob("*.flac"))
    paths += sorted(real_data("audio/librispeech").rglob("*.flac"))[:3]
    for path in paths:
        got = decode(path.read_bytes())[0]
        wav = flac("--decode", "--channel-map=none", path)
        wanted, _ = soundfile.read(io.BytesIO(wav), dtype="float32", always_2d=True)
        assert np.array_equal(got, wanted), path


def flipped(file, at):
    return file[:at] + bytes([file[at] ^ 1]) + file[at + 1 :]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda file: file[:-1], "is cut off at 2.30 seconds"),
        (lambda file: without_length(file)[:-100], "is cut off at 2.30 seconds"),
        (lambda file: flipped(file, 500), "is damaged at 0.00 seconds"),
        (lambda file: file + file, "has another one appended"),
        (lambda file: file[:18] + b"\4" + file[19:], "changes its rate, channels or bits at 0.00"),
        (lambda file: file[:4] + b"\1" + file[5:], "does not start with its STREAMINFO"),
    ],
)
def test_a_bad_file_is_bad_whatever_segment_is_drawn(refuse, change, cause):
    file = change(encode(tones(0, 40000, 1, 16), 16, "--no-padding"))
    chain = "decode_audio(16000) | random_segment(0.01)"
    refuse(file, chain, f"the FLAC file {cause}", suffix=".flac", format="folder")


def test_ogg_flac_that_is_cut_off_or_chained_is_refused(refuse):
    file = encode(tones(0, 40000, 1, 16), 16, "--ogg")
    for bad, cause in [(file[: file.rindex(b"OggS")], "cut off"), (file + file, "several streams")]:
        refuse(bad, "decode_audio", cause, suffix=".oga", format="folder")
