"""The `errdash` command: the dashboard, `report` for the same results in a terminal or a file, and `apply`."""

import codecs
import io
import os
import re
import sys
import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from errdash import files
from errdash.commands import APPLY, REPORT, SERVE
from errdash.engines import progress
from errdash.options import OPTIONS, Options
from errdash.problems import InputError
from errdash.startup import pause_garbage_collector
from errdash.wording import printable, spell_out

if TYPE_CHECKING:
    import pandas as pd

    from errdash.report.screen import Screen
    from errdash.result import Result


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    codecs.register_error("errdash", spell_out)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="errdash")  # for a narrow code page
    try:
        if arguments[:1] == ["report"]:
            with progress.on_terminal(sys.stderr):
                return _report(REPORT.parse(arguments[1:]))
        if arguments[:1] == ["apply"]:
            return _apply(APPLY.parse(arguments[1:]))
        _serve(SERVE.parse(arguments))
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


def _options(given: dict[str, Any]) -> dict[str, Any]:
    return {name: option.parsed(given[name]) for name, option in OPTIONS.items() if given.get(name) is not None}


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

    options = _options(given)
    page, table, rule = given["output"], given["recalibrated_output"], given["save_rule"]
    if not given["files"] and given["project"] is None:
        REPORT.build_parser().error("the following arguments are required: FILE")
    if given["json"] and given["markdown"]:
        raise InputError("--json and --markdown each say what to print. Give one of them.")
    sample = _get_sample_path(given)
    outputs = [(page, files.REPORT), (table, files.RECALIBRATED_ROWS), (rule, files.RULE)]
    _check_outputs(given, [*outputs, (sample, files.SAMPLE_TO_CHECK)])
    in_project = {name: given[name] for name in ("project", "versions", "project_policy")}
    result = api.evaluate(given["files"] or None, **in_project, **options)
    told = list(_write_outputs(result, given))
    if given["json"] or given["markdown"] or given["full"]:
        _print(_write_whole(result, given), sys.stdout)
        failures = [f"errdash: {failure}" for failure in result.failures()]
        for message in [*(f"note: {note}" for note in result.notes()), *told, *failures]:
            _tell(message)
    else:
        _show(result.fit_screen(told, has_body=page is None))
    return 0 if result.passed else 1


def _write_outputs(result: "Result", given: dict[str, Any]) -> Iterator[str]:
    """Write the files that were asked for, and yield what to tell of them."""
    if path := given["to_check_output"]:
        yield _write_table(path, files.SAMPLE_TO_CHECK, result.sample_to_check())
    if path := given["save_rule"]:
        rule = result.rule()
        rule.save(path)
        yield from [*(f"note: {note}" for note in rule.notes()), f"Wrote {path}"]
    if path := given["output"]:
        files.write_output(path, files.REPORT, [result.to_html().encode()])
        yield f"Wrote {path}"
    if path := given["recalibrated_output"]:
        yield _write_table(path, files.RECALIBRATED_ROWS, result.recalibrated())


def _write_whole(result: "Result", given: dict[str, Any]) -> str:
    from errdash.report.data import as_json

    if given["json"]:
        return f"{as_json(result.to_dict())}\n"
    if not given["markdown"]:
        return result.to_text(full=True)
    from errdash.report.text import spell_in_ascii

    return result.to_markdown() if sys.stdout.encoding.lower() == "utf-8" else spell_in_ascii(result.to_markdown())


def _show(screen: "Screen") -> None:
    """Print the notes between the summary and its last line, so that a terminal shows the verdict first."""
    from errdash.report.screen import LAST_LINE

    _print(screen.body, sys.stdout)
    _print(screen.messages, sys.stderr)
    _print(LAST_LINE if screen.body else "", sys.stdout)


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
    printed = f"{as_json(applied.to_dict())}\n" if given["json"] else applied.to_text(full=given["full"])
    if sample is not None:
        _tell(_write_table(sample, files.SAMPLE_TO_CHECK, applied.sample_to_check(size)))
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


def _write_table(path: Path, kind: files.OutputKind, table: "pd.DataFrame") -> str:
    from errdash.render.export import to_csv

    files.write_output(path, kind, [to_csv(table)])
    return f"Wrote {path}"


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
