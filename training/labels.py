"""Finds the face in each training photo and has the teacher label its landmarks."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sidelong_faces.arrays import Floats, Pixels, floats
from sidelong_faces.detection import Detector
from sidelong_faces.photos import read_photo
from sidelong_faces.pose import HeadPose
from sidelong_gallery.evaluation.embedding import subject
from training.datasets import Photo
from training.teacher import Teacher

_BOX_AND_LANDMARKS = 4 + 10


@dataclass(frozen=True, eq=False)
class Example:
    """A photo with its face's box and model-labelled landmarks."""

    photo: Photo
    pixels: Pixels
    box: Floats
    landmarks: Floats
    pose: HeadPose | None


def labelled(photos: list[Photo], detector: Detector, teacher: Path, cache: Path) -> list[Example]:
    """The photos in which both networks find a face. The labels are kept in the file `cache`."""
    if not cache.exists():
        np.save(cache, _labels(photos, detector, Teacher(teacher)))
    return [
        Example(
            photo, read_photo(photo.path).pixels, row[:4], row[4:].reshape(5, 2), photo.true_pose
        )
        for photo, row in zip(photos, np.load(cache), strict=True)
        if np.isfinite(row).all()
    ]


def _labels(photos: list[Photo], detector: Detector, teacher: Teacher) -> Floats:
    def label(photo: Photo) -> Floats:
        picture = read_photo(photo.path)
        face = subject(detector.in_photo(picture), picture.size)
        landmarks = teacher.landmarks(picture, face) if face else None
        if face is None or landmarks is None:
            return floats([np.nan] * _BOX_AND_LANDMARKS)
        return floats([*face.box, *landmarks.ravel()])

    with ThreadPoolExecutor(4) as pool:
        return np.stack(list(pool.map(label, photos)))
