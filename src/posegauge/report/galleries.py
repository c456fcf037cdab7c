"""The worst cases of each kind, drawn."""

from __future__ import annotations

import numpy as np

from posegauge._utils.arrays import Floats, Row
from posegauge._utils.text import number, shorten
from posegauge.diagnosis.category import CategoryDiagnosis
from posegauge.diagnosis.errors import KINDS, STEPS
from posegauge.diagnosis.result import BREAKDOWNS, Diagnosis, category_diagnoses
from posegauge.drawing import poses as drawing
from posegauge.drawing.charts.style import COLOURS
from posegauge.drawing.mean_pose import limbs_of, mean_pose
from posegauge.drawing.photos import NoPhotoError, Photos, crop
from posegauge.report.blocks import Block, Case, Gallery, Points, Section, Text

_PER_KIND, _MOST_NEIGHBOURS = 4, 30
_DRAWN = ("localization", "scoring", "false_positives", "false_negatives")
_HEADINGS = {
    **{step: f"{KINDS[step].title}: {KINDS[step].meaning}" for step in STEPS},
    "occlusion": "Crowding: the most overlapped truths that no prediction fits",
    "size": "Size: the smallest truths that no prediction fits",
}
_KEY = (
    "The truth is white and the prediction dark blue; neighbours are grey, and a better scored "
    "rival is light blue. A faulty keypoint is a dot in its error's colour, tied to where it "
    "belongs, or a ring there if it was not found or is out of sight. Predictions are numbered "
    "by their place in the file, from 0."
)


def worst_cases(diagnosis: Diagnosis, photos: Photos | None) -> Section:
    categories = {diagnosed.category.name: diagnosed for diagnosed in category_diagnoses(diagnosis)}
    cases = [case for name in BREAKDOWNS for case in diagnosis.breakdown(name)["worst"]]
    photographed: list[Row] = []
    notes: list[str] = []
    credits: dict[str, str] = {}
    if photos is not None:
        available = photos.available()
        if not available.all():
            limited = [diagnosed.with_cases_in(available) for diagnosed in categories.values()]
            photographed = [case for name in _DRAWN for case in BREAKDOWNS[name](limited)["worst"]]
            notes.append(
                f"The folder has photos for {available.sum():,} of {len(available):,} images. A "
                "row may end with the worst cases among those."
            )
    blocks: list[Block] = [Text(" ".join([_KEY, *notes]))]
    for kind, heading in _HEADINGS.items():
        worst = [case for case in cases if case["kind"] == kind][:_PER_KIND]
        extra = [case for case in photographed if case["kind"] == kind][: _PER_KIND // 2]
        extra = [case for case in extra if case not in worst[: _PER_KIND // 2]]
        if (
            chosen := [case for case in worst if case not in extra][: _PER_KIND - len(extra)]
            + extra
        ):
            blocks.append(
                Gallery(
                    heading, [_case(c, categories[c["category"]], photos, credits) for c in chosen]
                )
            )
    if credits:
        blocks.append(
            Points("notes", [f"Photo {name}: {source}" for name, source in credits.items()])
        )
    return Section("cases", "Worst cases", blocks)


def _predicted(diagnosed: CategoryDiagnosis, row: int) -> tuple[Floats, int]:
    poses = diagnosed.scenes.poses
    index = int(np.flatnonzero(poses.rows == row)[0])
    return poses.found_xy([index])[0], int(poses.images[index])


def _case(
    case: Row, diagnosed: CategoryDiagnosis, photos: Photos | None, credits: dict[str, str]
) -> Case:
    skeleton, poses, box, image = diagnosed.category.skeleton, [], None, 0
    if case["truth"] is not None:
        truth = diagnosed.scenes.truths.take(diagnosed.scenes.truths.rows == case["truth"])
        poses.append(drawing.Pose(truth.labelled_xy()[0], drawing.TRUTH))
        box, image = diagnosed.category.boxes(truth)[0], int(truth.images[0])
    for key, colours in (("prediction", drawing.PREDICTION), ("rival", drawing.RIVAL)):
        if case.get(key) is not None:
            points, image = _predicted(diagnosed, case[key])
            poses.append(drawing.Pose(points, colours))
    window, photo, note = drawing.window_around(poses, box), None, ""
    name = str(case["file_name"] or f"Image {case['image_id']}")
    if photos is not None:
        try:
            photo = crop(photos.picture(image), *window)
            if source := diagnosed.dataset.images.records[image].get("flickr_url"):
                credits[name] = str(source)
        except NoPhotoError as error:
            note = f" {error}"
    faulty = [skeleton.keypoints.index(keypoint) for keypoint in case.get("keypoints", ())]
    svg = drawing.drawing(
        poses,
        skeleton.limbs or limbs_of(skeleton, mean_pose(diagnosed.scenes.truths.points)),
        faulty,
        COLOURS.get(case["kind"], ""),
        window,
        photo,
        _neighbours(case, diagnosed, image),
    )
    return Case(svg, name, _caption(case, len(diagnosed.dataset.categories) > 1) + note)


def _neighbours(case: Row, diagnosed: CategoryDiagnosis, image: int) -> list[drawing.Pose]:
    """The other truths in the image, where they explain the error."""
    if case["kind"] not in ("swap", "occlusion", "false_positive"):
        return []
    truths = diagnosed.scenes.truths
    others = truths.take((truths.images == image) & (truths.rows != case["truth"]))
    return [
        drawing.Pose(points, drawing.NEIGHBOUR)
        for points in others.labelled_xy()[:_MOST_NEIGHBOURS]
    ]


def _caption(case: Row, with_category: bool) -> str:
    parts = [case["category"]] * with_category
    if case["truth"] is not None:
        parts.append(
            f"Annotation {case['truth']}"
            if case["truth_id"] is None
            else f"Annotation id {case['truth_id']}"
        )
    if case["prediction"] is None:
        parts.append("No prediction near it")
    else:
        oks = "" if case["oks"] is None else f", OKS {number(case['oks'], '.2f')}"
        parts.append(f"Prediction {case['prediction']}: score {case['score']:.3g}{oks}")
    if "rival" in case:
        parts.append(
            f"Rival {case['rival']}: score {case['rival_score']:.3g}, OKS {case['rival_oks']:.2f}"
        )
    if names := case.get("keypoints"):
        rest = f" and {len(names) - 2} more" if len(names) > 2 else ""
        parts.append(", ".join(shorten(name, 30) for name in names[:2]) + rest)
    return ". ".join(parts) + "."
