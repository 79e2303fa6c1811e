"""The detection loss: task-aligned assignment, a box overlap term, bin and class terms."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from .network import BINS, cells, decode

_EPS = 1e-7
_CELLS_PER_FRUIT = 10
_BOX_GAIN, _CLASS_GAIN, _BIN_GAIN = 7.5, 0.5, 1.5


def iou(a: Tensor, b: Tensor) -> Tensor:
    """Intersection over union of corner boxes, broadcast over the leading axes."""
    common = (torch.minimum(a[..., 2:], b[..., 2:]) - torch.maximum(a[..., :2], b[..., :2])).clamp(min=0).prod(-1)
    return common / ((a[..., 2:] - a[..., :2]).prod(-1) + (b[..., 2:] - b[..., :2]).prod(-1) - common + _EPS)


def mpdiou(a: Tensor, b: Tensor, width: int, height: int) -> Tensor:
    """IoU less the two corners' squared distances over the input image's squared diagonal."""
    return iou(a, b) - (a - b).square().sum(-1) / (width**2 + height**2)


def ciou(a: Tensor, b: Tensor) -> Tensor:
    """IoU less penalties for the centres' distance and the difference in shape."""
    overlap = iou(a, b)
    hull = torch.maximum(a[..., 2:], b[..., 2:]) - torch.minimum(a[..., :2], b[..., :2])
    apart = (a[..., :2] + a[..., 2:] - b[..., :2] - b[..., 2:]) / 2
    angle_a, angle_b = (torch.atan2(x[..., 2] - x[..., 0], x[..., 3] - x[..., 1] + _EPS) for x in (a, b))
    shape = (2 / math.pi * (angle_a - angle_b)).square()
    weight = (shape / (1 - overlap + shape + _EPS)).detach()
    return overlap - apart.square().sum(-1) / (hull.square().sum(-1) + _EPS) - weight * shape


@torch.no_grad()
def assign(boxes: Tensor, scores: Tensor, centres: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """For each cell of one image, the label it should predict and how surely (0 is background).

    Each label, a row of class, x1, y1, x2, y2, claims the cells inside it that predict it best already.
    """
    truth = labels[:, None, 1:]
    inside = ((centres > truth[..., :2]) & (centres < truth[..., 2:])).all(-1)
    overlap = iou(truth, boxes) * inside
    fit = (scores[labels[:, 0].long()].sqrt() * overlap**6).double()
    claimed = inside & (fit >= fit.topk(_CELLS_PER_FRUIT, 1).values[:, -1:])
    owner = (overlap * claimed).argmax(0)
    claimed &= owner == torch.arange(len(labels), device=owner.device)[:, None]
    fit, overlap = fit * claimed, overlap * claimed
    sureness = fit / (fit.amax(1, keepdim=True) + 1e-30) * overlap.amax(1, keepdim=True)
    return labels[owner], sureness.amax(0).float()


def detection_loss(
    box_logits: Tensor, class_logits: Tensor, labels: list[Tensor], size: int, use_mpdiou: bool
) -> Tensor:
    """The loss of a batch of square images, `size` pixels wide."""
    centres, strides = (t.to(box_logits.device) for t in cells(size, size))
    boxes = decode(box_logits, centres, strides)
    wanted = boxes.new_zeros(*boxes.shape[:2], 5)
    sureness = boxes.new_zeros(boxes.shape[:2])
    for i, rows in enumerate(labels):
        if len(rows):
            wanted[i], sureness[i] = assign(boxes[i], class_logits[i].sigmoid(), centres, rows.to(boxes.device))

    targets = torch.zeros_like(class_logits).scatter_(1, wanted[:, None, :, 0].long(), sureness[:, None])
    class_term = functional.binary_cross_entropy_with_logits(class_logits, targets, reduction="sum")

    image, cell = sureness.nonzero(as_tuple=True)
    weight, truth, found = sureness[image, cell], wanted[image, cell, 1:], boxes[image, cell]
    overlap = mpdiou(found, truth, size, size) if use_mpdiou else ciou(found, truth)

    sides = torch.cat([centres[cell] - truth[:, :2], truth[:, 2:] - centres[cell]], 1) / strides[cell]
    bins = torch.arange(BINS, device=sides.device)
    nearest_two = (1 - (sides.clamp(0, BINS - 1)[..., None] - bins).abs()).clamp(min=0)
    bin_term = -(box_logits[image, :, cell].view(-1, 4, BINS).log_softmax(2) * nearest_two).sum(2).mean(1)

    located = (weight * (_BOX_GAIN * (1 - overlap) + _BIN_GAIN * bin_term)).sum()
    return (located + _CLASS_GAIN * class_term) / weight.sum().clamp(min=1)
