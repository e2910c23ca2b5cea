"""Keys from a profile's credential_process, and advice where they come from elsewhere."""

import json
import os
import random
import re
import shlex
import time
from datetime import datetime, timedelta, timezone

import pytest
from proxy import Proxy

from tests.support.waiting import wait_until

URL = "s3://data/rows.npy"
EXPIRED = b"<Error><Code>ExpiredToken</Code></Error>"
# Its Nth run gives the key N, but fails if N is among its arguments.
COUNTING = """
echo run >> runs
n=$(wc -l < runs)
case " $* " in *" $n "*) exit 3;; esac
printf '{"Version": 1, "AccessKeyId": "%s", "SecretAccessKey": "hunter2"%s}' $n "$MORE"
"""


@pytest.fixture
def profile(tmp_path, monkeypatch):
    """`profile(SCRIPT, ARGUMENTS)` makes a shell script the default profile's process."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".aws").mkdir()

    def write(script, arguments=""):
        (tmp_path / "keys.sh").write_text(script)
        line = f"credential_process = sh keys.sh {arguments}"
        (tmp_path / ".aws/config").write_text(f"[default]\n{line}\n")

    return write


@pytest.fixture
def store(port, monkeypatch):
    with Proxy(port) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        yield proxy


def printing(**members):
    keys = {"Version": 1, "AccessKeyId": "id", "SecretAccessKey": "hunter2"} | members
    return f"printf %s {shlex.quote(json.dumps(keys, indent=2, default=str))}\n"


def key_of(headers):
    return int(re.search(r"Credential=(\d+)/", headers["Authorization"])[1])


def test_a_process_runs_once_and_is_not_heard(headrace, moto, profile, tmp_path):
    keys = printing(**moto["role"], Other={"AccessKeyId": [1]}).replace("/", r"\/")
    profile("echo run >> runs; echo noise >&2\n" + keys)
    done = headrace(
        "dump", "s3://data/photos/", "-o", "out", env={"AWS_ENDPOINT_URL": moto["endpoint"]}
    )
    assert "noise" not in done.stdout + done.stderr
    assert (tmp_path / "runs").read_text() == "run\n"


def test_keys_that_are_written_down_come_first(headrace, profile, store, tmp_path):
    profile(COUNTING)
    headrace("peek", f"{store.url}/data/rows.npy")
    headrace("peek", URL, env={"AWS_ACCESS_KEY_ID": "7", "AWS_SECRET_ACCESS_KEY": "s"})
    assert key_of(store.log[-1][1]) == 7
    with (tmp_path / ".aws/config").open("a") as file:
        file.write("aws_access_key_id = 8\naws_secret_access_key = s\n")
    headrace("peek", URL)
    assert key_of(store.log[-1][1]) == 8
    assert not (tmp_path / "runs").exists()


def test_the_command_is_split_as_botocore_does(headrace, profile, store, tmp_path):
    rng = random.Random(0)
    parts = ["a", "é", " ", "\t", "'", '"', "\\", "$HOME", "*", ";", "&", "#", "~", "`id`", "="]
    words = ["''", "\n  --next-line"]
    while len(words) < 200:
        word = "".join(rng.choices(parts, k=rng.randint(1, 6))) + "z"
        try:
            shlex.split(word)
        except ValueError:
            continue
        words.append(word)
    profile("printf '%s\\0' \"$@\" > given\n" + printing(), " ".join(words))
    headrace("peek", URL)
    assert (tmp_path / "given").read_text().split("\0")[:-1] == shlex.split(" ".join(words))


def test_no_request_goes_with_keys_past_their_end(same, profile, store):
    end = datetime.now(timezone(timedelta(hours=5, minutes=30))) + timedelta(seconds=1)
    profile(f'[ -e runs ] || MORE=\', "Expiration": "{end.isoformat()}"\'' + COUNTING)

    def rule(exchange):
        if exchange.number == 0:
            # Keys that come late are given two seconds.
            later = time.time() + 2
            wait_until(lambda: time.time() > later)
        exchange.forward()

    store.rule = rule
    same("s3://data", "rows.npy")
    keys = [key_of(headers) for _, headers in store.log]
    assert keys[0] == 1
    assert set(keys[1:]) == {2}


@pytest.mark.parametrize(("failing", "last"), [("", 2), ("2 3", 4)])
def test_keys_that_are_refused_as_old_are_renewed(same, profile, store, failing, last):
    def rule(exchange):
        old = exchange.number > 0 and key_of(exchange.headers) == 1
        return exchange.reply(400, body=EXPIRED) if old else exchange.forward()

    profile(COUNTING, failing)
    store.rule = rule
    same("s3://data", "rows.npy")
    assert key_of(store.log[-1][1]) >= last


@pytest.mark.parametrize(("code", "runs"), [("InvalidAccessKeyId", 2), ("AccessDenied", 1)])
def test_a_lasting_refusal_ends_the_renewing(headrace, profile, store, tmp_path, code, runs):
    profile(COUNTING)
    store.rule = lambda exchange: exchange.reply(403, body=f"<Code>{code}</Code>".encode())
    assert code in headrace("check", URL, parser_chain="", status=1).stderr
    assert (tmp_path / "runs").read_text().count("run") == runs


@pytest.mark.parametrize(
    ("script", "arguments", "cause"),
    [
        (printing() + "echo hunter2 >&2; exit 3", "hunter2", "ended with status 3"),
        ("kill $$", "", "ended with signal 15"),
        ("echo hunter2", "", "did not print a JSON object"),
        ("", "", "did not print a JSON object"),
        ("exec yes hunter2", "", "printed over 1 MiB"),
        ("", "'hunter2", "lacks a closing quote"),
        (printing(Version=2), "", '"Version": 1'),
        (printing(AccessKeyId=None), "", "printed no AccessKeyId"),
        (printing(SessionToken="a\nb: hunter2"), "", "SessionToken is too long, or has spaces"),
        (printing(Expiration="soon"), "", "Expiration must look like"),
    ],
)
def test_a_failing_process_is_named_on_refusal(headrace, profile, store, script, arguments, cause):
    profile(script, arguments)
    headrace("peek", URL)  # a public bucket needs no keys
    store.rule = lambda exchange: exchange.reply(403)
    message = headrace("peek", URL, status=1).stderr
    assert "credential_process" in message
    assert cause in message
    assert "hunter2" not in message


def test_a_program_that_is_missing_is_named(headrace, profile, store):
    profile("")
    store.rule = lambda exchange: exchange.reply(403)
    done = headrace("peek", URL, env={"PATH": "/nowhere"}, status=1)
    assert "credential_process: cannot start its program: No such file" in done.stderr


def test_a_process_that_hangs_is_ended(headrace, profile, store, tmp_path):
    os.mkfifo(tmp_path / "never")
    profile("read line < never")
    store.rule = lambda exchange: exchange.reply(403)
    done = headrace("peek", URL, env={"HEADRACE_REMOTE_TIMEOUT": "0.3"}, status=1)
    assert "credential_process did not end within 0.9 s" in done.stderr


def test_other_requests_go_on_while_the_process_runs(dump, profile, store, tmp_path):
    os.mkfifo(tmp_path / "gate")
    profile("read line < gate\n" + printing())

    def rule(exchange):
        if exchange.number == 0:
            assert "Authorization" not in exchange.headers
            (tmp_path / "gate").write_text("open\n")
        exchange.forward()

    store.rule = rule
    (tmp_path / "rows.txt").write_text(f"{URL} 0\n" + f"{store.url}/data/rows.npy 1\n" * 40)
    assert len(dump(tmp_path / "rows.txt", format="list").records()) == 41
    assert any("Authorization" in headers for _, headers in store.log)


@pytest.mark.parametrize(
    ("settings", "env", "name"),
    [
        ("role_arn = r\nsource_profile = a", {}, "an assumed role"),
        ("role_arn = r\nweb_identity_token_file = t", {}, "a web identity"),
        ("sso_session = s\nsso_account_id = 1", {}, "single sign-on"),
        ("login_session = s", {}, "aws login"),
        ("", {"AWS_WEB_IDENTITY_TOKEN_FILE": "t"}, "a web identity"),
        ("", {"AWS_CONTAINER_CREDENTIALS_FULL_URI": "unused"}, "a container's role"),
        ("", {}, "an instance's role"),
    ],
)
def test_a_source_of_keys_that_is_lacking_is_named(headrace, store, tmp_path, settings, env, name):
    (tmp_path / "config").write_text(f"[default]\n{settings}\n")
    env = env | {"AWS_CONFIG_FILE": str(tmp_path / "config")}
    headrace("peek", URL, env=env)  # a public bucket needs no keys
    store.rule = lambda exchange: exchange.reply(403)
    message = headrace("peek", URL, env=env, status=1).stderr
    assert name in message
    assert "credential_process = env -u AWS_PROFILE aws configure" in message


def test_expired_keys_in_variables_get_the_same_advice(headrace, store):
    store.rule = lambda exchange: exchange.reply(400, body=EXPIRED)
    env = {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "s"}
    assert "unset them, add a profile" in headrace("peek", URL, env=env, status=1).stderr


@pytest.mark.parametrize("name", ["default", "job"])
def test_a_role_is_assumed_after_the_advice(headrace, moto, botocore, tmp_path, name):
    """botocore asks moto for the role, as `aws` would ask AWS."""
    (tmp_path / "aws").write_text(f'#!/bin/sh\nexec {shlex.join(map(str, botocore))} "$@"\n')
    (tmp_path / "aws").chmod(0o755)
    config, user = tmp_path / "config", moto["user"]
    settings = (
        f"[profile {name}]\nrole_arn = {moto['role_arn']}\nsource_profile = user\n[profile user]\n"
        f"aws_access_key_id = {user['AccessKeyId']}\n"
        f"aws_secret_access_key = {user['SecretAccessKey']}\n"
    )
    config.write_text(settings)
    env = {"AWS_CONFIG_FILE": str(config), "AWS_PROFILE": name, "AWS_DEFAULT_REGION": "us-east-1"}
    env |= {"AWS_ENDPOINT_URL": moto["endpoint"], "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    with Proxy(None, lambda exchange: exchange.reply(403)) as refusing:
        done = headrace("peek", URL, env=env | {"AWS_ENDPOINT_URL": refusing.url}, status=1)
    line = re.search(f"`(credential_process.*)` to {config}", done.stderr)[1]
    config.write_text(f"{settings}[profile added]\n{line}\n")
    with Proxy(int(moto["endpoint"].rpartition(":")[2])) as proxy:
        headrace("peek", URL, env=env | {"AWS_PROFILE": "added", "AWS_ENDPOINT_URL_S3": proxy.url})
    assert all("x-amz-security-token" in headers for _, headers in proxy.log)
