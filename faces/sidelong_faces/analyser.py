"""From a picture to looks: the steps that enrolment, stills and video all share."""

from collections.abc import Sequence
from dataclasses import dataclass

from sidelong_faces.detection import Detector
from sidelong_faces.face import Face, aligned_cuts
from sidelong_faces.look import Look
from sidelong_faces.pictures import Picture
from sidelong_faces.recognition import Recogniser
from sidelong_faces.refinement import Refiner, Sighting


@dataclass(frozen=True)
class Analyser:
    """The three networks that every face passes through. Any thread may call it."""

    detector: Detector
    refiner: Refiner
    recogniser: Recogniser

    def sightings(self, photo: Picture) -> list[Sighting]:
        """The faces of a still, largest first."""
        return self.refiner.refine([(photo, found) for found in self.detector.in_photo(photo)])

    def looks(self, faces: Sequence[Face], glances: Sequence[bool] | None = None) -> list[Look]:
        """Align and embed each face and, unless a glance will do, its mirror image."""
        if not faces:
            return []
        embeddings = self.recogniser.embed(aligned_cuts(faces), glances)
        return [Look(face.head(), pair) for face, pair in zip(faces, embeddings, strict=True)]
