"""The profile-to-frontal revise mapping as its paper defines it, and its pose loss."""

import torch
from torch import Tensor, nn

from sidelong_faces.pose import POSE_CLASSES
from sidelong_faces.ptfrm import Ptfrm


class PtfrmNetwork(nn.Module):
    """A projection for each pose class, a linear layer and a batch norm.

    It starts as the identity, since the recogniser before it is already trained. The offset of
    each class is an addition: most of what a pose does to an embedding is to shift it.
    """

    def __init__(self, dimensions: int) -> None:
        super().__init__()
        self.projections = nn.Parameter(torch.eye(dimensions).repeat(POSE_CLASSES, 1, 1))
        self.offsets = nn.Parameter(torch.zeros(POSE_CLASSES, dimensions))
        self.linear = nn.Linear(dimensions, dimensions, bias=False)
        self.norm = nn.BatchNorm1d(dimensions)
        nn.init.eye_(self.linear.weight)

    def forward(self, embeddings: Tensor, classes: Tensor) -> tuple[Tensor, Tensor]:
        """From unit embeddings (B, D): the transformed feature Z, and the module's output."""
        by_class = torch.einsum("cij,bj->bci", self.projections, embeddings) + self.offsets
        transformed = by_class[torch.arange(len(classes)), classes]
        return transformed, self.norm(self.linear(transformed))

    def distance_from_identity(self) -> Tensor:
        """A penalty that keeps a few hundred people from undoing what millions taught."""
        identity = torch.eye(self.linear.in_features, device=self.offsets.device)
        matrices = torch.cat([self.projections, self.linear.weight[None]])
        return (matrices - identity).square().sum() + (self.norm.weight - 1).square().sum()

    @torch.no_grad()
    def folded(self, *, yaw_only: bool) -> Ptfrm:
        """The same map as in evaluation mode, as one matrix and offset for each class."""
        gains = self.norm.weight / (self.norm.get_buffer("running_var") + self.norm.eps).sqrt()
        shared = gains[:, None] * self.linear.weight
        shift = self.norm.bias - gains * self.norm.get_buffer("running_mean")
        matrices, offsets = shared @ self.projections, self.offsets @ shared.T + shift
        return Ptfrm(matrices.cpu().numpy(), offsets.cpu().numpy(), yaw_only)


class PoseLoss(nn.Module):
    """Half the squared distance from each person's centre, which follows the batches."""

    def __init__(self, centres: Tensor, centre_rate: float = 0.5) -> None:
        super().__init__()
        self.centres: Tensor
        self.register_buffer("centres", centres.clone())
        self._centre_rate = centre_rate

    def forward(self, transformed: Tensor, people: Tensor) -> Tensor:
        """The mean loss of a batch. In training mode, the centres then move by equation 4."""
        gaps = self.centres[people] - transformed
        if self.training:
            counts = torch.bincount(people, minlength=len(self.centres))
            totals = torch.zeros_like(self.centres).index_add_(0, people, gaps.detach())
            self.centres -= self._centre_rate * totals / (1 + counts[:, None])
        return gaps.square().sum(dim=1).mean() / 2
