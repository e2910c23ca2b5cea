"""The rules of the driver and of the frameworks, on the stand-in driver: no GPU results.

Each test plays a framework's part in a process of its own, since the driver is loaded once.
"""

import functools
import inspect
import os
import sys
import types

import headrace
import numpy as np
import pytest

from tests.queues.device.stand_in import DEFAULT_STREAM, LIBRARY
from tests.support.commands import run

ROOT = LIBRARY.parents[4]
BATCHES, BATCH, WIDTH = 60, 4, 48
OLD_DRIVER, NEW_DRIVER = 12020, 13000


def with_driver(test):
    """Runs `test(driver, rows, ...)` in a new process. `rows` opens a reader of distinct rows."""
    parameters = list(inspect.signature(test).parameters.values())[2:]
    folder = inspect.Parameter("tmp_path", inspect.Parameter.POSITIONAL_OR_KEYWORD)

    @functools.wraps(test)
    def start(tmp_path, **arguments):
        if not LIBRARY.exists():
            pytest.skip("needs a build with CUDA")
        np.save(tmp_path / "rows.npy", np.arange(BATCHES * BATCH * WIDTH).reshape(-1, WIDTH))
        code = (
            "from tests.queues.device import stand_in, test_contracts as tests\n"
            "driver = stand_in.Driver()\n"
            f"tests.{test.__name__}.__wrapped__(driver, tests.open_rows, **{arguments!r})"
        )
        package = os.path.dirname(headrace.__path__[0])
        run(sys.executable, "-c", code, cwd=tmp_path, PYTHONPATH=f"{package}:{ROOT}")

    start.__signature__ = inspect.Signature([folder, *parameters])
    return start


def open_rows(**options):
    return headrace.Reader("rows.npy", batch_size=BATCH, **options)


@with_driver
def test_the_stand_in_sees_a_batch_that_is_overwritten_too_soon(driver, rows):
    driver.set_device(0)
    unnamed = driver.new_stream()
    for batch in rows(device="cuda:0"):
        driver.read_late(unnamed, batch["data"].__dlpack__(stream=-1))
    assert driver.torn_reads() > 0


@pytest.mark.parametrize("version", [OLD_DRIVER, NEW_DRIVER])
@with_driver
def test_jax_computes_on_another_stream_than_it_names(driver, rows, version):
    driver.controls.version = version
    driver.set_device(0)
    named, computing = driver.new_stream(), driver.new_stream()
    for batch in rows(device="cuda:0"):
        driver.read_late(computing, batch["data"].__dlpack__(stream=named))
    assert (driver.torn_reads(), driver.controls.refused) == (0, 0)
    assert version == OLD_DRIVER or driver.controls.allocations < 10


@with_driver
def test_a_stream_that_was_named_keeps_memory_in_use_with_an_old_driver(driver, rows):
    driver.controls.version = OLD_DRIVER
    driver.set_device(0)
    stream = driver.new_stream()
    for batch in rows(device="cuda:0", stream=stream):
        driver.read_late(stream, batch["data"].__dlpack__(stream=stream))
    assert driver.torn_reads() == 0
    assert driver.controls.allocations < 10


@with_driver
def test_cupy_destroys_its_stream_before_the_batch_is_released(driver, rows):
    driver.set_device(0)
    for batch in rows(device="cuda:0"):
        stream = driver.new_stream()
        driver.read_late(stream, batch["data"].__dlpack__(stream=stream))
        driver.destroy_stream(stream)
    assert (driver.torn_reads(), driver.controls.refused) == (0, 0)


@pytest.mark.parametrize("stream_kind", ["default", "named", "unnamed"])
@with_driver
def test_pinned_memory_waits_for_the_gpu_that_copies_it(driver, rows, stream_kind):
    reader = rows(pin_memory=True)
    with driver.on_device(1):
        stream = DEFAULT_STREAM if stream_kind == "default" else driver.new_stream()
    for batch in reader:
        if stream_kind == "named":
            batch["data"].use_stream(stream)
        elif stream_kind == "unnamed":
            batch["data"]._use_all_streams()
        with driver.on_device(1):
            driver.read_late(stream, batch["data"].__dlpack__())
    assert (driver.torn_reads(), driver.controls.refused) == (0, 0)


@with_driver
def test_pinned_memory_starts_no_other_gpu(driver, rows):
    driver.set_device(1)
    assert sum(1 for _ in rows(pin_memory=True)) == BATCHES
    assert driver.controls.started == 0b10


@pytest.mark.parametrize("options", [{"device": "cuda:0"}, {"pin_memory": True}])
@with_driver
def test_a_capture_survives_a_reader_that_allocates_waits_and_frees(driver, rows, options):
    driver.set_device(0)
    with driver.capture(driver.new_stream()), rows(**options) as reader:
        assert sum(1 for _ in reader) == BATCHES


@with_driver
def test_a_batch_that_a_graph_has_captured_is_not_used_again(driver, rows):
    driver.set_device(0)
    stream, replaying = driver.new_stream(), driver.new_stream()
    reader = rows(device="cuda:0", stream=stream)
    batches = iter(reader)
    taken_before = next(batches)
    with driver.capture(stream):
        for batch in (taken_before, next(batches)):
            driver.read_late(replaying, batch["data"].__dlpack__(stream=stream))
        del batch, taken_before
    assert sum(1 for _ in batches) == BATCHES - 2
    assert driver.torn_reads() == 0
    reader.close()
    assert driver.controls.live == 0


@pytest.mark.parametrize(("architecture", "version"), [(75, 12000), (70, 11040), (120, 12080)])
@with_driver
def test_an_old_gpu_or_driver_runs_the_kernel(driver, rows, architecture, version):
    driver.controls.architecture, driver.controls.version = architecture, version
    options = {"parser_chain": "cast(uint8) | reshape([4, 4, 3]) | normalize(imagenet)"}
    wanted, found = (next(iter(rows(device=where, **options))) for where in ("cpu", "cuda:0"))
    np.testing.assert_array_equal(found["data"].cpu().numpy(), wanted["data"].numpy())
    assert driver.controls.modules == 1


@with_driver
def test_keys_and_items_download_one_field(driver, rows):
    batch = next(iter(headrace.Reader("rows.npy", batch_size=1, meta=True, device="cuda:0")))
    key_bytes = len(batch["_key"][0])
    assert driver.controls.bytes_to_host == key_bytes
    assert batch["_index"].item() == 0
    assert driver.controls.bytes_to_host == key_bytes + 8


@with_driver
def test_a_forked_child_leaves_the_driver_alone_and_is_told_why(driver, rows):
    reader = rows(device="cuda:0")
    tensor = next(iter(reader))["data"]
    if os.fork():
        assert os.wait()[1] == 0
        return
    with pytest.raises(ValueError, match="inherited through fork"):
        tensor.cpu()
    del tensor
    assert driver.controls.refused == 0
    with pytest.raises(RuntimeError, match="fork earlier or spawn"):
        rows(device="cuda:0")
    os._exit(0)


@pytest.mark.parametrize("options", [{"device": "cuda"}, {"pin_memory": True}])
@with_driver
def test_a_lazy_device_is_the_one_that_is_current_at_the_first_batch(driver, rows, options):
    reader = rows(lazy_device=True, **options)
    state = reader.state_dict()
    assert len(reader) == BATCHES
    if os.fork():
        assert os.wait()[1] == 0
    else:
        reader = rows(lazy_device=True, **options)
    driver.set_device(1)
    reader.load_state_dict(state)
    firsts = [batch["data"].cpu().numpy()[0, 0] for batch in reader]
    assert firsts == list(range(0, BATCHES * BATCH * WIDTH, BATCH * WIDTH))
    assert (driver.controls.started, driver.controls.refused) == (0b10, 0)
    reader.close()


@with_driver
def test_a_lazy_device_is_checked_by_name_at_once_and_found_later(driver, rows):
    with pytest.raises(ValueError, match="use cpu, cuda or"):
        rows(device="gpu", lazy_device=True)
    reader = rows(device="cuda:2", lazy_device=True)
    with pytest.raises(RuntimeError, match="cuda:2: no such device"):
        list(reader)


@with_driver
def test_a_loader_leaves_the_choice_of_gpu_to_pytorch(driver, rows):
    import torch
    from headrace.torch import Loader

    torch.cuda.device_count = lambda: 2
    torch.cuda.current_stream = lambda: types.SimpleNamespace(cuda_stream=0)
    with pytest.raises(RuntimeError, match="no such device"):
        Loader("rows.npy", device="cuda:2")
    loader = Loader("rows.npy", batch_size=BATCH, pin_memory=True, fields=["data"])
    driver.set_device(1)
    prefetching = driver.new_stream()
    for (data,) in loader:
        driver.read_late(prefetching, torch.utils.dlpack.to_dlpack(data))
    assert (driver.torn_reads(), driver.controls.started) == (0, 0b10)


@pytest.mark.parametrize("options", [{"device": "cuda:0"}, {"pin_memory": True}])
@with_driver
def test_a_batch_of_no_rows_reaches_the_gpu(driver, rows, options):
    chain = "cast(uint8) | reshape([4, 4, 3]) | normalize(imagenet)"
    short = {"limit": 3, "rank": 3, "world_size": 4, "last_batch": "short", "meta": True}
    (batch,) = rows(parser_chain=chain, **short, **options)
    assert (batch["data"].cpu().numpy().shape, batch["_key"]) == ((0, 3, 4, 4), [])
    assert driver.controls.refused == 0
