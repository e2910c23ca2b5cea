"""Files that are not what their neighbours, or their user, take them for."""

import pickle

import numpy as np
import pytest

LINES = b"1\n2\n3\n" * 50
IMPOSTORS = {
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 300\n",
    "legacy format of lz4": b"\x02\x21\x4c\x18\x07\0\0\0\x601\n2\n3\n",
    "Parquet": b"PAR1\x15\x04\x15\x10\x15\x14L\x15\x02\n\x15\x00PAR1",
}


@pytest.mark.parametrize("cause", IMPOSTORS)
@pytest.mark.parametrize("reader", ["auto", "text", "tokens(uint8, window=2)"])
def test_gives_no_records(headrace, dump, tmp_path, cause, reader):
    good, wrong = tmp_path / "a.txt", tmp_path / "b.txt"
    good.write_bytes(LINES)
    wrong.write_bytes(IMPOSTORS[cause])
    for sources in ([good, wrong], [wrong, good], [tmp_path / "*.txt"]):
        done = headrace("check", *sources, format=reader, status=1)
        assert f"{wrong}: is " in done.stdout
        assert cause in done.stdout
    kept = dump(good, wrong, format=reader, on_error="skip")["data"]
    np.testing.assert_array_equal(kept, dump(good, format=reader)["data"])


def test_a_pickle_among_text_gives_no_lines(headrace, tmp_path):
    (tmp_path / "a.txt").write_bytes(LINES)
    (tmp_path / "b.pkl").write_bytes(pickle.dumps([1, 2]))
    done = headrace("check", tmp_path / "a.txt", tmp_path / "b.pkl", status=1)
    assert "b.pkl: holds pickled objects" in done.stdout


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("name", ["мельница.dat", "טחנה.dat", "café.wav"])
def test_a_list_is_told_from_text_in_any_encoding(dump, tmp_path, encoding, name):
    (tmp_path / name).write_bytes(b"flour")
    (tmp_path / "list.txt").write_bytes(f"\ufeff{name} 3\r\n".encode(encoding))
    arrays = dump(tmp_path / "list.txt")
    assert arrays.records() == [b"flour"]
    assert arrays["label"].tolist() == [3]


def test_unequal_sources_name_a_header_as_the_likely_cause(headrace, tmp_path):
    (tmp_path / "x.csv").write_text("a,b\n1,2\n3,4\n")
    np.save(tmp_path / "y.npy", [0, 1])
    done = headrace("peek", tmp_path / "x.csv", tmp_path / "y.npy", names="x,y", status=1)
    assert "a header" in done.stderr


@pytest.mark.parametrize("extra", ["a.txt~", "a.txt.bak", "a.txt.md5"])
def test_backups_and_checksums_in_a_folder_are_no_data(dump, tmp_path, extra):
    (folder := tmp_path / "data").mkdir()
    (folder / "a.txt").write_text("1\n")
    (folder / extra).write_text("2\n")
    assert dump(folder, parser_chain="ints")["ids"].tolist() == [1]


@pytest.mark.parametrize("stray", ["NA", "1O", "nan"])
def test_a_stray_name_does_not_renumber_a_list(headrace, dump, tmp_path, stray):
    for name in "abc":
        (tmp_path / f"{name}.jpg").write_text(name)
    (listed := tmp_path / "list.csv").write_text(f"a.jpg,10\nb.jpg,{stray}\nc.jpg,2\n")
    assert dump(listed, on_error="skip")["label"].tolist() == [10, 2]
    assert f'b.jpg: its label "{stray}"' in headrace("check", listed, status=1).stdout
    assert dump(listed, classes=f"2,10,{stray}")["label"].tolist() == [1, 2, 0]


def test_a_missing_first_file_is_not_taken_for_a_header(headrace, tmp_path):
    (tmp_path / "b.jpg").write_text("b")
    (listed := tmp_path / "list.csv").write_text("a,dog\nb,dog\n")
    done = headrace("dump", listed, "-o", tmp_path / "out", format='list(suffix=".jpg")', status=1)
    assert "a.jpg: cannot open" in done.stderr


@pytest.mark.parametrize("text", ["1 2 3", "a fine film it was"])
def test_the_chain_suggested_for_a_list_of_texts_reads_the_texts(headrace, tmp_path, text):
    for name in "ab":
        (tmp_path / f"{name}.txt").write_text(text)
    (listed := tmp_path / "list.csv").write_text("a.txt,good\nb.txt,bad\n")
    assert "--format list" in headrace("peek", listed).stdout
    assert headrace("check", listed).stdout.startswith("2 good samples")
