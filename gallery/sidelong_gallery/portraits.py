"""Finds the faces in a photo or a clip that are good enough to enrol."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from sidelong_faces.analyser import Analyser
from sidelong_faces.errors import PictureError
from sidelong_faces.look import Look
from sidelong_faces.photos import read_photo
from sidelong_faces.pictures import Picture
from sidelong_faces.quality import Flaw, Standard, merit
from sidelong_faces.refinement import Sighting

ClipReader = Callable[[Path], Iterable[tuple[float, Picture]]]
"""Gives a few frames a second of a video file, each with its time in seconds."""

ENROLMENT_STANDARD = Standard(smallest_pixels=48, most_doubt=0.05, least_sharpness=0.43)
MAX_CLIP_SECONDS = 300
_CLIP_SUFFIXES = {
    ".mp4",
    ".m4v",
    ".mov",
    ".mkv",
    ".webm",
    ".avi",
    ".ts",
    ".mts",
    ".3gp",
    ".mpg",
    ".wmv",
}
_CLIP_YAW_STEP_DEGREES = 35
_BYSTANDER_SIZE, _BYSTANDER_SIZE_AT_EDGE = 0.2, 0.5
_REMEDIES: dict[Flaw, str] = {
    "too small": f"it must be at least {ENROLMENT_STANDARD.smallest_pixels} pixels high",
    "cut off": "use one that shows it whole",
    "too steep": "use one taken nearer to eye level",
    "too dark": "use one with more light on it",
    "unclear": "use a sharper one with nothing in front of the face",
}


@dataclass(frozen=True)
class Footage:
    """A few frames a second of a clip or a camera, each with its time in seconds."""

    origin: str
    label: str
    digest: str
    frames: Iterable[tuple[float, Picture]]


@dataclass(frozen=True, eq=False)
class Portrait:
    """A picture that is to become a template, once it is clear which of its faces is meant."""

    origin: str
    """What messages call it."""
    label: str
    digest: str
    merits: dict[Look, float]

    @property
    def looks(self) -> list[Look]:
        """Its faces, largest first."""
        return list(self.merits)


def digest_of(path: Path) -> str:
    """Tells a file that was enrolled before, whatever it is called now."""
    try:
        if path.exists() and not path.is_file():
            raise PictureError(f"{path}: not a regular file")
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise PictureError(f"{path}: {error.strerror}") from error


def is_clip(path: Path) -> bool:
    """Whether the file's name says that it is video."""
    return path.suffix.lower() in _CLIP_SUFFIXES


def from_photo(path: Path, digest: str, analyser: Analyser) -> Portrait:
    """Raises `PictureError`, with a remedy, unless the photo has a face worth enrolling."""
    sightings = analyser.sightings(read_photo(path))
    if not sightings:
        raise PictureError(f"{path}: no face found; use a photo that shows one clearly, upright")
    # The largest face is probably the one meant. If it is poor, another must not stand in for it.
    if flaw := ENROLMENT_STANDARD.flaw(sightings[0]):
        raise PictureError(f"{path}: the face is {flaw}; {_REMEDIES[flaw]}")
    sightings = _contenders(sightings)
    looks = analyser.looks([sighting.face for sighting in sightings])
    return Portrait(
        str(path), label_of(path), digest, dict(zip(looks, map(merit, sightings), strict=True))
    )


def from_footage(
    footage: Footage, analyser: Analyser, same_person: Callable[[Look, list[Look]], bool]
) -> list[Portrait]:
    """The best frame at each yaw, the most frontal first, of footage that shows one person."""
    best: dict[int, tuple[float, float, Look]] = {}
    latest: list[Look] = []
    origin = footage.origin
    for seconds, picture in footage.frames:
        if seconds > MAX_CLIP_SECONDS:
            raise PictureError(f"{origin}: longer than the limit of {MAX_CLIP_SECONDS} s; trim it")
        sightings = analyser.sightings(picture)
        if not sightings or ENROLMENT_STANDARD.flaw(sightings[0]):
            continue
        [look], worth = analyser.looks([sightings[0].face]), merit(sightings[0])
        known = latest + [each for _, _, each in best.values()]
        if len(_contenders(sightings)) > 1 or (known and not same_person(look, known)):
            raise PictureError(
                f"{origin}: seems to show a second person at {seconds:.1f} s; film one alone"
            )
        latest, step = [look], round(look.pose.yaw_degrees / _CLIP_YAW_STEP_DEGREES)
        if step not in best or worth > best[step][0]:
            best[step] = worth, seconds, look
    if not best:
        raise PictureError(
            f"{origin}: no frame shows a large, clear face; film from closer, in good light"
        )
    chosen = [best[step] for step in sorted(best, key=abs)]
    return [
        Portrait(origin, f"{footage.label}@{seconds:.1f}s", footage.digest, {look: worth})
        for worth, seconds, look in chosen
    ]


def _contenders(sightings: list[Sighting]) -> list[Sighting]:
    """The faces that a picture could be of. The largest is usable, but not always the right one."""
    largest = sightings[0].detection.size_pixels

    def contends(sighting: Sighting) -> bool:
        box = sighting.detection.box
        at_edge = (box[:2] <= 0).any() or (box[2:] >= sighting.face.picture.size).any()
        share = _BYSTANDER_SIZE_AT_EDGE if at_edge else _BYSTANDER_SIZE
        large = sighting.detection.size_pixels >= share * largest
        return large and not ENROLMENT_STANDARD.flaw(sighting)

    return [sightings[0], *filter(contends, sightings[1:])]


def label_of(path: Path) -> str:
    """What events call the file. Its name need not be valid text."""
    return path.name.encode(errors="replace").decode()
