"""Times headrace beside its peers, in interleaved rounds on the same cores."""

import argparse
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from bench import report
from bench.contenders import (
    ColdPass,
    Contender,
    Failure,
    Peer,
    ProcessPerCore,
    Setting,
    tier_in_use,
)
from bench.inputs.store import BUILD, ROOT, Unavailable
from bench.rounds import Entry, compete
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


def is_python_peer(contender: Contender) -> bool:
    single = contender.single if isinstance(contender, ProcessPerCore) else contender
    return isinstance(single, Peer)


def python_peers(workload: Workload) -> set[str]:
    return {c.name for c in [*workload.peers, *workload.references] if is_python_peer(c)}


def text_peers(workload: Workload) -> set[str]:
    return {peer.name for peer in workload.peers if isinstance(peer, ColdPass)}


def peer_names(workload: Workload) -> set[str]:
    return python_peers(workload) | {peer.name for peer in workload.peers}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description=__doc__,
        epilog="workloads:\n" + "\n".join(f"  {w.name:18}{w.summary}" for w in WORKLOADS),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", help="(all)")
    add("--rounds", type=positive(int), default=5, help="(5)")
    add("--seconds", type=positive(float), default=2.0, help="of a timed window (2)")
    add("--peers", default="all", help="names with commas between, all or none (all)")
    add("--cores", type=core_counts, help="numbers of cores, with commas between (mostly 1,2)")
    add("--tiers", help="of our kernels, with commas between, as in avx512,avx2 (the best)")
    add("--baseline", type=Path, metavar="BUILD", help="another commit's build, to compare with")
    add("--json", type=Path, default=BUILD / "bench.json", help="(build/bench.json)")
    add("--prepare", action="store_true", help="only make the inputs and install the peers")
    args = parser.parse_args()

    by_name = {workload.name: workload for workload in WORKLOADS}
    for name in set(args.workloads) - set(by_name):
        parser.error(f"there is no workload '{name}': choose from {', '.join(by_name)}")
    args.workloads = [by_name[name] for name in args.workloads or by_name]
    known = set().union(*map(peer_names, WORKLOADS))
    args.peers = {"all": known, "none": set()}.get(args.peers, set(args.peers.split(",")))
    if args.baseline and not (args.baseline / "headrace").is_file():
        parser.error(f"{args.baseline} is no build folder: it lacks the program headrace")
    for name in args.peers - known:
        parser.error(f"there is no peer '{name}': choose from {', '.join(sorted(known))}")
    return args


def usable_tiers(wanted: str | None) -> list[str]:
    tiers = []
    try:
        for tier in wanted.split(",") if wanted else [tier_in_use()]:
            if tier_in_use(tier) == tier:
                tiers.append(tier)
            else:
                print(f"{tier} is left out: this CPU lacks it\n")
    except Failure as failure:
        sys.exit(str(failure))
    return tiers or sys.exit("no tier is left to run on")


def entries(
    workload: Workload, peers: set[str], cores: int, tiers: Sequence[str], baseline: Path | None
) -> list[Entry]:
    ours = []
    for contender in workload.ours:
        for tier in tiers:
            ours.append(Entry("ours", contender, tier))
            if baseline:
                ours.append(Entry("baseline", contender, tier, baseline.resolve()))
    references = list(workload.references)
    if workload.scaling and cores > 1:
        references.append(ProcessPerCore(workload.ours[0], f"{cores} processes"))
    return [
        *ours,
        *(Entry("peer", peer) for peer in workload.peers if peer.name in peers),
        *(Entry("reference", c) for c in references if is_python_peer(c) and c.name in peers),
        # Most of these are headrace itself, which only a row of the same tier can be held to.
        *(Entry("reference", c, t) for c in references if not is_python_peer(c) for t in tiers),
    ]


def install(peers: set[str]) -> set[str]:
    """Returns those that cannot run."""
    if peers:
        subprocess.run([ROOT / "dev", "peers"], check=True)
    if "ffcv" in peers and subprocess.run([ROOT / "dev", "peers", "ffcv"], check=False).returncode:
        print("ffcv is left out: it does not install here\n")
        return {"ffcv"}
    return set()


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
            if isinstance(contender, ColdPass):
                warm(contender.tokenizer())
    except Unavailable as why:
        print(f"{workload.name} skipped: {why}\n")
        return False
    return True


def main() -> int:
    args = parse_arguments()
    # Unwinding ends the stopped peers, which would otherwise stay for ever.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    tiers = usable_tiers(args.tiers)
    peers = args.peers - install(args.peers & set().union(*map(python_peers, args.workloads)))
    if peers & set().union(*map(text_peers, args.workloads)):
        subprocess.run([ROOT / "dev", "peers", "text"], check=True)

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
            contenders = entries(workload, peers, cores, tiers, args.baseline)
            targets = workload.targets if cores == 1 else ()
            rows = compete(contenders, setting, args.rounds, args.seconds, targets)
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
