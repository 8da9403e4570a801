"""An RTSP server, and cameras that send clips to it in real time."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Self

import av
from av.container import InputContainer, OutputContainer
from av.video.frame import PictureType

from rig.process import Process, find_program, free_port

USER, PASSWORD = "viewer", "p@ss#w!rd"
_MOST_LATENESS_SECONDS = 1.0


class RtspServer(Process):
    """mediamtx. Readers need the password, which may hold few special characters."""

    def __init__(self, parent: Path) -> None:
        super().__init__(parent)
        while (rtp := free_port()) % 2:
            pass
        settings = {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp", "udp"],
            "rtpAddress": f"127.0.0.1:{rtp}",
            "rtcpAddress": f"127.0.0.1:{free_port()}",
            "readTimeout": "60s",
            **dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False),
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {"user": USER, "pass": PASSWORD, "permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": {}},
        }
        (self.folder / "mediamtx.yml").write_text(json.dumps(settings))

    def command(self) -> list[str]:
        """What starts it."""
        return [find_program("mediamtx") or "mediamtx", "mediamtx.yml"]

    def url(self, name: str, login: str = f"{USER}:{PASSWORD}@") -> str:
        """Where a camera's video is."""
        return f"rtsp://{login}127.0.0.1:{self.port}/{name}"

    def readers_so_far(self) -> int:
        """How many connections have begun to play."""
        return self.log.count("is reading from path")


class Camera:
    """Sends a clip's packets unchanged, round and round, and reconnects by itself.

    Its clock never stops: the frame at `t` seconds is sent at `started_at + t` or later.
    """

    def __init__(self, server: RtspServer, name: str, clip: Path, *, held: bool = False) -> None:
        self.name = name
        self.url = server.url(name)
        self.started_at = 0.0
        self._address = server.url(name, login="")
        self._clip = clip
        self._output: OutputContainer | None = None
        self._released, self._hanging_up, self._done = (threading.Event() for _ in range(3))
        self._thread = threading.Thread(target=self._send, daemon=True)
        if not held:
            self.release()

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._released.set()
        self._thread.join()

    def release(self, delay_seconds: float = 0) -> None:
        """Let a held camera begin. Until now it was announced, so readers could connect."""
        self.started_at = time.time() + delay_seconds
        self._released.set()

    def hang_up(self) -> None:
        """End the stream cleanly. It begins again at the next key frame."""
        self._hanging_up.set()

    def _send(self) -> None:
        with av.open(self._clip) as clip:
            video, skipping = clip.streams.video[0], False
            self._connect(video)
            self._released.wait()
            for seconds, packet in _endless(clip):
                lateness = time.time() - self.started_at - seconds
                if self._done.wait(-lateness):
                    break
                if self._hanging_up.is_set():
                    self._hanging_up.clear()
                    self._disconnect()
                skipping = lateness > _MOST_LATENESS_SECONDS or (
                    skipping and not packet.is_keyframe
                )
                if not skipping and packet.is_keyframe and self._output is None:
                    self._connect(video)
                if not skipping and self._output:
                    self._transmit(packet, self._output)
            self._disconnect()

    def _transmit(self, packet: av.Packet[av.VideoStream], output: OutputContainer) -> None:
        try:
            packet.stream = output.streams.video[0]
            output.mux(packet)
        except av.FFmpegError:
            self._disconnect()

    def _connect(self, video: av.VideoStream) -> None:
        options = {"rtsp_transport": "tcp", "timeout": "10000000"}
        self._output = av.open(self._address, "w", "rtsp", options=options)
        self._output.add_stream_from_template(video)
        try:
            self._output.start_encoding()
        except av.FFmpegError:
            self._disconnect()

    def _disconnect(self) -> None:
        if self._output:
            with suppress(av.FFmpegError):
                self._output.close()
        self._output = None


def _endless(clip: InputContainer) -> Iterator[tuple[float, av.Packet[av.VideoStream]]]:
    """Each packet with its time, which rises from lap to lap."""
    video = clip.streams.video[0]
    for lap in count():
        clip.seek(0)
        offset = lap * (video.duration or 0)
        for packet in clip.demux(video):
            if packet.pts is not None and packet.dts is not None:
                packet.pts, packet.dts = packet.pts + offset, packet.dts + offset
                yield float(packet.dts * packet.time_base), packet


def as_a_camera_would(clip: Path, path: Path, key_interval_frames: int = 25) -> Path:
    """Encode `clip` again, with no B-frames and with regular key frames."""
    options = {
        "preset": "veryfast",
        "tune": "zerolatency",
        "crf": "20",
        "g": str(key_interval_frames),
    }
    with av.open(clip) as source, av.open(path, "w") as output:
        video = source.streams.video[0]
        stream = output.add_stream("libx264", 25, options)
        stream.codec_context.width = video.codec_context.width
        stream.codec_context.height = video.codec_context.height
        for frame in source.decode(video):
            frame.pict_type = PictureType.NONE
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return path
