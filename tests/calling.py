"""Toy models that call tools, and the parts of requests to them."""

from toy_model import END, write_scripted_model

# ---- Models ----


def template_with(call, separator="", guard=""):
    """A prompt ends with the variable `cue`, which picks a script, or with R after a result."""
    return (
        "{% for tool in tools or [] %}{{ tool | tojson }}{% endfor %}"
        "{% for message in messages %}"
        "<|turn|>{{ message.role }}{{ message.tool_call_id }}\n{{ message.content }}"
        + guard
        + "{% for call in message.tool_calls or [] %}"
        + "{% set name = call.function.name %}{% set arguments = call.function.arguments %}"
        + "{% if not loop.first %}{{ '"
        + separator
        + "' }}{% endif %}"
        + call
        + "{% endfor %}<|end|>{% endfor %}"
        "{% if add_generation_prompt %}<|turn|>assistant\n"
        "{{ 'R' if messages[-1].role == 'tool' else cue }}{% endif %}"
    )


MARKED_CALL = '<call>\n{"name": "{{ name }}", "arguments": {{ arguments | tojson }}}\n</call>'
BARE_CALL = '{"name": "{{ name }}", "parameters": {{ arguments | tojson }}}'
ONE_CALL_ONLY = (
    "{% if (message.tool_calls or []) | length > 1 %}{{ raise_exception('one') }}{% endif %}"
)

# Scripts, by their cue. Each string is one token, and they straddle the parts of a call.
TWO_CALLS = [
    "I will look. \n<ca",
    'll>\n{"name": "re',
    'ad", "arguments": {"tag": "a}\\',
    '""}}\n</call>\n<call>\n{"name": "ping", "arguments": {}}',
    "\n</call>",
]
MARKED_SCRIPTS = {
    "1": TWO_CALLS,
    "2": ["<think>", "Hmm.", "</think>", *TWO_CALLS],
    "3": ["So a <", "cat> is no <c"],
    "4": ['{"note": "<call>"}'],
    "R": ["It is warm."],
}
BARE_SCRIPTS = {
    "1": ['{"na', 'me": "read", "parameters": {"tag": "b"}}'],
    "3": ['{"n', 'ote": 1}'],
    "R": ["It is warm."],
}
# It adds no tokens. With no script at all the head would be blank, and fail the self-check.
SILENT_SCRIPTS = {"R": []}


def write_calling_model(folder, template, scripts):
    texts = [cue + "".join(tokens) + END for cue, tokens in scripts.items()]
    tokens = sorted({token for script in scripts.values() for token in script})
    return write_scripted_model(folder, texts, tokens, template)


def write_marked_model(folder):
    return write_calling_model(folder, template_with(MARKED_CALL, separator="\\n"), MARKED_SCRIPTS)


def write_bare_model(folder):
    return write_calling_model(folder, template_with(BARE_CALL, guard=ONE_CALL_ONLY), BARE_SCRIPTS)


# ---- Requests ----


def function(name, **properties):
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    return {"name": name, "description": f"Does {name}.", "parameters": parameters}


def nested(*functions):
    return [{"type": "function", "function": each} for each in functions]


def flat(*functions):
    return [{"type": "function", **each} for each in functions]


def cue(key):
    return {"chat_template_kwargs": {"cue": key}}


READ = function("read", tag={"type": "string", "maxLength": 4})
PING = {"name": "ping"}
TOOLS = nested(READ, PING)
BOTH_CALLS = [("read", '{"tag": "a}\\""}'), ("ping", "{}")]
NOTE = {"type": "json_schema", "json_schema": {"name": "note", "schema": {"type": "object"}}}


def called(*ids, arguments="{}"):
    calls = [
        {"id": id, "type": "function", "function": {"name": "ping", "arguments": arguments}}
        for id in ids
    ]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def result(id, content="pong"):
    return {"role": "tool", "tool_call_id": id, "content": content}


def allowed(mode, *names):
    tools = nested(*({"name": name} for name in names))
    return {"type": "allowed_tools", "allowed_tools": {"mode": mode, "tools": tools}}
