"""An Upload and the user's choices to models: join, detect, build, review."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import pandas as pd

from errdash.building.build import Draft, build_model, read_draft
from errdash.building.leaks import find_leaks, repeats_confidence
from errdash.building.review import review
from errdash.building.rows import kept_rows, read_counts
from errdash.building.side_columns import column_roles, side_table
from errdash.building.truth_column import read_truth
from errdash.metrics.arrays import Array
from errdash.predictions import Predictions
from errdash.problems import Check, InputError
from errdash.roles.assignment import RoleError, Roles, find_column, match_column
from errdash.roles.detection.detect import detect
from errdash.roles.detection.search import Search
from errdash.roles.join import Joined, join
from errdash.roles.labels import natural_order
from errdash.roles.names import words
from errdash.roles.values import Values
from errdash.tables import limits
from errdash.tables.checks import quoted_list
from errdash.tables.upload import Upload
from errdash.wording import quoted

_DETECT_ALL = Roles()


@dataclass(frozen=True, eq=False)
class Reading:
    models: tuple[Predictions, ...]
    roles: Roles  # as resolved: with `exact` set, they give the same models again
    checks: tuple[Check, ...]


def interpret(
    upload: Upload, roles: Roles = _DETECT_ALL, *, truth_file: Upload | None = None, positive: str | None = None
) -> Reading:
    """`positive` serves only to tell which class a lone score is for."""
    try:
        sheets = list(upload.tables) if roles.sheet is None and not roles.exact else [upload.sheet_name(roles.sheet)]
    except InputError as problem:
        raise RoleError(str(problem), replace(roles, sheet=None)) from None
    problems = []
    for sheet in sheets:
        attempt = _Interpretation(upload, replace(roles, sheet=sheet or None), truth_file, positive)
        try:
            return attempt.run(sheet_is_guessed=roles.sheet is None)
        except RoleError as problem:
            found = problem.roles
            if found.truth_columns and (found.pred or found.score_columns) and not roles.used_columns():
                raise  # this sheet holds predictions, so its fault is no reason to read another
            problems.append(problem)
    raise max(problems, key=lambda problem: (len(problem.roles.used_columns()), upload.row_count(problem.roles.sheet)))


def _variants_of(model: str, models: list[str], variants: tuple[str, ...]) -> tuple[str, ...]:
    """svm_entropy is for the model svm alone; a variant that names no model is for all."""

    def owners(variant: str) -> list[str]:
        return [name for name in models if set(words(name)) <= set(words(variant))] or models

    return tuple(variant for variant in dict.fromkeys(variants) if model in owners(variant))


class _Interpretation:
    """One attempt at one sheet."""

    def __init__(self, upload: Upload, given: Roles, truth_file: Upload | None, positive: str | None) -> None:
        self.upload, self.given, self.truth_file, self.positive = upload, given, truth_file, positive
        self.joined: Joined | None = None
        self.search = Search(Values(upload.table(given.sheet)), given)

    def run(self, sheet_is_guessed: bool) -> Reading:
        several, sheet = len(self.upload.sheets) > 1, self.given.sheet or ""
        try:
            self._resolve_names()
            self.given = self.search.roles
            if not self.given.exact:
                detect(self.search)
            if several and sheet_is_guessed:
                finding = f"Read the sheet {quoted(sheet)} of {quoted_list(self.upload.sheets)}."
                self.search.say("info", finding, "To read another, choose it (--sheet NAME).")
            return self._read()
        except InputError as problem:
            where = f"{self.upload.name}, sheet {quoted(sheet)}" if several else self.upload.name
            raise RoleError(f"{where}: {problem}", self._roles_for_user()) from None

    def _resolve_names(self) -> None:
        """Joins the truth file, and spells the given columns as the sheet does."""
        roles, sheet = self.given, self.search.values.sheet
        theirs: dict[str, str] = {}
        if self.truth_file is not None:
            self.joined = join(sheet, self.truth_file.table(), self.truth_file.name, roles)
            theirs, sheet = dict(self.joined.names), self.joined.sheet
            roles = replace(roles, id=self.joined.id or roles.id)
            self.search = Search(Values(sheet), roles, frozenset(theirs.values()))

        def in_truth_file(name: str) -> str:
            return theirs.get(match_column(name, list(theirs)) or "", name)

        roles = replace(
            roles, truth=roles.truth and in_truth_file(roles.truth), one_hot=tuple(map(in_truth_file, roles.one_hot))
        )
        # If a name is unknown, the role editor starts from those that are not.
        self.search.roles = roles.renamed(lambda name: match_column(name, sheet.columns) or "")
        self.search.roles = roles.renamed(lambda name: find_column(name, sheet.columns))

    def _roles_for_user(self) -> Roles:
        """With the truth called what its own file calls it."""
        roles = self.search.roles
        own = {inner: name for name, inner in self.joined.names.items()} if self.joined else {}
        truth = roles.truth and own.get(roles.truth, roles.truth)
        return replace(roles, truth=truth, one_hot=tuple(own.get(name, name) for name in roles.one_hot))

    def _each_model(self) -> Iterator[tuple[str, Roles]]:
        roles = self.search.roles
        if len(roles.score) > 1:
            yield from ((column, replace(roles, score=(column,), pred=None)) for column in roles.score)
        elif not roles.others:
            yield self.upload.stem, roles
        else:
            models = (roles, *roles.others)
            names = [model.name or f"model {number}" for number, model in enumerate(models, 1)]
            for name, model in zip(names, models, strict=True):
                wrongness = _variants_of(name, names, roles.wrongness + model.wrongness)
                sureness = _variants_of(name, names, roles.sureness + model.sureness)
                shared = replace(model, truth=roles.truth, one_hot=roles.one_hot)
                yield name, replace(shared, wrongness=wrongness, sureness=sureness)

    def _each_part(self) -> Iterator[tuple[str | None, Array | None]]:
        """All rows at once, or those of each model in a column of model names."""
        column = self.search.roles.model
        if column is None:
            yield None, None
            return
        labels = self.search.values.labels(column)
        if len(labels.names) > limits.MAX_MODELS or (labels.codes < 0).any():
            raise InputError(f"{quoted(column)} must name one of at most {limits.MAX_MODELS} models in every row.")
        for name in natural_order(labels.names):
            yield name, labels.codes == labels.names.index(name)

    def _read(self) -> Reading:
        values, roles = self.search.values, self.search.roles
        self._refuse_conflicts()
        truth = read_truth(values, roles)
        counts = None if roles.count is None else read_counts(values, roles.count)
        models: list[Predictions] = []
        checks: list[Check] = []
        for part, within in self._each_part():
            drafts = [read_draft(values, name, own, truth) for name, own in self._each_model()]
            shared = [*values.sheet.checks, *self.search.checks]
            # A row that one model lacks is left out of all, so that they stay comparable.
            gaps = {reason: rows for draft in drafts for reason, rows in draft.gaps().items()}
            if self.joined and self.joined.unmatched is not None and self.truth_file:
                gaps = {f"an id that {self.truth_file.name} lacks": self.joined.unmatched, **gaps}
            rows = kept_rows(gaps, within, counts, shared)
            del gaps
            marks = column_roles(self.search, [draft.roles for draft in drafts])
            table = side_table(values.sheet, marks, rows)
            for draft in drafts:
                model = replace(
                    build_model(draft, values, rows, self.positive, bool(self.given.score)),
                    name=draft.name if part is None else part if len(drafts) == 1 else f"{part} {draft.name}",
                    counts=counts if counts is None or rows is None else counts[rows],
                    ids=self._ids(table),
                    table=table,
                    column_roles=marks,
                    source=self._source(part),
                )
                model = self._reviewed(model, draft)
                own = list(dict.fromkeys([*shared, *draft.checks]))
                models.append(replace(model, checks=tuple(own)))
                checks += own
                self._remember_score_label(draft, model, drafts)
        return Reading(tuple(models), self._roles_for_user(), tuple(dict.fromkeys(checks)))

    def _ids(self, table: pd.DataFrame) -> pd.Series | None:
        column = self.search.roles.id
        if column is not None and column not in table.columns:
            raise InputError(
                f"Column {quoted(column)} holds vectors, so it cannot be the id. Choose another (--id COL)."
            )
        return None if column is None else table[column]

    def _source(self, part: str | None) -> str:
        sheet = self.given.sheet if len(self.upload.sheets) > 1 else None
        truths = self.truth_file.checksum if self.truth_file else None
        return "#".join(filter(None, [self.upload.checksum, sheet, truths, part]))

    def _refuse_conflicts(self) -> None:
        for column in self.search.roles.truth_columns:
            if self.joined and self.truth_file and column in self.joined.conflicts:
                raise InputError(
                    f"{self.truth_file.name} gives the duplicate id {quoted(self.joined.conflicts[column])} "
                    "different true labels. Keep one row for each id."
                )

    def _reviewed(self, model: Predictions, draft: Draft) -> Predictions:
        """With its leaks found, and without the variants that were only guessed and turn out to be leaks or copies."""
        suspects = [c for c in model.table.columns if c not in model.column_roles or c in model.user_variants]
        leaks, by_absence = find_leaks(model, suspects)
        chosen = {*self.given.wrongness, *self.given.sureness}
        guessed = [name for name in model.user_variants if name not in chosen and not self.given.exact]
        refused = {name for name in guessed if name in leaks or repeats_confidence(model, name)}
        roles = self.search.roles
        self.search.assign(
            wrongness=tuple(name for name in roles.wrongness if name not in refused),
            sureness=tuple(name for name in roles.sureness if name not in refused),
        )
        model = replace(
            model,
            leaks=leaks,
            leaks_by_absence=by_absence,
            user_variants={name: own for name, own in model.user_variants.items() if name not in refused},
            column_roles={name: mark for name, mark in model.column_roles.items() if name not in refused & set(leaks)},
        )
        for name in guessed:
            if variant := model.user_variants.get(name):
                meaning, flag = ("wrong", "--sureness") if variant.higher_is_wrong else ("right", "--wrongness")
                finding = f"{quoted(name)} is offered as a scoring variant: higher means more likely {meaning}."
                draft.checks.append(Check("info", finding, f"If it is the reverse, say so ({flag} COL)."))
        draft.checks += review(model, draft.roles)
        return model

    def _remember_score_label(self, draft: Draft, model: Predictions, drafts: list[Draft]) -> None:
        if model.single_score is None:
            return
        label, roles = model.classes[model.single_score.class_code], self.search.roles
        if model.single_score.column in roles.score_columns:
            self.search.assign(score_label=label)
            for later in drafts:  # several scores are for one class
                if later.roles.score and later.roles.score[0] in roles.score:
                    later.roles = replace(later.roles, score_label=label)
        else:
            mine = draft.roles.score_columns
            others = (
                replace(other, score_label=label) if other.score_columns == mine else other for other in roles.others
            )
            self.search.assign(others=tuple(others))
