"""An endless, seeded stream of varied training crops."""

from collections.abc import Iterator

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import IterableDataset, get_worker_info

from .canopy import Canopy
from .dataset import Photo
from .sprites import Picture, noise

PADDING = 114  # the grey that the daemon letterboxes with


def worker_rng(seed: list[int]) -> Generator:
    """A generator that differs between a data loader's workers."""
    worker = get_worker_info()
    return np.random.default_rng([*seed, worker.id if worker else 0])


def cut(rng: Generator, photo: Photo, size: int, zoom: float, turned: float) -> tuple[Picture, Picture]:
    """A zoomed, stretched, flipped and turned square of the photo, more often near a fruit."""
    height, width = photo.pixels.shape[:2]
    stretch = np.exp(rng.normal(0, 0.1))  # round fruit becomes oval
    scale = np.array([zoom * stretch, zoom / stretch])
    half = size / 2 / scale
    centre = rng.uniform(0, (width, height))
    if len(photo.labels) and rng.random() < 0.7:
        centre = rng.choice(photo.labels)[1:].reshape(2, 2).mean(0) + rng.uniform(-0.9, 0.9, 2) * half
    margin = np.minimum(half, (width / 2, height / 2))
    centre = np.clip(centre, margin, (width, height) - margin)

    angle = rng.normal(0, 0.06) + (np.pi / 2 * rng.integers(4) if rng.random() < turned else 0)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = turn * scale * (rng.choice([-1, 1]), 1)
    shift = size / 2 - linear @ centre
    warp = np.column_stack([linear, shift + linear.sum(1) / 2 - 0.5])  # OpenCV counts from pixel centres
    pixels = cv2.warpAffine(photo.pixels, warp, (size, size), borderValue=(PADDING,) * 3)

    corners = photo.labels[:, 1:].reshape(-1, 2, 2)
    middle = corners.mean(1) @ linear.T + shift
    reach = np.sqrt(((corners[:, 1] - corners[:, 0]) / 2) ** 2 @ (linear**2).T)  # of the inscribed ellipse
    low, high = np.clip(middle - reach, 0, size), np.clip(middle + reach, 0, size)
    kept = ((high - low).prod(1) > reach.prod(1)) & ((high - low).min(1) > 3)  # a quarter of it shows
    return pixels.astype(np.float32), np.column_stack([photo.labels[:, 0], low, high])[kept].astype(np.float32)


def relight(rng: Generator, pixels: Picture, strength: float) -> Picture:
    """Varies shade, colour, contrast, focus and grain. Returns values in 0..1."""
    size = len(pixels)
    x: cv2.typing.MatLike = np.clip(pixels / 255, 1e-4, 1)
    if rng.random() < 0.4 * strength:  # hard-edged patches of shade
        patches = np.clip(noise(rng, size, size, 5, 5) * rng.uniform(1, 8), 0, 1)
        x = x * (1 - rng.uniform(0.2, 0.65) * patches)[..., None]
    x = cv2.pow(x, float(np.exp(rng.normal(0.05 * strength, 0.22 * strength))))
    grey = np.full((3, 3), 1 / 3)
    spin = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]]) / 3**0.5
    hue, saturation = rng.normal(0, 0.16 * strength), np.exp(rng.normal(0.1 * strength, 0.3 * strength))
    gain = np.exp(rng.normal(0.08 * strength, 0.2 * strength) + rng.normal(0, 0.04 * strength, 3))
    x = cv2.transform(x, gain[:, None] * (grey + saturation * (np.cos(hue) * (np.eye(3) - grey) + np.sin(hue) * spin)))
    if rng.random() < 0.5 * strength:  # out of focus, or sharpened as phones do
        x = x + rng.choice([1, -1]) * (cv2.GaussianBlur(x, (0, 0), rng.uniform(0.5, 1.6)) - x)
    if rng.random() < 0.3 * strength:
        x = x + rng.uniform(0, 0.03) * rng.standard_normal((size, size, 1), dtype=np.float32)
    return np.asarray(np.clip(x, 0, 1), np.float32)


class Batches(IterableDataset[tuple[Tensor, list[Tensor]]]):
    """Batches of crops and their labels.

    The share `rendered` of them gets peach leaves and fruit painted in, over the photos or over
    `backgrounds`, which show foliage without any of the crop.
    """

    def __init__(
        self,
        photos: list[Photo],
        backgrounds: list[Photo],
        size: int,
        batch: int,
        rendered: float,
        turned: float,
        seed: list[int],
    ) -> None:
        self.photos, self.backgrounds = photos, backgrounds
        self.size, self.batch, self.rendered, self.turned, self.seed = size, batch, rendered, turned, seed

    def __iter__(self) -> Iterator[tuple[Tensor, list[Tensor]]]:
        rng = worker_rng(self.seed)
        canopy = Canopy(rng) if self.rendered else None
        while True:
            crops = [self.crop(rng, canopy if rng.random() < self.rendered else None) for _ in range(self.batch)]
            images = torch.from_numpy(np.stack([pixels for pixels, _ in crops])).permute(0, 3, 1, 2)
            yield images, [torch.from_numpy(labels) for _, labels in crops]

    def crop(self, rng: Generator, canopy: Canopy | None) -> tuple[Picture, Picture]:
        pool = self.backgrounds if canopy and self.backgrounds and rng.random() < 0.6 else self.photos
        far_from_data = rng.random() < 0.25
        zoom = np.exp(rng.uniform(-0.5, 0.85) if far_from_data else rng.normal(-0.03, 0.15))
        pixels, labels = cut(rng, pool[rng.integers(len(pool))], self.size, zoom, self.turned)
        if canopy:
            labels = canopy.paint(rng, pixels, labels)
        return relight(rng, pixels, 1 if far_from_data or canopy else 0.45), labels
