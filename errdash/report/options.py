"""How options map to roles, and back: the command that reproduces an evaluation."""

import shlex
from collections.abc import Iterator
from dataclasses import fields, replace

from errdash.evaluation.settings import Settings, flag
from errdash.evaluation.study import Evaluation, Source
from errdash.wording import exact

_SAME_NAME = "truth pred probabilities logits confidence score score_label wrongness sureness one_hot id count sheet"
ROLE_OPTIONS = {role: role for role in _SAME_NAME.split()} | {"model_column": "model", "exact_roles": "exact"}
COLUMN_LISTS = ("probabilities", "logits", "one_hot", "score", "wrongness", "sureness")

SECTIONS = {
    "classification": "Classification",
    "errors": "Error detection",
    "rejection": "Rejection",
    "calibration": "Calibration",
    "failures": "Failures",
    "comparison": "Comparison",
    "rows": "The most confident mistakes",
}
DEFAULT_SECTIONS = tuple(key for key in SECTIONS if key != "rows")


def commands(evaluation: Evaluation) -> list[str]:
    """One command for all files; or one each, where their columns were given different roles."""
    focus = evaluation.focus.model.position
    sources = [source for source in evaluation.study.sources if source.models]
    owner = [source for source in sources for _ in source.models][focus]
    together: dict[tuple[str, ...], list[str]] = {}
    for source in sorted(sources, key=lambda source: source is not owner):
        together.setdefault(tuple(_role_flags(source)), []).append(source.upload.name)
    shared = list(_setting_flags(evaluation))
    if len(owner.models) > 1:
        shared += _flag("model", evaluation.focus.model.name)
    return [shlex.join(["errdash", "report", *names, *roles, *shared]) for roles, names in together.items()]


def _flag(option: str, value: object) -> list[str]:
    if value is True:
        return [flag(option)]
    text = exact(value) if isinstance(value, float) else str(value)
    return [f"{flag(option)}={text}"] if text.startswith("-") else [flag(option), text]


def _role_flags(source: Source) -> Iterator[str]:
    if source.truth_file is not None:
        yield from _flag("truth_file", source.truth_file.name)
    for option, role in ROLE_OPTIONS.items():
        value = getattr(source.asked, role)
        if isinstance(value, tuple) and not any("," in name for name in value):
            value = ",".join(value)
        for one in value if isinstance(value, tuple) else filter(None, [value]):
            yield from _flag(option, one)


def _setting_flags(evaluation: Evaluation) -> Iterator[str]:
    view = evaluation.focus
    is_default = view.chosen is None or view.chosen == view.model.variants[0]
    settings = replace(view.settings, positive=view.label, variant=None if is_default else view.variant.key)
    for field in fields(Settings):
        if getattr(settings, field.name) != field.default:
            yield from _flag(field.name, getattr(settings, field.name))
    for condition in evaluation.where:
        yield from _flag("where", condition.typed)
    for learned in evaluation.learned_for(view):
        yield from _flag("learn", f"{learned.name}={','.join(learned.columns)}")
