"""Settled roles to one Dataset for each model of a file."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from errdash.building.checks import check_class_names, check_confidence_scales, review_model
from errdash.building.drafts import Draft
from errdash.building.labels import read_truth
from errdash.building.multi_label_draft import MultiLabelDraft
from errdash.building.sampling_columns import read_counts
from errdash.data.dataset import Dataset, scored_rows
from errdash.metrics.arrays import Array
from errdash.metrics.sampling import Sampling
from errdash.problems import Check, InputError, Remark
from errdash.schema.assignment import Roles
from errdash.schema.column_types import convert_side_columns
from errdash.schema.columns import Columns
from errdash.schema.extras import mark_column_roles
from errdash.schema.labels import sort_labels
from errdash.schema.leaks import find_leaks, repeats_confidence
from errdash.schema.model_column import name_stacked_model
from errdash.schema.multilabel import restore_empty_rows
from errdash.schema.row_signs import find_copies
from errdash.schema.score_scales import is_unsupported_guess
from errdash.schema.side_columns import find_own_variants
from errdash.schema.unknown_labels import drop_unknown_classes
from errdash.tables import limits
from errdash.tables.checks import is_reading_cells, name_rows
from errdash.wording import count, quoted

_SHARED_ROLES = ("truth", "one_hot", "classes", "multi_label", "unknown")  # by the models of one table
_MANY_ROWS, _MANY_SHARE = 20, 0.1  # gaps are seldom random, so this many can move the headline


class RowCheck(Check):
    """Names some of the rows that were read, so one from an engine's sample does not hold for its counts."""


@dataclass
class Assembly:
    """`roles` gains what building settles: the class of a single score, and which guessed variants are fair."""

    table: Columns
    given: Roles
    roles: Roles
    stem: str
    positive: str | None

    def build_models(self, checks: list[Check], gaps: dict[str, Array], source: str) -> list[Dataset]:
        self.table = restore_empty_rows(self.table, self.roles)
        values, roles = self.table.values, self.roles
        truth = None if roles.multi_label or roles.correct else read_truth(values, roles)
        counts = None if roles.count is None else read_counts(values, roles.count)
        if roles.id is not None and self.table.is_block(roles.id):
            raise InputError(f"Column {quoted(roles.id)} holds vectors, so it cannot be the id. Choose another.", "id")
        check_confidence_scales(values, self.given, [own for _, own in self._list_models()])
        predictions = [own.pred for _, own in self._list_models() if own.pred and truth is not None]
        answers = {label for column in predictions for label in values.labels(column).names}
        models = []
        guesses: list[Check] = []
        for part, within in self._split_rows_by_model():
            drafts = [
                MultiLabelDraft(values, name, own) if own.multi_label else Draft(values, name, own, truth, answers)
                for name, own in self._list_models()
            ]
            shared = list(checks)
            stacked = name_stacked_model(roles.model, part) if roles.model and part is not None else None
            # A row that is left out of one model is left out of all, so that they stay comparable.
            all_gaps = gaps | {why: gap for draft in drafts for why, gap in draft.find_unlabelled().items()}
            if roles.unanswered == "skip":
                all_gaps |= {why: gap for draft in drafts for why, gap in draft.find_unscored().items()}
            rows = _find_kept_rows(all_gaps, self._drop_copies(within, shared), counts, shared)
            marks = mark_column_roles(self.table, roles, [draft.roles for draft in drafts])
            table = convert_side_columns(values.sheet, marks, rows, roles.types)
            narrow = {name for name, kind in table.dtypes.items() if kind == "float32"}
            for draft in drafts:
                model = self._build_model(draft, rows)
                if len(roles.score) > 1 or roles.model:  # the first one's class holds for all, and so does its doubt
                    guesses += filter(is_unsupported_guess, draft.checks)
                layout = replace(
                    model.layout,
                    single_precision=not narrow.isdisjoint([*draft.roles.score_columns, *model.output.user_variants]),
                    id=roles.id,
                    count=roles.count,
                    sheet=roles.sheet,
                    types=roles.types,
                    model=(roles.model, part) if roles.model and part else None,
                )
                model = replace(
                    model,
                    layout=layout,
                    name=draft.name if stacked is None else stacked if len(drafts) == 1 else f"{stacked} {draft.name}",
                    sampling=Sampling(counts).take(slice(None) if rows is None else rows),
                    ids=None if roles.id is None else table[roles.id],
                    table=table,
                    column_roles=marks,
                    is_log=values.sheet.is_log,
                    source=source if part is None else f"{source}#{part}",
                )
                model = self._review(model, draft) if isinstance(draft, Draft) else model
                models.append(replace(model, checks=tuple(dict.fromkeys([*shared, *guesses, *draft.checks]))))
        return models

    def _list_models(self) -> Iterator[tuple[str, Roles]]:
        roles = self.roles
        if len(roles.score) > 1:
            yield from ((column, replace(roles, score=(column,), pred=None)) for column in roles.score)
        elif not roles.others:
            yield self.stem, roles
        else:
            models = (roles, *roles.others)
            names = [model.name or f"model {number}" for number, model in enumerate(models, 1)]
            for name, model in zip(names, models, strict=True):
                wrongness = find_own_variants(name, names, roles.wrongness + model.wrongness)
                sureness = find_own_variants(name, names, roles.sureness + model.sureness)
                shared = {role: getattr(roles, role) for role in _SHARED_ROLES}
                yield name, replace(model, **shared, wrongness=wrongness, sureness=sureness)

    def _split_rows_by_model(self) -> Iterator[tuple[str | None, Array | None]]:
        """Yield all rows at once, or those of each model in a column of model names."""
        column = self.roles.model
        if column is None:
            yield None, None
            return
        labels = self.table.values.labels(column)
        if len(labels.names) > limits.MAX_MODELS or (labels.codes < 0).any():
            raise InputError(f"{quoted(column)} must name one of at most {limits.MAX_MODELS} models in every row.")
        for name in sort_labels(labels.names):
            yield name, labels.codes == labels.names.index(name)

    def _drop_copies(self, within: Array | None, checks: list[Check]) -> Array | None:
        """Return a model's rows, as a mask or None for all, without those that only repeat an earlier one."""
        copies = find_copies(self.table.values.sheet, self.roles, within)
        if copies is None:
            return within
        finding = (
            f"Left out {name_rows(copies)} with the same {quoted(self.roles.id or '')} and cells as an earlier one."
        )
        checks.append(RowCheck("info", finding, "If every copy counts, give that column no role.", "ignore"))
        return ~copies if within is None else within & ~copies

    def _build_model(self, draft: Draft | MultiLabelDraft, rows: Array | None) -> Dataset:
        """Every guess is made on the rows that have an answer and a score. The others are put back afterwards."""
        gaps = {} if self.roles.unanswered == "skip" else draft.find_unscored()
        unscored = _mark_unscored(gaps, rows, draft)
        if unscored is None:
            return self._build_scored(draft, rows, np.empty(0, int))
        places = np.arange(len(unscored)) if rows is None else rows
        model = draft.add_unscored(self._build_scored(draft, places[~unscored], places[unscored]), rows, unscored)
        return replace(model, row_numbers=None if rows is None else rows + 1)

    def _build_scored(self, draft: Draft | MultiLabelDraft, rows: Array | None, others: Array) -> Dataset:
        if not isinstance(draft, Draft):
            return draft.build(rows)
        roles = self.roles
        is_own = set(draft.roles.score_columns) <= set(roles.score_columns)
        if is_own:  # several scores are for one class
            draft.roles = replace(draft.roles, score_label=roles.score_label)
        model = draft.build(rows, others, self.positive, score_was_chosen=bool(self.given.score))
        stated = model.layout.scores
        if stated and (model.output.single_score is not None or stated.is_split_single):
            label, columns = stated.classes[-1], draft.roles.score_columns
            rivals = tuple(
                replace(other, score_label=label) if other.score_columns == columns else other for other in roles.others
            )
            self.roles = replace(roles, score_label=label if is_own else roles.score_label, others=rivals)
        return model

    def _review(self, dataset: Dataset, draft: Draft) -> Dataset:
        """Return the model with its leaks marked, and without guessed variants that turn out to be leaks or copies."""
        variants = dataset.output.user_variants
        suspects = [name for name in dataset.table if name not in dataset.column_roles or name in variants]
        leaks, by_absence = find_leaks(scored_rows(dataset), suspects)
        chosen = {*self.given.wrongness, *self.given.sureness}
        guessed = [name for name in variants if name not in chosen and not self.given.exact]
        refused = {name for name in guessed if name in leaks or repeats_confidence(scored_rows(dataset), name)}
        self.roles = replace(
            self.roles,
            wrongness=tuple(name for name in self.roles.wrongness if name not in refused),
            sureness=tuple(name for name in self.roles.sureness if name not in refused),
        )
        kept = {name: variant for name, variant in variants.items() if name not in refused}
        dataset = replace(
            dataset,
            leaks=leaks,
            leaks_by_absence=by_absence,
            output=replace(dataset.output, user_variants=kept),
            column_roles={
                name: mark for name, mark in dataset.column_roles.items() if name not in refused & set(leaks)
            },
        )
        for name in guessed:
            if variant := kept.get(name):
                meaning, option = ("wrong", "sureness") if variant.higher_is_wrong else ("right", "wrongness")
                finding = f"{quoted(name)} is offered as a scoring variant: higher means more likely {meaning}."
                draft.checks.append(Remark("info", finding, "If it is the reverse, say so.", option))
        known = drop_unknown_classes(scored_rows(dataset))
        check_class_names(known, self.given)
        draft.checks += review_model(known, draft.roles)
        return dataset


def _mark_unscored(gaps: dict[str, Array], rows: Array | None, draft: Draft | MultiLabelDraft) -> Array | None:
    """Return which of these rows have a gap, or None if none has. Each such row is reported once."""
    unscored, reasons = None, []
    verdict = "A row without an answer counts as wrong."
    if draft.roles.score_columns:
        verdict += " One without a score is the most doubtful, and has no part in calibration."
    for reason, gap in gaps.items():
        lacking = gap if rows is None else gap[rows]
        lacking = lacking if unscored is None else lacking & ~unscored
        if lacking.any():
            where = name_rows(lacking, None if rows is None else rows + 1)
            finding = f"Kept {where} with {reason}. {verdict}"
            draft.checks.append(RowCheck("info", finding, "To leave such rows out, choose “skip”.", "unanswered"))
            unscored = lacking if unscored is None else unscored | lacking
            reasons.append(reason)
    if unscored is not None and unscored.all():
        raise _explain_no_rows(reasons)
    return unscored


def _explain_no_rows(reasons: list[str]) -> InputError:
    return InputError(f"No rows are left: each has {' or '.join(reasons)}. Fill them in, or choose other columns.")


def _find_kept_rows(
    gaps: dict[str, Array], within: Array | None, counts: Array | None, checks: list[Check]
) -> Array | None:
    """Return the positions of the rows that have no gap, or None for all. Each row left out is reported once."""
    keep = np.ones(len(next(iter(gaps.values()))), bool) if within is None else within.copy()
    reasons = []
    if counts is not None and (zero := keep & (counts == 0)).any():
        checks.append(Remark("info", f"Left out {name_rows(zero)} with a count of 0.", "This needs no action."))
        reasons.append("a count of 0")
        keep &= ~zero
    for reason, gap in gaps.items():
        lost = gap & keep
        if lost.any():
            size, total = (lost.sum(), keep.sum()) if counts is None else (counts[lost].sum(), counts[keep].sum())
            weight = "" if counts is None or is_reading_cells() else f" That is {count(int(size), 'prediction')}."
            remedy = "Fill it in to count it." if size == 1 else "Fill them in to count them."
            finding = f"Left out {name_rows(lost)} with {reason}.{weight}"
            is_many = size >= max(_MANY_ROWS, _MANY_SHARE * total)
            checks.append(Check("doubt" if is_many else "warning", finding, remedy))
            reasons.append(reason)
            keep &= ~lost
    if not keep.any():
        raise _explain_no_rows(reasons)
    return None if keep.all() else np.flatnonzero(keep)
