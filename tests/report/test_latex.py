"""Copied tables, compiled by pdflatex and read back from the PDF."""

import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

import errdash
from errdash.analyses.catalog import SECTIONS
from errdash.metrics.estimate import Estimate
from errdash.render import export
from errdash.render.blocks import Column, Table
from errdash.wording import number
from tests.report.test_exports import copied_tables
from tests.support.data import multiclass

ACCENTED = ["Café Müller", "Łódź Dąbrowa", "Søren Þór", "Ñandú"]
AWKWARD = ["a_b 5% R&D #1 {x} ~^\\", "αβγ Ω ά", "猫和狗", "Москва", "Nguyễn", "🐈", "W" * 70, "cafe\u0301"]


@pytest.fixture
def compile_tables(tmp_path):
    if not (shutil.which("pdflatex") and shutil.which("pdftohtml")):
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("Install pdflatex, with booktabs and lmodern, and Poppler's tools to run the LaTeX tests.")

    def compile_and_read(tables, smallest_points=8):
        """Returns the PDF's text, once it is clear that all of it is on the page and readable."""
        needs = dict.fromkeys(re.findall(r"\\usepackage\S+", " ".join(table.partition("\n")[0] for table in tables)))
        preamble = [r"\documentclass{article}", *needs, r"\usepackage{lmodern}", r"\begin{document}"]
        source = "\n".join([*preamble, *(f"{table}\n\\clearpage" for table in tables), r"\end{document}"])
        (tmp_path / "paper.tex").write_text(source, "utf-8")
        for _ in range(2):  # a long table finds its widths in the second run
            run = subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, input=b"", capture_output=True)
            log = run.stdout.decode(errors="replace")
            assert run.returncode == 0, log[-1500:]
        assert not re.findall(r"Overfull .*(?:\n.*)|Float too large.*", log)
        command = ["pdftohtml", "-xml", "-zoom", "1", "-stdout", "paper.pdf"]
        pages = ElementTree.fromstring(subprocess.check_output(command, cwd=tmp_path))
        assert min(int(font.get("size")) for font in pages.iter("fontspec")) >= smallest_points
        return " ".join("".join(text.itertext()) for text in pages.iter("text"))

    return compile_and_read


def test_every_table_of_a_report_is_readable_and_keeps_its_accents(compile_tables):
    frame = multiclass(names=ACCENTED).assign(région=np.resize(AWKWARD, 600))
    models = {"modèle_1 (50% & more)": frame, "模型 β": frame}
    result = errdash.evaluate(models, by=["région"], positive="Ñandú", review_budget=0.1)
    tables = [texts["LaTeX"] for texts in copied_tables(result.to_html(sections=SECTIONS)).values()]
    assert len(tables) > 8
    text = compile_tables(tables)
    for name in (*ACCENTED, "modèle_1 (50% & more)", "R&D", "α", "[732B]", "Nguyen", "café"):
        assert name in text


@pytest.mark.parametrize("rows", [3, 70])
def test_a_wide_table_loses_no_value(compile_tables, rows):
    values = np.arange(1000, 1000 + 12 * rows).reshape(12, rows) / 10
    columns = [
        Column(f"Mean average measure {at}", [Estimate(value, 0.1, 0.2) for value in row], lambda v: f"{v:.1f}")
        for at, row in enumerate(values)
    ]
    table = Table("Wide 猫", [Column("Name", np.resize(AWKWARD, rows)), *columns])
    assert {f"{value:.1f}" for value in values.flat} <= set(compile_tables([export.to_latex(table, rows)]).split())


def test_every_letter_of_the_first_alphabets_compiles(compile_tables):
    letters = [chr(code) for code in (*range(1, 0x500), *range(0x1E00, 0x2100))]
    lines = [" ".join(letters[at : at + 16]) for at in range(0, len(letters), 16)]
    table = Table("Letters", [Column("Text", lines), Column("Number", range(len(lines)), number)])
    assert "ÿ" in compile_tables([export.to_latex(table, len(lines))], smallest_points=5)  # as in “½”
