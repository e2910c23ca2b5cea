"""contracts.py CHECK DEVICE: one of the frameworks' rules that test_contracts.py only models.

The GPU is kept busy, so that each batch is released long before the work that reads it has run.
"""

import multiprocessing
import sys
import tempfile

import headrace
import numpy as np

BATCH, BATCHES, WIDTH = 16, 100, 4096
WANTED = list(range(BATCHES))
SPIN_CYCLES = 10_000_000


def numbered_batches(folder):
    """The options of a reader whose batch N is all N."""
    path = f"{folder}/rows.npy"
    np.save(path, np.repeat(np.arange(BATCHES, dtype=np.float32), BATCH * WIDTH).reshape(-1, WIDTH))
    return {"source": path, "batch_size": BATCH}


def assert_in_order(means):
    wrong = sum(float(mean) != number for mean, number in zip(means, WANTED, strict=True))
    assert not wrong, f"{wrong} of {BATCHES} batches were overwritten before they were read"


def jax_steps(device, options):
    import jax
    import jax.numpy as jnp

    @jax.jit
    def step(weights, batch):
        for _ in range(8):
            weights = jnp.tanh(weights @ weights)
        # The batch is read last.
        return weights, (batch * (weights[0, 0] < 2)).mean()

    weights = jnp.ones((4096, 4096), device=jax.devices("cuda")[int(device.partition(":")[2])])
    means = []
    for batch in headrace.Reader(device=device, **options):
        weights, mean = step(weights, jnp.from_dlpack(batch["data"]))
        means.append(mean)
    assert_in_order(means)
    return f"JAX {jax.__version__}"


def cupy_streams(device, options):
    import cupy

    cupy.cuda.Device(int(device.partition(":")[2])).use()
    spin = cupy.RawKernel(
        'extern "C" __global__ void spin(long long cycles)'
        "{ for (long long end = clock64() + cycles; clock64() < end;) {} }",
        "spin",
    )
    means = cupy.zeros(BATCHES, cupy.float32)
    for number, batch in enumerate(headrace.Reader(device=device, **options)):
        with cupy.cuda.Stream(non_blocking=True):  # and destroyed before the batch is released
            data = cupy.from_dlpack(batch["data"])
            spin((1,), (1,), (np.int64(SPIN_CYCLES),))
            means[number] = data[-1, -1]
    cupy.cuda.Device().synchronize()
    assert_in_order(means.get())
    return f"CuPy {cupy.__version__}"


def pinned_prefetcher(device, options):
    """It copies on a stream that the loader never hears of, and on the last GPU."""
    import torch
    from headrace.torch import Loader

    loader = Loader(pin_memory=True, **options)
    target = torch.device("cuda", torch.cuda.device_count() - 1)
    stream, means = torch.cuda.Stream(target), []
    for batch in loader:
        with torch.cuda.stream(stream):
            torch.cuda._sleep(SPIN_CYCLES)
            means.append(batch["data"].to(target, non_blocking=True).mean())
    stream.synchronize()
    assert_in_order(means)
    return f"copied to {target}"


def graph_capture(device, options):
    import torch
    from headrace.torch import Loader

    torch.cuda.set_device(device)
    for place in ({"device": device}, {"pin_memory": True}):
        static = torch.zeros(BATCH, WIDTH, device=device)
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        with torch.cuda.graph(graph, stream=stream):
            mean = static.mean()
            # A whole life of a reader, with its allocations, waits and frees.
            with headrace.Reader(**place, **options) as reader:
                assert sum(1 for _ in reader) == BATCHES
        means = []
        for batch in Loader(**place, **options):
            static.copy_(batch["data"], non_blocking=True)
            graph.replay()
            means.append(mean.clone())
        assert_in_order(means)
    return "with device and with pin_memory"


def captured_batch(device, options):
    import torch
    from headrace.torch import Loader

    torch.cuda.set_device(device)
    graph, batches = torch.cuda.CUDAGraph(), iter(Loader(device=device, **options))
    next(batches)["data"].mean()
    with torch.cuda.graph(graph):
        mean = next(batches)["data"].mean()
    for batch in batches:
        graph.replay()
        assert (mean.item(), batch["data"].mean().item() > 1) == (1, True)
    return "the graph's batch stayed"


def train_forked(device, options):
    from headrace.torch import Loader

    assert_in_order([batch["data"].mean() for batch in Loader(device=device, **options)])


def fork_after_loader(device, options):
    """As Lightning does: the loader is made first, and each forked rank opens its own."""
    from headrace.torch import Loader

    with Loader(device="cuda", **options) as loader:
        assert len(loader) == BATCHES
        rank = multiprocessing.get_context("fork").Process(
            None, train_forked, args=(device, options)
        )
        rank.start()
        rank.join()
    assert rank.exitcode == 0
    return "the child used the GPU"


def one_field(device, options):
    batch = next(iter(headrace.Reader(device=device, meta=True, **options | {"batch_size": 1})))
    assert (batch["_index"].item(), len(batch["_key"])) == (0, 1)
    assert batch["data"].cpu().shape == (1, WIDTH)
    return "keys and items"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(globals()[sys.argv[1]](sys.argv[2], numbered_batches(scratch)))
