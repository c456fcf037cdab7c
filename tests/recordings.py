"""Synthetic motion, and files of it as motion labs have them."""

import numpy as np

NAMES = ["left_hip", "left_knee", "left_ankle", "right_hip", "right_knee", "right_ankle"]


def moving(times, count=6, seed=0):
    """(frames, count, 3) points in mm that are smooth in time and never repeat."""
    random = np.random.default_rng(seed)
    rest, phases = random.uniform(-500, 500, (count, 3)), random.uniform(0, 7, (2, count, 3))
    speeds = random.uniform(1, 5, (2, count, 3))
    return rest + 100 * np.sin(np.reshape(times, (-1, 1, 1, 1)) * speeds + phases).sum(axis=1)


def trc(path, points, rate=100, names=NAMES, unit="mm", start=0.0, frames=None):
    frames = range(len(points)) if frames is None else frames
    lines = [
        "PathFileType\t4\t(X/Y/Z)\tx.trc",
        "DataRate\tCameraRate\tNumFrames\tNumMarkers\tUnits",
        f"{rate}\t{rate}\t{len(frames)}\t{len(names)}\t{unit}",
        "Frame#\tTime\t" + "\t\t\t".join(names),
        "\t\t" + "\t".join(f"{axis}{n + 1}" for n in range(len(names)) for axis in "XYZ"),
    ]
    for frame in frames:
        cells = ("" if np.isnan(value) else repr(value) for value in points[frame].ravel().tolist())
        lines.append("\t".join([str(frame + 1), f"{start + frame / rate:.3f}", *cells]))
    return text(path, "\n".join(lines) + "\n")


def table(path, **columns):
    rows = zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True)
    lines = [",".join(columns), *(",".join(map(str, row)) for row in rows)]
    return text(path, "\n".join(lines) + "\n")


def text(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content, "utf-8")
    return path


def npy(path, array):
    np.save(path, array)
    return path


def labelled(dataset):
    return dataset.categories[0].truths.positions()


def predicted(dataset):
    return dataset.categories[0].poses.positions()
