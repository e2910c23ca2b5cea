"""The files that the pages' code blocks read. A page gets those that it mentions."""

import gzip
import importlib.util
import json
import wave

import numpy as np
import tifffile
from headrace.executor import Executor, Program
from PIL import Image

MAKERS = {}
BREEDS = ["beagle", "collie", "poodle"]


def makes(name):
    return lambda function: MAKERS.setdefault(name, function)


def photo(path, number):
    noise = np.random.default_rng(number).integers(256, size=(6, 8, 3), dtype=np.uint8)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(noise).resize((320 + number, 260)).save(path)


def lines(path, rows, separator):
    path.write_text("".join(separator.join(map(str, row)) + "\n" for row in rows))


@makes("photos")
def class_folders(path):
    for number in range(12):
        photo(path / BREEDS[number % 3] / f"{number}.jpg", number)


def recording(path, number):
    """A 16-bit WAV at 16 kHz. Those of higher numbers are longer."""
    samples = np.random.default_rng(number).integers(-3000, 3000, 8000 + 999 * number, np.int16)
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes(samples.tobytes())


@makes("utterances")
def flat_recordings(path):
    for number in range(12):
        recording(path / f"{number}.wav", number)


@makes("LibriSpeech/dev-clean")
def chapter_with_transcript(path):
    for number in range(6):
        recording(path / f"84/121/84-121-{number:04}.wav", number)
    lines(path / "84/121/84-121.trans.txt", ([f"84-121-{n:04}", "GO ON"] for n in range(6)), " ")


@makes("cv-corpus")
def common_voice(path):
    for number in range(6):
        recording(path / f"en/clips/{number}.wav", number)
    rows = (("c0ffee", f"{n}.wav", '"Go on, she said.') for n in range(6))
    lines(path / "en/train.tsv", [("client_id", "path", "sentence"), *rows], "\t")


@makes("train_manifest.json")
def nemo_manifest(path):
    recording(path.parent / "talk.wav", 20)
    row = {"audio_filepath": "talk.wav", "duration": 0.5, "text": "go on"}
    path.write_text(3 * f"{json.dumps(row)}\n{json.dumps(row | {'offset': 1})}\n")


@makes("speech_commands")
def spoken_words(path):
    for number in range(9):
        recording(path / ("yes", "no", "_background_noise_")[number % 3] / f"{number}.wav", number)
    (path / "testing_list.txt").write_text("yes/0.wav\n")
    (path / "validation_list.txt").write_text("no/1.wav\n")


@makes("segments.jsonl")
def parts_of_one_recording(path):
    recording(path.parent / "talk.wav", 11)
    rows = [{"audio_filepath": "talk.wav", "offset": n / 50, "duration": 0.1} for n in range(8)]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


@makes("transcripts.jsonl")
def transcribed_recordings(path):
    rows = [{"path": f"spoken/{n}.wav", "text": "THE CAT" + n * " SAT"} for n in range(12)]
    for number, row in enumerate(rows):
        recording(path.parent / row["path"], number)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


@makes("wav2vec2-base-960h")
def vocabulary_of_characters(path):
    path.mkdir()
    tokens = ["<pad>", "<unk>", *"|ACEHST"]
    (path / "vocab.json").write_text(json.dumps({token: n for n, token in enumerate(tokens)}))


@makes("whisper-tiny")
def tokenizer_with_tasks(path):
    path.mkdir()
    byte_level_tokenizer(path / "tokenizer.json", ["endoftext", "en", "transcribe", "notimestamps"])


@makes("flat")
def flat_folder(path):
    for number in range(12):
        photo(path / f"{number}.jpg", number)


@makes("signs.jsonl")
def annotated_photos(path):
    rows = []
    for number in range(12):
        photo(path.parent / "signs" / f"{number}.jpg", number)
        Image.new("L", (320 + number, 260), number).save(path.parent / "signs" / f"{number}.png")
        names = {"photo": f"signs/{number}.jpg", "stencil": f"signs/{number}.png"}
        rows.append(names | {"boxes": [[20, 30, 100, 80], [150, 90, 60, 120]], "labels": [1, 2]})
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


@makes("voc")
def photos_and_masks(path):
    (path / "masks").mkdir(parents=True)
    for number in range(12):
        photo(path / "images" / f"{number}.jpg", number)
        Image.new("L", (320 + number, 260), number).save(path / "masks" / f"{number}.png")


@makes("objects.parquet")
def hugging_face_objects(path):
    if not importlib.util.find_spec("pyarrow"):
        return
    import pyarrow.parquet

    photo(path.with_suffix(".jpg"), 0)
    image = {"bytes": path.with_suffix(".jpg").read_bytes(), "path": "0.jpg"}
    objects = {"bbox": [[20, 30, 100, 80], [150, 90, 60, 120]], "category": [1, 2], "id": [0, 1]}
    pyarrow.parquet.write_table(
        pyarrow.table({"image": [image] * 12, "objects": [objects] * 12}), path
    )


@makes("coco")
def coco_data_set(path):
    images, things = [], []
    for number in range(12):
        photo(path / "train2017" / f"{number}.jpg", number)
        images.append({"id": number, "file_name": f"{number}.jpg"})
        shape = {"bbox": [20, 30, 200, 180], "segmentation": [[20, 30, 220, 30, 120, 210]]}
        things.append({"image_id": number, "category_id": 16 + number % 3, **shape})
    categories = [{"id": 16 + number, "name": name} for number, name in enumerate(BREEDS)]
    (path / "annotations").mkdir()
    content = {"images": images, "annotations": things, "categories": categories}
    (path / "annotations" / "instances_train2017.json").write_text(json.dumps(content))


@makes("pets")
def yolo_data_set(path):
    (path / "labels" / "train").mkdir(parents=True)
    (path / "data.yaml").write_text(f"names: {BREEDS}\n")
    for number in range(12):
        photo(path / "images" / "train" / f"{number}.jpg", number)
        lines(path / "labels" / "train" / f"{number}.txt", [(number % 3, 0.5, 0.5, 0.6, 0.7)], " ")


@makes("scenes")
def scenes(path):
    path.mkdir()
    for number in range(4):
        bands = np.random.default_rng(number).integers(4096, size=(90, 120, 4), dtype=np.uint16)
        tifffile.imwrite(
            path / f"{number}.tif", bands, photometric="minisblack", planarconfig="contig"
        )


@makes("labels.csv")
def labels(path):
    lines(path, [("filename", "breed"), *((f"{n}.jpg", BREEDS[n % 3]) for n in range(12))], ",")


@makes("houses.csv")
def houses(path):
    rows = ((50 + n, 1 + n % 5, n % 40, 100 + 3 * n) for n in range(300))
    lines(path, [("area", "rooms", "age", "price"), *rows], ",")


@makes("resnet18")
def image_model(path):
    """A small network with that model's input."""
    program, executor = Program(), Executor(seed=1)
    image = program.var("x", [None, 3, 224, 224])
    scores = program.fc(program.conv2d(image, 2, 7, stride=32), 10)
    executor.run(program.startup)
    executor.scope.save_model(program, path, image, scores)


@makes("clicks.tsv")
def clicks(path):
    rows = ([n % 2, *range(n, n + 13), *(f"{n * k:08x}" for k in range(26))] for n in range(300))
    lines(path, rows, "\t")


@makes("ids.txt")
def ids(path):
    lines(path, (range(n, n + n % 7 + 1) for n in range(300)), " ")


@makes("corpus.jsonl")
def corpus(path):
    texts = ("the cat sat on the mat. " * (1 + n % 9) + f"That is {n}." for n in range(300))
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))


@makes("code.jsonl.gz")
def compressed_corpus(path):
    rows = (json.dumps({"text": f"print({n})\n" * (1 + n % 30)}) + "\n" for n in range(40))
    path.write_bytes(gzip.compress("".join(rows).encode()))


@makes("web.parquet")
def corpus_in_columns(path):
    if not importlib.util.find_spec("pyarrow"):
        return
    import pyarrow.parquet

    texts = [f"Page {n} is about the cat. " * (1 + n % 9) for n in range(300)]
    pyarrow.parquet.write_table(pyarrow.table({"content": texts, "number": range(300)}), path)


@makes("tokenizer.json")
def byte_level_tokenizer(path, special=("endoftext", "im_start", "im_end")):
    characters = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x144)]
    merges = [["t", "h"], ["th", "e"], ["Ġ", "the"], ["a", "t"]]
    tokens = [*map(chr, characters), *map("".join, merges)]
    vocab = {token: number for number, token in enumerate(tokens)}
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    added = [
        {"id": number, "content": f"<|{name}|>", "special": True, **flags}
        for number, name in enumerate(special, len(tokens))
    ]
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    model = {"type": "BPE", "vocab": vocab, "merges": merges}
    parts = {"added_tokens": added, "pre_tokenizer": byte_level, "decoder": byte_level}
    path.write_text(json.dumps({**parts, "model": model}))


@makes("chat-model")
def chat_model(path):
    path.mkdir()
    byte_level_tokenizer(path / "tokenizer.json")
    template = (
        "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    )
    config = {"tokenizer_class": "PreTrainedTokenizerFast", "chat_template": template}
    (path / "tokenizer_config.json").write_text(json.dumps(config))


@makes("chats.jsonl")
def chats(path):
    turns = ([("user", f"What follows {n}?"), ("assistant", f"{n + 1} does.")] for n in range(300))
    rows = ({"messages": [{"role": r, "content": text} for r, text in each]} for each in turns)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


@makes("pairs.jsonl")
def preference_pairs(path):
    rows = (
        {"prompt": f"What follows {n}?", "chosen": f"{n + 1} does.", "rejected": "Nothing."}
        for n in range(20)
    )
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


@makes("digits.bin")
def digits(path):
    np.random.default_rng(0).integers(10, size=(300, 785), dtype=np.uint8).tofile(path)


@makes("train.parquet")
def hugging_face_images(path):
    if not importlib.util.find_spec("pyarrow"):
        return
    import pyarrow.parquet

    photo(path.with_suffix(".jpg"), 0)
    image = {"bytes": path.with_suffix(".jpg").read_bytes(), "path": "0.jpg"}
    table = pyarrow.table({"image": [image] * 12, "label": [0, 1, 2] * 4})
    pyarrow.parquet.write_table(table, path, row_group_size=4)
