"""The rows that a policy is chosen on."""

from dataclasses import dataclass

from errdash.data.dataset import Dataset, select_rows
from errdash.policy import learning
from errdash.policy.policy import Decisions, Policy
from errdash.policy.reference_rows import ReferenceRows
from errdash.problems import InputError, Uncertified

TRAINING_ROWS_CERTIFY_NOTHING = "Training rows certify nothing. Use only rows that the model was not trained on."


@dataclass(frozen=True)
class Tuning:
    rows: Dataset
    unfiltered_rows: Dataset  # a predictor trains on half of these, whatever the filter
    origin: str = ""  # to follow "the rows", where they are set apart from the test rows
    has_training_rows: bool = False  # the model was trained on some, and nobody asked to choose on those
    has_other_rows: bool = False  # their file also has rows that it was not trained on
    reference: ReferenceRows | None = None  # what a rule seeks neighbours among

    def refuse_training_rows(self, *, is_guaranteed: bool) -> None:
        """Nothing is certified on them, and a rule is tuned on them only where the file has no others."""
        if self.has_training_rows and is_guaranteed:
            raise Uncertified(TRAINING_ROWS_CERTIFY_NOTHING)
        if self.has_training_rows and self.has_other_rows:
            raise InputError(
                "The filter keeps training rows, which choose no rule. Name the rows that do.", "choose_on"
            )

    def decide(self, policy: Policy) -> Decisions:
        """Return the policy's decisions on these rows, less any that trained its error score."""
        if not takes_half(policy):
            return policy.apply(self.rows)
        return policy.apply(select_rows(self.rows, learning.find_held_out, self.unfiltered_rows, self.rows))


def takes_half(policy: Policy) -> bool:
    """Return whether the error score was trained on half of the rows to choose on, or is measured against them."""
    return policy.predictor is not None or (policy.neighbours is not None and policy.neighbours.is_tuning_half)
