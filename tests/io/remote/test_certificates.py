"""Which certificates are trusted, and how often they are read."""

import ctypes
import os
import shutil
import struct
import subprocess
from contextlib import contextmanager

import pytest

from bench.servers import free_port

IN_CLOSE_NOWRITE, IN_OPEN = 0x10, 0x20
SOURCE = "data/lines/{00..02}.txt"


def make_certificate(path):
    make = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
    names = ["-subj", f"/CN={path.name}", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-keyout", path.with_suffix(".key"), "-out", path]
    subprocess.run([*make.split(), *names, *files], check=True, capture_output=True)
    return path


@pytest.fixture
def secure(nginx, data, tmp_path, monkeypatch):
    """The URL and the certificate of a server that closes each connection after one request."""
    for name in ("CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    own, port = make_certificate(tmp_path / "own.pem"), free_port()
    inner = f"listen 127.0.0.1:{port} ssl; keepalive_timeout 0;"
    inner += f"ssl_certificate {own}; ssl_certificate_key {own.with_suffix('.key')};"
    with nginx(data.parent, inner):
        yield f"https://127.0.0.1:{port}", own


@contextmanager
def openings(path):
    """Gives a function that counts them. Closings are watched too, as equal events would merge."""
    libc = ctypes.CDLL(None)
    with open(libc.inotify_init1(os.O_NONBLOCK), "rb") as events:
        assert libc.inotify_add_watch(events.fileno(), bytes(path), IN_OPEN | IN_CLOSE_NOWRITE) >= 0
        yield lambda: sum(
            mask == IN_OPEN for _, mask, _, _ in struct.iter_unpack("iIII", events.read() or b"")
        )


def test_the_bundle_is_read_once_for_all_connections(dump, secure):
    url, own = secure
    with openings(own) as count:
        assert len(dump(f"{url}/{SOURCE}", env={"SSL_CERT_FILE": str(own)}).records()) == 900
        assert count() == 1


@pytest.mark.parametrize("with_bundle", [False, True])
def test_a_folder_serves_where_the_bundle_does_not(headrace, dump, secure, tmp_path, with_bundle):
    url, own = secure
    folder = tmp_path / "trusted"
    folder.mkdir()
    env = {"SSL_CERT_DIR": str(folder), "HEADRACE_REMOTE_ATTEMPTS": "1"}
    if with_bundle:
        env["AWS_CA_BUNDLE"] = str(make_certificate(tmp_path / "other.pem"))
    assert "certificate" in headrace("peek", f"{url}/{SOURCE}", env=env, status=1).stderr
    shutil.copy(own, folder)
    subprocess.run(["openssl", "rehash", folder], check=True)
    assert len(dump(f"{url}/{SOURCE}", env=env).records()) == 900


AFTER_CHDIR = """
    import os, sys
    from headrace import Reader
    os.chdir(sys.argv[1])
    os.environ[sys.argv[2]] = sys.argv[3]
    os.environ["HEADRACE_REMOTE_ATTEMPTS"] = "1"
    reader = Reader(sys.argv[4], batch_size=1)
    os.chdir("/")
    print(sum(1 for _ in reader))
"""


@pytest.mark.parametrize(
    ("name", "value"), [("SSL_CERT_DIR", "absent:trusted"), ("AWS_CA_BUNDLE", "own.pem")]
)
def test_relative_paths_outlast_a_chdir(script, secure, tmp_path, name, value):
    url, own = secure
    (tmp_path / "trusted").mkdir()
    shutil.copy(own, tmp_path / "trusted")
    subprocess.run(["openssl", "rehash", tmp_path / "trusted"], check=True)
    assert script(AFTER_CHDIR, tmp_path, name, value, f"{url}/{SOURCE}").stdout == "900\n"
