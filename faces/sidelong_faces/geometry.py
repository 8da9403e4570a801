"""Boxes, landmarks and the transforms between a picture and its crops.

A box is (left, top, right, bottom). Landmarks are (5, 2): the eye on the picture's left, the
other eye, the tip of the nose, and the corners of the mouth in the same order as the eyes.
"""

import numpy as np

from sidelong_faces.arrays import Floats, floats

ALIGNED_SIDE = 112
ALIGNED_LANDMARKS = floats(
    [
        [38.2946, 51.6963],
        [73.5318, 51.5014],
        [56.0252, 71.7366],
        [41.5493, 92.3655],
        [70.7299, 92.2041],
    ]
)
"""Where ArcFace-style recognisers, SFace among them, expect the landmarks."""

MIRRORED_ORDER = [1, 0, 2, 4, 3]


def fit_similarity(points: Floats, targets: Floats) -> Floats:
    """The (2, 3) rotation, scaling and shift that best moves `points` onto `targets`."""
    source, target = points @ [1, 1j], targets @ [1, 1j]
    centred = source - source.mean()
    turn = np.vdot(centred, target) / max(float(np.vdot(centred, centred).real), 1e-9)
    shift = target.mean() - turn * source.mean()
    return floats([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def transformed(points: Floats, transform: Floats) -> Floats:
    """`points` (..., 2) after `transform`."""
    return floats(points @ transform[:, :2].T + transform[:, 2])


def restored(points: Floats, transform: Floats) -> Floats:
    """`points` (..., 2) as they were before `transform`."""
    (a, b), (c, d) = transform[:, :2].tolist()
    return floats((points - transform[:, 2]) @ (floats([[d, -c], [-b, a]]) / (a * d - b * c)))


def mirrored_landmarks(landmarks: Floats, width: int) -> Floats:
    """The landmarks (..., 5, 2) of the mirror image of a picture `width` pixels wide."""
    return floats(landmarks[..., MIRRORED_ORDER, :] * [-1, 1] + [width - 1, 0])


def box_window(box: Floats, zoom_out: float, side: int) -> Floats:
    """The transform to a crop centred on `box` that spans `zoom_out` times its longer side."""
    scale = side / (zoom_out * max(box[2:] - box[:2]))
    shift = (side - 1) / 2 - scale * (box[:2] + box[2:]) / 2
    return floats([[scale, 0, shift[0]], [0, scale, shift[1]]])


def overlaps(boxes: Floats, others: Floats) -> Floats:
    """(N, M): for each pair of boxes, the share of the smaller that both cover."""
    near = np.maximum(boxes[:, None, :2], others[:, :2])
    far = np.minimum(boxes[:, None, 2:], others[:, 2:])
    shared, areas, other_areas = (
        sides[..., 0] * sides[..., 1]
        for sides in (
            np.maximum(far - near, 0),
            boxes[:, 2:] - boxes[:, :2],
            others[:, 2:] - others[:, :2],
        )
    )
    return floats(shared / np.maximum(np.minimum(areas[:, None], other_areas), 1e-9))
