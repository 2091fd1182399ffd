"""How a file was understood, in words."""

from errdash.data.dataset import Dataset
from errdash.engines.table import EngineUpload
from errdash.schema.assignment import Roles
from errdash.study.correcting import split_roles_by_model
from errdash.study.study import Source
from errdash.wording import listed, quoted

_SCORES = {"probability": "Probability", "logit": "Logit", "raw": "Raw score"}
_TYPES = {"number": "Side columns: numbers", "date": "Side columns: dates", "text": "Side columns: text"}


def roles(source: Source) -> dict[str, str]:
    """Each role that is in use, and what fills it. Models that lie side by side have an entry each."""
    found, rows = source.roles, source.models[0]
    each, truth = split_roles_by_model(found), _names(*found.truth_columns)
    if truth and source.truth_file:
        truth += f" in {quoted(source.truth_file.name)}"
    entries = {"True labels" if found.multi_label else "True label": truth}
    if found.model:
        entries[f"Models in {quoted(found.model)}"] = _names(*(model.name for model in source.models))
    if len(each) == 1:
        entries |= _outputs(found, rows)
    else:
        for own, model in zip(each, source.models, strict=False):  # a model column repeats them
            outputs = _outputs(own, model).items()
            said = "; ".join(f"{role[0].lower()}{role[1:]}: {filling}" for role, filling in outputs)
            entries[f"Model {quoted(own.name or model.name)}"] = said
    entries |= {
        "Higher = more likely wrong": _names(*variants(found, "wrongness")),
        "Higher = more likely right": _names(*variants(found, "sureness")),
        "Row id": _names(found.id),
        "Count": _names(found.count),
    }
    if rows.labels is not None:
        entries[f"{len(rows.labels.names):,} labels, several a row"] = _names(*rows.labels.names)
    elif not rows.is_graded:
        entries[f"{len(rows.classes):,} classes"] = _names(*rows.classes)
    types = side_types(source)
    entries |= {title: _names(*(name for name in types if types[name] == kind)) for kind, title in _TYPES.items()}
    if isinstance(upload := source.upload, EngineUpload):
        entries["Read by"] = (
            f"{upload.engine}, which counts all rows where they lie. The roles and the rows shown are from a uniform "
            f"sample of {len(upload.table()):,}."
        )
    return {role: filling for role, filling in entries.items() if filling}


def variants(found: Roles, direction: str) -> tuple[str, ...]:
    """Of all the file's models."""
    return tuple(dict.fromkeys(column for one in (found, *found.others) for column in getattr(one, direction)))


def side_types(source: Source) -> dict[str, str]:
    rows = source.models[0]
    return {
        str(name): "number" if dtype.kind in "iuf" else "date" if dtype.kind == "M" else "text"
        for name, dtype in rows.table.dtypes.items()
        if name not in rows.column_roles
    }


def _names(*columns: str | None) -> str:
    return listed([quoted(name) for name in columns if name], 4)


def _outputs(found: Roles, rows: Dataset) -> dict[str, str]:
    if rows.is_graded:
        entries = {"Right or wrong": _names(found.correct), "Chance of being right": _names(*found.score_columns)}
    elif rows.labels is not None:
        scores = "Logits" if found.logits else "Probabilities"
        is_hard, columns = rows.labels.scores is None, _names(*found.score_columns)
        implied = columns if is_hard else "those with a probability of at least 0.5"
        entries = {"Predicted labels": _names(found.pred) or implied, scores: "" if is_hard else columns}
    else:
        entries = {
            "Predicted label": _names(found.pred) or ("" if rows.output.predicted is None else "the likeliest class")
        }
        if single := rows.output.single_score:
            role = f"{_SCORES[single.kind]} for {quoted(rows.classes[single.class_code])}"
        elif found.confidence:
            role = "Confidence in the prediction"
        else:
            role = "Logits" if found.logits else "Probabilities" if rows.output.members is None else "Ensemble members"
        entries[role] = _names(*found.score_columns)
    return {role: filling for role, filling in entries.items() if filling}
