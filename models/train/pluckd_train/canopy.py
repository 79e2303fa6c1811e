"""Paints rendered shoots, leaves and young peaches over a real photo."""

import cv2
import numpy as np
from numpy.random import Generator

from . import sprites
from .sprites import Picture

_SPRITES = 400
_MIN_VISIBLE = 0.25  # fruit hidden more than this goes unlabelled, as in the paper


class Canopy:
    """A stock of sprites, and the way that they hang together."""

    def __init__(self, rng: Generator) -> None:
        self.peaches = [sprites.peach(rng) for _ in range(_SPRITES)]
        self.leaves = [sprites.leaf(rng) for _ in range(_SPRITES)]

    def paint(self, rng: Generator, photo: Picture, labels: Picture) -> Picture:
        """Paints `photo` in place and returns the labels of the old and new fruit that show."""
        size = len(photo)
        shown = np.ones((size, size), np.float32)
        fruit = [(row, shown.copy()) for row in labels]  # each label, and where it is not painted over

        def put(sprite: Picture, at: Picture, length: float, angle: float) -> Picture:
            region, layer = paste(rng, photo, sprite, at, length, angle)
            alpha = layer[..., 3]
            for _, uncovered in fruit:
                uncovered[region] *= 1 - alpha
            ys, xs = np.nonzero(alpha > 0.5)
            corners = (xs.min(), ys.min(), xs.max() + 1, ys.max() + 1) if len(xs) else (0, 0, 0, 0)
            return np.asarray((0, *np.add(corners, (region[1].start, region[0].start) * 2)), np.float32)

        def foliage(count: int) -> None:
            for _ in range(count):
                at = rng.uniform(0, size, 2).astype(np.float32)
                put(self.leaves[rng.integers(_SPRITES)], at, across * rng.uniform(1.5, 6), rng.uniform(0, 360))

        across = float(np.exp(rng.uniform(np.log(16), np.log(105))))
        foliage(int(rng.uniform(0, 1) * min(16, 3 + 500 / across)))
        for _ in range(rng.integers(1, 4 if across < 60 else 3)):
            at = rng.uniform(0.08 * size, 0.92 * size, 2).astype(np.float32)
            if rng.random() < 0.6:
                _twig(rng, photo, at, across)
            angle = rng.uniform(0, 360)
            for _ in range(rng.choice([0, 1, 1, 1, 2, 2, 3])):
                length = across * rng.uniform(0.85, 1.35)
                outward = np.array([np.cos(np.radians(angle)), -np.sin(np.radians(angle))], np.float32)
                row = put(self.peaches[rng.integers(_SPRITES)], at + 0.55 * length * outward, length, angle)
                if min(row[3:] - row[1:3]) > 0.3 * length:
                    fruit.append((row, shown.copy()))
                angle += rng.uniform(70, 180)
        foliage(int(rng.integers(0, 4)))

        def visible(row: Picture, uncovered: Picture) -> bool:
            x1, y1, x2, y2 = row[1:].astype(int)
            return bool(uncovered[y1:y2, x1:x2].mean() > _MIN_VISIBLE)

        return np.array([row for row, uncovered in fruit if visible(row, uncovered)], np.float32).reshape(-1, 5)


def _twig(rng: Generator, photo: Picture, through: Picture, across: float) -> None:
    bark = np.array(rng.choice([(95, 50, 40), (60, 45, 35), (110, 130, 50), (130, 105, 85)])) * rng.uniform(0.5, 1.2)
    reach = rng.normal(0, len(photo) / 2, 2)
    points = np.array([through - reach, through, through + reach + rng.normal(0, 20, 2)], np.int32)
    thickness = across * rng.uniform(0.12, 0.3)
    for share, brightness in ((1, 0.6), (0.7, 0.9), (0.3, 1.25)):
        cv2.polylines(photo, [points], False, (bark * brightness).tolist(), max(1, int(thickness * share)))


def paste(
    rng: Generator, photo: Picture, sprite: Picture, at: Picture, length: float, angle: float
) -> tuple[tuple[slice, slice], Picture]:
    """Blends a sprite in, with its own focus and a soft shadow. Returns where, and its planes as they lie there."""
    height, width = sprite.shape[:2]
    scale = length / width
    if scale < 0.6:
        sprite = np.asarray(cv2.blur(sprite, (round(1 / scale),) * 2), np.float32)
    warp = cv2.getRotationMatrix2D((width / 2, height / 2), angle, scale).astype(np.float64)
    warp[:, 2] += at - (width / 2, height / 2)
    reach = np.abs(warp[:, :2]) @ (width / 2, height / 2) + 8
    x1, y1 = np.clip(at - reach, 0, len(photo) - 1).astype(int)
    x2, y2 = np.clip(at + reach, (x1 + 1, y1 + 1), len(photo)).astype(int)
    warp[:, 2] -= (x1, y1)
    layer = cv2.warpAffine(sprite, warp, (x2 - x1, y2 - y1), borderMode=cv2.BORDER_REPLICATE)
    if rng.random() < 0.3:
        layer = cv2.GaussianBlur(layer, (0, 0), rng.uniform(0.5, 0.8 + min(length, 120) / 60))
    alpha = np.ascontiguousarray(layer[..., 3], np.float32)
    region = (slice(y1, y2), slice(x1, x2))
    behind = (1 - alpha) * (1 - rng.uniform(0, 0.6) * cv2.blur(alpha, (15, 15)))
    photo[region] = photo[region] * behind[..., None] + layer[..., :3] * alpha[..., None]
    return region, np.asarray(layer, np.float32)
