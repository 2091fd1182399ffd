"""The `errdash` command: the dashboard, or with `report` the same results in a terminal or a file."""

import argparse
import codecs
import io
import os
import secrets
import shutil
import sys
import webbrowser
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TextIO

from errdash import __version__
from errdash.options import OPTIONS, READING, Options, names_in
from errdash.problems import InputError, flag
from errdash.wording import printable, spell_out


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    codecs.register_error("errdash", spell_out)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="errdash")  # for a narrow code page
    try:
        if arguments[:1] == ["report"]:
            return _report(vars(_report_parser().parse_args(arguments[1:])))
        _serve(vars(_serve_parser().parse_args(arguments)))
    except InputError as problem:
        _tell(f"errdash: {problem}")
        return 2
    return 0


def _print(text: str, stream: TextIO) -> None:
    try:
        print(text, end="", file=stream, flush=True)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough; the exit status must not change for that
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _tell(message: str) -> None:
    _print(f"{printable(message)}\n", sys.stderr)


def _add(parser: argparse.ArgumentParser, *titles: str) -> None:
    for title in titles:
        group = parser.add_argument_group(title)
        for option in (OPTIONS[name] for name in names_in(title)):
            kind = option.kind
            how: dict[str, Any] = {"action": "append", "metavar": kind.metavar}
            how = how if kind.metavar else {"action": "append_const", "const": "1"}
            group.add_argument(flag(option.name), help=option.help + ("; repeatable" if kind.repeats else ""), **how)


def _options(given: dict[str, Any]) -> dict[str, Any]:
    return {name: option.parsed(given[name]) for name, option in OPTIONS.items() if given.get(name) is not None}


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
    _add(parser, READING)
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
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print JSON instead of the summary")
    form.add_argument("--markdown", action="store_true", help="print a short summary for a pull request")
    parser.add_argument("--recalibrated-output", type=Path, metavar="FILE.csv", help="write the recalibrated rows")
    _add(parser, *dict.fromkeys(option.group for option in OPTIONS.values()))
    return parser


def _serve(given: dict[str, Any]) -> None:
    from errdash.evaluation import loading
    from errdash.ui import server

    study = loading.load(given["files"], Options(**_options(given))) if given["files"] else None

    def ready(link: str) -> None:
        print(f"errdash is running at {link}\nPress Ctrl+C to stop it.", flush=True)
        if not given["no_browser"]:
            webbrowser.open(link)

    server.serve(study, given["host"], given["port"], given["allowed_host"] or [], ready)


def _report(given: dict[str, Any]) -> int:
    from errdash import api
    from errdash.report.data import as_json

    options = _options(given)
    page, table = given["output"], given["recalibrated_output"]
    result = api.evaluate(given["files"], **options)
    for output in filter(None, (page, table)):
        if output.resolve() in map(Path.resolve, map(Path, result._paths())):
            raise InputError(f"{output} is one of the input files. Choose another name for the output.")
    if page is not None:
        _write_whole(page, result.to_html().encode())
    if table is not None:
        from errdash.topics.export import to_csv

        _write_whole(table, to_csv(result.recalibrated()))
    if given["markdown"]:
        from errdash.report.markdown import in_ascii

        printed = result.to_markdown() if sys.stdout.encoding.lower() == "utf-8" else in_ascii(result.to_markdown())
    else:
        printed = f"{as_json(result.to_dict())}\n" if given["json"] else result.to_text() if page is None else ""
    for note in result.notes():
        _tell(f"note: {note}")
    _print(printed, sys.stdout)
    for failure in (failures := result.failures()):
        _tell(f"errdash: {failure}")
    return 1 if failures else 0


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
