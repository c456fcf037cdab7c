"""The result of ``evaluate_tracks``."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from posegauge._utils.arrays import Floats, Ints, Row, plain, ratio
from posegauge._utils.text import counted, number
from posegauge.analyses.result import PICTURES, SUFFIXES, Result
from posegauge.analyses.track.candidates import THRESHOLD
from posegauge.analyses.track.charts import tracks_timeline
from posegauge.analyses.track.clear import ClearMatches
from posegauge.analyses.track.totals import Totals
from posegauge.analyses.video.identities import track_name
from posegauge.analyses.video.names import short_names
from posegauge.analyses.video.order import FrameOrder
from posegauge.analyses.video.timeline import Timeline
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.dataset.options import JOINING
from posegauge.dataset.stating import stated_settings
from posegauge.dataset.wording import departure_note, settings_lines
from posegauge.model.problems import Problem
from posegauge.output.blocks import Block, Details, Figure, Lines, Table

TRACKING = (*JOINING, "only_predicted_images")
_MOST_SWITCHES = 20
_MEANINGS = {
    "HOTA": "finding the individuals and keeping them apart, weighed equally",
    "DetA": "finding the individuals",
    "AssA": "keeping each individual in one track",
    "LocA": "the mean OKS of those that were found",
    "MOTA": "1 less the misses, false positives and switches per label",
    "IDF1": "how much of the time each individual has its one track",
    "switches": "times that an individual goes on under another track",
    "fragmentations": "times that an individual is lost and found again",
}
_LEFT_OUT = {
    "predictions_outside_labelled_frames": ("prediction", "in frames that are not labelled"),
    "ignored_truths": ("truth", "without a labelled point, or marked as a crowd"),
    "ignored_predictions": ("prediction", "on those truths, or in ignore regions"),
}


class TrackEvaluation(Result):
    """How well identities are kept, over all videos and for each.

    Attributes:
        metrics: HOTA, DetA, AssA, LocA, MOTA and IDF1 as fractions (MOTA may be negative), and
            the numbers of ``switches`` and ``fragmentations``.
        per_video: the same by video. The fractions are None for a video without truths.
        counts: the frames, instances and tracks that were scored, the ``matches``, ``missed``
            and ``false_positives`` at OKS 0.5, and what was left out.
        counts_per_video: the counts of what was scored, by video.

    Example:
        >>> import posegauge
        >>> result = posegauge.evaluate_tracks("video_gt.json", "video_model.json")
        >>> {video: metrics["switches"] for video, metrics in result.per_video.items()}
        {'crossing': 2, 'steady': 0}
    """

    title = "Identities through video"
    suffixes = (*SUFFIXES, *PICTURES)

    def __init__(
        self,
        dataset: Dataset,
        frames: FrameOrder,
        matches: Sequence[ClearMatches],
        totals: Totals,
        size: float | None,
        warnings: Iterable[Problem],
    ) -> None:
        settings = stated_settings(dataset, TRACKING) | ({"size": size} if size else {})
        super().__init__([dataset], {**settings, "threshold": THRESHOLD}, warnings)
        # How many switches the text lists, as the command has it with --top.
        self.top: int | None = None
        assert dataset.predictions is not None
        self._frames, self._matches = frames, matches
        self._tracks = {"truth": dataset.truth.tracks, "prediction": dataset.predictions.tracks}
        by_video = {name: totals.of_video(video) for video, name in enumerate(frames.names)}
        lengths = np.bincount(frames.videos).tolist()
        self.metrics = totals.metrics()
        self.per_video = {name: sums.metrics() for name, sums in by_video.items()}
        self.counts_per_video = {
            name: {"frames": length, **sums.counts()}
            for (name, sums), length in zip(by_video.items(), lengths, strict=True)
        }
        scored = totals.counts()
        in_frames = sum(len(category.poses) for category in dataset.categories)
        self.counts = {
            "frames": len(frames),
            **scored,
            "ignored_truths": sum(int(c.truths.ignored.sum()) for c in dataset.categories),
            "ignored_predictions": in_frames - scored["predictions"],
            "predictions_outside_labelled_frames": len(dataset.predictions) - in_frames,
        }

    def switch_rows(self) -> list[Row]:
        """A row per identity switch, in order of video and frame.

        In ``frame`` of ``video``, the labelled track ``truth`` is matched to the predicted track
        ``to``. At its match before, in ``last_frame``, that was ``from``. A track is None where
        the file names none.
        """
        frames, found = self._frames, []
        for category, matches in zip(self.dataset.categories, self._matches, strict=True):
            places = matches.frames
            truths = matches.truths.rows[matches.truth]
            predictions = matches.predictions.rows[matches.prediction]
            for match in np.flatnonzero(matches.switched).tolist():
                place, before = places[match], matches.before[match]
                row = {
                    "video": frames.names[frames.videos[place]],
                    "frame": int(frames.numbers[place]),
                    "category": category.name,
                    "truth": track_name(self._tracks["truth"], truths[match]),
                    "from": track_name(self._tracks["prediction"], predictions[before]),
                    "to": track_name(self._tracks["prediction"], predictions[match]),
                    "last_frame": int(frames.numbers[places[before]]),
                }
                found.append(((place, truths[match]), row))
        return [row for _, row in sorted(found, key=lambda entry: entry[0])]

    @cached_property
    def timelines(self) -> dict[str, Timeline]:
        """By video, for each labelled frame: its ``truths``, ``missed``, ``false_positives``,
        ``switches``, the sum of those three as ``errors``, and the mean ``oks`` of its matches.
        """
        frames, matches = self._frames, self._matches

        def per_frame(places: Iterable[Ints], weights: Floats | None = None) -> Any:
            return np.bincount(np.concatenate(list(places)), weights, len(frames))

        truths = per_frame(m.truths.frames for m in matches)
        matched = per_frame(m.frames for m in matches)
        errors = {
            "missed": truths - matched,
            "false_positives": per_frame(m.predictions.frames for m in matches) - matched,
            "switches": per_frame(m.frames[m.switched] for m in matches),
        }
        oks = per_frame((m.frames for m in matches), np.concatenate([m.oks for m in matches]))
        values = {"truths": truths, **errors, "errors": sum(errors.values())}
        values["oks"] = ratio(oks, matched)
        timelines = {}
        for video, name in enumerate(frames.names):
            part = frames.of_video(video)
            timelines[name] = Timeline(
                name,
                frames.files[video],
                frames.numbers[part],
                {key: column[part] for key, column in values.items()},
                frames.images[part],
            )
        return timelines

    def poses_at(self, video: str, frame: int) -> list[Row]:
        """The truths and predictions of one labelled frame; none for any other frame.

        Each has its ``side``, ``category``, ``track`` and (K, 3) ``keypoints``, the track of its
        ``partner``, and an ``outcome``: matched, switched, missed, false_positive or ignored.
        """
        timeline = self.timelines.get(video)
        if timeline is None or (place := timeline.place(frame)) is None:
            return []
        return [
            row
            for category, matches in zip(self.dataset.categories, self._matches, strict=True)
            for row in self._poses(category, matches, timeline.images[place])
        ]

    def scalars(self, prefix: str = "") -> dict[str, float]:
        """The metrics as a flat dict for a logger, without the undefined ones."""
        return {prefix + name: float(v) for name, v in self.metrics.items() if v is not None}

    def to_dict(self) -> dict[str, Any]:
        """What ``--json`` prints."""
        document = self._document(
            metrics=self.metrics,
            per_video=self.per_video,
            counts=self.counts,
            counts_per_video=self.counts_per_video,
        )
        return {**document, "switches": self.switch_rows()}

    def next_step(self) -> str:
        return _next_step(self)

    def blocks(self) -> list[Block]:
        rows = [(name, _MEANINGS[name], _figure(value)) for name, value in self.metrics.items()]
        switches = _switch_table(self, _MOST_SWITCHES if self.top is None else self.top)
        asked = self.top is not None
        return [
            Lines("verdict", _verdict(self)),
            Table(("metric", "what it measures", "value"), rows, left=2),
            *(switches if asked else []),
            Details(
                [
                    *([_video_table(self)] if len(self.per_video) > 1 else []),
                    *([] if asked else switches),
                    Lines("notes", [*_counts(self), *settings_lines(self.settings)]),
                ]
            ),
            Lines("notes", [departure_note(self.settings)]),
        ]

    def records(self) -> list[Row]:
        return self.switch_rows()

    def record_columns(self) -> Sequence[str]:
        return "video", "frame", "category", "truth", "from", "to", "last_frame"

    def chart(self) -> Figure:
        return tracks_timeline(self.timelines, self.per_video, departure_note(self.settings))

    def _poses(self, category: JoinedCategory, matches: ClearMatches, image: int) -> Iterator[Row]:
        truths = category.truths.take(category.truths.images == image)
        poses = category.poses.take(category.poses.images == image)
        counted = {"truth": matches.truths.rows, "prediction": matches.predictions.rows}
        matched = {
            "truth": counted["truth"][matches.truth],
            "prediction": counted["prediction"][matches.prediction],
        }
        labels = np.dstack([truths.positions(), truths.points[..., 2]])
        found = np.dstack([poses.positions(), poses.confidences()])
        for side, other, unmatched, rows, points in (
            ("truth", "prediction", "missed", truths.rows, labels),
            ("prediction", "truth", "false_positive", poses.rows, found),
        ):
            for row, keypoints in zip(rows.tolist(), plain(points), strict=True):
                outcome, partner = unmatched if row in counted[side] else "ignored", None
                for match in np.flatnonzero(matched[side] == row):
                    outcome = "switched" if matches.switched[match] else "matched"
                    partner = track_name(self._tracks[other], matched[other][match])
                yield {
                    "side": side,
                    "category": category.name,
                    "track": track_name(self._tracks[side], row),
                    "keypoints": keypoints,
                    "outcome": outcome,
                    "partner": partner,
                }


def _figure(value: float | None) -> str:
    return f"{value:,}" if isinstance(value, int) else number(value)


def _verdict(result: TrackEvaluation) -> list[str]:
    metrics, counts = result.metrics, result.counts
    switches = "1 switch" if metrics["switches"] == 1 else f"{metrics['switches']:,} switches"
    lines = [
        f"HOTA is {number(metrics['HOTA'])}, with {switches} of identity in "
        f"{counted(counts['frames'], 'labelled frame')}.",
        f"Of {counted(counts['truths'], 'label')}, {counts['missed']:,} have no prediction; of "
        f"{counted(counts['predictions'], 'prediction')}, {counts['false_positives']:,} have no "
        "label.",
    ]
    scored = {video: m["HOTA"] for video, m in result.per_video.items() if m["HOTA"] is not None}
    if len(scored) > 1:
        worst = min(scored, key=scored.__getitem__)
        lines.append(
            f"The worst of {len(scored):,} videos is {worst}, with a HOTA of {scored[worst]:.4f}."
        )
    return lines


def _next_step(result: TrackEvaluation) -> str:
    if not result.metrics["switches"]:
        return "--view shows the frames with misses, and --verbose the counts and settings."
    first = result.switch_rows()[0]
    video = f" of {first['video']}" if len(result.per_video) > 1 else ""
    return (
        f"the first switch is at frame {first['frame']}{video}. --view shows it, and "
        "-o FILE.csv lists them all."
    )


def _video_table(result: TrackEvaluation) -> Table:
    names = short_names(result.per_video, 22)
    rows = [
        (names[video], _figure(result.counts_per_video[video]["frames"]), *map(_figure, m.values()))
        for video, m in result.per_video.items()
    ]
    return Table(("video", "frames", *list(result.metrics)[:-1], "frag."), rows)


def _switch_table(result: TrackEvaluation, top: int) -> list[Block]:
    switches = result.switch_rows()
    if not switches or not top:
        return []
    texts = ("video", "truth", "from", "to")
    cells = [[row[key] or "(none)" for key in texts] for row in switches[:top]]
    videos = short_names(result.per_video, 22)
    rows = [
        (videos[video], *tracks, str(row["frame"]), str(row["last_frame"]))
        for (video, *tracks), row in zip(cells, switches, strict=False)
    ]
    header = ("switch in", "of individual", "from track", "to track", "at frame", "last matched at")
    rest = f"{len(switches) - top:,} more: -o FILE.csv lists them all."
    return [Table(header, rows, left=4, note=rest if len(switches) > top else "")]


def _counts(result: TrackEvaluation) -> list[str]:
    counts = result.counts
    truths, predictions = (
        f"{counted(counts[f'{noun}s'], noun)} in {counted(counts[tracks], 'track')}"
        for noun, tracks in (("truth", "truth_tracks"), ("prediction", "predicted_tracks"))
    )
    frames, false = counted(counts["frames"], "labelled frame"), counts["false_positives"]
    lines = [
        f"{frames} of {counted(len(result.per_video), 'video')}: {truths}, and {predictions}.",
        f"At OKS 0.5: {counts['matches']:,} matched, {counts['missed']:,} missed and "
        f"{counted(false, 'false positive')}. Only a matched individual can switch.",
    ]
    left_out = [f"{counted(counts[k], n)} {why}" for k, (n, why) in _LEFT_OUT.items() if counts[k]]
    return [*lines, f"Left out: {'; '.join(left_out)}."] if left_out else lines
