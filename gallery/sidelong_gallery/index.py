"""The FAISS index of the templates, which is derived from the store and follows it."""

from collections import defaultdict

import faiss
import numpy as np

from sidelong_faces.arrays import Floats, Integers
from sidelong_faces.pose import HeadPose
from sidelong_faces.ptfrm import Ptfrm
from sidelong_gallery.store import Store
from sidelong_gallery.templates import unpacked


class TemplateIndex:
    """An exact search of every template's real views, after PTFRM. Templates are known by row."""

    def __init__(self, ptfrm: Ptfrm) -> None:
        faiss.omp_set_num_threads(1)  # One query cannot use more, and idle threads would spin.
        self._ptfrm = ptfrm
        self._flat = faiss.IndexFlatIP(ptfrm.offsets.shape[1])
        self._newest = 0
        self.template_ids: list[int] = []
        self.person_ids: list[str] = []
        self._classes: list[int] = []
        self.rows_of: dict[str, list[int]] = defaultdict(list)
        self.people_with_several = 0

    def __len__(self) -> int:
        return len(self.template_ids)

    def read_on(self, store: Store) -> None:
        """Add the templates that were enrolled since the last call."""
        for page in store.embeddings_after(self._newest):
            poses = [HeadPose(*row[2:5]) for row in page]
            embeddings = unpacked(b"".join(row[5] for row in page), len(page), 2, -1)
            self._flat.add(self._ptfrm.vectors(embeddings, poses))
            for row, pose in zip(page, poses, strict=True):
                self._append(row[0], row[1], pose.pose_class)
            self._newest = page[-1][0]

    def drop_erased(self, store: Store) -> None:
        """Remove the templates that the store no longer has."""
        kept = np.isin(self.template_ids, store.template_ids())
        self._flat.remove_ids(faiss.IDSelectorBatch(np.flatnonzero(~kept)))
        before = zip(self.template_ids, self.person_ids, self._classes, kept, strict=True)
        self.template_ids, self.person_ids, self._classes = [], [], []
        self.rows_of.clear()
        self.people_with_several = 0
        for template_id, person_id, pose_class, keep in before:
            if keep:
                self._append(template_id, person_id, pose_class)

    def nearest(self, vector: Floats, count: int) -> list[int]:
        """The rows of the `count` highest cosines, or of all there are."""
        _, rows = self._flat.search(vector[None], count)
        return [row for row in rows[0].tolist() if row >= 0]  # FAISS pads with -1.

    def at(self, rows: list[int]) -> tuple[Floats, Integers]:
        """The vectors and pose classes of `rows`."""
        vectors = self._flat.reconstruct_batch(np.array(rows, np.int64))
        return vectors, np.array([self._classes[row] for row in rows], np.int64)

    def _append(self, template_id: int, person_id: str, pose_class: int) -> None:
        self.rows_of[person_id].append(len(self))
        self.people_with_several += len(self.rows_of[person_id]) == 2
        self.template_ids.append(template_id)
        self.person_ids.append(person_id)
        self._classes.append(pose_class)
