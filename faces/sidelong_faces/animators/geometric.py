"""An animator that needs no weights: it paints the source on a generic head and turns that."""

import cv2
import numpy as np

from sidelong_faces.animators.generic_head import LANDMARKS, surface
from sidelong_faces.arrays import Pixels
from sidelong_faces.face import Face
from sidelong_faces.geometry import fit_similarity, transformed
from sidelong_faces.pictures import whole
from sidelong_faces.pose import HeadPose


class GeometricAnimator:
    """One warp of about a millisecond. It cannot know how far a real nose or chin stands out."""

    def turn(self, source: Face, target: HeadPose) -> Pixels:
        projection = source.pose.rotation()[:2].T
        placement = fit_similarity(LANDMARKS @ projection, source.landmarks)
        seen = surface(target)
        places = transformed(seen.points @ projection, placement)
        painted = cv2.remap(whole(source.picture), places[..., 0], places[..., 1], cv2.INTER_LINEAR)
        return (painted * seen.coverage).astype(np.uint8)
