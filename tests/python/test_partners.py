"""Which records a step gets as partners. Each record is a pixel of its own number, so the levels in
a mosaic tell which ones it was made of."""

import numpy as np
import pytest
from headrace import DataError, Field, Reader, Step
from headrace.executor import Executor, Program

from tests.python.numbered import COUNT, SEEKING, make, plain, steps

PIXEL = "duplicate(id, image, in=id) | cast(uint8, in=image) | reshape([1, 1], in=image)"
# At its own scale and place, four squares fill all of it.
MOSAIC = "mosaic(8, scale=0, translate=0, in=image%s)"


def opener(kind, folder, *, before=(), option=""):
    source, chain, fixed = make(kind, folder)
    chain = [chain, PIXEL, *before, MOSAIC % option]
    return lambda **options: Reader(
        source, chain, **{"batch_size": 8, "threads": 2, "seed": 3, **fixed, **options}
    )


def mosaics(*readers):
    """One epoch of all readers: the image of each id."""
    return {
        int(batch["id"].numpy()[row]): image.tolist()
        for reader in readers
        for batch in reader
        for row, image in enumerate(batch["image"].numpy())
        if "_valid" not in batch or batch["_valid"].numpy()[row]
    }


def levels(images):
    return set(np.unique(list(images.values())).tolist())


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    """Two epochs of a source whose records draw by their index."""
    reader = opener("array", tmp_path_factory.mktemp("partners"))(threads=1)
    return mosaics(reader), mosaics(reader)


def test_they_are_spread_over_the_source_and_differ_by_epoch_and_seed(expected, tmp_path):
    first, second = expected
    corners = np.array([[m[0][0], m[0][-1], m[-1][0], m[-1][-1]] for m in first.values()])
    assert (corners[:, 0] == np.arange(COUNT)).mean() > 0.75
    for others in corners.T[1:]:
        assert len(set(others)) > COUNT / 2
    assert sum(len(set(row)) == 4 for row in corners) > COUNT / 2
    reseeded = mosaics(opener("array", tmp_path)(seed=4))
    for other in (second, reseeded):
        assert not any(first[i] == other[i] for i in first)


@pytest.mark.parametrize("kind", SEEKING)
def test_nothing_but_seed_epoch_and_sample_decides_them(kind, tmp_path):
    open_reader = opener(kind, tmp_path)
    reader = open_reader(threads=1)
    first, second = mosaics(reader), mosaics(reader)
    assert len(levels(first)) > 0.9 * COUNT
    assert mosaics(open_reader(shuffle=True, threads=3, memory_limit="64M", meta=True)) == first
    assert mosaics(open_reader(shuffle=True, shuffle_mode="buffer")) == first
    assert mosaics(*(open_reader(world_size=3, rank=rank) for rank in range(3))) == first
    assert [reader.sample(i, 1)["image"].tolist() for i in (9, 150)] == [second[9], second[150]]


def test_reader_ops_get_the_same(expected, tmp_path):
    source, chain, _ = make("array", tmp_path)
    program = Program()
    reader = program.op("open_files", file_names=[str(source)], options=["seed=3"])
    for steps_of_op in (f"{chain} | {PIXEL}", MOSAIC % "" + " | select(image)"):
        reader = program.op(
            "create_parser_reader", {"UnderlyingReader": reader}, parser_chain=steps_of_op
        )
    reader = program.op("create_batch_reader", {"UnderlyingReader": reader}, batch_size=COUNT)
    program.op("read", {"Reader": reader}, {"Out": program.var("image", [None, 8, 8], "uint8")})
    executor = Executor()
    executor.run(program.startup)
    assert executor.run(program, fetch="image")["image"].tolist() == list(expected[0].values())


def test_virtual_ranks_and_a_resumed_reader_get_the_same(expected, tmp_path):
    open_reader = opener("array", tmp_path)
    ranks = [open_reader(world_size=2, virtual_ranks=4, rank=r, shuffle=True) for r in range(2)]
    assert mosaics(*ranks) == expected[0]
    whole, cut = steps(open_reader(shuffle=True)), open_reader(shuffle=True)
    batches = iter(cut)
    given = [plain(next(batches)) for _ in range(5)]
    resumed = open_reader(shuffle=True, threads=1)
    resumed.load_state_dict(cut.state_dict())
    assert given + steps(resumed) == whole


@pytest.mark.parametrize("kind", ["array", "text", "parquet"])
@pytest.mark.parametrize(
    "subset",
    [
        {"split": "0:0.1,0.5:0.6"},
        {"split": "0.8:1", "shuffle": True},
        {"indices": [150, 3, 77, 3, 20]},
        {"indices": list(range(0, COUNT, 5)), "shuffle": True, "shuffle_mode": "buffer"},
    ],
)
def test_none_comes_from_outside_the_subset(kind, subset, tmp_path):
    open_reader = opener(kind, tmp_path)
    images = mosaics(open_reader(**subset))
    assert len(images) < COUNT / 4
    assert levels(images) <= set(images)
    assert any(len(np.unique(image)) > 2 for image in images.values())
    if "split" in subset:
        assert mosaics(*(open_reader(world_size=2, rank=r, **subset) for r in range(2))) == images


def test_nor_from_outside_a_stratified_split_or_a_samplers_epoch(tmp_path):
    label = Step(
        lambda i: (i, i % 3), inputs=["id"], outputs=dict.fromkeys(["id", "label"], Field("int64"))
    )
    open_reader = opener("array", tmp_path, before=[label])
    images = mosaics(open_reader(split="0.3:0.6", stratify=True, world_size=1))
    assert len(images) < COUNT / 3
    assert levels(images) <= set(images)

    class Halves:
        start = -50

        def __iter__(self):
            self.start += 50
            return iter(range(self.start, self.start + 50))

    reader = open_reader(sampler=Halves())
    for _ in range(2):
        images = mosaics(reader)
        assert len(images) == 50
        assert levels(images) <= set(images)


def test_a_dropped_record_is_no_partner(tmp_path):
    def keeping(wanted):
        step = Step(
            lambda i: i if wanted(i) else None, inputs=["id"], outputs={"id": Field("int64")}
        )
        return mosaics(opener("array", tmp_path, before=[step])())

    thirds = keeping(lambda i: i % 3 == 0)
    assert levels(thirds) <= set(thirds) == set(range(0, COUNT, 3))
    assert np.mean([len(np.unique(image)) for image in thirds.values()]) > 3
    assert levels(keeping(lambda i: i == 5)) == {5}


@pytest.mark.parametrize("kind", ["array", "text", "manifest"])
def test_a_cache_before_it_changes_nothing(kind, tmp_path):
    open_fresh = opener(kind, tmp_path)
    cached = opener(kind, tmp_path, before=["cache(same_draws=true)"])(shuffle=True)
    fresh = open_fresh(shuffle=True)
    for _ in range(2):
        assert mosaics(cached) == mosaics(fresh)


def test_from_the_given_epoch_on_there_are_none(expected, tmp_path):
    reader = opener("array", tmp_path, option=", until_epoch=1")()
    assert mosaics(reader) == expected[0]
    assert mosaics(reader) == {i: [[i] * 8] * 8 for i in range(COUNT)}
    assert reader.sample(7, 0)["image"].tolist() == expected[0][7]


def test_only_a_share_has_them(expected, tmp_path):
    images = mosaics(opener("array", tmp_path, option=", p=0.25")())
    joined = {i for i in images if images[i] != [[i] * 8] * 8}
    assert 0.15 < len(joined) / COUNT < 0.35
    assert all(images[i] == expected[0][i] for i in joined)


@pytest.fixture
def three_sources(tmp_path):
    for name, first in (("a", 0), ("b", 50), ("c", 100)):
        np.save(tmp_path / name, np.arange(first, first + 50))
    return sorted(tmp_path.iterdir())


def test_in_a_mixture_they_follow_the_weights(three_sources):
    chain = ["rename(data, id)", PIXEL, MOSAIC % ""]
    reader = Reader(three_sources, chain, weights=[9, 0, 1], batch_size=100)
    corners = np.concatenate([b["image"].numpy()[:, -1, -1] for _ in range(4) for b in reader])
    shares = np.bincount(corners // 50) / len(corners)
    assert shares[1] == 0
    assert 0.04 < shares[2] < 0.16


def test_sources_with_chains_of_their_own_keep_to_themselves(three_sources):
    chain = f"rename(data, id) | {PIXEL} | {MOSAIC % ', until_epoch=1'}"
    options = {"weights": [8, 1, 1], "batch_size": 10, "steps_per_epoch": 20}
    reader = Reader(three_sources, source_chains=[chain] * 3, **options)
    # The first source starts over twice in each epoch, which switches nothing off.
    for least, most in ((3, 4), (1, 1)):
        batches = [batch["image"].numpy().copy() for batch in reader]
        assert all(len(np.unique(image // 50)) == 1 for image in np.concatenate(batches))
        assert least <= np.mean([len(np.unique(i)) for i in np.concatenate(batches[-5:])]) <= most
    with pytest.raises(ValueError, match="mosaic must know its source; move it"):
        Reader(
            three_sources, MOSAIC % "", source_chains=[f"rename(data, id) | {PIXEL}"] * 3, **options
        )


def test_in_source_chains_they_keep_to_the_split(three_sources):
    chains = [f"rename(data, id) | {PIXEL} | {MOSAIC % ''}"] * 3
    options = {"source_chains": chains, "weights": [1, 1, 1], "batch_size": 10}
    images = mosaics(Reader(three_sources, split="0:0.2", steps_per_epoch=6, **options))
    assert len(images) == 30
    assert levels(images) <= set(images)
    assert any(len(np.unique(image)) > 2 for image in images.values())


@pytest.mark.parametrize(
    ("kind", "advice"),
    [("gzip", "decompress or `headrace pack` them"), ("generator", "give a table in memory")],
)
def test_a_source_that_cannot_seek_is_refused(kind, advice, tmp_path):
    with pytest.raises(ValueError, match=f"mosaic: takes records from all over .*{advice}"):
        opener(kind, tmp_path)()


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        (MOSAIC % "", "", "only one step that takes other records"),
        ("cast(uint16, in=image)", "", r"mosaic: needs a uint8 image .* but its input is .*uint16"),
        ("", "cache", "would repeat the random choices of mosaic"),
    ],
)
def test_chains_that_are_refused(before, after, message, tmp_path):
    source, chain, _ = make("array", tmp_path)
    with pytest.raises(ValueError, match=message):
        Reader(source, [step for step in (chain, PIXEL, before, MOSAIC % "", after) if step])


def test_a_bad_partner_is_named(tmp_path):
    open_reader = opener("manifest", tmp_path)
    good = mosaics(open_reader())
    (tmp_path / "100.txt").unlink()
    with pytest.raises(
        DataError, match=r"a\.jsonl:101: read_file: .*100\.txt.* \(as a partner of .*a\.jsonl:\d+\)"
    ):
        mosaics(open_reader())
    left = mosaics(open_reader(on_error="skip"))
    assert left == {i: good[i] for i in left}
    assert 100 not in levels(left)
    assert COUNT - 12 < len(left) < COUNT - 1
