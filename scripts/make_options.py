"""Write docs/options.md from the commands' flags: `python -m scripts.make_options`."""

import re
from collections.abc import Iterable
from pathlib import Path

from errdash.commands import APPLY, REPORT, SERVE, Command, Flag
from errdash.wording import capital

TARGET = Path(__file__).resolve().parent.parent / "docs" / "options.md"
HEAD = """# Options

`python -m scripts.make_options` writes this page. Shares are fractions: 0.9 for 90%. † marks a repeatable option.
"""


def _list_flags(flags: Iterable[Flag]) -> str:
    lines = []
    for flag in flags:
        usage = " ".join(filter(None, [", ".join(flag.spellings), flag.metavar]))
        explanation = re.sub(r"(--[a-z-]+|\S*[\\_]\S*)", r"`\1`", flag.help)
        lines.append(f"- `{usage}`{'†' * flag.repeats}: {explanation}\n")
    return "".join(lines)


def _write_title(command: Command) -> str:
    return f"## `{command.name} {command.operands}`\n"


def source() -> str:
    parts = [HEAD, _write_title(REPORT)]
    for group in dict.fromkeys(flag.group for flag in REPORT.flags):
        parts += [f"### {capital(group)}\n", _list_flags(flag for flag in REPORT.flags if flag.group == group)]
    as_in_report = {(flag.name, flag.help) for flag in REPORT.flags}
    own = [flag for flag in APPLY.flags if (flag.name, flag.help) not in as_in_report]
    shared = ", ".join(f"`{flag.spellings[-1]}`" for flag in APPLY.flags if flag not in own)
    parts += [_write_title(APPLY), f"As above: {shared}.\n", _list_flags(own)]
    own = [flag for flag in SERVE.flags if flag not in REPORT.flags]
    parts += [_write_title(SERVE), "The dashboard takes the column roles, and:\n", _list_flags(own)]
    return "\n".join(parts)


if __name__ == "__main__":
    TARGET.write_text(source(), encoding="utf-8")
