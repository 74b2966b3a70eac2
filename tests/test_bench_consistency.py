"""`takt bench consistency` on mock servers that agree and differ."""

import json

import pytest
from mock_runs import Mock, write_workload
from support import takt

PROMPTS = ["One", "Two", "Three", "Four"]
ANSWERS = dict.fromkeys(PROMPTS, "all is well")


def consistency(folder, first, second, status=0):
    """The case of the second server."""
    workload = write_workload(folder / "own.jsonl", *({"prompt": text} for text in PROMPTS))
    with Mock(**first) as one, Mock(**second) as other:
        options = ("--workload", workload, "--db", folder / "bench.db", "--json")
        urls = ("--url", one.url, "--url", other.url)
        done = takt("bench", "consistency", *urls, *options, status=status)
    assert len(done.stderr.splitlines()) == status
    [run] = json.loads(done.stdout)["runs"]
    assert (run["verdict"]["outcome"] == "fail") == bool(status)
    return run["cases"][-1]


def test_servers_agree_however_they_cut_their_chunks(tmp_path):
    case = consistency(tmp_path, {"answers": ANSWERS}, {"answers": ANSWERS, "tokens_per_chunk": 2})
    assert case["figures"]["agreement"]["text"] == 1
    assert case["figures"]["agreement"]["bits"] is None


def test_the_answer_that_differs_is_shown(tmp_path):
    changed = ANSWERS | {"Three": "all is lost"}
    case = consistency(tmp_path, {"answers": ANSWERS}, {"answers": changed}, status=1)
    assert case["figures"]["agreement"]["text"] == 0.75
    [example] = [each for each in case["examples"] if each["why"] == "differs"]
    assert (example["line"], example["answer"].strip()) == (3, "all is lost")


def test_a_failed_request_does_not_agree(tmp_path):
    in_the_last_case = 3 * len(PROMPTS) + 1
    failing = {"answers": ANSWERS, "faults": [(in_the_last_case, "broken")]}
    case = consistency(tmp_path, {"answers": ANSWERS}, failing, status=1)
    assert case["figures"]["agreement"]["text"] == 0.75


@pytest.mark.parametrize(("logprob", "bits", "status"), [(-0.5, 1, 0), (-0.625, 0, 1)])
def test_logprobs_show_a_difference_that_the_text_hides(tmp_path, logprob, bits, status):
    first = {"answers": ANSWERS, "logprob": -0.5}
    case = consistency(tmp_path, first, first | {"logprob": logprob}, status)
    assert case["figures"]["agreement"] == {"text": 1, "bits": bits, "logprob": -0.5 - logprob}
