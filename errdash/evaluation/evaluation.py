"""Evaluation: a study under the user's options. The dashboard, the report, the command line and the API all read it."""

from dataclasses import dataclass, replace

from errdash.data.conditions import Where
from errdash.evaluation import deferring
from errdash.evaluation.engine_study import EngineStudy
from errdash.evaluation.model_evaluation import ModelEvaluation, evaluate_model
from errdash.evaluation.model_rows import StudyRows
from errdash.evaluation.narrowing import narrow_evaluation, separate_selection
from errdash.options import Options
from errdash.policy.fit import Match
from errdash.policy.problem import Problem, noting_problem
from errdash.problems import InputError, Unavailable
from errdash.study import related_files
from errdash.study.study import Study


@dataclass(frozen=True, eq=False)
class Evaluation:
    study: Study
    options: Options
    where: Where  # the whole filter: the policy's scope, and then any selection
    models: list[ModelEvaluation]  # in the study's order
    focus: ModelEvaluation  # the model that pages and the report are about
    baseline: ModelEvaluation
    baseline_name: str  # the one asked for or the default, even if the filter has left it out
    left_out: dict[str, Unavailable]  # the models in which the filter finds no rows
    unselected: "Evaluation | None" = None  # before the filter's conditions on errdash's own columns

    @classmethod
    def of(cls, study: Study, options: Options) -> "Evaluation":
        """What a model cannot meet is not raised but kept in its `problems`, unless that leaves nothing to show."""
        fit_options, selection = separate_selection(study, options)
        counted: EngineStudy | None = EngineStudy.of(study, fit_options)
        while counted is not None:
            evaluation = cls._fit(counted.study, fit_options)
            counted = counted.recount_split_bins(evaluation.models)
        evaluation = replace(evaluation, study=study)
        return replace(narrow_evaluation(evaluation, selection), options=options) if selection else evaluation

    @classmethod
    def _fit(cls, study: Study, options: Options) -> "Evaluation":
        rows = deferring.choose_study_rows(study, options)
        focus = _evaluate_focus(study, rows, options)
        match = Match(focus.name, focus.tuning, focus.policy) if options.match_others else None
        models = {}
        for name, model_rows in rows.models.items():
            own_options = deferring.choose_other_options(options, name, has_cascade=focus.policy.cascade is not None)
            models[name] = focus if name == focus.name else evaluate_model(model_rows, own_options, match)
        baseline = models.get(rows.baseline, next(iter(models.values())))
        where = focus.policy.scope
        return cls(study, options, where, list(models.values()), focus, baseline, rows.baseline, rows.left_out)

    def about(self, model: ModelEvaluation) -> "Evaluation":
        return replace(self, focus=model)

    @property
    def without_selection(self) -> "Evaluation":
        """The same policies with their promises, on all the rows that they are for. A rule is saved from this."""
        return self.unselected or self

    @property
    def reported(self) -> Study:
        """Without the files that only choose the rules."""
        return related_files.separate_tuning_files(self.study, self.options)[0]

    @property
    def names(self) -> list[str]:
        """Of every model, left out or not."""
        return [model.name for model in related_files.list_models(self.reported, self.options)]

    @property
    def rivals(self) -> list[ModelEvaluation]:
        return [model for model in self.models if model is not self.baseline]

    @property
    def rival(self) -> ModelEvaluation | None:
        """The one that a comparison opens on: the model in focus, or the last if that is the baseline."""
        return next(reversed(self.rivals), None) if self.focus is self.baseline else self.focus


def _evaluate_focus(study: Study, rows: StudyRows, options: Options) -> ModelEvaluation:
    """Only this model can defer to another."""
    focus_rows, problems = rows.models[rows.focus], list[Problem]()
    with noting_problem(problems, "taker"):
        if options.defer_to is not None:
            focus_rows = deferring.attach_fallback(study, rows, options)
        elif options.price is not None:
            raise InputError("Prices are for a cascade. Name the model that takes the doubtful rows.", "defer_to")
    focus = evaluate_model(focus_rows, options)
    return replace(focus, problems=(*problems, *focus.problems))
