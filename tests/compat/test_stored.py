"""What the release stored is used as it is, and is not quietly made again."""

import dataclasses
import json
import shutil
from pathlib import Path

import pytest

from tests.compat.files import contents, files_under, identities

TRAIN = "decode_jpeg | random_resized_crop(48)"
JPEGS = 18


@pytest.fixture
def versions(released, today, tmp_path):
    """The release and today's build, sharing a new cache folder as after an upgrade."""
    cache = tmp_path / "cache"
    return [dataclasses.replace(version, cache=cache) for version in (released, today)]


def read(version, source, **options):
    arguments = {"source": source, "batch_size": 100, "shuffle": True, **options}
    return version.observe("reader", json.dumps(arguments, default=str))


@pytest.fixture(scope="module")
def large_sources(released, tmp_path_factory):
    """Files so large that a reader which had to index one would store the result."""
    folder = tmp_path_factory.mktemp("large")
    text = folder / "lines.txt"
    text.write_text("".join(f"{n} " * (500 + n % 99) + "\n" for n in range(1000, 3000)))
    for container in ("recordio", "tfrecord", "tar"):
        released.headrace("pack", text, "-o", folder / "part", "--container", container)
        shutil.rmtree(folder / ".headrace")
    return folder


@pytest.mark.parametrize("where", ["cache", "beside"])
@pytest.mark.parametrize("kind", ["txt", "recordio", "tfrecord", "tar"])
def test_a_record_index_is_used(versions, large_sources, tmp_path, kind, where):
    old, new = versions
    source = shutil.copy(next(large_sources.glob(f"*.{kind}")), tmp_path)
    old.headrace("index", source, *["--beside"] * (where == "beside"))
    (index,) = (path for name, path in files_under(tmp_path).items() if "record-index" in name)
    stored = identities(tmp_path)
    wanted = read(old, source, shuffle_mode="global")["batches"]
    assert read(new, source, shuffle_mode="global")["batches"] == wanted
    assert identities(tmp_path) == stored

    index.unlink()
    read(new, source, shuffle_mode="global")
    assert files_under(new.cache), "a rebuilt index would have gone unnoticed"


@pytest.mark.parametrize("where", ["cache", "named", "packed"])
def test_a_jpeg_index_is_used(versions, tmp_path, where):
    old, new = versions
    source, options = "jpegs", {"parser_chain": TRAIN}
    if where == "cache":
        old.headrace("index", source)
    elif where == "named":
        options["jpeg_index"] = tmp_path / "photos.jpeg-index"
        old.headrace("index", source, "--jpeg-index", options["jpeg_index"])
    else:
        source, options["parser_chain"] = "recordio-photos", f"lod_tensors(data, label) | {TRAIN}"
    seen = read(new, source, **options)
    assert seen["batches"] == read(old, source, **options)["batches"]
    assert seen["jpegs_scanned"] == 0
    assert seen["jpegs_indexed"] >= JPEGS


@pytest.mark.parametrize(
    ("source", "before", "after"),
    [
        ("jpegs", "decode_jpeg | resize(60)", "random_crop(40)"),
        ("tar-photos", "decode_jpeg(in=jpg) | resize(60)", "random_crop(40)"),
        ("words.txt", 'tokenize("vocabulary.txt")', "pad_sequence"),
    ],
)
def test_a_cache_file_is_served(versions, tmp_path, source, before, after):
    old, new = versions
    chain = f'{before} | cache(file="{tmp_path}/stored.cache") | {after}'
    wanted = read(old, source, parser_chain=chain)
    stored = identities(tmp_path)
    seen = read(new, source, parser_chain=chain)
    assert seen["batches"] == wanted["batches"]
    assert seen["cache_hits"] >= seen["samples"] > 0
    assert identities(tmp_path) == stored


def test_programs_parameters_and_models_are_written_and_loaded_alike(released, today, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    old.mkdir()
    new.mkdir()
    assert today.observe("train", new) == released.observe("train", old)
    assert contents(new) == contents(old)
    loaded = today.observe("load", old)
    assert loaded == released.observe("load", old)
    assert loaded["parameters"] == loaded["combined"] != loaded["untrained"]


@pytest.mark.parametrize("reader", ["pipeline", "items"])
def test_a_checkpoint_goes_on(released, today, tmp_path, reader):
    program, source = tmp_path / "checkpoint", Path(__file__).with_name("checkpoint.c")
    flags = [f"-I{released.build.parent}/include", f"-L{released.build}", "-lheadrace"]
    released.run("cc", source, "-o", program, *flags)
    steps = released.run(program, "save", tmp_path / "old", reader).stdout.splitlines()
    later = today.run(program, "load", tmp_path / "old", reader).stdout.splitlines()
    assert later == steps[len(steps) // 2 :]
    assert today.run(program, "save", tmp_path / "new", reader).stdout.splitlines() == steps
    assert (tmp_path / "new").read_bytes() == (tmp_path / "old").read_bytes()
