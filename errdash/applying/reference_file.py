"""The labelled embeddings that a rule measures against. It holds none of them, so it asks for their file."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from errdash.applying.rule import SavedRule
from errdash.building.embeddings import read_embedding
from errdash.data.variants import Variant
from errdash.engines.upload import require_in_memory
from errdash.policy.neighbours import NeighbourScore, restore_variant
from errdash.problems import InputError
from errdash.tables.upload import Upload
from errdash.wording import quoted


def attach_neighbours(rule: SavedRule, given: Upload | None, loaded: Iterable[Upload] = ()) -> SavedRule:
    """Return the rule ready to score new rows, by the given file or else by one that is loaded anyway."""
    score = rule.policy.neighbours
    if score is None:
        if given is not None:
            raise InputError("This rule measures against no reference. Leave it out.", "reference")
        return rule
    if given is not None:
        require_in_memory(given, "Give the file that the rule was made with.", "reference")
        return replace(rule, policy=replace(rule.policy, error_score=attach_reference(score, given)))
    for upload in (upload for upload in loaded if upload.tables):  # pictures have none
        with suppress(InputError):
            return attach_neighbours(rule, upload)
    raise InputError(
        f"The rule compares each row with those of {quoted(score.file)}, and holds none of them. Give that file too.",
        "reference",
    )


def attach_reference(score: NeighbourScore, table: Upload) -> Variant:
    """Return the variant for any new rows, given the very file that the score was measured against."""
    finding = f"The rule measures against {quoted(score.file)}, and {quoted(table.name)} has other contents."
    other_file = InputError(f"{finding} Give that file as it was, or save the rule again.", "reference")
    try:
        embedding = read_embedding(table.table(score.sheet), score.embedding, score.width)
    except InputError:
        raise other_file from None
    if (variant := restore_variant(score, embedding, table.checksum)) is None:
        raise other_file
    return variant
