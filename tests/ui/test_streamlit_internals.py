"""What errdash uses of Streamlit and Starlette beyond their documented interfaces.

If a test here fails after an upgrade, adapt the code that it names before widening the bound in requirements.txt.
"""

import dataclasses
import inspect
import pkgutil
import re
import tomllib
from functools import cache
from importlib.metadata import version
from pathlib import Path

import pytest
import streamlit
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).resolve().parents[2]
RUNTIME, SERVER = "streamlit.runtime", "streamlit.web.server"

# Each internal, and what its source must hold for our use of it to have any effect.
INTERNALS = {
    # ui/server.py replaces the two look-ups, which works only while callers reach them through the module.
    "streamlit.net_util": ["def get_external_ip(", "def get_internal_ip("],
    f"{SERVER}.server_util.is_url_from_allowed_origins": ["net_util.get_external_ip", "net_util.get_internal_ip"],
    # ui/server.py keeps uploads off the disk, and starts the server.
    "starlette.formparsers.MultiPartParser": ["SpooledTemporaryFile(max_size=self.spool_max_size)"],
    f"{SERVER}.starlette.starlette_routes": ["request.form("],
    "streamlit.web.cli": ["def main(", '@main.command("run")'],
    # ui/hosts.py explains the refusal that this check makes.
    f"{SERVER}.starlette.starlette_websocket.is_host_allowed": ["(host: str | None)", "server.allowedHosts"],
    # ui/choices.py and ui/loading.py read the run's context; the latter frees an upload once it is read.
    f"{RUNTIME}.scriptrunner.get_script_run_ctx": ["ScriptRunContext"],
    f"{RUNTIME}.scriptrunner.add_script_run_ctx": ["thread: threading.Thread", "ctx: ScriptRunContext"],
    f"{RUNTIME}.memory_uploaded_file_manager.MemoryUploadedFileManager": ["def remove_file(self, session_id"],
    f"{SERVER}.starlette.starlette_app": ["MemoryUploadedFileManager("],
    f"{RUNTIME}.uploaded_file_manager.UploadedFile": ["self.file_id"],
    "streamlit.navigation.page.StreamlitPage": ["def run("],
}


def ours(*patterns):
    return "\n".join(path.read_text(encoding="utf-8") for pattern in patterns for path in ROOT.glob(pattern))


@cache
def front_end():
    return b"".join(path.read_bytes() for path in Path(streamlit.__file__).parent.glob("static/static/js/*.js"))


@pytest.mark.parametrize("name", INTERNALS)
def test_an_internal_has_not_moved(name):
    source = inspect.getsource(pkgutil.resolve_name(name))
    assert not [part for part in INTERNALS[name] if part not in source], f"{name} has changed: see INTERNALS"


def test_every_internal_that_is_imported_is_listed():
    code = ours("errdash/**/*.py", "pages/*.py", "app.py")
    imports = re.findall(r"from (streamlit[\w.]*) import (.+)", code)
    assert {f"{module}.{name}" for module, names in imports for name in names.split(", ")} <= set(INTERNALS)


def test_the_context_of_a_run_has_its_fields():
    used = set(re.findall(r"(?<![.\w])context\.(\w+)", ours("errdash/ui/*.py")))
    context = pkgutil.resolve_name(f"{RUNTIME}.scriptrunner.ScriptRunContext")
    assert "is_history_navigation" in used
    assert used <= {*dir(context), *(field.name for field in dataclasses.fields(context))}


def test_the_front_end_has_the_marks_that_our_styles_and_scripts_select():
    marks = set(re.findall(r'data-testid="(\w+)"', ours("errdash/web/*.css", "errdash/web/*.js")))
    assert marks and not [mark for mark in marks if not re.search(rf"{mark}\b".encode(), front_end())]
    assert b"st-key-" in front_end()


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
