"""The program's own part: options, help, input, and the shape of what it prints."""

import json
import math
import os
import re
import shlex
import signal
import subprocess

import numpy as np
import pexpect
import pytest
from gguf import GGMLQuantizationType, GGUFReader
from PIL import Image
from support import ROOT, TAKT, refusal, takt, takt_json
from toy_model import END, START, TOKENIZER, always

COMMANDS = ["run", "chat", "serve", "transcribe", "pull", "plan", "quantize", "tokenize"]
COMMANDS += ["perplexity", "train", "classify", "extract", "embed", "bench", "doctor"]
BENCHES = ["soak", "consistency", "report", "compare", "list", "speed"]
TEXT = "".join(f"Pump {number} runs at {40 + number} °C.\n" for number in range(12))


# ---- Help and usage ----


def test_version():
    version = re.search(r'TAKT_VERSION "(.*)"', (ROOT / "include/takt.h").read_text())[1]
    assert takt("--version").stdout == f"takt {version}\n"


def test_the_overview_lists_every_command():
    assert re.findall(r"^  (\w+)  ", takt("--help").stdout, re.MULTILINE) == COMMANDS


@pytest.mark.parametrize("command", COMMANDS + [f"bench {word}" for word in BENCHES])
def test_help(command):
    text = takt(*command.split(), "--help").stdout
    assert text.startswith(f"Usage: takt {command} ")
    assert text == takt("help", *command.split()).stdout
    assert max(map(len, text.splitlines())) <= 100

    # Each option's help stands apart from its spelling, however long that is.
    for entry in re.split(r"\n  (?=-)", text)[1:]:
        assert re.match(r"(-\w, )?--[\w-]+( [A-Z=-]+)?\n?  +\S", entry), entry

    manual = (ROOT / "docs/commands.md").read_text()
    if command.startswith("bench"):
        manual += (ROOT / "docs/bench.md").read_text()
    for option in re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.MULTILINE):
        assert f"`{option}" in manual

    examples = re.findall(r"takt (.*)", text.split("Examples:")[1])
    assert examples
    for example in examples:
        takt(*shlex.split(example.split(" < ")[0]), "--help")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "a command is missing"),
        ("walk", "'walk' is not a command"),
        ("run", "needs a MODEL"),
        ("perplexity MODEL", "needs a FILE"),
        ("run MODEL two words", "'words' is one argument too many"),
        ("run MODEL Hi --streams 2", "run has no option --streams"),
        ("tokenize MODEL --threads 2", "tokenize has no option --threads"),
        ("run MODEL Hi --seed", "--seed needs a value"),
        ("run MODEL Hi --raw=yes", "--raw takes no value"),
        ("run MODEL Hi --seed -1", "--seed takes a whole number"),
        ("run MODEL Hi --seed 18446744073709551616", "--seed takes a whole number"),
        ("run MODEL Hi --threads 0", "from 1 to 256"),
        ("run MODEL Hi --context 4k", "--context takes a whole number"),
        ("run MODEL Hi --temperature 0,7", "--temperature takes a number"),
        ("run MODEL Hi --temperature nan", "--temperature takes a number"),
        ("run MODEL Hi --temperature -1", "temperature"),
        ("run MODEL Hi --logit-bias 5", "ID=BIAS"),
        ("run MODEL Hi --variables [1]", "JSON object"),
        ("run MODEL Hi --kv q4", "f16 or q8"),
        ("run MODEL Hi --priority urgent", "idle, low, normal or high"),
        ("run MODEL Hi --cpus 3-x", "3-x"),
        ("plan MODEL --queue 4", "only with --serve"),
        ("serve MODEL --host 0.0.0.0", "give an --api-key"),
        ("serve MODEL --host ::", "give an --api-key"),
        ("serve MODEL --host plant.example", "an IP address or localhost"),
        ("serve MODEL --api-key=", "not empty"),
        ("serve MODEL --api-key a --api-key a", "are the same"),
        ("serve MODEL --api-key a --no-api-key", "does not apply"),
        ("serve MODEL --allow-origin https://hmi.example/", "no path"),
        ("serve MODEL --allow-host hmi.example:80", "no scheme or port"),
        ("serve MODEL --tls-cert cert.pem", "only with --tls-key"),
        ("serve MODEL --buffers 1MiB", "--buffers must be at least"),
        ("serve MODEL --max-body 1GiB", "at most 64 MiB"),
        ("serve MODEL --port 0 --quiet --date soon", "soon"),
        ("run MODEL Hi --isa mmx", "mmx"),
        ("run MODEL Hi --weights q3", "q3"),
        ("run MODEL Hi --raw --system Hello", "--system does not apply with --raw"),
        ("run MODEL Hi --control-tokens", "only with --raw"),
        ("run MODEL Hi --hash", "only with --json"),
        ("run MODEL", "stdin is empty"),
        ("run MODEL Hi --detail low", "only with --image"),
        ("run MODEL Hi --image a.png --detail auto", "low or high"),
        ("plan MODEL --media-memory lots", "--media-memory takes a size"),
        ("plan MODEL --kept-states all", "--kept-states takes a whole number"),
        ("transcribe MODEL", "needs a FILE"),
        ("transcribe MODEL a.wav --output-format ass", "text, json, srt or vtt"),
        ("transcribe MODEL a.wav --output-format srt --json", "--json does not apply"),
        ("chat MODEL --top-p 2", "top"),
        ("tokenize MODEL --date 2026-01-01", "only with --chat"),
        ("quantize MODEL", "-o OUT.gguf"),
        ("quantize MODEL a.gguf -o b.gguf", "not both"),
    ],
)
def test_wrong_usage(toy_folder, line, cause):
    words = [toy_folder if word == "MODEL" else word for word in line.split()]
    message = refusal(*words, status=2)
    assert message.startswith("takt: ")
    assert cause in message


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        ("1GiB", 2**30),
        ("512MiB", 2**29),
        ("1.5G", 3 * 2**29),
        ("900MB", 900 * 10**6),
        ("2 gb", 2 * 10**9),
        ("700000000", 700_000_000),
    ],
)
def test_sizes(toy_folder, size, expected):
    table = takt("plan", toy_folder, "--memory", size).stdout
    assert table.splitlines()[-1].split() == ["budget", f"{expected / 2**20:.1f}"]


@pytest.mark.parametrize("size", ["", "0", "-1G", "1,5G", "GiB", "0x10M", "1e9", "9999999999T"])
def test_wrong_sizes(toy_folder, size):
    assert "--memory takes a size" in refusal("plan", toy_folder, "--memory", size, status=2)


def test_options_go_anywhere(toy_folder):
    expected = takt_json("run", toy_folder, "--raw", "--max-tokens", 5, stdin="--why")["tokens"]
    done = takt("run", "--max-tokens=5", "--json", toy_folder, "--raw", "--", "--why")
    assert json.loads(done.stdout)["tokens"] == expected


@pytest.mark.parametrize("line", ["--help", "plan MODEL", "run MODEL Hi --max-tokens 3 --quiet"])
def test_a_failed_write_is_a_failure(toy_folder, line):
    words = [toy_folder if word == "MODEL" else word for word in line.split()]
    with open("/dev/full", "w") as full:
        done = subprocess.run([TAKT, *words], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1
    assert re.fullmatch(r"takt: cannot write to stdout.*\n", done.stderr)


# ---- run ----


def test_run_streams_to_stdout_and_reports_on_stderr(toy_folder):
    done = takt(
        "run", toy_folder, "Hi", *always("a"), "--max-tokens", 4, "--seed", 77, "--threads", 2
    )
    assert done.stdout == "aaaa\n"
    model_line, figures = done.stderr.splitlines()
    assert re.search(r"llama.* 2 threads; context 4096, [\d.]+ MiB", model_line)
    assert figures.endswith("seed 77")
    assert takt("run", toy_folder, "Hi", "--max-tokens", 4, "--quiet").stderr == ""


def test_run_json(toy_folder):
    options = ["--raw", "--max-tokens", 6, "--ignore-eos", "--seed", 2**64 - 1, "--threads", 1]
    result = takt_json(
        "run", toy_folder, "Hi", *options, "--isa", "reference", "--hash", "--logprobs", 3
    )
    assert result["text"] == TOKENIZER.decode(result["tokens"])
    assert len(result["tokens"]) == 6
    assert result["prompt_tokens"] == len(TOKENIZER.encode("Hi").ids)
    assert result["finish_reason"] == "length"
    assert result["seed"] == 2**64 - 1
    assert set(result["timings"]) == {"load_ms", "prefill_ms", "decode_ms"}
    assert re.fullmatch(r"[0-9a-f]{16}", result["logits_hash"])
    assert (result["isa"], result["threads"], result["context_tokens"]) == ("reference", 1, 4096)
    for token, entry in zip(result["tokens"], result["logprobs"], strict=True):
        assert len(entry["top"]) == 3
        assert entry["top"][0] == {"token": token, "logprob": entry["logprob"]}

    plain = takt_json("run", toy_folder, "Hi", *options)
    assert plain.keys() == result.keys() - {"logits_hash", "logprobs"}


@pytest.mark.parametrize("character", ['"', "\\", "\n", "\0", "\x1b"])
def test_run_json_escapes(toy_folder, character):
    result = takt_json("run", toy_folder, "Hi", *always(character), "--max-tokens", 2)
    assert result["text"] == character * 2


def test_run_refuses_a_picture_that_it_cannot_use(toy_folder, tmp_path):
    picture = tmp_path / "valve.png"
    assert "valve.png" in refusal("run", toy_folder, "Hi", "--image", picture)
    Image.new("RGB", (8, 8), "red").save(picture)
    assert "model takes no pictures" in refusal("run", toy_folder, "Hi", "--image", picture)
    assert "at most 16 times" in refusal(
        "run", toy_folder, "Hi", *["--image", picture] * 17, status=2
    )
    os.truncate(picture, 2**28 + 1)
    assert "the limit for a picture is 256" in refusal("run", toy_folder, "Hi", "--image", picture)


def test_run_says_when_the_context_fills(toy_folder):
    done = takt("run", toy_folder, "Hi", "--raw", *always("a"), "--context", 16)
    assert "the context of 16 tokens is full" in done.stderr


def test_a_terminal_does_not_obey_the_model(toy_folder):
    words = ["run", str(toy_folder), "Hi", *always("\x1b"), "--max-tokens", "2", "--quiet"]
    assert pexpect.spawn(str(TAKT), words).read() == b"\\x1b\\x1b\r\n"
    assert takt(*words).stdout == "\x1b\x1b\n"


def test_ctrl_c_ends_a_run_with_its_result(toy_folder):
    words = [
        "run",
        toy_folder,
        "Hi",
        *always("a"),
        "--context",
        "8192",
        "--isa",
        "reference",
        "--json",
    ]
    with subprocess.Popen([TAKT, *words], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        run.stderr.readline()
        run.send_signal(signal.SIGINT)
        output, errors = run.communicate(timeout=20)
    assert json.loads(output)["finish_reason"] == "cancelled"
    assert run.returncode == 1
    assert errors.endswith(b"takt: interrupted\n")


@pytest.mark.parametrize("typed", ["A\nB", "A\nB\n", "\ufeffA\r\nB\r\n"])
def test_a_message_on_stdin_is_the_same_as_an_argument(toy_folder, typed):
    options = ["--max-tokens", 1, "--hash"]
    expected = takt_json("run", toy_folder, "A\nB", *options)["logits_hash"]
    assert takt_json("run", toy_folder, *options, stdin=typed)["logits_hash"] == expected


def test_run_passes_on_the_chat_options(toy_folder):
    options = ["--no-think", "--variables", '{"opening": "Well, "}']
    messages = [{"role": "system", "content": "Be kind."}, {"role": "user", "content": "Hi"}]
    prompt = takt_json("tokenize", toy_folder, "--chat", *options, stdin=json.dumps(messages))[
        "prompt"
    ]
    assert prompt.endswith("Well, Briefly: ")

    hashed = ["--max-tokens", 1, "--hash"]
    chat = takt_json("run", toy_folder, "Hi", "--system", "Be kind.", *options, *hashed)
    raw = takt_json(
        "run", toy_folder, prompt.removeprefix(START), "--raw", "--control-tokens", *hashed
    )
    assert chat["logits_hash"] == raw["logits_hash"]


def test_endless_input_is_refused(toy_folder):
    for words, cause in [(["run"], "context"), (["tokenize", "--memory", "200MiB"], "budget")]:
        with open("/dev/zero") as endless:
            done = subprocess.run([TAKT, *words, toy_folder], stdin=endless, capture_output=True)
        assert done.returncode == 1
        assert cause in done.stderr.decode()


# ---- plan and quantize ----


def test_plan_json(toy_folder):
    plan = takt_json("plan", toy_folder, "--context", 256, "--streams", 3)
    assert (plan.pop("context_tokens"), plan.pop("streams")) == (256, 3)
    header = (ROOT / "include/takt.h").read_text()
    fields = re.search(r"struct takt_plan \{(.*?)\}", header, re.DOTALL)[1]
    assert set(plan) == set(re.findall(r"uint64_t (?!gpu_)(\w+);", fields))
    assert plan.pop("kv_tokens") == 3 * 256
    assert plan.pop("states") == plan["state_bytes"] == plan["media_bytes"] == 0
    assert not re.search("^(states|media)", takt("plan", toy_folder).stdout, re.MULTILINE)
    assert plan.pop("total_bytes") == sum(plan.values())


@pytest.mark.full_speed
def test_run_fits_in_exactly_what_plan_says(toy_folder):
    (total,) = {takt_json("plan", toy_folder)["total_bytes"] for _ in range(5)}
    result = takt_json("run", toy_folder, "Hi", "--max-tokens", 1, "--memory", total)
    assert result["context_tokens"] == 4096
    shortened = takt("run", toy_folder, "Hi", "--max-tokens", 1, "--memory", total - 100_000)
    assert "the context was shortened from 4096" in shortened.stderr


def test_quantize(toy_folder, tmp_path):
    first, second = tmp_path / "first.gguf", tmp_path / "second.gguf"
    result = takt_json("quantize", toy_folder, "-o", first, "--weights", "q4_0")
    assert result == {"path": str(first), "weights": "q4_0", "file_bytes": first.stat().st_size}
    types = {tensor.name: tensor.tensor_type for tensor in GGUFReader(first).tensors}
    assert types["blk.0.attn_q.weight"] == GGMLQuantizationType.Q4_0

    takt("quantize", toy_folder, second, "--weights", "q4_0")
    assert second.read_bytes() == first.read_bytes()
    assert "the model itself" in refusal("quantize", first, first, status=2)


@pytest.mark.full_speed
def test_ctrl_c_leaves_no_quantized_file(real_model, tmp_path):
    words = ["quantize", real_model, str(tmp_path / "out.gguf"), "--weights", "q4_0"]
    terminal = pexpect.spawn(str(TAKT), words)
    terminal.delaybeforesend = None
    terminal.expect_exact("quantizing [")
    terminal.sendintr()
    terminal.expect_exact("takt: interrupted")
    assert terminal.wait() == 1
    assert os.listdir(tmp_path) == []


# ---- tokenize ----


def test_tokenize_reads_stdin_exactly(toy_folder):
    text = "\ufeff温\0 a\r\n"
    ids = TOKENIZER.encode(text).ids
    assert takt_json("tokenize", toy_folder, stdin=text) == {"tokens": ids}
    assert takt("tokenize", toy_folder, "--no-markers", stdin=text).stdout.split() == list(
        map(str, ids[1:])
    )


def test_tokenize_pieces(toy_folder):
    result = takt_json("tokenize", toy_folder, "--pieces", "--control-tokens", stdin=f"é{END}")
    assert result["tokens"] == TOKENIZER.encode(f"é{END}").ids
    assert result["pieces"] == [START, "<0xC3>", "<0xA9>", END]


@pytest.mark.parametrize("opens_a_turn", [True, False])
def test_tokenize_chat(toy_folder, opens_a_turn):
    from transformers import AutoTokenizer

    messages = [{"role": "user", "name": "-Ann", "content": 'Is 温度 "fine"?'}]
    prompt = AutoTokenizer.from_pretrained(toy_folder).apply_chat_template(
        messages, tokenize=False, add_generation_prompt=opens_a_turn, opening="So: "
    )
    options = ["--variables", '{"opening": "So: "}']
    options += [] if opens_a_turn else ["--no-generation-prompt"]
    result = takt_json("tokenize", toy_folder, "--chat", *options, stdin=json.dumps(messages))
    tokens = TOKENIZER.encode(prompt, add_special_tokens=False).ids
    assert result == {"prompt": prompt, "tokens": tokens}


def test_the_date_reaches_the_template(toy_folder):
    options = ["--chat", "--variables", '{"dated": true}', "--date", "1999-12-31"]
    result = takt_json(
        "tokenize", toy_folder, *options, stdin='[{"role": "user", "content": "Hi"}]'
    )
    assert result["prompt"].startswith(f"{START}1999")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[{", "not valid JSON"),
        ('{"role": "user"}', "must be a JSON array"),
        ('[], "": [{"role": "user", "content": "Hi"}]', "must be a JSON array"),
        ('["Hi"]', 'message 1 needs a "role"'),
        ('[{"role": "user"}]', 'message 1 has no "content"'),
    ],
)
def test_wrong_messages(toy_folder, text, cause):
    assert cause in refusal("tokenize", toy_folder, "--chat", stdin=text)


# ---- perplexity ----


def test_perplexity_scores_the_second_half_of_each_window(toy_folder):
    import torch
    from transformers import AutoModelForCausalLM

    ids = TOKENIZER.encode(TEXT.removesuffix("\n")).ids
    windows = torch.tensor(ids[: 3 * 64]).view(3, 64)
    windows[:, 0] = TOKENIZER.token_to_id(START)
    with torch.no_grad():
        logprobs = AutoModelForCausalLM.from_pretrained(toy_folder)(windows).logits.log_softmax(-1)
    losses = -logprobs[:, 32:-1].gather(2, windows[:, 33:, None]).numpy().ravel()
    perplexity = math.exp(losses.mean())

    options = ["--context", 64, "--windows", 3, "--weights", "f16"]
    assert takt_json("perplexity", toy_folder, "-", *options, stdin=TEXT) == {
        "perplexity": pytest.approx(perplexity, rel=1e-3),
        "standard_error": pytest.approx(
            perplexity * np.std(losses, ddof=1) / math.sqrt(losses.size), rel=2e-3
        ),
        "tokens": losses.size,
        "windows": 3,
    }


@pytest.mark.parametrize(
    "saved", ["\ufeff" + TEXT, TEXT.replace("\n", "\r\n"), TEXT.replace("\n", "\r"), TEXT[:-1]]
)
def test_perplexity_of_a_file_as_editors_save_it(toy_folder, tmp_path, saved):
    path = tmp_path / "saved.txt"
    path.write_bytes(saved.encode())
    expected = takt_json("perplexity", toy_folder, "-", "--context", 32, stdin=TEXT)
    assert takt_json("perplexity", toy_folder, path, "--context", 32) == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TEXT.encode("utf-16"), "save it as UTF-8"),
        (TEXT.encode("latin-1"), "not valid UTF-8 at byte 18"),
        ("Plain".encode("utf-16-le"), "UTF-16"),
        (b"Too short", "has 10 tokens, too few for a window of 512"),
    ],
)
def test_perplexity_names_what_is_wrong_with_a_file(toy_folder, content, cause):
    assert cause in refusal("perplexity", toy_folder, "-", stdin=content)
