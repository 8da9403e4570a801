import json
import shutil
import sqlite3
import zipfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from sidelong_gallery.database import FILE_NAME
from sidelong_gallery.reembedding import reembed_all
from sidelong_gallery.store import Store
from sidelong_gallery.templates import record_of
from tests.support.portraits import COLLINS, HOPPER
from tests.support.records import contents_of


@pytest.fixture
def backup(sidelong, tmp_path):
    sidelong("enroll", HOPPER, "--name", "Grace", "--consent", "form 12", "--expires", "2099-01-01")
    sidelong("enroll", COLLINS, "--name", "Eileen")
    assert sidelong("backup", tmp_path / "back?up#.db").status == 0
    return tmp_path / "back?up#.db"


def names(sidelong, *options):
    return [row["person"] for row in sidelong("people", "--json", *options).records]


def test_a_lost_gallery_comes_back_as_it_was(backup, sidelong, gallery):
    before, file = sidelong("people", "show", "Grace", "--json").records, backup.read_bytes()
    shutil.rmtree(gallery)
    for _ in range(2):
        assert sidelong("restore", backup).status == 0
        assert sidelong("people", "show", "Grace", "--json").records == before
    assert sidelong("identify", COLLINS, "--json").records[0]["faces"][0]["person"] == "Eileen"
    assert (backup.read_bytes(), backup.stat().st_mode & 0o077) == (file, 0)


def test_restoring_revives_nobody_and_loses_nobody(backup, sidelong, gallery):
    sidelong("remove", "Eileen")
    sidelong("enroll", COLLINS, "--name", "Newer")
    sidelong("people", "rename", "Grace", "Admiral")
    sidelong("restore", backup)
    assert names(sidelong) == ["Admiral", "Newer"]
    assert b"Eileen" not in contents_of(gallery)


def test_a_backup_carries_its_tombstones(backup, sidelong, tmp_path):
    sidelong("remove", "Eileen")
    sidelong("backup", tmp_path / "later.db")
    for file in (tmp_path / "later.db", backup):
        sidelong("restore", file, "--gallery", tmp_path / "new")
    assert names(sidelong, "--gallery", tmp_path / "new") == ["Grace"]


def test_a_backup_replaces_only_a_backup(backup, sidelong, gallery, tmp_path):
    assert sidelong("backup", backup).status == 0
    (tmp_path / "notes").write_text("precious")
    for path in (tmp_path / "notes", gallery / FILE_NAME):
        sidelong("backup", path).assert_refused(path, "no backup")
    sidelong("backup", backup, "--gallery", tmp_path / "mistyped").assert_refused("mistyped")
    sidelong("backup", tmp_path / "none/a.db").assert_refused("No such file")


def test_a_bad_backup_is_named_and_changes_nothing(backup, sidelong, tmp_path):
    (tmp_path / "cut.db").write_bytes(backup.read_bytes()[:-20_000])
    with closing(sqlite3.connect(backup)) as database:
        database.execute("PRAGMA user_version = 2")
    cases = {
        tmp_path / "cut.db": "malformed",
        HOPPER: "not a Sidelong",
        tmp_path / "none": "No such",
        backup: "newer",
    }
    for path, cause in cases.items():
        sidelong("restore", path, "--gallery", tmp_path / "new").assert_refused(path.name, cause)
    assert not (tmp_path / "new").exists()


def test_an_export_holds_one_persons_data_and_nobody_elses(backup, sidelong, gallery, tmp_path):
    assert sidelong("people", "export", "Grace", tmp_path / "grace.zip").status == 0
    with zipfile.ZipFile(tmp_path / "grace.zip") as archive:
        held = json.loads(archive.read("person.json"))
        [template] = held["templates"]
        assert archive.namelist() == ["person.json", template["crop"]]
        assert archive.read(template["crop"]) == Store(gallery).template(1)[1].jpeg
    assert (held["person"], held["consent"], len(template["embeddings"])) == (
        "Grace",
        "form 12",
        256,
    )
    assert {entry["person_id"] for entry in held["log"]} == {held["person_id"]}


def test_reembedding_changes_all_or_nothing_and_resumes(models, hopper, gallery):
    store, embedded = Store(gallery), []
    old = record_of(hopper, "a.jpg", "a", models)._replace(
        recogniser="old", embeddings=b"OLD VECTOR" * 9
    )
    for number in range(40):
        store.add(str(number), old._replace(id=str(number)))

    def network(crops):
        if len(embedded) == 1:
            embedded.append(0)
            raise KeyboardInterrupt
        embedded.append(len(crops) // 2)
        return models.analyser.recogniser.network(crops)

    recogniser = replace(models.analyser.recogniser, network=network)
    with pytest.raises(KeyboardInterrupt):
        reembed_all(store, recogniser)
    store.check_recogniser("old")
    store.remove("3")
    assert reembed_all(store, recogniser) == 39
    assert embedded == [32, 0, 8]
    store.check_recogniser(recogniser.name)
    store.database.scrub()
    assert b"OLD VECTOR" not in contents_of(gallery)
    assert all(any(store.templates_of(person.number)[0].embeddings) for person, _ in store.people())


def test_a_gallery_of_format_1_opens_whole(sidelong, gallery):
    """The file is made-up data. It must never be written again."""
    gallery.mkdir()
    with closing(sqlite3.connect(gallery / FILE_NAME)) as database:
        database.executescript(Path(__file__).with_name("format-1.sql").read_text())
    store = Store(gallery)
    [(first, _), (second, _)] = store.people()
    assert (first.name, first.roster_id, first.consent, first.expires_at) == (
        "Person A",
        "007",
        "form 12",
        "2099-12-31T23:59:59Z",
    )
    assert [record.label for record in store.templates_of(first.number)] == ["0.jpg", "1.jpg"]
    assert (second.name, second.has_expired) == ("Person Ä", True)
    assert store.is_erased(store.log()[-1].person_id)
    assert len(store.views(1, "geometric-1")) == 2
    [face] = sidelong("identify", HOPPER, "--json").records[0]["faces"]
    assert [candidate["person"] for candidate in face["candidates"]] == ["Person A"]
