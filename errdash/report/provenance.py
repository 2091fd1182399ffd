"""How the results came about: the methods, the files, and the command that reproduces them."""

import os
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import errdash
from errdash.analyses.catalog import find_problems
from errdash.analyses.comparison.contrasts import Comparison
from errdash.data.conditions import describe_filter
from errdash.data.dataset import class_totals
from errdash.data.sampling import describe_groups
from errdash.evaluation import row_notes, runs
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.metric_table import METRICS
from errdash.evaluation.model_evaluation import ModelEvaluation, for_comparing_variants
from errdash.metrics.significance import ROWS_FOR_DELONG
from errdash.option_kinds import SWITCH
from errdash.options import DECISION_OPTIONS, OPTIONS, READING, REJECT_OPTIONS, names_in
from errdash.problems import Method
from errdash.report import takers
from errdash.schema import side_columns
from errdash.study import related_files
from errdash.study.checked_file import FILE_NAME
from errdash.study.loading import TEXT_OPTIONS, roles_to_options
from errdash.study.study import Source
from errdash.tables.upload import Upload
from errdash.wording import count, listed, plain_percent, quoted, whole

SET_BY_HAND = ("threshold", "band", "reject_threshold")


def write_methods(evaluation: Evaluation) -> list[str]:
    """Return the paragraphs that a paper would have: only what was done to these rows."""
    model = evaluation.focus
    parts = _describe_data(evaluation), _describe_intervals(model), _describe_tests(evaluation)
    return [text for part in parts if (text := " ".join(filter(None, part)))]


def _describe_size(model: ModelEvaluation) -> str:
    rows, total = model.test_rows.row_count, whole(float(class_totals(model.test_rows).sum()))
    is_weighted = row_notes.find_role_column(model, "weight") and total != whole(rows)
    return model.words.count(rows) + (f" (which stand for {total})" if is_weighted else "")


def _is_tuned(model: ModelEvaluation) -> bool:
    is_matching = model.policy.cascade and model.policy.rejection and not model.options.has(*REJECT_OPTIONS)
    tuned = (name for name in (*DECISION_OPTIONS, *REJECT_OPTIONS) if name not in SET_BY_HAND)
    return bool(is_matching) or model.options.has(*tuned)


def _describe_data(evaluation: Evaluation) -> Iterator[str]:
    model, options = evaluation.focus, evaluation.options
    where = f", where {describe_filter(evaluation.where)}" if evaluation.where else ""
    by_size: dict[str, list[str]] = {}
    for compared in evaluation.models:
        by_size.setdefault(_describe_size(compared), []).append(quoted(compared.name))
    rows = listed([f"{size} of {'each of ' * (len(names) > 1)}{listed(names)}" for size, names in by_size.items()])
    yield f"Made with errdash {errdash.__version__} from {rows}{where}."
    if len(evaluation.models) > 1:
        yield f"Results for a single model are those of {quoted(model.name)}."
    if model.is_about_all_classes:
        yield "No positive label was chosen. A macro figure is the mean over the classes, each against the rest."
    elif model.has_classes:
        yield f"The positive label is {model.words.positive}."
    else:
        yield f"Each {model.words.row} is graded right or wrong."
    if model.chosen_variant:
        yield f"Doubt is measured by {quoted(model.chosen_variant.label)}."
    yield from (check.finding for check in model.test_rows.checks if isinstance(check, Method))
    yield from _describe_verdicts(model)
    yield from _describe_neighbours(model)
    yield from takers.describe_methods(model)
    yield "Tied scores enter together, and only the drawn curves are thinned."
    if model.selection:
        yield f"The {model.words.rows} where {describe_filter(model.selection)} were picked after any rule was set."
    if model.split or (_is_tuned(model) and not model.selection):
        yield row_notes.describe_split(model) or "Thresholds are tuned and judged on the same rows."
    if weight := row_notes.find_role_column(model, "weight"):
        yield f"Counts, rates and areas are weighted by {quoted(weight)}."
    if options.prevalence is not None:
        share = plain_percent(options.prevalence)
        yield f"The classes are reweighted so that {model.words.positive} makes up {share}, which is taken as known."
    if layout := runs.find_runs(model):
        yield f"Each of the {len(layout.names)} runs is evaluated alone."
        yield "A figure with ± is their mean and sample standard deviation; the others pool the runs."


def _describe_verdicts(model: ModelEvaluation) -> Iterator[str]:
    log = model.verdicts
    if model.has_verdicts_off:
        yield "The labels are as given, and the verdicts on them are left out."
    if log.verdicts:
        checks = f"A log of verdicts on {count(len(log.standing), 'label')} (checksum {log.checksum})"
        yield f"{checks} changed {model.changed_labels:,} of them, and all figures use the corrected labels."
    if log.disagreements:
        yield f"The given label stands where people disagree, which is on {len(log.disagreements):,}."


def _describe_neighbours(model: ModelEvaluation) -> Iterator[str]:
    if (reference := model.reference) is None or not model.variants:
        return
    rows = model.words.rows
    among = {"file": f"the {rows} of {quoted(reference.file)}", "training": f"the training {rows}"}
    others = f"the other {rows}" if model.split is None else f"half of the {rows} {model.split.origin}"
    yield f"Neighbours are sought by cosine distance among {among.get(reference.kind, others)}, outside a row's group."


def _describe_intervals(model: ModelEvaluation) -> Iterator[str]:
    sampling = model.test_rows.sampling
    if sampling.is_simple:
        yield "The 95% intervals assume independent rows. They are Wilson's for shares, DeLong's for ROC-AUC,"
        yield "and from influence functions for the other areas."
    else:
        yield "The 95% intervals are Wilson's at the effective number of rows for shares (Korn and Graubard),"
        yield f"and from {'weighted ' * (sampling.weights is not None)}influence functions for areas."
        if sampling.groups is None:
            yield "Rows are taken as independent."
        else:
            name, groups = row_notes.find_role_column(model, "group"), describe_groups(model.test_rows)
            units = f"of {quoted(name)}" if name else "formed by the repeats of a row across runs"
            yield f"Variances are summed within the {groups} {units}, which are taken as independent."
            if sampling.buckets is not None and not sampling.buckets.are_single_groups:
                yield f"For this, whole groups were dealt at random into {sampling.buckets.shares.shape[0]} buckets."
    yield "The bands of curves are pointwise, from the same score statistics as Wilson's interval."
    if any(METRICS[key].estimate(model).value is not None for key in ("ece", "ece_positive")):
        yield f"The ECE uses {model.options.bins} equal-width bins."


def _describe_tests(evaluation: Evaluation) -> Iterator[str]:
    model, options = evaluation.focus, evaluation.options
    is_exact = model.test_rows.sampling.is_simple
    pairs = [Comparison.of(evaluation.baseline, rival).is_paired for rival in evaluation.rivals]
    has_variants = len(for_comparing_variants(model).variants) > 1
    if any(pairs):
        accuracy = "the exact McNemar test" if is_exact else "a paired test of means"
        yield f"Models on the same rows are compared by {accuracy} for accuracy,"
        yield "and by Student's t on the differences of the rows' contributions for other rates and for losses."
    if not all(pairs):
        yield "Models on different rows are compared by Newcombe's rule on their two intervals."
    if any(pairs) or has_variants:
        whose = listed(["models on the same rows"] * any(pairs) + ["scoring variants"] * has_variants)
        yield f"The areas of {whose}, such as AURC and mean gain, are compared by Student's t on the differences of the"
        yield f"rows' influences, with one stray event; ROC-AUC by DeLong's test, from {ROWS_FOR_DELONG} rows of the"
        yield "rarer kind."
    if pairs or has_variants:
        yield "A verdict needs p < 0.05 after Holm's correction over those compared with one baseline."
    if pairs and any(map(runs.find_runs, evaluation.models)):
        yield "Verdicts on models also allow for the variation between runs."
    if model.learned_variants:
        yield f"Learned variants are scored {'on rows that did not train them' if model.split else 'out of fold'}."
    if (options.guaranteed or options.has("max_error")) and not model.selection:
        tests = "exact binomial tests" if is_exact else "approximate binomial tests at the effective number of rows"
        yield f"Guarantees rest on {tests}: Learn-then-Test for errors and precision, an order statistic for recall."
        if model.policy.cascade is not None and options.has("max_error"):
            yield "A cascade's guarantee is on the errors of both models together."
    if side_columns.list_searched(model.single_rows.test_rows):
        yield "Weak spots are sought on one half of the rows and confirmed on the other."


def list_files(evaluation: Evaluation) -> list[tuple[str, int, str]]:
    """Return the name, the number of rows and the checksum of each input."""
    row_counts = {
        upload: upload.row_count(source.roles.sheet if upload is source.upload else None)
        for source in evaluation.study.sources
        for upload in source.uploads
    }
    names = evaluation.study.upload_names
    files = [(name, row_counts[upload], upload.checksum) for upload, name in names.items()]
    if (reference := evaluation.study.reference) is not None:
        files.append((reference.name, reference.row_count(None), reference.checksum))
    return list(dict.fromkeys(files))


def write_command(evaluation: Evaluation) -> str:
    """Return the shell command that reproduces the evaluation."""
    return shlex.join(["errdash", "report", *list_arguments(evaluation)])


def list_arguments(evaluation: Evaluation) -> list[str]:
    """Return the files and the flags of that command, without flags that would change nothing."""
    options, models, names = evaluation.options, evaluation.models, evaluation.study.upload_names
    sources = [source for source in evaluation.study.sources if source.models]
    project = evaluation.study.history and evaluation.study.history.folder  # which knows how its files are read
    shared, for_file = ({}, []) if project else _split_reading_options(sources, names)
    has_single_score = any(model.test_rows.output.single_score is not None for model in models)
    changes: dict[str, Any] = dict.fromkeys(names_in(READING)) | shared
    changes |= {
        "choose_on_file": list(related_files.name_tuning_tables(options)) or None,
        "for_file": for_file or None,
        "checked": None if project else _name_checked_file(evaluation),
        "reference": (reference := evaluation.study.reference) and (reference.path or reference.name),
        "as_given": options.as_given and bool(evaluation.study.verdicts),
        "guess_score_label": options.guess_score_label and options.has("positive") and has_single_score and not project,
        "match_others": options.match_others and len(models) > 1 and options.has(*SET_BY_HAND),
        "keep_going": options.keep_going and bool(find_problems(evaluation)),
    }
    options = replace(options, **changes)
    files = [f"./{name}" if name.startswith("-") else name for name in (names[source.upload] for source in sources)]
    if project:  # its newest version and its saved policy may both change
        versions = [f"--versions={source.upload.stem}" for source in sources]
        files = ["--project", _shorten_folder(project), *versions, "--project-policy", "ignore"]
        options = (
            replace(options, model=evaluation.focus.name, baseline=evaluation.baseline.name) if models[1:] else options
        )
    return files + [word for name, value in options.given(*OPTIONS).items() for word in OPTIONS[name].flags(value)]


def _shorten_folder(folder: Path) -> str:
    """A report is sent around, so it leaves out the user's name where it can."""
    for base, start in ((Path.cwd(), "."), (Path.home().resolve(), "~")):
        if folder.is_relative_to(base) and base.name:
            return f"{start}/{folder.relative_to(base).as_posix()}"
    return str(folder)


def _name_checked_file(evaluation: Evaluation) -> str | None:
    """Verdicts from a DataFrame or the dashboard go by the name of their download."""
    checked = evaluation.options.checked
    if isinstance(checked, str | os.PathLike):
        return os.fspath(checked)
    return FILE_NAME if evaluation.study.verdicts else None


def _split_reading_options(sources: list[Source], names: dict[Upload, str]) -> tuple[dict[str, Any], list[str]]:
    """Return the options that all files share, and the values of --for-file for the others."""
    by_file = [_get_reading_options(source, names) for source in sources]
    shared = {name: value for name, value in by_file[0].items() if all(other.get(name) == value for other in by_file)}
    truth_files = [source.truth_file for source in sources if source.truth_file and source.truth_file.encoding]
    for name in TEXT_OPTIONS:  # a flag also holds for the truth files, and only --for-file can set a file apart
        shared[name] = truth_files[0].overrides.get(name) if truth_files else shared.get(name)
        for source, options in zip(sources, by_file, strict=True):
            if shared[name] and source.upload.encoding:
                options.setdefault(name, "")  # detected
    for_file: list[str] = []
    for place, (source, options) in enumerate(zip(sources, by_file, strict=True), start=1):
        differing = {name: value for name, value in options.items() if value != shared.get(name)}
        for_file += _write_for_file(place, source, differing)
    return shared, for_file


def _get_reading_options(source: Source, names: dict[Upload, str]) -> dict[str, Any]:
    truth_file = {"truth_file": names[source.truth_file]} if source.truth_file else {}
    return {**roles_to_options(source.asked), **source.upload.overrides, **truth_file}


def _write_for_file(place: int, source: Source, file_options: dict[str, Any]) -> Iterator[str]:
    targets = [(str(place), file_options)]
    if (roles := source.asked).others:  # the first model has the file's roles, and needs only its name
        first = {name: value for name, value in roles_to_options(roles).items() if name in ("pred", "score", "truth")}
        targets += [(f"{place}/{roles.name}", first or roles_to_options(roles))]
        targets += [(f"{place}/{other.name}", roles_to_options(other)) for other in roles.others]
    for target, options in targets:
        for name, value in options.items():
            kind, head = OPTIONS[name].kind, f"{target}:{name.replace('_', '-')}"
            yield from [head] if kind is SWITCH else (f"{head}={text}" for text in kind.write(value))
