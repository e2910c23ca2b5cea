import numpy as np
import pytest
from PIL import Image


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Class folders of 7 cats and 5 dogs."""
    folder, rng = tmp_path_factory.mktemp("photos"), np.random.default_rng(0)
    for name, count in (("cat", 7), ("dog", 5)):
        (folder / name).mkdir()
        for number in range(count):
            small = Image.fromarray(rng.integers(256, size=(6, 8, 3), dtype=np.uint8))
            small.resize((64 + number, 48)).save(folder / name / f"{number}.jpg")
    return folder


@pytest.fixture(scope="session")
def numbers(tmp_path_factory):
    """An .npy file whose sample i is the int64 i, up to 99."""
    path = tmp_path_factory.mktemp("numbers") / "numbers.npy"
    np.save(path, np.arange(100))
    return path


@pytest.fixture(scope="session")
def sequences(tmp_path_factory):
    """A text file of ids, and its rows."""
    rows = [list(range(row, row + row % 4 + 1)) for row in range(10)]
    path = tmp_path_factory.mktemp("sequences") / "ids.txt"
    path.write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))
    return path, rows
