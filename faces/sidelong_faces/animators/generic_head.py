"""A head of average proportions, and what a camera sees of it at any pose.

The origin lies behind the tip of the nose, at the depth of the eyes. x runs right, y down and z
towards a frontal camera, in pixels of the aligned crop: about 1.8 mm each.
"""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from sidelong_faces.arrays import Floats, floats
from sidelong_faces.geometry import ALIGNED_LANDMARKS, ALIGNED_SIDE, fit_similarity, restored
from sidelong_faces.pose import HeadPose

LANDMARKS = floats([[-17.6, -20.3, 0], [17.6, -20.3, 0], [0, 0, 17], [-14.6, 20.4, 1], [14.6, 20.4, 1]])

_WIDEST_DEPTH = -42
_SQUARENESS = 2.3
# From crown to neck: the height, the half width, the depth of the front, and the nose's relief.
_SLICES = floats(
    [
        [-88, 5, -36, 0],
        [-76, 27, -12, 0],
        [-58, 39, 1, 0],
        [-32, 42, 8, 0],
        [-22, 42, 5, 1],
        [-10, 42, 6, 6],
        [0, 41, 7, 11],
        [7, 40, 8, 2],
        [18, 38, 9, 2],
        [29, 35, 5, 0],
        [39, 31, 6, 0],
        [46, 28, -4, 0],
        [51, 27, -24, 0],
        [90, 27, -26, 0],
    ]
).T
_NOSE_HALF_WIDTH, _SOCKET_DEPTH, _SOCKET_RADIUS = 7.5, 3, 10
_RAYS_PER_SIDE = 56
_DEPTHS = floats(np.arange(60, -90, -3))


@dataclass(frozen=True, eq=False)
class Surface:
    """For each pixel of an aligned crop, the point of the head that it shows."""

    points: Floats
    """(112, 112, 3). What lies behind the ears is moved to the head's edge."""
    coverage: Floats
    """(112, 112, 1), from 0 on the background to 1 on the head."""


@lru_cache(maxsize=128)
def surface(pose: HeadPose) -> Surface:
    """Cast a ray through each pixel, at half resolution since the head is smooth."""
    rotation = pose.rotation()
    alignment = fit_similarity((LANDMARKS @ rotation.T)[:, :2], ALIGNED_LANDMARKS)
    centres = (np.arange(_RAYS_PER_SIDE) + 0.5) * ALIGNED_SIDE / _RAYS_PER_SIDE - 0.5
    origins = restored(floats(np.dstack(np.meshgrid(centres, centres))), alignment) @ rotation[:2]

    inside = _depth_inside(origins[:, :, None] + _DEPTHS[:, None] * rotation[2])
    hit = inside.max(axis=2) > 0
    # A ray that misses keeps its nearest point, so that the map stays smooth at the outline.
    step = np.maximum(np.where(hit, (inside > 0).argmax(axis=2), inside.argmax(axis=2)), 1)
    after, before = (np.take_along_axis(inside, step[..., None] - n, axis=2) for n in (0, 1))
    overshoot = np.clip(after / np.maximum(after - before, 1e-6), 0, 1)
    points = origins + (_DEPTHS[step, None] + overshoot * (_DEPTHS[0] - _DEPTHS[1])) * rotation[2]

    x, y, z = np.moveaxis(points, 2, 0)
    edge = np.sign(x) * np.interp(y, _SLICES[0], _SLICES[1])
    points = np.dstack([np.where(z < _WIDEST_DEPTH, edge, x), y, np.maximum(z, _WIDEST_DEPTH)])
    enlarged = floats(cv2.resize(floats(np.dstack([points, hit])), (ALIGNED_SIDE, ALIGNED_SIDE)))
    return Surface(enlarged[..., :3].copy(), enlarged[..., 3:].copy())


def _depth_inside(points: Floats) -> Floats:
    """Positive inside the head and negative outside. Each slice is a superellipse."""
    x, y, z = np.moveaxis(points, -1, 0)
    half_width, front, nose = (floats(np.interp(y, _SLICES[0], column)) for column in _SLICES[1:])
    from_eye = np.hypot(np.abs(x) - LANDMARKS[1, 0], y - LANDMARKS[1, 1])
    front += nose * np.exp(-np.square(x / _NOSE_HALF_WIDTH))
    front -= _SOCKET_DEPTH * np.exp(-np.square(from_eye / _SOCKET_RADIUS))
    across, along = np.abs(x / half_width), np.abs((z - _WIDEST_DEPTH) / (front - _WIDEST_DEPTH))
    return floats(1 - (across**_SQUARENESS + along**_SQUARENESS) ** (1 / _SQUARENESS))
