"""The image workload, from the command line and from C, on loose and on packed photos."""

import re
import subprocess

import pytest

TRAIN = "decode_jpeg | random_resized_crop(224) | random_flip | normalize(imagenet)"


@pytest.mark.parametrize("packed", [False, True])
def test_the_c_example_and_the_command_agree(headrace, dump, photos, tmp_path, packed):
    source, before = photos, ""
    if packed:
        got = headrace.json("pack", photos, "-o", tmp_path / "p")
        source, before = tmp_path / "p-*.recordio", got["parser_chain"] + " | "
    flags = {"parser_chain": before + TRAIN, "batch_size": 128, "shuffle": True}
    assert headrace.json("bench", source, epochs=2, **flags)["samples"] == 12

    example = headrace.path.parent / "examples" / "read_images"
    text = subprocess.check_output([example, source, before + "decode_jpeg"], text=True)
    means = [float(mean) for mean in re.findall(r"6 images, mean value (\S+)", text)]
    assert means[0] == pytest.approx(dump(source, **flags)["image"].mean(dtype=float), abs=1e-6)
    assert means[1] != means[0]
