"""A learned predictor in the rule's file: its format and limits, and the way there and back."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, Tag, model_validator

from errdash.applying.format_parts import Bounded, Index, Items, Model, require
from errdash.policy import predictor, trees
from errdash.policy.predictor import MOST_CATEGORIES
from errdash.policy.trees import LARGEST, MOST_NODES
from errdash.policy.vocabulary import MOST_WORDS

MOST_FEATURES = 2000
MOST_TREES = 1000
MOST_TERMS = 4000
MOST_COEFFICIENTS = 1 << 16  # of one term
LARGEST_STEP = 1e6  # in log-odds
LARGEST_RARITY = 100

Positive = Annotated[float, Field(ge=1 / LARGEST / 10, le=LARGEST)]
Step = Annotated[float, Field(ge=-LARGEST_STEP, le=LARGEST_STEP)]
SplitTest = Annotated[Bounded, Tag("limit")] | Annotated[Items[Index], Tag("categories")]
Split = Annotated[tuple[Index, SplitTest, bool, Index, Index], Field(strict=False)]
Node = Annotated[Step, Tag("leaf")] | Annotated[Split, Tag("split")]


class Feature(Model):
    kind: Literal["score", "signal", "prediction", "number", "date", "text", "words", "embedding"]
    name: str
    categories: Items[str] = Field(max_length=MOST_WORDS)
    centres: Items[Bounded] = Field((), max_length=MOST_COEFFICIENTS)
    scales: Items[Positive] = Field((), max_length=MOST_COEFFICIENTS)
    floor: Positive | None = None

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        if self.kind == "words":
            require(len(self.scales) == len(self.categories), "each word needs a scale")
            require(max(self.scales, default=0) <= LARGEST_RARITY, f"a word's scale must be at most {LARGEST_RARITY}")
        else:
            require(len(self.categories) <= MOST_CATEGORIES, f"it must have at most {MOST_CATEGORIES} categories")
            require(len(self.scales) == len(self.centres), "each centre needs a scale")
        return self

    def build(self) -> predictor.Feature:
        return predictor.Feature(**vars(self))


class Term(Model):
    feature: Index
    coefficients: Items[Step] = Field(max_length=MOST_COEFFICIENTS)
    label: Annotated[int, Field(ge=0, lt=MOST_CATEGORIES)] | None


class Boosting(Model):
    baseline: Step
    trees: Items[Annotated[Items[Node], Field(min_length=1, max_length=MOST_NODES)]] = Field(max_length=MOST_TREES)


class Predictor(Model):
    features: Items[Feature] = Field(max_length=MOST_FEATURES)
    boosting: Boosting
    terms: Items[Term] = Field((), max_length=MOST_TERMS)

    @model_validator(mode="after")
    def _check_terms(self) -> Self:
        has_prediction = any(feature.kind == "prediction" for feature in self.features)
        for number, term in enumerate(self.terms):
            require(term.feature < len(self.features), f"term {number} must name a feature")
            feature = self.features[term.feature].build()
            require(len(term.coefficients) == feature.width, f"term {number} must have {feature.width} coefficients")
            require(feature.codes or feature.scales, f"term {number} needs a feature with a scale")
            require(term.label is None or has_prediction, f"term {number} needs the prediction as a feature")
        return self

    @model_validator(mode="after")
    def _check_splits(self) -> Self:
        if self.boosting.trees:
            require(self.features, "trees need at least 1 feature")
            require(not any(feature.build().is_content for feature in self.features), "trees cannot read content")
        for number, tree in enumerate(self.boosting.trees):
            for position, node in enumerate(tree):
                if isinstance(node, tuple):
                    feature, test, _, left, right = node
                    name = f"node {position} of tree {number}"
                    require(
                        position < left < len(tree) and position < right < len(tree), f"{name} must lead to later nodes"
                    )
                    require(self._can_test(feature, test), f"{name} must test a feature in a way that fits its kind")
        return self

    def _can_test(self, index: int, test: float | tuple[int, ...]) -> bool:
        if index >= len(self.features):
            return False
        feature = self.features[index].build()
        if isinstance(test, tuple):
            return feature.codes is not None and len(test) <= feature.codes and max(test, default=0) < feature.codes
        return feature.codes is None


def to_record(fitted: predictor.Predictor) -> dict[str, Any]:
    """Return what `Predictor` validates, from attributes and not strictly."""
    return {"features": fitted.features, "boosting": fitted.trees, "terms": fitted.terms}


def from_record(record: Predictor) -> predictor.Predictor:
    grown = tuple(
        tuple(trees.Split(*node) if isinstance(node, tuple) else node for node in tree)
        for tree in record.boosting.trees
    )
    return predictor.Predictor(
        tuple(feature.build() for feature in record.features),
        trees.Trees(record.boosting.baseline, grown),
        tuple(predictor.Term(**vars(term)) for term in record.terms),
    )
