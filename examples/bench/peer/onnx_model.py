"""The encoder as an ONNX model, written with ONNX Runtime's fused operators."""

from typing import Any

import onnx
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from encoder import EPSILON, HEADS, SIZE, Encoder, Layer

FUSED = "com.microsoft"


class Builder:
    """Each method adds to the graph, and returns the name of the result."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []

    def weight(self, t: Tensor) -> str:
        self.weights.append(numpy_helper.from_array(t.detach().numpy(), f"w{len(self.weights)}"))
        return self.weights[-1].name

    def op(self, kind: str, *inputs: str | Tensor, **attributes: Any) -> str:
        names = [x if isinstance(x, str) else self.weight(x) for x in inputs]
        self.nodes.append(helper.make_node(kind, names, [f"v{len(self.nodes)}"], **attributes))
        return str(self.nodes[-1].output[0])

    def norm(self, x: str, norm: nn.LayerNorm) -> str:
        return self.op("LayerNormalization", x, norm.weight, norm.bias, epsilon=EPSILON)

    def residual(self, x: str, y: str, linear: nn.Linear, norm: nn.LayerNorm) -> str:
        y = self.op("MatMul", y, linear.weight.T)
        return self.op(
            "SkipLayerNormalization", y, x, norm.weight, norm.bias, linear.bias, epsilon=EPSILON, domain=FUSED
        )

    def layer(self, x: str, lens: str, m: Layer) -> str:
        q, k, v = (self.op("MatMul", x, w.T) for w in m.qkv.weight.chunk(3))
        y = self.op("MultiHeadAttention", q, k, v, m.qkv.bias, lens, num_heads=HEADS, domain=FUSED)
        x = self.residual(x, y, m.out, m.norm1)
        y = self.op("BiasGelu", self.op("MatMul", x, m.up.weight.T), m.up.bias, domain=FUSED)
        return self.residual(x, y, m.down, m.norm2)


def save(m: Encoder, path: str, masked: bool) -> None:
    """Writes a model from padded sentences to their tokens' vectors. Attention is faster without a mask."""
    g = Builder()
    x = g.op("Add", g.op("Gather", m.emb.weight, "tokens"), g.op("Gather", m.places.weight, "places"))
    x = g.norm(x, m.norm)
    for layer in m.layers:
        assert isinstance(layer, Layer)
        x = g.layer(x, "lens" if masked else "", layer)
    inputs = [
        helper.make_tensor_value_info("tokens", TensorProto.INT64, ["B", "T"]),
        helper.make_tensor_value_info("places", TensorProto.INT64, ["T"]),
        helper.make_tensor_value_info("lens", TensorProto.INT32, ["B"]),
    ]
    output = helper.make_tensor_value_info(x, TensorProto.FLOAT, ["B", "T", SIZE])
    graph = helper.make_graph(g.nodes, "encoder", inputs, [output], g.weights)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)]
    # Weights in a file of their own are mapped, not copied, which keeps the peak of memory down.
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path, save_as_external_data=True)
