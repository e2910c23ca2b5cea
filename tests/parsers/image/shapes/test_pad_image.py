"""pad_image against NumPy's padding of the same samples, read one at a time."""

import headrace
import numpy as np
import pytest
from PIL import Image


def read(source, chain, **options):
    with headrace.Reader(source, chain, **options) as reader:
        return [{name: np.asarray(field) for name, field in batch.items()} for batch in reader]


def padded(image, height, width, fill):
    """`image` is [H,W] or [H,W,C]."""
    result = np.empty((height, width, *image.shape[2:]), image.dtype)
    result[...] = fill
    result[: image.shape[0], : image.shape[1]] = image
    return result


def batch_of(images, multiple, fill):
    sides = -(-np.max([image.shape[:2] for image in images], axis=0) // multiple) * multiple
    return np.stack([padded(image, *sides, fill) for image in images])


@pytest.mark.parametrize("multiple", [1, 32])
def test_bytes_are_padded_to_the_largest_of_each_batch(unequal, multiple):
    folder, images = unequal
    chain = f"decode_image | pad_image(multiple={multiple}, fill=[1, 2, 3], pixel_mask=true)"
    batches = read(folder, chain, batch_size=7)
    assert len(batches) == 9
    for number, batch in enumerate(batches):
        own = images[7 * number : 7 * number + 7]
        assert np.array_equal(batch["image"], batch_of(own, multiple, [1, 2, 3]))
        assert batch["image_size"].tolist() == [list(image.shape[:2]) for image in own]
        ones = [np.ones(image.shape[:2], bool) for image in own]
        assert batch["pixel_mask"].dtype == bool
        assert np.array_equal(batch["pixel_mask"], batch_of(ones, multiple, False))


@pytest.mark.parametrize("env", [{}, {"HEADRACE_FUSE": "0"}, {"HEADRACE_CPU": "c"}], ids=str)
@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("layout", ["chw", "hwc"])
def test_floats_are_padded_on_either_side_of_normalize(
    tmp_path, picture, monkeypatch, layout, dtype, env
):
    # Wider than one piece, and large enough to bypass the cache, with rows at every alignment.
    for number, size in enumerate([(9, 2101), (37, 530), (1, 1)]):
        Image.fromarray(picture(*size)).save(tmp_path / f"{number}.png")
    Image.new("RGB", (1, 1), (114, 7, 200)).save(tmp_path / "3.png")
    normalize = f"normalize(imagenet, layout={layout}, dtype={dtype})"
    to_hwc = (0, 2, 3, 1) if layout == "chw" else (0, 1, 2, 3)
    alone = [
        b["image"].transpose(to_hwc)[0]
        for b in read(tmp_path, f"decode_image | {normalize}", batch_size=1)
    ]
    for name, value in env.items():
        monkeypatch.setenv(name, value)

    (after,) = read(
        tmp_path, f"decode_image | {normalize} | pad_image(fill=[0, -1, 0.1])", batch_size=4
    )
    assert after["image"].dtype == dtype
    assert np.array_equal(after["image"].transpose(to_hwc), batch_of(alone, 1, [0, -1, 0.1]))
    assert after["image_size"].tolist() == [[9, 2101], [37, 530], [1, 1], [1, 1]]
    (before,) = read(
        tmp_path, f"decode_image | pad_image(8, fill=[114, 7, 200]) | {normalize}", batch_size=4
    )
    assert np.array_equal(before["image"].transpose(to_hwc), batch_of(alone, 8, alone[3][0, 0]))


def test_grey_images_and_fixed_sizes_are_padded_too(tmp_path):
    images = np.arange(5 * 6 * 7, dtype=np.uint8).reshape(5, 6, 7)
    np.save(tmp_path / "grey.npy", images)
    (batch,) = read(tmp_path / "grey.npy", "pad_image(4, fill=255) | normalize", batch_size=5)
    assert batch["data"].shape == (5, 1, 8, 8)
    assert np.allclose(batch["data"][:, 0], batch_of(images, 4, 255) / 255)
    (batch,) = read(
        tmp_path / "grey.npy", "cast(int16) | pad_image(4, fill=-9, in=data)", batch_size=5
    )
    assert np.array_equal(batch["data"], batch_of(images.astype(np.int16), 4, -9))


@pytest.mark.parametrize("then", ["", "| normalize(max_value=1)"])
def test_bands_of_any_type_are_padded_in_their_layout(tmp_path, then):
    images = np.arange(2 * 6 * 7 * 5, dtype=np.uint16).reshape(2, 6, 7, 5)
    np.save(tmp_path / "bands.npy", images)
    chain = f"center_crop(6, 7) {then} | pad_image(4, fill=[1, 2, 3, 4, 500])"
    (batch,) = read(tmp_path / "bands.npy", chain, batch_size=2)
    result = batch["data"].transpose(0, 2, 3, 1) if then else batch["data"]
    assert np.array_equal(result, batch_of(images, 4, [1, 2, 3, 4, 500]))


@pytest.mark.parametrize(("option", "fill"), [("", 255), ("mask_fill=0", 0)])
def test_a_mask_has_its_own_fill(tmp_path, picture, option, fill):
    masks = [picture(*size)[..., 0] for size in [(9, 30), (20, 11)]]
    for number, mask in enumerate(masks):
        Image.fromarray(mask).save(tmp_path / f"{number}.png")
    decode = "duplicate(a, b) | decode_mask(in=a) | decode_image(in=b)"
    (batch,) = read(tmp_path, f"{decode} | pad_image({option}) | normalize", batch_size=2)
    assert np.array_equal(batch["mask"], batch_of(masks, 1, fill))
    assert np.allclose(batch["image"][:, 1], batch_of(masks, 1, 0) / 255)


def test_rows_of_padding_look_ups_and_virtual_ranks_are_padded_as_a_whole(unequal):
    folder, images = unequal
    chain = "decode_image | normalize | pad_image(8)"
    last = read(folder, chain, batch_size=4, last_batch="pad")[-1]
    assert last["_valid"].tolist() == [True, False, False, False]
    assert np.allclose(last["image"].transpose(0, 2, 3, 1), batch_of([images[60]] * 4, 8, 0) / 255)
    with headrace.Reader(folder, chain, batch_size=4) as reader:
        assert np.array_equal(reader.sample(60)["image"], last["image"][0])
    joined = read(folder, chain, batch_size=4, virtual_ranks=2, meta=True)[0]
    own = [images[index] for index in joined["_index"]]
    assert np.allclose(joined["image"].transpose(0, 2, 3, 1), batch_of(own, 8, 0) / 255)


def test_the_sources_of_a_mixture_must_be_padded_alike(unequal):
    folder, images = unequal
    chain = "decode_image | normalize({}) | pad_image"
    options = {"weights": [1, 1], "batch_size": 4, "meta": True}
    batch = read([folder, folder], None, source_chains=[chain.format(0)] * 2, **options)[0]
    own = [images[index] for index in batch["_index"]]
    assert np.allclose(batch["image"].transpose(0, 2, 3, 1), batch_of(own, 1, 0) / 255)
    with pytest.raises(ValueError, match="not padded alike"):
        read([folder, folder], None, source_chains=[chain.format(0), chain.format(0.5)], **options)


@pytest.mark.parametrize(
    ("chain", "message"),
    [
        ("pad_image", "no field looks like an image"),
        ("pad_image(in=data)", "needs an image"),
        ("decode_image | pad_image(fill=256)", "fill=256 does not fit image uint8"),
        ("decode_image | pad_image(fill=[1, 2])", "fill has 2 values"),
        ("decode_image | pad_image | random_flip(in=image)", "put this step before that"),
        ("decode_image | pad_image | cache", "put this step before that"),
        ("decode_image | pad_image | cast(float16)", "name one with in="),
        ("decode_image | pad_image | pad_image(in=image)", "put this step before that"),
        ("decode_image | normalize | pad_image | normalize(in=image)", "padded only once|needs"),
    ],
)
def test_misuse_is_named(unequal, chain, message):
    with pytest.raises(ValueError, match=message):
        read(unequal[0], chain, batch_size=2)


@pytest.mark.parametrize("then", ["| pad_image", "| resize(20, 20) | pad_image(32)"])
def test_pack_refuses_a_padded_image(unequal, then):
    chain = f"duplicate(ids, file, in=data) | decode_image(in=file) {then}"
    with pytest.raises(ValueError, match="pack cannot carry 'image'"):
        read(unequal[0], chain, pack="cut", pack_length=64)


@pytest.mark.parametrize("fuse", "01")
def test_a_message_gives_a_padded_field_the_type_that_its_batch_has(unequal, monkeypatch, fuse):
    monkeypatch.setenv("HEADRACE_FUSE", fuse)
    with pytest.raises(ValueError, match=r"the fields are: .*image float32\[3,\?,\?\]"):
        read(unequal[0], "decode_image | normalize | pad_image | select(nothing)")
