"""SavedRule: a Policy, with all that it takes to read and judge new rows. It holds none of the user's rows."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from errdash import __version__
from errdash.applying.reference import Reference, Target, list_targets
from errdash.applying.scope import Requirement, describe_requirements, list_requirements
from errdash.applying.units import measure_small_share
from errdash.building.scores import restore_infinities
from errdash.data import scores, variants
from errdash.data.cache import cached
from errdash.data.conditions import describe_filter
from errdash.data.dataset import Dataset, scored_rows
from errdash.data.layout import Layout, ScoreColumns
from errdash.data.output import NO_ANSWER, ModelOutput, SingleScore
from errdash.data.scores import Scale, Score
from errdash.data.variants import Variant
from errdash.evaluation import recalibration
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation, evaluate_model
from errdash.evaluation.row_notes import find_role_column
from errdash.evaluation.words import Words
from errdash.metrics.arrays import Array
from errdash.options import DECISION, DECISION_OPTIONS, OPTIONS, REJECT_OPTIONS, REJECTION, SAMPLING, names_in
from errdash.policy.policy import Policy
from errdash.policy.predictor import Predictor
from errdash.policy.recalibration import Recalibrator
from errdash.policy.rejection import DEFAULT_BUDGET
from errdash.problems import InputError, Unavailable
from errdash.schema.columns import Values
from errdash.tables.upload import Sheet
from errdash.wording import listed, plain_percent, quoted, span

FORMAT = "errdash rule"
MAX_BYTES = 16 << 20
_OBJECT = re.compile(rb"(\xef\xbb\xbf)?\s*\{")
_FORMAT_ENTRY = re.compile(rb'"format"\s*:\s*"%b"' % FORMAT.encode())
_RECORDED = (
    *names_in(DECISION, REJECTION, SAMPLING),
    "positive",
    "variant",
    "learn",
    "where",
    "choose_on",
    "certainty",
)
# How each rate is worded: its bound, and its interval.
_PHRASES = {
    "recall": ("a recall of at least {share}", "a recall of {share}"),
    "caught": ("a recall of at least {share} with the band's reviews", "a recall of {share} with the band's reviews"),
    "precision": ("a precision of at least {share}", "a precision of {share}"),
    "error_rate": ("at most {share} errors among the accepted {rows}", "{share} errors"),
    "review_share": ("at most {share} of the {reviewable} in review", "{share} of the {reviewable} in review"),
}

ScoreSource = Literal["computed", "column", "learned"]


@dataclass(frozen=True)
class StandIns:
    """What a column's infinite and empty cells were ranked as when the rule was chosen."""

    lowest: float = -math.inf
    highest: float = math.inf
    empty: float | None = None


@dataclass(frozen=True)
class CheckedLabels:
    """The verdicts that were in force when the rule was chosen. It names no row."""

    checked: int
    changed: int
    checksum: str


@dataclass(frozen=True)
class Provenance:
    errdash: str  # its version
    model: str
    files: Mapping[str, str]  # each name with its SHA-256; a DataFrame has none
    rows: int  # that chose the rule
    options: tuple[str, ...]  # as flags
    verdicts: CheckedLabels | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class SavedRule:
    policy: Policy  # it has an error score only where that rejects rows, or is what new rows are watched by
    requirements: tuple[Requirement, ...]  # the part of the policy's scope that new rows must meet
    targets: tuple[Target, ...]
    assumptions: tuple[str, ...]
    classes: tuple[str, ...]  # the file's. With several labels a row: the absence of the one label, and that label
    roles: Layout
    weight: str | None  # the column, which new rows may lack
    group: str | None  # likewise
    small_share: float | None  # of the labelled rows, whose percentages, logits or raw scores lay from 0 to 1
    signals: Mapping[str, bool]  # the user's scoring variants that it reads, and whether higher means wrong
    stand_ins: Mapping[str, StandIns]
    recalibration: Recalibrator | None
    reference: Reference
    provenance: Provenance

    @staticmethod
    def of(evaluation: Evaluation) -> "SavedRule":
        """Return the policy of the model in focus. Without any threshold, a tenth of the rows go to review."""
        model = evaluation.focus
        uploads = [upload for source in evaluation.study.sources for upload in source.uploads]
        uploads = [upload for upload in uploads if upload.checksum in model.all_rows.source] or uploads
        files = [(upload.name, "" if upload.checksum.startswith("frame-") else upload.checksum) for upload in uploads]
        return _save_policy(model, tuple(files))

    @staticmethod
    def from_json(data: bytes) -> "SavedRule":
        from errdash.applying.rule_file import read_rule  # brings in pydantic

        return read_rule(data)

    def to_json(self) -> str:
        return self._json

    @cached_property
    def _json(self) -> str:
        from errdash.applying.rule_file import write_rule

        return write_rule(self)

    @property
    def label(self) -> str | None:
        """The positive one; None where rows are only right or wrong."""
        return None if self.roles.is_graded else self.policy.label

    @property
    def judged_classes(self) -> tuple[str, ...]:
        """Those of the predicted labels. One thresholded score among many classes leaves two."""
        has_all_scores = self.roles.scores is not None and self.roles.scores.kind in ("probabilities", "logits")
        if self.policy.decision is None or has_all_scores or len(self.classes) <= 2:
            return self.classes
        return f"not {self.label}", self.policy.label

    @property
    def predictor(self) -> Predictor | None:
        return self.policy.predictor

    @property
    def score_source(self) -> ScoreSource | None:
        """Where the policy's error score comes from."""
        if self.policy.error_score is None:
            return None
        if self.predictor is not None:
            return "learned"
        return "column" if self.policy.error_score.key in self.signals else "computed"

    @property
    def text(self) -> str:
        """The thresholds, such as "flag when P(fraud) ≥ 0.4"."""
        return "; then ".join(rule.text for rule in (self.policy.decision, self.policy.rejection) if rule)

    def describe(self, words: Words) -> str:
        """Return the thresholds, what is guaranteed, and what to expect of a target that was only tuned."""
        reviewable = words.rows if self.policy.band is None else f"{words.rows} outside the band"

        def word_share(phrase: str, share: str) -> str:
            return phrase.format(share=share, rows=words.rows, reviewable=reviewable)

        sentences = [f"{words.scored(self.text)}."]
        where = f" where {describe_filter(self.policy.scope)}" if self.policy.scope else ""
        if where:
            sentences.append(f"It was chosen on the {words.rows}{where}, and says nothing about others.")
        if self.requirements:
            sentences.append(f"New {words.rows} go to review unless {describe_requirements(self.requirements)}.")
        if promises := self.policy.promises:
            certainty = plain_percent(min(promise.certainty for promise in promises))
            bounds = [word_share(_PHRASES[promise.rate][0], plain_percent(promise.bound)) for promise in promises]
            sentences.append(f"Guaranteed with {certainty} certainty{where}: {listed(bounds)}.")
        bounds, intervals = [], []
        for target in self.targets:
            bounds.append(word_share(_PHRASES[target.rate][0], plain_percent(target.bound)))
            if target.interval is not None:
                intervals.append(word_share(_PHRASES[target.rate][1], span(*target.interval)))
        if bounds:
            sentences.append(f"Chosen for {listed(bounds)}, without a guarantee for new {words.rows}.")
        if intervals:
            sentences.append(f"On new {words.rows}{where}, expect {listed(intervals)}, with 95% confidence.")
        return " ".join(sentences)


def looks_like_rule(data: bytes) -> bool:
    """True of a damaged or newer rule too, so that it gets the error that fits."""
    return bool(_OBJECT.match(data) and _FORMAT_ENTRY.search(data, 0, MAX_BYTES))


def explain_damage(cause: str, place: str = "") -> InputError:
    where = f" at {quoted(place)}" if place else ""
    return InputError(f"The rule is damaged{where}: {cause}. Save it again from errdash.")


def single_score(stated: ScoreColumns, classes: tuple[str, ...], is_multi_label: bool, values: Array) -> SingleScore:
    assert stated.kind == "probability" or stated.kind == "logit" or stated.kind == "raw"
    if is_multi_label:
        name = f"logit({classes[1]})" if stated.kind == "logit" else classes[1]
        return SingleScore(name, values, 1, stated.kind, stated.cut)
    return SingleScore(stated.columns[-1], values, classes.index(stated.classes[-1]), stated.kind, stated.cut)


def find_class_scale(roles: Layout, classes: tuple[str, ...], label: str) -> Scale:
    """Return the scale of the label's score in new rows. Their kind settles it, so any row gives it."""
    stated = roles.scores
    assert stated is not None
    row, values = ModelOutput(classes, np.zeros(1, np.int8)), np.zeros((1, len(classes)))
    if stated.kind == "probabilities" or stated.has_members:  # the members' probabilities are averaged
        row = replace(row, probabilities=values)
    elif stated.kind == "logits":
        row = replace(row, logits=values)
    elif stated.kind == "confidence":
        row = replace(row, confidence=values[:, 0])
    else:
        row = replace(row, single_score=single_score(stated, classes, roles.is_multi_label, values[:, 0]))
    scale = scores.class_score(row, classes.index(label)).scale
    return replace(scale, name=f"{scale.name} / 100") if stated.unit == "percent" else scale


def make_error_score(key: str, predictor: Predictor | None) -> Variant:
    """Return a variant that scores new rows. A fitted one may be tied to the labelled rows or an engine's counts."""

    def compute(dataset: Dataset) -> Score:
        if predictor is not None:
            return Score(predictor.chances(dataset), Scale(key))
        if key in dataset.output.user_variants:
            return variants.user_variant(dataset.output, key).compute(dataset)
        if (variant := variants.find_built_in(dataset.output, key)) is None:
            raise explain_damage(f"its scores give no variant {quoted(key)}", "wrongness.variant")
        return variant.compute(dataset)

    return Variant(key, key, "", compute)


@cached
def _save_policy(model: ModelEvaluation, files: tuple[tuple[str, str], ...]) -> SavedRule:
    flags = tuple(" ".join(OPTIONS[name].flags(value)) for name, value in model.options.given(*_RECORDED).items())
    if not model.options.has(*DECISION_OPTIONS, *REJECT_OPTIONS):
        model = evaluate_model(model, replace(model.options, review_budget=DEFAULT_BUDGET))
    _check_savable(model)
    rows, reference = model.all_rows, Reference.of(model)
    policy = _detach_policy(model, needs_error_score=bool(model.policy.rejection) or reference.score == "wrongness")
    signals = _find_signals(policy, rows.output)
    log = model.verdicts
    verdicts = CheckedLabels(len(log.standing), model.changed_labels, log.checksum) if log.verdicts else None
    return SavedRule(
        policy=policy,
        requirements=list_requirements(model),
        targets=list_targets(model),
        assumptions=_list_assumptions(model),
        classes=rows.classes,
        roles=_find_needed_roles(model, policy.predictor),
        weight=find_role_column(model, "weight"),
        group=find_role_column(model, "group"),
        small_share=measure_small_share(rows),
        signals=signals,
        stand_ins=_find_stand_ins(scored_rows(rows), signals),
        recalibration=recalibration.fit_recalibrator(model),
        reference=reference,
        provenance=Provenance(__version__, model.name, dict(files), model.tuning_rows.row_count, flags, verdicts),
    )


def _check_savable(model: ModelEvaluation) -> None:
    if problem := model.problem_with("label", "decision", "variant", "rejection"):
        raise Unavailable(f"There is no rule to save. {problem.message}", problem.option)


def _detach_policy(model: ModelEvaluation, *, needs_error_score: bool) -> Policy:
    """Return the model's policy, with scores that are computed from any rows and keep no labelled ones alive."""
    policy, rows = model.policy, model.all_rows
    if policy.decision is not None:
        scale = find_class_scale(rows.layout, rows.classes, policy.label)
        policy = replace(policy, decision=replace(policy.decision, scale=scale))
    if not needs_error_score:  # so that new files can do without its columns
        return replace(policy, error_score=None, predictor=None)
    return replace(policy, error_score=make_error_score(model.variant.key, policy.predictor))


def _find_signals(policy: Policy, output: ModelOutput) -> dict[str, bool]:
    if policy.predictor is not None:
        names = [feature.name for feature in policy.predictor.features if feature.kind == "signal"]
    else:
        names = [name for name in output.user_variants if policy.error_score and name == policy.error_score.key]
    return {name: output.user_variants[name].higher_is_wrong for name in names}


def _find_needed_roles(model: ModelEvaluation, predictor: Predictor | None) -> Layout:
    """A decision rule takes the place of the model's own labels, so new files can do without those."""
    layout = model.all_rows.layout
    columns = {*(predictor.columns if predictor else ()), *(condition.column for condition in model.policy.scope)}
    types = tuple(entry for entry in layout.types if entry.rpartition("=")[0].strip() in columns)
    replaces_labels = model.policy.decision and layout.scores and layout.scores.kind != "confidence"
    # Where rows lacked a label, they were judged as unanswered, and new ones must be known as such too.
    pred = (
        None if replaces_labels and not model.options.recalibrate and not _lacks_labels(model.all_rows) else layout.pred
    )
    count = None if layout.count == find_role_column(model, "weight") else layout.count
    return replace(layout, types=types, pred=pred, count=count)


def _lacks_labels(rows: Dataset) -> bool:
    return rows.output.predicted is not None and bool(np.any(rows.output.predicted == NO_ANSWER))


def _find_stand_ins(rows: Dataset, signals: Mapping[str, bool]) -> dict[str, StandIns]:
    ranked = {name: rows.output.user_variants[name].values for name in signals}
    single = rows.output.single_score
    if single is not None and single.kind != "probability" and rows.labels is None:
        ranked[single.column] = single.values
    stand_ins = {}
    for column in (column for column in ranked if column in rows.table):
        written = restore_infinities(Values(Sheet(rows.table[[column]])).numbers(column).astype(float, copy=False))
        cells = {"lowest": written == -math.inf, "highest": written == math.inf, "empty": np.isnan(written)}
        ranks = {name: float(ranked[column][where.argmax()]) for name, where in cells.items() if where.any()}
        stand_ins[column] = StandIns(**ranks)
    return {column: ranks for column, ranks in stand_ins.items() if ranks != StandIns()}


def _list_assumptions(model: ModelEvaluation) -> tuple[str, ...]:
    options = model.options
    sentences = ["New rows come from the same model and the same population as the rows that chose the rule."]
    if options.where:
        sentences.append(f"New rows meet the filter {listed([quoted(condition) for condition in options.where])}.")
    if weight := find_role_column(model, "weight"):
        sentences.append(f"That population is the one that the weights in {quoted(weight)} describe.")
    if options.prevalence is not None:
        sentences.append(f"{plain_percent(options.prevalence)} of new rows are truly {quoted(model.label)}.")
    group = find_role_column(model, "group")
    unit = f"Groups of {quoted(group)}" if group else "Rows"
    return (*sentences, f"{unit} are independent of each other, and the model was not trained on them.")
