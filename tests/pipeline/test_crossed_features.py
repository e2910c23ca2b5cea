"""Seeded crossings of containers, media, orders and batching, whose bytes no setting may change.

test_model.c holds the order to a plain model. Here each reader is compared with the same reader on
one thread, in plain C, unfused and on local files. HEADRACE_TEST_SEEDS=FIRST:END runs other seeds.
"""

import hashlib
import itertools
import os
import random
import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pytest
from headrace import Reader, join_states

from bench import servers
from tests.pipeline import crossed_data

pytestmark = pytest.mark.filterwarnings("ignore::headrace.DataWarning")

SEEDS = range(*map(int, os.environ.get("HEADRACE_TEST_SEEDS", "0:200").split(":")))
MOST_BATCHES = 14
PLAIN = {"HEADRACE_CPU": "c", "HEADRACE_FUSE": "0"}
END = "the end of an epoch"


def tables(stem):
    return [(stem + ending, "") for ending in ("-{0..1}.parquet", ".feather", ".arrow")]


def files(stem):
    named = [(stem + ending, "json(path, label) | read_file") for ending in (".jsonl", ".jsonl.gz")]
    return [*tables(stem), *named, (f"{stem}.paths.parquet", "read_file"), (f"{stem}.zip", "")]


@dataclass
class Medium:
    sources: list[tuple[str, str]]  # a name, and the steps that give the medium's common fields
    decoders: list[str]
    endings: list[tuple[str, dict]]  # the later steps, and the options that go with them
    counted: str | None = None  # a field for weights_by
    format: str | None = None


SEQUENCES = [
    ("", {}),
    ("filter(in=ids, min_length=5)", {}),
    ("", {"bucket_by": "ids", "bucket_size": 9}),
    ("pad_sequence(in=ids, side=left, mask=mask)", {"bucket_by": "ids", "batch_tokens": 90}),
    ("", {"pack": "cut", "pack_length": 16}),
    ("", {"pack": "whole", "pack_length": 24, "pack_window": 3}),
    ("", {"pack": "whole", "pack_length": 12, "pack_overlong": "drop"}),
]
BY_ASPECT = {"bucket_by": "aspect", "bucket_size": 12}
GEOMETRY = [
    ("random_resized_crop(20) | random_flip | normalize(imagenet)", {}),
    ("random_affine(20, interpolation=bilinear) | letterbox(24) | hsv_jitter", {}),
    ("mosaic(32, p=0.7) | random_flip", {}),
    ("random_resize([16, 24]) | random_rot90 | normalize | pad_image(8)", {}),
    ("resize(16) | pad_image", BY_ASPECT),
    ("resize_to_bucket([[16, 24], [24, 16]], crop=random)", BY_ASPECT),
]
PHOTOS = [*GEOMETRY, ("resize(max_area=600, multiple=8) | rand_augment | patchify(4)", {})]
BY_DURATION = {"bucket_by": "duration", "bucket_size": 12}
SPEECH = [
    ("random_segment(0.04) | random_gain", {}),
    ("speed_perturb | fbank(12) | spec_augment(time_share=0.5)", BY_DURATION),
    ("log_mel(12) | pad_sequence", BY_DURATION),
    ("log_mel(12, seconds=0.5)", {}),
]
FOLLOW = (
    "decode_mask(in=mask) | decode_image(in=data) | follow(boxes=boxes, labels=labels, mask=mask)"
)
MEDIA = [
    Medium(
        files("texts"), ['tokenize("TOKENIZER", in=data, eos=2) | select(ids)'], SEQUENCES, "ids"
    ),
    Medium(
        [*tables("chats"), ("chats.jsonl", ""), ("chats.jsonl.gz", "")],
        ['chat("TOKENIZER", template=chatml)'],
        SEQUENCES,
        "labels",
    ),
    Medium(
        [("stored.npz", ""), ("deflated.npz", "")],
        ["standardize(0.5, 0.3, in=x)"],
        [("", {}), ("filter(in=label, min=1)", {}), ("", {"bucket_by": "label"})],
    ),
    Medium(files("photos"), ["decode_image(in=data)"], PHOTOS),
    Medium(tables("scenes"), [FOLLOW], GEOMETRY, "labels"),
    Medium([("coco.json", "")], ["decode_image"], GEOMETRY, format="coco(masks=semantic)"),
    Medium([("coco.json", "")], ["decode_image"], GEOMETRY, format="coco(masks=true)"),
    Medium(files("speech"), ["decode_audio(16000, in=data)"], SPEECH, "audio"),
]


def joined(*steps):
    return " | ".join(filter(None, steps))


@dataclass
class Scenario:
    sources: list[tuple[str, str]]
    decoder: str
    ending: str
    options: dict
    folder: str  # clean or damaged

    def given(self, **options):
        return replace(self, options=self.options | options)

    def has(self, *names):
        return any(name in self.options or name in self.ending for name in names)


def draw_order(rng):
    options = {"shuffle": rng.random() < 0.7, "seed": rng.randrange(1000)}
    if options["shuffle"] and rng.random() < 0.3:
        options |= {"shuffle_mode": "buffer", "buffer_size": rng.randint(1, 20)}
    choices = [
        {"indices": rng.choices(range(crossed_data.RECORDS), k=rng.randint(1, 30))},
        {"split": "0:0.3,0.5:1"},
        {"split": "0.2:0.9", "stratify": True},
        {"limit": rng.randint(1, 30)},
    ]
    return options | rng.choice([{}] * 5 + choices)


def draw_batching(rng):
    options = {"batch_size": rng.choice([1, 2, 4, 6])}
    options["last_batch"] = rng.choice(["keep", "drop", "pad", "short", "short"])
    steps = {"steps_per_epoch": rng.randint(1, 8)}
    options |= rng.choice([{}, {}, steps, steps, {"epochs": "forever"}])
    ranks = rng.choice([0, 0, 1, 2, 3])
    if ranks:
        options |= {"world_size": ranks, "rank": rng.randrange(ranks)}
        if rng.random() < 0.4:
            options |= {"virtual_ranks": 2 * ranks, "batch_size": rng.choice([2, 4])}
        elif rng.random() < 0.5 and options.keys() & {"steps_per_epoch", "epochs"}:
            options["refill"] = True
    return options


def draw_scenario(rng):
    medium = rng.choice(MEDIA)
    ending, options = rng.choice(medium.endings)
    options = options | draw_order(rng) | draw_batching(rng) | {"format": medium.format}
    sources = rng.choices(medium.sources, k=rng.choice([1, 1, 1, 2, 3]))
    if len(sources) > 1:
        options["weights"] = [rng.randint(1, 4) for _ in sources]
        options["weights_by"] = rng.choice([None, medium.counted])
    folder = rng.choice(["clean", "damaged"])
    options["on_error"] = "skip" if folder == "damaged" and rng.random() < 0.9 else "fail"
    return Scenario(sources, rng.choice(medium.decoders), ending, options, folder)


class Opener:
    """Opens a scenario's readers, with settings that must not matter."""

    def __init__(self, root, url, scratch, monkeypatch):
        self.root, self.url, self.scratch, self.monkeypatch = root, url, scratch, monkeypatch

    def __call__(self, scenario, environment=PLAIN, remote=False, cache="", threads=1, **settings):
        for name, value in environment.items():
            self.monkeypatch.setenv(name, value)
        folder = f"{self.url if remote else self.root}/{scenario.folder}"
        sources = [f"{folder}/{name}" for name, _ in scenario.sources]
        decoder = scenario.decoder.replace("TOKENIZER", f"{self.root}/clean/tokenizer.json")
        chains = [
            joined(steps, decoder, cache.replace("FILE", f"{self.scratch}/{i}.cache"))
            for i, (_, steps) in enumerate(scenario.sources)
        ]
        settings |= scenario.options | {"threads": threads}
        if len(sources) == 1:
            return Reader(sources[0], joined(chains[0], scenario.ending), **settings)
        return Reader(sources, scenario.ending or None, source_chains=chains, **settings)


def draw_and_read(opener, rng):
    """Half of all draws are refused, so most refused ones are drawn again."""
    while True:
        scenario = draw_scenario(rng)
        expected = stream(opener, scenario)
        if not has_failed(expected[:1]) or rng.random() < 0.2:
            return scenario, expected


def draw_settings(rng):
    tier = rng.choice(["", "", "-avx512"])
    return {
        "environment": {"HEADRACE_CPU": tier, "HEADRACE_FUSE": rng.choice("011")},
        "threads": rng.randint(1, 5),
        "prefetch": rng.randint(1, 4),
        "memory_limit": rng.choice([None, None, 50_000, 1 << 22]),
        "buffer_type": rng.choice([None, "read", "mmap"]),
        "remote": rng.random() < 0.25,
    }


def digest(array):
    return f"{array.dtype}{list(array.shape)} {hashlib.sha1(array.tobytes()).hexdigest()[:10]}"


def content(batch):
    return {
        name: [digest(np.asarray(part)) for part in (tensor, *tensor.lod)]
        for name, tensor in batch.items()
    }


def rows(batch):
    """None for a row that is not valid."""
    columns = []
    for name in sorted(batch.keys() - {"_valid", "_cu_seqlens"}):
        values = np.asarray(batch[name])
        if batch[name].lod_levels:
            values = [values[start:end] for start, end in itertools.pairwise(batch[name].lod[0])]
        columns.append([digest(value) for value in values])
    valid = np.asarray(batch["_valid"]) if "_valid" in batch else [True] * len(columns[0])
    return [
        row if good else None for row, good in zip(zip(*columns, strict=True), valid, strict=True)
    ]


def failure(error):
    """A message names all the steps that are fused with the one that failed."""
    return re.sub(r"(?<=\w)(\+\w+)+:", ":", f"failed: {error}")


def events(reader, view=content, epochs=2):
    """Batches and the ends of epochs, up to a refusal or failure, whose message comes last."""
    try:
        for _ in range(epochs):
            yield from map(view, reader)
            yield END
    except ValueError as error:
        yield failure(error)


def stream(opener, scenario, view=content, epochs=2, most=MOST_BATCHES, **settings):
    try:
        with opener(scenario, **settings) as reader:
            found = list(itertools.islice(events(reader, view, epochs), most))
    except ValueError as error:
        found = [failure(error)]
    local = str(opener.root)
    return [each.replace(opener.url, local) if has_failed([each]) else each for each in found]


def has_failed(found):
    return isinstance(found[-1], str) and found[-1] != END


def check_settings(opener, scenario, expected, rng):
    for _ in range(2):
        settings = draw_settings(rng)
        assert stream(opener, scenario, **settings) == expected, settings
    if scenario.folder == "clean":
        assert stream(opener, scenario.given(on_error="skip")) == expected


def check_cache(opener, scenario, expected, rng):
    """A file is filled, and then read."""
    options = rng.choice(["", "10K, ", 'file="FILE", '])
    for _ in range(1 + ("FILE" in options)):
        settings = draw_settings(rng) | {"cache": f"cache({options}same_draws=true)"}
        found = stream(opener, scenario, **settings)
        if has_failed(expected[:1]):  # the step moves the columns that a refusal names
            assert has_failed(found[:1]), settings
        else:
            assert found == expected, settings


def check_resuming(opener, scenario, expected, rng):
    stops = [i + 1 for i, event in enumerate(expected) if isinstance(event, dict)]
    if not stops:
        return
    stop, before, after = rng.choice(stops), draw_settings(rng), draw_settings(rng)
    with opener(scenario, **before) as reader:
        running = events(reader)
        assert list(itertools.islice(running, stop)) == expected[:stop], before
        state = reader.state_dict()
    with opener(scenario, **after) as reader:
        reader.load_state_dict(state)
        rest = itertools.islice(events(reader), len(expected) - stop)
        assert list(rest) == expected[stop:], (stop, before, after)


def valid_rows(opener, scenario):
    found = stream(opener, scenario, rows, epochs=1, most=None)
    assert not has_failed(found)
    return Counter(row for batch in found[:-1] for row in batch if row)


def check_shards_and_skips(opener, scenario):
    """Over all ranks, an epoch has the rows of one reader, and a skip changes no other row."""
    dropped = {"rank", "world_size", "virtual_ranks"}
    alone = replace(
        scenario, options={k: v for k, v in scenario.options.items() if k not in dropped}
    )
    whole = valid_rows(opener, alone)
    ranks = [scenario.given(rank=rank) for rank in range(scenario.options.get("world_size", 0))]
    if ranks:
        assert sum((valid_rows(opener, rank) for rank in ranks), Counter()) == whole
    if scenario.folder == "damaged" and not scenario.has("mosaic"):
        assert whole <= valid_rows(opener, replace(alone, folder="clean"))


def check_virtual_ranks(opener, scenario, rng):
    """A job of any size goes on from the states of another, with the same global batches."""
    count = scenario.options["virtual_ranks"]

    def job(size):
        own = scenario.given(world_size=size, batch_size=2 * count // size)
        return [opener(own.given(rank=rank), **draw_settings(rng)) for rank in range(size)]

    def steps(readers, most):
        batches = itertools.islice(zip(*readers, strict=True), most)
        return [[row for batch in step for row in rows(batch)] for step in batches]

    unbroken = steps(job(1), 6)
    stop = rng.randint(0, len(unbroken))
    first, second = job(rng.choice([2, count])), job(rng.choice([1, 2, count // 2]))
    assert steps(first, stop) == unbroken[:stop]
    state = join_states(reader.state_dict() for reader in first)
    for reader in second:
        reader.load_state_dict(state)
    assert steps(second, 6 - stop) == unbroken[stop:]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    if not servers.NGINX:
        pytest.skip("needs nginx, which ./dev test python fetches")
    root = tmp_path_factory.mktemp("crossed")
    crossed_data.write_all(root / "clean", ())
    crossed_data.write_all(root / "damaged", crossed_data.DAMAGED)
    with servers.nginx(root) as port:
        yield root, f"http://127.0.0.1:{port}"


@pytest.mark.parametrize("seed", SEEDS)
def test_no_setting_changes_the_bytes_or_a_refusal(served, tmp_path, monkeypatch, seed):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    opener, rng = Opener(*served, tmp_path, monkeypatch), random.Random(seed)
    scenario, expected = draw_and_read(opener, rng)
    print(scenario, expected[-1] if has_failed(expected) else "", sep="\n")
    check_settings(opener, scenario, expected, rng)
    check_cache(opener, scenario, expected, rng)
    if has_failed(expected):
        return
    check_resuming(opener, scenario, expected, rng)
    # Rows are alike only where their padding does not depend on the batch.
    if scenario.has("pad_") or (scenario.folder, scenario.options["on_error"]) == (
        "damaged",
        "fail",
    ):
        return
    if scenario.has("virtual_ranks"):
        check_virtual_ranks(opener, scenario, rng)
    is_cut = scenario.has("steps_per_epoch", "epochs", "limit", "weights", "pack")
    if not is_cut and scenario.options["last_batch"] != "drop":
        check_shards_and_skips(opener, scenario)
