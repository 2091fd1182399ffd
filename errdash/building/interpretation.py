"""An Upload and the user's choices to models: join, detect, build."""

from dataclasses import dataclass, replace

import numpy as np

from errdash.building.assembly import Assembly
from errdash.building.checks import check_duplicate_ids
from errdash.data.dataset import Dataset
from errdash.problems import Check, InputError
from errdash.schema.assignment import Candidate, RoleError, Roles, find_column, match_column
from errdash.schema.columns import Columns, Values
from errdash.schema.join import Joined, join_truth_file
from errdash.schema.measures import compute_auc
from errdash.schema.rereading import Rereading, describe_result, find_rereadings, measure_fit, sort_training_last
from errdash.schema.search import Detection, detect_roles
from errdash.tables.upload import Upload
from errdash.wording import listed, number, percent, quote_list, quoted

_DETECT_ALL = Roles()


@dataclass(frozen=True, eq=False)
class Reading:
    models: tuple[Dataset, ...]
    roles: Roles  # as resolved: with `exact` set, they give the same models again
    checks: tuple[Check, ...]


def interpret(
    upload: Upload, roles: Roles = _DETECT_ALL, *, truth_file: Upload | None = None, positive: str | None = None
) -> Reading:
    """Return the models in a file. `positive` serves only to tell which class a single score is for."""
    try:
        sheets = list(upload.tables) if roles.sheet is None and not roles.exact else [upload.sheet_name(roles.sheet)]
    except InputError as problem:
        raise RoleError(problem.message, replace(roles, sheet=None), "sheet") from None
    problems = []
    for sheet in sort_training_last(sheets):
        attempt = _Attempt(upload, replace(roles, sheet=sheet or None), truth_file, positive)
        try:
            return attempt.run(sheet_is_guessed=roles.sheet is None)
        except RoleError as problem:
            has_model = problem.roles.truth_columns and (problem.roles.pred or problem.roles.score_columns)
            if problem.candidates or (has_model and not roles.used_columns()):
                raise  # this sheet holds predictions, so its fault is no reason to read another
            problems.append(problem)
    raise max(problems, key=lambda problem: (len(problem.roles.used_columns()), upload.row_count(problem.roles.sheet)))


class _Attempt:
    """One sheet. `roles` holds what is known so far, for a question to start from."""

    def __init__(self, upload: Upload, given: Roles, truth_file: Upload | None, positive: str | None) -> None:
        self.upload, self.roles, self.truth_file, self.positive = upload, given, truth_file, positive
        self.joined: Joined | None = None
        self.given = given

    def run(self, *, sheet_is_guessed: bool, notes: tuple[Check, ...] = ()) -> Reading:
        """Read the sheet, and read it again or ask where the models speak against a guess."""
        reading = self._read(sheet_is_guessed, notes)
        given = self.given
        first, *others = [[] if given.exact else [*find_rereadings(m, given, reading.roles)] for m in reading.models]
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

    def _retry(self, given: Roles) -> "_Attempt":
        return _Attempt(self.upload, given, self.truth_file, self.positive)

    def _build_answer(self, given: Roles) -> Dataset | None:
        try:
            return self._retry(given)._read(False, ()).models[0]
        except InputError:
            return None

    def _measure_answer(self, given: Roles) -> float:
        model = self._build_answer(given)
        return -np.inf if model is None else measure_fit(model)

    def _ask_for_reading(self, doubt: Rereading, roles: Roles) -> RoleError:
        candidates = [
            Candidate(answer, text, describe_result(model))
            for text, answer in doubt.answers.items()
            if (model := self._build_answer(answer))
        ]
        outcomes = " ".join(f"If {c.reading[0].lower()}{c.reading[1:]}, that gives {c.outcome}." for c in candidates)
        message = f"{self.upload.name}: {doubt.check.finding}. {outcomes} {doubt.check.remedy}"
        return RoleError(message, roles, doubt.check.option, candidates)

    def _read(self, sheet_is_guessed: bool, notes: tuple[Check, ...]) -> Reading:
        several, sheet = len(self.upload.sheets) > 1, self.roles.sheet or ""
        try:
            table = self._join_table()
            given, checks = self.roles, [*table.values.sheet.checks, *notes]
            self.given = self._name_as_in_files(given)
            if not given.exact:
                detection = detect_roles(table, given)
                self.roles, checks = detection.roles, checks + detection.checks
                if detection.rivals:
                    raise self._ask_for_role(table, detection)
            if several and sheet_is_guessed:
                finding = f"Read the sheet {quoted(sheet)} of {quote_list(self.upload.sheets)}."
                checks.append(Check("info", finding, "To read another, choose it.", "sheet"))
            assembly = Assembly(table, given, self.roles, self.upload.stem, self.positive)
            models = assembly.build_models(checks, self._find_gaps(), self._get_source())
        except InputError as problem:
            where = f"{self.upload.name}, sheet {quoted(sheet)}" if several else self.upload.name
            roles = problem.roles if isinstance(problem, RoleError) else self.roles
            candidates = getattr(problem, "candidates", ())
            if self.upload.encoding and len(self.upload.columns(self.roles.sheet)) == 1:
                where += " (read as a single column, so check the separator)"
            raise RoleError(
                f"{where}: {problem.message}", self._name_as_in_files(roles), problem.option, candidates
            ) from None
        every_check = dict.fromkeys(check for model in models for check in model.checks)
        return Reading(tuple(models), self._name_as_in_files(assembly.roles), tuple(every_check))

    def _join_table(self) -> Columns:
        """Return the sheet with the truth file's columns, and spell the given roles as it does."""
        roles, sheet = self.roles, self.upload.table(self.roles.sheet)
        theirs: dict[str, str] = {}
        if self.truth_file is not None:
            self.joined = join_truth_file(sheet, self.truth_file.table(), self.truth_file.name, roles)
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

    def _name_as_in_files(self, roles: Roles) -> Roles:
        """Return the roles with the truth called what its own file calls it."""
        own = {inner: name for name, inner in self.joined.names.items()} if self.joined else {}
        truth = roles.truth and own.get(roles.truth, roles.truth)
        return replace(roles, truth=truth, one_hot=tuple(own.get(name, name) for name in roles.one_hot))

    def _find_gaps(self) -> dict[str, np.ndarray]:
        if self.joined is None or self.truth_file is None:
            return {}
        check_duplicate_ids(self.joined, self.roles.truth_columns, self.truth_file.name)
        unmatched = self.joined.unmatched
        return {} if unmatched is None else {f"an id that {self.truth_file.name} lacks": unmatched}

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
