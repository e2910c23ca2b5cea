import headrace
import numpy as np
import pytest
from PIL import Image


def test_patches_and_grid_are_those_of_qwens_processor(tmp_path, picture):
    qwen = pytest.importorskip("transformers.models.qwen2_vl.image_processing_pil_qwen2_vl")
    sizes = [(30, 45), (300, 211), (84, 140), (98, 70), (17, 400), (70, 98)]
    images = [Image.fromarray(picture(*size)) for size in sizes]
    for number, image in enumerate(images):
        image.save(tmp_path / f"{number}.png")
    processor = qwen.Qwen2VLImageProcessorPil(min_pixels=56 * 56, max_pixels=28 * 28 * 40)
    # The last becomes 56 x 112. Only its height shrinks, so Pillow 13 would start with that, and
    # round in between. Here the width goes first, as in earlier versions of Pillow.
    widened = images[-1].resize((112, 70), Image.BICUBIC)
    expected = processor(images=[*images[:-1], widened], return_tensors="np")
    as_stored = processor(images=images, return_tensors="np")
    chain = (
        "decode_image | resize(min_area=3136, max_area=31360, multiple=28, interpolation=bicubic)"
        f" | normalize({list(processor.image_mean)}, {list(processor.image_std)}) | patchify(14)"
    )
    (batch,) = headrace.Reader(tmp_path, chain, batch_size=len(images))
    patches, level = batch["patches"].numpy(), 1 / 255 / min(processor.image_std)
    assert np.array_equal(batch["grid"], as_stored["image_grid_thw"])
    assert np.array_equal(np.diff(batch["patches"].lod[0]), batch["grid"].numpy().prod(axis=1))
    np.testing.assert_allclose(patches, expected["pixel_values"], rtol=0, atol=1e-6)
    np.testing.assert_allclose(patches, as_stored["pixel_values"], rtol=0, atol=level + 1e-6)


@pytest.mark.parametrize("before", ["", "normalize(layout=hwc) |", "normalize(dtype=float16) |"])
def test_plain_patches_go_row_by_row_from_either_layout(transform, picture, before):
    image = picture(12, 20)
    arrays = transform(f"{before} patchify(4, merge=1, frames=1)", image, field=None)
    expected = image.reshape(3, 4, 5, 4, 3).transpose(0, 2, 4, 1, 3).reshape(15, 48)
    assert np.array_equal(np.round(arrays["patches"] * (255.0 if before else 1)), expected)
    assert arrays["grid"].tolist() == [[1, 3, 5]]


def test_sides_that_the_patches_do_not_divide_are_named(unequal):
    with pytest.raises(ValueError, match="resize it with multiple=28"):
        headrace.Reader(unequal[0], "decode_image | resize(42, 56) | patchify(14)")
    with pytest.raises(headrace.DataError, match=r"00\.png.*resize it with multiple=28"):
        list(headrace.Reader(unequal[0], "decode_image | patchify(14)"))
