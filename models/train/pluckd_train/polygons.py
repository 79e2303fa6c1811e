"""Reads outlines of peel and cap: YOLO segmentation labels."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from .dataset import Photo, load_photos
from .labels import DataError, label_file, numbered_lines
from .sprites import Picture

PEEL_CLASS, CAP_CLASS, HIDDEN_CAP_CLASS = 0, 1, 2
_PHOTO_SIZE = 1024


@dataclass
class Outline:
    """One fruit in a photo's pixels."""

    photo: Photo
    peel: Picture  # (points, 2)
    cap: Picture | None = None
    stalk_end: Picture | None = None  # a point, known also where the cap is marked as hidden


def _read(file: Path) -> list[tuple[int, Picture]]:
    polygons: list[tuple[int, Picture]] = []
    for number, line in numbered_lines(file):
        try:
            kind, *values = map(float, line.split())
            points = np.array(values, np.float32).reshape(-1, 2)
        except ValueError:
            kind, points = -1, np.zeros((0, 2), np.float32)
        if kind not in range(3) or len(points) < 3 or not (np.abs(points - 0.5) < 0.55).all():
            raise DataError(
                f"{file}:{number}: expected 0 (peel), 1 (cap) or 2 (hidden cap), "
                "then three or more x y pairs in fractions of the photo"
            )
        polygons.append((int(kind), points))
    return polygons


def load_outlines(paths: list[Path]) -> list[Outline]:
    """Each peel is a fruit, and each cap belongs to the peel that it is nearest to."""
    labelled = {path: file for path in paths if (file := label_file(path))}
    outlines = []
    for photo, file in zip(load_photos(list(labelled), _PHOTO_SIZE, None), labelled.values(), strict=True):
        size = np.array(photo.pixels.shape[1::-1], np.float32)
        polygons = [(kind, points * size) for kind, points in _read(file)]
        fruit = [Outline(photo, points) for kind, points in polygons if kind == PEEL_CLASS]
        for kind, points in polygons:
            if kind != PEEL_CLASS and fruit:
                middle = points.mean(0)
                owner = fruit[np.argmax([cv2.pointPolygonTest(f.peel, middle.tolist(), True) for f in fruit])]
                owner.stalk_end, owner.cap = middle, points if kind == CAP_CLASS else None
        outlines += fruit
    return outlines
