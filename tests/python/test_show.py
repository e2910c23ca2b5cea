"""`Reader.show()` leaves its reader as it is. What it draws is tested in tests/parsers/sheet."""

import io

import numpy as np
import pytest
from headrace import Reader
from PIL import Image

CHAIN = "decode_image | random_resized_crop(16) | random_flip"


def test_it_shows_the_next_batch_and_moves_nothing(photos):
    options = {"batch_size": 4, "shuffle": True, "seed": 3}
    reader, undisturbed = Reader(photos, CHAIN, **options), Reader(photos, CHAIN, **options)
    coming, seen = reader.show(samples=4), set()
    for _ in range(2):
        for batch, expected in zip(reader, undisturbed, strict=True):
            assert reader.show(batch).png == coming.png
            seen.add(coming.png)
            coming = reader.show(samples=4)
            assert np.array_equal(batch["image"], expected["image"])
            assert reader.state_dict() == undisturbed.state_dict()
            assert reader.stats().samples == undisturbed.stats().samples
    assert len(seen) == 6


def test_a_picture_is_displayed_and_saved(photos, tmp_path):
    reader = Reader(photos, CHAIN)
    picture = reader.show(samples=9, titles=False)
    picture.save(tmp_path / "batch.png")
    assert (tmp_path / "batch.png").read_bytes() == picture._repr_png_()
    assert Image.open(tmp_path / "batch.png").size == (56, 56)
    assert "56 x 56" in repr(picture)
    sample = reader.sample(5)
    alone = Image.open(io.BytesIO(reader.show(sample, titles=False).png))
    assert np.array_equal(np.asarray(alone)[2:-2, 2:-2], sample["image"])


def test_a_sampler_is_not_asked(photos):
    reader = Reader(photos, CHAIN, sampler=iter([9, 2]), meta=True)
    assert reader.show().png == Reader(photos, CHAIN).show().png
    assert [batch["_index"].item() for batch in reader] == [9, 2]


def test_a_source_that_can_be_read_once_is_not_used_up():
    reader = Reader({"image": np.full((5, 5), n, np.uint8)} for n in range(3))
    with pytest.raises(ValueError, match=r"only once, so give show\(\) one of its batches"):
        reader.show()
    assert len({reader.show(batch).png for batch in reader}) == 3


def test_it_reports_no_skip_and_writes_no_trace(photos, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "0.jpg").write_bytes(b"\xff\xd8\xff damaged")
    (tmp_path / "in" / "1.jpg").write_bytes((photos / "cat" / "0.jpg").read_bytes())
    skips, trace = [], tmp_path / "trace.json"
    reader = Reader(tmp_path / "in", CHAIN, on_error="skip", on_skip=skips.append, trace=trace)
    reader.show()
    assert (skips, trace.exists()) == ([], False)
    assert (len(list(reader)), len(skips)) == (1, 1)


def test_it_shares_a_cache_file_with_the_reader(photos, tmp_path):
    chain = f'decode_image | resize([8, 8]) | cache(file="{tmp_path}/cache")'
    with Reader(photos, chain) as reader:
        first = reader.show(samples=2)
        images = [batch["image"].tolist() for batch in reader]
    with Reader(photos, chain) as reader:
        assert reader.show(samples=2).png == first.png
        assert [batch["image"].tolist() for batch in reader] == images
        assert len(images) == 12 <= reader.stats().cache_hits


def test_what_cannot_be_shown(photos, numbers):
    with pytest.raises(ValueError, match="needs a field of images"):
        Reader(numbers).show()
    with pytest.raises(ValueError, match="no samples to show"):
        Reader(photos, CHAIN + " | filter(in=label, min=5)").show()
    reader = Reader(photos, CHAIN)
    batch = next(iter(reader))
    with pytest.raises(ValueError, match="at least one sample"):
        reader.show(batch, samples=0)
    for other in (4, {}, {**batch, "image": np.zeros((1, 4, 4))}):
        with pytest.raises(TypeError, match="just as the reader gave it"):
            reader.show(other)
    reader.close()
    with pytest.raises(ValueError, match="closed"):
        reader.show()
