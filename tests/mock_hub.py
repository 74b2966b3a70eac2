"""A stand-in for the Hugging Face hub on loopback, with a second server for large files."""

import contextlib
import gzip
import hashlib
import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, quote, unquote, urlsplit

REPOSITORY = "acme/tiny"


@dataclass
class Request:
    method: str
    path: str
    token: str | None
    range: str | None


def is_large(name):
    return name.endswith((".safetensors", ".gguf"))


def checksum(name, content):
    if is_large(name):
        return hashlib.sha256(content).hexdigest()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        request = Request(
            self.command, self.path, self.headers["Authorization"], self.headers["Range"]
        )
        self.server.requests.append(request)
        with contextlib.suppress(ConnectionError):
            self.server.route(self)

    do_HEAD = do_GET

    def reply(self, code, headers=None, body=b""):
        self.send_response(code)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self, route):
        super().__init__(("127.0.0.1", 0), Handler)
        self.route = route
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class MockHub:
    """Serves one repository. Tests set the attributes to make it misbehave."""

    def __init__(self):
        self.commits = {}
        self.refs = {}
        self.page_size = 1000
        self.gate_token = None  # Files need this token.
        self.honours_ranges = True
        self.compresses = False
        self.corrupts = False  # Large files arrive with a wrong byte.
        self.cut_after = None  # Each reply with a large file breaks off after this many bytes.
        self.stalls = False  # Instead of breaking off, it hangs.
        self.forged_headers = {}
        self.closing = threading.Event()
        self.front = Server(self.route_front)
        self.storage = Server(self.route_storage)

    def close(self):
        self.closing.set()
        for server in (self.front, self.storage):
            server.shutdown()
            server.server_close()

    def publish(self, files, revision="main"):
        commit = hashlib.sha1(repr(files).encode()).hexdigest()
        self.commits[commit] = files
        self.refs[revision] = commit
        return commit

    def downloads(self):
        """The requests for large files."""
        return [request for request in self.storage.requests if request.method == "GET"]

    def route_front(self, handler):
        url = urlsplit(handler.path)
        parts = [unquote(part) for part in url.path.split("/")[1:]]
        if parts[:2] == ["api", "models"]:
            parts = parts[2:]
        repository = "/".join(parts[:2])
        if repository == "acme/old-name":
            moved = handler.path.replace(repository, REPOSITORY)
            return handler.reply(307, {"Location": moved})
        if repository != REPOSITORY:
            return handler.reply(401, {"X-Error-Code": "RepoNotFound"})

        action, revision, *file = parts[2:] or ["revision", "main"]
        commit = self.refs.get(revision, revision)
        if commit not in self.commits:
            return handler.reply(404, {"X-Error-Code": "RevisionNotFound"})
        if action == "tree":
            start = int(parse_qs(url.query).get("cursor", ["0"])[0])
            return self.list_files(handler, commit, start)
        if action == "revision":
            siblings = [{"rfilename": name} for name in self.commits[commit]]
            description = {"id": REPOSITORY, "sha": commit, "siblings": siblings}
            return handler.reply(200, body=json.dumps(description).encode())
        return self.resolve(handler, commit, "/".join(file))

    def list_files(self, handler, commit, start):
        entries = [{"type": "directory", "oid": "0" * 40, "size": 0, "path": "onnx"}]
        for name, content in self.commits[commit].items():
            oid = checksum(name, content)
            entries.append({"type": "file", "oid": oid, "size": len(content), "path": name})
        end = start + self.page_size
        headers = {}
        if end < len(entries):
            tree = f"{self.front.url}/api/models/{REPOSITORY}/tree/{commit}"
            headers["Link"] = f'<{tree}>; rel="first", <{tree}?cursor={end}>; rel="next"'
        handler.reply(200, headers, json.dumps(entries[start:end]).encode())

    def resolve(self, handler, commit, name):
        if self.gate_token and handler.headers["Authorization"] != f"Bearer {self.gate_token}":
            return handler.reply(401, {"X-Error-Code": "GatedRepo"})
        headers = {"X-Repo-Commit": commit}
        content = self.commits[commit].get(name)
        if content is None:
            return handler.reply(404, {**headers, "X-Error-Code": "EntryNotFound"})

        if is_large(name):
            headers["Location"] = f"{self.storage.url}/{commit}/{quote(name)}"
            headers["ETag"] = '"of-the-redirect"'
            headers["X-Linked-Etag"] = f'"{checksum(name, content)}"'
            headers["X-Linked-Size"] = len(content)
            return handler.reply(302, {**headers, **self.forged_headers}, b"Found")
        headers["ETag"] = f'W/"{checksum(name, content)}"'
        if self.compresses and handler.command == "GET":
            headers["Content-Encoding"] = "gzip"
            content = gzip.compress(content)
        return handler.reply(200, {**headers, **self.forged_headers}, content)

    def route_storage(self, handler):
        _, commit, name = unquote(handler.path).split("/", 2)
        content = self.commits[commit][name]
        if self.corrupts:
            content = content[:-1] + bytes([content[-1] ^ 1])

        code, headers = 200, {}
        if handler.headers["Range"] and self.honours_ranges:
            start = int(handler.headers["Range"].removeprefix("bytes=").removesuffix("-"))
            headers["Content-Range"] = f"bytes {start}-{len(content) - 1}/{len(content)}"
            code, content = 206, content[start:]
        headers["Content-Length"] = len(content)
        handler.reply(code, headers, content[: self.cut_after])
        if self.stalls:
            self.closing.wait()
