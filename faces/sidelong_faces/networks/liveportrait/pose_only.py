"""The four networks together: a head crop at other angles, with nothing else changed."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn

from sidelong_faces.networks.checkpoints import fill, read_state
from sidelong_faces.networks.liveportrait.appearance import AppearanceExtractor
from sidelong_faces.networks.liveportrait.generator import Generator, without_spectral_norm
from sidelong_faces.networks.liveportrait.motion import Motion, MotionExtractor
from sidelong_faces.networks.liveportrait.warping import WarpingNetwork


class LivePortrait(nn.Module):
    """Images are (B, 3, H, W) RGB in 0..1, of side 256 going in and 512 coming out."""

    def __init__(self) -> None:
        super().__init__()
        self.appearance = AppearanceExtractor()
        self.motion = MotionExtractor()
        self.warping = WarpingNetwork()
        self.generator = Generator()

    @classmethod
    def from_files(cls, paths: Sequence[Path]) -> Self:
        """Load the appearance, motion, warping and generator checkpoints, in that order."""
        portrait = cls()
        for network, path in zip(portrait.children(), paths, strict=True):
            fill(network, without_spectral_norm(read_state(path)), path)
        return portrait.eval()

    def read(self, images: Tensor) -> Motion:
        """The pose, expression and keypoints of each head."""
        with _half_precision_on_gpu(images):
            motion: Motion = self.motion(images)
        return motion

    def forward(self, sources: Tensor, degrees: Tensor) -> Tensor:
        """Each source at `degrees` (B, 3). It keeps its own place in the crop."""
        motion = self.read(sources)
        keypoints = motion.keypoints(motion.degrees), motion.keypoints(degrees)
        with _half_precision_on_gpu(sources):
            images: Tensor = self.generator(self.warping(self.appearance(sources), *keypoints))
        return images.float()


def _half_precision_on_gpu(images: Tensor) -> torch.autocast:
    return torch.autocast("cuda", torch.float16, enabled=images.is_cuda)
