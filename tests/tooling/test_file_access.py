"""The library reaches files only through a filesystem, which enforces a loaded program's rights."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LIBRARY = "core io readers parsers queues plugins backends pipeline executor ops"
NOT_LIBRARY = ("io/files/", "plugins/examples/")

# Those of the system, and of the libraries in use, that take a path.
PATH_CALLS = """open openat open64 creat fopen freopen opendir scandir glob ftw nftw stat lstat
    fstatat statx access faccessat readlink readlinkat realpath mkdir mkdirat rmdir rename renameat
    link linkat symlink unlink unlinkat remove truncate chmod chdir mkstemp mkostemp dlopen gzopen
    sf_open TIFFOpen DGifOpenFileName unzOpen unzOpen64"""
DIRECT_CALLERS = {
    # Files of the system.
    "core/base/shared_library.c": {"dlopen"},
    "core/threads/cores.c": {"fopen"},
    # After hr_local_require().
    "io/store/journal.c": {"openat", "faccessat"},
    "plugins/host.c": {"stat", "fopen", "dlopen"},
    # Only URLs lead to the Hub's cache, and a loaded program gets none.
    "io/remote/hub/cache.c": {"readlink"},
    # The host names the folder.
    "executor/model/model.c": {"access", "scandir"},
}
# A NULL filesystem allows everything, so it is for paths that no loaded program can give.
UNRESTRICTED = {
    "executor/model/parameters.c",
    "executor/program/file.c",
    "io/remote/hub/cache.c",
    "io/remote/hub/settings.c",
    "io/remote/s3/aws_config.c",
    "io/store/seek_file.c",
    "io/trace.c",
    "ops/reader/checkpoint.c",
    "pipeline/open/identity.c",
    "pipeline/open/seek_stores.c",
    "pipeline/tools/seek_indexer.c",
    "pipeline/tools/writer.c",
    "plugins/host.c",
    "plugins/registry.c",
}
NOT_CODE = re.compile(r"""/\*.*?\*/ | '(?:\\.|[^'\\])+' | "(?:\\.|[^"\\])*" """, re.S | re.X)


def direct_calls(code: str) -> set[str]:
    return set(re.findall(r"(?<![\w.>])(\w+)\(", NOT_CODE.sub("", code))) & set(PATH_CALLS.split())


def library_files() -> dict[str, str]:
    paths = (path for folder in LIBRARY.split() for path in (ROOT / folder).rglob("*.[ch]"))
    return {str(path.relative_to(ROOT)): path.read_text() for path in paths}


def test_calls_are_told_from_what_looks_like_them():
    code = 'ops->open(a); b.stat(c); /* fopen(d) */ f("rename(old)"); reopen(); if (!lstat(p)) {}'
    assert direct_calls(code) == {"lstat"}


def test_only_the_filesystem_gives_paths_to_the_system():
    found = {
        name: calls
        for name, code in library_files().items()
        if not name.startswith(NOT_LIBRARY) and (calls := direct_calls(code))
    }
    assert found == DIRECT_CALLERS


def test_only_the_hosts_own_paths_go_without_a_filesystem():
    files = library_files()
    headers = "".join(code for name, code in files.items() if name.endswith(".h"))
    functions = set(re.findall(r"(hr_\w+)\(\s*const hr_filesystem \*", headers))
    assert {"hr_file_open", "hr_output_open", "hr_list_folder"} <= functions
    call = re.compile(rf"\b(?:{'|'.join(functions)})\(\s*NULL\b")
    found = {
        name
        for name, code in files.items()
        if not name.startswith(NOT_LIBRARY) and call.search(code)
    }
    assert found == UNRESTRICTED
