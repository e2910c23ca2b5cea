"""Runs under either version's Python package, and prints what it saw as JSON.

observe.py readers [REPORT]    every case; with the release's REPORT, resumes from its states
observe.py reader ARGUMENTS    one reader, from a JSON object
observe.py train FOLDER        trains, and stores programs and parameters in the folder
observe.py load FOLDER         goes on from what is stored there
"""

import hashlib
import itertools
import json
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import headrace
import numpy as np
from headrace.executor import Executor, LoDArray, Program

Seen = dict[str, Any]
BATCHES_BEFORE_STATE = 2
TOTALS = [
    "format",
    "shuffle_mode",
    "files",
    "epoch",
    "batches",
    "samples",
    "skipped",
]


def digest(batch: Mapping[str, Any]) -> str:
    """The names, types and shapes in words, and a hash of all elements and offsets."""
    words, content = [], hashlib.sha256()
    for name, field in batch.items():
        if isinstance(field, list):
            words.append(name)
            content.update(repr(field).encode())
            continue
        words.append(f"{name}:{field.dtype}{list(field.shape)}")
        content.update(field.numpy().tobytes())
        content.update(repr([level.tolist() for level in field.lod]).encode())
    return " ".join([*words, content.hexdigest()[:16]])


def attempt(call: Callable[[], Any]) -> Any:
    try:
        return call()
    except Exception as error:
        return type(error).__name__


def digests(batches: Iterable[Mapping[str, Any]]) -> list[str]:
    """An error is the last entry, so that its place among the batches is held too."""
    seen: list[str] = []
    error = attempt(lambda: seen.extend(map(digest, batches)))
    return [*seen, error] if error else seen


def reads_each_record_once(arguments: Mapping[str, Any]) -> bool:
    """Otherwise the statistics' `bytes` depend on timing, since they are counted run by run."""
    plain = {"source", "parser_chain", "batch_size", "format", "names", "columns", "shuffle"}
    return arguments.keys() <= plain and "cache" not in str(arguments["parser_chain"])


def read(arguments: Mapping[str, Any]) -> Seen:
    skips: list[str] = []
    try:
        reader = headrace.Reader(**arguments, on_skip=skips.append)
    except Exception as error:
        return {"error": type(error).__name__}
    with reader:
        seen = {"len": attempt(reader.__len__), "records": reader.records}
        seen["classes"] = reader.classes
        seen["batches"] = [digests(reader), digests(reader)]
        ending = seen["batches"][0][-1:]
        seen["error"] = ending[0] if ending and ending[0].endswith("Error") else None
        seen["skipped"] = [message.partition(": ")[0] for message in skips]
        stats = reader.stats()
        seen["notes"] = stats.notes
        seen["stats"] = {name: getattr(stats, name) for name in TOTALS}
        if not seen["error"] and reads_each_record_once(arguments):
            seen["stats"]["bytes"] = stats.bytes
        seen["stages"] = [name for name, _ in stats.stages]
    return seen


def state_in_second_epoch(arguments: Mapping[str, Any]) -> dict[str, str]:
    with headrace.Reader(**arguments) as reader:
        reader.set_epoch(1)
        list(itertools.islice(reader, BATCHES_BEFORE_STATE))
        return reader.state_dict()


def resume(arguments: Mapping[str, Any], state: Mapping[str, str]) -> list[list[str]]:
    with headrace.Reader(**arguments) as reader:
        reader.load_state_dict(state)
        return [digests(reader), digests(reader)]


def observe_case(arguments: Mapping[str, Any], released: Seen) -> Seen:
    seen = read(arguments)
    if seen["error"]:
        return seen
    seen["state"] = state_in_second_epoch(arguments)
    state = released.get("state", seen["state"])
    seen["resumed"] = attempt(lambda: resume(arguments, state))
    if "world_size" in arguments:
        other = {**arguments, "rank": (arguments["rank"] + 1) % arguments["world_size"]}
        seen["resumed by another rank"] = attempt(lambda: resume(other, state))
    seen["resumed with another seed"] = attempt(lambda: resume({**arguments, "seed": 77}, state))
    return seen


def observe_stats() -> Seen:
    """What a program may have done with a named tuple."""
    with headrace.Reader("rows.npy", batch_size=50, threads=2) as reader:
        list(reader)
        stats = reader.stats()
    format, _, _, _, threads, *middle, cache_hits, cache_bytes = stats
    return {
        "unpacked": [format, threads, middle[:6], len(middle), cache_hits, cache_bytes],
        "indexed": [stats[0], stats[7:9], stats[-1], len(stats)],
        "types": [type(value).__name__ for value in stats],
        "fields": [stats._fields, list(stats._asdict())],
        "tuple": [isinstance(stats, tuple), stats == tuple(stats)],
        "replaced": stats._replace(files=9).files,
        "rebuilt": [headrace.Stats(*stats) == stats, headrace.Stats(**stats._asdict()) == stats],
    }


def observe_names() -> Seen:
    """An aspect for each public name, so that names may be added but not taken away."""
    owners = [headrace.Reader, headrace.Tensor, Executor, Program, headrace.executor.Scope]
    names = [f"{owner.__name__}.{name}" for owner in owners for name in dir(owner)]
    public = [name for name in names if "._" not in name]
    return dict.fromkeys([*public, *headrace.__all__, *headrace.executor.__all__], True)


def observe_readers(report: str | None = None) -> Seen:
    # The other jobs start sooner without these.
    from tests.compat import corrected
    from tests.compat.cases import READERS

    corrected.modules()
    released = json.loads(Path(report).read_text()) if report else {}
    seen = {"Stats": observe_stats(), "names": observe_names()}
    for name, arguments in READERS.items():
        print(name, file=sys.stderr, flush=True)  # A crash then shows its case.
        seen[name] = observe_case(arguments, released.get(name, {}))
    return seen


def observe_reader(arguments: str) -> Seen:
    with headrace.Reader(**json.loads(arguments)) as reader:
        batches = [digest(batch) for batch in reader]
        return {"batches": batches, **reader.stats()._asdict()}


def model() -> tuple[Program, str, str]:
    """A program that reads its own data, with its prediction and its loss."""
    program = Program()
    reader = program.op("open_files", file_names=["spam.tsv"])
    chain = "csv(label=0, text=1, header=false) | tokenize(buckets=64) | reshape(-1, 1)"
    for op, attributes in {
        "create_shuffle_reader": {"buffer_size": 30, "seed": 3},
        "create_parser_reader": {"parser_chain": chain},
        "create_batch_reader": {"batch_size": 8},
        "create_double_buffer_reader": {},
    }.items():
        reader = program.op(op, {"UnderlyingReader": reader}, **attributes)
    ids = program.var("ids", [None, 1], "int64", lod_levels=1)
    label = program.var("label", [None, 1], "int64")
    program.op("read", {"Reader": reader}, {"Out": [ids, label]})
    bag = program.op("sequence_pool", {"X": program.embedding(ids, 64, 8)})
    logits = program.fc(program.fc(bag, 8, act="relu"), 2)
    losses = program.op("softmax_with_cross_entropy", {"Logits": logits, "Label": label})
    loss = program.op("mean", {"X": losses}, {"Out": "loss"})
    program.minimize(loss, "adam", learning_rate=0.05)
    return program, logits, loss


def steps(executor: Executor, program: Program) -> list[str]:
    return [digest(executor.run(program, fetch=["ids", "loss"])) for _ in range(5)]


def train(folder: str) -> Seen:
    program, logits, _ = model()
    executor = Executor(seed=1)
    executor.run(program.startup)
    seen = {"steps": steps(executor, program), "text": str(program)}
    program.save(f"{folder}/main.pb")
    program.startup.save(f"{folder}/startup.pb")
    executor.scope.save_parameters(program, f"{folder}/parameters")
    executor.scope.save_parameters(program, f"{folder}/combined", combined=True)
    executor.scope.save_model(program, f"{folder}/model", ["ids"], [logits])
    return seen


def load(folder: str) -> Seen:
    seen = {}
    program = Program.load(f"{folder}/main.pb")
    for parameters in (None, "parameters", "combined"):
        executor = Executor(seed=2, readable=["."])
        executor.run(Program.load(f"{folder}/startup.pb"))
        if parameters:
            executor.scope.load_parameters(program, f"{folder}/{parameters}")
        seen[parameters or "untrained"] = steps(executor, program)
    executor = Executor()
    ids = LoDArray(np.arange(9).reshape(9, 1), [[0, 2, 9]])
    seen["model"] = [digest(executor.run(executor.scope.load_model(f"{folder}/model"), [ids]))]
    return seen


if __name__ == "__main__":
    warnings.simplefilter("ignore", headrace.DataWarning)
    jobs: dict[str, Callable[..., Seen]] = {
        "readers": observe_readers,
        "reader": observe_reader,
        "train": train,
        "load": load,
    }
    json.dump(jobs[sys.argv[1]](*sys.argv[2:]), sys.stdout)
