"""s3:// against moto, which checks every signature and lists three keys to a page."""

import hashlib
import hmac
import os

import pytest
from proxy import Proxy

URL = "s3://data/rows.npy"


def keys_as_text(keys):
    names = {
        "AccessKeyId": "aws_access_key_id",
        "SecretAccessKey": "aws_secret_access_key",
        "SessionToken": "aws_session_token",
    }
    return "".join(f"{names[name]} = {keys[name]}\n" for name in names if name in keys)


def port_of(moto):
    return int(moto["endpoint"].rpartition(":")[2])


@pytest.mark.parametrize(
    "name",
    [
        "photos",
        "photos/",
        "photos/*/[0-9]*.png",
        "photos/d?g",
        "**/0*.txt",
        "photos/dog/x=y&z.png",
        "photos/{cat,dog}",
        "list.txt",
        "recordio",
        "tfrecord/p-*",
        "tar/p-{00000..00002}.tar",
        "corpus.bin",
    ],
)
def test_folders_globs_and_ranges_are_those_of_files(s3, same, name):
    same("s3://data", name, shuffle=True, batch_size=3)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("s3://data/photo", "s3://data/photo: no such object or folder"),
        ("s3://data/*.jpg", "s3://data/*.jpg: no object matches"),
        ("s3://data/lines/{01..03}.txt", "s3://data/lines/03.txt: no such object"),
        ("s3://none/a", "NoSuchBucket"),
        ("s3://data/empty.txt", "the file is empty"),
    ],
)
def test_what_is_missing_is_named(s3, headrace, url, cause):
    assert cause in headrace("peek", url, status=1).stderr


def test_a_wrong_secret_is_refused_and_no_key_is_shown(s3, headrace):
    done = headrace("peek", URL, env={"AWS_SECRET_ACCESS_KEY": "hunter2"}, status=1)
    assert f"{URL}: access is denied (HTTP 403 SignatureDoesNotMatch)" in done.stderr
    assert "hunter2" not in done.stderr
    assert s3["user"]["AccessKeyId"] not in done.stderr


@pytest.mark.parametrize("length", [59, 60, 61, 200])
def test_keys_of_any_length_are_hashed_rightly(headrace, port, length):
    """The oracle is hashlib, as moto makes keys of one length only."""
    secret, token = "s" * length, "t" * (3 * length)
    env = {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": secret, "AWS_SESSION_TOKEN": token}
    with Proxy(port, lambda e: e.reply(200, body=b"1\n")) as proxy:
        env |= {"AWS_ENDPOINT_URL": proxy.url, "AWS_REGION": "eu-west-1"}
        keys = "{" + ",".join("k" * n for n in range(1, 65)) + "}"
        headrace("check", f"s3://data/{keys}", format="text", parser_chain="", env=env)
    assert len(proxy.log) == 64
    for path, headers in proxy.log:
        names = ["host", "x-amz-content-sha256", "x-amz-date", "x-amz-security-token"]
        lines = "".join(f"{name}:{headers[name]}\n" for name in names)
        request = f"GET\n{path}\n\n{lines}\n{';'.join(names)}\n{hashlib.sha256().hexdigest()}"
        scope = f"{headers['x-amz-date'][:8]}/eu-west-1/s3/aws4_request"
        digest = hashlib.sha256(request.encode()).hexdigest()
        key = f"AWS4{secret}".encode()
        for part in (
            *scope.split("/"),
            f"AWS4-HMAC-SHA256\n{headers['x-amz-date']}\n{scope}\n{digest}",
        ):
            key = hmac.digest(key, part.encode(), "sha256")
        assert headers["Authorization"].endswith(f"Signature={key.hex()}")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_profile_gives_keys_token_and_endpoint(moto, same, tmp_path, monkeypatch, newline):
    (tmp_path / ".aws").mkdir()
    credentials = f"\ufeff[default]\n{keys_as_text(moto['user'])[:-2]}\n# renewed hourly\n"
    credentials += f"[ job ]\n{keys_as_text(moto['role'])}"
    (tmp_path / ".aws/credentials").write_text(credentials, newline=newline)
    config = f"[profile job]\ns3 =\n  region = not this\nendpoint_url={moto['endpoint']}/\n"
    (tmp_path / ".aws/config").write_text(config, newline=newline)
    monkeypatch.setenv("AWS_PROFILE", "job")
    # Should the file's endpoint be missed, the request ends at our own closed port, not at AWS.
    monkeypatch.setenv("https_proxy", os.environ["AWS_ENDPOINT_URL"])
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    same("s3://data", "photos/")


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        ({"AWS_ACCESS_KEY_ID": "hunter2"}, "lack their secret access key"),
        ({"AWS_PROFILE": "nobody"}, 'has a profile "nobody"'),
        ({"AWS_ACCESS_KEY_ID": "a\nb: hunter2", "AWS_SECRET_ACCESS_KEY": "c"}, "odd characters"),
        ({"AWS_ENDPOINT_URL": "http://ann:hunter2@{}"}, "endpoint must look like"),
        ({"AWS_REGION": "a/b"}, "region must look like"),
        ({"HEADRACE_REMOTE_TIMEOUT": "soon"}, "HEADRACE_REMOTE_TIMEOUT must be a number"),
    ],
)
def test_bad_settings_are_named_but_not_quoted(headrace, loopback_only, env, cause):
    env = {name: value.format(loopback_only) for name, value in env.items()}
    message = headrace("peek", URL, env=env, status=2).stderr
    assert cause in message
    assert "hunter2" not in message


def test_without_keys_requests_are_unsigned_and_a_refusal_says_so(
    headrace, same, port, monkeypatch
):
    with Proxy(port) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        same("s3://data", "rows.npy")
        assert not any("Authorization" in headers for _, headers in proxy.log)
        proxy.rule = lambda exchange: exchange.reply(403)
        assert "unsigned" in headrace("peek", URL, status=1).stderr


def test_expired_keys_are_read_anew_from_their_file(moto, same, tmp_path, monkeypatch):
    path = tmp_path / "credentials"
    path.write_text("[default]\n" + keys_as_text(moto["role"]))

    def rule(exchange):
        if exchange.number < 2 or "x-amz-security-token" not in exchange.headers:
            return exchange.forward()
        (tmp_path / f"new{exchange.number}").write_text("[default]\n" + keys_as_text(moto["user"]))
        (tmp_path / f"new{exchange.number}").replace(path)
        return exchange.reply(400, body=b"<Error><Code>ExpiredToken</Code></Error>")

    with Proxy(port_of(moto), rule) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(path))
        same("s3://data", "lines/00.txt")
    assert moto["user"]["AccessKeyId"] in proxy.log[-1][1]["Authorization"]


def test_a_bucket_in_another_region_is_found_once(s3, same, monkeypatch):
    def rule(exchange):
        if "/eu-north-1/" in exchange.headers["Authorization"]:
            return exchange.forward()
        return exchange.reply(301, {"x-amz-bucket-region": "eu-north-1"})

    with Proxy(port_of(s3), rule) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        same("s3://data", "lines/")
    assert sum("/us-east-1/" in headers["Authorization"] for _, headers in proxy.log) == 1


def test_a_listing_survives_broken_pages(s3, same, monkeypatch):
    seen = set()

    def rule(exchange):
        cut = None if exchange.path in seen else -40
        seen.add(exchange.path)
        exchange.reply(*exchange.fetch(), cut=cut)

    with Proxy(port_of(s3), rule) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        same("s3://data", "photos/")
    assert sum("continuation-token" in path for path in seen) == 2


def listing(*parts):
    return ("<ListBucketResult>" + "".join(parts) + "</ListBucketResult>").encode()


@pytest.mark.parametrize(
    ("key", "encoding"),
    [("a+b%2B%26%C3%A9", "<EncodingType>url</EncodingType>"), ("a b+&amp;&#xE9;", "")],
)
def test_keys_are_decoded_as_the_listing_says(dump, port, monkeypatch, key, encoding):
    page = listing(f"<Contents><Key>{key}</Key><Size>2</Size></Contents>", encoding)
    with Proxy(port, lambda e: e.reply(200, body=page if "?" in e.path else b"1\n")) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        got = dump("s3://data", format="folder", meta=True)
    assert got.records("_key") == ["s3://data/a b+&é".encode()]
    assert proxy.log[-1][0] == "/data/a%20b%2B%26%C3%A9"


@pytest.mark.parametrize(
    "page",
    [
        b"<html>Please sign in</html>",
        listing("<Contents><Key>a</Key><Size>-1</Size></Contents>"),
        listing("<IsTruncated>true</IsTruncated>"),
        listing("<IsTruncated>true</IsTruncated><NextContinuationToken>x</NextContinuationToken>"),
    ],
)
def test_an_invalid_listing_is_refused(headrace, port, page):
    with Proxy(port, lambda exchange: exchange.reply(200, body=page)) as proxy:
        done = headrace("peek", "s3://data/", env={"AWS_ENDPOINT_URL": proxy.url}, status=1)
    assert "not a valid S3 listing" in done.stderr
