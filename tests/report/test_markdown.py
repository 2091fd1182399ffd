"""The summary for a pull request, and output on narrow code pages."""

import contextlib
import io
import json
import random
import re
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import errdash
from errdash.cli import main
from errdash.render.export import escape_markdown
from errdash.report.text import spell_in_ascii
from errdash.wording import IN_ASCII
from tests.support.seeds import seeds

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def pieces(markdown):
    return [piece for token in PARSER.parse(markdown) for piece in token.children or ()]


@pytest.fixture
def two_models(tmp_path):
    rows = seeds(skills=(1.5, 0.5), runs=(1, 1)).drop(columns="seed")
    rows.replace({"model": {"a": "*old* | <b>@team", "b": "[é猫](x) #12"}}).to_csv(tmp_path / "both.csv", index=False)
    return [
        str(tmp_path / "both.csv"),
        "--model-column",
        "model",
        "--fail-if-worse",
        "roc_auc",
        "--review-budget",
        "0.2",
    ]


def test_any_text_stays_text():
    generator, parts = random.Random(0), [*"\\`*_[]()<>|~&#!-+=:@. \na1é≤", "&amp;", "1. ", "<b>", "http://", "    "]
    for _ in range(1500):
        text = "".join(generator.choices(parts, k=generator.randint(1, 7)))
        plain = " ".join(text.split())
        for markdown in (escape_markdown(text), f"| {escape_markdown(text)} |\n|---|"):
            found = pieces(markdown)
            assert {piece.type for piece in found} <= {"text"}
            assert "".join(piece.content for piece in found).replace("\u2060", "") == plain


def test_gates_come_first_and_names_stay_text(two_models, capsys):
    assert main(["report", *two_models, "--markdown"]) == 1
    out = capsys.readouterr().out
    assert (
        out
        == errdash.evaluate(
            two_models[0], model_column="model", fail_if_worse="roc_auc", review_budget=0.2
        ).to_markdown()
    )
    assert out.index("The gate failed") < out.index("| FAILED |") < out.index("is best on") and len(out) < 5000
    for markdown in (out, spell_in_ascii(out)):
        assert {piece.type for piece in pieces(markdown)} == {"text", "strong_open", "strong_close"}
        assert {"*old* | <b>@\u2060team", "[é猫](x) #\u206012"} <= {piece.content for piece in pieces(markdown)}


def test_one_model_gets_its_overview():
    result = errdash.evaluate(seeds(skills=(1.0,), runs=(1,)).drop(columns=["model", "seed"]), threshold=0.4)
    accuracy = result.to_dict()["models"][0]["accuracy"]["value"]
    assert f"| {accuracy:.1%} |" in result.to_markdown() and "≥ 0.4" in result.to_markdown()


@pytest.mark.parametrize("page", ["cp1252", "cp437"])
def test_output_reads_on_a_windows_code_page(two_models, monkeypatch, page):
    def printed(*arguments):
        stream = io.TextIOWrapper(io.BytesIO(), page)
        monkeypatch.setattr(sys, "stdout", stream)
        monkeypatch.setattr(sys, "stderr", stream if "--json" not in arguments else io.StringIO())
        with contextlib.suppress(SystemExit):
            main(["report", *arguments])
        stream.seek(0)
        return stream.read()

    text = printed(*two_models)
    assert (
        re.search(r"accept when\s+\w+\s+(>=|≥)\s+0", text)
        and "é" in text
        and set(re.findall(r"\\[ux]\w{2,4}", text)) == {"\\u732b"}
    )
    assert json.loads(printed(*two_models, "--json"))["models"][1]["name"] == "[é猫](x) #12"
    assert "&#233;&#29483;" in printed(*two_models, "--markdown")
    assert not re.search(r"\\[ux]", printed("--help") + printed(*two_models, "--require", "recal ≥ 1"))


def test_every_symbol_that_we_write_has_a_spelling():
    root = Path(errdash.__file__).parent
    layers = ("analyses", "render", "report", "evaluation", "policy")
    sources = [path for layer in layers for path in (root / layer).rglob("*.py")]
    sources = [path for path in sources if path.name not in ("export.py", "latex.py")]  # they list what to escape
    used = {character for path in sources for character in path.read_text("utf-8")}
    assert {character for character in used if not character.isascii()} <= set(IN_ASCII)
