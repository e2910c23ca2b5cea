"""The public headers against released_abi.inc, the record of what programs were built with."""

import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
RELEASED = (Path(__file__).parent / "released_abi.inc").read_text()
HEADERS = "".join(path.read_text() for path in sorted((ROOT / "include/headrace").glob("*.h")))
CODE = re.sub(r"/\*.*?\*/", "", HEADERS, flags=re.DOTALL)
PRELUDE = """
#include <headrace/headrace.h>
#include <stddef.h>
#include <stdio.h>
#define WIDTH(type, member) sizeof(((type *)0)->member)
#define FIXED(type, size) _Static_assert(sizeof(type) == size, #type " has another size")
#define GROWS(type, size) _Static_assert(sizeof(type) >= size, #type " has shrunk")
#define VALUE(name, value) _Static_assert(name == value, #name " has another value")
#define AT(type, member, offset, size) \\
    _Static_assert(offsetof(type, member) == offset && WIDTH(type, member) == size, \\
                   #type "." #member " has moved")
"""


def compile_c(source, *flags):
    command = ["cc", "-std=c11", f"-I{ROOT / 'include'}", *flags, "-x", "c", "-"]
    return subprocess.run(command, input=PRELUDE + source, capture_output=True, text=True)


def members():
    for struct, body in re.findall(r"struct (hr_\w+) \{(.*?)\n\}", CODE, re.DOTALL):
        for member in body.split(";")[:-1]:
            found = re.search(r"\(\*(\w+)\)", member) or re.search(r"(\w+)(\[.*\])?$", member)
            yield struct, found[1]


def constants():
    for body in re.findall(r"enum hr_\w+ \{(.*?)\}", CODE, re.DOTALL):
        yield from re.findall(r"HR_\w+", body)
    yield from re.findall(r"(?m)^#define (HR_(?!PLUGIN_ABI)\w+) \(?-?\d", CODE)


def todays_lines(folder):
    """Layouts and values, as released_abi.inc spells them."""
    code = [f'printf("VALUE({name}, %d);\\n", (int){name});' for name in constants()]
    for struct, member in members():
        sizes = f"offsetof({struct}, {member}), WIDTH({struct}, {member})"
        code.append(f'printf("AT({struct}, {member}, %zu, %zu);\\n", {sizes});')
    built = compile_c("int main(void) {" + "\n".join(code) + "}", "-o", folder / "print")
    assert built.returncode == 0, built.stderr
    return subprocess.check_output([folder / "print"], text=True).splitlines()


def test_nothing_released_has_changed():
    done = compile_c(RELEASED, "-fsyntax-only")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "change",
    [
        "int hr_batch_size(const hr_batch *batch);",
        "AT(hr_reader_options, source, 8, 8);",
        "FIXED(hr_error, 8);",
        "GROWS(hr_error, 4096);",
        "VALUE(HR_END, 2);",
    ],
)
def test_a_change_would_be_noticed(change):
    assert compile_c(change, "-fsyntax-only").returncode != 0


def test_the_exported_symbols_are_those_on_record():
    listing = subprocess.check_output(
        ["nm", "--dynamic", "--defined-only", ROOT / "build/libheadrace.so"], text=True
    )
    exported = {line.split()[-1] for line in listing.splitlines()}
    assert exported == set(re.findall(r"\b(hr_\w+)\(", RELEASED))


def test_additions_are_on_record_and_lie_past_the_released_end(tmp_path):
    sizes = dict(re.findall(r"(?:FIXED|GROWS)\((\w+), (\d+)\)", RELEASED))
    assert {struct for struct, _ in members()} == set(sizes)
    new = [line for line in todays_lines(tmp_path) if line not in RELEASED]
    for struct, member, offset in re.findall(r"AT\((\w+), (\w+), (\d+)", "".join(new)):
        assert int(offset) >= int(sizes[struct]), f"{struct}.{member} is in old callers' padding"
    assert not new, "add these to released_abi.inc:\n" + "\n".join(new)
