"""Every reader, step and option gives from reader ops what it gives from a Reader."""

import contextlib
import itertools
import re
from pathlib import Path

import pytest

from tests.ops.reader import cases
from tests.ops.reader.reading import (
    Reading,
    add_decorators,
    add_one_op,
    decorate,
    plain_batches,
    read_directly,
)

pytestmark = pytest.mark.filterwarnings("ignore::headrace.DataWarning")

TABLES = {"reader": cases.READERS, "parser": cases.STEPS, "option": cases.OPTIONS}
CASES = {f"{kind} {name}": case for kind, table in TABLES.items() for name, case in table.items()}
FORMS = pytest.mark.parametrize("form", [add_one_op, add_decorators], ids=["one op", "decorators"])
# Only a program that the host has built may set these.
HOSTS_OWN = {"lazy_device", "pin_memory", "trace", "jpeg_index"}
KEEP_THE_BYTES = {"buffer_type", "threads", "prefetch", "memory_limit", "timeout", "device"}
BYTES = {"data": ("uint8", (0,), [[0]], b"")}


@pytest.fixture(scope="module")
def data(tmp_path_factory, headrace):
    folder = tmp_path_factory.mktemp("catalogue")
    with contextlib.chdir(folder):
        cases.make(headrace, headrace.path.parent)
    (folder / "written").mkdir()
    return folder


@pytest.fixture(autouse=True)
def in_data(data, monkeypatch):
    monkeypatch.chdir(data)


def options_of(name, monkeypatch):
    options = {key: value for key, value in CASES[name].items() if key not in ("needs", "fails")}
    if "shard" in options:
        monkeypatch.setenv("RANK", "1")
        monkeypatch.setenv("WORLD_SIZE", "3")
    return options


def outcome(read, *arguments):
    """What it gives, or the message of its error."""
    try:
        return read(*arguments)
    except (ValueError, OSError, RuntimeError) as error:
        return str(error)


def rights_without(withheld=None):
    paths = [path for path in Path().iterdir() if path.name != withheld]
    writable = [path for path in paths if path.name == "written"]
    return {
        "readable": paths,
        "writable": writable,
        "plugins": [p for p in paths if p.suffix == ".so"],
    }


def test_every_entry_has_a_case_that_uses_it(headrace):
    entries = headrace.json("list")["entries"]
    listed = {f"{each['kind']} {each['name']}" for each in entries if each["kind"] in TABLES}
    (options,) = (each["options"] for each in entries if each["kind"] == "options")
    listed |= {f"option {each['name']}" for each in options}
    assert listed == set(CASES)
    for name, case in cases.READERS.items():
        assert case["format"].split("(")[0] == name
    for name, case in cases.STEPS.items():
        assert name in [step.split("(")[0] for step in case["parser_chain"].split(" | ")]
    for name, case in cases.OPTIONS.items():
        assert name in case


@pytest.mark.parametrize("name", sorted(cases.OPTIONS.keys() - KEEP_THE_BYTES - HOSTS_OWN))
def test_an_option_that_got_lost_would_be_noticed(name, monkeypatch):
    options = options_of(f"option {name}", monkeypatch)
    others = {key: value for key, value in options.items() if key != name}
    assert outcome(read_directly, options) != outcome(read_directly, others)


@FORMS
@pytest.mark.parametrize("name", CASES)
def test_the_batches_are_those_of_a_reader(name, form, tmp_path, monkeypatch):
    options = options_of(name, monkeypatch)
    expected = outcome(read_directly, options)
    if isinstance(expected, str):
        # Pinned memory needs a GPU.
        assert "pin_memory" in options or CASES[name].get("fails", "\0") in expected, expected
        like = {"ids": ("int64", (0,), [[0]], b"")}
        assert expected in outcome(lambda: Reading(form, options, like).start().two_epochs())
        return
    assert "fails" not in CASES[name]
    assert len(expected[0]) > 1
    reading = Reading(form, options, expected[0][0])
    assert reading.start().two_epochs() == expected

    reading.save_and_load(tmp_path)
    if options.keys() & HOSTS_OWN:
        with pytest.raises(ValueError, match="a loaded program may not set"):
            reading.start(**rights_without())
        return
    check_resuming(reading, expected, tmp_path / "checkpoint")
    sources = options.get("sources") or [options["source"]]
    for withheld in [sources[-1].split("/")[0], *CASES[name].get("needs", [])]:
        with pytest.raises(ValueError, match=f"a loaded program may not .*{re.escape(withheld)}"):
            reading.start(**rights_without(withheld)).rest()


def check_resuming(reading, expected, path):
    """A new executor takes over in the middle of the first epoch, and one at its end."""

    def resume():
        reading.executor.save_checkpoint(reading.main, path)
        reading.start(**rights_without()).executor.load_checkpoint(reading.main, path)

    def take(count):
        return plain_batches(itertools.islice(reading, count), {})

    middle = len(expected[0]) // 2
    reading.start(**rights_without())
    first = take(middle)
    resume()
    first += take(len(expected[0]) - middle)
    resume()
    if reading.options.get("epochs") != "forever":
        assert reading.rest() == []
        resume()
    assert [first, reading.next_epoch()] == expected


@pytest.mark.parametrize("name", ["source", "sources", "threads", "device"])
def test_what_has_a_place_of_its_own_is_no_option(name):
    def add(program, _):
        return program.op("open_files", file_names=["ids.txt"], options=[f"{name}=1"])

    with pytest.raises(ValueError, match=f"{name} is set by a reader op or the executor"):
        Reading(add, {}, BYTES).start()


def stacked(options, *ops):
    def add(program, _):
        reader = add_one_op(program, options)
        for name, attributes in ops:
            reader = decorate(program, reader, name, **attributes)
        return reader

    return add


def test_options_and_decorators_add_up():
    given = {"source": "ids.txt", "parser_chain": "ints", "epochs": 2}
    expected = read_directly(given | {"parser_chain": "ints | truncate(2)", "epochs": 6})
    add = stacked(
        given, ("parser", {"parser_chain": "truncate(2)"}), ("multi_pass", {"pass_num": 3})
    )
    assert Reading(add, {}, expected[0][0]).start().two_epochs() == expected


@pytest.mark.parametrize(
    ("options", "ops", "message"),
    [
        ({"batch_size": 2}, [("parser", {"parser_chain": "ints"})], "no batch_size in its options"),
        ({"source": cases.RECORDIO, "batch_size": 2}, [], "needs a parser_chain"),
        ({"epochs": 2**62}, [("multi_pass", {"pass_num": 2})], "too many passes"),
    ],
)
def test_options_and_decorators_that_clash_are_refused(options, ops, message):
    reading = Reading(stacked({"source": "ids.txt"} | options, *ops), {}, BYTES).start()
    with pytest.raises(ValueError, match=message):
        reading.rest()


@pytest.mark.parametrize(
    "name",
    [
        "parser mixup",
        "option epochs",
        "option steps_per_epoch",
        "option batch_tokens",
        "parser ints",
    ],
)
@pytest.mark.parametrize("is_late", [False, True])
def test_a_batch_reader_that_comes_too_late_gets_a_note(name, is_late, monkeypatch, recwarn):
    options = options_of(name, monkeypatch)
    like = read_directly(options)[0][0]
    options.pop("batch_size", None)
    ops = [("batch", {"batch_size": 1}), ("multi_pass", {"pass_num": 2})]
    recwarn.clear()
    Reading(stacked(options, *ops[:: -1 if is_late else 1]), {}, like).start().two_epochs()
    named = [str(each.message).split(" does not see the batches")[0] for each in recwarn]
    assert named == ([name.split()[1]] if is_late and name != "parser ints" else [])
