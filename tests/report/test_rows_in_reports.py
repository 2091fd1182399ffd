"""A report is sent around, so it holds texts, pictures and sounds only when they are asked for."""

import base64
import io
import re
import zlib

import pytest
from PIL import Image

import errdash
from errdash.render import markup
from tests.support.contents import HOSTILE, with_pictures, with_sounds, with_texts
from tests.support.data import multiclass


def unpack(html):
    """Return the report without Plotly, and with the charts and tables that it holds compressed."""
    packed = re.findall(r'data-(?:packed|texts)="([^"]+)"', html)
    return html.replace(markup.plotly_script(), "") + "".join(
        zlib.decompress(base64.b64decode(text)).decode() for text in packed
    )


def test_by_default_no_text_picture_or_sound_leaves_the_data():
    frame = with_texts(with_pictures(120)).assign(audio=with_sounds(120).audio)
    result = errdash.evaluate(frame)
    for output in (unpack(result.to_html()), str(result), str(result.to_dict()), result._repr_html_()):
        assert "the parcel that came" not in output and "<article" not in output
        assert not re.search("data:(image|audio)/|errdash/clip", output)
    asked = errdash.evaluate(frame, sections=["rows"]).to_html()
    assert "the parcel that came" in asked and "data:audio/wav" in asked and "errdash/clip" not in asked


def test_each_card_of_a_report_holds_its_own_picture():
    frame = with_pictures(120)
    html = errdash.evaluate(frame, sections=["rows"]).to_html()
    shown = re.findall(r'<img src="data:image/webp;base64,([^"]+)" alt="image of row (\d+)"', html)
    assert len(shown) == 12  # in the section, and on a slide
    for content, number in shown:
        red = Image.open(io.BytesIO(base64.b64decode(content))).getpixel((5, 5))[0]
        assert red == pytest.approx(int(number) - 1, abs=0.5)


def test_a_text_stays_text():
    frame = with_texts(multiclass(100))
    html = errdash.evaluate(frame.assign(text=HOSTILE + frame.text), sections=["rows"]).to_html()
    assert "<img src=x" not in html and "&lt;img src=x" in html and "{{ 7 * 7 }}" in html
