"""Reading a file with the roles that were settled earlier: its own, or those of the version before it."""

from dataclasses import fields, replace

from errdash.problems import InputError
from errdash.schema.assignment import Roles
from errdash.study.correcting import SCORE_KINDS
from errdash.study.study import Source
from errdash.tables.upload import Upload

_BY_CLASS = ("probabilities", "logits", "one_hot")
_ALTERNATIVES = (SCORE_KINDS, ("truth", "one_hot", "correct"))


def read_as_before(
    upload: Upload, asked: Roles, resolved: Roles, truth_file: Upload | None, *, is_part: bool = False
) -> Source:
    """Detection also checks the rows, so it is overruled only as far as it would now come out otherwise."""
    for roles in (asked, resolved):
        source = Source.read(upload, roles, truth_file, is_part=is_part)
        if source.models and source.roles == resolved:
            return source
    return Source.read(upload, replace(resolved, exact=True), truth_file, is_part=is_part)


def read_like(upload: Upload, asked: Roles, resolved: Roles, truth_file: Upload | None) -> Source:
    """Read another file with these roles, or raise. It may have further classes, and another name for its sheet."""
    source = Source.read(upload, asked, truth_file)
    if source.models and has_same_roles(source.roles, resolved):
        return source
    if resolved.sheet not in upload.tables:
        resolved = replace(resolved, sheet=asked.sheet)
    resolved = replace(resolved, embedding=asked.embedding)  # a version may come without one
    source = Source.read(upload, resolved, truth_file)
    if source.models and not has_same_roles(source.roles, resolved):
        source = Source.read(upload, replace(resolved, exact=True), truth_file)
    if source.question:
        cause = source.question.removeprefix(f"{upload.name}: ")
        raise InputError(
            f"{upload.name} cannot be read with the project's roles, so it was not added. {cause} "
            "Give it the same columns, or name the new ones in `errdash report --project`."
        )
    return source


def override_roles(roles: Roles, given: Roles) -> Roles:
    """Return the roles with those that were given in their place. Exact ones and several models' are complete."""
    if given.exact or given.others:
        return given
    changes = {role.name: value for role in fields(Roles) if (value := getattr(given, role.name))}
    for alternatives in _ALTERNATIVES:
        if not changes.keys().isdisjoint(alternatives):
            changes = {role: getattr(Roles, role) for role in alternatives} | changes
    return replace(roles, **changes)


def has_same_roles(new: Roles, old: Roles) -> bool:
    """Return whether the same columns give the results, apart from those of further classes."""
    wider = {role: getattr(new, role) for role in _BY_CLASS if 1 < len(getattr(old, role)) < len(getattr(new, role))}
    if any(not set(getattr(old, role)) < set(columns) for role, columns in wider.items()):
        return False
    incidental = {role: getattr(new, role) for role in ("sheet", "text", "media", "embedding", "exact")}
    return new == replace(old, **wider, **incidental)
