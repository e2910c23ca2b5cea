"""A pretrained ResNet-18 on real photos: our chain beside torchvision's, and the example."""

import csv
import importlib
import subprocess
import sys

import pytest
from PIL import Image, ImageEnhance

torch = pytest.importorskip("torch")
torchvision = pytest.importorskip("torchvision")
pytest.importorskip("huggingface_hub")
pytest.importorskip("safetensors")
fine_tune = importlib.import_module("examples.fine_tune")


@pytest.fixture(scope="module")
def model(real_data):
    real_data("imagenet")  # Without the photos, the download would be wasted.
    try:
        return fine_tune.pretrained_resnet18().eval()
    except OSError as error:  # The hub's errors are of this kind.
        pytest.skip(f"needs a pretrained model: {type(error).__name__}")


def test_our_evaluation_chain_predicts_as_torchvisions(real_data, model):
    folder = real_data("imagenet")
    theirs = torchvision.models.ResNet18_Weights.IMAGENET1K_V1.transforms()
    count = same = right = 0
    with torch.no_grad():
        for batch in fine_tune.Loader(
            folder / "list.txt", fine_tune.EVALUATE, batch_size=20, meta=True
        ):
            photos = [Image.open(folder / key).convert("RGB") for key in batch["_key"]]
            ours = model(batch["image"]).argmax(1)
            same += int((ours == model(torch.stack([*map(theirs, photos)])).argmax(1)).sum())
            right += int((ours == batch["label"]).sum())
            count += len(ours)
    print(f"{same} of {count} predictions agree, and {right} are right")
    assert (count, same >= 199, right > 120) == (200, True, True)


@pytest.mark.usefixtures("model")
def test_the_example_learns_from_a_flat_folder(real_data, tmp_path, package_env):
    """Each class is one photo, in many crops and brightnesses."""
    folder = tmp_path / 'flat "folder"'
    folder.mkdir()
    labels = {}
    for path in sorted(real_data("imagenet/images").glob("*/*"))[:120:40]:
        photo = Image.open(path).convert("RGB")
        for n in range(10):
            name = f"{len(labels)}.jpg"
            labels[name] = path.stem.partition("_")[2]
            cropped = photo.crop((3 * n, 27 - 3 * n, photo.width, photo.height))
            ImageEnhance.Brightness(cropped).enhance(0.7 + n / 15).save(folder / name)
    with (tmp_path / "labels.csv").open("w") as file:
        csv.writer(file).writerows([("id", "kind"), *labels.items()])

    command = [sys.executable, fine_tune.__file__, folder.name, "labels.csv", "out.csv"]
    subprocess.run(
        [*command, "--epochs=2", "--batch-size=6"], cwd=tmp_path, env=package_env, check=True
    )
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert len({row["file"] for row in rows}) == 6
    assert all(row["prediction"] == row["label"] == labels[row["file"]] for row in rows)
