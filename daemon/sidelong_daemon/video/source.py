"""Where video comes from, and how each kind of source is opened."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import av
from av.container import InputContainer

from sidelong_daemon.addresses import with_encoded_credentials, without_secrets
from sidelong_daemon.errors import VideoError
from sidelong_daemon.video.hardware import nvdec

SILENCE_SECONDS = 5
"""A camera that says nothing for this long is down."""

_RTSP_OPTIONS = {
    "allowed_media_types": "video",
    "timeout": str(SILENCE_SECONDS * 1_000_000),
    "analyzeduration": "500000",
}
# A playlist or a session description must not make a recording reach for the network.
_FILE_OPTIONS = {"protocol_whitelist": "file"}
_V4L2_DEVICE = re.compile(r"/dev/(video\d+|v4l/.+)")


@dataclass(frozen=True)
class Source:
    """A camera or a recording."""

    address: str = field(repr=False)
    """A path, or a URL that may hold a password."""
    name: str
    labels: Mapping[str, str] = field(default_factory=dict)
    transport: Literal["tcp", "udp"] = "tcp"
    rotation_degrees: int = 0
    """Clockwise, after any that the stream itself asks for."""
    zone: tuple[tuple[float, float], ...] = ()
    """A polygon in fractions of the upright picture. Faces outside it are ignored."""
    min_face_pixels: int = 40
    nvdec: bool = False

    def __post_init__(self) -> None:
        if self.kind == "file" and "://" in self.address:
            raise VideoError(f"{self}: not a source; give a file, an rtsp:// URL or /dev/videoN")

    def __str__(self) -> str:
        return self.address if _is_file(self.address) else without_secrets(self.address)

    @classmethod
    def at(cls, address: str) -> Source:
        """A source that is named after its address."""
        return cls(address, Path(address).name if _is_file(address) else without_secrets(address))

    @property
    def kind(self) -> Literal["rtsp", "v4l2", "file"]:
        """How it is read."""
        if self.address.lower().startswith(("rtsp://", "rtsps://")):
            return "rtsp"
        return "v4l2" if _V4L2_DEVICE.fullmatch(self.address) else "file"

    @property
    def live(self) -> bool:
        """Whether it shows the present."""
        return self.kind != "file"

    def open(self) -> InputContainer:
        """Connect. The caller closes the container, in the thread that reads it."""
        try:
            container = self._open()
        except av.FFmpegError as error:
            raise self.failure(error) from None  # The cause's text holds the password.
        # FFmpeg would play a text file, as a film of a terminal.
        if not container.streams.video or container.format.name == "tty":
            container.close()
            raise VideoError(f"{self}: holds no video")
        return container

    def failure(self, error: av.FFmpegError) -> VideoError:
        """`error` in words that are safe to show."""
        if self.live and isinstance(error, av.ExitError):
            return VideoError(f"{self}: no answer")
        if isinstance(error, av.InvalidDataError | av.EOFError):
            cause = (
                "no answer that a camera would give"
                if self.live
                else "not a video, or damaged or truncated"
            )
            return VideoError(f"{self}: {cause}")
        return VideoError(f"{self}: {error.strerror}")

    def _open(self) -> InputContainer:
        hardware = nvdec() if self.nvdec else None
        if self.kind == "rtsp":
            scheme, rest = with_encoded_credentials(self.address).split(":", 1)
            options = _RTSP_OPTIONS | {"rtsp_transport": self.transport}
            return av.open(
                f"{scheme.lower()}:{rest}",
                options=options,
                timeout=SILENCE_SECONDS,
                hwaccel=hardware,
            )
        if self.kind == "v4l2":
            return av.open(self.address, format="v4l2", timeout=SILENCE_SECONDS)
        return av.open(f"file:{self.address}", options=_FILE_OPTIONS, hwaccel=hardware)


def _is_file(address: str) -> bool:
    return "://" not in address and Path(address).is_file()
