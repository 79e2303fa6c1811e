"""Renders a chili, with its stem, as a sprite that has two more planes: its peel and its cap."""

import numpy as np
from numpy.random import Generator

from .sprites import Picture, mix, noise, pick_colour

# Where the fruit begins and ends along the sprite, from 0 to 1. The stem takes what comes before.
START, END = 0.3, 0.97

_PEELS = np.array(
    [(205, 215, 95), (225, 225, 130), (170, 200, 70), (140, 180, 60), (230, 215, 110), (235, 140, 45), (215, 55, 35)]
)
_PEEL_SHARES = [0.25, 0.2, 0.17, 0.1, 0.12, 0.08, 0.08]
_CAPS = np.array([(85, 130, 40), (110, 155, 55), (65, 105, 40), (135, 165, 70)])


def chili(rng: Generator) -> Picture:
    """RGBA, peel and cap, lying along x with the tip to the right."""
    height, width = 96, 208
    x, y = np.meshgrid(np.linspace(0, 1, width), np.linspace(-0.5, 0.5, height) * height / width)
    u = (x - START) / (END - START)
    y = y - rng.normal(0, 0.03) * 4 * u * (1 - u) * (u > 0) - rng.normal(0, 0.5) * np.minimum(u, 0) ** 2
    widest, fall = rng.uniform(0.15, 0.45), rng.uniform(1.3, 3.5)
    body = np.where(u < widest, 1 - 0.4 * (1 - u / widest) ** 2, 1 - np.abs((u - widest) / (1 - widest)) ** fall * 0.9)
    dome = np.sqrt(np.clip(u / 0.07, 0, 1) * np.clip((1 - u) / 0.03, 0, 1))
    radius = np.exp(rng.uniform(np.log(0.055), np.log(0.15))) * body * dome * (1 + 0.05 * noise(rng, 1, width, 1, 9))
    stem = rng.uniform(0.009, 0.02) * (u < 0.05) * (u > -rng.uniform(0.1, 0.6))
    across = y / (np.maximum(radius, stem) + 1e-4)
    alpha = np.clip((np.maximum(radius, stem) - np.abs(y)) * width, 0, 1)
    cap_end = rng.uniform(0.06, 0.17) + 0.015 * np.cos(across * rng.uniform(2, 8))
    capped = np.clip((cap_end - u) * 100, 0, 1)

    first = _PEELS[rng.choice(len(_PEELS), p=_PEEL_SHARES)].astype(np.float32)
    peel = mix(first, pick_colour(rng, _PEELS), rng.uniform(0, 0.4) * (1 + noise(rng, height, width, 2, 4)))
    if rng.random() < 0.2:  # a lesion
        peel = mix(peel, np.array((90, 55, 35), np.float32), 4 * (noise(rng, height, width, 4, 7) - 0.8))
    facing = np.sqrt(np.clip(1 - across**2, 0, 1))
    shade = rng.uniform(0.65, 1.1) * (
        1 - rng.uniform(0.1, 0.5) * (1 - facing) + rng.uniform(-0.2, 0.2) * np.clip(across, -1, 1)
    )
    shade *= (
        1 + 0.04 * noise(rng, height, width, 8, 14) - rng.uniform(0, 0.35) * (noise(rng, height, width, 2, 4) > 0.6)
    )
    glint = np.exp(-(((across - rng.uniform(-0.6, 0.6)) / 0.18) ** 2)) * np.clip(noise(rng, height, width, 1, 6), 0, 1)
    rgb = mix(peel, pick_colour(rng, _CAPS), capped) * shade[..., None]
    rgb = mix(rgb, np.full(3, 250, np.float32), glint * rng.uniform(0, 0.8))
    fruit = alpha * (np.abs(y) < radius)
    return np.dstack([np.clip(rgb, 0, 255), alpha, fruit * (1 - capped), fruit * capped]).astype(np.float32)
