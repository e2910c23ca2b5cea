"""Runs under either version's Python package, for test_upgrading.py. Prints JSON.

upgrade.py READERS [STATES]    both are files of JSON objects, by the name of the case

A reader gives two epochs. One with `before_state` gives its state after so many batches instead,
and goes on from its state in STATES, or else from that one.
"""

import itertools
import json
import sys
import warnings
from pathlib import Path
from typing import Any

import headrace

from tests.compat.observe import Seen, digest


def take(reader: headrace.Reader, seen: Seen, aspect: str) -> None:
    """What came before an error counts too."""
    seen[aspect] = []
    for _ in range(2):
        for batch in reader:
            seen[aspect].append(digest(batch))


def attempt(arguments: dict[str, Any], aspect: str, state: Any = None) -> Seen:
    seen: Seen = {}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            with headrace.Reader(**arguments) as reader:
                if state:
                    reader.load_state_dict(state)
                take(reader, seen, aspect)
                seen["cache_hits"] = reader.stats().cache_hits
        except Exception as error:
            seen[f"{aspect}: error"] = str(error)
    said = [str(warning.message) for warning in caught]
    return seen | {f"{aspect}: said": "\n".join([*said, seen.get(f"{aspect}: error", "")])}


def observe(arguments: dict[str, Any], state: Any) -> Seen:
    before_state = arguments.pop("before_state", None)
    if before_state is None:
        return attempt(arguments, "batches")
    with headrace.Reader(**arguments) as reader:
        list(itertools.islice(reader, before_state))
        own = reader.state_dict()
    return {"state": own} | attempt(arguments, "resumed", state or own)


if __name__ == "__main__":
    warnings.simplefilter("ignore", headrace.DataWarning)
    readers, *given = (json.loads(Path(name).read_text()) for name in sys.argv[1:])
    states = given[0] if given else {}
    json.dump({name: observe(readers[name], states.get(name)) for name in readers}, sys.stdout)
