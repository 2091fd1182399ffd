"""Small pictures and sounds, each of which tells its row."""

import io
import wave
import zipfile

import numpy as np
import pandas as pd
from PIL import Image

from errdash.data.media import make_thumbnail

ROWS = 40


def png(level, size=(8, 6)):
    file = io.BytesIO()
    Image.new("L", size, level).save(file, "PNG")
    return file.getvalue()


def wav(level):
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 1, 8000, 0, "NONE", ""))
        sound.writeframes(bytes([level]) * 80)
    return file.getvalue()


def zipped(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def predictions(rows=ROWS, **columns):
    truth = np.array(["cat", "dog"])[np.random.default_rng(0).integers(0, 2, rows)]
    pred = np.where(np.arange(rows) % 7 == 0, np.where(truth == "cat", "dog", "cat"), truth)
    return pd.DataFrame({"y_true": truth, "y_pred": pred, **columns})


def thumbnails(model, column):
    contents = (make_thumbnail(model.media[column], cell, 64) for cell in model.table[column])
    return [content and Image.open(io.BytesIO(content)) for content in contents]


def levels(model, column):
    """Return the grey of each row's thumbnail, or None where there is none."""
    return [picture and picture.convert("L").getpixel((0, 0)) for picture in thumbnails(model, column)]
