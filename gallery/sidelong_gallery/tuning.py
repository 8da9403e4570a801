"""A PTFRM and the calibration that goes with it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sidelong_faces.arrays import Floats, floats
from sidelong_faces.look import Look
from sidelong_faces.models import Models
from sidelong_faces.pose import HeadPose
from sidelong_faces.ptfrm import Ptfrm
from sidelong_gallery.calibration import Calibration, Points, pair_kinds
from sidelong_gallery.store import Store


@dataclass(frozen=True)
class Tuning:
    """All that is fitted to a recogniser."""

    ptfrm: Ptfrm
    calibration: Calibration
    measured: bool = True
    """False while the calibration is only a strict guess."""

    def points(self, vectors: Floats, poses: Sequence[HeadPose]) -> Points:
        """Vectors that have been through PTFRM, ready for comparison."""
        return self.calibration.points(
            vectors, np.array([pose.pose_class for pose in poses], np.int64)
        )

    def vectors(self, looks: Sequence[Look]) -> Floats:
        """The unit vector of each look, by its real views alone."""
        return self.ptfrm.vectors(
            floats([look.embeddings for look in looks]),
            floats([look.pose.angles for look in looks]),
        )

    def real_points(self, looks: Sequence[Look]) -> Points:
        """Looks by their real views alone, ready for comparison."""
        return self.points(self.vectors(looks), [look.pose for look in looks])

    def scores(self, rows: Points, columns: Points, shift: float = 0.0) -> Floats:
        """(N, M), supposing that strangers here lie `shift` deviations higher than elsewhere."""
        deviations = self.calibration.deviations(rows, columns) - np.float32(shift)
        return self.calibration.scores(
            deviations, pair_kinds(rows.classes[:, None], columns.classes)
        )


def load_tuning(store: Store, models: Models) -> Tuning:
    """What was installed in the gallery, or else what Sidelong ships, or else a strict guess."""
    recogniser = models.analyser.recogniser
    if installed := store.fitted.tuning(recogniser.name):
        return Tuning(Ptfrm.from_bytes(installed[0]), Calibration.from_bytes(installed[1]))
    if shipped := models.shipped("calibration"):
        return Tuning(models.ptfrm(), Calibration.from_bytes(shipped))
    return Tuning(models.ptfrm(), Calibration.strict(recogniser.dimensions), measured=False)


def install_tuning(store: Store, recogniser: str, tuning: Tuning) -> None:
    """Keep it in the gallery. Running daemons take it up by themselves."""
    with store.transaction():
        store.fitted.install_tuning(
            recogniser, tuning.ptfrm.to_bytes(), tuning.calibration.to_bytes()
        )
        store.note(None, "installed a calibration")
