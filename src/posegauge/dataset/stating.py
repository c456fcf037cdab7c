"""The settings as every result states them."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from posegauge._utils.text import counted
from posegauge.dataset.dataset import Dataset, JoinedCategory, shared
from posegauge.dataset.options import OPTIONS, SCORING
from posegauge.dataset.skeletons import FROM_THE_CATEGORY, tool_sigmas
from posegauge.model.inputs import stated_category
from posegauge.model.protocol import PROTOCOLS
from posegauge.model.skeleton import arranged, preset_for, presets

_PER_CATEGORY = ("keypoints", "sigmas", "sigmas_from", "area")


def stated_settings(dataset: Dataset, own: Collection[str] = SCORING) -> dict[str, Any]:
    """State the settings, of the shared options only an analysis' ``own``.

    A setting at the top is None where the categories differ in it.
    """
    categories = {category.name: category.settings() for category in dataset.categories}
    origin = (dataset.truth if dataset.predictions is None else dataset.predictions).origin
    settings = {
        **dataset.protocol.stated(),
        **{key: shared([c[key] for c in categories.values()]) for key in _PER_CATEGORY},
        "score": dataset.score_rule,
        "min_score": dataset.settings.min_score,
        "oks_nms": dataset.settings.oks_nms,
        "only_predicted_images": dataset.settings.only_predicted_images,
        "ignore_unknown_images": dataset.settings.ignore_unknown_images,
        **({"project": dict(origin)} if origin else {}),
        "departures": [text for option, text in _departures(dataset) if option in own],
        "per_category": categories,
    }
    return {name: value for name, value in settings.items() if name in own or name not in OPTIONS}


def _departures(dataset: Dataset) -> Iterator[tuple[str, str]]:
    """Name each option that keeps the figures from being compared with published ones."""
    protocol, settings = dataset.protocol, dataset.settings
    usual = PROTOCOLS[protocol.name]
    if np.round(protocol.thresholds, 9).tolist() != np.round(usual.thresholds, 9).tolist():
        yield "thresholds", "other OKS thresholds"
    if protocol.max_detections != usual.max_detections:
        yield (
            "max_detections",
            f"a cap of {counted(protocol.max_detections, 'prediction')} per image",
        )
    if any(
        usual.area_ranges.get(name, ends) != ends for name, ends in protocol.area_ranges.items()
    ):
        yield "area_ranges", "other area ranges"
    scored = [c for c in dataset.categories if len(c.truths) and c.skeleton.sigmas]
    if any(_has_other_sigmas(category, dataset) for category in scored):
        yield "sigmas", "other sigmas"
    usual_area = protocol.area or dataset.truth.area_rule or "annotation"
    if any(c.area_chosen and c.area_rule != usual_area for c in scored):
        yield "area", "another area rule"
    # A benchmark takes whatever scores a model hands in, but a tool computes its figure its way.
    if protocol.tool and dataset.score_rule != dataset.usual_score_rule:
        yield "score", "another score rule"
    if protocol.tool and settings.min_score is not None:
        yield "min_score", "a lowest score"
    if protocol.tool and settings.oks_nms is not None:
        yield "oks_nms", "OKS-NMS"
    if any(category.left_out for category in dataset.categories):
        yield "keypoint_map", "only some of the keypoints"
    if settings.only_predicted_images:
        yield "only_predicted_images", "only the images with predictions"


def _has_other_sigmas(category: JoinedCategory, dataset: Dataset) -> bool:
    skeleton, settings = category.skeleton, dataset.settings
    if (rule := dataset.protocol.sigmas) is not None:
        if not (settings.sigmas or settings.skeletons):
            return False
        stated = stated_category(dataset.truth, category.id)
        usual = tool_sigmas(
            replace(skeleton, sigmas=stated.skeleton.sigmas), rule, stated.flagless
        )[0]
        return not _alike(usual * (len(skeleton.sigmas) // len(usual)), skeleton.sigmas)
    named = preset_for(skeleton.keypoints)
    if not (settings.sigmas or settings.skeletons):
        # The files' own sigmas are their standard, unless they overrule a published set.
        overruled = named and category.sigma_origin == FROM_THE_CATEGORY
        return bool(overruled and named and not _alike(named[1].sigmas, skeleton.sigmas))
    fitted = (
        [named[1]] if named else [arranged(p, skeleton.keypoints) or p for p in presets().values()]
    )
    return not any(_alike(preset.sigmas, skeleton.sigmas) for preset in fitted)


def _alike(one: tuple[float, ...], other: tuple[float, ...]) -> bool:
    return len(one) == len(other) and np.allclose(one, other, rtol=1e-6, atol=0)
