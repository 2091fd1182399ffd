"""A source read again with the user's corrections. What depended on a changed column is detected again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from errdash.problems import InputError
from errdash.schema.assignment import Roles
from errdash.study.study import Source
from errdash.wording import quoted

SCORE_KINDS = ("probabilities", "logits", "confidence", "score")
_PER_MODEL = ("name", "pred", "correct", "score_label", *SCORE_KINDS)


@dataclass(frozen=True)
class ModelColumns:
    """One model of a file. In a correction, a `kind` or `score_label` of None is left to errdash."""

    name: str | None = None
    pred: str | None = None
    correct: str | None = None
    scores: tuple[str, ...] = ()
    kind: str | None = None
    score_label: str | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return (*filter(None, [self.correct, self.pred]), *self.scores)


def split_roles_by_model(roles: Roles) -> list[Roles]:
    """Return the roles of each model that lies side by side. Models in a column of names share other_signals."""
    if len(roles.score) > 1:
        return [Roles(name=column, score=(column,), score_label=roles.score_label) for column in roles.score]
    return [Roles(**{role: getattr(roles, role) for role in _PER_MODEL}), *roles.others]


def get_model_columns(roles: Roles) -> ModelColumns:
    kind = next((kind for kind in SCORE_KINDS if getattr(roles, kind)), None)
    return ModelColumns(roles.name, roles.pred, roles.correct, roles.score_columns, kind, roles.score_label)


def correct_roles(old: Source, shared: dict[str, Any], models: Sequence[ModelColumns]) -> Source:
    """Read the source again. `shared` holds the whole file's roles, and `models` follows `split_roles_by_model`."""
    old_roles, old_models = old.roles, split_roles_by_model(old.roles)
    file = replace(old_roles, **{role: getattr(Roles, role) for role in (*_PER_MODEL, "others")} | shared)
    if file.truth and file.one_hot:  # the one that was just chosen holds
        file = replace(file, truth=None) if file.truth == old_roles.truth else replace(file, one_hot=())
    has_new_truth = file.truth_columns != old_roles.truth_columns
    pairs = list(zip(models, old_models, strict=True))
    has_new_scores = any(set(model.scores) != set(earlier.score_columns) for model, earlier in pairs)
    if file.classes == old_roles.classes and (has_new_truth or has_new_scores):
        file = replace(file, classes=())
    by_model = [
        roles for model, earlier in pairs if model.columns for roles in _make_model_roles(old, file, model, earlier)
    ]
    requested = _combine_roles(file, by_model or [Roles()])
    new = old.with_roles(replace(requested, exact=False))  # detection also warns, as of training rows
    is_understood = new.models and _get_file_kind(new.roles) == _get_file_kind(requested)
    was_cleared = len(requested.used_columns()) < len(old_roles.used_columns())
    leaves_rest_open = (old.question and not was_cleared) or _get_file_kind(requested) != _get_file_kind(old_roles)
    if leaves_rest_open and (old.question or is_understood):
        return new
    if is_understood and new.roles.used_columns() == requested.used_columns():
        return new
    return old.with_roles(replace(requested, exact=True))


def set_column_type(old: Source, column: str, kind: str) -> Source:
    other_types = (text for text in old.asked.types if text.rpartition("=")[0].strip() != column)
    return old.with_roles(replace(old.asked, types=(*other_types, f"{column}={kind}")))


def _get_file_kind(roles: Roles) -> tuple[bool, bool]:
    return roles.multi_label, bool(roles.correct)


def _make_model_roles(old: Source, file: Roles, model: ModelColumns, earlier: Roles) -> Iterator[Roles]:
    old_model = get_model_columns(earlier)
    has_same_scores = set(model.scores) == set(old_model.scores) and file.multi_label == old.roles.multi_label
    is_same = has_same_scores and model.pred == old_model.pred
    kind = model.kind or (old_model.kind if is_same or (has_same_scores and len(model.scores) > 1) else None)
    keeps_label = is_same and file.truth_columns == old.roles.truth_columns
    label = model.score_label or (old_model.score_label if keeps_label else None)
    if model.scores and (kind is None or (kind == "score" and label is None)):
        detected = _detect_score_kind(old, file, model)
        kind = kind or detected.kind or ("probabilities" if file.multi_label or model.scores[1:] else "score")
        label = label or detected.score_label
    if kind == "confidence" and len(model.scores) > 1:
        raise InputError("A confidence is one column. Choose only one, or say that the columns hold probabilities.")
    if kind == "score" and len(model.scores) > 1:
        yield from (Roles(name=column, score=(column,), score_label=label) for column in model.scores)
        return
    # The old name came from the old columns, so other columns' numbers must not appear under it.
    new_columns = [column for column in model.columns if column not in old_model.columns]
    name = model.name if model.name != old_model.name or not new_columns else None
    scores: dict[str, Any] = {}
    if kind and model.scores:
        scores[kind] = model.scores[0] if kind == "confidence" else model.scores
    yield Roles(
        name=name or (new_columns or model.columns)[0],
        pred=model.pred,
        correct=model.correct,
        score_label=label if kind == "score" else None,
        wrongness=tuple(column for column in earlier.wrongness if column in file.wrongness),
        sureness=tuple(column for column in earlier.sureness if column in file.sureness),
        **scores,
    )


def _detect_score_kind(old: Source, file: Roles, model: ModelColumns) -> ModelColumns:
    """Return what these scores would be taken for, were they the file's only ones."""
    alone = replace(file, pred=model.pred, wrongness=(), sureness=(), exact=False)
    used = {*alone.used_columns(), *model.scores}
    others = tuple(column for column in old.upload.columns(file.sheet) if column not in used)
    source = old.with_roles(replace(alone, ignored=others))
    is_taken = source.models and set(source.roles.score_columns) == set(model.scores)
    return get_model_columns(source.roles) if is_taken else ModelColumns()


def _combine_roles(file: Roles, by_model: list[Roles]) -> Roles:
    first, *others = by_model
    names = [roles.name for roles in by_model]
    if name := next((name for name in names if name and names.count(name) > 1), None):
        raise InputError(f"Two models would be called {quoted(name)}. Give each a name and columns of its own.")
    other_signals = {column for roles in others for column in (*roles.wrongness, *roles.sureness)}
    return replace(
        file,
        **{role: getattr(first, role) for role in _PER_MODEL if role != "name"},
        name=first.name if others else None,
        wrongness=tuple(column for column in file.wrongness if column not in other_signals),
        sureness=tuple(column for column in file.sureness if column not in other_signals),
        others=tuple(others),
    )
