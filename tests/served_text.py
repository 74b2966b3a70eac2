"""What the tests of a served language model ask about its prompts and its plan."""

from support import takt_json
from toy_model import TOKENIZER


def prompt_of(server, messages, **fields):
    """What a toy model's template makes of a conversation."""
    tokens = server.answer("/tokenize", messages=messages, **fields)["tokens"]
    return TOKENIZER.decode(tokens, skip_special_tokens=False)


def cached_tokens(reply):
    return reply["usage"]["prompt_tokens_details"]["cached_tokens"]


def plan_of(*arguments):
    """The plan of a `Server` with this model, if any, and these options."""
    return takt_json("plan", "--serve", "--threads", 1, *arguments)


def budget_of(*arguments):
    return plan_of(*arguments)["total_bytes"]
