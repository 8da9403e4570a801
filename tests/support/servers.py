"""Real servers on loopback."""

import socket
import subprocess
import threading
import time
from contextlib import suppress
from itertools import count

import av
import redis

from sidelong_daemon.events import STREAM, Event
from tests.support.needs import program

PATIENCE_SECONDS = 60


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


class Server:
    def __init__(self, folder):
        self.folder, self.port, self.process = folder, free_port(), None

    def start(self):
        self.process = subprocess.Popen(self.command(), cwd=self.folder, stdout=subprocess.DEVNULL)
        wait_until(self.answers)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class RedisServer(Server):
    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}"

    def command(self):
        durable = ["--appendonly", "yes", "--appendfsync", "always"]
        return [program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), *durable]

    def answers(self):
        with suppress(redis.RedisError), self.client() as client:
            return client.ping()

    def client(self):
        return redis.Redis.from_url(self.url, protocol=2)

    def events(self, kind=None):
        with self.client() as client:
            events = [
                Event.model_validate_json(fields[b"event"]) for _, fields in client.xrange(STREAM)
            ]
        return [event for event in events if kind in (None, event.type)]


class RtspCamera(Server):
    """mediamtx, fed with a clip in real time, round and round. Readers need a password."""

    PASSWORD = "p@ss#w!rd"  # noqa: S105 - It guards a test's own server.

    def __init__(self, folder, clip):
        super().__init__(folder)
        self.clip = clip

    @property
    def url(self):
        return f"rtsp://viewer:{self.PASSWORD}@127.0.0.1:{self.port}/door"

    def command(self):
        (self.folder / "mediamtx.yml").write_text(f"""
rtspAddress: 127.0.0.1:{self.port}
rtspTransports: [tcp]
rtmp: no
hls: no
webrtc: no
srt: no
authInternalUsers:
- {{user: any, permissions: [{{action: publish}}]}}
- {{user: viewer, pass: "{self.PASSWORD}", permissions: [{{action: read}}]}}
paths: {{door: }}
""")
        return [program("mediamtx"), "mediamtx.yml"]

    def start(self):
        super().start()
        self.sender = threading.Thread(target=self._send, daemon=True)
        self.sender.start()

    def stop(self):
        super().stop()
        self.sender.join()

    def _send(self):
        address, options = f"rtsp://127.0.0.1:{self.port}/door", {"rtsp_transport": "tcp"}
        with suppress(av.FFmpegError), av.open(address, "w", "rtsp", options=options) as output:
            stream = output.add_stream(
                "libx264", 25, {"preset": "ultrafast", "tune": "zerolatency", "g": "10"}
            )
            started, ticks = time.monotonic(), count()
            while self.process.poll() is None:
                with av.open(self.clip) as clip:
                    for frame, tick in zip(clip.decode(video=0), ticks, strict=False):
                        if tick == 0:
                            stream.codec_context.width, stream.codec_context.height = (
                                frame.width,
                                frame.height,
                            )
                        time.sleep(max(0, started + tick / 25 - time.monotonic()))
                        sent = av.VideoFrame.from_ndarray(frame.to_ndarray(), format="yuv420p")
                        sent.pts = tick
                        output.mux(stream.encode(sent))
