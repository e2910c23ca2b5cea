"""Tables that name their files, read with `read_file`."""

import gzip
import io
import json
import os
import tarfile
from pathlib import Path

import numpy as np
import pytest
from headrace import DataError, Field, Reader, Step
from PIL import Image

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))


def put(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content.encode() if isinstance(content, str) else content)
    return str(path)


def picture(seed, size=(48, 32)):
    pixels = np.random.default_rng(seed).integers(0, 256, (6, 8, 3), dtype=np.uint8)
    out = io.BytesIO()
    Image.fromarray(pixels).resize(size).save(out, "JPEG")
    return out.getvalue()


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def epoch(reader, field="data"):
    return [value for batch in reader for value in batch[field].tolist()]


def column(source, chain, field="data", **options):
    with Reader(source, chain, **options) as reader:
        return epoch(reader, field)


def table_as(kind, columns):
    """A source with these columns, and the start of the chain that gives them as fields."""
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    text = "".join(",".join(map(str, row)) + "\n" for row in [columns, *map(dict.values, rows)])
    csv = "csv(text=path, ints=n) | "
    match kind:
        case "csv":
            return put("m.csv", text), csv
        case "csv.gz":
            return put("m.csv.gz", gzip.compress(text.encode(), 1)), csv
        case "jsonl":
            return put("m.jsonl", jsonl(rows)), "json | "
        case "json":
            return put("m.json", json.dumps(rows)), "json | "
        case "parquet":
            pq.write_table(pa.table(columns), "m.parquet")
            return "m.parquet", ""
    return pytest.importorskip("pandas").DataFrame(columns), ""


KINDS = ["csv", "csv.gz", "jsonl", "json", "parquet", "frame"]


@pytest.mark.parametrize("kind", KINDS)
def test_any_table_names_its_files(kind):
    contents = [b"<%d>" % n * n for n in range(40)]
    paths = [put(f"files/{n} é.bin", content) for n, content in enumerate(contents)]
    source, start = table_as(kind, {"path": paths, "n": list(range(40))})
    chain = start + "read_file(in=path)"
    assert column(source, chain, batch_size=7) == contents

    orders = []
    for options in ({"threads": 1}, {"threads": 3, "memory_limit": 1 << 20}):
        with Reader(source, chain, batch_size=7, shuffle=True, **options) as reader:
            rows = [
                r for b in reader for r in zip(b["n"].tolist(), b["data"].tolist(), strict=True)
            ]
            assert reader.stats().bytes >= sum(map(len, contents))
        assert sorted(rows) == list(enumerate(contents)) != rows
        orders.append(rows)
    assert orders[0] == orders[1]


@pytest.mark.parametrize("kind", KINDS)
def test_a_sorted_manifest_is_mixed_fully(kind):
    rows, classes, size = 60_000, 1000, 256
    source, start = table_as(kind, {"path": [put("f", "x")] * rows, "n": list(range(rows))})
    with Reader(source, start + "read_file", shuffle=True, batch_size=size, limit=8192) as reader:
        seen = [np.unique(batch["n"].numpy() * classes // rows) for batch in reader]
    at_random = classes * (1 - (1 - 1 / classes) ** size)
    assert np.mean([len(each) for each in seen]) > 0.98 * at_random
    assert len(np.unique(np.concatenate(seen))) > 0.99 * classes


def test_a_shuffle_that_is_asked_for_is_kept():
    source, start = table_as("csv", {"path": [put("f", "x")] * 3, "n": [0, 1, 2]})
    for options, mode in [({}, "global"), ({"buffer_size": 2}, "buffer")]:
        with Reader(source, start + "read_file", shuffle=True, **options) as reader:
            assert reader.stats().shuffle_mode == mode


@pytest.mark.parametrize("kind", ["csv", "csv.gz", "parquet", "frame"])
def test_a_manifest_shards_and_resumes(kind):
    paths = [put(f"{n}.bin", str(n)) for n in range(60)]
    source, start = table_as(kind, {"path": paths, "n": list(range(60))})
    chain, options = start + "read_file", {"shuffle": True, "batch_size": 5, "world_size": 3}
    ranks = [column(source, chain, rank=rank, **options) for rank in range(3)]
    assert sorted(int(value) for rank in ranks for value in rank) == list(range(60))
    with Reader(source, chain, rank=1, **options) as reader:
        next(iter(reader))
        state = reader.state_dict()
    with Reader(source, chain, rank=1, **options) as reader:
        reader.load_state_dict(state)
        assert epoch(reader) == ranks[1][5:]


def test_a_manifest_of_photos_gives_what_their_folder_does(photos):
    files = sorted(photos.glob("*/*.jpg"))
    put(
        "m.csv",
        "file,kind\n" + "".join(f"{f.relative_to(photos)},{f.parent.name}\n" for f in files),
    )
    steps = "decode_image | resize(40) | center_crop(32)"
    chain = f'csv(text=file, label=kind) | read_file(root="{photos}") | {steps}'
    for field in ("image", "label"):
        expected = column(photos, steps, field, shuffle=True, batch_size=5)
        assert column("m.csv", chain, field, shuffle=True, batch_size=5) == expected


def test_a_row_may_name_several_files():
    for name in "abcd":
        put(name, name * 2)
    rows = [{"one": "a", "more": ["b", "c"]}, {"one": "d", "more": []}, {"one": "b", "more": ["a"]}]
    chain = "json | read_file(in=one, out=first) | read_file(in=more)"
    with Reader(put("m.jsonl", jsonl(rows)), chain, batch_size=3) as reader:
        (batch,) = reader
        assert batch["first"].tolist() == [b"aa", b"dd", b"bb"]
        assert batch["data"].tolist() == [[b"bb", b"cc"], [], [b"aa"]]
    nested = pa.table({"clips": [[["a", "b"], ["c"]], [[], ["d"]]]})
    assert column(nested, "read_file", batch_size=2) == [[[b"aa", b"bb"], [b"cc"]], [[], [b"dd"]]]


def test_a_file_may_name_the_next():
    put("note.json", json.dumps({"next": put("last", "found")}))
    assert column(put("m.txt", "note.json\n"), "read_file | json(next) | read_file") == [b"found"]


def test_where_paths_start(tmp_path):
    for folder in ("set", "other", "."):
        put(f"{folder}/sub/a b.txt", folder)
    absolute = tmp_path / "other/sub/a b.txt"
    cells = ["sub/a b.txt", r"sub\a b.txt", "../sub/a b.txt", absolute, absolute.as_uri()]
    put("set/m.txt", "".join(f"{cell}\n" for cell in cells))
    assert column("set/m.txt", "read_file") == [b"set", b"set", b".", b"other", b"other"]
    assert column("set/m.txt", "read_file(root=other)", limit=1) == [b"other"]
    assert column(pa.table({"p": ["sub/a b"]}), 'read_file(suffix=".txt")') == [b"."]
    with pytest.raises(ValueError, match="root: there is no folder 'subs' in the current folder"):
        Reader("set/m.txt", "read_file(root=subs)")


@pytest.mark.parametrize("shuffle", [False, True])
def test_each_table_of_a_glob_has_its_own_folder(shuffle):
    folders = ["a", "a/b", "ab", "c"]
    for folder in folders:
        put(f"{folder}/0.txt", folder)
        put(f"{folder}/metadata.jsonl", jsonl([{"file_name": "0.txt"}]))
    got = column("**/metadata.jsonl", "json | read_file", shuffle=shuffle)
    assert sorted(got) == [folder.encode() for folder in folders]


@pytest.mark.parametrize("shuffle", [False, True])
def test_each_tar_has_its_own_folder_whatever_its_keys_are(shuffle):
    put("x.bin", "current")
    for folder, key in [("a", "b/0"), ("b", "0")]:
        put(f"{folder}/x.bin", folder)
        with tarfile.open(f"{folder}/shard.tar", "w") as archive:
            archive.add(put("cell", "x.bin"), f"{key}.txt")
    assert sorted(column("*/shard.tar", "read_file", shuffle=shuffle)) == [b"a", b"b"]


def test_bad_records_name_the_row_and_the_file(headrace):
    put("good.jpg", picture(0))
    put("cut.jpg", picture(0)[:200])
    put("large.jpg", bytes(9000))
    put("folder/x", "")
    cells = ["good.jpg", "gone.jpg", "cut.jpg", "large.jpg", "folder", "", "a\0b", "x" * 5000]
    cells += ["ftp://127.0.0.1/a.jpg", "file://a.jpg"]
    put("m.jsonl", jsonl({"path": cell} for cell in cells))
    chain = "json | read_file | decode_image"
    report = headrace.json("check", "m.jsonl", parser_chain=chain, max_record_bytes=8000, status=1)
    starts = [
        "read_file: gone.jpg: cannot open: No such file",
        "cut.jpg: decode_image: ",
        "read_file: large.jpg: has 9000 bytes, more than the limit of 8000 (max_record_bytes)",
        "read_file: folder: is a folder",
        "read_file: the row names no file",
        r'read_file: "a\x00b" is no path',
        "read_file: the path is longer than 4095 bytes",
        "read_file: ftp:// cannot be read",
        "read_file: a file:// URL must be absolute",
    ]
    for line, (error, start) in enumerate(zip(report["errors"], starts, strict=True), 2):
        assert error.startswith(f"m.jsonl:{line}: {start}")


def test_the_files_of_a_list_share_max_record_bytes():
    put("m.jsonl", jsonl([{"paths": [put("a", bytes(400))] * 3}]))
    assert column("m.jsonl", "json | read_file", max_record_bytes=1200) == [[bytes(400)] * 3]
    with pytest.raises(DataError, match=r"a: has 400 bytes.* 399 \(the row's rest of max_record"):
        column("m.jsonl", "json | read_file", max_record_bytes=1199)


def test_a_python_step_may_make_the_path():
    put("7.txt", "seven")
    step = Step(lambda ids: b"%d.txt" % ids[0], outputs={"path": Field(bytes)})
    assert column(put("m.txt", "7\n"), ["ints", step, "read_file"]) == [b"seven"]


def rewrite(path, content):
    """With the old size and time of change, as `cp -p` of another file would leave it."""
    before = os.stat(path)
    while os.stat(put(path, content)).st_ctime_ns == before.st_ctime_ns:
        pass
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.filterwarnings("ignore:skipped")
@pytest.mark.parametrize("kind", ["csv", "csv.gz", "parquet"])
@pytest.mark.parametrize("shuffle", [False, True])
def test_a_cache_file_is_never_stale(kind, shuffle):
    paths = [put(f"{n}.txt", f"old {n}") for n in range(6)]
    source, start = table_as(kind, {"path": paths, "n": list(range(6))})

    def read():
        chain = start + 'read_file | cache(file="results")'
        with Reader(source, chain, shuffle=shuffle, threads=1, on_error="skip") as reader:
            return sorted(epoch(reader))

    def hits():
        with Reader(source, start + 'read_file | cache(file="results")', threads=1) as reader:
            epoch(reader)
            return reader.stats().cache_hits

    old = [b"old %d" % n for n in range(6)]
    assert read() == old
    assert hits() >= 6
    rewrite("2.txt", "new 2")
    os.remove("4.txt")
    assert read() == [b"new 2", *old[:2], old[3], old[5]]


def test_a_cache_in_memory_checks_each_file_of_a_row():
    rows = [{"one": put(f"{n}a", "old"), "more": [put(f"{n}b", "old")]} for n in range(50)]
    chain = "json | read_file(in=one, out=first) | read_file(in=more) | cache"
    with Reader(put("m.jsonl", jsonl(rows)), chain, threads=1, batch_size=5) as reader:
        epoch(reader)
        rewrite("48a", "new")
        rewrite("49b", "new")
        reader.set_epoch(7)  # drops what was made ahead
        last = list(reader)[-1]
        assert last["first"].tolist()[-2:] == [b"new", b"old"]
        assert last["data"].tolist()[-2:] == [[b"old"], [b"new"]]
        assert reader.stats().cache_hits >= 48


def test_the_jpeg_index_is_used_and_never_stale(headrace):
    names = [put(f"{n}.jpg", picture(n, (640, 480))) for n in range(4)]
    put("m.jsonl", jsonl({"file_name": name} for name in names))
    chain = "json | read_file | decode_jpeg | center_crop(64)"
    assert headrace.json("index", "m.jsonl", parser_chain=chain)["indexed"] == 4

    def read(**options):
        with Reader("m.jsonl", chain, **options) as reader:
            return epoch(reader, "image"), reader.stats()

    images, stats = read()
    assert stats.jpegs_indexed >= 4
    assert stats.jpegs_scanned == 0
    put("1.jpg", picture(9, (640, 480)))
    changed, stats = read()
    assert stats.jpegs_scanned >= 1
    assert images != changed == read(jpeg_index="none")[0]


# ---- What peek suggests ----


def follow(headrace, dump, source):
    seen = headrace.json("peek", source)
    flags = {"format": seen["suggested_format"], "parser_chain": seen["suggested_chain"]}
    return seen["suggested_chain"], dump(source, batch_size=4, **flags)


@pytest.fixture
def pictures():
    return [Path(put(f"data/{n}.jpg", picture(n))).name for n in range(4)]


def test_metadata_jsonl(headrace, dump, pictures):
    rows = [{"file_name": name, "label": n % 2} for n, name in enumerate(pictures)]
    source = put("data/metadata.jsonl", jsonl(rows))
    chain, arrays = follow(headrace, dump, source)
    assert chain.startswith("json(file_name, label) | read_file(in=file_name) | decode_image")
    assert arrays["label"].tolist() == [0, 1, 0, 1]
    assert arrays["image"].shape == (4, 3, 32, 48)
    as_list = "list(path=file_name, label=label)"
    assert column(source, "decode_image", "label", format=as_list) == [0, 1, 0, 1]

    assert headrace.json("peek", "data")["manifest"] == {"source": source, "suggested_chain": chain}
    assert source in headrace("peek", "data").stdout


def test_metadata_csv_keeps_its_captions(headrace, dump, pictures):
    put("data/metadata.csv", "file_name,text\n" + "".join(f"{p},photo {p[0]}\n" for p in pictures))
    Path("set").mkdir()
    Path("data").rename("set/train")
    found = headrace.json("peek", "set/")["manifest"]
    assert found["source"] == "set/train/metadata.csv"
    arrays = dump(found["source"], parser_chain=found["suggested_chain"])
    assert arrays.records("text") == [b"photo %d" % n for n in range(4)]
    assert len(arrays["image"]) == 4


def test_float_and_several_labels(headrace, dump, pictures):
    put("data/ages.csv", "file,age\n" + "".join(f"{n}.jpg,{20.5 + n}\n" for n in range(4)))
    ages = [20.5, 21.5, 22.5, 23.5]
    assert column("data/ages.csv", "csv(text=file, label=age) | read_file", "label") == ages
    assert dump("data/ages.csv", parser_chain="decode_image")["label"].tolist() == ages

    labels = [[n % 2, n % 3, 1] for n in range(4)]
    source = put("data/several.txt", "".join(f"{n}.jpg {n % 2} {n % 3} 1\n" for n in range(4)))
    chain = 'csv(text=0, label="1:") | read_file'
    assert chain in headrace("peek", source, format="list", status=1).stderr
    assert column(source, chain + " | decode_image", "label", batch_size=4) == labels
    assert follow(headrace, dump, source)[1]["x"].tolist() == labels


def test_peek_keeps_all_columns_and_files(headrace, dump, pictures):
    rows = "".join(f"{name},{n % 2},{n}.5,{name}\n" for n, name in enumerate(pictures))
    chain, arrays = follow(headrace, dump, put("data/t.csv", "photo,label,age,mask\n" + rows))
    assert "read_file(in=photo, out=photo) | read_file(in=mask, out=mask)" in chain
    assert arrays["x"].ravel().tolist() == [0.5, 1.5, 2.5, 3.5]
    assert arrays.records("mask") == [picture(n) for n in range(4)]


def test_peek_reads_a_list_of_files_in_each_row(headrace, dump, pictures):
    _, arrays = follow(headrace, dump, put("data/m.jsonl", jsonl([{"views": pictures}])))
    assert [view.tobytes() for view in arrays.rows("data")[0]] == [picture(n) for n in range(4)]


def test_peek_says_what_to_do_about_files_elsewhere(headrace, pictures):
    source = put("m.jsonl", jsonl({"photo": name} for name in pictures))
    seen = headrace.json("peek", source)
    step = seen["note"].split("add ")[-1].replace("FOLDER", "data")
    assert column(source, f"{seen['suggested_chain']} | {step}") == [picture(n) for n in range(4)]


def test_check_and_index_read_the_named_files_only_with_a_chain(headrace, pictures):
    source = put("data/m.jsonl", jsonl({"photo": name} for name in [*pictures, "gone.jpg"]))
    assert headrace.json("index", source)["records"] == 5
    done = headrace("check", source)
    assert "5 good samples" in done.stdout
    advice = done.stderr.split("names were not checked; for that, give --parser-chain '")[1]
    report = headrace.json("check", source, parser_chain=advice.strip("'\n"), status=1)
    assert (report["good"], report["bad"]) == (4, 1)


def wide_manifest(pictures, label="kind"):
    rows = "".join(f"{name},{'ab'[n % 2]},{n}.5,{n // 2}\n" for n, name in enumerate(pictures))
    return put("data/t.csv", f"photo,{label},age,big\n{rows}")


@pytest.mark.parametrize("label", ["kind", "label"])
def test_stats_takes_a_manifest_for_its_columns(headrace, pictures, label):
    found = headrace.json("stats", wide_manifest(pictures, label))["columns"]
    means = {each["name"]: each.get("mean") for each in found}
    assert means == {"photo": None, label: None, "age": 2, "big": 0.5}


def test_check_takes_a_table_that_is_no_list_for_its_rows(headrace, pictures):
    source = wide_manifest([*pictures, "gone.jpg"])
    assert headrace.json("index", source)["records"] == 5
    done = headrace("check", source)
    assert "5 good samples" in done.stdout
    advice = done.stderr.split("names were not checked; for that, give --parser-chain '")[1]
    report = headrace.json("check", source, parser_chain=advice.strip("'\n"), status=1)
    assert (report["good"], report["bad"]) == (4, 1)
    as_list = wide_manifest([*pictures, "gone.jpg"], "label")
    assert headrace.json("check", as_list, status=1)["bad"] == 1


def test_classes_among_several_labels_get_advice_that_works(pictures):
    source = wide_manifest(pictures)
    with pytest.raises(DataError, match="in categorical= and not in label="):
        column(source, "csv(text=photo, label=[kind, age, big], categorical=kind)", "label")
    chain = "csv(text=photo, label=[age, big], categorical=kind)"
    assert column(source, chain, "kind") == [0, 1, 0, 1]


@pytest.mark.parametrize(("step", "name"), [("decode_image", "0.jpg"), ("decode_npy", "0.npy")])
def test_a_decoder_that_is_given_a_path_names_read_file(step, name):
    put("0.jpg", picture(0))
    np.save("0.npy", np.arange(3))
    table = pa.table({"path": [name]})
    with pytest.raises(DataError, match="put read_file before this step"):
        list(Reader(table, step))
    assert len(list(Reader(table, f"read_file | {step}"))) == 1
    with pytest.raises(DataError) as caught:
        list(Reader(pa.table({"junk": ["no name of a file"]}), step))
    assert "read_file" not in str(caught.value)
