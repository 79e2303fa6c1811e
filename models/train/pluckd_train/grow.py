"""Doubles a network's width without changing what it computes.

Half the width trains three times as fast on a CPU, so a short run learns most of what it knows narrow.
"""

from dataclasses import replace

import torch

from .network import Detector


def widen(narrow: Detector, classes: int) -> Detector:
    """Gives every channel a twin. Their readers weigh them unequally, so training drives them apart."""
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
