"""Times headrace beside its peers, in interleaved rounds on the same cores."""

import argparse
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from bench import report
from bench.contenders import Baseline, Contender, Peer, ProcessPerCore, Setting
from bench.inputs.store import BUILD, ROOT, Unavailable
from bench.rounds import compete
from bench.workloads import WORKLOADS, Workload


def positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 < kind(text) < float("inf"):
            raise argparse.ArgumentTypeError(f"{text} is not a positive number")
        return kind(text)

    return number


def core_counts(text: str) -> list[int]:
    counts = [int(word) for word in text.split(",")]
    usable = len(os.sched_getaffinity(0))
    if not all(0 < count <= usable for count in counts):
        raise argparse.ArgumentTypeError(f"this process may use from 1 to {usable} cores")
    return counts


def python_peers(workload: Workload) -> set[str]:
    return {c.name for c in [*workload.peers, *workload.references] if isinstance(c, Peer)}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description=__doc__,
        epilog="workloads:\n" + "\n".join(f"  {w.name:16}{w.summary}" for w in WORKLOADS),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", help="(all)")
    add("--rounds", type=positive(int), default=5, help="(5)")
    add("--seconds", type=positive(float), default=2.0, help="of a timed window (2)")
    add("--peers", default="all", help="names with commas between, all or none (all)")
    add("--cores", type=core_counts, help="numbers of cores, with commas between (mostly 1,2)")
    add("--baseline", type=Path, metavar="BUILD", help="another commit's build, to compare with")
    add("--json", type=Path, default=BUILD / "bench.json", help="(build/bench.json)")
    add("--prepare", action="store_true", help="only make the inputs and install the peers")
    args = parser.parse_args()

    by_name = {workload.name: workload for workload in WORKLOADS}
    for name in set(args.workloads) - set(by_name):
        parser.error(f"there is no workload '{name}': choose from {', '.join(by_name)}")
    args.workloads = [by_name[name] for name in args.workloads or by_name]
    known = set().union(*map(python_peers, WORKLOADS))
    args.peers = {"all": known, "none": set()}.get(args.peers, set(args.peers.split(",")))
    if args.baseline and not (args.baseline / "headrace").is_file():
        parser.error(f"{args.baseline} is no build folder: it lacks the program headrace")
    for name in args.peers - known:
        parser.error(f"there is no peer '{name}': choose from {', '.join(sorted(known))}")
    return args


def entries(
    workload: Workload, peers: set[str], cores: int, baseline: Path | None = None
) -> list[tuple[str, Contender]]:
    references = list(workload.references)
    if workload.scaling and cores > 1:
        references.append(ProcessPerCore(workload.ours[0], f"{cores} processes"))
    ours: list[tuple[str, Contender]] = []
    for contender in workload.ours:
        ours.append(("ours", contender))
        if baseline:
            ours.append(("baseline", Baseline(contender, baseline.resolve())))
    roles = {"peer": workload.peers, "reference": references}
    return ours + [
        (role, contender)
        for role, contenders in roles.items()
        for contender in contenders
        if not isinstance(contender, Peer) or contender.name in peers
    ]


def install(peers: set[str]) -> set[str]:
    """Returns those that can run."""
    if peers:
        subprocess.run([ROOT / "dev", "peers"], check=True)
    if "ffcv" in peers and subprocess.run([ROOT / "dev", "peers", "ffcv"], check=False).returncode:
        print("ffcv is left out: it does not install here\n")
        return peers - {"ffcv"}
    return peers


def warm(data: Path) -> None:
    """Brings an input into the page cache."""
    for path in {p.stat().st_ino: p for p in [data, *data.rglob("*")] if p.is_file()}.values():
        with path.open("rb", buffering=0) as file:
            while file.read(1 << 20):
                pass


def prepare(workload: Workload) -> bool:
    try:
        for contender in [workload, *workload.ours, *workload.peers, *workload.references]:
            if data := getattr(contender, "data", None):
                warm(data())
    except Unavailable as why:
        print(f"{workload.name} skipped: {why}\n")
        return False
    return True


def main() -> int:
    args = parse_arguments()
    # Unwinding ends the stopped peers, which would otherwise stay for ever.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    peers = install(args.peers & set().union(*map(python_peers, args.workloads)))

    # The last cores, since the first takes most interrupts.
    usable = sorted(os.sched_getaffinity(0), reverse=True)
    results: list[report.Result] = []
    if not args.prepare:
        print(f"{report.machine()}; medians of {args.rounds} rounds of {args.seconds:g} s\n")
    for workload in args.workloads:
        if not prepare(workload) or args.prepare:
            continue
        for cores in args.cores or sorted({min(n, len(usable)) for n in workload.cores}):
            start = time.monotonic()
            setting = Setting(workload.data, workload.batch, usable[:cores])
            contenders = entries(workload, peers, cores, args.baseline)
            rows = compete(contenders, setting, args.rounds, args.seconds)
            results.append(
                report.Result(workload.name, workload.summary, workload.batch, cores, rows)
            )
            print(report.markdown(results[-1]), flush=True)
            print(f"(took {time.monotonic() - start:.0f} s)\n", file=sys.stderr)
            report.write_json(args.json, results, args.rounds, args.seconds)
    failed = any(row.error is not None for result in results for row in result.rows)
    return 1 if failed or not (results or args.prepare) else 0


if __name__ == "__main__":
    sys.exit(main())
