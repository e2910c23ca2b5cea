"""JAX and Paddle take batches. Each has a process of its own, since their runtimes do not mix."""

import importlib.util

import pytest

PRELUDE = """
import gc, sys, headrace, numpy as np
reader = headrace.Reader(sys.argv[1], "decode_jpeg | center_crop(8) | normalize", batch_size=4)
batches = list(reader)
wanted = [np.array(batch["image"]) for batch in batches]
ids = next(iter(headrace.Reader(sys.argv[2], "ints | cast(int32)", batch_size=3)))["ids"]
halves = next(iter(headrace.Reader(sys.argv[2], "ints | cast(bfloat16)", batch_size=3)))["ids"]
"""

JAX = """
import jax, jax.numpy as jnp
images = [jnp.from_dlpack(batch["image"]) for batch in batches]
assert images[0].unsafe_buffer_pointer() == batches[0]["image"].numpy().ctypes.data
assert jnp.from_dlpack(batches[1]["label"]).tolist() == [0, 0, 0, 1]
assert jnp.from_dlpack(halves).tolist() == [0, 1, 2, 2, 3, 4]
rows = jnp.repeat(jnp.arange(3), jnp.diff(jnp.from_dlpack(ids.offsets())))
assert jax.ops.segment_sum(jnp.from_dlpack(ids), rows).tolist() == [0, 3, 9]
"""

PADDLE = """
import paddle
images = [paddle.from_dlpack(batch["image"]) for batch in batches]
assert images[0].data_ptr() == batches[0]["image"].numpy().ctypes.data
assert paddle.from_dlpack(batches[1]["label"]).tolist() == [0, 0, 0, 1]
assert paddle.from_dlpack(halves).astype("float32").tolist() == [0, 1, 2, 2, 3, 4]
rows = paddle.split(paddle.from_dlpack(ids), np.diff(ids.lod[0]).tolist())
assert [row.tolist() for row in rows] == [[0], [1, 2], [2, 3, 4]]
"""

ENDING = """
del batches
for _ in range(3):
    for batch in reader:
        batch["image"].numpy()[:] = -1
del reader
gc.collect()
assert all(np.array_equal(np.asarray(a), b) for a, b in zip(images, wanted, strict=True))
"""


@pytest.mark.parametrize(
    ("module", "code"), [("jax", JAX), ("paddle", PADDLE)], ids=["jax", "paddle"]
)
def test_a_framework_shares_and_keeps_batches(script, photos, sequences, module, code):
    if not importlib.util.find_spec(module):
        pytest.skip(f"needs {module}")
    script(PRELUDE + code + ENDING, photos, sequences[0], timeout=200)
