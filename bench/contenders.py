"""The things that are timed: headrace, C programs and Python peers."""

import json
import os
import select
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

from bench.inputs.store import BUILD, CACHE, ROOT, Input

PEERS_PYTHON = CACHE / "peers" / "bin" / "python"
TEXT_PEERS_PYTHON = CACHE / "text-peers" / "bin" / "python"
# With these, glibc keeps what is freed, so that large tensors cost no page faults.
KEEPING_MEMORY: list[str | Path] = [
    "env",
    "MALLOC_MMAP_MAX_=0",
    f"MALLOC_TRIM_THRESHOLD_={1 << 32}",
    PEERS_PYTHON,
]
TIMEOUT_S = 600

# Has at least samples_per_s, cpu_us_per_sample and peak_rss_mb.
Reading = dict[str, Any]
Timer = Callable[[float], Reading]


class Failure(Exception):
    """A contender gave no reading."""


@dataclass(frozen=True)
class Setting:
    data: Input
    batch: int
    cores: Sequence[int]
    build: Path = BUILD
    tier: str | None = None  # for HEADRACE_CPU; the peers' libraries use all that the CPU has

    @property
    def launcher(self) -> list[str]:
        return ["env", f"HEADRACE_CPU={self.tier}"] if self.tier else []

    @property
    def python(self) -> list[str]:
        """The command of a Python that finds our package."""
        return [*self.launcher, "env", f"PYTHONPATH={self.build / 'python'}", sys.executable]


class Contender(Protocol):
    @property
    def name(self) -> str: ...

    def started(self, setting: Setting) -> AbstractContextManager[Timer]:
        """Gives a function that times about so many seconds, and uses no CPU between calls."""


@contextmanager
def pinned(
    command: Sequence[str | Path], cores: Sequence[int]
) -> Iterator[tuple[subprocess.Popen[str], Callable[[], Reading]]]:
    """Runs a command in a process group of its own. The function reads its next JSON object."""
    pools = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS")
    env = {"TF_CPP_MIN_LOG_LEVEL": "2", **os.environ, **dict.fromkeys(pools, str(len(cores)))}
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    with (
        tempfile.TemporaryFile("w+", errors="replace") as log,
        subprocess.Popen(
            ["taskset", "--cpu-list", ",".join(map(str, cores)), *command],
            cwd=ROOT,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            start_new_session=True,
        ) as process,
    ):

        def answer() -> Reading:
            assert process.stdout
            if not select.select([process.stdout], [], [], TIMEOUT_S)[0]:
                raise Failure(f"no answer in {TIMEOUT_S} s")
            text = ""
            for line in process.stdout:
                text += line
                with suppress(json.JSONDecodeError):
                    return dict(json.loads(text))
            log.seek(0)
            raise Failure(log.read().strip()[-2000:] or f"exit status {process.wait()}")

        try:
            yield process, answer
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def run_once(command: Sequence[str | Path], cores: Sequence[int]) -> Reading:
    with pinned(command, cores) as (process, answer):
        reading = answer()
        if status := process.wait():
            raise Failure(f"exit status {status}")
        return reading


def tier_in_use(wanted: str | None = None) -> str:
    """The tier that headrace takes on this machine, which is lower if the CPU lacks `wanted`."""
    setting = Setting(lambda: ROOT / "LICENSE", 1, sorted(os.sched_getaffinity(0)), tier=wanted)
    with Headrace("", ["--format=text"], one_epoch=True).started(setting) as timer:
        return str(timer(0)["cpu"])


@dataclass(frozen=True)
class Headrace:
    """`headrace bench`, started afresh for each round."""

    chain: str
    flags: Sequence[str] = ()
    name: str = "headrace"
    one_epoch: bool = False
    data: Input | None = None
    # What the reading must say of JPEGs, lest a stored index flatter a first epoch.
    jpeg_decoding: str | None = None
    url: str | None = None  # in place of the data's path
    spills: bool = False  # it is not pinned

    @contextmanager
    def started(self, setting: Setting) -> Iterator[Timer]:
        source = self.url or (self.data or setting.data)()
        command: list[str | Path] = [setting.build / "headrace", "bench", source]
        command += ["--json", "--parser-chain", self.chain, *self.flags]
        command += ["--batch-size", str(setting.batch), "--threads", str(len(setting.cores))]

        def timer(seconds: float) -> Reading:
            length = ["--epochs", "1"] if self.one_epoch else ["--seconds", str(seconds)]
            cores = sorted(os.sched_getaffinity(0)) if self.spills else setting.cores
            reading = run_once([*setting.launcher, *command, *length], cores)
            if self.jpeg_decoding not in (None, found := reading.get("jpeg_decoding")):
                raise Failure(f"its JPEG decoding was '{found}', not '{self.jpeg_decoding}'")
            return reading

        yield timer


@dataclass(frozen=True)
class ReadOp:
    """The reader of a Headrace as a program's reader ops, after one epoch that is not timed."""

    chain: str
    flags: Sequence[str] = ()
    name: str = "headrace, read op"
    data: Input | None = None

    @contextmanager
    def started(self, setting: Setting) -> Iterator[Timer]:
        command: list[str | Path] = [*setting.launcher, setting.build / "bench" / "read_op"]
        command += [(self.data or setting.data)(), f"--parser-chain={self.chain}", *self.flags]
        command += [f"--batch-size={setting.batch}"]
        yield lambda seconds: run_once([*command, "--seconds", str(seconds)], setting.cores)


@dataclass(frozen=True)
class Tokenized:
    """Texts to shuffled, packed rows. Several sources are mixed by equal shares of tokens."""

    name: str
    sources: Sequence[Input]
    tokenizer: Input
    runner: type[Headrace | ReadOp] = Headrace
    flags: Sequence[str] = ()

    @contextmanager
    def started(self, setting: Setting) -> Iterator[Timer]:
        paths = [source() for source in self.sources]
        step = f'tokenize("{self.tokenizer()}", eos=0)'
        chains = [f"json(text) | {step}" if path.suffix == ".jsonl" else step for path in paths]
        flags = ["--shuffle", "--pack=cut", "--pack-length=2048", *self.flags]
        if len(paths) > 1:
            flags += [*map(str, paths[1:]), "--weights-by=ids"]
            flags += [f for chain in chains for f in ("--weights=1", f"--source-chains={chain}")]
        chain = "" if len(paths) > 1 else chains[0]
        with self.runner(chain, flags, data=self.sources[0]).started(setting) as timer:
            yield timer


@dataclass(frozen=True)
class Plugin:
    """`headrace bench --parser`, with a plugin that is compiled outside the tree."""

    source: str
    flags: Sequence[str] = ()
    name: str = "headrace, plugin"

    @contextmanager
    def started(self, setting: Setting) -> Iterator[Timer]:
        with tempfile.TemporaryDirectory() as folder:
            library = f"{folder}/myparser.so"
            command = ["cc", "-O3", "-shared", "-fPIC", f"-I{ROOT}/include", "-o", library]
            subprocess.run([*command, ROOT / self.source], check=True)
            with Headrace("", ["--parser", library, *self.flags]).started(setting) as timer:
                yield timer


@dataclass(frozen=True)
class Program:
    """A program under build/ that takes `--seconds S` last and prints a reading as JSON.

    {data}, {batch} and {threads} in its arguments are filled in.
    """

    name: str
    path: str
    arguments: Sequence[str] = ()

    @contextmanager
    def started(self, setting: Setting) -> Iterator[Timer]:
        values = {"data": setting.data(), "batch": setting.batch, "threads": len(setting.cores)}
        command = [
            *setting.launcher,
            str(setting.build / self.path),
            *(word.format(**values) for word in self.arguments),
        ]
        yield lambda seconds: run_once([*command, "--seconds", str(seconds)], setting.cores)


@dataclass(frozen=True)
class ProcessPerCore:
    """Independent single-threaded copies of a contender, all at once: what scaling could give."""

    single: Contender
    name: str

    @contextmanager
    def started(self, setting: Setting) -> Iterator[Timer]:
        with ExitStack() as stack, ThreadPoolExecutor(len(setting.cores)) as pool:
            timers = [
                stack.enter_context(self.single.started(replace(setting, cores=[core])))
                for core in setting.cores
            ]

            def timer(seconds: float) -> Reading:
                parts = list(pool.map(lambda part: part(seconds), timers))
                rate = sum(part["samples_per_s"] for part in parts)
                cpu = sum(part["samples_per_s"] * part["cpu_us_per_sample"] for part in parts)
                about = {key: parts[0][key] for key in parts[0].keys() & {"version"}}
                return about | {
                    "samples_per_s": rate,
                    "cpu_us_per_sample": cpu / rate,
                    "peak_rss_mb": sum(part["peak_rss_mb"] for part in parts),
                }

            yield timer


@dataclass(frozen=True)
class Peer:
    """A loader of bench/peers/. Its process lives through all rounds, stopped between them."""

    name: str
    loader: str
    options: dict[str, Any] = field(default_factory=dict)
    data: Input | None = None
    python: Sequence[str | Path] = ()

    @contextmanager
    def started(self, setting: Setting) -> Iterator[Timer]:
        command: list[str | Path] = [
            *(self.python or [PEERS_PYTHON]),
            "-m",
            "bench.peers",
            self.loader,
        ]
        command += [(self.data or setting.data)(), str(len(setting.cores))]
        command += [json.dumps({"batch": setting.batch, **self.options})]
        with pinned(command, setting.cores) as (process, answer):
            about = answer()
            os.killpg(process.pid, signal.SIGSTOP)

            def timer(seconds: float) -> Reading:
                assert process.stdin
                os.killpg(process.pid, signal.SIGCONT)
                with suppress(BrokenPipeError):  # answer() tells why it died
                    os.write(process.stdin.fileno(), f"{seconds}\n".encode())
                try:
                    return answer() | about
                finally:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGSTOP)

            yield timer


@dataclass(frozen=True)
class Python:
    """A loop over our Python package, from bench/peers/headrace_python.py. It needs no peer."""

    name: str
    function: str
    options: dict[str, Any] = field(default_factory=dict)
    data: Input | None = None

    def started(self, setting: Setting) -> AbstractContextManager[Timer]:
        loader = f"headrace_python.{self.function}"
        return Peer(self.name, loader, self.options, self.data, setting.python).started(setting)


@dataclass(frozen=True)
class ColdPass:
    """A tokenizer's one pass over the data, in a new process each round. A sample is a token."""

    name: str
    loader: str
    tokenizer: Input
    counts_loading: bool = False  # of the tokenizer

    @property
    def is_ours(self) -> bool:
        return self.loader.startswith("headrace_python.")

    @contextmanager
    def started(self, setting: Setting) -> Iterator[Timer]:
        options: dict[str, int] = {"counts_loading": self.counts_loading}
        command: list[str | Path] = [TEXT_PEERS_PYTHON]
        if self.is_ours:
            options["batch"] = setting.batch
            command = [*setting.python]
        command += ["-m", "bench.peers.cold_pass", self.loader, setting.data(), self.tokenizer()]
        command += [str(len(setting.cores)), json.dumps(options)]
        yield lambda _: run_once(command, setting.cores)
