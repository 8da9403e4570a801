"""What the recognisers' modules have in common."""

from abc import ABC, abstractmethod

from torch import Tensor, nn


class Backbone(nn.Module, ABC):
    """Takes (B, 112, 112, 3) aligned RGB bytes and gives embeddings, not of unit length."""

    @abstractmethod
    def features(self, faces_rgb: Tensor) -> Tensor:
        """The last feature maps, (B, channels, 7, 7)."""

    @abstractmethod
    def last_layers(self) -> nn.Sequential:
        """What turns those maps into an embedding, and may be trained further."""

    def forward(self, faces_rgb: Tensor) -> Tensor:
        embeddings: Tensor = self.last_layers()(self.features(faces_rgb))
        return embeddings
