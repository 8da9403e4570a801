"""Trains PTFRM with the paper's joint loss: softmax, plus 0.005 of the pose loss."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from torch.optim import Optimizer
from torch.optim.lr_scheduler import CosineAnnealingLR, LRScheduler

from sidelong_faces.arrays import Floats, Integers
from sidelong_faces.networks.ptfrm import PoseLoss, PtfrmNetwork
from sidelong_faces.pose import pose_classes
from sidelong_faces.progress import Progress, no_progress
from sidelong_faces.ptfrm import Ptfrm
from sidelong_gallery.fitting.samples import Samples

POSE_LOSS_WEIGHT = 0.005
STEPS = 600
_BATCH, _LEARNING_RATE = 256, 3e-3
_BACKBONE_LEARNING_RATE = 1e-3
"""As a share of each tensor's own size, since published tensors differ widely in scale."""
# A soft softmax and a firm hold on the identity. A free PTFRM overfits a few hundred people.
_SOFTMAX_SCALE, _HOLD = 5.0, 0.1
_STEPS_PER_CHECKPOINT = 50


@dataclass(frozen=True, eq=False)
class Backbone:
    """A recogniser's last layers, to be trained in place along with PTFRM, and their inputs."""

    last_layers: nn.Module
    features: NDArray[np.float16]
    """(photos, 2, channels, 7, 7). It may be a map of a file."""
    rows: Integers
    """Where each sample is in `features`."""

    def embed(self, samples: Integers, views: Integers) -> Tensor:
        """The embeddings of one view of each sample."""
        embeddings: Tensor = self.last_layers(
            torch.from_numpy(self.features[self.rows[samples], views]).float()
        )
        return embeddings

    @torch.no_grad()
    def embed_all(self) -> Floats:
        """(samples, 2, D), by the layers as they are now."""
        chunks = np.array_split(np.arange(len(self.rows)), -(-len(self.rows) // _BATCH))
        views = [
            torch.cat([self.embed(chunk, np.full_like(chunk, view)) for chunk in chunks])
            for view in (0, 1)
        ]
        return torch.stack(views, dim=1).numpy()


class _Objective(nn.Module):
    """All that training changes."""

    def __init__(self, centres: Tensor, backbone: Backbone | None) -> None:
        super().__init__()
        self.ptfrm = PtfrmNetwork(centres.shape[1])
        self.classifier = nn.Parameter(centres - centres.mean(dim=0))
        # The paper's features are not of unit length, and its weight suits theirs.
        self.feature_scale = centres.shape[1] ** 0.5
        self.pose_loss = PoseLoss(centres * self.feature_scale)
        self.last_layers = backbone.last_layers.requires_grad_() if backbone else nn.Identity()

    def forward(self, embeddings: Tensor, classes: Tensor, people: Tensor) -> Tensor:
        transformed, output = self.ptfrm(functional.normalize(embeddings), classes)
        logits = (
            _SOFTMAX_SCALE * functional.normalize(output) @ functional.normalize(self.classifier).T
        )
        pose_loss: Tensor = self.pose_loss(transformed * self.feature_scale, people)
        hold = _HOLD * self.ptfrm.distance_from_identity()
        return functional.cross_entropy(logits, people) + POSE_LOSS_WEIGHT * pose_loss + hold


def fit_ptfrm(
    samples: Samples,
    *,
    yaw_only: bool = False,
    steps: int = STEPS,
    backbone: Backbone | None = None,
    checkpoint: Path | None = None,
    progress: Progress = no_progress,
) -> Ptfrm:
    """The same samples give the same weights, whether or not it resumes from `checkpoint`."""
    classes = torch.tensor(pose_classes(samples.angles, yaw_only=yaw_only))
    people = torch.from_numpy(np.unique(samples.people, return_inverse=True)[1])
    embeddings = functional.normalize(torch.tensor(samples.embeddings), dim=2)
    totals = torch.zeros(samples.people_count, embeddings.shape[2]).index_add_(
        0, people, embeddings.mean(1)
    )
    objective = _Objective(totals / torch.bincount(people)[:, None], backbone)
    optimiser = _optimiser(objective)
    schedule = CosineAnnealingLR(optimiser, steps)
    parts: list[nn.Module | Optimizer | LRScheduler] = [objective, optimiser, schedule]
    if checkpoint and checkpoint.exists():
        for part, state in zip(parts, torch.load(checkpoint, weights_only=True), strict=True):
            part.load_state_dict(state)

    chances = torch.bincount(classes).float().rsqrt()[classes]  # Rare poses are drawn more often.
    for step in progress(range(schedule.last_epoch, steps), "Training"):
        random = torch.Generator().manual_seed(step)
        rows = torch.multinomial(chances, _BATCH, replacement=True, generator=random)
        views = torch.randint(2, (_BATCH,), generator=random)
        batch = backbone.embed(rows.numpy(), views.numpy()) if backbone else embeddings[rows, views]
        optimiser.zero_grad()
        objective(batch, classes[rows], people[rows]).backward()
        optimiser.step()
        schedule.step()
        if checkpoint and schedule.last_epoch % _STEPS_PER_CHECKPOINT == 0:
            torch.save([part.state_dict() for part in parts], checkpoint.with_suffix(".draft"))
            checkpoint.with_suffix(".draft").replace(checkpoint)
    return objective.ptfrm.eval().folded(yaw_only=yaw_only)


def _optimiser(objective: _Objective) -> Optimizer:
    published: list[dict[str, Any]] = [
        {
            "params": [tensor],
            "lr": _BACKBONE_LEARNING_RATE * tensor.detach().square().mean().sqrt().item(),
        }
        for tensor in objective.last_layers.parameters()
    ]
    own = {"params": [*objective.ptfrm.parameters(), objective.classifier]}
    return torch.optim.Adam([own, *published], _LEARNING_RATE)
