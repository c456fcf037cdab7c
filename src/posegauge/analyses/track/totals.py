"""The sums of each video, and the metrics that follow from any set of them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from posegauge._utils.arrays import Floats, Ints, Value
from posegauge.analyses.track.candidates import Candidates
from posegauge.analyses.track.clear import ClearMatches
from posegauge.analyses.track.hota import hota_sums
from posegauge.analyses.track.idf1 import identity_hits

TrackMetrics = dict[str, float | None]


@dataclass(frozen=True, eq=False, repr=False)
class Totals(Value):
    """Each has a row per video."""

    truths: Ints
    predictions: Ints
    truth_tracks: Ints
    predicted_tracks: Ints
    matches: Ints
    switches: Ints
    fragmentations: Ints
    identity_hits: Ints
    hota: Floats

    @staticmethod
    def of(pairs: Candidates, matches: ClearMatches, video_count: int) -> Totals:
        def per_video(videos: Ints) -> Ints:
            return np.bincount(videos, minlength=video_count)

        sides = pairs.truths, pairs.predictions
        truth_tracks, predicted_tracks = (
            per_video(side.videos[np.unique(side.tracks, return_index=True)[1]]) for side in sides
        )
        matched = pairs.truths.videos[matches.truth]
        return Totals(
            truths=per_video(pairs.truths.videos),
            predictions=per_video(pairs.predictions.videos),
            truth_tracks=truth_tracks,
            predicted_tracks=predicted_tracks,
            matches=per_video(matched),
            switches=per_video(matched[matches.switched]),
            fragmentations=per_video(matched[matches.resumed]),
            identity_hits=identity_hits(pairs, video_count),
            hota=hota_sums(pairs, video_count),
        )

    def __add__(self, other: Totals) -> Totals:
        return Totals(**{name: sums + vars(other)[name] for name, sums in vars(self).items()})

    def of_video(self, video: int) -> Totals:
        return Totals(**{name: sums[video : video + 1] for name, sums in vars(self).items()})

    def counts(self) -> dict[str, int]:
        truths, predictions, matches = self._instances()
        return {
            "truths": truths,
            "predictions": predictions,
            "truth_tracks": int(self.truth_tracks.sum()),
            "predicted_tracks": int(self.predicted_tracks.sum()),
            "matches": matches,
            "missed": truths - matches,
            "false_positives": predictions - matches,
        }

    def metrics(self) -> TrackMetrics:
        truths, predictions, matches = self._instances()
        switches = int(self.switches.sum())
        hits, association, oks = self.hota.sum(axis=0)
        detection = hits / np.maximum(truths + predictions - hits, 1)
        association = association / np.maximum(hits, 1)
        shares = {
            "HOTA": np.sqrt(detection * association).mean(),
            "DetA": detection.mean(),
            "AssA": association.mean(),
            "LocA": np.where(hits > 0, oks / np.maximum(hits, 1), 1).mean(),
            "MOTA": (2 * matches - predictions - switches) / max(truths, 1),
            "IDF1": 2 * self.identity_hits.sum() / max(truths + predictions, 1),
        }
        return {
            **{name: float(share) if truths else None for name, share in shares.items()},
            "switches": switches,
            "fragmentations": int(self.fragmentations.sum()),
        }

    def _instances(self) -> tuple[int, int, int]:
        return int(self.truths.sum()), int(self.predictions.sum()), int(self.matches.sum())
