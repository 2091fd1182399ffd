"""What the host has set for projects, in the environment."""

import os
from pathlib import Path

import platformdirs

from errdash.engines.parts import read_setting
from errdash.problems import InputError

SWITCH, FOLDER, LIMIT = "ERRDASH_PROJECTS", "ERRDASH_PROJECTS_DIR", "ERRDASH_PROJECTS_MB"
MB = 1 << 20


def are_projects_on() -> bool:
    value = os.environ.get(SWITCH, "on")
    if value not in ("on", "off"):
        raise InputError(f"{SWITCH} must be on or off, not {value!r}.")
    return value == "on"


def require_projects_on() -> None:
    if not are_projects_on():
        raise InputError(f"Projects are switched off on this machine ({SWITCH}=off). Go on without one.")


def get_library_folder() -> Path:
    """Return the folder of this machine's projects, which need not exist."""
    folder = os.environ.get(FOLDER) or platformdirs.user_data_path("errdash", appauthor=False) / "projects"
    return Path(folder).expanduser().resolve()


def get_disk_limit() -> int | None:
    """Return the bytes that the library's projects may take together, and that any other project may take alone."""
    return read_setting(LIMIT, 0, least=1) * MB if LIMIT in os.environ else None
