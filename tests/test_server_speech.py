"""Transcriptions, and recordings in chats, with whisper-tiny's real weights."""

import json
import random
import zlib

import media_files
import numpy as np
import pytest
from administration import AdministeredServer
from served_media import TRANSCRIPTIONS, TRANSLATIONS, form_of, form_part, spoken, written
from served_tasks import ALARMS, CLASSIFY, EMBEDDINGS, task_options
from served_text import budget_of
from serving import CHAT, COMPLETIONS, MIB, RESPONSES, Server, error_of, said, wait_until
from sounds import RATE, silence, speech, speech_words, words
from support import refusal, run, shared_file, takt, takt_json
from tokenizers import Tokenizer

# A sanitizer takes many seconds over each window that the model hears, as it does over its check.
pytestmark = pytest.mark.full_speed

FORM = "multipart/form-data; boundary=edge"


def wav(*parts):
    return media_files.sound(np.concatenate(parts), RATE, "WAV", "PCM_16")


QUIET = wav(silence(0.5))


@pytest.fixture(scope="module")
def jfk():
    return shared_file("audio/jfk.wav")


@pytest.fixture(scope="module")
def hearing(toy_folder, whisper, tmp_path_factory):
    """With every option that is only for the language model."""
    config = tmp_path_factory.mktemp("hearing") / "serve.json"
    (config.parent / "ears").symlink_to(whisper)
    settings = {"speech": "ears", "instructions": ["Be brief."], "prefix-cache": "prefixes"}
    config.write_text(json.dumps(settings | {"context": 1024, "kv-tokens": 2048, "kv": "q8"}))
    options = ["--config", config, "--draft-model", toy_folder, "--log-prompts"]
    with AdministeredServer(toy_folder, *options) as server:
        yield server
    assert [path.name for path in config.parent.glob("prefixes/*")] == ["model-1.prefixes"]


def send(server, file, path=TRANSCRIPTIONS, **fields):
    return server.request("POST", path, files={"file": ("a.wav", file)}, data=fields)


def send_form(server, body, content_type=FORM):
    return server.request("POST", TRANSCRIPTIONS, {"Content-Type": content_type}, data=body)


def leave_unread(server, **fields):
    body = form_of(**fields)
    head = f"POST {TRANSCRIPTIONS} HTTP/1.1\r\nHost: localhost\r\nContent-Type: {FORM}\r\n"
    connection = server.connect()
    connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
    return connection


# ---- Replies ----


def test_the_client_gets_every_word(hearing, jfk, validate):
    reply = hearing.client().audio.transcriptions.with_raw_response.create(
        model="whisper-1", file=jfk
    )
    assert words(reply.parse().text) == speech_words()
    body = json.loads(reply.text)
    validate("CreateTranscriptionResponseJson", body)
    assert (body["model"], body["usage"]["seconds"]) == ("ears", 11)

    line = hearing.logged(id=reply.headers["X-Request-Id"])
    assert (line["model"], line["recordings"], line["audio_seconds"]) == ("ears", 1, 11)
    assert line["request"] == {"model": "whisper-1", "file": "(attachment 1: a recording)"}


def test_segments_are_those_of_the_command(hearing, whisper, jfk, validate):
    fields = {
        "language": "en",
        "prompt": "A speech, in 1961.",
        "timestamp_granularities[]": "segment",
    }
    reply = send(hearing, jfk.read_bytes(), response_format="verbose_json", **fields).json()
    validate("CreateTranscriptionResponseVerboseJson", reply)
    options = ["--language", "en", "--prompt", fields["prompt"]]
    expected = takt_json("transcribe", whisper, jfk, *options)
    assert (reply["text"], reply["language"], reply["duration"]) == (expected["text"], "en", 11)

    tokenizer = Tokenizer.from_file(str(whisper / "tokenizer.json"))
    for segment, wanted in zip(reply["segments"], expected["segments"], strict=True):
        assert all(segment[key] == wanted[key] for key in ("start", "end", "text"))
        assert tokenizer.decode(segment["tokens"]) == segment["text"]
        text = segment["text"].encode()
        deflater = zlib.compressobj(strategy=zlib.Z_FIXED)
        ratio = len(text) / len(deflater.compress(text) + deflater.flush())
        assert segment["compression_ratio"] == pytest.approx(ratio, rel=0.05)


@pytest.mark.parametrize("form", ["text", "srt", "vtt"])
def test_text_and_subtitles_are_those_of_the_command(hearing, whisper, jfk, form):
    create = hearing.client().audio.transcriptions.create
    expected = takt("transcribe", whisper, jfk, "--output-format", form).stdout
    assert create(model="ears", file=jfk, response_format=form) == expected


def test_a_translation_is_in_english(hearing, jfk, validate):
    fields = {"response_format": "verbose_json", "language": "de"}
    reply = send(hearing, jfk.read_bytes(), TRANSLATIONS, **fields).json()
    validate("CreateTranslationResponseVerboseJson", reply)
    assert "country" in words(reply["text"])
    assert "country" not in words(send(hearing, jfk.read_bytes(), **fields).json()["text"])


def test_silence_gives_no_text(hearing, validate):
    before = hearing.metrics()
    reply = send(hearing, QUIET, response_format="verbose_json").json()
    validate("CreateTranscriptionResponseVerboseJson", reply)
    assert (reply["text"], reply["segments"]) == ("", [])
    texts = [send(hearing, QUIET, response_format=form).text for form in ("text", "srt", "vtt")]
    assert [text.strip() for text in texts] == ["", "", "WEBVTT"]
    after = hearing.metrics()
    assert after["takt_recordings_total"] - before["takt_recordings_total"] == 4
    assert after["takt_recording_seconds_total"] - before["takt_recording_seconds_total"] == 2


# ---- Forms ----

GUID = b"6b1f0c0e-55d2-4a7e-9d3c-0f8e2a41b7c9"
AS_DOTNET = (
    b"--%(guid)s\r\nContent-Type: text/plain; charset=utf-8\r\n"
    b"Content-Disposition: form-data; name=model\r\n\r\nwhisper-1\r\n"
    b"--%(guid)s\r\nContent-Disposition: form-data; name=stream\r\n\r\nFalse\r\n"
    b'--%(guid)s\r\nContent-Disposition: form-data; name=file; filename="=?utf-8?B?5rO1Lndhdg==?="'
    b"; filename*=utf-8''%%E6%%B3%%B5.wav\r\n\r\n%(file)s\r\n--%(guid)s--\r\n"
) % {b"guid": GUID, b"file": QUIET}
WITH_ALL_THAT_IS_ALLOWED = (
    b"A preamble\r\n--edge \t\r\n"
    b'content-disposition: Form-Data; filename="a; name=\\"b\\".wav"; NAME="file"\r\n'
    b"Content-Transfer-Encoding: binary\r\n\r\n%s\r\n%s%s--edge--"
) % (QUIET, form_part(b"language", b""), form_part(b"prompt", b"a--edge\r\n--edg"))


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        (AS_DOTNET, f'multipart/form-data; boundary="{GUID.decode()}"'),
        (WITH_ALL_THAT_IS_ALLOWED, "Multipart/Form-Data; charset=utf-8;boundary=edge"),
    ],
    ids=[".NET", "odd"],
)
def test_forms_as_clients_write_them(hearing, body, content_type):
    in_chunks = (body[at : at + 1000] for at in range(0, len(body), 1000))
    for data in body, in_chunks:
        assert send_form(hearing, data, content_type).json()["usage"]["seconds"] == 0.5


def test_curl_sends_25_megabytes(hearing, tmp_path):
    path = tmp_path / "shift.wav"
    path.write_bytes(media_files.wav(bytes(25 * MIB - 256), rate=192_000, channels=2))
    command = ["curl", "-sS", "--noproxy", "*", hearing.url + TRANSCRIPTIONS, "-F", f"file=@{path}"]
    reply = json.loads(run(*command, "-F", "temperature=0.2", "-F", "priority=-3").stdout)
    assert reply["usage"]["seconds"] == pytest.approx(25 * MIB / 4 / 192_000, abs=0.01)
    path.write_bytes(media_files.wav(bytes(26 * MIB)))
    assert "--max-upload" in json.loads(run(*command).stdout)["error"]["message"]


@pytest.mark.parametrize(
    ("name", "value", "param"),
    [
        ("timestamp_granularities[]", ["segment", "word"], "timestamp_granularities[1]"),
        ("stream", "true", "stream"),
        ("response_format", "diarized_json", "response_format"),
        ("known_speaker_names[]", "Ana", "known_speaker_names"),
        ("include[]", "logprobs", "include"),
        ("keywords[]", "valve", "keywords"),
        ("chunking_strategy[type]", "server_vad", "chunking_strategy[type]"),
        ("temperature", "0,5", "temperature"),
        ("temperature", "1.5", "temperature"),
        ("deadline_ms", "-1", "deadline_ms"),
        ("prompt", ["one", "two"], "prompt"),
        ("prompt", b"caf\xe9", "prompt"),
        ("language", "x" * 40, "language"),
    ],
)
def test_a_field_is_refused_by_name(hearing, name, value, param):
    assert error_of(send(hearing, QUIET, **{name: value}), 400)["param"] == param


WHOLE = form_of(file=QUIET)


@pytest.mark.parametrize(
    ("body", "content_type", "cause"),
    [
        (b"{}", "application/json", "multipart/form-data"),
        (WHOLE, "multipart/form-data", "boundary"),
        (WHOLE, FORM + "e" * 67, "1 to 70"),
        (WHOLE, FORM + "s", "does not have its boundary"),
        (b"", FORM, "does not have its boundary"),
        (WHOLE[:-6], FORM, "ends before"),
        (WHOLE.replace(b"name=", b"nome="), FORM, "no name"),
        (b"--edge\r\nA: b\r\n--edge--", FORM, "empty line"),
        (WHOLE.replace(b"Co", b"Content-Transfer-Encoding: base64\r\nCo", 1), FORM, "Encoding"),
        (form_part(b"include[]", b"a") * 64 + WHOLE, FORM, "at most 64"),
        (form_of(model=b"whisper-1"), FORM, "'file' is missing"),
        (form_of(file=b""), FORM, "empty"),
        (form_of(file=b"a text that is no recording"), FORM, "WAV"),
        (form_of(file=QUIET[:30]), FORM, "truncated"),
        (form_part(b"file", QUIET) + WHOLE, FORM, "twice"),
        (form_of(file=QUIET, language=b"tlh"), FORM, "tlh"),
        (form_of(file=media_files.wav(bytes(15_000_000), rate=1000, bits=8)), FORM, "limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_form_or_file(hearing, body, content_type, cause):
    assert cause in error_of(send_form(hearing, body, content_type), 400)["message"]


def test_a_form_that_is_cut_or_changed_anywhere_is_never_the_servers_fault(hearing):
    chance = random.Random(1)
    whole = form_of(model=b"any", temperature=b"0", file=wav(silence(0.002)))
    for end in range(len(whole) - len(b"-\r\n") + 1):
        error_of(send_form(hearing, whole[:end]), 400)
    for _ in range(200):
        at = chance.randrange(len(whole))
        body = (
            whole[:at] + chance.choice([b"", b'"', b"\r\n", b";", b"\0", b"\xff"]) + whole[at + 1 :]
        )
        assert send_form(hearing, body).status_code in (200, 400)


# ---- Beside one another ----


def test_a_long_recording_holds_up_no_short_one_and_ends_when_its_client_leaves(hearing, jfk):
    before = hearing.metrics()["takt_recordings_total"]
    with leave_unread(hearing, file=wav(*[speech()] * 60)):
        wait_until(lambda: hearing.metrics()["takt_media_requests"] == 1)
        assert "country" in send(hearing, jfk.read_bytes()).json()["text"]
        hearing.answer(CHAT, messages=said("Hi"), max_tokens=2)
        assert hearing.metrics()["takt_media_requests"] == 1
    wait_until(lambda: hearing.metrics()["takt_media_requests"] == 0)
    assert hearing.metrics()["takt_recordings_total"] == before + 1
    assert hearing.open_requests() == 0
    hearing.logged(path=TRANSCRIPTIONS, status=499)


def test_a_deadline(hearing):
    error = error_of(send(hearing, wav(*[speech()] * 20), deadline_ms=200), 503)
    assert (error["code"], error["param"]) == ("deadline_unreachable", "deadline_ms")


def test_the_queue_is_bounded_and_a_stop_ends_its_work(whisper):
    long = wav(*[speech()] * 20)
    options = ["--streams", 1, "--queue", 1, "--drain-ms", 0, "--media-memory", "20MiB"]
    with Server(whisper, *options) as server:
        assert "--media-memory" in error_of(send(server, wav(silence(700))), 413)["message"]
        connections = [leave_unread(server, file=long) for _ in range(2)]
        wait_until(lambda: server.metrics()["takt_media_requests"] == 2)
        refused = send(server, QUIET)
        assert error_of(refused, 429)["code"] == "queue_full"
        assert refused.headers["Retry-After"] == "1"
    for connection in connections:
        with connection:
            assert b"the server is stopping" in connection.recv(4096)


# ---- In a chat ----


def test_a_recording_becomes_text_in_its_place(hearing, jfk):
    text = send(hearing, jfk.read_bytes()).json()["text"]
    parts = [written("He said:"), spoken(jfk.read_bytes()), spoken(QUIET), written("Who?")]
    heard, typed = said(parts), said(f"He said: {text} Who?")
    ask = {"max_tokens": 3, "temperature": 0, "logprobs": True}
    replies = [hearing.answer(CHAT, messages=messages, **ask) for messages in (heard, typed)]
    assert replies[0]["choices"] == replies[1]["choices"]
    assert replies[0]["usage"]["prompt_tokens"] == replies[1]["usage"]["prompt_tokens"]
    tokens = [hearing.answer("/tokenize", messages=messages) for messages in (heard, typed)]
    assert tokens[0] == tokens[1]


def test_a_response_takes_one_too_and_a_damaged_one_is_named(hearing):
    parts = [spoken(QUIET), {"type": "input_text", "text": "Hi"}]
    usage = [
        hearing.answer(RESPONSES, input=said(content), max_output_tokens=1)["usage"]["input_tokens"]
        for content in (parts, "Hi")
    ]
    assert usage[0] == usage[1]
    error = error_of(hearing.post(CHAT, {"messages": said([spoken(QUIET[:30])])}), 400)
    assert error["param"] == "messages[0].content[0].input_audio.data"


# ---- Which model ----


@pytest.mark.parametrize("seconds", [0.5, 20])
def test_a_server_with_no_speech_model(server, seconds):
    file = wav(silence(seconds))
    for reply in send(server, file), server.post(CHAT, {"messages": said([spoken(file)])}):
        assert "no speech model" in error_of(reply, 400)["message"]


def test_each_model_refuses_the_others_work(hearing):
    assert "language model" in error_of(send(hearing, QUIET, model="main"), 400)["message"]
    for path, body in [
        (CHAT, {"messages": said("Hi")}),
        (COMPLETIONS, {"prompt": "Hi"}),
        (RESPONSES, {"input": "Hi"}),
        (EMBEDDINGS, {"input": "Hi"}),
    ]:
        error = error_of(hearing.post(path, body | {"model": "ears"}), 400)
        assert "speech model" in error["message"]
    models = hearing.get("/v1/models").json()["data"]
    assert [(model["id"], model["takt"]["takes"]) for model in models] == [
        ("main", ["text"]),
        ("ears", ["speech"]),
    ]


def test_it_is_swapped_only_for_its_kind(hearing, whisper, toy_folder):
    for body in {"path": whisper}, {"model": "ears", "path": toy_folder}:
        assert "cannot be swapped" in error_of(hearing.ask_for("swap", **body), 422)["message"]
    error_of(hearing.ask_for("canary", to="ears", percent=10), 400)
    error_of(hearing.ask_for("swap", model="ears", path=whisper, context=100), 400)

    hearing.change("swap", model="ears", path=whisper, weights="f16")
    assert hearing.roster()["models"][1]["weights"] == "f16"
    assert send(hearing, QUIET).ok
    hearing.change("rollback", model="ears")
    assert hearing.roster()["models"][1]["weights"] == "q8_0"


def test_alone_it_keeps_to_its_plan_and_leaves_tasks_their_rules(whisper, jfk, tmp_path):
    options = ["--speech", whisper, *task_options(tmp_path, ALARMS)]
    budget = budget_of(*options)
    with Server(None, *options, "--memory", budget) as server:
        assert "country" in send(server, jfk.read_bytes(), model="whisper-1").json()["text"]
        assert server.answer(CLASSIFY, input="a drip")["rung"] == "rules"
        error_of(server.post(CHAT, {"messages": said("Hi")}), 400)
        assert server.metrics()["takt_memory_planned_bytes"] == budget
        assert server.status_bytes("VmHWM") <= budget


@pytest.mark.parametrize("option", [["--context", 256], ["--prefix-cache", "x"], ["--draft", 2]])
def test_alone_it_refuses_the_options_for_text(whisper, option):
    assert option[0] in refusal("serve", whisper, "--port", 0, *option, status=2)


def test_speech_must_name_a_speech_model(toy_folder):
    assert "Whisper" in refusal("serve", "--speech", toy_folder, "--port", 0, status=2)
