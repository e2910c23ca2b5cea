"""with_pytorch.py DEVICE: PyTorch takes batches through DLPack, in the CUDA context that it shares
with the library, and computes the same from them as from the input file."""

import sys
import tempfile

import torch
from headrace.torch import Loader

BATCH, BATCHES, SIDE = 8, 64, 32
SPIN_CYCLES = 5_000_000


def read_hastily(device, parts, **settings):
    """Copies of those parts of every batch. Each batch is gone before its copy has run."""
    copies = []
    for tensors in map(parts, Loader(device=device, batch_size=BATCH, **settings)):
        assert all(tensor.device == device for tensor in tensors)
        if device.type == "cuda":
            torch.cuda._sleep(SPIN_CYCLES)
        copies.append([tensor.clone() for tensor in tensors])
        del tensors
    return [[tensor.cpu() for tensor in tensors] for tensors in copies]


def check_images(device, file):
    pixels = torch.randint(256, (BATCH * BATCHES, SIDE, SIDE, 3), dtype=torch.uint8)
    file.write(bytes(pixels.flatten().tolist()))
    file.flush()
    batches = read_hastily(
        device,
        lambda batch: [batch["data"]],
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
    settings = {"source": file.name, "format": "text", "parser_chain": "ints"}
    batches = read_hastily(
        device, lambda batch: [batch["ids"].values, *batch["ids"].lod], **settings
    )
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
