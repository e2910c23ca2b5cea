"""Where S3 requests go. libcurl takes names under localhost for loopback, and asks nobody."""

import json
import re
import subprocess

import pytest
from proxy import Proxy

VIRTUAL = "s3 =\n  addressing_style = virtual\n"
NAMED = "endpoint_url = http://localhost:PORT\n"
SERVICES = "[services a]\nsts =\n  endpoint_url = http://sts.localhost:PORT\n"
PROFILES = [
    (NAMED, "pets"),
    (NAMED + VIRTUAL, "pets"),
    (VIRTUAL + NAMED, "pets"),
    (NAMED + VIRTUAL, "My_Pets"),
    (NAMED + VIRTUAL, "my.pets"),
    (NAMED + VIRTUAL, "ab"),
    (NAMED + VIRTUAL, "p" * 64),
    (NAMED + VIRTUAL, "pets-"),
    (NAMED + VIRTUAL.replace("virtual", "path"), "pets"),
    (NAMED + VIRTUAL.replace("virtual", "auto"), "pets"),
    (NAMED + VIRTUAL.replace("s3", "sts"), "pets"),
    (NAMED + "[profile other]\n" + VIRTUAL, "pets"),
    (NAMED + "s3 =\n\n# why\n\tmultipart_threshold = 9\n\taddressing_style=virtual\n", "pets"),
    ("  s3 =\n    addressing_style = virtual\n  " + NAMED, "pets"),
    ("endpoint_url = http://127.0.0.1:PORT\n" + VIRTUAL, "pets"),
    ("endpoint_url = http://store.localhost:PORT/base/\n" + VIRTUAL, "pets"),
    (f"{NAMED}services = a\n{SERVICES}", "pets"),
    (f"{NAMED}services = a\n{SERVICES}s3 =\n  endpoint_url = http://s3.localhost:PORT\n", "pets"),
]


@pytest.fixture
def config(monkeypatch, loopback_only, tmp_path):
    """The file that gives the endpoint. If that is missed, requests end at our closed port."""
    monkeypatch.setenv("https_proxy", f"http://{loopback_only}")
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    (tmp_path / ".aws").mkdir()
    return tmp_path / ".aws/config"


def test_requests_go_where_botocore_sends_them(headrace, botocore, config):
    ours, question = [], []
    with Proxy(None, lambda exchange: exchange.reply(200, body=b"1\n")) as server:
        for i, (profile, bucket) in enumerate(PROFILES):
            file = config.with_name(str(i))
            file.write_text("[default]\n" + profile.replace("PORT", str(server.server_port)))
            headrace("peek", f"s3://{bucket}/k", env={"AWS_CONFIG_FILE": str(file)})
            path, headers = server.log[-1]
            ours.append(f"http://{headers['Host']}{path}")
            question += [file, bucket]
    assert ours == json.loads(subprocess.check_output([*botocore, "url", *question]))


def test_a_store_that_refuses_paths_is_read_after_the_advice(headrace, same, s3, config):
    port = int(s3["endpoint"].rpartition(":")[2])

    def rule(exchange):
        if exchange.headers["Host"].startswith("data."):
            return exchange.forward()
        return exchange.reply(400, body=b"<Error><Code>PathStyleRequestNotAllowed</Code></Error>")

    with Proxy(port, rule) as server:
        profile = f"[default]\nendpoint_url = http://s3.localhost:{server.server_port}\n"
        config.write_text(profile)
        message = headrace("peek", "s3://data/photos/", status=1).stderr
        assert str(config) in message
        config.write_text(profile + "\n  ".join(re.findall("`(.*?)`", message)))
        same("s3://data", "photos/")


def test_a_directory_bucket_is_refused_before_any_request(headrace, config):
    message = headrace("peek", "s3://pets--use1-az4--x-s3/a.txt", status=2).stderr
    assert "directory bucket of S3 Express" in message
