"""Synthetic walks, as motion capture and as markerless systems would record them."""

from __future__ import annotations

import io
from collections.abc import Sequence

import numpy as np

from posegauge._utils.arrays import Floats
from posegauge.model.skeleton import Skeleton

_PARTS = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle", "toe")
_SIDES = ("left", "right")
_KEYPOINTS = [f"{side}_{part}" for side in _SIDES for part in _PARTS]
_MARKERS = [f"{side[0].upper()}{part.title()}" for side in _SIDES for part in _PARTS]
_COLUMNS = [
    f"{name}_{side}" for side in "lr" for name in ("hip_flexion", "knee_angle", "ankle_angle")
]
_SECONDS, _MARKER_RATE, _VIDEO_RATE, _TRIALS = 4.0, 100, 30, 5
# The cameras were started this much later than the motion capture.
_LATE = 0.3
# The cameras' axes in those of the lab: y is up, and the walk is seen at a slant.
_CAMERA = np.array([[0.8, 0.6, 0], [0, 0, 1], [0.6, -0.8, 0]])


def motion_files(seed: int = 0) -> dict[str, bytes]:
    """Give one walk as points from markers and two systems, and five walks as tables of angles."""
    random = np.random.default_rng(seed)
    times = np.arange(int(_SECONDS * _MARKER_RATE)) / _MARKER_RATE
    filmed = np.arange(int((_SECONDS - _LATE) * _VIDEO_RATE)) / _VIDEO_RATE
    files = {"markers.trc": _trc(_MARKERS, _walk(times), _MARKER_RATE, "mm")}
    for name, clumsiness in (("markerless.trc", 1.0), ("markerless_b.trc", 0.6)):
        seen = _estimated(random, _walk(filmed + _LATE) @ _CAMERA.T, clumsiness)
        files[name] = _trc(_KEYPOINTS, seen / 1000, _VIDEO_RATE, "m")
    poses = _as_h36m(_walk(times[::2])) @ _CAMERA.T
    files |= {"truth.npy": _npy(poses), "lifted.npy": _npy(_estimated(random, poses, 1.5))}
    in_step = np.arange(int(_SECONDS * _VIDEO_RATE)) / _VIDEO_RATE
    for trial in range(1, _TRIALS + 1):
        pace, offsets = random.normal(1, 0.06), random.normal((4, -3, 2) * 2, 1.5)
        reference, found = (np.degrees(_joint_angles(own * pace)) for own in (times, in_step))
        found = 0.93 * found + offsets + _wobble(random, found.shape, 2.0)
        files[f"reference/walk{trial}.mot"] = _mot(times, reference)
        files[f"estimate/walk{trial}.mot"] = _mot(in_step, found)
    return {f"motion/{name}": content for name, content in files.items()}


def _joint_angles(times: Floats) -> Floats:
    """Give (frames, 6) radians: the hip, knee and ankle of each leg. The walker speeds up."""
    phases = 2 * np.pi * (0.7 * times + 0.05 * times**2)[:, None] + (0, np.pi)
    vigour = (0.75 + 0.07 * times)[:, None]
    hip = 0.15 + 0.4 * np.cos(phases)
    knee = 0.15 + 0.95 * np.sin((phases - 1.5) / 2) ** 6 + 0.2 * np.sin((phases + 2.2) / 2) ** 12
    ankle = 0.15 * np.sin(phases - 0.8) + 0.1 * np.sin(2 * phases + 2)
    return np.stack([hip * vigour, knee * vigour, ankle * vigour], axis=2).reshape(len(times), 6)


def _walk(times: Floats) -> Floats:
    """Give (frames, 14, 3) points in mm, with x ahead and z up."""

    def limb(length: float, angle: Floats) -> Floats:
        return np.asarray(length * np.c_[np.sin(angle), np.zeros_like(angle), -np.cos(angle)])

    angles = _joint_angles(times).reshape(len(times), 2, 3)
    swing = angles[:, 0, 0] - angles[:, 1, 0]
    centre = np.c_[800 * times + 60 * times**2, 20 * swing, 930 - 60 * swing**2]
    points = []
    for side, sign in enumerate((1, -1)):
        flexion, bend, lift = angles[:, side].T
        shoulder = centre + np.array([20, sign * 180, 500])
        elbow = shoulder + limb(300, 0.45 - 0.8 * flexion)
        hip = centre + np.array([0, sign * 90, 0])
        knee = hip + limb(430, flexion)
        ankle = knee + limb(420, flexion - bend)
        toe = ankle + limb(170, flexion - bend + lift + 1.25)
        points += [shoulder, elbow, elbow + limb(260, 1.1 - 1.3 * flexion), hip, knee, ankle, toe]
    return np.stack(points, axis=1)


def _as_h36m(points: Floats) -> Floats:
    named = dict(zip(_KEYPOINTS, points.swapaxes(0, 1), strict=True))
    root, thorax = ((named[f"left_{p}"] + named[f"right_{p}"]) / 2 for p in ("hip", "shoulder"))
    for name, share in {
        "root": 0,
        "spine": 0.5,
        "thorax": 1,
        "neck_base": 1.2,
        "head": 1.45,
    }.items():
        named[name] = root + share * (thorax - root)
    names = (name.replace("foot", "ankle") for name in Skeleton.preset("h36m17").keypoints)
    return np.stack([named[name] for name in names], axis=1)


def _estimated(random: np.random.Generator, points: Floats, clumsiness: float) -> Floats:
    """Add a constant offset to each keypoint, and a wobble that is largest in depth."""
    offsets = random.normal(0, 11, points.shape[1:])
    return points + clumsiness * (offsets + _wobble(random, points.shape, 9) * (1, 1, 2))


def _wobble(random: np.random.Generator, shape: tuple[int, ...], size: float) -> Floats:
    """Give noise that lasts for a few frames."""
    noise = random.normal(0, size / 2, (shape[0] + 3, *shape[1:]))
    return np.asarray(noise[3:] + noise[2:-1] + noise[1:-2] + noise[:-3])


def _trc(names: Sequence[str], points: Floats, rate: int, unit: str) -> bytes:
    frames, places = len(points), 1 if unit == "mm" else 4
    lines = [
        "PathFileType\t4\t(X/Y/Z)\tsynthetic.trc",
        "DataRate\tCameraRate\tNumFrames\tNumMarkers\tUnits\tOrigDataRate\tOrigDataStartFrame"
        "\tOrigNumFrames",
        f"{rate}\t{rate}\t{frames}\t{len(names)}\t{unit}\t{rate}\t1\t{frames}",
        "Frame#\tTime\t" + "\t\t\t".join(names),
        "\t\t" + "\t".join(f"{axis}{n + 1}" for n in range(len(names)) for axis in "XYZ"),
        "",
    ]
    for frame, pose in enumerate(points.reshape(frames, -1)):
        cells = "\t".join(f"{value:.{places}f}" for value in pose)
        lines.append(f"{frame + 1}\t{frame / rate:.4f}\t{cells}")
    return "\n".join([*lines, ""]).encode()


def _mot(times: Floats, angles: Floats) -> bytes:
    lines = ["Synthetic walk", "version=1", f"nRows={len(times)}", f"nColumns={len(_COLUMNS) + 1}"]
    lines += ["inDegrees=yes", "endheader", "\t".join(["time", *_COLUMNS])]
    for time, row in zip(times, angles, strict=True):
        lines.append("\t".join([f"{time:.6f}", *(f"{value:.3f}" for value in row)]))
    return "\n".join([*lines, ""]).encode()


def _npy(points: Floats) -> bytes:
    np.save(stream := io.BytesIO(), points.round(1).astype(np.float32))
    return stream.getvalue()
