"""resize_to_bucket, and `bucket_by` where it sorts records before they are parsed."""

import contextlib
import functools
import http.server
import json
import math
import shutil
import tarfile
import threading
import warnings

import headrace
import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
from headrace.executor import Executor, Program
from PIL import Image

BUCKETS = [[16, 16], [12, 24], [24, 12], [14, 18]]
CHAIN = f"decode_image | resize_to_bucket({BUCKETS})"


def nearest(height, width):
    return min(BUCKETS, key=lambda size: abs(math.log(width / height * size[0] / size[1])))


def fitted(image):
    (height, width), (own_height, own_width) = nearest(*image.shape[:2]), image.shape[:2]
    across = min(own_width, int(own_height * width / height + 0.5))
    down = min(own_height, int(own_width * height / width + 0.5))
    left, top = (own_width - across) // 2, (own_height - down) // 2
    window = Image.fromarray(image[top : top + down, left : left + across])
    return np.asarray(window.resize((width, height), Image.BILINEAR))


def open_reader(source, chain=CHAIN, **options):
    usual = {"bucket_by": "aspect", "batch_size": 4, "meta": True, "threads": 2}
    return headrace.Reader(source, chain, **(usual | options))


def indices_of(batches):
    """Of the valid rows."""
    return [
        b["_index"].numpy()[np.asarray(b.get("_valid", True))].ravel().tolist() for b in batches
    ]


def read(source, chain=CHAIN, **options):
    with open_reader(source, chain, **options) as reader:
        return indices_of(reader)


def joined(lists):
    return sorted(item for each in lists for item in each)


@pytest.fixture(scope="module")
def sources(unequal, tmp_path_factory):
    """The same images as a computed order, in containers, and as a manifest's files."""
    folder, own = unequal[0], tmp_path_factory.mktemp("containers")
    for name, mode in [("a.tar", "w"), ("b.tar.gz", "w:gz")]:
        with tarfile.open(own / name, mode) as archive:
            for path in sorted(folder.iterdir()):
                archive.add(path, path.name)
    rows = [json.dumps({"path": str(path)}) for path in sorted(folder.iterdir())]
    (own / "m.jsonl").write_text("\n".join(rows))
    table = pyarrow.table({"data": [path.read_bytes() for path in sorted(folder.iterdir())]})
    pyarrow.parquet.write_table(table, own / "t.parquet", row_group_size=9)
    windows = {"buffer_size": 17}
    return {
        "folder": (folder, CHAIN, {}),
        "tar": (own / "a.tar", CHAIN, windows),
        "gzip": (own / "b.tar.gz", CHAIN, windows),
        "parquet": (own / "t.parquet", CHAIN, windows),
        "manifest": (own / "m.jsonl", f"json | read_file(in=path) | {CHAIN}", {}),
    }


KINDS = pytest.mark.parametrize("kind", ["folder", "tar", "gzip", "parquet", "manifest"])


@KINDS
def test_each_image_comes_once_in_its_nearest_bucket(sources, unequal, kind):
    (source, chain, options), images = sources[kind], unequal[1]
    batches = list(open_reader(source, chain, shuffle=True, **options))
    assert joined(indices_of(batches)) == list(range(len(images)))
    for batch in batches:
        for index, image in zip(batch["_index"].tolist(), batch["image"].numpy(), strict=True):
            assert np.array_equal(image, fitted(images[index]))
    short = [batch["image"].shape[1:] for batch in batches if len(batch["image"]) < 4]
    assert len(short) == len(set(short))


@KINDS
def test_the_stream_depends_on_seed_and_epoch_alone(sources, kind, monkeypatch):
    source, chain, options = sources[kind]
    options = options | {"shuffle": True, "bucket_size": 24, "epochs": 2}
    stream = read(source, chain, **options | {"threads": 1})
    assert stream == read(source, chain, **options | {"threads": 5, "prefetch": 9})
    assert stream == read(source, chain, memory_limit=1 << 20, **options)
    assert stream != read(source, chain, seed=1, **options)
    assert stream[:5] != stream[len(read(source, chain, **options | {"epochs": 1})) :][:5]
    monkeypatch.setenv("HEADRACE_FUSE", "0")
    assert stream == read(source, chain, **options)


@KINDS
@pytest.mark.parametrize(
    "ranks",
    [{}, {"world_size": 3, "rank": 2}, {"world_size": 2, "rank": 1, "steps_per_epoch": 14}],
    ids=str,
)
def test_it_resumes_after_every_batch(sources, kind, ranks):
    source, chain, options = sources[kind]
    options = options | ranks | {"shuffle": True, "bucket_size": 24, "epochs": 2}
    reader, stream, states = open_reader(source, chain, **options), [], []
    for batch in reader:
        stream += indices_of([batch])
        states.append(reader.state_dict())
    reader = open_reader(source, chain, **options)
    for done, state in enumerate(states[:-1], 1):
        reader.load_state_dict(state)
        assert indices_of(reader) == stream[done:]


@KINDS
@pytest.mark.parametrize("last_batch", ["keep", "short"])
def test_ranks_share_each_batch_and_take_equal_steps(sources, kind, last_batch):
    source, chain, options = sources[kind]
    options = options | {"shuffle": True, "bucket_size": 18, "last_batch": last_batch}
    ranks = [
        list(open_reader(source, chain, batch_size=2, world_size=3, rank=rank, **options))
        for rank in range(3)
    ]
    steps = [indices_of(step) for step in zip(*ranks, strict=True)]
    assert any([] in step for step in steps)
    for step in zip(*ranks, strict=True):
        assert len({batch["image"].shape[1:] for batch in step if len(batch["image"])}) == 1
    whole = read(source, chain, batch_size=6, **options)
    assert [joined(step) for step in steps] == [sorted(batch) for batch in whole]


def test_a_state_goes_on_at_another_world_size_and_with_no_other_bucket_size(unequal):
    options = {"shuffle": True, "bucket_size": 24}
    whole = read(unequal[0], **options)
    reader = open_reader(unequal[0], batch_size=2, world_size=2, rank=1, **options)
    batches = iter(reader)
    next(batches), next(batches)
    single = open_reader(unequal[0], world_size=1, rank=0, **options)
    single.load_state_dict(reader.state_dict())
    assert indices_of(single) == whole[2:]
    with pytest.raises(ValueError, match="bucket_size is 24 there and 28 here"):
        open_reader(unequal[0], shuffle=True, bucket_size=28).load_state_dict(reader.state_dict())


def test_with_steps_per_epoch_each_rank_sorts_its_own_share(unequal):
    options = {"shuffle": True, "world_size": 2, "steps_per_epoch": 12}
    ranks = [read(unequal[0], rank=rank, **options) for rank in range(2)]
    assert [len(steps) for steps in ranks] == [12, 12]
    assert joined(ranks[0] + ranks[1]) == list(range(61))


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def test_files_at_urls_and_cached_samples_give_the_same_batches(unequal, tmp_path):
    handler = functools.partial(QuietHandler, directory=unequal[0])
    options = {
        "shuffle": True,
        "bucket_size": 8,
        "epochs": 2,
        "limit": 20,
        "shuffle_mode": "global",
    }
    expected = read(unequal[0], **options)
    assert (
        read(unequal[0], f"decode_image | cache | resize_to_bucket({BUCKETS})", **options)
        == expected
    )
    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), handler, bind_and_activate=False
    ) as server:
        server.request_queue_size = 256
        server.server_bind()
        server.server_activate()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        urls = [f"http://127.0.0.1:{server.server_port}/{number:02}.png" for number in range(61)]
        (tmp_path / "m.jsonl").write_text("\n".join(json.dumps({"url": url}) for url in urls))
        try:
            assert (
                read(tmp_path / "m.jsonl", f"json | read_file(in=url) | {CHAIN}", **options)
                == expected
            )
        finally:
            server.shutdown()


def test_a_sampler_chooses_each_epochs_records(unequal):
    reader = open_reader(unequal[0], sampler=[5, 9, 5, 60, 33])
    assert joined(indices_of(reader)) == joined(indices_of(reader)) == [5, 5, 9, 33, 60]


def test_drop_leaves_only_full_batches(unequal):
    counts = np.unique(
        [nearest(*image.shape[:2]) for image in unequal[1]], axis=0, return_counts=True
    )[1]
    assert [len(batch) for batch in read(unequal[0], last_batch="drop")] == [4] * sum(counts // 4)


@pytest.fixture
def damaged(unequal, tmp_path):
    """Image 7 has no header, and image 40 has a good one and broken pixels."""
    folder = shutil.copytree(unequal[0], tmp_path / "damaged")
    (folder / "07.png").write_bytes(b"no image")
    content = bytearray((folder / "40.png").read_bytes())
    content[60:200] = bytes(140)
    (folder / "40.png").write_bytes(content)
    return folder


@pytest.mark.parametrize("world_size", [1, 3])
def test_each_bad_record_is_skipped_once(damaged, world_size):
    skips, ranks = [], []
    for rank in range(world_size):
        options = {"world_size": world_size, "rank": rank, "bucket_size": 24}
        ranks.append(read(damaged, on_error="skip", on_skip=skips.append, **options))
    assert len({len(steps) for steps in ranks}) == 1
    assert joined(map(joined, ranks)) == [index for index in range(61) if index not in (7, 40)]
    assert sorted(str(skip).split(".png")[0][-2:] for skip in skips) == ["07", "40"]


def test_drop_still_reports_a_bad_header(damaged):
    skips = []
    batches = read(damaged, on_error="skip", on_skip=skips.append, last_batch="drop")
    assert len(joined(batches)) < 59
    assert sum("07.png" in str(skip) for skip in skips) == 1


def test_only_its_owner_reports_a_bad_record_that_stands_in_for_padding(damaged):
    skips = []
    options = {"indices": [40], "world_size": 2, "on_error": "skip", "on_skip": skips.append}
    assert [read(damaged, rank=rank, **options) for rank in range(2)] == [[[]], [[]]]
    assert len(skips) == 1


def test_a_bad_header_is_an_error_after_the_buckets_before_it(damaged):
    seen = []
    with pytest.raises(headrace.DataError, match=r"07\.png: bucket_by: not a"):
        for batch in open_reader(damaged, bucket_size=4):
            seen += indices_of([batch])
    assert joined(seen) == [0, 1, 2, 3]


def test_a_record_that_turns_good_after_the_sorting_is_not_lost_in_silence(tmp_path, picture):
    Image.fromarray(picture(20, 40)).save(tmp_path / "a.png")
    is_open, is_written = threading.Event(), threading.Event()

    def cut_once(data):
        # Opening tries the record on this thread. A worker may get to it before the open returns.
        if threading.current_thread() is not threading.main_thread():
            is_open.wait()
        if is_open.is_set() and not is_written.is_set():
            is_written.set()
            return b"not yet"
        return data

    with open_reader(tmp_path, [cut_once, CHAIN]) as reader:
        is_open.set()
        with pytest.raises(headrace.DataError, match=r"a\.png: bucket_by: .* has changed since"):
            next(iter(reader))


def write_turned(path, picture):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(picture(20, 40)).save(path, exif=exif)


@pytest.mark.parametrize(
    ("exif", "shapes"), [("false", [(2, 12, 24)]), ("true", [(1, 12, 24), (1, 24, 12)])]
)
def test_exif_turns_the_aspect_as_it_turns_the_image(tmp_path, picture, exif, shapes):
    Image.fromarray(picture(20, 40)).save(tmp_path / "a.jpg")
    write_turned(tmp_path / "b.jpg", picture)
    reader = open_reader(tmp_path, f"decode_image(exif={exif}) | resize_to_bucket({BUCKETS})")
    assert [batch["image"].shape[:3] for batch in reader] == shapes


@pytest.mark.parametrize("end", ["", "| select(image)"])
def test_a_field_named_aspect_wins(unequal, tmp_path, end):
    paths = sorted(unequal[0].iterdir())[:8]
    rows = [{"path": str(path), "aspect": [2.0, 0.5][i % 2]} for i, path in enumerate(paths)]
    (tmp_path / "m.jsonl").write_text("\n".join(map(json.dumps, rows)))
    batches = list(open_reader(tmp_path / "m.jsonl", f"json | read_file(in=path) | {CHAIN} {end}"))
    assert indices_of(batches) == [[0, 2, 4, 6], [1, 3, 5, 7]]
    assert [batch["image"].shape[1:3] for batch in batches] == [(12, 24), (24, 12)]


def test_without_buckets_images_are_sorted_by_aspect_and_have_a_length(unequal):
    folder, images = unequal
    reader = open_reader(folder, "decode_image | pad_image")
    assert len(reader) == 16
    order = sorted(range(61), key=lambda i: images[i].shape[1] / images[i].shape[0])
    assert indices_of(reader) == [order[at : at + 4] for at in range(0, 61, 4)]


@pytest.mark.parametrize("world_size", [1, 2])
def test_a_number_field_is_sorted_under_a_budget_and_after_its_filter(tmp_path, world_size):
    seconds = np.random.default_rng(1).uniform(1, 40, 500).round(2)
    (tmp_path / "m.jsonl").write_text("\n".join(json.dumps({"duration": s}) for s in seconds))
    options = {"bucket_by": "duration", "batch_seconds": 100, "batch_size": 500, "shuffle": True}
    chain = "json | filter(max=30, in=duration)"
    ranks = [
        read(tmp_path / "m.jsonl", chain, world_size=world_size, rank=rank, **options)
        for rank in range(world_size)
    ]
    assert len({len(steps) for steps in ranks}) == 1
    batches = [batch for steps in ranks for batch in steps if batch]
    assert joined(batches) == np.flatnonzero(seconds <= 30).tolist()
    costs = np.array([len(batch) * seconds[batch].max() for batch in batches])
    assert costs.max() <= 100.001 and np.median(costs) > 85
    assert seconds[joined(batches)].sum() / costs.sum() > 0.95


def test_blank_lines_among_sorted_records_leave_no_length(tmp_path):
    rows = [json.dumps({"duration": i}) + ("\n" if i % 5 == 0 else "") for i in range(40)]
    (tmp_path / "m.jsonl").write_text("\n".join(rows))
    reader = open_reader(tmp_path / "m.jsonl", "json", bucket_by="duration", bucket_size=8)
    with pytest.raises(TypeError, match="blank records may leave a short batch"):
        len(reader)
    assert len(indices_of(reader)) == 12


@pytest.mark.parametrize(("bucket_size", "notes"), [(4, 0), (40, 1)])
def test_a_bucket_beyond_the_memory_limit_gets_a_note(tmp_path, bucket_size, notes):
    rows = [json.dumps({"duration": i, "text": "a" * 100_000}) for i in range(40)]
    (tmp_path / "m.jsonl").write_text("\n".join(rows))
    options = {"bucket_by": "duration", "bucket_size": bucket_size, "memory_limit": 2 << 20}
    with warnings.catch_warnings(record=True) as given:
        warnings.simplefilter("always")
        assert joined(read(tmp_path / "m.jsonl", "json", **options)) == list(range(40))
    assert sum("holds the 4 MiB of 40 records" in str(note.message) for note in given) == notes
    assert len(given) == notes


@pytest.mark.parametrize("chain", [CHAIN, "decode_image | pad_image(8)"])
def test_reader_ops_give_the_batches_of_a_reader(unequal, chain):
    program = Program()
    reader = program.op("open_files", file_names=[str(unequal[0])], options=["bucket_by=aspect"])
    for name, attributes in [
        ("parser", {"parser_chain": chain}),
        ("batch", {"batch_size": 4, "discard_leftover": False}),
        ("double_buffer", {}),
    ]:
        reader = program.op(f"create_{name}_reader", {"UnderlyingReader": reader}, **attributes)
    fields = [program.var("image", [None] * 4, np.uint8)]
    program.op("read", {"Reader": reader}, {"Out": fields})
    executor, found = Executor(threads=2), []
    executor.run(program.startup)
    with contextlib.suppress(EOFError):
        while True:
            found.append(executor.run(program, fetch=fields)["image"].tolist())
    assert found == [batch["image"].tolist() for batch in open_reader(unequal[0], chain)]


def test_a_random_crop_keeps_any_window_of_the_buckets_aspect(transform):
    image = np.tile(np.arange(9, dtype=np.uint8), (4, 1))
    crops = transform("resize_to_bucket([[4, 4], [8, 2]], crop=random)", image, times=64)
    assert {tuple(crop[0]) for crop in crops} == {tuple(range(x, x + 4)) for x in range(6)}


@pytest.mark.parametrize(
    ("chain", "options", "message"),
    [
        ("decode_image | resize_to_bucket([16, 16])", {}, r"a list of \[height, width\]"),
        ("decode_image | resize_to_bucket([[16, 0]])", {}, "buckets"),
        (f"decode_image | random_rot90 | resize_to_bucket({BUCKETS})", {}, "random_rot90 may"),
        (CHAIN, {"bucket_by": None}, "resize_to_bucket needs the option bucket_by=aspect"),
        ("decode_image", {"bucket_by": None}, "pad_image pads images to the largest"),
        (CHAIN, {"batch_tokens": 9}, "bucket_by=aspect is none"),
        (CHAIN, {"bucket_by": "aspcet"}, "there is no field 'aspcet'"),
    ],
)
def test_misuse_is_named(unequal, chain, options, message):
    with pytest.raises(ValueError, match=message):
        read(unequal[0], chain, **options)


def test_another_field_of_unequal_shapes_is_an_error(unequal):
    chain = f"decode_image | duplicate(a, b) | resize_to_bucket({BUCKETS}, in=a)"
    with pytest.raises(headrace.DataError, match=r"'b' has the shapes .* in one batch"):
        read(unequal[0], chain)
