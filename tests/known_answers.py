"""What every build must give, whatever its system and its CPU.

The file is `takt quantize --weights q4_0` of the toy model. Its hashes are those that the two
references gave in the release that wrote it."""

from support import ROOT

KNOWN_MODEL = ROOT / "tests/fixtures/toy-0.1.0.gguf"
KNOWN_QUESTION = "Is the guard closed?"
KNOWN_OPTIONS = ("--max-tokens", 8, "--ignore-eos", "--temperature", 1, "--seed", 1, "--hash")
KNOWN_RUN = ("run", KNOWN_MODEL, KNOWN_QUESTION, *KNOWN_OPTIONS)
KNOWN_HASHES = {"reference": "00b7549dffa730b6", "reference-nofma": "a92d8005e42830db"}


def assert_kernels_match(output, isa):
    """By what check_kernels printed."""
    rows = map(str.split, output.splitlines())
    verdicts = {row[1]: row[2] for row in rows if row[0] == isa}
    assert {"ternary", "round_to_f16"} <= verdicts.keys()
    assert set(verdicts.values()) == {"same"}
