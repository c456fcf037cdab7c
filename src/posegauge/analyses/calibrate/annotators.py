"""Several annotations of the same images, brought into one image index and keypoint order."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from posegauge._utils.arrays import Ints
from posegauge._utils.text import listed
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.dataset.joining.keypoints import join_keypoints
from posegauge.dataset.preparation import prepare_truth
from posegauge.dataset.settings import Settings
from posegauge.dataset.slicing import find_units
from posegauge.dataset.sources import find_sources
from posegauge.engine.chance import Units
from posegauge.io.discovery import is_project
from posegauge.io.joining.names import AMBIGUOUS, UNKNOWN, by_name
from posegauge.io.reading import read_ground_truth
from posegauge.model.ids import find_ids
from posegauge.model.inputs import GroundTruth, record_numbers
from posegauge.model.names import fold
from posegauge.model.needs import Needs
from posegauge.model.poses import Truths
from posegauge.model.problems import Problem, Scope, refusal
from posegauge.model.selection import in_split
from posegauge.model.skeleton import AreaRule


@dataclass(frozen=True, eq=False)
class Annotator:
    """One annotation. ``images`` gives each of its images an index that all annotators share."""

    name: str
    dataset: Dataset
    images: Ints


@dataclass(frozen=True, eq=False)
class Labelling:
    """One annotator's labelled instances of one category, sorted by shared image index."""

    annotator: Annotator
    truths: Truths

    def describe(self, index: int) -> dict[str, Any]:
        truth, row = self.annotator.dataset.truth, int(self.truths.rows[index])
        image = int(find_ids(truth.image_ids[row : row + 1], truth.images.ids)[0])
        return {
            "annotator": self.annotator.name,
            "image_id": truth.images.id(image),
            "file_name": truth.images.file_name(image),
            "truth": record_numbers(truth, row),
            "truth_id": None if truth.ids is None else truth.ids.item(row),
        }


def load_annotators(
    sources: Sequence[Any], settings: Settings
) -> tuple[list[Annotator], list[Problem]]:
    truths = [read_ground_truth(source, settings.gt_format, settings.threads) for source in sources]
    names = [truth.source for truth in truths]
    if len(set(names)) < len(names):
        truths = [replace(t, source=f"{t.source} {number}") for number, t in enumerate(truths, 1)]
    datasets = [prepare_truth(truth, settings) for truth in truths]
    rule = _common_rule(datasets)
    if rule is not None:
        datasets = [prepare_truth(truth, replace(settings, area=rule)) for truth in truths]
    problems = [p for d in datasets for p in d.checked(Scope.AREAS | Scope.COMPLETENESS)]
    annotators: list[Annotator] = []
    for dataset in datasets:
        annotators.append(
            Annotator(dataset.truth.source, dataset, _indices(dataset.truth, annotators))
        )
    for annotator in annotators:
        others = np.concatenate([other.images for other in annotators if other is not annotator])
        if not np.isin(annotator.images, others).any():
            raise refusal(
                "no-shared-images",
                f"{annotator.name} has no image in common with the other annotations. Images are "
                "joined on file_name, or on id where there are no names: annotate the same ones.",
            )
    return annotators, problems


def shared_units(annotators: Sequence[Annotator]) -> Units:
    """Group the shared image index as the first annotation's images are; others stand alone."""
    first, count = annotators[0], max(int(own.images.max()) + 1 for own in annotators)
    own = find_units(first.dataset)
    groups = own.count + np.arange(count)
    groups[first.images] = own.of_images
    return replace(own, of_images=groups)


def _common_rule(datasets: Sequence[Dataset]) -> AreaRule | None:
    """The best area rule that all files can meet, if they do not all follow one already."""
    categories = [(d, s) for d in datasets for s in d.categories]
    rules = [[s.area_rule for s in d.categories] for d in datasets]
    lacking = any(category.lacks_areas(d.truth).any() for d, category in categories)
    if not lacking and len({frozenset(file_rules) for file_rules in rules}) == 1:
        return None
    boxless = any(np.isnan(s.truths.boxes[~s.truths.ignored]).any() for _, s in categories)
    return "keypoints" if boxless else "box"


def _indices(truth: GroundTruth, earlier: Sequence[Annotator]) -> Ints:
    indices: Ints = np.full(len(truth.images), -1)
    for other in earlier:
        found = _same_images(truth, other.dataset.truth)
        indices = np.where((indices < 0) & (found >= 0), other.images[found.clip(0)], indices)
    used = max((other.images.max() + 1 for other in earlier), default=0)
    indices[indices < 0] = used + np.arange((indices < 0).sum())
    return indices


def _same_images(labels: GroundTruth, other: GroundTruth) -> Ints:
    """Find the images among the other's by file name; by id only if one side has no names."""
    names, others = (
        [truth.images.file_name(index) for index in range(len(truth.images))]
        for truth in (labels, other)
    )
    if not any(names) or not any(others):
        return find_ids(labels.images.ids, other.images.ids)
    by_id = find_ids(labels.images.ids, other.images.ids)
    found = np.array(by_name(names, other.images), np.int64)
    repeated, joined = Counter(names), found >= 0
    in_step = (found[joined] == by_id[joined]).all()
    for index, name in enumerate(names):
        # An absent or repeated name leaves the id, if the ids agree wherever the names can tell.
        if name is None or repeated[name] > 1 or found[index] == AMBIGUOUS:
            agree = by_id[index] >= 0 and others[by_id[index]] == name
            found[index] = by_id[index] if agree and in_step else UNKNOWN
    return found


def categories_left_out(annotators: Sequence[Annotator]) -> list[Problem]:
    """Warn of the categories that are not measured, as the first annotation lacks them."""
    first, *others = ([s.name for s in a.dataset.categories if len(s.truths)] for a in annotators)
    known = {fold(name) for name in first}
    extra = sorted({name for names in others for name in names if fold(name) not in known})
    if not extra or all(len(annotator.dataset.categories) == 1 for annotator in annotators):
        return []
    message = (
        f"{annotators[0].name} has no instances of {listed(extra)}, so no sigmas are measured for "
        "that. Name first an annotation that has every category."
    )
    return [Problem("too-few-pairs", message)]


def labellings(category: JoinedCategory, annotators: Sequence[Annotator]) -> list[Labelling]:
    """Everyone's instances of the first annotator's category, in its keypoint order."""
    found = []
    for annotator in annotators:
        candidate = _counterpart(category, annotator, len(annotators[0].dataset.categories) == 1)
        names, wanted = candidate.skeleton.keypoints, category.skeleton.keypoints
        join = join_keypoints(names, None, wanted, (), annotator.name)
        if join.problems or len(names) != len(wanted):
            raise refusal(
                "skeleton-mismatch",
                f"{annotator.name} has a different skeleton: its {len(names)} keypoints are "
                f"{listed(names)}, against {len(wanted)}: {listed(wanted)}. Use the same in all "
                "files.",
            )
        truths = candidate.truths.take(
            ~candidate.truths.crowd & (candidate.truth_extents.counts > 0)
        )
        truths = replace(
            truths,
            images=annotator.images[truths.images],
            points=truths.points[:, np.array(join.places, np.int64)],
        )
        found.append(Labelling(annotator, truths.take(np.argsort(truths.images, kind="stable"))))
    return found


def _counterpart(category: JoinedCategory, annotator: Annotator, only: bool) -> JoinedCategory:
    categories = annotator.dataset.categories
    named = [candidate for candidate in categories if fold(candidate.name) == fold(category.name)]
    if not named and not (only and len(categories) == 1):
        raise refusal(
            "skeleton-mismatch",
            f"{annotator.name} has no category {category.name!r}, but "
            f"{listed(c.name for c in categories)}. Name the categories alike in all files.",
        )
    return (named or categories)[0]


def annotation_sets(given: Any) -> list[Any]:
    """Give all the labels of each source, whatever split a dataset among them is cut to."""
    several = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
    sources = list(given) if several else [given]
    if len(sources) == 1 and is_project(sources[0]):
        from posegauge.io.projects.opening import open_project

        return list(open_project(sources[0]).annotations())
    labels = [find_sources(s, (), {}, Needs(0, 0, all_labels=True)).labels for s in sources]
    return [in_split(each, None) if isinstance(each, GroundTruth) else each for each in labels]
