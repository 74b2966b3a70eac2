"""A command that writes a file never destroys the one that it reads."""

import subprocess

from support import TAKT, refusal, takt
from toy_model import write_toy_model

ROWS = "text,label\n" + "".join(f"seal {n} drips,leak\nfan {n} hums,noise\n" for n in range(5))


def test_train_keeps_the_file_on_its_stdin(tmp_path):
    rows = tmp_path / "alarms.csv"
    rows.write_text(ROWS)
    with rows.open() as stdin:
        done = subprocess.run([TAKT, "train", "-", "-o", rows], stdin=stdin, capture_output=True)
    assert done.returncode == 2
    assert rows.read_text() == ROWS


def test_train_keeps_an_input_with_its_outputs_partial_name(tmp_path):
    rows = tmp_path / "alarms.partial"
    rows.write_text(ROWS)
    assert "another output" in refusal("train", rows, "-o", tmp_path / "alarms", status=2)
    assert rows.read_text() == ROWS


def test_quantize_keeps_a_model_with_its_outputs_partial_name(tmp_path):
    model = tmp_path / "toy.gguf.partial"
    takt("quantize", write_toy_model(tmp_path), model)
    before = model.read_bytes()
    assert "another output" in refusal("quantize", model, tmp_path / "toy.gguf", status=2)
    assert model.read_bytes() == before
