"""Embeds a folder of people for fitting, in files that let an interrupted run go on."""

import hashlib
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.format import open_memmap
from numpy.typing import DTypeLike, NDArray

from sidelong_faces.arrays import Floats, Integers, Pixels
from sidelong_faces.errors import PictureError
from sidelong_faces.geometry import ALIGNED_SIDE
from sidelong_faces.models import Models
from sidelong_faces.pictures import mirrored
from sidelong_faces.progress import Progress
from sidelong_gallery.errors import DataError
from sidelong_gallery.evaluation.dataset import Photo
from sidelong_gallery.evaluation.embedding import face_of
from sidelong_gallery.fitting.samples import Samples

if TYPE_CHECKING:
    from sidelong_faces.networks.backbone import Backbone

_WAITING, _DONE, _UNUSABLE = range(3)


class Material:
    """Lives in `folder`, which is emptied if it was left by a run on other photos or settings."""

    def __init__(
        self,
        photos: Sequence[Photo],
        models: Models,
        folder: Path,
        options: object,
        module: Backbone | None,
    ) -> None:
        self._photos = photos
        self._analyser = models.analyser
        self._module = module
        self.folder = folder
        key = _key(photos, (models.analyser.recogniser.name, models.alignment, options))
        try:
            if not (folder / key).exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.parent.mkdir(0o700, parents=True, exist_ok=True)
                folder.mkdir(0o700)
            self._embeddings = self._array(
                "embeddings", np.float32, 2, models.analyser.recogniser.dimensions
            )
            self._angles = self._array("angles", np.float32, 3)
            self._states = self._array("states", np.int8)
            blank = np.zeros((ALIGNED_SIDE, ALIGNED_SIDE, 3), np.uint8)
            self.features = self._array("features", np.float16, *self._features_of(blank).shape)
            (folder / key).touch()
        except OSError as error:
            raise DataError(f"{folder}: {error.strerror}") from error

    @property
    def rows(self) -> Integers:
        """The places of the photos that have been embedded."""
        return np.flatnonzero(self._states == _DONE)

    def samples(self, progress: Progress) -> Samples:
        """Embed the photos that are still waiting. One with no face is passed over."""
        for row in progress(np.flatnonzero(self._states == _WAITING).tolist(), "Embedding"):
            try:
                face = face_of(self._photos[row], self._analyser)
            except PictureError:
                face = None
            if face:
                crop, pose = face.aligned(), face.pose
                self._embeddings[row] = self._analyser.recogniser.embed(crop[None])[0]
                self._angles[row] = pose.yaw_degrees, pose.pitch_degrees, pose.roll_degrees
                self.features[row] = self._features_of(crop)
            self._states[row] = _DONE if face else _UNUSABLE
        rows = self.rows
        people = np.unique([self._photos[row].person for row in rows], return_inverse=True)[1]
        return Samples(np.array(self._embeddings[rows]), np.array(self._angles[rows]), people)

    def discard(self) -> None:
        """Delete the files, which hold people's embeddings."""
        shutil.rmtree(self.folder)

    def _features_of(self, crop: Pixels) -> Floats:
        if self._module is None:
            return np.zeros(1, np.float32)
        import torch

        with torch.no_grad():
            return self._module.features(torch.from_numpy(np.stack([crop, mirrored(crop)]))).numpy()

    def _array(self, name: str, dtype: DTypeLike, *shape: int) -> NDArray[Any]:
        path = self.folder / f"{name}.npy"
        return open_memmap(
            path, "r+" if path.exists() else "w+", dtype, (len(self._photos), *shape)
        )


def _key(photos: Sequence[Photo], settings: object) -> str:
    files = [
        photo.source for photo in photos if isinstance(photo.source, Path) and photo.source.exists()
    ]
    stamps = [
        (str(file.absolute()), file.stat().st_size, file.stat().st_mtime_ns) for file in files
    ]
    return hashlib.sha256(ascii((len(photos), stamps, settings)).encode()).hexdigest()
