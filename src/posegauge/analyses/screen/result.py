"""The result of ``screen``."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from posegauge._utils.arrays import Ints, Row, plain, run_offsets
from posegauge._utils.files import PathLike
from posegauge._utils.text import listed
from posegauge.analyses.result import PICTURES, SUFFIXES, Result
from posegauge.analyses.screen import handover, picking
from posegauge.analyses.screen.charts import screening_timeline
from posegauge.analyses.screen.display import MOST_ROWS, next_step, picks_line, screening_blocks
from posegauge.analyses.screen.evidence import Cutoffs
from posegauge.analyses.screen.files import PredictionFiles
from posegauge.analyses.screen.findings import SUSPECT
from posegauge.analyses.screen.recording import Recording
from posegauge.analyses.screen.scoring import FrameScores
from posegauge.dataset.dataset import Dataset
from posegauge.model.arguments import invalid, whole_number
from posegauge.model.problems import Problem, refusal
from posegauge.model.skeleton import Skeleton
from posegauge.output.blocks import Block, Figure, Lines

_ROWS_AT_ONCE = 20_000
# A video stands out where it has thrice the median of the videos, and at least this much more.
_NOTABLE = {"suspect": 0.02, "absent": 0.05, "missing": 0.05, "doubted": 0.05, "jitter": 0.005}


class ScreenedVideo(NamedTuple):
    """The scores of the recording at ``place`` in the file ``source`` of the screening.

    ``footage`` names the video itself, for which a folder may hold several models' predictions.
    """

    scoring: FrameScores
    source: int
    place: int
    footage: str
    of_labels: bool
    limits: list[Problem]

    @property
    def name(self) -> str:
        return self.scoring.timeline.video


class Screening(Result):
    """A score for every frame, and a line for every video.

    A score of 1 or more makes a frame suspect, and 10 or more is an exchange of identities. It
    ranks frames, and is no probability.

    Attributes:
        per_video: by video, the worst first: its ``frames``, the share of them that are
            ``suspect`` and in which an individual is ``absent``, its ``exchanges``, the shares of
            points that are ``missing`` and ``doubted`` (under the cut-off), their shake in body
            sizes as ``jitter`` and ``jitter_per_keypoint``, and in which of these it ``stands_out``
            from the other videos.
        timelines: by video, the ``score`` of each frame.

    Example:
        >>> import posegauge
        >>> result = posegauge.screen("video_model.json")
        >>> {video: line["exchanges"] for video, line in result.per_video.items()}
        {'crossing': 1, 'steady': 0}
        >>> len(result.pick(3))
        3
    """

    title = "Frames that are likely wrong"
    suffixes = (*SUFFIXES, *PICTURES, ".slp")

    def __init__(
        self,
        videos: Iterable[ScreenedVideo],
        files: PredictionFiles,
        cutoffs: Cutoffs,
        warnings: Iterable[Problem],
    ) -> None:
        own = {"cutoffs": dict(cutoffs.by_keypoint)} if cutoffs.by_keypoint else {}
        super().__init__((), {"cutoff": cutoffs.usual, **own, "suspect_from": SUSPECT}, warnings)
        # What the command lists: the first ``top`` frames, or the picks and how many were wanted.
        self.top: int | None = None
        self.picks: tuple[list[Row], int] | None = None
        # Where the videos are, if not where the predictions say or beside them.
        self.video_dir: PathLike | None = None
        self._pictures_saved = False
        self._videos, self._files = {video.name: video for video in videos}, files
        self.per_video = _compared({name: v.scoring.summary for name, v in self._videos.items()})
        self.timelines = {name: self._scoring(name).timeline for name in self.per_video}

    def frame_rows(self, *, top: int | None = None, video: str | None = None) -> list[Row]:
        """The ``top`` frames or all, of one ``video`` or all, the likeliest to be wrong first.

        Each has its ``video``, ``frame``, ``score`` and ``reasons``, the strongest first. A reason
        has a ``kind``, a ``track`` and a ``keypoint`` (None where there is none), and a ``text``.
        """
        return [row for batch in self.row_batches(top, video) for row in batch]

    def frame_row(self, video: str, frame: int) -> Row | None:
        """One frame's row; None if the file does not list that frame."""
        scoring = self._scoring(video)
        place = scoring.timeline.place(frame)
        return None if place is None else next(scoring.rows(np.array([place])))

    def pick(self, count: int) -> list[Row]:
        """The rows of ``count`` frames to label next: bad ones, and unlike each other.

        No two are within 10 frames, so a short video may give fewer. Frames that are not
        suspect are only taken when the others run out.
        """
        if (count := whole_number("pick", count, 1)) > picking.MOST_PICKS:
            raise invalid("pick", count, f"at most {picking.MOST_PICKS:,}")
        videos = list(self._videos.values())
        scorings, footage = [v.scoring for v in videos], [v.footage for v in videos]
        rows, looks = list[Row](), []
        for video, places in zip(
            videos, picking.candidate_frames(scorings, footage, count), strict=True
        ):
            if len(places):
                looks += picking.blamed_poses(self.recording(video.name), video.scoring, places)
                rows += video.scoring.rows(places)
        scores = np.array([row["score"] for row in rows])
        shown = [self.footage(row["video"]) for row in rows]
        origins = np.unique(shown, return_inverse=True)[1]
        return [rows[i] for i in picking.most_varied(scores, looks, origins, count)]

    def save_pictures(self, picks: Iterable[Row], folder: PathLike) -> list[Path]:
        """Write picked frames as ``folder/VIDEO/imgNNN.png``, as in DeepLabCut's labeled-data.

        A picture that is there already is kept. The new files are returned.

        Raises:
            InputError: if a video cannot be found or read.
        """
        written = handover.save_pictures(self._picked(picks), Path(folder))
        self._pictures_saved = True
        return written

    def poses_at(self, video: str, frame: int) -> list[Row]:
        """The predictions of one frame, each with its ``track`` and (K, 3) ``keypoints``."""
        if (place := self._scoring(video).timeline.place(frame)) is None:
            return []
        poses = []
        for instances in self.recording(video).categories:
            rows = instances.in_frame(place)
            stated = zip(instances.track_names_of(rows), plain(instances.stated(rows)), strict=True)
            poses += [{"side": "prediction", "track": t, "keypoints": k} for t, k in stated]
        return poses

    def skeleton(self, video: str) -> Skeleton:
        """The keypoints in a video; of the first category, if there are several."""
        return self._scoring(video).checks[0].skeleton

    def scalars(self, prefix: str = "") -> dict[str, float]:
        """The share of suspect frames and the exchanges of all videos, for a logger."""
        frames, suspect, exchanges = (
            sum(line[name] or 0 for line in self.per_video.values())
            for name in ("frames", "suspect_frames", "exchanges")
        )
        return {f"{prefix}suspect": suspect / frames, f"{prefix}exchanges": float(exchanges)}

    def to_dict(self, *, top: int | None = None) -> dict[str, Any]:
        """What ``--json`` prints: every frame, or the ``top`` ones."""
        picks = {"picks": self.picks[0]} if self.picks else {}
        frames = self.frame_rows(top=self.top if top is None else top)
        return {**self._document(per_video=self.per_video), **picks, "frames": frames}

    @cached_property
    def datasets(self) -> tuple[Dataset, ...]:
        # Of a folder, only the worst video's file: all of them may not fit in memory.
        return (self._files.dataset(self._videos[next(iter(self.per_video))].source),)

    def input_files(self) -> frozenset[Path]:
        return frozenset(self._files.opened)

    def next_step(self) -> str:
        if self.picks:
            return "-o FILE.slp hands them to SLEAP, and -o FILE.json to DeepLabCut."
        return next_step(self.per_video)

    def blocks(self) -> list[Block]:
        if self.picks:
            frames, closing = self.picks[0], [picks_line(*self.picks)]
        else:
            frames = self.frame_rows(top=MOST_ROWS if self.top is None else self.top)
            closing = []
        asked = self.picks is not None or self.top is not None
        if not asked:
            frames = [frame for frame in frames if frame["score"] >= SUSPECT]
        cutoff = "their cut-off" if "cutoffs" in self.settings else f"{self.settings['cutoff']:g}"
        blocks = screening_blocks(self.per_video, frames, cutoff, frames_first=asked)
        return [*blocks, Lines("notes", closing)]

    def records(self) -> list[Row]:
        batches = [self.picks[0]] if self.picks else self.row_batches(self.top)
        return [_flat(row) for batch in batches for row in batch]

    def record_columns(self) -> Sequence[str]:
        return "video", "frame", "score", "kind", "track", "keypoint", "reasons"

    def chart(self) -> Figure:
        return screening_timeline(self.timelines, self.per_video)

    def rendered(self, suffix: str) -> bytes:
        if self.picks and suffix == ".slp":
            return handover.for_sleap(self._picked(self.picks[0]))
        if self.picks and suffix == ".json":
            if not self._pictures_saved:
                handover.refuse_uneven_videos(self._picked(self.picks[0]))
            return handover.for_deeplabcut(self._picked(self.picks[0]))
        if suffix == ".slp":
            raise refusal(
                "option-invalid", "A .slp file is for frames to label, so it needs --pick N."
            )
        return super().rendered(suffix)

    def row_batches(self, top: int | None = None, video: str | None = None) -> Iterator[list[Row]]:
        """Give ``frame_rows`` piece by piece, as a million rows take much memory."""
        names = self._videos if video is None else [video]
        scorings = [self._scoring(name) for name in names]
        offsets = run_offsets(np.array([len(scoring.scores) for scoring in scorings]))
        ranking = np.argsort(-np.concatenate([v.scores for v in scorings]), kind="stable")
        ranking = ranking[: whole_number("top", top, len(ranking), least=0)]
        for start in range(0, len(ranking), _ROWS_AT_ONCE):
            chosen: Ints = ranking[start : start + _ROWS_AT_ONCE]
            videos = np.searchsorted(offsets, chosen, side="right") - 1
            rows = {
                v: scorings[v].rows(chosen[videos == v] - offsets[v]) for v in set(videos.tolist())
            }
            yield [next(rows[v]) for v in videos.tolist()]

    def recording(self, video: str) -> Recording:
        screened = self._videos[video]
        return self._files.read(screened.source)[0][screened.place]

    def footage(self, video: str) -> str:
        return self._videos[video].footage

    def _picked(self, picks: Iterable[Row]) -> Iterator[handover.PickedFrames]:
        """Group the picks by video, and read each video's file only when its turn comes."""
        for name, rows in groupby(sorted((p["video"], p["frame"]) for p in picks), itemgetter(0)):
            numbers, footage = [number for _, number in rows], self.footage(name)
            yield handover.PickedFrames(self.recording(name), footage, numbers, self.video_dir)

    def _scoring(self, video: str) -> FrameScores:
        if video not in self._videos:
            raise invalid("video", video, f"one of {listed(self._videos)}")
        return self._videos[video].scoring


def _compared(summaries: Mapping[str, Row]) -> dict[str, Row]:
    limits = {}
    for name, margin in _NOTABLE.items():
        if values := [line[name] for line in summaries.values() if line[name] is not None]:
            # The lower median, so that one of two videos can stand out.
            usual = sorted(values)[(len(values) - 1) // 2]
            limits[name] = max(3 * usual, usual + margin)
    lines = {
        video: {**line, "stands_out": [n for n, most in limits.items() if (line[n] or 0) > most]}
        for video, line in summaries.items()
    }
    return dict(sorted(lines.items(), key=lambda e: (not e[1]["stands_out"], -e[1]["suspect"])))


def _flat(row: Row) -> Row:
    first = row["reasons"][0] if row["reasons"] else {}
    told = "; ".join(reason["text"] for reason in row["reasons"])
    return {
        **row,
        **{key: first.get(key) for key in ("kind", "track", "keypoint")},
        "reasons": told,
    }
