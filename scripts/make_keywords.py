"""Write errdash/keywords.py from the table of options: `python -m scripts.make_keywords`."""

import re
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import get_type_hints

from errdash import option_kinds
from errdash.options import OPTIONS, Option, Options
from errdash.study import by_role

TARGET = Path(__file__).resolve().parent.parent / "errdash" / "keywords.py"
HEAD = '''"""The keywords of `errdash.evaluate`, for editors. `python -m scripts.make_keywords` writes this file."""

from collections.abc import Collection, Mapping, Sequence
from os import PathLike
from typing import Any, Protocol, TypeAlias, TypedDict


class ArrayLike(Protocol):
    def __array__(self) -> Any: ...


Values: TypeAlias = ArrayLike | Sequence[Any]
Column: TypeAlias = str | Values | Mapping[str, Values | Mapping[str, Values]]
Label: TypeAlias = str | int


class Keywords(TypedDict, total=False):
    """None leaves an option at its default."""
'''
BY_KIND = {
    option_kinds.LABEL: "Label",
    option_kinds.COST: "float | Column",
    option_kinds.FOLDER: "str | PathLike[str]",
    option_kinds.TABLE: "str | PathLike[str] | ArrayLike",
    option_kinds.TABLES: "str | PathLike[str] | ArrayLike | Sequence[str | PathLike[str] | ArrayLike]",
    option_kinds.NAMES: "Mapping[Any, str] | Sequence[str]",
    option_kinds.BAND: "tuple[float, float] | Sequence[float] | str",
    option_kinds.FEATURE_SETS: "Sequence[str] | Mapping[str, Sequence[str]]",
}
BY_FIELD = {
    bool: "bool",
    int: "int",
    int | None: "int",
    float: "float",
    float | None: "float",
    str | None: "str",
    Sequence[str] | None: "Sequence[str]",
}


def _type(option: Option) -> str:
    if option.name == "classes":
        return "Collection[Label] | ArrayLike"
    declared = BY_FIELD.get(get_type_hints(Options)[option.name], "Any")
    return BY_KIND.get(option.kind, "Column" if option.name in by_role.ROLES else declared)


def _explanation(option: Option) -> str:
    text = re.sub(r"--([a-z0-9-]+)", lambda flag: f"`{flag[1].replace('-', '_')}`", option.help)
    sentences = [f"{option.group[0].upper()}{option.group[1:]}: {text}."]
    if option.name in by_role.ROLES:
        named = "columns" if option.name in by_role.ROLES_WITH_NAMED_COLUMNS else "models"
        number = "A number, a" if option.kind is option_kinds.COST else "A"
        sentences.append(f"{number} column's name or an array; a dict of arrays names {named}.")
    elif not option.kind.wanted.startswith(("text", "true or false")):
        sentences.append(f"Must be {option.kind.wanted}.")
    lines = textwrap.wrap(" ".join(sentences).replace("\\", "\\\\"), 108)
    return '    """' + "\n    ".join(lines) + '"""\n'


def source() -> str:
    return (
        HEAD + "\n" + "".join(f"    {name}: {_type(one)} | None\n{_explanation(one)}" for name, one in OPTIONS.items())
    )


if __name__ == "__main__":
    TARGET.write_text(source(), encoding="utf-8")
