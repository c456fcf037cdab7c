"""A model folder of SLEAP or sleap-nn."""

from __future__ import annotations

import math
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from posegauge._utils.ragged import as_number
from posegauge._utils.text import quoted
from posegauge.io.discovery import Config
from posegauge.io.formats.pickles import read_pickle, unpacked
from posegauge.io.projects.project import (
    SPLITS,
    Contents,
    Listing,
    Project,
    RunOptions,
    Split,
    Stored,
)
from posegauge.io.projects.sides import Sides, aligned, partners, pooled
from posegauge.io.projects.tables import read_settings
from posegauge.io.reading import load_ground_truth, load_predictions
from posegauge.model.fields import Record
from posegauge.model.ids import Id
from posegauge.model.inputs import GroundTruth
from posegauge.model.problems import Problem, refusal
from posegauge.model.protocol import ToolSigmas
from posegauge.model.selection import image_records, with_images

_LABELS = re.compile(r"labels_(?:gt\.)?(train|val|test)(?:_gt)?(?:[._](\d+))?\.slp")
_SECOND_STAGES = ("centered_instance", "multi_class_topdown")
_WITHOUT_POSES = re.compile("centroid|.*segmentation|embedding|bbox.*")
# SLEAP's keys are flat, and sleap-nn's lie in groups.
_STORED = {
    "dist.avg": "pixel_error",
    "avg": "pixel_error",
    "oks_voc.mAP": "AP",
    "oks_voc.mAR": "AR",
}


class Pair(NamedTuple):
    """The files of one split of one data set."""

    split: Split
    number: int
    labels: Path
    predictions: Path
    metrics: Path


class _Similarity(NamedTuple):
    """What sleap-nn's settings change in OKS: the sigma, and one area for all instances."""

    oks_stddev: float | None = None
    oks_scale: float | None = None

    @staticmethod
    def of(settings: Any, config: Config) -> _Similarity:
        for key in ("trainer_config", "eval"):
            settings = settings.get(key) if isinstance(settings.get(key), Mapping) else {}
        keys = (key for key in _Similarity._fields if settings.get(key) is not None)
        stated = {key: as_number(settings[key]) for key in keys}
        if wrong := [key for key, value in stated.items() if not 0 < value < math.inf]:
            raise refusal(
                "structure-invalid",
                f"{config.path}: {wrong[0]} is {quoted(settings[wrong[0]])}. Make it positive.",
            )
        return _Similarity(**stated)

    def applied(self, truth: GroundTruth) -> GroundTruth:
        rules: dict[str, Any] = {}
        if self.oks_stddev is not None:
            rules["sigmas"] = ToolSigmas(self.oks_stddev, "the model's oks_stddev")
        if self.oks_scale is not None:
            rules["area"] = "annotation"
            truth = replace(truth, areas=np.full(len(truth), self.oks_scale))
        return replace(truth, tool_rules=rules)


def open_project(config: Config) -> Project:
    folder, settings = config.folder, read_settings(config.path)
    head, options = _head(settings), RunOptions(protocol="sleap")
    pairs, runs = _pairs(folder), []
    labels = partial(_labels, folder, pairs)
    if _WITHOUT_POSES.fullmatch(head):
        remedy = (
            f"this {head} model predicts no poses of its own. Give the folder of the model that "
            "places the keypoints (centered_instance). To score both stages together, run "
            "sleap-track with both on labels_gt.val.slp, and give that file and the result."
        )
    else:
        remedy = (
            "this SLEAP model has no labels_gt and labels_pr files, which a finished training "
            "leaves. Run sleap-track with it on your labels, and give those and the result."
        )
        if any(pair.predictions.is_file() for pair in pairs):
            names = (folder.name, f"{folder.parent.name}/{folder.name}")
            read = partial(_contents, folder, head, pairs, _Similarity.of(settings, config))
            runs = [Listing(names, folder, options, read, labels)]
    files = [config.path, *folder.glob("*.slp")]
    return Project(config.tool, folder, runs, options, labels, remedy, files=files)


def _head(settings: Any) -> str:
    """The kind of model: the one head that is set."""
    for outer, inner in (("model", "heads"), ("model_config", "head_configs")):
        model = settings.get(outer)
        if isinstance(model, Mapping) and isinstance(heads := model.get(inner), Mapping):
            return next((str(name) for name, head in heads.items() if head is not None), "")
    return ""


def _pairs(folder: Path) -> list[Pair]:
    pairs = []
    for path in folder.glob("labels_*.slp"):
        if found := _LABELS.fullmatch(path.name):
            split = next(split for split in SPLITS if split == found[1])
            if path.name.startswith("labels_gt."):
                tag = path.stem.removeprefix("labels_gt.")
                others = f"labels_pr.{tag}.slp", f"metrics.{tag}.npz"
            else:
                # As the first releases of sleap-nn name them.
                tag = "_".join(filter(None, found.groups()))
                others = f"pred_{tag}.slp", f"{tag}_pred_metrics.npz"
            pairs.append(Pair(split, int(found[2] or 0), path, *(folder / n for n in others)))
    return sorted(pairs, key=lambda pair: (SPLITS.index(pair.split), pair.number))


def _labels(folder: Path, pairs: list[Pair]) -> GroundTruth:
    if not pairs:
        raise refusal(
            "no-annotations",
            f"{folder} has no copy of the labels (labels_gt.train.slp). Give your own .slp file.",
        )
    truth = pooled([_sides(pair, predicted=False) for pair in pairs]).truth
    return replace(truth, source=str(folder))


def _contents(folder: Path, head: str, pairs: list[Pair], similarity: _Similarity) -> Contents:
    by_split, warnings = defaultdict(list), []
    predicted = {pair.split for pair in pairs if pair.predictions.is_file()}
    for pair in pairs:
        # A data set without predictions counts as missed, if others of its split have some.
        if pair.split in predicted:
            by_split[pair.split].append(pair)
        else:
            message = (
                f"{pair.labels} is left out, as there is no {pair.predictions.name} beside it. "
                "Copy that file here, or make it with sleap-track."
            )
            warnings.append(Problem("split-skipped", message))
    for path in (*folder.glob("labels_pr.*.slp"), *folder.glob("pred_*.slp")):
        if all(path != pair.predictions for pair in pairs):
            message = f"{path} is left out, as its labels are not beside it. Give both as files."
            warnings.append(Problem("split-skipped", message))
    if head in _SECOND_STAGES:
        message = (
            f"{quoted(folder.name)}: this second stage of a top-down model was shown where the "
            "labelled animals are. That flatters it, as no animal can be missed. To score both "
            "stages together, run sleap-track with both models on the labels."
        )
        warnings.append(Problem("top-down-flattered", message))
    found = {
        s: pooled([_sides(p, p.predictions.is_file()) for p in own]) for s, own in by_split.items()
    }
    splits = {s: Sides(similarity.applied(truth), poses) for s, (truth, poses) in found.items()}
    stored = partial(_stored, folder, by_split)
    return Contents(splits, tuple(warnings), stored, given_animals=head in _SECOND_STAGES)


def _sides(pair: Pair, predicted: bool) -> Sides:
    model = pair.labels.parent
    # SLEAP keeps its models in a folder beside the labels, and the videos are often there too.
    home = model.parents[1] if model.parent.name == "models" else model.parent
    truth = load_ground_truth(pair.labels)
    truth = replace(truth, picture_folders=(model, home, home / "videos"))
    predictions = load_predictions(pair.predictions) if predicted else None
    found = {} if predictions is None else partners(predictions, truth)
    images = {
        old: _in_set(old, record, pair.number) for old, record in image_records(truth).items()
    }
    truth, found = with_images(truth, images), {old: images[new][0] for old, new in found.items()}
    return Sides(truth, None if predictions is None else aligned(predictions, truth, found))


def _in_set(image: Id, record: Record, number: int) -> tuple[Id, Record]:
    """Give a frame an id and a record that tell its data set.

    Data sets may use one name for different videos. Ties keep the order of the data sets.
    """
    record = {**record, "label_order": record["label_order"] + (number << 32)}
    if not number or "video" not in record:
        return image, record
    names = {key: f"set {number}/{record[key]}" for key in ("file_name", "video")}
    return names["file_name"], {**record, **names}


def _stored(folder: Path, by_split: Mapping[Split, list[Pair]]) -> Stored:
    """Read the figures that SLEAP saved.

    There is no stored figure for a split that pools several data sets.
    """
    figures = {s: _figures(pairs[0].metrics) for s, pairs in by_split.items() if len(pairs) == 1}
    causes = ("another version of SLEAP had other rules", "a .slp file was replaced since")
    return Stored(folder / "metrics*.npz", figures, causes=causes)


def _figures(path: Path) -> dict[str, float]:
    """Read one file of metrics; nothing if it is absent or unusual, as it is a cross-check."""
    groups = []
    try:
        with zipfile.ZipFile(path) as archive:
            for name in {"metrics.npy", "voc_metrics.npy", "distance_metrics.npy"}.intersection(
                archive.namelist()
            ):
                with archive.open(name) as file:
                    # An array of objects is a line of header, then a pickle.
                    file.read(10)
                    file.readline(4096)
                    (group,) = unpacked(read_pickle(file))
                groups += [group, group.get("voc_metrics", {}), group.get("distance_metrics", {})]
        return {
            name: float(unpacked(group[key]))
            for group in groups
            for key, name in _STORED.items()
            if key in group
        }
    except (OSError, ValueError, TypeError, AttributeError, zipfile.BadZipFile, zlib.error):
        return {}
