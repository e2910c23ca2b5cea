"""headrace.Tensor through the buffer protocol and DLPack."""

import ctypes
from pathlib import Path

import numpy as np
import pytest
from headrace import Reader

TYPES = ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
TYPES += ["float16", "float32", "float64"]


class Legacy:
    """A producer from before DLPack 1.0."""

    def __init__(self, tensor):
        self.tensor = tensor

    def __dlpack__(self, stream=None):
        return self.tensor.__dlpack__(stream=stream)

    def __dlpack_device__(self):
        return self.tensor.__dlpack_device__()


def first(*arguments, field="data", **options):
    return next(iter(Reader(*arguments, **options)))[field]


@pytest.mark.parametrize("dtype", TYPES)
def test_every_way_out_shares_the_memory(tmp_path, dtype):
    wanted = (np.arange(24).reshape(4, 2, 3) % 5).astype(dtype)
    np.save(tmp_path / "a.npy", wanted)
    tensor = first(tmp_path / "a.npy", batch_size=4)
    assert (tensor.shape, tensor.dtype, tensor.device, tensor.lod) == ((4, 2, 3), dtype, "cpu", [])
    ways = [tensor.numpy(), np.asarray(tensor), np.from_dlpack(tensor)]
    ways += [np.from_dlpack(Legacy(tensor)), np.asarray(memoryview(tensor)), tensor.__array__()]
    for array in ways:
        assert array.dtype.type is wanted.dtype.type
        assert np.array_equal(array, wanted)
        assert array.ctypes.data == ways[0].ctypes.data
    assert ways[0].flags.writeable
    assert ways[0].ctypes.data % 256 == 0
    assert (bytes(tensor), tensor.tolist()) == (wanted.tobytes(), wanted.tolist())


def test_ragged_fields_have_offsets(sequences):
    path, rows = sequences
    ids = first(path, "ints", field="ids", batch_size=4)
    assert ids.tolist() == rows[:4]
    assert [level.tolist() for level in ids.lod] == [[0, 1, 3, 6, 10]]
    assert np.from_dlpack(ids.offsets()).tolist() == ids.offsets().tolist() == [0, 1, 3, 6, 10]
    assert repr(ids) == "<headrace.Tensor int64 (10,) in 4 sequences on cpu>"
    for level in (-1, 1):
        with pytest.raises(IndexError):
            ids.offsets(level)
    assert first(path, batch_size=2).tolist() == [b"0", b"1 2"]


def test_an_empty_tensor_goes_every_way():
    ids = first(lambda: [b"", b""], batch_size=2)
    assert ids.numpy().shape == np.from_dlpack(ids).shape == (0,)
    assert np.from_dlpack(ids, copy=True).shape == (0,)


def test_dlpack_requests(numbers):
    tensor = first(numbers, batch_size=3)
    assert '"dltensor"' in repr(tensor.__dlpack__(max_version=(0, 8)))
    assert tensor.__dlpack_device__() == (1, 0)
    copy = np.from_dlpack(tensor, copy=True)
    assert copy.tolist() == [0, 1, 2]
    assert not np.shares_memory(copy, tensor.numpy())

    pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    for copies, flags in ((False, 0), (True, 2)):
        capsule = tensor.__dlpack__(max_version=(1, 1), dl_device=(1, 0), copy=copies)
        words = (ctypes.c_uint64 * 4).from_address(pointer_of(capsule, b"dltensor_versioned"))
        assert (words[0], words[3]) == (1, flags)
    with pytest.raises(BufferError):
        tensor.__dlpack__(dl_device=(2, 0))
    with pytest.raises(ValueError, match="stream"):
        tensor.__dlpack__(stream=1)


def test_numpy_is_refused_bfloat16(numbers):
    tensor = first(numbers, "cast(bfloat16)")
    for convert in (np.asarray, memoryview):
        with pytest.raises(BufferError, match="DLPack"):
            convert(tensor)


def test_tensors_on_a_device_behind_a_stand_in_driver(script, sequences):
    """It shows that the calls are well formed, and nothing about a real GPU."""
    driver = Path(__file__).resolve().parents[2] / "build/tests/queues/device/libcuda.so.1"
    if not driver.exists():
        pytest.skip("needs a build with CUDA")
    script(
        """
        import ctypes, sys, headrace, numpy as np, pytest
        ctypes.CDLL(sys.argv[2])
        reader = headrace.Reader(sys.argv[1], "ints", batch_size=2, meta=True, device="cuda:1")
        batch = next(iter(reader))
        reader.close()
        ids = batch["ids"]
        assert batch["_key"][1].endswith("ids.txt:2")
        assert (ids.device, ids.offsets().__dlpack_device__()) == ("cuda:1", (2, 1))
        assert (ids.tolist(), ids.lod[0].tolist()) == ([[0], [1, 2]], [0, 1, 3])
        assert ids.offsets().cpu().numpy().tolist() == [0, 1, 3]
        assert np.from_dlpack(ids, device="cpu").tolist() == [0, 1, 2]
        for stream in (None, -1, 1):
            ids.__dlpack__(stream=stream, max_version=(1, 0))
        pytest.raises(ValueError, ids.__dlpack__, stream=0)
        pytest.raises(BufferError, ids.__dlpack__, copy=True)
        pytest.raises(BufferError, ids.__dlpack__, dl_device=(1, 0), copy=False)
        pytest.raises(BufferError, np.asarray, ids)
        """,
        sequences[0],
        driver,
    )
