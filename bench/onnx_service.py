"""An OpenAI-compatible chat service around ONNX Runtime GenAI, for `takt bench --url`.

MODEL is a folder from the package's model builder, which makes an INT4 one like this:

    export ORT_DISABLE_TELEMETRY=1
    python -m onnxruntime_genai.models.builder -m HuggingFaceTB/SmolLM2-360M-Instruct -o MODEL \\
        -p int4 -e cpu --extra_options accuracy_level=4 block_size=32 shared_embeddings=true \\
        fuse_mlp_gate_up=true prune_lm_head=true

The package's batching engine needs a model that was built without prune_lm_head.
"""

import argparse
import json
import os
import queue
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

# Otherwise the import starts ONNX Runtime's telemetry.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime_genai as genai

Json = dict[str, Any]

MEMBERS: dict[str, type | tuple[type, ...]] = {
    "model": str,
    "messages": list,
    "max_tokens": int,
    "temperature": (int, float),
    "seed": int,
    "ignore_eos": bool,
    "stream": bool,
    "stream_options": dict,
}
GATHERING_SECONDS = 0.005


@dataclass(frozen=True)
class Job:
    prompt: Any
    min_tokens: int
    max_tokens: int
    deliver: Callable[[int], bool]  # Returns whether more tokens are wanted.


class Generators:
    """One generator a request, on the request's own thread. Streams interleave, unbatched."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def run(self, job: Job) -> None:
        parameters = genai.GeneratorParams(self.model)
        # The KV buffer is allocated whole, so it is made no longer than this request needs.
        parameters.set_search_options(
            min_length=len(job.prompt) + job.min_tokens,
            max_length=len(job.prompt) + job.max_tokens,
        )
        generator = genai.Generator(self.model, parameters)
        generator.append_tokens(job.prompt)
        while not generator.is_done():
            generator.generate_next_token()
            if not job.deliver(int(generator.get_next_tokens()[0])):
                return


class Batches:
    """The package's engine. On a CPU its batches are static: a newcomer waits for the next."""

    def __init__(self, model: Any, size: int) -> None:
        self.model = model
        self.size = size
        self.waiting: queue.Queue[tuple[Job, threading.Event]] = queue.Queue()
        self.is_healthy = True
        threading.Thread(target=self.serve, daemon=True).start()

    def run(self, job: Job) -> None:
        finished = threading.Event()
        self.waiting.put((job, finished))
        finished.wait()
        if not self.is_healthy:
            raise RuntimeError("the engine failed; was the model built with prune_lm_head?")

    def gather(self) -> list[tuple[Job, threading.Event]]:
        """Waits a moment for company, or clients that ask together would take turns."""
        batch = [self.waiting.get()]
        with suppress(queue.Empty):
            while len(batch) < self.size:
                batch.append(self.waiting.get(timeout=GATHERING_SECONDS))
        return batch

    def serve(self) -> None:
        engine = genai.Engine(self.model)
        events = engine.create_event_buffer(2 * self.size)
        while True:
            batch = self.gather()
            try:
                running = {self.begin(engine, job): (job, finished) for job, finished in batch}
                while engine.has_pending_requests():
                    for event in engine.run(events):
                        self.handle(event, *running[event.request])
                for request in running:
                    request.close()
            except RuntimeError:
                self.is_healthy = False
            for _, finished in batch:
                finished.set()

    @staticmethod
    def begin(engine: Any, job: Job) -> Any:
        session = genai.RequestOptions()
        session.set_max_session_tokens(len(job.prompt) + job.max_tokens)
        request = engine.create_request(options=session)
        turn = genai.TurnOptions(request)
        turn.set_min_generated_tokens(job.min_tokens)
        turn.set_max_generated_tokens(job.max_tokens)
        request.begin_turn(job.prompt, turn)
        return request

    @staticmethod
    def handle(event: Any, job: Job, finished: threading.Event) -> None:
        if event.finish_reason == genai.FinishReason.FAILED:
            raise RuntimeError(str(event.error_code))
        if event.token is not None and not job.deliver(event.token):
            event.request.cancel_turn(event.turn_id)
        if event.finish_reason != genai.FinishReason.NONE:
            finished.set()


class Service(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, options: argparse.Namespace) -> None:
        session = {
            "intra_op_num_threads": options.threads,
            "session.intra_op.allow_spinning": "1",
        }
        settings: Json = {
            "model": {"decoder": {"session_options": session}},
            "search": {"max_length": options.context, "do_sample": False},
        }
        if options.batch:
            settings["engine"] = {"static_batching": {"max_batch_size": options.batch}}
        config = genai.Config(str(options.model))
        config.overlay(json.dumps(settings))
        model = genai.Model(config)

        self.name: str = options.model.resolve().name
        self.context: int = options.context
        self.tokenizer = genai.Tokenizer(model)
        self.end_tokens = set(self.tokenizer.eos_token_ids)
        self.backend = Batches(model, options.batch) if options.batch else Generators(model)
        super().__init__(("127.0.0.1", options.port), Handler)


def check_members(body: Any) -> None:
    """A member that is silently ignored would let a benchmark believe that it took effect."""
    if not isinstance(body, dict):
        raise ValueError("the body must be a JSON object")
    for name, value in body.items():
        if name not in MEMBERS:
            raise ValueError(f"unknown member {name}")
        if not isinstance(value, MEMBERS[name]):
            raise ValueError(f"{name} has the wrong type")
    if not body.get("messages"):
        raise ValueError("messages is missing")
    if not body.get("stream"):
        raise ValueError("stream must be true")
    if body.get("temperature", 0) != 0:
        raise ValueError("temperature must be 0")
    if body.get("max_tokens", 1) < 1:
        raise ValueError("max_tokens must be at least 1")


class Handler(BaseHTTPRequestHandler):
    server: Service
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        if self.path != "/v1/models":
            return self.refuse(404, "no such path")
        self.reply(200, {"object": "list", "data": [{"id": self.server.name, "object": "model"}]})

    def do_POST(self) -> None:
        if self.path != "/v1/chat/completions":
            return self.refuse(404, "no such path")
        try:
            job = self.read_job()
        except (ValueError, RuntimeError) as error:
            return self.refuse(400, str(error))
        with suppress(ConnectionError):
            self.stream(job)

    def read_job(self) -> Job:
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        check_members(body)
        tokenizer = self.server.tokenizer
        messages = json.dumps(body["messages"], ensure_ascii=False)
        prompt = tokenizer.encode(tokenizer.apply_chat_template(messages))
        room = self.server.context - len(prompt)
        if room < 1:
            raise ValueError(f"the prompt's {len(prompt)} tokens leave no room in the context")
        max_tokens = min(body.get("max_tokens", room), room)
        min_tokens = max_tokens if body.get("ignore_eos") else 0
        return Job(prompt, min_tokens, max_tokens, self.deliver)

    def stream(self, job: Job) -> None:
        self.identity = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time())}
        self.decoder = self.server.tokenizer.create_stream()
        self.text_tokens = 0
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        try:
            self.server.backend.run(job)
        except RuntimeError as error:
            return self.send_event({"error": {"message": str(error), "type": "server_error"}})

        has_stopped = self.text_tokens < job.max_tokens
        self.send_choice({}, "stop" if has_stopped else "length")
        # The end token took a step, and takt and llama-server count it too.
        generated = self.text_tokens + has_stopped
        usage = {
            "prompt_tokens": len(job.prompt),
            "completion_tokens": generated,
            "total_tokens": len(job.prompt) + generated,
        }
        self.send_chunk(choices=[], usage=usage)
        self.wfile.write(b"data: [DONE]\n\n")

    def deliver(self, token: int) -> bool:
        if token in self.server.end_tokens:
            return False
        self.text_tokens += 1
        try:
            if text := self.decoder.decode(token):
                self.send_choice({"role": "assistant", "content": text}, None)
        except ConnectionError:
            return False
        return True

    def send_choice(self, delta: Json, finish_reason: str | None) -> None:
        self.send_chunk(choices=[{"index": 0, "delta": delta, "finish_reason": finish_reason}])

    def send_chunk(self, **members: Any) -> None:
        kind = {"object": "chat.completion.chunk", "model": self.server.name}
        self.send_event({**self.identity, **kind, **members})

    def send_event(self, event: Json) -> None:
        self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())

    def refuse(self, status: int, message: str) -> None:
        self.reply(status, {"error": {"message": message, "type": "invalid_request_error"}})

    def reply(self, status: int, body: Json) -> None:
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *arguments: Any) -> None:
        pass


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("--port", type=int, default=8080)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--context", type=int, default=2048, help="tokens a request")
    parser.add_argument("--batch", type=int, metavar="N", help="batch up to N requests")
    options = parser.parse_args()
    genai.disable_telemetry_events()
    with Service(options) as service, suppress(KeyboardInterrupt):
        service.serve_forever()


if __name__ == "__main__":
    main()
