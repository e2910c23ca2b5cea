"""SIGKILL at each step at which `pack` changes a folder."""

import itertools
import shutil
import signal
import subprocess

import pytest

KILLER = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
static _Atomic int calls;
#define WRAP(name, parameters, arguments) \
    int name parameters { \
        if (calls++ == atoi(getenv("KILL_AT"))) raise(SIGKILL); \
        return ((int (*) parameters)dlsym(RTLD_NEXT, #name)) arguments; \
    }
typedef const char *path;
WRAP(rename, (path a, path b), (a, b))
WRAP(renameat2, (int c, path a, int d, path b, unsigned f), (c, a, d, b, f))
WRAP(linkat, (int c, path a, int d, path b, int f), (c, a, d, b, f))
WRAP(unlink, (path a), (a))
"""


@pytest.mark.parametrize("old_shards", [0, 3])
def test_two_packs_are_never_mixed_and_the_next_run_works(headrace, dump, tmp_path, old_shards):
    library, out = tmp_path / "killer.so", tmp_path / "out"
    build = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library, "-ldl"]
    subprocess.run(build, input=KILLER, text=True, check=True)
    old, new = [b"old"] * old_shards, [b"new"] * 2
    (tmp_path / "new").write_bytes(b"\n".join(new))
    (tmp_path / "old").write_bytes(b"\n".join(old))
    flags = {"shard_size": 1, "output": out / "p", "threads": 1}
    seen = set()
    for step in itertools.count():
        shutil.rmtree(out, ignore_errors=True)
        if old:
            headrace("pack", tmp_path / "old", **flags)
        killer = {"LD_PRELOAD": str(library), "KILL_AT": str(step)}
        run = headrace(
            "pack", tmp_path / "new", overwrite=bool(old), env=killer, status=None, **flags
        )
        if run.returncode == 0:
            break
        assert run.returncode == -signal.SIGKILL
        refusal = headrace("check", out, status=None).stderr
        if "did not finish these shards" in refusal or "holds no files" in refusal:
            seen.add("unfinished" if "finish" in refusal else 0)
            headrace("pack", tmp_path / "new", **flags)
        records = dump(out, shuffle=True, shuffle_mode="global").records()
        assert records in (old, new)
        seen.add(len(records))
    assert seen == {old_shards, "unfinished", len(new)}
