"""nginx on loopback, standing in for a web server or an object store."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from bench.inputs.store import CACHE

NGINX = shutil.which("nginx", path=f"{CACHE}/nginx/usr/sbin:/usr/sbin:{os.environ['PATH']}")
CONFIG = """\
daemon off;
master_process off;
pid nginx.pid;
events {{ worker_connections 1000; }}
http {{
    access_log off;
    sendfile on;
    keepalive_requests 1000000;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    {outer}
    server {{ listen 127.0.0.1:{port} backlog=1024; root "{root}"; {inner} }}
}}
"""


def free_port() -> int:
    """A closed connection lingers on it, so for a minute the system gives it to nobody else."""
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.create_connection(listener.getsockname()),
    ):
        listener.accept()[0].close()
        return int(listener.getsockname()[1])


@contextmanager
def nginx(
    root: Path, inner: str = "", outer: str = "", before: Sequence[str] = ()
) -> Iterator[int]:
    """Serves a folder, and gives the port. `inner` and `outer` go into `server` and `http`."""
    assert NGINX, "nginx is missing"
    port = free_port()
    with tempfile.TemporaryDirectory() as home:
        config = Path(home, "nginx.conf")
        config.write_text(CONFIG.format(port=port, root=root, inner=inner, outer=outer))
        command = [*before, NGINX, "-p", home, "-c", str(config), "-e", f"{home}/errors"]
        with subprocess.Popen(command) as server:
            try:
                while server.poll() is None:
                    with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                        break
                    time.sleep(0.01)
                assert server.poll() is None, Path(home, "errors").read_text()
                yield port
            finally:
                server.kill()
