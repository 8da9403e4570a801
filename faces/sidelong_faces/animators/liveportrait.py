"""The paper's animator. A view takes milliseconds on a GPU and ten seconds on a CPU core."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from sidelong_faces.analyser import Analyser
from sidelong_faces.arrays import Pixels
from sidelong_faces.face import Face
from sidelong_faces.networks.liveportrait import LivePortrait
from sidelong_faces.pictures import RgbPicture, whole
from sidelong_faces.pose import HeadPose
from sidelong_faces.quality import Standard

# The source's face fills two fifths of a render's 512 pixels, so one far smaller is another.
_RENDER_STANDARD = Standard(smallest_pixels=120)
_GPU_BATCH = 8


class LivePortraitAnimator:
    """Renders in the framing of the head crop, then finds and aligns the face again."""

    name = "liveportrait-1"

    def __init__(self, checkpoints: Sequence[Path], analyser: Analyser, device: str) -> None:
        self._analyser = analyser
        self._device = torch.device(device)
        self._network = LivePortrait.from_files(checkpoints).to(self._device)
        self._on_gpu = self._device.type == "cuda"
        # A stream of their own keeps the other networks from queueing behind a render.
        self._stream = torch.cuda.Stream(self._device) if self._on_gpu else None  # type: ignore[no-untyped-call]

    def nearest_pose(self, wanted: HeadPose) -> HeadPose:
        """It attempts any."""
        return wanted

    @torch.inference_mode()
    def driving_pose(self, driving: Face) -> HeadPose:
        """The motion extractor's reading, so that no other estimator's error reaches the render."""
        pitch, yaw, roll = self._network.read(self._images([driving])).degrees[0].tolist()
        return HeadPose(-yaw, -pitch, roll)

    def turn(self, jobs: Sequence[tuple[Face, HeadPose]]) -> list[Pixels | None]:
        """The aligned crop of each head crop at its target pose; None if it shows no face."""
        batch = _GPU_BATCH if self._on_gpu else 1
        renders = (self.render(jobs[start : start + batch]) for start in range(0, len(jobs), batch))
        return [self._aligned(render) for group in renders for render in group]

    @torch.inference_mode()
    def render(self, jobs: Sequence[tuple[Face, HeadPose]]) -> Pixels:
        """(N, 512, 512, 3): the whole pictures."""
        # LivePortrait's depth runs away from the camera, which reverses pitch and yaw.
        angles = [[-pose.pitch_degrees, -pose.yaw_degrees, pose.roll_degrees] for _, pose in jobs]
        with self._own_stream():
            degrees = torch.tensor(angles, dtype=torch.float32, device=self._device)
            images: Tensor = self._network(self._images([source for source, _ in jobs]), degrees)
            return (images * 255).byte().permute(0, 2, 3, 1).contiguous().cpu().numpy()

    def _own_stream(self) -> AbstractContextManager[object]:
        return torch.cuda.stream(self._stream) if self._stream else nullcontext()

    def _images(self, heads: Sequence[Face]) -> Tensor:
        pixels = torch.from_numpy(np.stack([whole(head.picture) for head in heads]))
        return pixels.to(self._device).permute(0, 3, 1, 2) / 255

    def _aligned(self, render: Pixels) -> Pixels | None:
        sightings = self._analyser.sightings(RgbPicture(render))
        usable = sightings and not _RENDER_STANDARD.flaw(sightings[0])
        return sightings[0].face.aligned() if usable else None
