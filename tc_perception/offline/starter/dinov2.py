"""DINOv2-small (Meta AI, Apache-2.0) as an ONNX graph, written from its weights without PyTorch."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
from onnx import TensorProto, helper, numpy_helper

PATCH, WIDTH, HEADS, LAYERS = 14, 384, 6, 12
OPSET, IR_VERSION = 17, 8
# With 7-bit weights, no processor's 16-bit sums saturate, so all of them give the same products.
MAX_WEIGHT, MAX_INPUT = 63, 127


class Graph:
    """Each method adds nodes, and gives the name of their result. `size` is (width, height).

    With `int8`, the dense layers multiply integers, with a scale for each token and each output.
    The input is wider than `size` by `trim` pixels at each side, which are not looked at.
    """

    def __init__(
        self,
        weights: Mapping[str, np.ndarray],
        size: tuple[int, int],
        int8: bool = False,
        trim: int = 0,
    ) -> None:
        self._weights, self._size, self._int8, self._trim = weights, size, int8, trim
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """An input is the name of a result, or a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def tokens(self) -> str:
        """The network's output: the class token, and then the patches row by row."""
        tokens = self._embeddings()
        for number in range(LAYERS):
            layer = f"encoder.layer.{number}."
            tokens = self.add("Add", tokens, self._attention(tokens, layer))
            tokens = self.add("Add", tokens, self._feed_forward(tokens, layer))
        return self._normalised(tokens, "layernorm")

    def serialised(self, output: str) -> bytes:
        width, height = self._size[0] + 2 * self._trim, self._size[1]
        image = helper.make_tensor_value_info("image", TensorProto.FLOAT, (1, 3, height, width))
        result = helper.make_tensor_value_info("embedding", TensorProto.FLOAT, (1, "values"))
        nodes = [*self._nodes, helper.make_node("Flatten", [output], ["embedding"], axis=0)]
        graph = helper.make_graph(nodes, "dinov2-small", [image], [result], self._constants)
        opsets = [helper.make_opsetid("", OPSET)]
        model = helper.make_model(graph, ir_version=IR_VERSION, opset_imports=opsets)
        return model.SerializeToString()

    def _constant(self, value: Any) -> str:
        array, name = np.asarray(value), f"constant_{len(self._constants)}"
        if array.dtype.kind == "f":
            array = array.astype(np.float32)
        self._constants.append(numpy_helper.from_array(array, name))
        return name

    def _embeddings(self) -> str:
        columns, rows = (side // PATCH for side in self._size)
        first, *positions = self._weights["embeddings.position_embeddings"][0]
        side = round(len(positions) ** 0.5)
        planes = np.transpose(positions).reshape(WIDTH, side, side)
        resized = [cv2.resize(p, (columns, rows), interpolation=cv2.INTER_CUBIC) for p in planes]
        projection = self._parameters("embeddings.patch_embeddings.projection")
        image = self.add("Slice", "image", [self._trim], [self._trim + self._size[0]], [3])
        patches = self.add("Conv", image, *projection, strides=[PATCH, PATCH])
        patches = self.add("Reshape", self.add("Add", patches, resized), (WIDTH, -1))
        class_token = self._weights["embeddings.cls_token"][0] + first
        return self.add("Concat", class_token, self.add("Transpose", patches), axis=0)

    def _attention(self, tokens: str, layer: str) -> str:
        normalised = self._normalised(tokens, layer + "norm1")
        parts = (f"{layer}attention.attention.{part}" for part in ("query", "key", "value"))
        matrix, bias = map(np.concatenate, zip(*map(self._parameters, parts), strict=True))
        scale = np.repeat([(WIDTH // HEADS) ** -0.5, 1, 1], WIDTH)
        joined = self._dense(normalised, matrix, bias, scale)
        joined = self.add("Reshape", joined, (-1, 3, HEADS, WIDTH // HEADS))
        query, key, value = (
            self.add("Transpose", self.add("Gather", joined, part, axis=1), perm=order)
            for part, order in enumerate([(1, 0, 2), (1, 2, 0), (1, 0, 2)])
        )
        mixed = self.add("MatMul", self.add("Softmax", self.add("MatMul", query, key)), value)
        mixed = self.add("Reshape", self.add("Transpose", mixed, perm=(1, 0, 2)), (-1, WIDTH))
        output = self._parameters(layer + "attention.output.dense")
        return self._dense(mixed, *output, self._weights[layer + "layer_scale1.lambda1"])

    def _feed_forward(self, tokens: str, layer: str) -> str:
        normalised = self._normalised(tokens, layer + "norm2")
        hidden = self._dense(normalised, *self._parameters(layer + "mlp.fc1"), np.ones(1))
        step = self.add("Add", self.add("Erf", self.add("Div", hidden, 2**0.5)), 1.0)
        gelu = self.add("Mul", self.add("Mul", hidden, step), 0.5)
        output = self._parameters(layer + "mlp.fc2")
        return self._dense(gelu, *output, self._weights[layer + "layer_scale2.lambda1"])

    def _dense(self, rows: str, matrix: np.ndarray, bias: np.ndarray, scale: np.ndarray) -> str:
        """(rows · matrixᵀ + bias) · scale."""
        matrix, bias = matrix.T * scale, bias * scale
        if not self._int8:
            return self.add("Add", self.add("MatMul", rows, matrix), bias)
        steps, zero = np.abs(matrix).max(0) / MAX_WEIGHT, np.uint8(MAX_INPUT + 1)
        largest = self.add("ReduceMax", self.add("Abs", rows), axes=[1])
        inputs = self.add("QuantizeLinear", self.add("Div", rows, largest), 1 / MAX_INPUT, zero)
        product = self.add("MatMulInteger", inputs, np.rint(matrix / steps).astype(np.int8), zero)
        product = self.add(
            "Mul", self.add("Cast", product, to=TensorProto.FLOAT), steps / MAX_INPUT
        )
        return self.add("Add", self.add("Mul", product, largest), bias)

    def _normalised(self, tokens: str, name: str) -> str:
        return self.add("LayerNormalization", tokens, *self._parameters(name), epsilon=1e-6)

    def _parameters(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        return self._weights[name + ".weight"], self._weights[name + ".bias"]
