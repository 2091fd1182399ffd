"""Evaluation: a study under the user's options. The dashboard, the report, the command line and the API all read it."""

from contextlib import suppress
from dataclasses import dataclass, replace

from errdash.evaluation import bills, mistakes, recalibration, run_column, run_files, split_files, subgroups, words
from errdash.evaluation.conditions import Condition, Where, filtered
from errdash.evaluation.engine_study import EngineStudy
from errdash.evaluation.model import Model, support
from errdash.evaluation.sampling import at_prevalence, sampled
from errdash.evaluation.splits import Split
from errdash.evaluation.study import Study
from errdash.evaluation.view import NO_CLASSES, View
from errdash.options import Options
from errdash.predictions import GRADES, default_positive
from errdash.problems import InputError, Unavailable, Uncertified
from errdash.reading import find_label
from errdash.wording import listed, quoted


@dataclass(frozen=True, eq=False)
class Evaluation:
    study: Study
    options: Options
    where: Where
    views: list[View]  # in the study's order
    focus: View  # the model that pages and the report are about
    baseline: View
    left_out: dict[str, Unavailable]  # the models in which the filter finds no rows

    @classmethod
    def of(cls, study: Study, options: Options) -> "Evaluation":
        """What a model cannot meet is not raised but kept for `unmet`, unless that leaves nothing to show."""
        counted: EngineStudy | None = EngineStudy.of(study, options)
        while counted is not None:
            found = cls._of(counted.study, options)
            counted = counted.sharpened(found.views)
        return replace(found, study=study)

    @classmethod
    def _of(cls, study: Study, options: Options) -> "Evaluation":
        reported, choosing = split_files.parted(study, options)
        models, where = run_files.models(reported, options), tuple(map(Condition.parse, options.where or ()))
        partners = split_files.partners(models, choosing, options)
        names = [model.name for model in models]
        if not names:
            raise InputError("There is no model to evaluate. Give a file of predictions.")
        for wanted in (options.model, options.baseline):
            if wanted is not None and wanted not in names:
                raise InputError(f"There is no model {quoted(wanted)}. Choose from {listed(names, 20)}.")
        run_column.require(models, options.run)
        views: dict[str, View] = {}
        left_out = {}
        for model in models:
            try:
                first_label = next((one.label for one in views.values() if one.has_classes), None)
                views[model.name] = _view(model, partners.get(model.name), where, options, first_label)
            except Unavailable as gap:
                if model.name == (options.model or names[0]):
                    raise
                left_out[model.name] = gap
        focus = views[options.model or names[0]]
        if options.match_others:
            views = {name: view if view is focus else replace(view, lead=focus) for name, view in views.items()}
        baseline = views.get(options.baseline or "", next(iter(views.values())))
        return cls(study, options, where, list(views.values()), focus, baseline, left_out)

    def about(self, view: View) -> "Evaluation":
        return replace(self, focus=view)

    @property
    def reported(self) -> Study:
        """Without the files that only choose the rules."""
        return split_files.parted(self.study, self.options)[0]

    @property
    def names(self) -> list[str]:
        """Of every model, left out or not."""
        return [model.name for model in run_files.models(self.reported, self.options)]

    @property
    def rivals(self) -> list[View]:
        return [view for view in self.views if view is not self.baseline]

    def unmet(self) -> list[tuple[str, InputError]]:
        """What stops the command line, by model: whatever was asked for and can be had under neither decision."""
        found: list[tuple[str, InputError | None]] = list(self.left_out.items())
        models = [model.predictions for model in self.study.models]
        found.append((self.focus.name, words.unknown_labels(self.options, models)))
        for view in self.views:
            found += [(view.name, view.rule_problem), (view.name, view.lacks_label)]
            found += [(view.name, mistakes.problem(view)), (view.name, subgroups.problem(view, subgroups.chosen(view)))]
            found += [(view.name, problem) for problem in bills.problems(view)]
            if view.options.recalibrate:
                found.append((view.name, recalibration.problem(view)))
            found += [
                (view.name, own and judged)
                for own, judged in zip(_gaps(view.with_own_labels()), _gaps(view), strict=True)
            ]
        return [(name, problem) for name, problem in found if problem and not isinstance(problem, Uncertified)]


def _view(
    whole: Model, partner: tuple[Model, str] | None, where: Where, options: Options, first_label: str | None
) -> View:
    """Left to its default, the positive label is that of the first model."""
    whole, split = _split(whole, partner, options)
    own, rows = filtered(whole, where), whole.predictions
    if rows.is_graded:
        if options.prevalence is not None:
            raise InputError(f"{NO_CLASSES}, so none has a prevalence. Choose none.", "prevalence")
        unwanted = InputError(f"{NO_CLASSES}, so there is no positive label. Choose none.")
        code, lacks_label = GRADES.index("right"), unwanted if options.positive else None
    else:
        wanted, lacks_label = _wanted(rows.classes if rows.labels is None else rows.labels.names, options, first_label)
        code = _default_positive(own) if wanted is None else wanted
    positive = code if rows.labels is None else 1

    def prepared(model: Model) -> Model:
        if rows.labels is not None and model.predictions.labels is not None:
            model = model.for_label(model.predictions.labels.names.index(rows.labels.names[code]))
        return at_prevalence(model, positive, options.prevalence)

    all_labels = None if rows.labels is None else filtered(split.reported if split else whole, where)
    whole, split = prepared(whole), split and split.each(prepared)
    own, basis = split.narrowed(where) if split else (filtered(whole, where),) * 2
    view = View(whole, own, basis, options, positive, lacks_label=lacks_label, all_labels=all_labels, split=split)
    if whole.sample is not None and view.label in whole.sample.predictions.classes:
        with suppress(InputError):  # a filter may leave the sample no row
            rows_alone = replace(whole.sample, predictions=replace(whole.sample.predictions, name=whole.name))
            return replace(
                view, sample=_view(replace(rows_alone, position=whole.position), None, where, options, view.label)
            )
    return view


def _split(model: Model, partner: tuple[Model, str] | None, options: Options) -> tuple[Model, Split | None]:
    """The model with its weights, groups and runs; and its two parts. `partner` has rows to choose on, and a file."""

    def as_sampled(rows: Model) -> Model:
        return run_column.with_runs(sampled(rows, options), options.run)

    whole = as_sampled(model)
    if partner is not None:
        choosing, file = partner
        try:
            choosing = as_sampled(split_files.aligned(choosing, model, file))
        except InputError as problem:
            message = problem.message if quoted(file) in problem.message else f"{quoted(file)}: {problem.message}"
            raise InputError(message, problem.option) from None
        return whole, Split.of_files(choosing, whole, file)
    return whole, Split.of(whole, tuple(map(Condition.parse, options.choose_on))) if options.choose_on else None


def _default_positive(model: Model) -> int:
    rows = model.predictions
    if rows.labels is not None:
        return rows.labels.names.index(rows.classes[1])
    single = rows.single_score
    return default_positive(rows.classes, support(model), None if single is None else single.class_code)


def _wanted(labels: tuple[str, ...], options: Options, first_label: str | None) -> tuple[int | None, InputError | None]:
    if options.positive is None:
        return labels.index(first_label) if first_label in labels else None, None
    if (code := find_label(labels, options.positive)) is not None:
        return code, None
    known = listed([quoted(label) for label in labels])
    return None, InputError(f"The positive label {quoted(options.positive)} does not occur. The labels are {known}.")


def _gaps(view: View) -> list[InputError | None]:
    return [*map(view.learning_problem, view.feature_sets()), view.variant_problem, view.reject_problem]
