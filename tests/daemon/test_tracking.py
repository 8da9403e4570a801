import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sidelong_daemon.tracking import Tracker
from sidelong_faces.arrays import floats
from sidelong_faces.detection import Detection


def face(x, y=0, score=0.9):
    return Detection(floats([x, y, x + 100, y + 100]), np.zeros((5, 2), np.float32), score)


def step(tracker, seconds, *faces):
    tracker.update(list(faces), seconds, tracker.trails)


@given(st.floats(100, 500), st.floats(100, 500), st.randoms())
def test_two_who_cross_keep_their_trails_by_their_motion(right_speed, left_speed, random):
    tracker = Tracker()
    for seconds in np.arange(-1.05, 1, 0.1):
        faces = [face(right_speed * seconds), face(-left_speed * seconds, 20)]
        random.shuffle(faces)
        step(tracker, seconds, *faces)
    assert [trail.hits for trail in tracker.trails] == [21, 21]
    assert all(trail.contested for trail in tracker.trails)
    assert all(
        (trail.detection.box[0] > 0) == (trail.box_at(-1)[0] < 0) for trail in tracker.trails
    )


def test_the_assignment_is_best_overall_and_not_greedy():
    tracker = Tracker()
    step(tracker, 0, face(0), face(70))
    step(tracker, 0.1, face(110), face(40))
    assert [trail.detection.box[0] for trail in tracker.trails] == [40, 110]


def test_a_faint_face_carries_a_trail_on_but_starts_none():
    tracker = Tracker()
    step(tracker, 0, face(0), face(500, score=0.4))
    step(tracker, 0.1, face(5, score=0.4))
    assert [trail.hits for trail in tracker.trails] == [2]


def test_a_trail_coasts_through_a_short_gap_and_ends_after_a_long_one():
    tracker = Tracker()
    for seconds in (0, 0.1, 0.2):
        step(tracker, seconds, face(400 * seconds))
    step(tracker, 0.4)
    step(tracker, 0.6, face(240))
    assert [(trail.hits, trail.contested) for trail in tracker.trails] == [(4, True)]
    step(tracker, 1.3)
    assert tracker.trails == []
