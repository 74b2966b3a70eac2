"""Requests for the drafting benchmark, made from public data, and how to score their replies."""

import json
import random
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from servers import Json

WORK_ORDERS = Path(__file__).resolve().parent / "work_orders"
FIELDS = {"PhysicalObject": "objects", "Activity": "activities", "State": "states"}
EDITING = "Correct the spelling mistakes in this text. Reply with the corrected text only.\n\n"


@dataclass(frozen=True)
class Case:
    body: Json
    expected: Any = None


@dataclass(frozen=True)
class Workload:
    cases: list[Case]
    quality_name: str
    quality: Callable[[list[Case], list[str]], float | None]


def user(text: str) -> Json:
    return {"role": "user", "content": text}


def shuffled(cases: list[Case]) -> list[Case]:
    return random.Random(1).sample(cases, len(cases))


def gold_fields(order: Json) -> set[tuple[str, str]]:
    """MaintIE also marks phrases within phrases. Only the outermost count here."""
    spans = [(entity["start"], entity["end"], entity["type"]) for entity in order["entities"]]
    return {
        (FIELDS[kind.split("/")[0]], " ".join(order["tokens"][start:end]))
        for start, end, kind in spans
        if kind.split("/")[0] in FIELDS
        and not any(a <= start and end <= b and b - a > end - start for a, b, _ in spans)
    }


def found_fields(reply: str) -> set[tuple[str, str]]:
    try:
        return {(name, item) for name, items in json.loads(reply).items() for item in items}
    except json.JSONDecodeError:
        return set()


def field_f1(cases: list[Case], replies: list[str]) -> float:
    counts: Counter[str] = Counter()
    for case, reply in zip(cases, replies, strict=True):
        found = found_fields(reply)
        counts.update(right=len(found & case.expected), all=len(found) + len(case.expected))
    return 2 * counts["right"] / counts["all"]


def extraction(data: Path) -> Workload:
    messages = json.loads((WORK_ORDERS / "messages.json").read_text())
    schema = json.loads((WORK_ORDERS / "schema.json").read_text())
    shape = {"type": "json_schema", "json_schema": {"name": "order", "schema": schema}}
    orders = json.loads((data / "maintie/gold_release.json").read_text())
    cases = [
        Case(
            {"messages": [*messages, user(text)], "response_format": shape, "max_tokens": 96},
            gold_fields(order),
        )
        for text, order in {order["text"]: order for order in orders}.items()
    ]
    return Workload(shuffled(cases), "Field F1", field_f1)


def as_prose(line: str) -> str:
    """WikiText has a space around every mark."""
    for mark in ",", ".", ";", ":", ")", "'s":
        line = line.replace(f" {mark}", mark)
    return line.replace("( ", "(").replace(" @-@ ", "-").strip()


def misspelt(text: str, chance: random.Random) -> str:
    """Swaps two letters in one long word of five."""
    words = text.split()
    for i, word in enumerate(words):
        if len(word) > 5 and word.islower() and chance.random() < 0.2:
            words[i] = word[:2] + word[3] + word[2] + word[4:]
    return " ".join(words)


def likeness(cases: list[Case], replies: list[str]) -> float:
    ratios = [
        SequenceMatcher(None, case.expected.split(), reply.split()).ratio()
        for case, reply in zip(cases, replies, strict=True)
    ]
    return sum(ratios) / len(ratios)


def editing(data: Path) -> Workload:
    chance = random.Random(1)
    texts = [as_prose(line) for line in (data / "text-en/wiki.test.raw").read_text().splitlines()]
    cases = [
        Case({"messages": [user(EDITING + misspelt(text, chance))], "max_tokens": 256}, text)
        for text in texts
        if 60 <= len(text.split()) <= 100 and "@" not in text and '"' not in text
    ]
    return Workload(shuffled(cases), "Likeness to the original", likeness)


def chat(data: Path) -> Workload:
    lines = (data / "prompts/spec_bench_subset.jsonl").read_text().splitlines()
    cases = [
        Case({"messages": [user(json.loads(line)["turns"][0])], "max_tokens": 96}) for line in lines
    ]
    return Workload(shuffled(cases), "", lambda cases, replies: None)


WORKLOADS = {"extraction": extraction, "editing": editing, "chat": chat}
