"""A row as a card: its texts, pictures and sounds, its truth, and what a model said. web/cards.html draws it."""

import base64
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from errdash.data.media import Media, make_thumbnail, read_sound
from errdash.render import markup
from errdash.render.blocks import Table
from errdash.wording import percent

CARD_PIXELS, LARGE_PIXELS = 320, 1024  # a side of a picture: on a card, and when its row is open
MOST_EMBEDDED_BYTES = 300_000  # of a sound in a report

Outcome = Literal["right", "wrong", "review", ""]
Span = tuple[int, int]


@dataclass(frozen=True)
class Bar:
    label: str
    probability: float
    tone: Literal["right", "wrong", ""] = ""  # the truth, or the prediction of something else

    @property
    def text(self) -> str:
        """A string of nines or zeros would crowd the card. The open row has the file's own numbers."""
        if 0 < self.probability < 0.001:
            return "< 0.1%"
        return "> 99.9%" if 0.999 < self.probability < 1 else percent(self.probability)


@dataclass(frozen=True)
class Answer:
    """What one model said of one row."""

    model: str
    prediction: str | None  # None where rows are only graded
    outcome: Outcome
    verdict: str  # the outcome in words
    bars: Sequence[Bar]
    facts: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Passage:
    """A text in pieces, of which every second one is marked."""

    column: str
    pieces: Sequence[str]


@dataclass(frozen=True)
class Clip:
    """A picture or a sound, which is not read until it is shown."""

    column: str
    media: Media
    cell: Any


@dataclass(frozen=True)
class Card:
    position: int  # among the test rows
    number: int  # in the file; runs in several files repeat them
    passages: Sequence[Passage]
    clips: Sequence[Clip]
    truth: str | None
    answer: Answer


@dataclass(frozen=True, eq=False)
class Cards(Table):
    """Rows that HTML shows as cards. Text and Python, which have no pictures, get the table."""

    cards: Sequence[Card] = ()


# Gives the address of a clip, for a picture of at most so many pixels a side; None if there is nothing to show.
Locate = Callable[[Clip, int], str | None]


def split_at_spans(text: str, spans: Iterable[Span]) -> list[str]:
    """Return the text in pieces, of which every second one lies in a span. Spans may overlap."""
    pieces, done = [], 0
    for start, end in sorted(spans):
        if end > done:
            start = max(start, done)
            pieces += [text[done:start], text[start:end]]
            done = end
    return [*pieces, text[done:]]


def embed_clip(clip: Clip, pixels: int) -> str | None:
    """Return the clip as a data URI, for a file that must hold all that it shows."""
    if clip.media.kind == "picture":
        content, media_type = make_thumbnail(clip.media, clip.cell, pixels), "image/webp"
    else:
        content, media_type = read_sound(clip.media, clip.cell) or (None, "")
    if content is None:
        return None
    return (
        f"data:{media_type};base64,{base64.b64encode(content).decode()}" if len(content) <= MOST_EMBEDDED_BYTES else ""
    )


def render_macro(macro: str, *arguments: Any, **keywords: Any) -> str:
    """Return the HTML of a macro in cards.html, with every text escaped."""
    sizes = {"CARD_PIXELS": CARD_PIXELS, "LARGE_PIXELS": LARGE_PIXELS}
    template = markup.templates().get_template("cards.html", globals=sizes)
    return str(getattr(template.module, macro)(*arguments, **keywords))


def render_queue_macro(macro: str, *arguments: Any) -> str:
    """Likewise, of a macro in queue.html."""
    template = markup.templates().get_template("queue.html", globals={"LARGE_PIXELS": LARGE_PIXELS})
    return str(getattr(template.module, macro)(*arguments))


def render_embedded(block: Cards) -> str:
    """Return cards that need no server."""
    return render_macro("cards", block.cards, embed_clip)
