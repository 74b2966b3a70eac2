"""An OpenAI-compatible streaming server on loopback whose delays and faults are known.

    python mock_server.py LOG BEHAVIOUR

It prints its port, and serves until its input closes. BEHAVIOUR is JSON, and LOG gets a line for
each request, with the times at which things really happened. A token is a word.
"""

import contextlib
import itertools
import json
import mmap
import os
import random
import sys
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

MODEL = "mock-model"
PROBE = "takt bench probe"
CHUNKS_BEFORE_A_FAULT = 3
LEAK_BYTES = 64 * 1024


@dataclass
class Behaviour:
    """Requests are numbered from 0 as they arrive. Probes have no number, and no delay."""

    loading_ms: float = 0  # Until then it answers 503.
    queue_ms: float = 0
    prefill_ms: float = 5
    prefill_ms_per_token: float = 0  # For each token that is not cached.
    step_ms: float = 2
    scatter: float = 0  # Each delay varies at random by up to this share.
    slowdown: float = 0  # Each second, delays grow by this share of what they first were.
    cold_requests: int = 0
    cold_ms: float = 0
    stalled_request: int | None = None
    stall_ms: float = 0
    slots: int = 1000

    tokens_per_chunk: int = 1
    chunks_per_step: int = 1
    accepted_drafts: float = 0.5  # The share of a request's "draft" that each step keeps.
    answers: dict = field(default_factory=dict)  # By the prompt's last line. These end in "stop".
    logprob: float | None = None

    # By request: a status, "broken", "unfinished", "bad JSON", "error event" or "hang".
    faults: list = field(default_factory=list)
    outage_ms: tuple | None = None  # From and to, counted from the first request.
    leak_mib_per_second: float = 0

    cache: str | None = None  # It "obeys", "ignores" or "refuses" cache_prompt.
    dialect: str = "openai"  # Or "takt", "llama" or "no usage".
    is_awkward: bool = False  # CRLF, comments, and events split across writes.
    key: str | None = None


def now_ms():
    return 1000 * time.monotonic()


def sleep_until(due_ms):
    time.sleep(max(due_ms - now_ms(), 0) / 1000)


def resident_mib():
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * mmap.PAGESIZE / 2**20


def leak(mib_per_second):
    """Maps pages itself, so that the allocator's habits do not bend the line."""
    interval_ms = 1000 * LEAK_BYTES / (mib_per_second * 2**20)
    start_ms = now_ms()
    kept = []
    for count in itertools.count():
        sleep_until(start_ms + count * interval_ms)
        kept.append(mmap.mmap(-1, LEAK_BYTES, mmap.MAP_PRIVATE))
        kept[-1].write(bytes(LEAK_BYTES))


def prompt_of(body):
    if "messages" in body:
        return "\n".join(message["content"] for message in body["messages"])
    return body["prompt"]


class Server(ThreadingHTTPServer):
    daemon_threads = False  # Closing waits for the last line of the log.
    request_queue_size = 512

    def __init__(self, log, behaviour):
        super().__init__(("127.0.0.1", 0), Handler)
        self.log = log
        self.behaviour = behaviour
        self.ready_ms = now_ms() + behaviour.loading_ms
        self.lock = threading.Condition()
        self.numbers = itertools.count()
        self.finished_count = 0
        self.first_request_ms = None
        self.prompts_seen = set()

    def number(self, arrived_ms):
        with self.lock:
            self.first_request_ms = self.first_request_ms or arrived_ms
            return next(self.numbers)

    def await_slot(self, number):
        """First come, first served."""
        with self.lock:
            self.lock.wait_for(lambda: number < self.finished_count + self.behaviour.slots)

    def finish(self, entry):
        with self.lock:
            self.finished_count += entry["number"] is not None
            self.lock.notify_all()
            entry["resident_mib"] = resident_mib()
            print(json.dumps(entry), file=self.log, flush=True)

    def cached_tokens(self, words, body):
        """The longest start that the prompt shares with an earlier one, short of its last word."""
        if self.behaviour.cache is None:
            return 0
        with self.lock:
            shared = [len(os.path.commonprefix([words, seen])) for seen in self.prompts_seen]
            self.prompts_seen.add(words)
        if self.behaviour.cache == "obeys" and body.get("cache_prompt") is False:
            return 0
        return min(max(shared, default=0), len(words) - 1)


class Reply:
    """The answer to one request, sent on an absolute schedule so that lateness does not add up."""

    def __init__(self, handler, body):
        self.handler = handler
        self.server = handler.server
        self.behaviour = handler.server.behaviour
        self.body = body
        self.prompt = prompt_of(body)
        self.arrived_ms = handler.arrived_ms
        self.number = None if PROBE in self.prompt else self.server.number(self.arrived_ms)
        self.random = random.Random(self.number)
        self.answer = self.behaviour.answers.get(self.prompt.rpartition("\n")[2])
        self.entry = {
            "number": self.number,
            "path": handler.path,
            "body": body,
            "arrived_ms": self.arrived_ms,
            "fault": self.choose_fault(),
            "steps": [],  # When each was sent, and its tokens.
            "drafted": 0,
            "accepted": 0,
            "late_ms": 0,  # The most that the mock itself fell behind its schedule.
        }

    def age_ms(self):
        return self.arrived_ms - self.server.first_request_ms

    def choose_fault(self):
        behaviour = self.behaviour
        if behaviour.cache == "refuses" and "cache_prompt" in self.body:
            return 400
        if self.number is None:
            return None
        if behaviour.outage_ms and behaviour.outage_ms[0] <= self.age_ms() < behaviour.outage_ms[1]:
            return 503
        return dict(behaviour.faults).get(self.number)

    def delay(self, ms):
        if self.number is None:
            return 0
        scatter = self.behaviour.scatter * self.random.uniform(-1, 1)
        slowdown = self.behaviour.slowdown * self.age_ms() / 1000
        return ms * (1 + scatter) * (1 + slowdown)

    def wait(self, ms):
        self.due_ms += ms
        sleep_until(self.due_ms)
        self.entry["late_ms"] = max(self.entry["late_ms"], now_ms() - self.due_ms)

    def send(self):
        fault = self.entry["fault"]
        if isinstance(fault, int):
            self.entry["ended_ms"] = now_ms()
            return self.handler.refuse(fault, "the mock refuses")
        self.handler.begin_stream()
        self.send_events(self.chunk(""))  # Servers open with a role and no text.
        self.prefill()
        self.decode()
        if fault:
            return self.fail(fault)
        if self.answer is not None:
            self.wait(self.delay(self.behaviour.step_ms))
            self.entry["steps"].append((now_ms(), 1))
        self.send_events(self.chunk("", "length" if self.answer is None else "stop"))
        self.send_events(*self.accounts(), "[DONE]")
        self.entry["ended_ms"] = now_ms()
        self.handler.send_piece(b"")

    def prefill(self):
        behaviour = self.behaviour
        words = tuple(self.prompt.split())
        cached = self.server.cached_tokens(words, self.body)
        prefill_ms = behaviour.prefill_ms + behaviour.prefill_ms_per_token * (len(words) - cached)
        if self.number is not None:
            self.server.await_slot(self.number)
            prefill_ms += behaviour.cold_ms * (self.number < behaviour.cold_requests)

        self.due_ms = now_ms()
        self.wait(self.delay(behaviour.queue_ms))
        admitted_ms = now_ms()
        self.wait(self.delay(prefill_ms))
        self.entry["queue_ms"] = admitted_ms - self.arrived_ms
        self.entry["prefill_ms"] = now_ms() - admitted_ms
        self.entry["input"] = len(words)
        self.entry["cached"] = cached

    def words(self):
        if self.answer is not None:
            return self.answer.split()
        if self.entry["fault"]:
            return ["tick"] * CHUNKS_BEFORE_A_FAULT
        return ["tick"] * self.body["max_tokens"]

    def decode(self):
        behaviour = self.behaviour
        depth = self.body.get("draft", 0)
        accepted = int(depth * behaviour.accepted_drafts)
        chunk_size = behaviour.tokens_per_chunk + accepted
        step_size = chunk_size * behaviour.chunks_per_step
        words = self.words()
        for start in range(0, len(words), step_size):
            if start > 0:
                self.wait(self.delay(behaviour.step_ms))
            if start == step_size and self.number is not None:
                self.wait(behaviour.stall_ms * (self.number == behaviour.stalled_request))
            step = words[start : start + step_size]
            pieces = [step[at : at + chunk_size] for at in range(0, len(step), chunk_size)]
            chunks = [self.chunk(" " + " ".join(piece)) for piece in pieces]
            self.entry["steps"].append((now_ms(), len(step)))
            self.entry["drafted"] += depth
            self.entry["accepted"] += accepted
            self.send_events(*chunks)

    def fail(self, fault):
        if fault == "hang":
            self.handler.rfile.read()
        self.entry["ended_ms"] = now_ms()
        if fault == "bad JSON":
            self.send_events('{"choices": [{"delta"', self.chunk("", "length"), *self.accounts())
        if fault == "error event":
            self.send_events({"error": {"message": "the mock ran out of luck"}})
        if fault in ("broken", "hang"):
            self.handler.close_connection = True
        else:
            self.handler.send_piece(b"")

    def chunk(self, text, finish_reason=None):
        choice = {"index": 0, "finish_reason": finish_reason}
        if "messages" in self.body:
            choice["delta"] = {"role": "assistant", "content": text}
        else:
            choice["text"] = text
        if text and self.body.get("logprobs") and self.behaviour.logprob is not None:
            choice["logprobs"] = {"content": [{"token": text, "logprob": self.behaviour.logprob}]}
        return {"model": MODEL, "choices": [choice]}

    def accounts(self):
        """The chunk that closes a stream, if the dialect has one."""
        entry, dialect = self.entry, self.behaviour.dialect
        if dialect == "no usage":
            return []
        usage = {
            "prompt_tokens": entry["input"],
            "completion_tokens": sum(tokens for _, tokens in entry["steps"]),
        }
        chunk = {"choices": [], "usage": usage}
        if dialect == "llama":
            chunk["timings"] = {
                "prompt_ms": entry["prefill_ms"],
                "cache_n": entry["cached"],
                "draft_n": entry["drafted"],
                "draft_n_accepted": entry["accepted"],
            }
        elif self.behaviour.cache or dialect == "takt":
            usage["prompt_tokens_details"] = {"cached_tokens": entry["cached"]}
        if dialect == "takt":
            chunk["takt"] = {
                "queue_ms": entry["queue_ms"],
                "timings": {"prefill_ms": entry["queue_ms"] + entry["prefill_ms"]},
                "drafted_tokens": entry["drafted"],
                "accepted_tokens": entry["accepted"],
            }
        return [chunk]

    def send_events(self, *events):
        lines = [event if isinstance(event, str) else json.dumps(event) for event in events]
        if not self.behaviour.is_awkward:
            return self.handler.send_piece("".join(f"data: {line}\n\n" for line in lines).encode())
        framed = [f": keep alive\r\n\r\nevent: message\r\ndata:{line}\r\n\r\n" for line in lines]
        content = "".join(framed).encode()
        cut = self.random.randrange(1, len(content) - 1)
        # The second cut parts the last CR from its LF.
        for piece in (content[:cut], content[cut:-1], content[-1:]):
            self.handler.send_piece(piece)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def parse_request(self):
        self.arrived_ms = now_ms()
        return super().parse_request()

    def do_GET(self):
        if self.admits("/v1/models"):
            self.reply(200, {"object": "list", "data": [{"id": MODEL, "object": "model"}]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.admits("/v1/chat/completions", "/v1/completions"):
            return
        reply = Reply(self, body)
        try:
            reply.send()
        finally:
            self.server.finish(reply.entry)

    def admits(self, *paths):
        key = self.server.behaviour.key
        if key and self.headers["Authorization"] != f"Bearer {key}":
            self.refuse(401, "wrong key")
        elif now_ms() < self.server.ready_ms:
            self.refuse(503, "still loading")
        elif self.path not in paths:
            self.refuse(404, "no such path")
        else:
            return True
        return False

    def refuse(self, status, message):
        self.reply(status, {"error": {"message": message}})

    def reply(self, status, body):
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", len(content))
        self.end_headers()
        self.wfile.write(content)

    def begin_stream(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()

    def send_piece(self, content):
        """An empty one ends the reply."""
        self.wfile.write(b"%x\r\n%s\r\n" % (len(content), content))

    def log_message(self, *arguments):
        pass


def main():
    behaviour = Behaviour(**json.loads(sys.argv[2]))
    if behaviour.leak_mib_per_second:
        threading.Thread(target=leak, args=[behaviour.leak_mib_per_second], daemon=True).start()
    with open(sys.argv[1], "w") as log, Server(log, behaviour) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        print(json.dumps({"port": server.server_port, "ready_ms": server.ready_ms}), flush=True)
        sys.stdin.read()
        server.shutdown()


if __name__ == "__main__":
    main()
