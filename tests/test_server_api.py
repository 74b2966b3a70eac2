"""Each route, through OpenAI's own client and against OpenAI's own schemas."""

import numpy as np
import openai
import pytest
from served_text import prompt_of
from serving import CHAT, COMPLETIONS, RESPONSES, Server, error_of, only, said
from support import takt_json
from toy_model import END, START, TOKENIZER, write_scripted_model

# The client calls /v1/completions deprecated.
pytestmark = pytest.mark.filterwarnings("ignore:deprecated")

ENDLESS = {"ignore_eos": True}
# A chat's prompt ends with a newline, or with a space when thinking is off.
SCRIPTS = [f"\n<think>hm</think>OK{END}", " O", f"1温🔧{END}", "2x<END>y", f"3[a{END}", "4z.\n"]


@pytest.fixture(scope="module")
def scripted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scripted")
    model = write_scripted_model(folder, SCRIPTS, ["<think>", "</think>", ".\n"])
    with Server(model, "--context", 512) as running:
        yield running


def joined(chunks, member):
    return "".join(chunk["choices"][0]["delta"].get(member, "") for chunk in chunks)


# ---- Chat completions ----


def test_a_chat_gets_the_answer_of_takt_run(client, toy_folder):
    options = ["--max-tokens", 20, "--ignore-eos", "--temperature", 0.8, "--seed", 5]
    expected = takt_json("run", toy_folder, "Hi", *options, "--logprobs", 2)
    reply = client.chat.completions.create(
        model="gpt-4o",
        messages=said("Hi"),
        max_completion_tokens=20,
        temperature=0.8,
        seed=5,
        logprobs=True,
        top_logprobs=2,
        extra_body=ENDLESS,
    )
    (choice,) = reply.choices
    assert (reply.model, choice.finish_reason) == ("toy", "length")
    assert choice.message.content == expected["text"]
    assert reply.usage.prompt_tokens == expected["prompt_tokens"]
    assert reply.usage.total_tokens == expected["prompt_tokens"] + 20
    for entry, known in zip(choice.logprobs.content, expected["logprobs"], strict=True):
        assert np.float32(entry.logprob) == np.float32(known["logprob"])
        assert [top.logprob for top in entry.top_logprobs] == [t["logprob"] for t in known["top"]]


def test_a_stream_suits_a_strict_client(client):
    request = {"model": "toy", "messages": said("Hi"), "max_tokens": 30, "n": 3, "seed": 1}
    request |= {"temperature": 1, "extra_body": ENDLESS}
    whole = client.chat.completions.create(**request)
    *chunks, totals = client.chat.completions.create(
        **request, stream=True, stream_options={"include_usage": True}
    )
    assert len({choice.message.content for choice in whole.choices}) == 3
    for choice in whole.choices:
        pieces = [chunk.choices[0] for chunk in chunks if chunk.choices[0].index == choice.index]
        assert pieces[0].delta.role == "assistant"
        assert "".join(piece.delta.content or "" for piece in pieces) == choice.message.content
        assert [piece.finish_reason for piece in pieces] == [None] * (len(pieces) - 1) + ["length"]
    assert totals.choices == []
    assert totals.usage.completion_tokens == 90
    assert totals.usage.prompt_tokens == whole.usage.prompt_tokens
    assert totals.takt["seed"] == chunks[-1].takt["seed"] == 1


def test_seeds(server):
    def sample(**seed):
        request = {"max_tokens": 20, "temperature": 0.8, "cache_prompt": False} | ENDLESS
        reply = server.answer(CHAT, messages=said("Hi"), **request, **seed)
        return reply["choices"][0]["message"]["content"], reply["takt"]["seed"]

    assert sample(seed=42) == sample(seed=42)
    assert sample(seed=42)[0] != sample(seed=43)[0]
    assert sample(seed=-7)[1] == -7
    text, drawn = sample()
    assert sample(seed=drawn) == (text, drawn)


@pytest.mark.parametrize(
    ("field", "option", "value"),
    [
        ("top_k", "--top-k", 3),
        ("top_p", "--top-p", 0.2),
        ("min_p", "--min-p", 0.5),
        ("repetition_penalty", "--repetition-penalty", 3),
        ("repeat_penalty", "--repetition-penalty", 3),
        ("presence_penalty", "--presence-penalty", -2),
        ("frequency_penalty", "--frequency-penalty", -2),
    ],
)
def test_each_sampling_field_is_its_option(server, toy_folder, field, option, value):
    options = ["--raw", "--max-tokens", 40, "--ignore-eos", "--temperature", 1, "--seed", 2]
    request = {"prompt": "Hi", "max_tokens": 40, "temperature": 1, "seed": 2} | ENDLESS
    text = server.answer(COMPLETIONS, **request, **{field: value})["choices"][0]["text"]
    assert text == takt_json("run", toy_folder, "Hi", *options, option, value)["text"]
    assert text != server.answer(COMPLETIONS, **request)["choices"][0]["text"]


def test_what_reaches_the_template(server):
    parts = [{"type": "text", "text": "Hi "}, {"type": "text", "text": END}]
    messages = [
        {"role": "developer", "content": "Be kind."},
        {"role": "user", "name": "-Ann", "content": parts},
    ]
    prompt = prompt_of(server, messages, chat_template_kwargs={"opening": "So: "})
    turns = f"<|turn|>system\nBe kind.{END}<|turn|>user-Ann\nHi {END}{END}"
    assert prompt == f"{START}{turns}<|turn|>assistant\nSo: "
    tokens = server.answer("/tokenize", messages=messages)["tokens"]
    assert tokens.count(TOKENIZER.token_to_id(END)) == 2


@pytest.mark.parametrize(
    ("fields", "ending"),
    [
        ({}, "Half"),
        ({"continue_final_message": True, "add_generation_prompt": False}, "Half"),
        ({"continue_final_message": False}, f"Half{END}<|turn|>assistant\n"),
        ({"add_generation_prompt": True}, f"Half{END}<|turn|>assistant\n"),
    ],
)
def test_a_last_message_from_the_assistant(server, fields, ending):
    messages = [*said("Hi"), {"role": "assistant", "content": "Half"}]
    assert prompt_of(server, messages, **fields).endswith(ending)


def test_old_turns_are_dropped_only_when_asked(scripted):
    system = {"role": "system", "content": "Be kind."}
    turn = [*said("q" * 30), {"role": "assistant", "content": "r" * 30}]
    messages = [system, *turn * 8, *said("Now?")]
    count = scripted.answer("/tokenize", messages=messages)["count"]
    error = error_of(scripted.post(CHAT, {"messages": messages}), 400)
    assert (error["code"], error["param"]) == ("context_length_exceeded", "messages")
    assert f"{count} tokens" in error["message"]
    assert "512" in error["message"]

    fitting = scripted.answer("/tokenize", messages=[system, *turn * 4, *said("Now?")])["count"]
    request = {"truncation": "auto", "max_tokens": 512 - fitting}
    reply = scripted.answer(CHAT, messages=messages, **request)
    assert (reply["usage"]["prompt_tokens"], reply["takt"]["dropped_messages"]) == (fitting, 8)
    request = {"truncation": "auto", "max_output_tokens": 513 - fitting}
    assert scripted.answer(RESPONSES, input=messages, **request)["takt"]["dropped_messages"] == 10


# ---- Thinking ----


def test_reasoning_has_its_own_field(scripted):
    reply = scripted.answer(CHAT, messages=said("Hi"))
    message = reply["choices"][0]["message"]
    assert (message["reasoning_content"], message["content"]) == ("hm", "OK")
    assert (reply["choices"][0]["finish_reason"], reply["takt"]["finish"]) == (
        "stop",
        "end_of_turn",
    )
    assert reply["usage"]["completion_tokens_details"]["reasoning_tokens"] == 4

    chunks = scripted.answer(CHAT, messages=[*said("Hi"), message, *said("And?")], stream=True)
    assert (joined(chunks, "reasoning_content"), joined(chunks, "content")) == ("hm", "OK")
    raw = scripted.answer(COMPLETIONS, prompt="\n")
    assert raw["choices"][0]["text"] == "<think>hm</think>OK"


@pytest.mark.parametrize(
    "off",
    [
        {"enable_thinking": False},
        {"reasoning_effort": "none"},
        {"chat_template_kwargs": {"enable_thinking": False}},
    ],
)
def test_thinking_can_be_turned_off(scripted, off):
    message = scripted.answer(CHAT, messages=said("Hi"), **off)["choices"][0]["message"]
    assert message == {"role": "assistant", "content": "OK", "refusal": None}


# ---- Text ----


@pytest.mark.parametrize(
    ("fields", "text", "finish"),
    [
        ({"prompt": "1"}, "温🔧", "end_of_turn"),
        ({"prompt": "1", "max_tokens": 5}, "温\ufffd", "max_tokens"),
        ({"prompt": "2", "stop": "<END>"}, "x", "stop_string"),
        ({"prompt": "3", "stop": ["[a]"]}, "[a", "end_of_turn"),
        ({"prompt": "4", "stop": "\n"}, "z.", "stop_string"),
    ],
)
def test_text_is_whole_and_stops_where_it_should(scripted, fields, text, finish):
    reply = scripted.answer(COMPLETIONS, **fields)
    assert (reply["choices"][0]["text"], reply["takt"]["finish"]) == (text, finish)
    chunks = scripted.answer(COMPLETIONS, **fields, stream=True)
    assert "".join(chunk["choices"][0]["text"] for chunk in chunks) == text


def test_part_of_a_character_has_its_bytes_and_can_come_back(scripted):
    request = {"chat_template_kwargs": {"opening": "1"}, "logprobs": True, "max_tokens": 5}
    (choice,) = scripted.answer(CHAT, messages=said("Hi"), **request)["choices"]
    entries = choice["logprobs"]["content"]
    assert [entry["bytes"] for entry in entries] == [[byte] for byte in "温🔧".encode()[:5]]
    assert entries[0]["token"] == "\\xe6"
    history = [*said("Hi"), choice["message"], *said("And?")]
    assert scripted.answer(CHAT, messages=history)["choices"][0]["message"]["content"] == "OK"


@pytest.mark.parametrize("character", ['"', "\\", "\n", "\0", "\x1b"])
def test_escapes(server, character):
    request = {"messages": said(character), "max_tokens": 2, "logit_bias": only(character)}
    assert joined(server.answer(CHAT, **request, stream=True), "content") == character * 2


# ---- Completions ----


def test_every_form_of_prompt(client):
    def texts(prompt, **options):
        request = {"model": "toy", "prompt": prompt, "extra_body": ENDLESS}
        return [choice.text for choice in client.completions.create(**request, **options).choices]

    pump, valve = TOKENIZER.encode("pump").ids, TOKENIZER.encode("valve").ids
    (first,), (second,) = texts("pump"), texts(valve)
    assert first != second
    assert texts(["pump", "valve"]) == texts([pump, valve]) == [first, second]
    assert texts(["pump", "valve"], n=2) == [first, first, second, second]
    assert texts(pump, echo=True) == [f"{START}pump{first}"]


def test_echo_scores_a_prompt_as_generation_does(client):
    request = {"model": "toy", "logprobs": 2}
    (generated,) = client.completions.create(
        **request, prompt="é:", max_tokens=3, logit_bias=only("a")
    ).choices
    request |= {"prompt": "é:aaa", "max_tokens": 0, "echo": True}
    (scored,) = client.completions.create(**request).choices
    assert scored.text == "é:aaa"
    assert scored.logprobs.tokens == [START, "\\xc3", "\\xa9", ":", "a", "a", "a"]
    assert scored.logprobs.text_offset == [0, 0, 1, 1, 2, 3, 4]
    assert scored.logprobs.token_logprobs[0] is None
    assert scored.logprobs.token_logprobs[4:] == generated.logprobs.token_logprobs
    assert scored.logprobs.top_logprobs[4:] == generated.logprobs.top_logprobs
    (chunk,) = client.completions.create(**request, stream=True)
    assert chunk.choices == [scored]


# ---- Responses ----


def test_a_response_is_a_chat(server, client):
    messages = [{"role": "system", "content": "Be kind."}, *said("Hi")]
    chat = server.answer(CHAT, messages=messages, max_tokens=20, **ENDLESS)
    response = client.responses.create(
        model="toy", instructions="Be kind.", input="Hi", max_output_tokens=20, extra_body=ENDLESS
    )
    assert response.output_text == chat["choices"][0]["message"]["content"]
    assert (response.status, response.instructions) == ("incomplete", "Be kind.")
    assert response.incomplete_details.reason == "max_output_tokens"
    assert response.usage.total_tokens == chat["usage"]["total_tokens"]


def test_a_streamed_response_and_its_next_turn(scripted):
    with scripted.client() as client:
        with client.responses.stream(model="toy", input="Hi") as stream:
            events = list(stream)
            response = stream.get_final_response()
        assert [event.sequence_number for event in events] == list(range(len(events)))
        assert [event.delta for event in events if event.type.endswith("delta")] == list("hmOK")
        reasoning, _ = response.output
        assert (reasoning.content[0].text, response.output_text) == ("hm", "OK")
        assert response.status == "completed"

        history = [*said("Hi"), *response.output, *said("And?")]
        following = client.responses.create(
            model="toy", input=history, reasoning={"effort": "none"}
        )
    assert [item.type for item in following.output] == ["message"]
    messages = [*said("Hi"), {"role": "assistant", "content": "OK"}, *said("And?")]
    prompt = scripted.answer("/tokenize", messages=messages, enable_thinking=False)
    assert following.usage.input_tokens == prompt["count"]


# ---- The small routes ----


def test_models(client):
    assert [model.id for model in client.models.list()] == ["toy"]
    assert client.models.retrieve("toy").takt["context_tokens"] == 4096


def test_tokenize(server):
    text = f"温\0{END}"
    parsed = server.answer("/tokenize", content=text, parse_special=True)
    assert parsed == {"tokens": TOKENIZER.encode(text).ids, "count": 6}
    plain = server.answer("/tokenize", prompt=text, add_special=False)
    assert plain["count"] == len(text.encode())


def test_the_client_understands_a_refusal(client):
    with pytest.raises(openai.BadRequestError) as refusal:
        client.chat.completions.create(model="toy", messages=said("Hi"), temperature=-1)
    assert refusal.value.param == "temperature"


@pytest.mark.full_speed
def test_a_real_model_answers(real_model):
    question = said("What is the capital of France?")
    with Server(real_model, "--context", 256) as server, server.client() as client:
        reply = client.chat.completions.create(model="any", messages=question, max_tokens=12)
        assert "Paris" in reply.choices[0].message.content
        begun = [*question, {"role": "assistant", "content": "The capital of France is"}]
        rest = client.responses.create(model="any", input=begun, max_output_tokens=1)
        assert rest.output_text == " Paris"


# ---- OpenAI's schemas ----


@pytest.mark.parametrize("extras", [{}, {"max_tokens": 2, "n": 2, "top_logprobs": 2}])
def test_chat_replies_fit_the_schema(scripted, validate, extras):
    request = {"messages": said("Hi")} | extras
    validate("CreateChatCompletionResponse", scripted.answer(CHAT, **request))
    chunks = scripted.answer(CHAT, **request, stream=True, stream_options={"include_usage": True})
    validate("CreateChatCompletionStreamResponse", *chunks)


@pytest.mark.parametrize("extras", [{}, {"logprobs": 2, "n": 2}])
def test_completions_fit_the_schema(scripted, validate, extras):
    validate("CreateCompletionResponse", scripted.answer(COMPLETIONS, prompt="1", **extras))
    for chunk in scripted.answer(COMPLETIONS, prompt="1", **extras, stream=True):
        # Chunks share the whole reply's schema, which has no place for a reason yet to come.
        chunk["choices"][0]["finish_reason"] = chunk["choices"][0]["finish_reason"] or "stop"
        validate("CreateCompletionResponse", chunk)


@pytest.mark.parametrize(
    "extras", [{}, {"max_output_tokens": 2}, {"top_logprobs": 2, "metadata": {"line": "3"}}]
)
def test_responses_fit_the_schema(scripted, validate, extras):
    validate("Response", scripted.answer(RESPONSES, input="Hi", **extras))
    validate("ResponseStreamEvent", *scripted.answer(RESPONSES, input="Hi", **extras, stream=True))


def test_models_and_errors_fit_the_schema(server, validate):
    validate("ListModelsResponse", server.get("/v1/models").json())
    validate("ErrorResponse", server.get("/v2").json(), server.post(CHAT, {}).json())


def fields_of(schemas, schema):
    if "$ref" in schema:
        return fields_of(schemas, schemas[schema["$ref"].split("/")[-1]])
    inherited = [fields_of(schemas, part) for part in schema.get("allOf", [])]
    return set(schema.get("properties", {})).union(*inherited)


@pytest.mark.parametrize(
    ("path", "name", "body"),
    [
        (CHAT, "CreateChatCompletionRequest", {"messages": said("Hi"), "max_tokens": 1}),
        (COMPLETIONS, "CreateCompletionRequest", {"prompt": "Hi"}),
        (RESPONSES, "CreateResponse", {"input": "Hi", "max_output_tokens": 1}),
    ],
)
def test_every_field_of_openai_is_known(server, schemas, path, name, body):
    nulls = dict.fromkeys(fields_of(schemas, schemas[name]))
    assert len(nulls) > 15
    server.answer(path, **nulls | body)
