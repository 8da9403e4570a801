"""Writes H.264 clips."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
from av.container import OutputContainer

from sidelong_daemon.errors import VideoError
from sidelong_faces.arrays import Pixels

_TICKS_PER_SECOND = 1000


class ClipWriter:
    """Takes its size from the first frame."""

    def __init__(self, container: OutputContainer) -> None:
        self._container = container
        self._stream: av.VideoStream | None = None
        self._tick = -1
        self._origin_seconds = 0.0

    def write(self, pixels: Pixels, seconds: float) -> None:
        """Add a frame. Where `seconds` starts again, as after a reconnection, the clip goes on."""
        if self._stream is None:
            self._stream = self._container.add_stream(
                "libx264", 25, {"preset": "veryfast", "crf": "20"}
            )
            codec = self._stream.codec_context
            codec.height, codec.width = (length + length % 2 for length in pixels.shape[:2])
            codec.pix_fmt, codec.time_base = "yuv420p", Fraction(1, _TICKS_PER_SECOND)
        if (self._origin_seconds + seconds) * _TICKS_PER_SECOND < self._tick + 1:
            self._origin_seconds = (self._tick + 1) / _TICKS_PER_SECOND - seconds
        frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
        frame.pts = self._tick = round((self._origin_seconds + seconds) * _TICKS_PER_SECOND)
        frame.time_base = Fraction(1, _TICKS_PER_SECOND)
        self._container.mux(self._stream.encode(frame))

    def flush(self) -> None:
        """Write the frames that the encoder still holds."""
        if self._stream:
            self._container.mux(self._stream.encode(None))


@contextmanager
def write_clip(path: Path) -> Iterator[ClipWriter]:
    """An MP4 or Matroska file, which replaces what is at `path` only when it is complete."""
    if path.suffix.lower() not in {".mp4", ".mkv", ".mov"} or path.is_dir():
        raise VideoError(f"{path}: cannot hold a clip; name a file that ends in .mp4, .mkv or .mov")
    try:
        scratch = tempfile.TemporaryDirectory(prefix=".", dir=path.parent)
    except OSError as error:
        raise VideoError(f"{path}: {error.strerror}") from error
    with scratch:
        draft = Path(scratch.name, path.name)
        try:
            with av.open(f"file:{draft}", "w") as container:
                writer = ClipWriter(container)
                yield writer
                writer.flush()
        except av.FFmpegError as error:
            raise VideoError(f"{path}: {error.strerror}") from error
        if draft.exists():
            draft.replace(path)
