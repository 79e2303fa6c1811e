"""Makes a model's INT8 twin, for machines without a GPU."""

import logging
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnxruntime import quantization

from .export import INPUT


class _Calibration(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, inputs: Iterable[NDArray[np.uint8]]) -> None:
        self.inputs = iter(inputs)

    def get_next(self) -> dict[str, NDArray[np.uint8]] | None:
        return next(({INPUT: pixels} for pixels in self.inputs), None)


def _float_nodes(graph: onnx.GraphProto) -> list[str]:
    """What needs more than 256 levels: box decoding, attention's statistics and DCNv3's sampling positions."""
    names = [node.name for node in graph.node]
    # EMA and DCNv3 are known by a layer that only they have.
    blocks = tuple(
        name[: name.index(layer) + 1] for name in names for layer in ("/strips/", "/guide/") if layer in name
    )
    return [name for name in names if not name.startswith("/net/") or name.startswith(blocks)]


def quantise(proto: onnx.ModelProto, inputs: Iterable[NDArray[np.uint8]]) -> onnx.ModelProto:
    """Quantises with the activation ranges that `inputs` produce."""
    with TemporaryDirectory() as folder:
        folded, result = Path(folder, "folded.onnx"), Path(folder, "int8.onnx")
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(folded)
        onnxruntime.InferenceSession(proto.SerializeToString(), options, ["CPUExecutionProvider"])
        logging.disable(logging.WARNING)  # it advises the folding that has just been done
        quantization.quantize_static(
            folded,
            result,
            _Calibration(inputs),
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,  # 8-bit weights overflow on x86 processors without VNNI
            nodes_to_exclude=_float_nodes(onnx.load(folded).graph),
            extra_options={"CalibMovingAverage": True, "CalibMovingAverageConstant": 0.1},
        )
        logging.disable(logging.NOTSET)
        return onnx.load(result)
