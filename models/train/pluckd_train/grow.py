"""Carries weights from one network to another.

Half the width trains three times as fast on a CPU, so a short run learns most of what it knows narrow.
"""

from dataclasses import replace

import torch
from torch import Tensor, nn

from .network import Detector


def widen(narrow: Detector, classes: int) -> Detector:
    """Doubles the width, and computes the same: every channel gets a twin.

    Their readers weigh them unequally, so training drives them apart.
    """
    wide = Detector(replace(narrow.variant, width=2 * narrow.variant.width), classes)
    state = wide.state_dict()
    for name, value in narrow.state_dict().items():
        shape = state[name].shape
        if value.ndim > 0 and shape[0] != value.shape[0]:
            value = value.repeat_interleave(2, 0)
        if value.ndim > 1 and shape[1] != value.shape[1]:
            tilt = torch.randn_like(value) * value.std() / 4
            value = torch.stack([value / 2 + tilt, value / 2 - tilt], 2).flatten(1, 2)
        state[name] = value
    wide.load_state_dict(state)
    return wide


def inherit(model: nn.Module, weights: dict[str, Tensor]) -> None:
    """Takes over every weight that fits, as from a model of other classes or switches.

    From a model of twice the width it merges twin channels again.
    """
    state = model.state_dict()
    halve = "stem.0.weight" in weights and len(weights["stem.0.weight"]) == 2 * len(state["stem.0.weight"])
    for name in state.keys() & weights.keys():
        value, shape = weights[name], state[name].shape
        if halve and value.ndim > 0 and value.shape[0] == 2 * shape[0]:
            value = (value[::2] + value[1::2]) / 2
        if halve and value.ndim > 1 and value.shape[1] == 2 * shape[1]:
            value = value[:, ::2] + value[:, 1::2]
        if value.shape == shape:
            state[name] = value
    model.load_state_dict(state)
