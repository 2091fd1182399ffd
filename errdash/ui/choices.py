"""The visitor's choices, as text, mirrored in the URL so that a refresh or a shared link shows the same view."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import streamlit as st

from errdash.evaluation.conditions import Condition, Where
from errdash.evaluation.settings import CLASS_RULES, REJECT_RULES

CLASS_KEYS = (*CLASS_RULES, "fn_cost")
REJECT_KEYS = (*REJECT_RULES, "review_cost", "certainty")
ROW_KEYS = ("outcome", "truth", "predicted", "side", "search", "slice")

# What stops making sense when a choice changes.
_OUTDATES = {
    "model": ("threshold", "reject_threshold"),
    "positive": ("threshold",),
    "variant": ("reject_threshold",),
}


def _all() -> dict[str, str]:
    return st.session_state.setdefault("choices", {})


def adopt_url() -> None:
    """The URL rules on arrival and after Back or Forward. A page switch clears its query, which changes nothing."""
    url, shown = st.query_params.to_dict(), st.session_state.get("published")
    if "choices" not in st.session_state or ("data" in url and url != shown and _all() == shown):
        st.session_state["choices"] = url


def publish() -> None:
    st.session_state["published"] = dict(_all())
    if st.query_params.to_dict() != _all():
        st.query_params.from_dict(_all())


def get(key: str) -> str | None:
    return _all().get(key)


def number(key: str) -> float | None:
    try:
        return float(_all()[key])
    except (KeyError, ValueError):
        return None


def update(clear: Sequence[str] = (), **values: object) -> None:
    """Set choices, after clearing others. None unsets one."""
    chosen = _all()
    for key in (*clear, *values, *(stale for name in values for stale in _OUTDATES.get(name, ()))):
        chosen.pop(key, None)
    chosen.update({key: str(value) for key, value in values.items() if value not in (None, "")})


def reset() -> None:
    _all().clear()


def where(key: str = "where") -> Where:
    try:
        return tuple(Condition.parse(text) for text in json.loads(get(key) or "[]"))
    except (TypeError, ValueError):  # a link that was cut short or edited
        return ()


def written(conditions: Where) -> str | None:
    return json.dumps([condition.typed for condition in conditions], ensure_ascii=False) if conditions else None


def bind(key: str, value: Any, store: Callable[[Any], None] | None = None) -> dict[str, Any]:
    """Arguments that make a widget show `value`, and put a change into the choices."""
    st.session_state[key] = value

    def changed() -> None:
        new = st.session_state[key]
        store(new) if store else update(**{key: new})

    return {"key": key, "on_change": changed}


def one_of(key: str, options: Sequence[str] | Mapping[str, Any], default: str | None = None) -> str:
    value = get(key)
    return value if value is not None and value in options else next(iter(options)) if default is None else default


def segments(key: str, label: str, options: Mapping[str, str], default: str | None = None, **more: Any) -> str:
    """A row of our own fixed options. Users' text never goes here: it would be read as Markdown."""
    value = one_of(key, options, default)
    more.setdefault("label_visibility", "collapsed")
    st.segmented_control(
        label, list(options), format_func=options.__getitem__, required=True, **bind(key, value), **more
    )
    return value


def select(key: str, label: str, options: Mapping[str, str], default: str | None = None, **more: Any) -> str:
    """A searchable list, whose options are shown literally."""
    value = one_of(key, options, default)
    st.selectbox(label, list(options), format_func=_distinct(options).__getitem__, **bind(key, value), **more)
    return value


def _distinct(options: Mapping[str, str]) -> dict[str, str]:
    """Streamlit tells options apart by their text."""
    return (
        dict(options)
        if len(set(options.values())) == len(options)
        else {key: key or text for key, text in options.items()}
    )
