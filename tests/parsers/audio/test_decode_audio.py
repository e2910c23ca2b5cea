"""decode_audio against soundfile and the soxr package, and what it says of bad files."""

import functools
import json
import struct

import numpy as np
import pytest
import soxr

from tests.parsers.audio.recordings import (
    FORMATS,
    decode,
    encode,
    id3,
    ogg_pages,
    position_of,
    voice,
    wav,
    with_position,
)

UNFUSED = {"HEADRACE_FUSE": "0"}
KEEP = "decode_audio(channels=keep)"
# soundfile brings its own builds of the lossy decoders, whose last bits may differ.
LOSSY = 2e-6


@functools.cache
def short(kind):
    return encode(voice(2.3, 16000), 16000, kind)


@functools.cache
def long(kind):
    """Several of the pieces into which the resampler and each codec cut a file."""
    return encode(voice(62, 8000), 8000, kind)


@pytest.fixture
def read(save, dump):
    """`read([content...], chain)` gives a waveform for each."""

    def run(contents, chain="decode_audio", **flags):
        paths = [save(content, ".wav") for content in contents]
        return dump(*paths, parser_chain=chain, format="folder", **flags).rows("audio")

    return run


@pytest.fixture
def verdicts(save, headrace):
    """For each content, why it is bad, or None. Nothing may be printed meanwhile."""

    def run(contents, chain="decode_audio(16000)", **flags):
        paths = [save(content, ".wav") for content in contents]
        options = {"format": "folder", "json": True, "status": None, **flags}
        done = headrace("check", *paths, parser_chain=chain, **options)
        assert all(line.startswith("headrace: ") for line in done.stderr.splitlines())
        errors = [str(error) for error in json.loads(done.stdout)["errors"]]
        return [next((error for error in errors if path.name in error), None) for path in paths]

    return run


def assert_close(got, want, tolerance=0):
    assert got.shape == want.shape
    np.testing.assert_allclose(got, want, rtol=0, atol=tolerance)


def shifted(content, shift):
    pages = ogg_pages(content)
    return b"".join(pages[:2] + [with_position(p, position_of(p) + shift) for p in pages[2:]])


def tolerance_of(kind):
    return 0 if kind in ("wav", "flac") else LOSSY


# ---- Samples ----


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize(("rate", "channels"), [(8000, 2), (24000, 1), (48000, 2)])
def test_samples_and_lengths_equal_soundfiles(read, kind, rate, channels):
    files = [encode(voice(seconds, rate, channels), rate, kind) for seconds in (0.01, 0.33, 1)]
    for got, file in zip(read(files, KEEP), files, strict=True):
        assert_close(got, decode(file), tolerance_of(kind))


@pytest.mark.parametrize("kind", ["mp3", "ogg", "opus"])
def test_the_pieces_of_a_long_file_join_without_a_seam(read, kind):
    assert_close(read([long(kind)], KEEP)[0], decode(long(kind)), LOSSY)


@pytest.mark.parametrize(("kind", "shift"), [("ogg", -640), ("ogg", 5), ("opus", 360)])
def test_ogg_with_the_positions_of_a_cut_or_of_another_container_equals_soundfiles(
    read, kind, shift
):
    file = shifted(long(kind), shift)
    got, want = read([file], KEEP)[0], decode(file)
    assert 0 <= len(got) - len(want) <= abs(shift)
    assert_close(got[: len(want)], want, LOSSY)


def test_every_encoding_of_wav_equals_soundfiles(read):
    samples = voice(0.4, 8000)
    subtypes = "PCM_U8 PCM_24 PCM_32 FLOAT DOUBLE ULAW ALAW IMA_ADPCM MS_ADPCM GSM610 G721_32"
    files = [encode(samples, 8000, "wav", subtype) for subtype in subtypes.split()]
    files += [encode(samples, 8000, form, "PCM_24") for form in ("WAVEX", "RF64")]
    files.append(encode(samples, 8000, "wav", endian="BIG"))
    for got, file in zip(read(files, KEEP), files, strict=True):
        assert_close(got, decode(file))


def test_real_files_equal_soundfiles(real_data, dump):
    for path in sorted(real_data("audio/formats").iterdir()):
        got = dump(path, parser_chain=KEEP)["audio"]
        assert_close(got, decode(path.read_bytes()), LOSSY)


def test_channels_are_averaged(read):
    files = [encode(voice(5, 8000, channels), 8000, "wav") for channels in (1, 2, 3, 8)]
    for got, file in zip(read(files), files, strict=True):
        assert_close(got, decode(file).mean(axis=1), 1e-7)


def test_a_wav_with_no_stated_length_reads_whole(read):
    data = np.arange(-500, 500, dtype="<i2")
    sizes = [(2**32 - 1, 2**32 - 1), (0x7FFFF000, 0x7FFFF024), (2**31, 2**31 + 36), (0, 0), (0, 36)]
    files = [wav(data.tobytes(), size, riff_size) for size, riff_size in sizes]
    files.append(wav(data.tobytes(), before=b"LIST\3\0\0\0abc\0", after=b"id3 \2\0\0\0ab"))
    for got in read(files):
        assert_close(got, data / np.float32(32768))


@pytest.mark.parametrize("chain", ["decode_audio", "decode_audio(16000) | random_segment(1)"])
def test_a_recording_may_be_empty(read, chain):
    files = [wav(b""), wav(b"", after=b"LIST\2\0\0\0ab"), wav(bytes(20))]
    files.append(encode(voice(0, 8000), 8000, "ogg"))
    assert [len(row) > 0 for row in read(files, chain)] == [False, False, True, False]


def test_mp3_is_found_among_tags_and_in_a_wav(read):
    mp3 = short("mp3")
    tagged = [id3(300) + id3(5) + bytes(99) + mp3, mp3 + b"TAG" + bytes(125), mp3 + b"APETAGEX\0"]
    for got in read([*tagged, wav(mp3, tag=0x55)], KEEP):
        assert_close(got, decode(mp3), LOSSY)


def test_an_mp3_with_no_xing_header_or_with_another_appended_reads_whole(read):
    mp3 = short("mp3")
    bare = mp3[mp3.index(mp3[:2], 100) :]
    whole, joined = read([bare, mp3 + id3(20) + mp3])
    want = decode(mp3)[:, 0]
    assert_close(whole[1105 : 1105 + len(want)], want, LOSSY)
    assert len(joined) > 2 * len(want)


# ---- Rates ----


@pytest.mark.parametrize(
    ("old", "new"), [(48000, 16000), (44100, 16000), (8000, 22050), (8001, 4000)]
)
def test_resampling_equals_soxrs(read, old, new):
    signals = [voice(seconds, old, 2) for seconds in (0.0002, 0.777, 21)]
    files = [encode(signal, old, "wav", "FLOAT") for signal in signals]
    rows = read(files, f"decode_audio(rate={new}, channels=keep)")
    for got, signal in zip(rows, signals, strict=True):
        assert_close(got, soxr.resample(signal, old, new), 2e-5)


@pytest.mark.parametrize("rate", [44100, 48000])
def test_resampling_keeps_the_pass_band_and_rejects_what_would_alias(read, rate):
    def tone(pitch, at):
        return np.sin(2 * np.pi * pitch * np.arange(11 * at) / at)

    pitches = [100, 7000, 8100, 20000]
    files = [encode(tone(pitch, rate), rate, "wav", "FLOAT") for pitch in pitches]
    for got, pitch in zip(read(files, "decode_audio(16000)"), pitches, strict=True):
        error = got - tone(pitch, 16000) if pitch < 8000 else got
        assert abs(error[500:-500]).max() < (2e-3 if pitch < 8000 else 1e-5)


def test_recordings_that_differ_name_the_option(verdicts):
    files = [wav(bytes(8)), wav(bytes(8), rate=16000), wav(bytes(8), channels=2)]
    first, faster, wider = verdicts(files, KEEP)
    assert first is None
    assert "16000 Hz" in faster and "rate=8000" in faster
    assert "2 channels" in wider and "channels=1" in wider
    assert verdicts(files) == [None] * 3


# ---- Parts ----

PARTS = "json | read_file(in=path) | decode_audio(start=offset, duration=duration"


def manifest(save, path, parts):
    rows = [{"path": path.name, "offset": float(a), "duration": float(b)} for a, b in parts]
    return save("".join(json.dumps(row) + "\n" for row in rows), ".jsonl")


@pytest.mark.parametrize("kind", FORMATS)
def test_start_and_duration_cut_from_the_whole(save, dump, read, kind):
    whole = read([long(kind)])[0]
    slack = 0.01 if kind == "opus" else 0  # its decoder starts a second before the part
    parts = [(0, 1), (29.5, 1), (36.8, 0.25), (60, 2), (61.9, 0.3), (0.125, 31)]
    rows = manifest(save, save(long(kind), "." + kind), parts)
    for got, (start, duration) in zip(
        dump(rows, parser_chain=PARTS + ")").rows("audio"), parts, strict=True
    ):
        assert_close(got, whole[round(start * 8000) :][: round(duration * 8000)], slack)
    resampled = dump(rows, parser_chain=PARTS + ", rate=16000)").rows("audio")[1]
    assert_close(resampled, soxr.resample(whole[236000:244000], 8000, 16000), 2e-5 + slack)


def test_the_parts_of_a_vorbis_file_that_was_cut_lie_where_they_do_in_the_whole(save, dump, read):
    file = shifted(long("ogg"), -640)
    whole = read([file])[0]
    starts = [3, 20, 50]
    rows = manifest(save, save(file, ".ogg"), [(start, 1) for start in starts])
    for got, start in zip(dump(rows, parser_chain=PARTS + ")").rows("audio"), starts, strict=True):
        assert_close(got, whole[start * 8000 :][:8000])


def test_rows_that_cost_far_more_than_their_parts_get_a_note(save, headrace):
    def notes(path, start, duration, **flags):
        rows = manifest(save, path, [(start, duration)])
        return headrace("check", rows, parser_chain=PARTS + ")", **flags).stderr

    large = save(wav(bytes(5 << 20)), ".wav")
    assert "buffer_type=mmap" in notes(large, 9, 1)
    assert "mmap" not in notes(large, 9, 1, buffer_type="mmap") + notes(large, 9, 300)

    regular = encode(voice(130, 1000), 1000, "ogg")
    assert "passed over" in notes(save(shifted(regular, -64), ".ogg"), 125, 1)
    assert "passed over" not in notes(save(regular, ".ogg"), 125, 1)


def test_the_parts_of_a_large_file_are_the_same_from_a_mapping(save, dump, headrace):
    path = save(wav(np.random.default_rng(0).bytes(5 << 20)), ".wav")
    rows = manifest(save, path, [(start, 0.1) for start in range(0, 300, 20)])
    copied, mapped = (
        dump(rows, parser_chain=PARTS + ")", buffer_type=way, threads=3)["audio"]
        for way in ("read", "mmap")
    )
    assert copied.tobytes() == mapped.tobytes()
    small = {"buffer_type": "mmap", "max_record_bytes": 1 << 22, "status": 1}
    assert (
        "max_record_bytes"
        in headrace("check", rows, parser_chain=PARTS + ", rate=8000)", **small).stdout
    )


def test_a_part_must_lie_in_its_recording(save, headrace):
    rows = manifest(save, save(short("wav"), ".wav"), [(2, 0.7), (2, 1), (3, 1), (-1, 1), (1, 0)])
    said = headrace("check", rows, parser_chain=PARTS + ")", status=1).stdout
    for words in (
        "ends at 3 seconds",
        "'offset' is 3",
        "'offset' is -1",
        "'duration' is 0",
        "1 good",
    ):
        assert words in said


def scramble(content):
    """Changes bytes within the packets of an MP3, but none of a header."""
    data, rng = bytearray(content), np.random.default_rng(1)
    for at in rng.integers(600, len(data), len(data) // 50):
        if 0xFF not in content[at - 3 : at + 1]:
            data[at] = rng.integers(255)
    return bytes(data)


@pytest.mark.parametrize("rate", [8000, 11025])
def test_a_random_segment_is_the_same_fused_and_unfused(save, dump, rate):
    files = [long(kind) for kind in FORMATS] + [short(kind) for kind in FORMATS]
    files += [scramble(long("mp3")), encode(voice(9, 8000), 8000, "wav", "GSM610")]
    paths = [save(file, ".wav") for file in files]
    copies = save("".join(f"{path.name}\n" for path in paths) * 3)
    chain = f"read_file | decode_audio({rate}) | random_segment(2)"
    fused, unfused = (dump(copies, parser_chain=chain, env=env) for env in ({}, UNFUSED))
    assert fused["audio"].shape == (3 * len(files) * 2 * rate,)
    assert fused["audio"].tobytes() == unfused["audio"].tobytes()


def test_a_random_segment_starts_anywhere_and_keeps_a_short_recording(read):
    ramp = wav(np.arange(24, dtype="<i2").tobytes(), rate=1000, channels=2)
    *segments, kept = read(
        [ramp] * 60 + [wav(bytes(8), rate=1000, channels=2)], KEEP + " | random_segment(0.01)"
    )
    firsts = [round(segment[0, 0] * 32768) for segment in segments]
    assert set(firsts) == {0, 2, 4}
    for segment, first in zip(segments, firsts, strict=True):
        assert (segment.ravel() * 32768).tolist() == list(range(first, first + 20))
    assert kept.shape == (2, 2)


# ---- Bad files ----


@pytest.mark.parametrize("kind", FORMATS)
def test_a_file_that_is_cut_off_is_bad(verdicts, kind):
    file = short(kind)
    sizes = [30, len(file) // 3, len(file) // 2, len(file) - 2]
    if kind in ("ogg", "opus"):
        sizes.append(len(file) - len(ogg_pages(file)[-1]))
    if kind == "mp3":
        sizes.append(file.index(file[:2], 100))
    for verdict in verdicts([file[:size] for size in sizes]):
        assert "cut off" in verdict


def damaged_files():
    """Each with what must be said of it."""
    for value in (np.nan, np.inf, 1e30):
        samples = voice(3, 8000)
        samples[-9] = value
        yield encode(samples, 8000, "wav", "FLOAT"), "NaN, infinite"
    for kind in ("ogg", "opus"):
        file, pages = long(kind), ogg_pages(long(kind))
        yield file[:9000] + bytes([file[9000] ^ 1]) + file[9001:], "checksum"
        yield b"".join(pages[:5] + pages[6:]), "a page is missing"
        yield file + short(kind), "several streams"
        yield b"".join(pages[:-1]) + with_position(pages[-1], 1 << 40), "cannot hold"
    *pages, last = ogg_pages(short("ogg"))
    yield b"".join(pages) + with_position(last, position_of(last) + 1500), "damaged"
    mp3 = long("mp3")
    yield mp3[:9000] + bytes(700) + mp3[9700:], "no frame starts"
    yield mp3 + short("mp3"), "changes its rate"
    count = mp3.index(b"Xing") + 8
    yield mp3[:count] + struct.pack(">I", 1 << 30) + mp3[count + 4 :], "cut off"
    yield wav(bytes(100), size=1 << 30), "cut off"
    yield wav(bytes(100), tag=0x161), "0x0161"


@pytest.mark.parametrize("then", ["", " | random_segment(0.01)"])
def test_damage_anywhere_makes_a_record_bad_whatever_the_segment(verdicts, then):
    files, words = zip(*damaged_files(), strict=True)
    for verdict, said in zip(verdicts(files, "decode_audio(8000)" + then), words, strict=True):
        assert said in str(verdict)


def test_a_wrongly_encoded_packet_is_bad_or_under_a_random_segment_noted(save, headrace, verdicts):
    pages = ogg_pages(long("opus"))
    page = bytearray(pages[3])
    # One frame still, but with more padding than the packet has bytes.
    at = 27 + page[26]
    page[at : at + 4] = [page[at] | 3, 0x41, 255, 255]
    file = b"".join([*pages[:3], with_position(bytes(page), position_of(page)), *pages[4:]])
    assert "cannot decode it past" in verdicts([file])[0]
    path, chain = save(file, ".opus"), "decode_audio | random_segment(30)"
    for env in ({}, UNFUSED):
        assert "gives silence" in headrace("check", path, parser_chain=chain, env=env).stderr


def test_libmpg123_prints_nothing(verdicts):
    mp3 = short("mp3")
    assert (
        verdicts([scramble(long("mp3")), mp3 + bytes(5000), id3(0) + b"\0\1\2" + mp3]) == [None] * 3
    )


def test_other_formats_are_refused_by_name(verdicts):
    adts = b"\xff\xf1\x50\x80\x02\x1f\xfc" + bytes(9)
    files = [
        (b"\0\0\0\x20ftypM4A " + bytes(30), "but M4A"),
        (b"\0\0\0\x20ftypdash" + bytes(30), "but MP4 or M4A"),
        (adts * 9, "but AAC"),
        (id3(9) + adts * 9, "but AAC"),
        (b"\x1a\x45\xdf\xa3" + short("mp3"), "but Matroska"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"clips/a.mp3", "read_file"),
        (b"", "empty"),
    ]
    names = {"AIFF": "AIFF", "AU": "AU", "CAF": "CAF", "W64": "Wave64", "NIST": "NIST SPHERE"}
    files += [(encode(voice(0.1, 8000), 8000, k, "PCM_16"), f"but {v}") for k, v in names.items()]
    for verdict, (_, said) in zip(verdicts([file for file, _ in files]), files, strict=True):
        assert said in verdict


@pytest.mark.parametrize(
    ("library", "package", "kind"),
    [
        ("libsndfile.so.1", "libsndfile1", "wav"),
        ("libmpg123.so.0", "libmpg123-0", "mp3"),
        ("libsoxr.so.0", "libsoxr0", "flac"),
    ],
)
def test_a_missing_library_is_an_error_that_names_its_package(
    save, headrace, tmp_path, library, package, kind
):
    (tmp_path / library).write_bytes(b"")
    flags = {"env": {"LD_LIBRARY_PATH": str(tmp_path)}, "on_error": "skip"}
    headrace("check", save(short("flac"), ".flac"), parser_chain="decode_audio", **flags)
    done = headrace(
        "check", save(short(kind), "." + kind), parser_chain="decode_audio(8000)", status=1, **flags
    )
    assert f"install the package {package}" in done.stderr


# ---- Folders ----


def test_recordings_outweigh_what_lies_beside_them_only_for_a_chain_that_decodes_them(
    tmp_path, dump
):
    for label, kind in (("no", "mp3"), ("yes", "wav")):
        (tmp_path / label).mkdir()
        (tmp_path / label / f"a.{kind}").write_bytes(short(kind))
        (tmp_path / label / "scan.jpg").write_bytes(b"\xff\xd8\xff\xe0" + bytes(9))
        for number in range(3):
            (tmp_path / label / f"a{number}.txt").write_text("words")
    assert dump(tmp_path, parser_chain="decode_audio")["label"].tolist() == [0, 1]
    assert [record[:2] for record in dump(tmp_path).records()] == [b"\xff\xd8"] * 2


def test_peek_names_each_format(tmp_path, headrace):
    names = {"wav": "WAV", "flac": "FLAC", "mp3": "MP3", "ogg": "Vorbis", "opus": "Opus"}
    for kind, name in names.items():
        (tmp_path / kind).mkdir()
        for number in range(2):
            (tmp_path / kind / f"{number}.{kind}").write_bytes(short(kind))
        seen = headrace.json("peek", tmp_path / kind)
        assert seen["fields"][0]["samples"][0]["content"] == name
        assert seen["suggested_chain"].startswith("decode_audio")
