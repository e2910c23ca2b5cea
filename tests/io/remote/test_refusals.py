"""What follows when a store says no: another region, or a message with the cause."""

import pytest
from proxy import Proxy

KEYS = {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret"}


def error(code, more=""):
    return f"<Error><Code>{code}</Code><Message>{'No. ' * 150}</Message>{more}</Error>".encode()


def in_stockholm(refuse):
    def rule(exchange):
        return (
            exchange.forward()
            if "/eu-north-1/" in exchange.headers["Authorization"]
            else refuse(exchange)
        )

    return rule


def tell_only_on_head(exchange):
    if exchange.command == "HEAD":
        assert exchange.path == "/data"
        return exchange.reply(301, {"x-amz-bucket-region": "eu-north-1"})
    return exchange.reply(301, body=error("PermanentRedirect"))


def tell_in_body(exchange):
    exchange.reply(400, body=error("AuthorizationHeaderMalformed", "<Region>eu-north-1</Region>"))


@pytest.mark.parametrize(("refuse", "refusals"), [(tell_in_body, 1), (tell_only_on_head, 2)])
@pytest.mark.parametrize("name", ["lines/", "rows.npy"])
def test_the_region_is_found_without_its_header(s3, same, monkeypatch, name, refuse, refusals):
    with Proxy(int(s3["endpoint"].rpartition(":")[2]), in_stockholm(refuse)) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        same("s3://data", name)
    assert sum("/us-east-1/" in headers["Authorization"] for _, headers in proxy.log) == refusals


def test_a_region_that_nobody_names_is_asked_of_the_user(headrace, port):
    with Proxy(port, in_stockholm(lambda exchange: exchange.reply(301))) as proxy:
        env = KEYS | {"AWS_ENDPOINT_URL": proxy.url}
        assert "set AWS_REGION" in headrace("peek", "s3://data/rows.npy", env=env, status=1).stderr
        headrace("peek", "s3://data/rows.npy", env=env | {"AWS_REGION": "eu-north-1"})


def test_a_missing_key_is_skipped_only_where_the_store_admits_it(headrace, dump, port, tmp_path):
    """A denial is never skipped: the loss of a permission would look the same."""

    def hide_what_is_missing(exchange):
        reply = exchange.fetch()
        exchange.reply(*((403, {}, error("AccessDenied")) if reply[0] == 404 else reply))

    rows = tmp_path / "rows.txt"
    rows.write_text("s3://data/photos/cat/0.png 0\ns3://data/photos/cat/gone.png 1\n")
    with Proxy(port, hide_what_is_missing) as proxy:
        flags = {
            "format": "list",
            "on_error": "skip",
            "env": KEYS | {"AWS_ENDPOINT_URL": proxy.url},
        }
        message = headrace("dump", rows, "-o", tmp_path / "out", status=1, **flags).stderr
        assert "gone.png: access is denied" in message
        assert "unless s3:ListBucket is allowed" in message
        proxy.rule = lambda exchange: exchange.forward()
        assert len(dump(rows, **flags).records()) == 1


@pytest.mark.parametrize("query", ["X-Amz-Signature=hunter2", "AWSAccessKeyId=a&Signature=hunter2"])
def test_a_presigned_query_goes_with_its_own_object_only(headrace, same, port, monkeypatch, query):
    def store(public):
        def rule(exchange):
            path, _, given = exchange.path.partition("?")
            signed = (
                path.endswith((".bin", ".tar")) if given else "Authorization" in exchange.headers
            )
            return exchange.forward() if signed or (public and not given) else exchange.reply(403)

        return rule

    with Proxy(port, store(public=True)) as proxy:
        headrace("peek", f"{proxy.url}/data/corpus.bin?{query}", format="megatron")
        proxy.rule = store(public=False)
        headrace("peek", f"{proxy.url}/data/tar/p-00000.tar?{query}", shuffle=True)
        assert {path.endswith(query) for path, _ in proxy.log if ".record-index" in path} == {False}
        done = headrace("peek", f"{proxy.url}/data/corpus.bin?{query}", format="megatron", status=1)
        assert "corpus.idx: access is denied (HTTP 403); a presigned URL" in done.stderr
        assert "hunter2" not in done.stderr
        for name, value in (KEYS | {"AWS_ENDPOINT_URL": proxy.url}).items():
            monkeypatch.setenv(name, value)
        same("s3://data", "corpus.bin")
