"""The records that a step takes as partners are fetched ahead too."""

import io
import json
import threading

import numpy as np
from PIL import Image
from proxy import Proxy


def test_partners_are_asked_for_at_once(dump, tmp_path):
    together = threading.Event()

    def answer(exchange):
        """Of the samples' own files there are three. No other comes until three are awaited."""
        number, content = int(exchange.path[1:]), io.BytesIO()
        if exchange.server.active >= 3 and number >= 3:
            together.set()
        assert number < 3 or together.wait(60)
        Image.new("L", (1, 1), number).save(content, "png")
        exchange.reply(200, {"ETag": '"1"'}, content.getvalue())

    def read(paths):
        """A row draws by its offset, so all have one length."""
        manifest = tmp_path / "m.jsonl"
        manifest.write_text("".join(json.dumps({"path": p}).ljust(60) + "\n" for p in paths))
        chain = "json | read_file | decode_image | mosaic(8, scale=0, translate=0)"
        return dump(manifest, parser_chain=chain, threads=1, limit=3)["image"]

    for number in range(200):
        Image.new("L", (1, 1), number).save(tmp_path / f"{number}.png")
    with Proxy(None, answer) as server:
        remote = read(f"{server.url}/{number}" for number in range(200))
    assert together.is_set()
    assert np.array_equal(remote, read(f"{number}.png" for number in range(200)))
