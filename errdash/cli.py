"""The `errdash` command: the dashboard, or with `report` the same results in a terminal or a file."""

import argparse
import io
import os
import secrets
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from errdash import __version__
from errdash.problems import InputError
from errdash.wording import printable

_COLUMNS: dict[str, Any] = {"action": "append", "metavar": "A,B,..."}
_COLUMN: dict[str, Any] = {"metavar": "COL"}
_REPEATED: dict[str, Any] = {"action": "append", "metavar": "COL"}
_SWITCH: dict[str, Any] = {"action": "store_true", "default": None}


def _number(metavar: str) -> dict[str, Any]:
    return {"type": float, "metavar": metavar}


# For each flag, its help and how argparse reads it.
_Flags = dict[str, tuple[str, dict[str, Any]]]

_READING: _Flags = {
    "--truth": ("the true label", _COLUMN),
    "--pred": ("the predicted label", _COLUMN),
    "--probabilities": ("one column a class, or one column of vectors", _COLUMNS),
    "--logits": ("likewise, for logits", _COLUMNS),
    "--confidence": ("the probability of the predicted class", _COLUMN),
    "--score": ("a probability or raw score, higher = the positive label; repeated, each is a model", _REPEATED),
    "--score-label": ("the class that a lone score is for, if not the positive label", {"metavar": "LABEL"}),
    "--wrongness": ("a scoring variant, higher = more likely wrong; repeatable", _REPEATED),
    "--sureness": ("a scoring variant, higher = more likely right; repeatable", _REPEATED),
    "--one-hot": ("the truth as one 0/1 column a class", _COLUMNS),
    "--truth-file": ("true labels kept apart, joined by id or else by position", {"metavar": "FILE"}),
    "--id": ("the row id", _COLUMN),
    "--count": ("each row stands for that many rows", _COLUMN),
    "--model-column": ("says which model each row is from", _COLUMN),
    "--sheet": ("the sheet of a workbook", {"metavar": "NAME"}),
    "--exact-roles": ("detect nothing: use only the roles given", _SWITCH),
}
_REPORT_GROUPS: dict[str, _Flags] = {
    "what to judge": {
        "--positive": (
            "default: 1, true, yes or positive; else the scored class; else the rarest",
            {"metavar": "LABEL"},
        ),
        "--variant": ("the scoring variant (default: confidence)", {"metavar": "KEY"}),
        "--bins": ("calibration bins (default: 15)", {"type": int, "metavar": "N"}),
        "--where": ('only these rows, such as "age > 60"; repeatable', {"action": "append", "metavar": "CONDITION"}),
        "--learn": ("learn a variant from these columns; NAME=A,B names it; repeatable", _COLUMNS),
        "--recalibrate": ("measure what temperature scaling and isotonic regression would gain", _SWITCH),
    },
    "decision threshold (one way at most)": {
        "--threshold": ("flag rows whose score is at least T", _number("T")),
        "--best-f1": ("the threshold with the best F1", _SWITCH),
        "--fp-cost": ("the cost of a false positive; with --fn-cost, the cheapest threshold", _number("X")),
        "--fn-cost": ("the cost of a false negative", _number("X")),
        "--min-precision": ("the most recall at this precision", _number("P")),
        "--min-recall": ("the most precision at this recall", _number("R")),
    },
    "reject threshold (one way at most)": {
        "--max-error": ("guarantee at most this error rate on accepted rows, such as 0.02", _number("A")),
        "--certainty": ("of that guarantee (default: 0.95)", _number("C")),
        "--review-budget": ("send at most this share of rows to review, such as 0.1", _number("B")),
        "--error-cost": ("the cost of an accepted error; with --review-cost, the cheapest threshold", _number("X")),
        "--review-cost": ("the cost of a review", _number("X")),
        "--reject-threshold": ("in the variant's own units, such as a confidence of 0.9", _number("T")),
    },
    "output": {
        "--json": ("print JSON instead of the summary", _SWITCH),
        "--model": ("the model that the HTML report is about (default: the first)", {"metavar": "NAME"}),
        "--title": ("of the HTML report", {"metavar": "TEXT"}),
        "--note": ("shown under the title", {"metavar": "TEXT", "default": ""}),
        "--sections": (
            "of classification, errors, rejection, calibration, failures, comparison, rows",
            {"metavar": "A,B,..."},
        ),
        "--recalibrated-output": ("write the recalibrated predictions", {"metavar": "FILE.csv", "type": Path}),
    },
}


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a narrow locale must not crash on a label
    try:
        if arguments[:1] == ["report"]:
            _report(vars(_report_parser().parse_args(arguments[1:])))
        else:
            _serve(vars(_serve_parser().parse_args(arguments)))
    except InputError as problem:
        _tell(f"errdash: {problem}")
        return 2
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0


def _tell(message: str) -> None:
    print(printable(message), file=sys.stderr)


def _add(parser: argparse.ArgumentParser, groups: dict[str, _Flags]) -> None:
    for title, flags in groups.items():
        group = parser.add_argument_group(title)
        for name, (explanation, how) in flags.items():
            group.add_argument(name, help=explanation, **how)


def _serve_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "errdash",
        usage="errdash [FILE ...] [options]",
        description="Open the dashboard, with any FILEs already loaded.",
        epilog="For results without a browser, see: errdash report --help",
        allow_abbrev=False,
    )
    parser.add_argument("files", nargs="*", metavar="FILE")
    parser.add_argument("--port", type=int, help="default: 8501, or the next free one")
    parser.add_argument("--host", help="the address to listen on (default: this machine only)")
    parser.add_argument("--allowed-host", action="append", metavar="NAME", help="a name that visitors use; repeatable")
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
    parser.add_argument("--version", action="version", version=f"errdash {__version__}")
    _add(parser, {"column roles (detected unless given)": _READING})
    return parser


def _report_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "errdash report",
        usage="errdash report FILE ... [options]",
        description="Evaluate prediction files. Each is a model; later ones are compared with the first.",
        allow_abbrev=False,
    )
    parser.add_argument("files", nargs="+", metavar="FILE")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE.html", help="write the stakeholder report")
    _add(parser, {"column roles (detected unless given)": _READING, **_REPORT_GROUPS})
    return parser


def _serve(given: dict[str, Any]) -> None:
    from errdash import api
    from errdash.ui import server

    options = {name: value for name, value in given.items() if value is not None}
    study = api.load(given["files"], options) if given["files"] else None
    server.serve(study, given["host"], given["port"], given["allowed_host"] or [], not given["no_browser"])


def _report(given: dict[str, Any]) -> None:
    from errdash import api
    from errdash.report.data import as_json

    options = {name: given[name] for name in api.OPTIONS} | {"learn": _named_sets(given["learn"])}
    page, table = given["output"], given["recalibrated_output"]
    for output in filter(None, (page, table)):
        if output.resolve() in (Path(name).resolve() for name in filter(None, [*given["files"], given["truth_file"]])):
            raise InputError(f"{output} is one of the input files. Choose another name for the output.")
    result = api.evaluate(given["files"], **options)
    if page is not None:
        sections = None if given["sections"] is None else given["sections"].replace(",", " ").split()
        _write_whole(page, result.to_html(title=given["title"], note=given["note"], sections=sections).encode())
    if table is not None:
        from errdash.content.export import to_csv

        _write_whole(table, to_csv(result.recalibrated()))
    printed = f"{as_json(result.to_dict())}\n" if given["json"] else result.to_text() if page is None else ""
    for note in result.notes():
        _tell(f"note: {note}")
    print(printed, end="")


def _named_sets(texts: list[str] | None) -> dict[str, list[str]]:
    sets: dict[str, list[str]] = {}
    for text in texts or ():
        name, _, columns = text.partition("=") if "=" in text else ("learned", "", text)
        sets.setdefault(name, []).append(columns)
    return sets


def _write_whole(path: Path, content: bytes) -> None:
    """Through a temporary file, so that a failed write leaves an existing file as it was."""
    try:
        if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
            path.write_bytes(content)
            return
        target = path.resolve()
        temporary = target.with_name(f".errdash-{secrets.token_hex(4)}.tmp")
        try:
            with temporary.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, temporary)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as failure:
        raise InputError(f"Cannot write {path}: {failure.strerror}. Choose another place for it.") from None
    _tell(f"Wrote {path}")
