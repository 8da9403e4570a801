import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidelong_daemon.attention import Attention
from sidelong_daemon.errors import VideoError
from sidelong_daemon.video.decoding import Pace, read_frames
from sidelong_daemon.video.source import Source
from sidelong_faces.pictures import whole
from tests.support import portraits
from tests.support.portraits import HOPPER

SCENE = np.asarray(portraits.scene((HOPPER, 100, 60)))


def encode(path, codec, pixel_format, options=None, rotation=0, frames=25):
    pixels = np.ascontiguousarray(np.rot90(SCENE, -rotation // 90))
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream(
            codec, 25, {"x265-params": "log-level=none"} if codec == "libx265" else {}
        )
        context = stream.codec_context
        (context.height, context.width), context.pix_fmt = pixels.shape[:2], pixel_format
        if rotation:
            stream.set_display_rotation(rotation)
        for index in range(frames):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.roll(pixels, index, axis=1))))
        container.mux(stream.encode(None))
    return Source.at(str(path))


@pytest.mark.parametrize(
    ("name", "codec", "pixel_format", "rotation"),
    [
        ("a.mp4", "libx264", "yuv420p", 0),
        ("a.mp4", "libx264", "yuv420p", 90),
        ("a.mp4", "libx264", "yuv420p", 180),
        ("a.ts", "libx265", "yuv420p", 0),
        ("a.mkv", "libx265", "yuv420p10le", 0),
        ("a.avi", "mjpeg", "yuvj422p", 0),
        ("a.h264", "libx264", "yuv420p", 0),
    ],
)
def test_every_usual_format_gives_the_same_upright_pictures(
    name, codec, pixel_format, rotation, tmp_path
):
    frames = list(read_frames(encode(tmp_path / name, codec, pixel_format, rotation=rotation), 5))
    assert [frame.media_seconds for frame in frames] == pytest.approx([0, 0.2, 0.4, 0.6, 0.8])
    assert np.abs(whole(frames[0].picture).astype(int) - SCENE).mean() < 3


@pytest.mark.parametrize(
    ("name", "options"), [("a.mp4", {}), ("a.mp4", {"movflags": "faststart"}), ("a.mkv", {})]
)
def test_a_truncated_file_is_an_error_and_not_an_early_end(name, options, tmp_path):
    source = encode(tmp_path / name, "libx264", "yuv420p", options, frames=100)
    whole_file = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(whole_file[: len(whole_file) * 3 // 4])
    with pytest.raises(VideoError, match="truncated"):
        list(read_frames(source, 5))


def test_files_from_phones_and_cameras_are_read_to_their_end(data):
    clips = [
        path
        for path in (data / "formats").iterdir()
        if path.suffix.lower() in {".mp4", ".mov", ".avi", ".ts"}
    ]
    assert clips
    for clip in clips:
        assert list(read_frames(Source.at(str(clip)), 5)), clip


@given(st.lists(st.floats(0.001, 0.5), min_size=1, max_size=200))
def test_a_pace_keeps_its_rate_at_any_frame_rate(gaps):
    pace, times = Pace(10), np.cumsum(gaps)
    taken = [seconds for seconds in times if pace.is_due(seconds)]
    assert len(taken) <= 10 * times[-1] + 2
    assert times[-1] - taken[-1] < 0.11


def test_a_still_scene_is_seldom_searched_and_motion_is_searched_closely(tmp_path):
    clip = portraits.film(
        tmp_path / "a.mp4", 14, lambda t: [(HOPPER, 490, 100, 70)] if t > 11.2 else []
    )
    attention = Attention(40)
    searched = {
        frame.seconds: areas
        for frame in read_frames(Source.at(str(clip)), 10)
        if (areas := attention.areas(frame))
    }
    # An unchanged picture seldom; the newcomer at once; then all of the picture that has changed.
    assert [int(seconds) for seconds in searched] == [0, 10, 11, 12]
    [_], [_], [window], [everything] = searched.values()
    assert everything.bounds == (0, 0, *everything.picture.size)
    left, top, right, bottom = window.bounds
    assert left < 490 < 550 < right < left + 250
    assert top < 100 < 170 < bottom
