"""wheel_licenses.py FOLDER [STAND_IN...]: adds the licences of its libraries to an unpacked wheel.

The texts are those of the system's packages. It fails if a library has none, or may not be in a
wheel. A STAND_IN is a library that we built ourselves.
"""

import hashlib
import platform
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

DOCS = Path("/usr/share/doc")

# A package's copyright file also covers its programs and tests, which are often under the GPL, and
# does not say which files make up the library. So somebody must read it, and add a line here.
LICENCES = {
    "libFLAC": "BSD-3-Clause",
    "libbrotlicommon": "MIT",
    "libbrotlidec": "MIT",
    "libbz2": "bzip2-1.0.6",
    "libgif": "MIT AND ISC",
    "libgomp": "GPL-3.0-or-later WITH GCC-exception-3.1",
    "libisal": "BSD-3-Clause",
    "libjbig": "GPL-2.0-or-later",
    "libjpeg": "IJG AND BSD-3-Clause AND Zlib",
    "liblz4": "BSD-2-Clause",
    "liblzma": "public domain or 0BSD, by version",
    "libmp3lame": "LGPL-2.1-or-later AND GPL-1.0-or-later",  # The second is for its fft.c.
    "libmpg123": "LGPL-2.1-only",
    "libogg": "BSD-3-Clause",
    "libopus": "BSD-3-Clause AND BSD-2-Clause",
    "libpcre2-8": "BSD-3-Clause WITH PCRE2-exception AND BSD-2-Clause",
    "libprotobuf-c": "BSD-2-Clause",
    "libsharpyuv": "BSD-3-Clause",  # A part of libwebp from version 1.3.
    "libsnappy": "BSD-3-Clause",
    "libsndfile": "LGPL-2.1-or-later, with parts under permissive licences",
    "libsoxr": "LGPL-2.1-or-later, with parts under permissive licences",
    "libspng": "BSD-2-Clause AND libpng-2.0",
    "libutf8proc": "MIT, and Unicode's licence for its tables",
    "libvorbis": "BSD-3-Clause",
    "libvorbisenc": "BSD-3-Clause",
    "libwebp": "BSD-3-Clause",
    "libxxhash": "BSD-2-Clause",
    "libyaml-0": "MIT",
    "libzstd": "BSD-3-Clause AND MIT",  # The first is our choice of two.
}
PLAIN_GPL = re.compile(r"\bA?GPL-\S+(?!\S| WITH GCC-exception)")

# auditwheel puts the start of a file's SHA-256 into its name.
GRAFTED = re.compile(r"(?P<name>.+)-[0-9a-f]{8}(?P<suffix>\.so.*)")
COMMON_LICENCE = re.compile(r"/usr/share/common-licenses/[\w.+-]*\w")

PREFACE = """\
# The libraries in headrace.libs

They are the shared libraries of {system}, with new names and search paths but the same code.
Only libheadrace-no-mp3-encoder is ours: it does nothing, and takes the place of LAME.
Each package's folder here has its copyright file and the licences to which that refers. Those also
cover programs and tests that are not in this wheel. The table says what holds for the library.

On that system, `apt-get source SOURCE=VERSION` fetches a library's source, those under the LGPL and
the GPL with GCC's exception included. Versions that were replaced stay at
https://snapshot.debian.org/package/SOURCE/ for Debian, and at
https://launchpad.net/ubuntu/+source/SOURCE/ for Ubuntu. To use your own build of a library, put it
in the place of the file, or build headrace from source, which then uses the system's libraries.

This software is based in part on the work of the Independent JPEG Group.

| file | licence | package | source | version |
|---|---|---|---|---|
"""


class Refusal(Exception):
    """Why a library cannot be in the wheel."""


@dataclass
class Package:
    name: str
    source: str
    version: str


def query(*arguments: str) -> list[str]:
    done = subprocess.run(["dpkg-query", *arguments], capture_output=True, text=True, check=False)
    return done.stdout.splitlines()


def grafted_name(path: Path) -> str:
    return path.name.replace(".so", f"-{hashlib.sha256(path.read_bytes()).hexdigest()[:8]}.so", 1)


def licence_of(name: str) -> str:
    if name not in LICENCES:
        raise Refusal(f"read its copyright file, and add it to LICENCES in {Path(__file__).name}")
    if PLAIN_GPL.search(LICENCES[name]):
        raise Refusal(f"it is under the plain GPL ({LICENCES[name]})")
    return LICENCES[name]


def find_owners(libraries: list[Path]) -> dict[str, str]:
    """The package of each library, by auditwheel's name for it, which has a hash. Packages for
    cross-compiling have other files of the same plain name."""
    patterns = ["*/" + GRAFTED.sub(r"\g<name>\g<suffix>", path.name) for path in libraries]
    owners = {}
    for line in query("--search", *patterns):
        owner, _, place = line.partition(": ")
        path = Path(place)
        if path.is_file():
            owners[grafted_name(path)] = owner
    return owners


def describe(owner: str) -> Package:
    fields = "${Package} ${source:Package} ${source:Version}"
    return Package(*query("--show", f"--showformat={fields}", owner)[0].split())


def copy_texts(package: Package, folder: Path) -> None:
    copyright_file = DOCS / package.name / "copyright"
    if not copyright_file.is_file():
        raise Refusal(f"it has no licence, since {copyright_file} is missing")
    folder.mkdir(parents=True, exist_ok=True)
    for path in {str(copyright_file), *COMMON_LICENCE.findall(copyright_file.read_text("utf-8"))}:
        if not Path(path).is_file():
            raise Refusal(f"its licence refers to {path}, which is missing")
        shutil.copyfile(path, folder / Path(path).name)


def add_library(library: Path, owner: str | None, licences: Path) -> str:
    """Copies its texts, and gives its row of the table."""
    grafted = GRAFTED.fullmatch(library.name)
    if not grafted:
        raise Refusal("auditwheel did not put it there")
    licence = licence_of(grafted["name"])
    if not owner:
        raise Refusal("no installed package has this file, so its licence's text is unknown")
    package = describe(owner)
    copy_texts(package, licences / package.name)
    cells = [library.name, licence, package.name, package.source, package.version]
    return f"| {' | '.join(cells)} |\n"


def add_licences(wheel: Path, stand_ins: list[Path]) -> list[str]:
    """Gives the reasons why the wheel may not be shipped."""
    (metadata,) = wheel.glob("*.dist-info")
    licences = metadata / "licenses" / "bundled"
    licences.mkdir(parents=True)
    ours = {grafted_name(path) for path in stand_ins}
    libraries = sorted((wheel / "headrace.libs").iterdir())
    owners = find_owners(libraries)
    rows, refusals = [], []
    for library in libraries:
        try:
            if library.name in ours:
                rows.append(f"| {library.name} | Apache-2.0, as a part of headrace | | | |\n")
            else:
                rows.append(add_library(library, owners.get(library.name), licences))
        except Refusal as reason:
            refusals.append(f"{library.name} cannot be in the wheel: {reason}")
    system = platform.freedesktop_os_release()["PRETTY_NAME"]
    (licences / "README.md").write_text(PREFACE.format(system=system) + "".join(rows), "utf-8")
    return refusals


if __name__ == "__main__":
    folder, *others = map(Path, sys.argv[1:])
    sys.exit("\n".join(add_licences(folder, others)) or None)
