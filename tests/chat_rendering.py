"""Renders one chat with takt and with transformers."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from unittest import mock

from support import BUILD, run
from tokenizers import Tokenizer, models
from transformers import PreTrainedTokenizerFast
from transformers.utils import chat_template_utils

OK, ERR_ARGUMENT, ERR_BUDGET, ERR_TEMPLATE, ERR_LIMIT = 0, 1, 5, 7, 8


@dataclass
class Chat:
    template: str
    messages: list = field(default_factory=lambda: [{"role": "user", "content": "Hi"}])
    variables: dict = field(default_factory=dict)
    constants: dict = field(default_factory=lambda: {"bos_token": "<s>", "eos_token": "</s>"})
    date: str | None = "2028-02-29T14:05:09"
    add_generation_prompt: bool = True
    continues: bool = False
    budget_bytes: int = 256 << 20

    def request(self):
        return {
            **vars(self),
            "messages": [message_request(message) for message in self.messages],
            "variables": json.dumps(self.variables),
        }


def message_request(message):
    members = dict(message)
    request = {"role": members.pop("role")}
    if isinstance(members.setdefault("content", None), str):
        request["content"] = members.pop("content")
    if members:
        request["members"] = json.dumps(members)
    return request


def send(requests):
    """takt's replies, as tools/render_chat.c describes them."""
    lines = "".join(json.dumps(request) + "\n" for request in requests)
    output = run(BUILD / "tests" / "render_chat", stdin=lines).stdout
    replies = [json.loads(line) for line in output.splitlines()]
    assert len(replies) == len(requests)
    return replies


def render_all(chats):
    return send([chat.request() for chat in chats])


def render(template, **options):
    return render_all([Chat(template, **options)])[0]


@cache
def empty_tokenizer():
    return PreTrainedTokenizerFast(tokenizer_object=Tokenizer(models.BPE()))


def render_with_transformers(chat):
    with mock.patch.object(chat_template_utils, "datetime") as clock:
        clock.now.return_value = datetime.fromisoformat(chat.date)
        return empty_tokenizer().apply_chat_template(
            chat.messages,
            chat_template=chat.template,
            add_generation_prompt=chat.add_generation_prompt and not chat.continues,
            continue_final_message=chat.continues,
            tokenize=False,
            **chat.constants,
            **chat.variables,
        )


def expected_text(chat):
    """None if transformers fails."""
    try:
        return render_with_transformers(chat)
    except Exception:
        return None
