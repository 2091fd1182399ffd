"""Settled roles to one Predictions for each model of a file."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from errdash.building import multilabel
from errdash.building.build import build_model
from errdash.building.draft import Draft, read_draft
from errdash.building.review import review
from errdash.building.rows import kept_rows, read_counts
from errdash.building.side_columns import side_table
from errdash.building.truth_column import read_truth
from errdash.data.dataset import Dataset
from errdash.metrics.arrays import Array
from errdash.metrics.sampling import Sampling
from errdash.problems import Check, InputError
from errdash.schema.assignment import Roles
from errdash.schema.columns import Columns
from errdash.schema.extras import mark_column_roles
from errdash.schema.labels import sort_labels
from errdash.schema.leaks import find_leaks, repeats_confidence
from errdash.schema.names import split_words
from errdash.tables import limits
from errdash.wording import quoted


@dataclass
class Assembly:
    """`roles` gains what building settles: the class of a single score, and which guessed variants are fair."""

    table: Columns
    given: Roles
    roles: Roles
    stem: str
    positive: str | None

    def models(self, checks: list[Check], gaps: dict[str, Array], source: str) -> list[Dataset]:
        values, roles = self.table.values, self.roles
        truth = None if roles.multi_label or roles.correct else read_truth(values, roles)
        counts = None if roles.count is None else read_counts(values, roles.count)
        if roles.id is not None and self.table.is_block(roles.id):
            raise InputError(f"Column {quoted(roles.id)} holds vectors, so it cannot be the id. Choose another.", "id")
        models = []
        for part, within in self._each_part():
            drafts = [
                multilabel.read_draft(values, name, own) if own.multi_label else read_draft(values, name, own, truth)
                for name, own in self._each_model()
            ]
            shared = list(checks)
            # A row that one model lacks is left out of all, so that they stay comparable.
            rows = kept_rows(
                gaps | {why: gap for one in drafts for why, gap in one.gaps().items()}, within, counts, shared
            )
            marks = mark_column_roles(self.table, roles, [draft.roles for draft in drafts])
            table = side_table(values.sheet, marks, rows, roles.types)
            narrow = {name for name, kind in table.dtypes.items() if kind == "float32"}
            for draft in drafts:
                model = self._built(draft, rows)
                layout = replace(model.layout, id=roles.id, count=roles.count, sheet=roles.sheet, types=roles.types)
                numbers = [*draft.roles.score_columns, *model.output.user_variants]
                layout = replace(layout, single_precision=not narrow.isdisjoint(numbers))
                model = replace(
                    model,
                    layout=replace(layout, model=(roles.model, part) if roles.model and part else None),
                    name=draft.name if part is None else part if len(drafts) == 1 else f"{part} {draft.name}",
                    sampling=Sampling(counts).take(slice(None) if rows is None else rows),
                    ids=None if roles.id is None else table[roles.id],
                    table=table,
                    column_roles=marks,
                    source=source if part is None else f"{source}#{part}",
                )
                model = self._reviewed(model, draft) if isinstance(draft, Draft) else model
                models.append(replace(model, checks=tuple(dict.fromkeys([*shared, *draft.checks]))))
        return models

    def _each_model(self) -> Iterator[tuple[str, Roles]]:
        roles = self.roles
        if len(roles.score) > 1:
            yield from ((column, replace(roles, score=(column,), pred=None)) for column in roles.score)
        elif not roles.others:
            yield self.stem, roles
        else:
            models = (roles, *roles.others)
            names = [model.name or f"model {number}" for number, model in enumerate(models, 1)]
            for name, model in zip(names, models, strict=True):
                wrongness = _variants_of(name, names, roles.wrongness + model.wrongness)
                sureness = _variants_of(name, names, roles.sureness + model.sureness)
                shared = {role: getattr(roles, role) for role in ("truth", "one_hot", "classes", "multi_label")}
                yield name, replace(model, **shared, wrongness=wrongness, sureness=sureness)

    def _each_part(self) -> Iterator[tuple[str | None, Array | None]]:
        """All rows at once, or those of each model in a column of model names."""
        column = self.roles.model
        if column is None:
            yield None, None
            return
        labels = self.table.values.labels(column)
        if len(labels.names) > limits.MAX_MODELS or (labels.codes < 0).any():
            raise InputError(f"{quoted(column)} must name one of at most {limits.MAX_MODELS} models in every row.")
        for name in sort_labels(labels.names):
            yield name, labels.codes == labels.names.index(name)

    def _built(self, draft: Draft | multilabel.Draft, rows: Array | None) -> Dataset:
        if not isinstance(draft, Draft):
            return draft.build(rows)
        roles = self.roles
        is_own = set(draft.roles.score_columns) <= set(roles.score_columns)
        if is_own:  # several scores are for one class
            draft.roles = replace(draft.roles, score_label=roles.score_label)
        model = build_model(draft, self.table.values, rows, self.positive, bool(self.given.score))
        if model.output.single_score is not None:
            label, mine = model.classes[model.output.single_score.class_code], draft.roles.score_columns
            others = tuple(
                replace(one, score_label=label) if one.score_columns == mine else one for one in roles.others
            )
            self.roles = replace(roles, score_label=label if is_own else roles.score_label, others=others)
        return model

    def _reviewed(self, dataset: Dataset, draft: Draft) -> Dataset:
        """With its leaks found, and without the variants that were only guessed and turn out to be leaks or copies."""
        suspects = [
            c for c in dataset.table.columns if c not in dataset.column_roles or c in dataset.output.user_variants
        ]
        leaks, by_absence = find_leaks(dataset, suspects)
        chosen = {*self.given.wrongness, *self.given.sureness}
        guessed = [name for name in dataset.output.user_variants if name not in chosen and not self.given.exact]
        refused = {name for name in guessed if name in leaks or repeats_confidence(dataset, name)}
        self.roles = replace(
            self.roles,
            wrongness=tuple(name for name in self.roles.wrongness if name not in refused),
            sureness=tuple(name for name in self.roles.sureness if name not in refused),
        )
        kept = {name: own for name, own in dataset.output.user_variants.items() if name not in refused}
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
            if variant := dataset.output.user_variants.get(name):
                meaning, option = ("wrong", "sureness") if variant.higher_is_wrong else ("right", "wrongness")
                finding = f"{quoted(name)} is offered as a scoring variant: higher means more likely {meaning}."
                draft.checks.append(Check("info", finding, "If it is the reverse, say so.", option))
        draft.checks += review(dataset, draft.roles)
        return dataset


def _variants_of(model: str, models: list[str], variants: tuple[str, ...]) -> tuple[str, ...]:
    """svm_entropy is for the model svm alone; a variant that names no model is for all."""

    def owners(variant: str) -> list[str]:
        return [name for name in models if set(split_words(name)) <= set(split_words(variant))] or models

    return tuple(variant for variant in dict.fromkeys(variants) if model in owners(variant))
