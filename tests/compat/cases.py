"""The readers that both versions open, on the files of inputs.py."""

from collections.abc import Iterator
from typing import Any

import headrace
import numpy as np

from tests.compat.inputs import ENCODINGS, TEXTS

# The arguments of headrace.Reader, by the name of the case.
READERS: dict[str, dict[str, Any]] = {}
# Cases in which the release raises an error.
FAILING: set[str] = set()

TRAIN = "decode_image | random_resized_crop(48) | random_flip | normalize(imagenet)"
SMALL = "decode_image | resize([40, 40])"


def case(name: str, source: Any, chain: Any = None, **options: Any) -> None:
    assert name not in READERS
    READERS[name] = {"source": source, "parser_chain": chain, "batch_size": 7, **options}


def failing(name: str, source: Any, chain: Any = None, **options: Any) -> None:
    case(name, source, chain, **options)
    FAILING.add(name)


# Every source goes through every order.
SOURCES: dict[str, tuple[Any, str | None, dict[str, Any]]] = {
    "folder": ("jpegs", None, {}),
    "list": ("list.txt", None, {}),
    "text": ("ids.txt", "ints", {}),
    "text in parts": ("parts/*.txt", "ints", {}),
    "gzipped parts": ("gzipped", "ints", {}),
    "csv": ("homes.csv", "csv(label=price, categorical=town)", {}),
    "npy": ("rows.npy", None, {}),
    "zipped": (["rows.npy", "labels.npy"], None, {"names": ["x", "y"]}),
    "tokens": ("tokens.bin", None, {"format": "tokens(uint16, window=33, stride=32)"}),
    "megatron": ("corpus.bin", None, {}),
    "mxnet": ("pets.rec", None, {}),
    "recordio": ("recordio-ids", "lod_tensors(ids)", {}),
    "tfrecord": ("tfrecord-ids", "tf_example", {}),
    "tar": ("tar-photos", None, {}),
    "parquet": ("table.parquet", None, {}),
    "plugin reader": ("all.frames", None, {"format": 'plugin("./frames.so")'}),
}
CANNOT_SEEK = {"gzipped parts", "parquet", "plugin reader"}
WINDOW = {"shuffle": True, "shuffle_mode": "buffer", "buffer_size": 50}
GLOBAL = {"shuffle": True, "shuffle_mode": "global"}
ORDERS: dict[str, dict[str, Any]] = {
    "in order": {},
    "shuffled": {"shuffle": True, "seed": 5},
    "global shuffle": GLOBAL,
    "small window": WINDOW,
    "with meta": {"meta": True, "shuffle": True},
    "split": {"split": "0.2:0.9", "split_seed": 3, "shuffle": True},
    "a rank": {"rank": 1, "world_size": 3},
    "a rank of the window": {"rank": 2, "world_size": 3, **WINDOW},
    "a rank of the global shuffle": {"rank": 0, "world_size": 2, **GLOBAL},
    "a rank with fixed steps": {"rank": 1, "world_size": 2, "steps_per_epoch": 9, "shuffle": True},
}
for source_name, (source, chain, options) in SOURCES.items():
    for order_name, order in ORDERS.items():
        refused = source_name in CANNOT_SEEK and order.get("shuffle_mode") == "global"
        add = failing if refused else case
        add(f"{source_name}, {order_name}", source, chain, **options, **order)

case("many blocks", "many.txt", "ints", shuffle=True, batch_size=999)
case("few bytes in the window", "many.txt", "ints", shuffle=True, buffer_bytes=9000, batch_size=999)
case("many records", "many.txt", "ints", batch_size=999, rank=1, world_size=4, **GLOBAL)
case("mapped", "ids.txt", "ints", buffer_type="mmap", shuffle=True, threads=1)
case("little memory", "jpegs", TRAIN, shuffle=True, memory_limit=1 << 20, threads=3, prefetch=1)
case("limit", "ids.txt", "ints", limit=40, shuffle=True)
case("two epochs in one", "rows.npy", epochs=2, shuffle=True)
case("last batch dropped", "rows.npy", last_batch="drop")
case("last batch padded", "ids.txt", "ints", last_batch="pad")
case("epoch filled up", "rows.npy", steps_per_epoch=25)
case("braces", "parts/{0..2}.txt", "ints")
case("two sources", ["ids.txt", "other-ids.txt"], "ints", shuffle=True)
case("zipped text", ["words.txt", "other-ids.txt"], "ints(in=b)", names=["a", "b"], shuffle=True)

for name, grouping in {
    "buckets": {"bucket_by": "ids", "bucket_size": 64},
    "token budget": {"bucket_by": "ids", "batch_tokens": 120, "batch_size": None},
    "packing": {"pack_length": 32},
}.items():
    case(name, "ids.txt", "ints", **grouping)
    case(f"{name}, shuffled", "ids.txt", "ints", shuffle=True, **grouping)
    sharded = {"rank": 1, "world_size": 2, "steps_per_epoch": 11, "shuffle": True}
    case(f"{name}, a rank", "ids.txt", "ints", **sharded, **grouping)

for name, options in {
    "in order": {},
    "shuffled": {"shuffle": True, "meta": True},
    "a rank": {"shuffle": True, "rank": 1, "world_size": 2},
    "packed": {"shuffle": True, "pack_length": 16, "steps_per_epoch": 8},
}.items():
    case(f"mixture, {name}", ["ids.txt", "other-ids.txt"], "ints", weights=[1, 2.5], **options)
case("mixture of photos", ["jpegs/cat", "jpegs/dog"], TRAIN, weights=[3, 1], shuffle=True)

for chain in [
    "resize(50) | center_crop(44) | normalize(imagenet)",
    "resize([30, 41], interpolation=bicubic) | subtract_mean([124, 116, 104], layout=hwc)",
    "resize([30, 41], interpolation=nearest) | normalize(0.5, 0.5, dtype=float16)",
    "center_crop(200)",
    "random_crop(64, padding=8) | random_flip | grayscale(1)",
    "random_resized_crop(40, interpolation=bicubic) | color_jitter(0.4, 0.4, 0.4, 0.1)",
    "random_resized_crop(40) | gaussian_blur(5) | grayscale(3, 0.5)",
    "random_resized_crop(40) | rand_augment(3, 12)",
    "random_resized_crop(40) | trivial_augment(interpolation=bilinear)",
    "random_resized_crop(40) | normalize | random_erasing(0.8, noise=true)",
    "random_resized_crop(40) | normalize | one_hot(3, in=label) | mixup(0.4, cutmix=1)",
    "center_crop(40) | normalize | one_hot(3, in=label) | cutmix",
    "resize([60, 60]) | cache | random_crop(40) | random_flip",
    "duplicate(a, b) | random_resized_crop(24, in=a) | random_resized_crop(32, in=b)",
]:
    case(chain, "jpegs", "decode_jpeg | " + chain, shuffle=True, seed=2)
case("training", "jpegs", TRAIN, shuffle=True)
case("training without an index", "jpegs", TRAIN, shuffle=True, jpeg_index="none", verify=True)
case("fast decoding", "jpegs", "decode_jpeg(fast=true) | resize([20, 20])")
case("kinds of image", "kinds", "decode_image", batch_size=1)
case("kinds of image, turned", "kinds", "decode_image(exif=true) | random_resized_crop(33)")
case(
    "images with masks",
    ["jpegs", "masks"],
    "decode_image(in=photo) | random_crop(64, sync=a) | "
    "decode_mask(in=outline) | random_crop(64, sync=a)",
    names=["photo", "outline"],
    format="folder(labels=false)",
    shuffle=True,
)
case("classes given", "jpegs", classes=["eel", "cat", "dog"])
case("flat folder", "jpegs/cat", SMALL)
case("glob of photos", "jpegs/**/*.jpg", SMALL)
case("folder of sounds", "sounds")
case("folder of texts", "reviews")
case("folder of texts as files", "reviews", format="folder")
case("folder of gifs", "gifs")
case("list without labels", "bare-list.txt", SMALL)
case("list with quotes", "list-quoted.csv")
case("list as lines", "list.txt", "tokenize")
case(
    "list with columns",
    "list-columns.csv",
    format='list(path=id, label=breed, root="jpegs/", suffix=".jpg")',
)
case("photos in recordio", "recordio-photos", f"lod_tensors(data, label) | {TRAIN}", shuffle=True)
case("photos in tfrecord", "tfrecord-photos", f"tf_example(data, label) | {TRAIN}", **GLOBAL)
case("photos in tar", "tar-photos", "decode_jpeg(in=jpg) | random_crop(9) | ints(in=cls)", **GLOBAL)
case("photos in mxnet", "pets.idx", TRAIN, shuffle=True)
case("chosen members", "tar-photos", format='tar("jpg;png", sequential=true)')
case("compressed recordio", "recordio-small", "lod_tensors(ids)", **GLOBAL)
case("compressed tfrecord", "tfrecord-small", "tf_example(ids:ragged)", shuffle=True)
case("compressed tar", "tar-small", shuffle=True)
case("megatron documents", "corpus.idx", format="megatron(documents=true)")
case("cifar", "data_batch_1.bin", "random_crop(32, padding=4) | normalize", shuffle=True)
case("idx", "images-idx3-ubyte.gz", "cast(float32) | scale(1/255, -0.5) | reshape(16)")
case("fortran array", "fortran.npy", "cast(float16)")
case("raw records", "tokens.bin", format="mmap(dtype=int16, shape=[5, 2])")

for path in ["ids.txt.gz", "ids.txt.zlib", "ids.txt.zst", "line-ends.txt", "utf16.txt.gz"]:
    case(path, path, shuffle=True)
for path, chain in [
    ("ids.txt", "ints(int32) | truncate(9, keep=last) | pad_sequence(12, value=-1, side=left)"),
    ("ids.txt", "ints | filter(min_length=5) | pad_sequence"),
    ("ids.txt", "ints | hash(1000, seed=4) | rename(ids=buckets)"),
    ("housing.data", "floats(float64)"),
    ("housing.data", "csv(label=13)"),
    ("homes.csv", "csv(area, ints=rooms, hashed=town, fill=0) | hash(50, in=hashed)"),
    ("homes.csv", "csv(label=town, drop=area)"),
    ("homes.csv", "csv(text=town) | select(town)"),
    ("german.csv", 'csv(label=art, decimal=comma, thousands=".")'),
    ("flowers.csv", "csv(label=2) | one_hot(3, in=label)"),
    ("flowers.csv", "csv(text=2) | class_id(Iris-z, Iris-y, Iris-x, in=column2)"),
    ("columns", "csv"),
    ("spam.tsv", "csv(label=0, text=1, header=false) | tokenize(buckets=999, lower=true)"),
    ("words.txt", 'tokenize("vocabulary.txt", punctuation=true, bos=7, eos=8)'),
    ("clicks.tsv", "criteo | log1p(in=dense) | hash(1000, in=sparse, disjoint=true)"),
    ("sparse.libsvm", "libsvm"),
    ("slots.txt", "multislot(words:int64, label:int64:1)"),
    ("objects.jsonl", "json"),
    ("objects.jsonl", "json(text, meta.score)"),
    ("table.parquet", "select(n, score) | stack"),
    ("words.txt", 'plugin("./ngrams.so", buckets=500, dropout=0.3)'),
    ("words.txt", 'plugin("./everything.so", copies=2, tag=w, weights=[0.5, 4])'),
]:
    case(f"{path}: {chain}", path, chain)
case("plugin as parser", "digits.npy", parser="digits.so", shuffle=True)
case("plugin that seeks", "ids.txt", format='plugin("./everything.so", width=13)', **GLOBAL)
case("chosen columns", "table.parquet", columns=["ids", "n"])

for encoding in ENCODINGS:
    for name in TEXTS:
        path = f"encoded/{encoding}-{name}"
        chain = "csv(label=name)" if name.endswith(".csv") else None
        # Without a mark, UTF-16 is found only in a table or a list, or where `format` says text.
        is_hidden = encoding in ("utf16le", "utf16be") and name not in ("table.csv", "list.txt")
        is_refused = encoding.startswith("utf32")
        add = failing if is_refused or is_hidden else case
        add(f"{encoding}-{name}", path, chain, batch_size=500)
        add = failing if is_refused else case
        options = {"format": "text", "shuffle": True, "meta": True, "batch_size": 500}
        add(f"{encoding}-{name} as text", path, **options)
case("latin-1 table", "latin1.csv", "csv(label=name)")
case("latin-1 list", "latin1-list.txt")
case("utf-16 of odd length", "utf16-odd.txt", on_error="skip")
case("utf-16 with lone surrogates", "utf16-surrogate.txt", on_error="skip")

for name, (source, chain) in {
    "untidy folder": ("untidy", SMALL),
    "odd list": ("list-odd.tsv", None),
    "bad lines": ("bad-ids.txt", "ints"),
    "bad rows": ("ragged.csv", "csv"),
    "cut stream": ("cut.txt.gz", "ints"),
    "damaged recordio": ("damaged.recordio", None),
    "damaged tfrecord": ("damaged.tfrecord", None),
    "damaged tar": ("damaged.tar", None),
    "empty file among others": (["ids.txt", "empty.txt"], "ints"),
}.items():
    failing(name, source, chain)
    case(f"{name}, skipped", source, chain, on_error="skip")
    case(f"{name}, skipped by a rank", source, chain, on_error="skip", rank=1, world_size=2)
failing("too many errors", "bad-ids.txt", "ints", on_error="skip", max_errors=1)
failing("too many pixels", "jpegs", SMALL, max_pixels=100)
failing("too long a record", "ids.txt", max_record_bytes=30)
failing("unequal images", "jpegs", "decode_image")
failing("gif", "gifs", SMALL)
failing("missing file", "absent.txt")
failing("missing shard", "parts/{0..9}.txt")
failing("missing plugin", "ids.txt", 'plugin("./absent.so")')
failing("missing column", "homes.csv", "csv(label=prise)")
failing("zip file", "archive.zip")
failing("pointer of git lfs", "pointer.tfrecord")
failing("wrong format", "ids.txt", format="tfrecord")
failing("unknown format", "ids.txt", format="txet")
failing("unknown step", "ids.txt", "intz")
failing("unknown option", "ids.txt", shufle=True)
failing("unclosed chain", "ids.txt", "ints(")
failing("wrong type", "ids.txt", batch_size=[1])
failing("rank out of range", "ids.txt", rank=2, world_size=2)
failing("cache after a random step", "jpegs", TRAIN + " | cache")
failing("unequal sources", ["rows.npy", "fortran.npy"], names=["a", "b"])
failing("sharded packing without steps", "ids.txt", "ints", pack_length=8, rank=0, world_size=2)


def samples() -> Iterator[dict[str, Any]]:
    for n in range(90):
        yield {"ids": [n] * (n % 5 + 1), "x": np.full(3, n, np.float32), "name": f"n{n}", "y": n}


def odd_only(ids: Any) -> Any:
    return ids * 2 if len(ids) % 2 else None


def mask(ids: Any, rng: np.random.Generator) -> tuple[Any, int]:
    return np.where(rng.random(len(ids)) < 0.3, 0, ids), len(ids)


def refuse(ids: Any) -> Any:
    raise KeyError("refused")


outputs = {"masked": headrace.Field("int64", ragged=True), "length": headrace.Field("int32")}
masking = headrace.Step(mask, inputs=["ids"], outputs=outputs, random=True)
case("generator", samples, shuffle=True, buffer_size=20)
case("generator, a rank", samples, rank=1, world_size=2, steps_per_epoch=6)
case("python step that drops", "ids.txt", ["ints", odd_only])
case("random python step", "ids.txt", ["ints", masking], shuffle=True)
failing("python step that raises", "ids.txt", ["ints", refuse])
