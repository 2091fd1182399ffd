"""What a column's name suggests. A name only nominates a column: its values decide."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

# Without accents, as `words` gives them.
_WORDS = {
    "truth": "true truth truths actual actuals gold golden gt ground groundtruth target targets obs observed reference "
    "references ref expected real ytrue ytest yval annotation annotated wahr tatsachlich verdadero reel vrai "
    "aktual targ targs verdadera verdadeiro verdadeira reelle vraie reale wahre echt gercek истинныи истинная факт "
    "真实标签 真实类别 真实值 正解",
    # The truth, unless another column has a better claim.
    "label": "y label labels lbl class classes category outcome response answer klasse clase classe etiqueta "
    "etiquette rotulo kelas класс метка 标签",
    "prediction": "pred preds predict predicted prediction predictions ypred yhat hat estimate estimated guess output "
    "outputs scored inferred predicts fitted vorhersage vorhergesagt vorhergesagte prognose prediccion predicho "
    "predicha predit predite previsto prevista predito predita predicao previsao predetto predetta prediksi tahmin "
    "предсказание предсказанныи прогноз argmax 预测标签 预测类别 预测值 预测结果 予測",
    "probability": "p pr prob probs proba probas probability probabilities yprob phat softmax sigmoid posterior "
    "likelihood distribution propensity wahrscheinlichkeit probabilidad probabilite probabilidade "
    "probabilita probabilitas вероятность 预测概率 概率",
    "confidence": "confidence confidences conf certainty msp konfidenz confianza confiance confianca 置信度",
    "score": "score scores yscore",
    "logit": "logit logits odds logodds logprob logprobs",
    "decision": "decision",
    "top": "max top maximum highest",
    "filler": "value values name names of for the is function log raw id ids idx index test val valid validation oof "
    "model classifier pct percent percentage flag formula",
}
_KIND_OF = {word: kind for kind, words in _WORDS.items() for word in words.split()}
SCORE_KINDS = frozenset({"probability", "confidence", "score", "logit", "decision"})

# Words that mean something else together than apart.
_CHOICE = r"(?:label|class|answer|choice|option)s?\b"
_CORRECT_CHOICE = rf"\b(?:correct|right) (?=(?:\w+ )?{_CHOICE})"
_IDIOMS = (
    (r"\btop 1\b", "top"),
    (r"\blog (?=reg)", "log"),
    (r"^hat$", "leverage"),
    (r"\bdecision (?=tree|stump|forest|table|jungle)", "decision_"),
    (_CORRECT_CHOICE, "true "),
    (rf"^(?:human|manual|expert) (?={_CHOICE})", "true "),
    (rf"^(?:model|llm|extracted|parsed) (?={_CHOICE})", "predicted "),
)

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
# Words that can speak of the truth or the errors, but beside a score are likelier a class.
_CLASS_LIKE_OUTCOME = re.compile(r"(predicted|p|prob\w*|score) (real|match|hit)|(real|match|hit) (prob\w*|score)")
_ID = re.compile(
    r"(.* )?(id|ids|uid|uuid|guid)|id .*|key|(image |img )?(file|file ?name|file ?path|path)|image|img|image name"
    r"|sample|example|instance|rowid"
)
_INDEX = re.compile(r"index|idx|unnamed 0( \d)?|level 0|index level 0|row|rownames|row (number|index|no)|inst")
_COUNT = re.compile(r"n|counts?|cnt|freq|frequency|n rows|num rows|row count|rows|count (star|1)|weights?")
_MODEL = re.compile(r"(model|classifier|algorithm|learner|method|system|estimator|wflow)( name| id)?|config|run")
_SPLIT = re.compile(r"(data ?(set)? )?(split|set|subset|partition)|dataset|phase")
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
    phrase = _phrase(name)
    for pattern, meaning in _IDIOMS:
        phrase = re.sub(pattern, meaning, phrase)
    found = phrase.split()
    kinds = {_KIND_OF[word] for word in found if word in _KIND_OF}
    if ("log" in found and "probability" in kinds) or ("raw" in found and {"prediction", "formula"} & set(found)):
        kinds = kinds - {"probability"} | {"logit"}
    if "oof" in found and kinds == {"filler"}:  # out of fold: oof_lgbm, but not oof_target
        kinds.add("prediction")
    return Name(frozenset(kinds), tuple(word for word in found if word not in _KIND_OF))


def _phrase(name: str) -> str:
    return " ".join(words(name))


def suggests_log_probability(name: str) -> bool:
    return bool({"log", "logprob", "logprobs"} & set(words(name))) and "odds" not in words(name)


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
    if _CLASS_LIKE_OUTCOME.fullmatch(_phrase(name)):
        return False
    if "truth" in parsed.kinds and not parsed.rest:
        return parsed.is_score
    if re.match(_CORRECT_CHOICE, _phrase(name)) and not parsed.is_output:
        return False
    return bool(_OUTCOME.search(_phrase(name)))


def suggests_runner_up(name: str) -> bool:
    """second_conf or top2_class, but not the score of a class such as second_floor."""
    ordinal = {"second", "nd", "runner", "up", "best", "choice", "most", "likely"}
    only_ranks = all(word in ordinal or word.isdecimal() for word in parse_name(name).rest)
    return only_ranks and bool(re.search(r"\b(top [2-9]|second|2 nd|runner)\b", _phrase(name)))


def suggests_bound(name: str) -> bool:
    """One end of an interval around a score."""
    return bool({"lower", "upper", "ci", "lb", "ub"} & set(words(name)))


def suggests_id(name: str) -> bool:
    return bool(_ID.fullmatch(_phrase(name))) and not parse_name(name).is_plain_role


def suggests_index(name: str) -> bool:
    return bool(_INDEX.fullmatch(_phrase(name))) or name in ("#", "...1")


def suggests_count(name: str) -> bool:
    return bool(_COUNT.fullmatch(_phrase(name)))


def suggests_model(name: str) -> bool:
    return bool(_MODEL.fullmatch(_phrase(name)))


def suggests_split(name: str) -> bool:
    return bool(_SPLIT.fullmatch(_phrase(name)))


def suggests_class_list(name: str) -> bool:
    return bool(_CLASS_LIST.fullmatch(_phrase(name)))
