"""Texts, and the pictures and sounds that a table holds itself."""

import base64
import hashlib
import io
import pickle

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import errdash
from errdash.data.media import Media, make_thumbnail, read_sound
from errdash.options import Options
from errdash.problems import InputError
from errdash.schema.assignment import Roles
from errdash.study import loading, related_files
from errdash.study.study import Source
from errdash.tables.load import load_bytes, load_frame
from tests.support.media import ROWS, levels, png, predictions, thumbnails, wav

EACH = range(ROWS)
GREYS = [6 * row for row in EACH]
SENTENCES = [f"the parcel number {row} never came to my door" for row in EACH]
URIS = [f"data:image/png;base64,{base64.b64encode(png(grey)).decode()}" for grey in GREYS]


def read(table, truth=None, **roles):
    upload = load_frame(table) if isinstance(table, pd.DataFrame) else load_bytes(table, "file")
    source = Source.read(upload, Roles(**roles), None if truth is None else load_frame(truth, "truth"))
    assert source.question is None
    return source


def npz(**arrays):
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "cells", "is_text"),
    [
        ("a", SENTENCES, True),
        ("a", [f"商品がまだ届いていません{row}番の注文です" for row in EACH], True),
        ("a", [f"ยังไม่ได้รับสินค้าเลย{row}" for row in EACH], True),
        ("a", [f"मेरा पार्सल अभी तक नहीं आया {row}" for row in EACH], True),
        ("question", [f"What is {row} + 7?" for row in EACH], True),
        ("a", [hashlib.sha256(bytes(row)).hexdigest() for row in EACH], False),
        ("text", [f"https://example.org/some/long/page-{row}" for row in EACH], False),
        ("a", [f"my holiday photos from last year/at the sea {row}.pdf".replace(" ", "_") for row in EACH], False),
        ("description", ["a very long name of one class", "a very long name of another"] * (ROWS // 2), False),
        ("a", [f"Ann Smith{'abcdefgh'[row % 8]}{'abcde'[row % 5]}" for row in EACH], False),
        ("a", [f"Mon Jan {row % 28 + 1} 10:{row:02}:00 UTC 2024" for row in EACH], False),
    ],
)
def test_running_text_is_told_from_ids_and_labels(name, cells, is_text):
    assert read(predictions(**{name: cells})).models[0].texts == ((name,) if is_text else ())


def test_texts_can_be_named_or_turned_off():
    table = predictions(body=SENTENCES, word=[f"w{row}" for row in EACH])
    assert read(table, text=("word",)).models[0].texts == ("word",)
    assert read(table, text=("none",)).models[0].texts == read(table, ignored=("body",)).models[0].texts == ()
    with pytest.raises(InputError, match=r"no column “nope”.*--text"):
        errdash.evaluate(table, text="nope")


@pytest.mark.parametrize(
    "make",
    [
        lambda: predictions(image=URIS).to_csv(index=False).encode(),
        lambda: predictions(image=[png(grey) for grey in GREYS]).to_parquet(),
        lambda: predictions(image=[{"bytes": png(grey), "path": f"{grey}.png"} for grey in GREYS]).to_parquet(),
        lambda: predictions(image=[{"bytes": png(grey), "path": None} for grey in GREYS]),
        lambda: predictions(image=pd.Series([Image.new("L", (9, 9), grey) for grey in GREYS], dtype=object)),
        lambda: predictions(image=[np.full((6 + grey, 9, 3), grey, np.uint8) for grey in GREYS]),
    ],
)
def test_each_row_gets_its_own_picture_and_keeps_its_roles(make):
    source = pickle.loads(pickle.dumps(read(make())))  # as Result.show sends it
    assert levels(source.models[0], "image") == GREYS
    assert source.roles.media == ("image",) and source.roles.used_columns() - {"image.path"} == {"y_true", "y_pred"}
    assert not source.checks


@pytest.mark.parametrize("shape", [(12, 10), (12, 10, 1), (1, 12, 10), (12, 10, 3), (3, 12, 10)])
@pytest.mark.parametrize("scale", [np.uint8, lambda values: values / 255])
def test_arrays_of_pixels_are_drawn_in_any_layout(shape, scale):
    pixels = scale(np.stack([np.full(shape, grey) for grey in GREYS]))
    truth = np.arange(ROWS) % 3
    (model,) = read(npz(x_test=pixels, labels=truth, probs=np.eye(3)[truth] * 0.7 + 0.1)).models
    assert levels(model, "x_test") == GREYS
    assert thumbnails(model, "x_test")[0].size == (10, 12)


def test_large_and_standardised_pixels_are_drawn_and_an_ensemble_is_not():
    pixels = np.linspace(-2, 2, 6)[:, None, None, None] * np.ones((6, 3, 128, 128), np.float32)
    members = np.random.default_rng(0).dirichlet(np.ones(5), (6, 5))
    (model,) = read(npz(inputs=pixels, y_true=np.arange(6) % 5, probs=members)).models
    assert list(model.media) == ["inputs"] and model.output.members is not None
    assert levels(model, "inputs") == [0, 51, 102, 153, 204, 255]


def test_arrays_given_by_role():
    table, pixels = predictions(), np.stack([np.full((8, 30), grey / 255) for grey in GREYS])
    result = errdash.evaluate(truth=table.y_true, pred=table.y_pred, text=SENTENCES, media=pixels)
    (model,) = result._evaluation.study.models
    assert model.texts == ("text",) and levels(model, "media") == GREYS


def test_a_truth_file_lends_its_texts_and_pictures_to_every_model_and_row():
    table = predictions(id=[f"r{row}" for row in EACH], image=URIS, body=SENTENCES)
    table.loc[3, "y_true"] = None  # left out
    answers = table[["id"]].assign(pred_a=table.y_pred, pred_b=table.y_pred[::-1].to_numpy())
    source = read(answers.sample(ROWS - 2, random_state=0), table.drop(columns="y_pred"), unanswered="wrong")
    assert len(source.models) == 2
    for model in source.models:
        assert len(model) == ROWS - 1 and model.texts == ("body",)
        assert levels(model, "image") == [6 * int(name[1:]) for name in model.ids]


def test_folds_in_separate_files_keep_their_own_pictures(tmp_path):
    for fold in (0, 1):
        predictions(image=URIS)[fold * 20 :][:20].to_csv(tmp_path / f"net-fold{fold}.csv", index=False)
    (model,) = related_files.list_models(loading.load(sorted(tmp_path.iterdir()), Options()), Options())
    assert levels(model, "image") == GREYS


def test_an_engines_sample_has_its_pictures(tmp_path, monkeypatch):
    monkeypatch.setenv("ERRDASH_ENGINE_ROWS", "10")
    monkeypatch.setattr("errdash.engines.table.SAMPLE_ROWS", 30)
    table = predictions(image=URIS, body=SENTENCES, grey=GREYS)
    table.to_csv(tmp_path / "large.csv", index=False)
    model = errdash.evaluate(tmp_path / "large.csv")._evaluation.focus.single_rows.test_rows
    assert len(model) < ROWS and model.texts == ("body",)
    assert levels(model, "image") == model.table["grey"].tolist()


def test_broken_pictures_are_counted():
    cells = [png(1)[:45], b"\xffjunk", None, *(png(grey) for grey in GREYS[3:])]
    source = read(predictions(image=cells))
    assert levels(source.models[0], "image") == [None] * 3 + GREYS[3:]
    assert "3 of 40 pictures are missing or broken" in source.checks[0].finding


def test_bytes_that_only_begin_like_a_sound_stay_text():
    source = read(predictions(id=[f"ID{row}".encode() for row in EACH]))
    assert source.roles.id == "id" and not source.roles.media


def test_sounds_are_found():
    (model,) = read(predictions(audio=[{"bytes": wav(row), "path": "a.wav"} for row in EACH])).models
    assert read_sound(model.media["audio"], model.table["audio"][5]) == (wav(5), "audio/wav")


@pytest.mark.parametrize(
    ("start", "media_type"),
    [
        (b"\xff\xfb\x90\x64", "audio/mpeg"),
        (b"\0\0\0\x20ftypM4A ", "audio/mp4"),
        (b"RIFF\0\0\0\0WEBP", None),
        (b"\xff\xfes\0e\0c\0", None),
        (b"<html>", None),
    ],
)
def test_a_sound_is_known_by_its_start(start, media_type):
    assert read_sound(Media("sound", lambda _: start), 0) == (media_type and (start, media_type))


def draw(picture, form, **settings):
    file = io.BytesIO()
    picture.save(file, form, **settings)
    thumbnail = make_thumbnail(Media("picture", lambda _: file.getvalue()), 0, 50)
    return thumbnail and Image.open(io.BytesIO(thumbnail))


def test_thumbnails_are_upright_and_show_sixteen_bits():
    exif = Image.Exif()
    exif[0x0112] = 6  # the camera was held on its side
    assert draw(Image.new("RGB", (400, 200)), "JPEG", exif=exif).size == (25, 50)
    scan = Image.fromarray(np.array([[0, 1000, 4000]] * 3, np.uint16))
    assert np.asarray(draw(scan, "PNG").convert("L"))[0].tolist() == [0, 64, 255]


@pytest.mark.parametrize("side", [7100, 10_000])  # past our limit, and past Pillow's
def test_a_picture_of_too_many_pixels_is_not_decoded(side):
    assert draw(Image.new("1", (side, side)), "PNG") is None
