"""A whole installation on loopback."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from rig.cameras import Camera, RtspServer
from rig.daemon import Daemon
from rig.process import wait_until
from rig.redis_servers import RedisServer
from sidelong_daemon.events import STREAM, Event


@dataclass(frozen=True)
class Site:
    """Its parts, all running."""

    gallery: Path
    rtsp: RtspServer
    redis: RedisServer
    daemon: Daemon
    cameras: dict[str, Camera]

    def ages_seconds(self) -> list[tuple[Event, float]]:
        """From the camera's sending of each track event's frame until Redis had the event.

        A camera that has lost its first frames or reconnected makes this too long, never too short.
        """
        ages = []
        for entry, fields in self.redis.ask("XRANGE", STREAM, "-", "+"):
            event = Event.model_validate_json(fields[b"event"])
            if event.track:
                sent_at = self.cameras[event.camera].started_at + event.media_seconds
                ages.append((event, int(entry.split(b"-")[0]) / 1000 - sent_at))
        return ages


@contextmanager
def running_site(
    people: Sequence[Path], clips: Sequence[Path], **settings: object
) -> Iterator[Site]:
    """A camera for each clip. They begin once the daemon is listening, spread over two seconds."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        gallery = folder / "gallery"
        enrol = [sys.executable, "-m", "sidelong_daemon", "enroll", "--gallery", str(gallery)]
        subprocess.run([*enrol, *people], check=True, stdout=subprocess.DEVNULL)
        rtsp = stack.enter_context(RtspServer(folder))
        redis = stack.enter_context(RedisServer(folder))
        cameras = {
            f"camera{number}": Camera(rtsp, f"camera{number}", clip, held=True)
            for number, clip in enumerate(clips)
        }
        for camera in cameras.values():
            stack.enter_context(camera)
        listed = [{"name": name, "url": camera.url} for name, camera in cameras.items()]
        daemon = stack.enter_context(
            Daemon(
                folder, gallery=str(gallery), redis={"url": redis.url}, cameras=listed, **settings
            )
        )
        wait_until(lambda: rtsp.readers_so_far() >= len(cameras))
        for number, camera in enumerate(cameras.values()):
            camera.release(2 * number / len(cameras))
        yield Site(gallery, rtsp, redis, daemon, cameras)
