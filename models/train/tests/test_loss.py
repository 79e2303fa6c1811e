import pytest
import torch

from pluckd_train.loss import ciou, detection_loss, mpdiou
from pluckd_train.network import BINS, cells, decode


@pytest.mark.parametrize(
    ("a", "b", "want"),
    [
        ((10, 10, 50, 50), (10, 10, 50, 50), 1),
        ((0, 0, 40, 40), (20, 20, 60, 60), 400 / 2800 - (800 + 800) / (100**2 + 80**2)),
        ((0, 0, 40, 40), (10, 10, 30, 30), 400 / 1600 - (200 + 200) / (100**2 + 80**2)),
        ((0, 0, 10, 10), (60, 0, 70, 20), -(3600 + 3700) / (100**2 + 80**2)),
    ],
)
def test_mpdiou_worked_examples(a, b, want):
    assert mpdiou(torch.tensor(a).float(), torch.tensor(b).float(), 100, 80).item() == pytest.approx(want, abs=1e-6)


def test_ciou_worked_example():
    a, b = torch.tensor([0.0, 0, 40, 40]), torch.tensor([20.0, 20, 60, 60])
    assert ciou(a, b).item() == pytest.approx(400 / 2800 - 800 / 7200, abs=1e-6)


@pytest.mark.parametrize("use_mpdiou", [True, False])
def test_descending_the_loss_finds_the_label(use_mpdiou):
    centres, strides = cells(64, 64)
    boxes = torch.zeros(2, 4 * BINS, len(centres), requires_grad=True)
    classes = torch.full((2, 2, len(centres)), -4.0, requires_grad=True)
    labels, optimiser = (
        [torch.tensor([[1.0, 10, 20, 40, 44]]), torch.zeros(0, 5)],
        torch.optim.Adam([boxes, classes], 0.2),
    )
    for _ in range(150):
        optimiser.zero_grad()
        detection_loss(boxes, classes, labels, 64, use_mpdiou).backward()
        optimiser.step()
    best = classes[0, 1].argmax()
    assert classes[0, 1, best] > 0 > max(classes[0, 0].max(), classes[1].max())
    assert decode(boxes, centres, strides)[0, best].tolist() == pytest.approx([10, 20, 40, 44], abs=1)
