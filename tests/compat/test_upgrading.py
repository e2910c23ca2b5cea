"""The release's states, cache files and record indexes, over data whose result is corrected."""

import dataclasses
import io
import json
import shutil
import sys
import tarfile
from pathlib import Path

import pytest

from tests.compat.cases import READERS
from tests.compat.files import identities
from tests.compat.inputs import lines, write

ADVICE = "give compat_level=1"
GLOBAL = {"shuffle": True, "shuffle_mode": "global"}
# Far enough from a file's start that opening it does not see what lies there.
LATE = 900
RECORDS = 1200


def write_tar(path: Path, odd: dict[int, str], folders: bool = False) -> None:
    """Samples of 4 KiB, but for the `odd` ones. The file is large enough for an index."""
    path.parent.mkdir(exist_ok=True)
    with tarfile.open(path, "w", format=tarfile.PAX_FORMAT) as archive:
        for n in range(RECORDS):
            info, content = tarfile.TarInfo(f"{n}.bin"), b"%04d" % n * 1024
            if odd.get(n) == "link":
                info.type, info.linkname, content = tarfile.LNKTYPE, "0.bin", b""
            if odd.get(n) in ("sparse", "renamed"):
                info.pax_headers = {"GNU.sparse.size": "5000", "GNU.sparse.map": "3,4096"}
            if odd.get(n) == "renamed":
                info.name = f"GNUSparseFile.0/{n}.bin"
                info.pax_headers["GNU.sparse.name"] = f"{n}.bin"
            if folders and n % 100 == 0:
                folder = tarfile.TarInfo(f"folder{n}")
                folder.type = tarfile.DIRTYPE
                archive.addfile(folder)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))


def rows_with_return(cell: str = "{}") -> str:
    words = [f"w{n} " * (800 if n > 9 else 1) + "\rmore" * (n == LATE) for n in range(RECORDS)]
    return lines([f"{n},{cell.format(n)},{text}" for n, text in enumerate(words)])


@pytest.fixture(scope="module", autouse=True)
def late_inputs(released):
    folder = released.data / "late"
    write_tar(folder / "link.tar", {LATE: "link"})
    write_tar(folder / "last-link.tar", {RECORDS - 1: "link"}, folders=True)
    write_tar(folder / "sparse.tar", {LATE: "sparse"})
    write_tar(folder / "renamed.tar", {LATE: "renamed"})
    write_tar(folder / "folders.tar", {}, folders=True)
    # With separators, `headrace index` would index it as a table.
    write(folder / "return.txt", rows_with_return().replace(",", "_").replace(" ", "_"))
    write(folder / "return.csv", rows_with_return('"a{}"'))


def reader(source, chain=None, **options):
    return {"source": source, "parser_chain": chain, "batch_size": 1, **options}


def listed(name, **options):
    return READERS[name] | {"batch_size": 1, **options}


CORRECTED = {
    **{
        name: listed(name)
        for name in [
            "masks with a suffix",
            "a resized mask",
            "a list with totals",
            "numbered header",
            "one column of R",
            "backslashes between tabs",
            "stray quotes between tabs",
            "stray return",
            "tar: linked",
            "tar: sparse",
            "tokens with a header",
            "thumbnails of a NAS",
            "sounds with a cover",
        ]
    },
    "an augmented mask": reader("layouts/masks", "decode_mask | rand_augment"),
    "numbered header, shuffled": listed("numbered header", **GLOBAL),
    "stray return, shuffled": listed("stray return", shuffle=True),
    "late link": reader("late/link.tar"),
    "late link, shuffled": reader("late/link.tar", **GLOBAL),
    "late sparse member": reader("late/sparse.tar"),
    "late sparse member of another name": reader("late/renamed.tar", meta=True),
    "late return": reader("late/return.txt"),
    "late return among quotes": reader(
        "late/return.csv", "csv(text=[1, 2], header=false)", on_error="skip"
    ),
}
# The release fails at some point of these.
FAILING = {
    "empty shard": reader(["ids.txt", "empty.txt", "other-ids.txt"], **GLOBAL),
    "a README in a tar": reader("archives/readme.tar", format="tar(jpg, txt)", **GLOBAL),
}
CLEAN = {
    "photos": reader("jpegs", "decode_jpeg | resize(9)"),
    "pairs in place": reader(["layouts/photos"] * 2, names=["a", "b"]),
    "a mask that is only cropped": reader("layouts/masks", "decode_mask | center_crop(9)"),
    "a table": listed("perhaps a numbered header"),
    "a tar with folders": reader("late/folders.tar"),
}


@pytest.fixture(scope="module")
def run(released, today, tmp_path_factory):
    """Runs readers under "old" or "new", which share the folder of indexes that is given."""

    def run_readers(which, readers, states=None, indexes=None):
        folder = tmp_path_factory.mktemp("job")
        version = {"old": released, "new": today}[which]
        version = dataclasses.replace(version, cache=indexes or folder)
        files = [folder / "readers.json", folder / "states.json"]
        files[0].write_text(json.dumps(readers))
        files[1].write_text(json.dumps({name: states[name]["state"] for name in states or {}}))
        return json.loads(version.run(sys.executable, "-m", "tests.compat.upgrade", *files).stdout)

    return run_readers


def as_released(readers):
    return {name: arguments | {"compat_level": 1} for name, arguments in readers.items()}


# ---- States ----


@pytest.fixture(scope="module")
def states(run):
    readers = {
        name: arguments | {"before_state": LATE + 1 if name.startswith("late") else 1}
        for name, arguments in (CORRECTED | FAILING | CLEAN).items()
    }
    old, new = run("old", readers), run("new", readers)
    return {
        "old": old,
        "new": new,
        "upgraded": run("new", readers, old),
        "advised": run("new", as_released(readers), old),
        "withheld": run("new", as_released(readers), new),
    }


@pytest.mark.parametrize("name", [*CORRECTED, *FAILING])
def test_a_released_state_is_told_the_way_to_its_own_stream(states, name):
    old, advised = states["old"][name], states["advised"][name]
    assert ADVICE in states["upgraded"][name]["resumed: said"]
    assert ("resumed: error" in old) == (name in FAILING)
    assert old["resumed"]
    assert advised["resumed"][: len(old["resumed"]) if name in FAILING else None] == old["resumed"]
    assert advised["state"] == old["state"] or "contents=" in str(advised["state"])
    assert "compat_level" not in advised["resumed: said"]


@pytest.mark.parametrize("name", [*CORRECTED, *FAILING, *CLEAN])
def test_a_state_of_today_goes_on_without_a_word(states, name):
    assert "compat_level" not in states["new"][name]["resumed: said"]
    assert "resumed: error" not in states["new"][name]


@pytest.mark.parametrize("options", [GLOBAL, {"bucket_by": "file", "bucket_size": 8}])
def test_compat_level_skips_the_images_that_the_release_refused(run, options):
    chain = "duplicate(file, data) | decode_image(in=data) | resize(9, 9)"
    mixed = reader("images/mixed", chain, on_error="skip", **options)
    readers = {"mixed": mixed | {"before_state": 1}}
    old = run("old", readers)
    assert old["mixed"]["resumed"]
    assert run("new", as_released(readers), old)["mixed"]["resumed"] == old["mixed"]["resumed"]
    assert len(run("new", readers, old)["mixed"]["resumed"]) > len(old["mixed"]["resumed"])


@pytest.mark.parametrize("name", CLEAN)
def test_a_released_state_of_clean_data_goes_on_without_a_word(states, name):
    assert "compat_level" not in states["upgraded"][name]["resumed: said"]
    assert states["upgraded"][name]["resumed"] == states["old"][name]["resumed"]


def test_a_state_of_corrected_data_does_not_go_on_without_the_corrections(states):
    assert "leave out compat_level" in states["withheld"]["numbered header"]["resumed: error"]


def test_a_mixture_that_runs_out_can_be_read_as_released(run):
    readers = {"mixture": READERS["mixture that runs out, packed"]}
    old = run("old", readers)["mixture"]["batches"]
    assert run("new", as_released(readers))["mixture"]["batches"] == old
    assert run("new", readers)["mixture"]["batches"] != old


def test_parquet_can_be_read_as_released(run):
    names = ["parquet, small window", "parquet: partitions", "parquet: an index"]
    readers = {name: READERS[name] for name in names}
    old, new = run("old", readers), run("new", as_released(readers))
    assert all(new[name]["batches"] == old[name]["batches"] != [] for name in names)


# ---- Cache files ----

CACHED = {
    name: arguments
    for name, arguments in (CORRECTED | CLEAN).items()
    if name != "an augmented mask"  # Random steps cannot be cached.
}


@pytest.fixture(scope="module")
def caches(run, tmp_path_factory):
    folder, readers = tmp_path_factory.mktemp("caches"), {}
    for number, (name, arguments) in enumerate(CACHED.items()):
        steps = [arguments["parser_chain"], f'cache(file="{folder}/{number}")']
        readers[name] = arguments | {"parser_chain": " | ".join(filter(None, steps))}
    shared = {"indexes": folder / "indexes"}
    runs = {"old": run("old", readers, **shared), "plain": run("new", CACHED)}
    stored = identities(folder)
    runs["first"] = run("new", readers, **shared)
    kept = dict(stored.items() & identities(folder).items())
    runs["kept"] = {name for number, name in enumerate(CACHED) if str(number) in kept}
    return runs | {"second": run("new", readers, **shared)}


@pytest.mark.parametrize("name", CACHED)
def test_a_released_cache_file_is_served_only_if_it_is_right(caches, name):
    old, plain, first, second = (caches[run][name] for run in ("old", "plain", "first", "second"))
    assert first["batches"] == second["batches"] == plain["batches"]
    assert (old["batches"] == plain["batches"]) == (name in CLEAN)
    assert second["cache_hits"] >= len(second["batches"])
    assert (name in caches["kept"]) == (name in CLEAN)


def test_a_cache_file_is_served_if_the_corrected_step_comes_after_it(run, tmp_path):
    chain = f'decode_mask | cache(file="{tmp_path}/masks") | resize(9)'
    readers = {"masks": reader("layouts/masks", chain), "plain": CORRECTED["a resized mask"]}
    run("old", readers)
    seen = run("new", readers)
    assert seen["masks"]["batches"] == seen["plain"]["batches"]
    assert seen["masks"]["cache_hits"] >= len(seen["masks"]["batches"])


@pytest.mark.parametrize(
    ("named", "beside"),
    [("corpus.bin", "corpus.idx"), ("corpus.idx", "corpus.bin"), ("pets.idx", "pets.rec")],
)
def test_a_cache_file_is_made_again_when_a_sidecar_changes(run, released, tmp_path, named, beside):
    for name in (named, beside):
        shutil.copy(released.data / name, tmp_path)
    kept = tmp_path / "kept"
    readers = {"one": reader(str(tmp_path / named), f'cache(file="{kept}")')}
    run("new", readers)
    stored = identities(tmp_path)["kept"]
    run("new", readers)
    assert identities(tmp_path)["kept"] == stored
    shutil.copy(released.data / beside, tmp_path)
    run("new", readers)
    assert identities(tmp_path)["kept"] != stored


# ---- Record indexes ----

# A global shuffle reads through the index, and `meta` counts by it.
USES = {"shuffled": GLOBAL, "counted": {"meta": True}}


@pytest.fixture
def with_index(run, released, today, tmp_path):
    """What today's reader gives with no index, with the release's, and with one made again."""

    def read(source, options):
        readers = {"one": reader(source, **options)}
        seen = [run("new", readers)["one"]]
        for version in (released, today):
            dataclasses.replace(version, cache=tmp_path).headrace("index", source)
            seen.append(run("new", readers, indexes=tmp_path)["one"])
        assert seen[2]["batches"] == seen[0]["batches"]
        assert len(seen[0]["batches"]) == 2 * RECORDS
        assert "headrace index" not in seen[2]["batches: said"]
        return seen[:2]

    return read


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("name", ["link", "last-link", "sparse"])
def test_a_released_index_of_a_tar_loses_no_member(with_index, name, use):
    right, seen = with_index(f"late/{name}.tar", USES[use])
    assert seen["batches"] == right["batches"]


def test_a_released_index_that_may_part_a_sample_is_noted(with_index):
    _, seen = with_index("late/renamed.tar", GLOBAL)
    assert "run `headrace index`" in seen["batches: said"]


@pytest.mark.parametrize("use", USES)
def test_a_released_index_of_text_gives_no_half_line(with_index, use):
    right, seen = with_index("late/return.txt", USES[use])
    assert "run `headrace index`" in seen["batches: error"]
    assert set(seen["batches"]) <= set(right["batches"])


def test_a_released_index_of_a_tar_with_folders_is_used(run, released, tmp_path):
    dataclasses.replace(released, cache=tmp_path).headrace("index", "late/folders.tar")
    stored = identities(tmp_path)
    run("new", {"one": reader("late/folders.tar", **GLOBAL)}, indexes=tmp_path)
    assert identities(tmp_path) == stored != {}
