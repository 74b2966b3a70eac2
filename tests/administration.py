"""Models to swap between, and a server that has an administrator."""

import json
import threading

import numpy as np
import pytest
from serving import COMPLETIONS, Server
from support import takt, takt_json
from toy_model import TOKENIZER, make_weights, write_model

ADMIN = {"Authorization": "Bearer root"}
PROMPT = "The pump"
ASK = {"prompt": PROMPT, "max_tokens": 12, "temperature": 0, "ignore_eos": True}


class Toy:
    """A GGUF file, and what `takt run` makes of the prompt with it."""

    def __init__(self, folder, seed):
        chance = np.random.default_rng(seed)
        weights = make_weights(TOKENIZER)
        embedding = weights["model.embed_tokens.weight"]
        weights["lm_head.weight"] = chance.permutation(embedding)
        self.path = folder / f"toy-{seed}.gguf"
        takt("quantize", write_model(folder, TOKENIZER, weights), "-o", self.path, "--quiet")
        options = ["--raw", "--max-tokens", 12, "--temperature", 0, "--ignore-eos"]
        self.text = takt_json("run", self.path, PROMPT, *options)["text"]


@pytest.fixture(scope="session")
def toys(tmp_path_factory):
    first, second = (Toy(tmp_path_factory.mktemp("toy"), seed) for seed in (1, 2))
    assert first.text != second.text
    return first, second


class AdministeredServer(Server):
    def __init__(self, model, *options, **settings):
        super().__init__(model, "--admin-key", "root", "--model-name", "main", *options, **settings)

    def ask_for(self, action, **body):
        content = json.dumps(body, default=str)
        return self.request("POST", f"/admin/models/{action}", ADMIN, data=content)

    def change(self, action, **body):
        response = self.ask_for(action, **body)
        assert response.status_code == 200, response.text
        return response.json()

    def roster(self):
        return self.get("/admin/models", headers=ADMIN).json()

    def says(self, headers=None, **body):
        reply = self.answer(COMPLETIONS, headers, **ASK | body)
        return reply["model"], reply["choices"][0]["text"]


class Load:
    """Clients that keep asking, inside its `with` block. Each reply is a status and a text."""

    def __init__(self, server, clients=4):
        self.server = server
        self.replies = []
        self.is_over = threading.Event()
        self.threads = [threading.Thread(target=self.keep_asking) for _ in range(clients)]

    def keep_asking(self):
        while not self.is_over.is_set():
            try:
                response = self.server.post(COMPLETIONS, ASK | {"cache_prompt": False})
                text = response.json()["choices"][0]["text"] if response.ok else response.text
                self.replies.append((response.status_code, text))
            except OSError as fault:
                self.replies.append((0, str(fault)))

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, *failure):
        self.is_over.set()
        for thread in self.threads:
            thread.join()
