"""A model's versions over time. Only those in view are read, so a long history costs nothing until it is drawn."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from errdash.data.conditions import Where

if TYPE_CHECKING:
    from errdash.study.study import Source


@dataclass(frozen=True, eq=False)
class Version:
    name: str  # distinct within its history; also its model's, or the start of its models' if it has several
    added: datetime
    note: str
    read: Callable[[], "Source"]  # gives the same Source for as long as that is in memory
    fingerprint: Hashable = None  # small, and another one whenever `read` would give other rows or roles


@dataclass(frozen=True, eq=False)
class History:
    versions: tuple[Version, ...]  # oldest first
    filters: Mapping[str, Where] = field(default_factory=dict)  # by the user's name for each
    folder: Path | None = None  # of the project, where it is on the disk
