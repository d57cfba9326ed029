"""DINOv2's vision transformer (Oquab et al. 2024)."""

import math

import numpy as np
import onnx

from sfumato_models.catalog.precisions import Precision
from sfumato_models.graphs.builder import GraphBuilder
from sfumato_models.graphs.transformer import LAYERS, Affine, FloatLayers, Weights, blocks, ints
from sfumato_models.runtime.tensors import Floats

_EPSILON = 1e-6
_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32) * 255


def dinov2(weights: Weights, *, size: int, heads: int, precision: Precision) -> onnx.ModelProto:
    """Square images in; out, the class token joined with the mean of the patch tokens.

    That is the vector on which the paper trains its linear classifiers.
    """
    graph = GraphBuilder("dinov2")
    vit = _Vit(graph, weights, size, heads, precision)
    states = vit.states(graph.input("pixels", np.uint8, ["images", size, size, 3]))
    pooling = np.zeros((2, vit.tokens), np.float32)
    pooling[0, 0] = 1
    pooling[1, 1:] = 1 / (vit.tokens - 1)
    vector = graph.op("Flatten", graph.op("MatMul", pooling, states))
    graph.output("vector", vector, np.float32, ["images", 2 * vit.width])
    return graph.model()


class _Vit:
    def __init__(
        self, graph: GraphBuilder, weights: Weights, size: int, heads: int, precision: Precision
    ) -> None:
        self._graph, self._weights = graph, weights
        self._layers = LAYERS[precision](graph, heads=heads, epsilon=_EPSILON)
        self._float_layers = FloatLayers(graph, heads=heads, epsilon=_EPSILON)
        self._projection = Affine.named(weights, "embeddings.patch_embeddings.projection")
        self.width, _, self._patch, _ = self._projection.weight.shape
        self._side = size // self._patch
        self.tokens = 1 + self._side**2

    def states(self, pixels: str) -> str:
        """The last layer's output, shaped (n_images, n_tokens, width)."""
        first, *others = blocks(self._weights, "encoder.layer")
        # The first block's values range too widely for 8 bits.
        rows = self._block(self._embed(pixels), first, self._float_layers)
        for block in others:
            rows = self._block(rows, block, self._layers)
        last = self._layers.norm(rows, Affine.named(self._weights, "layernorm"))
        return self._by_image(last.rows)

    def _embed(self, pixels: str) -> str:
        graph, side, patch = self._graph, self._side, self._patch
        grid = graph.op("Reshape", pixels, ints(-1, side, patch, side, patch * 3))
        tiles = graph.op("Transpose", grid, perm=[0, 1, 3, 2, 4])
        flat = graph.op("Reshape", tiles, ints(-1, side * side, patch * patch * 3))
        floats = graph.op("Cast", flat, to=onnx.TensorProto.FLOAT)
        centred = graph.op("Sub", floats, np.tile(_MEAN, patch * patch))
        kernel = self._projection.weight.transpose(2, 3, 1, 0) / _DEVIATION[:, None]
        patches = graph.op("MatMul", centred, kernel.reshape(-1, self.width))
        with_class_slot = graph.op("Pad", patches, ints(0, 1, 0, 0, 0, 0))
        return graph.op("Flatten", graph.op("Add", with_class_slot, self._offsets()), axis=2)

    def _offsets(self) -> Floats:
        """What is added to each token whatever the image, shaped (n_tokens, width)."""
        positions = self._weights["embeddings.position_embeddings"][0]
        trained_side = math.isqrt(len(positions) - 1)
        grid = positions[1:].reshape(trained_side, trained_side, self.width)
        resize = _bicubic(trained_side, self._side)
        resized = np.einsum("ay,bx,yxw->abw", resize, resize, grid, optimize=True)
        first = self._weights["embeddings.cls_token"][0] + positions[0]
        return np.concatenate([first, resized.reshape(-1, self.width) + self._projection.bias])

    def _block(self, rows: str, block: str, layers: FloatLayers) -> str:
        graph = self._graph

        def layer(name: str) -> Affine:
            return Affine.named(self._weights, f"{block}.{name}")

        first_gains, second_gains = (
            self._weights[f"{block}.layer_scale{number}.lambda1"] for number in (1, 2)
        )
        normed = layers.norm(rows, layer("norm1"))
        mixed = layers.attend(
            [
                self._by_image(layers.project(normed, layer(f"attention.attention.{name}")))
                for name in ("query", "key", "value")
            ]
        )
        output = layer("attention.output.dense").scaled(first_gains)
        rows = graph.op("Add", rows, layers.linear(mixed, output))
        widen, narrow = layer("mlp.fc1"), layer("mlp.fc2").scaled(second_gains)
        update = layers.feed_forward(layers.norm(rows, layer("norm2")), widen, narrow)
        return graph.op("Add", rows, update)

    def _by_image(self, rows: str) -> str:
        return self._graph.op("Reshape", rows, ints(-1, self.tokens, self.width))


def _bicubic(before: int, after: int) -> Floats:
    """The matrix that resizes one axis as PyTorch does: Keys' kernel at -0.75, no antialiasing."""
    centres = (np.arange(after)[:, None] + 0.5) * before / after - 0.5
    taps = np.floor(centres).astype(int) + np.arange(-1, 3)
    distances = np.abs(taps - centres)
    near = np.polyval([1.25, -2.25, 0, 1], distances)
    far = np.polyval([-0.75, 3.75, -6, 3], distances)
    matrix = np.zeros((after, before), np.float32)
    targets = np.arange(after)[:, None], taps.clip(0, before - 1)
    np.add.at(matrix, targets, np.where(distances <= 1, near, far))
    return matrix
