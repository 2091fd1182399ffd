"""Among files that are loaded together, finds the one that holds the others' true labels."""

from dataclasses import replace

import numpy as np

from errdash.data.dataset import Dataset
from errdash.problems import Check, InputError
from errdash.schema.columns import Columns, Values
from errdash.schema.coverage import find_usage_column
from errdash.schema.join import join_truth_file
from errdash.schema.keys import is_running_number
from errdash.schema.names import parse_name, split_words, suggests
from errdash.study.study import Source
from errdash.wording import listed

MOST_LENDERS = 6
# Points for holding the truth. A file's columns outweigh its name, since a submission may be called "solution".
_USAGE, _PLAIN_SIGN, _WEAK_SIGN, _OUTPUTS = 3, 2, 1, -5
_SUBMISSION_WORDS = {"submission", "submissions", "submit", "sub", "model", "baseline", "run", "results"}
_SOLUTION_WORDS = {"solution", "solutions", "key", "labels", "labelled", "labeled", "annotations"}
_TEMPLATE_WORDS = {"sample", "example", "template", "dummy", "format"}
_DATA_WORDS = {"test", "dev", "val", "valid", "validation"}


def join_truth_files(sources: list[Source], positive: str | None = None) -> list[Source]:
    """Give files without true labels those of a solution, or else of another model on the same rows."""
    sources = _join_solution(sources, positive)
    labelled = [source for source in sources if source.models][:MOST_LENDERS]
    sources = [_borrow_truth(source, labelled, positive) for source in sources]
    sources = _leave_out_templates(sources)
    parts = _find_parts(sources)
    return [
        Source.read(source.upload, source.asked, source.truth_file, positive, is_part=True)
        if source in parts and not source.is_part
        else source
        for source in sources
    ]


def _leave_out_templates(sources: list[Source]) -> list[Source]:
    """A competition's sample submission is no model, where a real one is loaded too."""
    templates = list(filter(_is_template, sources))
    kept = [source for source in sources if source not in templates]
    if not templates or not any(source.models or source.candidates for source in kept):
        return sources
    names = listed([source.upload.name for source in templates])
    finding = f"Left out {names}: a sample submission, with the same answer in every row."
    return [_add_check(source, Check("info", finding, "To judge it as a model, rename it.")) for source in kept]


def _is_template(source: Source) -> bool:
    """Both name and cells must say so: real predictions are often saved over the sample."""
    stem = source.upload.stem.casefold()
    if not ("sub" in stem and any(word in stem for word in _TEMPLATE_WORDS)) or not source.upload.columns():
        return False
    frame = source.upload.table(source.roles.sheet).frame
    varying = [name for name in frame if frame[name].nunique() > 1]
    is_keyed = all(name == source.roles.id or suggests("key", name) for name in varying)
    return is_keyed and len(varying) < len(frame.columns) and not source.upload.table(source.roles.sheet).blocks


def _add_check(source: Source, check: Check) -> Source:
    models = tuple(replace(rows, checks=(*rows.checks, check)) for rows in source.models)
    return replace(source, models=models, checks=(*source.checks, check))


def _may_lack_truth(source: Source) -> bool:
    """A file without a single error may have had its own answers taken for the truth."""
    if source.question:
        return True
    return not source.asked.truth and all(np.all(rows.output.predicted == rows.truth) for rows in source.models)


def _holds_outputs(source: Source) -> bool:
    """Return whether a column is named as a model's output, or the file has nothing but a key and fractions."""
    table = Columns(Values(source.upload.table(source.roles.sheet)))
    columns = [column for column in table.sheet.columns if column not in table.row_keys]
    for name in map(table.name, columns):
        is_plain = not name.rest or name.kinds & {"prediction", "probability", "logit"}  # unlike credit_score
        if name.is_output and is_plain and "truth" not in name.kinds:
            return True
    if source.models and suggests("learner", source.roles.pred or ""):
        return True
    if source.models and source.roles.score_columns and _may_lack_truth(source):
        return True
    others = [column for column in columns if not table.is_fractional(column)]
    is_key = len(others) == 1 and others[0] in table.sheet.frame and table.sheet.frame[others[0]].is_unique
    return len(others) < len(columns) and (not others or is_key)


def _rate_as_truth(source: Source) -> int:
    """Return points for the signs that a file holds true labels. They are below 0 for a model's answers."""
    sheet = source.upload.table(source.roles.sheet)
    # A submission calls its answers "target" or "expected" as readily as a solution does.
    names = [parse_name(name) for name in sheet.columns if not {"target", "expected"} & set(split_words(name))]
    names_truth = any("truth" in name.kinds and name.is_plain_role for name in names)
    points = _OUTPUTS * _holds_outputs(source) + _USAGE * bool(find_usage_column(sheet))
    # A model's own file has a truth column too.
    points += _PLAIN_SIGN * (names_truth and not source.models)
    stem, words = parse_name(source.upload.stem), set(split_words(source.upload.stem))
    if stem.is_output or words & _SUBMISSION_WORDS or suggests("learner", source.upload.stem):
        return points - _WEAK_SIGN
    if "truth" in stem.kinds or words & _SOLUTION_WORDS:
        return points + _PLAIN_SIGN
    # test.csv, but not bert_test.csv
    return points + _WEAK_SIGN * bool(words & _DATA_WORDS and not set(stem.rest) - _DATA_WORDS)


def _join_solution(sources: list[Source], positive: str | None) -> list[Source]:
    """Join the file with the best claim to hold the truth to the others. Where nothing says which it is, ask."""
    unjoined = [source for source in sources if source.truth_file is None and source.upload.columns()]
    if len(unjoined) < 2 or not any(source.question for source in unjoined):
        return sources
    points = {source: _rate_as_truth(source) for source in unjoined}
    # A solution may pass for a model, with one of its features for the prediction.
    eligible = [source for source in unjoined if source.question or points[source] > 0]
    labels = max(eligible, key=lambda source: (points[source], len(source.upload.columns())))
    has_sign, is_plain = points[labels] > 0, points[labels] >= _PLAIN_SIGN
    others = [source for source in unjoined if source is not labels and (is_plain or _may_lack_truth(source))]
    joined = {source: Source.read(source.upload, source.asked, labels.upload, positive) for source in others}
    joined = {
        source: new
        for source, new in joined.items()
        # A file's own truth gives way only by a key. Why a plain solution does not fit is worth telling.
        if (_may_lack_truth(source) or _shares_key(new))
        and (new.models or new.candidates or (is_plain and source.question and points[source] < 0))
    }
    if not joined or any(parse_name(name).is_output for new in joined.values() for name in new.roles.truth_columns):
        return sources

    def is_outranked(source: Source) -> bool:
        has_features = len(labels.upload.columns()) > len(source.upload.columns())
        is_told_apart = has_sign or _holds_outputs(source) or has_features
        return points[source] < points[labels] and is_told_apart

    if points[labels] >= 0 and all(map(is_outranked, joined)):
        return [joined.get(source, source) for source in sources if source is not labels]
    unclear = [source for source in sources if source.question and (source is labels or source in joined)]
    if len(unclear) < 2 or any(map(_holds_outputs, unclear)):
        return sources
    question = (
        f"Nothing says which of {listed([source.upload.name for source in unclear])} holds the true labels. "
        "Choose that file as the truth file, or add one that does."
    )
    asking = {source: replace(source, question=question, option="truth_file", candidates=()) for source in unclear}
    return [asking.get(source, source) for source in sources]


def _shares_key(source: Source) -> bool:
    return _match_rows(source) is not None


def _match_rows(source: Source) -> np.ndarray | None:
    """Return the rows of its truth file that a file's key names, or None without such a key."""
    if source.truth_file is None or source.roles.id is None:
        return None
    try:
        joined = join_truth_file(source.upload.table(source.roles.sheet), source.truth_file.table(), "", source.roles)
    except InputError:
        return None
    return joined.positions[~joined.unmatched] if joined.key else None


def _find_parts(sources: list[Source]) -> list[Source]:
    """Return the files that share out the rows of one truth file, as folds do, or a validation and a test set."""

    def lacks_rows(source: Source) -> bool:
        return "unanswered" in (source.option, *(check.option for check in source.checks))

    partial = [source for source in sources if source.truth_file and lacks_rows(source)]
    rows = {source: places for source in partial if partial[1:] and (places := _match_rows(source)) is not None}
    truth_of = {source: source.truth_file and source.truth_file.checksum for source in rows}
    return [
        source
        for source in rows
        if any(truth_of[other] == truth_of[source] and not np.isin(rows[source], rows[other]).any() for other in rows)
    ]


def _borrow_truth(source: Source, labelled: list[Source], positive: str | None) -> Source:
    if source.option not in ("truth_file", "pred") or source.truth_file is not None or source.candidates:
        return source
    for lender in labelled:
        theirs = lender.models[0]
        if theirs.ids is None or theirs.is_graded:
            continue
        is_alike = source.option == "truth_file" and lender.upload.row_count() == source.upload.row_count()
        if not (lender.truth_file or is_alike) or _rate_as_truth(source) > 0:
            continue
        labels = lender.truth_file or lender.upload
        joined = Source.read(source.upload, source.asked, labels, positive)
        if len(joined.models) == 1 and _has_same_rows(joined.models[0], theirs):
            finding = (
                f"This file has no true labels, so it is judged on those of {labels.name}, which has the same ids."
            )
            return _add_check(joined, Check("info", finding, "To use others, give a truth file.", "truth_file"))
    return source


def _has_same_rows(ours: Dataset, theirs: Dataset) -> bool:
    """New data may be numbered as the test rows are, so such ids count only if the predictions fit the labels."""
    if ours.ids is None or theirs.ids is None or len(ours) != len(theirs) or not ours.ids.isin(theirs.ids).all():
        return False
    if not is_running_number(ours.ids.sort_values()):
        return True
    if ours.output.predicted is None:
        return False
    true_shares, predicted_shares = (
        np.bincount(codes[codes >= 0], minlength=len(ours.classes)) / len(ours)
        for codes in (ours.truth, ours.output.predicted)
    )
    chance = true_shares @ predicted_shares
    surplus = np.mean(ours.output.predicted == ours.truth) - chance
    return bool(surplus > 4 * np.sqrt(chance * (1 - chance) / len(ours)))
