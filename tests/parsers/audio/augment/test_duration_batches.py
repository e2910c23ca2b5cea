"""bucket_by=duration under a budget, also with steps that change the duration."""

import contextlib
import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from headrace import DataWarning, Field, Reader, Step, join_states
from headrace.executor import Executor, Program

LOW_RATE = 100  # keeps the files of a long corpus small
RATE = 8000


@pytest.fixture(scope="module")
def corpus(tmp_path_factory, write_clips):
    """Lengths as in LibriSpeech. Most of its training set lasts 12 to 17 seconds, and its test sets
    have many short utterances and a few of up to 35."""
    rng = np.random.default_rng(0)
    parts = [rng.normal(14.5, 1.3, 2700), rng.uniform(1.4, 12, 1100), rng.lognormal(1.8, 0.65, 700)]
    frames = (rng.permutation(np.concatenate(parts)).clip(1.3, 35) * LOW_RATE).astype(int)
    return write_clips(tmp_path_factory.mktemp("corpus"), map(np.zeros, frames), LOW_RATE)


@pytest.fixture(scope="module")
def clips(tmp_path_factory, write_clips):
    rng = np.random.default_rng(1)
    made = [rng.uniform(-0.5, 0.5, frames) for frames in rng.integers(400, 4000, 120)]
    return write_clips(tmp_path_factory.mktemp("clips"), made, RATE)


def open_reader(source, chain="decode_audio", **options):
    usual = {"shuffle": True, "meta": True, "threads": 2}
    return Reader(source, f"{chain} | pad_sequence", **(usual | options))


def steps_of(reader, field="audio"):
    """The indices and the lengths of each batch's valid rows."""
    steps = []
    for batch in reader:
        valid = np.asarray(batch.get("_valid", True))
        columns = [batch[name].numpy()[valid].ravel() for name in ("_index", f"{field}_length")]
        steps.append([column.tolist() for column in columns])
    return steps


def indices_of(steps):
    return sorted(index for indices, _ in steps for index in indices)


def padded_sizes(steps):
    return np.array([len(lengths) * max(lengths, default=0) for _, lengths in steps])


def padding_of(steps):
    return 1 - sum(sum(lengths) for _, lengths in steps) / padded_sizes(steps).sum()


@pytest.mark.parametrize(
    ("chain", "seconds"),
    [("decode_audio", 100), ("decode_audio", 1000), ("decode_audio | speed_perturb", 400)],
)
def test_default_settings_leave_little_padding(corpus, chain, seconds):
    steps = steps_of(open_reader(corpus, chain, batch_seconds=seconds))
    sizes = padded_sizes(steps) / LOW_RATE
    print(f"{100 * padding_of(steps):.2f}% padding, median batch {np.median(sizes):.1f} s")
    assert indices_of(steps) == list(range(4500))
    assert sizes.max() <= seconds and np.median(sizes) > 0.9 * seconds
    assert padding_of(steps) < 0.05


def test_without_sorting_the_same_lengths_need_much_padding(corpus):
    assert padding_of(steps_of(open_reader(corpus, batch_size=32, limit=1000))) > 0.25


@pytest.mark.parametrize(
    ("steps", "field", "budget"),
    [
        ("", "audio", 12000),
        (" | speed_perturb(0.5, 1, 2)", "audio", 16000),
        (" | random_segment(0.25) | speed_perturb(0.6, 1.7)", "audio", 12000),
        (" | speed_perturb(0.6, 1.7) | random_gain | random_segment(0.25)", "audio", 12000),
        (" | speed_perturb(0.5, 1, 2) | fbank(8) | spec_augment", "features", 200),
    ],
)
def test_a_budget_counts_what_the_chain_gives(clips, monkeypatch, steps, field, budget):
    options = {"bucket_by": "duration", "batch_tokens": budget}
    made = steps_of(open_reader(clips, "decode_audio" + steps, **options), field)
    assert indices_of(made) == list(range(120))
    assert padded_sizes(made).max() <= budget and np.median(padded_sizes(made)) > 0.8 * budget
    assert all(lengths == sorted(lengths) for _, lengths in made)
    monkeypatch.setenv("HEADRACE_FUSE", "0")
    assert steps_of(open_reader(clips, "decode_audio" + steps, **options), field) == made


def test_segments_fill_a_budget_of_seconds_exactly(clips):
    steps = steps_of(open_reader(clips, "decode_audio | random_segment(0.05)", batch_seconds=0.3))
    assert [lengths for _, lengths in steps] == [[400] * 6] * 20


def test_a_branch_of_the_chain_does_not_change_another(clips):
    chain = "decode_audio | duplicate(other, audio) | random_segment(0.01, in=other)"
    with Reader(clips, f"{chain} | fbank(8, in=audio)", batch_seconds=2, meta=True) as reader:
        assert [b["_index"].numpy().ravel().tolist() for b in reader] == [
            indices for indices, _ in steps_of(open_reader(clips, batch_seconds=2, shuffle=False))
        ]


@pytest.mark.parametrize(("kept", "field"), [("audio, other", "audio"), ("other", "other")])
def test_the_longest_field_that_the_batch_holds_counts(clips, kept, field):
    chain = "decode_audio | duplicate(other, audio) | random_segment(0.01, in=other)"
    chain += f" | select({kept}) | pad_sequence(in=[{kept}])"
    sizes = padded_sizes(steps_of(Reader(clips, chain, batch_seconds=1.2, meta=True), field))
    assert sizes.max() <= 1.2 * RATE and np.median(sizes) > 0.8 * 1.2 * RATE


@pytest.mark.parametrize(
    ("steps", "field", "multiple", "options", "most"),
    [
        ("", "audio", 3000, {"batch_seconds": 1.5}, 12000),
        (" | fbank(8) | spec_augment", "features", 32, {"batch_tokens": 128}, 128),
    ],
)
def test_a_budget_counts_the_multiple_of_the_padding(clips, steps, field, multiple, options, most):
    chain = f"decode_audio{steps} | pad_sequence(multiple={multiple})"
    with Reader(clips, chain, bucket_by="duration", **options) as reader:
        sizes = [np.prod(batch[field].shape[:2]) for batch in reader]
    assert max(sizes) == np.median(sizes) == most


def test_a_manifests_durations_are_changed_as_those_of_headers_are(clips, tmp_path):
    with (tmp_path / "m.jsonl").open("w") as file:
        for path in sorted(clips.iterdir()):
            row = {"path": str(path), "duration": (path.stat().st_size - 44) / 2 / RATE}
            print(json.dumps(row), file=file)
    chain = "json | read_file(in=path) | decode_audio | speed_perturb(0.5, 2)"
    steps = steps_of(open_reader(tmp_path / "m.jsonl", chain, batch_seconds=3))
    assert indices_of(steps) == list(range(120))
    assert padded_sizes(steps).max() <= 3 * RATE and padding_of(steps) < 0.1


PAIR = """json | read_file(in=a, out=a) | read_file(in=b, out=b) | decode_audio(in=a, out=a)
    | decode_audio(in=b, out=b, rate=8000{})"""


def write_pairs(path, firsts, seconds):
    rows = [{"a": str(a), "b": str(b), "at": 0} for a, b in zip(firsts, seconds, strict=True)]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.mark.parametrize("steps", ["", " | random_segment(0.2)", " | speed_perturb(0.5, 2)"])
def test_the_longer_of_two_files_counts(clips, tmp_path, steps):
    paths = sorted(clips.iterdir())
    source = write_pairs(tmp_path / "m.jsonl", paths, paths[::-1])
    chain = f"{PAIR.format('')}{steps} | pad_sequence(in=[a, b])"
    with Reader(source, chain, batch_seconds=2) as reader:
        longer = [np.maximum(b["a_length"].numpy(), b["b_length"].numpy()).ravel() for b in reader]
    assert sum(map(len, longer)) == 120
    assert all(lengths.tolist() == sorted(lengths) for lengths in longer)
    sizes = [len(lengths) * lengths[-1] for lengths in longer]
    assert max(sizes) <= 2 * RATE and np.median(sizes) > 0.8 * 2 * RATE


def test_a_second_file_that_cannot_be_measured_is_named(clips, tmp_path):
    (tmp_path / "cut.wav").write_bytes(b"RIFF")
    source = write_pairs(tmp_path / "m.jsonl", [clips / "00000.wav"], [tmp_path / "cut.wav"])
    with pytest.raises(ValueError, match=r"cut\.wav.*bucket_by"):
        list(Reader(source, PAIR.format(""), batch_seconds=2))
    with pytest.raises(ValueError, match="knows a part's length only from duration="):
        Reader(source, PAIR.format(", start=at"), batch_seconds=2)


def test_a_function_that_resamples_names_its_output_anew(clips):
    def halve(audio):
        return audio[::2]

    with pytest.raises(ValueError, match="give that step's output a new name"):
        Reader(clips, ["decode_audio", halve, "fbank(8, rate=4000)"])
    step = Step(halve, outputs={"halved": Field("float32", ragged=True)})
    with pytest.raises(ValueError, match="'halved' has no sample rate"):
        Reader(clips, ["decode_audio", step, "fbank(8)"])
    whole, halved = (
        steps_of(Reader(clips, [*chain, "pad_sequence"], batch_size=120, meta=True), "features")
        for chain in (["decode_audio | fbank(8)"], ["decode_audio", step, "fbank(8, rate=4000)"])
    )
    np.testing.assert_allclose(halved, whole, atol=1)


def test_each_file_is_decoded_once(clips):
    """A draw tells a record's turn apart from that in the next epoch, which is read ahead."""
    seen = []

    def count(audio, rng):
        seen.append(rng.random())
        return audio

    chain = ["decode_audio", Step(count, random=True)]
    with Reader(clips, chain, batch_seconds=2, meta=True) as reader:
        assert sum(len(batch["_index"].numpy()) for batch in reader) == 120
    assert len(set(seen)) == len(seen) >= 120


@pytest.mark.parametrize("world_size", [2, 5])
def test_ranks_take_equal_steps_within_the_budget(clips, world_size):
    options = {"batch_seconds": 1.5, "bucket_size": 50, "world_size": world_size}
    ranks = [
        steps_of(open_reader(clips, "decode_audio | speed_perturb", rank=rank, **options))
        for rank in range(world_size)
    ]
    assert len(set(map(len, ranks))) == 1
    steps = [step for own in ranks for step in own]
    assert indices_of(steps) == list(range(120)) and padded_sizes(steps).max() <= 1.5 * RATE


@pytest.mark.parametrize("shard", [{}, {"rank": 1, "world_size": 2}])
def test_it_resumes_after_any_batch(clips, shard):
    options = {"batch_seconds": 2, "bucket_size": 16, "limit": 30, "epochs": 2, **shard}
    chain = "decode_audio | speed_perturb | random_gain"
    states, batches = [], []
    with open_reader(clips, chain, **options) as reader:
        for batch in reader:
            batches.append(batch["audio"].numpy().tobytes())
            states.append(reader.state_dict())
    assert len(states) > 6
    for done, state in enumerate(states[:-1], start=1):
        with open_reader(clips, chain, threads=1 + done % 3, **options) as reader:
            reader.load_state_dict(state)
            assert [batch["audio"].numpy().tobytes() for batch in reader] == batches[done:]
    with pytest.raises(ValueError, match="batch_seconds differs"):
        open_reader(clips, chain, **(options | {"batch_seconds": 3})).load_state_dict(states[0])


def test_a_state_with_batch_seconds_is_frozen(write_clips, tmp_path):
    frames = [10 + 37 * i % 90 for i in range(24)]
    source = write_clips(tmp_path / "clips", map(np.zeros, frames), LOW_RATE)
    options = {"batch_seconds": 2.5, "bucket_size": 16, "seed": 1}
    stored = Path(__file__).with_name("golden_seconds.states").read_text().strip()
    with open_reader(source, **options) as reader:
        list(itertools.islice(reader, 2))
        state = reader.state_dict()
        assert list(state.values()) == [stored]
    with open_reader(source, **options) as reader:
        reader.load_state_dict(state)
        rest = [[23, 6, 11, 16], [21, 4, 9], [22, 15, 20, 3, 1], [0, 5, 10, 8, 13], [18, 14, 19]]
        assert [indices for indices, _ in steps_of(reader)] == rest


def test_the_command_and_reader_ops_take_the_budget(clips, dump):
    expected = steps_of(open_reader(clips, batch_seconds=2, shuffle=False))
    dumped = dump(clips, parser_chain="decode_audio", batch_seconds=2, meta=True)
    assert dumped["_index"].ravel().tolist() == [i for indices, _ in expected for i in indices]

    program = Program()
    reader = program.op("open_files", file_names=[str(clips)], options=["batch_seconds=2"])
    reader = program.op(
        "create_parser_reader", {"UnderlyingReader": reader}, parser_chain="decode_audio"
    )
    reader = program.op(
        "create_batch_reader", {"UnderlyingReader": reader}, batch_size=4096, discard_leftover=False
    )
    program.op("read", {"Reader": reader}, {"Out": [program.var("audio", [None], lod_levels=1)]})
    executor = Executor()
    executor.run(program.startup)
    for _, lengths in expected:
        assert len(executor.run(program, fetch="audio")["audio"].numpy()) == sum(lengths)


@pytest.mark.parametrize(
    ("chain", "options", "message"),
    [
        ("decode_audio", {"batch_tokens": 5}, "either batch_seconds or batch_tokens"),
        ("decode_audio", {"bucket_by": "audio"}, "needs bucket_by=duration"),
        ("decode_audio", {"last_batch": "drop"}, "with batch_seconds no batch is short"),
        ("decode_audio", {"virtual_ranks": 2}, "batch_seconds goes with neither"),
        ("tokenize", {}, "batch_seconds needs a number field 'duration'"),
    ],
)
def test_refusals(clips, chain, options, message):
    with pytest.raises(ValueError, match=message):
        open_reader(clips, chain, batch_seconds=2, **options)


def test_sources_with_chains_of_their_own_are_refused(clips):
    with pytest.raises(ValueError, match=r"batch_seconds .* goes with neither source_chains"):
        Reader([clips] * 2, weights=[1, 1], source_chains=["decode_audio"] * 2, batch_seconds=2)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("stated", "options", "is_far"),
    [(2, "", True), (30000, "", True), (29, "", False), (2, ", duration=duration", False)],
)
def test_a_field_that_is_far_from_the_decoded_length_is_noted(
    tmp_path, write_clips, stated, options, is_far
):
    write_clips(tmp_path, [np.zeros(30 * LOW_RATE)], LOW_RATE)
    (tmp_path / "m.jsonl").write_text(json.dumps({"path": "00000.wav", "duration": stated}))
    chain = f"json | read_file(in=path) | decode_audio(in=data{options})"
    note = f"where that is {stated}, decode_audio gives 30 seconds; .* start=offset and duration="
    with pytest.warns(DataWarning, match=note) if is_far else contextlib.nullcontext():
        assert len(steps_of(open_reader(tmp_path / "m.jsonl", chain, batch_seconds=20))) == 1


BY_LENGTH = {"bucket_by": "audio", "batch_size": 4, "steps_per_epoch": 5}


@pytest.mark.parametrize(
    ("options", "advice", "followed"),
    [
        ({"batch_seconds": 2}, "bucket_by=duration and batch_size", {"bucket_by": "duration"}),
        ({"bucket_by": "duration", "batch_tokens": 9000}, "neither", {"virtual_ranks": 4}),
        (BY_LENGTH, "with virtual_ranks, and with neither", {"virtual_ranks": 4}),
        (
            {"batch_size": 4, "refill": True, "steps_per_epoch": 5},
            "train with virtual_ranks",
            {"refill": True, "steps_per_epoch": 5, "virtual_ranks": 4},
        ),
    ],
)
def test_the_advice_on_another_world_size_works(clips, options, advice, followed):
    def resume(before, after):
        states = []
        for rank in range(2):
            with open_reader(clips, rank=rank, world_size=2, **before) as reader:
                next(iter(reader))
                states.append(reader.state_dict())
        state = join_states(states) if "virtual_ranks" in before else states[0]
        with open_reader(clips, rank=0, world_size=4, **after) as reader:
            reader.load_state_dict(state)
            return next(iter(reader))

    options = options | {"shuffle_mode": "global"}
    with pytest.raises(ValueError, match=advice) as refusal:
        resume(options, options)
    assert "shuffle_mode" not in str(refusal.value)
    assert resume(followed | {"batch_size": 4}, followed | {"batch_size": 2})["audio"].shape[0] == 2
