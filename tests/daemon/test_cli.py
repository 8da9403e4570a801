import subprocess
import sys

import pytest
import torch
from PIL import Image

from tests.support import portraits
from tests.support.portraits import COLLINS, HOPPER


def test_enrol_list_identify_and_remove(sidelong, tmp_path):
    name = "Grace O'Hopper [b]/ 葛麗絲"
    portraits.scene((HOPPER, 20, 80, 120), (COLLINS, 300, 40, 260)).save(tmp_path / "both.jpg")
    assert sidelong("enroll", HOPPER, "--name", name).out == f"{name}: 1 template added\n"
    assert name in sidelong("people").out

    [record] = sidelong("identify", tmp_path / "both.jpg", "--json").records
    stranger, known = record["faces"]
    assert (record["image"], stranger["person"], known["person"]) == (
        str(tmp_path / "both.jpg"),
        None,
        name,
    )
    assert (
        known["score"] == known["candidates"][0]["score"] > known["threshold"] > stranger["score"]
    )
    assert known.keys() >= {"box", "yaw_degrees", "pitch_degrees", "roll_degrees"}

    assert sidelong("remove", name).status == 0
    assert sidelong("people", "--json").records == []
    sidelong("remove", name).assert_refused("nobody")


def test_verify_gives_a_verdict_and_a_picture(sidelong, tmp_path):
    portraits.scene((HOPPER, 20, 80)).save(tmp_path / "again.jpg")
    assert sidelong("verify", HOPPER, tmp_path / "again.jpg").out.startswith("The same person")
    [verdict] = sidelong(
        "verify", HOPPER, COLLINS, "--json", "--views", tmp_path / "views.png"
    ).records
    assert not verdict["same"]
    assert {verdict["source"], verdict["driving"]} == {str(HOPPER), str(COLLINS)}
    assert abs(verdict["source_yaw_degrees"]) <= abs(verdict["driving_yaw_degrees"])
    with Image.open(tmp_path / "views.png") as sheet:
        assert sheet.width == 2 * 224


def test_people_for_one_run_leave_no_gallery(sidelong, gallery, tmp_path):
    (tmp_path / "people/Grace Hopper").mkdir(parents=True)
    (tmp_path / "people/Grace Hopper/a.jpg").write_bytes(HOPPER.read_bytes())
    clip = portraits.film(tmp_path / "a.mp4", 1, lambda _: [(HOPPER, 99, 99)])
    assert sidelong("run", clip, "--people", tmp_path / "people").names == ["Grace Hopper"]
    assert not gallery.exists()


def test_doctor_passes_on_the_default_models(sidelong):
    result = sidelong("doctor", HOPPER, "--json")
    assert result.status == 0, result.out
    assert len(result.records) == 8


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("run missing.mp4", "missing.mp4: No such file"),
        ("run cut.mp4", "cut.mp4: not a video, or damaged or truncated"),
        ("run text.jpg", "text.jpg: damaged"),
        ("run folder", "folder: Is a directory"),
        ("run http://a:hunter2@example.invalid/a", "not a source"),
        ("run", "nothing to watch"),
        ("run clip.mp4 --annotate clip.mp4", "overwrite"),
        ("run clip.mp4 --annotate nowhere/out.mp4", "out.mp4: No such file"),
        ("run clip.mp4 --people folder", "folder: holds no folder"),
        ("run clip.mp4 --redis box:6379", "not a Redis URL"),
        ("enroll text.jpg --name A", "text.jpg: not a picture"),
        ("enroll cut.jpg --name A", "cut.jpg: damaged"),
        ("enroll blank.png --name A", "blank.png: no face"),
        ("enroll missing.jpg --name A", "missing.jpg: No such file"),
        ("enroll cut.mp4 --name A", "cut.mp4: not a video"),
        ("enroll blank.png", "--name"),
        ("enroll nowhere", "nowhere: No such file"),
        ("identify text.jpg", "text.jpg: not a picture"),
        ("verify blank.png blank.png", "blank.png: no face"),
        ("people --gallery text.jpg", "text.jpg: is a file"),
        ("people --device gpu", "device"),
        ("evaluate text.jpg", "text.jpg: not a pack"),
        ("train folder", "folder: not a known data set"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(
    command, cause, sidelong, gallery, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "folder").mkdir()
    (tmp_path / "text.jpg").write_text("This is not a picture.\n" * 20)
    (tmp_path / "cut.jpg").write_bytes(HOPPER.read_bytes()[:9000])
    portraits.scene().save("blank.png")
    clip = portraits.film(tmp_path / "clip.mp4", 0.2, lambda _: []).read_bytes()
    (tmp_path / "cut.mp4").write_bytes(clip[: len(clip) // 2])
    result = sidelong(*command.split())
    result.assert_refused(cause)
    assert "hunter2" not in result.err
    assert not gallery.exists()
    assert (tmp_path / "clip.mp4").read_bytes() == clip


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_cuda_that_is_asked_for_and_missing_is_refused(sidelong):
    sidelong("models", "--device", "cuda").assert_refused("no GPU")


def running(*arguments):
    return f"from sidelong_daemon.cli import app; app({arguments}, standalone_mode=False)"


@pytest.mark.parametrize(
    ("statement", "unwanted"),
    [
        ("import sidelong_daemon.events", {"torch", "numpy", "cv2"}),
        (running("people"), {"torch", "numpy", "cv2"}),
        (running("models", "--device=cpu"), {"torch", "openvino_telemetry"}),
    ],
)
def test_light_paths_leave_heavy_libraries_alone(statement, unwanted, models):
    script = (
        f"import sys; {statement}; print(*(name for name, module in sys.modules.items() if module))"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", script], check=True, capture_output=True, text=True
    ).stdout
    assert not unwanted & set(loaded.split())
