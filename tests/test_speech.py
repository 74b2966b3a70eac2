"""Transcription with whisper-tiny's real weights, by the program and by the library."""

import json
import re
import signal
import subprocess

import numpy as np
import pexpect
import pytest
import soundfile
import torch
from sounds import (
    RATE,
    hiss,
    hum,
    knock,
    rumble,
    silence,
    speech,
    speech_words,
    syllables,
    words,
    write,
)
from support import BUILD, TAKT, WHISPER, measure_peak, refusal, run, shared_file, takt, takt_json
from tokenizers import Tokenizer
from toy_model import write_toy_model
from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration

FIRST_TIMESTAMP = 50364

# A sanitizer takes many seconds over each window that the model hears.
hears = pytest.mark.full_speed


@pytest.fixture(scope="module")
def reference(whisper):
    return WhisperForConditionalGeneration.from_pretrained(whisper)


@pytest.fixture
def jfk():
    return shared_file("audio/jfk.wav")


@pytest.fixture
def quiet(tmp_path):
    return write(tmp_path / "quiet.wav", silence(1))


def transcribe(model, path, *options, **more):
    """The JSON, once it has been checked for what holds of every transcription."""
    result = takt_json("transcribe", model, path, *options, **more)
    segments = result["segments"]
    assert result["text"] == "".join(segment["text"] for segment in segments).lstrip(" ")
    times = [0, *(segment[key] for segment in segments for key in ("start", "end"))]
    assert sorted(times) == times
    assert times[-1] <= result["seconds"]
    assert result["finish_reason"] == "stop"
    return result


def probe(model, path, use):
    """The probe's lines, by their names."""
    lines = {}
    for line in run(BUILD / "tests/transcription_probe", model, path, use).stdout.splitlines():
        name, rest = line.split(": ", 1)
        lines.setdefault(name, []).append(rest)
    return lines


# ---- What is said ----


@hears
def test_a_speech_word_for_word(whisper, jfk):
    result = transcribe(WHISPER, jfk)
    assert words(result["text"]) == speech_words()
    assert (result["language"], result["seconds"]) == ("en", 11)


def generate(model, sound, **options):
    """The segments of transformers' greedy answer."""
    extractor = WhisperFeatureExtractor(feature_size=model.config.num_mel_bins)
    features = extractor(sound, sampling_rate=RATE, return_tensors="pt").input_features
    answer = model.generate(features, return_timestamps=True, return_segments=True, **options)
    return answer["segments"][0]


def expect_tokens(folder, model, path):
    expected = generate(model, soundfile.read(path)[0])
    lines = probe(folder, path, "tokens")
    assert lines["status"] == ["0"]
    tokens = [[int(token) for token in line.split()[5:]] for line in lines["alone"]]
    assert tokens == [segment["tokens"].tolist() for segment in expected]


@hears
def test_the_tokens_are_those_of_transformers(whisper, reference, jfk, tmp_path):
    expect_tokens(whisper, reference, jfk)
    expect_tokens(whisper, reference, write(tmp_path / "twice.wav", speech(), silence(1), speech()))


def write_relative(whisper, folder, first, change):
    """Whisper-tiny with a token put in at `first`, or taken out there, and the rest moved along."""
    model = WhisperForConditionalGeneration.from_pretrained(whisper)
    rows = list(range(model.config.vocab_size))
    rows[first : first + 1] = [first] * (1 + change)
    table = model.proj_out.weight.data[rows]
    model.resize_token_embeddings(len(rows), mean_resizing=False)
    model.proj_out.weight.data.copy_(table)

    def moved(value):
        if isinstance(value, dict):
            return {key: moved(each) for key, each in value.items()}
        if isinstance(value, list):
            return [moved(each) for each in value]
        return value + change if type(value) is int and first <= value < 51865 else value

    for config in (model.config, model.generation_config):
        for key, value in config.to_dict().items():
            if key != "vocab_size" and moved(value) != value:
                setattr(config, key, moved(value))

    tokenizer = json.loads((whisper / "tokenizer.json").read_text())
    for key in ("added_tokens", "post_processor"):
        tokenizer[key] = moved(tokenizer[key])
    vocabulary = tokenizer["model"]["vocab"].items()
    tokenizer["model"]["vocab"] = moved({text: id for text, id in vocabulary if id != first})
    folder.mkdir()
    return model, tokenizer


@hears
def test_a_model_that_knows_only_english(whisper, jfk, tmp_path):
    folder = tmp_path / "english"
    model, tokenizer = write_relative(whisper, folder, 50256, -1)
    model.generation_config.is_multilingual = False
    del model.generation_config.lang_to_id, model.generation_config.task_to_id
    model.generation_config.forced_decoder_ids = model.config.forced_decoder_ids = None
    # These weights expect a language and a task. So the task is added to the first position, the
    # text keeps the positions that it had, and transformers rules markers out as takt does.
    positions = model.model.decoder.embed_positions.weight.data
    positions[0] += positions[2] + model.proj_out.weight.data[50358]
    positions[1:-2] = positions[3:].clone()
    model.generation_config.suppress_tokens += range(50257, 50363)
    model.save_pretrained(folder)
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))

    expect_tokens(folder, model, jfk)
    quiet = write(tmp_path / "quiet.wav", silence(1))
    assert transcribe(folder, quiet)["language"] == "en"
    assert "only English" in refusal("transcribe", folder, jfk, "--language", "de", status=2)
    assert "only English" in refusal("transcribe", folder, jfk, "--translate", status=2)


@hears
def test_the_vocabulary_and_the_bands_of_large_v3(whisper, jfk, tmp_path):
    folder = tmp_path / "v3"
    model, tokenizer = write_relative(whisper, folder, 50358, 1)
    added = tokenizer["added_tokens"]
    added.insert(101, added[100] | {"id": 50358, "content": "<|yue|>"})
    model.generation_config.lang_to_id["<|yue|>"] = 50358
    # Each of the old bands is now read from the nearest new one.
    first = model.model.encoder.conv1
    weight = torch.zeros(first.out_channels, 128, 3)
    weight[:, [round((band + 1) * 129 / 81) - 1 for band in range(80)]] = first.weight.data
    first.weight.data, model.config.num_mel_bins = weight, 128
    model.save_pretrained(folder)
    text = json.dumps(tokenizer).replace("<|nocaptions|>", "<|nospeech|>")
    (folder / "tokenizer.json").write_text(text)

    expect_tokens(folder, model, jfk)
    quiet = write(tmp_path / "quiet.wav", silence(1))
    assert transcribe(folder, quiet, "--language", "yue")["language"] == "yue"
    message = refusal("transcribe", whisper, quiet, "--language", "yue", status=2)
    assert "no language 'yue'" in message


@hears
@pytest.mark.parametrize(
    ("name", "rate", "channels", "subtype"),
    [
        ("a.wav", 8000, 1, "ULAW"),
        ("a.flac", 96000, 6, "PCM_24"),
        ("a.ogg", 22050, 2, "VORBIS"),
        ("a.ogg", 48000, 1, "OPUS"),
        ("a.mp3", 44100, 2, "MPEG_LAYER_III"),
    ],
)
def test_other_files(whisper, tmp_path, name, rate, channels, subtype):
    sound = np.fft.irfft(np.fft.rfft(speech()), 11 * rate) * rate / RATE
    soundfile.write(tmp_path / name, np.tile(sound[:, None], channels), rate, subtype)
    assert words(transcribe(whisper, tmp_path / name)["text"]) == speech_words()


@hears
def test_a_long_recording(whisper, tmp_path):
    """One speech lies across the first window's end, and another far after a silence."""
    starts = [2, 14, 26, 100]
    sound = hiss(150, 0.002) + hum(150, 0.002)
    for start in starts:
        sound[start * RATE :][: 11 * RATE] += speech()
    result = transcribe(whisper, write(tmp_path / "long.wav", sound))
    # In this noise the model may hear "America asks".
    assert len(words(result["text"])) == len(speech_words()) * len(starts)
    for start in starts:
        near = [s for s in result["segments"] if start - 1.5 < s["start"] < s["end"] < start + 13]
        heard = words("".join(segment["text"] for segment in near))
        assert (heard[:4], heard[6:]) == (speech_words()[:4], speech_words()[6:])


@hears
def test_a_faint_speech(whisper, tmp_path):
    path = write(tmp_path / "faint.wav", silence(8), speech() / 300, silence(30))
    assert words(transcribe(whisper, path)["text"]) == speech_words()


def test_silence_gives_no_text(whisper, tmp_path):
    parts = [silence(35), hiss(10, 0.001), hum(10, 0.01), rumble(10, 0.02)]
    path = write(tmp_path / "silence.wav", *parts)
    result = transcribe(whisper, path)
    assert (result["segments"], result["language"], result["seconds"]) == ([], None, 65)
    done = takt("transcribe", whisper, path)
    assert done.stdout == ""
    assert done.stderr.endswith("no speech\n")
    assert takt("transcribe", whisper, path, "--output-format", "vtt").stdout == "WEBVTT\n\n"


@hears
def test_noises_give_no_text_and_no_language(whisper, tmp_path):
    parts = [knock(1), silence(2), knock(2), silence(9), syllables(4)]
    result = transcribe(whisper, write(tmp_path / "noises.wav", *parts))
    assert (result["segments"], result["language"]) == ([], None)


# ---- Options ----


def expect_text(result, expected, whisper):
    ids = [token for segment in expected for token in segment["tokens"].tolist()]
    spoken = tokenizer_of(whisper).decode([token for token in ids if token < FIRST_TIMESTAMP])
    assert result["text"] == spoken.lstrip()


def tokenizer_of(folder):
    return Tokenizer.from_file(str(folder / "tokenizer.json"))


@hears
@pytest.mark.parametrize("task", ["transcribe", "translate"])
def test_a_given_language_and_task(whisper, reference, jfk, task):
    options = ["--language", "ES", "--weights", "f16", *["--translate"] * (task == "translate")]
    result = transcribe(whisper, jfk, *options)
    assert result["language"] == "es"
    expect_text(result, generate(reference, speech(), language="es", task=task), whisper)


@hears
def test_the_language_is_the_likeliest_in_the_first_speech(whisper, tmp_path):
    """To this copy of the model, English is called Welsh."""
    folder = tmp_path / "renamed"
    folder.mkdir()
    for name in ("config.json", "generation_config.json", "model.safetensors"):
        (folder / name).symlink_to(whisper / name)
    text = (whisper / "tokenizer.json").read_text()
    swapped = re.sub(r"<\|(en|cy)\|>", lambda m: "<|cy|>" if m[1] == "en" else "<|en|>", text)
    (folder / "tokenizer.json").write_text(swapped)
    result = transcribe(folder, write(tmp_path / "late.wav", knock(), silence(40), speech()))
    assert (result["language"], words(result["text"])) == ("cy", speech_words())


@hears
def test_a_prompt(whisper, reference, jfk):
    prompt = "AND NOW, THE PRESIDENT OF THE UNITED STATES."
    result = transcribe(whisper, jfk, "--prompt", f"\n{prompt} ", "--weights", "f16")
    ids = tokenizer_of(whisper).encode(f"<|startofprev|> {prompt}", add_special_tokens=False).ids
    expected = generate(reference, speech(), language="en", prompt_ids=torch.tensor(ids))
    expect_text(result, expected, whisper)
    assert result["text"] != transcribe(whisper, jfk, "--weights", "f16")["text"]


def test_a_prompt_is_only_text_and_is_never_cut(whisper, quiet):
    def refused(prompt):
        return refusal("transcribe", whisper, quiet, "--prompt", prompt)

    transcribe(whisper, quiet, "--prompt", "pump " * 223)
    assert "has 224 tokens, and the model takes at most 223" in refused("pump " * 224)
    assert "the limit is 4096" in refused("a" * 4097)
    # As markers, each of these would be one token, and all would fit.
    for marker in ("<|endoftext|>", "<|de|>", "<|1.00|>"):
        transcribe(whisper, quiet, "--prompt", marker)
        assert "takes at most 223" in refused(marker * 100)


@hears
def test_a_window_that_loops_is_tried_again(whisper, tmp_path):
    """What is said does loop, so every attempt may, and still the words must come."""
    path = write(tmp_path / "loop.wav", *[speech()[round(3.2 * RATE) : round(7.8 * RATE)]] * 6)
    result = transcribe(whisper, path)
    assert any(segment["temperature"] > 0 for segment in result["segments"])
    assert 4 <= words(result["text"]).count("country") <= 7


@hears
def test_a_seed_repeats(whisper, tmp_path):
    path = write(tmp_path / "mumble.wav", speech()[: 5 * RATE][::-1])

    def segments(*options):
        return transcribe(whisper, path, "--language", "en", *options)["segments"]

    warm = segments("--temperature", 1, "--seed", 1)
    assert warm == segments("--temperature", 1, "--seed", 1, "--threads", 1)
    assert warm != segments("--temperature", 1, "--seed", 2)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--language english", "no language 'english'; give one of these codes: en zh de"),
        ("--language translate", "no language 'translate'"),
        ("--language=", "no language ''"),
        ("--temperature -1", "temperature is -1"),
    ],
)
def test_wrong_options(whisper, quiet, options, cause):
    assert cause in refusal("transcribe", whisper, quiet, *options.split(), status=2)


# ---- The program ----


@hears
def test_the_forms_agree_and_stdin_is_a_file(whisper, tmp_path):
    path = write(tmp_path / "twice.wav", speech(), silence(1), speech())
    segments = transcribe(whisper, "-", "--threads", 1, stdin=path.read_bytes())["segments"]
    assert len(segments) > 1
    texts = [segment["text"].strip() for segment in segments]
    cues = [
        f"00:00:{segment['start']:06.3f} --> 00:00:{segment['end']:06.3f}\n" for segment in segments
    ]

    def printed(form):
        done = takt("transcribe", whisper, path, "--output-format", form, "--quiet", "--threads", 3)
        assert done.stderr == ""
        return done.stdout

    pairs = list(zip(cues, texts, strict=True))
    assert printed("text") == "".join(f"{text}\n" for text in texts)
    assert printed("vtt") == "WEBVTT\n\n" + "".join(f"{cue}{text}\n\n" for cue, text in pairs)
    assert printed("srt") == "".join(
        f"{index + 1}\n{cue.replace('.', ',')}{text}\n\n" for index, (cue, text) in enumerate(pairs)
    )


def test_a_model_of_the_wrong_kind(whisper, quiet, tmp_path):
    assert "takes no speech" in refusal("transcribe", write_toy_model(tmp_path), quiet)
    assert "see 'takt transcribe'" in refusal("run", whisper, "Hi")
    assert "see 'takt transcribe'" in refusal("chat", whisper)


def test_a_recording_that_cannot_be_used(whisper, quiet, tmp_path):
    # The recording is looked for before the model.
    absent = ("nobody/nothing", tmp_path / "absent.wav")
    assert "absent.wav" in refusal("transcribe", *absent, env={"HF_HUB_OFFLINE": "1"})
    assert "stdin is empty" in refusal("transcribe", whisper, "-")
    assert "config.json" in refusal("transcribe", whisper, whisper / "config.json")
    message = refusal("transcribe", whisper, quiet, "--media-memory", "4MiB")
    assert "media memory is 4 MiB" in message
    message = refusal("transcribe", whisper, "-", "--memory", "20MiB", stdin=bytes(8 << 20))
    assert "name the file instead" in message


def test_ctrl_c_ends_it_with_what_there_is(whisper, tmp_path):
    path = write(tmp_path / "long.wav", *[syllables(30)] * 20)
    command = [TAKT, "transcribe", whisper, path, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as program:
        program.stderr.readline()
        program.send_signal(signal.SIGINT)
        output, errors = program.communicate(timeout=60)
    assert json.loads(output)["finish_reason"] == "cancelled"
    assert (program.returncode, errors) == (1, b"takt: interrupted\n")


def test_a_terminal_shows_the_progress_of_a_long_recording(whisper, quiet, tmp_path):
    def shown(path):
        return pexpect.spawn(str(TAKT), ["transcribe", str(whisper), str(path)], timeout=120).read()

    assert re.search(rb"transcribing \[.*/90 s", shown(write(tmp_path / "long.wav", silence(90))))
    assert b"transcribing" not in shown(quiet)


@hears
def test_an_hour_fits_in_the_plan(whisper, tmp_path):
    path = tmp_path / "hour.flac"
    with soundfile.SoundFile(path, "w", RATE, 1) as file:
        for _ in range(60):
            file.write(np.zeros(60 * RATE, np.int16))
        file.write(speech())
    plan = takt_json("plan", whisper, "--media-memory", "16MiB")
    assert plan["media_bytes"] == 16 << 20
    assert re.search(r"^media +64.0 ", takt("plan", whisper).stdout, re.MULTILINE)
    options = ["--media-memory", "16MiB", "--memory", plan["total_bytes"], "--quiet"]
    command = [TAKT, "transcribe", whisper, path, "--output-format", "srt", *options]
    done, peak = measure_peak(*command)
    assert done.stderr == ""
    assert peak <= plan["total_bytes"]
    assert done.stdout.startswith("1\n00:59:59,")


# ---- The library ----


@hears
def test_the_example(whisper, jfk):
    _, _, text = run(BUILD / "transcribe", whisper, jfk).stdout.split(maxsplit=2)
    assert words(text) == speech_words()


@hears
def test_the_same_bits_beside_others_and_whatever_the_rounding(whisper, tmp_path):
    path = write(tmp_path / "two.wav", speech(), silence(200), speech()[: 5 * RATE])
    lines = probe(whisper, path, "together")
    assert len(lines["alone"]) >= 2
    assert lines["first"] == lines["second"] == lines["third"] == lines["alone"]
    assert lines["rounding kept"] == ["1"]


def test_cancel_and_free_in_the_middle_of_a_window(whisper, tmp_path):
    lines = probe(whisper, write(tmp_path / "buzz.wav", *[syllables(30)] * 20), "cancel")
    assert lines["cancelled"] == lines["again"] == ["11"]
    assert lines["media bytes"] == ["0"]
    assert lines["without its model"] == ["10"]


def test_limits(whisper, quiet):
    lines = {name: line for name, [line] in probe(whisper, quiet, "limits").items()}
    expected = {
        "two sources": "1 .*exactly one of",
        "stereo": "0 2 s",
        "too long": "8 ",
        "ragged": "1 96000 samples cannot be shared among 7 channels",
        "never fits": "5 .*media memory is 48 MiB",
        "no room now": "9 .*others have",
        "no place": "9 .*full, with 3 transcriptions",
        "room again": "0 ",
        "media bytes": "0$",
    }
    assert lines.keys() == expected.keys()
    for name, pattern in expected.items():
        assert re.match(pattern, lines[name]), lines[name]
