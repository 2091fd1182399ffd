"""The embedding and the unknown label on the Data page, in a project, and in the command that repeats a view."""

import json
import shlex

from errdash import examples
from errdash.cli import main
from errdash.projects import library
from errdash.report import data, provenance
from errdash.schema.assignment import Roles
from errdash.study.study import Study
from errdash.ui import url_options
from errdash.ui.files import File
from tests.support.pages import opened, text_of
from tests.support.projects import MAKER, restart, visit

NAME = "unseen-digits.parquet"
SHOWN = ("“embedding”, of 32 numbers", "None of its classes “unknown”")


def read_example(**roles):
    return Study((File.of(NAME, examples.read(NAME)).source({}, Roles(**roles)),))


def apply_roles(app, **chosen):
    for box in app.selectbox:
        if box.label in chosen:
            box.set_value(chosen[box.label])
    next(button for button in app.button if button.label == "Apply roles").click().run()
    assert not app.exception
    return [words in text_of(app) for words in SHOWN]


def test_each_can_be_cleared_and_chosen_again(stored, tmp_path):
    (tmp_path / NAME).write_bytes(examples.read(NAME))
    app = opened("data", stored(tmp_path / NAME))
    assert apply_roles(app) == [True, True]
    assert apply_roles(app, **{"Embedding": None, "Unknown label": None}) == [False, False]
    assert "9 classes" in text_of(app)
    assert apply_roles(app, **{"Embedding": "embedding", "Unknown label": "unknown"}) == [True, True]


def test_a_project_keeps_both(folder):
    study = read_example()
    project = library.keep(study, "Digits", maker=MAKER)
    restart()
    assert all(words in text_of(visit(project=project.view_token)) for words in SHOWN)


def test_the_command_repeats_what_was_cleared(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / NAME).write_bytes(examples.read(NAME))
    evaluation = url_options.evaluate(read_example(embedding="none", unknown="none"), {})[0]
    assert main([*shlex.split(provenance.write_command(evaluation))[1:], "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == json.loads(data.as_json(data.as_dict(evaluation)))
