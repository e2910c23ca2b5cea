"""Mixtures whose sources lie behind URLs."""

import itertools
import re
import threading

import numpy as np
import pytest
from headrace import Reader
from proxy import Proxy

from tests.support.waiting import wait_until

# Streams, blocks, and records that are fetched one by one.
SOURCES = {
    "gz-{0..2}.txt.gz": "truncate(20)",
    "lines/{00..02}.txt": "truncate(20)",
    "photos.zip": "select(data) | truncate(20)",
}
OPTIONS = {
    "source_chains": list(SOURCES.values()),
    "weights": [3, 2, 1],
    "shuffle": True,
    "buffer_size": 200,
    "epochs": "forever",
    "batch_size": 64,
}


def take(reader, count):
    return [np.asarray(batch["data"]).tobytes() for batch in itertools.islice(reader, count)]


@pytest.mark.parametrize("more", [{}, {"virtual_ranks": 2, "memory_limit": "16M"}])
def test_urls_give_the_stream_of_their_files(port, data, more):
    with Reader([f"{data}/{name}" for name in SOURCES], **OPTIONS, **more) as reader:
        expected = take(reader, 40)
    url = f"http://127.0.0.1:{port}/data"
    for prefixes in ([url, url, url], [url, data, url]):
        sources = [f"{prefix}/{name}" for prefix, name in zip(prefixes, SOURCES, strict=True)]
        with Reader(sources, **OPTIONS, **more) as reader:
            batches = iter(reader)
            assert take(batches, 5) == expected[:5]
            state = reader.state_dict()
            assert take(batches, 35) == expected[5:]
            reader.load_state_dict(state)
            assert take(reader, 5) == expected[5:10]


def test_a_timeout_names_the_source_that_is_stuck(port, data):
    is_open = threading.Event()

    def rule(exchange):
        return exchange.hang() if is_open.is_set() else exchange.forward()

    with Proxy(port, rule) as proxy:
        sources = [data / "lines", f"{proxy.url}/data/lines/{{00..02}}.txt"]
        with Reader(sources, weights=[1, 1], weights_by="data", timeout=0.2) as reader:
            is_open.set()

            def names_it():
                with pytest.raises(TimeoutError) as stuck:
                    list(reader)
                return re.match(r"http://\S*/lines/0.\.txt: fetch", str(stuck.value))

            wait_until(names_it)
