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


def each_model(roles: Roles) -> list[Roles]:
    """Models that lie side by side, in order. Those in a column of model names share their roles."""
    if len(roles.score) > 1:
        return [Roles(name=column, score=(column,), score_label=roles.score_label) for column in roles.score]
    return [Roles(**{role: getattr(roles, role) for role in _PER_MODEL}), *roles.others]


def model_columns(roles: Roles) -> ModelColumns:
    kind = next((kind for kind in SCORE_KINDS if getattr(roles, kind)), None)
    return ModelColumns(roles.name, roles.pred, roles.correct, roles.score_columns, kind, roles.score_label)


def corrected(old: Source, shared: dict[str, Any], models: Sequence[ModelColumns]) -> Source:
    """`shared` holds the roles of the whole file, and `models` one entry for each of `each_model(old.roles)`."""
    was, before = old.roles, each_model(old.roles)
    file = replace(was, **{role: getattr(Roles, role) for role in (*_PER_MODEL, "others")} | shared)
    if file.truth and file.one_hot:  # the one that was just chosen holds
        file = replace(file, truth=None) if file.truth == was.truth else replace(file, one_hot=())
    has_new_truth = file.truth_columns != was.truth_columns
    has_new_scores = any(set(a.scores) != set(b.score_columns) for a, b in zip(models, before, strict=True))
    if file.classes == was.classes and (has_new_truth or has_new_scores):
        file = replace(file, classes=())
    each = [
        roles
        for model, earlier in zip(models, before, strict=True)
        if model.columns
        for roles in _model_roles(old, file, model, earlier)
    ]
    wanted = _side_by_side(file, each or [Roles()])
    new = old.with_roles(replace(wanted, exact=False))  # detection also warns, as of training rows
    is_same_kind = _kind_of_file(new.roles) == _kind_of_file(wanted)
    was_cleared = len(wanted.used_columns()) < len(was.used_columns())
    leaves_rest_open = bool(old.question and not was_cleared) or _kind_of_file(wanted) != _kind_of_file(was)
    if (old.question and leaves_rest_open) or (new.models and is_same_kind and leaves_rest_open):
        return new
    if new.models and is_same_kind and new.roles.used_columns() == wanted.used_columns():
        return new
    return old.with_roles(replace(wanted, exact=True))


def with_type(old: Source, column: str, kind: str) -> Source:
    kept = (text for text in old.asked.types if text.rpartition("=")[0].strip() != column)
    return old.with_roles(replace(old.asked, types=(*kept, f"{column}={kind}")))


def _kind_of_file(roles: Roles) -> tuple[bool, bool]:
    return roles.multi_label, bool(roles.correct)


def _model_roles(old: Source, file: Roles, model: ModelColumns, earlier: Roles) -> Iterator[Roles]:
    was = model_columns(earlier)
    has_same_scores = set(model.scores) == set(was.scores) and file.multi_label == old.roles.multi_label
    is_same = has_same_scores and model.pred == was.pred
    kind = model.kind or (was.kind if is_same or (has_same_scores and len(model.scores) > 1) else None)
    keeps_label = is_same and file.truth_columns == old.roles.truth_columns
    label = model.score_label or (was.score_label if keeps_label else None)
    if model.scores and (kind is None or (kind == "score" and label is None)):
        found = _detected(old, file, model)
        kind = kind or found.kind or ("probabilities" if file.multi_label or model.scores[1:] else "score")
        label = label or found.score_label
    if kind == "confidence" and len(model.scores) > 1:
        raise InputError("A confidence is one column. Choose only one, or say that the columns hold probabilities.")
    if kind == "score" and len(model.scores) > 1:
        yield from (Roles(name=column, score=(column,), score_label=label) for column in model.scores)
        return
    # The old name came from the old columns, so other columns' numbers must not appear under it.
    new_columns = [column for column in model.columns if column not in was.columns]
    name = model.name if model.name != was.name or not new_columns else None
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


def _detected(old: Source, file: Roles, model: ModelColumns) -> ModelColumns:
    """What these scores would be taken for, were they the file's only ones."""
    alone = replace(file, pred=model.pred, wrongness=(), sureness=(), exact=False)
    needed = {*alone.used_columns(), *model.scores}
    others = tuple(column for column in old.upload.columns(file.sheet) if column not in needed)
    found = old.with_roles(replace(alone, ignored=others))
    is_taken = found.models and set(found.roles.score_columns) == set(model.scores)
    return model_columns(found.roles) if is_taken else ModelColumns()


def _side_by_side(file: Roles, each: list[Roles]) -> Roles:
    first, *others = each
    names = [one.name for one in each]
    for name in (name for name in names if name and names.count(name) > 1):
        raise InputError(f"Two models would be called {quoted(name)}. Give each a name and columns of its own.")
    theirs = {column for one in others for column in (*one.wrongness, *one.sureness)}
    return replace(
        file,
        **{role: getattr(first, role) for role in _PER_MODEL if role != "name"},
        name=first.name if others else None,
        wrongness=tuple(column for column in file.wrongness if column not in theirs),
        sureness=tuple(column for column in file.sureness if column not in theirs),
        others=tuple(others),
    )
