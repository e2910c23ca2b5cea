"""with_pytorch.py DEVICE: PyTorch takes batches through DLPack, in the CUDA context that it shares
with the library, and computes the same from them as from the input file."""

import ctypes
import sys
import tempfile
from ctypes import c_char_p, c_int, c_void_p

import torch

ELEMENTS = -1
BATCH, BATCHES, SIDE = 8, 64, 32
SPIN_CYCLES = 5_000_000


class Error(ctypes.Structure):
    _fields_ = [("status", c_int), ("message", ctypes.c_char * 1020)]


library = ctypes.CDLL("libheadrace.so.0")
error = Error()


def call(name, result, *arguments):
    function = getattr(library, name)
    function.restype = result
    value = function(*arguments)
    assert not error.status, error.message
    return c_void_p(value) if result is c_void_p else value


def open_reader(**settings):
    options = call("hr_options_create", c_void_p)
    for name, value in settings.items():
        call(
            "hr_options_set",
            c_int,
            options,
            name.encode(),
            str(value).encode(),
            ctypes.byref(error),
        )
    struct = call("hr_options_struct", c_void_p, options)
    ctypes.cast(struct, ctypes.POINTER(c_void_p))[1] = ctypes.addressof(error)
    reader = call("hr_reader_open", c_void_p, struct)
    call("hr_options_free", None, options)
    return reader


class Export:
    """Offers one part of a field by the DLPack protocol, in the newest form that PyTorch takes."""

    def __init__(self, batch, field, part, device):
        self.batch, self.part, self.device = batch, part, device
        self.tensor = call("hr_batch_get", c_void_p, batch, field.encode())

    def __dlpack_device__(self):
        return (2, self.device.index) if self.device.type == "cuda" else (1, 0)

    def __dlpack__(self, *, stream=None, max_version=None, **_):
        call("hr_batch_use_stream", c_int, self.batch, c_void_p(stream), ctypes.byref(error))
        versioned = max_version is not None and max_version[0] >= 1
        export = "hr_tensor_to_dlpack_versioned" if versioned else "hr_tensor_to_dlpack"
        managed = call(export, c_void_p, self.tensor, self.part, self.batch, ctypes.byref(error))
        capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_char_p, c_void_p)
        name = b"dltensor_versioned" if versioned else b"dltensor"
        return capsule(("PyCapsule_New", ctypes.pythonapi))(managed, name, None)


def read_hastily(device, parts, **settings):
    """Copies of those parts of every batch. Each batch is gone before its copy has run."""
    reader = open_reader(device=device, batch_size=BATCH, **settings)
    copies, batch = [], c_void_p()
    while not call("hr_reader_next", c_int, reader, ctypes.byref(batch), ctypes.byref(error)):
        tensors = [torch.from_dlpack(Export(batch, *part, device)) for part in parts]
        call("hr_batch_release", None, batch)
        assert all(tensor.device == device for tensor in tensors)
        if device.type == "cuda":
            torch.cuda._sleep(SPIN_CYCLES)
        copies.append([tensor.clone() for tensor in tensors])
        del tensors
    call("hr_reader_close", None, reader)
    return [[tensor.cpu() for tensor in tensors] for tensors in copies]


def check_images(device, file):
    pixels = torch.randint(256, (BATCH * BATCHES, SIDE, SIDE, 3), dtype=torch.uint8)
    file.write(bytes(pixels.flatten().tolist()))
    file.flush()
    batches = read_hastily(
        device,
        [("data", ELEMENTS)],
        source=file.name,
        format=f"mmap(record_bytes={SIDE * SIDE * 3})",
        parser_chain=f"reshape([{SIDE},{SIDE},3]) | subtract_mean([124,116,104])",
    )
    wanted = (pixels - torch.tensor([124.0, 116, 104])).permute(0, 3, 1, 2)
    assert torch.equal(torch.cat([images for (images,) in batches]), wanted)


def check_sequences(device, file):
    rows = [list(range(row, row + row % 7 + 1)) for row in range(BATCH * BATCHES)]
    file.write("".join(" ".join(map(str, row)) + "\n" for row in rows).encode())
    file.flush()
    parts = [("ids", ELEMENTS), ("ids", 0)]
    batches = read_hastily(device, parts, source=file.name, format="text", parser_chain="ints")
    found = [row.tolist() for ids, lod in batches for row in ids.split(lod.diff().tolist())]
    assert found == rows


def main(device):
    streams = [None]
    if device.type == "cuda":
        torch.cuda.set_device(device)
        streams.append(torch.cuda.Stream())
    for stream in streams:
        for check in (check_images, check_sequences):
            with tempfile.NamedTemporaryFile() as file, torch.cuda.stream(stream):
                check(device, file)
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else "the CPU"
    print(f"PyTorch {torch.__version__} on {name}")


if __name__ == "__main__":
    main(torch.device(sys.argv[1]))
