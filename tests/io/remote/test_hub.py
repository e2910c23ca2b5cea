"""hf://, against a mock that huggingface_hub accepts too. Nothing here leaves loopback."""

import os
import random
import shutil
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from headrace import Reader
from hub_mock import TOKEN, Hub, send

from tests.support.commands import run
from tests.support.samples import read

ROOT = "hf://datasets/own/set"


def lines(seed, count, width=20):
    rng = random.Random(seed)
    return b"".join(rng.randbytes(width).hex().encode() + b"\n" for _ in range(count))


FILES = {
    ".gitattributes": b"*.txt filter=lfs\n",
    "README.md": b"# A data set\n",
    "data/test-0.txt": lines("test", 5),
    **{f"data/train-{i}.txt": lines(i, 7) for i in range(5)},
    "data/deep/er/train-9.txt": lines(9, 2),
    "odd/a b+c%20#?é.txt": lines("odd", 3),
    "odd/empty.txt": b"",
    "notes/cat/0.dat": b"meow",
    "notes/dog/0.dat": b"woof",
    "lists/all.csv": b"path,label\n../notes/cat/0.dat,0\n../notes/./dog/0.dat,1\n",
}
TRAIN = b"".join(FILES[f"data/train-{i}.txt"] for i in range(5)).split()
LARGE = {f"large-{i}.txt": lines(i, 600, 2500) for i in range(2)}


@pytest.fixture
def hub(monkeypatch, loopback_only):
    with Hub() as mock:
        monkeypatch.setenv("HF_ENDPOINT", mock.url)
        mock.main = mock.commit("own/set", FILES)
        mock.commit("own/large", LARGE)
        yield mock


@pytest.fixture
def cache(tmp_path):
    """The data set's folder in huggingface_hub's cache."""
    return tmp_path / "cache/huggingface/hub/datasets--own--set"


def reference_client(code):
    """Runs huggingface_hub, which reads the environment when it is imported."""
    assert os.environ["HF_ENDPOINT"].startswith("http://127.0.0.1:")
    code = f"from huggingface_hub import *; from huggingface_hub.errors import *\n{code}"
    quiet = dict.fromkeys(("HF_HUB_DISABLE_TELEMETRY", "HF_HUB_DISABLE_XET"), "1")
    return run(sys.executable, "-c", code, **quiet)


def download(**options):
    code = f"print(snapshot_download('own/set', repo_type='dataset', **{options!r}))"
    return Path(reference_client(code).strip())


def local_copy(folder, files=FILES):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    return folder


def failure(headrace, url, **flags):
    return headrace("dump", url, "-o", Path.home() / "out", status=None, **flags).stderr


def tokens(server):
    return {headers.get("Authorization") for _, headers in server.log}


# ---- The mock ----


def test_huggingface_hub_accepts_the_mock(hub, monkeypatch):
    hub.commit("own/gated", FILES, access="gated")
    hub.commit("own/secret", FILES, access="private")
    hub.commit("own/off", FILES, access="disabled")
    hub.renamed["own/old"] = "own/set"
    printed = reference_client(f"""
print(*sorted(HfFileSystem().glob("datasets/own/set/data/train-*")))
with HfFileSystem().open("datasets/own/set/data/train-1.txt", block_size=9) as file:
    file.seek(3)
    print(file.read(9).decode())
print(dataset_info("own/old").sha)
for name, options in [
    ("gated", {{}}), ("secret", {{}}), ("off", {{}}), ("none", {{"token": "{TOKEN}"}}),
    ("set", {{"revision": "v9"}}), ("set", {{"subfolder": "none"}}),
]:
    token = options.pop("token", None)
    try:
        url = hf_hub_url("own/" + name, "README.md", repo_type="dataset", **options)
        get_hf_file_metadata(url, token=token)
    except HfHubHTTPError as error:
        print(type(error).__name__)
""")
    assert printed.split() == [
        *(f"datasets/own/set/data/train-{i}.txt" for i in range(5)),
        FILES["data/train-1.txt"][3:12].decode(),
        hub.main,
        "GatedRepoError",
        "HfHubHTTPError",  # it takes a bare 401 for a missing data set only over https://
        "DisabledRepoError",
        "RepositoryNotFoundError",
        "RevisionNotFoundError",
        "RemoteEntryNotFoundError",
    ]
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    hub.quota, hub.announces_limit = {"api": 5}, False
    snapshot = download()
    assert hub.refused
    assert {path: (snapshot / path).read_bytes() for path in FILES} == FILES


# ---- Names ----


@pytest.mark.parametrize(
    "name",
    [
        "data/train-*.txt",
        "data/train-{0..4}.txt",
        "data/**/train-?.txt",
        "**/train-[29].txt",
        "*/deep/*/*.txt",
        "data/d*",
        "data",
        "data/deep/",
        "notes",
        "notes/*/*.dat",
        "odd/a b+c%20#?é.txt",
        "odd/*.txt",
        "lists/all.csv",
        "",
    ],
)
def test_a_url_gives_what_a_local_copy_gives(hub, tmp_path, name):
    copy = local_copy(tmp_path / "copy")
    options = {"shuffle": True, "meta": True, "on_error": None if name else "skip"}
    here, there = (read(f"{root}/{name}", **options) for root in (copy, ROOT))
    assert here["data"]
    keys = [key.replace(bytes(copy), ROOT.encode()) for key in here.pop("_key")]
    assert there.pop("_key") == keys
    assert there == here


@pytest.mark.parametrize(
    ("spelt", "ref"),
    [
        ("v1.0", "v1.0"),
        ("refs/pr/12", "refs/pr/12"),
        ("refs%2Fconvert%2Fparquet", "refs/convert/parquet"),
        ("refs/convert/parquet", "refs/convert/parquet"),
        ("~parquet", "refs/convert/parquet"),
        ("my%2Fbranch", "my/branch"),
    ],
)
def test_a_revision_is_read(hub, spelt, ref):
    commit = hub.commit("own/set", {"a.txt": b"other\n"}, ref)
    assert read(f"{ROOT}@{spelt}/a.txt")["data"] == [b"other"]
    assert read(f"{ROOT}@{commit}")["data"] == [b"other"]
    assert len(hub.asked("/revision/")) == 1


def test_parquet_shards_are_shuffled_and_a_manifest_names_its_files(hub, tmp_path):
    files = {f"photos/{i} #.dat": b"photo %d" % i for i in range(12)}
    for shard in range(2):
        rows = range(6 * shard, 6 * shard + 6)
        table = pa.table({"n": rows, "path": [f"photos/{i} #.dat" for i in rows]})
        pq.write_table(table, out := pa.BufferOutputStream())
        files[f"data/train-{shard}.parquet"] = out.getvalue().to_pybytes()
    hub.commit("own/set", files)
    got = read(f"{ROOT}/data/*.parquet", shuffle=True)
    assert got == read(local_copy(tmp_path / "copy", files) / "data", shuffle=True)
    assert sorted(got["n"]) == list(range(12)) != got["n"]
    got = read(f"{ROOT}/data", f'read_file(in=path, root="{ROOT}")')
    assert got["data"] == [b"photo %d" % n for n in got["n"]]
    assert not [path for path in hub.asked("/tree/") if "photos" in path]


def test_a_renamed_data_set_is_followed_with_the_token(hub, monkeypatch):
    hub.commit("own/secret", FILES, access="private")
    hub.renamed["own/old"] = "own/secret"
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    assert read("hf://datasets/own/old/data/train-*")["data"] == TRAIN


def test_a_glob_does_not_list_what_lies_beside_it(hub):
    photos = {f"photos/{i}.jpg": b"x" for i in range(30)}
    hub.commit("own/set", {"a.txt": b"a\n", **photos})
    assert read(f"{ROOT}/*.txt")["data"] == [b"a"]
    assert len(hub.asked("/tree/")) == 1


def test_many_folders_are_listed_together(hub):
    hub.page_size = 1000
    hub.commit("own/set", {f"{i:02}/a.txt": b"%d\n" % i for i in range(30)})
    assert read(f"{ROOT}/*/a.txt", "ints")["ids"] == [[i] for i in range(30)]
    assert len(hub.asked("/tree/")) == 2


def test_a_list_names_files_that_were_not_listed(hub, tmp_path):
    rows = [f"{ROOT}/notes/{name}.dat {i}\n" for i, name in enumerate(["cat/0", "cat/1", "dog/0"])]
    (tmp_path / "list.txt").write_text("".join(rows))
    got = read(tmp_path / "list.txt", format="list", on_error="skip")
    assert (got["data"], got["label"]) == ([b"meow", b"woof"], [0, 2])
    assert len(hub.asked("/api/datasets/")) == 1
    # A data set that is missing is no bad record.
    del hub.repositories["own/set"]
    with pytest.raises(OSError, match="does not exist"):
        read(tmp_path / "list.txt", format="list", on_error="skip")


# ---- Commits and states ----


def test_the_commit_stays_while_the_branch_moves(hub):
    with Reader("hf://datasets/own/large/*.txt", batch_size=600, memory_limit=8 << 20) as reader:
        hub.commit("own/large", {name: content.upper() for name, content in LARGE.items()})
        got = b"".join(batch["data"].numpy().tobytes() for batch in reader)
    assert got == b"".join(LARGE.values()).replace(b"\n", b"")


def test_a_state_notices_other_data_and_only_that(hub, tmp_path):
    def resume(root, state):
        with Reader(f"{root}/*.txt", batch_size=500) as reader:
            reader.load_state_dict(state)
            return sum(batch["data"].numpy().size for batch in reader) // 5000

    root = "hf://datasets/own/large"
    commit = hub.repositories["own/large"].refs["main"]
    with Reader(f"{root}/*.txt", batch_size=500) as reader:
        next(iter(reader))
        state = reader.state_dict()
    assert resume(local_copy(tmp_path / "copy", LARGE), state) == 700
    hub.commit("own/large", {**LARGE, "README.md": b"new"})
    assert resume(root, state) == 700
    # No sampled piece of the file has this byte.
    changed = bytearray(LARGE["large-1.txt"])
    changed[100_000] = ord("x")
    hub.commit("own/large", {**LARGE, "large-1.txt": bytes(changed)})
    with pytest.raises(ValueError, match=f"other data.*starts with {commit[:16]}"):
        resume(root, state)
    assert resume(f"{root}@{commit}", state) == 700


def test_the_golden_state_is_still_written_and_read(hub):
    golden = Path(__file__).with_name("golden_hub.states").read_text().strip()
    assert f" commit={int(hub.main[:16], 16)} " in golden
    with Reader(f"{ROOT}/data/train-*", batch_size=5) as reader:
        next(iter(reader))
        assert reader.state_dict() == {"headrace": golden}
    with Reader(f"{ROOT}/data/train-*", batch_size=5) as reader:
        reader.load_state_dict({"headrace": golden})
        assert b"".join(batch["data"].numpy().tobytes() for batch in reader) == b"".join(TRAIN[5:])


# ---- Resolving ----


def read_large():
    got = read("hf://datasets/own/large/*.txt", shuffle=True, buffer_size=2000)["data"]
    assert sorted(got) == sorted(b"".join(LARGE.values()).split())


def test_each_file_is_resolved_once(hub):
    read_large()
    assert len(hub.asked("/resolve/")) == len(LARGE)
    assert len(hub.store.log) > 5 * len(LARGE)


def test_an_expired_link_is_resolved_again(hub):
    hub.link_uses = 9
    read_large()
    expiries = hub.served // hub.link_uses
    assert len(LARGE) < len(hub.asked("/resolve/")) <= (expiries + 1) * len(LARGE)


@pytest.mark.parametrize(
    ("link", "cause"),
    [
        (lambda link: link + "0", "refuses its links (HTTP 403)"),
        (lambda _: "train-0.txt", "redirects too often"),
        (lambda link: link.replace("http:", "ftp:"), "not https://"),
    ],
)
def test_a_link_that_never_works_is_an_error_even_when_skipping(headrace, hub, link, cause):
    hub.link_to = link
    said = failure(headrace, f"{ROOT}/data/train-0.txt", on_error="skip")
    assert f"{ROOT}/data/train-0.txt: " in said
    assert cause in said
    assert "Signature" not in said


@pytest.mark.parametrize("kind", ["api", "resolvers"])
def test_a_rate_limit_that_is_announced_is_not_passed(hub, kind):
    hub.quota = {kind: 2}
    names = [f"{ROOT}/data/train-{i}.txt" for i in range(3)]
    assert read(names)["data"] == TRAIN[:21]
    assert len(hub.asked("/api/datasets/" if kind == "api" else "/resolve/")) > 2
    assert not hub.refused


def test_a_request_over_the_rate_limit_waits_as_long_as_it_is_told(hub, monkeypatch):
    monkeypatch.setenv("HEADRACE_REMOTE_ATTEMPTS", "2")  # the usual pause is far too short
    hub.quota, hub.announces_limit = {"resolvers": 3}, False
    assert read(f"{ROOT}/data/train-*.txt")["data"] == TRAIN
    assert hub.refused


def test_a_rate_limit_that_stays_is_named(headrace, hub, monkeypatch):
    monkeypatch.setenv("HEADRACE_REMOTE_ATTEMPTS", "1")
    hub.quota = {"api": 0}
    assert "the Hub's rate limit" in failure(headrace, ROOT)


# ---- The token ----


@pytest.mark.parametrize(
    ("variables", "file"),
    [
        ({"HF_TOKEN": f" {TOKEN}\n"}, None),
        ({"HUGGING_FACE_HUB_TOKEN": TOKEN}, None),
        ({}, "cache/huggingface/token"),
        ({"XDG_CACHE_HOME": None}, ".cache/huggingface/token"),
        ({"HF_HOME": "~/hf"}, "hf/token"),
        ({"HF_TOKEN_PATH": "~/key"}, "key"),
    ],
)
def test_the_token_is_found_and_goes_to_the_hub_alone(hub, monkeypatch, tmp_path, variables, file):
    for name, value in variables.items():
        if value is None:
            monkeypatch.delenv(name)
        else:
            monkeypatch.setenv(name, value)
    if file:
        local_copy(tmp_path, {file: f"{TOKEN}\n".encode()})
    assert reference_client("print(get_token())").strip() == TOKEN
    hub.hub.log.clear()
    hub.commit("own/set", FILES, access="private")
    assert read(f"{ROOT}/lists/all.csv")["data"] == [b"meow", b"woof"]
    assert tokens(hub.hub) == {f"Bearer {TOKEN}"}
    assert tokens(hub.store) == {None}


def test_the_token_stays_away_once_a_redirect_has_left_the_hub(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    back = f"{hub.url}/api/resolve-cache/datasets/own/set/{hub.main}/data/train-0.txt"
    hub.store.rule = lambda exchange: send(exchange, 302, {"Location": back})
    assert read(f"{ROOT}/data/train-0.txt")["data"] == TRAIN[:7]
    assert {h.get("Authorization") for path, h in hub.hub.log if "resolve-cache" in path} == {None}


def test_the_next_page_is_asked_of_the_endpoint_whatever_its_link_says(hub):
    hub.url = hub.store.url
    assert read(f"{ROOT}/data/train-*")["data"] == TRAIN
    assert not [path for path, _ in hub.store.log if "/api/" in path]


def test_a_web_url_and_an_unwilling_user_send_no_token(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    assert read(f"{hub.url}/datasets/own/set/resolve/main/data/train-0.txt")["data"] == TRAIN[:7]
    monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
    assert read(f"{ROOT}/data/train-0.txt")["data"] == TRAIN[:7]
    assert tokens(hub.hub) == {None}


# ---- Refusals ----


@pytest.mark.parametrize(
    ("access", "token", "words"),
    [
        ("gated", None, ["is gated", "accept its terms", "set HF_TOKEN"]),
        ("gated", TOKEN, ["is gated", "accept its terms", "the token must be"]),
        ("private", None, ["does not exist, or is private", "set HF_TOKEN"]),
        ("private", TOKEN, ["does not exist, or is private", "the token gives no access"]),
        ("disabled", None, ["has disabled"]),
        ("public", "hf_hunter2_old", ["does not accept the token"]),
        ("public", "hf_hunter2\r\nX: y", ["HF_TOKEN", "odd characters"]),
    ],
)
def test_a_refusal_says_why(headrace, hub, monkeypatch, access, token, words):
    hub.commit("own/set", FILES, access=access)
    hub.accepted = False
    if token:
        monkeypatch.setenv("HF_TOKEN", token)
    said = failure(headrace, f"{ROOT}/data/train-*", on_error="skip")
    assert all(word in said for word in [ROOT, *words]), said
    assert "hunter2" not in said


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("hf://datasets/own/none/*.txt", "does not exist"),
        (f"{ROOT}@v9/*.txt", "no such branch, tag or commit"),
        (f"{ROOT}/data/*.bin", "no file matches"),
        (f"{ROOT}/none/*.txt", "no file matches"),
        (f"{ROOT}/data/train-{{0..5}}.txt", "train-5.txt: no such file"),
        (f"{ROOT}/../large/large-0.txt", "leads out of its data set"),
        (f"{ROOT}@..%2F..%2Fx/a.txt", "is no branch"),
        ("hf://datasets/squad", "hf://datasets/OWNER/NAME"),
        ("hf://own/model/a.txt", "hf://datasets/OWNER/NAME"),
    ],
)
def test_a_wrong_url_says_why(headrace, hub, url, cause):
    assert cause in failure(headrace, url)


@pytest.mark.parametrize(
    ("body", "link", "cause"),
    [
        (b"<html>", None, "not one of the Hub's"),
        (b'[{"type": "file", "path": "../a.txt", "size": 1}]', None, "not one of the Hub's"),
        (b'[{"type": "file", "path": "a.txt", "size": -1}]', None, "not one of the Hub's"),
        (b"[]", '</?cursor=0>; rel="next"', "does not end"),
    ],
)
def test_a_bad_listing_is_refused(headrace, hub, body, link, cause):
    hub.hub.rule = lambda exchange: send(exchange, 200, {"Link": link}, body)
    assert cause in failure(headrace, f"{ROOT}@{hub.main}")


def test_a_folder_that_is_listed_and_then_missing_is_not_passed_over(headrace, hub):
    def lose_a_folder(exchange):
        if "notes%2Fdog" in exchange.path:
            return send(exchange, 404)
        return hub.answer(exchange)

    hub.hub.rule = lose_a_folder
    assert "a page of the listing is missing" in failure(headrace, f"{ROOT}/notes/*/0.dat")


# ---- The local cache ----


def test_cached_files_are_not_fetched_even_at_a_later_commit(hub):
    download(allow_patterns="data/train-[012].txt")
    for files in (FILES, {**FILES, "data/train-2.txt": FILES["data/train-2.txt"].upper()}):
        hub.commit("own/set", files)
        hub.hub.log.clear()
        got = read(f"{ROOT}/data/train-*", meta=True)
        assert got["data"] == b"".join(files[f"data/train-{i}.txt"] for i in range(5)).split()
        assert got["_key"][0].startswith(ROOT.encode())
        fetched = sorted(path[-5] for path in hub.asked("/resolve/"))
        assert fetched == (["3", "4"] if files is FILES else ["2", "3", "4"])


@pytest.mark.parametrize("variable", ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"])
def test_offline_the_cache_serves_or_says_what_it_lacks(headrace, hub, monkeypatch, variable):
    download(allow_patterns=["data/train-*", "lists/*", "notes/*"])
    monkeypatch.setenv(variable, "yes")
    hub.hub.log.clear()
    got = read(f"{ROOT}/data/train-*")
    assert (got["data"], got.notes) == (TRAIN, [])
    assert read(f"{ROOT}@{hub.main}/lists/all.csv")["data"] == [b"meow", b"woof"]
    assert "cache lacks data/test-0.txt" in failure(headrace, f"{ROOT}/data/*.txt")
    assert "cache lacks this revision" in failure(headrace, "hf://datasets/own/large")
    assert not hub.hub.log


def test_offline_a_cache_without_a_listing_gets_a_note(hub, monkeypatch, cache, tmp_path):
    with Reader(f"{ROOT}/data/train-*") as reader:
        state = reader.state_dict()
    download(allow_patterns="data/train-*")
    shutil.rmtree(cache / "trees")
    monkeypatch.setenv("HF_HUB_CACHE", str(cache.parent.rename(tmp_path / "moved")))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    got = read(f"{ROOT}/data/*.txt")
    assert got["data"] == TRAIN
    assert "no listing of own/set" in got.note()
    with pytest.warns(match="no listing"), Reader(f"{ROOT}/data/train-*") as reader:
        assert reader.state_dict() == state


def test_a_hub_that_is_down_is_replaced_only_by_a_cache_with_a_listing(
    headrace, hub, monkeypatch, cache, loopback_only
):
    download(allow_patterns="data/train-*")
    monkeypatch.setenv("HF_ENDPOINT", f"http://{loopback_only}")
    got = read(f"{ROOT}/data/train-*")
    assert got["data"] == TRAIN
    assert hub.main in got.note()
    shutil.rmtree(cache / "trees")
    assert "cannot fetch" in failure(headrace, f"{ROOT}/data/train-*")


def test_a_damaged_cache_is_passed_over(hub, cache):
    snapshot = download(allow_patterns="data/train-*")
    (cache / "trees" / f"{hub.main}.json").write_text('{"format_version": 1, "files": {"a"')
    (snapshot / "data/train-0.txt").resolve().write_bytes(b"cut")
    assert read(f"{ROOT}/data/train-*")["data"] == TRAIN
