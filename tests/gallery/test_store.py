import sqlite3
import stat
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidelong_gallery.database import FILE_NAME
from sidelong_gallery.errors import GalleryError
from sidelong_gallery.store import Store, TemplateRecord


def record(digest="one", recogniser="sface", jpeg=b"jpeg"):
    return TemplateRecord(
        "a.jpg", digest, 1.0, 2.0, 3.0, recogniser, "refiner", b"embeddings", jpeg, b"landmarks"
    )


names = st.text(
    st.characters(exclude_categories=["Cc", "Cs", "Zl", "Zp"]), min_size=1, max_size=30
).filter(str.strip)


@given(names)
def test_any_name_is_found_and_removed_in_either_normal_form(name):
    store = Store(None)
    person, _ = store.add(unicodedata.normalize("NFD", name), record())
    assert store.find(unicodedata.normalize("NFC", name)) == person
    assert store.remove(name) == person
    assert store.people() == []


@pytest.mark.parametrize("name", ["", "  ", "two\nlines", "\x1b[31m", "x" * 201, "\udcff"])
def test_a_name_that_is_not_a_line_of_text_is_refused(name):
    with pytest.raises(GalleryError, match="name"):
        Store(None).add(name, record())


def test_a_person_keeps_their_id_and_a_photo_is_stored_once(gallery):
    person, template = Store(gallery).add("../A/B", record())
    reopened = Store(gallery)
    assert reopened.add("../A/B", record()) == (person, None)
    assert reopened.add("../A/B", record("two"))[0] == person
    assert reopened.template(template) == (person, record())
    assert [listing.templates for listing in reopened.people()] == [2]


def test_reading_creates_nothing_yet_sees_a_gallery_that_appears(gallery):
    reader = Store(gallery)
    assert reader.people() == []
    assert not gallery.exists()
    Store(gallery).add("A", record())
    assert len(reader.people()) == 1


def test_files_are_private_and_erasure_leaves_no_trace_in_them(gallery):
    store, daemon = Store(gallery), Store(gallery)
    store.add("Kept", record())
    store.add("Zebedee", record(jpeg=b"SECRET FACE" * 2000))
    daemon.people()
    store.remove("Zebedee")
    for path in (gallery, *gallery.iterdir()):
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077
    contents = b"".join(path.read_bytes() for path in gallery.iterdir())
    assert b"Kept" in contents
    assert b"SECRET" not in contents
    assert b"Zebedee" not in contents


def test_a_failed_transaction_changes_nothing(gallery):
    store = Store(gallery)
    store.add("A", record())

    def add_two():
        with store.transaction():
            store.add("B", record())
            store.add("C", record(recogniser="another"))

    with pytest.raises(GalleryError, match="sface"):
        add_two()
    assert [listing.person.name for listing in store.people()] == ["A"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [("user_version = 2", "format 2"), ("application_id = 7", "not a Sidelong")],
)
def test_a_newer_or_foreign_file_is_refused_untouched(change, cause, gallery):
    store = Store(gallery)
    store.add("A", record())
    store.close()
    connection = sqlite3.connect(gallery / FILE_NAME)
    connection.execute(f"PRAGMA {change}")
    connection.close()
    before = (gallery / FILE_NAME).read_bytes()
    with pytest.raises(GalleryError, match=cause):
        Store(gallery).add("B", record())
    assert (gallery / FILE_NAME).read_bytes() == before
