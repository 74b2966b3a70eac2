"""Talks to grammar_probe, and builds the sources that the grammar tests give it."""

import json
import resource
import subprocess

import jsonschema
import pytest
from support import BUILD, memory_cap

SCHEMA, REGEX, CHOICES, CALLS = 1, 2, 3, 4
ARGUMENT, UNSUPPORTED, BUDGET, LIMIT = 1, 4, 5, 8
STACK_BYTES = 192 * 1024


class RefusedError(Exception):
    def __init__(self, status, message):
        super().__init__(message)
        self.status = status
        self.message = message


def dumps(value):
    """The one layout in which grammars write JSON."""
    return json.dumps(value, ensure_ascii=False)


def to_hex(text):
    return (text.encode() if isinstance(text, str) else text).hex()


def limit_stack():
    resource.setrlimit(resource.RLIMIT_STACK, (STACK_BYTES, STACK_BYTES))


class Probe:
    """One running grammar_probe, which holds the grammar that was last compiled."""

    def __init__(self, *model):
        command = [BUILD / "tests" / "grammar_probe", *model]
        if not model:
            command = [*memory_cap(64), *command]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, preexec_fn=limit_stack
        )

    def close(self):
        self.process.communicate(timeout=60)
        assert self.process.returncode == 0

    def ask(self, do, **arguments):
        self.process.stdin.write(json.dumps({"do": do, **arguments}).encode())
        self.process.stdin.flush()
        return json.loads(self.process.stdout.readline())

    def compile(self, source, form=SCHEMA, budget=64 << 20):
        text = source if isinstance(source, str | bytes) else dumps(source)
        reply = self.ask("compile", format=form, source=to_hex(text), budget=budget)
        assert reply["charged_bytes"] == reply["bytes"], "scratch memory was not given back"
        if reply["status"] != 0:
            raise RefusedError(reply["status"], reply["message"])
        return reply

    def refusal(self, source, form=SCHEMA, **options):
        with pytest.raises(RefusedError) as caught:
            self.compile(source, form, **options)
        return caught.value

    def feed(self, text, piece=1):
        return self.ask("feed", text=to_hex(text), piece=piece)

    def goes_on(self, text):
        return self.feed(text)["taken"] == len(to_hex(text)) // 2

    def accepts(self, text, piece=1):
        reply = self.feed(text, piece)
        return reply["taken"] == len(to_hex(text)) // 2 and reply["may_end"]

    def forced(self, text):
        assert self.goes_on(text)
        return bytes.fromhex(self.feed(text)["forced"]).decode()

    def walks(self, count, patience=60, must_finish=True):
        """The texts of the random walks that finished. None may meet a dead end."""
        texts = []
        for seed in range(count):
            reply = self.ask("walk", seed=seed, patience=patience)
            text = bytes.fromhex(reply["text"])
            assert reply["outcome"] in ("finished", "too long"), (reply["outcome"], text)
            if reply["outcome"] == "finished":
                texts.append(text.decode())
        assert texts or not must_finish, "no walk finished"
        return texts


def validator_of(schema):
    kind = jsonschema.Draft202012Validator
    return kind(schema, format_checker=kind.FORMAT_CHECKER)


def check_walks(probe, schema, count, **options):
    """Every text that a walk finishes is valid, and can be written as UTF-8 once it is read."""
    validator = validator_of(schema)
    texts = probe.walks(count, **options)
    for text in texts:
        value = json.loads(text)
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
        assert validator.is_valid(value), (schema, text)
    return texts


def record(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


def string(**keywords):
    return {"type": "string", **keywords}


def tool_calls(schemas, **members):
    """The source of calls as Qwen's chat template spells them."""
    calls = [
        {"start": f'<tool_call>\n{{"name": "{name}", "arguments": ', "schema": schema}
        for name, schema in schemas.items()
    ]
    source = {"calls": calls, "end": "}\n</tool_call>", "separator": "\n", "most": 2}
    return {**source, "trigger": "<tool_call>", **members}


def tool_call(name, arguments):
    return f'<tool_call>\n{{"name": "{name}", "arguments": {dumps(arguments)}}}\n</tool_call>'
