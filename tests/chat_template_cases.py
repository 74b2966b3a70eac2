"""Small templates that between them use each feature. transformers says what they give."""

VARIABLES = {
    "text": "  Héllo, wörld \u3000\n",
    "empty": "",
    "numbers": [3, 1, 2],
    "words": ["b", "A", "a", "C"],
    "table": {"b": 1, "a": [2.5, None, True], "items": {"it's": 'é "😀"\n\x7f'}, "pop": {}},
    "people": [{"name": "bo", "age": 31}, {"name": "Al", "age": 7, "pet": {"kind": "cat"}}],
}

EXPRESSIONS = r"""
1 + 2 * 3 - 4, 7 // 2, -7 // 2, 7 % -3, -7 % 3, 7 / 2, 2 ** 3 ** 2, -1.5 % 1, +true, -0.0
1 < 2 < 3, 3 > 2 > 2, 1 == 1.0 == true, 'a' < 'é', [1, 2] < [1, 3], (1,) == [1], 2 >= 2 != 1
0 or '' or 'x', 1 and [] and 2, not 1 == 2, not missing and 1, 1 if 0 else 2 if 1 else 3
'a' ~ 1 ~ none ~ missing ~ [missing] ~ 2 * 3, 'ab' * 2, 2 * [0], 'a' * -1, [1] + [2], (1,) + ()
'ö' in text, 4 not in numbers, 'a' in table, 1 in missing, '' in empty, 2 in range(3)
'a\n\t\\\'\"\x41\u00e9\U0001F600\101\q' "joined", 1e3, 1.5E-7, {'a': {'b': 1}}, {1: 2, 1.0: 3}
text[2], text[3], text[-3], text[99], text[2:5], text[::-1], text[-4::-2], text[5:2], text[:99]
numbers[-1], numbers[3], numbers[1:], numbers[::-1][1:], numbers.0, [[1, 2]].0.1, numbers['a']
table.b, table['items'], table.items is mapping, table.pop, table['pop'], table['keys'] is defined
none.a, none[0], text.nothing, numbers.append, (1).a, missing == missing, (1 if 0) is undefined
table, people, (), [()], ["'", '"', "'\"", '\x00\x85\xa0\u200b\U000e0001']
table | tojson, table | tojson(indent=2), table | tojson(ensure_ascii=true, sort_keys=true)
table | tojson(separators=(',', ':')), [[], {}] | tojson(indent='\t'), {1: (2,), none: 0} | tojson
text | trim, text | trim(' H\n'), text | length, text | upper, text | lower, text | capitalize
"it's a-b (c)d" | title, "it's a-b 1c".title(), 'ǆa'.capitalize(), 'ΟΔΟΣ ΣΑΣ. Σ İ' | lower
text | replace('l', 'L'), text | replace('', '.', 4), 'ab' | replace('', '-'), 11 | replace(1, 2)
'a\n\nb\r\nc\n' | indent, 'a\n\nb' | indent(2, true, true), 'a\nb' | indent(width='> ')
missing | default('d'), none | default('d'), '' | d('d', true), missing | default, missing | length
' 42 ' | int, '-4.9' | int, 'x' | int(7), 2.9 | int, none | int
'.5' | float, 'x' | float, 2 | float
-3 | abs, -0.0 | abs, 1 | string
['<a b="c">&' | e | e, '<' | safe + '<', "'" + '<' | safe, '<' | safe ~ '<'] | join(' ')
'%s: %d%%' % ('a', 5), '%s' % [1], '%s-%s' | format(1, 'b'), '{}{{}}{}'.format(1, 'b')
'{1}{0}{x}'.format('a', 'b', x=[1]), '-'.join(words), words | join, people | join(', ', 'name')
numbers | first, numbers | last, [] | first, text | last, table | first, table | list, 'aé' | list
numbers | reverse | list, text | reverse, numbers | sum, people | sum('age', 1), numbers | count
words | sort, words | sort(true), words | sort(case_sensitive=true), people | sort(attribute='name')
words | min, words | max, people | max(attribute='age'), [] | min, words | unique | list
table | dictsort, {'a': 2, 'b': 1} | dictsort(by='value'), table | items | list
missing | items | list
words | map('upper') | list, words | map('replace', 'a', 'x') | join, none | map('upper') | list
people | map(attribute='pet.kind', default='-') | list, [[1, 2]] | map(attribute='1') | list
numbers | select('odd') | list, numbers | reject('>', 1) | list, [0, 1] | select | list
people | selectattr('pet') | list, people | rejectattr('age', 'in', [7]) | list, not [] | select
text.strip(), text.lstrip(), text.rstrip('\n '), text.split(), text.split('l'), text.split(none, 1)
text.rsplit('l', 1), text.rsplit(maxsplit=1), empty.split(), empty.split(','), 'aaa'.rsplit('aa')
'a\r\nb\x0c\nc'.splitlines(), 'a\r\nb\n'.splitlines(true), text.replace('l', '', 2), text.upper()
text.startswith('  H'), text.endswith(('x', '\n')), text.removeprefix(' '), text.removesuffix('\n')
text.find('w'), text.rfind('l'), text.find('z'), text.index('ö'), text.count('l'), text.count('')
table.get('b'), table.get('z'), table.get('z', 1), table.keys() | list, table.values() | list
table.items() | list, table.items() | length, words.index('a'), numbers.count(1)
range(3) | list, range(1, 9, 3) | list, range(5, 0, -2) | list
range(9)[2::3] | list, range(0) | list
dict(a=1), dict(table, b=2), dict([(1, 2)]), namespace(a=1).a, namespace({'a': 1})['a']
6 is divisibleby 3, 1 is even, 1 is not eq 2, none is sameas none, 0 is sameas false
1 is in numbers
tools, documents, add_generation_prompt, bos_token, messages, strftime_now is defined
strftime_now('%a %A %b %B %d %-d %e %m %-m %y %Y %j %w %H %I %M %S %p %F %T %Z %% é')
""".strip().splitlines()

# A plain string would reach its loop as characters, none of which has a type.
PARTS_TEMPLATE = (
    "{% for turn in messages %}[{{ turn.role }}]{% for part in turn['content'] %}"
    "{% if part['type'] == 'text' %}{{ part['text'] }}"
    "{% elif part['type'] == 'image' %}<image>{% endif %}"
    "{% endfor %}<end>{% endfor %}{{ '[assistant]' if add_generation_prompt }}"
)

STATEMENTS = [
    "",
    "a\r\nb\rc\n\n",
    "{% if 0 %}a{% elif '' %}b{% elif 1 %}c{% else %}d{% endif %}{% if 0 %}{% else %}e{% endif %}",
    "{% for x in words %}{{ loop.index, loop.index0, loop.revindex, loop.revindex0, loop.first,"
    " loop.last, loop.length, loop.previtem, loop.nextitem, loop.depth, loop.cycle(1, 2, 3) }}"
    "{% endfor %}",
    "{% for x in range(9) if x is odd %}{{ x, loop.index, loop.last, loop.length }}{% endfor %}",
    "{% for k, v in table.items() %}{{ k }}={{ v }};{% endfor %}{{ k }}",
    "{% for (a, b), c in [('xy', 1)] %}{{ a, b, c }}{% endfor %}{% set a, b = 1, 2 %}{{ b, a }}",
    "{% for x in missing %}a{% else %}b{% endfor %}{% for x in 'é' %}a{% else %}b{% endfor %}",
    "{% for x in range(9) %}{% if x == 1 %}{% continue %}{% elif x == 4 %}{% break %}{% endif %}"
    "{{ x }}{% endfor %}",
    "{% for x in numbers %}{% break %}{% else %}cut short{% endfor %}",
    "{% for a in 'ab' %}{% for b in 'cd' if loop.first %}{{ loop.index }}{% endfor %}"
    "{{ loop.index }}{% endfor %}",
    # A loop's filter sees what its body has changed.
    "{% set ns = namespace(done=false) %}{% for x in numbers if not ns.done %}{{ x }}"
    "{% set ns.done = x == 1 %}{% endfor %}",
    "{% set a = 1 %}{% for x in numbers %}{% set a = a + x %}{{ a }}{% endfor %}{{ a }}",
    "{% if true %}{% set a = 1 %}{% endif %}{{ a }}{% set text = text | trim %}{{ text }}",
    # A later assignment hides a global from an inner block, unless it is in a branch.
    "{% for x in [1] %}[{{ text }}]{% endfor %}{% set text = 1 %}",
    "{% for x in [1] %}[{{ text }}]{% endfor %}{% if 1 %}{% set text = 1 %}{% endif %}",
    "{% set a %} x{% set b = 1 %}{{ b }} {% endset %}[{{ a }}{{ b }}]"
    "{% set c | trim | upper %} y {% endset %}{{ c }}",
    "{% filter upper | replace('A', '-') %}ab{{ text }}{% endfilter %}",
    "{% generation %}a{% set b = 1 %}{% endgeneration %}{{ b }}",
    "{% macro m(a, b=a ~ '!', c=none) %}{{ a, b, c, late }}{% endmacro %}{% set late = 1 %}"
    "{{ m(1) }}{{ m(1, c=3) }}{{ m(b=2) | upper }}",
    "{% macro down(n) %}{% if n %}{{ n }}{{ down(n - 1) }}{% endif %}{% endmacro %}{{ down(12) }}",
    "{% macro m() %}[{{ x }}]{% endmacro %}{% for x in [1] %}{{ m() }}"
    "{% macro inner() %}{{ x }}{% endmacro %}{{ inner() }}{% endfor %}",
    # Strings and lists that grow in place must not disturb those that share their memory.
    "{% set a = 'x' + 'y' %}{% set b = a + '1' %}{% set c = a + '2' %}{{ a, b, c, b + c }}",
    "{% set a = [1] + [2] %}{% set b = a + [3] %}{% set c = a + [4] %}{{ a, b, c, b + b }}",
    "{% if false %}{{ 1 | no_such_filter }}{% endif %}{{ 1 }}",
    "{{ " + " + ".join(["text"] * 180) + " }}",
    "{% if 0 %}" + "{% elif 0 %}" * 500 + "{% else %}last{% endif %}",
]

# Written in the manner of the templates that models with tools and reasoning come with.
AGENT_TEMPLATE = r"""
{%- macro text_of(content) -%}
    {%- if content is string -%}
        {{ content | trim }}
    {%- else -%}
        {{ content | selectattr('type', 'eq', 'text') | map(attribute='text') | join(' ') }}
    {%- endif -%}
{%- endmacro -%}
{{ bos_token }}Today is {{ strftime_now('%d %B %Y') if strftime_now is defined else 'unknown' }}.
{% for tool in tools or [] %}
<tool>{{ tool.function | tojson }}</tool>
{% endfor %}
{% set state = namespace(question=-1) %}
{% for message in messages %}
    {% if message.role == 'user' %}{% set state.question = loop.index0 %}{% endif %}
{% endfor %}
{% for message in messages %}
    {% set answer = text_of(message.content).split('</think>')[-1].lstrip() %}
    {% if message.thinking and loop.index0 > state.question %}
        {% set answer = '<think>' + message.reasoning_content + '</think>' + answer %}
    {% endif %}
    {{- '<|' + message.role + '|>' + answer }}
    {% for call in message.tool_calls %}
<call>{{ call.function.name }}(
        {%- for name, value in call.function.arguments | items -%}
            {{ name }}={{ value | tojson }}{{ ', ' if not loop.last }}
        {%- endfor %})</call>
    {% endfor %}
    {{- eos_token }}
{% endfor %}
{% if add_generation_prompt %}
<|assistant|>{{ '<think></think>' if enable_thinking is false }}
{% endif %}
"""

# These three use what the templates of Qwen3.5, LFM2 and Gemma 3 use.
COUNTING_TEMPLATE = r"""
{%- set pictures = namespace(seen=0) %}
{%- macro show(body, counts, strict=false) %}
    {%- if body is iterable and body is not mapping and body is not string %}
        {%- for piece in body %}
            {%- if 'image' in piece or piece.type == 'image' %}
                {{- raise_exception('no picture here') if strict }}
                {%- if counts %}{% set pictures.seen = pictures.seen + 1 %}{% endif %}
                {{- '#' ~ pictures.seen ~ '<pic>' }}
            {%- elif 'text' in piece %}{{ piece.text }}
            {%- endif %}
        {%- endfor %}
    {%- elif not(body is none or body is undefined) %}{{ body }}
    {%- endif %}
{%- endmacro %}
{%- set asked = namespace(at=none) %}
{%- for turn in messages[::-1] %}
    {%- if asked.at is none and not show(turn.content, false).startswith('{') %}
        {%- set asked.at = (messages|length - 1) - loop.index0 %}
    {%- endif %}
{%- endfor %}
{{- tools | map('tojson') | join('\n') if tools and tools is iterable }}
{%- for turn in messages %}
    {%- set said = show(turn.content, true, turn.role == 'system')|trim %}
    {%- if not (loop.previtem and loop.previtem.role == turn.role) %}<{{ turn.role }}>{% endif %}
    {%- if turn.reasoning_content is string and loop.index0 < asked.at %}
        {{- turn.reasoning_content|trim }}
    {%- endif %}
    {{- said.split('</think>')[0].rstrip('\n').split('<think>')[-1].lstrip('\n') }}
    {%- for call in turn.tool_calls %}
        {%- set call = call.function %}
        {%- for key, given in call.arguments|items %}
            {%- set given = given | tojson | safe if given is sequence and given is not string
                else given | string %}
            {{- '\n<' + key + '>' }}{{ given }}
        {%- endfor %}
    {%- endfor %}
    {%- if loop.last or loop.nextitem.role != turn.role %}{{ '<end>\n' }}{% endif %}
{%- endfor %}
{{- '<go>' if enable_thinking is defined and enable_thinking is false else '<think>\n' }}
"""

GATHERING_TEMPLATE = r"""
{{- bos_token -}}
{%- set keeps = keeps | default(false) -%}
{%- set head = namespace(text="") -%}
{%- if messages[0]["role"] == "system" -%}
    {%- set head.text = messages[0]["content"] -%}
    {%- set messages = messages[1:] -%}
{%- endif -%}
{%- for tool in tools or [] -%}
    {%- if tool is not string -%}{%- set tool = tool | tojson -%}{%- endif -%}
    {%- set head.text = head.text + ("\n" if head.text else "") + tool -%}
{%- endfor -%}
{%- set head.count = messages | length -%}
{{- head.text -}}
{%- for turn in messages -%}
    {%- set said = turn.get("content") -%}
    {%- if said is not string -%}{%- set said = said | tojson -%}{%- endif -%}
    {%- if not keeps and "</think>" in said and loop.index != head.count -%}
        {%- set said = said.split("</think>")[-1] | trim -%}
    {%- endif -%}
    {%- generation -%}{{- "<" + turn["role"] + ">" + said + "\n" -}}{%- endgeneration -%}
{%- endfor -%}
"""

ALTERNATING_TEMPLATE = """{{ bos_token }}
{%- if messages[0]['role'] != 'system' -%}
    {%- set opening, turns = '', messages -%}
{%- else -%}
    {%- set opening, turns = messages[0]['content'] + '

', messages[1:] -%}
{%- endif -%}
{%- for turn in turns -%}
    {%- if (loop.index0 % 2 == 1) != (turn['role'] == 'assistant') -%}
        {{ raise_exception("out of turn") }}
    {%- endif -%}
    {{ '<turn>
' + (opening if loop.first else "") }}
    {%- if turn['content'] is string -%}
        {{ turn['content'] | trim }}
    {%- elif turn['content'] is iterable -%}
        {%- for piece in turn['content'] -%}{{ piece['text'] | trim }}{%- endfor -%}
    {%- endif -%}
{%- endfor -%}
"""

TOOLS = [{"type": "function", "function": {"name": "forecast", "parameters": {"city": "string"}}}]
CALL = {"function": {"name": "forecast", "arguments": {"city": "Zürich", "days": [1, 2.5]}}}

CONVERSATIONS = [
    [{"role": "user", "content": "Hi"}],
    [
        {"role": "system", "content": " Be brief.\n"},
        {"role": "user", "content": "世界 \0 {{ 1 }}"},
        {"role": "assistant", "content": "<think>hm</think>\n\nYes"},
        {"role": "user", "content": ""},
    ],
]

AGENT_CONVERSATION = [
    {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": "Will it rain?"}]},
    {"role": "assistant", "content": None, "reasoning": "Ask.", "tool_calls": [CALL, CALL]},
    {"role": "tool", "content": '{"rain": true}', "name": None},
    {"role": "assistant", "content": "Yes.", "thinking": "a", "reasoning_content": "b"},
]
