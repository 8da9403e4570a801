"""Trains PTFRM with the paper's joint loss: softmax, plus 0.005 of the pose loss."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sidelong_faces.arrays import unit_length
from sidelong_faces.networks.ptfrm import PoseLoss, PtfrmNetwork
from sidelong_faces.ptfrm import Ptfrm
from sidelong_gallery.fitting.samples import Samples

POSE_LOSS_WEIGHT = 0.005
_BATCH, _STEPS, _LEARNING_RATE = 256, 600, 3e-3
_SOFTMAX_SCALE = 5.0
_HOLD = 0.1


def fit_ptfrm(
    samples: Samples, *, yaw_only: bool = False, hold: float = _HOLD, scale: float = _SOFTMAX_SCALE
) -> Ptfrm:
    """The same samples always give the same weights."""
    dimensions = samples.embeddings.shape[2]
    classes = torch.tensor(
        [pose.yaw_class if yaw_only else pose.pose_class for pose in samples.poses]
    )
    people = torch.from_numpy(np.unique(samples.people, return_inverse=True)[1])
    embeddings = torch.from_numpy(unit_length(samples.embeddings))
    centres = torch.zeros(int(people.max()) + 1, dimensions).index_add_(
        0, people, embeddings.mean(1)
    )
    centres /= torch.bincount(people)[:, None]
    network, classifier = PtfrmNetwork(dimensions), nn.Parameter(centres - centres.mean(dim=0))
    pose_loss = PoseLoss(centres * dimensions**0.5)
    optimiser = torch.optim.Adam([*network.parameters(), classifier], _LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, _STEPS)
    chances = torch.bincount(classes).float().rsqrt()[classes]
    random = torch.Generator().manual_seed(0)
    for _ in range(_STEPS):
        rows = torch.multinomial(chances, _BATCH, replacement=True, generator=random)
        views = torch.randint(2, (_BATCH,), generator=random)
        transformed, output = network(embeddings[rows, views], classes[rows])
        logits = scale * functional.normalize(output) @ functional.normalize(classifier).T
        loss = functional.cross_entropy(logits, people[rows])
        loss += POSE_LOSS_WEIGHT * pose_loss(transformed * dimensions**0.5, people[rows])
        optimiser.zero_grad()
        (loss + hold * network.distance_from_identity()).backward()
        optimiser.step()
        schedule.step()
    return network.eval().folded(yaw_only=yaw_only)
