"""The commands that look after those who are enrolled."""

from contextlib import ExitStack, closing

import numpy as np
import pytest

from rig.cameras import Camera, as_a_camera_would
from rig.daemon import Daemon
from rig.process import free_port, wait_until
from sidelong_daemon.erasure import FITTING_FOLDER
from sidelong_faces.photos import read_photo
from sidelong_gallery.replication import KEYS
from sidelong_gallery.store import Store
from sidelong_gallery.templates import record_of
from tests.support import portraits
from tests.support.events import naming, sink_to
from tests.support.portraits import COLLINS, HOPPER
from tests.support.records import contents_of


@pytest.fixture
def again(tmp_path):
    portraits.scene((HOPPER, 50, 50)).save(tmp_path / "again.jpg")
    return tmp_path / "again.jpg"


@pytest.fixture
def named(sidelong):
    return lambda photo, *options: sidelong("identify", photo, "--json", *options).records[0][
        "faces"
    ][0]["person"]


@pytest.fixture
def camera(rtsp_server, tmp_path):
    sway = portraits.film(
        tmp_path / "a.mp4", 2, lambda t: [(HOPPER, 200 + 9 * np.sin(np.pi * t), 90)]
    )
    with Camera(rtsp_server, "door", as_a_camera_would(sway, tmp_path / "b.mp4", 10)) as camera:
        wait_until(lambda: "door" in rtsp_server.log)
        yield camera


def shown(sidelong, key):
    return sidelong("people", "show", key, "--json").records[0]


def test_two_entries_of_one_person_are_found_merged_and_renamed(sidelong, again, named):
    sidelong("enroll", HOPPER, "--name", "Grace")
    sidelong("enroll", again, "--name", "G. Hopper")
    kept = shown(sidelong, "Grace")["person_id"]
    assert [row["kind"] for row in sidelong("people", "audit", "--json").records] == ["look-alike"]
    assert named(HOPPER) is None
    sidelong("people", "merge", "Grace", "Grace").assert_refused("themselves")
    assert sidelong("people", "merge", "G. Hopper", "Grace").status == 0
    assert sidelong("people", "rename", "Grace", "=Admiral").status == 0
    assert (named(HOPPER), shown(sidelong, "=Admiral")["person_id"]) == ("=Admiral", kept)
    assert "again.jpg" in sidelong("people", "show", kept).out
    assert sidelong("people", "audit").out == ""


def test_a_misfiled_or_poor_template_is_found_and_can_be_removed_alone(
    sidelong, models, hopper, collins, gallery, named
):
    store = Store(gallery)
    store.add("Eileen", record_of(collins, "own.jpg", "1", models))
    store.add("Eileen", record_of(hopper, "misfiled.jpg", "2", models))
    store.add("Grace", record_of(hopper, "poor.jpg", "3", models, merit=0.05))
    found = {
        (row["kind"], row["person"], row["advice"].split()[0])
        for row in sidelong("people", "audit", "--json").records
    }
    assert found == {("misfiled", "Eileen", "misfiled.jpg"), ("poor", "Grace", "has")}
    assert sidelong("remove", "Eileen", "--template", "misfiled.jpg").status == 0
    assert (named(HOPPER), named(COLLINS)) == ("Grace", "Eileen")
    sidelong("remove", "Eileen", "--template", "own.jpg").assert_refused("only template")
    sidelong("remove", "Eileen", "--template", "other.jpg").assert_refused("no templates called")


def test_a_namesake_is_not_taken_for_the_person_who_is_enrolled(sidelong):
    sidelong("enroll", HOPPER, "--name", "Sam")
    sidelong("enroll", COLLINS, "--name", "Sam").assert_refused("--new")
    assert sidelong("enroll", COLLINS, "--name", "Sam", "--new").status == 0
    first, second = sidelong("people", "--json").records
    sidelong("remove", "Sam").assert_refused(first["person_id"], second["person_id"])


def test_an_expired_person_is_not_named_or_even_offered(sidelong, named, again):
    sidelong("enroll", HOPPER, "--name", "Grace", "--expires", "2020-01-01")
    assert "Grace" not in sidelong("identify", again, "--json").out
    assert "(expired)" in sidelong("people").out
    sidelong("people", "edit", "Grace", "--expires", "never", "--consent", "renewed")
    assert (named(again), shown(sidelong, "Grace")["consent"]) == ("Grace", "renewed")


def test_a_dry_run_says_the_same_and_changes_nothing(sidelong, again, gallery, tmp_path):
    for name, photo in (("A", HOPPER), ("B", again), ("C", COLLINS)):
        (tmp_path / "people" / name).mkdir(parents=True)
        (tmp_path / "people" / name / photo.name).symlink_to(photo)
    (tmp_path / "people/C/bad.jpg").write_text("no picture")
    dry = sidelong("enroll", tmp_path / "people", "--dry-run")
    assert not gallery.exists()
    real = sidelong("enroll", tmp_path / "people")
    assert (dry.status, dry.out.replace("would be ", ""), dry.err) == (1, real.out, real.err)
    assert "looks like 'A'" in dry.err


def test_the_log_tells_who_did_what_and_outlives_erasure_without_a_name(sidelong, monkeypatch):
    monkeypatch.setenv("SUDO_USER", "operator")
    sidelong("enroll", HOPPER, "--name", "Grace")
    sidelong("people", "rename", "Grace", "Admiral")
    sidelong("remove", "Admiral")
    log = sidelong("people", "log", "--json")
    assert [row["action"].split()[0] for row in log.records] == [
        "enrolled",
        "added",
        "changed",
        "erased",
        "erased",
    ]
    assert {row["actor"] for row in log.records} == {"operator"}
    assert not any(word in log.out for word in ("Grace", "Admiral", "hopper"))


def test_erasure_reaches_the_outbox_and_unfinished_training(sidelong, gallery):
    sidelong("enroll", HOPPER, "--name", "Grace")
    (gallery / FITTING_FOLDER).mkdir()
    (gallery / FITTING_FOLDER / "embeddings").write_text("Grace")
    with closing(sink_to(f"redis://127.0.0.1:{free_port()}")) as sink:
        sink.publish(naming(0, person="Grace", person_id=shown(sidelong, "Grace")["person_id"]))
        sink.publish(naming(1, person="Kept"))
        sidelong("remove", "Grace")
        waiting = [(parcel.event.type, parcel.event.person) for parcel in sink.outbox.after(0, 9)]
        assert waiting == [("unknown", None), ("identified", "Kept")]
        assert b"Grace" not in contents_of(gallery)


def test_someone_is_enrolled_from_a_camera(camera, sidelong, named, tmp_path):
    (tmp_path / "a.toml").write_text(f'[[cameras]]\nname = "door"\nurl = "{camera.url}"')
    for where in ([camera.url], ["--camera", "door", "--config", tmp_path / "a.toml"]):
        result = sidelong("enroll", *where, "--name", "Grace", "--seconds", 1)
        assert (result.status, result.out) == (0, "Grace: 1 template added\n")
    assert named(HOPPER) == "Grace"
    assert "p@ss" not in sidelong("people", "show", "Grace").out
    sidelong("enroll", "--camera", "gate", "--name", "A").assert_refused("no camera is called")


def test_three_boxes_follow_an_enrolment_and_an_erasure(camera, sidelong, redis_server, tmp_path):
    (tmp_path / "key").write_text("0123456789abcdef" * 4 + "\n")
    redis = {"url": redis_server.url, "gallery_key_file": str(tmp_path / "key")}

    def names(node, kind):
        return [event for event in redis_server.events(kind) if event.node == node]

    with ExitStack() as stack, pytest.MonkeyPatch.context() as environment:
        environment.delenv("SIDELONG_GALLERY")
        desk, online, offline = (
            Daemon(
                tmp_path,
                node=node,
                gallery=str(tmp_path / node),
                redis=redis,
                cameras=[{"name": "door", "url": camera.url}],
            )
            for node in ("desk", "online", "offline")
        )
        for daemon in (online, offline):
            stack.enter_context(daemon)
        assert sidelong("enroll", HOPPER, "--name", "Grace", "--config", desk.config).status == 0
        wait_until(lambda: names("online", "identified") and names("offline", "identified"))
        record = Store(tmp_path / "desk").template(1)[1]
        traces = b"Grace", record.embeddings[:64], record.embeddings[-64:], record.jpeg[1000:1064]
        assert all(trace in contents_of(tmp_path / "offline") for trace in traces)

        with offline.frozen():
            assert sidelong("remove", "Grace", "--config", desk.config).status == 0
            wait_until(lambda: names("online", "retracted"))
        wait_until(lambda: names("offline", "retracted"))
        for node in ("desk", "online", "offline"):
            wait_until(lambda node=node: not any(t in contents_of(tmp_path / node) for t in traces))
    assert sum(len(redis_server.ask("DUMP", key)) for key in KEYS) < 400


def test_a_box_with_another_recogniser_embeds_the_crops_itself(
    sidelong, models, hopper, redis_server, gallery, named, tmp_path, monkeypatch
):
    (tmp_path / "key").write_text("too short")
    monkeypatch.setenv("SIDELONG_REDIS_GALLERY_KEY_FILE", str(tmp_path / "key"))
    sidelong("sync", "--redis", redis_server.url).assert_refused("key", "openssl rand")
    (tmp_path / "key").write_text("0123456789abcdef" * 4)
    Store(gallery).add(
        "Grace",
        record_of(hopper, "a", "a", models)._replace(recogniser="other", embeddings=b"1234"),
    )
    for folder in (gallery, tmp_path / "second"):
        assert sidelong("sync", "--redis", redis_server.url, "--gallery", folder).status == 0
    assert named(HOPPER, "--gallery", tmp_path / "second") == "Grace"


def test_every_picture_from_phones_and_cameras_decodes_upright(data):
    suffixes = {".jpg", ".heic", ".heif", ".avif", ".webp"}
    pixels = {
        path.name: read_photo(path).pixels.astype(int)
        for path in (data / "formats").iterdir()
        if path.suffix in suffixes
    }
    assert len(pixels) == 10
    assert np.abs(pixels["Portrait_6.jpg"] - pixels["Portrait_1.jpg"]).mean() < 8
    sky, field = np.array_split(pixels["rot1mir1.avif"][..., 2], 5)[::4]
    assert sky.mean() > field.mean() + 100
