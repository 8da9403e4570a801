import pytest
from PIL import Image, ImageFilter

from sidelong_gallery.store import Store
from tests.support import portraits
from tests.support.portraits import COLLINS, HOPPER, scene


@pytest.fixture
def photo(tmp_path):
    def saved(name, *placed):
        path = tmp_path / "people" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        scene(*placed).save(path)
        return path

    return saved


def counts(sidelong):
    return {row["person"]: row["templates"] for row in sidelong("people", "--json").records}


def named(sidelong, path):
    return [face["person"] for face in sidelong("identify", path, "--json").records[0]["faces"]]


def test_a_tree_is_enrolled_past_its_litter_and_never_twice(sidelong, photo, tmp_path):
    photo("Grace Hopper/a.JPG", (HOPPER, 50, 50))
    photo("Grace Hopper/older/b.png", (HOPPER, 200, 80, 200))
    photo("Eileen Collins/a.jpg", (COLLINS, 50, 50))
    for litter in (".DS_Store", "Grace Hopper/Thumbs.db", "Grace Hopper/._a.JPG"):
        (tmp_path / "people" / litter).write_bytes(b"litter")
    for _ in range(2):
        result = sidelong("enroll", tmp_path / "people")
        assert (result.status, result.err) == (0, "")
        assert counts(sidelong) == {"Eileen Collins": 1, "Grace Hopper": 2}


def test_good_photos_are_kept_and_each_bad_one_gets_its_reason(sidelong, photo, tmp_path):
    folder = photo("Grace Hopper/good.jpg", (HOPPER, 50, 50)).parent
    photo("Grace Hopper/empty.jpg")
    photo("Grace Hopper/tiny.jpg", (HOPPER, 50, 50, 45))
    (folder / "notes.jpg").write_text("no picture")
    result = sidelong("enroll", folder.parent)
    assert result.status == 1
    reasons = ["empty.jpg: no face", "notes.jpg: not a picture", "tiny.jpg: the face is too small"]
    assert all(
        reason in line for reason, line in zip(reasons, result.err.splitlines(), strict=True)
    )
    assert counts(sidelong) == {"Grace Hopper": 1}


@pytest.mark.parametrize("portrait", [HOPPER, COLLINS])
def test_a_blurred_photo_is_refused_and_a_dim_one_is_not(portrait, sidelong, photo, tmp_path):
    with Image.open(photo("sharp.png", (portrait, 50, 20, 300))) as sharp:
        sharp.filter(ImageFilter.GaussianBlur(5)).save(tmp_path / "blurred.png")
        sharp.point(lambda level: level // 5).save(tmp_path / "dim.png")
    sidelong("enroll", tmp_path / "blurred.png", "--name", "A").assert_refused("sharper")
    assert sidelong("enroll", tmp_path / "dim.png", "--name", "A").status == 0


def test_of_two_faces_the_one_that_matches_is_taken_and_otherwise_neither(sidelong, photo):
    both = photo("both.jpg", (COLLINS, 20, 20, 300), (HOPPER, 400, 80, 130))
    sidelong("enroll", both, "--name", "Grace Hopper").assert_refused("both.jpg", "2 faces", "crop")
    assert sidelong("enroll", both, HOPPER, "--name", "Grace Hopper").status == 0
    assert counts(sidelong) == {"Grace Hopper": 2}
    assert named(sidelong, both) == [None, "Grace Hopper"]


def test_a_photo_of_another_enrolled_person_is_pointed_out(sidelong, photo):
    sidelong("enroll", HOPPER, "--name", "Grace Hopper")
    sidelong("enroll", COLLINS, "--name", "Eileen Collins")
    misfiled = photo("misfiled.jpg", (HOPPER, 50, 50))
    sidelong("enroll", misfiled, "--name", "Eileen Collins").assert_refused(
        "misfiled.jpg", "Grace Hopper"
    )
    assert "looks like 'Grace Hopper'" in sidelong("enroll", misfiled, "--name", "G. Hopper").err
    assert named(sidelong, HOPPER) == [None]


def test_a_strangers_photo_among_a_persons_own_is_refused(sidelong, photo):
    photos = [HOPPER, photo("second.jpg", (HOPPER, 50, 50)), COLLINS]
    sidelong("enroll", *photos, "--name", "Grace Hopper").assert_refused(COLLINS.name, "misfiled")
    assert named(sidelong, COLLINS) == [None]


def test_a_clip_of_one_person_is_enrolled(sidelong, tmp_path):
    clip = portraits.film(tmp_path / "selfie.mp4", 1, lambda t: [(HOPPER, 100 + 50 * t, 60, 240)])
    assert sidelong("enroll", clip, "--name", "Grace Hopper").status == 0
    [face] = sidelong("identify", HOPPER, "--json").records[0]["faces"]
    assert face["person"] == "Grace Hopper"
    assert face["candidates"][0]["template"].startswith("selfie.mp4@")


@pytest.mark.parametrize(
    "cast",
    [
        lambda _: [(HOPPER, 50, 60), (COLLINS, 400, 60)],
        lambda t: [(HOPPER if t < 0.7 else COLLINS, 50, 60)],
    ],
    ids=["together", "in turn"],
)
def test_a_clip_of_two_people_is_refused(cast, sidelong, tmp_path):
    clip = portraits.film(tmp_path / "pair.mp4", 1.5, cast)
    sidelong("enroll", clip, "--name", "Grace Hopper").assert_refused("pair.mp4", "film one alone")


def test_prepared_views_spare_a_profile_its_render(sidelong, data, gallery, monkeypatch):
    frontal, profile = (
        data / f"cfp/Data/Images/001/{kind}/01.jpg" for kind in ("frontal", "profile")
    )
    sidelong("enroll", frontal, "--name", "cfp001", "--gallery", gallery.with_name("plain"))
    wanted = sidelong(
        "identify", profile, "--json", "--gallery", gallery.with_name("plain")
    ).records[0]
    sidelong("enroll", frontal, "--name", "cfp001", "--prepare-views")
    assert len(Store(gallery).views(1, "geometric-1")) == 4

    monkeypatch.delattr("sidelong_faces.animators.geometric.GeometricAnimator.turn")
    found = sidelong("identify", profile, "--json").records[0]
    assert found["faces"][0]["score"] == pytest.approx(wanted["faces"][0]["score"], abs=0.1)
