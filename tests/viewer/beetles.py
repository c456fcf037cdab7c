"""Three images of two beetles, with one known mistake of each sort."""

import numpy as np
from PIL import Image

from tests.support import as_results, beetles

HEAD, TAIL, ANTENNA_L, ANTENNA_R = range(4)


def flawed():
    """Label 0 has a swap, 1 an inversion, 2 a miss of 100 px; 5 is not found. Result 5 is extra."""
    gt, predictions = beetles(3)
    points = predictions["keypoints"]
    points[0, TAIL] = points[1, TAIL]
    points[1, ANTENNA_L] = points[1, ANTENNA_R]
    points[2, HEAD, :2] += (60, -80)
    points[5, :, :2] += (-140, 150)
    predictions["score"] = np.array([0.9, 0.8, 0.7, 0.6, 0.5, 0.95])
    return gt, as_results(predictions)


def photos(folder):
    """Red on the left, where the first beetle is, and blue on the right."""
    folder.mkdir(exist_ok=True)
    photo = Image.new("RGB", (640, 480), "blue")
    photo.paste("red", (0, 0, 300, 480))
    for image in (1, 2, 3):
        photo.save(folder / f"beetle_{image}.png")
    return folder
