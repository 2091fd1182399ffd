"""What `errdash report` prints without --full: the verdict, the key figures, and an answer to each option."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import TypeVar

from errdash.analyses.analysis import Analysis, answer_of, blocks_of
from errdash.analyses.calibration import present as calibration
from errdash.analyses.catalog import ANALYSES, choose_sections
from errdash.analyses.classification.present import describe_commonest_mistake
from errdash.analyses.comparison import present as comparison
from errdash.analyses.decision.policy_line import describe_policy
from errdash.analyses.decision.present import describe_decision_cost
from errdash.analyses.errors import present as errors
from errdash.analyses.failures.present import describe_weak_spots
from errdash.analyses.gates.compute import judge_gates
from errdash.analyses.gates.present import describe_gate_outcome, summarize_outcomes
from errdash.analyses.labels import present as labels
from errdash.analyses.overview import present as overview
from errdash.analyses.rejection import present as rejection
from errdash.analyses.sets import present as sets
from errdash.analyses.subgroups.compute import list_columns
from errdash.analyses.subgroups.present import describe_gaps
from errdash.analyses.worse import subgroup_table
from errdash.evaluation import notes
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.metric import compute_together
from errdash.evaluation.metric_table import METRICS
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.options import DECISION_OPTIONS, REJECT_OPTIONS, TAKER_OPTIONS
from errdash.problems import Check, flag
from errdash.render.blocks import Aside, Block, Lead, Notice, collect_sentences, flatten_blocks
from errdash.report import short_tables
from errdash.report.screen import WIDTH, Part, Rank, Screen, fit_parts, wrap
from errdash.report.summary import warn_of_filter
from errdash.schema import side_columns
from errdash.wording import count, listed, quoted, shortened

MOST_LINES, MOST_LINES_FOR_SEVERAL = 50, 60
MOST_NOTES_FOR_MANY = 5  # models, which need the lines themselves
MOST_IN_VERDICT = 7  # sentences
MOST_CHANGES = 4
MOST_FAILURES_REPEATED = 3
NOTE = "note: "
ABOUT_VARIANTS = ("variant", "learn", "reference", "wrongness", "sureness", "unknown")

T = TypeVar("T")


def summarize(evaluation: Evaluation, changes: Sequence[str], told: Sequence[str], *, has_body: bool) -> Screen:
    """`changes` are those to a project, and `told` are further lines for standard error, such as the files written."""
    outcomes = judge_gates(evaluation)
    failures = [describe_gate_outcome(evaluation, outcome) for outcome in outcomes if not outcome.passed]
    doubts = _name_models(evaluation, [[doubt.text for doubt in notes.list_doubts(m)] for m in evaluation.models])
    parts = [*_list_notes(evaluation, changes), Part(told, Rank.ALARM, least=len(told), prefix="")]
    if has_body:
        verdict = [summarize_outcomes(outcomes)] if outcomes else []
        passes = [describe_gate_outcome(evaluation, outcome) for outcome in outcomes if outcome.passed]
        parts += [
            Part([*verdict, *wrap(failures)], Rank.ALARM, noun="failed gate", least=2),
            *_list_findings(evaluation, Part(wrap(doubts), Rank.ALARM, "Doubt:", noun="doubt")),
            Part(wrap(passes), Rank.EXTRA, "Passed:", noun="passed gate"),
        ]
    else:
        parts.insert(0, Part(doubts, Rank.ALARM, noun="doubt", prefix=NOTE))
    repeated = MOST_FAILURES_REPEATED if has_body else len(failures)
    parts.append(Part(failures, Rank.ALARM, noun="failed gate", most=repeated, prefix="errdash: "))
    return fit_parts(parts, MOST_LINES if len(evaluation.models) == 1 else MOST_LINES_FOR_SEVERAL)


def _list_findings(evaluation: Evaluation, doubts: Part) -> Iterator[Part]:
    options, rival = evaluation.options, evaluation.rival
    # Among several models, the options are answered for the one that was named or that defers, or else the newest.
    model = evaluation.focus if rival is None or options.has("model", "defer_to") else rival
    about, whose = evaluation.about(model), "" if rival is None else f" ({quoted(model.name)})"
    if rival is None:
        _compute_sorts_together(model)
        first, *rest = [*answer_of(overview.ANALYSIS, about), *collect_sentences(model, describe_decision_cost)]
    else:
        of_cascade = answer_of(rejection.ANALYSIS, about)[:1] if model.policy.cascade else []
        first, *rest = [*of_cascade, *answer_of(comparison.ANALYSIS, evaluation)]
    yield Part(wrap([f"{first} {warn_of_filter(evaluation)}", *rest], ""), Rank.ASKED, least=3, most=MOST_IN_VERDICT)
    yield doubts
    yield short_tables.list_key_figures(model) if rival is None else short_tables.list_models(evaluation, model)
    yield Part(wrap([describe_policy(model, names_model=rival is not None).text], ""), Rank.ASKED)

    said = {first, *rest}
    for question, sentences, is_asked in _answer_questions(about, is_alone=rival is None):
        unsaid = [sentence for sentence in sentences if sentence not in said]
        said.update(unsaid)
        yield Part(wrap(unsaid), Rank.ASKED if is_asked else Rank.EXTRA, question + whose, least=int(is_asked))
    by_column = [" ".join(_describe_subgroups(about, column)) for column in list_columns(model)]
    yield Part(wrap(by_column), Rank.ASKED, f"How do the subgroups differ?{whose}", noun="column")


def _compute_sorts_together(model: ModelEvaluation) -> None:
    """The key figures, the example of a review and the calibration each rest on a sort of their own."""
    keys = ["roc_auc", "roc_auc_wrong"] if model.has_positive else ["roc_auc_wrong", "ece"]
    compute_together(model, [METRICS[key] for key in keys])


def _answer_questions(evaluation: Evaluation, *, is_alone: bool) -> Iterator[tuple[str, list[str], bool]]:
    """Yield each question with its answer, and whether an option asked it. One model gets the usual ones unasked."""
    model, options = evaluation.focus, evaluation.options
    if not is_alone and options.has(*DECISION_OPTIONS, "choose_on", "choose_on_file", "checked"):
        answer = [*answer_of(overview.ANALYSIS, evaluation), *collect_sentences(model, describe_decision_cost)]
        yield overview.ANALYSIS.summary_question, answer, True
    if (is_asked := options.has(*REJECT_OPTIONS, *TAKER_OPTIONS) or bool(model.policy.band)) or is_alone:
        for analysis in (rejection.ANALYSIS, sets.ANALYSIS):
            yield analysis.summary_question, answer_of(analysis, evaluation), is_asked
    has_signals = model.test_rows.unknown_classes or model.test_rows.output.user_variants
    if (is_asked := options.has(*ABOUT_VARIANTS)) or (is_alone and has_signals):
        yield errors.ANALYSIS.subtitle, collect_sentences(model, _describe_variants), is_asked
    if (is_asked := bool(options.given("recalibrate", "bins"))) or is_alone:
        writers = [calibration.describe_recalibration] * options.recalibrate + [calibration.describe_calibration]
        yield calibration.ANALYSIS.summary_question, [" ".join(collect_sentences(model, *writers))], is_asked
    if (is_asked := options.has("weak_spots_in")) or is_alone:
        is_searched = is_asked or bool(side_columns.list_searched(model.single_rows.test_rows))
        finders = [describe_weak_spots] * is_searched + [describe_commonest_mistake] * model.has_classes
        yield ANALYSES["failures"].summary_question, collect_sentences(model, *finders), is_asked
    for analysis in _list_further_analyses(model):
        yield analysis.subtitle, _find_opening(blocks_of(analysis, evaluation)), True


def _describe_variants(model: ModelEvaluation) -> str:
    return " ".join(filter(None, errors.list_findings(model)))


def _list_further_analyses(model: ModelEvaluation) -> list[Analysis]:
    keys = [*(model.options.sections or ()), *[labels.ANALYSIS.key] * labels.ANALYSIS.is_called_for(model)]
    return [one for one in choose_sections(keys, model) if not one.is_default and not one.summary_question]


def _find_opening(blocks: Iterable[Block]) -> list[str]:
    """Return the first sentence, or the reason why there is none. The blocks after it are never computed."""
    with_text = (block for block in flatten_blocks(blocks) if isinstance(block, Lead | Notice | Aside))
    sentences = []
    for block in islice(with_text, 2):
        sentences.append(block.first if isinstance(block, Lead) else block.text)
        if not isinstance(block, Aside):  # which only says what the next rests on
            break
    return [" ".join(sentences)]


def _describe_subgroups(evaluation: Evaluation, column: str) -> list[str]:
    model, baseline = evaluation.focus, evaluation.baseline
    changes = [] if model is baseline else _find_opening(subgroup_table.blocks(baseline, model, column, ""))
    return [*changes, *collect_sentences(model, partial(describe_gaps, column=column))]


def _list_notes(evaluation: Evaluation, changes: Sequence[str]) -> Iterator[Part]:
    """Yield what is not as it was asked for, what errdash did unasked, and what became of a project."""
    cautions = [f"{name}: {gap} It is left out." for name, gap in evaluation.left_out.items()]
    cautions += _name_models(evaluation, [notes.list_warnings(model) for model in evaluation.models])
    acts_by_model = [notes.list_acts(model) for model in evaluation.models]
    acts = [_write_act(act, whose) for act, whose in _find_owners(evaluation, acts_by_model).items()]
    most = MOST_NOTES_FOR_MANY if len(evaluation.models) > short_tables.MOST_IN_ORDER else MOST_LINES
    yield Part([*cautions, *acts], Rank.ASKED, noun="note", most=most, prefix=NOTE)
    if (earlier := len(changes) - MOST_CHANGES + 1) > 1:
        changes = [f"Made {count(earlier, 'change')} to the project, and then:", *changes[earlier:]]
    yield Part(changes, Rank.ASKED, noun="change", prefix=NOTE)


def _find_owners(evaluation: Evaluation, by_model: Sequence[Sequence[T]]) -> dict[T, str]:
    """Return each note once, with the names to put before it: none if it holds for every model."""
    owners: dict[T, list[str]] = {}
    for model, own_notes in zip(evaluation.models, by_model, strict=True):
        for note in dict.fromkeys(own_notes):
            owners.setdefault(note, []).append(shortened(model.name, 24))
    return {note: "" if len(names) == len(by_model) else f"{listed(names, 1)}: " for note, names in owners.items()}


def _name_models(evaluation: Evaluation, by_model: Sequence[Sequence[str]]) -> list[str]:
    return [whose + note for note, whose in _find_owners(evaluation, by_model).items()]


def _write_act(act: Check, whose: str) -> str:
    """Return one line that ends with the option to undo the act. Examples and later sentences go if it is long."""
    ending = "" if act.option is None else f" ({flag(act.option)})"
    room, finding = WIDTH - len(NOTE + ending + "."), whose + act.finding.removesuffix(".")
    if len(finding) > room:
        finding = re.sub(r" \([^()“”]*\)", "", finding)
    if len(finding) > room:
        finding = re.sub(r"\. (?=[A-Z“])(?![^“]*”).*", "", finding)  # but not at a full stop inside a name
    return f"{finding}{ending}."
