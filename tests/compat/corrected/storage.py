"""Object storage, from a store on loopback that runs inside the process that observes."""

import gzip
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.compat.cases import case
from tests.compat.corrections import correct

TEXT = b"".join(b"%d\n" % (i % 1000) for i in range(3000))
ENTRY = f"<Key>gzip/a.txt</Key><Size>{len(gzip.compress(TEXT))}</Size><ETag>e</ETag>"


class Store(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        if "?" in self.path:
            body = f"<ListBucketResult><Contents>{ENTRY}</Contents></ListBucketResult>".encode()
        elif "/gzip/" in self.path:
            body = TEXT
            self.send_header("ETag", 'W/"e"')
        else:
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            body = TEXT[first : last + 1]
            self.send_header("Content-Range", f"bytes {first}-{first + len(body) - 1}/{len(TEXT)}")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def serve() -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Store)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{server.server_port}"
    os.environ["AWS_CONFIG_FILE"] = os.environ["AWS_SHARED_CREDENTIALS_FILE"] = os.devnull
    os.environ["no_proxy"] = "*"


def make(data: Path) -> None:
    """The store holds the inputs."""


if Path(sys.argv[0]).name == "observe.py":
    serve()

case("a listed object that the store decompresses", "s3://b/gzip/", format="text", batch_size=200)
correct(
    "python: a listed object that the store decompresses",
    ["batches", "stats", "state", "resumed"],
    "It was cut at its stored size. See io/remote/test_replies.py.",
)
case("a range with the status 200", "s3://b/a.txt", format="text", batch_size=200)
correct(
    "python: a range with the status 200",
    ["batches", "stats", "state", "resumed"],
    "The first range was taken for the whole object. See io/remote/test_replies.py.",
)
