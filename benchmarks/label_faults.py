"""Planted faults, the share of them that an audit finds, and synthetic animals to plant them in."""

import copy

import numpy as np

from posegauge.model.names import mirror_pairs

KINDS = ("displaced", "exchanged", "mirrored", "duplicate")


def planted(gt, seed):
    """A COCO dict with a fault in one of twenty well-labelled instances, and the kinds by row."""
    random, gt = np.random.default_rng(seed), copy.deepcopy(gt)
    annotations, images = gt["annotations"], {image["id"]: image for image in gt["images"]}
    mirror = np.arange(len(gt["categories"][0]["keypoints"]))
    for left, right in mirror_pairs(gt["categories"][0]["keypoints"]):
        mirror[[left, right]] = right, left
    # Without pairs nothing can be mirrored.
    kinds = [k for k in KINDS if k != "mirrored" or (mirror != np.arange(len(mirror))).any()]
    fewest = min(8, len(mirror))
    eligible = [
        r for r, a in enumerate(annotations) if np.count_nonzero(a["keypoints"][2::3]) >= fewest
    ]
    faults = {}
    for turn, row in enumerate(random.permutation(eligible)[: len(eligible) // 20].tolist()):
        kind, annotation = kinds[(turn + seed) % len(kinds)], annotations[row]
        points = np.array(annotation["keypoints"], float).reshape(-1, 3)
        labelled, image = np.flatnonzero(points[:, 2]), images[annotation["image_id"]]
        xy = points[labelled, :2]
        span = np.ptp(xy, axis=0).max()
        if kind == "displaced":
            size, moved = (image.get("width", np.inf), image.get("height", np.inf)), -np.ones(2)
            while not ((moved >= 0) & (moved <= size)).all():
                keypoint, angle = random.choice(labelled), random.uniform(0, 2 * np.pi)
                step = random.uniform(0.3, 0.6) * span * np.array([np.cos(angle), np.sin(angle)])
                moved = points[keypoint, :2] + step
            points[keypoint, :2] = moved
        elif kind == "exchanged":
            apart = np.linalg.norm(xy[:, None] - xy, axis=2) >= span / 4
            pair = labelled[random.choice(np.argwhere(apart))]
            points[pair] = points[pair[::-1]]
        elif kind == "mirrored":
            points = points[mirror]
        else:
            points[labelled, :2] += random.normal(0, 0.01 * span, xy.shape)
            row, annotation = len(annotations), {**annotation, "id": 10**12 + turn}
            annotations.append(annotation)
        annotation["keypoints"], faults[row] = points.ravel().tolist(), kind
    return gt, faults


def repeated(gt, seed, names, share):
    """As ``planted``, but with the same two keypoints exchanged in a ``share`` of all."""
    gt, pair = copy.deepcopy(gt), [gt["categories"][0]["keypoints"].index(name) for name in names]
    points = np.array([a["keypoints"] for a in gt["annotations"]], float)
    points = points.reshape(len(points), -1, 3)
    eligible = np.flatnonzero(points[:, pair, 2].all(axis=1))
    rows = np.random.default_rng(seed).permutation(eligible)[: round(share * len(points))].tolist()
    for row in rows:
        points[row, pair] = points[row, pair[::-1]]
        gt["annotations"][row]["keypoints"] = points[row].ravel().tolist()
    return gt, dict.fromkeys(rows, "exchanged")


def predicted(gt, seed):
    """A synthetic model that errs by 2% of the span, and loses one point in thirty.

    Most lost points have a low confidence.
    """
    random, results = np.random.default_rng(seed), []
    for annotation in gt["annotations"]:
        points = np.array(annotation["keypoints"], float).reshape(-1, 3)
        labelled, lost = points[:, 2] > 0, random.random(len(points)) < 1 / 30
        if not labelled.any():
            continue
        spread = np.ptp(points[labelled, :2], axis=0).max() * np.where(lost, 0.3, 0.015)
        points[:, :2] += random.normal(0, spread[:, None], (len(points), 2))
        points[:, 2] = random.beta(np.where(lost, 2, 9), np.where(lost, 3, 1))
        keypoints = (points * labelled[:, None]).ravel().tolist()
        results.append({**annotation, "keypoints": keypoints, "score": points[:, 2].mean()})
    return results


def found(findings, faults):
    """For each fault its kind, and whether it is among the first 2N annotations ranked."""
    ranked = [finding["truth"] for finding in findings if finding["truth"] is not None]
    first = set(ranked[: 2 * len(faults)])
    return [(kind, row in first) for row, kind in faults.items()]


# A four-legged animal of length 1: the place along its spine, to its left and upwards, and how
# far the point swings back and forth.
_SPINE = {
    "snout": (0.5, 0, 0.25, 0.02),
    "neck": (0.25, 0, 0.33, 0.01),
    "back": (-0.1, 0, 0.35, 0.02),
    "tail_base": (-0.5, 0, 0.3, 0.01),
}
_SIDE = {
    "ear": (0.34, 0.07, 0.4, 0.015),
    "shoulder": (0.15, 0.11, 0.22, 0.02),
    "forepaw": (0.18, 0.1, 0, 0.08),
    "hindpaw": (-0.35, 0.12, 0, 0.09),
}
_BODY = _SPINE | {
    f"{side}_{name}": (along, sign * across, up, swing)
    for name, (along, across, up, swing) in _SIDE.items()
    for side, sign in (("left", 1), ("right", -1))
}
FOUR_POINTS = ("snout", "left_ear", "right_ear", "tail_base")


def animals(count, view, seed=0, keypoints=tuple(_BODY)):
    """Synthetic animals that bend, rear and walk, seen from "above" or from the "side"."""
    random = np.random.default_rng(seed)
    along, across, up, swing = np.array([_BODY[name] for name in keypoints]).T
    annotations = []
    for row in range(count):
        forward = along * random.normal(1, 0.1) + random.normal(0, swing)
        bend, nod = random.normal(0, 0.9), random.normal(0, 0.5) * (along > 0.3)
        ground = (np.exp(1j * bend * forward) - 1) / (1j * bend)
        ground += (1j * across + 1j * nod * (along - 0.25)) * np.exp(1j * bend * forward)
        height = up + forward.clip(0) * random.exponential(0.25)
        ground *= np.exp(2j * np.pi * random.random())
        tilt = random.normal(1.4, 0.1) if view == "above" else random.uniform(0.2, 0.8)
        xy = np.c_[ground.real, -ground.imag * np.sin(tilt) - height * np.cos(tilt)]
        xy += 0.012 * random.standard_t(4, xy.shape)
        size = 150 * random.lognormal(0, 0.08 if view == "above" else 0.35)
        xy = xy * size + random.uniform(700, 1300, 2)
        flags = 2 * (random.random(len(xy)) > 0.1)
        values = np.c_[xy * (flags > 0)[:, None], flags].round(1).ravel().tolist()
        annotations.append({"id": row, "image_id": row // 2, "category_id": 1, "keypoints": values})
    return _as_coco(annotations, keypoints)


_LEGS = [f"{side}_{leg}paw" for leg in ("fore", "hind") for side in ("left", "right")]
PEN_SKELETONS = {
    6: ("snout", "left_ear", "right_ear", "neck", "back", "tail_base"),
    8: (
        "snout",
        "left_ear",
        "right_ear",
        "neck",
        "left_shoulder",
        "right_shoulder",
        "back",
        "tail_base",
    ),
    10: ("snout", "left_ear", "right_ear", "neck", "back", "tail_base", *_LEGS),
}


def pen(frames, keypoints, seed=0):
    """Six synthetic animals in a pen under a slanting camera, which stand or lie side by side.

    One that lies is rolled onto either flank. Hidden points are guessed loosely or left out.
    """
    random = np.random.default_rng(seed)
    along, across, up, swing = np.array([_BODY[name] for name in keypoints]).T
    annotations = []
    for frame in range(frames):
        nest, nest_heading = (
            random.uniform(-1, 1, 2) @ (1, 1j),
            np.exp(2j * np.pi * random.random()),
        )
        for place in range(6):
            lies = random.random() < 0.5
            roll = (
                random.choice([-1, 1]) * random.uniform(0, 1.5) if lies else random.normal(0, 0.1)
            )
            flank = (across + 1j * (up - 0.2)) * np.exp(1j * roll)
            forward = along * random.normal(1, 0.06) + random.normal(0, swing)
            bend, nod = random.normal(0, 0.5), random.normal(0, 0.4) * (along > 0.3)
            ground = (np.exp(1j * bend * forward) - 1) / (1j * bend)
            ground += 1j * (flank.real + nod * (along - 0.25)) * np.exp(1j * bend * forward)
            height = flank.imag + 0.2 - (along - 0.25).clip(0) * random.exponential(0.5)
            if lies:
                ground = nest + nest_heading * (
                    ground * random.choice([-1, 1]) + 0.28j * (place - 3)
                )
            else:
                ground = ground * np.exp(2j * np.pi * random.random()) + random.uniform(
                    -2, 2, 2
                ) @ (1, 1j)
            depth = 4.5 + 0.5 * ground.imag - 0.87 * height
            xy = np.c_[ground.real, -0.87 * ground.imag - 0.5 * height] / depth[:, None]
            hidden = random.random(len(xy)) < np.where(flank.imag < -0.05, 0.4, 0.08)
            xy += np.where(hidden, 0.025, 0.01)[:, None] * random.standard_t(4, xy.shape) / 4.5
            flags = 2 * ~(hidden & (random.random(len(xy)) < 0.4))
            values = (
                np.c_[(900 * xy + 1000) * (flags > 0)[:, None], flags].round(1).ravel().tolist()
            )
            annotations.append(
                {"id": len(annotations), "image_id": frame, "category_id": 1, "keypoints": values}
            )
    return _as_coco(annotations, keypoints)


# A pig of length 1, as in ``_BODY``.
_PIG = {
    "snout": (0.55, 0, 0.2, 0.02),
    "neck": (0.27, 0, 0.42, 0.025),
    "back": (-0.08, 0, 0.46, 0.04),
    "tail_base": (-0.45, 0, 0.38, 0.015),
} | {
    f"{side}_{name}": (along, sign * across, up, swing)
    for name, (along, across, up, swing) in {
        "ear": (0.37, 0.09, 0.4, 0.025),
        "shoulder": (0.17, 0.12, 0.32, 0.025),
        "hip": (-0.3, 0.12, 0.34, 0.025),
        "foreleg": (0.17, 0.09, 0.02, 0.08),
        "hindleg": (-0.34, 0.1, 0.02, 0.08),
    }.items()
    for side, sign in (("left", 1), ("right", -1))
}
STY_SKELETONS = {
    name: [k for k in _PIG if k.split("_")[-1] in ("snout", "neck", "base", "ear", *parts)]
    for name, parts in {
        "backs": ("shoulder", "hip"),
        "legs": ("back", "foreleg", "hindleg"),
    }.items()
}


def _pig_on_floor(random, keypoints, lies):
    """A pig's points on the floor as complex numbers, their heights, and which are hidden."""
    along, across, up, swing = np.array([_PIG[name] for name in keypoints]).T
    roll = random.choice([-1, 1]) * random.uniform(0, 1.5) if lies else random.normal(0, 0.12)
    twist = roll + random.normal(0, 0.35) * along
    flank = (across * random.normal(1, 0.15) + 1j * (up - 0.28)) * np.exp(1j * twist)
    forward = along * random.normal(1, 0.07) + random.normal(0, swing)
    head = (along - 0.25).clip(0)
    # A lowered head looks short from above.
    lowered = random.beta(1.2, 2.5)
    forward -= 0.8 * head * lowered
    bend, turn = 0.6 * random.standard_t(6), 0.5 * random.standard_t(6) * (head > 0.05)
    tangent = np.exp(1j * bend * forward)
    floor = (tangent - 1) / (1j * bend) + 1j * flank.real * tangent
    neck = (np.exp(0.25j * bend) - 1) / (1j * bend)
    floor = neck + (floor - neck) * np.exp(1j * turn)
    height = flank.imag + (0.12 if lies else 0.28) - head * lowered
    return floor, height, random.random(len(up)) < np.where(flank.imag < -0.06, 0.4, 0.05)


def sty(frames, keypoints, seed=0, resting=0.0, slips=0.04):
    """Synthetic pigs in four pens, of several ages and under cameras of several slants.

    Those that lie huddle, and hide each other's ends. Hidden points are guessed or left out.
    With the chance ``resting``, one that lies is still there in the pen's next labelled frame.
    The share ``slips`` has a fault of the labeller's own, which is not counted as planted.
    """
    random, annotations, size = np.random.default_rng(seed), [], len(keypoints)
    along, pairs = np.array([_PIG[name][0] for name in keypoints]), mirror_pairs(keypoints)
    for camera, shown in enumerate(np.array_split(np.arange(frames), 4)):
        slant, zoom, pigs = (0.05, 0.3, 0.55, 0.8)[camera], random.uniform(350, 800), {}
        lengths, nest = random.lognormal(0, 0.12, 8), random.uniform(-1, 1, 2) @ (1, 1j)
        for frame, place in np.ndindex(len(shown), 8):
            if not (place in pigs and pigs[place][0] and random.random() < resting):
                lies = random.random() < 0.55 * (1 - resting) / (1 - 0.55 * resting)
                floor, height, hidden = _pig_on_floor(random, keypoints, lies)
                if random.random() < (0.3 if lies else 0.1):
                    hidden |= along * random.choice([-1, 1]) > random.uniform(0.1, 0.4)
                heading = random.normal(camera, 0.5) + np.pi * random.integers(2)
                floor *= lengths[place] * np.exp(1j * (heading if lies else random.uniform(0, 7)))
                floor += (
                    nest + 0.3j * (place - 4) * np.exp(1j * camera) + random.normal(0, 0.15)
                    if lies
                    else random.uniform(-2, 2, 2) @ (1, 1j)
                )
                pigs[place] = lies, floor, height * lengths[place], hidden
            _, floor, height, hidden = pigs[place]
            depth = 3.5 + np.sin(slant) * floor.imag - np.cos(slant) * height
            xy = np.c_[floor.real, -np.cos(slant) * floor.imag - np.sin(slant) * height]
            xy += np.where(hidden, 0.045, 0.018)[:, None] * random.standard_t(4, xy.shape)
            if random.random() < slips:
                if random.random() < 0.5:
                    pair = list(pairs[random.integers(len(pairs))])
                    xy[pair] = xy[pair[::-1]]
                else:
                    xy[random.integers(size)] += random.normal(0, 0.17, 2)
            xy = zoom * xy / depth[:, None] + 1000
            labelled = ~(hidden & (random.random(size) < 0.5)) & (np.abs(xy - 1000) < 999).all(1)
            values = np.c_[xy * labelled[:, None], 2 * labelled].round(1).ravel().tolist()
            image = int(shown[frame])
            annotations.append(
                {"id": len(annotations), "image_id": image, "category_id": 1, "keypoints": values}
            )
    return _as_coco(annotations, keypoints)


def _as_coco(annotations, keypoints):
    images = range(annotations[-1]["image_id"] + 1)
    return {
        "images": [{"id": n, "width": 2000, "height": 2000} for n in images],
        "categories": [{"id": 1, "name": "animal", "keypoints": list(keypoints)}],
        "annotations": annotations,
    }
