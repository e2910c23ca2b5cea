"""A reader for each entry of the catalogue, and the small files that they read.

A case is the arguments of headrace.Reader. `needs` lists the files and folders that it reads
besides its sources.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image
from pyarrow import feather

from tests.compat import inputs
from tests.parsers.audio.recordings import encode, voice
from tests.readers.annotations import data_sets
from tests.readers.speech import corpora
from tests.support import scenes

TOKENIZER = {
    "added_tokens": [
        {"id": 4, "content": "<|im_start|>", "special": True},
        {"id": 5, "content": "<|im_end|>", "special": True},
    ],
    "model": {
        "type": "BPE",
        "vocab": {"?": 0, "a": 1, "b": 2, "\n": 3},
        "merges": [],
        "unk_token": "?",
    },
}


def make_pictures():
    rng, images, things, rows = np.random.default_rng(0), [], [], []
    for number in range(9):
        height, width = [(32, 48), (48, 32), (40, 40)][number % 3]
        pixels = rng.integers(256, size=(height, width, 3), dtype=np.uint8)
        classes, boxes = scenes.paint(rng, height, width)
        name, photo = f"{('cat', 'dog')[number % 2]}/{number}.jpg", scenes.encoded(pixels, "jpeg")
        data_sets.write(f"photos/{name}", photo)
        data_sets.write(f"outlines/{number}.png", scenes.encoded(classes))
        images.append(data_sets.image(number, file_name=name, width=width, height=height))
        for left, top, right, bottom in boxes.tolist()[: number % 4]:
            outline = [[left, top, right, top, right, bottom]]
            box = left, top, right - left, bottom - top
            things.append(data_sets.thing(number, bbox=box, segmentation=outline))
        rows.append({"path": f"photos/{name}", "boxes": boxes.tolist(), "label": number % 2})
    content = {"images": images, "annotations": things, "categories": data_sets.CATEGORIES}
    data_sets.write("coco.json", json.dumps(content))
    data_sets.yolo(*(f"{n % 3} 0.5 0.5 0.{n + 1} 0.2" for n in range(7)), yaml=None)
    shutil.move("set/labels/train", "yolo-labels")
    data_sets.write("list.txt", inputs.lines(f"{row['path']} {row['label']}" for row in rows))
    data_sets.write("manifest.jsonl", inputs.lines(map(json.dumps, rows)))
    pq.write_table(pa.Table.from_pylist(rows), "manifest.parquet")
    kind = pa.struct({"bytes": pa.binary(), "path": pa.string()})
    linked = pa.array([{"path": row["path"]} for row in rows], kind)
    pq.write_table(pa.table({"image": linked}), "linked.parquet")
    shutil.make_archive("photos", "zip", "photos")
    shutil.copytree("photos", "untidy")
    Image.new("RGB", (9, 9)).save("untidy/cat/plain.png")
    data_sets.write("untidy/cat/long.jpg", inputs.picture(1)[:-900] + b"\xff\xd9")


def make_speech():
    for speaker in (7, 84, 9):

        def recording(_, number, speaker=speaker):
            return encode(voice(0.1 + speaker % 5 / 50 + number / 20, 16000), 16000, "flac")

        corpora.chapter("speech", speaker, 12, recording)
    paths = sorted(Path("speech").rglob("*.flac"))
    rows = (
        {"audio_filepath": str(path), "duration": 0.05 + n / 200} for n, path in enumerate(paths)
    )
    data_sets.write("speech.jsonl", inputs.lines(map(json.dumps, rows)))


def make(headrace, build):
    """In the current folder."""
    here = Path()
    inputs.make_tables(here)
    inputs.make_binaries(here)
    make_pictures()
    make_speech()
    data_sets.write("ids.txt", inputs.lines(f"{n} " * (n * 5 % 11) + "1" for n in range(30)))
    data_sets.write("bad-ids.txt", inputs.lines("oops" if n % 9 == 4 else n for n in range(30)))
    data_sets.write("words.txt", inputs.lines(f"a{'b' * (n % 5)} {n}" for n in range(20)))
    data_sets.write("latin1.txt", inputs.lines(inputs.WORDS).encode("latin-1"))
    data_sets.write("line-ends.txt", "1\r2 3\n4\n5\n6\n7\n")
    data_sets.write("classes.txt", "dog\ncat\n")
    data_sets.write("batches.meta.txt", inputs.lines("abcdefghij"))
    data_sets.write("kinds.txt", inputs.lines(f"Iris-{kind}" for kind in "zyx"))
    data_sets.write("tokenizer.json", json.dumps(TOKENIZER))
    chats = ({"prompt": "a" * (n % 4 + 1), "completion": "ab" * n} for n in range(9))
    data_sets.write("chats.jsonl", inputs.lines(map(json.dumps, chats)))
    np.save("chosen.npy", [9, 3, 3, 20, 1, 0, 7])
    np.savez("arrays.npz", x=np.eye(9), y=np.arange(9))
    Path("arrays").mkdir()
    for number in range(7):
        np.save(f"arrays/{number}.npy", np.full((number + 1, 2), number))
    feather.write_feather(pq.read_table("table.parquet"), "table.arrow")
    headrace("stats", "flowers.csv", "-o", "stats.json", parser_chain="csv(label=2)")
    for container in ("recordio", "tfrecord", "tar"):
        headrace("pack", "ids.txt", "-o", "ids", container=container, parser_chain="ints")
    for name in ("digits", "frames", "ngrams"):
        shutil.copy(build / "plugins" / f"{name}.so", here)


def case(source, chain=None, **options):
    usual = {"batch_size": 4, "shuffle": True, "buffer_size": 16, "seed": 3}
    given = {"sources" if isinstance(source, list) else "source": source, "parser_chain": chain}
    return {name: value for name, value in (usual | given | options).items() if value is not None}


def ids(chain="", **options):
    return case("ids.txt", " | ".join(filter(None, ["ints", chain])), **options)


def photos(chain, **options):
    return case("photos", f"decode_image | {chain}", **options)


def crops(chain):
    return photos(f"random_crop(24) | {chain}")


def boxes(chain, **options):
    reader = "coco(photos, masks=true)"
    return case("coco.json", f"decode_image | {chain}", format=reader, needs=["photos"], **options)


def speech(chain, **options):
    return case("speech", f"decode_audio(in=data) | {chain}", format="librispeech", **options)


def mixture(**options):
    chains = ["ints", 'tokenize("tokenizer.json") | cast(int64)', "select(ids)"]
    given = {"weights": [1, 2, 1], "source_chains": chains, "needs": ["tokenizer.json"]}
    return case(["ids.txt", "words.txt", "table.parquet"], **given | options)


RECORDIO, TFRECORD = "ids-00000.recordio", "ids-00000.tfrecord"
FOLLOW = "read_file | decode_image | follow(boxes=boxes) | letterbox(24)"
TWO_FIELDS = "duplicate(ids, labels)"
RANK = {"rank": 1, "world_size": 2}
WHOLE = {"pack": "whole", "pack_length": 8}

READERS = {
    "folder": case("photos"),
    "list": case("list.txt", needs=["photos"]),
    "coco": boxes("resize([24, 24])"),
    "yolo": case(
        "set/images/train", format='yolo(label_root="yolo-labels")', needs=["yolo-labels"]
    ),
    "librispeech": case("speech"),
    "text": case("words.txt"),
    "recordio": case(RECORDIO, "lod_tensors(ids)"),
    "tfrecord": case(TFRECORD),
    "mxnet": case("pets.idx", needs=["pets.rec"]),
    "tar": case("ids-00000.tar"),
    "npz": case("arrays.npz"),
    "zip": case("photos.zip"),
    "megatron": case("corpus.bin", needs=["corpus.idx"]),
    "mmap": case("rows.npy"),
    "cifar": case("data_batch_1.bin", needs=["batches.meta.txt"]),
    "parquet": case("table.parquet"),
    "tokens": case("tokens.bin", format="tokens(uint32, window=100)"),
    "arrow_ipc": case("table.arrow"),
    "arrow": case("table.arrow"),
    "plugin": case("all.frames", format='plugin("./frames.so")', needs=["frames.so"]),
}
READERS = {name: {"format": name} | each for name, each in READERS.items()}

STEPS = {
    "read_file": case("manifest.jsonl", "json(path, label) | read_file", needs=["photos"]),
    "decode_image": photos("center_crop(20)"),
    "decode_jpeg": case(
        "linked.parquet", 'decode_jpeg(in="image.bytes") | center_crop(20)', needs=["photos"]
    ),
    "decode_mask": case("outlines", "decode_mask | center_crop(20)"),
    "follow": case("manifest.parquet", FOLLOW, needs=["photos"]),
    "unfollow": boxes("letterbox(24) | unfollow | random_flip"),
    "keep_transform": boxes("letterbox(24) | keep_transform"),
    "to_fractions": boxes("letterbox(24) | to_fractions"),
    "resize": photos("resize([20, 24])"),
    "center_crop": boxes("center_crop(36)"),
    "random_crop": boxes("random_crop(24)"),
    "random_resized_crop": boxes("random_resized_crop(24)"),
    "random_flip": boxes("random_flip | pad_image"),
    "random_resize": boxes("random_resize([20, 28]) | pad_image"),
    "random_size_crop": boxes("random_size_crop(12, 30) | pad_image"),
    "random_rot90": boxes("random_rot90 | pad_image"),
    "random_affine": boxes("letterbox(24) | random_affine(20)"),
    "letterbox": boxes("letterbox(24)"),
    "mosaic": boxes("mosaic(32)"),
    "color_jitter": crops("color_jitter(0.4, 0.4, 0.4, 0.1)"),
    "hsv_jitter": crops("hsv_jitter"),
    "solarize": crops("solarize"),
    "grayscale": crops("grayscale"),
    "gaussian_blur": crops("gaussian_blur(3)"),
    "rand_augment": crops("rand_augment"),
    "trivial_augment": crops("trivial_augment"),
    "auto_augment": crops("auto_augment"),
    "random_erasing": crops("random_erasing"),
    "subtract_mean": crops("subtract_mean(100, dtype=float16)"),
    "normalize": crops("normalize(imagenet, dtype=bfloat16)"),
    "pad_image": boxes("normalize | pad_image(8, pixel_mask=true)"),
    "resize_to_bucket": photos("resize_to_bucket([[16, 24], [24, 16]])", bucket_by="aspect"),
    "patchify": photos("resize(multiple=8) | normalize | patchify(4)"),
    "mixup": crops("normalize | one_hot(2, in=label) | mixup"),
    "cutmix": crops("normalize | one_hot(2, in=label) | cutmix"),
    "decode_audio": case(
        "speech.jsonl",
        "json | read_file(in=audio_filepath) | decode_audio(8000, duration=duration)",
        needs=["speech"],
    ),
    "random_segment": speech("random_segment(0.1)"),
    "speed_perturb": speech("speed_perturb"),
    "random_gain": speech("random_gain"),
    "log_mel": speech("log_mel(seconds=0.5)"),
    "fbank": speech("fbank(20) | pad_sequence"),
    "normalize_utterance": speech("normalize_utterance"),
    "spec_augment": speech("fbank(40) | spec_augment"),
    "cache": ids('cache(file="written/ids.cache")', needs=["written"]),
    "lod_tensors": case(RECORDIO, "lod_tensors(ids)"),
    "decode_npy": case("arrays", "decode_npy(ragged=true)", format="folder"),
    "cast": ids("cast(uint64)"),
    "scale": ids("scale(1/3)"),
    "reshape": case("rows.npy", "reshape([3, 1, 2])"),
    "log1p": ids("log1p"),
    "one_hot": case("labels.npy", "one_hot(5)"),
    "stack": case("table.parquet", "stack(n, score)"),
    "fill_missing": case("table.parquet", "fill_missing(0, in=score, indicator=gaps)"),
    "standardize": case(
        "flowers.csv", 'csv(label=2) | standardize("stats.json")', needs=["stats.json"]
    ),
    "truncate": ids("truncate(3)"),
    "pad_sequence": ids("pad_sequence(mask=attention_mask)"),
    "filter": ids("filter(min_length=4)"),
    "select": case("table.parquet", "select(name)"),
    "rename": ids("rename(ids=input_ids)"),
    "duplicate": ids(TWO_FIELDS),
    "ints": case("ids.txt", "ints(int8)"),
    "floats": case("housing.data", "floats(float64)"),
    "csv": case("homes.csv", "csv(label=price, categorical=town)", batch_size=64),
    "criteo": case("clicks.tsv", "criteo", batch_size=64),
    "libsvm": case("sparse.libsvm", "libsvm"),
    "multislot": case("slots.txt", "multislot(words:int64, label:int64:1)"),
    "decode_text": case("words.txt", "decode_text"),
    "tokenize": case("words.txt", 'tokenize("tokenizer.json")', needs=["tokenizer.json"]),
    "chat": case(
        "chats.jsonl", 'chat("tokenizer.json", template=chatml)', needs=["tokenizer.json"]
    ),
    "hash": ids("hash(7)"),
    "class_id": case(
        "flowers.csv", 'csv(text=2) | class_id(file="kinds.txt", in=column2)', needs=["kinds.txt"]
    ),
    "tf_example": case(TFRECORD, "tf_example"),
    "json": case("manifest.jsonl", "json"),
    "plugin": case(
        "words.txt", 'plugin("./ngrams.so", buckets=50, dropout=0.3)', needs=["ngrams.so"]
    ),
}

OPTIONS = {
    "source": ids(),
    "sources": case(["ids.txt", "words.txt"]),
    "names": case(["rows.npy", "labels.npy"], names=["x", "y"]),
    "weights": case(["ids.txt", "words.txt"], weights=[1, 2.5]),
    "weights_by": mixture(weights_by="ids", pack="cut", pack_length=16, steps_per_epoch=5),
    "source_chains": case([RECORDIO] * 2, weights=[1, 2], source_chains=["lod_tensors(ids)"] * 2),
    "source_formats": mixture(
        source_formats=["text", "", "parquet(ids)"],
        source_chains=["ints", "tokenize | cast(int64)", ""],
        needs=[],
    ),
    "format": case("tokens.bin", format="mmap(dtype=int16, shape=[50, 2])"),
    "encoding": case("latin1.txt", encoding="latin1"),
    "parser_chain": ids(),
    "parser": case("digits.npy", parser="./digits.so", needs=["digits.so"]),
    "batch_size": ids(batch_size=7),
    "last_batch": ids(last_batch="drop"),
    "bucket_by": speech("log_mel | pad_sequence", bucket_by="duration"),
    "bucket_size": ids(bucket_by="ids", bucket_size=8),
    "batch_tokens": ids("pad_sequence", batch_tokens=24, batch_size=None),
    "batch_seconds": speech("speed_perturb | fbank(20) | pad_sequence", batch_seconds=0.7),
    "pack_length": ids(pack_length=8),
    "pack": case(
        "chats.jsonl", 'chat("tokenizer.json", template=chatml)', pack="whole", pack_length=64
    ),
    "pad_values": ids(TWO_FIELDS, pad_values=["ids=77", "labels=-1"], **WHOLE),
    "pack_window": ids(pack_window=2, **WHOLE),
    "pack_overlong": ids(pack_overlong="drop", **WHOLE),
    "shuffle": ids(),
    "seed": crops("random_flip") | {"seed": 2**40 + 1},
    "shuffle_mode": ids(shuffle_mode="global"),
    "buffer_size": ids(shuffle_mode="buffer", buffer_size=5),
    "buffer_bytes": case(
        "clicks.tsv", shuffle_mode="buffer", buffer_size=8192, buffer_bytes=4096, batch_size=64
    ),
    "split": ids(split="0:0.2,0.4:1"),
    "split_seed": ids(split="0:0.5", split_seed=2),
    "stratify": case("flowers.csv", "csv(label=2)", split="0:0.3", stratify=True),
    "indices": ids(indices="chosen.npy", needs=["chosen.npy"], shuffle=None),
    "limit": ids(limit=9),
    "classes": case("photos", classes="classes.txt", needs=["classes.txt"]),
    "meta": case("photos", meta=True),
    "epochs": ids(epochs=3),
    "steps_per_epoch": ids(steps_per_epoch=11),
    "refill": ids("filter(min_length=4)", refill=True, epochs="forever", **RANK),
    "buffer_type": ids(buffer_type="mmap"),
    "threads": ids(threads=3),
    "prefetch": ids(prefetch=1),
    "memory_limit": ids(memory_limit="1M"),
    "on_error": case("bad-ids.txt", "ints", on_error="skip"),
    "max_errors": case("bad-ids.txt", "ints", on_error="skip", max_errors=2, fails="max_errors"),
    "compat_level": case("line-ends.txt", compat_level=1),
    "timeout": ids(timeout=600),
    "max_record_bytes": ids(max_record_bytes=20, on_error="skip"),
    "max_pixels": photos("resize([8, 8])", max_pixels=1599, on_error="skip"),
    "verify": case("untidy", "decode_image | center_crop(4)", verify=True, on_error="skip"),
    "device": ids(device="cpu"),
    "lazy_device": ids(lazy_device=True),
    "pin_memory": ids(pin_memory=True),
    "rank": ids(last_batch="short", **RANK),
    "world_size": boxes("mosaic(24)", world_size=2),
    "virtual_ranks": mixture(
        weights_by="ids", pack_window=4, epochs="forever", virtual_ranks=4, **WHOLE, **RANK
    ),
    "shard": ids(shard="auto"),
    "trace": ids(trace="written/trace.json"),
    "jpeg_index": photos("random_resized_crop(8)", jpeg_index="none"),
}
