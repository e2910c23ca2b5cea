"""`headrace cache`, on files that the library has written."""

import os
import shutil
import time
from pathlib import Path

import headrace as package
import pytest

DAY = 86400
KEY = "0123456789abcdef"
GOLDEN = Path(__file__).resolve().parents[1] / "readers/index/golden.record-index"
SIZE = GOLDEN.stat().st_size


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "headrace"


def index(path, read=0, written=100):
    """An index that was last read and written so many days ago."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(GOLDEN, path)
    os.utime(path, (time.time() - read * DAY, time.time() - written * DAY))
    return path


def numbers():
    Path("data").mkdir()
    Path("data/n.txt").write_text("".join(f"{n}\n" for n in range(20000)))
    return "data/n.txt"


def kinds(report):
    return sorted(each["kind"] for each in report["files"])


def test_every_stored_kind_is_listed_and_pruned(headrace, dump, photos, home):
    assert headrace.json("cache") == {"files": [], "bytes": 0, "removed_bytes": 0}
    headrace("index", numbers())
    headrace("index", photos)
    headrace("pack", photos, "-o", "data/photos")
    dump("data/n.txt", parser_chain='ints | cache(file="data/n.cache")')
    stored = {path: path.stat().st_size for path in home.rglob("*") if path.is_file()}
    report = headrace.json("cache")
    assert kinds(report) == ["jpeg-index", "record-index"]
    assert {Path(each["path"]): each["bytes"] for each in report["files"]} == stored
    assert report["bytes"] == sum(stored.values())
    assert all(str(path) in headrace("cache").stdout for path in stored)

    report = headrace.json("cache", "data/", "./data", "data/.headrace", prune_to=0)
    assert kinds(report) == ["cache", "jpeg-index", "record-index"]
    left = sorted(path.name for path in Path("data").rglob("*") if path.is_file())
    assert left == ["n.txt", "photos-00000.recordio", "photos.classes"]
    assert all(path.exists() for path in stored)
    assert headrace.json("cache", prune_to=0)["removed_bytes"] == sum(stored.values())
    assert not any(path.exists() for path in stored)


@pytest.mark.parametrize(
    ("flags", "kept"),
    [
        ({}, [1, 5, 30]),
        ({"prune_to": "1M"}, [1, 5, 30]),
        ({"prune_to": 2 * SIZE}, [1, 5]),
        ({"prune_to": 2 * SIZE - 1}, [1]),
        ({"prune_older_than": 5.5}, [1, 5]),
        ({"prune_older_than": 4, "prune_to": 2 * SIZE}, [1]),
        ({"prune_older_than": 10, "prune_to": SIZE}, [1]),
        ({"prune_to": 0}, []),
    ],
)
def test_the_least_recently_used_go_first(headrace, home, flags, kept):
    paths = {days: index(home / f"record-index/{days:016x}", days) for days in (5, 30, 1)}
    report = headrace.json("cache", **flags)
    assert sorted(days for days, path in paths.items() if path.exists()) == kept
    order = [(str(paths[days]), days not in kept) for days in (30, 5, 1)]
    assert [(each["path"], each["removed"]) for each in report["files"]] == order
    assert (report["bytes"], report["removed_bytes"]) == (len(kept) * SIZE, (3 - len(kept)) * SIZE)


def test_listing_is_no_use_and_writing_is_one(headrace, home):
    used = int(index(home / "record-index" / KEY, read=9, written=7).stat().st_mtime)
    for _ in range(2):
        assert [each["last_used"] for each in headrace.json("cache")["files"]] == [used]


def test_without_xdg_cache_home_it_looks_where_the_library_writes(headrace, tmp_path):
    env = {"XDG_CACHE_HOME": "relative", "HOME": str(tmp_path)}
    headrace("index", numbers(), env=env)
    assert kinds(headrace.json("cache", env=env)) == ["record-index"]


def test_only_what_is_surely_ours_is_removed(headrace, home, tmp_path):
    blob = index(f"cache/huggingface/hub/datasets--a--b/blobs/{KEY}")
    outside = index("outside/a.record-index")
    for path in (home / "record-index/notes", home / "other" / KEY, f"data/{KEY}", "data/a.cache"):
        index(path)
    index("data/deeper/a.record-index")
    (home / "record-index" / KEY).write_text("of another program")
    (home / "record-index" / ("0" * 16)).symlink_to(blob.resolve())
    (home / "jpeg-index").mkdir()
    (home / "jpeg-index" / KEY).symlink_to(outside.parent.resolve())
    Path("data/.headrace").symlink_to(outside.parent.resolve())
    Path("data/b.record-index").symlink_to(outside.resolve())
    Path("data/short.cache").write_bytes(b"HRCACHE")
    Path("data/folder.cache").mkdir()
    os.mkfifo("data/pipe.cache")
    before = sorted(tmp_path.rglob("*"))
    for folders in ([], ["data", "cache", "cache/huggingface", blob.parent]):
        assert headrace.json("cache", *folders, prune_to=0)["files"] == []
    assert sorted(tmp_path.rglob("*")) == before


def test_a_temporary_file_counts_once_its_writer_is_surely_gone(headrace, home):
    left = index(home / f"record-index/.headrace-{KEY}", written=2)
    busy = index(home / f"record-index/.headrace-{'0' * 16}", written=0)
    assert kinds(headrace.json("cache", prune_to=0)) == ["temporary"]
    assert busy.exists() and not left.exists()


def test_a_reader_goes_on_while_its_files_are_pruned(headrace):
    headrace("index", numbers())
    options = {"batch_size": 100, "shuffle": True, "shuffle_mode": "global", "seed": 1}
    with package.Reader("data/n.txt", 'ints(out=n) | cache(file="n.cache")', **options) as reader:
        batches = iter(reader)
        seen = [next(batches)]
        assert kinds(headrace.json("cache", prune_to=0)) == ["record-index"]
        assert kinds(headrace.json("cache", ".", prune_to=0)) == ["cache"]
        for epoch in (seen + list(batches), list(reader)):
            found = [n for batch in epoch for n in batch["n"].numpy().ravel().tolist()]
            assert sorted(found) == list(range(20000))


def test_a_mistake_removes_nothing(headrace):
    kept = index("data/a.record-index")
    assert (
        "missing: cannot list" in headrace("cache", "data", "missing", prune_to=0, status=1).stderr
    )
    assert "--prune-to" in headrace("cache", "data", prune_to="-1", status=2).stderr
    assert "--prune-older-than" in headrace("cache", "data", prune_older_than="3d", status=2).stderr
    assert kept.exists()
    said = headrace("cache", "data", prune_to=0).stdout
    assert "removed     1 file, " in said and "stored      0 files, " in said
