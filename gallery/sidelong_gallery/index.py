"""Every template's vector, in memory. It is derived from the store, and follows it."""

from array import array
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from sidelong_faces.arrays import Floats, Integers, floats
from sidelong_faces.pose import pose_classes
from sidelong_gallery.search import search_for, wants_compression
from sidelong_gallery.store import Store, VectorRow
from sidelong_gallery.templates import unpacked
from sidelong_gallery.tuning import Tuning

_NOBODY = _NO_ROW = -1


class TemplateIndex:
    """The real views of each template, after PTFRM. Templates are known by row, people by number.

    All is in flat arrays: a million small objects would stall frames whenever Python collects them.
    """

    def __init__(self, store: Store, tuning: Tuning, *, on_gpu: bool = False) -> None:
        self.tuning = tuning
        self.template_numbers, self.owners = array("q"), array("q")
        self.templates = self.people = self.people_with_several = 0
        self._classes = array("b")
        # Each person's rows form a chain, from their last.
        self._last_rows, self._previous_rows = array("q"), array("q")
        self._bytes = bytearray()  # Unlike an array, it grows without being copied.
        with store.snapshot(), ThreadPoolExecutor(1, "mapper") as mapper:
            self.revision, mapping = store.revision(), None
            for page in store.vectors():  # Each page is mapped while the next is read.
                self._append_rows(page)
                if mapping:
                    mapping.result()
                mapping = mapper.submit(self._append_vectors, page)
            if mapping:
                mapping.result()
        self._search = search_for(self._vectors, on_gpu=on_gpu)
        self._can_outgrow = not on_gpu and not wants_compression(*self._vectors.shape)

    @property
    def wants_rebuilding(self) -> bool:
        """Whether it has outgrown its kind of search, or is mostly erased rows."""
        outgrown = self._can_outgrow and wants_compression(self.templates, self._vectors.shape[1])
        return outgrown or len(self.owners) > 2 * self.templates + 1000

    def follow(self, store: Store, most_people: int = -1) -> bool:
        """Take in changes to people. Returns whether any of them had templates here before."""
        with store.snapshot():
            changes = store.changed_since(self.revision.people, most_people)
            people = [number for _, number, _ in changes]
            erased = [row for person in people for row in self._forget(person)]
            self._vectors[erased] = 0
            self._search.erase(erased)
            for page in store.vectors(people):
                self._append_rows(page)
                self._search.add(self._append_vectors(page))
        if changes:
            self.revision = self.revision._replace(people=changes[-1][0])
        return bool(erased)

    def rows_of(self, person: int) -> list[int]:
        """Oldest first."""
        rows, row = [], self._last_rows[person] if person < len(self._last_rows) else _NO_ROW
        while row != _NO_ROW:
            rows.append(row)
            row = self._previous_rows[row]
        return rows[::-1]

    def nearest(self, vector: Floats, count: int) -> list[int]:
        """The rows of the `count` highest cosines, or of all there are, the highest first."""
        wanted, rows = count, list[int]()
        while len(rows) < min(count, self.templates) and wanted < 4 * max(count, len(self.owners)):
            rows = self._living(self._search.candidates(vector, wanted).tolist())
            wanted *= 4  # Erased rows can take the place of living ones.
        order = np.argsort(-(self._vectors[rows] @ vector), kind="stable")[:count]
        return [rows[place] for place in order.tolist()]

    def sample(self, most: int) -> list[int]:
        """Rows that are spread evenly over the gallery."""
        count = len(self.owners)
        return self._living(
            np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()
        )

    def at(self, rows: list[int]) -> tuple[Floats, Integers]:
        """The vectors and pose classes of `rows`."""
        return self._vectors[rows], np.array([self._classes[row] for row in rows], np.int64)

    @property
    def _vectors(self) -> Floats:
        """A view that must not be kept, since it stops the bytes from growing."""
        return np.frombuffer(self._bytes, np.float32).reshape(
            -1, self.tuning.ptfrm.offsets.shape[1]
        )

    def _living(self, rows: Iterable[int]) -> list[int]:
        return [row for row in rows if self.owners[row] != _NOBODY]

    def _append_vectors(self, page: list[VectorRow]) -> Floats:
        _, _, *angles, contents = zip(*page, strict=True)
        poses = floats(angles).T
        vectors = self.tuning.ptfrm.vectors(unpacked(b"".join(contents), len(page), 2, -1), poses)
        self._bytes += vectors.tobytes()
        self._classes.extend(pose_classes(poses).tolist())
        return vectors

    def _append_rows(self, page: list[VectorRow]) -> None:
        owners = [row[1] for row in page]
        self.template_numbers.extend([row[0] for row in page])
        last, previous = self._last_rows, self._previous_rows
        last.extend([_NO_ROW] * (max(owners) + 1 - len(last)))
        for row, owner in enumerate(owners, len(self.owners)):
            before, last[owner] = last[owner], row
            previous.append(before)
            if before == _NO_ROW:
                self.people += 1
            elif previous[before] == _NO_ROW:
                self.people_with_several += 1
        self.owners.extend(owners)
        self.templates += len(page)

    def _forget(self, person: int) -> list[int]:
        rows = self.rows_of(person)
        for row in rows:
            self.owners[row], self._last_rows[person] = _NOBODY, _NO_ROW
        self.templates -= len(rows)
        self.people -= len(rows) > 0
        self.people_with_several -= len(rows) > 1
        return rows
