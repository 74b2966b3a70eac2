"""An OpenAI-compatible endpoint on loopback, for the remote rung. It keeps what it is sent.

    python mock_remote.py BEHAVIOUR

prints its URL, and serves until its input closes.
"""

import contextlib
import json
import math
import socket
import ssl
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def token(text, probability):
    """`text` may be bytes that are only part of a character."""
    spelled = text if isinstance(text, bytes) else text.encode()
    name = spelled.decode(errors="backslashreplace")
    return {"token": name, "bytes": list(spelled), "logprob": math.log(probability)}


def completion(content, tokens=None):
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": content, "refusal": None},
        "logprobs": tokens and {"content": tokens},
        "finish_reason": "stop",
    }
    head = {"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": "big"}
    return head | {"choices": [choice]}


def chunk(content, finish_reason=None):
    choice = {"index": 0, "delta": {"content": content}, "finish_reason": finish_reason}
    head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "big"}
    return head | {"choices": [choice]}


def event(value):
    return f"data: {json.dumps(value)}\r\n\r\n".encode()


DONE = b"data: [DONE]\r\n\r\n"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with contextlib.suppress(OSError):
            super().handle()

    def do_POST(self):
        self.mock = self.server.mock
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.mock.requests.append({"path": self.path, "headers": self.headers, "body": body})
        getattr(self, self.mock.behaviour)()

    def begin(self, status, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def send(self, status, content):
        self.begin(status, Content_Length=len(content))
        self.wfile.write(content)

    def answer(self):
        self.mock.may_answer.wait()
        self.send(200, json.dumps(self.mock.reply).encode())

    def stream(self):
        self.begin(200, Content_Type="text/event-stream", Connection="close")
        for piece in self.mock.pieces:
            self.wfile.write(piece)
            self.mock.sent_bytes += len(piece)

    def stream_and_hang(self):
        self.stream()
        self.hang()

    def hang(self):
        """Until the client leaves."""
        self.rfile.read()
        self.mock.hang_ups += 1

    def fail(self):
        """As OpenAI does with a wrong key, it quotes what it was sent."""
        self.send(500, json.dumps({"error": {"message": str(self.headers)}}).encode())

    def reject(self):
        self.send(400, b'{"error": {"message": "no"}}')

    def garble(self):
        self.send(200, b"<html>\xff\x00")

    def trickle(self):
        self.begin(200, Content_Length=100_000)
        while not self.mock.is_closed.wait(0.01):
            self.wfile.write(b" ")

    def hang_up(self):
        self.close_connection = True

    def redirect(self):
        self.begin(307, Location="/elsewhere", Content_Length=0)

    def flood(self):
        self.begin(200, Connection="close")
        while not self.mock.is_closed.is_set():
            self.wfile.write(b" " * 65536)


class Listener(ThreadingHTTPServer):
    request_queue_size = socket.SOMAXCONN


class MockRemote:
    """`behaviour` is a method of the handler, or "refuse" for a port that never listens. A test
    may change it, `reply` and `pieces` at any time."""

    def __init__(self, behaviour="answer", certificate=None):
        self.behaviour = behaviour
        self.reply = completion('{"label": "Overheating"}')
        self.pieces = []
        self.may_answer = threading.Event()
        self.may_answer.set()
        self.requests = []
        self.sent_bytes = 0
        self.hang_ups = 0
        self.is_closed = threading.Event()

        self.http = Listener(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.http.mock = self
        self.http.server_bind()
        scheme = "https" if certificate else "http"
        self.url = f"{scheme}://127.0.0.1:{self.http.server_port}/v1"
        self.is_listening = behaviour != "refuse"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            self.http.socket = context.wrap_socket(self.http.socket, server_side=True)

    def __enter__(self):
        if self.is_listening:
            self.http.server_activate()
            threading.Thread(target=self.http.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *failure):
        self.is_closed.set()
        self.may_answer.set()
        if self.is_listening:
            self.http.shutdown()
        self.http.server_close()

    def afresh(self, content):
        self.behaviour = "answer"
        self.reply = completion(content)
        self.requests.clear()
        return self

    def options(self):
        return ["--remote", self.url, "--remote-model", "big"]


if __name__ == "__main__":
    with MockRemote(sys.argv[1]) as mock:
        print(mock.url, flush=True)
        sys.stdin.read()
