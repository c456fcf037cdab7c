"""The result of ``evaluate_tracks``."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from posegauge._utils.arrays import Floats, Ints, Row, plain, ratio
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.dataset.stating import stated_settings
from posegauge.model.document import Document
from posegauge.model.problems import Problem
from posegauge.video.frames import Frames
from posegauge.video.identities import track_name
from posegauge.video.timeline import Timeline
from posegauge.video.tracking.clear import Matches
from posegauge.video.tracking.pairs import THRESHOLD
from posegauge.video.tracking.totals import Totals

_SETTINGS_IN_USE = (
    *("protocol", "keypoints", "sigmas", "sigmas_from", "area", "only_predicted_images"),
    *("ignore_unknown_images", "project", "departures", "per_category"),
)


class TrackEvaluation(Document):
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

    def __init__(
        self,
        dataset: Dataset,
        frames: Frames,
        matches: Sequence[Matches],
        totals: Totals,
        warnings: Iterable[Problem],
    ) -> None:
        stated = stated_settings(dataset)
        settings = {name: stated[name] for name in _SETTINGS_IN_USE if name in stated}
        super().__init__({**settings, "threshold": THRESHOLD}, warnings)
        assert dataset.predictions is not None
        self._dataset, self._frames, self._matches = dataset, frames, matches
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
        for category, matches in zip(self._dataset.categories, self._matches, strict=True):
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
            for category, matches in zip(self._dataset.categories, self._matches, strict=True)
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

    def __str__(self) -> str:
        from posegauge.video.tracking.display import tracks_text

        return tracks_text(self)

    def _poses(self, category: JoinedCategory, matches: Matches, image: int) -> Iterator[Row]:
        truths = category.truths.take(category.truths.images == image)
        poses = category.poses.take(category.poses.images == image)
        counted = {"truth": matches.truths.rows, "prediction": matches.predictions.rows}
        matched = {
            "truth": counted["truth"][matches.truth],
            "prediction": counted["prediction"][matches.prediction],
        }
        labels = np.dstack([truths.labelled_xy(), truths.points[..., 2]])
        found = np.dstack([poses.found_xy(), poses.confidences()])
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


def dataset_of_tracks(result: TrackEvaluation) -> Dataset:
    """For later stages; a function, so that it stays out of the public interface."""
    return result._dataset
