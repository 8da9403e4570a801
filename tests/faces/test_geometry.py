import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidelong_faces.arrays import floats
from sidelong_faces.geometry import (
    ALIGNED_LANDMARKS,
    fit_similarity,
    mirrored_landmarks,
    overlaps,
    restored,
    transformed,
)
from sidelong_faces.pictures import RgbPicture, warp
from sidelong_faces.pose import HeadPose, pose_classes

angles = st.floats(-90, 90)


@st.composite
def similarities(draw):
    linear = HeadPose(roll_degrees=draw(angles)).rotation()[:2, :2] * draw(st.floats(0.2, 4))
    return floats(
        np.column_stack([linear, draw(st.tuples(st.floats(-200, 200), st.floats(-200, 200)))])
    )


@given(similarities())
def test_alignment_undoes_any_similarity(transform):
    moved = transformed(ALIGNED_LANDMARKS, transform)
    np.testing.assert_allclose(
        transformed(moved, fit_similarity(moved, ALIGNED_LANDMARKS)), ALIGNED_LANDMARKS, atol=0.01
    )
    np.testing.assert_allclose(restored(moved, transform), ALIGNED_LANDMARKS, atol=0.01)


@given(similarities())
def test_a_warp_puts_a_spot_where_its_transform_says(transform):
    spot, wanted = floats([181, 142]), floats([30.3, 33.6])
    distances = np.linalg.norm(np.indices((400, 300)).T - spot, axis=2) * np.hypot(
        *transform[0, :2]
    )
    picture = RgbPicture(np.dstack([255 * np.exp(-((distances / 7) ** 2))] * 3).astype(np.uint8))
    transform[:, 2] += wanted - transformed(spot, transform)
    crop = warp(picture, transform, 64)[..., 0]
    np.testing.assert_allclose(np.average(np.indices((64, 64)).T, (0, 1), crop), wanted, atol=0.2)


def test_mirroring_exchanges_the_eyes():
    np.testing.assert_allclose(
        mirrored_landmarks(ALIGNED_LANDMARKS, 113), ALIGNED_LANDMARKS, atol=0.4
    )


def test_a_box_inside_another_overlaps_it_wholly():
    boxes = floats([[0, 0, 10, 10], [2, 2, 4, 4], [5, 0, 15, 10], [20, 20, 30, 30]])
    assert overlaps(boxes[:1], boxes).tolist() == [[1, 1, 0.5, 0]]


@pytest.mark.parametrize(
    ("total", "wanted"), [(0, 0), (25, 0), (26, 1), (45, 1), (75, 2), (90, 3), (91, 4)]
)
def test_pose_classes_are_the_papers(total, wanted):
    assert (
        HeadPose(-total / 2, total / 4, -total / 4).pose_class
        == pose_classes(np.float32([total, 40, 40]), yaw_only=True)
        == wanted
    )


@given(angles, angles, angles)
def test_a_mirror_image_has_the_same_class(yaw, pitch, roll):
    pose = HeadPose(yaw, pitch, roll)
    assert pose.mirrored().pose_class == pose.pose_class
