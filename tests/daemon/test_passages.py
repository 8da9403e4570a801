"""What subscribers are told as people come and go, through the whole pipeline."""

import threading
from datetime import datetime

import av
import numpy as np
import pytest

from sidelong_daemon.configuration import load_settings
from sidelong_daemon.delivery.sinks import ListSink
from sidelong_daemon.engine import open_engine
from sidelong_daemon.passage import Glimpse, Passage
from sidelong_daemon.tracking import Trail
from sidelong_daemon.video.source import Source
from sidelong_faces.detection import Detection
from sidelong_faces.ptfrm import Ptfrm
from sidelong_gallery.store import Store
from sidelong_gallery.templates import record_of
from sidelong_gallery.tuning import Tuning, install_tuning, load_tuning
from tests.support import portraits
from tests.support.portraits import COLLINS, HOPPER
from tests.support.synthetic import posed

NAME = "Grace Hopper"


@pytest.fixture
def enrolled(sidelong):
    assert sidelong("enroll", HOPPER, "--name", NAME).status == 0


@pytest.fixture
def film(tmp_path):
    return lambda seconds, cast: portraits.film(tmp_path / "clip.mp4", seconds, cast)


def stories(events):
    """Each track's events, in the order in which the tracks were first heard of."""
    tracks = {}
    for event in events:
        if event["track"]:
            tracks.setdefault(event["track"], []).append((event["type"], event["person"]))
    return list(tracks.values())


KNOWN, STRANGER = [("identified", NAME), ("left", NAME)], [("unknown", None), ("left", None)]


def walking(seconds):
    return [(HOPPER, 50 + 60 * seconds, 90)]


def test_the_demo_names_one_and_not_the_other(sidelong):
    assert stories(sidelong("demo").records) == [KNOWN, STRANGER]


def test_events_hold_what_the_documentation_promises(enrolled, sidelong, film):
    events = sidelong("run", film(2, walking)).records
    assert [event["type"] for event in events] == ["camera_up", "identified", "left", "camera_down"]
    assert len({event["id"] for event in events}) == 4
    named = events[1]
    assert (named["schema"], named["camera"], named["template"], named["live"]) == (
        1,
        "clip.mp4",
        HOPPER.name,
        False,
    )
    assert named["person_id"] == sidelong("people", "--json").records[0]["person_id"]
    assert named["expires_at"] == named["captured_at"]
    assert datetime.fromisoformat(named["captured_at"]).utcoffset().total_seconds() == 0
    left, top, right, bottom = named["box"]
    assert 50 < left < right < 215
    assert 90 < top < bottom < 265
    assert abs(named["yaw_degrees"]) < 15


def test_a_file_gives_the_same_events_each_time_and_when_annotated(
    enrolled, sidelong, film, tmp_path
):
    clip = film(3, lambda t: [*walking(t), (COLLINS, 450, 150 - 30 * t)])
    plain, annotated = (
        [
            (e["type"], e["media_seconds"], e["box"], e["score"])
            for e in sidelong("run", clip, *more).records
            if e["type"] in {"identified", "unknown"}
        ]
        for more in ([], ["--annotate", tmp_path / "out.mp4"])
    )
    assert plain == annotated
    with av.open(tmp_path / "out.mp4") as output:
        frames = [frame.to_ndarray(format="rgb24").astype(int) for frame in output.decode(video=0)]
    green = frames[25][..., 1] - frames[25][..., 0] > 70
    assert len(frames) == 75
    assert green[:, :320].sum() > 300
    assert not green[:, 400:].any()


def test_a_name_does_not_move_when_two_people_cross(enrolled, sidelong, film):
    clip = film(5, lambda t: [(HOPPER, 90 * t, 90), (COLLINS, 450 - 90 * t, 100)])
    events = sidelong("run", clip).records
    assert stories(events) == [KNOWN, STRANGER]
    last_seen = {event["person"]: event["box"][0] for event in events if event["type"] == "left"}
    assert last_seen[None] < 200 < 300 < last_seen[NAME]


@pytest.mark.parametrize("gap", [0, 0.4])
def test_a_stranger_who_takes_a_named_persons_place_has_a_track_of_their_own(
    gap, enrolled, sidelong, film
):
    clip = film(
        6,
        lambda t: (
            [(HOPPER, 200, 90)] if t < 1.5 else [(COLLINS, 200, 90)] if t >= 1.5 + gap else []
        ),
    )
    assert stories(sidelong("run", clip).records) == [KNOWN, STRANGER]


def test_someone_who_takes_a_strangers_place_is_named_on_a_new_track(enrolled, sidelong, film):
    clip = film(5, lambda t: [(COLLINS if t < 2 else HOPPER, 200, 90)])
    assert sorted(stories(sidelong("run", clip).records)) == [KNOWN, STRANGER]


@pytest.mark.parametrize(("away", "passages"), [(2, 1), (4, 2)])
def test_turning_away_and_back_is_one_passage_unless_it_takes_long(
    away, passages, enrolled, sidelong, film
):
    clip = film(away + 2, lambda t: [] if 1 < t < 1 + away else [(HOPPER, 200 + 5 * t, 90)])
    assert stories(sidelong("run", clip).records) == [KNOWN] * passages


def test_a_face_too_small_to_judge_gets_no_name_and_the_summary_says_why(enrolled, sidelong, film):
    result = sidelong("run", film(2, lambda t: [(HOPPER, 100 + 20 * t, 90, 44)]))
    assert stories(result.records) == []
    assert "too small" in result.err


def test_several_sources_are_kept_apart(enrolled, sidelong, film, tmp_path):
    other = portraits.film(tmp_path / "other.mp4", 2, lambda t: [(COLLINS, 50 + 60 * t, 90)])
    events = sidelong("run", film(2, walking), other).records
    for camera, story in (("clip.mp4", KNOWN), ("other.mp4", STRANGER)):
        assert stories(event for event in events if event["camera"] == camera) == [story]


def test_enrolment_and_erasure_reach_a_track_that_is_in_view(
    film, models, hopper, gallery, monkeypatch
):
    monkeypatch.setattr("sidelong_daemon.pipeline._REFRESH_SECONDS", 0)
    record = record_of(hopper, "photo", "photo", models)
    changes = {
        4.0: lambda: Store(gallery).add(NAME, record),
        6.0: lambda: Store(gallery).remove(NAME),
    }
    sink, source = ListSink(), Source.at(str(film(8, lambda _: [(HOPPER, 200, 90)])))
    with (
        open_engine(load_settings(None, {})) as engine,
        engine.pipeline([source], sink) as pipeline,
    ):
        pipeline.run(
            threading.Event(), lambda frame, _: changes.get(round(frame.seconds, 2), lambda: None)()
        )
    _, unknown, identified, retracted, left, _ = sink.events
    assert [event.type for event in (unknown, identified, retracted, left)] == [
        "unknown",
        "identified",
        "retracted",
        "left",
    ]
    assert 4 < identified.media_seconds <= 5
    assert (retracted.retracts, retracted.person, left.person) == (identified.id, None, None)


def test_ten_minutes_in_view_spend_no_more_of_the_budget_than_a_short_passage(hopper):
    random, box = np.random.default_rng(0), np.float32([0, 0, 90, 90])
    passage = Passage(Trail(Detection(box, box, 1), 0), Glimpse(hopper, 1, box), 0)
    share_of_spell = {}
    for seconds in np.arange(0, 600, 0.2):
        passage.add(Glimpse(hopper, random.uniform(0.05, 1) ** 4, box), seconds)
        share_of_spell[(passage.decisions - 1) // 12] = passage.budget_share
    assert passage.decisions < 30
    assert sum(share_of_spell.values()) <= 1


class TestThePapersAreInTheDaemonsPath:
    def naming(self, sidelong, clip):
        result = sidelong("run", clip)
        [event] = [event for event in result.records if event["type"] == "identified"]
        return event["role"], event["score"], "1 with synthetic views" in result.err

    def test_a_frontal_look_is_turned_towards_a_profile_template(
        self, sidelong, film, models, hopper, gallery, monkeypatch
    ):
        Store(gallery).add(
            NAME,
            record_of(posed(hopper, 80), "profile", "profile", models),
        )
        role, score, with_views = self.naming(sidelong, clip := film(1, walking))
        assert (role, with_views) == ("source", True)
        monkeypatch.setenv("SIDELONG_ANIMATOR", "none")
        assert self.naming(sidelong, clip)[1] != score

    @pytest.mark.parametrize(
        ("template_pan", "pan"), [("+0", "-75"), ("+15", "-75"), ("-15", "+75")]
    )
    def test_a_frontal_template_is_turned_towards_a_profile_look(
        self, template_pan, pan, sidelong, data, monkeypatch
    ):
        template, profile = (
            next(data.glob(f"pointing04/Person01/*[0-9]+0{each}.jpg"))
            for each in (template_pan, pan)
        )
        sidelong("enroll", template, "--name", "pointing01")
        role, _, with_views = self.naming(sidelong, profile)  # A photo is a film of one frame.
        assert (role, with_views) == ("driving", True)
        if template_pan != "+0":
            assert sidelong("verify", template, profile, "--json").records[0]["mirrored"]
        monkeypatch.setenv("SIDELONG_ANIMATOR", "none")
        assert not self.naming(sidelong, profile)[2]

    def test_each_side_is_mapped_by_ptfrm_for_its_own_pose(
        self, sidelong, film, models, hopper, gallery
    ):
        store, recogniser, clip = Store(gallery), models.analyser.recogniser.name, film(1, walking)
        store.add(NAME, record_of(posed(hopper, 80), "profile", "profile", models))
        calibration = load_tuning(store, models).calibration
        for negated, names in (([0], []), ([3], []), ([0, 1, 2, 3], [NAME])):
            ptfrm = Ptfrm.identity(128)
            ptfrm.matrices[negated] *= -1
            install_tuning(store, recogniser, Tuning(ptfrm, calibration))
            assert sidelong("run", clip).names == names

    def test_the_shipped_ptfrm_is_the_default(self, enrolled, sidelong, film, models, gallery):
        store, clip = Store(gallery), film(1, walking)
        shipped = self.naming(sidelong, clip)
        install_tuning(
            store,
            models.analyser.recogniser.name,
            Tuning(Ptfrm.identity(128), load_tuning(store, models).calibration),
        )
        assert self.naming(sidelong, clip)[1] != shipped[1]
