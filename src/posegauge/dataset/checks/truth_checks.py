"""What can be wrong with the ground truth, or with the settings for it."""

from __future__ import annotations

from typing import Any

import numpy as np

from posegauge._utils.text import counted, listed, quoted
from posegauge.dataset.checks.registry import Checks, in_overfull_image
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.dataset.shaping._plain import are_plain
from posegauge.dataset.shaping.boxes import look_like_corners
from posegauge.dataset.skeletons import SIGMA_REMEDY
from posegauge.model.formats import COCO
from posegauge.model.inputs import describe
from posegauge.model.limits import MAX_INSTANCES_PER_IMAGE
from posegauge.model.problems import Scope
from posegauge.model.protocol import CROWDPOSE, PROTOCOLS, WHOLEBODY
from posegauge.model.skeleton import preset_for

_checks = Checks(lambda dataset: dataset.truth, lambda category: category.truths.rows)
run = _checks.run
_SAMPLED_VALUES, _MOST_FLAG_VALUES, _MOST_METRES = 3000, 5, 30


def _annotated(dataset: Dataset) -> list[JoinedCategory]:
    return [category for category in dataset.categories if len(category.truths)]


def _looks_like_crowdpose(dataset: Dataset) -> bool:
    presets = [preset_for(category.skeleton.keypoints) for category in dataset.categories[:1]]
    return dataset.images.first_has("crowdIndex") or any(
        preset and preset[0] == CROWDPOSE.preset for preset in presets
    )


@_checks.file("no-annotations", Scope.COMPLETENESS, "error", in_3d=True)
def _nothing_labelled(dataset: Dataset) -> str | None:
    refused = sum(len(s.truths) for s in dataset.categories) < len(dataset.truth)
    if any(s.truth_extents.counts.any() for s in dataset.categories) or (
        refused and any(problem.severity == "error" for problem in dataset.problems)
    ):
        return None
    return (
        "no annotations with a labelled keypoint on a listed image, so nothing to score against. "
        "A withheld test split has none; else check that the visibility flags are 1 or 2."
    )


@_checks.file("depth-for-flags", Scope.STRUCTURE, "error")
def _depth_for_flags(dataset: Dataset) -> str | None:
    """Flags have few values, and confidences in their place lie from 0 to about 1."""
    values = dataset.truth.keypoints.values[:_SAMPLED_VALUES]
    if dataset.truth.recast or len(values) % 3:
        return None
    points = values.reshape(-1, 3)
    points = points[np.isfinite(points).all(axis=1)]
    if len(set(points[:, 2].tolist())) <= _MOST_FLAG_VALUES:
        return None
    out_of_range = ((points[:, 2] < 0) | (points[:, 2] > 3)).mean() > 0.05
    if not out_of_range and np.abs(points[:, :2]).max() > _MOST_METRES:
        return None
    return (
        "the third value of each point looks like the z of a 3D point, and not like a visibility "
        "flag. Give 3D arrays to from_arrays with dimensions=3; 2D points take a flag of 0, 1 or 2."
    )


@_checks.file("points-3d", Scope.SCORING & ~Scope.SCORES, "error", in_3d=True)
def _three_dimensional(dataset: Dataset) -> str | None:
    if dataset.dimensions == 2:
        return None
    return (
        "its points are 3D, and this analysis needs OKS or an image, which only 2D points have. "
        "'posegauge distances' and 'posegauge angles' score 3D points."
    )


@_checks.file("sigmas-missing", Scope.SIGMAS, "error")
def _sigmas_missing(dataset: Dataset) -> str | None:
    lacking = [
        s for s in _annotated(dataset) if not s.skeleton.sigmas and s.sigma_origin != "refused"
    ]
    if not lacking:
        return None
    by_tool = ""
    if (protocol := PROTOCOLS[dataset.truth.format.protocol or "coco"]).tool:
        by_tool = f" --protocol {protocol.name} takes the sigmas that {protocol.tool.title} uses."
    return (
        f"AP and OKS need sigmas, which say how precisely each keypoint can be labelled, and there "
        f"are none for the {len(lacking[0].skeleton.keypoints)} keypoints of category "
        f"{listed(s.name for s in lacking)}. {SIGMA_REMEDY}{by_tool} Errors in pixels need none."
    )


@_checks.file("sigmas-large", Scope.SIGMAS)
def _sigmas_large(dataset: Dataset) -> str | None:
    for category in _annotated(dataset):
        by_tool = (
            dataset.protocol.sigmas and category.sigma_origin == dataset.protocol.sigmas.origin
        )
        if (
            category.skeleton.sigmas
            and not by_tool
            and (mean := np.mean(category.skeleton.sigmas)) > 0.22
        ):
            return (
                f"the sigmas of {quoted(category.name)} average {mean:.2f}, and look ten times too "
                "large, which flatters AP. COCO's run from 0.025 to 0.107: divide yours by 10."
            )
    return None


@_checks.records(
    "label-not-finite",
    Scope.STRUCTURE,
    "error",
    "a labelled keypoint whose x, y or flag is missing or not a finite number",
    "Write x, y and a flag of 1 or 2 for a labelled point, and the flag 0 for any other.",
    in_3d=True,
)
def _label_not_finite(category: JoinedCategory, _: Dataset) -> Any:
    points = category.truths.points
    return not are_plain(points) and ~np.isfinite(points.sum(axis=(1, 2)))


@_checks.records(
    "field-invalid",
    Scope.STRUCTURE,
    "error",
    "an area, bbox or iscrowd that is negative, infinite or not a number",
    "Write area in square pixels, bbox as [left, top, width, height], and iscrowd as 0 or 1.",
)
def _field_invalid(category: JoinedCategory, dataset: Dataset) -> Any:
    truths, labelled = category.truths, category.truth_extents.counts > 0
    from_box = (category.area_rule != "keypoints") & (
        (category.area_rule == "box") | np.isnan(dataset.truth.areas[truths.rows])
    )
    left, top, width, height = truths.boxes.T
    bad_box = np.isinf(left) | np.isinf(top) | np.isinf(width) | np.isinf(height)
    bad_box |= from_box & ((width < 0) | (height < 0))
    bad_area = ~(np.isfinite(truths.areas) & (truths.areas >= 0)) & np.isfinite(
        category.truth_extents.areas
    )
    return (
        bad_area | (bad_box & (from_box | ~labelled)) | np.isinf(dataset.truth.crowd[truths.rows])
    )


@_checks.records(
    "limit-instances",
    Scope.STRUCTURE,
    "error",
    f"more than the limit of {MAX_INSTANCES_PER_IMAGE:,} instances of a category in one image",
    "Check that the records have the right image_id.",
    in_3d=True,
)
def _too_many(category: JoinedCategory, _: Dataset) -> Any:
    return in_overfull_image(category.truths.images, MAX_INSTANCES_PER_IMAGE)


@_checks.records(
    "area-missing",
    Scope.AREAS | Scope.PARITY,
    "warning",
    "no area",
    "0.53 of the box stands in, or without a box the extent of the labelled keypoints. Choose "
    "with --area box or --area keypoints.",
)
def _area_missing(category: JoinedCategory, dataset: Dataset) -> Any:
    return category.lacks_areas(dataset.truth)


@_checks.records(
    "area-rule-unmet",
    Scope.AREAS,
    "error",
    "no area or bbox, which the area rule needs,",
    "Add the field, or choose another rule with --area box or --area keypoints.",
)
def _area_rule_unmet(category: JoinedCategory, dataset: Dataset) -> Any:
    if not category.area_chosen or category.area_rule == "keypoints":
        return False
    truths = category.truths
    needed = truths.boxes[:, 2] if category.area_rule == "box" else dataset.truth.areas[truths.rows]
    return np.isnan(needed) & ~truths.ignored


@_checks.file("area-rule-differs", Scope.SIGMAS)
def _area_rule_differs(dataset: Dataset) -> str | None:
    for category in _annotated(dataset):
        if category.skeleton.area not in (None, category.area_rule):
            return (
                f"the sigmas of {quoted(category.name)} were measured with the area rule "
                f"'{category.skeleton.area}', and do not fit '{category.area_rule}'. Leave out "
                "--area."
            )
    return None


@_checks.records(
    "area-zero",
    Scope.MATCHING | Scope.SIGMAS,
    "warning",
    "an area of 0",
    "OKS has no scale for them, so they hardly ever match. Store the area in square pixels, or "
    "choose another rule with --area.",
)
def _area_zero(category: JoinedCategory, dataset: Dataset) -> Any:
    # DeepLabCut and SLEAP have rules of their own for these.
    return (
        dataset.protocol.flat_truths == "exact"
        and (category.truths.areas == 0) & ~category.truths.ignored
    )


@_checks.records(
    "area-small",
    Scope.AREAS,
    "warning",
    "an area far too small for the pose",
    "That makes OKS too strict. Store the area in square pixels, or use --area box.",
)
def _area_small(category: JoinedCategory, _: Dataset) -> Any:
    # A mostly hidden person's visible area can be a small part of the pose, but is not tiny too.
    areas = category.truths.areas
    return (areas > 0) & (areas < 1000) & (areas < category.truth_extents.areas / 50)


@_checks.records(
    "box-missing",
    Scope.MATCHING,
    "warning",
    "neither labelled keypoints nor a bbox",
    "Predictions on them count as false positives. Add the bbox to have those ignored.",
)
def _box_missing(category: JoinedCategory, dataset: Dataset) -> Any:
    bare = (category.truth_extents.counts == 0) & np.isnan(category.truths.boxes[:, 2])
    return dataset.protocol.ignores and bare


@_checks.file("box-corners", Scope.STRUCTURE)
def _box_corners(dataset: Dataset) -> str | None:
    written = (
        (dataset.truth.boxes[c.truths.rows], c.truth_extents.bounds) for c in _annotated(dataset)
    )
    if not any(look_like_corners(boxes, bounds) for boxes, bounds in written):
        return None
    but = ""
    if dataset.truth.format == COCO:
        but = (
            " AP alone takes them as written, like the reference, which flatters it where the box "
            "gives the area."
        )
    return (
        f"each bbox looks like two corners, and is read so.{but} Write [left, top, width, height]."
    )


@_checks.records(
    "num-keypoints-stale",
    Scope.MATCHING,
    "warning",
    "a num_keypoints that disagrees with the visibility flags",
    "As in the reference, an annotation is ignored just when that field is 0. Count it again, "
    "or remove it.",
)
def _stale_count(category: JoinedCategory, dataset: Dataset) -> Any:
    if not dataset.protocol.ignores_by_stated_count:
        return False
    stated = dataset.truth.stated_counts[category.truths.rows]
    stale = ~np.isnan(stated) & (stated != category.truth_extents.counts)
    # CrowdPose leaves head and neck out of the count. Asked last, as it searches the images' text.
    return bool(stale.any()) and not _looks_like_crowdpose(dataset) and stale


@_checks.records(
    "ignore-field",
    Scope.MATCHING,
    "warning",
    "an 'ignore' field",
    "As in the reference, it has no effect. Set iscrowd to 1 to have an annotation ignored.",
)
def _ignore_field(category: JoinedCategory, dataset: Dataset) -> Any:
    flags = dataset.truth.ignore_flags[category.truths.rows]
    return dataset.protocol.ignores and (np.abs(flags) > 0) & ~category.truths.ignored


@_checks.file("annotation-ids-repeat", Scope.PARITY | Scope.LABELS)
def _ids_repeat(dataset: Dataset) -> str | None:
    ids = dataset.truth.ids
    if ids is None or (ids.dtype != object and (np.diff(np.sort(ids)) > 0).all()):
        return None
    first: dict[Any, int] = {}
    rows = [
        r
        for r, annotation_id in enumerate(ids.tolist())
        if annotation_id is not None and first.setdefault(annotation_id, r) != r
    ]
    if not rows:
        return None
    return (
        f"a duplicate id in {len(rows):,} of the annotations, first "
        f"{describe(dataset.truth, rows[0])}. Each is scored as its own instance, which "
        "pycocotools does not do. Make the ids unique."
    )


@_checks.file("coordinates-normalized", Scope.STRUCTURE)
def _normalized(dataset: Dataset) -> str | None:
    bounds = np.concatenate([s.truth_extents.bounds for s in dataset.categories])
    if not 0 < np.nanmax(bounds, initial=0) <= 1.5:
        return None
    return (
        "all keypoints lie between 0 and 1, so they look normalized. Areas and size classes are "
        "in pixels: multiply by the image's width and height."
    )


@_checks.file("cap-exceeded", Scope.MATCHING)
def _over_cap(dataset: Dataset) -> str | None:
    cap, most = dataset.protocol.max_detections, np.zeros(len(dataset.images), np.int64)
    for truths in (category.truths for category in _annotated(dataset)):
        most = np.maximum(most, np.bincount(truths.images[~truths.ignored], minlength=len(most)))
    if not len(full := np.flatnonzero(most > cap)):
        return None
    return (
        f"only the best {cap:,} predictions of an image are scored, which is fewer than the "
        f"labelled instances in {counted(len(full), 'image')}, first image "
        f"{quoted(dataset.images.id(full[0]))}. The rest cannot be found, as in the reference. "
        f"Use --max-detections {most.max()} or more to lift that limit."
    )


@_checks.file("protocol-hint", Scope.MATCHING)
def _other_protocol(dataset: Dataset) -> str | None:
    wholebody = bool(dataset.truth.part_fields) or any(
        len(category.skeleton.keypoints) == WHOLEBODY.whole.stop for category in dataset.categories
    )
    if dataset.protocol.name != "coco" or not (wholebody or _looks_like_crowdpose(dataset)):
        return None
    name, title = ("wholebody", "COCO-WholeBody") if wholebody else ("crowdpose", "CrowdPose")
    return f"this looks like {title}, whose published figures need --protocol {name}."


@_checks.file("protocol-field-missing", Scope.MATCHING)
def _protocol_field(dataset: Dataset) -> str | None:
    protocol, truth = dataset.protocol, dataset.truth
    for field in {subset.field for subset in protocol.subsets}:
        if lacking := int(np.isnan(dataset.images.numbers(field)).sum()):
            return (
                f"no {field} in {lacking:,} of {len(dataset.images):,} images, which therefore "
                "count as neither easy, medium nor hard. Add it, or use --protocol coco."
            )
    absent = [part.field for part in protocol.parts[1:] if part.field not in truth.part_fields]
    if absent and 0 < truth.keypoints.counts.max(initial=0) < 3 * (protocol.whole.stop or 0):
        return (
            f"no annotation has {listed(absent)}, so those parts are unlabelled. Use --protocol "
            "coco."
        )
    return None
