"""`takt train`, and the answers of what it writes."""

import json
import os
import random
import struct
from pathlib import Path

import numpy as np
import pexpect
import pytest
from labelled_texts import ExactClassifier, alarms, write_rows
from support import BUILD, ROOT, TAKT, measure_peak, refusal, run, shared_file, takt, takt_json

FIXTURE = ROOT / "tests/fixtures/alarms-0.1.0.classifier"
MIB = 1 << 20
SHARPNESS_OFFSET = 40


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def train(rows, *options):
    """The report and the notes. The classifier is `out`."""
    done = takt("train", write_rows("rows.csv", rows), "-o", "out", "--json", *options)
    return json.loads(done.stdout), done.stderr


def trained_bytes(rows, *options):
    train(rows, *options)
    return Path("out").read_bytes()


def probe(texts, classifier="out"):
    with open("texts.json", "w") as file:
        json.dump(texts, file)
    return json.loads(run(BUILD / "tests/classifier_probe", classifier, "texts.json").stdout)


def answers(*texts, classifier="out"):
    return probe(texts, classifier)["answers"]


def supports(report):
    return {label["label"]: label["support"] for label in report["labels"]}


def random_rows(count, words, labels):
    chance = random.Random(1)
    texts = (" ".join(chance.randbytes(4).hex() for _ in range(words)) for _ in range(count))
    return [(text, f"label {i % labels}") for i, text in enumerate(texts)]


# ---- What it learns ----


def test_it_answers_as_the_exact_optimum_does():
    rows = alarms(120, noise=0.2)
    report, _ = train(rows)
    (sharpness,) = struct.unpack_from("<f", trained_bytes(rows), SHARPNESS_OFFSET)
    exact = ExactClassifier(rows, report["cost"])
    assert report["ngrams"] == len(exact.rarities)

    texts = [text for text, _ in alarms(40, seed=1)] + ["fan drips drips drips, 冒烟 and smokes"]
    for text, answer in zip(texts, answers(*texts), strict=True):
        label, confidence = exact.predict(text, sharpness)
        assert answer["label"] == label
        # LIBLINEAR stops a little short of the optimum.
        assert answer["confidence"] == pytest.approx(confidence, abs=0.02)


@pytest.mark.parametrize("noise", [0.15, 0.45])
def test_confidence_is_the_chance_of_being_right(noise):
    train(alarms(2000, noise=noise), "--folds", 3)
    test = alarms(1000, seed=1, noise=noise)
    found = answers(*(text for text, _ in test))
    right = [each["label"] == label for each, (_, label) in zip(found, test, strict=True)]
    confidence = np.mean([each["confidence"] for each in found])
    assert confidence == pytest.approx(np.mean(right), abs=0.05)


def test_noisy_labels_get_a_lower_cost():
    assert train(alarms(300))[0]["cost"] == 4
    assert train(alarms(300, noise=0.4))[0]["cost"] < 4


def test_a_few_easy_rows_teach_no_certainty():
    """Four right of four are five of six, by Laplace's rule of succession."""
    train([("leak 1", "Leak"), ("leak 2", "Leak"), ("heat 3", "Hot"), ("heat 4", "Hot")])
    assert probe([])["confidences"] == pytest.approx([5 / 6] * 4, abs=0.01)


def test_what_it_does_not_know_lowers_its_confidence():
    train(alarms(90))
    known, partly, unknown, empty = answers("drips", "drips жужжит шумно", "жужжит", "")
    assert known["confidence"] > partly["confidence"] > unknown["confidence"]
    assert unknown == empty
    assert (unknown["confidence"], unknown["clue"]) == (pytest.approx(1 / 3), "")


def test_case_width_and_spacing_are_folded():
    train([*alarms(60), ("Straße café", "Noise")])
    texts = ["strasse cafe\u0301 95", "STRAßE\tCAFÉ  95", "Ｓtrasse\u3000ca\xadfé\r\n９５"]
    assert len({(each["label"], each["confidence"]) for each in answers(*texts)}) == 1


def test_the_clue_is_a_whole_word_of_the_text_on_one_line():
    long_word = "щ" * 40
    train([*alarms(90), (long_word, "Noise"), ("%\n%", "Noise")])
    texts = ["the gearbox RATTLED again", "水泵漏油了", long_word, "%\n%"]
    word, chinese, cut, broken = (each["clue"] for each in answers(*texts))
    assert word == "RATTLED"
    assert chinese in ("漏", "油", "漏油")
    assert cut == "щ" * 23
    assert broken in ("%", "% %")


def test_it_keeps_even_samples_for_drift():
    rows = alarms(1500, noise=0.2)
    report, _ = train(rows, "--folds", 2)
    held = probe([])
    middles = (np.arange(1024) + 0.5) / 1024
    lengths = np.sort([len(text) for text, _ in rows])
    assert held["lengths"] == list(lengths[(middles * len(rows)).astype(int)])
    for row in report["thresholds"]:
        coverage = np.mean(np.array(held["confidences"]) >= row["threshold"])
        assert coverage == pytest.approx(row["coverage"], abs=0.002)


@pytest.mark.full_speed
def test_it_is_within_a_point_of_scikit_learn_on_chinese_titles():
    train_path, test_path = shared_file("csl-zh/dev.tsv"), shared_file("csl-zh/test.tsv")
    columns = ("--no-header", "--text-column", 2, "--label-column", 3)
    report = takt_json("train", train_path, "--test", test_path, *columns, "-o", "out")
    tuned_peer = 0.697  # From bench/classifier.py.
    assert report["accuracy"] >= tuned_peer - 0.01


def test_the_file_of_0_1_0_has_its_known_answers():
    found = answers("Pump 7 is LEAKING", "电机温度高", classifier=FIXTURE)
    assert found == [
        {"label": "Leak", "confidence": 0.93800216913223267, "clue": "LEAKING"},
        {"label": "过热", "confidence": 0.51119488477706909, "clue": "电"},
    ]


# ---- The report ----


def test_the_figures_are_those_of_its_answers():
    test = [*alarms(150, seed=1, noise=0.3), ("pump stopped", "Stop")]
    report, notes = train(alarms(60, noise=0.2), "--test", write_rows("test.csv", test))
    assert '"Stop" is only in the test file' in notes
    found = answers(*(text for text, _ in test))
    truth = np.array([label for _, label in test])
    answered = np.array([each["label"] for each in found])
    right = truth == answered
    assert (report["method"], report["held_out_rows"]) == ("test", len(test))
    assert report["accuracy"] == pytest.approx(right.mean())
    assert report["commonest_label_share"] == pytest.approx(max(supports(report).values()) / 151)

    *learned, unseen = report["labels"]
    assert unseen == {"label": "Stop", "precision": None, "recall": 0, "f1": 0, "support": 1}
    for row in learned:
        precision = right[answered == row["label"]].mean()
        recall = right[truth == row["label"]].mean()
        assert (row["precision"], row["recall"]) == pytest.approx((precision, recall))
        assert row["f1"] == pytest.approx(2 / (1 / precision + 1 / recall))
        assert row["support"] == np.sum(truth == row["label"])
    assert report["macro_f1"] == pytest.approx(sum(row["f1"] for row in learned) / 4)

    for row in report["thresholds"]:
        sure = np.array([each["confidence"] >= row["threshold"] for each in found])
        assert row["coverage"] == pytest.approx(sure.mean())
        assert row["accuracy"] == (pytest.approx(right[sure].mean()) if sure.any() else None)


def test_stdout_is_the_report_alone():
    rows = [("leak", "Leak"), ("leak 2", "Leak"), ("hot", "过热"), ("hot 3", "过热")]
    done = takt("train", write_rows("rows.csv", rows), "-o", "out", "--quiet")
    assert done.stderr == ""
    lines = done.stdout.splitlines()
    assert lines[0].split() == ["precision", "recall", "F1", "support", "label"]
    assert lines[2].split() == ["100.0%", "100.0%", "100.0%", "2", "过热"]
    assert lines[-3].startswith("Accuracy 100.0% (4 of 4) by 4-fold cross-validation")
    assert lines[-1].startswith("out: 2 labels and ")


def test_copies_of_a_text_do_not_inflate_the_accuracy():
    rows = random_rows(60, words=2, labels=2)
    report, notes = train(rows * 3 + [(text.upper(), label) for text, label in rows])
    assert "180 of the 240 rows repeat" in notes
    assert report["accuracy"] < 0.7


def test_folds_are_stratified():
    """A label's two rows in one fold would both be wrong."""
    rows = [(f"{word} {n}", word) for word, _ in random_rows(20, 1, 1) for n in "xy"]
    for seed in range(3):
        assert train(rows, "--folds", 2, "--seed", seed)[0]["accuracy"] == 1


# ---- The same bytes ----


def test_the_bytes_depend_on_the_rows_and_the_seed_alone():
    rows = alarms(60, noise=0.2)
    first = trained_bytes(rows)
    assert trained_bytes(rows[::-1]) == first
    assert trained_bytes(rows, "--test", write_rows("test.csv", alarms(9, 1))) == first
    assert trained_bytes(rows, "--seed", 1) != first


def test_a_file_as_a_spreadsheet_saves_it_gives_the_same_bytes():
    rows = alarms(30)
    clean = trained_bytes(rows)
    lines = ["Alarms of May;", "", "Cause;TEXT", *(f"{label} ;{text}" for text, label in rows), ";"]
    options = ("--encoding", "gb18030", "--label-column", "cause")
    takt("train", "-", "-o", "saved", *options, stdin="\r\n".join(lines).encode("gb18030"))
    assert Path("saved").read_bytes() == clean


# ---- Odd files ----


def test_spellings_of_a_label_are_merged_and_named():
    rows = [
        ("a", "oil  leak"),
        ("b", "Oil leak"),
        ("c", "Oil leak"),
        ("d", "ＯilLeak"),
        ("e", "Hot"),
    ]
    report, notes = train(rows, "--test", write_rows("test.csv", [("B", "OIL LEAK"), ("f", "Hot")]))
    assert supports(report) == {"Hot": 1, "Oil leak": 1}
    for spelling in ("oil  leak", "ＯilLeak", "OIL LEAK"):
        assert f'"{spelling}" is taken for "Oil leak", in 1 row' in notes
    assert "1 of the 2 test rows have a text that is also trained on" in notes


def test_a_bad_row_is_named_and_loses_no_other():
    bad = [("", "Leak"), ("\u200b", "Leak"), ("fan", ""), ("fan", "x" * 201), ("fan", "a\nb")]
    good = alarms(30)
    report, notes = train(bad + good)
    assert (report["rows"], report["skipped_rows"]) == (30, 5)
    causes = ["no text", "no text", "no label", "a label that is not", "a label that is not"]
    for line, cause in enumerate(causes, start=2):
        assert f"rows.csv: line {line} has {cause}" in notes
    assert trained_bytes(bad + good) == trained_bytes(good)


def test_a_label_with_one_row_is_learned_and_named():
    report, notes = train([*alarms(30), ("belt snapped", "Belt")])
    assert '"Belt" has one row' in notes
    assert report["labels"][0] == {
        "label": "Belt",
        "precision": None,
        "recall": 0,
        "f1": 0,
        "support": 1,
    }
    assert answers("belt snapped")[0]["label"] == "Belt"


def test_two_rows_are_enough_but_give_no_confidence():
    report, notes = train([("leak", "Leak"), ("hot", "Hot")])
    assert "only 2 texts" in notes
    assert (report["folds"], report["accuracy"]) == (2, 0)
    assert answers("leak") == [{"label": "Leak", "confidence": 0.5, "clue": "leak"}]


def test_a_text_with_two_labels_is_named():
    _, notes = train([*alarms(30), ("it broke", "Leak"), ("it broke", "Noise")])
    assert '1 of the 31 texts have more than one label, such as "it broke"' in notes


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([], "no row with both a text and a label"),
        ([("a", "Leak"), ("b", "leak")], 'has the label "Leak", and a classifier needs two'),
        ([("a", "Leak"), ("A", "Hot")], "has the same text"),
        (random_rows(1001, 1, 1001), "limit of 1000"),
    ],
    ids=["no rows", "one label", "one text", "too many labels"],
)
def test_a_refusal_names_the_cause_and_keeps_the_old_classifier(rows, cause):
    old = trained_bytes(alarms(9))
    assert cause in refusal("train", write_rows("rows.csv", rows), "-o", "out")
    assert sorted(os.listdir()) == ["out", "rows.csv"]
    assert Path("out").read_bytes() == old


def test_the_output_is_checked_before_the_work():
    write_rows("rows.csv", [])
    assert "-o OUT" in refusal("train", "rows.csv", status=2)
    assert "is an input" in refusal("train", "rows.csv", "-o", "./rows.csv", status=2)
    assert "is an input" in refusal("train", "a", "--test", "rows.csv", "-o", "rows.csv", status=2)
    assert "is a folder" in refusal("train", "rows.csv", "-o", ".", status=2)
    assert "none/out" in refusal("train", "rows.csv", "-o", "none/out")


# ---- Limits ----


@pytest.mark.full_speed
def test_too_many_ngrams_leave_the_commonest():
    rows = [(f"{text} {label}", label) for text, label in random_rows(100, words=260, labels=2)]
    report, notes = train(rows, "--folds", 2)
    assert "keeps the 262144 commonest" in notes
    assert report["ngrams"] == 262144
    assert [each["label"] for each in answers("label 0", "label 1")] == ["label 0", "label 1"]


@pytest.mark.full_speed
@pytest.mark.parametrize(
    ("row", "count"), [("a,b\n", 1_000_001), (f"a{' ' * 200_000}a,b\n", 336)], ids=["rows", "bytes"]
)
def test_a_file_past_the_limits_is_refused(row, count):
    message = refusal("train", "-", "-o", "out", stdin="text,label\n" + row * count)
    assert "limit of 1000000 rows or 64 MiB" in message


@pytest.mark.full_speed
@pytest.mark.parametrize(("mib", "status"), [(20, 1), (40, 0)])
def test_it_stays_within_its_memory_or_says_so(mib, status):
    write_rows("rows.csv", random_rows(1000, words=10, labels=2))
    command = ("train", "rows.csv", "-o", "out", "--folds", 2, "--memory", mib * MIB)
    done, peak = measure_peak(TAKT, *command, status=status)
    assert peak <= mib * MIB
    assert ["needs more memory" in note for note in done.stderr.splitlines()] == [True] * status


def test_ctrl_c_stops_it_and_leaves_no_file():
    write_rows("rows.csv", random_rows(2000, words=2, labels=500))
    terminal = pexpect.spawn(str(TAKT), ["train", "rows.csv", "-o", "out"])
    terminal.expect_exact("validating C = 4 [")
    terminal.sendintr()
    terminal.expect_exact("takt: interrupted")
    assert terminal.wait() == 1
    assert os.listdir() == ["rows.csv"]


@pytest.mark.full_speed
def test_the_program_loads_no_cpp_runtime_and_no_blas():
    libraries = run("ldd", TAKT).stdout
    assert "libc.so" in libraries
    assert not [name for name in ("stdc++", "blas", "linear") if name in libraries]
