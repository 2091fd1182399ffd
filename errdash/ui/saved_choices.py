"""Which choices a project saves, and how a link's own lie over them.

They are saved and overruled in groups, since half of one visitor's rule and half of another's make no rule.
What only picks a view, such as the model or a tab, is in no group, and is never saved.
"""

from collections.abc import Collection, Mapping

from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.options import DECISION_OPTIONS, OPTIONS, REJECT_OPTIONS, REPORT, TAKER_OPTIONS, WORDS, names_in
from errdash.problems import InputError
from errdash.ui import url_options

OWN = "own"  # the parameter that lists the groups which a link overrules, since it may do so with nothing
DECISION, REJECTION = "decision", "rejection"
# The command line can save these. In the dashboard they are ways of looking, which must change nothing.
LOOKING = ("where", "by", "bins", "weak_spots_in")
GROUPS = {
    DECISION: ("positive", *DECISION_OPTIONS),
    REJECTION: ("variant", *REJECT_OPTIONS, *TAKER_OPTIONS),  # the taker says what a guarantee or a cost means
    "prevalence": ("prevalence", url_options.PREVALENCE_OF),
    "group": ("group", "no_groups"),
    "run": ("run", "run_pattern"),
    "choose_on": ("choose_on", "choose_on_file"),
    **{name: (name,) for name in ("weight", "certainty", "learn", "recalibrate", *names_in(WORDS, REPORT), *LOOKING)},
}
_DESCRIPTIONS = {
    DECISION: "the label or the threshold",
    REJECTION: "the variant, the reject rule or who takes the doubtful rows",
    "choose_on": "the rows that choose",
    "learn": "the learned variants",
    "names": "the class names",
    "recalibrate": "recalibration",
}
_GROUP_OF = {name: group for group, names in GROUPS.items() for name in names}


def is_by_hand(key: str) -> bool:
    """Return whether the parameter holds a threshold that was set by hand for one file's score."""
    code, _, name = key.partition(".")
    return name in url_options.BY_HAND and f"{code}." != url_options.KEPT


def find_group(key: str) -> str | None:
    return _GROUP_OF.get(key.partition(".")[2] if is_by_hand(key) else key)


def describe_group(group: str) -> str:
    return _DESCRIPTIONS.get(group, f"the {group.replace('_', ' ')}")


def select(chosen: Mapping[str, str], groups: Collection[str]) -> dict[str, str]:
    return {key: text for key, text in chosen.items() if find_group(key) in groups}


def list_overruled(link: Mapping[str, str]) -> list[str]:
    listed = link.get(OWN, "").split(",")
    return [group for group, names in GROUPS.items() if group in listed or any(name in link for name in names)]


def overlay(saved: Mapping[str, str], link: Mapping[str, str]) -> dict[str, str]:
    """Return the choices in force."""
    followed = set(GROUPS).difference(list_overruled(link)) if saved else set()
    return select(saved, followed) | dict(link)


def prepare_saving(chosen: Mapping[str, str], model: ModelEvaluation | None) -> dict[str, str]:
    """Return the choices as a project holds them: a threshold set by hand is for every version, not for one file."""
    saved = {key: text for key, text in chosen.items() if key in _GROUP_OF}
    for name in url_options.BY_HAND:
        if model is not None and (text := chosen.get(url_options.name_hand_parameter(name, model))):
            saved[name] = text
    if "set_coverage" in saved:  # label sets have no reject rule
        saved.pop("reject_threshold", None)
    return saved


def merge_names(before: str | None, mine: str | None, theirs: str | None) -> str | None:
    """Return the class names with my changes made to theirs, since two editors may each have named a class."""
    try:
        old, new, merged = (
            dict(url_options.parse_option("names", text)) if text else {} for text in (before, mine, theirs)
        )
        merged |= {label: name for label, name in new.items() if old.get(label) != name}
        merged = {label: name for label, name in merged.items() if label in new or label not in old}
        return url_options.write_option("names", OPTIONS["names"].checked(merged) if merged else None)
    except InputError:  # both chose one name, for two classes
        return mine
