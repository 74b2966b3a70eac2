#!/usr/bin/env python3
"""Accuracy against latency for each rung of a task and for its ladder, on public data, as Markdown.

Rules, the classifier and the examples come from the training split. Thresholds are the defaults.
"""

import argparse
import importlib
import itertools
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import task_data
from programs import ROOT
from tables import print_header, print_row
from task_data import Row

if TYPE_CHECKING:
    import takt

INSTRUCTIONS = {
    "failure-modes": "Name the failure mode in a maintenance record. Answer with one of these:",
    "csl-zh": "判断论文标题所属的学科门类。只回答以下类别之一：",
    "maintie": "Name the first activity or state in a work order. Answer with one of these:",
}
ORDER_SCHEMA = {
    "type": "object",
    "properties": {name: {"type": "string", "maxLength": 40} for name in ("item", "event")},
    "required": ["item", "event"],
}
# Each measure has its own, so that it finds the instruction cached but none of its texts.
SCOPES = itertools.count(3)
Case = tuple[str, Any]  # A text, and its true label or fields.


def keywords_of(text: str) -> set[str]:
    """Words, and in Chinese each pair of characters."""
    pairs = re.findall(r"(?=([\u4e00-\u9fff]{2}))", text)
    return {*re.findall(r"[a-z]{3,}", text.lower()), *pairs}


def keyword_rules(rows: Sequence[Row]) -> list[dict[str, Any]]:
    """A keyword is in five rows or more, of which nine in ten have one label."""
    seen: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        for keyword in keywords_of(row.text):
            seen[keyword][row.label] += 1
    by_label = defaultdict(list)
    for keyword, labels in sorted(seen.items()):
        [(label, count)] = labels.most_common(1)
        if labels.total() >= 5 and count >= 0.9 * labels.total():
            by_label[label].append(keyword)
    # The rarer label first, since the first rule decides.
    ordered = sorted(by_label.items(), key=lambda item: len(item[1]))
    return [{"keywords": keywords, "label": label} for label, keywords in ordered]


def label_task(name: str, rows: Sequence[Row], classifier: Path, encoder: Path) -> dict[str, Any]:
    counts = Counter(row.label for row in rows)
    firsts = list({row.label: row for row in reversed(rows)}.values())
    examples = [*firsts, *(row for row in rows if row not in firsts)][:1000]
    return {
        "version": 1,
        "labels": sorted(counts),
        "default": counts.most_common(1)[0][0],
        "rules": keyword_rules(rows),
        "classifier": str(classifier),
        "onnx": {"path": str(encoder), "max_tokens": 128},
        "instruction": INSTRUCTIONS[name],
        "examples": [row._asdict() for row in examples],
        "prompt_examples": len(firsts),
        "deadline_ms": 60_000,
    }


def work_orders() -> tuple[list[Case], list[Case]]:
    """Each with the words of the first item and the first event that its annotators marked."""
    kinds = {"item": ("PhysicalObject",), "event": ("Activity", "State", "Process")}

    def first_span(order: dict[str, Any], types: tuple[str, ...]) -> str:
        spans = [(e["start"], e["end"]) for e in order["entities"] if e["type"].startswith(types)]
        return " ".join(order["tokens"][slice(*min(spans))]) if spans else ""

    orders = json.loads((task_data.DATA / "maintie/gold_release.json").read_text("utf-8"))
    cases = [
        (order["text"], {name: first_span(order, types) for name, types in kinds.items()})
        for order in orders
    ]
    return [case for i, case in enumerate(cases) if i % 5 != 4], cases[4::5]


def order_task(cases: Sequence[Case]) -> dict[str, Any]:
    def rule_for(field: str) -> dict[str, str]:
        counts = Counter(fields[field] for _, fields in cases if fields[field])
        common = sorted(
            (span for span, count in counts.items() if count >= 2), key=len, reverse=True
        )
        return {"pattern": rf"\b(?<{field}>{'|'.join(map(re.escape, common))})\b"}

    return {
        "version": 1,
        "schema": ORDER_SCHEMA,
        "default": {"item": "", "event": ""},
        "rules": [rule_for("item"), rule_for("event")],
        "instruction": "Copy from the work order its first item, and its first activity or state:",
        "examples": [{"text": text, "fields": fields} for text, fields in cases[:12]],
        "deadline_ms": 60_000,
    }


def score(verdict: "takt.Verdict", truth: Any) -> float:
    if verdict.fields is None:
        return float(verdict.label == truth)
    return statistics.fmean(verdict.fields[name] == value for name, value in truth.items())


def measure(title: str, task: "takt.Task", cases: Sequence[Case]) -> None:
    scope = next(SCOPES)
    task.run("", cache_scope=scope)
    verdicts = [task.run(text, cache_scope=scope) for text, _ in cases]
    scores = [score(verdict, truth) for verdict, (_, truth) in zip(verdicts, cases, strict=True)]
    sure = [each for each, verdict in zip(scores, verdicts, strict=True) if verdict.is_sure]
    times = [verdict.elapsed_ms for verdict in verdicts]
    shares = Counter(verdict.rung.name.lower() for verdict in verdicts)
    print_row(
        title,
        f"{statistics.mean(scores):.1%}",
        f"{len(sure) / len(cases):.0%}",
        f"{statistics.mean(sure):.1%}" if sure else "",
        f"{statistics.median(times):.3g}",
        f"{statistics.quantiles(times, n=20)[-1]:.3g}",
        ", ".join(f"{rung} {count / len(cases):.0%}" for rung, count in shares.most_common()),
    )


def timed_ms(call: Callable[..., object], *arguments: object, **options: object) -> float:
    started = time.perf_counter()
    call(*arguments, **options)
    return 1000 * (time.perf_counter() - started)


def compare_with_generating(task: "takt.Task", model: "takt.Model", texts: Iterable[str]) -> str:
    """Each way has the text in a cache scope of its own, so both start at its last token."""
    assert task.info.labels
    scoring, generating = [], []
    for text in texts:
        chat = [*task.info.messages, {"role": "user", "content": text}]
        prompt = model.tokenize_chat(chat, variables={"enable_thinking": False})
        for scope in (1, 2):
            model.generate(prompt, max_tokens=0, cache_scope=scope)
        scoring.append(timed_ms(task.run, text, cache_scope=1))
        options = {"choices": task.info.labels, "temperature": 0, "cache_scope": 2}
        generating.append(timed_ms(model.generate, prompt, **options))
    means = [statistics.mean(times) for times in (scoring, generating)]
    return f"After the prefill, scoring takes {means[0]:.1f} ms and generating {means[1]:.1f}."


def print_tables(arguments: argparse.Namespace, folder: Path) -> None:
    library = importlib.import_module("takt")
    runtime = library.Runtime()
    model = runtime.load(arguments.model, streams=3, touch_kv=True)

    def load(content: dict[str, Any], *names: str) -> Any:
        rungs = [library.Rung[name.upper()] for name in names]
        return runtime.load_task(content, model if "model" in names else None, rungs=rungs)

    def print_table(title: str, content: Any, cases: Sequence[Case], *ladders: list[str]) -> None:
        print(f"\n{title}, {len(cases)} texts\n")
        print_header(
            "Rungs", "Right", "Sure", "Right when sure", "Median ms", "P95 ms", "Answered by"
        )
        for rungs in ladders:
            measure(", ".join(rungs), load(content, *rungs), cases)

    every_rung = ["rules", "classifier", "onnx", "model"]
    for name, read in task_data.LOADERS.items():
        data = read(task_data.DATA)
        rows, classifier = task_data.write_csv(data.train, folder / "rows.csv"), folder / name
        command = [arguments.build / "takt", "train", rows, "-o", classifier]
        subprocess.run(command, check=True, capture_output=True)
        content = label_task(name, data.train, classifier, arguments.encoder)
        cases = data.test[: arguments.texts]
        alone = [[rung] for rung in every_rung]
        print_table(name, content, cases, *alone, every_rung[:2], every_rung[:3], every_rung)
        texts = [row.text for row in cases[:50]]
        print(f"\n{compare_with_generating(load(content, 'model'), model, texts)}")

    train, test = work_orders()
    ladders = (["rules"], ["model"], ["rules", "model"])
    print_table("maintie, fields", order_task(train), test[: arguments.texts // 2], *ladders)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a language model's file or folder")
    parser.add_argument("encoder", type=Path, help="an ONNX encoder's folder")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--texts", type=int, default=250, help="the most of each test split")
    arguments = parser.parse_args()
    os.environ["TAKT_LIBRARY"] = str(arguments.build / "libtakt.so")
    sys.path.insert(0, str(ROOT / "bindings/python"))
    with tempfile.TemporaryDirectory() as folder:
        print_tables(arguments, Path(folder))


if __name__ == "__main__":
    main()
