"""The user's noun for rows, in a figure that was drawn with ours."""

import re
from dataclasses import replace
from typing import Any

from errdash.evaluation.words import Words
from errdash.render.style import Figure, escape_text

# Only our own text can follow a placeholder directly, since users' text has its % escaped.
_COUNTED = re.compile(r"%\{[^}]*\} (?:of (?:the other )?)?rows\b")


def with_noun(figure: Figure, words: Words, *axes: str) -> Figure:
    """In the hover texts, and in the titles of these axes, which must hold no text of the user's."""
    say = replace(words, row=escape_text(words.row), rows=escape_text(words.rows)).say

    def trace(one: dict[str, Any]) -> dict[str, Any]:
        hover = one.get("hovertemplate")
        return one | {"hovertemplate": _COUNTED.sub(lambda found: say(found[0]), hover)} if hover else one

    titled = {
        name: axis | {"title": axis["title"] | {"text": say(axis["title"]["text"])}}
        for name, axis in figure["layout"].items()
        if name in axes
    }
    return figure | {"data": list(map(trace, figure["data"])), "layout": figure["layout"] | titled}
