"""The release's compiled programs run on today's library, and the command answers as it did."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.compat.corrected import programs
from tests.compat.corrections import CORRECTED
from tests.compat.files import contents
from tests.compat.inputs import COMPRESSIONS

EXAMPLES = [
    "read_images jpegs",
    "read_images 'recordio-photos/*.recordio' 'lod_tensors(data, label) | decode_jpeg'",
    "read_images_op kinds",
    "train_clicks clicks.tsv 2",
    "train_housing housing.data",
    "train_spam spam.tsv",
    "train_gan",
    "train_fashion mlp 1",
    "train_from_queue",
]
TIMES = r"[\d.]+ samples/s|[\d.]+% of the time"

PEEKED = """
    jpegs kinds untidy masks sounds reviews gifs list.txt list-quoted.csv ids.txt ids.txt.zst
    words.txt homes.csv german.csv flowers.csv housing.data clicks.tsv sparse.libsvm slots.txt
    objects.jsonl rows.npy images-idx3-ubyte.gz data_batch_1.bin corpus.bin pets.rec tokens.bin
    recordio-photos recordio-ids tfrecord-photos tfrecord-ids tar-photos tar-ids table.parquet
    encoded/utf16le-table.csv encoded/utf16be-mark-plain.txt archive.zip absent.txt
    peeked-texts.jsonl peeked-chats.jsonl
"""
# OUT stands for a new folder, whose files are compared.
COMMANDS = [
    *(f"peek --json {source}" for source in PEEKED.split()),
    "peek --json jpegs --parser-chain 'decode_image | random_crop(32)' --png OUT/sheet.png",
    "peek --json ids.txt --no-such-flag",
    "check --json untidy",
    "check --json jpegs",
    "check --json wide-list.csv",
    "check --json damaged.tfrecord",
    "check --json bad-ids.txt --parser-chain ints",
    "dump -o OUT jpegs --shuffle --meta --parser-chain 'decode_jpeg | random_resized_crop(32)'",
    "dump -o OUT jpegs --parser-chain 'decode_jpeg | center_crop(9) | normalize(dtype=bfloat16)'",
    "dump -o OUT ids.txt --parser-chain ints --shuffle --batch-size 5 --pack-length 9",
    "dump -o OUT ids.txt other-ids.txt --weights 1,2 --rank 1 --world-size 2 --batches 9",
    "dump -o OUT objects.jsonl --parser-chain json",
    "dump -o OUT rows.npy labels.npy --names x,y --parser-chain 'cast(bfloat16, in=x)'",
    "dump -o OUT bad-ids.txt --parser-chain ints",
    *(
        f"pack -o OUT/part --container {container} {source}"
        for container, compression in COMPRESSIONS.items()
        for source in [
            "jpegs --shard-size 100K --shuffle",
            f"ids.txt --parser-chain ints --compression {compression}",
        ]
    ),
    *programs.RUNS.values(),
]


def test_a_released_program_gets_the_library_under_test(released, today):
    for version in (released, today):
        libraries = version.run("ldd", released.build / "examples" / "read_images").stdout
        found = re.search(r"libheadrace\.so\.0 => (.*) \(", libraries)
        assert Path(found[1]).parent == version.build


@pytest.mark.parametrize("line", EXAMPLES)
def test_a_released_example_prints_the_same(released, today, assert_unchanged, line):
    name, *words = shlex.split(line)

    def observe(version):
        printed = version.run(released.build / "examples" / name, *words).stdout
        assert printed
        return {"output": re.sub(TIMES, "", printed)}

    assert_unchanged(f"example: {line}", observe(released), observe(today))


@pytest.mark.parametrize("line", COMMANDS)
def test_a_command_answers_the_same(released, today, assert_unchanged, tmp_path, line):
    """Both today's command and the released one run on today's library."""

    def observe(program, library):
        out = tmp_path / "out"
        out.mkdir()
        words = [word.replace("OUT", str(out)) for word in shlex.split(line)]
        done = library.run(program.build / "headrace", *words, status=None)
        seen = json.loads(done.stdout) if "--json" in words and done.stdout else {}
        # A record index holds its file's time.
        files = {name: data for name, data in contents(out).items() if "record-index" not in name}
        shutil.rmtree(out)
        return {**seen, "status": done.returncode, "written": files}

    old = observe(released, released)
    assert old["status"] == 0 or "--json" in line or "bad-ids" in line
    assert_unchanged(f"command: {line}", old, observe(today, today))
    assert_unchanged(f"released command: {line}", old, observe(released, today))


def test_corrections_name_cases_that_exist():
    cases = {f"example: {line}" for line in EXAMPLES}
    cases |= {f"{kind}: {line}" for kind in ("command", "released command") for line in COMMANDS}
    assert {case for case, _ in CORRECTED if not case.startswith("python: ")} <= cases
