"""What a release wrote opens in every later one, and gives the same bits on every machine."""

import pytest
from known_answers import KNOWN_HASHES, KNOWN_RUN
from support import isas_here, takt_json


@pytest.mark.parametrize("reference", KNOWN_HASHES)
def test_the_gguf_file_of_0_1_0_has_its_known_answer(reference):
    for isa in [reference, *isas_here()[reference]]:
        assert takt_json(*KNOWN_RUN, "--isa", isa)["logits_hash"] == KNOWN_HASHES[reference]
