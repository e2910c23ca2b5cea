"""decode_npy gives what NumPy saved, from class folders and from tars."""

import io
import shlex
import tarfile

import numpy as np
import pytest
from PIL import Image

TYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]


def npy(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


@pytest.fixture
def folders(tmp_path):
    """Class folders of these files, which keep their order."""

    def write(files):
        for number, content in enumerate(files):
            path = tmp_path / "data" / "ab"[2 * number >= len(files)] / f"{number:04}.npy"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else npy(content))
        return tmp_path / "data"

    return write


@pytest.mark.parametrize("code", TYPES)
def test_every_type_in_both_byte_orders_and_both_layouts(folders, dump, code):
    rng = np.random.default_rng(TYPES.index(code))
    shape = tuple(rng.integers(1, 5, TYPES.index(code) % 5))
    arrays = [
        np.asarray(rng.integers(0, 100, shape) * rng.integers(0, 2, shape), code) for _ in range(4)
    ]
    files = [
        npy(array.astype(array.dtype.newbyteorder("<>"[n % 2]), "CF"[n // 2]), (1 + n % 3, 0))
        for n, array in enumerate(arrays)
    ]
    seen = dump(folders(files), parser_chain="decode_npy", batch_size=3)
    assert seen["array"].dtype == arrays[0].dtype
    assert np.array_equal(seen["array"], np.stack(arrays))
    assert seen["label"].tolist() == [0, 0, 1, 1]


def test_sequences_are_ragged_and_types_are_converted(folders, dump):
    arrays = [np.arange(3 * n, dtype=TYPES[n + 5]).reshape(n, 3) for n in (2, 0, 5, 1)]
    seen = dump(
        folders(arrays), parser_chain="decode_npy(ragged=true, dtype=float32)", batch_size=3
    )
    assert seen["array"].dtype == np.float32
    assert [row.tolist() for row in seen.rows("array")] == [array.tolist() for array in arrays]


def test_arrays_of_pixels_feed_the_image_steps(folders, dump):
    rng = np.random.default_rng(0)
    arrays = [rng.integers(256, size=(8 + 2 * n, 10, 3), dtype=np.uint8) for n in range(4)]
    seen = dump(folders(arrays), parser_chain="decode_npy | center_crop(6)", batch_size=4)
    assert np.array_equal(
        seen["array"], [each[1 + n : 7 + n, 2:8] for n, each in enumerate(arrays)]
    )


GOOD = np.arange(4, dtype=np.float32)
BAD = {
    "it is no .npy file": b"not an array",
    "cut off inside its header": npy(GOOD)[:40],
    "it holds 15 of its array's 16 bytes": npy(GOOD)[:-1],
    "2 bytes follow the array": npy(GOOD) + b"xx",
    "pickled Python objects": npy(np.array([{}, 1], object)),
    "is structured": npy(np.zeros(4, "i4,f4")),
    "is not bool, an integer or a float": npy(GOOD.astype(complex)),
    "the first one is float32; dtype=float32 converts it": npy(GOOD.astype(float)),
    "has the shape [2,2], not [4]": npy(GOOD.reshape(2, 2)),
    "holds no elements": npy(np.zeros((2**40, 0), np.float32)),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_array_is_a_bad_record(folders, headrace, cause):
    done = headrace(
        "check", folders([GOOD, BAD[cause], GOOD, GOOD]), parser_chain="decode_npy", status=1
    )
    assert "0001.npy: decode_npy: " in done.stdout
    assert cause in done.stdout
    assert "3 good samples, 1 bad record" in done.stdout


def test_the_advice_for_a_late_array_of_another_length_works(tmp_path, headrace):
    write_tar(tmp_path / "a.tar", {f"{n}.npy": npy(GOOD[: 4 - n // 1001]) for n in range(1002)})
    said = headrace("check", tmp_path / "a.tar", parser_chain="decode_npy", status=1).stdout
    assert "ragged=true lets the first size vary, and -1 in shape= any" in said
    headrace("check", tmp_path / "a.tar", parser_chain="decode_npy(ragged=true)", batch_size=9)
    headrace("check", tmp_path / "a.tar", parser_chain="decode_npy(shape=[-1])")


def write_tar(path, members):
    with tarfile.open(path, "w") as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))


@pytest.mark.parametrize("extensions", [("jpg", "npy"), ("depth.npy", "jpg")])
def test_peek_decodes_the_picture_and_the_array_of_a_tar(tmp_path, headrace, dump, extensions):
    picture = io.BytesIO()
    Image.new("RGB", (8, 8)).save(picture, "JPEG")
    content = {name: picture.getvalue() if name == "jpg" else npy(GOOD) for name in extensions}
    write_tar(
        tmp_path / "a.tar", {f"{n}.{name}": content[name] for n in range(3) for name in content}
    )
    chain = headrace.json("peek", tmp_path / "a.tar")["suggested_chain"]
    seen = dump(tmp_path / "a.tar", parser_chain=chain, batch_size=3)
    assert np.array_equal(seen["array"], [GOOD] * 3)
    assert seen["image"].shape == (3, 3, 8, 8)


@pytest.mark.parametrize(
    ("lengths", "chain"), [((4, 4), "decode_npy"), ((4, 2), "decode_npy(ragged=true)")]
)
def test_peek_suggests_it_for_class_folders(folders, headrace, lengths, chain):
    said = headrace("peek", folders([GOOD[:n] for n in lengths])).stdout
    assert "NumPy, 144 bytes" in said
    assert f"--parser-chain {shlex.quote(chain)}\n" in said


def test_files_outside_class_folders_are_still_read_by_rows(folders, dump):
    assert dump(folders([GOOD] * 4) / "a")["data"].tolist() == 2 * GOOD.tolist()


def test_check_decodes_arrays_only_with_a_chain(folders, headrace):
    done = headrace("check", folders([GOOD, GOOD, GOOD, GOOD.astype(np.uint8)]))
    assert "4 good samples" in done.stdout
    assert "--parser-chain 'decode_npy" in done.stderr
