"""Doubtful inputs that are read as in the release, with a note."""

import json
from pathlib import Path

from tests.compat.cases import case
from tests.compat.corrections import correct
from tests.compat.inputs import lines, picture, write

TABLES = {
    "numbered with gaps": ["0,2,3", *(f"{n}.5,{n}.25,{n}.75" for n in range(20))],
    "a curve from 0,1": [f"{n / 100:g},{1 + n / 50:g}" for n in range(20)],
    "tokens from 0": ["0,1,2,3", *(f"{n},7,{2 * n},1" for n in range(20))],
    "edges": [f"{n // 4},{n + 1}" for n in range(20)],
}


def make(data: Path) -> None:
    root = data / "guesses"
    for name, rows in TABLES.items():
        write(root / f"{name}.csv", lines(rows))
    write(root / "code.tsv", lines(["n\tcode", '1\t"def f():\n\treturn 1"', "2\ty=2"]))
    write(root / "frame.json", json.dumps({name: {"0": 1, "1": 2} for name in "ay"}))
    for n in range(3):
        write(root / f"pairs/images/{n}.png", picture(n, "PNG"))
        write(root / f"pairs/masks/{n}.png", picture(n, "PNG", "L"))


def noted(name: str, test: str, *arguments, **options) -> None:
    case(name, *arguments, **options)
    correct(f"python: {name}", ["notes"], f"It was read in silence. See {test}.")


WRITERS = "parsers/table/test_writers.py"
for table in ("numbered with gaps", "a curve from 0,1", "tokens from 0"):
    noted(table, WRITERS, f"guesses/{table}.csv", "csv")
case("edges", "guesses/edges.csv", "csv")
noted("a cell that looks like rows", WRITERS, "guesses/code.tsv", "csv(text=code)")
noted(
    "a table in one object", "parsers/structured/test_json.py", "guesses/frame.json", "json(a, y)"
)
noted("images and masks as classes", "readers/files/test_layouts.py", "guesses/pairs")

MASKS = "parsers/image/geometry/test_masks.py"
noted(
    "a mask that is not flipped",
    MASKS,
    ["guesses/pairs/images", "guesses/pairs/masks"],
    "decode_image(in=a) | random_flip | decode_mask(in=b)",
    names=["a", "b"],
    batch_size=1,
)
noted(
    "a sync name used once",
    MASKS,
    "guesses/pairs/images",
    "decode_image | random_crop(4, sync=pair)",
)
