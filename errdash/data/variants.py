"""The scoring variants: each is a score for "this prediction is wrong". Adding one is a row and a function."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import entr, expit, logit

from errdash.data import scores
from errdash.data.cache import cached
from errdash.data.dataset import Dataset
from errdash.data.output import ModelOutput
from errdash.data.scores import Scale, Score
from errdash.metrics.arrays import Array, blocks, complement, ratio, remove_float_noise
from errdash.wording import shortened

RANKED_ALIKE = ("margin", "entropy", "gini")  # like confidence, with two classes and argmax predictions
ABOUT_OWN_CUT = ("distance", *RANKED_ALIKE)  # with two classes, a threshold leaves these without meaning
P_NORM = 5


@dataclass(frozen=True)
class Variant:
    key: str
    label: str
    explanation: str
    compute: Callable[[Dataset], Score] = field(compare=False)
    needs: Callable[[ModelOutput], bool] = field(compare=False, default=lambda _: True)
    origin: tuple[Hashable, ...] = ()  # tells apart two learned variants that were given one name


def _negated_scale(name: str) -> Scale:
    return Scale(name, np.negative, np.negative, reversed=True)


def _one_minus(name: str, values: Array) -> Score:
    """Shown as the familiar quantity, unless subtracting from 1 would merge the surest rows."""
    tiny = values[values < 1e-13]
    if not np.array_equal(1 - (1 - tiny), tiny):
        return Score(values, Scale(f"doubt (1 − {name})", is_probability=True))
    return Score(values, Scale(name, complement, complement, reversed=True, is_probability=True))


def _from_distribution(
    output: ModelOutput, plain: Callable[[Array], Array], from_logs: Callable[[Array], Array]
) -> Array:
    """Rows are sorted first, so that the same probabilities in another class order give the very same score."""

    def compute(block: slice) -> Array:
        if not scores.in_log_space(output):
            return plain(np.sort(scores.probability_block(output, block), axis=1))
        logs = scores.log_softmax(np.sort(scores.logit_block(output, block), axis=1))
        return keep_above_underflow(from_logs(logs), logs[:, -2])

    return scores.compute_by_block(output, compute)


def keep_above_underflow(values: Array, runner_up: Array) -> Array:
    """Past a logit gap of 700 even the doubt underflows. This floor is as good as zero, but keeps the order."""
    return np.maximum(values, 1e-300 / np.maximum(-runner_up, 1))


def _confidence(output: ModelOutput) -> Score:
    codes, single = scores.require_predicted(output), output.single_score

    def from_logits(block: slice) -> Array:
        logs = scores.log_softmax(scores.logit_block(output, block))
        doubt = -np.expm1(scores.pick_columns(logs, codes[block]))
        logs[np.arange(len(logs)), codes[block]] = -np.inf
        return keep_above_underflow(doubt, logs.max(axis=1))

    if scores.in_log_space(output):
        doubt = scores.compute_by_block(output, from_logits)
    elif single is not None:  # a tiny probability is already the doubt, and keeps its digits
        doubt = scores.flip_unless_predicted(output, single.values, 1 - single.class_code)
    else:
        doubt = complement(scores.confidence(output))
    return _one_minus("confidence", doubt)


def _margin(output: ModelOutput) -> Score:
    values = _from_distribution(
        output,
        lambda p: remove_float_noise(1 - (p[:, -1] - p[:, -2]), p[:, -1], p[:, -2]),
        lambda logs: np.exp(logs[:, -2]) - np.expm1(logs[:, -1]),
    )
    return _one_minus("margin", values)


def _entropy(output: ModelOutput) -> Score:
    values = _from_distribution(
        output,
        lambda p: entr(p.clip(0)).sum(axis=1),
        lambda logs: -np.vecdot(np.exp(logs), logs.clip(-1e300)),
    )
    return Score(values, Scale("entropy"))


def _gini(output: ModelOutput) -> Score:
    values = _from_distribution(
        output,
        lambda p: remove_float_noise(1 - np.vecdot(p, p), *p[:, -3:].T, decimals=6),
        lambda logs: -np.vecdot(np.exp(logs), np.expm1(logs)),
    )
    return Score(values, Scale("Gini impurity"))


def _from_logits(name: str, sureness: Callable[[Array], Array]) -> Callable[[ModelOutput], Score]:
    def compute(output: ModelOutput) -> Score:
        values = scores.compute_by_block(output, lambda block: -sureness(scores.logit_block(output, block)))
        return Score(values, _negated_scale(name))

    return compute


def _logsumexp(logits: Array) -> Array:
    top = logits.max(axis=1)
    return top + np.log(np.exp(logits - top[:, None]).sum(axis=1))


def _top_gap(logits: Array) -> Array:
    second, first = np.partition(logits, -2, axis=1)[:, -2:].T
    return remove_float_noise(first - second, first, second)


def _normalised_top(logits: Array) -> Array:
    scored = np.isfinite(logits)
    centred = np.where(scored, logits - logits.mean(axis=1, where=scored, keepdims=True), 0)
    return ratio(centred.max(axis=1), np.linalg.vector_norm(centred, ord=P_NORM, axis=1), 0.0)


def _from_members(name: str, spread: Callable[[Array], Array]) -> Callable[[ModelOutput], Score]:
    def compute(output: ModelOutput) -> Score:
        members = output.members
        assert members is not None
        values = scores.compute_by_block(output, lambda block: spread(members[block].astype(float)), members[0].size)
        return Score(values, Scale(name))

    return compute


def _mutual_information(members: Array) -> Array:
    members = members.clip(0)
    information = entr(members.mean(axis=1)).sum(axis=1) - entr(members).sum(axis=2).mean(axis=1)
    return np.where(information > 1e-15, information, 0)  # members that agree must tie at 0


def _variation_ratio(members: Array) -> Array:
    votes = members.argmax(axis=2)[:, :, None] == np.arange(members.shape[2])
    return 1 - votes.sum(axis=1).max(axis=1) / members.shape[1]


def _distance(output: ModelOutput) -> Score:
    single = output.single_score
    assert single is not None and single.cut is not None
    side = np.where(scores.require_predicted(output) == single.class_code, -1.0, 1.0)
    return Score(side * (single.values - single.cut), _negated_scale("distance from the boundary"))


def _confidence_at_boundary(output: ModelOutput) -> Score:
    """The distance from the threshold in log-odds, shown as the confidence that it would be at a threshold of 0.5."""
    boundary, single = output.boundary, output.single_score
    assert boundary is not None
    score, code = scores.class_score(output, boundary.class_code), boundary.class_code
    # Past the scores' range, a threshold still leaves the rows in the order of their scores.
    reach = (1e-12, 1 - 1e-12) if score.scale.is_probability else (score.values.min(), score.values.max())
    low, high = (float(np.clip(end, *reach) if score.scale.is_probability or np.isinf(end) else end)
                 for end in (boundary.low, boundary.high))  # fmt: skip
    flagged = scores.require_predicted(output) == code

    def distance(block: slice) -> Array:
        below, above = (logit(low), logit(high)) if score.scale.is_probability else (low, high)
        values = score.values[block]
        return remove_float_noise(np.where(flagged[block], values - above, below - values), values, below, above)

    def from_log_odds(block: slice) -> Array:
        return keep_above_underflow(expit(-(gap := distance(block))), -gap)

    def from_probability(block: slice) -> Array:
        """In odds, not their logarithms, so that short decimals on either side still tie."""
        both = scores.probability_block(output, block).clip(0, 1)
        stated = both[:, code]
        other = complement(stated) if single is None else both[:, 1 - code]
        threshold = np.where(flagged[block], high, low)
        ahead, behind = stated * (1 - threshold), other * threshold
        return np.where(flagged[block], behind, ahead) / (ahead + behind)

    if single is not None and single.kind == "raw":
        return Score(-scores.compute_by_block(output, distance), _negated_scale("distance from the threshold"))
    doubt = scores.compute_by_block(output, from_log_odds if scores.in_log_space(output) else from_probability)
    return _one_minus("shifted confidence", doubt)


def _has_rivals(output: ModelOutput) -> bool:
    return scores.has_distribution(output) and len(output.classes) > 1


def _has_logits(classes: int) -> Callable[[ModelOutput], bool]:
    return lambda output: output.logits is not None and len(output.classes) >= classes


def _has_members(output: ModelOutput) -> bool:
    return output.members is not None


def _has_boundary(output: ModelOutput) -> bool:
    single = output.single_score
    return single is not None and single.kind == "raw" and single.cut is not None and len(output.classes) == 2


def _has_rule(output: ModelOutput) -> bool:
    return output.boundary is not None and len(output.classes) == 2


def _built_in(
    key: str,
    label: str,
    explanation: str,
    compute: Callable[[ModelOutput], Score],
    needs: Callable[[ModelOutput], bool],
) -> Variant:
    return Variant(key, label, explanation, lambda dataset: compute(dataset.output), needs)


# fmt: off
BUILT_IN = (
    _built_in("confidence", "Confidence", "The probability of the predicted class. Low means doubt.",
              _confidence, scores.has_confidence),
    _built_in("margin", "Margin", "The gap between the two likeliest classes. Small means doubt.",
              _margin, _has_rivals),
    _built_in("entropy", "Entropy", "How widely the probability is spread over all classes.",
              _entropy, _has_rivals),
    _built_in("gini", "Gini", "The chance that two draws from the probabilities differ.",
              _gini, _has_rivals),
    _built_in("max_logit", "Max logit", "The largest raw logit. Low means doubt.",
              _from_logits("largest logit", lambda logits: logits.max(axis=1)), _has_logits(2)),
    _built_in("energy", "Energy", "Minus the log-sum-exp of the logits. High means an unfamiliar input.",
              _from_logits("logsumexp of the logits", _logsumexp), _has_logits(2)),
    _built_in("logit_margin", "Logit margin", "The gap between the two largest logits. Small means doubt.",
              _from_logits("logit margin", _top_gap), _has_logits(2)),
    _built_in("pnorm", "p-norm logit", "The largest centred logit over the logits' 5-norm. Low means doubt.",
              _from_logits("normalised logit", _normalised_top), _has_logits(3)),
    _built_in("mutual_information", "Mutual information", "How far the members' probabilities differ.",
              _from_members("mutual information", _mutual_information), _has_members),
    _built_in("variation_ratio", "Variation ratio", "The share of members that vote against the majority.",
              _from_members("variation ratio", _variation_ratio), _has_members),
    _built_in("distance", "Distance", "How far the raw score lies from the decision boundary. Near means doubt.",
              _distance, _has_boundary),
)
AT_BOUNDARY = _built_in("confidence", "Confidence", "How far the score lies from the threshold. Near means doubt.",
                        _confidence_at_boundary, _has_rule)
STATED = replace(BUILT_IN[0], explanation="The stated chance of being right; lower means more likely wrong.")
# fmt: on


@cached
def list_variants(dataset: Dataset) -> tuple[Variant, ...]:
    """Return the variants that these rows support. The first is the default, and the baseline for the others."""
    output = dataset.output
    if dataset.counted_variant is not None:
        return (dataset.counted_variant,)
    if output.predicted is None:
        return ()
    built_in = [variant for variant in BUILT_IN if variant.needs(output)]
    if _has_rule(output):
        built_in = [
            AT_BOUNDARY,
            *(variant for variant in built_in if variant.key not in ("confidence", *ABOUT_OWN_CUT)),
        ]
    elif output.is_graded:
        built_in = [STATED] if built_in else []
    elif ranks_alike(output):
        built_in = [variant for variant in built_in if variant.key not in RANKED_ALIKE]
    signals = [user_variant(output, column) for column in output.user_variants]
    # The user's column keeps its name as key, so a computed variant of that name steps aside.
    taken = {variant.key for variant in signals}
    built_in = [
        replace(variant, key=f"{variant.key}_computed", label=f"{variant.label} (computed)")
        if variant.key in taken
        else variant
        for variant in built_in
    ]
    return (*built_in, *signals)


def find_built_in(output: ModelOutput, key: str) -> Variant | None:
    """A built-in variant by its key. Unlike `available`, this does not depend on the values in the rows."""
    key = key.removesuffix("_computed")
    if key == AT_BOUNDARY.key and _has_rule(output):
        return AT_BOUNDARY
    return next((variant for variant in BUILT_IN if variant.key == key and variant.needs(output)), None)


def ranks_alike(output: ModelOutput) -> bool:
    """Whether there are two classes and every prediction is the likelier one."""
    if len(output.classes) != 2 or not scores.has_distribution(output):
        return False
    if output.confidence is not None:
        return bool(output.confidence.min() >= 0.5)
    single = output.single_score
    if single is not None and single.cut is not None:
        odd = (single.values > single.cut) != (scores.require_predicted(output) == single.class_code)
        return bool((single.values[odd] == single.cut).all())
    for block in blocks(len(output)):
        first, second = scores.probability_block(output, block).T
        if np.where(scores.require_predicted(output)[block] == 1, first > second, second > first).any():
            return False
    return True


def user_variant(output: ModelOutput, column: str) -> Variant:
    higher_is_wrong = output.user_variants[column].higher_is_wrong

    def compute(dataset: Dataset) -> Score:
        values, name = dataset.output.user_variants[column].values, shortened(column, 24)
        return Score(values, Scale(name)) if higher_is_wrong else Score(-values, _negated_scale(name))

    direction = "higher" if higher_is_wrong else "lower"
    return Variant(column, column, f"Your column; {direction} means more likely wrong.", compute)
