"""What `follow` takes, how it goes with other steps, and what it refuses."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from headrace import DataError, Field, Reader, Step
from numpy.testing import assert_allclose, assert_array_equal

from tests.support.samples import read, read_clean
from tests.support.scenes import column, encoded, samples

CLASSES = (np.arange(40 * 60).reshape(40, 60) % 7).astype(np.uint8)
BOXES = [[2, 4, 12, 20], [30, 10, 58, 38]]
MIRRORED = [[48, 4, 58, 20], [2, 10, 30, 38]]
FOLLOW = "decode_image(in=data) | follow(boxes=boxes, labels=labels)"


def table(**columns):
    """One image of 60 x 40 pixels."""
    row = {"data": encoded(CLASSES), "boxes": BOXES, "labels": [7, 8], **columns}
    return pa.table({k: v if isinstance(v, pa.Array) else [v] for k, v in row.items()})


def one(chain, **columns):
    (sample,) = samples(table(**columns), chain)
    return sample


@pytest.mark.parametrize(
    ("given", "options", "wanted"),
    [
        (BOXES, "", MIRRORED),
        (column([np.float16(BOXES)]), "", MIRRORED),
        ([2, 4, 12, 20, 30, 10, 58, 38], "", MIRRORED),
        (pa.array([BOXES[0]], pa.list_(pa.int32(), 4)), "", MIRRORED[:1]),
        (pa.array([[]], pa.list_(pa.list_(pa.float32()))), "", []),
        ([[2, 4, 10, 16]], "box_format=xywh", [[48, 4, 10, 16]]),
        ([[7, 12, 10, 16]], "box_format=cxcywh", [[53, 12, 10, 16]]),
        ([[0.25, 0, 0.5, 0.25]], "box_format=yxyx, fractions=true", [[10, 45, 20, 60]]),
        ([[-5, -5, 70, 20], [3, 3, 3.5, 9], [61, 0, 70, 9]], "", [[0, 0, 60, 20]]),
    ],
)
def test_boxes_in_any_form(given, options, wanted):
    follow = f"follow({options}, boxes=boxes)" if options else "follow(boxes=boxes)"
    boxes = one(f"decode_image | {follow} | random_flip(1)", boxes=given)["boxes"]
    assert_array_equal(boxes, np.float32(wanted).reshape(-1, 4), strict=True)


def test_boxes_that_follow_already_are_converted():
    boxes = one(f"{FOLLOW} | random_flip(1) | follow(box_format=cxcywh) | resize(20)")["boxes"]
    assert_array_equal(boxes, [[26.5, 6, 5, 8], [8, 12, 14, 14]])


def test_all_fields_of_an_object_are_dropped_with_its_box():
    source = table(name=["cat", "zebra"], parts=[[1], [2, 3]], size=column([np.eye(2)]))
    chain = (
        "decode_image | follow(boxes=boxes, labels=[labels, name, parts, size]) | center_crop(20)"
    )
    (batch,) = Reader(source, chain)
    kept = {name: batch[name].tolist()[0] for name in ("labels", "name", "parts", "size")}
    assert kept == {"labels": [8], "name": [b"zebra"], "parts": [[2, 3]], "size": [[0, 1]]}


def test_what_a_crop_removed_stays_away_from_later_padding():
    follow = "follow(boxes=boxes, labels=labels, mask=mask, keypoints=p, keypoint_shape=[2, 3])"
    chain = (
        f"decode_mask(in=mask) | decode_image | {follow} | center_crop(20) | center_crop(40, 60)"
    )
    sample = one(chain, mask=encoded(CLASSES), p=[[5, 5, 2, 6, 6, 2], [35, 15, 1, 50, 30, 2]])
    assert sample["boxes"].tolist() == [[30, 10, 40, 30]]
    assert sample["p"].tolist() == [[[35, 15, 1], [0, 0, 0]]]
    wanted = np.pad(CLASSES[10:30, 20:40], [(10, 10), (20, 20)], constant_values=255)
    assert_array_equal(sample["mask"], wanted)


@pytest.mark.parametrize(
    ("steps", "swaps"),
    [
        ("random_flip(1)", True),
        ("random_flip(1, axis=vertical)", True),
        ("random_flip(1) | random_flip(1, axis=vertical)", False),
        ("random_rot90", False),
    ],
)
def test_left_and_right_keypoints_change_places_in_a_mirror(steps, swaps):
    # The visibility tells the points apart.
    points = np.float32([[[9, 9, number + 1] for number in range(17)]] * 2)
    source = table(p=column([points]))
    chain = f"decode_image | follow(boxes=boxes, keypoints=p, flip_pairs=coco) | {steps}"
    order = (
        [1, 3, 2, 5, 4, 7, 6, 9, 8, 11, 10, 13, 12, 15, 14, 17, 16] if swaps else points[0, :, 2]
    )
    for seed in range(4):
        assert_array_equal(samples(source, chain, seed=seed)[0]["p"][..., 2], [order] * 2)


def test_keypoints_of_the_image_stack_and_get_a_visibility():
    points = pa.array([[[10, 5], [np.nan, np.nan]]], pa.list_(pa.list_(pa.float64(), 2), 2))
    chain = "decode_image | follow(keypoints=p, flip_pairs=[]) | random_flip(1) | select(p)"
    assert read_clean(table(p=points), chain)["p"] == [[[50, 5, 1], [0, 0, 0]]]


@pytest.mark.parametrize(("dtype", "bands"), [("int16", ()), ("float32", (2,)), ("uint8", (3,))])
def test_masks_of_any_type_and_number_of_bands(dtype, bands):
    mask = np.random.default_rng(1).integers(0, 200, (40, 60, *bands)).astype(dtype)
    fill = 9 if dtype == "uint8" else -100
    steps = f"follow(mask=m, mask_fill={fill}) | random_flip(1) | center_crop(44, 60) | resize(88)"
    source = iter([{"data": encoded(CLASSES), "m": mask}])
    (sample,) = samples(lambda: source, f"decode_image | {steps}")
    padded = np.pad(mask[:, ::-1], [(2, 2)] + [(0, 0)] * (mask.ndim - 1), constant_values=fill)
    assert_array_equal(sample["m"], padded.repeat(2, 0).repeat(2, 1), strict=True)


@pytest.mark.parametrize("fuse", ["0", "1"])
def test_a_new_fill_leaves_earlier_padding_alone(fuse, monkeypatch):
    monkeypatch.setenv("HEADRACE_FUSE", fuse)
    steps = "follow(mask=mask) | center_crop(42, 60) | follow(mask_fill=9) | center_crop(44, 60)"
    sample = one(f"decode_image(in=data) | decode_mask | {steps}", mask=encoded(CLASSES))
    assert sample["mask"][:3, 0].tolist() == [9, 255, 0]


@pytest.mark.parametrize("fuse", ["0", "1"])
def test_a_mask_that_follows_is_padded_with_its_image_and_gets_no_note(fuse, monkeypatch):
    monkeypatch.setenv("HEADRACE_FUSE", fuse)
    steps = "follow(mask=mask) | random_flip(1) | normalize | keep_transform | pad_image(32)"
    sample = read_clean(
        table(mask=encoded(CLASSES)), f"decode_mask(in=mask) | decode_image | {steps}"
    )
    assert sample["mask"] == [
        np.pad(CLASSES[:, ::-1], [(0, 24), (0, 4)], constant_values=255).tobytes()
    ]
    assert_allclose(sample["image"][0][1], np.pad(CLASSES[:, ::-1], [(0, 24), (0, 4)]) / 255, 1e-6)


def test_following_keeps_the_steps_fused():
    steps = "keep_transform | resize(20) | hsv_jitter | random_flip | normalize"
    with Reader(table(), f"{FOLLOW} | {steps} | keep_transform(out=[t, s])") as reader:
        next(iter(reader))
        stages = [name for name, _ in reader.stats().stages if "decode_image" in name]
    assert [stage.count("+") for stage in stages] == [7]


@pytest.mark.parametrize("fuse", ["0", "1"])
@pytest.mark.parametrize("place", range(1, 7))
def test_keep_transform_maps_to_the_output_from_any_place(place, fuse, monkeypatch):
    monkeypatch.setenv("HEADRACE_FUSE", fuse)
    steps = ["decode_image(exif=true)", "resize(20)", "random_erasing(0)", "random_flip(1)"]
    steps += ["center_crop(24)", "normalize"]
    without = one(" | ".join(steps), data=encoded(CLASSES, "jpeg", 6))
    steps.insert(place, "keep_transform")
    sample = one(" | ".join(steps), data=encoded(CLASSES, "jpeg", 6))
    assert_array_equal(sample["image"], without["image"], strict=True)
    assert_array_equal(sample["transform"], np.float32([[0, 0.5, 2], [0.5, 0, -3]]), strict=True)
    assert sample["original_size"].tolist() == [40, 60]


@pytest.mark.parametrize("place", range(1, 5))
def test_a_cache_may_stand_anywhere_before_the_draws(place, tmp_path):
    pq.write_table(table(mask=encoded(CLASSES)), tmp_path / "t.parquet")
    steps = ["decode_mask(in=mask)", "decode_image | keep_transform"]
    steps += [
        "follow(boxes=boxes, labels=labels, mask=mask)",
        "resize(30)",
        "random_resized_crop(16)",
    ]
    wanted = samples(tmp_path / "t.parquet", " | ".join(steps), epochs=3)
    steps.insert(place, "cache(same_draws=true)")
    cached = samples(tmp_path / "t.parquet", " | ".join(steps), epochs=3)
    assert len(cached) == 3
    for ours, plain in zip(cached, wanted, strict=True):
        for name, value in plain.items():
            assert_array_equal(ours[name], value)


def test_other_steps_see_and_keep_the_targets():
    steps = "center_crop(40, 30) | cast(int8, in=labels) | filter(in=boxes, min_length=1)"
    sample = one(f"{FOLLOW} | {steps} | rename(boxes=b) | random_erasing(0) | center_crop(10)")
    assert (sample["b"].tolist(), sample["labels"].tolist()) == ([[5, 0, 10, 10]], [8])
    assert not samples(table(), f"{FOLLOW} | center_crop(9) | filter(in=boxes, min_length=2)")
    sample = one(
        f"{FOLLOW} | select(image, boxes) | random_flip(1) | scale(2, in=boxes) | normalize"
    )
    assert_array_equal(sample["boxes"], 2 * np.array(MIRRORED))


def test_views_share_their_targets_or_have_their_own():
    views = f"{FOLLOW} | duplicate(a, b)"
    assert one(f"{views} | color_jitter(0.4, in=b)")["boxes"].tolist() == BOXES
    sample = one(f"{views} | unfollow(b) | random_flip(1, in=a) | resize(9, in=b)")
    assert sample["boxes"].tolist() == MIRRORED
    own = "duplicate(boxes, boxes_b, in=boxes) | follow(in=b, boxes=boxes_b) | resize(20)"
    sample = one(f"{views} | {own} | random_flip(1, in=a)")
    assert sample["boxes"].tolist() == MIRRORED
    assert_array_equal(sample["boxes_b"] * 2, BOXES)


def test_a_function_may_take_the_image_between_unfollow_and_follow():
    def brighten(image):
        return {"image": image + 1}

    with pytest.raises(ValueError, match=r"cannot take 'boxes' along.*unfollow"):
        Reader(table(), [FOLLOW, brighten])
    chain = [f"{FOLLOW} | resize(20) | unfollow", brighten, "follow(boxes=boxes) | random_flip(1)"]
    assert_array_equal(one(chain)["boxes"] * 2, MIRRORED)


@pytest.mark.parametrize("before", ["", "| hsv_jitter"])
def test_a_function_that_takes_image_and_boxes_is_refused_unless_it_uses_up_the_boxes(before):
    image, boxes = Field("uint8", (40, 60, 3)), Field("float64", (None, 4), ragged=True)
    inputs = ["image", "boxes"]
    both = Step(lambda i, b: (i, b), inputs=inputs, outputs={"image": image, "boxes": boxes})
    with pytest.raises(ValueError, match="cannot take 'boxes' along"):
        Reader(table(), [FOLLOW + before, both, "resize(20)"])
    only_image = Step(lambda i, _: i, inputs=inputs, outputs={"image": image})
    sample = one([FOLLOW + before, only_image, "resize(20) | pad_image(32)"])
    assert sample["image"].shape == (32, 32, 3)


@pytest.mark.parametrize("pause", ["unfollow", "unfollow(image)"])
def test_fields_follow_again_as_they_did_and_one_that_is_forgotten_is_noted(pause):
    source = table(
        boxes=[[2, 4, 10, 16]], labels=[7], p=column([np.eye(2)[None]]), mask=encoded(CLASSES)
    )
    named = "boxes=boxes, keypoints=p, mask=mask"
    ways = "labels=labels, box_format=xywh, flip_pairs=[[0, 1]], mask_fill=9"
    start = f"decode_mask(in=mask) | decode_image | follow({named}, {ways})"
    end = "random_flip(1) | center_crop(42, 60)"
    again = read_clean(source, f"{start} | {pause} | follow({named}, labels=labels) | {end}")
    assert again["boxes"] == [[[48, 5, 10, 16]]]
    assert again == read_clean(source, f"{start} | {end}")
    assert "'labels' stays as it is" in read(source, f"{start} | {pause} | follow({named})").note()


def test_a_mask_joins_a_moved_image_only_if_it_was_moved_too():
    chain = "decode_mask(in=mask) | %s decode_image | random_flip(1) | follow(mask=mask)"
    with pytest.raises(ValueError, match="right after the decoder"):
        one(chain % "", mask=encoded(CLASSES))
    sample = one(chain % "random_flip(1) |", mask=encoded(CLASSES))
    assert_array_equal(sample["mask"], sample["image"][..., 0])


def test_targets_follow_through_a_mixture(tmp_path):
    paths = [tmp_path / "a.parquet", tmp_path / "b.parquet"]
    for path in paths:
        pq.write_table(table(), path)
    chains = [f"{FOLLOW} | resize(20)", f"{FOLLOW} | keep_transform | select(image, boxes, labels)"]
    mixed = samples(paths, "resize(40) | random_flip(1)", source_chains=chains, weights=[1, 1])
    assert [sample["boxes"].tolist() for sample in mixed] == [MIRRORED] * 2
    with pytest.raises(ValueError, match="source_chains has changed"):
        Reader(paths, "keep_transform", source_chains=chains, weights=[1, 1])
    for path in paths:
        pq.write_table(table(boxes=column([np.float32(BOXES)])), path)
    for other in (f"{FOLLOW} | follow(box_format=xywh)", "decode_image | resize(20)"):
        with pytest.raises(ValueError, match="differ in the way of following of 'boxes'"):
            Reader(paths, "resize(40)", source_chains=[chains[0], other], weights=[1, 1])


@pytest.mark.parametrize(
    ("chain", "message"),
    [
        ("decode_image | follow", "nothing follows 'image'"),
        ("decode_image | resize(9) | follow(boxes=boxes)", "right after the decoder"),
        ("decode_image | resize(9) | random_erasing | follow(boxes=boxes)", "right after the"),
        (f"{FOLLOW} | follow(drawn_on=upright)", "drawn_on says how to read fields that do not"),
        (f"{FOLLOW} | follow(boxes=boxes, fractions=true)", "fractions says how to read"),
        ("decode_image | follow(boxes=boxes, labels=boxes)", "names 'boxes' twice"),
        ("decode_image | follow(mask=labels)", r"needs \[H,W\]"),
        ("decode_image | follow(keypoints=boxes)", "unless keypoint_shape is given"),
        ("decode_image | follow(boxes=boxes, flip_pairs=[1, 2])", "flip_pairs is coco, or"),
        ("decode_image | follow(boxes=boxes, flip_pairs=[[1, 2], [2, 3]])", "keypoint 2 twice"),
        (
            "decode_image | duplicate(a, m) | follow(mask=m, mask_fill=-1)",
            "cannot hold a mask_fill",
        ),
        ("decode_image | cache | keep_transform", "which cache does not keep"),
        (f"{FOLLOW} | reshape(-1)", "may move the pixels of 'image'"),
        (f"{FOLLOW} | normalize | one_hot(2, in=label) | mixup", "cannot take 'boxes' along"),
        (f"{FOLLOW} | one_hot(2, in=label) | cutmix", "cannot take 'boxes' along"),
        (f"{FOLLOW} | scale(2, in=boxes) | resize(9)", "since scale has changed it"),
        (f"{FOLLOW} | pad_sequence(4, in=labels) | resize(9)", "since pad_sequence has changed"),
        (f"{FOLLOW} | duplicate(a, b) | resize(9, in=a)", r"put unfollow\(b\) before"),
        (f"{FOLLOW} | duplicate(x, y, in=boxes) | resize(9)", r"put unfollow\(y\) before"),
    ],
)
def test_chains_that_would_part_image_and_targets_are_refused_at_open(chain, message, tmp_path):
    pq.write_table(table(label=1), tmp_path / "t.parquet")
    with pytest.raises(ValueError, match=message):
        Reader(tmp_path / "t.parquet", chain)


@pytest.mark.parametrize(
    ("options", "columns", "message"),
    [
        ("labels=labels", {"labels": [1]}, "'labels' has 1 objects, but 'boxes' has 2"),
        ("", {"boxes": [[1, 2, 3], [4, 5, 6, 7, 8]]}, "four numbers for each box"),
        ("", {"boxes": [[1, 2, np.inf, 4]]}, "box 0 .* no place in an image"),
        ("", {"boxes": [[1, 1, 2, 2], [9, 9, 3, 4]]}, "box 1 .* ends before it starts; box_format"),
        ("fractions=true", {}, "no fractions"),
        ("keypoints=p, keypoint_shape=[2, 2]", {"p": [1] * 7}, "'p' has 7 numbers"),
        ("keypoints=p, keypoint_shape=[2, 2], flip_pairs=coco", {"p": [1] * 8}, "has only 2"),
        (
            "masks=m",
            {"m": column([np.zeros((2, 4, 6), bool)])},
            "6 x 4 pixels, but its image is 60",
        ),
    ],
)
def test_targets_that_do_not_fit_make_a_bad_record_whatever_the_crop(options, columns, message):
    follow = f"follow({options}, boxes=boxes)" if options else "follow(boxes=boxes)"
    with pytest.raises(DataError, match=message):
        one(f"decode_image | {follow} | random_crop(1)", **columns)


def test_guesses_are_noted():
    assert "fractions=true" in read(table(boxes=[[0.1, 0.1, 0.5, 0.5]] * 2), FOLLOW).note()
    chain = "decode_image | follow(keypoints=boxes, keypoint_shape=[2, 2]) | random_flip(1)"
    assert "flip_pairs" in read(table(), chain).note()
    turned = table(data=encoded(CLASSES, "jpeg", 3))
    assert "drawn_on=stored" in read(turned, FOLLOW).note()
    settled = read_clean(
        turned, "decode_image | follow(boxes=boxes, labels=labels, drawn_on=upright)"
    )
    assert_allclose(settled["boxes"], [[[48, 20, 58, 36], [2, 2, 30, 30]]])


@pytest.mark.parametrize("fuse", ["0", "1"])
@pytest.mark.parametrize("between", ["", "hsv_jitter |", "duplicate(image, other) |"])
def test_an_orientation_is_noted_wherever_follow_stands(between, fuse, monkeypatch):
    monkeypatch.setenv("HEADRACE_FUSE", fuse)
    chain = f"decode_image | {between} follow(in=image, boxes=boxes, labels=labels)"
    assert "drawn_on=stored" in read(table(data=encoded(CLASSES, "jpeg", 3)), chain).note()


@pytest.mark.parametrize(
    "steps",
    [
        "unfollow(b) | resize(9, in=a) | {copy}",
        "unfollow(b) | resize(9, in=b) | {copy}",
        "unfollow(b) | resize(9, in=a) | random_flip(in=b) | {copy}",
        "{copy} | unfollow(b, copy) | resize(9, in=b) | cast(float32, in=b)",
    ],
)
def test_boxes_do_not_join_a_view_that_has_moved_apart(steps):
    steps = steps.format(copy="duplicate(boxes, copy, in=boxes)")
    with pytest.raises(ValueError, match="moved 'b' and 'copy' apart"):
        Reader(table(), f"{FOLLOW} | duplicate(a, b) | {steps} | follow(in=b, boxes=copy)")


def test_boxes_join_a_view_that_stayed_with_them():
    views = f"{FOLLOW} | resize(20) | duplicate(a, b) | duplicate(boxes, copy, in=boxes)"
    steps = "unfollow(b, copy) | resize(9, in=a) | hsv_jitter(in=b) | follow(in=b, boxes=copy)"
    assert_array_equal(one(f"{views} | {steps} | random_flip(1, in=b)")["copy"] * 2, MIRRORED)


def test_boxes_that_were_moved_by_hand_follow_again():
    steps = "unfollow | resize(20) | scale(0.5, in=boxes) | follow(boxes=boxes) | random_flip(1)"
    assert_array_equal(one(f"{FOLLOW} | {steps}")["boxes"] * 2, MIRRORED)


def test_a_function_that_changes_the_type_hides_no_move():
    floats = {"image": Field("float32", (40, 60, 3))}
    to_floats = Step(np.float32, inputs=["image"], outputs=floats)
    with pytest.raises(ValueError, match="right after the decoder"):
        Reader(table(), ["decode_image | random_flip", to_floats, "follow(boxes=boxes)"])
    assert one(["decode_image", to_floats, "follow(boxes=boxes)"])["boxes"].tolist() == BOXES
