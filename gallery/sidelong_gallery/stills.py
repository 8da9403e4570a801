"""Identification in photos."""

from dataclasses import dataclass
from pathlib import Path

from sidelong_faces.analyser import Analyser
from sidelong_faces.errors import PictureError
from sidelong_faces.look import Look
from sidelong_faces.photos import read_photo
from sidelong_faces.pictures import Picture
from sidelong_faces.quality import Flaw, Standard
from sidelong_faces.refinement import Sighting
from sidelong_gallery.matching import Candidate, Match, Matcher

PHOTO_STANDARD = Standard(smallest_pixels=32)


@dataclass(frozen=True)
class Identification:
    """One face of a photo."""

    sighting: Sighting
    match: Match
    flaw: Flaw | None

    @property
    def named(self) -> Candidate | None:
        """A flawed face has candidates, but never a name."""
        return None if self.flaw else self.match.named


def identify_faces(photo: Picture, analyser: Analyser, matcher: Matcher) -> list[Identification]:
    """Every face of a photo, largest first. They share the photo's false-name budget."""
    sightings = analyser.sightings(photo)
    looks = analyser.looks([sighting.face for sighting in sightings])
    return [
        Identification(sighting, matcher.match(look, 1 / len(looks)), PHOTO_STANDARD.flaw(sighting))
        for sighting, look in zip(sightings, looks, strict=True)
    ]


def largest_face(path: Path, analyser: Analyser) -> Look:
    """Raises `PictureError` if the photo shows none that can be compared."""
    sightings = analyser.sightings(read_photo(path))
    if not sightings:
        raise PictureError(f"{path}: no face found")
    if flaw := PHOTO_STANDARD.flaw(sightings[0]):
        raise PictureError(f"{path}: the face is {flaw}")
    return analyser.looks([sightings[0].face])[0]
