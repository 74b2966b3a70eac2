"""A `takt serve` of the tests' own, and the ways in which they talk to it."""

import json
import os
import re
import signal
import socket
import subprocess
import tempfile
import time
from http.client import HTTPResponse
from pathlib import Path
from urllib.parse import urlsplit

import openai
import psutil
import pytest
import requests
from calling import write_bare_model, write_marked_model
from jsonschema import Draft202012Validator
from prometheus_client.parser import text_string_to_metric_families
from support import TAKT, run, shared_file
from toy_model import token_of, write_toy_model

CHAT, COMPLETIONS, RESPONSES = "/v1/chat/completions", "/v1/completions", "/v1/responses"
PATIENCE_SECONDS = 120
MIB = 1 << 20


def wait_until(condition):
    """Returns the first true value that the condition gives."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return value


def said(text):
    return [{"role": "user", "content": text}]


def only(character):
    """A logit bias under which the toy model says nothing else."""
    return {str(token_of(character)): 100}


def events_of(stream):
    """The JSON of each server-sent event in a text."""
    lines = re.findall(r"^data: (.*)$", stream, re.MULTILINE)
    return [json.loads(line) for line in lines if line != "[DONE]"]


def error_of(response, status):
    """Checks that a reply is an error in OpenAI's shape, and returns that."""
    assert response.status_code == status, response.text
    assert response.headers["Content-Type"] == "application/json"
    error = response.json()["error"]
    assert error.keys() == {"message", "type", "param", "code"}
    return error


def request_bytes(path, body, key=None):
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(content)}\r\n"
    head += f"Authorization: Bearer {key}\r\n\r\n" if key else "\r\n"
    return head.encode() + content


def reply_on(connection):
    """Reads the status and the headers of a reply from a socket, and leaves its body."""
    reply = HTTPResponse(connection)
    reply.begin()
    return reply


def refusal_on(connection):
    reply = reply_on(connection)
    return reply.status, json.load(reply)["error"]["code"]


def make_certificate(folder):
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    kind = ["-x509", "-newkey", "rsa:2048", "-noenc", "-subj", "/CN=takt"]
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    run("openssl", "req", *kind, *names, "-out", certificate, "-keyout", key)
    return certificate, key


class Server:
    """Leaving its `with` block stops it, and checks that it ended cleanly. `model` may be None."""

    program = (TAKT,)
    stop_signal = signal.SIGTERM
    announcement = r"ready at (\S+)\n"
    exit_status = 0

    def __init__(self, model, *options, key=None, env=None, stdout=None, verify=True):
        self.folder = tempfile.TemporaryDirectory()
        self.log_path = Path(self.folder.name, "log")
        self.notes_path = Path(self.folder.name, "notes")
        self.key = key
        self.verify = verify
        self.session = requests.Session()
        self.session.trust_env = False
        with self.log_path.open("w") as log, self.notes_path.open("w") as notes:
            self.child = subprocess.Popen(
                [
                    *self.program,
                    "serve",
                    *([model] if model else []),
                    "--port",
                    "0",
                    "--threads",
                    "1",
                    *map(str, options),
                ],
                stdout=stdout or log,
                stderr=notes,
                env={**os.environ, **(env or {})},
            )
        self.process = psutil.Process(self.child.pid)

    def __enter__(self):
        try:
            self.url = wait_until(self.announced_url).replace("0.0.0.0", "127.0.0.1")
        except BaseException:
            self.kill()
            raise
        self.port = urlsplit(self.url).port
        return self

    def __exit__(self, *failure):
        self.session.close()
        self.child.send_signal(self.stop_signal)
        try:
            assert self.child.wait(PATIENCE_SECONDS) == self.exit_status, self.notes()
        finally:
            self.child.kill()
            self.folder.cleanup()

    def kill(self):
        self.exit_status = -signal.SIGKILL
        self.child.kill()
        self.child.wait()

    def notes(self):
        return self.notes_path.read_text()

    def announced_url(self):
        assert self.child.poll() is None, self.notes()
        notes = self.notes()
        match = re.search(self.announcement, notes)
        assert match or "but not ready" not in notes, notes
        return match and match[1]

    def client(self):
        return openai.OpenAI(
            base_url=f"{self.url}/v1",
            api_key=self.key or "unused",
            max_retries=0,
            http_client=openai.DefaultHttpxClient(trust_env=False),
        )

    def request(self, method, path, headers=None, **options):
        key = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        return self.session.request(
            method,
            self.url + path,
            headers=key | (headers or {}),
            timeout=PATIENCE_SECONDS,
            verify=self.verify,
            **options,
        )

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, body, **options):
        return self.request("POST", path, json=body, **options)

    def answer(self, path, headers=None, **body):
        """The reply to a request that must succeed, or its events if it is streamed."""
        response = self.post(path, body, headers=headers)
        assert response.status_code == 200, response.text
        return events_of(response.text) if body.get("stream") else response.json()

    def connect(self):
        """A socket with so little room that a reply soon waits for its reader."""
        connection = socket.socket()
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16384)
        connection.settimeout(PATIENCE_SECONDS)
        connection.connect(("127.0.0.1", self.port))
        return connection

    def send(self, path, /, **body):
        """Sends a request, and leaves its reply unread on the socket that it returns."""
        connection = self.connect()
        connection.sendall(request_bytes(path, body, self.key))
        return connection

    def metrics(self):
        """Each sample, under its name, or "name:value" for each value of its labels."""
        samples = {}
        for family in text_string_to_metric_families(self.get("/metrics").text):
            for sample in family.samples:
                samples[":".join([sample.name, *sample.labels.values()])] = sample.value
        return samples

    def open_requests(self):
        metrics = self.metrics()
        return metrics["takt_requests:running"] + metrics["takt_requests:waiting"]

    def logged(self, **members):
        """Waits for the first line of the log that has these members."""

        def find():
            whole_lines = self.log_path.read_text().split("\n")[:-1]
            lines = map(json.loads, whole_lines)
            return next((line for line in lines if members.items() <= line.items()), None)

        return wait_until(find)

    def status_bytes(self, name):
        """A figure of the system's, such as VmHWM for the peak of resident memory."""
        status = Path(f"/proc/{self.child.pid}/status").read_text()
        return 1024 * int(re.search(rf"{name}:\s*(\d+) kB", status)[1])


@pytest.fixture(scope="session")
def toy_folder(tmp_path_factory):
    return write_toy_model(tmp_path_factory.mktemp("served"))


@pytest.fixture(scope="session")
def slow_toy(tmp_path_factory):
    """A model and its options, with which a long prompt or answer takes many seconds. It has two
    layers, since a prompt skips most of the last."""
    folder = write_toy_model(tmp_path_factory.mktemp("slow"), layers=2)
    return [folder, "--context", 8192, "--isa", "reference"]


@pytest.fixture(scope="session")
def server(toy_folder):
    """The toy model with default options, for tests that leave it as they found it."""
    with Server(toy_folder, "--model-name", "toy") as running:
        yield running


@pytest.fixture(scope="module")
def client(server):
    with server.client() as opened:
        yield opened


@pytest.fixture(scope="session")
def marked(tmp_path_factory):
    """A model whose template has markers around each call, and takes several in a turn."""
    with Server(write_marked_model(tmp_path_factory.mktemp("marked"))) as running:
        yield running


@pytest.fixture(scope="session")
def bare(tmp_path_factory):
    """One whose template takes a single call, as bare JSON."""
    with Server(write_bare_model(tmp_path_factory.mktemp("bare"))) as running:
        yield running


def with_nulls(schema):
    """The file marks some members with OpenAPI 3.0's `nullable`, which JSON Schema lacks."""
    if isinstance(schema, list):
        return [with_nulls(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    converted = {key: with_nulls(value) for key, value in schema.items()}
    return {"anyOf": [converted, {"type": "null"}]} if schema.get("nullable") is True else converted


@pytest.fixture(scope="session")
def schemas():
    return json.loads(shared_file("openai/openapi.json").read_text())["components"]["schemas"]


@pytest.fixture(scope="session")
def validate(schemas):
    """Checks values against one of OpenAI's own schemas."""
    components = {"schemas": with_nulls(schemas)}

    def check(name, *values):
        assert values
        schema = {"$ref": f"#/components/schemas/{name}", "components": components}
        for value in values:
            Draft202012Validator(schema).validate(value)

    return check
