"""Times one pass of a tokenizer over a corpus, in a process that has met none of its words.

usage: python -m bench.peers.cold_pass MODULE.FUNCTION DATA TOKENIZER THREADS OPTIONS_AS_JSON

The function takes (data, tokenizer, threads, **options), and may read strings into memory. It
returns a function that loads the tokenizer, which in turn returns the pass. That counts tokens.
"""

import importlib
import json
import os
import sys
import time
from pathlib import Path

from bench.peers.__main__ import peak_megabytes


def main(loader: str, data: str, tokenizer: str, threads: str, options_text: str) -> None:
    os.environ["RAYON_NUM_THREADS"] = threads
    options = json.loads(options_text)
    counts_loading = options.pop("counts_loading")
    name, function = loader.split(".")
    module = importlib.import_module(f"bench.peers.{name}")
    load = getattr(module, function)(Path(data), tokenizer, int(threads), **options)

    before = time.process_time(), time.perf_counter()
    run = load()
    loaded = time.process_time(), time.perf_counter()
    tokens = run()
    cpu, wall = before if counts_loading else loaded
    reading = {
        "samples_per_s": tokens / (time.perf_counter() - wall),
        "cpu_us_per_sample": (time.process_time() - cpu) / tokens * 1e6,
        "peak_rss_mb": peak_megabytes(),
        "samples": tokens,
        "loading_cpu_s": loaded[0] - before[0],
        "version": module.VERSION,
    }
    print(json.dumps(reading), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
