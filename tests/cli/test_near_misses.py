"""A slip in any name of the catalogue gets that name as its suggestion, wherever it is typed."""

import random
import re

import pytest
from headrace import Reader, _native
from headrace.executor import Program

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
DTYPES = ["bool", *INTEGERS, "float16", "bfloat16", "float32", "float64"]


def slips(name):
    """Each text that one slip of the fingers makes of a name."""
    places = range(len(name))
    return [
        {name[:i] + name[i + 1 :] for i in places},
        {name[:i] + name[i] + name[i:] for i in places},
        {name[:i] + "q" + name[i + 1 :] for i in places},
        {name[:i] + name[i + 1] + name[i] + name[i + 2 :] for i in places[:-1]},
        {name.upper()},
    ]


def is_one_edit(a, b):
    shorter = [{text} | {text[:i] + text[i + 1 :] for i in range(len(text))} for text in (a, b)]
    return bool(shorter[0] & shorter[1])


def near_misses(names, count=5):
    """For each name, slips of `count` kinds that are near to no other name."""
    rng = random.Random(0)
    for name in names:
        others = [other for other in names if other != name]
        for kind in rng.sample(slips(name), count):
            fit = [
                typed
                for typed in sorted(kind - {name})
                if len(typed) > 3
                and typed[0].isalpha()
                and not any(is_one_edit(typed.lower(), other.lower()) for other in others)
            ]
            if fit:
                yield rng.choice(fit), name


def assert_suggested(message_for, names, count=5):
    for typed, name in near_misses(names, count):
        message = message_for(typed)
        assert re.search(rf"did you mean ('|--){name}'?\?", message), (typed, message)


def error_of(call, *arguments, **options):
    with pytest.raises((ValueError, TypeError)) as caught:
        call(*arguments, **options)
    return str(caught.value)


@pytest.fixture(scope="module")
def catalogue(headrace):
    kinds = {}
    for entry in headrace.json("list")["entries"]:
        kinds.setdefault(entry["kind"], {})[entry["name"]] = {
            option["name"]: option["type"] for option in entry["options"]
        }
    assert len(kinds["parser"]) > 40
    return kinds


@pytest.fixture(scope="module")
def lines(tmp_path_factory):
    (path := tmp_path_factory.mktemp("near") / "a.txt").write_text("1 2\n")
    return path


def choices_of(kind):
    if kind == "dtype":
        return DTYPES
    return ["true", "false"] if kind == "bool" else kind.split("|") * ("|" in kind)


def check_calls(entries, message_for, count=5):
    assert_suggested(message_for, entries, count)
    for name, options in entries.items():
        # These two take any other name, for a field or for a plugin's own option.
        keys = {"rename": [], "plugin": ["library"]}.get(name, options)
        assert_suggested(lambda typed, n=name: message_for(f"{n}({typed}=1)"), keys, count)
        for option, kind in options.items():
            call = f"{name}({option}={{}})"
            assert_suggested(
                lambda typed, call=call: message_for(call.format(typed)), choices_of(kind), count
            )


def test_steps(catalogue, lines):
    check_calls(catalogue["parser"], lambda call: error_of(Reader, lines, call))


def test_formats(catalogue, lines):
    formats = {name: options for name, options in catalogue["reader"].items() if name != "arrow"}
    check_calls(formats, lambda call: error_of(Reader, lines, format=call))


def test_writers(catalogue, headrace, lines, tmp_path):
    def message_for(call):
        return headrace("pack", lines, "-o", tmp_path / "a", container=call, status=2).stderr

    check_calls(catalogue["writer"], message_for, 1)


def test_options_in_python(catalogue, lines):
    options = catalogue["options"]["options"]
    assert_suggested(lambda typed: error_of(Reader, lines, **{typed: 1}), options)
    for name, kind in options.items():
        if "|" in kind:
            assert_suggested(
                lambda typed, name=name: error_of(Reader, lines, **{name: typed}), kind.split("|")
            )


def test_ops(catalogue):
    def message_for(typed):
        program = Program()
        return error_of(lambda: (program.op(typed), str(program)))

    assert_suggested(message_for, catalogue["op"])


def test_choices_of_ops():
    def message_for(typed):
        program = Program()
        image = program.var("image", [None, 3, 8, 8])
        return error_of(program.op, "pool2d", {"X": image}, ksize=[2, 2], pooling_type=typed)

    assert_suggested(message_for, ["max", "avg"])


def test_layers_and_optimizers():
    def add_layer(kind):
        return _native.program_add_layer(Program()._capsule, kind, "x")

    layers = ["fc", "embedding", "conv2d", "batch_norm"]
    assert_suggested(lambda typed: error_of(add_layer, typed), layers)
    optimizers = ["sgd", "momentum", "adam"]
    assert_suggested(lambda typed: error_of(Program().minimize, "loss", typed), optimizers)


def test_fields(lines):
    names = ["image", "label", "input_ids", "attention_mask"]
    chain = f"ints | duplicate({', '.join(names)}) | "
    for step in ("select({})", "cast(float32, in={})", "rename({}, other)"):
        assert_suggested(
            lambda typed, s=step: error_of(Reader, lines, chain + s.format(typed)), names
        )
    assert_suggested(lambda typed: error_of(Reader, lines, chain[:-2], bucket_by=typed), names)


def test_commands_and_flags(catalogue, headrace):
    commands = re.findall(r"(?m)^  (\w+)  ", headrace("--help").stdout)
    assert "peek" in commands
    assert_suggested(lambda typed: headrace(typed, status=2).stderr, commands)
    options = [name.replace("_", "-") for name in catalogue["options"]["options"]]
    for command in commands:
        flags = set(re.findall(r"(?m)^ +(?:-\w, )?--([\w-]+)", headrace(command, "--help").stdout))
        flags = sorted(flags | set(options) if command == "peek" else flags - set(options))
        assert_suggested(
            lambda typed, command=command: headrace(command, f"--{typed}", status=2).stderr,
            flags,
            2 if command == "peek" else 1,
        )


def test_names_to_list(catalogue, headrace):
    names = sorted({name for entries in catalogue.values() for name in entries})
    assert_suggested(lambda typed: headrace("list", typed, status=2).stderr, names, 1)


@pytest.mark.parametrize(
    ("call", "value", "typed", "meant"),
    [
        ("parser_chain", "csv({}=space)", "sep", "separator"),
        ("format", "{}", "webdataset", "tar"),
    ],
)
def test_other_tools_names_in_calls(lines, call, value, typed, meant):
    assert f"did you mean '{meant}'?" in error_of(Reader, lines, **{call: value.format(typed)})


@pytest.mark.parametrize(
    ("typed", "meant", "value"),
    [("drop_last", "last_batch", "drop"), ("num_workers", "threads", 2)],
)
def test_other_tools_options(headrace, lines, typed, meant, value):
    assert f"did you mean '{meant}'?" in error_of(Reader, lines, **{typed: value})
    flag = meant.replace("_", "-")
    assert f"did you mean --{flag}?" in headrace("peek", lines, status=2, **{typed: value}).stderr
    headrace("peek", lines, **{meant: value})


@pytest.mark.parametrize(
    ("options", "kind", "owner"),
    [
        ({"parser_chain": "random_rotation(30)"}, "parser", None),
        ({"parser_chain": "csv(index_col=0)"}, "parser", "csv"),
        ({"format": "hdf5"}, "reader", None),
        ({"collate_fn": 1}, "options", "options"),
    ],
)
def test_a_far_miss_lists_the_names(catalogue, lines, options, kind, owner):
    message = error_of(Reader, lines, **options)
    assert "did you mean" not in message
    names = catalogue[kind][owner] if owner else catalogue[kind]
    assert set(message.partition(" are: ")[2].split(", ")) >= set(names)


def test_a_far_miss_gets_no_suggestion_from_the_command(headrace, lines):
    for words in (["list", "random_rotation"], ["peek", lines, "--batch-sampler"], ["train"]):
        assert "did you mean" not in headrace(*words, status=2).stderr
