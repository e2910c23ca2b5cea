"""Whole readers on JPEGs: only the chain, the seed and the files decide the bytes."""

import itertools

import numpy as np
import pytest
from PIL import Image

TRAIN = "decode_jpeg | random_resized_crop(48) | random_flip | normalize(imagenet)"


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    rng = np.random.default_rng(0)
    styles = itertools.product(("4:4:4", "4:2:2", "4:2:0", "grey"), (False, True), (0, 5), (60, 97))
    for number, (sampling, progressive, restart, quality) in enumerate(styles):
        image = Image.fromarray(rng.integers(0, 256, (40, 50, 3), np.uint8))
        image = image.resize(tuple(rng.integers(90, 260, 2)))
        style = {"progressive": progressive, "restart_marker_blocks": restart, "quality": quality}
        if sampling == "grey":
            image.convert("L").save(folder / f"{number:02}.jpg", **style)
        else:
            image.save(folder / f"{number:02}.jpg", subsampling=sampling, **style)
    return folder


def test_threads_tier_buffer_fusing_and_index_change_no_byte(headrace, dump, photos, tmp_path):
    stored = tmp_path / "stored.jpeg-index"
    assert headrace.json("index", photos, jpeg_index=stored)["indexed"] >= 24
    flags = {"parser_chain": TRAIN, "batch_size": 5, "shuffle": True, "epochs": 2}
    expected = dump(photos, threads=1, jpeg_index="none", **flags)["image"]
    assert len(expected) == 64
    indexes = itertools.cycle([None, stored, "none", stored, None])
    for threads, cpu, buffer_type, fuse in itertools.product(
        (1, 2, 7), ("c", "avx2", "avx512,-vbmi", "avx512"), ("read", "mmap"), "01"
    ):
        env = {"HEADRACE_CPU": cpu, "HEADRACE_FUSE": fuse}
        given = {"threads": threads, "buffer_type": buffer_type, "jpeg_index": next(indexes)}
        got = dump(photos, env=env, **given, **flags)["image"]
        assert got.tobytes() == expected.tobytes(), (env, given)


@pytest.mark.parametrize("names", ["0[0-3].jpg", "0[4-7].jpg"], ids=["baseline", "progressive"])
def test_bench_says_which_epoch_it_timed(headrace, photos, tmp_path, names):
    for path in photos.glob(names):
        for copy in range(100):
            (tmp_path / f"{copy}-{path.name}").symlink_to(path)

    def timed(source=tmp_path, **flags):
        got = headrace.json("bench", source, parser_chain=TRAIN, epochs=1, threads=1, **flags)
        return got["jpeg_decoding"]

    assert timed() == "first epoch"
    assert timed(warmup_epochs=1) == "indexed"
    assert timed(warmup_epochs=1, jpeg_index="none") == "first epoch"
    Image.new("CMYK", (99, 99)).save(tmp_path / "inks.jpg")
    assert timed(tmp_path / "inks.jpg") == "not indexable"


def test_packed_shards_take_their_index_along(headrace, photos, tmp_path):
    headrace("pack", photos, "-o", tmp_path / "here" / "part")
    (tmp_path / "here").rename(tmp_path / "there")
    source = tmp_path / "there" / "part-*.recordio"
    got = headrace.json("bench", source, parser_chain=TRAIN, epochs=1, limit=4)
    assert got["jpeg_indexed_fraction"] == 1
