"""takt classify, extract and embed: their rungs, options and figures."""

import json
import re

import numpy as np
import pytest
import torch
from mock_remote import MockRemote
from onnx_models import probe
from records import ALARMS, classified, csv_rows, csv_text, objects, saved
from support import TAKT, measure_peak, refusal, takt
from toy_model import TOKENIZER
from transformers import AutoModel

WITH_MODEL = ALARMS | {"instruction": "Classify.", "deadline_ms": 60_000}
SCHEMA = {
    "type": "object",
    "properties": {
        "unit": {"type": "string", "maxLength": 6},
        "bar": {"type": "integer"},
        "urgent": {"type": "boolean"},
    },
    "additionalProperties": False,
}
ORDERS = {
    "version": 1,
    "schema": SCHEMA,
    "rules": [
        {"pattern": r"(?<unit>P-\d+)"},
        {"pattern": r"(?<bar>-?\d+) bar"},
        {"keywords": ["asap"], "fields": {"urgent": True}},
    ],
}
TEXTS = [f"{'pump ' * (n % 7)}{'leak' if n % 3 == 0 else 'stop'} {n}" for n in range(30)]


def summary_of(folder, *arguments, **options):
    path = folder / "summary.json"
    done = takt(*arguments, "--summary", path, **options)
    return json.loads(path.read_text()), done


# ---- classify ----


def test_one_text(tmp_path):
    done = takt("classify", saved(tmp_path, "task.json", ALARMS), "--text", "pump\nleak")
    assert done.stdout.startswith("label: Leak\nconfidence: 1.0000\nsure: true\nrung: rules\nwhy: ")
    assert done.stderr == ""


def test_the_summary_counts_true_labels(tmp_path):
    rows = [["leak", "Leak"], ["leak", " leak"], ["noise", "Leak"], ["?", "Smoke"], ["?", ""]]
    path = saved(tmp_path, "rows.csv", csv_text([["text", "label"], *rows]))
    summary, done = summary_of(tmp_path, "classify", saved(tmp_path, "task.json", ALARMS), path)

    counts = {
        "rows": 5,
        "checked": 4,
        "right": 2,
        "accuracy": 0.5,
        "unknown_labels": 1,
        "unsure": 2,
    }
    assert {name: summary[name] for name in counts} == counts
    assert summary["rungs"]["rules"]["share"] == 0.6
    assert summary["rungs"]["rules"]["accuracy"] == pytest.approx(2 / 3)
    assert summary["rungs"]["model"]["accuracy"] is None
    latency = summary["latency_ms"]
    assert 0 < latency["p50"] <= latency["p99"] == pytest.approx(latency["max"], rel=0.011)
    assert re.search(r"^rules +3 +60.0% +66.7% ", done.stderr, re.MULTILINE)
    assert "accuracy 50.0%: 2 of 4 rows; 1 with a true label that the task lacks" in done.stderr


def test_a_classifier_alone_or_in_a_task_and_its_drift(tmp_path):
    rows = [[f"{word} {n}", word.title()] for n in range(20) for word in ("leak", "noise")]
    training = saved(tmp_path, "train.csv", csv_text([["text", "label"], *rows]))
    classifier = tmp_path / "alarms.classifier"
    takt("train", training, "-o", classifier)
    summary, _ = summary_of(tmp_path, "classify", classifier, training)
    assert summary["accuracy"] == summary["rungs"]["classifier"]["share"] == 1
    assert summary["drift"]["length"]["distance"] == 0

    task = saved(tmp_path, "task.json", ALARMS)
    options = ("--classifier", classifier, "--rungs", "classifier")
    longer = "a leak that takes many more words\n" * 40
    summary, done = summary_of(tmp_path, "classify", task, *options, stdin=longer)
    assert summary["rungs"]["classifier"]["rows"] == 40
    assert summary["drift"]["length"]["distance"] == 1
    assert "drift from the training set: length 1.000" in done.stderr


def test_slow_and_quick_rows_keep_their_order_whatever_the_streams(toy_folder, tmp_path):
    task = saved(tmp_path, "task.json", WITH_MODEL | {"model": str(toy_folder)})
    path = saved(tmp_path, "rows.txt", "\n".join(TEXTS))
    answers = classified(task, path, "--streams", 8)
    assert [answer["text"] for answer in answers] == TEXTS
    assert [answer["rung"] for answer in answers] == ["rules", "model", "model"] * 10
    assert classified(task, path, "--streams", 1) == answers


def test_a_model_with_labels_is_a_task_of_one_rung(toy_folder, tmp_path):
    task = {"version": 1, "labels": ["a b", "泵"], "instruction": "Pick.", "deadline_ms": 60_000}
    options = ("--text", "pump", "--model", toy_folder)
    (expected,) = classified(saved(tmp_path, "task.json", task), *options)
    assert expected["rung"] == "model"
    question = ("--labels", "a b, 泵", "--instruction", "Pick.")
    assert classified(toy_folder, *question, "--text", "pump") == [expected]


def test_without_its_model_a_task_says_so_and_goes_on(tmp_path):
    task = saved(tmp_path, "task.json", WITH_MODEL | {"model": "./missing.gguf"})
    done = takt("classify", task, "--json", "--quiet", stdin="leak\nstop\n")
    assert re.search("warning: .* without the language model: .*missing.gguf", done.stderr)
    leak, stop = objects(done.stdout)
    assert (leak["rung"], stop["rung"], stop["label"]) == ("rules", "none", "Other")
    assert "model: " in stop["why"]

    assert takt("classify", task, "--text", "leak", "--rungs", "rules").stderr == ""
    assert "missing.gguf" in refusal("classify", task, "--text", "leak", "--rungs", "model")


def test_a_deadline_ends_the_climb(toy_folder, tmp_path):
    task = saved(tmp_path, "task.json", WITH_MODEL)
    (answer,) = classified(task, "--text", "stop", "--model", toy_folder, "--deadline-ms", 0)
    assert (answer["label"], answer["rung"]) == ("Other", "none")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("classify ORDERS --text a", "it is for 'takt extract'"),
        ("extract ALARMS --text a", "it is for 'takt classify'"),
        ("classify MODEL --text a", "a language model needs --labels"),
        ("extract MODEL --text a", "a language model needs --schema"),
        ("classify ALARMS --labels a,b --text a", "is a task"),
        ("classify MODEL --labels a --text a", "two or more"),
        ("classify MODEL --labels a,,b --text a", "an empty label"),
        ("classify ALARMS --text a --model MODEL", '"instruction"'),
        ("classify ALARMS --text a --instruction b", "only with --labels"),
        ("classify ALARMS --text a --rungs rules,", "--rungs takes"),
        ("classify ALARMS --text a --rungs onnx", "no rung to answer with"),
        ("classify ALARMS --text pump leaking", "text with spaces needs quotes"),
        ("classify ALARMS --text a --no-header", "does not apply with --text"),
        ("classify ALARMS --text a --json -o out.csv", "would hold JSON Lines"),
        ("classify ALARMS --encoding latin", "utf-8, utf-16, gb18030"),
        ("embed MODEL --text a --provider CUDA", "is for an ONNX model"),
    ],
)
def test_wrong_usage(line, cause, toy_folder, tmp_path):
    paths = {
        "ALARMS": saved(tmp_path, "alarms.json", ALARMS),
        "ORDERS": saved(tmp_path, "orders.json", ORDERS),
        "MODEL": toy_folder,
        "out.csv": tmp_path / "out.csv",
    }
    assert cause in refusal(*(paths.get(word, word) for word in line.split()), status=2)


@pytest.mark.full_speed
@pytest.mark.parametrize("command", ["classify", "extract", "embed"])
def test_the_largest_rows_are_within_the_least_budget(command, toy_folder, tmp_path):
    rows = [{"text": text, "note": "x" * 250_000} for text in TEXTS[:8]]
    rows += [{"text": text, "list": [{}] * 5000} for text in TEXTS[:8]]
    path = saved(tmp_path, "rows.jsonl", "\n".join(map(json.dumps, rows)))
    question = {
        "classify": ["--labels", "a,b"],
        "extract": ["--schema", saved(tmp_path, "schema.json", SCHEMA)],
        "embed": [],
    }
    arguments = (command, toy_folder, path, *question[command], "--context", 512)
    planned = re.search(r"([\d.]+) MiB planned", takt(*arguments).stderr)[1]
    # The task's own share is beside the model's plan.
    budget = int((float(planned) + (0.2 if command == "embed" else 4)) * 2**20)
    done, peak = measure_peak(TAKT, *arguments, "--memory", budget)
    assert len(objects(done.stdout)) == len(rows)
    assert peak <= budget


# ---- The remote rung ----


@pytest.fixture
def endpoint():
    with MockRemote() as mock:
        yield mock.afresh('{"label": "Noise"}')


def classified_with(endpoint, *arguments, **options):
    return classified(*arguments, *endpoint.options(), "--deadline-ms", 60_000, **options)


def test_only_unsure_rows_go_to_the_remote_rung(endpoint, tmp_path):
    task, path = saved(tmp_path, "task.json", ALARMS), saved(tmp_path, "rows.txt", "\n".join(TEXTS))
    answers = classified_with(endpoint, task, path)
    assert [answer["text"] for answer in answers] == TEXTS
    assert [answer["rung"] for answer in answers] == ["rules", "remote", "remote"] * 10
    assert (answers[1]["label"], answers[1]["confidence"]) == ("Noise", None)
    asked = [request["body"]["messages"][-1]["content"] for request in endpoint.requests]
    assert sorted(asked) == sorted(text for text in TEXTS if "stop" in text)


def test_a_failing_endpoint_costs_no_row(endpoint, tmp_path):
    endpoint.behaviour = "fail"
    task = saved(tmp_path, "task.json", ALARMS)
    answers = classified_with(endpoint, task, stdin="stop\n" * 8)
    assert [(each["label"], "remote: " in each["why"]) for each in answers] == [("Other", True)] * 8


@pytest.mark.parametrize(
    ("members", "options"), [({"private": True}, []), ({}, ["--private"]), ({}, ["--rungs=rules"])]
)
def test_a_private_text_never_leaves(members, options, endpoint, tmp_path):
    task = saved(tmp_path, "task.json", ALARMS | members)
    (answer,) = classified_with(endpoint, task, "--text", "stop", *options)
    assert answer["rung"] == "none"
    assert endpoint.requests == []


# ---- extract ----


def test_in_csv_each_field_has_a_column_and_true_ones_are_checked(tmp_path):
    rows = [["P-1 at -2 bar, asap", "P-1", "-2", "TRUE"], ["P-2", "P-3", "", ""], ["?", "", "", ""]]
    path = saved(tmp_path, "rows.csv", csv_text([["text", "Unit", "bar", "urgent"], *rows]))
    summary, done = summary_of(tmp_path, "extract", saved(tmp_path, "task.json", ORDERS), path)
    assert [row[4:7] for row in csv_rows(done.stdout)] == [
        ["takt_unit", "takt_bar", "takt_urgent"],
        ["P-1", "-2", "true"],
        ["P-2", "", ""],
        ["", "", ""],
    ]
    assert (summary["checked"], summary["accuracy"], summary["field_accuracy"]) == (2, 0.5, 0.75)


def test_in_json_the_fields_are_one_object_and_so_are_the_true_ones(tmp_path):
    truths = [{"unit": "P-1", "bar": 2.0, "urgent": None}, {"unit": "P-1", "bar": 3}, "P-1"]
    lines = "\n".join(json.dumps({"text": "P-1 2 bar", "fields": truth}) for truth in truths)
    task = saved(tmp_path, "task.json", ORDERS)
    summary, done = summary_of(tmp_path, "extract", task, stdin=lines, status=1)
    answers = objects(done.stdout)
    assert [answer["input_fields"] for answer in answers] == truths
    assert [answer["fields"] for answer in answers] == [{"unit": "P-1", "bar": 2}] * 3
    assert (summary["checked"], summary["accuracy"], summary["field_accuracy"]) == (2, 0.5, 0.8)
    assert "line 3 has true 'fields' that are not a JSON object" in done.stderr


def test_a_model_fills_in_a_schema(toy_folder, tmp_path):
    schema = SCHEMA | {"required": ["urgent"]}
    path = saved(tmp_path, "schema.json", "\ufeff" + json.dumps(schema))
    answer = json.loads(takt("extract", toy_folder, "--schema", path, "--text=a", "--json").stdout)
    assert answer["rung"] == "model"
    assert isinstance(answer["fields"]["urgent"], bool)


# ---- embed ----


@pytest.mark.parametrize("pooling", ["last", "mean"])
def test_a_language_models_embeddings_are_those_of_transformers(pooling, toy_folder, tmp_path):
    path = saved(tmp_path, "rows.csv", csv_text([["n", "text"], *enumerate(TEXTS[:9])]))
    rows = objects(takt("embed", toy_folder, path, "--pooling", pooling, "--weights=f16").stdout)
    assert [row["n"] for row in rows] == list("012345678")

    model = AutoModel.from_pretrained(toy_folder)
    for row in rows:
        with torch.no_grad():
            states = model(torch.tensor([TOKENIZER.encode(row["text"]).ids])).last_hidden_state[0]
        expected = (states[-1] if pooling == "last" else states.mean(0)).numpy()
        assert np.dot(row["embedding"], expected) / np.linalg.norm(expected) > 0.999


def test_a_text_too_long_to_embed_costs_only_its_row(toy_folder):
    done = takt("embed", toy_folder, "--context", 64, stdin=f"a\n{'b' * 99}\nc\n", status=1)
    assert [row["embedding"] is None for row in objects(done.stdout)] == [False, True, False]
    assert "line 2 has no answer" in done.stderr


def test_an_encoders_embeddings_are_the_librarys(tiny_encoder, tiny_classifier):
    texts = ["pump leak", "fan noise"]
    rows = objects(takt("embed", tiny_encoder, stdin="\n".join(texts)).stdout)
    expected = [result["values"] for result in probe(tiny_encoder, texts)[1:]]
    assert np.array_equal(np.float32([row["embedding"] for row in rows]), np.float32(expected))
    assert "is a classifier" in refusal("embed", tiny_classifier, "--text", "a", "--quiet")
