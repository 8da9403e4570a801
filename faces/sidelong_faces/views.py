"""Makes and embeds the synthetic views of Pose-TTA: at once, or behind a live stream's back."""

import threading
import time
from collections import deque
from collections.abc import Sequence
from itertools import product
from typing import Protocol

import numpy as np

from sidelong_faces.animators import Animator
from sidelong_faces.arrays import Pixels
from sidelong_faces.look import Look, Turn
from sidelong_faces.pose import HeadPose
from sidelong_faces.recognition import Recogniser

Order = tuple[Look, Turn]

_USUAL_YAWS, _USUAL_PITCHES = (-90, -75, -60, -45, -30, 30, 45, 60, 75, 90), (-15, 0, 15)
_WAITING_ORDERS = 32
_ORDERS_PER_BATCH = 8


class Views(Protocol):
    """Fills in `Look.views`."""

    def driving_pose(self, driving: Look) -> HeadPose:
        """The pose that `driving` asks of a source."""

    def order(self, orders: Sequence[Order]) -> None:
        """Ask for views that their looks lack. They may or may not be there on return."""


class Studio:
    """Renders while the caller waits, so that the same input always gives the same result."""

    def __init__(self, animator: Animator, recogniser: Recogniser) -> None:
        self.animator = animator
        self._recogniser = recogniser

    def driving_pose(self, driving: Look) -> HeadPose:
        """The animator's reading of the pose, taken once for each look."""
        driving.driving_pose = driving.driving_pose or self.animator.driving_pose(driving.head)
        return driving.driving_pose

    def order(self, orders: Sequence[Order]) -> None:
        """Render and embed the views in one batch."""
        missing = [(look, turn) for look, turn in dict.fromkeys(orders) if turn not in look.views]
        crops = self.pictures(missing)
        usable = [crop for crop in crops if crop is not None]
        embeddings = iter(self._recogniser.embed(np.stack(usable)) if usable else ())
        for (look, turn), crop in zip(missing, crops, strict=True):
            look.views[turn] = None if crop is None else next(embeddings)

    def prepare(self, templates: Sequence[Look]) -> None:
        """Make the views that people who walk past a camera will ask of these templates."""
        poses = [HeadPose(*angles) for angles in product(_USUAL_YAWS, _USUAL_PITCHES)]
        self.order([(look, turn) for look in templates for turn in self.turns_for(look, poses)])

    def turns_for(self, source: Look, poses: Sequence[HeadPose]) -> list[Turn]:
        """The different turns that driving faces at these poses ask of it."""
        reachable, own = map(self.animator.nearest_pose, poses), source.pose.yaw_degrees
        further = [pose for pose in reachable if abs(pose.yaw_degrees) > abs(own)]
        return list(
            dict.fromkeys(
                Turn.towards(pose, mirrored=pose.yaw_degrees * own < 0) for pose in further
            )
        )

    def pictures(self, orders: Sequence[Order]) -> list[Pixels | None]:
        """The aligned crop of each view."""
        jobs = [
            (look.head.mirrored() if turn.mirrored else look.head, turn.target)
            for look, turn in orders
        ]
        return self.animator.turn(jobs) if jobs else []


class BackgroundStudio:
    """Renders on a thread of its own, newest order first, at a bounded rate."""

    def __init__(self, studio: Studio, views_per_second: float) -> None:
        self._studio = studio
        self._seconds_per_view = 1 / views_per_second
        self._orders: deque[Order] = deque(maxlen=_WAITING_ORDERS)
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._failure: Exception | None = None
        self._worker = threading.Thread(target=self._work, name="views", daemon=True)
        self._worker.start()

    def driving_pose(self, driving: Look) -> HeadPose:
        """As `Studio.driving_pose`, which costs about as much as an embedding."""
        return self._studio.driving_pose(driving)

    def order(self, orders: Sequence[Order]) -> None:
        """Queue the views, dropping the oldest orders. Raises whatever stopped the worker."""
        if self._failure:
            raise self._failure
        with self._changed:
            for look, turn in orders:
                if turn not in look.views and (look, turn) not in self._orders:
                    self._orders.append((look, turn))
            self._changed.notify()

    def close(self) -> None:
        """Stop, and forget the looks that were waiting."""
        self._closed.set()
        with self._changed:
            self._orders.clear()
            self._changed.notify()
        self._worker.join(1)

    def _work(self) -> None:
        try:
            while not self._closed.is_set():
                self._closed.wait(self._render_next() - time.monotonic())
        except Exception as error:  # noqa: BLE001 - `order` raises it in the owner's thread.
            self._failure = error

    def _render_next(self) -> float:
        """Render a batch, and return the time at which the next may start."""
        with self._changed:
            self._changed.wait_for(lambda: self._orders or self._closed.is_set())
            batch = [self._orders.pop() for _ in range(min(len(self._orders), _ORDERS_PER_BATCH))]
        started = time.monotonic()
        self._studio.order(batch)
        return started + len(batch) * self._seconds_per_view
