"""CFP and Pointing'04, each split into two halves that share no person."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from sidelong_faces.detection import Detection
from sidelong_faces.pose import HeadPose

HALVES = ("a", "b")


@dataclass(frozen=True)
class Photo:
    """One photo of a data set."""

    path: Path
    person: str
    half: str
    kind: Literal["frontal", "profile", "pointing"]
    true_pose: HeadPose | None = None


def cfp(data: Path) -> list[Photo]:
    """CFP's photos. Half `a` is the people of its first five folds."""
    root = data / "cfp"
    frontal_list = (root / "Protocol/Pair_list_F.txt").read_text().split()[1::2]
    half_of = {}
    for fold, pairs in enumerate(sorted(root.glob("Protocol/Split/FP/*/same.txt"))):
        for pair in pairs.read_text().split():
            frontal = Path(frontal_list[int(pair.split(",")[0]) - 1])
            half_of[frontal.parents[1].name] = HALVES[fold // 5]
    return [
        Photo(path, f"cfp{path.parents[1].name}", half_of[path.parents[1].name], kind)
        for kind in ("frontal", "profile")
        for path in sorted(root.glob(f"Data/Images/*/{kind}/*.jpg"))
    ]


def pointing(data: Path) -> list[Photo]:
    """Pointing'04's photos, but for heads that point straight up or down. Odd people are half `a`."""
    photos = []
    for path in sorted(data.glob("pointing04/Person*/*.jpg")):
        tilt, pan = map(float, re.findall(r"[+-]\d+", path.stem))
        number = int(path.parent.name.removeprefix("Person"))
        if abs(tilt) < 90:
            half = HALVES[1 - number % 2]
            photos.append(
                Photo(path, f"pointing{number:02}", half, "pointing", HeadPose(-pan, tilt))
            )
    return photos


def subject(faces: list[Detection], size: tuple[int, int]) -> Detection | None:
    """The face that a data set's photo is of: large, clear and near the middle."""

    def prominence(face: Detection) -> float:
        off_centre = np.linalg.norm(face.box[:2] + face.box[2:] - size) / 2
        return face.size_pixels * face.score**2 - float(off_centre)

    return max(faces, key=prominence, default=None)
