"""errdash uses only Streamlit's public interface, which is what lets requirements.txt allow any 1.x release."""

import re
import tomllib
from importlib.metadata import version
from pathlib import Path

import streamlit
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).resolve().parents[2]
PUBLIC = {"streamlit", "streamlit.typing", "streamlit.testing.v1"}


def ours(*patterns):
    return "\n".join(path.read_text(encoding="utf-8") for pattern in patterns for path in ROOT.glob(pattern))


def test_no_module_imports_from_streamlits_private_packages():
    code = ours("errdash/**/*.py", "pages/*.py", "app.py", "tests/**/*.py", "benchmarks/*.py", "scripts/*.py")
    imported = set(re.findall(r"^\s*(?:import|from) (streamlit[\w.]*)", code, re.MULTILINE))
    assert "streamlit" in imported and imported <= PUBLIC
    assert not re.findall(r"^\s*from streamlit import .*|\bst\.(?:_|runtime|web|config)\w*", code, re.MULTILINE)


def test_no_style_or_script_selects_streamlits_private_marks():
    styles_and_scripts = ours("errdash/web/*.css", "errdash/web/*.js")
    assert not re.findall(r"data-test\w*|data-baseweb|st-emotion|\.st[A-Z]\w+|\[kind=", styles_and_scripts)


def test_every_setting_still_exists():
    """Streamlit only logs one that it does not know."""

    def names(table, prefix=""):
        for key, value in table.items():
            yield from names(value, f"{prefix}{key}.") if isinstance(value, dict) else [prefix + key]

    for name in names(tomllib.loads(ours(".streamlit/config.toml"))):
        streamlit.get_option(name)


def test_the_constraints_pin_every_requirement_within_its_bounds():
    def lines(file):
        return [line for line in ours(file).splitlines() if line and not line.startswith("#")]

    pinned = dict(line.split("==") for line in lines("constraints.txt"))
    groups = tomllib.loads(ours("pyproject.toml"))["dependency-groups"].values()
    listed = [*lines("requirements.txt"), *(one for group in groups for one in group if isinstance(one, str))]
    for wanted in map(Requirement, listed):
        assert pinned[canonicalize_name(wanted.name)] in wanted.specifier, wanted
    assert version("streamlit").split(".")[:2] == pinned["streamlit"].split(".")[:2]
