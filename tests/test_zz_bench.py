"""Streams that end in unusual ways, for `takt bench` and for bench/operations.py."""

import contextlib
import importlib
import json
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from mock_runs import NO_CONTROLS
from support import ROOT, TAKT


@contextlib.contextmanager
def replying(content):
    """The port of a server that answers every request with these bytes, and hangs up."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.wfile.write(content)

        def do_GET(self):
            self.do_POST()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def test_usage_counts_in_a_last_event_with_no_blank_line(tmp_path):
    text = {"choices": [{"delta": {"content": "Yes"}, "finish_reason": "length"}]}
    usage = {"choices": [], "usage": {"prompt_tokens": 3, "completion_tokens": 1}}
    reply = f"HTTP/1.0 200 OK\r\n\r\ndata: {json.dumps(text)}\n\ndata: {json.dumps(usage)}\n"
    with replying(reply.encode()) as port:
        command = [TAKT, "bench", "any", "--url", f"http://127.0.0.1:{port}", "--requests", "2"]
        command += [*NO_CONTROLS, "--db", tmp_path / "bench.db", "--json"]
        done = subprocess.run(command, capture_output=True, text=True)
    [case] = json.loads(done.stdout)["runs"][0]["cases"]
    assert case["errors"] == []
    assert case["figures"]["tokens"] == {"input": 3, "output": 1}


@pytest.mark.parametrize("chunks", [b"", b"ff\r\ndata: {"], ids=["before a chunk", "within one"])
def test_the_swap_benchmark_counts_a_stream_that_breaks(chunks, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    operations = importlib.import_module("operations")
    with replying(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + chunks) as port:
        client = operations.Client(operations.Server(port, 0), 0)
        while client.is_alive() and client.failures == 0:
            time.sleep(0.01)
        client.is_wanted = False
        client.join()
    assert client.failures > 0
