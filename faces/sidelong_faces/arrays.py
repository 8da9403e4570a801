"""The array types that pass between stages."""

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
"""RGB bytes, (height, width, 3), or a batch of such."""

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]


def floats(values: object) -> Floats:
    """`values` as a float32 array, copied only if it is not one already."""
    return np.asarray(values, np.float32)


def unit_length(vectors: Floats) -> Floats:
    """Scale along the last axis to length one. A zero vector stays zero."""
    return floats(vectors / np.sqrt(np.vecdot(vectors, vectors)[..., None] + np.float32(1e-24)))
