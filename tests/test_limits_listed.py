"""Every limit in the code has a row in the docs, and the row gives its value."""

import math
import re

import pytest
from support import ROOT

HEADERS = ("base/limits.h", "base/cpu_list.h", "server/server.h", "remote/client.h")

# For each page, how each row starts, and the constants that it gives.
ROWS = {
    "limits.md": {
        "Files (parts": "MODEL_FILES",
        "Tensors": "TENSORS",
        "GGUF keys": "GGUF_KEYS",
        "A tensor's or key's name": "NAME_BYTES",
        "A path": "PATH_BYTES",
        "A JSON file": "JSON_BYTES",
        "Layers": "LAYERS",
        "Hidden or feed-forward size": "WIDTH",
        "Heads": "HEADS",
        "Head size": "HEAD_SIZE",
        "Vocabulary": "VOCABULARY",
        "Threads": "THREADS",
        "CPUs": "CPUS",
        "Context": "CONTEXT",
        "Streams |": "STREAMS",
        "Queue": "QUEUE",
        "Kept states": "KEPT_STATES",
        "Pictures in a request": "PICTURES",
        "Reply cache": "REPLY_CACHE_TOKENS",
        "Tokens in a step": "CHUNK_TOKENS",
        "Models |": "SERVER_MODELS",
        "API keys": "SERVER_NAMES",
        "`--max-connections`": "SERVER_CONNECTIONS",
        "`--max-body`": "SERVER_BODY_BYTES",
        "`--remote-calls`": "REMOTE_CALLS",
        "A Windows service's log": "SERVICE_LOG_BYTES",
        "Stop strings": "STOP_STRINGS STOP_BYTES",
        "Logit biases": "LOGIT_BIASES LOGIT_BIAS",
        "Alternatives with a logprob": "TOP_LOGPROBS",
        "Temperature": "TEMPERATURE PENALTY",
        "Draft depth": "DRAFT_DEPTH",
        "Priority": "PRIORITY",
        "Texts to embed in": "SERVER_EMBEDDINGS",
        "A recording |": "RECORDING_SECONDS",
        "Channels": "RECORDING_CHANNELS",
        "Sample rate": "RECORDING_RATE",
        "A floating-point sample": "RECORDING_LEVEL",
        "A picture's file": "PICTURE_BYTES",
        "Pixels": "PICTURE_PIXELS PICTURE_SIDE",
        "Scans of a": "JPEG_SCANS",
        "A file for `takt train`": "TRAINING_ROWS TRAINING_BYTES",
        "Lengths and confidences": "CLASSIFIER_SAMPLES",
        "N-grams": "CLASSIFIER_FEATURES CLASSIFIER_WEIGHTS",
        "Merges": "MERGES",
        "A token as its file": "TOKEN_BYTES",
        "An added token": "ADDED_TOKEN_BYTES",
        "A GGUF tokenizer value": "TOKENIZER_VALUE_BYTES",
        "A text |": "TEXT_BYTES ENCODER_TOKENS RECORD_BYTES",
        "A row |": "ROW_BYTES",
        "Its cells": "COLUMNS",
        "Memory for parsing a row": "ROW_JSON_BYTES",
        "Lines of title": "TITLE_LINES",
        "Provider options": "PROVIDER_OPTIONS",
        "The template": "TEMPLATE_BYTES",
        "Nesting of syntax": "TEMPLATE_DEPTH",
        "Steps: an operation": "TEMPLATE_STEPS",
        "Variables alive": "TEMPLATE_VARIABLES",
        "Items in a `range()`": "TEMPLATE_RANGE",
        "The prompt, or any other": "TEMPLATE_TEXT_BYTES",
        "A task file": "TASK_BYTES",
        "Labels; bytes": "LABELS LABEL_BYTES",
        "Examples;": "EXAMPLES RULES KEYWORDS",
        "Groups in a pattern": "RULE_GROUPS",
        "Steps of all a task's": "RULE_STEPS RULE_STEPS_PER_BYTE",
        "Fields, as JSON": "FIELDS_BYTES",
        "Open jobs": "JOBS",
        "The source": "GRAMMAR_SOURCE_BYTES GRAMMAR_SOURCE_VALUES GRAMMAR_SOURCE_DEPTH",
        "Steps of compiling": "GRAMMAR_STEPS",
        "The compiled grammar": "GRAMMAR_BYTES GRAMMAR_NODES",
        "Memory for compiling": "GRAMMAR_SCRATCH_BYTES",
        "A choice, a constant": "GRAMMAR_LITERALS",
        "Properties of one object": "SCHEMA_PROPERTIES",
        "Schemas that apply": "SCHEMA_PARTS",
        "`minLength`": "GRAMMAR_COUNT",
        "A pattern |": "PATTERN_BYTES PATTERN_DEPTH",
        "A pattern with": "PATTERN_NODES",
        "A pattern's automaton": "PATTERN_STATES PATTERN_CLASSES",
        "Patterns, formats": "PATTERN_CONDITIONS",
        "The trigger": "TRIGGER_BYTES",
        "A token's text |": "GRAMMAR_TOKEN_BYTES",
        "Arrays and objects around": "GRAMMAR_DEPTH",
        "Readings of": "GRAMMAR_READINGS GRAMMAR_FRAMES",
        "Steps to find one mask": "MASK_STEPS",
        "Digits of a number": "WHOLE_DIGITS FRACTION_DIGITS EXPONENT_DIGITS",
    },
    "bench-workloads.md": {
        "A line, and its": "WORKLOAD_LINE_BYTES",
        "Lines that are not blank": "WORKLOAD_LINES",
        "`max_tokens`": "WORKLOAD_ANSWER_TOKENS",
        "`--input-tokens`": "WORKLOAD_INPUT_TOKENS",
    },
    "server.md": {
        "Headers": "SERVER_HEADER_BYTES",
        "JSON nesting": "SERVER_JSON_DEPTH",
        "Tools;": "SERVER_TOOLS SERVER_TOOL_NAME_BYTES",
        "Calls in one answer": "SERVER_TOOL_CALLS",
        "Answers to one request": "SERVER_CHOICES",
        "Tasks;": "SERVER_TASKS",
        "Pictures and recordings in": "SERVER_ATTACHMENTS SERVER_FORM_FIELDS",
    },
    "remote.md": {
        "A reply, or one event": "REMOTE_REPLY_BYTES",
        "The key": "REMOTE_KEY_BYTES",
    },
}
UNITS = {"": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30}


def limits_in_the_code():
    """TAKT_MAX_RULES is RULES, and SERVER_MAX_TOOLS is SERVER_TOOLS."""
    code = "".join((ROOT / "src" / header).read_text() for header in HEADERS)
    limits = {}
    for name, product in re.findall(r"(\w+_MAX_\w+) =\s+([^,}]+)", code):
        short_name = name.replace("_MAX_", "_").removeprefix("TAKT_")
        limits[short_name] = math.prod(map(int, product.split("*")))
    limits["PATH_BYTES"] -= 1  # Its NUL.
    return limits


def numbers_in(text):
    found = re.findall(r"(\d+(?:,\d{3})*)(?: ([KMG]iB))?", text)
    return {int(digits.replace(",", "")) * UNITS[unit] for digits, unit in found}


def test_every_limit_has_a_row():
    listed = [name for rows in ROWS.values() for names in rows.values() for name in names.split()]
    assert sorted(listed) == sorted(limits_in_the_code())


@pytest.mark.parametrize("page", ROWS)
def test_each_row_gives_its_limits(page):
    limits = limits_in_the_code()
    lines = (ROOT / "docs" / page).read_text().splitlines()
    for start, names in ROWS[page].items():
        cells = [line.split("|")[2] for line in lines if line.startswith(f"| {start}")]
        for name in names.split():
            assert limits[name] in numbers_in(" ".join(cells)), f"{name}, in the row of {start}"
