"""What surrounds the networks, with a stand-in for them whose renders show a real face."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from sidelong_faces.animators.liveportrait import LivePortraitAnimator
from sidelong_faces.arrays import unit_length
from sidelong_faces.networks.liveportrait import LivePortrait
from sidelong_faces.networks.liveportrait.motion import Motion
from sidelong_faces.pose import HeadPose


class ShiftingNetwork(torch.nn.Module):
    """Reads a fixed pose, and renders the source enlarged and out of place."""

    def read(self, _images):
        return Motion(torch.tensor([[5.0, -60.0, 2.0]]), *[None] * 4)

    def forward(self, sources, degrees):
        self.asked = degrees
        return functional.interpolate(sources, scale_factor=2).roll((-40, 55), dims=(2, 3))


@pytest.fixture
def network(monkeypatch):
    stand_in = ShiftingNetwork()
    monkeypatch.setattr(LivePortrait, "from_files", lambda _: stand_in)
    return stand_in


def test_the_pose_that_the_motion_extractor_reads_is_the_one_rendered(
    network, models, hopper, collins
):
    animator = LivePortraitAnimator([], models.analyser, "cpu")
    animator.turn([(hopper.head, animator.driving_pose(collins.head))])
    assert network.asked.tolist() == [[5, -60, 2]]


def test_a_render_is_aligned_again(network, models, hopper):
    [crop] = LivePortraitAnimator([], models.analyser, "cpu").turn([(hopper.head, HeadPose())])
    view = models.analyser.recogniser.embed(crop[None])[0, 0]
    assert np.dot(unit_length(view), unit_length(hopper.embeddings[0])) > 0.9
