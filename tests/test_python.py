"""The Python package, over the library that was just built."""

import ctypes
import gc
import io
import json
import math
import re
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import abi
import numpy as np
import psutil
import pytest
import sounds
from media_models import picture_bytes, write_picture_model
from onnx_models import find_library
from serving import wait_until
from support import BUILD, ROOT, needs_ports, run, shared_file, takt_json
from toy_model import TOKENIZER, token_of, write_toy_model

# A sanitized library cannot be loaded into an ordinary Python.
pytestmark = pytest.mark.full_speed

QUESTION = [{"role": "user", "content": "Is the guard closed? 温度"}]
ENDLESS = {"ignore_eos": True, "draft_depth": 0}


@pytest.fixture(scope="module")
def model(takt, toy_folder):
    with takt.Runtime(threads=1) as runtime:
        return runtime.load(toy_folder, streams=4, context_tokens=512)


@pytest.fixture(scope="module")
def picture_folder(tmp_path_factory):
    return write_picture_model(tmp_path_factory.mktemp("seeing"))


@pytest.fixture(scope="module")
def seeing(takt, picture_folder):
    return takt.Runtime(threads=1).load(picture_folder, media_bytes=4 << 20)


@pytest.fixture(scope="module")
def hearing(takt, whisper):
    return takt.Runtime(threads=2).load(whisper)


def snake_case(name):
    return re.sub(r"(?<=.)(?=[A-Z])", "_", name).lower()


def test_structs_and_constants_are_those_of_the_header(takt):
    committed = abi.COMMITTED.read_text().splitlines()
    structs = [each for each in vars(takt._structs).values() if hasattr(each, "_fields_")]
    assert len(structs) > 10
    for struct in structs:
        prefix = f"takt_{snake_case(struct.__name__)}."
        ours = [
            f"{prefix}{name} at {getattr(struct, name).offset}, {ctypes.sizeof(kind)} bytes"
            for name, kind in struct._fields_
        ]
        assert ours == [line for line in committed if line.startswith(prefix)]
    for prefix, kind in [
        ("TAKT_ERR_", takt.Status),
        ("TAKT_FINISH_", takt.Finish),
        ("TAKT_RUNG_", takt.Rung),
        ("TAKT_GPU_", takt.GpuKind),
    ]:
        theirs = [
            line for line in committed if line.startswith(prefix) and "FINISH_NONE" not in line
        ]
        assert [f"{prefix}{each.name} = {each.value}" for each in kind] == theirs


def test_an_answer_has_the_programs_bits(takt, model, toy_folder):
    options = ("--max-tokens", 12, "--ignore-eos", "--temperature", 0.8, "--seed", 5, "--hash")
    expected = takt_json("run", toy_folder, QUESTION[0]["content"], *options)
    sampling = {"max_tokens": 12, "temperature": 0.8, "seed": 5, "hash_logits": True}
    for prompt in (QUESTION, model.tokenize_chat(QUESTION)):
        answer = model.generate(prompt, **sampling, **ENDLESS)
        assert (answer.text, list(answer.tokens)) == (expected["text"], expected["tokens"])
        assert f"{answer.result.logits_hash:016x}" == expected["logits_hash"]
        assert answer.result.finish is takt.Finish.MAX_TOKENS


def test_a_gpu_is_listed_and_gives_the_cpus_tokens_until_it_is_lost(toy_folder, shim):
    package = {"PYTHONPATH": ROOT / "bindings/python", "TAKT_LIBRARY": BUILD / "libtakt.so"}
    environment = shim.unvalidated_env | package
    run(sys.executable, ROOT / "tests/python_on_gpu.py", toy_folder, env=environment)


def test_findings_are_the_doctors(takt, model, toy_folder, tmp_path):
    library = find_library()
    report = takt_json("doctor", toy_folder, env={"TAKT_ONNXRUNTIME": str(library)})
    assert takt.isa_names() == tuple(report["kernels"])
    assert takt.onnxruntime_version(library) == report["onnxruntime"]["version"]
    with pytest.raises(takt.Error, match=r"none\.so"):
        takt.onnxruntime_version(tmp_path / "none.so")
    with takt.Runtime(threads=1) as runtime:
        runtime.check()
        assert runtime.info.cache_folder == report["machine"]["cache_folder"]

    weights, logits = (int(report["model"][name], 16) for name in ("weights_hash", "logits_hash"))
    assert model.info.weights_hash == weights
    assert model.check() == takt.Checkup(report["model"]["token"], weights, logits, False)


def test_a_blank_model_fails_its_check(takt, tmp_path):
    weights = write_toy_model(tmp_path) / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4096] + bytes(4096))
    with pytest.raises(takt.Error, match="blank") as caught:
        takt.Runtime(threads=1).load(tmp_path).check()
    assert caught.value.status is takt.Status.CHECK


def test_a_saved_prefix_comes_back_as_cached_tokens(takt, toy_folder, tmp_path):
    runtime = takt.Runtime(threads=1)
    first, second = (runtime.load(toy_folder, context_tokens=512, touch_kv=True) for _ in range(2))
    file = tmp_path / "前缀"
    assert first.restore_prefixes(file) == 0
    cold = first.generate("m" * 150, max_tokens=1, hash_logits=True).result
    with pytest.raises(ValueError, match="most_bytes"):
        first.save_prefixes(file, -1)
    first.save_prefixes(file, 1 << 32)
    assert 0 < first.stats().saved_prefix_bytes <= file.stat().st_size

    assert second.restore_prefixes(file) == cold.prompt_tokens
    warm = second.generate("m" * 150, max_tokens=1, hash_logits=True).result
    assert (cold.cached_tokens, warm.cached_tokens, warm.logits_hash) == (0, 150, cold.logits_hash)


def test_a_step_under_way_shows_as_stalled_time(takt, slow_toy):
    runtime = takt.Runtime(threads=1, isa="reference")
    assert runtime.stalled_ms() == 0
    with runtime.load(slow_toy[0], context_tokens=8192).submit("a" * 8000) as request:
        while runtime.stalled_ms() == 0:
            assert request.next(timeout=0.001) is None


def test_text_is_tokenized_whole(model):
    text = "Pump\0 7: 温度"
    assert model.tokenize(text) == TOKENIZER.encode(text).ids
    assert model.generate(text, max_tokens=1).result.prompt_tokens == len(model.tokenize(text))


def test_events_stream_with_their_logprobs(model):
    *tokens, end = model.submit("Pump", max_tokens=3, top_logprobs=2, temperature=0, **ENDLESS)
    assert [event.top[0] for event in tokens] == [(e.token, e.logprob) for e in tokens]
    assert (len(tokens), end.token, end.result.generated_tokens) == (3, None, 3)


def test_formats_stops_and_biases(takt, model):
    schema = {"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"]}
    answer = model.generate(QUESTION, schema=schema | {"additionalProperties": False})
    assert json.loads(answer.text) in ({"ok": True}, {"ok": False})
    assert model.generate(QUESTION, choices=["泄漏", "wear"]).text in ("泄漏", "wear")
    assert re.fullmatch(r"P-\d\d", model.generate(QUESTION, regex=r"P-\d\d").text)
    answer = model.generate("x", logit_bias={token_of("a"): 1000}, stop="aaa")
    assert (answer.text, answer.result.finish) == ("", takt.Finish.STOP_STRING)


def test_a_failure_is_an_exception_and_the_model_lives(takt, model, toy_folder, tmp_path):
    failures = {
        "CONTEXT": lambda: model.generate("a" * 600),
        "ARGUMENT": lambda: model.generate(QUESTION, temperature=math.nan),
        "BUDGET": lambda: takt.Runtime(memory_bytes=1 << 22).load(toy_folder),
        "IO": lambda: takt.Runtime().load(tmp_path / "模型.gguf"),
    }
    for status, fail in failures.items():
        with pytest.raises(takt.Error) as caught:
            fail()
        assert caught.value.status.name == status
    assert "模型.gguf" in str(caught.value)
    assert model.generate(QUESTION, max_tokens=1).result.generated_tokens == 1


@pytest.mark.parametrize(
    "options",
    [
        {"max_tokens": -1},
        {"max_tokens": 1 << 32},
        {"max_tokens": "5"},
        {"max_token": 5},
        {"stop_count": 5},
        {"ignore_eos": "no"},
        {"date": 20260331},
        {"date": "2026\0"},
        {"logit_bias": {1 << 32: 1}},
        {"regex": "a", "choices": ["a"]},
        {"regex": None},
        {"regex": ["a", "b"]},
        {"stop": [b"a"]},
        {"logit_bias": [1]},
        {"continue_last_message": "no"},
    ],
)
def test_an_option_is_never_wrapped_or_dropped(model, options):
    with pytest.raises((TypeError, ValueError)):
        model.submit(QUESTION, **options)


def test_an_embedding_needs_a_pooling(model):
    with pytest.raises(ValueError, match="pooling"):
        model.embed("oil", pooling="none")


def test_threads_share_a_model(model):
    def ask(seed):
        return model.generate(QUESTION, max_tokens=20, temperature=1, seed=seed, **ENDLESS).tokens

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(ask, range(24)))
    assert together == [ask(seed) for seed in range(24)]
    assert len(set(together)) > 1


def test_cancelling_and_closing_in_mid_stream(takt, slow_toy):
    runtime = takt.Runtime(threads=1, isa="reference")
    model = runtime.load(slow_toy[0], context_tokens=8192, streams=2)
    cancelled, closed = (model.submit("a" * 8000, reuse_prefix=False) for _ in range(2))
    for handle in (runtime, model, model):
        handle.close()
    assert cancelled.next(timeout=0) is None

    threading.Timer(0.05, cancelled.cancel).start()
    assert cancelled.read().result.finish is takt.Finish.CANCELLED
    threading.Timer(0.05, closed.close).start()
    with pytest.raises(ValueError, match="request is closed"):
        closed.read()
    with pytest.raises(ValueError, match="model is closed"):
        model.stats()


def test_handles_that_are_dropped_give_their_memory_back(takt, toy_folder):
    def cycle():
        takt.Runtime(threads=2).load(toy_folder).submit(QUESTION, **ENDLESS).next()
        gc.collect(0)

    for _ in range(10):
        cycle()
    process = psutil.Process()
    threads, resident = process.num_threads(), process.memory_info().rss
    for _ in range(100):
        cycle()
    # A thread that has been joined may still be counted for a moment.
    wait_until(lambda: process.num_threads() <= threads)
    assert process.memory_info().rss - resident < 2 << 20


def hash_of(model, *content, **options):
    messages = [{"role": "user", "content": content}]
    return model.generate(messages, max_tokens=1, hash_logits=True, **options).result.logits_hash


@pytest.mark.parametrize("detail", ["high", "low"])
def test_an_answer_about_a_picture_has_the_programs_bits(seeing, picture_folder, tmp_path, detail):
    file = picture_bytes("red")
    path = tmp_path / "照片.png"
    path.write_bytes(file)
    options = ("--image", path, "--detail", detail, "--max-tokens", 1, "--hash")
    expected = int(takt_json("run", picture_folder, '"温度\\', *options)["logits_hash"], 16)
    for source in (path, str(path), file, bytearray(file), memoryview(file), io.BytesIO(file)):
        with seeing.load_picture(source, detail=detail) as picture:
            assert hash_of(seeing, picture, '"温度\\') == expected
    assert (picture.info.width, picture.info.height) == (96, 64)
    assert picture.info.tiles == {"high": 5, "low": 1}[detail]


def test_pictures_take_their_places_in_order(seeing):
    red, blue = (seeing.load_picture(picture_bytes(colour)) for colour in ("red", "blue"))
    place = {"type": "image"}
    expected = hash_of(seeing, place, {"type": "text", "text": "or"}, place, pictures=[red, blue])
    assert hash_of(seeing, red, "or", blue) == expected != hash_of(seeing, blue, "or", red)


def test_a_picture_that_cannot_be_used_is_refused(takt, seeing, model, tmp_path):
    with open(tmp_path / "film.png", "wb") as film:
        film.truncate(1 << 32)
    file = picture_bytes("red")
    assert (seeing.info.takes_pictures, model.info.takes_pictures) == (True, False)
    assert seeing.info.plan.media_bytes == 4 << 20
    failures = {
        "UNSUPPORTED": lambda: model.load_picture(file),
        "FORMAT": lambda: seeing.load_picture(file[:60]),
        "BUDGET": lambda: seeing.load_picture(picture_bytes("red", (2000, 2000))),
        "LIMIT": lambda: seeing.load_picture(film.name),
        "BUSY": lambda: [seeing.load_picture(file) for _ in range(1000)],
    }
    for status, fail in failures.items():
        with pytest.raises(takt.Error) as caught:
            fail()
        assert caught.value.status.name == status
    del caught
    gc.collect()

    with seeing.load_picture(file) as picture, pytest.raises(TypeError, match="not in both"):
        hash_of(seeing, picture, pictures=[picture])
    with pytest.raises(ValueError, match="picture is closed"):
        hash_of(seeing, picture)
    with pytest.raises(TypeError, match="load_picture"):
        hash_of(seeing, "What?", pictures=[file])
    with pytest.raises(ValueError, match="detail"):
        seeing.load_picture(file, detail="auto")


def test_a_speech_is_transcribed_word_for_word(hearing):
    transcript = hearing.transcribe(shared_file("audio/jfk.wav"))
    assert sounds.words(transcript.text) == sounds.speech_words()
    assert (transcript.language, transcript.seconds) == ("en", 11)

    stereo = np.stack([sounds.speech()] * 2, axis=1)
    with hearing.start_transcription(stereo) as transcription:
        assert transcription.info.language is None
        assert tuple(transcription) == transcript.segments
        assert (transcription.next(), transcription.info.done_seconds) == (None, 11)


def test_each_kind_of_recording_has_its_length(takt, hearing, tmp_path):
    path = sounds.write(tmp_path / "录音.wav", sounds.silence(2))
    nothing = takt.Transcript("", (), None, 2)
    for file in (str(path), path.read_bytes(), io.BytesIO(path.read_bytes())):
        assert hearing.transcribe(file) == nothing
    for samples in ([0.0] * 32_000, np.zeros(64_000, np.float32)[::2], np.zeros((16_000, 2))):
        assert hearing.transcribe(samples, sample_rate=8000, channels=2) == nothing
    assert hearing.transcribe(path, language="zh", prompt="泵").language == "zh"

    with pytest.raises(takt.Error) as caught:
        hearing.transcribe(path, most_seconds=1)
    assert caught.value.status is takt.Status.LIMIT
    with pytest.raises(TypeError, match="floats"):
        hearing.transcribe(np.zeros(100, np.int16))
    with pytest.raises(TypeError, match="only to samples"):
        hearing.transcribe(path, sample_rate=8000)
    with pytest.raises(ValueError, match="2 channels"):
        hearing.transcribe(np.zeros((100, 2)), channels=1)


def test_cancelling_and_closing_in_mid_transcription(takt, whisper):
    with takt.Runtime(threads=1, isa="reference").load(whisper, queue_requests=1) as model:
        cancelled, closed = (model.start_transcription(sounds.syllables(90)) for _ in range(2))
    with pytest.raises(TimeoutError):
        cancelled.next(timeout=0)
    threading.Timer(0.05, cancelled.cancel).start()
    with pytest.raises(takt.Error) as caught:
        cancelled.read()
    assert caught.value.status is takt.Status.CANCELLED
    threading.Timer(0.05, closed.close).start()
    with pytest.raises(ValueError, match="transcription is closed"):
        closed.read()


@needs_ports
def test_pip_installs_it_from_a_clone(real_model, tmp_path):
    ignored = shutil.ignore_patterns("build", ".*", "__pycache__")
    clone = shutil.copytree(ROOT, tmp_path / "clone", ignore=ignored)
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    # Every other test has the optimised kernels, which take minutes to compile.
    quick = {"CMAKE_ARGS": "-DCMAKE_C_FLAGS_RELEASE=-Og"}
    run(tmp_path / "venv/bin/pip", "install", "--quiet", clone, env=quick)
    shutil.rmtree(clone)
    question = "What is the capital of France?"
    done = run(tmp_path / "venv/bin/python", ROOT / "examples/answer.py", real_model, question)
    assert "Paris" in done.stdout
