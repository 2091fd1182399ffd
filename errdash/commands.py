"""The flags of the three commands. Their parsers, their help and docs/options.md all come from here."""

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from errdash import __version__
from errdash.options import CHECKING, OPTIONS, READING, names_in
from errdash.problems import flag

OUTPUT = "output"
PROJECT = "a project"
SERVER = "the server"
NEW_ROWS = "the new rows"


@dataclass(frozen=True)
class Flag:
    name: str
    group: str
    metavar: str | None  # None for a switch
    help: str
    how: Mapping[str, Any] | None = None  # further keywords of `add_argument`
    repeats: bool = False

    @property
    def spellings(self) -> list[str]:
        return ["-o", "--output"] if self.name == "output" else [flag(self.name)]

    def add_to(self, group: Any) -> None:
        usual = {"metavar": self.metavar} if self.metavar else {"action": "store_true"}
        explanation = self.help + ("; repeatable" if self.repeats else "")
        group.add_argument(*self.spellings, help=explanation, **(usual | dict(self.how or {})))


@dataclass(frozen=True)
class Command:
    name: str
    operands: str
    description: str
    examples: Sequence[str]
    flags: Sequence[Flag]
    # What --help shows: by heading, the flags with words that need no other flag beside them.
    common: Mapping[str, Mapping[str, str]]

    def parse(self, arguments: Sequence[str]) -> dict[str, Any]:
        parser = self.build_parser()
        if {"-h", "--help"} & set(arguments):
            self._build_short_help().parse_args(["--help"])
        return vars(parser.parse_args(arguments))

    def build_parser(self) -> argparse.ArgumentParser:
        parser = self._start_parser(self.flags, "")
        if self is APPLY:
            parser.add_argument("rule", metavar="RULE", help="as written by errdash report --save-rule")
        parser.add_argument("files", nargs="+" if self is APPLY else "*", metavar="FILE")
        parser.add_argument("--help-all", action="help", help="show this; --help shows the common options")
        return parser

    def _build_short_help(self) -> argparse.ArgumentParser:
        by_name = {one.name: one for one in self.flags}
        common = [
            replace(by_name[name], group=heading, help=explanation or by_name[name].help)
            for heading, explanations in self.common.items()
            for name, explanation in explanations.items()
        ]
        parser = self._start_parser(common, f"\n\n{self.name} --help-all lists all {len(self.flags)} options.")
        parser.add_argument("--help", action="help", help=argparse.SUPPRESS)
        return parser

    def _start_parser(self, flags: Sequence[Flag], ending: str) -> argparse.ArgumentParser:
        parser = argparse.ArgumentParser(
            self.name,
            usage=f"{self.name} {self.operands} [options]",
            description=self.description,
            epilog="\n  ".join(["examples:", *self.examples]) + ending,
            formatter_class=partial(argparse.RawDescriptionHelpFormatter, max_help_position=36),
            add_help=False,
            allow_abbrev=False,
        )
        groups = {heading: parser.add_argument_group(heading) for heading in dict.fromkeys(one.group for one in flags)}
        for one in flags:
            one.add_to(groups[one.group])
        return parser


def _list_option_flags(*names: str) -> list[Flag]:
    """Each collects its texts, which `Option.parsed` reads."""
    flags = []
    for option in (OPTIONS[name] for name in names):
        how = {"action": "append"} if option.kind.metavar else {"action": "append_const", "const": "1"}
        flags.append(Flag(option.name, option.group, option.kind.metavar, option.help, how, option.kind.repeats))
    return flags


_PATH, _MANY = {"type": Path}, {"action": "append"}
_FULL = Flag("full", OUTPUT, None, "print every figure and note")
_JSON = Flag("json", OUTPUT, None, "print JSON")
_SAMPLE = Flag("to_check_output", CHECKING, "FILE.csv", "write that sample; never replaces filled-in labels", _PATH)
_COLUMNS = {"truth": "", "pred": "", "score": "a probability or score of the positive label"}

SERVE = Command(
    "errdash",
    "[FILE ...]",
    "Open the dashboard, with any FILEs loaded. Each file is one model's predictions.\n\n"
    "other commands, each with its own --help:\n"
    "  errdash report FILE ...       the verdict in the terminal, as JSON or as a report\n"
    "  errdash apply RULE FILE ...   decide new rows by a saved rule",
    ["errdash", "errdash old.csv new.csv", "errdash --project fraud this-week.csv"],
    [
        Flag("project", SERVER, "DIR", "open or start this project; FILEs become its versions"),
        Flag("port", SERVER, "N", "default: 8501, or the next free one", {"type": int}),
        Flag("host", SERVER, "HOST", "the address to listen on (default: this machine only)"),
        Flag("allowed_host", SERVER, "NAME", "a name that visitors use", _MANY, repeats=True),
        Flag("no_browser", SERVER, None, "open no browser"),
        Flag("version", SERVER, None, "print the version", {"action": "version", "version": f"errdash {__version__}"}),
        *_list_option_flags(*names_in(READING)),
    ],
    {
        SERVER: dict.fromkeys(["project", "port", "host", "no_browser", "version"], ""),
        "columns (detected unless given)": _COLUMNS | {"probabilities": "", "truth_file": ""},
    },
)

REPORT = Command(
    "errdash report",
    "FILE ...",
    "Judge prediction files. Each is a model; later ones are compared with the first.",
    [
        "errdash report predictions.csv",
        "errdash report predictions.csv --min-recall 0.9 --save-rule rule.json",
        "errdash report old.csv new.csv --fail-if-worse accuracy -o report.html",
    ],
    [
        _FULL,
        _JSON,
        Flag("markdown", OUTPUT, None, "print a summary for a pull request"),
        Flag("output", OUTPUT, "FILE.html", "write a report to share", _PATH),
        Flag("save_rule", OUTPUT, "FILE.json", "write the rule, for errdash apply", _PATH),
        Flag("recalibrated_output", OUTPUT, "FILE.csv", "write the recalibrated rows", _PATH),
        *_list_option_flags(*OPTIONS),
        _SAMPLE,
        Flag("project", PROJECT, "DIR", "FILEs become its versions; the last is judged against the one before"),
        Flag("versions", PROJECT, "NAME", "judge these instead", _MANY, repeats=True),
        Flag(
            "project_policy",
            PROJECT,
            "use|ignore|save",
            "options add to its saved policy (default), stand alone, or change it",
            {"choices": ("use", "ignore", "save"), "default": "use"},
        ),
    ],
    {
        "columns (detected unless given)": {"truth": "", "pred": "", "positive": "the class to find, such as fraud"},
        "what to decide": {
            "threshold": "",
            "min_recall": "choose the threshold that finds this share of that class",
            "max_error": "review doubtful rows, so the rest have at most this error rate",
        },
        "what to check": {"by": "", "require": 'exit 1 unless, say, "recall >= 0.9"'},
        OUTPUT: dict.fromkeys(["full", "json", "output", "save_rule"], ""),
    },
)

APPLY = Command(
    "errdash apply",
    "RULE FILE ...",
    "Decide new predictions by a rule from errdash report --save-rule.\nAny labels that they have are used.",
    ["errdash apply rule.json new.csv -o decided.csv", "errdash apply rule.json new.csv --truth-file labels.csv"],
    [
        Flag("output", OUTPUT, "FILE.csv", "write every row with its decision", _PATH),
        _FULL,
        _JSON,
        Flag("truth_file", NEW_ROWS, "FILE", "labels that have arrived", _MANY, repeats=True),
        Flag("date", NEW_ROWS, "COL", "follow the rows over time (default: detected)"),
        Flag("same_units", NEW_ROWS, None, "the scores are in the rule's units, however small"),
        Flag("reference", NEW_ROWS, "FILE", "the one that a rule on neighbours names", _MANY),
        Flag("defer_to", NEW_ROWS, "FILE", "the answers of the model that it defers to", _MANY),
        *(replace(one, group=NEW_ROWS) for one in _list_option_flags("encoding", "separator")),
        *_list_option_flags("to_check"),
        _SAMPLE,
    ],
    {
        OUTPUT: dict.fromkeys(["output", "full", "json"], ""),
        NEW_ROWS: {"truth_file": "", "date": ""},
        "getting labels": {"to_check": "", "to_check_output": ""},
    },
)
