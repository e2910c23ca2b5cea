"""`pack`, against a model in plain Python."""

import itertools
import json
import random
from pathlib import Path

import headrace
import numpy as np
import pytest
from headrace import Reader

CHAIN = "json(ids:int32:ragged, labels:int64:ragged, number:int64)"
IGNORED = -100


def write(path, lengths):
    """Each element tells its document and its place."""
    documents = [
        {"ids": [1000 * n + i + 1 for i in range(size)], "labels": [n + i for i in range(size)]}
        | {"number": n}
        for n, size in enumerate(lengths)
    ]
    path.write_text("".join(json.dumps(each) + "\n" for each in documents))
    return documents


# A row of the model is a list of segments: (document, start, length).


def cut(lengths, size):
    elements = [(n, i) for n, length in enumerate(lengths) for i in range(length)]
    for first in range(0, len(elements), size):
        groups = itertools.groupby(elements[first : first + size], lambda each: each[0])
        yield [(*group[0], len(group)) for group in (list(each) for _, each in groups)]


def next_length(left, room, most):
    fitting = sorted((each[2] for each in left if each[2] <= min(room, most)), reverse=True)
    if not fitting or fitting[0] == room or 2 * fitting[0] < room:
        return fitting[0] if fitting else 0
    choices = [(fitting[0], fitting[0])]
    for first in sorted({n for n in fitting if n + fitting[-1] <= room}, reverse=True)[:8]:
        rest = fitting[fitting.index(first) + 1 :]
        choices.append((first + max((n for n in rest if first + n <= room), default=0), first))
    return max(choices)[1]


def fit(left, size):
    rows = []
    while left:
        row, room, length = [], size, max(each[2] for each in left)
        while length:
            row.append(next(each for each in left if each[2] == length))
            left.remove(row[-1])
            room -= length
            length = next_length(left, room, length)
        rows.append(row)
    return sorted(rows)


def whole(lengths, size, window, overlong):
    waiting, elements = [], 0
    for n, length in enumerate(lengths):
        kept = {"split": length, "truncate": size, "drop": 0}[overlong] if length > size else length
        waiting += [(n, start, min(size, kept - start)) for start in range(0, kept, size)]
        elements += length
        if elements >= window * size or n == len(lengths) - 1:
            yield from fit(waiting, size)
            waiting, elements = [], 0


def batch_of(rows, documents, size, pads=(0, IGNORED)):
    made = {name: [] for name in ("ids", "labels", "number", "_segments", "_positions")}
    ends = [0]
    for row in rows:
        ids, labels, segments, positions = [], [], [], []
        for segment, (n, start, length) in enumerate(row, 1):
            ids += documents[n]["ids"][start : start + length]
            labels += [pads[1], *documents[n]["labels"][start + 1 : start + length]]
            segments += [segment] * length
            positions += range(length)
            ends.append(ends[-1] + length)
        gap = size - len(ids)
        ends += [ends[-1] + gap] * (gap > 0)
        made["ids"].append(ids + [pads[0]] * gap)
        made["labels"].append(labels + [pads[1]] * gap)
        made["number"].append([n for n, _, _ in row])
        made["_segments"].append(segments + [0] * gap)
        made["_positions"].append([*positions, *range(gap)])
    return made | {"_cu_seqlens": ends}


def lists(batch):
    return {name: tensor.tolist() for name, tensor in batch.items()}


def draw_case(rng, path):
    size = rng.choice([1, 7, 30, 70, 200])
    longest = rng.choice([size // 2, size, size, 3 * size]) + 1
    shortest = rng.choice([0, longest // 3])
    lengths = [1] + [rng.randint(shortest, longest) for _ in range(rng.choice([3, 40, 150]))]
    options = {"pack": rng.choice(["cut", "whole", "whole"]), "pack_length": size}
    if options["pack"] == "cut":
        rows = list(cut(lengths, size))
    else:
        window, overlong = rng.choice([1, 5, 512]), rng.choice(["split", "truncate", "drop"])
        options |= {"pack_window": window, "pack_overlong": overlong}
        rows = list(whole(lengths, size, window, overlong))
    options |= {"batch_size": rng.choice([1, 3, 16]), "threads": rng.choice([1, 3])}
    return write(path, lengths), rows, options | {"memory_limit": rng.choice([None, 1])}


@pytest.mark.parametrize("seed", range(80))
def test_batches_are_those_of_the_model(tmp_path, seed):
    rng = random.Random(seed)
    documents, rows, options = draw_case(rng, tmp_path / "a.jsonl")
    size, count = options["pack_length"], options["batch_size"]
    last = rng.choice(["keep", "drop", "pad"])
    pads, given = rng.choice(
        [((0, IGNORED), None), ((7, -1), [7, -1]), ((7, IGNORED), 7), ((0, 3), {"labels": 3})]
    )
    if last == "drop":
        rows = rows[: len(rows) // count * count]
    padded = rows + [[]] * (-len(rows) % count if last == "pad" else 0)
    groups = [padded[i : i + count] for i in range(0, len(padded), count)]
    expected = [batch_of(group, documents, size, pads) for group in groups]
    if last == "pad":
        for batch, group in zip(expected, groups, strict=True):
            batch["_valid"] = [bool(row) for row in group]
    with Reader(
        tmp_path / "a.jsonl", CHAIN, last_batch=last, pad_values=given, **options
    ) as reader:
        assert [lists(batch) for batch in reader] == expected
        stats = reader.stats()
    elements = sum(length for row in rows for _, _, length in row)
    counters = {"packed_elements": elements, "packed_padding": len(rows) * size - elements}
    if options["pack"] == "whole":
        counters["overlong_documents"] = sum(len(each["ids"]) > size for each in documents)
    assert (stats.counters, stats.samples) == (counters, len(rows))


STREAMS = [
    {},
    {"shuffle": True, "buffer_size": 16},
    {"shuffle": True, "shuffle_mode": "global", "epochs": 2},
    {"rank": 1, "world_size": 2, "steps_per_epoch": 9, "epochs": 2},
    {"rank": 0, "world_size": 2, "epochs": "forever", "refill": True, "shuffle": True},
]


@pytest.mark.parametrize("seed", range(40))
def test_a_state_after_any_batch_gives_the_rest(tmp_path, seed):
    rng, path = random.Random(seed), tmp_path / "a.jsonl"
    _, _, options = draw_case(rng, path)
    lines = path.read_text().splitlines(keepends=True)
    lines.insert(rng.randrange(2, len(lines)), "{bad\n")
    path.write_text("".join(lines))
    options |= STREAMS[seed % len(STREAMS)] | {"on_error": "skip", "on_skip": lambda why: None}
    if options["pack"] == "whole" and "refill" in options:
        # A large window would span hundreds of these small epochs.
        options |= {"pack_overlong": "truncate", "pack_window": 5}
    with Reader(path, CHAIN, **options) as reader:
        taken = [(lists(batch), reader.state_dict()) for batch in itertools.islice(reader, 30)]
    with Reader(path, CHAIN, **options | {"threads": 2}) as reader:
        for done, (_, state) in enumerate(taken, 1):
            reader.load_state_dict(state)
            rest = [lists(batch) for batch in itertools.islice(reader, min(4, 30 - done))]
            assert rest == [batch for batch, _ in taken[done : done + 4]]


def test_resuming_parses_nothing_before_the_window(tmp_path):
    """A window has 20 documents. Each is followed by a bad line, which tells that it was parsed."""
    path, skipped = tmp_path / "a.txt", []
    path.write_text("1 2 3 4 5\nbad\n" * 100)
    options = {"pack": "whole", "pack_length": 10, "pack_window": 10, "on_error": "skip"}
    with Reader(path, "ints", on_skip=skipped.append, **options) as reader:
        states = [reader.state_dict() for _ in reader]
        skipped.clear()
        reader.load_state_dict(states[34])
        next(iter(reader))
    assert len(skipped) == 19
    assert "a.txt:122" in str(skipped[0])


def test_ranks_share_the_documents_and_pad_their_batches(tmp_path):
    rng, seen = random.Random(0), []
    write(tmp_path / "a.jsonl", [rng.randint(1, 20) for _ in range(70)])
    options = {"pack": "whole", "pack_length": 20, "batch_size": 4, "steps_per_epoch": 6}
    for rank in range(3):
        reader = Reader(tmp_path / "a.jsonl", CHAIN, rank=rank, world_size=3, meta=True, **options)
        batches = [lists(batch) for batch in reader]
        assert len(batches) == 6
        assert batches[-1]["labels"] == [[IGNORED] * 20] * 4
        for batch in batches:
            assert batch["_valid"] == [bool(row) for row in batch["number"]]
            assert batch["_index"] == batch["number"]
            assert batch["_cu_seqlens"][-1] == 80
            seen += itertools.chain(*batch["number"])
    assert sorted(seen) == list(range(70))


@pytest.mark.parametrize("pack", ["cut", "whole"])
def test_batches_of_padding_get_a_note_whose_advice_avoids_them(tmp_path, pack):
    path = tmp_path / "a.jsonl"
    write(path, [10] * 24)
    options = {"pack": pack, "pack_length": 20, "batch_size": 2, "rank": 1, "world_size": 2}
    with pytest.raises(ValueError, match="epochs=forever and refill"):
        Reader(path, CHAIN, **options)
    with pytest.warns(match="run out after 3 of the 5 steps_per_epoch.*all padding"):
        list(Reader(path, CHAIN, steps_per_epoch=5, **options))
    for ending in ({"steps_per_epoch": 3}, {"epochs": "forever", "refill": True}):
        with Reader(path, CHAIN, **options, **ending) as reader:
            assert all(np.asarray(b["_segments"]).all() for b in itertools.islice(reader, 10))
            assert not reader.stats().notes


@pytest.mark.parametrize(
    ("median", "spread", "size"),
    [(90, 0.6, 1024), (300, 0.8, 2048), (550, 0.7, 2048), (900, 0.6, 4096)],
)
def test_whole_chats_fill_99_percent(tmp_path, median, spread, size):
    rng = np.random.default_rng(0)
    lengths = rng.lognormal(np.log(median), spread, 1100 * size // median).astype(int).clip(8, size)
    (tmp_path / "a.txt").write_text("".join("x" * length + "\n" for length in lengths))
    batches = list(Reader(tmp_path / "a.txt", pack="whole", pack_length=size, batch_size=64))
    segments = np.concatenate([np.asarray(batch["_segments"]) for batch in batches])
    sizes = np.concatenate([np.bincount(row)[1:] for row in segments])
    assert sorted(sizes) == sorted(lengths)
    assert (segments > 0).mean() >= 0.99
    # Rows come in no order of length.
    assert abs(np.corrcoef(segments.max(axis=1)[:500], np.arange(500))[0, 1]) < 0.2


def test_elements_may_have_shapes_and_be_floats(tmp_path):
    frames = [np.arange(2 * n, dtype=np.float32).reshape(n, 2) for n in (2, 3, 1)]
    for n, array in enumerate(frames):
        np.save(tmp_path / f"{n}.npy", array)
    chain = "decode_npy(ragged=true, out=frames) | select(frames)"
    options = {"pack": "whole", "pack_length": 4, "batch_size": 2, "pad_values": 0.5}
    (batch,) = Reader(tmp_path, chain, format="folder", **options)
    assert batch["frames"].tolist() == [
        frames[0].tolist() + [[0.5, 0.5]] * 2,
        frames[1].tolist() + frames[2].tolist(),
    ]


def test_a_document_longer_than_a_row_is_split_with_a_note_or_is_bad(tmp_path):
    write(tmp_path / "a.jsonl", [3, 9, 2])
    options = {"pack": "whole", "pack_length": 4}
    with pytest.warns(UserWarning, match="of 9 elements is longer than a row of 4.*pack_overlong="):
        assert len(list(Reader(tmp_path / "a.jsonl", CHAIN, **options))) == 4
    with pytest.raises(headrace.DataError, match=r"a\.jsonl:2.*length 9, more than a row of 4"):
        list(Reader(tmp_path / "a.jsonl", CHAIN, pack_overlong="fail", **options))


def test_batch_tokens_counts_the_padding_up_to_a_multiple(tmp_path):
    (tmp_path / "a.txt").write_text("1\n1 2\n1 2 3\n1 2 3 4\n1 2 3 4 5\n1 2 3 4 5\n")
    reader = Reader(tmp_path / "a.txt", "ints | pad_sequence(multiple=4)", batch_tokens=12)
    assert [batch["ids"].shape for batch in reader] == [(3, 4), (1, 4), (1, 8), (1, 8)]


def test_unequal_fields_are_a_bad_record(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_text('{"a": [1, 2], "b": [3, 4]}\n{"a": [5, 6], "b": [7]}\n{"a": [8], "b": [9]}\n')
    chain, options = "json(a:int64:ragged, b:int64:ragged)", {"pack": "cut", "pack_length": 3}
    with pytest.raises(headrace.DataError, match=r"a\.jsonl:2.*'a' has length 2 and 'b' has 1"):
        list(Reader(path, chain, **options))
    skipped = []
    (batch,) = Reader(path, chain, on_error="skip", on_skip=skipped.append, **options)
    assert (batch["b"].tolist(), len(skipped)) == ([[3, 4, 9]], 1)


@pytest.mark.parametrize(
    ("steps", "options", "message"),
    [
        ("", {"pack_length": None}, "pack needs pack_length"),
        ("", {"pack": None}, "pack=cut packs all"),
        ("", {"pack": None, "pad_values": [1]}, "pad_values needs pack"),
        ("", {"pack_window": 3}, "need pack=whole"),
        ("", {"pad_values": [1, 2, 3]}, '"3" is for no field.*ragged fields are: ids, labels'),
        ("", {"pad_values": {"number": 1}}, "is for no field"),
        ("", {"pad_values": ["1", "ids=2"]}, "has a value already"),
        ("", {"pad_values": ["x"]}, "is no number"),
        ("", {"pad_values": [0.5]}, "0.5 does not fit ids"),
        ("", {"pack_length": 1 << 20, "batch_size": 1 << 11}, "for _cu_seqlens"),
        (
            "",
            {
                "pack_length": 1 << 20,
                "batch_size": 1 << 11,
                "virtual_ranks": 4,
                "epochs": "forever",
            },
            "for _cu_seqlens",
        ),
        (
            "| cast(float32, in=number) | duplicate(image, label, in=number) | mixup",
            {},
            "pack does not go with mixup",
        ),
        ("| cast(uint16, in=labels)", {}, r"-100 does not fit.*cast\(int64, in=labels\)"),
        ("| select(number)", {}, "pack needs a ragged field"),
        ("| pad_sequence(in=ids)", {}, "unpadded sequences"),
        ("| rename(number=_segments)", {}, "pack adds the field '_segments'"),
    ],
)
def test_refusals(tmp_path, steps, options, message):
    write(tmp_path / "a.jsonl", [3])
    with pytest.raises(ValueError, match=message):
        Reader(tmp_path / "a.jsonl", CHAIN + steps, **{"pack": "cut", "pack_length": 4} | options)


def test_a_stored_state_goes_on_and_is_written_as_it_was(tmp_path):
    lengths = [n * n % 23 for n in range(60)]
    documents = write(tmp_path / "a.jsonl", lengths)
    options = {"pack": "whole", "pack_length": 20, "pack_window": 6, "pack_overlong": "truncate"}
    options |= {"pad_values": [9], "batch_size": 4}
    stored = Path(__file__).with_name("golden_packing.states").read_text().strip()
    with Reader(tmp_path / "a.jsonl", CHAIN, **options) as reader:
        list(itertools.islice(reader, 2))
        state = reader.state_dict()
        assert list(state.values()) == [stored]
    with Reader(tmp_path / "a.jsonl", CHAIN, **options) as reader:
        reader.load_state_dict(state)
        rows = list(whole(lengths, 20, 6, "truncate"))[8:12]
        assert lists(next(iter(reader))) == batch_of(rows, documents, 20, (9, IGNORED))
    for other in ({"pack_window": 7}, {"pad_values": [8]}, {"pack_overlong": "drop"}):
        reader = Reader(tmp_path / "a.jsonl", CHAIN, **options | other)
        with pytest.raises(ValueError, match=next(iter(other))):
            reader.load_state_dict(state)
