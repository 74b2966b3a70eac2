#!/usr/bin/env python3
"""Reads public labelled texts, and writes them as CSV files of text and label."""

import argparse
import csv
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

DATA = Path(__file__).resolve().parents[2] / "shared/data"


class Row(NamedTuple):
    text: str
    label: str


@dataclass(frozen=True)
class DataSet:
    train: list[Row]
    test: list[Row]  # Never for tuning.


def lines_of(path: Path) -> list[str]:
    return [line for line in path.read_text("utf-8").splitlines() if line.strip()]


def failure_modes(data: Path = DATA) -> DataSet:
    """Phrases from work orders, in 22 failure modes. The dev split joins the training rows."""

    def read(split: str) -> list[Row]:
        lines = lines_of(data / f"failure-modes/{split}.txt")
        return [Row(*line.rsplit(",", 1)) for line in lines]

    return DataSet(read("train") + read("dev"), read("test"))


def csl_zh(data: Path = DATA) -> DataSet:
    """Titles of Chinese papers, in 13 fields. The dev split is the one to train on."""

    def read(split: str) -> list[Row]:
        return [Row(*line.split("\t")[1:]) for line in lines_of(data / f"csl-zh/{split}.tsv")]

    return DataSet(read("dev"), read("test"))


def maintie(data: Path = DATA) -> DataSet:
    """Work orders, each under the type of the first activity, state or process that its annotators
    marked, such as Replace or FailedState. There is no published split: every fifth is for testing.
    """
    rows = []
    for order in json.loads((data / "maintie/gold_release.json").read_text("utf-8")):
        entities = sorted(order["entities"], key=lambda entity: entity["start"])
        paths = [entity["type"].split("/") for entity in entities]
        events = [path[-1] for path in paths if path[0] in ("Activity", "State", "Process")]
        rows.append(Row(order["text"], events[0] if events else "NoEvent"))
    return DataSet([row for i, row in enumerate(rows) if i % 5 != 4], rows[4::5])


LOADERS: dict[str, Callable[[Path], DataSet]] = {
    "failure-modes": failure_modes,
    "csl-zh": csl_zh,
    "maintie": maintie,
}


def write_csv(rows: Iterable[Row], path: Path) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([Row._fields, *rows])
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="gets NAME-train.csv and NAME-test.csv")
    parser.add_argument("--data", type=Path, default=DATA)
    arguments = parser.parse_args()

    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name, load in LOADERS.items():
        data_set = load(arguments.data)
        write_csv(data_set.train, arguments.folder / f"{name}-train.csv")
        write_csv(data_set.test, arguments.folder / f"{name}-test.csv")


if __name__ == "__main__":
    main()
