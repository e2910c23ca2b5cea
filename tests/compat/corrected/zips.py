"""Zip archives and .npz are read where they were refused, and nowhere else."""

import shutil
import zipfile
from pathlib import Path

import numpy as np

from tests.compat.cases import case, failing
from tests.compat.corrections import correct
from tests.compat.inputs import write


def make(data: Path) -> None:
    data /= "zips"
    write(data / "beside" / "rows.txt", "1\n2\n3\n")
    with zipfile.ZipFile(data / "beside" / "backup.zip", "w") as archive:
        for name in ("a/1.txt", "b/1.txt"):
            archive.writestr(name, name)
    np.savez(data / "arrays.npz", x=np.arange(4))
    for kind in "ab":
        (data / "classes" / kind).mkdir(parents=True)
        shutil.copy(data / "arrays.npz", data / "classes" / kind)


for name, source in [("a zip archive", "beside/backup.zip"), ("an npz", "arrays.npz")]:
    failing(name, f"zips/{source}")
    correct(f"python: {name}", ["error"], "It was refused. See readers/zip/.")
case("a zip archive beside text", "zips/beside")
case(
    "a zip archive among text", ["zips/beside/backup.zip", "zips/beside/rows.txt"], on_error="skip"
)
case("npz files in class folders", "zips/classes")
