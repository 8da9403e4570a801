"""Turns a data set's photos into looks."""

import io
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from sidelong_faces.analyser import Analyser
from sidelong_faces.arrays import floats
from sidelong_faces.detection import Detection
from sidelong_faces.face import Face
from sidelong_faces.geometry import ALIGNED_LANDMARKS
from sidelong_faces.look import Look
from sidelong_faces.photos import decode_photo, read_photo
from sidelong_faces.pictures import Size
from sidelong_faces.progress import Progress, no_progress
from sidelong_gallery.evaluation.dataset import Photo
from sidelong_gallery.templates import compressed

_FACE_IN_AN_ALIGNED_CROP = floats([16, 6, 96, 116])
_MOST_WORKERS = 8


def subject(faces: list[Detection], size: Size) -> Detection | None:
    """The face that a data set's photo is of: large, clear and near the middle."""

    def prominence(face: Detection) -> float:
        return face.size_pixels * face.score**2 - float(
            np.linalg.norm(face.centre - floats(size) / 2)
        )

    return max(faces, key=prominence, default=None)


def face_of(photo: Photo, analyser: Analyser, *, refined: bool = True) -> Face | None:
    """The photo's subject. Unless `refined`, it keeps the detector's landmarks."""
    if isinstance(photo.source, bytes):  # A pack's alignment is part of its protocol.
        picture = decode_photo(io.BytesIO(photo.source), "a picture in the pack")
        found: Detection | None = Detection(_FACE_IN_AN_ALIGNED_CROP, ALIGNED_LANDMARKS, 1.0)
        refined = False
    else:
        picture = read_photo(photo.source)
        found = subject(analyser.detector.in_photo(picture), picture.size)
    if found is None:
        return None
    face = analyser.refiner.refine([(picture, found)])[0].face
    return face if refined else replace(face, landmarks=found.landmarks)


def looks_of(
    photos: Sequence[Photo],
    analyser: Analyser,
    progress: Progress = no_progress,
    *,
    refined: bool = True,
) -> list[Look | None]:
    """A look for each photo, or None where no face was found."""

    def look_of(photo: Photo) -> Look | None:
        face = face_of(photo, analyser, refined=refined)
        if face is None:
            return None
        [look] = analyser.looks([face])
        return replace(look, head=compressed(look.head))  # Thousands are held at once.

    with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), _MOST_WORKERS)) as pool:
        looks = pool.map(look_of, photos)
        return [look for _, look in zip(progress(photos, "Embedding"), looks, strict=True)]
