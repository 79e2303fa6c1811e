"""Writes a network as ONNX for the daemon, and reads its weights back for fine-tuning."""

import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from .network import Detector, cells, decode

OPSET = 17
INPUT = "image"
_HALF = ".fp16"
_STEM = "stem.0.weight"


class Deployed(nn.Module):
    """Takes uint8 BGR pixels (1, H, W, 3), as cameras give them; gives (1, 4 + classes, cells).

    The rows are each box's centre x, centre y, width and height in pixels, then the class scores.
    """

    def __init__(self, net: Detector, height: int, width: int) -> None:
        super().__init__()
        self.net = net
        self.centres, self.strides = cells(height, width)

    def forward(self, image: Tensor) -> Tensor:
        box_logits, class_logits = self.net(image.float().permute(0, 3, 1, 2) * (1 / 255))
        low, high = decode(box_logits, self.centres, self.strides).transpose(1, 2).split([2, 2], 1)
        return torch.cat([(low + high) * 0.5, high - low, class_logits.sigmoid()], 1)


def _swap_red_and_blue(state: dict[str, Tensor]) -> dict[str, Tensor]:
    """Networks train on RGB and deploy on BGR: the first layer's weights make up the difference."""
    return state | {_STEM: state[_STEM].flip(1)}


def to_onnx(model: Detector, classes: int, height: int, width: int) -> onnx.ModelProto:
    """A static-shape graph. Batch norm is left for the runtime to fold, so that `weights` loses nothing."""
    net = Detector(model.variant, classes)
    net.load_state_dict(_swap_red_and_blue(model.state_dict()))
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # tracing warns that shapes become constants, which is the aim
        torch.onnx.export(
            Deployed(net, height, width).eval(),
            (torch.zeros(1, height, width, 3, dtype=torch.uint8),),
            file,  # type: ignore[arg-type]
            input_names=[INPUT],
            output_names=["output"],
            opset_version=OPSET,
            do_constant_folding=False,
            dynamo=False,
        )
    proto = onnx.load_from_string(file.getvalue())
    shape = (1, 4 + classes, len(cells(height, width)[0]))
    proto.graph.output[0].CopyFrom(helper.make_tensor_value_info("output", TensorProto.FLOAT, shape))
    _store_kernels_as_fp16(proto.graph)
    return proto


def _store_kernels_as_fp16(graph: onnx.GraphProto) -> None:
    """Halves the file. The runtime folds the casts away when it loads the model."""
    for tensor in graph.initializer:
        if len(tensor.dims) == 4 and tensor.data_type == TensorProto.FLOAT:
            name = tensor.name
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float16), name + _HALF))
            graph.node.insert(0, helper.make_node("Cast", [name + _HALF], [name], name, to=TensorProto.FLOAT))


def weights(path: Path) -> dict[str, Tensor]:
    """The weights in a file that `to_onnx` wrote, under their PyTorch names."""
    graph = onnx.load(path).graph
    arrays = {t.name.removesuffix(_HALF): numpy_helper.to_array(t) for t in graph.initializer}
    for node in graph.node:  # the exporter stores equal tensors once
        if node.op_type == "Identity" and node.input[0] in arrays:
            arrays[node.output[0]] = arrays[node.input[0]]
    state = {name.removeprefix("net."): torch.tensor(array).float() for name, array in arrays.items()}
    if _STEM not in state:
        raise ValueError(f"{path}: not a floating-point model written by this trainer")
    return _swap_red_and_blue(state)


def save(proto: onnx.ModelProto, metadata: dict[str, str], path: Path) -> None:
    """Writes the model whole or not at all."""
    helper.set_model_props(proto, metadata)
    onnx.checker.check_model(proto)
    unfinished = path.with_suffix(".part")
    unfinished.write_bytes(proto.SerializeToString())
    unfinished.replace(path)
