"""Answering with a short list of labels, in words and a picture."""

from collections.abc import Iterator

from errdash.analyses.analysis import Analysis
from errdash.analyses.new_data.label_sets import name_classes
from errdash.analyses.sets import compute
from errdash.data.conditions import Condition
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.set_figures import SetFigures, describe_promise, measure_model_sets
from errdash.evaluation.words import Words
from errdash.policy.label_sets import FOLDS, LabelSets
from errdash.render import label_sets, style
from errdash.render.blocks import (
    Aside,
    Block,
    Chart,
    Charts,
    Column,
    Control,
    Folded,
    Lead,
    Table,
    Tile,
    Tiles,
    collect_sentences,
    fill_tiles,
    format_interval,
)
from errdash.render.targets import Target
from errdash.wording import MISSING, capital, listed, percent, plain_percent, whole


def format_size(size: float | None) -> str:
    return MISSING if size is None else f"{size:,.2f}"


def describe_rule(sets: LabelSets, words: Words) -> str:
    """Return the sets' part of a policy, to stand where "accept when ..." would."""
    scope = "over all classes" if sets.is_pooled else "by class"
    return f"{plain_percent(sets.target)} coverage {scope}; accept {words.rows} whose set is just the predicted label"


def describe_sets(model: ModelEvaluation) -> str:
    """Return the main figures, after any broken promise."""
    figures, words = measure_model_sets(model), model.words
    covered = f"{percent(figures.coverage.value)} of the {words.rows}"
    if figures.unknown_share and figures.classes:
        known = f"{percent(figures.known_coverage.value)} of the {words.rows} of the model's classes"
        covered = f"{known} ({percent(figures.coverage.value)} of all)"
    single, accepted = percent(figures.single_share.value), percent(figures.accepted_share.value)
    fewer = "" if accepted == single else f"; only {accepted} are accepted, as it must be the predicted one"
    size = format_size(figures.mean_size.value)
    text = f"Sets of {size} labels on average hold the truth for {covered}, and {single} get exactly one label{fewer}."
    return f"{_describe_breach(model)} {text}".lstrip()


def _describe_breach(model: ModelEvaluation) -> str:
    broken = [part for part in compute.confirm_coverage(model) if part.verdict == "broken"]
    if not broken:
        return ""
    target, words = plain_percent(measure_model_sets(model).sets.target), model.words
    breach = f"The promise of {target} coverage broke on the reported {words.rows}"
    if not broken[0].labels:
        return f"{breach}, at {percent(broken[0].observed.value)}."
    names = [f"{name_classes(part, words)} ({percent(part.observed.value)})" for part in broken]
    return f"{breach}, in {listed(names, 4)}."


def _describe_confirmation(model: ModelEvaluation) -> str:
    judged, rows = compute.confirm_coverage(model), model.words.rows
    if not judged or any(part.verdict == "broken" for part in judged):
        return ""
    if judged[0].verdict == "held":
        return f"Overall, the promised coverage held on the reported {rows}."
    return f"The reported {rows} are too few to tell whether the promised coverage held."


def describe_shortfall(model: ModelEvaluation) -> str:
    """Return who is left out: rows of unknown classes, and a class that a shared threshold clearly fails."""
    figures, words = measure_model_sets(model), model.words
    sentences, shared = [], set(figures.sets.shared)
    if figures.unknown_share:
        sentences.append(f"No set can cover the {percent(figures.unknown_share)} that are of an unknown class.")
    short = [
        part for part in figures.classes if part.label in shared and (part.coverage.high or 1) < figures.sets.target
    ]
    if short:
        weakest = min(short, key=lambda part: part.coverage.value or 0)
        sentences.append(
            f"Only {percent(weakest.coverage.value)} of the {words.label(weakest.label)} {words.rows} are covered."
        )
    return " ".join(sentences)


def describe_method(model: ModelEvaluation) -> str:
    """Return how the sets were made, for the report's methods."""
    sets, rows = measure_model_sets(model).sets, model.words.rows
    thresholds = "one threshold" if sets.is_pooled else "thresholds by class"
    text = f"Label sets are split conformal, with the LAC score and {thresholds}."
    if not model.tuning_rows.sampling.is_simple:
        text += (
            " The quantile is weighted, and leaves room for the heaviest row or group, so sets err on the large side."
        )
    if sets.cross_fit is None:
        return f"{text} They were calibrated on the {rows} {model.tuning.origin}."
    return f"{text} Figures are cross-fitted in {FOLDS} folds; a saved rule has the thresholds of all the {rows}."


def _describe_model_promise(model: ModelEvaluation) -> str:
    """Nothing is promised of a selection."""
    return "" if model.selection else describe_promise(measure_model_sets(model).sets, model.words)


def answer(evaluation: Evaluation) -> list[str]:
    model = evaluation.focus
    if model.options.has("set_coverage") and (problem := model.problem_with("taker")):
        return [problem.message]
    return collect_sentences(model, describe_sets, _describe_confirmation, describe_shortfall, _describe_model_promise)


def blocks(evaluation: Evaluation) -> Iterator[Block]:
    """Yield what the Rejection page shows under sets, below their controls."""
    model = evaluation.focus
    figures = measure_model_sets(model)
    yield Lead(describe_sets(model), collect_sentences(model, _describe_confirmation, describe_shortfall))
    yield Tiles(fill_tiles(_list_tiles(figures), model.words))
    yield Charts("sets", list_charts(model))
    if promise := _describe_model_promise(model):
        yield Aside(promise)
    yield Control("use-rule")
    yield Folded("Each class's sets", [_build_class_table(model, figures)])


def describe_target(figures: SetFigures) -> str:
    """Return what stands beside the known coverage."""
    target = f"target {plain_percent(figures.sets.target)}"
    return f"{target}; {percent(figures.coverage.value)} with unknown classes" if figures.unknown_share else target


def _list_tiles(figures: SetFigures) -> list[Tile]:
    accuracy, accepted = figures.accepted_accuracy, figures.accepted_share.value or 0
    return [
        Tile(
            "Coverage",
            percent(figures.known_coverage.value),
            format_interval(figures.known_coverage, percent),
            describe_target(figures),
            "Of the {rows} of the model's classes, the share whose set holds the truth, with its 95% interval.",
            is_main=True,
        ),
        Tile("Labels in a set", format_size(figures.mean_size.value), "on average", help="Smaller sets say more."),
        Tile(
            "Accepted",
            percent(accepted),
            "" if accuracy.value is None else f"{percent(accuracy.value)} of them right",
            help="{Rows} whose set is just the predicted label. The promise is not about them alone.",
            is_main=True,
            target=Target.of(Condition("@decision", "=", "accept")),
        ),
        Tile(
            "Sent to review",
            percent(1 - accepted),
            f"{percent(figures.empty_share.value)} of all have no label" if figures.empty_share.value else "",
            help="{Rows} whose set has several labels, none, or one that is not the predicted label.",
            target=Target.of(Condition("@decision", "=", "review")),
        ),
    ]


def list_charts(model: ModelEvaluation) -> list[Chart]:
    figures = measure_model_sets(model)
    if not figures.classes:
        return []
    classes, shared = figures.classes, set(figures.sets.shared)
    marks = [
        label_sets.ClassMark(name, part.coverage, part.mean_size, part.label in shared and not figures.sets.is_pooled)
        for name, part in zip(model.words.each([part.label for part in classes]), classes, strict=True)
    ]
    figure, caption, height = label_sets.draw_classes(marks, figures.sets.target, style.colour(model.position))
    targets = [Target.of(Condition("@truth", "=", part.label)) for part in classes]
    return [Chart("set-classes", "Coverage and set size by true class", figure, caption, height, targets)]


def _build_class_table(model: ModelEvaluation, figures: SetFigures) -> Table:
    sets, words = figures.sets, model.words
    classes = sorted(figures.classes, key=lambda part: part.coverage.value or 0)
    thresholds, shared = dict(zip(sets.classes, sets.thresholds, strict=True)), set(sets.shared)
    columns = [
        Column("True class", words.each([part.label for part in classes])),
        Column(capital(words.rows), [part.rows for part in classes], whole),
        Column("Coverage", [part.coverage for part in classes], percent),
        Column("Labels in a set", [part.mean_size for part in classes], format_size),
        Column("In a set from probability", [thresholds[part.label] for part in classes], "{:.3g}".format),
    ]
    if shared and not sets.is_pooled:
        columns.append(Column("Threshold", ["shared" if part.label in shared else "own" for part in classes]))
    return Table("Sets by class", columns, describe_method(model), key="set-classes-table")


ANALYSIS = Analysis(
    "sets",
    "Label sets",
    "How short a list of labels holds the truth?",
    blocks,
    summary_question="How short a list of labels holds the truth?",
    answer=answer,
    to_json=compute.to_json,
    needs_classes=True,
    is_default=False,
    is_called_for=lambda model: model.options.has("set_coverage"),
)
