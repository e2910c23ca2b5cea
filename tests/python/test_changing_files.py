"""Files that are overwritten or replaced while a reader runs, and a process that changes folder."""

import gzip
import io
import os
import shutil
import struct
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import pytest
from headrace import Reader

FRAMES = Path(__file__).resolve().parents[2] / "build" / "plugins" / "frames.so"
RECORDS, SIZE = 3000, 4096


def records(letter, count=RECORDS):
    return [letter * SIZE] * count


def as_text(letter, count=RECORDS):
    return b"".join(record + b"\n" for record in records(letter, count))


def as_tar(letter, count=RECORDS):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for number, record in enumerate(records(letter, count)):
            member = tarfile.TarInfo(f"{number}.data")
            member.size = len(record)
            archive.addfile(member, io.BytesIO(record))
    return content.getvalue()


def as_npy(letter, count=RECORDS):
    content = io.BytesIO()
    np.save(content, np.full((count, SIZE), ord(letter), np.uint8))
    return content.getvalue()


def as_frames(letter, count=RECORDS):
    return b"".join(struct.pack("<I", SIZE) + record for record in records(letter, count))


GLOBAL = {"shuffle": True, "shuffle_mode": "global"}
KINDS = {
    "text": ("a.txt", as_text, {}),
    "text, by index": ("a.txt", as_text, GLOBAL),
    "text, mapped": ("a.txt", as_text, {"buffer_type": "mmap"}),
    "gzip": ("a.txt.gz", lambda letter: gzip.compress(as_text(letter), 0, mtime=0), {}),
    "tar": ("a.tar", as_tar, {}),
    "array": ("a.npy", as_npy, GLOBAL),
    "array, mapped": ("a.npy", as_npy, {"buffer_type": "mmap"}),
    "plugin": ("a.frames", as_frames, {"format": f'plugin("{FRAMES}")'}),
}


def letters_until_failure(reader):
    seen = set()
    try:
        for _ in range(2):
            for batch in reader:
                seen.update(np.unique(batch["data"].numpy()).tobytes().decode())
    except OSError as error:
        return seen, str(error)
    return seen, None


@pytest.mark.parametrize("how", ["overwritten", "replaced"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_changed_file_gives_its_old_bytes_or_an_error(tmp_path, monkeypatch, kind, how):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    name, content, options = KINDS[kind]
    path = tmp_path / name
    path.write_bytes(content(b"a"))
    # The clock of files is too coarse to tell two writes in a row apart.
    os.utime(path, (0, 0))
    with Reader(path, batch_size=10, on_error="skip", threads=2, **options) as reader:
        next(iter(reader))
        if how == "replaced":
            (tmp_path / "new").write_bytes(content(b"b"))
            (tmp_path / "new").replace(path)
        else:
            with path.open("r+b") as file:
                file.write(content(b"b"))
        seen, failure = letters_until_failure(reader)
    assert seen <= {"a"}
    if how == "replaced" and kind != "plugin":
        assert (seen, failure) == ({"a"}, None)
    else:
        assert f"{path}: the file has changed since it was opened" in failure


def as_tokens(letter, count=RECORDS):
    return letter * SIZE * count


def make_shards(folder, count, name, content):
    folder.mkdir()
    paths = [folder / f"{number:03}{name}" for number in range(count)]
    for path in paths:
        path.write_bytes(content)
        os.utime(path, (0, 0))
    return paths


MAPPED = {"buffer_type": "mmap"}
SHARD_KINDS = {
    "tokens": (".bin", as_tokens, {"format": f"tokens(uint8, window={SIZE})"}),
    "arrays": (".npy", as_npy, {}),
    "mapped text": (".txt", as_text, MAPPED),
    "mapped tar": (".tar", as_tar, MAPPED),
}
ORDERS = {
    "in order": {},
    "global": GLOBAL,
    "buffer": {"shuffle": True, "shuffle_mode": "buffer"},
}


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("kind", SHARD_KINDS)
def test_one_of_many_shards_gives_no_new_byte(tmp_path, monkeypatch, kind, order):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    name, content, options = SHARD_KINDS[kind]
    paths = make_shards(tmp_path / "shards", 150, name, content(b"a", 20))
    with Reader(paths, batch_size=5, threads=1, **options, **ORDERS[order]) as reader:
        next(iter(reader))
        with paths[77].open("r+b") as file:
            file.write(content(b"b", 20))
        seen, failure = letters_until_failure(reader)
    assert seen <= {"a"}
    assert f"{paths[77]}: the file has changed since it was opened" in failure


def test_mapped_files_side_by_side_give_no_new_byte(tmp_path):
    paths = make_shards(tmp_path / "columns", 12, ".txt", as_text(b"a", 300))
    names = [f"column{number}" for number in range(11)] + ["data"]
    with Reader(paths, names=names, batch_size=1, threads=1, **MAPPED) as reader:
        batches = iter(reader)
        next(batches)
        with paths[-1].open("r+b") as file:
            file.write(as_text(b"b", 300))
        with pytest.raises(OSError, match=f"{paths[-1]}: the file has changed"):
            assert all(b"b" not in batch["data"].numpy().tobytes() for batch in batches)


MAPPED_WITHOUT_DESCRIPTORS = """
    import resource, sys
    from headrace import Reader
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
    reader = Reader(sys.argv[1], batch_size=5, threads=1)
    with open(sys.argv[2], "r+b") as file:
        file.seek(-1, 2)
        file.write(b"b")
    try:
        for batch in reader:
            assert b"b" not in batch["data"].numpy().tobytes()
    except OSError as error:
        print(error)
"""


def test_a_mapped_shard_without_a_descriptor_gives_no_new_byte(script, tmp_path):
    paths = make_shards(tmp_path / "shards", 100, ".npy", as_npy(b"a", 1))
    done = script(MAPPED_WITHOUT_DESCRIPTORS, tmp_path / "shards", paths[97])
    assert done.stdout.startswith(f"{paths[97]}: the file has changed")


def test_a_touch_is_named_and_touching_the_access_time_is_no_change(tmp_path):
    [path] = make_shards(tmp_path / "shards", 1, ".npy", as_npy(b"a"))
    with Reader(path, batch_size=100) as reader:
        subprocess.run(["touch", "-a", path], check=True)
        assert letters_until_failure(reader) == ({"a"}, None)
        subprocess.run(["touch", path], check=True)
        assert "or was touched; `touch -a`" in letters_until_failure(reader)[1]


def test_new_permissions_and_links_are_no_change(tmp_path):
    path = tmp_path / "a.txt"
    path.write_bytes(as_text(b"a"))
    with Reader(path, batch_size=100) as reader:
        path.chmod(0o400)
        os.link(path, tmp_path / "link")
        assert letters_until_failure(reader) == ({"a"}, None)


SHARDS = """
    import os, resource, sys
    from headrace import Reader
    os.chdir(sys.argv[1])
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
    reader = Reader("A/data", "ints", batch_size=100, threads=1)
    os.chdir("B")
    print(next(iter(reader))["ids"].numpy().tolist() == list(range(100)))
    os.chdir("..")
    reader = Reader("A/data", "ints", batch_size=100, threads=1)
    os.replace("B/A/data/98.txt", "A/data/98.txt")
    try:
        list(reader)
    except OSError as error:
        print(error)
"""


def test_a_shard_that_is_opened_for_each_read_stays_the_same_file(script, tmp_path):
    """The two sets agree in names, sizes and times, as copies that `cp -p` has made would."""
    for folder, first in [("A/data", 0), ("B/A/data", 100)]:
        (tmp_path / folder).mkdir(parents=True)
        for number in range(100):
            path = tmp_path / folder / f"{number:02}.txt"
            path.write_text(f"{first + number:03}\n")
            os.utime(path, (0, 0))
    lines = script(SHARDS, tmp_path).stdout.splitlines()
    assert lines == ["True", "A/data/98.txt: the file has changed since it was opened"]


def make_place(folder, word):
    (folder / "data" / "class").mkdir(parents=True)
    for number in range(20):
        (folder / "data" / "class" / f"{number:02}.txt").write_text(f"{word}\n")
    (folder / "list.txt").write_text("".join(f"data/class/{n:02}.txt 0\n" for n in range(20)))
    (folder / "lines.txt").write_text(f"{word}\n" * 20)
    (folder / "a.frames").write_bytes((struct.pack("<I", len(word)) + word.encode()) * 20)
    (folder / "words.txt").write_text(f"{word}\n")


TOKENIZE = 'tokenize("words.txt")'
PLACES = {
    "folder": ("data", TOKENIZE, {"format": "folder(labels=false)"}),
    "list": ("list.txt", TOKENIZE, {"format": "list"}),
    "cache": ("data", f'{TOKENIZE} | cache(file="results")', {"format": "folder(labels=false)"}),
    "index": ("lines.txt", TOKENIZE, GLOBAL),
    "plugin": ("a.frames", TOKENIZE, {"format": f'plugin("{FRAMES}")'}),
}


@pytest.mark.parametrize("case", PLACES)
def test_a_later_chdir_changes_no_batch_key_or_state(tmp_path, monkeypatch, case):
    source, chain, options = PLACES[case]
    make_place(tmp_path / "here", "apple")
    make_place(tmp_path / "there", "banana")
    monkeypatch.chdir(tmp_path / "here")

    def observe(reader):
        batches = [(b["ids"].tolist(), b["_key"]) for _ in range(2) for b in reader]
        return batches, reader.state_dict()

    with Reader(source, chain, batch_size=5, meta=True, **options) as reader:
        expected = observe(reader)
    with Reader(source, chain, batch_size=5, meta=True, **options) as reader:
        monkeypatch.chdir(tmp_path / "there")
        assert observe(reader) == expected


def test_a_message_keeps_the_path_as_it_was_given(tmp_path, monkeypatch):
    make_place(tmp_path / "here", "1")
    make_place(tmp_path / "there", "1")
    monkeypatch.chdir(tmp_path / "here")
    with Reader("data", "ints", format="folder(labels=false)") as reader:
        monkeypatch.chdir(tmp_path / "there")
        shutil.rmtree(tmp_path / "here" / "data")
        with pytest.raises(Exception, match=r"^data/class/00\.txt: cannot open"):
            list(reader)


def test_a_trace_is_written_where_the_reader_was_opened(tmp_path, monkeypatch):
    make_place(tmp_path / "here", "1")
    monkeypatch.chdir(tmp_path / "here")
    with Reader("lines.txt", trace="trace.json"):
        monkeypatch.chdir(tmp_path)
    assert list(tmp_path.rglob("trace.json")) == [tmp_path / "here" / "trace.json"]
