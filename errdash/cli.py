"""The `errdash` command: the dashboard, `report` for the same results in a terminal or a file, and `apply`."""

import argparse
import codecs
import io
import os
import re
import sys
import traceback
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from errdash import __version__, files
from errdash.engines import progress
from errdash.options import OPTIONS, READING, Options, names_in
from errdash.problems import InputError, flag
from errdash.startup import pause_garbage_collector
from errdash.wording import printable, spell_out

if TYPE_CHECKING:
    import pandas as pd


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    codecs.register_error("errdash", spell_out)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="errdash")  # for a narrow code page
    try:
        if arguments[:1] == ["report"]:
            with progress.on_terminal(sys.stderr):
                return _report(vars(_report_parser().parse_args(arguments[1:])))
        if arguments[:1] == ["apply"]:
            return _apply(vars(_apply_parser().parse_args(arguments[1:])))
        _serve(vars(_serve_parser().parse_args(arguments)))
    except InputError as problem:
        _tell(f"errdash: {problem}")
        return 2
    except Exception as crash:  # Python's own status, 1, would pass for a failed gate
        _tell(f"errdash: crashed with {type(crash).__name__}. This is a bug in errdash; the traceback follows.")
        _tell(traceback.format_exc().rstrip())
        return 3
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


def _add_sample_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--to-check-output", type=Path, metavar="FILE.csv", help="write the sample of --to-check")


def _options(given: dict[str, Any]) -> dict[str, Any]:
    return {name: option.parsed(given[name]) for name, option in OPTIONS.items() if given.get(name) is not None}


def _serve_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "errdash",
        usage="errdash [FILE ...] [options]",
        description="Open the dashboard, with any FILEs already loaded.",
        epilog="For results without a browser, see: errdash report --help. To decide new rows: errdash apply --help",
        allow_abbrev=False,
    )
    parser.add_argument("files", nargs="*", metavar="FILE")
    parser.add_argument("--project", metavar="DIR", help="open this project, or start it; FILEs become its versions")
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
    parser.add_argument("files", nargs="*", metavar="FILE")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE.html", help="write the stakeholder report")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print JSON instead of the summary")
    form.add_argument("--markdown", action="store_true", help="print a short summary for a pull request")
    parser.add_argument("--recalibrated-output", type=Path, metavar="FILE.csv", help="write the recalibrated rows")
    parser.add_argument("--save-rule", type=Path, metavar="FILE.json", help="write the rule, for errdash apply")
    _add_sample_output(parser)
    project = parser.add_argument_group(
        "a project (the FILEs become versions; the last is judged against the one before)"
    )
    project.add_argument("--project", metavar="DIR", help="its folder, which is made if need be; FILE is then optional")
    project.add_argument("--versions", action="append", metavar="NAME", help="judge these instead; repeatable")
    project.add_argument(
        "--project-policy",
        choices=("use", "ignore", "save"),
        default="use",
        help="options hold for this run, with the saved policy (default) or without it; or they change it",
    )
    _add(parser, *dict.fromkeys(option.group for option in OPTIONS.values()))
    return parser


def _apply_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "errdash apply",
        usage="errdash apply RULE FILE ... [options]",
        description="Decide new predictions by a saved rule. They need no labels; any that they have are used.",
        allow_abbrev=False,
    )
    parser.add_argument("rule", metavar="RULE", help="as written by errdash report --save-rule")
    parser.add_argument("files", nargs="+", metavar="FILE", help="several are read one after the other")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE.csv", help="write every row with its decision")
    parser.add_argument("--json", action="store_true", help="print JSON instead of the summary")
    parser.add_argument("--date", metavar="COL", help="follow the rows over time by this column (default: detected)")
    parser.add_argument("--same-units", action="store_true", help="the scores are in the rule's units, however small")
    parser.add_argument("--reference", action="append", metavar="FILE", help="the one that a rule on neighbours names")
    parser.add_argument(
        "--defer-to", action="append", metavar="FILE", help="the answers of the model that it defers to"
    )
    for option in (OPTIONS[name] for name in ("truth_file", "encoding", "separator", "to_check")):
        parser.add_argument(flag(option.name), action="append", metavar=option.kind.metavar, help=option.help)
    _add_sample_output(parser)
    return parser


def _serve(given: dict[str, Any]) -> None:
    import webbrowser

    from errdash.projects import judging
    from errdash.projects.project import Project
    from errdash.study import loading
    from errdash.study.study import Study
    from errdash.ui import server

    if given["media_root"] and not given["files"]:
        raise InputError(
            "--media-root holds only for the files that are named here, since an uploaded one must not reach this "
            "machine's folders. Name the predictions too, or drop their pictures into the dashboard."
        )
    options = Options(**_options(given))
    opened: Study | Project | None = None
    with progress.on_terminal(sys.stderr):
        if given["project"] is not None:
            opened, additions = judging.add_files(given["project"], given["files"] or None, options)
            for added in additions:
                _tell(judging.describe_addition(added))
        elif given["files"]:
            opened = loading.load(given["files"], options)

    def ready(link: str) -> None:
        print(f"errdash is running at {link}\nPress Ctrl+C to stop it.", flush=True)
        if not given["no_browser"]:
            webbrowser.open(link)

    server.serve(opened, given["host"], given["port"], given["allowed_host"] or [], ready)


def _report(given: dict[str, Any]) -> int:
    with pause_garbage_collector():
        from errdash import api
        from errdash.report.data import as_json

    options = _options(given)
    page, table, rule = given["output"], given["recalibrated_output"], given["save_rule"]
    if not given["files"] and given["project"] is None:
        _report_parser().error("the following arguments are required: FILE")
    sample = _get_sample_path(given)
    outputs = [(page, files.REPORT), (table, files.RECALIBRATED_ROWS), (rule, files.RULE)]
    _check_outputs(given, [*outputs, (sample, files.SAMPLE_TO_CHECK)])
    in_project = {name: given[name] for name in ("project", "versions", "project_policy")}
    result = api.evaluate(given["files"] or None, **in_project, **options)
    if sample is not None:
        _write_sample(sample, result.sample_to_check())
    if rule is not None:
        chosen = result.rule()
        for note in chosen.notes():
            _tell(f"note: {note}")
        chosen.save(rule)
        _tell(f"Wrote {rule}")
    if page is not None:
        _write(page, files.REPORT, [result.to_html().encode()])
    if table is not None:
        from errdash.render.export import to_csv

        _write(table, files.RECALIBRATED_ROWS, [to_csv(result.recalibrated())])
    if given["markdown"]:
        from errdash.report.text import spell_in_ascii

        printed = (
            result.to_markdown() if sys.stdout.encoding.lower() == "utf-8" else spell_in_ascii(result.to_markdown())
        )
    else:
        printed = f"{as_json(result.to_dict())}\n" if given["json"] else result.to_text() if page is None else ""
    for note in result.notes():
        _tell(f"note: {note}")
    _print(printed, sys.stdout)
    for failure in (failures := result.failures()):
        _tell(f"errdash: {failure}")
    return 1 if failures else 0


def _apply(given: dict[str, Any]) -> int:
    with pause_garbage_collector():
        from errdash.report.data import as_json
        from errdash.rule_api import Rule

    table, reading = given["output"], _options(given) | {"truth_file": given["truth_file"]}  # every batch
    sample, size = _get_sample_path(given), reading.pop("to_check", None)
    _check_outputs(given, [(table, files.DECISIONS), (sample, files.SAMPLE_TO_CHECK)])
    applied = Rule.load(given["rule"]).apply(
        given["files"], date=given["date"], same_units=given["same_units"], **reading
    )
    printed = f"{as_json(applied.to_dict())}\n" if given["json"] else applied.to_text()
    if sample is not None:
        _write_sample(sample, applied.sample_to_check(size))
    if table is not None:
        applied.to_csv(table)
        _tell(f"Wrote {table}")
    for note in applied.notes() if given["json"] else ():
        _tell(f"note: {note}")
    _print(printed, sys.stdout)
    return 0


def _get_sample_path(given: dict[str, Any]) -> Path | None:
    path: Path | None = given["to_check_output"]
    if given["to_check"] and path is None:
        raise InputError("--to-check draws a sample to fill in. Name its file with --to-check-output FILE.csv.")
    return path


def _write_sample(path: Path, sample: "pd.DataFrame") -> None:
    from errdash.render.export import to_csv

    _write(path, files.SAMPLE_TO_CHECK, [to_csv(sample)])


def _check_outputs(given: dict[str, Any], outputs: Sequence[tuple[Path | None, files.OutputKind]]) -> None:
    if wanted := [(path, kind) for path, kind in outputs if path is not None]:
        project = given.get("project") and os.path.realpath(Path(given["project"]).expanduser())
        for path, _ in wanted:
            if project and Path(os.path.realpath(path)).is_relative_to(project):  # which may not exist yet
                raise InputError(f"{path} lies in a project's folder. Choose another place for the output.")
        files.check_outputs(wanted, _list_inputs(given))


def _list_inputs(given: dict[str, Any]) -> list[Path]:
    """Return every file that the command reads, with folders and patterns expanded."""
    from errdash.engines.parts import Parts

    tables = list(given["files"])
    for name, option in OPTIONS.items():
        if option.kind.metavar == "FILE":
            tables += given.get(name) or ()
    for override in given.get("for_file") or ():
        tables += re.findall(r":truth[_-]file=(.+)", override)
    inputs = []
    if "rule" in given:  # to `apply`, --defer-to names a file
        inputs.append(Path(given["rule"]))
        tables += given["defer_to"] or ()
    for table in tables:
        parts = Parts.at(table)
        inputs += [Path(table)] if parts is None else parts.files
    return inputs


def _write(path: Path, kind: files.OutputKind, pieces: Iterable[bytes]) -> None:
    files.write_output(path, kind, pieces)
    _tell(f"Wrote {path}")
