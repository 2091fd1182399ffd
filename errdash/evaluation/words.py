"""The user's own words for classes, rows and money. Where none are given, labels are quoted and rows are rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from errdash.data.dataset import Dataset
from errdash.options import Options
from errdash.policy.decision import DecisionRule
from errdash.policy.rejection import RejectRule
from errdash.problems import InputError
from errdash.schema.labels import find_label
from errdash.wording import amount, capital, exact, listed, plural, quoted, reads_as_one, shortened, whole

_YES_OR_NO = re.compile(r"(?:is|has|was)(?:[_ .-]+|(?=(?-i:[A-Z])))(.+)|(.+?)[_ .-]+flag|(.+)\?", re.IGNORECASE)


@dataclass(frozen=True)
class Words:
    positive_label: str = ""
    names: tuple[tuple[str, str], ...] = ()  # by the file's own spelling of each label
    row: str = "row"
    rows: str = "rows"
    currency: str = ""
    fallback: str | None = None  # the model that doubtful rows are deferred to

    @classmethod
    def of(cls, options: Options, dataset: Dataset, positive_label: str) -> "Words":
        labels = list_labels(dataset)
        codes = ((find_label(labels, label), name) for label, name in options.names or ())
        names = tuple((labels[code], name) for code, name in codes if code is not None)
        row, _, rows = (options.row_name or "row").partition(",")
        fallback = None if dataset.fallback is None else dataset.fallback.name
        return cls(positive_label, names, row, rows or plural(row), options.currency or "", fallback)

    @property
    def defers(self) -> bool:
        return self.fallback is not None

    @property
    def taker(self) -> str:
        """Where doubtful rows go, to follow "to"."""
        return "review" if self.fallback is None else quoted(self.fallback)

    def name(self, label: str) -> str:
        """For a table, an axis or a picker."""
        return dict(self.names).get(label, label)

    def each(self, labels: Sequence[str]) -> list[str]:
        names = dict(self.names)
        return [names.get(label, label) for label in labels]

    def label(self, label: str) -> str:
        """Within a sentence, where only a label without a name needs quotes."""
        return shortened(names[label]) if label in (names := dict(self.names)) else quoted(label)

    @property
    def positive(self) -> str:
        return self.label(self.positive_label)

    @property
    def positives(self) -> str:
        return f"{self.positive} {self.rows}"

    def count(self, many: float, kind: str = "") -> str:
        return " ".join(filter(None, [whole(many), kind, self.row if reads_as_one(many) else self.rows]))

    def fill(self, template: str) -> str:
        """Fill in {row}, {rows}, {Row}, {Rows} and {taker}. The template must hold no text of the user's."""
        nouns = {"row": self.row, "rows": self.rows, "Row": capital(self.row), "Rows": capital(self.rows)}
        return template.format(**nouns, taker=self.taker)

    def scored(self, rule: str) -> str:
        """A rule or a score's name, with P(fraud) for P(1)."""
        label = self.positive_label
        return rule.replace(f"P({shortened(label, 24)})", f"P({shortened(self.name(label), 24)})")

    def decision_rule(self, rule: DecisionRule) -> str:
        return self.scored(rule.describe("defer" if self.defers else "review"))

    def reject_rule(self, rule: RejectRule) -> str:
        return f"send every {self.row} to {self.taker}" if rule.threshold is None else rule.text

    def money(self, cost: float) -> str:
        has_cents = self.currency and 1 <= cost < 1000 and cost % 1
        return self._in_currency(f"{cost:.2f}" if has_cents else amount(cost))

    def price(self, cost: float) -> str:
        """A cost that the user typed, unrounded."""
        return self._in_currency(exact(cost))

    def _in_currency(self, figure: str) -> str:
        """A sign goes before the figure, and a code or a word after it."""
        return f"{figure} {self.currency}" if self.currency[-1:].isalpha() else self.currency + figure


def find_unknown_label(options: Options, models: Sequence[Dataset]) -> InputError | None:
    """A name is for a label of at least one model."""
    known = list(dict.fromkeys(label for dataset in models for label in list_labels(dataset)))
    for label, _ in options.names or ():
        if all(find_label(list_labels(dataset), label) is None for dataset in models):
            there = (
                f"The labels are {listed([quoted(label) for label in known])}." if known else "There are no classes."
            )
            return InputError(f"There is no label {quoted(label)} to name. {there}", "names")
    return None


def list_labels(dataset: Dataset) -> tuple[str, ...]:
    """Those that can be given a name."""
    if dataset.is_graded:
        return ()
    return dataset.classes if dataset.labels is None else dataset.labels.names


def suggest_names(dataset: Dataset) -> dict[str, str]:
    """What a truth column such as is_fraud calls its yes and its no."""
    column = next((name for name, role in dataset.column_roles.items() if role == "truth"), "")
    labels, yes_or_no = list_labels(dataset), _YES_OR_NO.fullmatch(column)
    yes = [label for label in labels if label.lower() in ("1", "true", "yes", "y", "t")]
    if yes_or_no is None or len(labels) != 2 or len(yes) != 1:
        return {}
    name = " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[_=]", " ", "".join(yes_or_no.groups(""))).lower().split())
    return {yes[0]: name} | {label: f"non-{name}" for label in labels if label not in yes} if name else {}
