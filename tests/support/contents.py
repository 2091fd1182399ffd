"""Predictions whose rows have texts, pictures or sounds."""

import base64
import io
import wave

import numpy as np
from PIL import Image

from tests.support.data import multiclass

HOSTILE = '<img src=x onerror="alert(1)"> **bold** {{ 7 * 7 }} </script> stays text, and so does all of this'


def as_word(number):
    return "".join("bcdfghjklm"[int(digit)] + "o" for digit in str(number))


def with_texts(frame):
    """Each text has a word of its own. Every fifth asks for a refund, and every fifth other one says "refunded"."""
    wishes = ("I want a Refund for", "Nobody refunded me for", "Please repair", "Where is", "Thank you for")
    texts = [f"{wishes[row % 5]} the parcel that came last week, signed {as_word(row)}" for row in range(len(frame))]
    return frame.assign(text=texts)


def draw_picture(row, side=24):
    """Return a PNG file of one colour, whose red is the row's position."""
    file = io.BytesIO()
    Image.new("RGB", (side, side), (row % 256, 90, 160)).save(file, "PNG")
    return file.getvalue()


def record_sound(row):
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes((3000 * np.sin(np.arange(4000) * (0.2 + row / 500))).astype("<i2").tobytes())
    return file.getvalue()


def as_uri(content, media_type):
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def with_pictures(rows=200):
    return multiclass(rows).assign(image=[as_uri(draw_picture(row), "image/png") for row in range(rows)])


def with_sounds(rows=40):
    return multiclass(rows).assign(audio=[as_uri(record_sound(row), "audio/wav") for row in range(rows)])
