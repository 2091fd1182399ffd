"""The manual's examples run, and print what it shows.

A page's examples run in order, in a copy of the bundled examples.
- `sh`: each command must exit 0. The comment "# Fill in checked_label" does so.
- `console`: likewise, after `$ `. The lines below must be printed in that order, with `...` for what is left out.
- `python` must not raise, and `pycon` is a doctest.
"""

import doctest
import re
import shlex
import shutil

import pandas as pd
import pytest

from errdash import cli
from errdash.ui import server
from tests.support.manual import MANUAL, ROOT, name_page, parse

EXAMPLES = ROOT / "errdash" / "examples"
CHECKED_LABELS = {"rules.md": "genuine", "labels.md": "3"}  # a class of the page's example
RUN = ("sh", "console", "python", "pycon")
NOT_RUN = ("text", "toml", "nginx", "yaml", "sql", "r", "json")


def list_examples(page):
    return [token for token in parse(page) if token.type == "fence" and token.info in RUN]


@pytest.fixture
def in_examples(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(server, "serve", lambda *_: None)  # the dashboard's files are loaded, but not served


def fill_in_sample(label):
    sample = pd.read_csv("sample.csv", dtype=str)
    sample.loc[:49, "checked_label"] = label
    sample.to_csv("sample.csv", index=False)


def run_command(line, capsys):
    """Return what the command prints."""
    words = shlex.split(line, comments=True)
    while re.match(r"[A-Z_]+=", words[0]):  # the server's settings
        words.pop(0)
    assert words[0] == "errdash", line
    status = cli.main(words[1:])
    printed = capsys.readouterr()
    assert status == 0, f"{line}\n{printed.err}"
    return printed.out


def run_shell(code, page, capsys):
    for line in code.splitlines():
        if line.startswith("# Fill in checked_label"):
            fill_in_sample(CHECKED_LABELS[page.name])
        elif line and not line.startswith("#"):
            run_command(line, capsys)


def run_console(code, capsys):
    for example in re.split(r"^\$ ", code, flags=re.MULTILINE)[1:]:
        line, _, shown = example.partition("\n")
        printed = run_command(line, capsys)
        rest = " ".join(printed.split())  # lines wrap by the terminal's width
        for passage in shown.split("..."):
            passage = " ".join(passage.split())
            assert passage in rest
            rest = rest[rest.index(passage) + len(passage) :]


def run_doctest(code, names):
    test = doctest.DocTestParser().get_doctest(code, names, "example", None, 0)
    failures = []
    doctest.DocTestRunner(verbose=False).run(test, out=failures.append)
    assert not failures, "".join(failures)


@pytest.mark.usefixtures("in_examples")
@pytest.mark.parametrize("page", [page for page in MANUAL if list_examples(page)], ids=name_page)
def test_examples_run_and_print_what_is_shown(page, capsys):
    names = {}
    for example in list_examples(page):
        code = example.content.replace("\\\n", "")
        if example.info == "sh":
            run_shell(code, page, capsys)
        elif example.info == "console":
            run_console(code, capsys)
        elif example.info == "pycon":
            run_doctest(code, names)
        else:
            exec(code, names)


@pytest.mark.parametrize("page", MANUAL, ids=name_page)
def test_every_block_names_its_language(page):
    """Or an example could escape the test above."""
    assert {token.info for token in parse(page) if token.type == "fence"} <= {*RUN, *NOT_RUN}
