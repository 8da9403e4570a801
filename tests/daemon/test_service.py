"""The daemon as systemd runs it, with a real RTSP server and a real Redis."""

import os
import resource
import shutil
import signal
import socket
import subprocess
import threading
import time
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest

from rig.cameras import Camera, as_a_camera_would
from rig.daemon import Daemon
from rig.process import wait_until
from sidelong_daemon.configuration import load_settings
from sidelong_daemon.delivery.sinks import ListSink
from sidelong_daemon.engine import open_engine
from sidelong_daemon.events import boxes
from sidelong_daemon.service.health import health_of
from sidelong_daemon.service.systemd import notify
from sidelong_daemon.video.source import Source
from sidelong_faces.detection import Detector
from sidelong_faces.ownership import hand_back
from tests.support import portraits
from tests.support.needs import program
from tests.support.portraits import COLLINS, HOPPER
from tools.models_for_tests import ROOT

NAME = "Grace Hopper"
UNIT = ROOT / "systemd/sidelong.service"
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clip")
    sway = portraits.film(
        folder / "a.mp4", 2, lambda t: [(HOPPER, 200 + 9 * np.sin(np.pi * t), 90)]
    )
    return as_a_camera_would(sway, folder / "camera.mp4", 10)


@pytest.fixture
def door(rtsp_server, clip):
    with Camera(rtsp_server, "door", clip) as camera:
        wait_until(lambda: "door" in rtsp_server.log)
        yield {"name": "door", "url": camera.url, "labels": {"way": "in"}}


@pytest.fixture
def start(sidelong, redis_server, tmp_path):
    sidelong("enroll", HOPPER, "--name", NAME)
    with ExitStack() as stack:
        yield lambda *cameras: stack.enter_context(
            Daemon(tmp_path, node="box", redis={"url": redis_server.url}, cameras=cameras)
        )


def story(redis_server, camera):
    return [event.type for event in redis_server.events() if event.camera == camera]


def test_it_outlives_its_camera_and_stops_cleanly_beside_a_silent_one(
    start, door, rtsp_server, redis_server
):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        daemon = start(
            door, {"name": "silent", "url": f"rtsp://127.0.0.1:{silent.getsockname()[1]}/a"}
        )
        [named] = wait_until(lambda: redis_server.events("identified"))
        rtsp_server.kill()
        wait_until(lambda: story(redis_server, "door")[-1] == "camera_down")
        assert daemon.get("/healthz")[0] == 503
        rtsp_server.start()
        wait_until(lambda: len(redis_server.events("identified")) == 2)
        assert wait_until(lambda: story(redis_server, "silent")) == ["camera_down"]
        status, health = daemon.get("/healthz")
        pages = health + daemon.get("/metrics")[1]
        assert daemon.stop() == 0
        assert daemon.notices()[-1] == "STOPPING=1"

    assert (named.person, named.node, named.labels, named.live) == (
        NAME,
        "box",
        {"way": "in"},
        True,
    )
    assert named.expires_at - named.captured_at == timedelta(seconds=5)
    assert (
        story(redis_server, "door")[-8:] == ["camera_up", "identified", "left", "camera_down"] * 2
    )
    assert status == 200
    assert "camera 'silent' is down" in health
    assert "camera unavailable" in daemon.log
    assert not any(secret in daemon.log + pages for secret in ("p@ss", "p%40ss", "Grace"))


def test_health_metrics_and_the_heartbeat_tell_what_is_going_on(start, door, redis_server):
    daemon = start(door, door | {"name": "ceiling", "min_face_pixels": 150})
    wait_until(lambda: any("most are too small" in problem for problem in daemon.health().problems))
    wait_until(lambda: daemon.metric("sidelong_events_total", camera="door", type="identified"))
    health = daemon.health()
    assert (health.healthy, health.enrolled, health.cameras["door"].decoder) == (
        True,
        1,
        "software",
    )
    assert health.device.startswith("cpu")
    assert abs(health.clock_skew_seconds) < 5
    analysed = daemon.metric("sidelong_frames_analysed_total", camera="door")
    assert 0 < analysed < daemon.metric("sidelong_frames_decoded_total", camera="door")
    assert daemon.metric("sidelong_unusable_faces_total", camera="ceiling", reason="too small") > 30
    assert daemon.metric("sidelong_event_age_seconds_count", camera="door") >= 2
    assert daemon.get("/other")[0] == 404
    wait_until(lambda: boxes(redis_server.url)["box"].cameras == {"door": "up", "ceiling": "up"})

    redis_server.kill()
    wait_until(lambda: not daemon.health().healthy)
    assert "cannot be delivered" in daemon.health().problems[0]
    redis_server.start()
    wait_until(lambda: daemon.health().healthy)


def test_a_reload_touches_only_what_changed_and_a_bad_file_nothing(start, door, redis_server):
    daemon = start(*(door | {"name": name} for name in ("kept", "changed", "removed")))
    wait_until(lambda: len(redis_server.events("identified")) == 3)
    for broken in ("cameras = [", '[[cameras]]\nname = "a"\nurl = "http://a:SECRET@b"'):
        daemon.config.write_text(broken)
        daemon.reload()
        assert daemon.health().cameras.keys() == {"kept", "changed", "removed"}
    assert daemon.log.count("kept the old settings") == 2
    assert "SECRET" not in daemon.log

    cameras = [door | {"name": name} for name in ("kept", "added")]
    daemon.configure(
        cameras=[*cameras, door | {"name": "changed", "labels": {}}], false_name_rate=0.1
    )
    daemon.reload()
    assert any(notice.startswith("RELOADING=1\nMONOTONIC_USEC=") for notice in daemon.notices())
    wait_until(lambda: len(redis_server.events("identified")) == 5)
    opening, closing = ["camera_up", "identified"], ["left", "camera_down"]
    assert story(redis_server, "kept") == story(redis_server, "added") == opening
    assert story(redis_server, "removed") == opening + closing
    assert story(redis_server, "changed") == opening + closing + opening
    assert "need a restart settings=['false_name_rate']" in daemon.log


def test_the_next_start_closes_a_passage_that_a_kill_left_open(start, door, redis_server):
    daemon = start(door)
    [named] = wait_until(lambda: redis_server.events("identified"))
    daemon.kill()
    daemon.configure(cameras=[])
    daemon.start()
    [left] = wait_until(lambda: redis_server.events("left"))
    assert (left.track, left.person) == (named.track, NAME)


def test_the_watchdog_is_fed_by_progress_alone(start, door, gallery, monkeypatch):
    monkeypatch.setenv("WATCHDOG_USEC", "600000")
    daemon = start(door)
    wait_until(lambda: sum(notice.startswith("WATCHDOG=1\n") for notice in daemon.notices()) > 3)
    daemon.config.unlink()
    os.mkfifo(daemon.config)  # Reading it hangs the pipeline's thread, as a wedged GPU would.
    daemon.child.send_signal(signal.SIGHUP)
    wait_until(lambda: "recognition has stalled" in daemon.health().problems)
    assert daemon.notices()[-1].startswith("RELOADING=1")
    assert daemon.get("/healthz")[0] == 503


def test_inference_that_fails_ends_the_run_and_closes_its_passages(sidelong, door, monkeypatch):
    sidelong("enroll", HOPPER, "--name", NAME)
    sink = ListSink()

    def break_once_named():
        if any(event.person for event in sink.events):
            monkeypatch.setattr(Detector, "search", lambda *_: 1 / 0)

    with (
        open_engine(load_settings(None, {})) as engine,
        engine.pipeline([Source(door["url"], "door")], sink) as pipeline,
        pytest.raises(ZeroDivisionError),
    ):
        pipeline.run(threading.Event(), tend=break_once_named)
    assert [event.type for event in sink.events[-2:]] == ["left", "camera_down"]
    assert not health_of(pipeline, None, "cpu").healthy


def test_reconnections_leave_no_threads_or_descriptors(start, rtsp_server, clip):
    with Camera(rtsp_server, "door", clip) as camera:
        daemon = start({"name": "door", "url": camera.url})

        def after_reconnecting(times):
            for _ in range(times):
                ups = wait_until(lambda: daemon.metric("sidelong_events_total", type="camera_up"))
                camera.hang_up()
                wait_until(
                    lambda ups=ups: daemon.metric("sidelong_events_total", type="identified") > ups
                )
            time.sleep(0.2)
            return [
                len(list(Path(f"/proc/{daemon.child.pid}", kind).iterdir()))
                for kind in ("task", "fd")
            ]

        before = after_reconnecting(2)
        assert np.all(np.subtract(after_reconnecting(5), before) < 3)


def test_notices_reach_a_socket_in_the_file_system(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NOTIFY_SOCKET", "notify")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind("notify")
        notify("READY=1", "STATUS=fine")
        assert listener.recv(100) == b"READY=1\nSTATUS=fine"


def test_the_unit_is_valid_and_hardened(tmp_path):
    analyse = program("systemd-analyze")
    unit = tmp_path / UNIT.name  # It checks that the programs exist.
    unit.write_text(UNIT.read_text().replace("/opt/sidelong/bin/sidelong", shutil.which("true")))
    verdict = subprocess.run(
        [analyse, "verify", "--recursive-errors=no", unit],
        capture_output=True,
        text=True,
        check=False,
    )
    assert (verdict.returncode, verdict.stderr) == (0, "")
    subprocess.run(
        [analyse, "security", "--offline=true", "--threshold=24", UNIT],
        check=True,
        capture_output=True,
    )


def test_a_full_disk_is_one_line_and_leaves_the_gallery_whole(sidelong):
    sidelong("enroll", HOPPER, "--name", NAME)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, limits[1]))
    try:
        result = sidelong("enroll", COLLINS, "--name", "Eileen Collins")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    result.assert_refused("gallery", "disk")
    assert [record["person"] for record in sidelong("people", "--json").records] == [NAME]
    assert sidelong("enroll", COLLINS, "--name", "Eileen Collins").status == 0


@as_root
def test_sudo_leaves_the_services_files_to_the_service(sidelong, tmp_path):
    state = tmp_path / "state"
    state.mkdir()
    os.chown(state, 4321, 4321)
    assert sidelong("enroll", HOPPER, "--name", NAME, "--gallery", state / "gallery").status == 0
    assert {path.stat().st_uid for path in state.rglob("*")} == {4321}


@as_root
def test_links_cannot_make_sudo_give_away_other_files(tmp_path):
    state, precious = tmp_path / "state", tmp_path / "precious/file"
    for folder in (state, precious.parent):
        folder.mkdir()
    os.chown(state, 4321, 4321)
    precious.touch()
    (state / "soft").symlink_to(precious)
    (state / "folder").symlink_to(precious.parent)
    (state / "hard").hardlink_to(precious)
    hand_back(state)
    assert precious.stat().st_uid == precious.parent.stat().st_uid == 0
