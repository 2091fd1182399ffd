"""The scoring variants that come from a row's nearest labelled rows, and what a rule keeps of them."""

import base64
import hashlib
import math
import zlib
from collections.abc import Container
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from errdash.data import scores
from errdash.data.cache import cached
from errdash.data.dataset import Dataset, with_own_cache
from errdash.data.embedding import Embedding
from errdash.data.output import ModelOutput
from errdash.data.scores import Scale, Score
from errdash.data.variants import Variant
from errdash.metrics.arrays import Array, blocks
from errdash.metrics.neighbours import NEIGHBOURS, measure_disagreement, measure_trust
from errdash.policy.reference_rows import ReferenceRows, require_embedding
from errdash.policy.reference_rows import find_similar as find_similar
from errdash.problems import InputError

Measure = Literal["neighbours", "distance", "trust"]

# Where another variant has the key, such as a raw score's `distance`, this prefix tells them apart.
PREFIX = "embedding_"
_CODE_TYPE = np.dtype("<u4")
_SCALES: dict[Measure, Scale] = {
    "neighbours": Scale("neighbour disagreement", is_probability=True),
    "distance": Scale("distance to the neighbours"),
    "trust": Scale("trust score", np.negative, np.negative, reversed=True),
}
_EXPLANATIONS: dict[Measure, str] = {
    "neighbours": f"The share of the {NEIGHBOURS} nearest {{rows}} whose truth is not this row's prediction.",
    "distance": f"The cosine distance to the {NEIGHBOURS}th nearest of the {{rows}}. Far means an unfamiliar input.",
    "trust": "Among the {rows}, the distance to another class over that to the predicted one. Low means doubt.",
}
_GRADED_EXPLANATION = f"The share of the {NEIGHBOURS} nearest {{rows}} that are wrong."
_ROWS = {"file": "reference rows", "training": "training rows", "half": "labelled rows", "all": "labelled rows"}


@dataclass(frozen=True)
class NeighbourScore:
    """What a policy keeps of a variant from neighbours. Every field is plain JSON, and none holds a vector."""

    key: str
    measure: Measure
    file: str  # the reference's name
    checksum: str  # its SHA-256; or, for a DataFrame, that of the reference rows' vectors
    sheet: str | None
    embedding: str  # the reference's column, or its prefix of numbered columns
    width: int
    classes: tuple[str, ...]
    # For each row of the file, 0, or for a reference row 1 + its code in `classes`; deflated, in base 64. The file's
    # own labels would not do: they may have been corrected since, or lie in another file. The codes are
    # shifted by `_draw_shifts`, so that without the file's vectors they tell no row's label.
    rows: str
    is_tuning_half: bool = False  # the reference is half of the rows to choose on, which so cannot judge the rule


@cached
def describe_score(reference: ReferenceRows, key: str) -> NeighbourScore:
    rows, positions = reference.rows, reference.positions()
    embedding = require_embedding(rows).take(positions)
    assert embedding.positions is not None
    codes = np.zeros(embedding.positions.max(initial=0) + 1, _CODE_TYPE)
    codes[embedding.positions] = rows.truth[positions].astype(int) + 1
    listed = np.flatnonzero(codes)
    codes[listed] = (codes[listed] - 1 + _draw_shifts(embedding.matrix, listed)) % len(rows.classes) + 1
    return NeighbourScore(
        key=key,
        measure=next(measure for measure in _SCALES if key.endswith(measure)),
        file=reference.file,
        checksum=reference.checksum or _hash_content(embedding.matrix, listed),
        sheet=reference.sheet,
        embedding=rows.layout.embedding or embedding.name,
        width=embedding.width,
        classes=rows.classes,
        rows=base64.b64encode(zlib.compress(codes.tobytes(), 1)).decode(),
        is_tuning_half=reference.kind == "half",
    )


def list_neighbour_variants(reference: ReferenceRows, taken: Container[str]) -> list[Variant]:
    """Return those that these rows support. Nothing is searched until a score is asked for."""
    variants = []
    for measure in _SCALES:
        key: str = measure
        while key in taken:
            key = PREFIX + key
        if measure != "trust" or not reference.rows.is_graded:
            variants.append(make_variant(key, measure, reference))
    return variants


def restore_variant(score: NeighbourScore, embedding: Embedding, checksum: str) -> Variant | None:
    """Return the variant for any new rows, given a file's vectors and checksum; None unless it is the reference."""
    codes = _unpack_codes(score, len(embedding))
    if codes is None:
        return None
    positions = np.flatnonzero(codes)
    if score.checksum != checksum and score.checksum != _hash_content(embedding.matrix, positions):
        return None
    truth = ((codes[positions] - 1 - _draw_shifts(embedding.matrix, positions)) % len(score.classes)).astype(np.int32)
    rows = Dataset(
        score.file,
        ModelOutput(score.classes, truth),
        truth,
        row_numbers=positions + 1,
        embedding=embedding.take(positions),
        source=checksum,
    )
    return make_variant(score.key, score.measure, ReferenceRows(with_own_cache(rows), "file", score.file))


def _unpack_codes(score: NeighbourScore, most_rows: int) -> Array | None:
    """Return None where they are for a longer file."""
    damaged = InputError("The rule's list of reference rows is damaged. Save the rule again.", "reference")
    try:
        packed = base64.b64decode(score.rows)
        codes = np.frombuffer(
            zlib.decompressobj().decompress(packed, (most_rows + 1) * _CODE_TYPE.itemsize), _CODE_TYPE
        )
    except (ValueError, zlib.error):
        raise damaged from None
    if codes.max(initial=0) > len(score.classes):
        raise damaged
    return codes if len(codes) <= most_rows else None


def _draw_shifts(matrix: Array, positions: Array) -> Array:
    """Return a random number for each of these rows, which only their vectors give again."""
    secret = _hash_content(matrix, positions, salt=b"labels")
    stream = hashlib.shake_256(secret.encode()).digest(len(positions) * _CODE_TYPE.itemsize)
    return np.frombuffer(stream, _CODE_TYPE).astype(np.int64)


def _hash_content(matrix: Array, positions: Array, salt: bytes = b"") -> str:
    digest = hashlib.sha256(salt)
    for block in blocks(len(positions), matrix.shape[1]):
        digest.update(matrix[positions[block]].tobytes())
    return digest.hexdigest()


def make_variant(key: str, measure: Measure, reference: ReferenceRows) -> Variant:
    is_about_grades = measure == "neighbours" and reference.rows.is_graded
    explanation = (_GRADED_EXPLANATION if is_about_grades else _EXPLANATIONS[measure]).format(
        rows=_ROWS[reference.kind]
    )
    label = key.replace("_", " ").capitalize()
    origin = (reference.rows.key, reference.kind)
    return Variant(key, label, explanation, partial(_compute_score, measure, reference), origin=origin)


def _compute_score(measure: Measure, reference: ReferenceRows, rows: Dataset) -> Score:
    """A row without a vector is the most doubtful, and no rule accepts it."""
    found = reference.search(rows)
    predicted = scores.require_predicted(rows.output)
    is_predicted = _match_classes(reference.rows.classes, rows)[found.classes] == predicted[:, None]
    if measure == "neighbours":
        values = measure_disagreement(found, is_predicted)
    else:
        values = found.radius.astype(float) if measure == "distance" else -measure_trust(found, is_predicted)
    is_alone = np.isinf(found.radius)
    return Score(np.where(is_alone, math.inf, values), replace(_SCALES[measure], marks_unscored=bool(is_alone.any())))


def _match_classes(labels: tuple[str, ...], rows: Dataset) -> Array:
    """Return each label's code among the rows' classes. A threshold on one score of many leaves "not" that class."""
    codes = {label: code for code, label in enumerate(rows.classes)}
    is_one_against_rest = rows.classes == (f"not {rows.classes[-1]}", rows.classes[-1])
    return np.array([codes.get(label, 0 if is_one_against_rest else len(codes)) for label in labels])
