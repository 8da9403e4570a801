import threading
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rig.process import wait_until
from sidelong_faces.animators import GeometricAnimator
from sidelong_faces.arrays import unit_length
from sidelong_faces.face import Face
from sidelong_faces.look import Look, Turn
from sidelong_faces.pictures import mirrored, whole
from sidelong_faces.pose import HeadPose
from sidelong_faces.pose_tta import PoseTta, TtaOptions
from sidelong_faces.ptfrm import Ptfrm
from sidelong_faces.views import BackgroundStudio, Studio
from tests.support.synthetic import posed

NO_PTFRM = Ptfrm.identity(128)


class RecordingAnimator(GeometricAnimator):
    def __init__(self):
        self.jobs = []

    def turn(self, jobs):
        self.jobs += jobs
        return super().turn(jobs)


@pytest.fixture
def studio(models):
    return Studio(RecordingAnimator(), models.analyser.recogniser)


def compare(views, look, template, **options):
    return PoseTta(views, TtaOptions(**options)).compare([(look, template)], NO_PTFRM)[0]


def summed(embeddings):
    return unit_length(embeddings).sum(axis=0)


def test_a_frontal_template_is_the_source_for_a_profile_look(studio, hopper, collins):
    look, template = posed(collins, 80), posed(hopper, 5)
    comparison = compare(studio, look, template)
    [(source, target)] = studio.animator.jobs
    assert (comparison.look_role, source, target) == ("driving", template.head, HeadPose(45))

    four_views = 0.75 * summed(template.embeddings) + 0.25 * summed(template.views[comparison.turn])
    np.testing.assert_allclose(comparison.template_vector, unit_length(four_views), atol=1e-6)
    np.testing.assert_allclose(
        comparison.look_vector, unit_length(summed(look.embeddings)), atol=1e-6
    )


def test_a_frontal_look_is_the_source_for_a_profile_template(studio, hopper, collins):
    look, template = posed(collins, -5), posed(hopper, -80)
    comparison = compare(studio, look, template)
    assert (comparison.look_role, studio.animator.jobs) == ("source", [(look.head, HeadPose(-45))])
    assert not template.views
    np.testing.assert_allclose(
        comparison.template_vector, unit_length(summed(template.embeddings)), atol=1e-6
    )
    assert 0.9 < comparison.look_vector @ unit_length(summed(look.embeddings)) < 0.9999


@pytest.mark.parametrize("rule", [True, False])
def test_a_source_that_faces_the_other_way_is_mirrored_first(rule, studio, hopper, collins):
    template = posed(hopper, -20)
    compare(studio, posed(collins, 70), template, mirror_rule=rule)
    [(source, target)] = studio.animator.jobs
    original = whole(template.head.picture)
    np.testing.assert_array_equal(whole(source.picture), mirrored(original) if rule else original)
    assert (source.pose.yaw_degrees, target.yaw_degrees) == (20 if rule else -20, 45)


@given(st.floats(-90, 90), st.floats(-90, 90))
def test_the_source_is_never_the_more_turned_and_ends_up_on_the_driving_side(first, second):
    roles = PoseTta(None).roles(
        *(Look(Face(None, None, HeadPose(yaw)), None) for yaw in (first, second))
    )
    source, driving = roles.source.pose.yaw_degrees, roles.driving.pose.yaw_degrees
    assert abs(source) <= abs(driving)
    assert (-source if roles.mirrored else source) * driving >= 0


def test_frontalisation_turns_the_profile_instead(studio, hopper, collins):
    look = posed(collins, 80)
    compare(studio, look, posed(hopper, 5), frontalise=True)
    assert studio.animator.jobs == [(look.head, HeadPose(0))]


def test_faces_at_one_pose_need_no_view_and_near_poses_share_one(studio, hopper, collins):
    template = posed(hopper, 0)
    assert compare(studio, posed(collins, 10), template).turn is None
    for yaw in (41, 44, 48):
        assert compare(studio, posed(collins, yaw), template).turn == Turn(False, 45, 0)  # noqa: FBT003
    assert len(studio.animator.jobs) == 1


def test_a_synthetic_view_takes_the_class_of_its_new_pose(studio, hopper, collins):
    ptfrm = Ptfrm.identity(128)
    ptfrm.matrices[HeadPose(45).pose_class] *= -1
    pair = posed(collins, 80), posed(hopper, 0)
    plain, mapped = (
        PoseTta(studio, TtaOptions(0)).compare([pair], each)[0] for each in (NO_PTFRM, ptfrm)
    )
    np.testing.assert_allclose(mapped.template_vector, -plain.template_vector)


def test_the_geometric_animator_keeps_identity_and_narrows_the_face(models, hopper, collins):
    unturned, turned = GeometricAnimator().turn(
        [(hopper.head, hopper.pose), (hopper.head, HeadPose(45))]
    )
    same, view = unit_length(models.analyser.recogniser.embed(np.stack([unturned, turned]))[:, 0])
    own, other = unit_length(hopper.embeddings[0]), unit_length(collins.embeddings[0])
    assert same @ own > 0.95
    assert view @ other + 0.3 < view @ own < same @ own


def test_a_live_comparison_does_not_wait_for_its_view(studio, hopper, collins):
    may_render, turn = threading.Event(), studio.animator.turn
    studio.animator.turn = lambda jobs: may_render.wait() and turn(jobs)
    background, pair = BackgroundStudio(studio, 100), (posed(collins, 80), posed(hopper, 0))
    early = compare(background, *pair)
    assert early.turn is None
    np.testing.assert_array_equal(early.template_vector, compare(None, *pair).template_vector)
    may_render.set()
    wait_until(lambda: compare(background, *pair).turn)
    background.close()


def test_background_renders_keep_to_their_rate(studio, hopper):
    background = BackgroundStudio(studio, views_per_second=0.001)
    first, second = (
        (posed(hopper, 0), Turn(mirrored=False, yaw_degrees=45, pitch_degrees=0)) for _ in range(2)
    )
    background.order([first])
    wait_until(lambda: first[0].views)
    background.order([second])
    time.sleep(0.3)  # Ample for a render, were one allowed.
    background.close()
    assert not second[0].views


def test_a_failed_render_reaches_the_pipeline(studio, hopper, collins):
    studio.animator.turn = lambda _: 1 / 0
    background = BackgroundStudio(studio, 100)
    with pytest.raises(ZeroDivisionError):
        wait_until(lambda: compare(background, posed(collins, 80), posed(hopper, 0)).turn)
