"""Speech as people have it. Each source is read with what `peek` suggests for it."""

import io
import json
import tarfile
from pathlib import Path

import numpy as np
import pytest
import soundfile
from headrace import Reader

from tests.readers.speech.corpora import SENTENCES, chapter, tone, write

SECONDS = [0.5, 0.8, 0.3]
FRAMES = [50, 80, 30]
TEXTS = [sentence.encode() for sentence in SENTENCES]


def clip(number, container="WAV", rate=16000):
    return tone(300 * (number + 1), SECONDS[number], rate, container)


@pytest.fixture
def as_suggested(headrace, dump):
    """One batch, of which peek has drawn a picture too."""

    def run(source, **flags):
        shown = headrace.json("peek", source, png="sheet.png")
        assert Path("sheet.png").read_bytes().startswith(b"\x89PNG")
        flags |= {"format": shown["suggested_format"], "parser_chain": shown["suggested_chain"]}
        assert "--bucket-by duration" in shown["note"]
        sorted_batch = dump(source, batch_size=64, bucket_by="duration", **flags)
        batch = dump(source, batch_size=64, **flags)
        assert sorted(sorted_batch["features_length"]) == sorted(batch["features_length"])
        return batch

    return run


@pytest.mark.parametrize("source", ["dev", "dev/7/12", "dev/7/12/7-12.trans.txt"])
def test_librispeech_is_recognised(as_suggested, source):
    rows = chapter("dev", 7, 12, lambda _, number: clip(number, "FLAC"))
    batch = as_suggested(source)
    assert batch["features"].shape == (3, 80, 80)
    assert batch["features_length"].tolist() == FRAMES
    assert batch.records("text") == [text for _, text, _ in rows]


def test_check_says_that_it_left_the_transcripts_out(headrace):
    chapter("dev", 7, 12, lambda _, number: clip(number, "FLAC"))
    assert "give --format librispeech" in headrace("check", "dev").stderr


def test_peek_gives_rates_and_durations(headrace):
    write("takes/0.flac", clip(0, "FLAC", 44100))
    write("takes/1.wav", clip(1, "WAV", 8000))
    write("takes/2.wav", clip(2)[:-99])
    text = headrace("peek", "takes").stdout
    assert "8000 to 44100 Hz, 1 channel, 0.50 to 0.80 s in the first 3" in text
    assert "bytes, 44100 Hz, 1 channel, 0.50 s\n" in text
    first, _, cut_off = headrace.json("peek", "takes")["fields"][0]["samples"]
    assert (first["sample_rate"], first["channels"], first["duration"]) == (44100, 1, 0.5)
    assert "duration" not in cut_off

    chain = "decode_audio(rate=16000)"
    text = headrace("peek", "takes", parser_chain=chain, limit=2).stdout
    assert "ragged, 16000 Hz" in text
    assert "0.80 s: [12800]" in text
    [field] = headrace.json("peek", "takes", parser_chain=f"{chain} | fbank", limit=2)["fields"]
    assert field["frame_rate"] == 100
    assert "sample_rate" not in field


@pytest.mark.parametrize("kind", ["wav", "flac", "mp3"])
def test_a_recording_that_is_named_alone(as_suggested, kind):
    assert as_suggested(write(f"take.{kind}", clip(0, kind)))["features_length"].tolist() == [50]


def test_speech_commands(as_suggested, said):
    for number, word in enumerate(["down", "no", "yes"]):
        write(f"words/{word}/0a_nohash_0.wav", clip(number, rate=8000))
    write("words/_background_noise_/pink_noise.wav", clip(0, rate=8000))
    for name in ("README.md", "LICENSE", "_background_noise_/README.md"):
        write(f"words/{name}", "Words.\n")
    for name in ("testing", "validation"):
        write(f"words/{name}_list.txt", "no/0a_nohash_0.wav\n")
    assert as_suggested("words")["label"].tolist() == [0, 1, 2, 3]
    assert "for the others alone, read words/[!_]*/," in said("words")
    assert said("words/[!_]*/") == ""
    batch = as_suggested("words/[!_]*/")
    assert batch["features"].shape == (3, 80, 40)
    assert batch["label"].tolist() == [0, 1, 2]
    write("words/_silence_/0.wav", clip(0))
    assert "sets it apart" not in said("words")


def common_voice(sentences):
    rows = ["client_id\tpath\tsentence_id\tsentence\tup_votes\tage\taccents\tlocale\tsegment"]
    for number, sentence in enumerate(sentences):
        write(f"en/clips/{number}.mp3", clip(number, "MP3", (32000, 48000)[number % 2]))
        rows.append(f"c0ffee\t{number}.mp3\tab{number}\t{sentence}\t2\t\tWelsh,Irish\ten\t")
    write("en/clip_durations.tsv", "clip\tduration[ms]\n0.mp3\t500\n")
    return write("en/train.tsv", "\n".join(rows) + "\n")


@pytest.mark.parametrize(
    "sentences",
    [['"Stop, she said.', "Plain.", 'It ended."'], ['"All of it"', "Plain.", '"A ""b"""']],
)
def test_common_voice_keeps_its_quotation_marks(headrace, as_suggested, sentences):
    table = common_voice(sentences)
    batch = as_suggested(table)
    assert batch.records("sentence") == [sentence.encode() for sentence in sentences]
    assert batch["features_length"].tolist() == FRAMES
    assert headrace.json("peek", "en")["manifest"]["source"] == str(table)


def test_nemo_with_an_offset_that_only_a_late_row_has(headrace, dump, as_suggested):
    samples = np.random.default_rng(0).integers(-9999, 9999, 48000, np.int16)
    write("set/wav/long.wav", b"")
    soundfile.write("set/wav/long.wav", samples, 16000)
    row = {"audio_filepath": "wav/long.wav", "duration": 1, "text": "one"}
    last = {"audio_filepath": str(Path("set/wav/long.wav").resolve()), "offset": 1.25}
    rows = 1100 * [row] + [row | last | {"duration": 0.5}]
    source = write("set/train.json", "".join(json.dumps(each) + "\n" for each in rows))
    assert as_suggested(source, limit=2)["features_length"].tolist() == [100, 100]
    chain = headrace.json("peek", source)["suggested_chain"].partition(" | fbank")[0]
    np.save("last.npy", [1100])
    part = dump(source, parser_chain=chain, indices="last.npy")["audio"]
    np.testing.assert_array_equal(part * 32768, samples[20000:28000])


@pytest.mark.parametrize(
    "kinds", [3 * ["flac"], 3 * ["wav"], 3 * ["mp3"], ["wav", "flac", "mp3"]], ids="+".join
)
@pytest.mark.parametrize(("beside", "field"), [("txt", "txt"), ("json", "text")])
def test_tar_shards(as_suggested, kinds, beside, field):
    with tarfile.open("shard.tar", "w") as shard:
        for number, (kind, text) in enumerate(zip(kinds, SENTENCES, strict=True)):
            words = text if beside == "txt" else json.dumps({"id": number, "text": text})
            for extension, content in ((kind, clip(number, kind)), (beside, words.encode())):
                member = tarfile.TarInfo(f"{number}.{extension}")
                member.size = len(content)
                shard.addfile(member, io.BytesIO(content))
    batch = as_suggested("shard.tar")
    assert batch["features_length"].tolist() == FRAMES
    assert batch.records(field) == TEXTS


@pytest.mark.parametrize("embedded", [True, False])
def test_parquet_with_the_hubs_audio_feature(as_suggested, embedded):
    pyarrow = pytest.importorskip("pyarrow")
    parquet = pytest.importorskip("pyarrow.parquet")
    cells = [{"bytes": clip(number, "FLAC"), "path": f"{number}.flac"} for number in range(3)]
    for cell in [] if embedded else cells:
        write(cell["path"], cell.pop("bytes"))
    kind = pyarrow.struct([("bytes", pyarrow.binary()), ("path", pyarrow.string())])
    columns = {"audio": pyarrow.array(cells, kind), "text": SENTENCES}
    parquet.write_table(pyarrow.table(columns), "train.parquet")
    batch = as_suggested("train.parquet")
    assert batch["features_length"].tolist() == FRAMES
    assert batch.records("text") == TEXTS


def test_the_real_digits(as_suggested, real_data):
    batch = as_suggested(real_data("audio/digits"), limit=20)
    files = sorted(real_data("audio/digits/0").iterdir())[:20]
    frames = [(soundfile.info(file).frames + 40) // 80 for file in files]
    assert batch["features_length"].tolist() == frames


def test_a_plain_folder_with_transcripts_names_their_reader(said):
    chapter("dev", 7, 12, lambda _, number: clip(number, "FLAC"))
    assert 'give format="librispeech"' in said("dev", parser_chain="decode_audio")
    assert "format=" not in said("dev", parser_chain="decode_audio", format="folder")


M4A = b"\0\0\0\x1cftypM4A " + bytes(99)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(M4A, "convert it"), (clip(1, "FLAC")[:-999], "cut off")],
    ids=["M4A", "cut"],
)
def test_peek_warns_of_bad_files_beside_good_ones(headrace, content, cause):
    write("takes/0.flac", clip(0, "FLAC"))
    assert "cannot be decoded" not in headrace.json("peek", "takes")["note"]
    write("takes/1.m4a" if content == M4A else "takes/1.flac", content)
    note = headrace.json("peek", "takes")["note"]
    assert "1 of the first 2 cannot be decoded" in note
    assert "takes/1." in note and cause in note


def test_a_recording_that_no_reader_takes_is_named_for_what_it_is(headrace):
    write("takes/1.m4a", M4A)
    write("one.wav", clip(0))
    assert "convert them" in headrace.json("peek", "takes")["note"]
    for source, words in [
        ("takes", "is M4A, which no step"),
        ("one.wav", "is WAV; put decode_audio"),
    ]:
        with pytest.raises(ValueError, match=words):
            Reader(source)


@pytest.mark.parametrize(("seconds", "maps"), [((1, 2), True), ((8, 9), False)])
def test_peek_gives_the_durations_of_a_manifests_parts(headrace, seconds, maps):
    write("long.wav", tone(300, 9))
    rows = [{"audio_filepath": "long.wav", "offset": 0, "duration": each} for each in seconds]
    write("train.json", "".join(json.dumps(row) + "\n" for row in rows))
    assert "{}.00 to {}.00 s in".format(*seconds) in headrace("peek", "train.json").stdout
    assert ("--buffer-type mmap" in headrace.json("peek", "train.json")["note"]) == maps
