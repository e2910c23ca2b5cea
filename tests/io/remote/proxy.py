"""A proxy between two loopback ports that passes requests on unchanged, and mistreats replies."""

import http.client
import socket
import struct
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        with self.server.lock:
            self.number = len(self.server.log)
            self.server.log.append((self.path, self.headers))
            self.server.active += 1
            self.server.most_active = max(self.server.most_active, self.server.active)
        try:
            self.server.rule(self)
        finally:
            with self.server.lock:
                self.server.active -= 1

    def do_HEAD(self):
        self.do_GET()

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass

    @property
    def first(self):
        """The first byte that is asked for."""
        return int(self.headers.get("Range", "=0-").partition("=")[2].partition("-")[0])

    def fetch(self, without=()):
        """The real server's status, headers and body."""
        upstream = http.client.HTTPConnection("127.0.0.1", self.server.upstream, timeout=30)
        headers = {name: value for name, value in self.headers.items() if name not in without}
        upstream.request("GET", self.path, headers=headers)
        reply = upstream.getresponse()
        body = reply.read()
        upstream.close()
        own = ("connection", "content-length", "transfer-encoding")
        return reply.status, {k: v for k, v in reply.getheaders() if k.lower() not in own}, body

    def reply(self, status, headers=(), body=b"", cut=None):
        """With `cut`, a slice's end, the connection closes after that much of the reply."""
        fields = {"Content-Length": len(body), **dict(headers)}
        lines = "".join(f"{k}: {v}\r\n" for k, v in fields.items() if v is not None)
        text = (f"HTTP/1.1 {status} -\r\n{lines}\r\n".encode() + body)[:cut]
        self.close_connection = cut is not None or fields["Content-Length"] is None
        with self.server.lock:
            self.server.sent += len(text)
        self.wfile.write(text)

    def forward(self):
        self.reply(*self.fetch())

    def reset(self):
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.connection.close()
        self.close_connection = True

    def hang(self):
        self.server.closing.wait()
        self.close_connection = True


class Proxy(ThreadingHTTPServer):
    """`rule(exchange)` answers each request. `log` has their paths and headers."""

    request_queue_size = 512

    def __init__(self, upstream, rule=Exchange.forward):
        super().__init__(("127.0.0.1", 0), Exchange)
        self.upstream, self.rule = upstream, rule
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.log, self.sent, self.active, self.most_active = [], 0, 0, 0
        self.lock, self.closing = threading.Lock(), threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
