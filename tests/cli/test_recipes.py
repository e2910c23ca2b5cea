"""Each command of docs/recipes.md gives the arrays that the page says, on files of that layout."""

import gzip
import os
import re
import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest

PAGE = (Path(__file__).resolve().parents[2] / "docs" / "recipes.md").read_text()
RECIPES = re.findall(r"(?s)```sh\n(.*?)```\n\nGives (.*?)(?:\n\n|$)", PAGE)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, photos):
    root = tmp_path_factory.mktemp("recipes")
    rng = np.random.default_rng(0)
    for name, shape in (("images-idx3", (40, 28, 28)), ("labels-idx1", (40,))):
        header = struct.pack(f">I{len(shape)}I", 0x800 + len(shape), *shape)
        values = rng.integers(0, 10, shape, np.uint8).tobytes()
        (root / f"train-{name}-ubyte.gz").write_bytes(gzip.compress(header + values))
    (root / "cifar-10-batches-bin").mkdir()
    for i in (1, 2):
        path = root / f"cifar-10-batches-bin/data_batch_{i}.bin"
        rng.integers(0, 10, (20, 3073), np.uint8).tofile(path)
    shutil.copytree(photos, root / "photos")
    (root / "flat").mkdir()
    rows = [f"{path.name},{path.parent.name}\n" for path in photos.glob("*/*")]
    (root / "labels.csv").write_text("filename,breed\n" + "".join(rows))
    pets = "".join(f"{row[:-1]},{n}.5,{n + 3}\n" for n, row in enumerate(rows))
    (root / "pets.csv").write_text("photo,breed,age,weight\n" + pets)
    for path in photos.glob("*/*"):
        shutil.copy(path, root / "flat")
    np.savetxt(root / "housing.data", rng.random((30, 14)) * 50, "%8.3f")
    (root / "clicks.tsv").write_text(("1" + "\t3" * 13 + "\t68fd1e64" * 26 + "\n") * 20)
    (root / "messages.tsv").write_text("ham\tSee you at six\nspam\tYou have won!\n" * 10)
    rng.integers(0, 50257, 10_000, np.uint16).tofile(root / "train.bin")
    (root / "ids.txt").write_text("1 2 3\n4 5 6 7 8\n" * 10)
    return root


def test_every_recipe_states_its_result():
    assert len(RECIPES) == PAGE.count("```sh") >= 8


@pytest.mark.parametrize(("commands", "result"), RECIPES, ids=[c.split()[2] for c, _ in RECIPES])
def test_a_recipe_gives_what_it_says(headrace, folder, commands, result):
    shutil.rmtree(folder / "out", ignore_errors=True)
    env = {**os.environ, "PATH": f"{headrace.path.parent}:{os.environ['PATH']}"}
    subprocess.run(["bash", "-ec", commands], cwd=folder, env=env, check=True, timeout=60)
    promised = re.findall(r"`(\w+)` (\w+) `\[([\d,]+)\]`", result)
    assert promised
    for name, dtype, shape in promised:
        array = np.load(folder / "out" / f"{name}.npy")
        assert (str(array.dtype), ",".join(map(str, array.shape))) == (dtype, shape), name
