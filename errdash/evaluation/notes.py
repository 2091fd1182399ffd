"""What a reader must know before trusting a view's numbers."""

from errdash.data.dataset import error_mask
from errdash.data.scores import explain_missing_class_score
from errdash.evaluation import row_notes, rule_costs
from errdash.evaluation.metric_table import METRICS
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics.arrays import count_true
from errdash.options import READING, names_in
from errdash.problems import Check, Remark, Unavailable
from errdash.schema import side_columns
from errdash.wording import capital, count, percent, quoted

FEW = 30
HEAVY_TIE = 0.1
SAMPLING_CONTROL = "How the rows were sampled"


def list_class_notes(model: ModelEvaluation) -> list[str]:
    area = METRICS["roc_auc"].estimate(model).value if model.has_positive else None
    if area is None:
        return []
    notes = []
    if not model.single_rows.class_question.has_score:
        lack = explain_missing_class_score(model.test_rows.output)
        notes.append(
            f"A full ROC curve for one class needs per-class scores; {lack}. "
            "ROC-AUC and average precision come from the single point that the predicted labels give."
        )
    if area < 0.5:
        notes.append(f"ROC-AUC for {model.words.positive} is below 0.5. It is shown as it is, and never flipped.")
    return notes


def list_tie_notes(model: ModelEvaluation) -> list[str]:
    if model.policy.neighbours is not None:  # a share of ten ties by its nature, and no finer input would help
        return []
    sweep, scale = model.decisions.error_question.sweep(), model.decisions.error_question.scale()
    value, rows = sweep.largest_tie()
    if (scale.marks_unscored and value == float("inf")) or rows < max(
        HEAVY_TIE * sweep.total, 3 * model.test_rows.sampling.unit
    ):
        return []
    shown = float(scale.show(sweep.all.values.dtype.type(value))) + 0.0
    finer = "unrounded scores or logits" if model.has_classes else "another signal"
    return [
        f"{percent(rows / sweep.total)} of the {model.words.rows} are tied, with {scale.name} exactly {shown:.6g}. "
        f"No threshold can tell them apart; {finer} might."
    ]


def list_option_notes(model: ModelEvaluation) -> list[str]:
    """What was asked for and is not in force."""
    notes = []
    if (problem := model.problem_with("label")) and model.has_classes:
        stand_in = f"{capital(model.words.positive)} takes" if model.has_positive else "All classes take"
        notes.append(f"{problem.message} {stand_in} its place.")
    elif problem := model.problem_with("decision"):
        notes.append(f"No threshold is in force. {problem.message}")
    if model.policy.decision is not None and model.policy.decision.shortfall:
        notes.append(model.policy.decision.shortfall)
    notes += [failed.error.message for failed in model.problems if failed.part == "taker"]
    notes += [f"No cost is shown. {problem.message}" for problem in rule_costs.list_cost_problems(model)]
    for failed in (problem for problem in model.problems if problem.part == "learning"):
        notes.append(f"{quoted(failed.subject)} was not learned. {failed.error.message}")
    wanted, chosen = model.options.variant, model.chosen_variant
    if wanted is not None and chosen is not None and wanted != chosen.key:
        why = (
            "is not offered for this model and decision"
            if model.problem_with("variant") or model.policy.decision
            else f"ranks {model.words.rows} as confidence does"
        )
        notes.append(f"The variant {quoted(wanted)} {why}, so {quoted(chosen.label)} is used.")
    return notes


def _list_error_notes(model: ModelEvaluation) -> list[str]:
    notes = []
    try:
        if (
            0
            < (mistakes := count_true(error_mask(model.decisions.decided_rows), model.decisions.decided_rows.counts))
            < FEW
        ):
            notes.append(f"With only {count(mistakes, 'error')}, whatever is said about errors is rough.")
        notes += list_tie_notes(model)
    except Unavailable:
        pass
    return notes


def _checks(model: ModelEvaluation) -> list[Check]:
    of_rows = [*row_notes.check_selection(model), *row_notes.check_split(model), *row_notes.check_sampling(model)]
    return [*model.test_rows.checks, *of_rows]


def list_doubts(model: ModelEvaluation) -> list[Check]:
    """What could overturn the results, and so stands above them."""
    return [check for check in _checks(model) if check.level == "doubt"]


def list_warnings(model: ModelEvaluation) -> list[str]:
    """What is not as it was asked for, and what is wrong with the file."""
    return [*list_rule_notes(model), *(check.text for check in _checks(model) if check.level == "warning")]


def list_acts(model: ModelEvaluation) -> list[Check]:
    """What errdash did unasked, where that changes a figure."""
    return [check for check in _checks(model) if check.level == "info" and not isinstance(check, Remark)]


def remedy_on_page(check: Check) -> str:
    if check.option in ("no_groups", "weight"):
        return f"{check.remedy.removesuffix('.')} under {quoted(SAMPLING_CONTROL)}."
    is_about_roles = check.option in names_in(READING)
    return f"{check.remedy.removesuffix('.')} on the Data page." if is_about_roles else check.remedy


def list_row_notes(model: ModelEvaluation) -> list[str]:
    """For a page, which names no flag and has shown the doubts already."""
    checks = [check for check in _checks(model) if check.level != "doubt"]
    return [*(f"{check.finding} {remedy_on_page(check)}".strip() for check in checks), *_list_result_notes(model)]


def _list_result_notes(model: ModelEvaluation) -> list[str]:
    notes = [*list_class_notes(model), *_list_error_notes(model)]
    positives = count_true(model.class_question.event(), model.test_rows.counts)
    if model.has_positive and 0 < positives < FEW:
        notes.append(
            f"With only {model.words.count(positives)} of {model.words.positive}, its precision and recall are rough."
        )
    if model.single_rows.test_rows.counts is not None and side_columns.list_searched(model.test_rows):
        notes.append(
            f"Weak spots were not searched for: that needs single {model.words.rows}, and this table holds counts."
        )
    return notes


def list_rule_notes(model: ModelEvaluation) -> list[str]:
    rejecting = (
        [f"No reject threshold is in force. {problem.message}"] if (problem := model.problem_with("rejection")) else []
    )
    return [*list_option_notes(model), *rejecting]


def list_all_notes(model: ModelEvaluation) -> list[str]:
    """For a terminal or a script."""
    return [*list_rule_notes(model), *(check.text for check in _checks(model)), *_list_result_notes(model)]
