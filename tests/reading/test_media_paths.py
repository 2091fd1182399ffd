"""Paths lead to the right picture, and never out of the folder that they were given."""

import pickle

import pytest

import errdash
from errdash import cli, examples
from errdash.options import Options
from errdash.problems import InputError
from errdash.schema.assignment import Roles
from errdash.study import loading
from errdash.study.study import Source, Study
from errdash.tables import limits
from errdash.ui.files import File, separate_media
from errdash.ui.loading import add_sources
from errdash.ui.store import Store
from tests.support.media import ROWS, levels, png, predictions, wav, zipped

EACH = list(range(ROWS))
PATHS = [f"images/{row}.png" for row in EACH]
PICTURES = {path: png(row) for row, path in enumerate(PATHS)}


def csv(table):
    return table.to_csv(index=False).encode()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "run" / "images").mkdir(parents=True)
    (tmp_path / "secret.png").write_bytes(png(200))
    for path, content in PICTURES.items():
        (tmp_path / "run" / path).write_bytes(content)
    return tmp_path / "run"


def name_on_command_line(folder, table, **options):
    table.to_csv(folder / "preds.csv", index=False)
    return loading.load(folder / "preds.csv", Options(**options)).sources[0]


def drop(files, study=None):
    tables, attachments = separate_media([File.of(name, content) for name, content in files.items()])
    sources = [file.source({}, Roles()) for file in tables]
    return add_sources(sources, [], study or Study(), attachments=attachments).study.link_attachments()


@pytest.mark.parametrize("start", ["", "./", "run/", "/another/machine/", "D:\\work\\", "{folder}/"])
def test_paths_are_found_under_the_files_folder(folder, start):
    paths = [start.format(folder=folder) + (path.replace("/", "\\") if "\\" in start else path) for path in PATHS]
    source = pickle.loads(pickle.dumps(name_on_command_line(folder, predictions(path=paths))))
    assert levels(source.models[0], "path") == EACH
    assert source.roles.id == "path" and not source.checks


def test_nothing_outside_the_folder_is_read(folder):
    outside = folder.parent / "secret.png"
    (folder / "link.png").symlink_to(outside)
    (folder / "up").symlink_to(folder.parent)
    (folder / "loop.png").symlink_to(folder / "loop.png")
    ways_out = ["../secret.png", "images/../../secret.png", "..\\secret.png", str(outside), f"file://{outside}"]
    ways_out += ["link.png", "up/secret.png", "loop.png", "https://example.org/images/1.png", "x" * 500 + ".png"]
    source = name_on_command_line(folder, predictions(path=ways_out + PATHS[10:]))
    assert levels(source.models[0], "path") == [None] * 10 + EACH[10:]
    assert "10 of 40 pictures are missing." in source.checks[0].finding


def test_media_root_takes_the_place_of_the_files_folder(folder):
    table = predictions(path=PATHS)
    assert levels(name_on_command_line(folder.parent, table, media_root=folder).models[0], "path") == EACH
    (folder / "empty").mkdir()
    elsewhere = name_on_command_line(folder, table, media_root=folder / "empty")
    assert not elsewhere.models[0].media and "were not found" in elsewhere.checks[0].finding
    with pytest.raises(InputError, match="is no folder"):
        errdash.evaluate(table, media_root=folder / "nope")


def test_a_dataframe_reaches_no_folder_unless_it_is_given_one(folder, monkeypatch):
    monkeypatch.chdir(folder)
    table = predictions(path=PATHS)
    assert not loading.load(table, Options()).models[0].media
    assert levels(loading.load(table, Options(media_root=".")).models[0], "path") == EACH


def test_an_uploaded_file_reaches_no_folder(folder, monkeypatch, capsys):
    monkeypatch.chdir(folder.parent)
    named = name_on_command_line(folder, predictions(path=PATHS), media_root=folder)
    absolute = [str(folder / path) for path in PATHS]
    study = drop({"run/mine.csv": csv(predictions(path=PATHS, image=absolute))}, Study((named,)))
    assert [bool(model.media) for model in study.models] == [True, False]
    assert cli.main(["--media-root", str(folder)]) == 2
    assert "must not reach" in capsys.readouterr().err


def test_an_uploaded_truth_file_reaches_no_folder_through_a_named_file(folder):
    table = predictions(path=PATHS)
    named = name_on_command_line(folder, table[["path", "y_pred"]][:-2])

    def join(labels):
        upload = File.of("labels.csv", csv(labels)).upload()
        return Source.read(named.upload, Roles(unanswered="wrong"), upload).models[0]

    assert list(join(table[["path", "y_true"]].assign(photo=PATHS[::-1])[:-2]).media) == ["path"]
    assert not join(table[["path", "y_true"]]).media  # its last two ids would be looked up


@pytest.mark.parametrize("pictures", [PICTURES | {"images/README.txt": b"Hello"}, {"p.zip": zipped(PICTURES)}])
def test_pictures_are_dropped_before_with_or_after_the_predictions(pictures):
    table = {"preds.csv": csv(predictions(path=[f"C:\\data\\{row}.png" for row in EACH]))}
    for study in (drop(table | pictures), drop(table, drop(pictures)), drop(pictures, drop(table))):
        (source,) = study.sources
        assert levels(study.models[0], "path") == EACH and not source.checks


def test_one_zip_holds_both(tmp_path):
    data = zipped({"preds.csv": csv(predictions(path=PATHS)), "__MACOSX/images/._1.png": b"?"} | PICTURES)
    (tmp_path / "both.zip").write_bytes(data)
    for study in (drop({"both.zip": data}), loading.load(tmp_path / "both.zip", Options())):
        assert levels(study.models[0], "path") == EACH


def test_a_missing_picture_is_not_taken_for_its_namesake():
    paths = [f"/old/{label}/{row}.png" for label in ("cat", "dog") for row in range(20)]
    table = {"preds.csv": csv(predictions(path=paths))}
    cats = {f"new/cat/{row}.png": png(row) for row in range(20)}
    assert levels(drop(table | cats).models[0], "path") == EACH[:20] + [None] * 20
    assert not drop(table | {f"{row}.png": png(row) for row in range(20)}).models[0].media
    twice = PICTURES | {"other/0.png": png(99)}
    bare = {"preds.csv": csv(predictions(path=[f"{row}.png" for row in EACH]))}
    assert levels(drop(bare | twice).models[0], "path") == [None, *EACH[1:]]


def test_files_are_found_by_the_ids_that_they_are_named_after():
    table = {"preds.csv": csv(predictions(id=EACH))}
    assert levels(drop(table | PICTURES).models[0], "id") == EACH
    assert drop(table | {f"{row}.wav": wav(row) for row in EACH}).models[0].media["id"].kind == "sound"


def test_few_files_of_a_long_table_are_read(folder, monkeypatch):
    reads = []
    monkeypatch.setattr("errdash.tables.media_files._read_file", lambda path: reads.append(path) or png(0))
    source = name_on_command_line(
        folder, predictions(20_000, photo=[f"images/{row % 80}.png" for row in range(20_000)])
    )
    assert len(reads) < 100
    assert "of 2,000 sampled pictures (" in source.checks[0].finding


def test_a_zip_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 2**20)
    with pytest.raises(InputError, match=r"bomb\.zip: Unpacked, the archive is larger than the limit of 1 MB"):
        drop({"bomb.zip": zipped({"1.png": bytes(2**21)})})


def test_pictures_take_room_and_only_their_owner_deletes_them():
    store = Store(2**28, 60)
    first = store.put(drop({"preds.csv": csv(predictions(path=PATHS))}), "ann", browser="ann")
    before = store.used
    pictures = drop(PICTURES | {"large.png": bytes(2**22)}, store.get(first, "bob"))
    second = store.put(pictures, "bob", first, browser="bob")
    assert 2**22 < store.used - before < 2**23
    assert store.owned_uploads(second, "bob") == set(pictures.attachments)
    store.forget(second, "bob")
    (source,) = store.get(second).sources
    assert not (source.attachments or source.models[0].media or store.get(second).attachments)
    assert store.used - before < 2**20
    assert b"PNG" not in pickle.dumps(source)


@pytest.mark.parametrize(("key", "texts", "media"), [("digits", (), ["image"]), ("messages", ("text",), [])])
def test_the_examples_show_what_their_rows_are(key, texts, media):
    (example,) = (example for example in examples.EXAMPLES if example.key == key)
    study = drop({name: examples.read(name) for name in example.files})
    assert all((model.texts, list(model.media), model.checks) == (texts, media, ()) for model in study.models)
