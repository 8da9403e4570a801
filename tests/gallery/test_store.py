import re
import sqlite3
import stat
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidelong_gallery.database import FILE_NAME
from sidelong_gallery.errors import GalleryError
from sidelong_gallery.store import Store
from tests.support.records import contents_of, record

names = st.text(
    st.characters(exclude_categories=["Cc", "Cs", "Zl", "Zp"]), min_size=1, max_size=30
).filter(str.strip)


@given(names)
def test_any_name_is_found_and_removed_in_either_normal_form(name):
    store = Store(None)
    person = store.add(unicodedata.normalize("NFD", name), record())
    assert store.find(unicodedata.normalize("NFC", name)) == person
    assert store.remove(name) == person
    assert store.people() == []


@pytest.mark.parametrize("name", ["", "  ", "two\nlines", "\x1b[31m", "x" * 201, "\udcff"])
def test_a_name_that_is_not_a_line_of_text_is_refused(name):
    with pytest.raises(GalleryError, match="name"):
        Store(None).add(name, record())


def test_a_person_keeps_their_id_and_their_template_comes_back_whole(gallery):
    person = Store(gallery).add("../A/B", first := record())
    reopened = Store(gallery)
    assert reopened.add("../A/B", second := record()) == person
    assert reopened.templates_of(person.number) == [first, second]
    assert reopened.people() == [(person, 2)]


def test_namesakes_are_told_apart_by_their_ids():
    store = Store(None)
    first, second = (store.create({"name": "A", "roster_id": id}) for id in ("007", "7"))
    with pytest.raises(GalleryError, match=first.id):
        store.remove("A")
    assert (store.get("007"), store.get(second.id)) == (first, second)


def test_a_search_heeds_neither_case_nor_accents_and_takes_no_wildcards():
    store = Store(None)
    for name in ("Émilie du Châtelet", "Emmy Noether", "100%"):
        store.create({"name": name})
    found = {text: [each.person.name for each in store.people(text)] for text in ("emi", "%", "_")}
    assert found == {"emi": ["Émilie du Châtelet"], "%": ["100%"], "_": []}


def test_no_erased_template_lingers_however_the_pages_were_shuffled(gallery):
    store, chance = Store(gallery), np.random.default_rng(0)
    with store.transaction():
        for number in range(3000):
            mark = b"#%04d#" % number
            store.add(
                str(number), record(embeddings=mark * 170, jpeg=mark * chance.integers(500, 1500))
            )
    kept = chance.permutation(3000).tolist()
    while kept:
        with store.transaction():
            for _ in range(250):
                store.erase(store.get(str(kept.pop())).number)
        store.database.scrub()
        assert set(map(int, set(re.findall(rb"#(\d{4})#", contents_of(gallery))))) == set(kept)


def test_the_space_of_the_erased_is_used_again(gallery):
    store = Store(gallery)
    for _ in range(20):
        store.remove(store.add("Visitor", record(jpeg=b"x" * 100_000)).id)
    assert len(contents_of(gallery)) < 400_000


def test_reading_creates_nothing_yet_sees_a_gallery_that_appears(gallery):
    reader = Store(gallery)
    assert reader.people() == []
    assert not gallery.exists()
    Store(gallery).add("A", record())
    assert len(reader.people()) == 1


def test_files_are_private_and_erasure_leaves_no_trace_in_them(gallery):
    store, daemon = Store(gallery), Store(gallery)
    store.add("Kept", record())
    person = store.create({"name": "Zebedee", "roster_id": "SECRET", "consent": "SECRET"})
    secret = record(label="SECRET.jpg", jpeg=b"SECRET FACE" * 2000, embeddings=b"SECRET" * 99)
    store.add_views(store.add_template(person.number, secret), "any", [(False, 0, 0, b"SECRET")])
    daemon.people()
    store.remove("Zebedee")
    for path in (gallery, *gallery.iterdir()):
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077
    contents = contents_of(gallery)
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
