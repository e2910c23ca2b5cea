"""A Loader in a run of several processes: its share of the data, and the states of all."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from headrace._native import launcher_rank
from headrace._options import is_shared_out
from headrace._reader import join_states

if TYPE_CHECKING:
    from headrace.torch import Loader

State = Mapping[str, str]

VERSION = 1


def share_of(loader: "Loader") -> tuple[int, int]:
    """Its rank and world size."""
    loader._follow_ranks()
    options = {**loader._arguments, **loader._share}
    if options.get("shard") == "auto":
        return launcher_rank() or (0, 1)
    sampler: Any = options.get("sampler")
    if options.get("world_size") is None and is_shared_out(sampler):
        return sampler.rank, sampler.num_replicas
    return int(options.get("rank") or 0), int(options.get("world_size") or 1)


def wrong_share(loader: "Loader", rank: int | None, ranks: int) -> str | None:
    """What is wrong, unless the loader reads that share. A `rank` of None stands for any."""
    own, own_ranks = share_of(loader)
    if own_ranks == ranks and rank in (None, own):
        return None
    if rank is None:
        advice = "give it the process_group of the data-parallel ranks"
    elif loader._asks and ranks == 1:
        advice = "the trainer has not joined the launcher's other processes, so check its settings"
    else:
        advice = "leave out its rank, world_size and shard"
    return (
        f"the Loader reads the share of rank {own} of {own_ranks}, but this process is "
        f"{'one' if rank is None else f'rank {rank}'} of {ranks} that share the data out, so "
        f"samples would come twice or never; {advice}"
    )


def state_for_any_rank(loader: "Loader", states: Sequence[State]) -> State:
    """For a process that has no state of its own among them."""
    if loader._arguments.get("virtual_ranks"):
        # Processes that hold parts of one model have the same state.
        return join_states({state["headrace"]: state for state in states}.values())
    if len({state.get("sampler") for state in states}) > 1:
        raise ValueError(
            f"the state holds what a sampler drew for each of {len(states)} ranks, so it needs "
            "as many processes"
        )
    return states[0]


def parse(text: str | bytes, place: object, *keys: str) -> dict[str, Any]:
    try:
        found = json.loads(text)
    except ValueError:
        found = None
    if not isinstance(found, dict) or found.get("version") != VERSION or set(keys) - found.keys():
        raise ValueError(f"{place} is damaged, or of a later version")
    return found


def with_all_ranks(states: Sequence[State]) -> dict[str, str]:
    """Rank 0's state, with those of all under "ranks" if they differ. The layout is frozen."""
    if all(state == states[0] for state in states):
        return dict(states[0])
    return {**states[0], "ranks": json.dumps({"version": VERSION, "states": states})}


def own_state(loader: "Loader", state: State, process: int, processes: int) -> State:
    """Undoes `with_all_ranks`."""
    if not isinstance(state, Mapping) or "ranks" not in state:
        return state
    states: list[State] = parse(state["ranks"], 'the state\'s "ranks"', "states")["states"]
    return states[process] if len(states) == processes else state_for_any_rank(loader, states)


class StateFiles:
    """One loader's files in a checkpoint's folder. Each process writes its own, so saving waits
    for no other. The names and the layout are frozen."""

    def __init__(self, folder: str | os.PathLike[str], number: int = 0) -> None:
        self.folder, self.number = Path(folder), number

    def path(self, process: int) -> Path:
        return self.folder / f"headrace_{self.number}_rank_{process}.json"

    def write(self, process: int, processes: int, content: Mapping[str, Any]) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        text = json.dumps({"version": VERSION, "processes": processes, **content}, indent=2)
        self.path(process).write_text(text + "\n", "ascii")

    def read(self, loader: "Loader", process: int, processes: int, *keys: str) -> dict[str, Any]:
        """What was written, with a "state" that restores this process."""

        def content(of: int) -> dict[str, Any]:
            return parse(self.path(of).read_bytes(), self.path(of), "processes", "state", *keys)

        # A host may have only its own files, and a folder that is written again may keep old ones.
        has_own = self.path(process).exists()
        first = content(process if has_own and not self.path(0).exists() else 0)
        if has_own and first["processes"] == processes:
            return content(process)
        saved = [each for each in range(first["processes"]) if self.path(each).exists()]
        states = [content(each)["state"] for each in saved]
        return {**first, "state": state_for_any_rank(loader, states)}
