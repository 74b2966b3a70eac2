"""`takt chat`, at a terminal and in a pipe."""

import json
import os
import re

import pexpect
import pytest
from support import TAKT, takt
from toy_model import always

LEFT, UP, DELETE, BACKSPACE = "\x1b[D", "\x1b[A", "\x1b[3~", "\x7f"
CTRL_A, CTRL_D, CTRL_W = "\x01", "\x04", "\x17"
SHORT_ANSWERS = [*always("z"), "--max-tokens", "3"]


def read_conversation(output):
    """The toy model's template answers "show" with an error that holds the messages."""
    messages = json.loads(re.search(r"\[(\{.*\})?\]", output)[0])
    return [(message["role"], message["content"]) for message in messages]


class Terminal:
    def __init__(self, model, *options):
        self.process = pexpect.spawn(
            str(TAKT),
            ["chat", str(model), *options],
            env={**os.environ, "TERM": "xterm", "LC_ALL": "C", "EDITRC": os.devnull},
            encoding="utf-8",
        )
        self.await_prompt()

    def await_prompt(self):
        self.process.expect_exact("> ")
        self.process.waitnoecho()
        return self.process.before

    def enter(self, keys):
        self.process.send(keys + "\r")
        self.process.expect_exact("\n")
        return self.await_prompt()

    def conversation(self):
        self.process.send("show\r")
        return read_conversation(self.process.read())


def test_turns_build_on_each_other(toy_folder):
    terminal = Terminal(toy_folder, *SHORT_ANSWERS, "--system", "Be kind.")
    assert terminal.enter("one").strip() == "zzz"
    terminal.enter("")
    terminal.enter("//etc")
    assert terminal.conversation() == [
        ("system", "Be kind."),
        ("user", "one"),
        ("assistant", "zzz"),
        ("user", "/etc"),
        ("assistant", "zzz"),
    ]


def test_editing_and_history(toy_folder):
    terminal = Terminal(toy_folder, *SHORT_ANSWERS)
    terminal.enter(f"温度高{BACKSPACE}正常🔧{LEFT}é{CTRL_A}{DELETE}湿")
    terminal.enter(f"{UP} wrong{CTRL_W}again")
    assert terminal.conversation()[::2] == [("user", "湿度正常é🔧"), ("user", "湿度正常é🔧 again")]


def test_clear_keeps_only_the_system_message(toy_folder):
    terminal = Terminal(toy_folder, *SHORT_ANSWERS, "--system", "Be kind.")
    terminal.enter("one")
    terminal.enter("/clear")
    assert "Ctrl-C" in terminal.enter("/help")
    assert "/claer is not a command" in terminal.enter("/claer")
    assert terminal.conversation() == [("system", "Be kind.")]


def test_ctrl_c_stops_the_answer_and_keeps_the_chat(toy_folder):
    terminal = Terminal(toy_folder, *always("z"), "--context", "8192", "--isa", "reference")
    terminal.process.delaybeforesend = None
    for question in ("one", "two"):
        terminal.process.send(question + "\r")
        terminal.process.expect_exact("z")
        terminal.process.sendintr()
        assert "context" not in terminal.await_prompt()
    terminal.process.send(CTRL_D)
    terminal.process.read()
    assert terminal.process.wait() == 0


def test_ctrl_c_at_the_prompt_drops_the_line(toy_folder):
    terminal = Terminal(toy_folder, *SHORT_ANSWERS)
    for _ in range(2):
        terminal.process.send("never mind")
        terminal.process.expect_exact("mind")
        terminal.process.sendintr()
        terminal.await_prompt()
    terminal.enter("one")
    assert terminal.conversation() == [("user", "one"), ("assistant", "zzz")]


def test_piped_turns(toy_folder):
    done = takt("chat", toy_folder, *SHORT_ANSWERS, "--quiet", stdin="one\r\n\ntwo")
    assert (done.stdout, done.stderr) == ("zzz\nzzz\n", "")


def test_the_first_answer_is_the_one_that_run_gives(toy_folder):
    options = ["--temperature", 1, "--seed", 5, "--max-tokens", 12]
    answer = takt("run", toy_folder, "Hello", *options).stdout
    assert takt("chat", toy_folder, *options, stdin="Hello\n").stdout.rstrip() == answer.rstrip()


@pytest.mark.parametrize("size", [200, 1_000_000])
def test_a_turn_that_does_not_fit_is_refused_and_the_chat_goes_on(toy_folder, size):
    lines = f"one\n{'x' * size}\ntwo\nshow\n"
    done = takt(
        "chat", toy_folder, *SHORT_ANSWERS, "--context", 128, "--quiet", stdin=lines, status=1
    )
    refused, shown = done.stderr.splitlines()
    assert re.search(r"\d+ .* 128\b", refused)
    assert [content for _, content in read_conversation(shown)] == ["one", "zzz", "two", "zzz"]


def test_says_when_an_answer_fills_the_context(toy_folder):
    done = takt(
        "chat", toy_folder, *always("z"), "--context", 64, "--quiet", stdin="one\n/clear\ntwo\n"
    )
    assert done.stderr.count("the context of 64 tokens is full") == 2
