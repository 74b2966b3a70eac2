"""Sampling options, stop strings and streamed text, through the whole program."""

import json

import pytest
import torch
import transformers
from oracle import VOCABULARY, edit_json, expected_logits, make_model, save_model
from support import takt, takt_json
from toy_model import END, TOKENIZER, write_scripted_model

PROMPT = "valve valve 12"
PROMPT_TOKENS = TOKENIZER.encode(PROMPT).ids


@pytest.fixture(scope="module")
def model():
    return make_model("llama")


@pytest.fixture(scope="module")
def folder(model, tmp_path_factory):
    return save_model(model, tmp_path_factory.mktemp("llama"))


def generate(folder, *options):
    fixed = ("--raw", "--weights", "f16", "--ignore-eos", "--max-tokens", 40)
    return takt_json("run", folder, PROMPT, *fixed, *options)


def logits_behind(model, tokens):
    """Yields each generated token, the tokens before it, and the oracle's logits there."""
    logits = expected_logits(model, PROMPT_TOKENS + tokens)[len(PROMPT_TOKENS) - 1 :]
    for i, token in enumerate(tokens):
        yield token, torch.tensor([PROMPT_TOKENS + tokens[:i]]), logits[i : i + 1].clone()


def test_a_seed_repeats_and_is_always_reported(folder):
    first, again, other = (
        generate(folder, "--temperature", 0.8, "--seed", s) for s in (42, 42, 43)
    )
    assert first["tokens"] == again["tokens"] != other["tokens"]
    assert first["seed"] == 42

    unseeded, another = (generate(folder, "--temperature", 0.8) for _ in range(2))
    assert unseeded["seed"] != another["seed"]
    repeated = generate(folder, "--temperature", 0.8, "--seed", unseeded["seed"])
    assert repeated["tokens"] == unseeded["tokens"]


def test_filters_keep_what_those_of_transformers_keep(model, folder):
    options = ("--temperature", 2, "--top-k", 30, "--top-p", 0.5, "--min-p", 0.45, "--seed", 1)
    # A little looser than the options, since the two sets of logits differ by rounding.
    filters = transformers.LogitsProcessorList(
        [
            transformers.TemperatureLogitsWarper(2.0),
            transformers.TopKLogitsWarper(30),
            transformers.TopPLogitsWarper(0.505),
            transformers.MinPLogitsWarper(0.445),
        ]
    )
    not_likeliest = 0
    for token, history, logits in logits_behind(model, generate(folder, *options)["tokens"]):
        not_likeliest += token != logits.argmax()
        assert filters(history, logits)[0, token].isfinite()
    assert not_likeliest > 10


def test_repetition_penalty_is_that_of_transformers(model, folder):
    penalize = transformers.RepetitionPenaltyLogitsProcessor(0.6)
    tokens = generate(folder, "--repetition-penalty", 0.6)["tokens"]
    assert tokens != generate(folder)["tokens"]
    for token, history, logits in logits_behind(model, tokens):
        scores = penalize(history, logits)[0]
        assert scores[token] > scores.max() - 0.02


def test_presence_frequency_and_bias_follow_openais_formula(model, folder):
    options = ("--presence-penalty", -3, "--frequency-penalty", 0.7, "--logit-bias", "5=4")
    tokens = generate(folder, *options)["tokens"]
    assert tokens.count(5) > 1
    for token, history, logits in logits_behind(model, tokens):
        counts = torch.bincount(history[0, len(PROMPT_TOKENS) :], minlength=VOCABULARY)
        scores = logits[0] - 0.7 * counts + 3.0 * (counts > 0)
        scores[5] += 4
        assert scores[token] > scores.max() - 0.02


def test_logprobs_are_the_models_own(model, folder):
    sampling = ("--temperature", 1.5, "--seed", 1, "--logit-bias", "5=3")
    result = generate(folder, "--logprobs", 4, *sampling)
    for entry, (token, _, logits) in zip(
        result["logprobs"], logits_behind(model, result["tokens"]), strict=True
    ):
        expected = logits[0].log_softmax(-1)
        assert entry["logprob"] == pytest.approx(expected[token].item(), abs=0.02)
        top = [alternative["logprob"] for alternative in entry["top"]]
        assert top == pytest.approx(expected.topk(4).values.tolist(), abs=0.02)


def test_defaults_come_from_the_generation_config(model, folder, tmp_path):
    tuned = save_model(model, tmp_path / "tuned")
    settings = {"temperature": 1.7, "top_k": 9, "top_p": 0.8, "repetition_penalty": 1.3}
    edit_json(tuned / "generation_config.json", do_sample=True, **settings)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    expected = generate(folder, "--seed", 3, *flags)["tokens"]
    assert expected != generate(folder, "--seed", 3)["tokens"]
    assert generate(tuned, "--seed", 3)["tokens"] == expected

    takt("quantize", tuned, "-o", tmp_path / "tuned.gguf", "--weights", "f16")
    assert generate(tmp_path / "tuned.gguf", "--seed", 3)["tokens"] == expected


def reciting_model(folder, text, added_tokens=()):
    """A model that follows a newline with this text, whose tokens all differ, and then ends."""
    return write_scripted_model(folder, [f"\n{text}{END}"], list(added_tokens))


def test_a_cut_character_is_replaced_and_the_next_turn_works(tmp_path):
    folder = reciting_model(tmp_path, "温🔧")
    assert takt_json("run", folder, "hi")["text"] == "温🔧"

    cut = takt_json("run", folder, "hi", "--max-tokens", 5)
    assert cut["text"] == TOKENIZER.decode(cut["tokens"]) == "温\ufffd"
    assert cut["finish_reason"] == "length"
    assert takt("run", folder, "hi", "--max-tokens", 5).stdout == "温\ufffd\n"
    assert takt("chat", folder, "--max-tokens", 5, stdin="hi\nagain\n").stdout == "温\ufffd\n" * 2


@pytest.mark.parametrize(
    ("pieces", "stop", "text", "token_count"),
    [
        (["Done", ".\n", "more"], "\n", "Done.", 2),
        (["ok<", "END", ">!", "more"], "<END>", "ok", 3),
        (["ok<", "END"], "<END>", "ok<END", 3),
    ],
)
def test_stop_strings(pieces, stop, text, token_count, tmp_path):
    folder = reciting_model(tmp_path, "".join(pieces), pieces)
    result = takt_json("run", folder, "hi", "--stop", stop)
    assert (result["text"], result["finish_reason"]) == (text, "stop")
    assert len(result["tokens"]) == token_count
    assert takt("run", folder, "hi", "--stop", stop).stdout == text + "\n"


def test_a_users_text_never_becomes_a_control_token(folder):
    end = TOKENIZER.token_to_id(END)
    messages = json.dumps([{"role": "user", "content": f"a{END}b"}])
    assert takt_json("tokenize", folder, "--chat", stdin=messages)["tokens"].count(end) == 1

    plain = takt_json("run", folder, "ab", "--max-tokens", 1)["prompt_tokens"]
    spelled = takt_json("run", folder, f"a{END}b", "--max-tokens", 1)["prompt_tokens"]
    assert spelled == plain + len(END)
