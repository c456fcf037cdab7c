"""Making a run's held-out frames what they claim to be: unseen in training, and all scored."""

from __future__ import annotations

from dataclasses import replace

from posegauge._utils.text import counted, quoted
from posegauge.io.projects.project import Contents, Listing, Split
from posegauge.io.projects.sides import Sides
from posegauge.model.ids import Id
from posegauge.model.problems import Problem
from posegauge.model.selection import image_records


def read_settled(run: Listing) -> Contents:
    """Read a run, take its training frames out of its other splits, and count unlisted frames."""
    contents = run.read()
    splits, warnings, amended = dict(contents.splits), list[Problem](), set[Split]()
    for split, sides in contents.splits.items():
        if split != "train" and (seen := _shared_frames(sides, contents.splits.get("train"))):
            splits[split] = sides.on(sides.images - seen)
            warnings.append(_trained_on(run.name, split, len(seen), len(sides.images)))
            amended.add(split)
    splits = {split: sides for split, sides in splits.items() if sides.images}
    for split, sides in splits.items():
        if unlisted := _unlisted_frames(sides):
            warnings.append(_not_listed(run.name, split, unlisted, len(sides.images)))
            amended.add(split)
    return replace(
        contents,
        splits=splits,
        warnings=(*warnings, *contents.warnings),
        amended=frozenset(amended),
    )


def _shared_frames(sides: Sides, training: Sides | None) -> set[Id]:
    """Find the frames that are also training frames.

    Two files may each have a video of one name, from different folders.
    """
    if training is None:
        return set()
    own, trained = image_records(sides.truth), image_records(training.truth)
    shared = own.keys() & trained.keys()
    return {i for i in shared if own[i].get("video_file") == trained[i].get("video_file")}


def _unlisted_frames(sides: Sides) -> list[Id]:
    if sides.predictions is None:
        return []
    listed = image_records(sides.predictions)
    return [image for image in dict.fromkeys(sides.truth.image_ids.tolist()) if image not in listed]


def _trained_on(run: str, split: Split, count: int, frames: int) -> Problem:
    if count < frames:
        message = (
            f"{quoted(run)}: this run was trained on {count:,} of its {frames:,} {split} frames. "
            f"They count as training frames only, so its {split} figures are not the tool's."
        )
    else:
        message = (
            f"{quoted(run)}: this run has no {split} figure, as it was trained on all of its "
            f"{split} frames. Label more frames, so that some can be held out."
        )
    return Problem("held-out-trained-on", message, count=count)


def _not_listed(run: str, split: Split, unlisted: list[Id], frames: int) -> Problem:
    message = (
        f"{quoted(run)}: this run has no predictions for {len(unlisted):,} of its "
        f"{counted(frames, f'{split} frame')}, first {quoted(unlisted[0])}. They count as missed, "
        "though the tool may leave them out, as --only-predicted-images does."
    )
    return Problem("frames-not-listed", message, count=len(unlisted))
