"""headrace on an object store that takes a while to answer."""

import http.client
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from unittest import mock

from bench import servers
from bench.contenders import Failure, Headrace, Setting, Timer
from bench.inputs.store import Unavailable

DELAY_S = 0.030
# nginx can delay only a refusal, so it refuses every request and then serves it after all. Its
# clock counts whole milliseconds, so one is added.
SLOW = f"""
    location / {{
        auth_basic on;
        auth_basic_user_file /dev/null;
        auth_delay {round(DELAY_S * 1000) + 1}ms;
        error_page 401 = @late;
    }}
    location @late {{ }}
"""


def check_delay(port: int, path: str) -> None:
    connection = http.client.HTTPConnection("127.0.0.1", port)
    start = time.monotonic()
    connection.request("GET", path, headers={"Range": "bytes=0-0"})
    status, seconds = connection.getresponse().status, time.monotonic() - start
    connection.close()
    if status != 206 or seconds < DELAY_S:
        raise Failure(f"the server answered {status} after {seconds:.3f} s")


@dataclass(frozen=True)
class FromS3:
    """Reads the input's shards by signed requests, from nginx on the cores that are left over."""

    local: Headrace
    name: str

    @contextmanager
    def started(self, setting: Setting) -> Iterator[Timer]:
        if not servers.NGINX:
            raise Unavailable("nginx is missing")
        folder = setting.data()
        shards = sorted(path.name for path in folder.glob("part-*"))
        spare = os.sched_getaffinity(0) - set(setting.cores) or setting.cores
        pin = ["taskset", "--cpu-list", ",".join(map(str, spare))]
        url = f"s3://{folder.name}/{{{','.join(shards)}}}"
        with (
            servers.nginx(folder.parent, SLOW, before=pin) as port,
            replace(self.local, url=url).started(setting) as timer,
        ):
            check_delay(port, str(Path("/", folder.name, shards[0])))
            settings = {
                "AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{port}",
                "AWS_ACCESS_KEY_ID": "bench",
                "AWS_SECRET_ACCESS_KEY": "bench",
                "AWS_SESSION_TOKEN": "",
                "no_proxy": "*",
            }
            with mock.patch.dict(os.environ, settings):
                yield timer
