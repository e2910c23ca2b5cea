"""Plugins as users make them: compiled outside the tree, with nothing but plugin.h."""

import hashlib
import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "plugins" / "examples"
HEADER = ROOT / "include" / "headrace" / "plugin.h"
# The header as released with ABI 1, and a plugin that uses all of it. Never edit either.
ABI_1 = Path(__file__).parent / "abi1"


def build(folder, source, name, header=HEADER, compiler=("cc", "-std=c99")):
    (folder / "headrace").mkdir(exist_ok=True)
    shutil.copy(header, folder / "headrace" / "plugin.h")
    flags = ["-O2", "-shared", "-fPIC", "-Wall", "-Wpedantic", "-Werror", "-Wl,--no-undefined"]
    subprocess.run([*compiler, *flags, f"-I{folder}", source, "-o", folder / name], check=True)
    return folder / name


def build_text(folder, text, name="made.so", suffix=".c", **options):
    (folder / f"source{suffix}").write_text("#include <headrace/plugin.h>\n" + text)
    return build(folder, folder / f"source{suffix}", name, **options)


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugins")
    for source in EXAMPLES.glob("*.c"):
        build(folder, source, source.stem + ".so")
    return folder


@pytest.fixture
def lines(tmp_path):
    (tmp_path / "lines.txt").write_text("hello\n# a comment\nab\nwörld\n", encoding="utf-8")
    return tmp_path / "lines.txt"


def test_a_bare_name_is_a_parser_in_the_working_directory(dump, examples, tmp_path):
    records = np.random.default_rng(0).integers(0, 256, (250, 785), np.uint8)
    records[:, 0] = np.arange(250)
    np.save(tmp_path / "digits.npy", records)
    flags = {"buffer_size": 8192, "buffer_type": "mmap", "batch_size": 128, "shuffle": True}
    got = dump(tmp_path / "digits.npy", parser="digits.so", cwd=examples, **flags)
    assert sorted(got["label"]) == list(range(250)) != list(got["label"])
    expected = records[got["label"], 1:].reshape(-1, 28, 28) / 255
    np.testing.assert_allclose(got["image"], expected, rtol=2e-7)


def fnv1a(data):
    value = 2166136261
    for byte in data:
        value = (value ^ byte) * 16777619 % 2**32
    return value


def test_the_ragged_example(dump, examples, lines):
    got = dump(
        lines, parser_chain='plugin("./ngrams.so", buckets=1000)', cwd=examples, batch_size=2
    )
    kept = [b"hello", b"ab", "wörld".encode()]
    expected = [[fnv1a(line[i : i + 3]) % 1000 for i in range(len(line) - 2)] for line in kept]
    assert [row.tolist() for row in got.rows("ids")] == expected

    lines.write_text("x" * 10002 + "\n")
    got = dump(lines, parser_chain="plugin(ngrams.so, buckets=9, dropout=0.25)", cwd=examples)
    assert 7300 < len(got["ids"]) < 7700


def test_the_example_reader(headrace, dump, examples, tmp_path):
    records = [b"", b"one", bytes(range(256)) * 3000, b""]
    content = b"".join(struct.pack("<I", len(record)) + record for record in records)
    path = tmp_path / "all.frames"
    path.write_bytes(content)
    flags = {"format": 'plugin("./frames.so")', "cwd": examples}
    got = dump(path, meta=True, **flags)
    assert got.records() == records
    assert got.records("_key")[1] == f"{path}:1".encode()
    path.write_bytes(content[:-10])
    message = headrace("dump", path, "-o", tmp_path, status=1, **flags).stderr
    assert f"{path}: record 2: the frame is cut off" in message


def test_a_plugin_in_cpp(dump, lines, tmp_path):
    text = """
        static hr_status parse(hr_plugin_sample *sample) {
            int64_t size = sample->inputs[0].size;
            return sample->give(sample, 0, nullptr, &size, nullptr);
        }
        static const hr_plugin_field fields[] = {{"size", HR_INT64}, {}};
        static const hr_plugin_parser parser = {fields, parse};
        HR_PLUGIN(&parser, nullptr)
    """
    compiler = ("c++", "-std=c++11", "-fvisibility=hidden")
    plugin = build_text(tmp_path, text, suffix=".cc", compiler=compiler)
    assert dump(lines, parser=plugin)["size"].tolist() == [5, 11, 2, 6]


def test_a_plugin_built_for_abi_1_still_works(dump, lines, tmp_path):
    header = ABI_1 / "headrace" / "plugin.h"
    assert hashlib.sha256(header.read_bytes()).hexdigest().startswith("e60cf345784719ea")
    plugin = build(tmp_path, ABI_1 / "everything.c", "old.so", header=header)
    chain = f'plugin("{plugin}", copies=2, tag=w, weights=[0.5, 4])'
    got = dump(lines, format=f'plugin("{plugin}", width=13)', parser_chain=chain, batch_size=3)
    assert got.records("data") == [b"hello\n# a com"] * 2 + ["ment\nab\nwörl".encode()] * 2
    assert got["weight"].tolist() == [0.5, 4, 0.5, 4]
    assert [[bytes(line) for line in sample] for sample in got.rows("w")][1::2] == [
        [b"hello", b"# a com"],
        [b"ment", b"ab", "wörl".encode()],
    ]
    assert len(set(got["draw"])) == 4


ENTRY = "const hr_plugin *hr_plugin_entry(void) { static hr_plugin p = {%s}; return &p; }"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ENTRY % "HR_PLUGIN_ABI + 1", "is built for plugin ABI 2, but"),
        (ENTRY % "0", "is built for plugin ABI 0, but"),
        ("HR_PLUGIN(NULL, NULL)", "has neither a parser nor a reader"),
        ("static hr_plugin_parser p; HR_PLUGIN(&p, NULL)", "its parser has no parse()"),
        ("static hr_plugin_reader r; HR_PLUGIN(NULL, &r)", "its reader needs open() and next()"),
        ("int other;", "is no plugin: it lacks hr_plugin_entry"),
    ],
)
def test_a_library_that_is_no_valid_plugin_is_refused(headrace, lines, tmp_path, text, cause):
    plugin = build_text(tmp_path, text)
    assert f"{plugin}: {cause}" in headrace("bench", lines, parser=plugin, status=1).stderr
    flags = {"format": f'plugin("{plugin}")', "status": 1}
    assert f"{plugin}: {cause}" in headrace("bench", lines, **flags).stderr


def test_a_file_that_cannot_be_loaded_is_refused(headrace, examples, lines, tmp_path):
    (tmp_path / "half.so").write_bytes((examples / "digits.so").read_bytes()[:5000])
    (tmp_path / "empty.so").touch()
    for name, cause in [
        ("missing.so", "No such file"),
        ("libm.so.6", "No such file"),
        ("half.so", "the file is cut off"),
        ("empty.so", "file too short"),
        (".", "it is not a file"),
    ]:
        message = headrace("bench", lines, parser=name, cwd=tmp_path, status=1).stderr
        assert f"{name}: cannot load the plugin: {cause}" in message


def test_parsers_and_readers_are_told_apart(headrace, examples, lines):
    done = headrace("bench", lines, parser="frames.so", cwd=examples, status=2)
    assert "is a reader, not a parser" in done.stderr
    done = headrace("bench", lines, format="plugin(digits.so)", cwd=examples, status=2)
    assert "is a parser, not a reader" in done.stderr
