"""TensorFlow's tf.data, and a training step under tf.function."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf

from bench.peers.common import (
    COUNTS,
    DENSE,
    EVAL_SIDE,
    IDS,
    JPEG,
    LAYERS,
    LEARNING_RATE,
    MEAN,
    RATIO,
    READ_BUFFER,
    SCALE,
    SHUFFLE,
    SIDE,
    STD,
    Batch,
    image_files,
    training_batches,
)

VERSION = f"TensorFlow {tf.__version__}"


def use_threads(threads: int) -> None:
    tf.config.threading.set_inter_op_parallelism_threads(threads)
    tf.config.threading.set_intra_op_parallelism_threads(threads)


def finish(dataset: Any, threads: int) -> Any:
    """Parallelism is fixed throughout: AUTOTUNE was no faster on two cores."""
    options = tf.data.Options()
    options.deterministic = False
    options.threading.private_threadpool_size = threads
    options.threading.max_intra_op_parallelism = 1
    return dataset.prefetch(2).with_options(options)


def random_window(size: Any) -> Any:
    """RandomResizedCrop's window: the first of ten draws that fits, else the whole image.

    sample_distorted_bounding_box draws other areas, so it would not be the same work.
    """
    area = tf.reduce_prod(size) * tf.random.uniform([10, 1], *SCALE)
    log_ratio = tf.random.uniform([10, 1], *map(math.log, RATIO))
    draws = tf.round(tf.sqrt(area * tf.exp(log_ratio * [-1.0, 1.0])))
    draws = tf.concat([draws, [size]], 0)
    extent = tf.gather(draws, tf.where(tf.reduce_all(draws <= size, 1))[0, 0])
    origin = tf.minimum(tf.random.uniform([2]) * (size - extent + 1), size - extent)
    return tf.concat([origin, extent], 0)


def centre_window(size: Any) -> Any:
    """The source pixels that survive a resize to EVAL_SIDE and a centre crop to SIDE."""
    extent = tf.fill([2], tf.round(tf.reduce_min(size) * (SIDE / EVAL_SIDE)))
    return tf.concat([(size - extent) / 2, extent], 0)


def decode_window(encoded: Any, suffix: str, train: bool) -> Any:
    def window(shape: Any) -> Any:
        size = tf.cast(shape[:2], tf.float32)
        return tf.cast((random_window if train else centre_window)(size), tf.int32)

    if suffix.lower() in JPEG:
        part = window(tf.io.extract_jpeg_shape(encoded))
        return tf.io.decode_and_crop_jpeg(encoded, part, channels=3)
    image = tf.io.decode_png(encoded, 3) if suffix == ".png" else tf.io.decode_webp(encoded, 3)[0]
    y, x, h, w = tf.unstack(window(tf.shape(image)))
    return image[y : y + h, x : x + w]


def images(data: Path, threads: int, batch: int, train: bool) -> Any:
    use_threads(threads)
    files = image_files(data)
    mean = tf.reshape(MEAN, [3, 1, 1])
    gain = 1 / tf.reshape(STD, [3, 1, 1])

    def load(path: Any, label: Any) -> Batch:
        image = decode_window(tf.io.read_file(path), Path(files[0]).suffix, train)
        image = tf.image.resize(image, [SIDE, SIDE], antialias=True)  # uint8 in, float32 out
        if train:
            image = tf.image.random_flip_left_right(image)
        return (tf.transpose(image, [2, 0, 1]) - mean) * gain, label

    dataset = tf.data.Dataset.from_tensor_slices((files, list(range(len(files)))))
    if train:
        dataset = dataset.shuffle(len(files))
    dataset = dataset.repeat().map(load, threads).batch(batch, drop_remainder=True)
    return finish(dataset, threads)


def text_lines(data: Path) -> Any:
    return tf.data.TextLineDataset(str(data), buffer_size=READ_BUFFER).repeat()


def clicks(data: Path, threads: int, batch: int) -> Any:
    use_threads(threads)

    def parse(lines: Any) -> Batch:
        defaults = [0.0] * (1 + COUNTS) + [""] * IDS
        columns = tf.io.decode_csv(lines, defaults, "\t", use_quote_delim=False)
        ids = [tf.strings.to_hash_bucket_fast(c, 1 << 32) for c in columns[-IDS:]]
        return columns[0], tf.stack(columns[1:-IDS], 1), tf.stack(ids, 1)

    dataset = text_lines(data).batch(batch).map(parse, threads)
    return finish(dataset, threads)


def dense(data: Path, threads: int, batch: int) -> Any:
    use_threads(threads)

    def parse(lines: Any) -> Batch:
        return (tf.stack(tf.io.decode_csv(lines, [0.0] * DENSE, use_quote_delim=False), 1),)

    dataset = text_lines(data).batch(batch).map(parse, threads)
    return finish(dataset, threads)


def ragged(data: Path, threads: int, batch: int) -> Any:
    use_threads(threads)

    def parse(lines: Any) -> Batch:
        words = tf.strings.split(lines, " ")
        return words.row_starts(), tf.strings.to_number(words.values, tf.int32)

    dataset = text_lines(data).shuffle(SHUFFLE).batch(batch).map(parse, threads)
    return finish(dataset, threads)


def records(data: Path, threads: int, batch: int) -> Any:
    use_threads(threads)
    features = {
        "image": tf.io.FixedLenFeature([], tf.string),
        "label": tf.io.FixedLenFeature([], tf.int64),
    }

    def parse(records: Any) -> Batch:
        example = tf.io.parse_example(records, features)
        pixels = tf.io.decode_raw(example["image"], tf.uint8)
        return tf.cast(pixels, tf.float32) * (1 / 255), example["label"]

    dataset = tf.data.TFRecordDataset(str(data), buffer_size=READ_BUFFER).repeat()
    dataset = dataset.shuffle(SHUFFLE).batch(batch).map(parse, threads)
    return finish(dataset, threads)


def mlp_steps(data: Path, threads: int, batch: int) -> Iterator[Batch]:
    """Plain variables and a hand-written update, without Keras's overhead."""
    use_threads(threads)
    tf.random.set_seed(0)
    weights = [tf.Variable(tf.random.uniform(s, -1, 1) / math.sqrt(s[0])) for s in LAYERS]
    biases = [tf.Variable(tf.zeros(s[1])) for s in LAYERS]

    def step(x: Any, y: Any) -> Any:
        with tf.GradientTape() as tape:
            for w, b in zip(weights[:-1], biases[:-1], strict=True):
                x = tf.nn.relu(tf.nn.bias_add(x @ w, b))
            logits = tf.nn.bias_add(x @ weights[-1], biases[-1])
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(y, logits))
        variables = weights + biases
        for variable, gradient in zip(variables, tape.gradient(loss, variables), strict=True):
            variable.assign_sub(LEARNING_RATE * gradient)
        return loss

    compiled = tf.function(step)
    rows = [range(batch)]  # quicker to count than a tensor
    for x, y in training_batches(data, batch, tf.constant):
        compiled(x, y)
        yield rows
