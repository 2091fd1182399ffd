"""Which columns each model was read from, as the options that would ask for them."""

from dataclasses import replace
from typing import Any

from errdash.schema.assignment import Roles
from errdash.study import run_files
from errdash.study.loading import role_options
from errdash.study.study import Source, Study

_OF_THE_FILE = ("truth", "one_hot", "classes", "multi_label", "id", "count", "model", "sheet", "types", "ignored")


def of_models(study: Study, run_pattern: str | None) -> list[dict[str, Any]]:
    """In the order of the models. One whose runs are files has those of its first."""
    each = [_options(source, place) for source in study.sources for place in range(len(source.models))]
    return [each[runs[0][1].position] for runs in run_files.members(study, run_pattern).values()]


def _options(source: Source, place: int) -> dict[str, Any]:
    each = _side_by_side(source.roles)
    variants = source.models[place].output.user_variants
    roles = replace(
        each[place % len(each)],  # stacked models repeat them
        wrongness=tuple(name for name, variant in variants.items() if variant.higher_is_wrong),
        sureness=tuple(name for name, variant in variants.items() if not variant.higher_is_wrong),
        exact=False,
    )
    return {name: list(value) if isinstance(value, tuple) else value for name, value in role_options(roles).items()}


def _side_by_side(roles: Roles) -> list[Roles]:
    if len(roles.score) > 1:
        return [replace(roles, score=(column,), pred=None) for column in roles.score]
    shared = {role: getattr(roles, role) for role in _OF_THE_FILE}
    return [roles, *(replace(other, **shared) for other in roles.others)]
