import numpy as np
import torch

from sidelong_faces.arrays import floats, unit_length
from sidelong_faces.networks.ptfrm import PoseLoss, PtfrmNetwork
from sidelong_faces.pose import HeadPose
from sidelong_faces.ptfrm import Ptfrm

POSES = [HeadPose(yaw) for yaw in (0, 30, -60, 80, -95)]


def test_the_folded_map_is_the_trained_module():
    torch.manual_seed(0)
    network = PtfrmNetwork(16)
    for parameter in network.parameters():
        parameter.data += 0.3 * torch.randn_like(parameter)
    embeddings, classes = torch.nn.functional.normalize(torch.randn(5, 16)), torch.arange(5)
    network(embeddings, classes)  # Moves the batch norm's statistics.
    wanted = network.eval()(embeddings, classes)[1].detach().numpy()
    stored = Ptfrm.from_bytes(network.folded(yaw_only=False).to_bytes())
    np.testing.assert_allclose(
        stored.vectors(7 * embeddings.numpy()[:, None], floats([pose.angles for pose in POSES])),
        unit_length(wanted),
        atol=1e-5,
    )


def test_the_pose_loss_and_its_centres_follow_the_papers_equations():
    loss = PoseLoss(torch.tensor([[0.0, 0], [5, 5], [9, 9]]), centre_rate=1)
    value = loss(torch.tensor([[3.0, 0], [0, 3], [5, 7]]), torch.tensor([0, 0, 1]))
    assert value.item() == np.float32((9 + 9 + 4) / 3 / 2)
    assert loss.centres.tolist() == [[1, 1], [5, 6], [9, 9]]


def test_the_shipped_weights_treat_each_class_in_its_own_way(models, hopper):
    vectors = models.ptfrm().vectors(
        np.stack([hopper.embeddings] * 5), floats([pose.angles for pose in POSES])
    )
    cosines = (vectors @ vectors.T)[np.triu_indices(5, 1)]
    assert 0.8 < cosines.min() <= cosines.max() < 0.9999
