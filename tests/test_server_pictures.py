"""Pictures in chats and responses, on a small model with random weights."""

import base64
import io
import json
import random
import select
import socket
from concurrent.futures import ThreadPoolExecutor

import media_files
import pytest
import torch
from administration import AdministeredServer
from media_models import make_picture_model, make_processor, picture_bytes, write_picture_model
from mock_remote import MockRemote
from PIL import Image
from served_media import data_url, shown, written
from served_tasks import NO_PROXY
from served_text import budget_of, cached_tokens
from serving import CHAT, MIB, RESPONSES, Server, error_of, request_bytes, said, wait_until

RED, BLUE = picture_bytes("red"), picture_bytes("blue")
QUESTION = written("What colour is it?")
ASK = {"max_tokens": 4, "temperature": 0, "ignore_eos": True, "top_logprobs": 5}
URL = "messages[0].content[0].image_url.url"


def noisy(width, height):
    """A PNG file of three bytes for each pixel."""
    pixels = media_files.noise(width, height, seed=width)
    return media_files.saved(Image.fromarray(pixels), "PNG", compress_level=0)


def ask(server, *parts, **body):
    return server.answer(CHAT, messages=said(list(parts)), **ASK | body)


def logprobs_of(reply, choice=0):
    return reply["choices"][choice]["logprobs"]["content"]


def refusal_of(server, *parts, status=400, **body):
    return error_of(server.post(CHAT, {"messages": said(list(parts))} | ASK | body), status)


@pytest.fixture(scope="module")
def picture_model(tmp_path_factory):
    return write_picture_model(tmp_path_factory.mktemp("seeing"))


@pytest.fixture(scope="module")
def seeing(picture_model):
    with Server(picture_model, "--context", 1024, "--weights", "f16", "--log-prompts") as server:
        yield server


# ---- Answers ----


def test_the_first_token_is_that_of_transformers(seeing, validate):
    files = [noisy(90, 70), noisy(40, 100)]
    reply = ask(seeing, written("This "), shown(files[0]), written(" or "), shown(files[1]))
    validate("CreateChatCompletionResponse", reply)

    processor = make_processor()
    parts = [written("This "), {"type": "image"}, written(" or "), {"type": "image"}]
    prompt = processor.apply_chat_template(said(parts), add_generation_prompt=True)
    pictures = [Image.open(io.BytesIO(file)) for file in files]
    inputs = processor(text=prompt, images=pictures, add_special_tokens=False, return_tensors="pt")
    with torch.no_grad():
        expected = make_picture_model(processor)(**inputs).logits[0, -1].log_softmax(0)
    assert reply["usage"]["prompt_tokens"] == inputs.input_ids.shape[1]
    found = [each["logprob"] for each in logprobs_of(reply)[0]["top_logprobs"]]
    assert found == pytest.approx(expected.topk(5).values.tolist(), abs=0.03)


def test_blue_is_not_taken_for_red_and_red_again_is_cached(seeing):
    red, blue, again = (ask(seeing, shown(file), QUESTION) for file in (RED, BLUE, RED))
    assert red["usage"]["prompt_tokens"] == blue["usage"]["prompt_tokens"]
    assert logprobs_of(blue) != logprobs_of(red) == logprobs_of(again)
    assert logprobs_of(blue) == logprobs_of(ask(seeing, shown(BLUE), QUESTION, cache_prompt=False))
    assert cached_tokens(blue) < 16
    assert cached_tokens(again) >= 64


def test_nor_does_the_reply_cache_take_one_for_the_other(seeing):
    replies = [ask(seeing, shown(file), top_logprobs=None) for file in (RED, BLUE, RED)]
    assert [reply["takt"]["reused_reply"] for reply in replies] == [False, False, True]


def test_low_detail_is_one_tile(seeing):
    tokens = {
        detail: ask(seeing, shown(RED, detail=detail))["usage"]["prompt_tokens"]
        for detail in ("low", "high", "auto")
    }
    assert tokens["low"] + 64 < tokens["high"] == tokens["auto"]


def test_the_client_gets_the_same_from_a_response_and_from_each_sample(seeing):
    chat = ask(seeing, shown(RED, detail="low"), QUESTION, n=3)
    assert logprobs_of(chat, 0) == logprobs_of(chat, 2)
    parts = [
        {"type": "input_image", "image_url": data_url(RED), "detail": "low"},
        QUESTION | {"type": "input_text"},
    ]
    with seeing.client().responses.stream(
        model="any", input=said(parts), max_output_tokens=4, temperature=0
    ) as stream:
        response = list(stream)[-1].response
    assert response.output_text == chat["choices"][0]["message"]["content"]
    assert response.usage.input_tokens == chat["usage"]["prompt_tokens"]


def test_text_beside_a_picture_cannot_spell_one(seeing):
    plain, spelt = (ask(seeing, shown(RED), written(text)) for text in ("x", "x<image>"))
    assert 1 < spelt["usage"]["prompt_tokens"] - plain["usage"]["prompt_tokens"] <= len("<image>")


@pytest.mark.parametrize(
    "spell",
    [
        lambda url: url.replace("+", "\\u002B"),
        lambda url: url.replace("/", "\\/"),
        lambda url: "\\r\\n".join(url[at : at + 76] for at in range(0, len(url), 76)),
        lambda url: url.replace("+", "-").replace("/", "_").rstrip("="),
        lambda url: url.replace("data:image/png;", "DATA:application/octet-stream;name=a.png;"),
    ],
    ids=[".NET", "PHP", "lines", "for URLs", "another type"],
)
def test_base64_as_clients_write_it(seeing, spell):
    for padding in range(3):
        file = noisy(20, 20) + bytes(padding)
        body = json.dumps({"messages": said([shown(file)])} | ASK, indent=padding or None)
        spelt = body.replace(data_url(file), spell(data_url(file)))
        assert spelt != body
        reply = seeing.request("POST", CHAT, data=spelt).json()
        assert logprobs_of(reply) == logprobs_of(ask(seeing, shown(file)))


def test_what_only_looks_like_a_part_stays_as_it_is(seeing):
    quoted = json.dumps(said([shown(RED)]))[:150] + "\\"
    metadata = {"a": [[{"b": shown(RED)}]], "image_url": "here"}
    reply = seeing.post(CHAT, {"messages": said(quoted), "metadata": metadata} | ASK)
    line = seeing.logged(id=reply.headers["X-Request-Id"])
    assert (line["request"]["messages"], line["request"]["metadata"]) == (said(quoted), metadata)


def test_the_log_and_the_metrics_count_pictures_and_show_none(seeing):
    before = seeing.metrics()
    reply = seeing.post(CHAT, {"messages": said([shown(RED), shown(BLUE), QUESTION])} | ASK)
    line = seeing.logged(id=reply.headers["X-Request-Id"])
    assert line["pictures"] == 2
    assert line["request"]["messages"][0]["content"][2] == QUESTION
    assert base64.b64encode(RED).decode()[:16] not in json.dumps(line)
    after = seeing.metrics()
    assert after["takt_pictures_total"] - before["takt_pictures_total"] == 2
    assert after["takt_picture_seconds_total"] > before["takt_picture_seconds_total"]
    assert after["takt_memory_bytes:media"] == 160 * MIB
    assert seeing.get("/v1/models/any").json()["takt"]["takes"] == ["text", "pictures"]


# ---- Long conversations ----


def turns(count, detail):
    messages = []
    for number in range(count):
        messages += said([shown(picture_bytes((number, 99, 0)), detail=detail), QUESTION])
        messages += [{"role": "assistant", "content": "Green."}]
    return messages[:-1]


@pytest.mark.full_speed
@pytest.mark.parametrize(
    ("count", "detail", "cause"),
    [(9, "high", "the prompt has"), (14, "high", "pictures alone"), (20, "low", "limit is 16")],
)
def test_old_turns_are_dropped_with_their_pictures(seeing, count, detail, cause):
    messages = turns(count, detail)
    assert cause in error_of(seeing.post(CHAT, {"messages": messages} | ASK), 400)["message"]
    reply = seeing.answer(CHAT, messages=messages, truncation="auto", **ASK)
    dropped = reply["takt"]["dropped_messages"]
    kept = seeing.answer(CHAT, messages=messages[dropped:], cache_prompt=False, **ASK)
    assert logprobs_of(reply) == logprobs_of(kept)
    one_more = seeing.post(CHAT, {"messages": messages[dropped - 2 :]} | ASK)
    assert not one_more.ok or one_more.json()["usage"]["prompt_tokens"] > 1024 - 4


# ---- Refusals ----


def at(url):
    return {"type": "image_url", "image_url": {"url": url}}


@pytest.mark.parametrize(
    ("part", "param", "cause"),
    [
        (at("data:image/png,%89PNG"), URL, "data URL"),
        (at("valve.png"), URL, "fetches no URL"),
        (at("(attachment 1: a picture)"), URL, "data URL"),
        (at(7), URL, "data URL"),
        (at("data:image/png;base64,iVBO*w=="), URL, "not valid base64"),
        (at("data:image/png;base64,iVBORw==iVBO"), URL, "not valid base64"),
        (at("data:image/png;base64,"), URL, "empty"),
        (shown(RED[:-30]), URL, "PNG"),
        (shown(media_files.saved(media_files.scene(), "GIF")), URL, "GIF"),
        (shown(media_files.png(6000, 6000, 1, 0, bytes(751 * 6000))), URL, "limit"),
        (shown(RED, detail="best"), "messages[0].content[0].image_url.detail", "low"),
        (at("") | {"image_url": data_url(RED)}, "messages[0].content[0].image_url", "an object"),
        ({"type": "input_image", "file_id": "f"}, "messages[0].content[0].file_id", "data URL"),
        ({"type": "file"}, "messages[0].content[0].type", "input_audio"),
    ],
)
def test_a_part_is_refused_by_name(seeing, part, param, cause):
    error = refusal_of(seeing, part)
    assert error["param"] == param
    assert cause in error["message"]


def test_no_url_is_fetched(seeing):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/valve.png"
        assert "fetches no URL" in refusal_of(seeing, at(url))["message"]
        assert select.select([listener], [], [], 0)[0] == []


def test_only_a_users_message_has_pictures_and_they_have_no_tokens(seeing):
    messages = [{"role": "system", "content": [shown(RED)]}, *said("Hi")]
    assert "user's" in error_of(seeing.post(CHAT, {"messages": messages}), 400)["message"]
    error = error_of(seeing.post("/tokenize", {"messages": said([shown(RED)])}), 400)
    assert "no token ids" in error["message"]
    assert "at most 64" in refusal_of(seeing, *[shown(RED)] * 65)["message"]


@pytest.mark.parametrize("side", [8, 256, 600], ids=["small", "just past the limit", "a photo"])
def test_a_picture_for_a_text_model(server, side):
    error = refusal_of(server, shown(noisy(side, side)))
    assert error["code"] == "unsupported_parameter"
    assert "picture" in error["message"]
    parts = [{"type": "input_image", "image_url": data_url(noisy(side, side))}]
    assert "picture" in error_of(server.post(RESPONSES, {"input": said(parts)}), 400)["message"]


@pytest.mark.full_speed
def test_each_limit_on_size(picture_model):
    with Server(picture_model, "--max-upload", "1MiB", "--media-memory", "4MiB") as server:
        assert ask(server, shown(noisy(500, 500)))["usage"]["prompt_tokens"] > 64
        for parts, option in [
            ([shown(noisy(600, 600))], "--max-upload"),
            ([shown(RED), written("a" * 300_000)], "--max-body"),
            ([shown(picture_bytes("red", (2000, 2000)))], "--media-memory"),
        ]:
            assert option in refusal_of(server, *parts, status=413)["message"]
        error_of(server.post("/v1/completions", {"prompt": "a" * 300_000}), 413)
        error_of(server.post("/nowhere", {"prompt": "a" * 300_000}), 404)
        wait_until(lambda: server.metrics()["takt_upload_bytes"] == 0)


def test_an_upload_that_has_the_room_shuts_out_only_other_uploads(picture_model):
    body = {"messages": said([shown(noisy(500, 500))])} | ASK
    with Server(picture_model, "--max-upload", "1MiB") as server:
        with server.connect() as slow:
            slow.sendall(request_bytes(CHAT, body)[:-1])
            wait_until(lambda: server.metrics()["takt_upload_bytes"] > 1_000_000)
            refused = server.post(CHAT, body)
            assert error_of(refused, 503)["code"] == "buffers_full"
            assert refused.headers["Retry-After"] == "1"
            ask(server, shown(RED))
        wait_until(lambda: server.metrics()["takt_upload_bytes"] == 0)
        in_chunks = server.request("POST", CHAT, data=iter([json.dumps(body).encode()]))
        assert logprobs_of(in_chunks.json()) == logprobs_of(server.answer(CHAT, **body))


# ---- Other models ----


def test_canaries_shadows_and_swaps(picture_model, toy_folder):
    options = ["--model", f"text={toy_folder}", "--model", f"twin={picture_model}"]
    with AdministeredServer(picture_model, *options, "--context", 512) as server:
        expected = logprobs_of(ask(server, shown(RED)))
        assert "takes only text" in refusal_of(server, shown(RED), model="text")["message"]

        server.change("canary", to="text", percent=100)
        assert (ask(server, QUESTION)["model"], ask(server, shown(RED))["model"]) == (
            "text",
            "main",
        )
        server.change("canary", to="twin", percent=50)
        assert [ask(server, shown(RED))["model"] for _ in range(4)] == ["main", "twin"] * 2
        server.change("canary", percent=0)

        server.change("shadow", to="twin", percent=100)
        ask(server, shown(RED))
        assert server.metrics()["takt_shadow_answers_total:twin:skipped"] == 1

        with ThreadPoolExecutor(3) as pool:
            replies = [pool.submit(ask, server, shown(RED)) for _ in range(24)]
            while not replies[-1].done():
                server.change("swap", path=picture_model)
        assert all(logprobs_of(reply.result()) == expected for reply in replies)
        wait_until(lambda: server.roster()["retiring"] == 0)


def test_pictures_stay_on_the_machine(picture_model):
    options = ["--context", 256, "--remote-chat", "context"]
    with (
        MockRemote() as mock,
        Server(picture_model, *mock.options(), *options, env=NO_PROXY) as server,
    ):
        error = refusal_of(server, shown(RED), written("x" * 300))
        assert "stay on this machine" in error["message"]
        assert mock.requests == []
        assert ask(server, written("x" * 300))["takt"]["rung"] == "remote"


# ---- Memory ----


def test_clients_that_leave_hold_nothing(seeing):
    body = {"messages": said([shown(noisy(400, 300))] * 6)} | ASK
    for _ in range(8):
        with seeing.send(CHAT, **body):
            pass
    held = ["takt_media_requests", "takt_upload_bytes", "takt_requests:running"]
    wait_until(lambda: dict.fromkeys(held, 0).items() <= seeing.metrics().items())
    assert seeing.answer(CHAT, **body)["usage"]["prompt_tokens"] > 6 * 64


@pytest.mark.full_speed
def test_500_pictures_under_1_gib(picture_model):
    chance = random.Random(1)
    with Server(picture_model, "--memory", "1GiB") as server:
        resident, answers = [], set()
        for count in (50, 450):
            for _ in range(count):
                size = chance.randrange(32, 400), chance.randrange(32, 400)
                reply = ask(server, shown(picture_bytes(tuple(chance.randbytes(3)), size)))
                answers.add(json.dumps(logprobs_of(reply)))
            resident.append(server.status_bytes("VmRSS"))
        assert server.status_bytes("VmHWM") <= server.metrics()["takt_memory_planned_bytes"]
        assert server.metrics()["takt_memory_planned_bytes"] <= 1024 * MIB
    assert len(answers) == 500
    assert resident[1] - resident[0] < MIB


@pytest.mark.full_speed
def test_the_budget_holds_when_every_client_sends_a_large_photo(picture_model):
    options = ["--context", 256, "--media-memory", "48MiB"]
    budget = budget_of(picture_model, *options)
    sides = [2500, 2500, 1200, 1200, 600]
    bodies = [json.dumps({"messages": said([shown(noisy(n, n))])} | ASK) for n in sides]
    assert len(bodies[0]) > 25_000_000

    def status_of(body):
        try:
            return server.request("POST", CHAT, data=body).status_code
        except OSError:  # It was refused, and then closed while it was still sending.
            return 503

    with Server(picture_model, *options, "--memory", budget) as server:
        assert status_of(bodies[0]) == 200
        with ThreadPoolExecutor(10) as pool:
            statuses = set(pool.map(status_of, bodies * 6))
        assert server.status_bytes("VmHWM") <= budget
    assert {200} <= statuses <= {200, 429, 503}
