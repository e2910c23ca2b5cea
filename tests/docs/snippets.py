"""snippets.py PAGE REPORT: runs a page's code blocks in the working directory, and reports as JSON.

docs/development.md describes the markers.
"""

import ast
import importlib.util
import json
import re
import shutil
import subprocess
import sys
import textwrap
import traceback
from dataclasses import dataclass
from pathlib import Path

BLOCK = re.compile(r"(?ms)((?:^ *<!--[^\n]*-->\n+)*)^ *```(\w*)[^\n]*\n(.*?)^ *```$")
MARKER = re.compile(r"<!-- (not run|file|needs): (.+?) -->")
C_FRAME = """\
#include <headrace/headrace.h>
#include <stdio.h>
#define train_step(...) ((void)(__VA_ARGS__))
{includes}
int main(void)
{{
    hr_error err = {{0}};
    hr_reader *reader = NULL;
    hr_batch *batch = NULL;
    {{
{code}
    }}
    return err.status ? fputs(err.message, stderr), 1 : 0;
}}
"""


@dataclass
class Block:
    line: int
    language: str
    code: str
    markers: dict[str, str]

    @property
    def runs(self):
        return self.language in RUNNERS and not {"not run", "file"} & self.markers.keys()

    def python_nodes(self):
        return ast.walk(ast.parse(self.code if self.language == "python" else ""))

    def needs(self):
        names = self.markers.get("needs", "").split()
        for node in self.python_nodes():
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                names.append(node.module)
        return set(map(package_of, names))

    def defines(self):
        return {
            getattr(node, "asname", None) or getattr(node, "name", None) or node.id
            for node in self.python_nodes()
            if isinstance(node, ast.alias | ast.FunctionDef | ast.ClassDef)
            or (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
        }


def package_of(module):
    if module in ("headrace.accelerate", "headrace.torch", "headrace.transformers"):
        return module.removeprefix("headrace.")
    # PyTorch's CUDA libraries share the namespace `nvidia` with DALI.
    parts = module.split(".")
    return ".".join(parts[: 2 if parts[0] == "nvidia" else 1])


def blocks_of(page):
    text = page.read_text("utf-8")
    return [
        Block(
            text.count("\n", 0, found.start(3)),
            found[2],
            textwrap.dedent(found[3]),
            dict(MARKER.findall(found[1])),
        )
        for found in BLOCK.finditer(text)
    ]


def run_shell(code, names):
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", code],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    if done.returncode:
        raise RuntimeError(f"exit status {done.returncode}\n{done.stdout.decode(errors='replace')}")


def run_c(code, names):
    if not re.search(r"\bmain\(", code):
        include = re.compile(r"(?m)^#include.*")
        code = C_FRAME.format(includes="\n".join(include.findall(code)), code=include.sub("", code))
    Path("snippet.c").write_text(code, "utf-8")
    flags = "-Werror $(pkg-config --cflags --libs headrace) -lm"
    run_shell(f"cc snippet.c -o snippet {flags} && ./snippet", names)


def run_python(code, names):
    exec(compile(code, "<block>", "exec"), names)


RUNNERS = {"sh": run_shell, "bash": run_shell, "c": run_c, "python": run_python}


def is_installed(name):
    try:
        return shutil.which(name) or importlib.util.find_spec(name)
    except ModuleNotFoundError:  # Its namespace is absent too.
        return False


def outcomes(blocks):
    """A block that uses what a skipped one would have defined is skipped for the same reason."""
    names, undefined = {"__name__": "__main__"}, {}
    for block in blocks:
        if "file" in block.markers:
            Path(block.markers["file"]).write_text(block.code, "utf-8")
        if not block.runs:
            continue
        lacking = ", ".join(sorted(name for name in block.needs() if not is_installed(name)))
        outcome = "passed", ""
        try:
            if not lacking:
                RUNNERS[block.language](block.code, names)
        except Exception as error:
            lacking = isinstance(error, NameError) and undefined.get(error.name)
            outcome = "failed", traceback.format_exc()
        if lacking:
            outcome = "skipped", f"needs {lacking}"
            undefined |= dict.fromkeys(block.defines(), lacking)
        yield block.line, outcome


if __name__ == "__main__":
    sys.path[0] = ""
    Path(sys.argv[2]).write_text(json.dumps(dict(outcomes(blocks_of(Path(sys.argv[1]))))))
