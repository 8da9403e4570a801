"""AdaFace and LivePortrait, on seeded weights that go through the real loading path."""

import importlib.util
import json
import pickle
from collections import OrderedDict
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from sidelong_faces.errors import ModelError
from sidelong_faces.model_files import LIVEPORTRAIT
from sidelong_faces.networks.adaface import AdaFace
from sidelong_faces.networks.checkpoints import read_state
from sidelong_faces.networks.liveportrait import LivePortrait
from sidelong_faces.networks.liveportrait.motion import rotation
from tests.support import portraits

TIGHT, LOOSE = 5e-5, 3e-4


@pytest.fixture(scope="module")
def specification(data):
    return data.parent / "networks"


@pytest.fixture(scope="module")
def seeded(specification):
    found = importlib.util.spec_from_file_location("seeded", specification / "seeded_weights.py")
    module = importlib.util.module_from_spec(found)
    found.loader.exec_module(module)
    return module


@pytest.fixture(scope="module")
def checkpoint(specification, seeded, tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeded")

    def written(name):
        path = folder / name
        if not path.exists():
            keys = json.loads((specification / "keys" / f"{path.stem}.json").read_text())
            state = {
                key: torch.tensor(seeded.seeded_tensor(key, about["shape"]))
                for key, about in keys.items()
            }
            (save_file if path.suffix == ".safetensors" else torch.save)(OrderedDict(state), path)
        return path

    return written


@pytest.fixture(scope="module")
def portrait(checkpoint):
    return LivePortrait.from_files([checkpoint(file.name) for file in LIVEPORTRAIT])


@pytest.fixture
def check(specification):
    """Runs `run`, and compares its named results and every layer that the vectors name."""

    def compare(vectors, module, run, tolerance):
        golden, stages = np.load(specification / "golden" / f"{vectors}.npz"), {}
        hooks = [
            layer.register_forward_hook(
                lambda _, __, output, name=name: stages.update({name: output})
            )
            for name, layer in module.named_modules()
            if name in golden
        ]
        with torch.inference_mode():
            stages |= run()
        for hook in hooks:
            hook.remove()
        for name, stage in stages.items():
            wanted, found = golden[name], stage.numpy().reshape(golden[f"{name}:shape"])
            error = np.abs(found.ravel()[:: int(golden[f"{name}:stride"])] - wanted).max()
            assert error <= tolerance * np.abs(wanted).max(), name

    return compare


def given(seeded, *arguments):
    return torch.from_numpy(seeded.seeded_input(*arguments))


@pytest.mark.parametrize("depth", [18, 50, 101])
def test_adaface(depth, seeded, checkpoint, check):
    network = AdaFace.from_file(checkpoint(f"adaface_ir{depth}.safetensors"))
    faces = (given(seeded, "face", (2, 3, 112, 112), -1, 1).permute(0, 2, 3, 1) + 1) * 127.5
    check(f"adaface_ir{depth}", network, lambda: {"output": network(faces)}, TIGHT)


def test_appearance_extractor(seeded, portrait, check):
    images = given(seeded, "source", (1, 3, 256, 256))
    check(
        "appearance_feature_extractor",
        portrait.appearance,
        lambda: {"output": portrait.appearance(images)},
        TIGHT,
    )


def test_motion_extractor(seeded, portrait, check):
    def run():
        motion = portrait.read(given(seeded, "motion", (2, 3, 256, 256)))
        stages = dict(zip(("degrees", "kp", "exp", "scale", "t"), motion, strict=True))
        return stages | {
            "rotation": rotation(motion.degrees),
            "keypoints": motion.keypoints(motion.degrees),
        }

    check("motion_extractor", portrait.motion, run, TIGHT)


@pytest.mark.parametrize(
    ("size", "shape"), [("_small", (2, 32, 16, 32, 32)), ("", (1, 32, 16, 64, 64))]
)
def test_warping_network(size, shape, seeded, portrait, check):
    volume = given(seeded, "volume", shape, -3, 3)
    keypoints = [
        torch.from_numpy(seeded.seeded_keypoints(f"kp_{role}", shape[0]))
        for role in ("source", "driving")
    ]
    check(
        f"warping_module{size}",
        portrait.warping,
        lambda: {"output": portrait.warping(volume, *keypoints)},
        LOOSE,
    )


@pytest.mark.parametrize(("size", "shape"), [("_small", (2, 256, 12, 16)), ("", (1, 256, 64, 64))])
def test_generator(size, shape, seeded, portrait, check):
    features = given(seeded, "feature", shape, -2, 2)
    check(
        f"spade_generator{size}",
        portrait.generator,
        lambda: {"output": portrait.generator(features)},
        TIGHT,
    )


def test_pose_only_rendering(seeded, portrait, check):
    source, driving = (
        given(seeded, label, (1, 3, 256, 256)) for label in ("portrait5", "portrait2")
    )

    def run():
        degrees = portrait.read(driving).degrees
        return {"driving_degrees": degrees, "output": portrait(source, degrees)}

    check("pose_only", portrait, run, LOOSE)


def test_a_checkpoint_with_a_missing_tensor_is_refused(checkpoint, tmp_path):
    state = load_file(checkpoint("adaface_ir18.safetensors"))
    del state["model.net.body.3.res_layer.3.weight"]
    save_file(state, tmp_path / "short.safetensors")
    with pytest.raises(ModelError, match=r"body\.3\.res_layer\.3\.weight"):
        AdaFace.from_file(tmp_path / "short.safetensors")


def test_a_checkpoint_cannot_run_code(tmp_path):
    class Payload:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (tmp_path / "weights.pth").write_bytes(pickle.dumps(Payload(), protocol=2))
    with pytest.raises(ModelError, match="not a file of plain weights"):
        read_state(tmp_path / "weights.pth")
    assert not (tmp_path / "ran").exists()


@pytest.fixture
def papers_set_up(checkpoint, portrait, monkeypatch):
    recogniser = checkpoint("adaface_ir18.safetensors")
    monkeypatch.setenv("SIDELONG_RECOGNISER", "file")
    monkeypatch.setenv("SIDELONG_RECOGNISER_FILE", str(recogniser))
    monkeypatch.setenv("SIDELONG_ANIMATOR", "liveportrait")
    monkeypatch.setenv("SIDELONG_ANIMATOR_DIR", str(recogniser.parent))
    monkeypatch.setenv("SIDELONG_DEVICE", "cpu")


def test_the_papers_set_up_runs_whole_and_drops_a_render_with_no_face(
    papers_set_up, sidelong, data, tmp_path, monkeypatch
):
    renders = []
    forward = LivePortrait.forward
    monkeypatch.setattr(
        LivePortrait, "forward", lambda *given: renders.append(forward(*given)) or renders[-1]
    )
    # Seeded weights read any pose, so the one that reaches the render is fixed.
    monkeypatch.setattr(
        "sidelong_faces.animators.liveportrait.LivePortraitAnimator.driving_pose",
        lambda _, face: face.pose,
    )
    frontal, profile = (
        data / f"cfp/Data/Images/001/{kind}/01.jpg" for kind in ("frontal", "profile")
    )
    [verdict] = sidelong("verify", frontal, profile, "--json").records
    assert [render.shape for render in renders] == [(1, 3, 512, 512)]
    assert (verdict["source"], verdict["synthetic_views"]) == (str(frontal), 0)

    assert sidelong("enroll", portraits.HOPPER, "--name", "Grace Hopper").status == 0
    clip = portraits.film(
        tmp_path / "clip.mp4", 1, lambda t: [(portraits.HOPPER, 100 + 40 * t, 90)]
    )
    assert sidelong("run", clip).names == ["Grace Hopper"]
    sidelong("run", "/dev/video99").assert_refused("LivePortrait", "geometric")


def test_doctor_finds_that_seeded_weights_are_no_animator(papers_set_up, sidelong):
    result = sidelong("doctor", portraits.HOPPER, "--json")
    passed = {finding["check"]: finding["passed"] for finding in result.records}
    assert result.status == 1
    assert passed["models"]
    assert not passed["a face rendered at its own pose keeps its identity"]
    assert not passed["a turned face reaches the asked yaw"]
