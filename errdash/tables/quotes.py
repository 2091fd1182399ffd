"""Whether a whole text is quoted as the CSV standard says, found with one bit for each byte, as simdjson does."""

from typing import Literal

import numpy as np

from errdash.metrics.arrays import Array

Quoting = Literal["astray", "within lines", "across lines"]

_BLOCK_BYTES = 2**18
_QUOTE, _LINE_FEED, _RETURN = b'"\n\r'


def check_quotes(data: bytes, separator: str) -> Quoting:
    """Each quotation mark must open a cell, close one, or be doubled. Also tell whether any cell holds a line break."""
    text, is_open, spans_lines = np.frombuffer(data, np.uint8), False, False
    for start in range(0, data.rfind(b'"') + 1, _BLOCK_BYTES):  # often only the header has quotes
        block = _take_with_neighbours(text, start, min(start + _BLOCK_BYTES, len(text)))
        is_quote, is_break = block == _QUOTE, (block == _LINE_FEED) | (block == _RETURN)
        is_border = is_quote | is_break | (block == ord(separator))  # a doubled mark closes the cell and opens it again
        quotes = _pack(is_quote[1:-1])
        inside = _mark_inside(quotes, is_open)
        opens_astray = quotes & inside & ~_pack(is_border[:-2])
        closes_astray = quotes & ~inside & ~_pack(is_border[2:])
        if opens_astray.any() or closes_astray.any():
            return "astray"
        spans_lines |= bool((inside & _pack(is_break[1:-1])).any())
        is_open = bool(inside[-1] >> 63)
    if is_open:
        return "astray"
    return "across lines" if spans_lines else "within lines"


def _take_with_neighbours(text: Array, start: int, stop: int) -> Array:
    """Return these bytes, with one more on each side. Line breaks stand before and after the text."""
    block, lacking = text[max(start - 1, 0) : stop + 1], (int(start == 0), int(stop == len(text)))
    return np.pad(block, lacking, constant_values=_LINE_FEED) if any(lacking) else block


def _pack(flags: Array) -> Array:
    """Return 64 flags to a word, the first in its lowest bit."""
    packed = np.packbits(flags, bitorder="little")
    return np.frombuffer(packed.tobytes() + bytes(-len(packed) % 8), "<u8")


def _mark_inside(quotes: Array, starts_open: bool) -> Array:
    """Set the bits from each opening mark up to its closing one: those with an odd number of marks so far."""
    inside = quotes.copy()
    for shift in (1, 2, 4, 8, 16, 32):
        inside ^= inside << shift
    is_odd = np.append(starts_open, inside[:-1] >> 63 == 1)
    return np.where(np.logical_xor.accumulate(is_odd), ~inside, inside)
