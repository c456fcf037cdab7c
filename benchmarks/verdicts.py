"""The promises of docs/verdicts.md, by simulation on synthetic animals.

A world says how errors vary between frames and videos. The true figures are those of one very large
test set from it. The run fails if a promise is missed by more than the simulation's own doubt.
"""

import sys
from typing import NamedTuple

import numpy as np

import posegauge
from benchmarks.harness import show
from posegauge.analyses.figures import Figures
from posegauge.engine.chance import Resampling, difference, lower_bound, rank, upper_bound

SETS = 400
BODY = np.array([[50, 0], [30, -12], [30, 12], [0, 0], [-50, 0]]) + 300.0
FIGURES = ("capped_error", "AP")


class World(NamedTuple):
    """The frames of each video, or a number of single images; and the spreads of the log error.

    ``hard`` is the part of a unit's difficulty that all models share. With ``telling`` scores,
    better poses score higher, and some animals are missed or invented. With ``drift``, the
    frames are consecutive, and that is the correlation of each one's log error with the last.
    """

    name: str
    frames: int | tuple[int, ...]
    by_frame: float = 0.4
    by_video: float = 0.0
    hard: float = 0.0
    telling: bool = False
    drift: float = 0.0


WORLDS = (
    World("4 frames", 4),
    World("6 frames", 6),
    World("6 frames, skewed", 6, 0.5, hard=0.6),
    World("10 frames, telling scores", 10, telling=True),
    World("30 frames", 30),
    World("30 frames, skewed, telling scores", 30, 0.5, hard=0.6, telling=True),
    World("120 frames", 120),
    World("3 videos", (40,) * 3, by_video=0.2),
    World("5 videos", (40,) * 5, by_video=0.2),
    World("5 unequal videos", (100, 60, 20, 15, 5), by_video=0.3, hard=0.3, telling=True),
    World("10 videos, one long", (110,) + (10,) * 9, by_video=0.3, hard=0.3),
    World("1 video, drifting", (150,), drift=0.9),
    World("2 short videos, drifting", (30, 30), drift=0.8),
    World("1 long video, drifting", (1000,), drift=0.98),
)


class Sample:
    def __init__(self, world, random):
        self.world, self.random = world, random
        in_videos = isinstance(world.frames, tuple)
        lengths = world.frames if in_videos else (1,) * world.frames
        self.units = np.arange(len(lengths)).repeat(lengths)
        self.difficulty = self.factors(world.hard)
        points = np.c_[BODY, np.full(len(BODY), 2)].ravel().tolist()
        label = {"category_id": 1, "keypoints": points, "area": 6000, "bbox": [245, 270, 110, 60]}
        self.labels = {
            "images": [
                {"id": at}
                | ({"video": f"video {unit}"} if in_videos else {})
                | ({"frame": at} if world.drift else {})
                for at, unit in enumerate(self.units.tolist())
            ],
            "annotations": [{"id": at + 1, "image_id": at, **label} for at in range(len(self))],
            "categories": [{"id": 1, "name": "animal", "keypoints": list("abcde")}],
        }

    def __len__(self):
        return len(self.units)

    def factors(self, spread):
        return self.random.lognormal(0, spread, self.units.max() + 1)[self.units]

    def frame_factors(self):
        drift, logs = self.world.drift, self.random.normal(0, self.world.by_frame, len(self))
        for at in np.flatnonzero(np.diff(self.units) == 0) + 1 if drift else ():
            logs[at] = drift * logs[at - 1] + np.sqrt(1 - drift**2) * logs[at]
        return np.exp(logs)

    def predictions(self, times=1.0):
        world, random, images = self.world, self.random, np.arange(len(self))
        errors = self.difficulty * self.factors(world.by_video)
        errors = errors * self.frame_factors()
        scores = random.random(len(self))
        if world.telling:
            fates = random.random(len(self))
            errors = np.where(fates < 0.1, 4 * errors, errors)
            scores = 1 / (1 + errors * random.lognormal(0, 0.5, len(self)))
            images, errors, scores = (column[fates < 0.97] for column in (images, errors, scores))
        noise = random.normal(size=(len(images), *BODY.shape)) * errors[:, None, None]
        return {"image_id": images, "keypoints": BODY + 3.3 * times * noise, "score": scores}

    def dataset(self, times=1.0):
        return posegauge.load(self.labels, self.predictions(times), sigmas=0.05, threads=1)

    def model(self, times=1.0):
        return Figures(self.dataset(times), Resampling(200))


def whole_world(world, random):
    """One test set with so many videos or frames that its figures pass for the true ones."""
    many = 40_000 if isinstance(world.frames, int) else (2,) * 20_000
    return Sample(world._replace(frames=many), random)


def holds(ends, truth):
    return ends is None or ends[0] is None or ends[0] <= truth <= ends[1]


def pairs(world, sets, random):
    """By figure: the shares of false verdicts, and of intervals that cover."""
    large = whole_world(world, random)
    true_a, true_b = (
        {name: model.estimate(name).value for name in FIGURES}
        for model in (large.model(), large.model(1.3))
    )
    found = {name: [] for name in FIGURES}
    for _ in range(sets):
        sample = Sample(world, random)
        models = sample.model(), sample.model(), sample.model(1.3)
        for name in FIGURES:
            a, equal, worse = (model.estimate(name) for model in models)
            change = difference(a, worse)
            found[name].append(
                (
                    difference(a, equal).verdict in ("better", "worse"),
                    holds(a.interval(), true_a[name]),
                    holds((change.low, change.high), true_b[name] - true_a[name]),
                )
            )
    return {name: np.mean(outcomes, axis=0) for name, outcomes in found.items()}


def tables(world, sets, random):
    """By figure: the share of tables of eight equal models that mark any as worse."""
    marked = dict.fromkeys(FIGURES, 0)
    for _ in range(sets):
        sample = Sample(world, random)
        models = [sample.model() for _ in range(8)]
        for name in FIGURES:
            marked[name] += None in rank([model.estimate(name) for model in models]).marks
    return {name: count / sets for name, count in marked.items()}


def power(sets, random):
    """By figure: how often an error five times as large is found on five frames."""
    found = dict.fromkeys(FIGURES, 0)
    for _ in range(sets):
        sample = Sample(World("", 5), random)
        a, b = sample.model(0.5), sample.model(2.5)
        for name in FIGURES:
            found[name] += difference(a.estimate(name), b.estimate(name)).verdict == "worse"
    return {name: count / sets for name, count in found.items()}


def precision(world, target, sets, random):
    """The shares of test sets that give a threshold, and of those whose threshold fails."""
    rows = posegauge.evaluate(whole_world(world, random).dataset()).prediction_rows()
    scores = np.array([row["score"] for row in rows])
    right = np.array([row["outcome"] == "matched" for row in rows])
    points = [
        posegauge.evaluate(Sample(world, random).dataset()).score_threshold(precision=target)
        for _ in range(sets)
    ]
    met = [right[scores >= point["score"]].mean() >= target for point in points if point]
    return len(met) / sets, np.mean(met) if met else 1.0


class Promises:
    def __init__(self, sets):
        self.sets, self.missed = sets, 0

    def cell(self, share, most=1.0, least=0.0):
        count = share * self.sets
        kept = lower_bound(count, self.sets) <= most and upper_bound(count, self.sets) >= least
        self.missed += not kept
        return f"{share:.1%}{'' if kept else ' MISSED'}"


def main(sets=SETS):
    random, promises = np.random.default_rng(0), Promises(sets)
    cell, rows = promises.cell, []
    for world in WORLDS:
        for name, (false, alone, change) in pairs(world, sets, random).items():
            # On fewer images, AP is far too high, and rare gross errors are mostly missing.
            promised = np.sum(world.frames) >= 30 or (name != "AP" and not world.telling)
            own = cell(alone, least=0.9) if promised else f"({alone:.1%})"
            covers = own, cell(change, least=0.9)
            rows.append((world.name, name, cell(false, most=0.09), *covers))
    header = ("test set", "figure", "false verdicts", "interval covers", "of a difference")
    show(f"Two models, in {sets} test sets each; what is in brackets is not promised", header, rows)

    rows = [
        (world.name, *(cell(share, most=0.1) for share in tables(world, sets, random).values()))
        for world in (WORLDS[1], World("60 frames", 60), WORLDS[6], WORLDS[9])
    ]
    show("Tables of eight equal models that mark any as worse", ("test set", *FIGURES), rows)

    row = [cell(share, least=0.8) for share in power(sets, random).values()]
    show("A fivefold error is found", ("test set", *FIGURES), [("5 frames", *row)])

    rows = []
    for world, target in (
        (World("100 frames", 100, telling=True), 0.9),
        (World("300 frames", 300, telling=True), 0.95),
        (World("2,000 frames", 2000, telling=True), 0.95),
        (World("10 videos", (100,) * 10, by_video=0.3, telling=True), 0.9),
    ):
        given, met = precision(world, target, sets, random)
        rows.append((world.name, f"{target:g}", f"{given:.1%}", cell(met, least=0.93)))
    show("--target-precision", ("test set", "target", "gives a threshold", "which meets it"), rows)
    if promises.missed:
        raise SystemExit(f"{promises.missed} promises are missed.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
