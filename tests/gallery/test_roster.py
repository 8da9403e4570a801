import shutil
import time

import pytest

from sidelong_gallery.errors import DataError
from sidelong_gallery.expiry import expiry_after
from sidelong_gallery.roster import read_roster
from tests.support.portraits import COLLINS, HOPPER

CLEAN = "id,name,photos,consent,expiry\n"
CLEAN += '007,"Hopper, Grace",faces/a.jpg|faces/b.png,form 12,2099-12-31\n'


@pytest.fixture
def roster(tmp_path):
    (tmp_path / "faces").mkdir()
    shutil.copy(HOPPER, tmp_path / "faces/a.jpg")
    shutil.copy(COLLINS, tmp_path / "faces/b.png")

    def written(text, encoding="utf-8"):
        (tmp_path / "roster.csv").write_bytes(text.encode(encoding))
        return tmp_path / "roster.csv"

    return written


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").rstrip(),
        "\n" + CLEAN + ",,,,\n\n",
        "Staff; by name,,,,\n# Exported: 2030-01-01\n\n" + CLEAN,
        CLEAN.replace(", Grace", ",\N{NO-BREAK SPACE}Grace").replace("007", "007.0"),
        (
            "sep=;\nID;Name;Photos;Consent;Expiry;;\n"
            '007;Hopper, Grace;"faces\\a.jpg; faces\\b.png";form 12;31.12.2099;;\n'
        ),
        (
            "Valid until\tFull Name\tDepartment\tEmployee ID\tPhoto\tConsent\n"
            "12/31/2099\tHopper, Grace \tNavy\t007\tfaces\tform 12\n"
        ),
        (
            "id, name, photos, consent, expiry\n"
            '007, "Hopper, Grace", "faces/a.jpg, faces/b.png", "form\n12", 31-Dec-2099\n'
        ),
        CLEAN.replace("|faces/b.png", "")
        + '007,"Hopper, Grace",faces/b.png,form 12,2099-12-31 00:00:00\n',
    ],
    ids=[
        "Excel",
        "old Mac",
        "blank rows",
        "titled",
        "pasted",
        "European",
        "tabs",
        "typed",
        "two rows",
    ],
)
def test_a_roster_reads_alike_however_it_was_saved(text, roster):
    clean = read_roster(roster(CLEAN))
    assert (clean[0].details["roster_id"], len(clean[0].material)) == ("007", 2)
    assert read_roster(roster(text)) == clean


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            CLEAN.replace("2099-12-31", "03/04/2099"),
            "line 2: '03/04/2099' could mean more than one day",
        ),
        (CLEAN.replace("2099-12-31", "2099-02-30"), "not a date"),
        (CLEAN.replace("007", "1.23457E+11"), "format that column as text"),
        (CLEAN.replace('"', ""), "more cells than headings"),
        (CLEAN.replace("name", "who"), "no heading 'name'"),
        (CLEAN.replace("expiry", "Badge expiry"), "is 'Badge expiry' the column 'expiry'"),
        (CLEAN + "007,Another,faces,,\n", "line 3: the id '007' is listed twice"),
        (CLEAN + "8,,faces,,\n", "line 3: a name cannot be empty"),
        ("name,photos\nA,faces\nA,faces\n", "give each row an id"),
        ("name,photos\n", "lists nobody"),
    ],
    ids=range(10),
)
def test_a_mistake_is_named_and_enrols_nobody(text, cause, roster, sidelong, gallery):
    sidelong("enroll", roster(text)).assert_refused("roster.csv", cause)
    assert not gallery.exists()


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_refused_with_the_remedy(encoding, roster):
    with pytest.raises(DataError, match="CSV UTF-8"):
        read_roster(roster(CLEAN.replace("Grace", "Grâce"), encoding))


def test_an_expiry_is_the_end_of_the_day_where_the_box_is(monkeypatch):
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("TZ", "JST-9")
        time.tzset()
        found = [expiry_after(text) for text in ("2030-01-02", "2.1.2030", "", "9999-12-31")]
    time.tzset()
    assert found == ["2030-01-02T14:59:59Z"] * 2 + [None] * 2


@pytest.mark.parametrize("text", ["2030", "May 2030", "1/2/30", "45123", "soon"])
def test_a_date_is_never_guessed(text):
    with pytest.raises(DataError, match="2030-12-31"):
        expiry_after(text)


def listed(sidelong):
    return {row["roster_id"]: row for row in sidelong("people", "--json").records}


def names_for(sidelong, photo):
    return [face["person"] for face in sidelong("identify", photo, "--json").records[0]["faces"]]


def test_namesakes_are_enrolled_and_a_later_roster_updates_them(roster, sidelong):
    rows = "id,name,photos,consent,expiry\n1,{},faces/a.jpg,yes,{}\n2,Sam,faces/b.png,{},\n"
    assert sidelong("enroll", roster(rows.format("Sam", "", "yes"))).status == 0
    before = listed(sidelong)
    assert before["1"]["person_id"] != before["2"]["person_id"]

    result = sidelong("enroll", roster(rows.format("Grace", "2099-01-01", "Withdrawn")))
    assert result.status == 1
    assert "line 3: consent is 'Withdrawn'" in result.err
    after = listed(sidelong)
    assert (after["1"]["person_id"], after["1"]["templates"]) == (before["1"]["person_id"], 1)
    assert after["1"]["expires_at"].startswith("2099-01-0")
    assert (names_for(sidelong, HOPPER), names_for(sidelong, COLLINS)) == (["Grace"], [None])


def test_nobody_is_enrolled_without_consent_or_a_photo(roster, sidelong):
    result = sidelong(
        "enroll", roster("name,photos,consent\nA,faces/a.jpg,No\nB,,yes\nC,gone.jpg,yes")
    )
    assert (result.status, len(result.err.splitlines()), listed(sidelong)) == (1, 3, {})


def test_someone_who_was_enrolled_before_the_roster_is_not_doubled(roster, sidelong):
    sidelong("enroll", HOPPER, "--name", "Sam")
    sidelong("enroll", roster("id,name,photos\n2,Sam,faces/b.png\n1,Sam,faces/a.jpg"))
    assert {id: row["templates"] for id, row in listed(sidelong).items()} == {"1": 1, "2": 1}
