"""How a file was understood, in words."""

from errdash.evaluation.study import Source
from errdash.wording import listed, quoted


def roles(source: Source) -> dict[str, str]:
    """Each role that is in use, and what fills it."""
    found, rows = source.roles, source.models[0].predictions

    def names(*columns: str | None) -> str:
        return listed([quoted(name) for name in columns if name], 4)

    single, truth = rows.single_score, names(*found.truth_columns)
    kinds = {"probability": "Probability", "logit": "Logit", "raw": "Raw score"}
    implied = "" if rows.predicted is None else "the likeliest class"
    sides = [name for name in rows.table.columns if name not in rows.column_roles]
    entries = {
        "Models": names(*(model.name for model in source.models)) if len(source.models) > 1 else "",
        "True label": f"{truth} in {quoted(source.truth_file.name)}" if source.truth_file else truth,
        "Predicted label": names(found.pred) or implied,
        "Ensemble members" if rows.members is not None else "Probabilities": names(*found.probabilities),
        "Logits": names(*found.logits),
        "Confidence in the prediction": names(found.confidence),
        f"{kinds[single.kind]} for {quoted(rows.classes[single.class_code])}" if single else "Score": names(
            *found.score
        ),
        "Higher = more likely wrong": names(*found.wrongness),
        "Higher = more likely right": names(*found.sureness),
        "Row id": names(found.id),
        "Count": names(found.count),
        f"{len(rows.classes):,} classes": names(*rows.classes),
        "Side columns": names(*sides),
    }
    return {role: filling for role, filling in entries.items() if filling}
