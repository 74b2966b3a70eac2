"""What a release wrote opens in every later one, and gives the same bits on every machine.

The file is `takt quantize --weights q4_0` of the toy model. Its hashes are those that the two
references gave in that release."""

import pytest
from support import ROOT, isas_here, takt_json

KNOWN_HASHES = {"reference": "00b7549dffa730b6", "reference-nofma": "a92d8005e42830db"}


@pytest.mark.parametrize("reference", KNOWN_HASHES)
def test_the_gguf_file_of_0_1_0_has_its_known_answer(reference):
    model = ROOT / "tests/fixtures/toy-0.1.0.gguf"
    options = ("--max-tokens", 8, "--ignore-eos", "--temperature", 1, "--seed", 1, "--hash")
    for isa in [reference, *isas_here()[reference]]:
        answer = takt_json("run", model, "Is the guard closed?", *options, "--isa", isa)
        assert answer["logits_hash"] == KNOWN_HASHES[reference]
