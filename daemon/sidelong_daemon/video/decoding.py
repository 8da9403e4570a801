"""Turns a source into frames on a steady clock."""

import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

import av
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from sidelong_daemon.errors import VideoError
from sidelong_daemon.video.picture import FramePicture
from sidelong_daemon.video.source import SILENCE_SECONDS, Source

_USUAL_FRAME_SECONDS = 1 / 25
_MISSING_END_SECONDS = 0.5
_THREADED_ABOVE_PIXELS = 1280 * 720


@dataclass(frozen=True, eq=False)
class Frame:
    """One picture of a source."""

    picture: FramePicture
    seconds: float
    """Always rises, even where the stream's timestamps jump back or are missing."""
    media_seconds: float
    """The stream's own time, from its first frame."""
    captured_at: datetime
    """When it was decoded."""
    analysed: bool = True


class Pace:
    """Picks frames out of a stream at no more than a given rate."""

    def __init__(self, per_second: float) -> None:
        self._interval = 1 / per_second
        self._due = 0.0

    def is_due(self, seconds: float) -> bool:
        """Whether the frame at `seconds` is one to take. Call once for each frame, in order."""
        if seconds < self._due - 1e-3:
            return False
        self._due = max(self._due, seconds - self._interval / 2) + self._interval
        return True


def read_frames(
    source: Source, per_second: float, *, every_frame: bool = False
) -> Generator[Frame]:
    """The frames of `source`, thinned to `per_second`. Raises `VideoError` unless it ends whole.

    With `every_frame`, the others come too, marked as not to be analysed.
    """
    pace, reformatter = Pace(per_second), VideoReformatter()
    seconds = media_seconds = 0.0
    origin = None
    with source.open() as container:
        for index, frame in enumerate(_decoded(source, container)):
            previous = media_seconds
            if frame.time is None:
                media_seconds += _USUAL_FRAME_SECONDS if index else 0
            else:
                origin = frame.time - media_seconds if origin is None else origin
                media_seconds = frame.time - origin
            step = media_seconds - previous
            jumped = step <= 0 or (source.live and step > SILENCE_SECONDS)
            seconds += _USUAL_FRAME_SECONDS if index and jumped else step
            if (due := pace.is_due(seconds)) or every_frame:
                picture = FramePicture(frame, reformatter)
                yield Frame(picture, seconds, media_seconds, datetime.now(UTC), due)


def duration_seconds(source: Source) -> float | None:
    """How long a recording says it is. Raises `VideoError` if it cannot be opened."""
    with source.open() as container:
        return container.duration / av.time_base if container.duration else None


def _decoded(source: Source, container: InputContainer) -> Iterator[av.VideoFrame]:
    video = container.streams.best("video")
    codec = _decoder(source, video)
    reached, last_frame_at = 0.0, time.monotonic()
    any_frame = damaged_end = False
    try:
        for packet in container.demux():
            if packet.pts is not None and packet.time_base:
                reached = max(
                    reached, float((packet.pts + (packet.duration or 0)) * packet.time_base)
                )
            if packet.stream is not video:
                continue
            damaged_end = packet.is_corrupt if packet.size else damaged_end
            for frame in _frames_of(packet, codec):
                yield frame
                any_frame, last_frame_at = True, time.monotonic()
            if source.live and time.monotonic() - last_frame_at > 3 * SILENCE_SECONDS:
                raise VideoError(f"{source}: sends data but no pictures")
    except av.FFmpegError as error:
        raise source.failure(error) from None

    if source.live:
        raise VideoError(f"{source}: the stream ended")
    promised = (container.duration or 0) / av.time_base
    if damaged_end or 0 < reached < promised - _MISSING_END_SECONDS:
        raise VideoError(
            f"{source}: truncated; it breaks off at {reached:.1f} s of {promised:.1f} s"
        )
    if not any_frame:
        raise VideoError(f"{source}: damaged or truncated; no frame could be decoded")


def _decoder(source: Source, video: object) -> av.VideoCodecContext:
    if not isinstance(video, av.VideoStream) or video.codec_context is None:
        raise VideoError(f"{source}: there is no decoder for its video")
    codec = video.codec_context
    # Frame threads cost work in all and delay a live picture, so only large recordings get them.
    if source.live or codec.width * codec.height <= _THREADED_ABOVE_PIXELS:
        codec.thread_count = 1
    else:
        codec.thread_type = "AUTO"
    return codec


def _frames_of(
    packet: "av.Packet[av.stream.Stream]", codec: av.VideoCodecContext
) -> list[av.VideoFrame]:
    try:
        return codec.decode(packet)
    except av.InvalidDataError:  # The next key frame mends a corrupt packet.
        return []
