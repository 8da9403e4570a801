"""What the console's routes can reach of the running daemon."""

import base64
import io
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from threading import Lock

from PIL import Image

from sidelong_daemon.console.viewfinder import Viewfinder
from sidelong_daemon.delivery.sinks import RecentEvents
from sidelong_daemon.engine import Engine
from sidelong_daemon.service.health import Health
from sidelong_faces.arrays import Pixels
from sidelong_gallery.store import Store


@dataclass(frozen=True)
class Backstage:
    """Any thread may use it."""

    shared_engine: Engine
    health: Callable[[], Health]
    recent: RecentEvents
    viewfinder: Viewfinder = field(default_factory=Viewfinder)
    heavy_work: Lock = field(default_factory=Lock)
    """Held for enrolment and rendering, so that browsers can take no more than their share."""

    @contextmanager
    def engine(self) -> Iterator[Engine]:
        """The daemon's models, with a connection to the gallery that is this request's own."""
        with closing(Store(self.shared_engine.settings.gallery, actor="the console")) as store:
            yield replace(self.shared_engine, store=store)


def jpeg_of(pixels: Pixels) -> bytes:
    """For a browser."""
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=80)
    return file.getvalue()


def inline(jpeg: bytes) -> str:
    """As a URL that holds the picture itself."""
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
