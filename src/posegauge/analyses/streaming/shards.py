"""One exact result from many pairs of files."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from posegauge._utils.arrays import Ints, run_offsets
from posegauge._utils.files import PathLike
from posegauge._utils.hints import Unpack
from posegauge._utils.progress import track
from posegauge._utils.text import quoted
from posegauge.analyses.scoring.metrics import Evidence, Tally, tally_evidence
from posegauge.analyses.scoring.pair_errors import PairErrors
from posegauge.analyses.scoring.summary import Summary
from posegauge.analyses.streaming.folders import jobs_in
from posegauge.analyses.streaming.shard import Packed, Shard
from posegauge.analyses.streaming.workers import on_cluster, on_threads
from posegauge.dataset.checks.prediction_checks import few_images_predicted
from posegauge.dataset.options import Options
from posegauge.dataset.preparation import only_predicted
from posegauge.dataset.settings import Settings, resolve_options
from posegauge.engine.accumulation import RankedOutcomes
from posegauge.engine.ordering import rank_by_place
from posegauge.model.ids import Ids, as_ids, find_ids, id_order
from posegauge.model.problems import Problem, refusal
from posegauge.model.protocol import Protocol


def evaluate_shards(
    gt_dir: PathLike, prediction_dir: PathLike, *, scheduler: Any = None, **options: Unpack[Options]
) -> Summary:
    """Score the files of two folders, paired by name, as if they were joined.

    Args:
        gt_dir, prediction_dir: folders that every worker sees under the same path.
        scheduler: the address of a Dask scheduler, or a Dask client; by default, local threads.
        options: as for ``evaluate``.

    Raises:
        InputError: if a file has no partner, or an image is in two shards.

    Example:
        >>> import posegauge
        >>> import os, shutil
        >>> for folder, file in (("labels", "gt.json"), ("results", "model_a.json")):
        ...     os.mkdir(folder)
        ...     _ = shutil.copy(file, f"{folder}/part_1.json")
        >>> whole = posegauge.evaluate("gt.json", "model_a.json")
        >>> posegauge.evaluate_shards("labels", "results").metrics == whole.metrics
        True
    """
    settings = resolve_options(options)
    jobs, warnings = jobs_in(Path(gt_dir), Path(prediction_dir))
    done = (
        on_threads(jobs, settings) if scheduler is None else on_cluster(jobs, settings, scheduler)
    )
    shards = sorted(track(done, "Matching shards", len(jobs)), key=lambda shard: shard.name)
    _refuse_differences(shards)
    ids = np.concatenate([shard.image_ids for shard in shards])
    order = _image_order(ids, shards)
    _refuse_misplaced(ids[order], shards)
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    shard_places = np.split(places, run_offsets(np.array([len(s.image_ids) for s in shards]))[1:-1])
    subsets = {n: np.concatenate([s.subsets[n] for s in shards])[order] for n in shards[0].subsets}
    protocol, ties = settings.protocol, _tie_places(shards, order)

    def tally(part: str, category: str) -> Tally:
        pieces = [shard.ranked[part][category] for shard in shards]
        spares = [shard.errors_among_others.get(category) for shard in shards]
        evidence = Evidence(
            _joined(pieces, shard_places, ties, protocol),
            _joined_errors(pieces, spares, shard_places),
        )
        return tally_evidence(protocol, evidence, subsets, threads=settings.threads)

    curves = {
        part: {category: tally(part, category) for category in categories}
        for part, categories in shards[0].ranked.items()
    }
    stated = max(shards, key=lambda shard: len(shard.readings)).settings
    warnings += [
        *_shard_warnings(shards),
        *_whole_warnings(shards, ids, settings, str(prediction_dir)),
    ]
    files = {*settings.files, *Path(gt_dir).rglob("*"), *Path(prediction_dir).rglob("*")}
    summary = Summary(protocol, curves, {**stated, "shards": len(shards)}, warnings, files=files)
    if summary.metrics["AP"] is None and not settings.only_predicted_images:
        raise refusal("no-annotations", f"{gt_dir}: no shard has annotations to score against.")
    return summary


def _refuse_differences(shards: Sequence[Shard]) -> None:
    first: dict[str, tuple[str, Any]] = {}
    for shard in shards:
        skeletons = {
            name: {key: value for key, value in category.items() if key in ("keypoints", "sigmas")}
            for name, category in shard.settings["per_category"].items()
        }
        for what, value in {
            "their categories, skeletons or sigmas": skeletons,
            **shard.readings,
        }.items():
            name, expected = first.setdefault(what, (shard.name, value))
            if value != expected:
                raise refusal(
                    "shards-differ",
                    f"The shards {quoted(name)} and {quoted(shard.name)} differ in {what}. Write "
                    "all alike.",
                )


def _image_order(ids: Ids, shards: Sequence[Shard]) -> Ints:
    if ids.dtype == object:
        order = np.array(
            sorted(range(len(ids)), key=lambda index: id_order(ids.item(index))), np.int64
        )
    else:
        order = np.argsort(ids, kind="stable")
    for twice in np.flatnonzero(ids[order][1:] == ids[order][:-1])[:1]:
        ends = np.cumsum([len(shard.image_ids) for shard in shards])
        one, other = (
            shards[i].name for i in np.searchsorted(ends, order[twice : twice + 2], "right")
        )
        raise refusal(
            "shards-overlap",
            f"The shards {quoted(one)} and {quoted(other)} both hold the image "
            f"{quoted(ids[order[twice : twice + 1]].item())}. Give each image an id of its own, "
            "in one shard.",
        )
    return order


def _refuse_misplaced(known: Ids, shards: Sequence[Shard]) -> None:
    """Refuse predictions that one shard ignored as unknown, if they are for another's image."""
    ignored = [
        (shard.name, image_id) for shard in shards for image_id in shard.unknown_ids.tolist()
    ]
    if not ignored:
        return
    for place in np.flatnonzero(
        find_ids(as_ids([image_id for _, image_id in ignored]), known) >= 0
    )[:1]:
        name, image = ignored[place]
        raise refusal(
            "shards-overlap",
            f"The shard {quoted(name)} has predictions for the image {quoted(image)}, which is in "
            "another shard. Split the predictions as the ground truth is split.",
        )


def _tie_places(shards: Sequence[Shard], order: Ints) -> Ints:
    """Each image's place among tied scores: by id, or shard by shard in the label files' order."""
    if all(shard.tie_places is None for shard in shards):
        return np.arange(len(order))
    starts = run_offsets(np.array([len(shard.image_ids) for shard in shards]))
    places = [
        start + (np.arange(len(shard.image_ids)) if shard.tie_places is None else shard.tie_places)
        for start, shard in zip(starts, shards, strict=False)
    ]
    return np.concatenate(places)[order]


def _joined_errors(
    pieces: Sequence[Packed], spares: Sequence[PairErrors | None], places: Sequence[Ints]
) -> PairErrors | None:
    """Join the shards' errors; their spare ones, if any shard has several instances in an image."""
    errors = [piece.errors for piece in pieces]
    if None in spares:
        errors = [spare or usual for spare, usual in zip(spares, errors, strict=True)]
    moved = [e.renumbered(own) for e, own in zip(errors, places, strict=True) if e]
    return PairErrors.joined(moved) if moved else None


def _joined(
    pieces: Sequence[Packed], places: Sequence[Ints], ties: Ints, protocol: Protocol
) -> RankedOutcomes:
    scores = np.concatenate([piece.scores for piece in pieces])
    images = np.concatenate([own[piece.images] for piece, own in zip(pieces, places, strict=True)])
    # Ties go by image, then by position, and each shard's rows are in that order already.
    ranking = rank_by_place(scores, ties[images])
    shape = (len(protocol.area_ranges), len(protocol.thresholds))
    outcomes, start = np.empty((shape[0] * shape[1], len(scores)), np.uint8), 0
    for piece in pieces:
        outcomes[:, start : start + len(piece.scores)] = piece.unpacked_outcomes(len(outcomes))
        start += len(piece.scores)
    return RankedOutcomes(
        scores,
        images,
        ranking,
        outcomes.reshape(*shape, len(scores)),
        np.concatenate(
            [own[piece.truth_images] for piece, own in zip(pieces, places, strict=True)]
        ),
        np.hstack([piece.counted for piece in pieces]),
    )


def _shard_warnings(shards: Sequence[Shard]) -> Iterator[Problem]:
    """The first of each kind, with the number of shards that have it."""
    by_code: dict[str, list[Problem]] = {}
    for shard in shards:
        for problem in {problem.code: problem for problem in shard.problems}.values():
            by_code.setdefault(problem.code, []).append(problem)
    for same in by_code.values():
        more = f" The same holds in {len(same) - 1:,} more of the shards." if len(same) > 1 else ""
        yield replace(same[0], text=same[0].text + more, count=sum(p.count for p in same))


def _whole_warnings(
    shards: Sequence[Shard], ids: Ids, settings: Settings, source: str
) -> list[Problem]:
    seen = np.concatenate([shard.seen for shard in shards])
    if settings.only_predicted_images:
        return [only_predicted(seen)]
    found = few_images_predicted(ids, np.concatenate([shard.annotated for shard in shards]), seen)
    return [] if found is None else [Problem("images-without-predictions", f"{source}: {found}")]
