#!/usr/bin/env python3
"""Prints how processor time and peak memory grow when each kind of input is ten times as large.

Each is also run at its least size, whose cost is taken off the other two. It needs the programs
that `make test` builds.
"""

import argparse
import itertools
import json
import os
import random
import re
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import gguf
from programs import TAKT
from random_model import Shape, write_model
from servers import Json, running
from tables import print_header, print_row

RUNS = 3
REQUESTS = 10
LEAST_SIZE = 2
LETTERS = "etaoinshrdlu"
# Below these, a difference is noise.
NOISE_SECONDS = {"command": 2e-3, "request": 5e-5}
NOISE_BYTES = 256 * 1024

TEMPLATE = (
    "{% for tool in tools or [] %}{{ tool | tojson }}{% endfor %}"
    "{% for message in messages %}{{ message.role }}\n{{ message.content }}"
    "{% for call in message.tool_calls or [] %}"
    '<call>{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}'
    " }</call>{% endfor %}</s>{% endfor %}{% if add_generation_prompt %}assistant\n{% endif %}"
)


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int


@dataclass(frozen=True)
class Case:
    name: str
    usual: int
    measure: Callable[[int], Cost]
    kind: str = "command"


def words(count: int, seed: int = 0) -> list[str]:
    chance = random.Random(seed)
    return ["".join(chance.choices(LETTERS, k=6)) + str(i % 10) for i in range(count)]


def write(name: str, content: str | Json) -> str:
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content))
    return name


def small_model(name: str, layers: int = 1, vocabulary: int = 4096, keys: int = 0) -> str:
    """In its last layer a prompt attends to nothing, so with one layer there is no square."""
    strings = {f"note.{i}": "text" for i in range(keys)} | {"tokenizer.chat_template": TEMPLATE}
    write_model(Shape("llama", layers, 32, 32, 1, 1, 32, vocabulary, 1 << 20), name, strings)
    return name


def byte_level_tokenizer(name: str) -> str:
    """With Qwen's way to normalise and split a text, and so small that loading it hides nothing."""
    printable = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
    alphabet = [chr(code) for code in [*printable, *range(0x100, 0x144)]]
    merges = list(itertools.product(f"{LETTERS}\u0120", repeat=2))
    merges += [(left + right, left + right) for left, right in merges]
    tokens = [*alphabet, *("".join(merge) for merge in merges), "<|im_start|>"]
    writer = gguf.GGUFWriter(name, "qwen2")
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("qwen2")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.NORMAL] * (len(tokens) - 1) + [gguf.TokenType.CONTROL])
    writer.add_token_merges([" ".join(merge) for merge in merges])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    return name


# ---- Commands ----


def processor_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def command(*arguments: str | Path, stdin: str = "") -> Cost:
    line = [TAKT.parent / "tests" / "peak_memory", TAKT, *arguments]
    costs = []
    for _ in range(RUNS):
        before = processor_seconds_of_children()
        done = subprocess.run(
            line, input=stdin, text=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        )
        if done.returncode != 0:
            sys.exit(f"takt {arguments[0]} failed:\n{done.stderr[-2000:]}")
        costs.append(Cost(processor_seconds_of_children() - before, int(done.stderr.split()[-1])))
    return min(costs, key=lambda cost: cost.seconds)


TEXTS = {
    "words": " ".join(words(1000)),
    "one long word": "".join(word[:-1] for word in words(1000)),
    "one letter": "a",
    "spaces": " ",
    "spaces and line ends": " \n",
    "digits": "1234567",
    "Chinese": "三号泵漏油电机过热",
    "combining marks": "\u0301\u0316",
    "near-miss control tokens": "<|im_star</",
}


def tokenize(model: str, piece: str, size: int) -> Cost:
    text = "".join(itertools.islice(itertools.cycle(piece), size))
    return command("tokenize", model, "--control-tokens", stdin=text)


def load(**shape: int) -> Cost:
    model = small_model("shaped.gguf", **shape)
    return command("run", model, "Hi", "--max-tokens", "1", "--context", "64", "--threads", "1")


def classify(task: Json, texts: Iterable[str], *options: str) -> Cost:
    file = write("task.json", {"version": 1, "labels": ["a", "b"], "deadline_ms": 600000} | task)
    rows = write("rows.csv", "\n".join(["text", *texts]))
    return command("classify", file, rows, "--max-text", "256KiB", *options)


def sentences(count: int, length: int = 12) -> list[str]:
    known = words(2000)
    chance = random.Random(1)
    return [" ".join(chance.choices(known, k=length)) for _ in range(count)]


def keyword_rules(count: int) -> Json:
    return {"rules": [{"keywords": [word], "label": "a"} for word in words(count, seed=2)]}


def pattern_rules(count: int) -> Json:
    return {"rules": [{"pattern": rf"{word}-\d+", "label": "a"} for word in words(count, seed=2)]}


def labels(count: int) -> Cost:
    task = {"labels": words(count), "instruction": "Name it."}
    options = ("--model", "small.gguf", "--context", "16384", "--threads", "1")
    return classify(task, sentences(100), *options)


def json_rows(count: int, members: int) -> Cost:
    row = {"text": "oil"} | dict.fromkeys(words(members), 1)
    task = write("task.json", {"version": 1, "labels": ["a", "b"]} | keyword_rules(1))
    return command("classify", task, write("rows.jsonl", f"{json.dumps(row)}\n" * count))


def train(count: int) -> Cost:
    rows = (f"{text},{text[0] < 'l'}" for text in sentences(max(count, 20)))
    table = write("rows.csv", "\n".join(["text,label", *rows]))
    return command("train", table, "--output", "trained.classifier")


def command_cases() -> Iterator[Case]:
    for kind, model in {"byte-level": "bytes.gguf", "SentencePiece": "small.gguf"}.items():
        for name, piece in TEXTS.items():
            yield Case(f"Characters, {kind}: {name}", 50_000, partial(tokenize, model, piece))
    yield Case("Layers, of 9 tensors", 50, lambda n: load(layers=n))
    yield Case("GGUF keys", 400, lambda n: load(keys=n))
    yield Case("Vocabulary", 30_000, lambda n: load(vocabulary=300 + n))
    yield Case("Keyword rules", 100, lambda n: classify(keyword_rules(n), sentences(1000)))
    yield Case("Pattern rules", 100, lambda n: classify(pattern_rules(n), sentences(1000)))
    yield Case("Words in a row", 2000, lambda n: classify(pattern_rules(10), sentences(20, n)))
    yield Case("Labels, for a model", 100, labels)
    yield Case("CSV rows", 5000, lambda n: classify(keyword_rules(10), sentences(n)))
    yield Case("JSON rows", 5000, lambda n: json_rows(n, 5))
    yield Case("Members of a JSON row", 100, lambda n: json_rows(200, n))
    yield Case("Training rows", 500, train)


# ---- Requests ----


def processor_seconds_of(process: Path) -> float:
    threads = process.glob("task/*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def request(path: str, body_of: Callable[[list[str]], Json], size: int) -> Cost:
    """Each request is made of other words, so that no cache has it."""
    options = ["--context", "65536", "--streams", "1", "--threads", "1", "--max-body", "8MiB"]
    with running([TAKT, "serve", "small.gguf", *options]) as server:
        process = Path(f"/proc/{server.process_id}")
        times = []
        for seed in range(REQUESTS):
            before = processor_seconds_of(process)
            server.post(path, body_of(words(size, seed)))
            times.append(processor_seconds_of(process) - before)
        return Cost(min(times), server.peak_bytes())


def chat(texts: Iterable[str], **fields: object) -> Json:
    messages = [{"role": "user", "content": text} for text in texts]
    return {"messages": messages, "max_tokens": 4, "seed": 1, **fields}


def shaped(schema: Json) -> Json:
    shape = {"type": "json_schema", "json_schema": {"name": "shape", "schema": schema}}
    return chat(["Hi"], response_format=shape)


def record(names: list[str], **keywords: object) -> Json:
    return {"type": "object", "properties": {n: {"type": "string"} for n in names}, **keywords}


def tools(names: list[str]) -> Json:
    functions = [{"name": name, "parameters": record([name, "unit"])} for name in names]
    offered = [{"type": "function", "function": function} for function in functions]
    return chat(["Hi"], tools=offered, tool_choice="required")


def pattern(text: str) -> Json:
    return shaped({"type": "string", "pattern": f"^({text})$"})


CHATS: dict[str, tuple[int, Callable[[list[str]], Json]]] = {
    "Words in a prompt": (500, lambda w: chat([" ".join(w)])),
    "Messages": (100, chat),
    "Tools": (12, tools),
    "Required properties": (100, lambda w: shaped(record(w, required=w))),
    "Optional properties": (100, lambda w: shaped(record(w))),
    "Enum values": (1000, lambda w: shaped({"enum": w})),
    "Alternatives in a regex": (50, lambda w: pattern("|".join(w))),
    "Repeats in a regex": (100, lambda w: pattern(f"{w[0]}[a-z]{{1,{len(w)}}}")),
    "Logit biases": (100, lambda w: chat(w[:1], logit_bias=dict.fromkeys(range(len(w)), 1))),
    "Members of a body": (5000, lambda w: chat(w[:1], metadata=dict.fromkeys(w, "a"))),
    "Words in a body's string": (20_000, lambda w: chat(w[:1], user=" ".join(w))),
}


def request_cases() -> Iterator[Case]:
    for name, (usual, body_of) in CHATS.items():
        yield Case(name, usual, partial(request, "/v1/chat/completions", body_of), "request")
    embed = partial(request, "/v1/embeddings", lambda texts: {"input": texts})
    yield Case("Texts to embed", 200, embed, "request")


# ---- The table ----


def growth(usual: float, large: float, noise: float) -> str:
    if large < noise:
        return "flat"
    return f"{large / usual:.1f}" if usual >= noise else f"over {large / noise:.1f}"


def print_case(case: Case) -> None:
    least, *costs = (case.measure(size) for size in (LEAST_SIZE, case.usual, 10 * case.usual))
    seconds = [max(0, cost.seconds - least.seconds) for cost in costs]
    peaks = [max(0, cost.peak_bytes - least.peak_bytes) for cost in costs]
    print_row(
        case.name,
        f"{case.usual:,}",
        ", ".join(f"{1e3 * value:.2f}" for value in seconds),
        growth(seconds[0], seconds[1], NOISE_SECONDS[case.kind]),
        ", ".join(f"{value / 2**20:.1f}" for value in peaks),
        growth(peaks[0], peaks[1], NOISE_BYTES),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regex for the names of the inputs")
    arguments = parser.parse_args()
    cases = [*command_cases(), *request_cases()]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["TAKT_CACHE"] = ""
        small_model("small.gguf")
        byte_level_tokenizer("bytes.gguf")
        print_header("Input", "Usual size", "ms, at 1 and 10 times", "Growth", "MiB", "Growth")
        for case in cases:
            if re.search(arguments.only, case.name):
                print_case(case)


if __name__ == "__main__":
    main()
