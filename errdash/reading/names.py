"""What a column's name suggests. A name only nominates a column: its values decide."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

_WORDS = {
    "truth": "true truth truths actual actuals gold golden gt ground groundtruth target targets obs observed reference "
    "references ref expected real ytrue ytest yval annotation annotated wahr tatsachlich verdadero reel vrai "
    "aktual 真实标签 真实类别 真实值 正解",
    # The truth, unless another column has a better claim.
    "label": "y label labels lbl class classes category outcome response klasse clase classe etiqueta 标签",
    "prediction": "pred preds predict predicted prediction predictions ypred yhat hat estimate estimated guess output "
    "outputs scored inferred predicts vorhersage prognose prediccion predicho predit predite previsto predito prediksi "
    "argmax 预测标签 预测类别 预测值 预测结果 予測",
    "probability": "p pr prob probs proba probas probability probabilities yprob phat softmax sigmoid posterior "
    "likelihood distribution propensity wahrscheinlichkeit probabilidad probabilite probabilidade 预测概率 概率",
    "confidence": "confidence confidences conf certainty msp konfidenz confianza confiance 置信度",
    "score": "score scores yscore",
    "logit": "logit logits odds logodds logprob logprobs",
    "decision": "decision",
    "top": "max top maximum highest",
    "filler": "value values name names of for the is function log raw id ids idx index test val valid validation oof "
    "model classifier pct percent percentage",
}
_KIND_OF = {word: kind for kind, words in _WORDS.items() for word in words.split()}
SCORE_KINDS = frozenset({"probability", "confidence", "score", "logit", "decision"})

_WRONGNESS = re.compile(
    r"\b(uncertain\w*|unc|wrongness|entropy|variance|var|std|stddev|stdev|mutual info\w*|mi|bald|epistemic|aleatoric"
    r"|ood|novelty|disagreement|variation ratios?|nonconformity|energy score|(knn|mahalanobis) dist\w*|mahalanobis)\b"
    r"|^energy$"
)
_SURENESS = re.compile(
    r"\b(confidence|conf|certainty|sureness|trust ?score|agreement|max logit|(logit|prob\w*) margin)\b|^margin$"
)
_OUTCOME = re.compile(
    r"\b(correct(ness|ly)?|incorrect|wrong|right|errors?|err|mis(classified|take|match)|match(es|ed)?|hit|accura(te|cy)"
    r"|acc|loss(es)?|logloss|nll|cross entropy|xent|brier|residuals?)\b"
)
_ID = re.compile(
    r"(.* )?(id|ids|uid|uuid|guid)|id .*|key|(image |img )?(file|file ?name|file ?path|path)|image|img|image name"
    r"|sample|example|instance|rowid"
)
_INDEX = re.compile(r"index|idx|unnamed 0( \d)?|level 0|index level 0|row|rownames|row (number|index|no)|inst")
_COUNT = re.compile(r"n|counts?|cnt|freq|frequency|n rows|num rows|row count|rows|count (star|1)|weights?")
_MODEL = re.compile(r"(model|classifier|algorithm|learner|method|system|estimator|wflow)( name| id)?|config|run")
_CLASS_LIST = re.compile(r"(classes|(class|label|target) (names|labels)|classnames|categories|id 2 label)")


@dataclass(frozen=True)
class Name:
    kinds: frozenset[str]
    rest: tuple[str, ...]  # the words that no table knows: a model's name, a class, or the target's name

    @property
    def is_score(self) -> bool:
        return bool(self.kinds & SCORE_KINDS)

    @property
    def is_output(self) -> bool:
        return self.is_score or "prediction" in self.kinds

    @property
    def is_plain_role(self) -> bool:
        return not self.rest and bool(self.kinds - {"filler", "top"})


@lru_cache(maxsize=2**16)
def words(name: str) -> tuple[str, ...]:
    """'predictedLabel_2' -> ('predicted', 'label', '2')"""
    bare = "".join(char for char in unicodedata.normalize("NFKD", name[:200]) if not unicodedata.combining(char))
    # A known word in odd case is not camelCase.
    parts = [
        part if part.casefold() in _KIND_OF else re.sub(r"(?<=[a-z])(?=[A-Z])", " ", part)
        for part in re.findall(r"[^\W\d_]+|\d+", bare)
    ]
    return tuple(" ".join(parts).casefold().split())


@lru_cache(maxsize=2**16)
def parse_name(name: str) -> Name:
    phrase = re.sub(r"\btop 1\b", "top", _phrase(name))
    found = re.sub(r"\b(correct|right) (?=label|class|answer)", "true ", phrase).replace("true answer", "truth").split()
    kinds = {_KIND_OF[word] for word in found if word in _KIND_OF}
    if ("log" in found and "probability" in kinds) or {"raw", "prediction"} <= set(found):
        kinds = kinds - {"probability"} | {"logit"}
    return Name(frozenset(kinds), tuple(word for word in found if word not in _KIND_OF))


def _phrase(name: str) -> str:
    return " ".join(words(name))


def suggests_wrongness(name: str) -> bool:
    return bool(_WRONGNESS.search(_phrase(name)))


def suggests_sureness(name: str) -> bool:
    return bool(_SURENESS.search(_phrase(name)))


def suggests_variant(name: str) -> bool:
    """Named like an uncertainty that cannot be the model's own confidence."""
    return suggests_wrongness(name) or (suggests_sureness(name) and "confidence" not in parse_name(name).kinds)


def suggests_outcome(name: str) -> bool:
    """Named like something that is computed from the truth: is_correct, loss, prob_true_class."""
    parsed = parse_name(name)
    if "truth" in parsed.kinds and not parsed.rest:
        return parsed.is_score
    return bool(_OUTCOME.search(_phrase(name)))


def suggests_runner_up(name: str) -> bool:
    return bool(re.search(r"\b(top [2-9]|second|2 nd|runner)\b", _phrase(name)))


def suggests_id(name: str) -> bool:
    return bool(_ID.fullmatch(_phrase(name))) and not parse_name(name).is_plain_role


def suggests_index(name: str) -> bool:
    return bool(_INDEX.fullmatch(_phrase(name))) or name in ("#", "...1")


def suggests_count(name: str) -> bool:
    return bool(_COUNT.fullmatch(_phrase(name)))


def suggests_model(name: str) -> bool:
    return bool(_MODEL.fullmatch(_phrase(name)))


def suggests_class_list(name: str) -> bool:
    return bool(_CLASS_LIST.fullmatch(_phrase(name)))
