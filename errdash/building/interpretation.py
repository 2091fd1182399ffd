"""An Upload and the user's choices to models: join, detect, build."""

from dataclasses import dataclass, replace

import numpy as np

from errdash.building.assembly import Assembly
from errdash.building.checks import check_duplicate_ids
from errdash.building.contents import FileRows, add_contents
from errdash.building.embeddings import Separation, add_embedding, separate_embedding
from errdash.data.dataset import Dataset
from errdash.metrics.arrays import Array
from errdash.problems import Check, InputError
from errdash.schema.assignment import NO_COLUMNS, Candidate, RoleError, Roles, find_column, match_column
from errdash.schema.class_numbers import UnclearNumbers
from errdash.schema.columns import Columns, Values
from errdash.schema.coverage import UnclearCoverage, add_unanswered_rows, find_ignored_rows
from errdash.schema.extras import list_replaced_truths
from errdash.schema.join import Joined, UnclearOrder, check_order, join_truth_file
from errdash.schema.keys import join_key_parts
from errdash.schema.like_sheets import find_like_sheets, list_same_layouts
from errdash.schema.log_roles import add_log_roles, ask_about_log
from errdash.schema.measures import compute_auc
from errdash.schema.old_truth import is_judged_on_own_labels
from errdash.schema.rereading import (
    Rereading,
    describe_result,
    find_rereadings,
    measure_fit,
    offer_orders,
    sort_training_last,
)
from errdash.schema.search import Detection, detect_roles
from errdash.schema.unknown_labels import drop_unknown_classes
from errdash.tables import limits
from errdash.tables.upload import Upload
from errdash.wording import listed, number, percent, quote_list, quoted

_DETECT_ALL = Roles()
_CLEAR_FIT = 2.5  # over the root of the rows outside the commonest class: more than any pairing gains by luck


@dataclass(frozen=True, eq=False)
class Reading:
    models: tuple[Dataset, ...]
    roles: Roles  # as resolved: with `exact` set, they give the same models again
    checks: tuple[Check, ...]


def interpret(
    upload: Upload,
    roles: Roles = _DETECT_ALL,
    *,
    truth_file: Upload | None = None,
    positive: str | None = None,
    is_part: bool = False,
) -> Reading:
    """Return the models in a file. `positive` serves only to tell which class a single score is for.

    `is_part` says that other files hold the predictions for the rest of the truth file.
    """
    try:
        sheets = list(upload.tables) if roles.sheet is None and not roles.exact else [upload.sheet_name(roles.sheet)]
    except InputError as problem:
        raise RoleError(problem.message, replace(roles, sheet=None), "sheet") from None
    if upload.table(sheets[0]).is_log:  # its other sheets are other figures, which never stand in for the first
        attempt = _Attempt(upload, replace(roles, sheet=sheets[0] or None), truth_file, positive, is_part)
        if asked := ask_about_log(upload.table(sheets[0]), roles, sheets):
            question, option, answers = asked
            raise RoleError(f"{upload.name}: {question}", roles, option, attempt.list_candidates(answers))
        return attempt.run(sheet_is_guessed=roles.sheet is None)
    problems = []
    for sheet in sort_training_last(sheets):
        attempt = _Attempt(upload, replace(roles, sheet=sheet or None), truth_file, positive, is_part)
        try:
            reading = attempt.run(sheet_is_guessed=roles.sheet is None)
            return reading if roles.sheet is not None else attempt.add_like_sheets(reading)
        except RoleError as problem:
            if roles.sheet is None and list_same_layouts(upload, sheet):  # its answer holds for those sheets too
                problem.candidates = tuple(replace(c, roles=replace(c.roles, sheet=None)) for c in problem.candidates)
                problem.roles = _open_sheet(upload, problem.roles)
            has_model = problem.roles.truth_columns and (problem.roles.pred or problem.roles.score_columns)
            if problem.candidates or (has_model and not roles.used_columns()):
                raise  # this sheet holds predictions, so its fault is no reason to read another
            problems.append(problem)
    raise max(problems, key=lambda problem: (len(problem.roles.used_columns()), upload.row_count(problem.roles.sheet)))


def _open_sheet(upload: Upload, roles: Roles) -> Roles:
    """Return roles that choose no sheet, and so read every like one, where the first is the one on show anyway."""
    return replace(roles, sheet=None) if roles.sheet == upload.sheet_name(None) else roles


class _Attempt:
    """One sheet. `roles` holds what is known so far, for a question to start from."""

    def __init__(
        self, upload: Upload, given: Roles, truth_file: Upload | None, positive: str | None, is_part: bool
    ) -> None:
        self.upload, self.roles, self.truth_file, self.positive = upload, given, truth_file, positive
        self.joined: Joined | None = None
        self.separation = Separation(())
        self.truth_rows: Array | None = None  # each row's place in the truth file, once the rows are settled
        self.given, self.is_part = given, is_part

    def run(self, *, sheet_is_guessed: bool, notes: tuple[Check, ...] = ()) -> Reading:
        """Read the sheet, and read it again or ask where the models speak against a guess."""
        try:
            reading = self._read(sheet_is_guessed, notes)
        except UnclearOrder as problem:
            answer, note = self._settle_order(problem.column, is_likely_key=problem.is_likely_key)
            return self._retry(answer).run(sheet_is_guessed=sheet_is_guessed, notes=(*notes, *note))
        except UnclearCoverage as problem:
            answers = {
                "The other rows are no part of this test": replace(self.given, unanswered="skip"),
                "The model left the other rows unanswered": replace(self.given, unanswered="wrong"),
            }
            message = f"{self.upload.name}: {problem.message}"
            roles = self._name_as_in_files(self.roles)
            raise RoleError(message, roles, problem.option, self.list_candidates(answers)) from None
        except UnclearNumbers as problem:
            check = Check("doubt", problem.finding.removesuffix("."), problem.remedy, "classes")
            doubt = Rereading(check, offer_orders(self.given, problem.orders))
            raise self._ask_for_reading(doubt, self._name_as_in_files(self.roles)) from None
        given = self.given
        models = map(drop_unknown_classes, reading.models)
        first, *others = [[] if given.exact else [*find_rereadings(m, given, reading.roles)] for m in models]
        for doubt in first:
            answer = doubt.first_answer
            if not all(answer in [other.first_answer for other in theirs] for theirs in others):
                continue  # an option holds for all the models of a file
            if doubt.least_fit is not None and self._measure_answer(answer) < doubt.least_fit:
                continue
            if len(doubt.answers) > 1:
                raise self._ask_for_reading(doubt, reading.roles)
            return self._retry(answer).run(sheet_is_guessed=sheet_is_guessed, notes=(*notes, doubt.check))
        return reading

    def add_like_sheets(self, first: Reading) -> Reading:
        """Return a model for each sheet that holds the rows of the first, all read with its roles."""
        sheet = first.roles.sheet or ""
        others = find_like_sheets(self.upload, sheet, first.roles, has_truth_file=self.truth_file is not None)
        if not others or len(others) >= limits.MAX_MODELS:
            return first
        readings, notes = {sheet: first}, []
        for name in others:
            try:
                readings[name] = self._retry(replace(first.roles, sheet=name))._read(False, ())
            except InputError as problem:
                notes.append(Check("warning", f"Left out the sheet {quoted(name)}.", problem.message))
        unread = [name for name in self.upload.sheets if name not in (sheet, *others)]
        finding = f"Read the sheets {quote_list(readings)} as models, since they hold the same rows"
        finding += f", and left out {quote_list(unread)}." if unread else "."
        notes.append(Check("info", finding, "To read one alone, choose it.", "sheet"))
        models = [
            replace(
                model,
                name=name if len(reading.models) == 1 else f"{name} {model.name}",
                checks=(*(check for check in model.checks if check.option != "sheet"), *notes),
            )
            for name, reading in readings.items()
            for model in reading.models
        ]
        every_check = dict.fromkeys(check for model in models for check in model.checks)
        return Reading(tuple(models), _open_sheet(self.upload, first.roles), tuple(every_check))

    def _retry(self, given: Roles) -> "_Attempt":
        return _Attempt(self.upload, given, self.truth_file, self.positive, self.is_part)

    def _build_answer(self, given: Roles) -> Dataset | None:
        try:
            return drop_unknown_classes(self._retry(given)._read(False, ()).models[0])
        except InputError:
            return None

    def _measure_answer(self, given: Roles) -> float:
        model = self._build_answer(given)
        return -np.inf if model is None else measure_fit(model)

    def _settle_order(self, column: str, *, is_likely_key: bool) -> tuple[Roles, list[Check]]:
        """Return the roles that match by these row numbers or by position, whichever the model plainly fits, or ask."""
        by_key, by_position = replace(self.given, id=column), replace(self.given, ignored=(*self.given.ignored, column))
        models = [self._build_answer(replace(roles, unanswered="skip")) for roles in (by_key, by_position)]
        key_fit, position_fit = (0 if model is None else max(measure_fit(model), 0) for model in models)
        if model := models[0] or models[1]:
            by_luck = _CLEAR_FIT / np.sqrt(max(len(model) - np.bincount(model.truth).max(), 1))
            if key_fit > position_fit + by_luck:
                finding = f"Matched the truth file by {quoted(column)}: only then does the model fit it."
                return by_key, [Check("info", finding, "To match by position, give that column no role.", "ignore")]
            if position_fit > key_fit + by_luck:
                finding = (
                    f"The row numbers in {quoted(column)} were reset: by them, the model fits the truth far worse."
                )
                return by_position, [Check("info", finding, "To match by them, choose that column as the id.", "id")]
        if is_likely_key:
            return by_key, []
        answers = {f"{quoted(column)} names the same rows in both": by_key, "The rows are in one order": by_position}
        message = (
            f"{self.upload.name}: By the row numbers in {quoted(column)}, the truth file cannot be matched by "
            "position, but such numbers may have been reset on saving. If they name the same rows in both files, "
            "choose that column as the id. If the rows are in one order, ignore it."
        )
        raise RoleError(message, self.given, "id", self.list_candidates(answers))

    def list_candidates(self, answers: dict[str, Roles]) -> list[Candidate]:
        return [
            Candidate(answer, text, describe_result(model))
            for text, answer in answers.items()
            if (model := self._build_answer(answer))
        ]

    def _ask_for_reading(self, doubt: Rereading, roles: Roles) -> RoleError:
        candidates = self.list_candidates(doubt.answers)
        outcomes = [f"If {c.reading[0].lower()}{c.reading[1:]}, that gives {c.outcome}." for c in candidates]
        message = " ".join([f"{self.upload.name}: {doubt.check.finding}.", *outcomes, doubt.check.remedy])
        return RoleError(message, roles, doubt.check.option, candidates)

    def _read(self, sheet_is_guessed: bool, notes: tuple[Check, ...]) -> Reading:
        several, sheet = len(self.upload.sheets) > 1, self.roles.sheet or ""
        try:
            table = self._join_table()
            given, checks = self.roles, [*table.values.sheet.checks, *self.separation.checks, *notes]
            self.given = self._name_as_in_files(given)
            if not given.exact:
                shown = [name for name in (*given.text, *given.media) if name not in table.row_keys]
                known = replace(given, ignored=(*given.ignored, *shown, *self._list_spent(table, checks)))
                detection = detect_roles(table, add_log_roles(table.sheet, known))
                self.roles, checks = replace(detection.roles, ignored=given.ignored), checks + detection.checks
                if detection.rivals:
                    raise self._ask_for_role(table, detection)
            if several and sheet_is_guessed:
                finding = f"Read the sheet {quoted(sheet)} of {quote_list(self.upload.sheets)}."
                checks.append(Check("info", finding, "To read another, choose it.", "sheet"))
            table, gaps = self._settle_rows(table, checks)
            assembly = Assembly(table, given, self.roles, self.upload.stem, self.positive)
            models = assembly.build_models(checks, gaps, self._get_source())
            files = self._list_file_rows()
            models, roles = add_contents(models, assembly.roles, files)
            if vectors := self.separation.chosen:
                models = add_embedding(models, vectors, files[self.separation.holder])
                roles = replace(roles, embedding=vectors.name)
        except (UnclearOrder, UnclearCoverage, UnclearNumbers):
            raise
        except InputError as problem:
            where = f"{self.upload.name}, sheet {quoted(sheet)}" if several else self.upload.name
            roles = problem.roles if isinstance(problem, RoleError) else self.roles
            candidates = getattr(problem, "candidates", ())
            if self.upload.encoding and len(self.upload.columns(self.roles.sheet)) == 1:
                where += " (read as a single column, so check the separator)"
            raise RoleError(
                f"{where}: {problem.message}", self._name_as_in_files(roles), problem.option, candidates
            ) from None
        if self.joined and len(key := [name for name, _ in self.joined.key]) > 1:
            models = [replace(model, ids=join_key_parts(model.table[key])) for model in models]
        every_check = dict.fromkeys(check for model in models for check in model.checks)
        return Reading(tuple(models), self._name_as_in_files(roles), tuple(every_check))

    def _join_table(self) -> Columns:
        """Return the sheet with the truth file's columns and no embedding, and spell the given roles as it does."""
        roles = self.roles
        sheets = [self.upload.table(roles.sheet), *([self.truth_file.table()] if self.truth_file else [])]
        self.separation = separate_embedding(sheets, roles)
        sheet, truth_sheet = self.separation.sheets[0], self.separation.sheets[-1]
        theirs: dict[str, str] = {}
        if self.truth_file is not None:
            self.joined = join_truth_file(sheet, truth_sheet, self.truth_file.name, roles)
            if self.joined.may_be_reset and self.joined.id:
                raise UnclearOrder(self.joined.id, self.truth_file.name, is_likely_key=True)
            theirs, sheet = dict(self.joined.names), self.joined.sheet
            roles = replace(roles, id=self.joined.id or roles.id)

        def in_truth_file(name: str) -> str:
            return theirs.get(match_column(name, list(theirs)) or "", name)

        roles = replace(
            roles, truth=roles.truth and in_truth_file(roles.truth), one_hot=tuple(map(in_truth_file, roles.one_hot))
        )
        # If a name is unknown, the role editor starts from those that are not.
        self.roles = roles.renamed(lambda name: match_column(name, sheet.columns) or "")
        self.roles = roles.renamed(lambda name: find_column(name, sheet.columns))
        return Columns(Values(sheet), frozenset(theirs.values()))

    def _list_spent(self, table: Columns, checks: list[Check]) -> list[str]:
        """Return the columns that the join leaves no role: parts of its key, copies, and the file's old truth."""
        if self.joined is None:
            return []
        spent = [*(name for name, _ in self.joined.key[1:]), *self.joined.copies.values()]
        if self.given.pred or list_replaced_truths(table):
            return spent
        roles = replace(self.given, truth=None, one_hot=(), ignored=(*self.given.ignored, *spent))
        roles = replace(roles, text=NO_COLUMNS, media=NO_COLUMNS, embedding=None)  # they may be the truth file's
        try:
            alone = _Attempt(self.upload, roles, None, self.positive, False)._read(False, ())
        except InputError:
            return spent
        if not is_judged_on_own_labels(alone.models[0], alone.roles):
            return spent
        finding = f"The truth file replaces the true labels in {quote_list(alone.roles.truth_columns, 3)}."
        checks.append(Check("info", finding, "If they are the model's own, choose them as the prediction.", "pred"))
        return [*spent, *alone.roles.truth_columns]

    def _name_as_in_files(self, roles: Roles) -> Roles:
        """Return the roles with the truth called what its own file calls it."""
        own = {inner: name for name, inner in self.joined.names.items()} if self.joined else {}
        truth = roles.truth and own.get(roles.truth, roles.truth)
        return replace(roles, truth=truth, one_hot=tuple(own.get(name, name) for name in roles.one_hot))

    def _settle_rows(self, table: Columns, checks: list[Check]) -> tuple[Columns, dict[str, np.ndarray]]:
        """Return the table with the truth file's unanswered rows, and the rows that have no truth, by the reason."""
        if self.joined is None or self.truth_file is None:
            return table, {}
        joined, roles, truth_sheet, name = self.joined, self.roles, self.separation.sheets[1], self.truth_file.name
        check_duplicate_ids(joined, roles.truth_columns, name)
        check_order(joined, roles, name)
        sheet, positions = add_unanswered_rows(joined, truth_sheet, name, roles, checks, is_part=self.is_part)
        self.truth_rows = positions
        gaps = {
            f"an id that {name} lacks": positions < 0,
            f"the usage “Ignored” in {name}": find_ignored_rows(truth_sheet, roles)[positions],
        }
        return table if sheet is joined.sheet else replace(table, values=Values(sheet)), gaps

    def _list_file_rows(self) -> list[FileRows]:
        own = FileRows(self.upload.table(self.roles.sheet), f"{self.upload.checksum}#{self.roles.sheet or ''}", None)
        if self.truth_file is None:
            return [own]
        return [own, FileRows(self.truth_file.table(), self.truth_file.checksum, self.truth_rows)]

    def _get_source(self) -> str:
        sheet = self.roles.sheet if len(self.upload.sheets) > 1 else None
        return "#".join(
            filter(None, [self.upload.checksum, sheet, self.truth_file.checksum if self.truth_file else None])
        )

    def _ask_for_role(self, table: Columns, detection: Detection) -> RoleError:
        """Each candidate is shown with what it would give on the sampled rows."""
        sheet, rows = table.values.sheet, table.values.sampled
        blocks = {name: replace(block, values=block.values[rows]) for name, block in sheet.blocks.items()}
        part = replace(sheet, frame=sheet.frame.iloc[rows].reset_index(drop=True), blocks=blocks)
        sample = replace(table, values=Values(part))
        role, column = ("true label", "truth") if detection.asks_for == "truth" else ("predicted label", "prediction")
        candidates = [
            Candidate(
                self._name_as_in_files(roles),
                f"{quote_list(columns, 3)} is the {role}",
                self._describe_outcome(sample, roles),
            )
            for columns, roles in detection.rivals.items()
        ]
        names = sorted((columns[0] for columns in detection.rivals), key=sheet.columns.index)
        pairs = zip(detection.rivals, candidates, strict=True)
        outcomes = listed([f"{quoted(columns[0])} gives {candidate.outcome}" for columns, candidate in pairs])
        header = ", or add a header such as y_true,y_pred: the file has no header" * sheet.unnamed.issuperset(names)
        message = f"{quote_list(names)} could each be the {role}: {outcomes}. Choose the {column} column{header}."
        return RoleError(message, detection.roles, detection.asks_for, candidates)

    def _describe_outcome(self, sample: Columns, given: Roles) -> str:
        try:
            detection = detect_roles(sample, given)
            if detection.rivals:
                return "a further question"
            model = Assembly(sample, given, detection.roles, "", self.positive).build_models([], {}, "")[0]
        except InputError:
            return "no result"
        if model.output.predicted is not None:
            return f"{percent(np.mean(model.output.predicted == model.truth))} right"
        single = model.output.single_score
        assert single is not None
        return f"a ROC-AUC of {number(compute_auc(single.values, model.truth == single.class_code))}"
