"""Turns a source into frames on a steady clock."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Any

import av
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from sidelong_daemon.clock import uptime
from sidelong_daemon.errors import VideoError
from sidelong_daemon.video.backlog import Backlog
from sidelong_daemon.video.hardware import decoder_of
from sidelong_daemon.video.picture import picture_of
from sidelong_daemon.video.source import SILENCE_SECONDS, Source
from sidelong_faces.pictures import YuvPicture

_USUAL_FRAME_SECONDS = 1 / 25
_MISSING_END_SECONDS = 0.5
_LATEST_USEFUL_SECONDS = 0.35


@dataclass(frozen=True, eq=False)
class Frame:
    """One picture of a source."""

    picture: YuvPicture
    seconds: float
    """Always rises, even where the stream's timestamps jump back or are missing."""
    media_seconds: float
    """The stream's own time, from its first frame."""
    captured_uptime: float
    """When it left the camera, as far as can be told; or when a file's frame was decoded."""
    analysed: bool = True


@dataclass
class Tally:
    """What has become of a source's frames. Its decoding thread writes, and any may read."""

    decoded: int = 0
    dropped: int = 0
    """Because the box was too busy, whether before decoding or after."""
    damaged: int = 0
    decoder: str = "none"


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
    source: Source, per_second: float, tally: Tally | None = None, *, every_frame: bool = False
) -> Generator[Frame]:
    """The frames of `source`, thinned to `per_second`. Raises `VideoError` unless it ends whole.

    With `every_frame`, the others come too, marked as not to be analysed.
    """
    pace, reformatter = Pace(per_second), VideoReformatter()
    seconds = media_seconds = 0.0
    origin, opened_at = None, uptime()
    with source.open() as container:
        decoded = _decoded(source, container, tally or Tally(), opened_at)
        for index, (frame, captured_at) in enumerate(decoded):
            previous = media_seconds
            if frame.time is None:
                media_seconds += _USUAL_FRAME_SECONDS if index else 0
            else:
                origin = frame.time - media_seconds if origin is None else origin
                media_seconds = frame.time - origin
            step = media_seconds - previous
            seconds += _USUAL_FRAME_SECONDS if index and step <= 0 else step
            if (due := pace.is_due(seconds)) or every_frame:
                picture = picture_of(frame, reformatter, source.rotation_degrees)
                yield Frame(picture, seconds, media_seconds, captured_at, due)


def duration_seconds(source: Source) -> float | None:
    """How long a recording says it is. Raises `VideoError` if it cannot be opened."""
    with source.open() as container:
        return container.duration / av.time_base if container.duration else None


def _decoded(
    source: Source, container: InputContainer, tally: Tally, opened_at: float
) -> Iterator[tuple[av.VideoFrame, float]]:
    video = container.streams.best("video")
    if not isinstance(video, av.VideoStream) or video.codec_context is None:
        raise VideoError(f"{source}: there is no decoder for its video")
    codec = video.codec_context
    if source.live:  # Frame threads would delay its pictures.
        codec.thread_count = 1
    else:
        codec.thread_type = "AUTO"

    before, last_frame_at = tally.decoded, uptime()
    packets = (
        _timely(container, video, tally, opened_at)
        if source.live
        else _whole(source, container, video)
    )
    try:
        for packet, captured_at in packets:
            for frame in _frames_of(packet, codec, tally):
                tally.decoder = decoder_of(frame, codec)
                yield frame, captured_at
                last_frame_at = uptime()
            if source.live and uptime() - last_frame_at > 3 * SILENCE_SECONDS:
                raise VideoError(
                    f"{source}: sends data but no pictures that can be decoded in time"
                )
    except av.FFmpegError as error:
        raise source.failure(error) from None
    if source.live:
        raise VideoError(f"{source}: the stream ended")
    if tally.decoded == before:
        raise VideoError(f"{source}: damaged or truncated; no frame could be decoded")


def _timely(
    container: InputContainer, video: av.VideoStream, tally: Tally, opened_at: float
) -> Iterator[tuple[av.Packet[av.VideoStream] | None, float]]:
    """A camera's packets. Once it is behind, they are None until a key frame comes in time."""
    backlog, skipping, asked_at = Backlog(opened_at), False, uptime()
    for packet in container.demux(video):
        read_at = uptime()
        stamp = None if packet.pts is None else float(packet.pts * packet.time_base)
        captured_at = backlog.captured_at(stamp, asked_at, read_at)
        skipping = read_at - captured_at > _LATEST_USEFUL_SECONDS or (
            skipping and not packet.is_keyframe
        )
        tally.dropped += skipping
        yield None if skipping else packet, captured_at
        asked_at = uptime()


def _whole(
    source: Source, container: InputContainer, video: av.VideoStream
) -> Iterator[tuple[av.Packet[Any], float]]:
    """A file's video packets. FFmpeg takes a file that breaks off for one that ends."""
    reached, damaged_end = 0.0, False
    for packet in container.demux():
        if packet.pts is not None and packet.time_base:
            reached = max(reached, float((packet.pts + (packet.duration or 0)) * packet.time_base))
        if packet.stream is video:
            damaged_end = packet.is_corrupt if packet.size else damaged_end
            yield packet, uptime()
    promised = (container.duration or 0) / av.time_base
    if damaged_end or 0 < reached < promised - _MISSING_END_SECONDS:
        raise VideoError(
            f"{source}: truncated; it breaks off at {reached:.1f} s of {promised:.1f} s"
        )


def _frames_of(
    packet: av.Packet[Any] | None, codec: av.VideoCodecContext, tally: Tally
) -> list[av.VideoFrame]:
    try:
        frames = [] if packet is None else codec.decode(packet)
    except av.InvalidDataError:  # The next key frame mends a corrupt packet.
        tally.damaged += 1
        return []
    tally.decoded += len(frames)
    return frames
