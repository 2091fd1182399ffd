"""The visitor's choices, as text, mirrored in the URL so that a refresh or a shared link shows the same view.

In a project they lie over its saved choices, and the URL holds only what differs from those.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import streamlit as st

from errdash.data.conditions import Where
from errdash.options import OPTIONS
from errdash.problems import InputError
from errdash.ui import saved_choices, url_options
from errdash.ui.middleware import EDIT
from errdash.ui.saved_choices import DECISION, OWN, REJECTION
from errdash.wording import quoted

ROW_KEYS = ("outcome", "truth", "predicted", "search", "sort", "rows_page", "row", "rows_of")
LAST_FILTER = url_options.KEPT + "where"
PROJECT = "project"  # holds the token to view one. The token to edit never stays in the URL
NAMES_BEFORE = "names_before"  # in the session: the saved class names as they were when the visitor changed one
JOB = "job"  # in the URL while work is under way, but not a choice
REVISION = "revision"  # frame.js puts a new one into the URL after Back or Forward


def _all() -> dict[str, str]:
    return st.session_state.setdefault("choices", {})


def get_saved() -> dict[str, str]:
    return st.session_state.get("saved_choices", {}) if PROJECT in _all() else {}


def adopt_url() -> None:
    """The URL rules on arrival and after Back or Forward. A quick second click may still send the URL from before."""
    url = {key: value for key, value in st.query_params.to_dict().items() if key not in (JOB, EDIT)}
    revision = url.pop(REVISION, None)
    has_moved = revision not in (None, st.session_state.get(REVISION))
    st.session_state.setdefault("arrived_with", dict(url))
    st.session_state.setdefault(EDIT, st.query_params.get(EDIT, ""))  # for a browser that takes no cookies
    if "choices" not in st.session_state or has_moved:
        st.session_state.update({"choices": url, REVISION: revision})


def publish(job: str | None = None) -> None:
    query = _all() | ({JOB: job} if job else {})
    if query != st.query_params.to_dict() or query != st.session_state.get("published", query):
        st.query_params.from_dict(query)
    st.session_state["published"] = query


def as_link() -> dict[str, str]:
    return dict(_all())


def as_dict() -> dict[str, str]:
    return saved_choices.overlay(get_saved(), _all())


def get(key: str) -> str | None:
    return as_dict().get(key)


def update(clear: Sequence[str] = (), **values: object) -> None:
    """Set choices at the visitor's wish, after clearing others. None unsets one."""
    if PROJECT in _all():
        groups = {group for key in (*clear, *values) if (group := saved_choices.find_group(key))}
        if DECISION in groups and any(key.endswith(".reject_threshold") for key in get_saved()):
            groups.add(REJECTION)  # that threshold was set for the errors of the earlier decision
        mark_changed(groups)
        overruled = groups.union(saved_choices.list_overruled(_all()))
        _all().update(saved_choices.select(as_dict(), groups))  # the whole group moves into the URL
        _set(_all(), clear, values)
        _mark_overruled(overruled)
    else:
        _set(_all(), clear, values)


def adjust(clear: Sequence[str] = (), **values: object) -> None:
    """As `update`, for what errdash changes by itself to make a page work. A project never saves that."""
    overruled = saved_choices.list_overruled(_all())
    for key in (*clear, *values):
        group = saved_choices.find_group(key)
        is_saved = PROJECT in _all() and group is not None and group not in overruled
        _all().pop(key, None)
        _set(get_saved() if is_saved else _all(), [key], {key: values.get(key)})
    if PROJECT in _all():
        _mark_overruled(overruled)


def _set(chosen: dict[str, str], clear: Sequence[str], values: Mapping[str, object]) -> None:
    for key in (*clear, *values):
        chosen.pop(key, None)
    chosen.update({key: str(value) for key, value in values.items() if value not in (None, "")})


def _mark_overruled(groups: Collection[str]) -> None:
    """Name those groups in the URL that none of their own parameters stands for."""
    _all().pop(OWN, None)
    unnamed = set(groups).difference(saved_choices.list_overruled(_all()))
    needed = [group for group in sorted(unnamed) if saved_choices.select(get_saved() | _all(), [group])]
    _set(_all(), (), {OWN: ",".join(needed)})


def lay_over(saved: Mapping[str, str]) -> None:
    """Take up the project's choices as they are now."""
    st.session_state["saved_choices"] = dict(saved)


def follow_project(groups: Collection[str], also: Collection[str] = ()) -> None:
    """Take these groups out of the URL, and the parameters in `also`, so that the project's choices hold."""
    overruled = set(saved_choices.list_overruled(_all())).difference(groups)
    _set(_all(), [*also, *(name for group in groups for name in saved_choices.GROUPS[group])], {})
    _mark_overruled(overruled)


def mark_changed(groups: Collection[str]) -> None:
    """The next run saves these groups, if the visitor may."""
    st.session_state.setdefault("changed_groups", set()).update(groups)
    if "names" in groups:
        st.session_state[NAMES_BEFORE] = get_saved().get("names")


def pop_changed_groups() -> set[str]:
    return st.session_state.pop("changed_groups", set())


def reset(**values: str | None) -> None:
    """Start afresh, with these choices alone."""
    st.session_state["choices"] = {key: text for key, text in values.items() if text}
    lay_over({})
    pop_changed_groups()


def _pass_over(key: str) -> None:
    """A value from the link gets one note. One chosen here may only be waiting for its own model or label."""
    sent = st.session_state.get("arrived_with", {}).pop(key, None)
    if sent and sent == get(key) and key not in OPTIONS:  # the evaluation speaks for the options
        st.session_state.setdefault("passed_over", []).append(key)


def pop_link_notes() -> list[str]:
    """Return a note on each part of the link that this page could not use."""
    keys = st.session_state.pop("passed_over", [])
    return [f"The link's {quoted(key)} is not one of the choices here, and is ignored." for key in keys]


def where(key: str = "where") -> Where:
    try:
        return url_options.parse_where(get(key) or "[]")
    except InputError:  # a link that was cut short or edited
        _pass_over(key)
        return ()


def write_where(conditions: Where) -> str | None:
    return url_options.write_option("where", [condition.typed for condition in conditions])


def narrow_filter(conditions: Where) -> None:
    update(where=write_where(tuple(dict.fromkeys((*where(), *conditions)))))


def switch_filter_off() -> None:
    update(["where"], **{LAST_FILTER: get("where") or get(LAST_FILTER)})


@contextmanager
def drawing(page: str) -> Iterator[None]:
    """Around a page's widgets. Only a run that reaches its end is sure to have put them in the browser."""
    if st.session_state.get("drawn_page") != page:
        st.session_state.update(drawn_page=page, drawn={})
    st.session_state["drawing"] = {}
    yield
    st.session_state["drawn"] = st.session_state["drawing"]


def bind(key: str, value: Any, store: Callable[[Any], None] | None = None, options: object = None) -> dict[str, Any]:
    """Arguments that make a widget show `value`, and put a change into the choices.

    Writing to a widget overwrites what is being typed, so it is done only if the widget is new, holds another value
    or has other `options`.
    """
    drawn = st.session_state.setdefault("drawn", {})
    st.session_state.setdefault("drawing", {})[key] = [options]
    if drawn.get(key) != [options] or key not in st.session_state or st.session_state[key] != value:
        drawn.pop(key, None)
        st.session_state[key] = value

    def changed() -> None:
        new = st.session_state[key]
        store(new) if store else update(**{key: new})

    return {"key": key, "on_change": changed}


def popover(label: str, key: str, draw: Callable[[], None]) -> None:
    """Drawn only while open: the browser drops the values of widgets in a closed one."""
    box = st.popover(label, type="tertiary", key=key, on_change="rerun")
    if box.open:
        with box:
            draw()


def pick(key: str, options: Sequence[str] | Mapping[str, Any], default: str | None = None) -> str:
    value = get(key)
    return value if value is not None and value in options else next(iter(options)) if default is None else default


def pick_or_note(key: str, options: Mapping[str, str], default: str | None = None) -> str:
    """As `pick`, with a note if the link asked for something else."""
    if get(key) not in options:
        _pass_over(key)
    return pick(key, options, default)


def segments(key: str, label: str, options: Mapping[str, str], default: str | None = None, **more: Any) -> str:
    """A row of our own fixed options. Users' text never goes here: it would be read as Markdown."""
    value = pick_or_note(key, options, default)
    more.setdefault("label_visibility", "collapsed")
    st.segmented_control(
        label,
        list(options),
        format_func=options.__getitem__,
        required=True,
        wrap=True,
        **bind(key, value, options=dict(options)),
        **more,
    )
    return value


def select(
    key: str,
    label: str,
    options: Mapping[str, str],
    default: str | None = None,
    store: Callable[[str], None] | None = None,
    **more: Any,
) -> str:
    """A searchable list, whose options are shown literally. With one option there is nothing to draw."""
    value = pick_or_note(key, options, default)
    if len(options) == 1:
        return value
    st.selectbox(
        label,
        list(options),
        format_func=_distinct(options).__getitem__,
        **bind(key, value, store, dict(options)),
        **more,
    )
    return value


def _distinct(options: Mapping[str, str]) -> dict[str, str]:
    """Streamlit tells options apart by their text."""
    return (
        dict(options)
        if len(set(options.values())) == len(options)
        else {key: key or text for key, text in options.items()}
    )


def open_rows(selection: Where) -> None:
    """Open the viewer over the present page. The choice `rows` holds its selection, so that a link opens it too."""
    update(ROW_KEYS, rows=write_where(selection) or "[]")
