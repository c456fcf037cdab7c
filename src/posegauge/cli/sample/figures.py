"""Synthetic people in COCO's 17 keypoints, and the ways in which models and annotators err."""

from __future__ import annotations

import numpy as np

from posegauge._utils.arrays import Floats
from posegauge.model.skeleton import Skeleton, mirror_order

SKELETON = Skeleton.preset("coco")
WIDTH, HEIGHT = 640, 480
_SIGMAS, _MIRROR = np.array(SKELETON.sigmas)[:, None], mirror_order(SKELETON)
# Head, shoulders and hips of a figure of height 1 that faces the camera.
_TRUNK = {0: (0, 0.08), 1: (0.025, 0.055), 3: (0.055, 0.07), 5: (0.11, 0.2), 11: (0.07, 0.52)}
# Each limb's joint, the joint it hangs from, its length, and its mean angle and spread.
_LIMBS = (
    (7, 5, 0.16, 0.45, 0.4),
    (9, 7, 0.15, 0.35, 0.8),
    (13, 11, 0.23, 0.12, 0.16),
    (15, 13, 0.23, 0.03, 0.16),
)
# Wrists and ankles are harder than the trunk.
_HARDNESS = np.array([0.5, 0.5, 0.5, 0.7, 0.7, 0.7, 0.7, 1.2, 1.2, 2, 2, 1, 1, 1.3, 1.3, 1.8, 1.8])


def figure(random: np.random.Generator) -> Floats:
    """Make up one person, as (17, 2) pixels."""
    points = np.zeros((17, 2))
    for left, (x, y) in _TRUNK.items():
        points[_MIRROR[left]], points[left] = (-x, y), (x, y)
    for joint, parent, length, mean, spread in _LIMBS:
        for side, sign in ((0, 1), (1, -1)):
            angle = random.normal(mean, spread)
            points[joint + side] = points[parent + side] + (
                sign * length * np.sin(angle),
                length * np.cos(angle),
            )
    height = float(np.clip(random.lognormal(5.2, 0.45), 90, 440))
    corner = random.uniform((0.3 * height, 5), (WIDTH - 0.3 * height, HEIGHT - height - 5))
    return np.asarray(points * height + corner)


def relabelled(random: np.random.Generator, points: Floats, area: float) -> Floats:
    """Label a person so that two labellings differ by σ; 1% have their sides exchanged."""
    placed = points + random.normal(0, 0.5, points.shape) * _SIGMAS * np.sqrt(area)
    return np.asarray(placed[_MIRROR] if random.random() < 0.01 else placed)


def predicted(
    random: np.random.Generator, points: Floats, neighbour: Floats, area: float, clumsiness: float
) -> Floats:
    scale = np.sqrt(area)
    chance = (random.random(17) / (_HARDNESS * clumsiness))[:, None]
    lost = points + random.normal(0, 0.45 * scale, points.shape)
    aimed = np.select(
        [chance < 0.04, chance < 0.06, chance < 0.11], [points[_MIRROR], neighbour, lost], points
    )
    return np.asarray(aimed + random.normal(0, 0.55 * clumsiness, points.shape) * _SIGMAS * scale)
