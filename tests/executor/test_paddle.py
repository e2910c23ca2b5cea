"""Models that Paddle itself saves. test_models.py covers the same where it is not installed."""

import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from headrace.executor import Executor
from PIL import Image

if not importlib.util.find_spec("paddle"):
    pytest.skip("needs paddle", allow_module_level=True)

IMAGES = 5
GRAY = "decode_image(channels=keep) | resize(28) | center_crop(28) | normalize | select(image)"
COLOR = "decode_image | resize({0}) | center_crop({0}) | normalize(imagenet) | select(image)"
CHAINS = {
    "lenet": GRAY,
    "lenet-static": GRAY,
    "resnet18": COLOR.format(224),
    "resnet18-static": COLOR.format(224),
    "resnet50": COLOR.format(96),
    "vgg11": COLOR.format(64),
    "mobilenet_v1": COLOR.format(96),
    "mobilenet_v2": COLOR.format(96),
    "mobilenet_v3": COLOR.format(96),
    "corners": COLOR.format(12),
}


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("photos"), np.random.default_rng(0)
    for mode in "RGB", "L":
        (folder / mode).mkdir()
    for i in range(IMAGES):
        coarse = Image.fromarray(rng.integers(0, 256, (5 + 4 * i, 9, 3), np.uint8))
        for mode in "RGB", "L":
            coarse.resize((300, 240)).convert(mode).save(folder / mode / f"{i}.jpg")
    return {name: folder / ("L" if chain == GRAY else "RGB") for name, chain in CHAINS.items()}


@pytest.fixture(scope="module")
def export(dump, photos):
    def run(folder, names, **settings):
        for name in names:
            np.save(
                folder / f"{name}.in.npy", dump(photos[name], parser_chain=CHAINS[name])["image"]
            )
        env = {key: value for key, value in os.environ.items() if not key.startswith("FLAGS_")}
        command = [sys.executable, Path(__file__).with_name("paddle_models.py"), folder, *names]
        done = subprocess.run(
            command, env=env | settings, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr
        return folder

    return run


@pytest.fixture(scope="module")
def saved(export, tmp_path_factory):
    return export(tmp_path_factory.mktemp("saved"), CHAINS, FLAGS_enable_pir_api="0")


def paddles(folder, name):
    return list(np.load(folder / f"{name}.out.npz").values())


@pytest.mark.parametrize("batch_size", [1, 3, IMAGES])
@pytest.mark.parametrize("name", [name for name in CHAINS if name != "corners"])
def test_reader_ops_give_paddles_outputs(run, saved, photos, name, batch_size):
    reading = (
        f"--source={photos[name]}",
        f"--parser-chain={CHAINS[name]}",
        f"--batch-size={batch_size}",
    )
    (got,), (expected,) = run(saved / name, {}, *reading).values(), paddles(saved, name)
    assert np.ptp(expected, axis=0).max() > 0.1, "the outputs must depend on the images"
    # Rounding alone puts Paddle's ResNet-50 further than 1e-4 from its result in float64.
    np.testing.assert_allclose(got, expected, rtol=0, atol=1e-3 if name == "resnet50" else 1e-4)


def test_rare_attributes_mean_what_they_do_in_paddle(saved):
    executor = Executor()
    got = executor.run(
        executor.scope.load_model(saved / "corners"), [np.load(saved / "corners.in.npy")]
    )
    for number, (ours, theirs) in enumerate(
        zip(got.values(), paddles(saved, "corners"), strict=True)
    ):
        np.testing.assert_allclose(
            ours, theirs, rtol=0, atol=1e-5, err_msg=str(number), strict=True
        )


def test_the_advice_for_json_programs_works(headrace, run, export, tmp_path):
    names = ["lenet", "lenet-static"]
    export(tmp_path, names)
    refusals = {headrace("run", tmp_path / name, status=1).stderr for name in names}
    ((flag, value),) = {
        re.search(r"with (\w+)=(\w+) in its env", text).groups() for text in refusals
    }
    export(tmp_path, names, **{flag: value})
    for name in names:
        (got,) = run(tmp_path / name, {"x": np.load(tmp_path / f"{name}.in.npy")}).values()
        np.testing.assert_allclose(got, paddles(tmp_path, name)[0], rtol=0, atol=1e-4)
