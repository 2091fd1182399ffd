"""One model of a labelled file whose rows can have several labels."""

from dataclasses import replace

import numpy as np

from errdash.building.checks import check_range, check_roles
from errdash.building.drafts import read_variants
from errdash.building.labels import select_labels
from errdash.building.scores import (
    convert_units,
)
from errdash.data.dataset import Dataset
from errdash.data.output import NO_ANSWER, LabelMatrix
from errdash.metrics.arrays import Array
from errdash.problems import Check
from errdash.schema import score_scales
from errdash.schema.assignment import Roles
from errdash.schema.columns import Values
from errdash.schema.multilabel import guess_flag_scores, settle_labels
from errdash.wording import quote_list, quoted

_SUREST_LOGIT = 1e300


class MultiLabelDraft:
    """A model with several labels a row, read but with every row still in. Each array is (rows, labels)."""

    def __init__(self, values: Values, name: str, roles: Roles) -> None:
        check_roles(roles)
        self.values, self.name, self.roles = values, name, roles
        self.checks: list[Check] = []
        layout, self.labels, (truth, scores, pred) = settle_labels(values, roles, self.checks)
        assert layout.truth is not None
        self.layout = layout
        self.truth = select_labels(truth, list(layout.truth.meanings.values()), self.labels)
        self.scores = select_labels(scores, layout.scores.classes, self.labels) if scores and layout.scores else None
        self.pred = None
        if pred and layout.pred:
            self.pred = select_labels(pred, list(layout.pred.meanings.values()), self.labels)

    def find_unlabelled(self) -> dict[str, Array]:
        is_empty = np.asarray(np.isnan(self.truth).any(axis=1))
        return {f"an empty true label in {quote_list(self.roles.truth_columns, 2)}": is_empty}

    def find_unscored(self) -> dict[str, Array]:
        matrices = {
            f"an empty score in {quote_list(self.roles.score_columns, 2)}": self.scores,
            f"no predicted labels in {quoted(self.roles.pred or '')}": self.pred,
        }
        return {why: np.asarray(np.isnan(cells).any(axis=1)) for why, cells in matrices.items() if cells is not None}

    def build(self, rows: Array | None) -> Dataset:
        """Return the model on these rows (None for all), as its commonest label."""
        kept, row_numbers = (slice(None), None) if rows is None else (rows, rows + 1)
        truth = np.asfortranarray(self.truth[kept], np.int8)
        predicted = None if self.pred is None else self.pred[kept]
        scores = None if self.scores is None else self.scores[kept]
        layout = self.layout if scores is None else guess_flag_scores(self.layout, scores)
        stated = layout.scores
        if stated is None or scores is None:
            predicted, scores = scores if predicted is None else predicted, None
        else:
            if stated.kind == "logit":
                scores = scores.astype(np.float64).clip(-_SUREST_LOGIT, _SUREST_LOGIT)
            else:
                stated = replace(stated, unit=score_scales.guess_unit(stated, scores, self.checks, is_multi_label=True))
                layout, scores = replace(layout, scores=stated), convert_units(scores, stated)
                check_range(stated, scores, row_numbers, self.checks)
            predicted = scores >= stated.cut if predicted is None else predicted
            scores = np.asfortranarray(scores, np.float64)
        predicted = np.asfortranarray(predicted, np.int8)
        labels = LabelMatrix(self.labels, truth, predicted, scores, "logit" if self.roles.logits else "probability")
        commonest = int(truth.sum(axis=0).argmax())
        variants = read_variants(self.values, self.roles, rows, self.checks)
        output = replace(labels.output_for(commonest), user_variants=variants)
        return Dataset(self.name, output, truth[:, commonest], labels=labels, row_numbers=row_numbers, layout=layout)

    def add_unscored(self, model: Dataset, rows: Array | None, unscored: Array) -> Dataset:
        """Return the model on all these rows, from that on those which have every score."""
        assert model.labels is not None
        kept = slice(None) if rows is None else rows
        truth = np.asfortranarray(self.truth[kept], np.int8)
        labels = model.labels.add_unscored(truth, unscored)
        if self.pred is not None:  # a label without a score keeps its verdict
            labels.predicted[:] = np.nan_to_num(self.pred[kept], nan=NO_ANSWER)
        commonest = int(truth.sum(axis=0).argmax())
        output = replace(labels.output_for(commonest), user_variants=model.output.add_unscored(unscored).user_variants)
        return replace(model, output=output, true_codes=truth[:, commonest], labels=labels)
