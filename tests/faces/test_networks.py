import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
import torch

from sidelong_faces.arrays import unit_length
from sidelong_faces.detection import Area, Detector
from sidelong_faces.geometry import overlaps
from sidelong_faces.model_files import SFACE, YUNET
from sidelong_faces.networks.sface import SFace
from sidelong_faces.networks.yunet import YuNet
from sidelong_faces.photos import read_photo
from sidelong_faces.pictures import RgbPicture
from sidelong_faces.recognition import load_recogniser
from sidelong_faces.refinement import Refiner
from sidelong_faces.runtime.cuda import TorchRuntime
from tests.support import portraits
from tests.support.needs import need
from tests.support.synthetic import posed


def published(path):
    """Onnxruntime on the publisher's graph, less the stale inputs that make it refuse the file."""
    model = onnx.load(path)
    del model.graph.input[1:]
    shapes = {tensor.name: list(tensor.dims) for tensor in model.graph.initializer}
    for node in model.graph.node:
        # It also refuses a block size on a tensor that is one block, which is the same as none.
        if node.op_type == "DequantizeLinear" and np.prod(shapes[node.input[1]]) == 1:
            del node.attribute[:]
            for tensor in model.graph.initializer:
                if tensor.name in node.input[1:]:
                    del tensor.dims[:]
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def planes(pixels):
    return np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], np.float32)


def test_sface_matches_onnxruntime(choice, hopper):
    crop, path = hopper.head.aligned(), choice.models_dir / SFACE.name
    [wanted] = published(path).run(None, {"data": planes(crop)})
    found = SFace.from_file(path)(torch.from_numpy(crop[None])).detach().numpy()
    np.testing.assert_allclose(found, wanted, atol=1e-4)


def test_yunet_matches_onnxruntime(choice):
    pixels = np.array(
        portraits.scene(
            (portraits.HOPPER, 50, 60), (portraits.COLLINS, 300, 300, 90), size=(640, 640)
        )
    )
    path = choice.models_dir / YUNET.name
    session = published(path)
    names = [output.name for output in session.get_outputs()]
    outputs = dict(zip(names, session.run(None, {"input": planes(pixels[..., ::-1])}), strict=True))
    face, present, box, points = (
        np.concatenate([outputs[f"{head}_{stride}"] for stride in (8, 16, 32)], axis=1)
        for head in ("cls", "obj", "bbox", "kps")
    )
    found = YuNet.from_file(path)(torch.from_numpy(pixels[None])).detach().numpy()
    assert found[..., 0].max() > 0.8
    np.testing.assert_allclose(found[..., :1] ** 2, face * present, atol=1e-4)
    np.testing.assert_allclose(found[..., 1:], np.dstack([box, points]), atol=1e-3)


def test_detections_match_opencv(choice, models):
    pixels = np.array(
        portraits.scene((portraits.HOPPER, 50, 60), (portraits.COLLINS, 400, 100, 90))
    )
    opencv = cv2.FaceDetectorYN.create(str(choice.models_dir / YUNET.name), "", (640, 360), 0.6)
    wanted = opencv.detect(np.ascontiguousarray(pixels[..., ::-1]))[1]
    boxes = np.hstack([wanted[:, :2], wanted[:, :2] + wanted[:, 2:4]])
    [scan] = models.analyser.detector.search([[Area.whole(RgbPicture(pixels), 1)]])
    found = [face for face in scan if face.score > 0.6]
    assert len(found) == len(wanted) == 2
    for face in found:
        twin = overlaps(face.box[None], boxes).argmax()
        np.testing.assert_allclose(face.box, boxes[twin], atol=4)
        np.testing.assert_allclose(face.landmarks.ravel(), wanted[twin, 4:14], atol=4)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_the_gpu_runtime_agrees_with_the_cpu_runtime(device, choice, models):
    need("cuda", present=device == "cpu" or torch.cuda.is_available(), how="there is no GPU")
    runtime, photo = TorchRuntime(device), read_photo(portraits.HOPPER)
    [wanted] = models.analyser.sightings(photo)
    [detection] = Detector(choice.models_dir / YUNET.name, runtime).in_photo(photo)
    [found] = Refiner(choice.own_weights / "refiner.safetensors", runtime).refine(
        [(photo, detection)]
    )
    np.testing.assert_allclose(found.face.landmarks, wanted.face.landmarks, atol=2)

    crops = np.stack([wanted.face.aligned()] * 3)  # Not a power of two, so the batch is padded.
    ours = load_recogniser(choice.models_dir / SFACE.name, runtime, {}).embed(crops)
    cosines = (unit_length(ours) * unit_length(models.analyser.recogniser.embed(crops))).sum(axis=2)
    assert cosines.min() > 0.99


@pytest.mark.parametrize("yaw", [0, 70])
def test_a_glance_is_one_half_of_a_look(yaw, models, hopper):
    face = posed(hopper, yaw).head
    halves = unit_length(models.analyser.looks([face])[0].embeddings)
    glances = models.analyser.glances([face, face], [False, True])
    cosines = unit_length(np.stack([look.embeddings[0] for look in glances])) @ halves.T
    assert cosines.diagonal().min() > 0.995 > cosines[0, 1]


@pytest.mark.parametrize("pan", [-90, -45, 0, 45, 90])
def test_yaw_holds_to_a_full_profile(pan, data, look_at):
    photos = sorted(data.glob(f"pointing04/*/*[0-9]+0{pan:+}.jpg"))
    assert np.median([look_at(photo).pose.yaw_degrees for photo in photos[::2]]) == pytest.approx(
        -pan, abs=14
    )
