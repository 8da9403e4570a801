"""Cameras as they really behave."""

import base64
import socket
import time
from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from itertools import islice, pairwise

import av
import numpy as np
import pytest
from av.video.reformatter import VideoReformatter
from hypothesis import given
from hypothesis import strategies as st
from structlog.testing import capture_logs

from rig.cameras import PASSWORD, USER, Camera, as_a_camera_would
from rig.process import wait_until
from sidelong_daemon.cameras import configured_sources
from sidelong_daemon.clock import uptime
from sidelong_daemon.configuration import load_settings
from sidelong_daemon.errors import VideoError
from sidelong_daemon.video.backlog import Backlog
from sidelong_daemon.video.condition import PictureMonitor
from sidelong_daemon.video.decoding import Frame, Tally, read_frames
from sidelong_daemon.video.feeds import Ended, Feeds
from sidelong_daemon.video.hardware import nvdec_works
from sidelong_daemon.video.picture import picture_of
from sidelong_daemon.video.source import Source
from sidelong_faces.pictures import whole
from tests.support import portraits
from tests.support.needs import need
from tests.support.portraits import COLLINS, HOPPER

NAME = "Grace Hopper"
SCENE = np.asarray(portraits.scene((HOPPER, 100, 60)))


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clip")
    walk = portraits.film(folder / "walk.mp4", 2, lambda t: [(HOPPER, 100 + 20 * t, 90)])
    return as_a_camera_would(walk, folder / "camera.mp4", 10)


@pytest.fixture
def camera(rtsp_server, clip):
    with Camera(rtsp_server, "door", clip) as camera:
        wait_until(lambda: "door" in rtsp_server.log)
        yield camera


@pytest.fixture
def feeds():
    with closing(Feeds()) as feeds:
        yield feeds


@pytest.fixture
def names_in(sidelong, tmp_path):
    sidelong("enroll", HOPPER, "--name", NAME)

    def names(path, settings=""):
        (tmp_path / "a.toml").write_text(f'[[cameras]]\nname = "a"\nurl = "{path}"\n{settings}')
        result = sidelong("run", "--config", tmp_path / "a.toml")
        assert result.status == 0, result.err
        return result.names

    return names


def next_item(feeds, feed, kind):
    def found():
        return next((r[feed] for r in feeds.take(0.1) if isinstance(r.get(feed), kind)), None)

    return wait_until(found)


def source_of(**camera):
    return configured_sources(load_settings(None, {"cameras": [{"name": "door", **camera}]}))[0]


def write(path, pictures, codec="libx264", pixel_format="yuv420p", times=None, rotation=0):
    with av.open(path, "w") as container:
        options = {"libx264": {"g": "10", "bf": "0"}, "libx265": {"x265-params": "log-level=none"}}
        stream = container.add_stream(codec, 25, options.get(codec))
        context = stream.codec_context
        (context.height, context.width), context.pix_fmt = pictures[0].shape[:2], pixel_format
        context.time_base = Fraction(1, 25)
        if rotation:
            stream.set_display_rotation(rotation)
        for pixels, tick in zip(pictures, times or range(len(pictures)), strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels))
            frame.pts = tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def walk(frames=30, scene=SCENE):
    return [np.roll(scene, 2 * index, axis=1) for index in range(frames)]


class TestConnections:
    @pytest.mark.parametrize("transport", ["tcp", "udp"])
    def test_frames_arrive_when_joining_between_key_frames(self, transport, camera, rtsp_server):
        tally, source = Tally(), source_of(url=camera.url, transport=transport)
        with closing(read_frames(source, 10, tally)) as frames:
            assert [frame.picture.size for frame in islice(frames, 3)] == [(640, 360)] * 3
        assert f"with {transport.upper()}, 1 track" in rtsp_server.log
        assert tally.decoder == "software"

    def test_a_stream_that_ends_cleanly_is_reconnected(self, camera, feeds):
        feed = feeds.add(Source(camera.url, "door"))
        next_item(feeds, feed, Frame)
        camera.hang_up()
        assert not next_item(feeds, feed, Ended).for_good
        next_item(feeds, feed, Frame)

    def test_a_stall_is_noticed_and_the_camera_is_reconnected(
        self, camera, rtsp_server, feeds, monkeypatch
    ):
        monkeypatch.setattr("sidelong_daemon.video.source.SILENCE_SECONDS", 1)
        feed = feeds.add(Source(camera.url, "door"))
        next_item(feeds, feed, Frame)
        with rtsp_server.frozen():
            next_item(feeds, feed, Ended)
        next_item(feeds, feed, Frame)

    def test_attempts_back_off_and_name_no_password(self, camera, feeds):
        with capture_logs() as logs:
            feed = feeds.add(Source(camera.url.replace(PASSWORD, "wr@ng/SECRET"), "door"))
            times = []
            for attempt in range(1, 4):
                wait_until(lambda attempt=attempt: feed.outages >= attempt)
                times.append(time.monotonic())
        assert times[2] - times[0] > 1.2
        assert "401" in logs[0]["cause"]
        assert "SECRET" not in str(logs)

    def test_a_slow_reader_gets_the_newest_frame_and_the_rest_are_counted(self, camera, feeds):
        feed = feeds.add(Source(camera.url, "door"))
        first = next_item(feeds, feed, Frame)
        wait_until(lambda: feed.tally.dropped > 10)
        [items] = feeds.take(1)
        assert items[feed].seconds > first.seconds + 0.4

    def test_cameras_take_turns_in_short_rounds(self, camera, feeds):
        added = [feeds.add(Source(camera.url, name)) for name in "abc"]
        served = []
        for _ in added:
            wait_until(lambda: all(feed.waiting for feed in added))
            [items] = feeds.take(1, most_cameras=2)
            served += [feed.source.name for feed in items]
        assert sorted(served) == list("aabbcc")

    def test_frames_that_waited_in_the_socket_do_not_pass_as_new(self, camera):
        tally = Tally()
        with closing(read_frames(Source(camera.url, "door"), 25, tally)) as frames:
            *_, before = islice(frames, 10)
            time.sleep(2)
            after = next(frames)
        assert after.media_seconds - before.media_seconds > 1.5
        assert after.captured_uptime <= uptime()
        assert tally.dropped > 30


class TestPasswords:
    AWKWARD = "p@ss#w%rd/:!"

    @pytest.mark.parametrize(
        "login",
        [
            {"url": f"rtsp://{USER}:{AWKWARD}@HOST/a"},
            {"url": f"rtsp://{USER}:p%40ss%23w%25rd%2F%3A%21@HOST/a"},
            {"url": "rtsp://HOST/a", "user": USER, "password": AWKWARD},
            {"url": f"rtsp://{USER}@HOST/a", "password": AWKWARD},
            {"url": "rtsp://old:old@HOST/a", "user": USER, "password_file": "door"},
        ],
    )
    def test_the_camera_is_sent_what_was_meant(self, login, tmp_path, monkeypatch, feeds):
        """The RTSP server allows too few characters in a password, so this one only asks for it."""
        (tmp_path / "door").write_text(f"{self.AWKWARD}\n")
        monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
        with socket.create_server(("127.0.0.1", 0)) as server:
            host = f"127.0.0.1:{server.getsockname()[1]}"
            feeds.add(source_of(**login | {"url": login["url"].replace("HOST", host)}))
            with server.accept()[0] as connection:
                connection.recv(4096)
                connection.sendall(
                    b'RTSP/1.0 401 No\r\nCSeq: 1\r\nWWW-Authenticate: Basic realm="a"\r\n\r\n'
                )
                assert base64.b64encode(f"{USER}:{self.AWKWARD}".encode()) in connection.recv(4096)

    def test_no_traceback_holds_it(self, rtsp_server):
        source = Source(rtsp_server.url("nothing here"), "door")
        with pytest.raises(VideoError) as raised:
            source.open()
        shown = f"{raised.getrepr(style='native')} {source!r}"
        assert "127.0.0.1" in shown
        assert not any(part in shown for part in ("p@ss", "p%40ss"))

    @pytest.mark.parametrize(
        ("contents", "cause"),
        [
            (None, "No such file"),
            (b"", "one line"),
            (b"a\nb", "one line"),
            ("a".encode("utf-16"), "UTF-8"),
        ],
    )
    def test_a_bad_password_file_is_named(self, contents, cause, sidelong, tmp_path):
        if contents is not None:
            (tmp_path / "door.password").write_bytes(contents)
        (tmp_path / "a.toml").write_text(
            '[[cameras]]\nname = "a"\nurl = "rtsp://127.0.0.1:1/a"\npassword_file = "door.password"'
        )
        sidelong("run", "--config", tmp_path / "a.toml").assert_refused(
            tmp_path / "door.password", cause
        )


class TestPictures:
    @pytest.mark.parametrize(
        ("name", "options"),
        [
            ("a.ts", {"codec": "libx265"}),
            ("a.mkv", {"codec": "libx265", "pixel_format": "yuv420p10le"}),
            ("a.avi", {"codec": "mjpeg", "pixel_format": "yuvj422p"}),
            ("variable.mkv", {"times": [index + index // 7 * 9 for index in range(30)]}),
            ("no-timestamps.h264", {}),
        ],
    )
    def test_every_usual_format_gives_the_same_name(self, name, options, names_in, tmp_path):
        assert names_in(write(tmp_path / name, walk(), **options)) == [NAME]

    @pytest.mark.parametrize("degrees", [90, 180, 270])
    def test_rotation_comes_from_the_metadata_or_the_settings(self, degrees, names_in, tmp_path):
        turned = [np.rot90(pixels, degrees // 90) for pixels in walk()]
        assert names_in(write(tmp_path / "a.mp4", turned, rotation=-degrees)) == [NAME]
        assert names_in(write(tmp_path / "b.mp4", turned), f"rotation = {degrees}") == [NAME]

    def test_it_carries_on_past_damage_a_new_size_and_timestamps_that_go_back(
        self, names_in, tmp_path
    ):
        stranger = np.asarray(portraits.scene((COLLINS, 900, 500), size=(1280, 720)))
        first = bytearray(write(tmp_path / "a.ts", walk(40, stranger)).read_bytes())
        for at in range(len(first) // 3, len(first) // 2, 188):
            first[at : at + 40] = bytes(range(40))
        (tmp_path / "c.ts").write_bytes(first + write(tmp_path / "b.ts", walk(60)).read_bytes())
        assert names_in(tmp_path / "c.ts") == [NAME]
        frames = list(read_frames(Source.at(str(tmp_path / "c.ts")), 10))
        assert {frame.picture.size for frame in frames} == {(1280, 720), (640, 360)}
        assert all(a.seconds < b.seconds for a, b in pairwise(frames))

    @pytest.mark.parametrize(
        ("settings", "names"),
        [
            ("zone = [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]", [NAME]),
            ("zone = [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]", []),
            ("min_face_pixels = 200", []),
        ],
    )
    def test_a_camera_has_its_own_zone_and_smallest_face(self, settings, names, names_in, clip):
        assert names_in(clip, settings) == names

    @pytest.mark.parametrize(
        ("picture_at", "condition"),
        [
            (lambda second: np.roll(SCENE, 9 * second, axis=1), "up"),
            (lambda _: SCENE, "frozen"),
            (lambda second: np.full_like(SCENE, 16 + second % 2), "flat"),
        ],
    )
    def test_a_picture_that_is_frozen_or_flat_is_noticed(self, picture_at, condition):
        monitor = PictureMonitor()
        for second in range(70):
            picture = picture_of(av.VideoFrame.from_ndarray(picture_at(second)), VideoReformatter())
            monitor.see(Frame(picture, second, second, second))
        assert monitor.condition == condition

    def test_nvdecs_layout_reads_alike(self):
        frame = av.VideoFrame.from_ndarray(SCENE).reformat(format="yuv420p")
        planar, interleaved = (
            whole(picture_of(frame.reformat(format=name), VideoReformatter()))
            for name in ("yuv420p", "nv12")
        )
        assert np.array_equal(planar, interleaved)

    def test_nvdec_that_is_asked_for_and_missing_is_refused(self, sidelong, clip, monkeypatch):
        if nvdec_works():
            pytest.skip("NVDEC works here")
        monkeypatch.setenv("SIDELONG_DECODER", "nvdec")
        sidelong("run", clip).assert_refused("nvdec")

    @pytest.mark.cuda
    def test_nvdec_gives_the_same_pictures(self, clip):
        need("cuda", present=nvdec_works(), how="NVDEC does not work here")
        tally, source = Tally(), Source.at(str(clip))
        for ours, theirs in zip(
            read_frames(source, 5), read_frames(replace(source, nvdec=True), 5, tally), strict=True
        ):
            assert np.abs(whole(ours.picture).astype(int) - whole(theirs.picture)).mean() < 1
        assert tally.decoder == "nvdec"


class TestBacklog:
    @given(st.lists(st.floats(0, 3) | st.just(0), min_size=1, max_size=60))
    def test_a_busy_box_never_makes_a_frame_seem_newer(self, busy_spells):
        backlog, now = Backlog(0), 0.0
        backlog.captured_at(0, 0, 0)
        for index, busy_seconds in enumerate(busy_spells, 1):
            sent_at, asked_at = index / 25, now + busy_seconds
            now = max(asked_at, sent_at)
            assert backlog.captured_at(sent_at, asked_at, now) == pytest.approx(sent_at)

    @pytest.mark.parametrize(
        "stamp_of",
        [lambda t: 0.5 * t, lambda t: 2 * t, lambda t: t % 7, lambda t: t + 900 * (t > 5)],
        ids=["slow", "fast", "wrapping", "jumping"],
    )
    def test_a_cameras_odd_clock_does_not_make_frames_seem_old(self, stamp_of):
        backlog = Backlog(0)
        for now in np.arange(1, 1000) / 25:
            assert 0 <= now - backlog.captured_at(stamp_of(now), now - 0.035, now) + 1e-9 < 0.1
