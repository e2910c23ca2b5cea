"""The examples for detection and segmentation, in one process so that torch is imported once."""

import importlib
import re
import sys

import pytest
from PIL import Image

from scripts.detection_picture import write_landscapes

torch = pytest.importorskip("torch")
pytest.importorskip("torchvision")


@pytest.fixture(autouse=True)
def one_thread():
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.mark.parametrize(("name", "share"), [("train_detector", 0.9), ("train_segmenter", 0.7)])
def test_the_loss_falls(name, share, tmp_path, monkeypatch, capsys):
    source, png = write_landscapes(tmp_path, 16), tmp_path / "batch.png"
    options = ["--steps=30", "--size=64", "--batch-size=4", f"--png={png}"]
    monkeypatch.setattr(sys, "argv", [name, str(source), *options])
    importlib.import_module(f"examples.{name}").main()
    first, middle, last = map(float, re.findall(r"loss (\S+)", capsys.readouterr().out))
    assert last < middle < first
    assert last < share * first
    assert Image.open(png).width > 4 * 64


def test_detr_finds_the_same_objects_as_with_its_own_processor(real_data):
    """Two photos of different shapes share a batch, so one is padded."""
    annotations = real_data("coco/annotations/instances_train2017.json")
    for module in ("transformers", "timm", "pycocotools"):
        pytest.importorskip(module)
    example = importlib.import_module("examples.evaluate_detr")
    try:
        model = example.AutoModelForObjectDetection.from_pretrained(example.MODEL).eval()
    except OSError as error:  # The hub's errors are of this kind.
        pytest.skip(f"needs a pretrained model: {type(error).__name__}")
    options = {"indices": [31, 35], "batch_size": 2}
    with torch.no_grad():
        ours = list(example.fed_by_headrace(model, annotations, **options))
        theirs = list(example.fed_by_processor(model, annotations, **options))

    sure = [pair for pair in zip(ours, theirs, strict=True) if pair[1]["score"] > 0.9]
    assert len({own["image_id"] for own, _ in sure}) == 2
    for own, their in sure:
        assert (own["image_id"], own["category_id"]) == (their["image_id"], their["category_id"])
        assert own["bbox"] == pytest.approx(their["bbox"], abs=0.5)
    score = example.mean_average_precision(annotations, ours)
    assert score > 0.3
    assert score == pytest.approx(example.mean_average_precision(annotations, theirs), abs=0.01)
