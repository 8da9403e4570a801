"""The GPU's way of making crops, against the CPU's. It runs on either device."""

import threading
from dataclasses import replace

import av
import numpy as np
import pytest
import torch
from av.video.reformatter import VideoReformatter

from sidelong_daemon.configuration import load_settings
from sidelong_daemon.delivery.sinks import ListSink
from sidelong_daemon.engine import open_engine
from sidelong_daemon.video.picture import picture_of
from sidelong_daemon.video.source import Source
from sidelong_faces.cuts import Cuts
from sidelong_faces.detection import Area
from sidelong_faces.pictures import RgbPicture, Window
from sidelong_faces.runtime.cuda import TorchRuntime
from sidelong_faces.runtime.cutter import Cutter
from tests.support import portraits
from tests.support.needs import need
from tests.support.portraits import COLLINS, HOPPER


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def device(request):
    need("cuda", present=request.param == "cpu" or torch.cuda.is_available(), how="there is no GPU")
    return request.param


def frame(size=(640, 360), degrees=0):
    scene = portraits.scene((HOPPER, 0, 20, 300), (COLLINS, 280, 0, 340), size=size)
    return picture_of(av.VideoFrame.from_image(scene), VideoReformatter(), degrees)


def window(picture, scale, degrees, x, y, shown=None):
    cos, sin = scale * np.cos(np.radians(degrees)), scale * np.sin(np.radians(degrees))
    return Window(picture, np.float32([[cos, -sin, -x * scale], [sin, cos, -y * scale]]), shown)


def difference(device, batch):
    made = Cutter(torch.device(device))(batch).cpu().numpy()
    return np.abs(made.astype(int) - np.asarray(batch)).mean(axis=(1, 2, 3))


def test_crops_of_several_cameras_at_any_scale_agree(device):
    first, second, turned = frame(), frame((801, 451)), frame(degrees=90)
    cuts = [
        window(first, 1, 0, 80, 100),
        window(second, 2.3, 20, 300, 200),
        window(turned, 0.7, -10, 100, 40),
        window(first, 0.3, 0, -60, -40),
        window(second, 0.8, 0, 330, 80, np.float32(np.arange(112) < 70)),
    ]
    assert difference(device, Cuts(cuts, (112, 112), mirrored_too=True)).max() < 2.5


def test_a_shift_of_one_pixel_would_show(device):
    picture = frame()
    right, shifted = (Cuts([window(picture, 1, 0, x, 100)], (112, 112)) for x in (80, 81))
    assert np.abs(np.asarray(shifted).astype(int) - np.asarray(right)).mean() > 3 * difference(
        device, right
    )


def test_whole_frames_and_photos_agree(device):
    for picture in (frame(), RgbPicture(np.asarray(portraits.scene((HOPPER, 0, 0))))):
        area = Area.whole(picture, 0.4)
        assert difference(device, Cuts([area], area.input_shape)).max() < 4


def test_a_frame_is_uploaded_once_and_then_forgotten():
    cutter, picture = Cutter(torch.device("cpu")), frame()
    batch = Cuts([window(picture, 1, 0, 80, 100)], (96, 96))
    before = cutter(batch)
    picture.planes = [np.zeros_like(plane) for plane in picture.planes]
    assert torch.equal(cutter(batch), before)
    assert not torch.equal(
        cutter(replace(batch, cuts=[window(frame(degrees=180), 1, 0, 80, 100)])), before
    )
    del picture, batch
    assert not cutter._frames  # noqa: SLF001


def test_the_whole_pipeline_gives_the_same_events(device, sidelong, tmp_path, monkeypatch):
    sidelong("enroll", HOPPER, "--name", "Grace Hopper")
    clip = portraits.film(
        tmp_path / "a.mp4", 2, lambda t: [(HOPPER, 50 + 60 * t, 90), (COLLINS, 450, 90)]
    )
    wanted = sidelong("run", clip).records
    monkeypatch.setattr("sidelong_faces.models.open_runtime", lambda *_: TorchRuntime(device))
    sink = ListSink()
    with (
        open_engine(load_settings(None, {})) as engine,
        engine.pipeline([Source.at(str(clip))], sink) as pipeline,
    ):
        pipeline.run(threading.Event())
    assert sorted(str((e.type, e.person)) for e in sink.events) == sorted(
        str((e["type"], e["person"])) for e in wanted
    )
    [named] = [event for event in wanted if event["type"] == "identified"]
    assert next(e.score for e in sink.events if e.person) == pytest.approx(named["score"], rel=0.15)
