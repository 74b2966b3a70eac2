"""The chat-template interpreter, against transformers' own rendering."""

import json
import random
import re
import struct
import sys
import unicodedata
from datetime import datetime, timedelta
from itertools import product
from math import isfinite
from pathlib import Path

import pytest
from chat_rendering import (
    ERR_ARGUMENT,
    ERR_BUDGET,
    ERR_LIMIT,
    ERR_TEMPLATE,
    OK,
    Chat,
    expected_text,
    render,
    render_all,
    render_with_transformers,
    send,
)
from chat_template_cases import (
    AGENT_CONVERSATION,
    AGENT_TEMPLATE,
    ALTERNATING_TEMPLATE,
    CONVERSATIONS,
    COUNTING_TEMPLATE,
    EXPRESSIONS,
    GATHERING_TEMPLATE,
    PARTS_TEMPLATE,
    STATEMENTS,
    TOOLS,
    VARIABLES,
)
from transformers import AutoTokenizer

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::SyntaxWarning")


def printed(expression):
    return "{{ " + expression + " }}"


def assert_all_match(chats):
    for chat, reply in zip(chats, render_all(chats), strict=True):
        assert reply.get("text", reply) == render_with_transformers(chat), chat.template


def count_matches(templates):
    """Checks that takt refuses each template or agrees with transformers, and counts the latter."""
    chats = [Chat(template, variables=VARIABLES) for template in templates]
    matches = 0
    for chat, reply in zip(chats, render_all(chats), strict=True):
        expected = expected_text(chat)
        if reply["status"] != OK:
            assert re.match(r"chat template, line \d+: ", reply["message"]), chat.template
            explained = re.search("not supported|overflows|limit", reply["message"])
            assert expected is None or explained, (chat.template, reply["message"])
        elif expected is not None:
            assert reply["text"] == expected, chat.template
            matches += 1
    return matches


# ---- The same text as transformers ----


def test_real_template(real_model):
    tokenizer = AutoTokenizer.from_pretrained(real_model)
    config = json.loads(Path(real_model, "tokenizer_config.json").read_text())
    for messages, opens_turn in product(CONVERSATIONS, [True, False]):
        reply = render(config["chat_template"], messages=messages, add_generation_prompt=opens_turn)
        assert reply["text"] == tokenizer.apply_chat_template(
            messages, tokenize=False, add_generation_prompt=opens_turn
        )


def test_tools_and_reasoning():
    templates = [AGENT_TEMPLATE, printed("messages | tojson")]
    templates += [COUNTING_TEMPLATE, GATHERING_TEMPLATE, ALTERNATING_TEMPLATE]
    conversations = [*CONVERSATIONS, AGENT_CONVERSATION]
    variables = [{}, {"tools": TOOLS, "enable_thinking": True}, {"enable_thinking": False}]
    assert_all_match([Chat(*case) for case in product(templates, conversations, variables)])


def test_continued_message():
    trimming = "{% for message in messages %}<{{ message.content | trim }}>{% endfor %}"
    openings = ["", "The pump ", '{"fault":\n', "<think>\nHm", "温度"]
    question = {"role": "user", "content": "Why?"}
    assert_all_match(
        [
            Chat(template, [question, {"role": "assistant", "content": opening}], continues=True)
            for template, opening in product([AGENT_TEMPLATE, trimming], openings)
        ]
    )
    assert "leaves it out" in render("{{ messages[0].role }}", continues=True)["message"]


def in_parts(message):
    if not isinstance(message["content"], str):
        return message
    return {**message, "content": [{"type": "text", "text": message["content"]}]}


@pytest.mark.parametrize("continues", [False, True])
@pytest.mark.parametrize(
    "template",
    [PARTS_TEMPLATE, "{% for turn in messages %}({{ turn.content[-1].text + '' }}){% endfor %}"],
    ids=["drops a string", "fails on a string"],
)
def test_text_reaches_a_template_that_reads_only_parts(template, continues):
    messages = [
        {"role": "system", "content": ""},
        {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": "Is it worn?"}]},
        {"role": "assistant", "content": "The seal "},
    ]
    listed = Chat(template, [in_parts(message) for message in messages], continues=continues)
    reply = render(template, messages=messages, continues=continues)
    assert reply["text"] == render_with_transformers(listed)


def test_a_template_that_reads_strings_gets_strings():
    either = "{{ messages[0].content if messages[0].content is string else 'text' ~ messages }}"
    apart = "{% for text in messages[0].content %}{{ text }},{% endfor %}"
    assert_all_match([Chat(either), Chat(apart)])


def test_expressions():
    assert_all_match([Chat(printed(case), variables=VARIABLES) for case in EXPRESSIONS])


def test_statements():
    assert_all_match([Chat(case, variables=VARIABLES) for case in STATEMENTS])


def test_tests_of_kind():
    values = "[missing, none, true, false, 0, 1.0, '', [], (), {}, range(1), table.keys(), "
    values += "[] | select, namespace(), range, table.get]"
    tests = "defined undefined none boolean integer float number string mapping sequence iterable "
    tests += "callable true false"
    template = "{% for value in VALUES %}{{ value is TEST }} {% endfor %}".replace("VALUES", values)
    cases = [template.replace("TEST", test) for test in tests.split()]
    assert_all_match([Chat(case, variables=VARIABLES) for case in cases])


def test_floats():
    rng = random.Random(1)
    floats = [struct.unpack("d", rng.randbytes(8))[0] for _ in range(1000)]
    floats += [2.0**power for power in range(-1074, 1024)]
    floats += [digits * 10.0**power for digits in (1, 1.25) for power in range(-8, 24)]
    variables = {"floats": [number for number in floats if isfinite(number)]}
    template = printed("floats, floats | map('string') | map('float') | list | tojson")
    assert_all_match([Chat(template, variables=variables)])


def test_every_character_with_case_or_space():
    """Only those of Unicode 3.2 that have not changed, which any two versions agree on."""
    old = unicodedata.ucd_3_2_0
    characters = [
        c
        for c in map(chr, range(sys.maxunicode))
        if (c.upper() != c.lower() or c.isspace() or c < "\u0180")
        and old.category(c) == unicodedata.category(c)
    ]
    body = printed("c | upper, c | lower, c | title, c | trim, c.splitlines(), c | tojson(true)")
    template = "{% for c in characters %}" + body + "\n{% endfor %}"
    assert_all_match([Chat(template, variables={"characters": characters})])


def test_dates():
    rng = random.Random(2)
    template = printed("strftime_now('%A %e %b %Y, day %j, %-I:%M:%S %p')")
    offsets = [timedelta(seconds=rng.randrange(10**10)) for _ in range(200)]
    dates = [(datetime(1890, 1, 1) + offset).isoformat() for offset in offsets]
    assert_all_match([Chat(template, date=date) for date in [*dates, "2000-02-29", "2100-03-01"]])


def test_without_a_date():
    assert render(printed("strftime_now is defined"), date=None)["text"] == "False"
    reply = render(printed("strftime_now('%Y')"), date=None)
    assert reply["status"] == ERR_TEMPLATE
    assert "needs a date" in reply["message"]


# ---- Random templates ----

ATOMS = [*VARIABLES, "missing", "none", "true", "false", "0", "1", "2", "-1", "7", "0.5"]
ATOMS += ["'a'", "'l'", "''", "[]", "{}", "(1, 2)"]


def forms(pattern, words):
    return [pattern.format(word) for word in words.split()]


# Each @ stands for another expression.
FORMS = [
    *forms("@ {} @", "+ - * / // % ~ == != < >= in and or"),
    *("(@)", "(@)", "not @", "-@", "@ not in @", "@ if @ else @", "(@ if @)", "[@, @]", "{@: @}"),
    *forms("(@){}", "[@] .a .name .get(@)"),
    *forms("{}", "text[@:] text[:@] text[@:@:@] words[@:] words[@:@:@]"),
    *forms("@ | {}", "length list first last trim upper title string int float abs sort min max"),
    *forms("@ | {}", "sum tojson tojson(@,1) safe e dictsort default(@,@) join(@) indent(@)"),
    *forms("@ | {} | list", "reverse unique items select map('string') replace(@,@)"),
    *forms("@ | {} | list", "selectattr(@) map(attribute=@)"),
    *forms("(@ is {})", "defined string sequence iterable odd eq(@) in(@)"),
    *forms("text.{}(@)", "split rsplit strip startswith find rfind count join"),
]


def random_expression(rng, depth):
    if depth == 0 or rng.random() < 0.3:
        return rng.choice(ATOMS)
    return re.sub("@", lambda _: random_expression(rng, depth - 1), rng.choice(FORMS))


def random_layout(rng):
    def space():
        return "".join(
            rng.choices([" ", " ", "\t", "\n", "\r\n", "\u00a0", "x"], k=rng.randrange(4))
        )

    def tag(opening, inside, closing, last_signs=("", "", "-", "+")):
        first_sign = rng.choice(["", "", "-", "+"])
        return f"{space()}{opening}{first_sign} {inside} {rng.choice(last_signs)}{closing}{space()}"

    middle = [tag("{{", "1", "}}", ("", "-")), tag("{#", "c", "#}"), tag("{%", "set a = 1", "%}")]
    rng.shuffle(middle)
    return tag("{%", "if 1", "%}") + "".join(middle) + tag("{%", "endif", "%}")


def random_block(rng, depth):
    def name():
        return rng.choice(["a", "b", "empty", "numbers"])

    def inner():
        return random_block(rng, depth - 1)

    leaves = [
        lambda: printed(f"[{name()}]"),
        lambda: f"{{% set {name()} = {rng.choice([name(), rng.randrange(9)])} %}}",
        lambda: printed("m(1) if m"),
    ]
    branches = [
        lambda: f"{{% if {name()} %}}{inner()}{{% else %}}{inner()}{{% endif %}}",
        lambda: (
            f"{{% for {name()} in [1, 2] if {name()} %}}{inner()}{{% else %}}{inner()}"
            "{% endfor %}"
        ),
        lambda: f"{{% set {name()} %}}{inner()}{{% endset %}}",
        lambda: f"{{% macro m({name()}) %}}{inner()}{{% endmacro %}}",
    ]
    choices = leaves + branches if depth > 0 else leaves
    return "".join(rng.choice(choices)() for _ in range(rng.randint(1, 3)))


def mutated(rng, template):
    pieces = re.findall(r"\w+|\s+|.", template)
    for _ in range(rng.randint(1, 2)):
        place = rng.randrange(len(pieces))
        pieces[place : place + rng.randrange(2)] = rng.choices(pieces, k=rng.randrange(2))
    return "".join(pieces)


def test_random_expressions():
    rng = random.Random(3)
    assert count_matches(printed(random_expression(rng, 3)) for _ in range(3000)) > 1000


def test_random_white_space():
    rng = random.Random(4)
    assert_all_match([Chat(random_layout(rng)) for _ in range(600)])


def test_random_scopes():
    rng = random.Random(5)
    assert count_matches(random_block(rng, 2) for _ in range(300)) > 250


def test_mutated_templates_never_crash_or_differ():
    rng = random.Random(6)
    sources = [AGENT_TEMPLATE, *STATEMENTS[1:-2], *map(printed, EXPRESSIONS)]
    chats = [Chat(mutated(rng, rng.choice(sources)), variables=VARIABLES) for _ in range(3000)]
    replies = render_all(chats)
    assert {reply["status"] for reply in replies} <= {OK, ERR_TEMPLATE, ERR_LIMIT}
    rendered = [pair for pair in zip(chats, replies, strict=True) if pair[1]["status"] == OK]
    assert len(rendered) > 500
    for chat, reply in rendered[:500]:
        assert expected_text(chat) in (reply["text"], None), chat.template


# ---- Trust ----


def show_marks(reply):
    """The text, with what is untrusted between « and »."""
    text = reply["text"].encode()
    runs = [(run[0][0], text[slice(*run.span())]) for run in re.finditer("t+|u+", reply["marks"])]
    return "".join(run.decode() if mark == "t" else f"«{run.decode()}»" for mark, run in runs)


@pytest.mark.parametrize(
    ("expression", "marked"),
    [
        ("bos_token + said + '<e>'", "<s>« <a>é,b»<e>"),
        ("('[' ~ said ~ ']')[::-1]", "]«b,é>a< »["),
        ("('[' ~ said)[:3] * 2", "[« <»[« <»"),
        ("(said ~ '! ') | trim | upper", "«<A>É,B»!"),
        ("said.split(',') | join('|')", "« <a>é»|«b»"),
        ("said.replace('a', 'x')", "« <»x«>é,b»"),
        ("'<x>' | replace('x', said[2])", "<«a»>"),
        ("'<%s>' % said[2] ~ '<{}>'.format(said[2])", "<«a»><«a»>"),
        ("{'k': said[4]} | tojson(true)", '{"k": "«\\u00e9»"}'),
        ("[said[1], '<'] | e", "[&#39;«&lt;»&#39;, &#39;&lt;&#39;]"),
        ("wrap(said[2])", "(«a»)"),
        ("given | tojson", '«{"<k>": [7, null]}»'),
        ("given | first", "«<k>»"),
        ("'<|' ~ (given['<k>'][0] + 1) ~ '|' ~ 2 ~ '>'", "<|«8»|2>"),
        ("'<|' ~ messages[1].content | int ~ '|>'", "<|«5»|>"),
        ("messages[1].name", "«<n>»"),
        ("'<|' + messages[0].role + '|>'", "<|user|>"),
        ("'<|' + messages[1].role + '|>'", "<|«end»|>"),
        ("strftime_now('%y' ~ format)", "28«<s>02»"),
    ],
)
def test_trust_follows_each_byte(expression, marked):
    template = "{% macro wrap(x) %}({{ x }}){% endmacro %}{% set said = messages[0].content %}"
    messages = [
        {"role": "user", "content": " <a>é,b"},
        {"role": "end", "content": "5", "name": "<n>"},
    ]
    variables = {"given": {"<k>": [7, None]}, "format": "<s>%m"}
    reply = render(template + printed(expression), messages=messages, variables=variables)
    assert show_marks(reply) == marked


def test_text_as_a_part_is_still_the_callers():
    reply = render(PARTS_TEMPLATE, messages=[{"role": "user", "content": "<image>"}])
    assert show_marks(reply) == "[user]«<image>»<end>[assistant]"


def test_random_expressions_never_trust_the_caller():
    rng = random.Random(7)
    variables = {"text": " §a§ l§", "words": ["§", "a§"], "table": {"§": "§", "a": ["§"]}}
    chats = [Chat(printed(random_expression(rng, 3)), variables=variables) for _ in range(3000)]
    marked = [show_marks(reply) for reply in render_all(chats) if "§" in reply.get("text", "")]
    assert len(marked) > 100
    assert not [text for text in marked if "§" in re.sub("«[^»]*»", "", text)]


# ---- Refusals ----


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("{{ raise_exception('roles must\\nalternate') }}", "roles must?alternate"),
        ("{{ missing.a }}", "'missing' is undefined"),
        ("{{ 'a' + messages[0].nothing }}", "'nothing' is undefined"),
        ("{{ 'a' + 1 }}", "cannot apply + to a string and an integer"),
        ("{{ 1 // 0 }}", "division by zero"),
        ("{{ 9223372036854775807 + 1 }}", "overflows"),
        ("{{ (-9223372036854775807 - 1) // -1 }}", "overflows"),
        ("{{ 1e308 * 10 }}", "overflows"),
        ("{{ 1 | wordwrap }}", "the filter 'wordwrap' is not supported"),
        ("{{ 1 is escaped }}", "the test 'escaped' is not supported"),
        ("{{ 'a'.zfill(3) }}", "the method 'zfill' of a string is not supported"),
        ("{{ 'a'.find('a', 1) }}", "find(sub)"),
        ("{{ messages.append(1) }}", "'append'"),
        ("{{ ''.__class__ }}", "'__class__'"),
        ("{{ [1] | select }}", "printing a generator"),
        ("{% set g = [1] | select %}{{ g | list, g | list }}", "reading a generator twice"),
        ("{{ strftime_now('%c') }}", "'%c' is not supported"),
        ("{% include 'other' %}", "the tag 'include' is not supported"),
        ("{% macro m() %}{% endmacro %}{{ m(1) }}", "the macro 'm'"),
        ("{% set a, b = [1] %}", "too few values"),
        ("{% break %}", "outside the body of a loop"),
        ("{% if 1 %}", "expected 'endif', found the end"),
        ("{% endfor %}", "unexpected 'endfor'"),
        ("{{ 'a }}", "a string is not closed"),
        ("{# a", "a comment is not closed"),
    ],
)
def test_errors_name_the_cause_and_the_line(template, cause):
    reply = render("one\r\n{# two\n#}" + template)
    assert reply["status"] == ERR_TEMPLATE
    assert reply["message"].startswith("chat template, line 3: ")
    assert cause in reply["message"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"messages": []}, "no messages"),
        ({"messages": [{"content": "a"}]}, "messages[0].role is NULL"),
        ({"messages": [{"role": [0xFF]}]}, "messages[0].role is not valid UTF-8"),
        ({"messages": [{"role": "user", "content": [65, 0xC3]}]}, "not valid UTF-8, at byte 1"),
        ({"messages": [{"role": "user", "members": "{"}]}, "members_json is not valid JSON"),
        ({"messages": [{"role": "user", "members": '{"role": "system"}'}]}, "may not replace"),
        ({"messages": [{"role": "", "content": "a", "members": '{"content": 1}'}]}, "may not"),
        ({"variables": "[]"}, "variables_json is not a JSON object"),
        ({"variables": '{"messages": []}'}, "may not replace messages"),
        ({"variables": '{"eos_token": "a"}'}, "may not replace eos_token"),
        ({"variables": '{"tools": ["a"]}'}, "not a list of objects"),
        ({"date": "2027-02-29"}, "not a date"),
        ({"date": "2027-1-2"}, "not a date"),
        ({"date": "2027-01-02T24:00:00"}, "not a date"),
    ],
)
def test_malformed_chats(change, cause):
    [reply] = send([{**Chat("").request(), **change}])
    assert reply["status"] == ERR_ARGUMENT
    assert cause in reply["message"]


def repeated(setup, step, result="", times=100000):
    """A template that changes ns.x many times."""
    return (
        f"{{% set ns = namespace(x={setup}) %}}{{% for i in range({times}) %}}"
        f"{{% set ns.x = {step} %}}{{% endfor %}}{result}"
    )


RUNAWAYS = {
    "size": ("x" * (2**20 + 1), "bytes"),
    "brackets": (printed("[" * 9999), "nesting"),
    "arguments": (printed("f(a=" * 9999), "nesting"),
    "signs": (printed("-" * 9999 + "1"), "nesting"),
    "negations": (printed("not " * 9999 + "1"), "nesting"),
    "choices": (printed("1 if 0 else " * 9999 + "1"), "nesting"),
    "filters": (printed("1" + " | abs" * 9999), "nesting"),
    "maps": (printed("'a' | map(" + "'map', " * 500 + ")"), "nesting"),
    "tags": ("{% if 1 %}" * 9999, "nesting"),
    "targets": ("{% set " + "(" * 9999, "nesting"),
    "recursion": ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "nesting"),
    "deep print": (repeated("[]", "[ns.x]", printed("ns.x")), "nesting"),
    "deep compare": (repeated("{}", "{1: ns.x}", printed("ns.x == ns.x")), "nesting"),
    "wide compare": (repeated("[]", "[ns.x, ns.x]", printed("ns.x == ns.x"), 60), "steps"),
    "loops": ("{% for a in range(99999) %}" * 2 + "{% endfor %}" * 2, "steps"),
    "searches": (repeated("'a' * 99999", "ns.x if 'b' not in ns.x"), "steps"),
    "range": (printed("range(100001)"), "range"),
    "variables": ("".join(f"{{% set a{i} = 1 %}}" for i in range(1025)), "variables"),
}


@pytest.mark.parametrize("name", RUNAWAYS)
def test_work_is_bounded(name):
    template, cause = RUNAWAYS[name]
    reply = render(template)
    assert reply["status"] == ERR_LIMIT
    assert cause in reply["message"]


def test_deep_json_is_refused():
    request = {**Chat("").request(), "variables": '{"a": ' + "[" * 2000 + "]" * 2000 + "}"}
    assert send([request])[0]["status"] == ERR_LIMIT


# ---- Memory ----


def test_every_budget_gives_the_prompt_or_a_refusal():
    def chat(budget_bytes):
        return Chat(AGENT_TEMPLATE, AGENT_CONVERSATION * 20, budget_bytes=budget_bytes)

    replies = render_all([chat(pages * 4096) for pages in range(128)])
    assert {reply["status"] for reply in replies} == {OK, ERR_BUDGET}
    assert {reply["text"] for reply in replies if "text" in reply} == {expected_text(chat(0))}
    assert render(repeated("'a'", "ns.x + ns.x"), budget_bytes=2**20)["status"] == ERR_BUDGET


GROWING_TEMPLATE = (
    "{% set ns = namespace(text='', roles=[]) %}{% for m in messages %}"
    "{% set ns.text = ns.text + m.content + eos_token %}{% set ns.roles = ns.roles + [m.role] %}"
    "{% for i in range(loop.index) %}{% endfor %}{% set rest = messages[::-1] %}"
    "{% endfor %}{{ ns.text }}"
)


@pytest.mark.parametrize(
    ("template", "turns", "content"),
    [
        (AGENT_TEMPLATE, 600, "Yes."),
        (AGENT_TEMPLATE, 4, "word " * 1000),
        (GROWING_TEMPLATE, 600, "Yes."),
        (AGENT_TEMPLATE * 14, 2, "Yes."),
    ],
    ids=["tiny turns", "long turns", "growing values", "long template"],
)
def test_a_full_context_fits_in_a_mebibyte(template, turns, content):
    messages = [{"role": "user", "content": content}] * turns
    assert_all_match([Chat(template, messages, budget_bytes=2**20)])
