"""A clip in which a face's place tells the time, so that an event's true age can be known."""

import shutil
from pathlib import Path

import numpy as np
from matplotlib.cbook import get_sample_data
from PIL import Image

from rig.cameras import as_a_camera_would
from sidelong_daemon.events import Event
from sidelong_daemon.video.encoding import write_clip

NAME = "Grace Hopper"
_PLACES, _CELL = 12, 160
_TURN_SECONDS, _SHOWN_SECONDS = 4, 0.8
_COLUMNS, _ROWS = 4, 3


def compose(folder: Path) -> tuple[Path, Path]:
    """A folder to enrol, and the clip."""
    photo = str(get_sample_data("grace_hopper.jpg", asfileobj=False))
    (folder / "people" / NAME).mkdir(parents=True)
    shutil.copy(photo, folder / "people" / NAME)
    head = Image.open(photo).crop((96, 60, 436, 400)).resize((_CELL, _CELL))
    with write_clip(folder / "draft.mp4") as writer:
        for seconds in np.arange(25 * _PLACES * _TURN_SECONDS) / 25:
            frame = Image.new("RGB", (_COLUMNS * _CELL, _ROWS * _CELL), "gray")
            place, since = divmod(seconds, _TURN_SECONDS)
            if since < _SHOWN_SECONDS:
                frame.paste(head, (int(place % _COLUMNS) * _CELL, int(place // _COLUMNS) * _CELL))
            writer.write(np.asarray(frame), seconds)
    return folder / "people", as_a_camera_would(folder / "draft.mp4", folder / "clock.mp4", 10)


def age_seconds(event: Event, playing_seconds: float) -> float:
    """The least that the event's age can be, when the clip has been playing so long."""
    column, row = np.reshape(event.box or (), (2, 2)).mean(axis=0) // _CELL
    shown_at = (row * _COLUMNS + column) * _TURN_SECONDS
    return max(
        0.0, float((playing_seconds - shown_at) % (_PLACES * _TURN_SECONDS)) - _SHOWN_SECONDS
    )
