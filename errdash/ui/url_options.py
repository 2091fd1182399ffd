"""From a visitor's choices, which are the URL's parameters, to an evaluation.

A threshold set by hand means something only on its own score, so its parameter starts with a code for that score.
"""

import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from errdash.analyses.catalog import SECTIONS
from errdash.building.sampling_columns import NO_WEIGHT
from errdash.data.conditions import Condition, Where
from errdash.data.dataset import Dataset
from errdash.evaluation.deferring import choose_study_rows
from errdash.evaluation.engine_study import EngineStudy
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation, check_prevalence, evaluate_model, lacks_chosen_label
from errdash.evaluation.model_rows import ModelRows, StudyRows
from errdash.evaluation.narrowing import SelectionRefused, separate_selection
from errdash.evaluation.postponing import postpone_search
from errdash.options import (
    COSTS,
    DECISION_OPTIONS,
    GATES,
    OPTIONS,
    READING,
    REJECT_OPTIONS,
    SAMPLING,
    TAKER_OPTIONS,
    Options,
    names_in,
    parse_column_names,
)
from errdash.options import parse_option as parse_option
from errdash.options import write_option as write_option
from errdash.policy.label_sets import require_probabilities
from errdash.problems import InputError, Unavailable
from errdash.projects.policy import PREVALENCE_OF as PREVALENCE_OF
from errdash.schema.assignment import match_column
from errdash.schema.model_column import counts_training_progress
from errdash.study import related_files
from errdash.study.study import Study
from errdash.wording import quoted

BY_HAND = ("threshold", "band", "reject_threshold")
KEPT = "kept."  # starts the parameter of a value that is switched off
# A visitor looks at one model at a time, on files that were read before any label was chosen.
_ALWAYS = {"keep_going": True, "match_others": True, "guess_score_label": True}
_CHOSEN = (*names_in(SAMPLING), "choose_on", "choose_on_file")
_WEIGHT = ("weight",)
_MODELS = ("model", "baseline")
# Options that can fail, in the order in which they are tried. The models' names follow from the first two.
_STEPS = (
    ("choose_on_file",),
    ("run", "run_pattern"),
    _MODELS,
    ("group", "no_groups"),
    _WEIGHT,
    ("prevalence",),
    ("choose_on",),
    ("where",),
    ("by",),
    ("sections",),
    DECISION_OPTIONS,
    REJECT_OPTIONS,
)
_IN_URL = [
    name for name in OPTIONS if name not in (*names_in(READING, GATES), *_ALWAYS, "checked", "to_check", "reference")
]


class WeightQuestion(InputError):
    """The sampling weights cannot be used. No figure is shown until the visitor says what holds."""


def parse_where(text: str) -> Where:
    return tuple(map(Condition.parse, parse_option("where", text)))


def choices_for(options: Options) -> dict[str, str]:
    """The parameters of a link that asks for these options."""
    given = options.given(*_IN_URL) | {"choose_on_file": list(related_files.name_tuning_tables(options))}
    return {name: text for name, value in given.items() if (text := write_option(name, value))}


def name_hand_parameter(name: str, model: ModelEvaluation) -> str:
    """The parameter that holds a threshold set by hand for this model, label and score."""
    if name != "reject_threshold":
        return _class_key(name, model)
    rule, variant = model.policy.decision, model.policy.error_score
    label = model.label if rule or model.all_labels else None  # otherwise the errors are the same for every label
    return _key(name, model, label, variant and (variant.key, variant.explanation), rule and (rule.low, rule.high))


def _class_key(name: str, rows: ModelRows) -> str:
    return _key(name, rows, rows.label)


def _key(name: str, rows: ModelRows, *score: object) -> str:
    """The same whenever the same scores are read from the same file."""
    dataset = rows.all_rows
    layout, checksum = dataset.layout, dataset.source.partition("#")[0]
    grades = layout.truth if dataset.is_graded else None
    owner = (checksum, layout.sheet, layout.model, layout.scores, layout.pred and layout.pred.columns, grades, *score)
    return f"{zlib.crc32(repr(owner).encode()):08x}.{name}"


def _prevalence(model: ModelRows, share: float, label: str | None) -> dict[str, float]:
    """It stays with its label. Of two classes, the other one has the rest."""
    if label in (None, model.label):
        return {"prevalence": share}
    classes = model.test_rows.classes
    return {"prevalence": round(1 - share, 12)} if len(classes) == 2 and label in classes else {}


def allows_sets(rows: ModelRows) -> bool:
    try:
        require_probabilities(rows.test_rows)
    except Unavailable:
        return False
    return True


def _check(study: Study, options: Options) -> StudyRows:
    """Raises now what would else stop a page or a download, where no control could undo it. Nothing is fitted."""
    options, _ = separate_selection(study, options)
    rows = choose_study_rows(EngineStudy.of(study, options).study, options)
    for model in rows.models.values():
        check_prevalence(model, options)
    if unknown := [key for key in options.sections or () if key not in SECTIONS]:
        raise InputError(f"There is no report section {quoted(unknown[0])}.")
    known = [name for model in rows.models.values() for name in model.test_rows.table.columns]
    if unknown := [name for name in parse_column_names(options.by or (), known) if name not in known]:
        raise InputError(f"There is no column {quoted(unknown[0])} to compare subgroups by.")
    return rows


class _Request:
    """A link's options, taken up a few at a time, so that one which cannot be met spoils no other."""

    def __init__(self, study: Study, chosen: Mapping[str, str]) -> None:
        self.study, self.chosen = study, chosen
        self.ignored: dict[str, str] = {}
        self.given = self.read({name: name for name in _IN_URL})
        safe = {
            name: value
            for name, value in self.given.items()
            if not any(name in step for step in (*_STEPS, TAKER_OPTIONS))
        }
        # A threshold holds for every version, as in CI. Matched to the newest, they would hide a change in recall.
        self.options = Options.of(safe | _ALWAYS | {"match_others": study.history is None})
        # The weights come after the options that decide which files and columns they are looked for in.
        self.options = self.options.changed({"weight": NO_WEIGHT})
        self.rows = _check(study, self.options)

    @property
    def focus(self) -> ModelRows:
        return self.rows.models[self.rows.focus]

    def read(self, keys: Mapping[str, str]) -> dict[str, Any]:
        values = {}
        for name, key in keys.items():
            try:
                if key in self.chosen:
                    values[name] = parse_option(name, self.chosen[key])
            except InputError:
                self.ignored[key] = f"The link's {quoted(name)} cannot be read, and is ignored."
        return values

    def take_up(self, values: Mapping[str, Any], instead_of: Sequence[str] = ()) -> None:
        if not values:
            return
        try:
            options = self.options.changed({name: None for name in instead_of if name not in COSTS} | dict(values))
            self.rows, self.options = _check(self.study, options), options
        except InputError as problem:
            self.ignore(values, problem)

    def ignore(self, names: Collection[str], problem: InputError) -> None:
        what = "That choice is not in force." if set(names) & set(_CHOSEN) else "That part of the link is ignored."
        what = "The filter is now off." if "where" in names else what
        self.ignored.update(dict.fromkeys(names, f"{problem.message} {what}"))

    def evaluate(self) -> Evaluation:
        """A selection can be tried only once the policy is fitted. If it fails, the rest of the filter stays."""
        try:
            return Evaluation.of(self.study, self.options)
        except SelectionRefused as problem:
            self.options, _ = separate_selection(self.study, self.options)
            what = "That part of the filter" if self.options.where else "The filter"
            self.ignored["where"] = f"{problem.message} {what} is now off."
            return Evaluation.of(self.study, self.options)

    def take_weight(self) -> None:
        """Weights that cannot be used are a question, since figures without them may be far off."""
        weight = self.given.get("weight")
        columns = [name for rows in self.study.models for name in (rows.sample or rows).table.columns]
        if weight not in (None, NO_WEIGHT) and match_column(weight, columns) is None:
            self.ignore(["weight"], InputError(f"There is no column {quoted(weight)} for the weight."))
            weight = None
        options = self.options.changed({"weight": weight})
        try:
            self.rows, self.options = _check(self.study, options), options
        except InputError as problem:
            raise WeightQuestion(problem.message, "weight") from None

    def take_taker(self) -> None:
        """A choice that is not for the model in focus stays in the link, and waits for its own."""
        second = self.given.get("defer_to")
        if second is not None and second not in (*self.rows.models, *self.rows.left_out):
            reason = f"The model {quoted(second)} is not in this data, so the cascade and its rule are not in force."
            self.ignored |= dict.fromkeys(("defer_to", *REJECT_OPTIONS), reason)
            self.options = self.options.changed(dict.fromkeys(REJECT_OPTIONS))
        elif (
            second is not None and second != self.options.model and len(self.rows.models) + len(self.rows.left_out) > 1
        ):
            self.take_up({"defer_to": second})
            prices = dict(self.given.get("price", ()))
            if {self.rows.focus, second} <= prices.keys():
                self.take_up({"price": {name: prices[name] for name in (self.rows.focus, second)}})
        if "set_coverage" in self.given and not self.options.has("defer_to") and allows_sets(self.focus):
            self.take_up({name: self.given.get(name) for name in ("set_coverage", "pool_classes")})

    def open_last_epoch(self) -> None:
        if self.options.has("model") or self.study.history is not None:
            return
        opening = choose_opening_model([rows.file_rows for rows in self.rows.models.values()])
        if opening.name not in (self.rows.focus, self.given.get("defer_to")):
            self.take_up({"model": opening.name})

    def take_step(self, names: Sequence[str]) -> None:
        if names == _WEIGHT:
            self.take_weight()
            return
        values = {name: self.given[name] for name in names if name in self.given}
        models = [*self.rows.models, *self.rows.left_out]
        if "baseline" in values and values["baseline"] not in models:
            self.ignored["baseline"] = f"The baseline {quoted(values['baseline'])} is not in this data, and is ignored."
        if names == _MODELS:
            values = {name: value for name, value in values.items() if value in models}
        if "prevalence" in values:
            values = _prevalence(self.focus, values["prevalence"], self.chosen.get(PREVALENCE_OF))
        self.take_up(values)


def choose_opening_model(models: Sequence[Dataset]) -> Dataset:
    """Return the first model, or the last stage of its training."""
    first = models[0]
    if first.layout.model is None or not counts_training_progress(first.layout.model[0]):
        return first
    file = first.source.partition("#")[0]
    return [model for model in models if model.source.partition("#")[0] == file][-1]


def evaluate(study: Study, chosen: Mapping[str, str]) -> tuple[Evaluation, dict[str, str]]:
    """The evaluation, and the parameters that had to be ignored, each with the reason."""
    request = _Request(study, chosen)
    for names in _STEPS:
        request.take_step(names)
    request.open_last_epoch()
    request.take_taker()
    by_hand = {name: _class_key(name, request.focus) for name in ("threshold", "band")}
    if not lacks_chosen_label(request.focus, request.options):  # else it waits until its class is chosen again
        request.take_up(request.read(by_hand), instead_of=DECISION_OPTIONS)
    if request.options.has("set_coverage"):  # it waits until the doubtful rows go to a person or a model again
        request.options = replace(request.options, reject_threshold=None)
    elif any(key.endswith(".reject_threshold") for key in chosen):
        model = evaluate_model(request.focus, request.options.changed(dict.fromkeys(REJECT_OPTIONS)))
        by_hand = {"reject_threshold": name_hand_parameter("reject_threshold", model)}
        request.take_up(request.read(by_hand), instead_of=REJECT_OPTIONS)
    evaluation = request.evaluate()
    problem = evaluation.focus.problem_with("rejection")
    if problem and not isinstance(problem, Unavailable) and request.options.has("reject_threshold"):
        request.ignore(["reject_threshold"], problem)
        request.options = replace(request.options, reject_threshold=None)
        evaluation = request.evaluate()
    return postpone_search(evaluation), request.ignored
