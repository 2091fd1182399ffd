"""The help of the three commands, and the page of options that comes from the same flags."""

import re
import shlex

import pytest

from errdash.cli import main
from errdash.commands import APPLY, REPORT, SERVE
from errdash.options import OPTIONS
from errdash.problems import flag
from scripts import make_options

COMMANDS = pytest.mark.parametrize("command", [SERVE, REPORT, APPLY], ids=lambda command: command.name)


def test_the_page_of_options_is_current_and_short():
    page = make_options.TARGET.read_text(encoding="utf-8")
    assert page == make_options.source(), "Run: python -m scripts.make_options"
    assert {flag(name) for name in OPTIONS} <= set(re.findall(r"--[a-z0-9-]+", page))
    assert len(page.split()) < 1150


@COMMANDS
def test_help_shows_a_dozen_options_and_leads_to_the_rest(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")

    def ask(option: str) -> str:
        with pytest.raises(SystemExit, match="0"):
            main([*command.name.split()[1:], option])
        return capsys.readouterr().out

    short, whole = ask("--help"), ask("--help-all")
    assert short == ask("-h") and len(short.splitlines()) <= 35
    assert 5 <= len(re.findall(r"^  -", short, re.MULTILINE)) <= 12 and "--help-all" in short.splitlines()[-1]
    assert {flag(one.name) for one in command.flags} <= set(re.findall(r"--[a-z0-9-]+", whole))


@COMMANDS
def test_the_examples_in_the_help_can_be_parsed(command):
    for example in command.examples:
        arguments = shlex.split(example.removeprefix(command.name))
        assert set(command.parse(arguments)["files"]) <= set(arguments)
