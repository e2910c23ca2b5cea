"""mixup and cutmix against torchvision, given the draws that each batch shows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

torch = pytest.importorskip("torch")
v2 = pytest.importorskip("torchvision.transforms.v2")

SIZE = 4


@pytest.fixture
def mix(dump, tmp_path):
    """`mix(chain, batch, times)` gives images and labels, [times, SIZE, ...], of repeats of a batch
    in which row i has class i."""

    def run(chain, batch, times):
        paths = tmp_path / "image.npy", tmp_path / "label.npy"
        np.save(paths[0], np.concatenate([batch] * times))
        np.save(paths[1], np.arange(SIZE * times) % SIZE)
        chain = f"one_hot({SIZE}, in=label) | {chain}"
        arrays = dump(*paths, names="image,label", parser_chain=chain, batch_size=SIZE)
        return [arrays[n].reshape(times, SIZE, *arrays[n].shape[1:]) for n in ("image", "label")]

    return run


def theirs(step, batch, params):
    step.make_params = lambda _: params
    return [tensor.numpy() for tensor in step(torch.from_numpy(batch), torch.arange(SIZE))]


def assert_alike(ours, others):
    """By the Kolmogorov-Smirnov distance. For 4,000 of each, chance passes 0.05 once in 10,000."""
    levels = np.concatenate([ours, others])
    below = [np.searchsorted(np.sort(each), levels, "right") / len(each) for each in (ours, others)]
    assert_allclose(*below, atol=0.05)


def box_of(changed):
    rows, columns = np.flatnonzero(changed.any(axis=1)), np.flatnonzero(changed.any(axis=0))
    return (columns[0], rows[0], columns[-1] + 1, rows[-1] + 1) if rows.size else (0, 0, 0, 0)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_mixup(mix, dtype):
    batch = np.random.default_rng(0).normal(size=(SIZE, 3, 53, 61)).astype(dtype)
    for images, labels in zip(*mix("mixup", batch, 12), strict=True):
        params = {"lam": float(labels[0, 0])}
        wanted = theirs(v2.MixUp(num_classes=SIZE), batch.astype(np.float32), params)
        assert_array_equal(images, wanted[0].astype(dtype), strict=True)
        assert_array_equal(labels, wanted[1], strict=True)


@pytest.mark.parametrize("alpha", [0.01, 0.2, 0.8, 1, 2.5, 1000])
def test_mixup_shares(mix, alpha):
    _, labels = mix(f"mixup({alpha})", np.zeros((SIZE, 1), np.float32), 4000)
    wanted = np.random.default_rng(0).beta(alpha, alpha, 4000).astype(np.float32)
    assert_alike(labels[:, 0, 0], wanted)


@pytest.mark.parametrize(
    ("dtype", "channels", "last"),
    [(np.float32, 3, False), (np.float16, 3, True), (np.uint8, 3, True), (np.uint8, 1, None)],
)
def test_cutmix(mix, dtype, channels, last):
    noise = np.random.default_rng(0).integers(0, 60, (SIZE, channels, 70, 131))
    batch = (noise + 60 * np.arange(SIZE)[:, None, None, None]).astype(dtype)
    stored = batch[:, 0] if last is None else np.moveaxis(batch, 1, 3) if last else batch
    for images, labels in zip(*mix("cutmix", stored, 12), strict=True):
        images = images[:, None] if last is None else np.moveaxis(images, 3, 1) if last else images
        x1, y1, x2, y2 = box = box_of(images[0, 0] != batch[0, 0])
        params = {"box": box, "lam_adjusted": float(1 - (x2 - x1) * (y2 - y1) / (70 * 131))}
        wanted = theirs(v2.CutMix(num_classes=SIZE), batch, params)
        assert_array_equal(images, wanted[0], strict=True)
        assert_array_equal(labels, wanted[1], strict=True)


def test_cutmix_boxes(mix):
    batch = np.arange(SIZE, dtype=np.uint8)[:, None, None] + np.zeros((11, 16), np.uint8)
    ours = np.array([box_of(images[0] != 0) for images in mix("cutmix(0.7)", batch, 4000)[0]])
    torch.manual_seed(0)
    step, blank = v2.CutMix(alpha=0.7), [torch.empty(SIZE, 1, 11, 16)]
    boxes = np.array([step.make_params(blank)["box"] for _ in range(4000)])
    boxes[(boxes[:, :2] == boxes[:, 2:]).any(axis=1)] = 0
    for side in range(4):
        assert_alike(ours[:, side], boxes[:, side])
    assert_alike(*[(each[:, 2:] - each[:, :2]).prod(axis=1) for each in (ours, boxes)])


def test_a_batch_gets_one_of_the_two_or_neither(mix):
    batch = np.arange(SIZE, dtype=np.float32)[:, None, None] + np.zeros((20, 20), np.float32)
    images = mix("mixup(50, cutmix=50, p=0.6)", batch, 2000)[0][:, 1].reshape(2000, -1)
    kinds = [(images == 1).all(axis=1), (images % 1 != 0).all(axis=1), (images == 0).any(axis=1)]
    assert (np.sum(kinds, axis=0) == 1).all()
    assert_allclose(np.mean(kinds, axis=1), [0.4, 0.3, 0.3], atol=0.04)
