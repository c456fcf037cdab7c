"""The recipe: fitted steps as plain numbers, for any later output of the same model."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast, get_args, overload

import numpy as np
from numpy.typing import ArrayLike

from posegauge._utils.arrays import Floats, Ints, Row
from posegauge._utils.files import PathLike
from posegauge._utils.text import counted, listed, quoted
from posegauge._utils.version import VERSION
from posegauge.analyses.tune.batch import Batch
from posegauge.analyses.tune.datasets import (
    Mended,
    as_predictions,
    ranking_scores,
    with_mended,
    written_points,
)
from posegauge.analyses.tune.fingerprints import about_reuse
from posegauge.analyses.tune.steps import STEPS, Rescore, Step
from posegauge.analyses.tune.stored import Entry
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.dataset.loading import load
from posegauge.dataset.options import Options
from posegauge.dataset.shaping.poses import confident_means, keypoint_means
from posegauge.dataset.sources import datasets_in
from posegauge.io.destination import write_output
from posegauge.io.discovery import is_project
from posegauge.io.source import Source
from posegauge.model.columns import float_array, id_column, number_column
from posegauge.model.ids import Id, as_id
from posegauge.model.inputs import Predictions, stated_category
from posegauge.model.names import are_numbers, positions
from posegauge.model.problems import InputError, Problem, Scope, refusal
from posegauge.model.protocol import PROTOCOLS, ProtocolName, ScoreRule
from posegauge.model.skeleton import Skeleton

_KEY, _VERSION = "posegauge_recipe", 1


@dataclass(frozen=True)
class CategoryRecipe:
    """One category's steps. Its ``id`` is the predictions', and its ``name`` the labels'."""

    id: Id
    name: str
    skeleton: Skeleton
    steps: Sequence[Step]

    @property
    def uses_scores(self) -> bool:
        """Whether a step depends on the model's scores."""
        return any(step.needs_sigmas for step in self.steps)

    def mend(
        self, points: Floats, scores: Floats, images: Ints, names: Sequence[str], source: str
    ) -> Mended:
        """Apply the steps to (N, K, 3) points, whose keypoints have these names."""
        order = self._order(names, source)
        self._check(points, scores, source)
        ordered = points if order is None else points[:, order]
        batch = Batch.of(ordered, scores, images)
        for step in self.steps if len(batch) else ():
            batch = step.apply(batch)
        mended = Mended.of(batch, ordered)
        if order is None:
            return mended
        return mended._replace(
            keypoints=np.ascontiguousarray(mended.keypoints[:, np.argsort(order)])
        )

    def to_dict(self) -> Row:
        skeleton = self.skeleton
        return {
            "id": self.id,
            "name": self.name,
            "keypoints": list(skeleton.keypoints),
            "sigmas": list(skeleton.sigmas),
            "flip_pairs": [[skeleton.keypoints[k] for k in pair] for pair in skeleton.flip_pairs],
            "steps": [{"name": step.name, **step.to_dict()} for step in self.steps],
        }

    @staticmethod
    def read(entry: Entry) -> CategoryRecipe:
        names = tuple(name.text() for name in entry["keypoints"].items())
        if not names:
            raise entry["keypoints"].damaged("is empty")
        kinds = [STEPS[step["name"].text(STEPS)] for step in entry["steps"].items()]
        sigmas, pairs = np.empty(0), []
        if entry["sigmas"].items() or any(kind.needs_sigmas for kind in kinds):
            sigmas = entry["sigmas"].numbers(len(names))
        if (sigmas <= 0).any():
            raise entry["sigmas"].damaged("must be positive")
        for pair in entry["flip_pairs"].items():
            pairs.append([names.index(name.text(names)) for name in pair.items()])
            if len(pairs[-1]) != 2 or len({k for p in pairs for k in p}) != 2 * len(pairs):
                raise pair.damaged("must be two keypoints that are in no other pair")
        skeleton = Skeleton(names, tuple(sigmas), tuple((a, b) for a, b in pairs))
        each = zip(kinds, entry["steps"].items(), strict=True)
        steps = [kind.read(step, skeleton) for kind, step in each]
        if type(category := entry["id"].value) not in (int, str):
            raise entry["id"].damaged("must be a whole number or text")
        return CategoryRecipe(category, entry["name"].text(), skeleton, steps)

    def _check(self, points: Floats, scores: Floats, source: str) -> None:
        if self.uses_scores and not np.isfinite(scores).all():
            raise _mismatch(f"The recipe needs the model's scores, and {source} lacks some.")
        rated = any(isinstance(step, Rescore) and step.needs_confidences for step in self.steps)
        if rated and len(points) and np.isnan(points[..., 2]).all():
            raise _mismatch(f"The recipe needs each keypoint's confidence, and {source} has none.")

    def _order(self, names: Sequence[str], source: str) -> list[int] | None:
        """Find the recipe's keypoints among these; None if they stand in its order."""
        own = self.skeleton.keypoints
        if len(names) == len(own):
            if tuple(names) == own or are_numbers(names) or are_numbers(own):
                return None
            if (order := positions(own, names)) is not None:
                return order
        theirs = "" if are_numbers(names) else f" ({listed(names)})"
        raise _mismatch(
            f"The recipe is for another skeleton: it has {counted(len(own), 'keypoint')} "
            f"({listed(own)}), and {source} has {len(names)}{theirs}. If they are the model's "
            "own, give the labels with --gt to pair them; else tune this model."
        )


@dataclass(frozen=True, repr=False)
class Recipe:
    """What ``tune`` fitted, to be applied to any later output of the same model.

    Attributes:
        steps: the names of its steps, in order.

    Example:
        >>> import posegauge
        >>> posegauge.tune("gt.json", "model_a.json").save("recipe.json")
        >>> recipe = posegauge.Recipe.load("recipe.json")
        >>> pose = [[100 + 3 * k, 50 + 9 * k, 0.9] for k in range(17)]
        >>> keypoints, scores, rows = recipe.apply([pose, pose], [0.9, 0.6])
        >>> keypoints.shape, rows.tolist()
        ((1, 17, 3), [0])
    """

    categories: Sequence[CategoryRecipe]
    protocol: ProtocolName
    score_rule: ScoreRule
    # Hashes that tell the images that it was fitted on, and what it gained on held-out ones.
    fitted_on: tuple[str, ...]
    estimate: Row
    files: frozenset[Path] = field(default=frozenset(), compare=False)

    @property
    def steps(self) -> list[str]:
        used = {step.name for category in self.categories for step in category.steps}
        return [name for name in STEPS if name in used]

    @staticmethod
    def load(path: PathLike) -> Recipe:
        """Read a recipe's file.

        Raises:
            InputError: if it is damaged, no recipe, or from a later release; it says which.
        """
        source = Source(path)
        document = source.json()
        if not isinstance(document, dict) or _KEY not in document:
            message = "this is no recipe. 'posegauge tune GT PRED -o recipe.json' writes one."
            raise source.refusal("recipe-invalid", message)
        entry = Entry(document, source.name)
        if (version := entry[_KEY].number(1)) > _VERSION:
            message = (
                f"this recipe has version {version:g}, from a later release. Update posegauge."
            )
            raise source.refusal("recipe-invalid", message)
        categories = [CategoryRecipe.read(own) for own in entry["categories"].items()]
        if not categories:
            raise entry["categories"].damaged("is empty")
        return Recipe(
            categories,
            cast(ProtocolName, entry["protocol"].text(PROTOCOLS)),
            cast(ScoreRule, entry["score"].text(get_args(ScoreRule))),
            tuple(digest.text() for digest in entry["fitted_on"].items()),
            entry["estimate"].value,
            frozenset([source.path]),
        )

    def save(self, path: PathLike) -> None:
        """Write it as JSON."""
        write_output(path, self.rendered(), self.files)

    @overload
    def apply(self, predictions: Any, /) -> Predictions: ...

    @overload
    def apply(
        self,
        keypoints: ArrayLike,
        /,
        scores: ArrayLike | None,
        *,
        category: Id | None = None,
        image_ids: ArrayLike | None = None,
        keypoint_names: Sequence[str] | None = None,
    ) -> Mended: ...

    def apply(
        self,
        given: Any,
        /,
        scores: Any = ...,
        *,
        category: Id | None = None,
        image_ids: ArrayLike | None = None,
        keypoint_names: Sequence[str] | None = None,
    ) -> Predictions | Mended:
        """Apply it to one frame's arrays, or to predictions as ``load`` takes them.

        ``apply(keypoints, scores)`` gives the new ``keypoints`` and ``scores``, and the ``rows`` of
        the given poses that are left. ``apply(predictions)`` takes a path, a list of COCO results,
        a project or a ``Dataset``, and gives ``Predictions`` for any analysis.

        Args:
            given: predictions, or (N, K, 3) x, y and confidence, or (N, K, 2); in pixels.
            scores: (N,) the model's own; None if it has none.
            category: its name or id, if the recipe has several.
            image_ids: (N,) if the poses are from several images.
            keypoint_names: K names, if the order may differ from the recipe's.

        Raises:
            InputError: if the skeleton or the category is not the recipe's.
        """
        if scores is ... and not hasattr(given, "shape"):
            whole = datasets_in(given) or is_project(given)
            dataset = load(given) if whole else load(predictions=given, **self.options())
            tuned, warnings = self.mend(dataset)
            found = as_predictions(tuned)
            return replace(found, warnings=(*found.warnings, *warnings))
        recipe = self._category(None if category is None else str(category), as_id(category), True)
        points = _as_triples(float_array("keypoints", given), len(recipe.skeleton.keypoints))
        own = number_column("scores", None if scores is ... else scores, (len(points),))
        if self.score_rule == "keypoint-mean":
            own = keypoint_means(points, zeros_count=False) if recipe.uses_scores else own
        elif self.score_rule == "box-keypoint-mean":
            own = own * confident_means(points)
        images = np.zeros(len(points), np.int64)
        if image_ids is not None:
            places: dict[Id, int] = {}
            ids = id_column("image_ids", image_ids, len(points)).tolist()
            images[:] = [places.setdefault(image, len(places)) for image in ids]
        if keypoint_names is not None and len(keypoint_names) != points.shape[1]:
            raise refusal("array-shape", f"keypoint_names needs {points.shape[1]} names.")
        names = ("0",) * points.shape[1] if keypoint_names is None else keypoint_names
        return recipe.mend(points, own, images, names, "the array")

    def __repr__(self) -> str:
        names = listed(category.name for category in self.categories)
        return f"<Recipe for {names}: {', '.join(self.steps)}>"

    # What follows is for the layers above, and is not in the manual.

    def options(self) -> Options:
        """Give the options under which predictions are read as they were for the fit."""
        return {
            "protocol": self.protocol if PROTOCOLS[self.protocol].parts else None,
            "score": self.score_rule if self._uses_scores else None,
        }

    def mend(self, dataset: Dataset) -> tuple[Dataset, list[Problem]]:
        """Give the dataset with the steps applied, and the warnings about that."""
        dataset.checked(Scope.PIXELS)
        if (predictions := dataset.predictions) is None:
            raise _mismatch(
                f"{dataset.truth.source} holds labels, and a recipe is for predictions."
            )
        if predictions.dimensions != 2:
            raise _mismatch(f"{predictions.source} holds no 2D points, which a recipe is for.")
        if self._uses_scores and dataset.score_rule != self.score_rule:
            raise _mismatch(
                f"The recipe was fitted on other scores than {dataset.score_rule}. Use "
                f"--score {self.score_rule}."
            )
        present, mended = [c for c in dataset.categories if len(c.poses)], {}
        for category in present:
            name = None if dataset.truth.stands_in and not predictions.categories else category.name
            recipe = self._category(name, predicted_id(dataset, category), len(present) == 1)
            stated = stated_category(dataset.truth, category.id).skeleton.keypoints
            names = category.skeleton.keypoints
            mended[category.name] = recipe.mend(
                written_points(category),
                ranking_scores(dataset, category),
                category.poses.images,
                ("0",) * len(names) if are_numbers(stated) else names,
                predictions.source,
            )
        tuned = with_mended(dataset, mended, rescored="rescore" in self.steps)
        return tuned, about_reuse(dataset, self.fitted_on)

    def rendered(self) -> bytes:
        document = {
            _KEY: _VERSION,
            "posegauge_version": VERSION,
            "protocol": self.protocol,
            "score": self.score_rule,
            "estimate": self.estimate,
            "categories": [category.to_dict() for category in self.categories],
            "fitted_on": list(self.fitted_on),
        }
        return json.dumps(document, allow_nan=False, separators=(",", ":")).encode() + b"\n"

    @property
    def _uses_scores(self) -> bool:
        return any(category.uses_scores for category in self.categories)

    def _category(self, name: str | None, category_id: Id | None, alone: bool) -> CategoryRecipe:
        """Find a category by its name, else by its id. One alone fits a recipe for one."""
        fitting = [c for c in self.categories if c.name == name]
        fitting += [c for c in self.categories if c.id == category_id]
        if fitting or (alone and len(self.categories) == 1):
            return (fitting or self.categories)[0]
        known = listed(f"{category.name} (id {category.id})" for category in self.categories)
        if name is None and category_id is None:
            raise _mismatch(f"The recipe has several categories: {known}. Name one with category=.")
        raise _mismatch(
            f"The recipe has no category {quoted(name or category_id)}, only {known}. Tune the "
            "model on labels of all its categories."
        )


def predicted_id(dataset: Dataset, category: JoinedCategory) -> Id:
    """Give the id that the predictions have for a category, which may not be the labels'."""
    ids = None if dataset.predictions is None else dataset.predictions.category_ids
    stated = None if ids is None or not len(category.poses) else ids.item(category.poses.rows[0])
    return category.id if stated is None else stated


def _as_triples(points: Floats, count: int) -> Floats:
    if not points.size:
        return np.empty((0, count, 3))
    if points.ndim == 2 and points.shape[1] == 3 * count:
        return points.reshape(-1, count, 3)
    if points.ndim != 3 or points.shape[2] not in (2, 3) or np.isinf(points).any():
        raise refusal(
            "array-shape",
            f"keypoints has the shape {points.shape}, but needs (N, {count}, 3) or "
            f"(N, {count}, 2), with finite numbers or NaN.",
        )
    return (
        points if points.shape[2] == 3 else np.dstack([points, np.full(points.shape[:2], np.nan)])
    )


def _mismatch(message: str) -> InputError:
    return refusal("recipe-mismatch", message)
