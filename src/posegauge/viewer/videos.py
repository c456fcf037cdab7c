"""The results of ``track`` and of ``screen``, each as a source of timelines."""

from __future__ import annotations

from collections import defaultdict
from functools import lru_cache
from pathlib import Path

import numpy as np

from posegauge._utils.arrays import Ints, Row
from posegauge._utils.files import PathLike
from posegauge._utils.text import counted, number
from posegauge.analyses.screen.findings import SUSPECT
from posegauge.analyses.screen.result import Screening
from posegauge.analyses.track.result import TrackEvaluation
from posegauge.analyses.video.timeline import Timeline
from posegauge.dataset.wording import departure_note
from posegauge.io.photos.photos import Photos
from posegauge.model.names import numbered
from posegauge.model.skeleton import Skeleton
from posegauge.viewer.timelines import Series


class TrackTimelines:
    measure, listing = "HOTA", "Frames with a switch"
    series: tuple[Series, ...] = (
        Series("switches", "Identity switches", "swap"),
        Series("missed", "Missed", "false_negative"),
        Series("false_positives", "False positives", "false_positive"),
    )

    def __init__(self, result: TrackEvaluation, photos: Photos) -> None:
        self._result, self._photos = result, photos
        self.videos = sorted(
            result.timelines.values(), key=lambda t: result.per_video[t.video]["HOTA"] or 0
        )
        self.notes = [w.message for w in result.warnings]
        self.notes += filter(None, [departure_note(result.settings)])
        self._skeletons = {c.name: c.skeleton for c in result.dataset.categories}
        self._switches: dict[tuple[str, int], list[str]] = defaultdict(list)
        for row in result.switch_rows():
            truth, before, after = (_track(row[key]) for key in ("truth", "from", "to"))
            self._switches[row["video"], row["frame"]].append(
                f"The label {truth} goes from {before} to {after}."
            )

    def figure(self, video: str) -> str:
        return number(self._result.per_video[video]["HOTA"])

    def summary(self, video: str) -> str:
        metrics, counts = self._result.per_video[video], self._result.counts_per_video[video]
        shares = ", ".join(f"{name} {number(metrics[name])}" for name in ("HOTA", "MOTA", "IDF1"))
        frames = counted(counts["frames"], "labelled frame")
        return f"{shares}, switches {metrics['switches']:,}, in {frames}."

    def notable(self, timeline: Timeline) -> Ints:
        return np.asarray(timeline.frames[timeline.values["switches"] > 0])

    def text(self, timeline: Timeline, frame: int) -> str:
        place = timeline.place(frame)
        missed, false = (timeline.values[name][place] for name in ("missed", "false_positives"))
        sentences = [
            *self._switches.get((timeline.video, frame), ()),
            f"{counted(int(missed), 'label')} missed." if missed else "",
            f"{counted(int(false), 'false positive')}." if false else "",
        ]
        return " ".join(filter(None, sentences))

    def poses(self, video: str, frame: int) -> list[Row]:
        return [
            {**pose, "skeleton": self._skeletons[pose["category"]], "suspect": []}
            for pose in self._result.poses_at(video, frame)
        ]

    def photos(self, video: str) -> Photos:
        return self._photos


class ScreeningTimelines:
    measure, listing = "suspect", "Suspect frames"
    series: tuple[Series, ...] = (Series("score", "Score", "suspect", SUSPECT),)

    def __init__(self, result: Screening, image_dir: PathLike | None) -> None:
        self._result, self.videos = result, list(result.timelines.values())
        self.notes = [warning.message for warning in result.warnings]
        # A folder's files are in memory one at a time.
        self._photos = lru_cache(1)(
            lambda video: Photos(
                result.recording(video).predictions, _place(result, video, image_dir)
            )
        )

    def figure(self, video: str) -> str:
        return number(self._result.per_video[video]["suspect"], ".1%")

    def summary(self, video: str) -> str:
        line = self._result.per_video[video]
        sentences = [
            f"Suspect, with a score of {SUSPECT:g} or more: {line['suspect_frames']:,} of "
            f"{counted(line['frames'], 'frame')}."
        ]
        if line["exchanges"] is not None:
            sentences.append(f"Exchanges of identity: {line['exchanges']:,}.")
        if line["absent"]:
            sentences.append(f"An animal is absent in {line['absent']:.1%} of the frames.")
        return " ".join(sentences)

    def notable(self, timeline: Timeline) -> Ints:
        scores = timeline.values["score"]
        suspect = np.flatnonzero(scores >= SUSPECT)
        return np.asarray(timeline.frames[suspect[np.argsort(-scores[suspect], kind="stable")]])

    def text(self, timeline: Timeline, frame: int) -> str:
        row = self._result.frame_row(timeline.video, frame)
        assert row is not None
        reasons = "; ".join(reason["text"].rstrip(".") for reason in row["reasons"])
        return f"Score {row['score']:.2f}{': ' if reasons else ''}{reasons}."

    def poses(self, video: str, frame: int) -> list[Row]:
        row, skeleton = self._result.frame_row(video, frame), self._result.skeleton(video)
        reasons = row["reasons"] if row and row["score"] >= SUSPECT else ()
        blamed = {(reason["track"], reason["keypoint"]) for reason in reasons}
        poses = self._result.poses_at(video, frame)
        for pose in poses:
            # The result names the keypoints of its first category only.
            count = len(pose["keypoints"])
            fitting = skeleton if count == len(skeleton.keypoints) else Skeleton(numbered(count))
            names = enumerate(fitting.keypoints)
            suspect = [at for at, name in names if (pose["track"], name) in blamed]
            pose.update(skeleton=fitting, suspect=suspect)
        return poses

    def photos(self, video: str) -> Photos:
        return self._photos(video)


def _place(result: Screening, video: str, image_dir: PathLike | None) -> Path | None:
    """What of ``image_dir`` is meant for this video, whose file knows nothing of the others."""
    if image_dir is None:
        return None
    given, footage = Path(image_dir).absolute(), Path(result.footage(video))
    if len({result.footage(name) for name in result.timelines}) == 1:
        return given
    folder = given.parent if given.is_file() else given
    # Only videos that share their name have folders in their footage's.
    below = footage.parent.parts
    if not below or folder.parts[-len(below) :] == below:
        return given if given.stem == footage.name else folder
    return folder / footage.parent if (folder / footage.parent).is_dir() else None


def _track(name: object) -> str:
    return "(no track)" if name is None else f"“{name}”"
