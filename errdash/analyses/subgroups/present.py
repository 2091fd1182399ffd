"""The subgroups of a column, as a sentence, forest plots and a table."""

from collections.abc import Iterator

from errdash.analyses.subgroups import compute as subgroups
from errdash.analyses.subgroups.compute import Result, Subgroup
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.render import style
from errdash.render.blocks import Aside, Block, Chart, Charts, Column, Lead, Notice, Show, Table, signed
from errdash.render.forest import forest
from errdash.schema import side_columns
from errdash.wording import capital, count, listed, number, percent, quoted, whole

# Each measure's heading, and its name within a sentence.
NAMES = {
    "recall": ("Recall", "recall"),
    "specificity": ("Specificity", "specificity"),
    "precision": ("Precision", "precision"),
    "roc_auc": ("ROC-AUC", "ROC-AUC"),
    "calibration_gap": ("Calibration gap", "calibration gap"),
    "accuracy": ("Accuracy", "accuracy"),
}


def blocks(model: ModelEvaluation, column: str, key: str) -> Iterator[Block]:
    yield Lead(sentence(model, column))
    if reason := side_columns.find_exclusions(model.test_rows).get(column):
        yield Notice(f"Read this with care: {reason}.", "warning")
    found = subgroups.of(model, column)
    if measures := list(found[0].results):
        charts = [_chart(model, found, measure, measure == measures[0]) for measure in measures]
        yield Charts(key, charts, 2 if len(charts) in (2, 4) else min(len(charts), 3))
        yield table(model, column, f"{key}-table")
        yield Aside(
            (
                "Lines are 95% intervals. A diamond, or an entry under “Real gaps”, "
                f"marks a gap to the other {model.words.rows} that is "
                "too large to be chance, after Holm's correction over the whole table."
            )
        )


def _shown(measure: str) -> Show:
    return number if measure == "roc_auc" else signed(percent) if measure == "calibration_gap" else percent


def _is_worse(measure: str, result: Result) -> bool:
    if measure == "calibration_gap":
        return abs(result.estimate.value or 0) >= abs(result.rest or 0)
    return not result.is_higher


def sentence(model: ModelEvaluation, column: str) -> str:
    found, opening = subgroups.of(model, column), f"By {quoted(column)},"
    results = [(measure, one, result) for one in found for measure, result in one.results.items()]
    if all(result.p is None for *_, result in results):
        return f"{opening} there are no subgroups with enough {model.words.rows} to compare."
    real = [entry for entry in results if entry[2].is_real]
    if not real:
        return f"{opening} no gap between the {count(len(found), 'subgroup')} is too large to be chance."
    measure, one, result = min(real, key=lambda e: (not _is_worse(e[0], e[2]), list(NAMES).index(e[0]), e[2].p))
    show, name = _shown(measure), "the " * (measure == "calibration_gap") + NAMES[measure][1]
    others = (
        quoted(next(other.name for other in found if other is not one))
        if len(found) == 2
        else f"the other {model.words.rows}"
    )
    against = f"{result.verdict} than" if result.rest is None else f"against {show(result.rest)}"
    return (
        f"{opening} {name} is {show(result.estimate.value)} for {quoted(one.name)}, {against} for {others}. "
        "That is too large a gap to be chance."
    )


def _chart(model: ModelEvaluation, found: list[Subgroup], measure: str, is_first: bool) -> Chart:
    results = [one.results[measure] for one in found]
    figure = forest(
        [one.name for one in found],
        [result.estimate for result in results],
        [result.is_real and _is_worse(measure, result) for result in results],
        [result.is_real for result in results],
        _reference(model, measure),
        style.colour(model.position),
        measure != "roc_auc",
    )
    targets = [None if one.where is None else at for at, one in enumerate(found)]
    return Chart(
        "breakdown" if is_first else measure, NAMES[measure][0], figure, "", 70 + 28 * max(len(found), 3), targets
    )


def _reference(model: ModelEvaluation, measure: str) -> tuple[str, float] | None:
    if measure == "calibration_gap":
        return "calibrated", 0.0
    overall = subgroups.overall(model, measure).value
    return None if overall is None else (f"all {model.words.rows}", overall)


def _real_gaps(one: Subgroup) -> str | None:
    verdicts = {NAMES[measure][1]: result.verdict for measure, result in one.results.items() if result.is_real}
    calibration = ["calibration differs"] if verdicts.pop("calibration gap", None) else []
    by_side = {side: [name for name in verdicts if verdicts[name] == side] for side in ("lower", "higher")}
    return "; ".join([f"{side} {listed(names)}" for side, names in by_side.items() if names] + calibration) or None


def table(model: ModelEvaluation, column: str, key: str) -> Table:
    found, label = subgroups.of(model, column), model.words.positive
    follows = f"It also moves with how common {label} is in the subgroup." if model.has_classes else ""
    helps = {"precision": follows, "accuracy": follows} | {
        "calibration_gap": f"The mean probability of {label} minus its true share. Above zero is too high."
        if subgroups.calibrates_positive(model)
        else "Mean confidence minus accuracy. Above zero is overconfident."
    }
    where = "" if model.test_rows.sampling.weights is None else " in the file"
    columns = [
        Column("Subgroup", [one.name for one in found]),
        Column(f"{capital(model.words.rows)}{where}", [one.rows for one in found], whole),
    ]
    if model.has_classes:
        columns.append(
            Column(
                f"Positives{where}",
                [one.positives for one in found],
                whole,
                f"{capital(model.words.rows)} that are truly {label}.",
            )
        )
    columns += [
        Column(NAMES[name][0], [one.results[name].estimate for one in found], _shown(name), helps.get(name, ""))
        for name in found[0].results
    ]
    columns.append(Column("Real gaps", list(map(_real_gaps, found))))
    caption = f"The positive label is {label}." if model.has_classes else ""
    if model.policy.band:
        caption += f" {capital(model.words.rows)} sent to review count as not flagged, and accuracy leaves them out."
    return Table(f"Subgroups of {quoted(column)}", columns, caption, key=key)
