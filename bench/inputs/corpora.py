"""Real text from Debian's packages, and tokenizers from the Hugging Face Hub."""

import gzip
import json
import shutil
import subprocess
import tarfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from bench.inputs.store import Input, Unavailable, generated

SOURCE_BYTES = 240_000_000
GROUP_ROWS = 1000


def tokenizer(model: str) -> Input:
    @generated(f"tokenizer-{model.partition('/')[2]}.json")
    def download(path: Path) -> None:
        from huggingface_hub import hf_hub_download  # here, as it is slow to import

        try:
            shutil.copyfile(hf_hub_download(model, "tokenizer.json"), path)
        except OSError as error:
            raise Unavailable(f"the tokenizer of {model} cannot be downloaded: {error}") from error

    return download


gpt2 = tokenizer("openai-community/gpt2")
bert = tokenizer("google-bert/bert-base-uncased")
t5 = tokenizer("google-t5/t5-small")
xlm_roberta = tokenizer("FacebookAI/xlm-roberta-base")


def unpack(folder: Path, *packages: str) -> Path:
    """Returns the root of the packages' files, which are not installed."""
    try:
        subprocess.run(["apt-get", "download", "-qq", *packages], cwd=folder, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise Unavailable(f"it needs Debian 12's {', '.join(packages)}") from error
    for package in folder.glob("*.deb"):
        subprocess.run(["dpkg-deb", "--extract", package, folder / "root"], check=True)
    return folder / "root"


def write_lines(path: Path, texts: Iterable[str]) -> None:
    with path.open("w") as lines:
        lines.writelines(json.dumps({"text": text}) + "\n" for text in texts)


def read_lines(path: Path) -> list[str]:
    with path.open() as lines:
        return [json.loads(line)["text"] for line in lines]


@generated("kernel-docs.jsonl")
def kernel_docs(path: Path) -> None:
    """24 MB in about 3,200 documents, nearly all in English."""
    pages = sorted(unpack(path.parent, "linux-doc-6.1").rglob("*.rst.txt"))
    write_lines(path, (page.read_text() for page in pages))


@generated("kernel-docs.parquet")
def kernel_docs_parquet(path: Path) -> None:
    pq.write_table(pa.table({"text": read_lines(kernel_docs())}), path, row_group_size=GROUP_ROWS)


def distinct_c_files(archive: Path) -> Iterator[str]:
    seen: set[bytes] = set()
    size = 0
    with tarfile.open(archive, "r|xz") as members:
        for member in members:
            file = members.extractfile(member) if member.isfile() else None
            if not file or not member.name.endswith(".c") or (content := file.read()) in seen:
                continue
            seen.add(content)
            yield content.decode(errors="replace")
            if (size := size + len(content)) >= SOURCE_BYTES:
                return


@generated("kernel-source.jsonl")
def kernel_source(path: Path) -> None:
    """Ten times the size of the documents, and no file twice."""
    (archive,) = unpack(path.parent, "linux-source-6.1").rglob("linux-source-6.1.tar.xz")
    write_lines(path, distinct_c_files(archive))


@generated("kernel-source.jsonl.gz")
def kernel_source_gzip(path: Path) -> None:
    with kernel_source().open("rb") as lines, gzip.open(path, "wb", compresslevel=1) as packed:
        shutil.copyfileobj(lines, packed)


@generated("kernel-source.parquet")
def kernel_source_parquet(path: Path) -> None:
    """Pages end only between so many rows, and by default would have 17 MB of these."""
    table = pa.table({"text": read_lines(kernel_source())})
    pq.write_table(table, path, row_group_size=GROUP_ROWS, write_batch_size=64)


@generated("manuals.jsonl")
def manuals(path: Path) -> None:
    """Manual pages in Russian, Japanese and Chinese, with their markup."""
    root = unpack(path.parent, "manpages-ru", "manpages-ja", "manpages-zh")
    pages = sorted(p for p in (root / "usr/share/man").rglob("*.gz") if not p.is_symlink())
    write_lines(path, (gzip.decompress(p.read_bytes()).decode(errors="replace") for p in pages))
