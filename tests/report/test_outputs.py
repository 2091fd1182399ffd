"""No output destroys anything but an earlier output of its kind."""

import os
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import errdash
from errdash.cli import main
from tests.support.data import binary, multiclass

# Each command ends in the flag that names its output.
COMMANDS = {
    "report": "report {} --sections rows -o",
    "rule": "report {} --json --save-rule",
    "recalibrated": "report {} --json --recalibrated-output",
    "decisions": "apply rule.json {} --json -o",
}
every_output = pytest.mark.parametrize("kind", COMMANDS)


def run(kind, output, source="data/a.csv"):
    return main([*shlex.split(COMMANDS[kind].format(source)), str(output)])


def read_all_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    for name in ("data/a.csv", "data/b.csv"):
        binary(200).to_csv(name, index=False)
    errdash.evaluate("data/a.csv", threshold=0.5).rule().save("rule.json")


@pytest.fixture
def assert_refused(monkeypatch, capsys):
    def check(cause, *arguments):
        before = read_all_files()
        with monkeypatch.context() as patch:
            patch.setattr("errdash.api.evaluate", lambda *_, **__: pytest.fail("The work began."))
            patch.setattr(errdash.Rule, "apply", lambda *_, **__: pytest.fail("The work began."))
            assert run(*arguments) == 2
        assert cause in capsys.readouterr().err
        assert read_all_files() == before

    return check


@every_output
def test_an_input_is_kept_even_if_it_is_an_earlier_output(kind, assert_refused):
    assert run(kind, "data/old.csv") == 0
    Path("soft.csv").symlink_to("data/old.csv")
    Path("hard.csv").hardlink_to("data/old.csv")
    sources = ["data/old.csv", "data", "data/*.csv", "d*/**", "soft.csv", "hard.csv"]
    sources.append("data/a.csv --truth-file data/old.csv")
    if kind != "decisions":
        sources += ["data/a.csv --choose-on-file data/o*.csv", "data/a.csv --for-file 1:truth-file=data/old.csv"]
    for source in sources:
        for output in ("data/old.csv", "data/../data/old.csv", "soft.csv", "hard.csv"):
            assert_refused("one of the input files", kind, output, source)


def test_the_applied_rule_is_an_input(assert_refused):
    assert_refused("one of the input files", "decisions", "rule.json")


@every_output
def test_only_an_earlier_output_of_the_same_kind_is_replaced(kind, assert_refused):
    others = [other for other in COMMANDS if other != kind]
    assert [run(other, other) for other in others] == [0, 0, 0]
    Path("page.html").write_text('<!doctype html>\n<html lang="en">\n<title>errdash</title>')
    Path("settings.json").write_text('{"format": "mine"}')
    Path("sheet.csv").write_bytes("row,decision\r\n1,accept\r\n".encode("utf-8-sig"))
    Path("link").symlink_to("sheet.csv")
    for output in (*others, "data/b.csv", "page.html", "settings.json", "sheet.csv", "link"):
        assert_refused("delete the file first", kind, output)


@every_output
def test_a_place_that_cannot_be_written_is_refused_at_once(kind, assert_refused):
    Path("loop").symlink_to("loop")
    for output in ("data", "nowhere/out", "data/a.csv/out", "loop"):
        assert_refused("Cannot write", kind, output)


def test_two_outputs_cannot_share_a_file(assert_refused):
    assert_refused("two outputs", "report", "out", "data/a.csv --save-rule data/../out")


@every_output
def test_a_command_fills_an_empty_file_and_can_be_run_again(kind):
    multiclass(200, ["ant", "bee", "cat"]).assign(**{'say "a",\nb': 1}).to_csv("classes.csv", index=False)
    errdash.evaluate("classes.csv", recalibrate=True).rule().save("rule.json")
    Path("out").touch(mode=0o600)
    Path("latest").symlink_to("out")
    assert [run(kind, output, "classes.csv") for output in ("out", "out", "latest")] == [0, 0, 0]
    assert Path("latest").is_symlink() and Path("out").stat().st_size and Path("out").stat().st_mode & 0o777 == 0o600


def test_a_report_can_be_rewritten_inside_the_folder_that_it_reads():
    assert [run("report", "data/report.html", "data") for _ in range(2)] == [0, 0]


@every_output
def test_streams_pipes_and_devices_are_written_to(kind):
    assert run(kind, "plain") == 0
    size = Path("plain").stat().st_size
    Path("log").write_bytes(b"earlier\n")
    with Path("log").open("ab", buffering=0) as log:
        Path("stdout").symlink_to(f"/dev/fd/{log.fileno()}")  # as /dev/stdout is, under >> log
        assert run(kind, "stdout") == 0
        log.write(b"later\n")
    assert Path("log").read_bytes() == b"earlier\n" + Path("plain").read_bytes() + b"later\n"
    os.mkfifo("pipe")
    with ThreadPoolExecutor() as pool:
        received = pool.submit(Path("pipe").read_bytes)
        assert run(kind, "pipe") == 0
    assert len(received.result()) == size and Path("pipe").is_fifo()
    assert run(kind, os.devnull) == 0


@every_output
def test_a_failed_write_leaves_the_earlier_output_whole(kind, monkeypatch, capsys):
    def fill_disk(_):
        raise OSError(28, "No space left on device")

    assert run(kind, "out") == 0
    before = read_all_files()
    monkeypatch.setattr(os, "fsync", fill_disk)
    assert run(kind, "out", "data/b.csv") == 2
    assert "No space left" in capsys.readouterr().err and read_all_files() == before


def test_saving_from_python_follows_the_same_rule():
    rule, before = errdash.Rule.load("rule.json"), read_all_files()
    with pytest.raises(errdash.InputError, match="is not a rule"):
        rule.save("data/a.csv")
    assert read_all_files() == before
    shutil.copy(Path(__file__).parents[1] / "applying/version-1/band.json", "old.json")
    rule.save("old.json")
    assert Path("old.json").read_bytes() == before[Path("rule.json")]
