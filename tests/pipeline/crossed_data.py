"""Texts, chats, arrays, photos, scenes and speech, each in several containers."""

import gzip
import io
import json
import wave
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from tests.support.scenes import encoded, paint

RECORDS = 36
WORDS = ["?", "<|im_start|>", "<|im_end|>", "user", "assistant", *"abcdefgh"]
# These are bad records in the damaged copy of the data.
DAMAGED = (3, 16, 17, 35)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def write_lines(stem, rows):
    text = "".join(json.dumps(row) + "\n" for row in rows)
    write(stem.with_suffix(".jsonl"), text)
    write(stem.with_suffix(".jsonl.gz"), gzip.compress(text.encode()))


def write_tables(stem, rows):
    table = pa.Table.from_pylist(rows)
    for part, own in enumerate([table[:15], table[15:]]):
        pq.write_table(own, f"{stem}-{part}.parquet", row_group_size=8, write_batch_size=3)
    packed = pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_file(f"{stem}.feather", table.schema, options=packed) as writer:
        writer.write_table(table, 7)
    with pa.ipc.new_stream(f"{stem}.arrow", table.schema) as writer:
        writer.write_table(table, 5)


def write_files(stem, files):
    """In tables, in a zip archive, and as files that a manifest names."""
    write_tables(stem, [{"data": data, "label": i % 3} for i, (_, data) in enumerate(files)])
    rows = [
        {"path": f"{stem.name}/{i % 3}/{i}.{kind}", "label": i % 3}
        for i, (kind, _) in enumerate(files)
    ]
    with zipfile.ZipFile(f"{stem}.zip", "w") as archive:
        for i, (row, (_, data)) in enumerate(zip(rows, files, strict=True)):
            write(stem.parent / row["path"], data)
            archive.writestr(row["path"].partition("/")[2], data, i % 2 * zipfile.ZIP_DEFLATED)
    write_lines(stem, rows)
    pq.write_table(pa.Table.from_pylist(rows), f"{stem}.paths.parquet", row_group_size=10)


def write_language(root, rng, bad):
    def words():
        return " ".join(rng.choice(WORDS[5:], rng.integers(1, 14)))

    special = [{"id": i, "content": WORDS[i], "special": True, "normalized": False} for i in (1, 2)]
    vocabulary = {word: i for i, word in enumerate(WORDS)}
    tokenizer = {
        "added_tokens": special,
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "?"},
    }
    write(root / "tokenizer.json", json.dumps(tokenizer))
    texts = [words().encode() + b"\xff" * (i in bad) for i in range(RECORDS)]
    write_files(root / "texts", [("txt", text) for text in texts])
    chats = [
        {"messages": [{"role": role, "content": words()} for role in roles]}
        for roles in [("nobody" if i in bad else "user", "assistant") for i in range(RECORDS)]
    ]
    write_lines(root / "chats", chats)
    write_tables(root / "chats", chats)


def write_arrays(root, rng):
    arrays = {"x": rng.random((RECORDS, 5), np.float32), "label": np.arange(RECORDS) % 3}
    np.savez(root / "stored.npz", **arrays)
    np.savez_compressed(root / "deflated.npz", **arrays)


def write_images(root, rng, bad):
    files, rows, images, things = [], [], [], []
    for i in range(RECORDS):
        height, width = map(int, rng.integers(24, 72, 2))
        classes, boxes = paint(rng, height, width)
        small = Image.fromarray(rng.integers(256, size=(5, 5, 3), dtype=np.uint8))
        kind = ("jpeg", "png", "jpeg", "webp")[i % 4]
        data = encoded(np.asarray(small.resize((width, height))), kind)
        files.append((kind, data[: len(data) * 3 // 4] if i in bad else data))
        boxes = boxes[: i % 5].tolist()
        row = {"data": files[-1][1], "mask": encoded(classes), "labels": list(range(len(boxes)))}
        rows.append(row | {"boxes": [number for box in boxes for number in box]})
        name = f"photos/{i % 3}/{i}.{kind}"
        images.append({"id": i, "file_name": name, "width": width, "height": height})
        for label, (left, top, right, bottom) in enumerate(boxes):
            thing = {"image_id": i, "category_id": label}
            thing["bbox"] = [left, top, right - left, bottom - top]
            things.append(thing | {"segmentation": [[left, top, right, top, left, bottom]]})
    write_files(root / "photos", files)
    write_tables(root / "scenes", rows)
    categories = [{"id": label, "name": str(label)} for label in range(4)]
    content = {"images": images, "annotations": things, "categories": categories}
    write(root / "coco.json", json.dumps(content))


def write_speech(root, rng, bad):
    files = []
    for i in range(RECORDS):
        file = io.BytesIO()
        with wave.open(file, "wb") as recording:
            recording.setparams((1 + i % 2, 2, (8000, 8000, 11025)[i % 3], 0, "NONE", ""))
            recording.writeframes(rng.bytes(4 * rng.integers(500, 1500)))
        files.append(("wav", file.getvalue()[: 30 if i in bad else None]))
    write_files(root / "speech", files)


def write_all(root, bad):
    rng = np.random.default_rng(0)
    write_language(root, rng, bad)
    write_arrays(root, rng)
    write_images(root, rng, bad)
    write_speech(root, rng, bad)
