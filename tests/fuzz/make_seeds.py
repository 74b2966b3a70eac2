"""Writes each fuzz target's first inputs and its dictionary, from the tests' own cases.

make_seeds.py FOLDER [TARGET...]
"""

import ast
import contextlib
import json
import random
import re
import struct
import sys
from pathlib import Path

import calling
import chat_template_cases
import grammars
import media_files
import media_models
import model_seeds
import random_grammars
import served_media
import served_tasks
import toy_model
from support import ROOT

FIXTURES = ROOT / "tests" / "fixtures"
SEPARATOR = b"\n~~~~\n"


def as_bytes(part):
    if isinstance(part, bytes):
        return part
    return (part if isinstance(part, str) else json.dumps(part)).encode()


def literals(pattern, kind):
    """The values of one type that some test files spell out, each once."""
    found = {}
    for path in sorted((ROOT / "tests").glob(pattern)):
        for node in ast.walk(ast.parse(path.read_text())):
            with contextlib.suppress(ValueError, TypeError):
                if isinstance(value := ast.literal_eval(node), kind):
                    found[as_bytes(value)] = value
    return found.values()


def template_seeds():
    cases = chat_template_cases
    for line in cases.EXPRESSIONS:
        yield f"{{{{ {line} }}}}", cases.VARIABLES, "", "Hi", "2028-02-29T14:05:09"
    for statement in cases.STATEMENTS[:-2]:
        yield statement, cases.VARIABLES, "", "Hi", "2028-02-29"
    for message in cases.AGENT_CONVERSATION:
        members = {key: value for key, value in message.items() if key != "role"}
        yield cases.AGENT_TEMPLATE, {"tools": cases.TOOLS}, members, "Hi", ""


def nested_schema():
    record = grammars.record
    kinds = [
        record(kind={"const": "a"}, at=grammars.string(format="date-time")),
        record(kind={"const": 1}),
    ]
    definitions = {
        "size": {"anyOf": [{"type": "number"}, {"enum": [1, "big"]}, {"const": None}]},
        "part": {"oneOf": [*kinds, {"type": "array", "items": {"$ref": "#/$defs/part"}}]},
    }
    return record(size={"$ref": "#/$defs/size"}, part={"$ref": "#/$defs/part"}) | {
        "$defs": definitions
    }


def format_seeds():
    schema, regex, choices, calls = "0123"
    for source in literals("test_grammar_schemas.py", dict):
        yield source, schema, ""
    for source in literals("test_grammar_texts.py", str):
        if re.search(r"[\\[(*]", source):
            yield source, regex, ""
    chance = random.Random(1)
    for _ in range(30):
        yield random_grammars.random_schema(chance, depth=2), schema, '{"a": [1.5, "é"]}'
        yield random_grammars.random_pattern(chance), regex, "ab"
    yield nested_schema(), schema, '{"size": 1, "part": [['
    for name in ("date", "time", "uuid", "email", "ipv4"):
        yield grammars.string(format=name), schema, '"2'
    yield ["yes", "no", "yes, é", ""], choices, "y"
    tools = {"read": calling.READ["parameters"], "ping": {"type": "object"}}
    for members in ({"trigger": ""}, {"otherwise": "text"}, {"otherwise": nested_schema()}):
        yield grammars.tool_calls(tools, **members), calls, "So " + grammars.tool_call("ping", {})


def task_seeds():
    examples = sorted((ROOT / "examples" / "tasks").glob("*.json"))
    for path in examples:
        yield path.read_text(), path.with_suffix(".csv").read_text(), "", '{"urgent": true}'
    labels = json.loads((FIXTURES / "task-0.1.0.json").read_text())
    for table in literals("test_tables.py", str | bytes):
        if as_bytes(table).count(b"\n") > 1:
            yield labels, table, "", "Leak"
    table = 'text;label\r\n"é drip\n95 C";Leak\r\n=1;\r\n'
    for encoding in ("utf-16", "gb18030", "windows-1252"):
        yield labels, table.encode(encoding), f"--encoding\n{encoding}\n--format\ncsv", ""
    yield labels, "1\tdrip\n", "--no-header\n--delimiter\ntab\n--text-column\n2", ""
    order = {"text": "replace P-107 asap", "fields": {"urgent": True}, "n": 1.50}
    for task in (served_tasks.ORDERS, examples[-1].read_text()):
        yield task, json.dumps(order), "", '{"equipment": null, "action": "clean", "urgent": false}'
    rules = [{"pattern": r"(?<size>[-+\d.]+)(a+)+$"}, {"keywords": ["x"], "fields": {"part": []}}]
    nested = {"version": 1, "schema": nested_schema(), "rules": rules}
    yield (
        nested,
        "text,size\nx -01.5a,1\n1" + "a" * 24 + "!,\n",
        "",
        {"part": {"kind": 1}, "size": 2},
    )
    onnx = {"path": "bert", "provider": "CPU", "provider_options": {}, "labels": {"0": "Leak"}}
    yield served_tasks.ALARMS | {"onnx": onnx, "classifier": "c"}, "oil\nleak\n", "", ""


def classifier_seeds():
    texts = ["Oil is leaking from the pump", "轴承过热 ９５ ℃, ﬁre\u200b İß e\u0301 " + "x" * 60]
    for text in texts:
        yield (FIXTURES / "alarms-0.1.0.classifier").read_bytes(), text
    # With one of everything, so that most changes are to something that is checked.
    head = struct.pack("<8s6I3f", b"takt-cl", 1, 2, 4, 1, 1, 1, 1, 0.5, 1)
    one = struct.pack("<f", 1)
    arrays = [head, b"a\0b\0", b"key", one, b"\1\0\2\0", one + one, one, one]
    yield b"".join(array.ljust(64, b"\0") for array in arrays) + bytes(8), texts[1]


def cache_seeds():
    chance = random.Random(1)
    for choices in [*range(16), *[2, 3, 10] * 8]:
        offset = chance.choice([chance.randrange(4096), chance.randrange(-64, 64)])
        edit = struct.pack("<hBBI", offset, chance.randrange(256), chance.randrange(256), 1)
        yield edit, bytes([choices]), "ab <think>a</s>é"


def server_seeds():
    chat, completions, responses, embeddings, classify, extract, tokenize, *rest = range(17)
    load, swap, rollback, unload, canary, shadow, *gets = rest
    said = [{"role": "system", "content": [{"type": "text", "text": "Hi"}]}]
    said += [{"role": "user", "content": "é"}]
    sampling = {"temperature": 0.1, "top_p": 0.9, "top_k": 5, "seed": 1, "stop": ["rm"]}
    sampling |= {"logit_bias": {"7": -100}, "presence_penalty": 0.1, "deadline_ms": 9000}
    streamed = {"stream": True, "stream_options": {"include_usage": True}}
    history = [*said, calling.called("a"), calling.result("a")]
    items = [{"type": "function_call", "call_id": "a", "name": "ping", "arguments": "{}"}]
    items += [{"type": "function_call_output", "call_id": "a", "output": "pong"}]
    note = {"format": {"type": "json_schema", "name": "note", "schema": {"type": "object"}}}
    chats = [
        sampling | calling.cue("R") | {"n": 2, "logprobs": True, "top_logprobs": 2},
        calling.cue("2") | {"tools": calling.TOOLS, "parallel_tool_calls": True},
        calling.cue("3") | {"tools": calling.TOOLS, "tool_choice": calling.allowed("auto", "ping")},
        calling.cue("4") | {"response_format": calling.NOTE},
        {"response_format": {"type": "regex", "regex": "[ab]+"}, "reasoning_effort": "none"},
        {"response_format": {"type": "choices", "choices": ["a", "b"]}, "enable_thinking": True},
        {"messages": said * 24, "truncation": "auto", "max_tokens": 460},
        {"messages": history, "tools": calling.nested(calling.PING), "model": "other"},
        {"messages": history, "tools": calling.nested(calling.PING), "tool_choice": "required"},
        {
            "messages": [*said, {"role": "assistant", "content": "R"}],
            "continue_final_message": True,
        },
    ]
    answers = [
        {"input": "R", "instructions": "Hi", "metadata": {"a": "b"}, "reasoning": {}},
        {"input": [*said, *items], "tools": calling.flat(calling.PING), "truncation": "auto"},
        {"input": said, "tools": calling.flat(calling.READ, calling.PING), **calling.cue("2")},
        {"input": "a", "text": note, "include": ["message.output_text.logprobs"]},
    ]
    bodies = [
        (completions, {"prompt": ["R", "3"], "echo": True, "logprobs": 2, "max_tokens": 2}),
        (completions, {"prompt": [1, 2], "max_tokens": 2, **sampling, **streamed}),
        (embeddings, {"input": ["a", "b"], "encoding_format": "base64", "dimensions": 8}),
        (embeddings, {"input": [[1, 2]], "pooling": "mean", "model": "other"}),
        (classify, {"task": "alarms", "input": ["a leak", "hot"], "deadline_ms": 9000}),
        (extract, {"task": "orders", "input": "P-7"}),
        (tokenize, {"content": "<s>é", "add_special": True, "parse_special": True}),
        (tokenize, {"messages": history, "tools": calling.TOOLS}),
        (load, {"model": "third", "path": "props/model", "weights": "f16", "sha256": "0" * 64}),
        (swap, {"path": "props/model", "context": 256, "known_answer": "1" * 16, "force": True}),
        (rollback, {}),
        (unload, {"model": "other"}),
        *((route, {"to": "other", "percent": 100}) for route in (canary, shadow)),
        *((route, "") for route in gets),
    ]
    for stream in (False, True):
        for body in chats:
            bodies.append((chat, {"messages": said, "max_tokens": 12, "stream": stream} | body))
        for body in answers:
            bodies.append((responses, {"max_output_tokens": 12, "stream": stream} | body))
    for route, body in bodies:
        yield body, bytes([route, 0]), "main"
    for header, value in enumerate(["a", "localhost:80", "http://[::1]", "Bearer a"]):
        yield "", bytes([gets[1], header]), value
    yield from served_media_seeds(chat, responses, transcriptions=17)


def served_media_seeds(chat, responses, transcriptions):
    picture = media_files.saved(media_files.scene(9, 7), "PNG")
    recording = media_files.recording("wav", 8000, 0.01)
    shown = [served_media.shown(picture, detail="low"), served_media.written("é")]
    item = {"type": "input_image", "image_url": served_media.data_url(picture)}
    for route, body in [
        (chat, {"messages": [{"role": "user", "content": shown}], "max_tokens": 2, "n": 2}),
        (chat, {"messages": [{"role": "user", "content": shown}] * 3, "truncation": "auto"}),
        (chat, {"messages": [{"role": "user", "content": [served_media.spoken(recording)]}]}),
        (responses, {"input": [{"role": "user", "content": [item]}], "max_output_tokens": 2}),
    ]:
        limit = {"max_tokens": 2} if route == chat else {}
        text = json.dumps({"model": "seeing"} | limit | body)
        yield text, bytes([route, 0]), "main"
        yield text.replace("+", "\\u002B").replace("/", "\\/"), bytes([route, 0]), "main"

    form = served_media.form_of(model=b"whisper-1", temperature=b"0.2", file=recording)
    listed = served_media.form_part(b"timestamp_granularities[]", b"segment") * 2 + form
    unquoted = form.replace(b'"file"', b"file; filename*=utf-8''a.wav")
    for body, boundary in (form, "edge"), (listed, "edge"), (unquoted, '"edge"'):
        yield body, bytes([transcriptions, 4]), f"multipart/form-data; boundary={boundary}"


def media_seeds():
    files = media_files
    for kind in files.CODINGS:
        yield (files.recording(kind, 16000, 0.1),)
        yield (files.id3v2(20) + files.recording(kind, 8000, 0.03, 2) + files.ID3V1,)
    for coding in ("PCM_24", "FLOAT", "ULAW", "IMA_ADPCM", "MS_ADPCM", "GSM610"):
        yield (files.sound(files.tones(16000, 100), 16000, "WAV", coding),)
    yield (files.sound(files.tones(16000, 50, 3), 16000, "RF64", "PCM_16"),)
    yield (files.widest_flac(),)

    image = files.scene(19, 17)
    for mode in ("L", "RGB", "CMYK"):
        yield (files.saved(image.convert(mode), "JPEG", exif=files.exif(6)),)
        yield (files.saved(image.convert(mode), "JPEG", progressive=True, restart_marker_rows=1),)
    for mode in ("1", "LA", "RGB"):
        yield (files.saved(image.convert(mode), "PNG", exif=files.exif(7, ">")),)
    yield (files.saved(image.quantize(4), "PNG", transparency=1),)
    yield (files.png_of(files.noise(9, 9, 4).astype("uint16"), interlaced=True),)


def write_props(folder):
    (folder / "model").mkdir(parents=True, exist_ok=True)
    calling.write_marked_model(folder / "model")
    (folder / "plain").mkdir(exist_ok=True)
    toy_model.write_toy_model(folder / "plain")
    media_models.write_picture_model(folder / "seeing")
    for task in (served_tasks.ALARMS, served_tasks.ORDERS):
        (folder / f"{task['name']}.json").write_text(json.dumps(task))
    for architecture in ("llama", "qwen2", "qwen3"):
        header, weights = model_seeds.gguf_model(architecture)
        (folder / f"{architecture}.gguf").write_bytes(header + weights * 4096)


TARGETS = {
    "gguf": (model_seeds.gguf_seeds, ["formats/*.c", "model/*.c", "text/*_gguf.c"]),
    "folder": (model_seeds.folder_seeds, ["formats/safe*.c", "model/*.c", "onnx/folder.c"]),
    "cache": (cache_seeds, []),
    "tokenizer": (model_seeds.tokenizer_seeds, ["text/*.c", "onnx/text*.c", "onnx/word*.c"]),
    "template": (template_seeds, ["text/jinja/*.c"]),
    "format": (format_seeds, ["text/grammar/*.c"]),
    "task": (task_seeds, ["tasks/*.c", "cli/records/*.c", "text/grammar/schema*.c"]),
    "classifier": (classifier_seeds, []),
    "media": (media_seeds, ["media/*.c"]),
    "server": (server_seeds, ["server/**/*.c", "text/grammar/schema_keywords.c"]),
}


def dictionary(patterns):
    """The words that a parser's own sources put in quotes, other than in messages."""
    words = {"\\x0a"}
    for path in (path for pattern in patterns for path in (ROOT / "src").glob(pattern)):
        for literal in re.findall(r'(?<!#include )"((?:[^"\\\n]|\\.)*)"', path.read_text()):
            if not re.search(r"%[sdzu.]| (the|is|a|an|of|has) ", literal):
                words.update(word for word in literal.split() if re.fullmatch(r"[^\\]{2,60}", word))
    return "".join(f'"{word}"\n' for word in sorted(words))


def main(folder, *names):
    write_props(folder / "props")
    for name in names or TARGETS:
        seeds, sources = TARGETS[name]
        (folder / "seeds" / name).mkdir(parents=True, exist_ok=True)
        (folder / "seeds" / f"{name}.dict").write_text(dictionary(sources))
        for number, parts in enumerate(seeds()):
            (folder / "seeds" / name / str(number)).write_bytes(
                SEPARATOR.join(map(as_bytes, parts))
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
