"""Tiny ONNX networks. Importing this skips the tests where ONNX is not installed."""

import pytest

onnx = pytest.importorskip("onnx", reason="the test networks are built with onnx")
pytest.importorskip("onnxruntime", reason="ONNX encoders are an optional extra")


def write_network(path, shape=(1, 3, 32, 48), operator="AveragePool", **attributes):
    """One operator: by default the mean of each 16x16 tile."""
    helper, kind = onnx.helper, onnx.TensorProto.FLOAT
    if operator == "AveragePool":
        attributes = {"kernel_shape": [16, 16], "strides": [16, 16]}
    graph = helper.make_graph(
        [helper.make_node(operator, ["in"], ["out"], **attributes)],
        "test",
        [helper.make_tensor_value_info("in", kind, shape)],
        [helper.make_tensor_value_info("out", kind, None)],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    path.write_bytes(model.SerializeToString())
    return path
