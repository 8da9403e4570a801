import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from sidelong_faces.runtime.onnx_recogniser import OnnxNetwork
from tests.support import portraits


def pooling_model(path, batch="N", side=112):
    """Its embedding is the picture in 8 by 8 cells."""
    cell = side // 8
    nodes = [
        helper.make_node(
            "AveragePool", ["face"], ["cells"], kernel_shape=[cell] * 2, strides=[cell] * 2
        ),
        helper.make_node("Reshape", ["cells", "shape"], ["embedding"]),
    ]
    graph = helper.make_graph(
        nodes,
        "pooling",
        [helper.make_tensor_value_info("face", TensorProto.FLOAT, [batch, 3, side, side])],
        [helper.make_tensor_value_info("embedding", TensorProto.FLOAT, [batch, 192])],
        [numpy_helper.from_array(np.array([-1, 192]), "shape")],
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), path
    )
    return path


@pytest.mark.parametrize("batch", ["N", 1])
def test_it_is_fed_rgb_between_minus_one_and_one(batch, tmp_path):
    red = np.zeros((3, 112, 112, 3), np.uint8) + np.uint8([255, 0, 0])
    embeddings = OnnxNetwork(pooling_model(tmp_path / "model.onnx", batch), "cpu")(red)
    np.testing.assert_allclose(embeddings, [[1] * 64 + [-1] * 128] * 3, atol=1e-5)


def test_embeddings_of_two_recognisers_never_meet(sidelong, tmp_path, monkeypatch):
    sidelong("enroll", portraits.HOPPER, "--name", "Grace Hopper")
    monkeypatch.setenv("SIDELONG_RECOGNISER", "file")
    monkeypatch.setenv("SIDELONG_RECOGNISER_FILE", str(pooling_model(tmp_path / "model.onnx")))
    sidelong("identify", portraits.HOPPER).assert_refused("sface-2021dec", "onnx-", "reembed")
    sidelong("enroll", portraits.COLLINS, "--name", "Eileen Collins").assert_refused(
        "sface-2021dec"
    )

    assert sidelong("reembed").status == 0
    assert (
        sidelong("identify", portraits.HOPPER, "--json").records[0]["faces"][0]["person"]
        == "Grace Hopper"
    )


def test_a_model_that_is_no_recogniser_is_refused(sidelong, tmp_path, monkeypatch):
    monkeypatch.setenv("SIDELONG_RECOGNISER", "file")
    monkeypatch.setenv(
        "SIDELONG_RECOGNISER_FILE", str(pooling_model(tmp_path / "wide.onnx", side=224))
    )
    sidelong("models").assert_refused("wide.onnx", "112")
