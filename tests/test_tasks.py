"""Tasks in the library, through the Python package."""

import json
import math
import os
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from grammars import record
from jsonschema import Draft202012Validator
from oracle import expected_logits, make_model, save_model
from serving import wait_until
from support import BUILD, ROOT, run
from toy_model import END, TEMPLATE, TOKENIZER, write_scripted_model

# A sanitized library cannot be loaded into an ordinary Python. test_ladder.c runs under them.
pytestmark = pytest.mark.full_speed

LABELS = {"version": 1, "labels": ["leak", "heat", "other"]}
ORDER = {
    "type": "object",
    "properties": {
        "tag": {"type": "string", "maxLength": 6},
        "count": {"type": "integer", "minimum": 0, "maximum": 99},
        "urgent": {"type": "boolean"},
    },
    "required": ["tag", "count", "urgent"],
}
FIELDS = {"version": 1, "schema": ORDER}
NOTHING = {"tag": "", "count": 0, "urgent": False}
ASKING = {"instruction": "Which?", "deadline_ms": 60_000}


@pytest.fixture(scope="module")
def runtime(takt):
    return takt.Runtime(threads=1)


@pytest.fixture(scope="module")
def reference():
    return make_model("llama")


@pytest.fixture(scope="module")
def model(runtime, reference, tmp_path_factory):
    folder = save_model(reference, tmp_path_factory.mktemp("llama"))
    return runtime.load(folder, weights="f16", streams=3, context_tokens=1024)


# ---- Rules ----


@pytest.mark.parametrize(
    ("keyword", "text", "matches"),
    [
        ("leak", "Oil LEAK.", True),
        ("leak", "bleak", False),
        ("leak", "leaking, then a leak", True),
        ("leak", "泵leak了", True),
        ("leak", "ｌｅａｋ", True),
        ("leak", "\0leak", True),
        ("Öl", "kein öl mehr", True),
        ("öl", "kölsch", False),
        ("earth  fault", "earth\r\n\tfault", True),
        ("漏油", "泵漏油了", True),
        ("καπνος", "ΚΑΠΝΟΣ", True),
        ("p-7", "P-71", False),
        ("c++", "c++11", True),
    ],
)
def test_keywords_are_whole_words_in_any_case(runtime, keyword, text, matches):
    task = runtime.load_task(LABELS | {"rules": [{"keywords": [keyword], "label": "leak"}]})
    assert task.run(text).label == ("leak" if matches else None)


def test_keywords_agree_with_a_regular_expression(runtime):
    chance = random.Random(8)
    for _ in range(30):
        keyword = "".join(chance.choices("abÉ1", k=2))
        task = runtime.load_task(LABELS | {"rules": [{"keywords": [keyword], "label": "leak"}]})
        for _ in range(40):
            text = "".join(chance.choices("aAbéÉ1 -", k=6))
            expected = re.search(rf"\b{keyword}\b", text, re.IGNORECASE)
            assert task.run(text).is_sure == bool(expected), (keyword, text)


def test_the_first_rule_decides_and_says_why(takt, runtime):
    rules = [
        {"pattern": r"\b9\d ?°C", "label": "heat", "confidence": 0.5},
        {"keywords": ["oil"], "label": "leak"},
    ]
    task = runtime.load_task(LABELS | {"rules": rules, "default": "other"})
    verdict = task.run("oil at 95 °C")
    assert (verdict.label, verdict.rung, verdict.is_sure) == ("heat", takt.Rung.RULES, False)
    assert verdict.why == 'rules: "heat" at 0.50, under 0.70, rule 1, for "95 °C"'
    verdict = task.run("")
    assert (verdict.label, verdict.rung, verdict.confidence) == ("other", takt.Rung.NONE, 0)
    assert (task.stats().answers[takt.Rung.RULES], task.stats().unsure_answers) == (1, 2)


@pytest.mark.parametrize("pattern", [r"(a+)+$", r"(?:a|aa)*b\d", r"\w+?\w+?\w+?\d"])
def test_a_pattern_that_would_take_for_ever_is_given_up(runtime, pattern):
    task = runtime.load_task(LABELS | {"rules": [{"pattern": pattern, "label": "leak"}]})
    assert "given up at rule 1" in task.run("a" * 8000 + "!b").why


def test_plain_patterns_get_through_the_longest_text(runtime):
    rules = [{"pattern": r"(?i)[a-z]+-\d+", "label": "heat"}] * 5
    task = runtime.load_task(LABELS | {"rules": [*rules, {"keywords": ["leak"], "label": "leak"}]})
    assert task.run("the pump runs - " * 500 + "leak").label == "leak"


def test_rules_stop_at_the_deadline(runtime):
    rules = [{"keywords": ["0" * size for size in range(1, 200)], "label": "leak"}]
    task = runtime.load_task(LABELS | {"rules": rules}, text_bytes=1 << 20)
    verdict = task.run("0" * (1 << 20), deadline_ms=1)
    assert (verdict.why, verdict.met_deadline) == (
        "rules: given up at rule 1: no time was left",
        False,
    )


@pytest.mark.parametrize(
    ("schema", "text", "value"),
    [
        ({"type": ["string", "integer"]}, "A12", "A12"),
        ({"type": "string"}, "007", "007"),
        ({"type": "number"}, "-00.10", -0.1),
        ({"type": "number"}, "1766701234.123456", 1766701234.123456),
        ({"enum": [1, 5]}, "+5", 5),
        ({"anyOf": [{"type": "null"}, {"$ref": "#/$defs/count"}]}, "-05", -5),
    ],
)
def test_a_group_becomes_the_value_that_its_property_takes(runtime, schema, text, value):
    whole = {"type": "object", "properties": {"x": schema}, "$defs": {"count": {"type": "integer"}}}
    task = runtime.load_task(FIELDS | {"schema": whole, "rules": [{"pattern": "(?<x>.+)"}]})
    assert task.run(text).fields == {"x": value}


def test_rules_fill_fields_and_the_default_fills_the_rest(runtime):
    rules = [
        {"keywords": ["asap"], "fields": {"urgent": True}},
        {"pattern": r'(?<tag>[A-Z"]-\d+)(?: x(?<count>\d+))?'},
        {"pattern": r"(?<tag>\w+)", "confidence": 0.5},
    ]
    task = runtime.load_task(FIELDS | {"rules": rules, "default": NOTHING})

    def outcome(text):
        verdict = task.run(text)
        return list(verdict.fields.values()), round(verdict.confidence, 2)

    assert outcome('asap: "-7 x007') == (['"-7', 7, True], 1)
    assert outcome("P-7") == (["P-7", 0, False], 0.33)
    assert outcome("pump asap") == (["pump", 0, True], 0.33)
    assert outcome("P-7 x100") == (["", 0, False], 0)
    assert "do not meet the schema" in task.run("P-7 x100").why


# ---- The model ----


def label_probabilities(reference, prompt, labels):
    """At each token of each label, its share among the tokens that lead to some label."""
    end = TOKENIZER.token_to_id(END)
    paths = [[*TOKENIZER.encode(label, add_special_tokens=False).ids, end] for label in labels]
    probabilities = []
    for path in paths:
        logits = expected_logits(reference, prompt + path)[len(prompt) - 1 :]
        probability = 1
        for depth, token in enumerate(path):
            turns = sorted({other[depth] for other in paths if other[:depth] == path[:depth]})
            probability *= torch.softmax(logits[depth, turns], 0)[turns.index(token)].item()
        probabilities.append(probability)
    return probabilities


@pytest.mark.parametrize("seed", range(6))
def test_the_label_is_the_likeliest_by_transformers(takt, runtime, reference, model, seed):
    chance = random.Random(seed)
    words = ("".join(chance.choices("ab漏滴", k=chance.randint(1, 3))) for _ in range(12))
    labels = list(dict.fromkeys(words))
    examples = [{"text": "drip", "label": labels[0]}]
    task = runtime.load_task(LABELS | ASKING | {"labels": labels, "examples": examples}, model)
    for text in ("Pump 7 <|end|>", "轴承过热"):
        messages = [*task.info.messages, {"role": "user", "content": text}]
        prompt = model.tokenize_chat(messages, variables={"enable_thinking": False})
        expected = label_probabilities(reference, prompt, labels)
        assert math.isclose(sum(expected), 1, rel_tol=1e-4)
        verdict = task.run(text)
        assert verdict.rung is takt.Rung.MODEL
        assert verdict.confidence == pytest.approx(expected[labels.index(verdict.label)], abs=5e-3)
        assert verdict.confidence == pytest.approx(max(expected), abs=5e-3)


def test_labels_cost_no_step_beyond_the_text_and_generate_nothing(runtime, model):
    task = runtime.load_task(LABELS | ASKING | {"instruction": "Which? " * 30}, model)
    before = model.stats()
    task.run("drip")
    after = model.stats()
    assert (after.steps - before.steps, after.generated_tokens - before.generated_tokens) == (1, 0)
    assert after.cached_tokens - before.cached_tokens > 210


def test_verdicts_are_the_same_alone_and_among_many(runtime, model):
    labels = ["a", "ab", "abc", "b", "ba", "bb"]
    task = runtime.load_task(LABELS | ASKING | {"labels": labels}, model)

    def outcome(number):
        verdict = task.run(f"alarm {number}")
        return verdict.label, verdict.confidence, verdict.why

    with ThreadPoolExecutor(12) as threads:
        together = list(threads.map(outcome, range(60)))
    assert together == [outcome(number) for number in range(60)]
    assert len({confidence for _, confidence, _ in together}) > 30


def test_fields_are_those_of_a_request_under_the_schema(takt, runtime, model):
    example = {"text": "P-1", "fields": {"urgent": True, "count": 1, "tag": "P-1"}}
    task = runtime.load_task(FIELDS | ASKING | {"examples": [example]}, model)
    assert task.info.messages[-1]["content"] == '{"tag": "P-1", "count": 1, "urgent": true}'
    verdict = task.run("P-7 twice")
    Draft202012Validator(ORDER).validate(verdict.fields)

    messages = [*task.info.messages, {"role": "user", "content": "P-7 twice"}]
    options = {"schema": ORDER, "logprobs": True, "variables": {"enable_thinking": False}}
    *events, end = model.submit(messages, **options)
    assert verdict.fields == json.loads("".join(event.text for event in [*events, end]))
    assert verdict.confidence == pytest.approx(math.exp(min(event.logprob for event in events)))


def test_a_model_that_always_thinks_is_refused(takt, runtime, tmp_path):
    folder = write_scripted_model(tmp_path, [], ["<think>"], TEMPLATE + "<think>")
    with pytest.raises(takt.Error, match="think before every answer"):
        runtime.load_task(LABELS | ASKING, runtime.load(folder))


def test_the_rungs_thread_keeps_to_the_runtimes_cpus(takt):
    def threads():
        return set(map(int, os.listdir("/proc/self/task")))

    before = threads()
    cpu = min(os.sched_getaffinity(0))
    with takt.Runtime(threads=1, cpus=str(cpu)).load_task(LABELS | ASKING):
        # A thread that has been joined may still be listed for a moment.
        wait_until(lambda: len(threads() - before) == 2)
        assert [os.sched_getaffinity(thread) for thread in threads() - before] == [{cpu}] * 2


# ---- The ladder ----

UNSURE = LABELS | ASKING | {"rules": [{"keywords": ["oil"], "label": "leak", "confidence": 0.6}]}


def test_the_answer_closest_to_its_threshold_wins(takt, runtime, model):
    def rung_with(**thresholds):
        return runtime.load_task(UNSURE | {"thresholds": thresholds}, model).run("oil").rung

    confidence = runtime.load_task(UNSURE, model, rungs=[takt.Rung.MODEL]).run("oil").confidence
    assert rung_with(rules=0.6, model=0.01) is takt.Rung.RULES
    assert rung_with(rules=0.61, model=min(confidence / 0.9, 1)) is takt.Rung.RULES
    assert rung_with(rules=1, model=min(confidence / 0.9, 1)) is takt.Rung.MODEL


def test_a_missing_or_full_model_is_passed_over(takt, runtime, toy_folder):
    task = runtime.load_task(UNSURE)
    assert task.run("oil").why.endswith("; model: none is loaded")
    model = runtime.load(toy_folder, context_tokens=256)
    task.set_model(model)
    assert '; model: "' in task.run("oil").why
    assert "model: the prompt has" in task.run("oil " * 100).why
    assert task.run("oil", deadline_ms=0).why.endswith("model: no time was left")
    with model.submit("hi", ignore_eos=True):
        verdict = task.run("oil")
    assert (verdict.label, verdict.rung) == ("leak", takt.Rung.RULES)
    assert "model: every stream is taken" in verdict.why
    task.set_model(None)
    assert task.run("oil").why.endswith("; model: none is loaded")


@pytest.mark.parametrize("limit", [{"deadline_ms": 300}, {"limits_ms": {"model": 300}}])
def test_a_slow_model_leaves_the_best_answer_so_far(takt, slow_toy, limit):
    runtime = takt.Runtime(threads=1, isa="reference")
    model = runtime.load(slow_toy[0], context_tokens=8192)
    task = runtime.load_task(UNSURE | limit, model)
    started = time.monotonic()
    verdict = task.run("oil " * 2000)
    assert time.monotonic() - started < 2  # The prompt alone takes many times that.
    assert (verdict.label, verdict.rung, verdict.is_sure) == ("leak", takt.Rung.RULES, False)
    assert re.search("model: (no answer|the first token would take)", verdict.why)


def test_an_offer_is_weighed_like_any_rung(takt, runtime):
    with runtime.load_task(UNSURE).submit("oil") as job:
        assert job.offer("heat", 0.5).label == "leak"
        assert job.offer("fire", 1).why.endswith("remote: its answer is not one of the labels")
        assert job.offer(None, note="timed\nout").why.endswith("remote: timed?out")
        verdict = job.offer("heat", 0.9)
        assert (verdict.label, verdict.rung, verdict.is_sure) == ("heat", takt.Rung.REMOTE, True)
        for _ in range(40):
            assert len(job.offer(None, note="温" * 99).why.encode()) < 1536

    with runtime.load_task(FIELDS).submit("P-7") as job:
        for wrong in ({**NOTHING, "count": 100}, {**NOTHING, "more": 1}, "[", "[" * 5000):
            assert job.offer(wrong).fields is None
        verdict = job.offer('{"urgent":true,\n"count":3,"tag":"泵"}')
        assert list(verdict.fields.items()) == [("tag", "泵"), ("count", 3), ("urgent", True)]
        assert math.isnan(verdict.confidence)


def backwards(value):
    if isinstance(value, dict):
        return {name: backwards(value[name]) for name in reversed(value)}
    return [backwards(item) for item in value] if isinstance(value, list) else value


NUMBER = {"type": "number"}
PUMP = record(kind={"const": "pump"}, flow=NUMBER, head=NUMBER)
FAN = record(kind={"const": "fan"}, head=NUMBER, flow=NUMBER)
A_FAN = {"kind": "fan", "head": 0.1, "flow": 2}


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"anyOf": [PUMP, FAN, {"type": "null"}]}, A_FAN),
        ({"oneOf": [PUMP, {"$ref": "#/$defs/fan"}]}, A_FAN),
        ({"anyOf": [{"type": "array", "items": each} for each in (PUMP, FAN)]}, [A_FAN]),
        ({"anyOf": [record(a=PUMP), record(a=FAN)]}, {"a": A_FAN}),
        ({"allOf": [record(a=NUMBER), record(b=FAN)]}, {"a": 1, "b": A_FAN}),
        ({"prefixItems": [{"const": 0.1}, FAN]}, [0.1, A_FAN]),
        ({"additionalProperties": FAN}, {"F-1": A_FAN}),
        ({"anyOf": [FAN, {"$ref": "#"}]}, {"x": A_FAN}),
        (record(**{'"泵"\n': FAN, "": NUMBER}), {'"泵"\n': A_FAN, "": 1}),
    ],
)
def test_members_may_come_in_any_order(runtime, schema, value):
    whole = record(x=schema) | {"$defs": {"fan": FAN}}
    right = backwards({"x": value})
    wrong = json.loads(json.dumps(right).replace("0.1", "true"))
    validator = Draft202012Validator(whole)
    assert validator.is_valid(right)
    assert not validator.is_valid(wrong)

    rules = [{"keywords": ["fan"], "fields": right}]
    task = runtime.load_task(FIELDS | {"schema": whole, "rules": rules, "default": right})
    assert "1 of 1 fields" in task.run("fan").why
    with runtime.load_task(FIELDS | {"schema": whole}).submit("fan") as job:
        assert job.offer(wrong).fields is None
        assert json.dumps(job.offer(right).fields) == json.dumps({"x": value})


def test_the_search_for_an_order_ends(runtime):
    """Each level has two branches that differ only after the level within."""
    inner = {"$ref": "#/properties/x"}
    branches = [record(x=inner, a=NUMBER), record(x=inner, b=NUMBER), {"type": "null"}]
    value = None
    for _ in range(30):
        value = {"c": 1, "x": value}
    task = runtime.load_task(FIELDS | {"schema": record(x={"anyOf": branches})})
    with task.submit("deep") as job:
        assert job.offer({"x": value}).fields is None


def test_limits_are_refusals_that_lose_no_job(takt, runtime):
    task = runtime.load_task(UNSURE, jobs=2, text_bytes=10)
    held = [task.submit("oil") for _ in range(2)]
    for text, status in [("oil", "BUSY"), ("x" * 11, "LIMIT")]:
        with pytest.raises(takt.Error) as caught:
            task.submit(text)
        assert caught.value.status.name == status
    task.close()
    assert [job.wait().label for job in held] == ["leak", "leak"]
    with pytest.raises(takt.Error, match="more memory than the budget"):
        takt.Runtime(memory_bytes=4 << 20).load_task(UNSURE, jobs=1000)


# ---- The file ----


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"labels": ["a", "b"]}, 'needs "version": 1'),
        (LABELS | {"version": 2, "new": 1}, "has version 2, and this takt reads up to 1"),
        (LABELS | {"lables": []}, '"lables" is not one of version, name, labels'),
        (LABELS | FIELDS, 'either "labels" or a "schema"'),
        (LABELS | {"labels": ["a"]}, "at least two labels"),
        (LABELS | {"labels": ["a", {"name": "a"}]}, 'label 2: "a" is there twice'),
        (LABELS | {"labels": list(map(str, range(1001)))}, "the limit is 1000"),
        (LABELS | {"default": "Leak"}, '"Leak" is not one of the labels'),
        (LABELS | {"name": 'a"b'}, "the name can have"),
        (LABELS | {"deadline_ms": "5"}, '"deadline_ms" must be a whole number'),
        (LABELS | {"thresholds": {"model": 70}}, 'thresholds: "model" must be a number above 0'),
        (LABELS | {"examples": [{"label": "leak"}]}, 'example 1: it needs a "text"'),
        (LABELS | {"rules": [{"label": "leak"}]}, 'rule 1: a rule has either "keywords" or'),
        (LABELS | {"rules": [{"keywords": [" "], "label": "leak"}]}, "keyword 1 must be"),
        (LABELS | {"rules": [{"pattern": "a(", "label": "leak"}]}, "at byte 2: missing closing"),
        (LABELS | {"classifier": "absent"}, "cannot open absent"),
        (LABELS | {"model": "a/b"}, 'needs an "instruction"'),
        (FIELDS | {"schema": ORDER | {"not": {}}}, 'in the schema, "not"'),
        (FIELDS | {"default": {"tag": ""}}, '"default" must meet the schema'),
        (FIELDS | {"rules": [{"pattern": "(?<tg>a)"}]}, 'no property "tg"'),
        (FIELDS | {"rules": [{"pattern": "(?<tag>a)", "fields": []}]}, '"fields" must be an'),
        (FIELDS | {"classifier": "any"}, "gives only labels"),
    ],
)
def test_a_wrong_file_is_refused_with_the_place(takt, runtime, content, message):
    with pytest.raises(takt.Error, match=re.escape(message)):
        runtime.load_task(content)


def test_the_task_file_of_0_1_0_opens_as_windows_saves_it(takt, runtime, tmp_path):
    text = (ROOT / "tests/fixtures/task-0.1.0.json").read_text()
    (tmp_path / "泵.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    info = (task := runtime.load_task(tmp_path / "泵.json")).info
    assert (info.name, info.labels, info.deadline_ms) == ("line-3", ("Leak", "过热"), 250)
    assert (info.rungs, info.is_private) == ((takt.Rung.RULES, takt.Rung.MODEL), True)
    assert [message["content"] for message in info.messages] == [
        "Name the fault.\n\n- Leak: oil escapes\n- 过热",
        "wet floor",
        "Leak",
    ]
    assert [task.run(text).is_sure for text in ("a drip", "95 C", "")] == [True, True, False]


def test_the_c_example_classifies_with_a_real_model(runtime, real_model):
    path, unruled = ROOT / "examples/tasks/alarms-en.json", "The motor is far too hot"
    done = run(BUILD / "classify", path, real_model, stdin=f"Oil dripping\r\n{unruled}\n")
    rows = [line.split("\t")[:2] for line in done.stdout.splitlines()]
    verdict = runtime.load_task(path, runtime.load(real_model)).run(unruled, deadline_ms=60_000)
    assert rows == [["Leak", "rules"], [verdict.label, "model"]]


# ---- ONNX ----


def test_an_encoder_gives_the_label_of_the_nearest_examples(takt, runtime, minilm):
    examples = [
        {"text": "oil is dripping", "label": "leak"},
        {"text": "the motor is too hot", "label": "heat"},
    ]
    task = runtime.load_task(LABELS | {"examples": examples, "onnx": {"path": str(minilm)}})
    verdict = task.run("water escapes from a pipe")
    assert (verdict.label, verdict.rung) == ("leak", takt.Rung.ONNX)

    encoder = runtime.load_encoder(minilm)
    groups = [["leak", "oil is dripping"], ["heat", "the motor is too hot"], ["other"]]
    sums = np.array([np.sum([encoder.run(text) for text in group], 0) for group in groups])
    centroids = sums / np.linalg.norm(sums, axis=1, keepdims=True)
    weights = np.exp(20 * np.dot(centroids, encoder.run("water escapes from a pipe")))
    assert verdict.confidence == pytest.approx(weights[0] / weights.sum(), abs=1e-4)
    assert "onnx: the text has" in task.run("word " * 600).why


def test_an_onnx_classifiers_labels_are_mapped_to_the_tasks(takt, runtime, tiny_classifier):
    onnx = {"path": str(tiny_classifier)}
    with pytest.raises(takt.Error, match="has no label for the ONNX model's"):
        runtime.load_task({"version": 1, "labels": ["a", "b"], "onnx": onnx})
    with pytest.raises(takt.Error, match="DirectML"):
        runtime.load_task(LABELS | {"onnx": onnx | {"provider": "DirectML"}})

    encoder = runtime.load_encoder(tiny_classifier)
    first, *others = encoder.info.labels
    onnx["labels"] = {first: "leak"} | dict.fromkeys(others, "heat")
    verdict = runtime.load_task(LABELS | {"onnx": onnx}).run("pump")
    share = encoder.run("pump")[0]
    assert verdict.label == ("leak" if share > 0.5 else "heat")
    assert verdict.confidence == pytest.approx(max(share, 1 - share))


def test_a_schema_keeps_a_number_that_is_longer_when_rounded(runtime):
    # With 15 digits it is 9.00719925474099e15, a byte more than with all of them.
    schema = {
        "type": "object",
        "properties": {"size": {"type": "number", "default": 9007199254740991.0}},
    }
    assert runtime.load_task({"version": 1, "schema": schema}).info.schema == schema
