"""CFP and Pointing'04, each split into two halves that share no person."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sidelong_faces.pose import HeadPose
from sidelong_gallery.evaluation.layouts import read_dataset


@dataclass(frozen=True)
class Photo:
    """One photo of a data set."""

    path: Path
    person: str
    half: int
    kind: Literal["frontal", "profile", "pointing"]
    true_pose: HeadPose | None = None


def cfp(data: Path) -> list[Photo]:
    """CFP's photos, frontal ones first. Half 0 is the people of its first five folds."""
    return [
        Photo(
            path,
            f"cfp{photo.person}",
            photo.half,
            "frontal" if path.parent.name == "frontal" else "profile",
        )
        for photo in read_dataset(data / "cfp").photos
        if isinstance(path := photo.source, Path)
    ]


def pointing(data: Path) -> list[Photo]:
    """Pointing'04's photos, but for heads that point straight up or down. Odd people are half 0."""
    photos = []
    for path in sorted(data.glob("pointing04/Person*/*.jpg")):
        tilt, pan = map(float, re.findall(r"[+-]\d+", path.stem))
        number = int(path.parent.name.removeprefix("Person"))
        if abs(tilt) < 90:
            half = 1 - number % 2
            photos.append(
                Photo(path, f"pointing{number:02}", half, "pointing", HeadPose(-pan, tilt))
            )
    return photos
