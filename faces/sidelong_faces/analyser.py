"""From a picture to looks: the steps that enrolment, stills and video all share."""

from collections.abc import Sequence
from dataclasses import dataclass

from sidelong_faces.arrays import Floats
from sidelong_faces.cuts import Cuts
from sidelong_faces.detection import Detector
from sidelong_faces.face import Face, aligned_cuts
from sidelong_faces.geometry import ALIGNED_SIDE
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

    def looks(self, faces: Sequence[Face]) -> list[Look]:
        """Align and embed each face and its mirror image."""
        return _looks(faces, self.recogniser.embed(aligned_cuts(faces))) if faces else []

    def glances(self, faces: Sequence[Face], mirrored: Sequence[bool]) -> list[Look]:
        """Looks at half the cost: either the face or its mirror image stands for both."""
        if not faces:
            return []
        cuts = [face.alignment(mirrored=each) for face, each in zip(faces, mirrored, strict=True)]
        embeddings = self.recogniser.network(Cuts(cuts, (ALIGNED_SIDE, ALIGNED_SIDE)))
        return _looks(faces, embeddings[:, None].repeat(2, axis=1))


def _looks(faces: Sequence[Face], embeddings: Floats) -> list[Look]:
    return [Look(face.head(), pair) for face, pair in zip(faces, embeddings, strict=True)]
