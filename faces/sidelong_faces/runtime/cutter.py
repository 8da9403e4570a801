"""Makes crops of video frames in torch: colour conversion, resizing and alignment in one step."""

import math
from collections import defaultdict
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from sidelong_faces.arrays import Floats, floats
from sidelong_faces.cuts import Batch, Cut, Cuts, Planar

_MOST_SAMPLES_ACROSS = 4
_PIXELS_AT_A_TIME = 1 << 26


class Cutter:
    """Uploads each frame once, however often it is cut, and never waits for the device."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._frames: WeakKeyDictionary[Planar, Tensor] = WeakKeyDictionary()

    def __call__(self, batch: Batch) -> Tensor:
        """(N, H, W, 3) bytes on the device."""
        if not isinstance(batch, Cuts):
            return self._uploaded(batch)
        pictures = [cut.picture for cut in batch.cuts if isinstance(cut.picture, Planar)]
        if len(pictures) < len(batch.cuts):  # A photo is far larger than its crops.
            return self._uploaded(np.asarray(batch))
        groups = defaultdict(list)
        for row, (picture, cut) in enumerate(zip(pictures, batch.cuts, strict=True)):
            groups[picture.planes[0].shape, _samples_across(cut)].append(row)
        crops = torch.empty(
            (len(pictures), *batch.shape, 3), dtype=torch.uint8, device=self._device
        )
        for (size, samples), rows in groups.items():
            step = max(1, _PIXELS_AT_A_TIME // math.prod(size))
            for part in (rows[start : start + step] for start in range(0, len(rows), step)):
                cuts = [(pictures[row], batch.cuts[row]) for row in part]
                crops[self._uploaded(np.array(part))] = self._cut(cuts, batch.shape, samples)
        return torch.cat([crops, crops.flip(2)]) if batch.mirrored_too else crops

    def _cut(
        self, cuts: Sequence[tuple[Planar, Cut]], shape: tuple[int, int], samples: int
    ) -> Tensor:
        """Crops of frames of one size. Each pixel is the mean of `samples` squared places."""
        luma, chroma, _ = cuts[0][0].planes
        frames = torch.stack([self._frame(picture) for picture, _ in cuts]).float()
        planes = (
            frames[:, : luma.size].reshape(-1, 1, *luma.shape),
            frames[:, luma.size :].reshape(-1, 2, *chroma.shape),
        )
        placements = self._uploaded(
            _placements(floats([cut.transform for _, cut in cuts]), shape, luma.shape)
        )
        grid = functional.affine_grid(
            placements, [len(cuts), 1, shape[0] * samples, shape[1] * samples], align_corners=False
        )
        yuv = [
            functional.grid_sample(plane, grid, padding_mode="border", align_corners=False)
            for plane in planes
        ]
        # The fourth channel is the constant of the colour matrix. All four are 0 outside the frame.
        inside = (grid.abs().amax(dim=3) <= 1)[:, None]
        values = functional.avg_pool2d(torch.cat([*yuv, inside], dim=1) * inside, samples)
        rgb = torch.einsum(
            "nij,njyx->nyxi",
            self._uploaded(floats([picture.to_rgb for picture, _ in cuts])),
            values,
        )
        shown = floats([np.ones(shape[1]) if cut.shown is None else cut.shown for _, cut in cuts])
        return (rgb.clamp(0, 255) * self._uploaded(shown)[:, None, :, None]).round().byte()

    def _frame(self, picture: Planar) -> Tensor:
        if picture not in self._frames:
            self._frames[picture] = self._uploaded(*picture.planes)
        return self._frames[picture]

    def _uploaded(self, *arrays: NDArray[np.generic]) -> Tensor:
        """One array as it is, or several end to end. Pinned memory lets the copy run unattended."""
        kind = torch.from_numpy(np.empty(0, arrays[0].dtype)).dtype
        staged = torch.empty(
            sum(array.size for array in arrays), dtype=kind, pin_memory=self._device.type == "cuda"
        )
        for array, part in zip(
            arrays, torch.split(staged, [array.size for array in arrays]), strict=True
        ):
            part.numpy().reshape(array.shape)[...] = array
        sent = staged.to(self._device, non_blocking=True)
        return sent.reshape(arrays[0].shape) if len(arrays) == 1 else sent


def _samples_across(cut: Cut) -> int:
    """Bilinear sampling aliases once it skips pixels."""
    return min(
        math.ceil(1 / (1.5 * math.hypot(*cut.transform[:, 0].tolist()))), _MOST_SAMPLES_ACROSS
    )


def _placements(transforms: Floats, crop: Sequence[int], frame: Sequence[int]) -> Floats:
    """From crop to frame, where both run from -1 to 1, given transforms from frame to crop."""

    def to_pixels(height: int, width: int) -> Floats:
        return floats(
            [[width / 2, 0, (width - 1) / 2], [0, height / 2, (height - 1) / 2], [0, 0, 1]]
        )

    square = np.concatenate([transforms, np.tile([0.0, 0, 1], (len(transforms), 1, 1))], axis=1)
    return floats(np.linalg.solve(square @ to_pixels(*frame), to_pixels(*crop)[None])[:, :2])
