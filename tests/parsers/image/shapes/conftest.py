import numpy as np
import pytest
from PIL import Image


@pytest.fixture(scope="session")
def unequal(tmp_path_factory, picture):
    """A folder of 61 PNG files of many sizes, and their pixels in the order of their names."""
    folder, rng = tmp_path_factory.mktemp("unequal"), np.random.default_rng(5)
    images = [picture(*map(int, rng.integers(12, 70, 2))) for _ in range(61)]
    for number, image in enumerate(images):
        Image.fromarray(image).save(folder / f"{number:02}.png")
    return folder, images
