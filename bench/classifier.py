#!/usr/bin/env python3
"""Compares `takt train` with scikit-learn's TF-IDF and logistic regression, and times its answers.

It needs `pip install scikit-learn`, and the build targets takt_cli and classifier_probe."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from programs import TAKT
from servers import Json
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold, StratifiedKFold
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from tables import print_header, print_row
from task_data import DATA, LOADERS, DataSet, Row, write_csv

PROBE = TAKT.parent / "tests/classifier_probe"
SMALL_TEST_ROWS = 500
FOLDS = 5
REPEATS = 3
PASSES = 51
THRESHOLD = 0.7


def texts_of(rows: list[Row]) -> list[str]:
    return [row.text for row in rows]


def labels_of(rows: list[Row]) -> list[str]:
    return [row.label for row in rows]


def folds_of(rows: list[Row]) -> Iterator[DataSet]:
    splitter = RepeatedStratifiedKFold(n_splits=FOLDS, n_repeats=REPEATS, random_state=0)
    for train, test in splitter.split(rows, labels_of(rows)):
        yield DataSet([rows[i] for i in train], [rows[i] for i in test])


# ---- scikit-learn ----


def plain_peer() -> Any:
    return make_pipeline(TfidfVectorizer(), LogisticRegression())


def tuned_peer() -> Any:
    """Like takt, it tunes by cross-validation on whatever it is given to train on."""

    def tfidf(analyzer: str, shortest: int, longest: int) -> Any:
        return TfidfVectorizer(
            analyzer=analyzer, ngram_range=(shortest, longest), sublinear_tf=True
        )

    features = [
        make_union(tfidf("word", 1, 2), tfidf("char_wb", 2, 5)),
        tfidf("char_wb", 1, 5),
        tfidf("char", 1, 2),
    ]
    steps = [("features", features[0]), ("model", LogisticRegression(max_iter=1000))]
    grid = {"features": features, "model__C": [3, 30, 300, 3000]}
    return GridSearchCV(Pipeline(steps), grid, cv=StratifiedKFold(3, shuffle=True, random_state=0))


def peer_accuracy(make_peer: Callable[[], Any], splits: list[DataSet]) -> float:
    right: list[bool] = []
    for split in splits:
        peer = make_peer().fit(texts_of(split.train), labels_of(split.train))
        right.extend(map(bool, peer.predict(texts_of(split.test)) == labels_of(split.test)))
    return statistics.fmean(right)


# ---- takt ----


def run_takt(split: DataSet, passes: int = 0) -> Json:
    """The probe's result, with the time that training took and the file's size."""
    with tempfile.TemporaryDirectory() as folder:
        rows = write_csv(split.train, Path(folder, "train.csv"))
        classifier = Path(folder, "classifier")
        start = time.perf_counter()
        subprocess.check_output([TAKT, "train", rows, "-o", classifier, "--quiet"])
        seconds = time.perf_counter() - start

        texts = Path(folder, "texts.json")
        texts.write_text(json.dumps(texts_of(split.test)))
        result = json.loads(subprocess.check_output([PROBE, classifier, texts, str(passes)]))
        return {**result, "seconds": seconds, "bytes": classifier.stat().st_size}


def accuracy_row(splits: list[DataSet]) -> list[str]:
    right, right_when_sure = [], []
    for split in splits:
        for row, answer in zip(split.test, run_takt(split)["answers"], strict=True):
            right.append(answer["label"] == row.label)
            if answer["confidence"] >= THRESHOLD:
                right_when_sure.append(right[-1])
    shares = [
        peer_accuracy(plain_peer, splits),
        peer_accuracy(tuned_peer, splits),
        statistics.fmean(right),
        len(right_when_sure) / len(right),
        statistics.fmean(right_when_sure),
    ]
    return [str(len(right)), *(f"{share:.1%}" for share in shares)]


# ---- Tables ----


def print_accuracy(data_sets: dict[str, DataSet]) -> None:
    peers = ("scikit-learn, defaults", "scikit-learn, tuned")
    print_header(
        "Data", "Held out", "Answers", *peers, "takt", f"Sure at {THRESHOLD}", "Right if so"
    )
    for name, data_set in data_sets.items():
        print_row(name, "Test split", *accuracy_row([data_set]))
        if len(data_set.test) < SMALL_TEST_ROWS:
            folds = list(folds_of(data_set.train + data_set.test))
            print_row(name, f"{FOLDS} folds, {REPEATS} times", *accuracy_row(folds))


def print_speed(data_sets: dict[str, DataSet]) -> None:
    print_header("Data", "Bytes a record", "µs a record", "Training", "File")
    for name, data_set in data_sets.items():
        result = run_takt(data_set, PASSES)
        text_bytes = statistics.fmean(len(text.encode()) for text in texts_of(data_set.test))
        record_us = statistics.median(result["pass_ns"]) / len(data_set.test) / 1e3
        training = (f"{result['seconds']:.1f} s", f"{result['bytes'] / 1024:.0f} KiB")
        print_row(name, f"{text_bytes:.0f}", f"{record_us:.1f}", *training)


def main() -> None:
    tables = {"speed": print_speed, "accuracy": print_accuracy}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--only", choices=tables)
    arguments = parser.parse_args()

    # Some labels have fewer rows than there are folds.
    warnings.filterwarnings("ignore", "The least populated class")
    data_sets = {name: load(arguments.data) for name, load in LOADERS.items()}
    for name in [arguments.only] if arguments.only else tables:
        tables[name](data_sets)
        print()


if __name__ == "__main__":
    main()
