"""Hands the pipeline's frames to the console, and costs nothing while nobody asks."""

from collections import defaultdict
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from threading import Lock

from sidelong_daemon.marks import Mark, marks_of
from sidelong_daemon.video.decoding import Frame
from sidelong_daemon.watch import Watch
from sidelong_faces.pictures import Picture

_PATIENCE_SECONDS = 1.0


@dataclass(frozen=True)
class Snapshot:
    """A frame, and what the pipeline believed of it."""

    picture: Picture
    marks: list[Mark]


class Viewfinder:
    """The pipeline only passes a reference. All work on pixels is done by whoever asked."""

    def __init__(self) -> None:
        self._waiting: dict[str, list[SimpleQueue[Snapshot]]] = defaultdict(list)
        self._lock = Lock()

    def observe(self, frame: Frame, watch: Watch) -> None:
        """Call after each frame."""
        if self._waiting.get(watch.source.name):
            snapshot = Snapshot(frame.picture, marks_of(watch, frame.seconds))
            with self._lock:
                for viewer in self._waiting[watch.source.name]:
                    viewer.put(snapshot)

    def next_of(self, camera: str) -> Snapshot | None:
        """The camera's next frame, or None if none comes soon."""
        viewer: SimpleQueue[Snapshot] = SimpleQueue()
        with self._lock:
            self._waiting[camera].append(viewer)
        try:
            return viewer.get(timeout=_PATIENCE_SECONDS)
        except Empty:
            return None
        finally:
            with self._lock:
                self._waiting[camera].remove(viewer)
