"""The Hugging Face Hub on loopback: its API, `resolve`, and a store with links that expire."""

import hashlib
import json
import math
import re
import threading
import time
from dataclasses import dataclass, field
from urllib.parse import parse_qs, quote, unquote, urlsplit

from proxy import Proxy

TOKEN = "hf_hunter2"
API = re.compile(r"/api/datasets/([^/]+/[^/]+)(?:/(revision|tree)/([^/]+)(?:/(.*))?)?")
RESOLVE = re.compile(r"/datasets/([^/]+/[^/]+)/resolve/([^/]+)/(.*)")
RESOLVE_CACHE = re.compile(r"/api/resolve-cache/datasets/([^/]+/[^/]+)/([^/]+)/(.*)")
# Git itself holds these. All other files are large ones, which lie in the store.
SMALL = (".md", ".csv", ".json", ".gitattributes")


def git_id(content):
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def entry(path, content):
    described = {"type": "file", "oid": git_id(content), "size": len(content), "path": path}
    if not path.endswith(SMALL):
        digest = hashlib.sha256(content).hexdigest()
        described["oid"] = git_id(digest.encode())
        described["lfs"] = {"oid": digest, "size": len(content), "pointerSize": 130}
    return described


def send(exchange, status, headers=(), body=b""):
    head_only = exchange.command == "HEAD"
    exchange.reply(
        status, {"Content-Length": len(body), **dict(headers)}, b"" if head_only else body
    )


def send_range(exchange, content, headers):
    wanted = re.fullmatch(r"bytes=(\d+)-(\d*)", exchange.headers.get("Range", ""))
    if not wanted:
        return send(exchange, 200, headers, content)
    first = int(wanted[1])
    part = content[first : int(wanted[2] or len(content)) + 1]
    if not part:
        return send(exchange, 416, {"Content-Range": f"bytes */{len(content)}"})
    described = f"bytes {first}-{first + len(part) - 1}/{len(content)}"
    return send(exchange, 206, {**headers, "Content-Range": described}, part)


class RefusalError(Exception):
    def __init__(self, status, code=None, message=None):
        self.status, self.headers = status, {"X-Error-Code": code, "X-Error-Message": message}


@dataclass
class Repository:
    access: str = "public"  # or "private", "gated" or "disabled"
    commits: dict = field(default_factory=dict)
    refs: dict = field(default_factory=dict)


class Hub:
    """`hub.log` and `store.log` have the requests. Set the other attributes to change its ways."""

    def __init__(self):
        self.repositories, self.renamed, self.blobs = {}, {}, {}
        self.accepted = True  # the token's owner has accepted the terms, and may read
        self.page_size = 3
        self.quota = {}  # "api" or "resolvers": so many requests, and then none for a second
        self.announces_limit = True  # before it is passed
        self.refused = 0  # requests over the limit
        self.link_uses = math.inf  # all links expire whenever the store has served so many
        self.link_to = None  # a function from the store's link to the one that is given
        self.windows, self.served, self.lock = {}, 0, threading.Lock()
        self.hub, self.store = Proxy(None, self.answer), Proxy(None, self.serve_blob)
        self.url = self.hub.url

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.hub.__exit__()
        self.store.__exit__()

    def commit(self, name, files, ref="main", access="public"):
        """Returns the id of a commit with just these files."""
        repository = self.repositories.setdefault(name, Repository())
        repository.access = access
        commit = git_id(json.dumps([entry(*each) for each in files.items()]).encode())
        repository.commits[commit], repository.refs[ref] = files, commit
        self.blobs |= {hashlib.sha256(content).hexdigest(): content for content in files.values()}
        return commit

    def asked(self, part):
        """The paths of the requests to the Hub that have this part."""
        return [unquote(path) for path, _ in self.hub.log if part in path]

    # ---- The store ----

    def signature(self):
        return f"key{int(self.served // self.link_uses)}"

    def serve_blob(self, exchange):
        url = urlsplit(exchange.path)
        with self.lock:
            valid = parse_qs(url.query).get("Signature") == [self.signature()]
            self.served += valid
        if not valid:
            return send(exchange, 403, body=b"<Error><Code>AccessDenied</Code></Error>")
        return send_range(exchange, self.blobs[url.path[1:]], {"ETag": '"the store\'s own"'})

    # ---- The Hub ----

    def count(self, kind):
        """The headers that tell of the limit, and whether it is passed."""
        if kind not in self.quota:
            return {}, False
        with self.lock:
            used, end = self.windows.get(kind, (0, math.inf))
            if time.monotonic() >= end:
                used, end = 0, math.inf
            left = self.quota[kind] - used - 1
            told = left < 0 or self.announces_limit
            # The second starts only now, so that a slow client meets the limit too.
            if left <= 0 and told:
                end = min(end, time.monotonic() + 1)
            self.windows[kind] = used + 1, end
            self.refused += left < 0
        limit = f'"{kind}";r={max(left, 0)};t=1'
        policy = f'"fixed window";"{kind}";q={self.quota[kind]};w=1'
        return {"RateLimit": limit, "RateLimit-Policy": policy} if told else {}, left < 0

    def find(self, exchange, name, revision, reads_files):
        """The commit and its files."""
        given = exchange.headers.get("Authorization")
        if given and given != f"Bearer {TOKEN}":
            raise RefusalError(401, message="Invalid credentials in Authorization header")
        repository = self.repositories.get(name)
        may_read = given and self.accepted
        if not repository or (repository.access == "private" and not may_read):
            if given:
                raise RefusalError(404, "RepoNotFound", "Repository not found")
            raise RefusalError(401, message="Invalid username or password.")
        if repository.access == "disabled":
            raise RefusalError(403, message="Access to this resource is disabled.")
        if repository.access == "gated" and reads_files and not may_read:
            raise RefusalError(403 if given else 401, "GatedRepo")
        commit = repository.refs.get(unquote(revision), revision)
        if commit not in repository.commits:
            raise RefusalError(404, "RevisionNotFound")
        return commit, repository.commits[commit]

    def answer(self, exchange):
        url = urlsplit(exchange.path)
        api, cached = API.fullmatch(url.path), RESOLVE_CACHE.fullmatch(url.path)
        file = cached or RESOLVE.fullmatch(url.path)
        headers, is_over = self.count("api" if api else "resolvers")
        try:
            if is_over or not (api or file):
                raise RefusalError(429 if is_over else 404)
            name = (api or file)[1]
            if name in self.renamed:
                moved = exchange.path.replace(name, self.renamed[name], 1)
                send(exchange, 307, {**headers, "Location": moved})
            elif api:
                self.answer_api(exchange, api, parse_qs(url.query), headers)
            else:
                self.resolve(exchange, file, bool(cached), headers)
        except RefusalError as refusal:
            send(exchange, refusal.status, headers | refusal.headers, b'{"error": "refused"}')

    def answer_api(self, exchange, match, query, headers):
        name, what, revision, folder = match.groups()
        commit, files = self.find(exchange, name, revision or "main", reads_files=False)
        if what != "tree":
            return send(exchange, 200, headers, json.dumps({"id": name, "sha": commit}).encode())
        recursive = query.get("recursive", [""])[0].lower() == "true"
        entries = self.listing(files, unquote(folder or ""), recursive)
        start = int(query.get("cursor", ["0"])[0])
        end = start + self.page_size
        if end < len(entries):
            page = f"{self.url}{match[0]}?recursive={str(recursive).lower()}&cursor={end}"
            headers["Link"] = f'<{page}>; rel="next"'
        return send(exchange, 200, headers, json.dumps(entries[start:end]).encode())

    @staticmethod
    def listing(files, folder, recursive):
        prefix = folder + "/" if folder else ""
        below = {path: content for path, content in files.items() if path.startswith(prefix)}
        if folder and not below:
            raise RefusalError(404, "EntryNotFound")
        folders = {
            path[:at] for path in below for at in range(len(prefix), len(path)) if path[at] == "/"
        }
        entries = [
            {"type": "directory", "oid": git_id(b""), "size": 0, "path": path}
            for path in sorted(folders)
        ]
        entries += [entry(*each) for each in below.items()]
        return [each for each in entries if recursive or "/" not in each["path"][len(prefix) :]]

    def resolve(self, exchange, match, is_cache, headers):
        name, revision, path = match[1], match[2], unquote(match[3])
        commit, files = self.find(exchange, name, revision, reads_files=True)
        if path not in files:
            raise RefusalError(404, "EntryNotFound")
        described = entry(path, files[path])
        headers["X-Repo-Commit"] = commit
        if is_cache:
            return send_range(exchange, files[path], {**headers, "ETag": f'"{described["oid"]}"'})
        if "lfs" not in described:
            link = f"/api/resolve-cache/datasets/{name}/{commit}/{quote(path)}"
            return send(exchange, 307, {**headers, "Location": link})
        digest = described["lfs"]["oid"]
        link = f"{self.store.url}/{digest}?Policy={'p' * 1200}&Signature={self.signature()}"
        headers |= {"X-Linked-Etag": f'"{digest}"', "X-Linked-Size": described["size"]}
        headers["Location"] = self.link_to(link) if self.link_to else link
        return send(exchange, 302, headers, f"Found. Redirecting to {link}".encode())
